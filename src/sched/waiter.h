/* waiter.h: parks threads on queues, and wakes them.
 * - Waiters are C memory inside their thread, which keeps alive the objects that they wait on.
 * - Only a parked thread has waiters. Waking it takes all of them off their queues.
 * - A thread is woken either to try its call again, or with that call's result. Nothing takes back
 *   such a result. */
#ifndef TALLY_SCHED_WAITER_H
#define TALLY_SCHED_WAITER_H

#include "sched/thread.h"

/* Makes sure that the running thread can have COUNT waiters. May collect. */
bool waiter_reserve(struct vm *vm, size_t count);

/* Nothing below collects. */

/* Notes that THREAD, which is running, is to wait on QUEUE too. Before any collection it must be
 * parked, or must forget its plans. */
void waiter_plan(struct thread *thread, struct wait_queue *queue, enum queue_place place,
                 size_t choice);
void waiter_forget(struct thread *thread);

/* Parks the running thread until it is woken or DEADLINE, which may be TIME_NEVER, comes. AWAITED
 * is as in struct thread. For a primitive to return. */
value waiter_park(struct vm *vm, value awaited, uint64_t deadline);

/* Plans and parks, for a wait on one QUEUE in OBJECT. */
value waiter_park_on(struct vm *vm, value object, struct wait_queue *queue, enum queue_place place);

/* Parks THREAD, which is ready but between slices, on a fixed QUEUE. Once woken it just goes on. */
void waiter_hold(struct thread *thread, struct wait_queue *queue);

/* Takes THREAD's waiters off their queues, and stops its timer. */
void waiter_withdraw(struct vm *vm, struct thread *thread);

/* Has THREAD, which is parked, try again. */
void waiter_wake(struct vm *vm, struct thread *thread);

/* The first on QUEUE that may be given something, or NULL. */
static inline struct waiter *waiter_first(struct vm *vm, struct wait_queue *queue) {
    while (queue->first != NULL && UNLIKELY(thread_is_over(queue->first->thread)))
        waiter_wake(vm, queue->first->thread);
    return queue->first;
}

/* The event that WAITER stands for; void if its thread is not choosing among events. */
static inline value waiter_event(const struct waiter *waiter) {
    return waiter->choice == 0 ? VALUE_VOID
                               : as_vector(waiter->thread->awaited)->items[waiter->choice];
}

/* Ends the wait of WAITER's thread, with RESULT. */
void waiter_commit(struct vm *vm, struct waiter *waiter, value result);

#endif
