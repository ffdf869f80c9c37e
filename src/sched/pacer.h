/* pacer.h: keeps the calls that stopped guests have left (account/tree/sponsor.h) from all growing
 * at once. While they hold more than such a guest might, they are let go on in turn.
 * - A turn ends with its call. It also ends if the call waits, or works for long, since it may be
 *   waiting for one that is held. So every call finishes. */
#ifndef TALLY_SCHED_PACER_H
#define TALLY_SCHED_PACER_H

#include "sched/entity.h"
#include "sched/timer.h"

struct thread;

struct pacer {
    struct wait_queue held;
    struct timer timer;     /* runs while anyone is held, or has the turn */
    struct custodian *turn; /* or NULL */
    uint64_t cpu_at_start, cpu_at_tick;
};

static inline bool pacer_is_needed(const struct vm *vm) {
    return vm->accounts.orphans.call_bytes > vm->accounts.orphans.limit_bytes;
}

/* Parks THREAD, which is about to be given a slice, and returns true if it has to wait its turn. */
bool pacer_hold(struct vm *vm, struct thread *thread);

/* The call that has the turn has been shut down. */
void pacer_end_turn(struct vm *vm);

#endif
