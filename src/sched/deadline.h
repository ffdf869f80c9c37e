/* deadline.h: the one kind of limit on wall-clock time. A deadline is a timer that dooms a
 * custodian. It belongs to an evaluation, or else to that custodian itself. */
#ifndef TALLY_SCHED_DEADLINE_H
#define TALLY_SCHED_DEADLINE_H

#include "sched/timer.h"
#include "system/size.h"

struct deadline {
    struct timer timer;
    struct custodian *custodian; /* whoever owns the deadline keeps this alive */
    uint64_t nanoseconds;        /* from its start, or NO_LIMIT */
    uint64_t start;
    const struct deadline *outer; /* of a run's: that of the run which it is nested in, or NULL */
};

/* A VM with a deadline to wait for is not deadlocked, unless that deadline is hushed. */
enum deadline_kind { DEADLINE_AWAITED, DEADLINE_HUSHED };

/* When a deadline that has been started passes; TIME_NEVER for NULL. */
static inline uint64_t deadline_time(const struct deadline *deadline) {
    return deadline != NULL ? deadline->timer.node.key : TIME_NEVER;
}

/* None of these collects. */
void deadline_start(struct vm *vm, struct deadline *deadline, enum deadline_kind kind);

void deadline_expire(struct vm *vm, const struct deadline *deadline);

static inline void deadline_stop(struct vm *vm, struct deadline *deadline) {
    if (leftist_is_member(&deadline->timer.node))
        timer_stop(vm, &deadline->timer);
}

/* Starts DEADLINE from START, which may be past. */
void deadline_start_at(struct vm *vm, struct deadline *deadline, enum deadline_kind kind,
                       uint64_t start);

/* A run watches its own deadline between slices, which costs a short call less than a timer. */
static inline void deadline_start_untimed(struct deadline *deadline, uint64_t start) {
    deadline->start = start;
    deadline->timer.node.key = deadline->nanoseconds != NO_LIMIT
                                   ? start + size_min(deadline->nanoseconds, FIXNUM_MAX)
                                   : TIME_NEVER;
}

/* The first to pass of a run's DEADLINE and those outside it. NULL for NULL. */
const struct deadline *deadline_earliest(const struct deadline *deadline);

/* What CUSTODIAN's own deadline leaves of its time, or NO_LIMIT. */
uint64_t deadline_time_left(const struct custodian *custodian);

/* For a deadline that has passed. */
struct stop_reason deadline_stop_reason(const struct vm *vm, const struct deadline *deadline);

/* Gives CUSTODIAN a deadline of its own, unless it has an earlier one. May collect, and is false if
 * refused memory. */
bool deadline_limit_custodian(struct vm *vm, struct custodian *custodian, uint64_t nanoseconds,
                              enum deadline_kind kind);

#endif
