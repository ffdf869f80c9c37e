/* end.h: the object in a heap that stands for one side of a channel between isolates. */
#ifndef TALLY_ISOLATE_END_H
#define TALLY_ISOLATE_END_H

#include "isolate/annex.h"
#include "isolate/conduit.h"
#include "sched/wait.h"

struct end {
    value header;
    struct side side;
    struct wait_queue waiters;
    struct listener listener;
    struct link link, listening; /* in the VM's two lists */
};

static inline struct end *as_end(value v) {
    return (struct end *)(v - TAG_OBJECT);
}

/* Holds SIDE for itself. May collect. */
value end_new(struct vm *vm, struct side side);

/* Makes the two ENDS, which are new, stand for a new channel that OWNER pays for and closes. False
 * if the system refuses. Does not collect. */
bool ends_join(struct vm *vm, struct annex *owner, size_t capacity, struct end *ends[2]);

/* As side_poll. If it LISTENS, its waiters are woken when the answer may have changed. */
enum readiness end_poll(struct vm *vm, struct end *end, enum transfer transfer, bool listens);

/* The next message, or VALUE_ABSENT. One that cannot be unpacked stays queued. May collect. */
value end_get(struct vm *vm, struct end *end);

/* Whether a thread waits on any end. */
bool ends_are_awaited(struct vm *vm);

/* Wakes the waiters of the ends that have been called. */
void ends_attend(struct vm *vm);

/* As side_break, for each end in the VM's heap. */
void ends_break(struct vm *vm);

/* Harmless if it is done again. */
void end_finalize(struct end *end);

#endif
