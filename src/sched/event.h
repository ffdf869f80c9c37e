/* event.h: what `sync` accepts, and the choice of one among them.
 * - Choices and wrappers are taken apart in Scheme. Here every event is a base event.
 * - Exactly one event is committed, or none: the first that is ready. `sync` shuffles them, by
 *   draws that depend on no address and on nothing outside the thread's sandbox. */
#ifndef TALLY_SCHED_EVENT_H
#define TALLY_SCHED_EVENT_H

#include "vm/vm.h"

enum event_kind {
    EVENT_ALWAYS,
    EVENT_NEVER,
    EVENT_CHOICE,         /* of the list `subject` */
    EVENT_WRAP,           /* of `subject`, by the procedure `datum` */
    EVENT_ALARM,          /* at `subject` milliseconds, of the monotonic clock if `datum` */
    EVENT_MAIL,           /* for the thread that waits */
    EVENT_THREAD_DEAD,    /* `subject` is the thread */
    EVENT_SHUTDOWN,       /* `subject` is the custodian */
    EVENT_SOFT_LIMIT,     /* `subject` is the custodian that it stops */
    EVENT_SEMAPHORE_PEEK, /* `subject` is the semaphore */
    EVENT_AVAILABILITY,   /* of the custodian `subject`, once it is not about `datum` bytes */
    EVENT_DEADLOCK,       /* once there have been more than `subject` of them */
    EVENT_CHANNEL_PUT,    /* of `datum` on `subject` */
    EVENT_OF_SOURCE,      /* means what the event_source for `subject` takes `datum` to */
};

struct event {
    value header;
    value kind; /* a fixnum */
    value subject, datum;
};
ASSERT_VALUE_FIELDS(EVENT_VALUE_FIELDS, sizeof(struct event));

/* Its content is in the custodian, so reaching the box does not reach that. */
struct custodian_box {
    value header;
    value custodian;
    value index;
};
ASSERT_VALUE_FIELDS(CUSTODIAN_BOX_VALUE_FIELDS, sizeof(struct custodian_box));

static inline struct event *as_event(value v) {
    return (struct event *)(v - TAG_OBJECT);
}

static inline struct custodian_box *as_custodian_box(value v) {
    return (struct custodian_box *)(v - TAG_OBJECT);
}

static inline bool event_has_kind(value v, enum event_kind kind) {
    return has_type(v, TYPE_EVENT) && as_event(v)->kind == fixnum_of(kind);
}

/* May collect. */
value event_new(struct heap *heap, enum event_kind kind, value subject, value datum);

/* Ready once no thread can run, and nothing can wake one. While a thread waits for it, that does
 * not stop the run. May collect. */
value event_new_deadlock(struct vm *vm);

bool is_event(const struct vm *vm, value v);

/* A pseudo-random number below COUNT, from the running thread's stream. */
size_t event_draw(struct vm *vm, size_t count);

/* CHOICES is a vector of #f and then base events. Commits one, puts its index in place of the #f,
 * and returns its result; or returns #f once DEADLINE has come. For a primitive to return, as it
 * may park the thread. May collect. */
value event_choose(struct vm *vm, value choices, uint64_t deadline);

#endif
