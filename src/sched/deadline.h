/* deadline.h: the one kind of limit on wall-clock time. A deadline is a timer that dooms a
 * custodian. It belongs to an evaluation, or else to that custodian itself. */
#ifndef TALLY_SCHED_DEADLINE_H
#define TALLY_SCHED_DEADLINE_H

#include "sched/timer.h"

struct deadline {
    struct timer timer;
    struct custodian *custodian; /* whoever owns the deadline keeps this alive */
    uint64_t nanoseconds;        /* from its start, or NO_LIMIT */
};

/* A VM with a deadline to wait for is not deadlocked, unless that deadline is hushed. */
enum deadline_kind { DEADLINE_AWAITED, DEADLINE_HUSHED };

/* None of these three collects. */
void deadline_start(struct vm *vm, struct deadline *deadline);
void deadline_start_at(struct vm *vm, struct deadline *deadline, uint64_t now,
                       enum deadline_kind kind);
void deadline_stop(struct vm *vm, struct deadline *deadline);

/* DEADLINE has been started, and had passed by the time NOW. */
struct stop_reason deadline_stop_reason(const struct deadline *deadline, uint64_t now);

/* Gives CUSTODIAN a deadline of its own, unless it has an earlier one. May collect, and is false if
 * refused memory. */
bool deadline_limit_custodian(struct vm *vm, struct custodian *custodian, uint64_t nanoseconds,
                              enum deadline_kind kind);

#endif
