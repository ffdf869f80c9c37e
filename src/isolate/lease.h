/* lease.h: the record that an isolate shares with its maker, the VM that started it: what it has
 * used, what it may use, and its output. The maker frees it.
 * - The isolate reports what it has used, and the maker says how much it may. It never goes past
 *   that, but waits, so a maker that is slow or is not running loses nothing.
 * - It runs only while it has a turn. It takes one at will, unless turns are rationed: then it
 *   asks, and gives its turn up after a short while or when it waits.
 * - The maker reads the isolate's CPU clock itself, since a long step reports nothing.
 * - The maker waits for the isolate only when a limit is about to fire, for a sandbox's report, and
 *   when its VM closes. */
#ifndef TALLY_ISOLATE_LEASE_H
#define TALLY_ISOLATE_LEASE_H

#include "account/remote.h"
#include "isolate/external_charge.h"
#include "isolate/message.h"
#include "isolate/waker.h"
#include "sched/scheduler.h"

#define LEASE_OUTPUT_BYTES 16384
#define LEASE_MOST_DEPTH 16

/* Since the start; but for the bytes and handles, which are those that it has now. */
struct use {
    size_t bytes;
    uint64_t nanoseconds, steps, handles, allocated_bytes;
};

/* How it is to be set up. This never changes. */
struct terms {
    enum policy policy;
    bool is_native; /* whether it may compile to machine code */
    size_t heap_limit_bytes, nursery_bytes;
    size_t base_bytes; /* what it is charged besides its heap */
    unsigned depth;    /* 1 if its maker is no isolate */
    /* Its root is the runtime's own. That is not charged, and outlives a limit to report on it. */
    bool is_worker;
    struct waker *maker;
    struct external_account *external; /* for what outlives it */
    struct quota *quota;               /* its sandbox's, or NULL */
};

struct lease {
    struct terms terms;
    struct waker waker;
    atomic_bool has_report;
    pthread_mutex_t lock;
    pthread_cond_t changed;

    /* Under the lock. The isolate writes these, */
    struct use used;
    size_t request_bytes;  /* unless 0, it has collected, and waits to be allowed this much more */
    enum pressure yielded; /* to how much, since it last took a step */
    bool wants_handle;     /* it waits to be allowed one more */
    bool wants_turn;
    clockid_t cpu_clock; /* of its OS thread, from before its first turn */
    bool has_exited;
    /* and the maker these, */
    struct use allowed;
    size_t room_bytes; /* less than is allowed: how far it may grow with no limit being asked */
    bool asks_for_handles;
    bool is_rationed;
    bool is_refused, is_refused_handle; /* its latest requests */
    enum pressure pressure;
    struct stop_reason stop_reason; /* its custodian's, or SHUTDOWN_REQUESTED for a kill */
    /* and both these. */
    atomic_bool has_turn;     /* the maker may read this without the lock */
    bool is_watched;          /* the maker will read its clock soon, unasked */
    uint64_t own_nanoseconds; /* that clock, as `used` has it */
    char output[LEASE_OUTPUT_BYTES];
    size_t output_start, output_end;
    bool is_error_output, is_guests_output;

    /* The isolate's own, until it has exited. */
    struct message *setup, *outcome;
    enum stop stop;               /* STOP_NONE if its VM could not be made */
    struct stop_notes stop_notes; /* its root's */
    bool has_failed;              /* its outcome is an exception */
    struct use announced;         /* when it last woke its maker */
    uint64_t yielded_at_steps;
    uint64_t turn_start_nanoseconds;
    uint64_t inner_nanoseconds; /* of its own isolates' and its helpers' CPU */

    /* The maker's own. */
    pthread_t thread;
    struct link link;
    struct link turn_link;   /* among those that wait for a turn */
    struct isolate *isolate; /* NULL once that has been collected */
    struct external_charge *charge;
    bool is_shut_down, is_pressed;
    struct use billed;
    bool has_lost_relay; /* so nothing will pass its output on */
};

static inline struct lease *lease_of_link(struct link *link) {
    return CONTAINER_OF(link, struct lease, link);
}

static inline void lease_lock(struct lease *lease) {
    pthread_mutex_lock(&lease->lock);
}

static inline void lease_unlock(struct lease *lease) {
    pthread_mutex_unlock(&lease->lock);
}

/* Unlocks it after a change that the other thread may be waiting for. */
static inline void lease_publish(struct lease *lease) {
    pthread_cond_broadcast(&lease->changed);
    pthread_mutex_unlock(&lease->lock);
}

/* lease_child.c: the isolate's side. */

/* The first call, on its own OS thread. */
void lease_child_start(struct lease *lease);

/* Reports, and does as the maker says. May collect, and may block the whole VM. */
void lease_child_attend(struct vm *vm);

/* As in struct isolate_hooks. */
bool lease_child_admit(struct accounts *accounts, size_t bytes);
void lease_child_rest(struct vm *vm);
void lease_child_count_cpu(struct vm *vm, uint64_t nanoseconds);
bool lease_child_admit_handle(struct accounts *accounts);

/* The outer external account for those of VM's custodians; NULL if it is no isolate. */
struct external_account *lease_child_account(const struct vm *vm);

/* A port whose output the maker passes on to one of its own. May collect. */
value lease_child_port(struct vm *vm, bool is_error);

/* Blocks the whole VM until that has been done. False if the isolate has been told to end, and so
 * may have lost some. Harmless if VM is no isolate. May collect. */
bool lease_child_await_output(struct vm *vm);

/* The last two calls: just before the VM is destroyed, and afterwards. */
void lease_child_settle(struct vm *vm);
void lease_child_exit(struct lease *lease);

/* lease_parent.c: the maker's side. It bills for its isolates, and sets their bounds. */

/* Its custodian; once that has been shut down, the nearest ancestor that has not, or NULL. */
static inline struct custodian *lease_payer(const struct lease *lease) {
    return lease->charge->resource.custodian;
}

/* Acts on every report. Between slices. May collect. */
void lease_parent_attend(struct vm *vm);

/* None of the rest collects. */

/* As in struct isolate_hooks. */
size_t lease_parent_press(struct accounts *accounts, struct custodian *top, enum pressure pressure);
void lease_parent_review(struct accounts *accounts);
void lease_parent_bill_under(struct accounts *accounts, const struct custodian *top, bool waits);
void lease_parent_make_way(struct accounts *accounts, size_t bytes);

/* Has lease_parent_attend look at LEASE, though its isolate has not woken this VM. */
void lease_parent_look_soon(struct vm *vm, struct lease *lease);

/* Shares out afresh what the limits leave, if the running custodian takes BYTES first. */
void lease_parent_grant_all(struct vm *vm, size_t bytes);

/* Charges LEASE's payer for what has been reported, and for the CPU time since. */
void lease_parent_bill(struct vm *vm, struct lease *lease);

#endif
