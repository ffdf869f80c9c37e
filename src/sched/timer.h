/* timer.h: things to do at a time. A timer is part of a pinned object, so it is charged with it.
 * Times are nanoseconds of the monotonic clock, and always fit in a fixnum.
 * - Only so many fire between two slices. A guest's timers, past its first few hundred, are
 *   *crowded*: they have a heap of their own, so that nobody else's waits behind them. */
#ifndef TALLY_SCHED_TIMER_H
#define TALLY_SCHED_TIMER_H

#include "object/leftist.h"
#include "vm/vm.h"

#define TIME_NEVER UINT64_MAX

struct timer {
    struct leftist_node node; /* its key is the time */
    void (*fire)(struct vm *vm, struct timer *timer);
    struct custodian *guest; /* or NULL */
    bool is_hushed, is_crowded;
};

/* The time in SECONDS from now: at the soonest now, and at the latest decades away. */
uint64_t timer_time_after(double seconds);

/* TIMER is stopped. FIRE is called between slices, and must not allocate. GUEST may be NULL;
 * otherwise TIMER is stopped before that has been shut down. */
void timer_start(struct vm *vm, struct timer *timer, struct custodian *guest, uint64_t time,
                 void (*fire)(struct vm *vm, struct timer *timer));

/* Harmless if it is stopped. */
void timer_stop(struct vm *vm, struct timer *timer);

/* Until it is next started, TIMER still fires on time, but nobody is taken to be waiting for it. */
void timer_hush(struct vm *vm, struct timer *timer);

/* May leave some that are due: unless it FIRES_CROWDS, all those of a guest with very many. */
void timer_fire_due(struct vm *vm, uint64_t now, bool fires_crowds);

#endif
