/* lease.h: the record that an isolate shares with its maker, the VM that started it: what it has
 * used, what it may use, and its output. The maker frees it.
 * - The isolate reports what it has used, and the maker says how much it may. It never goes past
 *   that, but waits, so a maker that is slow or is not running loses nothing.
 * - The maker waits for the isolate only when a limit is about to fire, and when its VM closes. */
#ifndef TALLY_ISOLATE_LEASE_H
#define TALLY_ISOLATE_LEASE_H

#include "account/remote.h"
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
    size_t heap_limit_bytes, nursery_bytes;
    size_t base_bytes; /* what it is charged besides its heap */
    unsigned depth;    /* 1 if its maker is no isolate */
    /* Its root is the runtime's own. That is not charged, and outlives a limit to report on it. */
    bool is_worker;
    struct waker *maker;
    struct external_account *external; /* for what outlives it */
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
    bool has_exited;
    /* and the maker these, */
    struct use allowed;
    size_t room_bytes; /* less than is allowed: how far it may grow with no limit being asked */
    bool asks_for_handles;
    bool is_refused, is_refused_handle; /* its latest requests */
    enum pressure pressure;
    struct stop_reason stop_reason; /* its custodian's, or SHUTDOWN_REQUESTED for a kill */
    /* and both these. */
    char output[LEASE_OUTPUT_BYTES];
    size_t output_start, output_end;
    bool is_error_output, is_guests_output;

    /* The isolate's own, until it has exited. */
    struct message *setup, *outcome;
    enum stop stop;       /* STOP_NONE if its VM could not be made */
    bool has_failed;      /* its outcome is an exception */
    struct use announced; /* when it last woke its maker */
    uint64_t yielded_at_steps;
    uint64_t inner_nanoseconds; /* of its own isolates' CPU */

    /* The maker's own. */
    pthread_t thread;
    struct link link;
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

#endif
