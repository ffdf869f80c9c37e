/* fair.h: shares the CPU down the custodian tree.
 * - A custodian's contenders are its children that can run and, as one more, its own threads. The
 *   one with the least virtual time goes next. A custodian's own threads take turns.
 * - Only the highest level that can run contends, and the custodian's own threads always do. A
 *   heavier contender's virtual time passes more slowly.
 * - A contender that comes back keeps its debt, and has gained nothing by being away.
 * - Virtual time is CPU time, but inside a sandbox it is steps, so that the order repeats. */
#ifndef TALLY_SCHED_FAIR_H
#define TALLY_SCHED_FAIR_H

#include "sched/state.h"
#include "sched/thread.h"

/* Makes THREAD ready, behind its custodian's others. */
void fair_add(struct vm *vm, struct thread *thread);

/* The same when no other is ready. THREAD is left out of the queues until it matters, since a short
 * call is over before then. */
static inline void fair_add_alone(struct vm *vm, struct thread *thread) {
    thread->state = THREAD_READY;
    vm->scheduler->alone = thread;
}

void fair_enqueue_alone(struct vm *vm);

/* Call this before fair_rotate and fair_next_own. */
static inline void fair_complete(struct vm *vm) {
    if (UNLIKELY(vm->scheduler->alone != NULL))
        fair_enqueue_alone(vm);
}

void fair_dequeue(struct thread *thread);

/* THREAD is ready. The caller gives it another state. */
static inline void fair_remove(struct vm *vm, struct thread *thread) {
    if (thread == vm->scheduler->alone)
        vm->scheduler->alone = NULL;
    else
        fair_dequeue(thread);
}

/* Sends THREAD, which is ready, behind its custodian's others. */
void fair_rotate(struct thread *thread);

/* Nothing at or below CUSTODIAN, which is not the root, is chosen until each hold is released. Its
 * threads keep their states and their order. */
void fair_hold(struct custodian *custodian);
void fair_release(struct custodian *custodian);

/* Has THREAD go next in GUEST, its outermost sandbox, and for STEPS, unless it stops being ready.
 */
void fair_promise_turn(struct custodian *guest, struct thread *thread, int64_t steps);

/* Ends that promise, and returns the steps. */
int64_t fair_redeem_turn(struct thread *thread);

/* Whether a thread outside CUSTODIAN can run; or, if it COUNTS_INSIDE, any but one of its own. */
bool fair_has_rival(const struct custodian *custodian, bool counts_inside);

/* The next of CUSTODIAN's own threads, or NULL. */
static inline struct thread *fair_next_own(struct custodian *custodian) {
    struct sched_entity *entity = sched_entity_of(custodian);
    if (!leftist_is_member(&entity->own_run_node))
        return NULL;
    return CONTAINER_OF(entity->ready.next, struct thread, ready);
}

/* The thread that goes next, or NULL. It stays ready. */
struct thread *fair_choose(struct vm *vm);

/* Notes what CUSTODIAN's own threads have used. */
void fair_charge(struct custodian *custodian, uint64_t nanoseconds, uint64_t steps);

/* The same for time that is billed afterwards. It counts from the present, or one that has been
 * blocked meanwhile would be let off. */
void fair_charge_late(struct custodian *custodian, uint64_t nanoseconds);

/* Gives CHILD, which is alive and has a parent, its share of CPU and memory. WEIGHT is positive and
 * finite. May collect, and changes nothing if it is refused memory. */
bool fair_set_share(struct accounts *accounts, struct custodian *child, int64_t priority,
                    double weight);

/* The accounts' `on_unranking`: CHILD is no longer a member of its level. */
void fair_unrank(struct custodian *child);

/* Moves CHILD, which works for its parent, up to the level that its parent's threads are in. */
void fair_keep_up(struct accounts *accounts, struct custodian *child);

#endif
