/* waiter.h: parks threads on queues, and wakes them.
 * - Waiters are C memory inside their thread, which keeps alive the objects that they wait on.
 * - Waking a thread ends all of its waits. If it has many, it is *leaving*: its waiters count for
 *   nothing, and it takes them off their queues itself, in pieces, before it goes on.
 * - Otherwise only a parked thread has waiters, or one that is *joining* very many queues in
 * pieces. That one can be woken too.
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
void waiter_forget(struct vm *vm, struct thread *thread);

/* Has THREAD, which is joining, wait on the queues of its plans from the FIRST on. */
void waiter_join(struct thread *thread, size_t first);

/* Parks the running thread until it is woken or DEADLINE, which may be TIME_NEVER, comes. AWAITED
 * is as in struct thread. For a primitive to return. */
value waiter_park(struct vm *vm, value awaited, uint64_t deadline);

/* Plans and parks, for a wait on one QUEUE in OBJECT. */
value waiter_park_on(struct vm *vm, value object, struct wait_queue *queue, enum queue_place place);

/* Parks THREAD, which is ready but between slices, on a fixed QUEUE. Once woken it just goes on. */
void waiter_hold(struct vm *vm, struct thread *thread, struct wait_queue *queue);

/* Ends THREAD's waits, and stops its timer. It may then be leaving. */
void waiter_withdraw(struct vm *vm, struct thread *thread);

/* Takes up to *WORK of the waiters of THREAD, which is leaving, off their queues, and takes that
 * from *WORK. Returns how many are left. */
size_t waiter_leave(struct vm *vm, struct thread *thread, size_t *work);

/* THREAD is about to run, but has something `awaited`: it is joining or leaving, or has doomed that
 * custodian. Returns whether it may run now. */
bool waiter_settle(struct vm *vm, struct thread *thread);

/* Has THREAD, which is parked or joining, try again. */
void waiter_wake(struct vm *vm, struct thread *thread);

/* Leaves all on QUEUE to the backlog. Those that peek at a semaphore will be told of a post, and
 * the others will try again. */
void waiter_defer(struct vm *vm, struct wait_queue *queue);

/* Does about WORK of that. */
void waiter_wake_deferred(struct vm *vm, size_t work);

/* What one step may wake, one at a time, before it defers the rest. */
#define WAITER_MOST_WOKEN 512

struct waiter *waiter_find_first(struct vm *vm, struct wait_queue *queue);

/* The first on QUEUE that may be given something, or NULL. */
static inline struct waiter *waiter_first(struct vm *vm, struct wait_queue *queue) {
    if (queue->first == NULL)
        return NULL;
    const struct thread *thread = queue->first->thread;
    return UNLIKELY(thread->is_joining || thread->is_leaving || thread_is_over(thread))
               ? waiter_find_first(vm, queue)
               : queue->first;
}

/* The event that WAITER stands for; void if its thread is not choosing among events. */
static inline value waiter_event(const struct waiter *waiter) {
    return waiter->choice == 0 ? VALUE_VOID
                               : as_vector(waiter->thread->awaited)->items[waiter->choice];
}

/* Ends the wait of WAITER's thread, with RESULT. */
void waiter_commit(struct vm *vm, struct waiter *waiter, value result);

#endif
