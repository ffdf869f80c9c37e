#include "sched/waiter.h"

#include "account/limit/handover.h"
#include "sched/channel.h"
#include "sched/event.h"
#include "sched/fair.h"
#include "sched/state.h"
#include "sched/will.h"
#include "vm/parameter.h"

#include <assert.h>

/* An array of up to this many waiters is kept for the thread's next choice. */
#define KEPT_WAITERS 16
/* A thread with more takes them off their queues itself. */
#define MOST_WITHDRAWN 16
/* In the backlog's units. */
#define WAKING_WORK 4

static size_t spare_waiters(const struct thread *thread) {
    value array = thread->more_waiters;
    return array == VALUE_FALSE ? 0 : object_length(array) / sizeof(struct waiter);
}

static struct waiter *waiter_at(struct thread *thread, size_t index) {
    if (index == 0)
        return &thread->waiter;
    return (struct waiter *)as_bytevector(thread->more_waiters)->bytes + (index - 1);
}

bool waiter_reserve(struct vm *vm, size_t count) {
    struct thread *thread = thread_running(vm);
    if (count <= 1 + spare_waiters(thread))
        return true;
    if (count >= UINT32_MAX ||
        (count > BACKLOG_PIECE_WORK / 4 && !vm_await_room(vm, count * sizeof(struct waiter))))
        return false;
    value array =
        heap_allocate_pinned(&vm->heap, TYPE_BYTEVECTOR, (count - 1) * sizeof(struct waiter));
    if (is_failure(array))
        return false;
    thread_store(vm, thread, &thread->more_waiters, array);
    return true;
}

void waiter_plan(struct thread *thread, struct wait_queue *queue, enum queue_place place,
                 size_t choice) {
    assert(thread->waiter_count <= spare_waiters(thread));
    *waiter_at(thread, thread->waiter_count++) = (struct waiter){
        .thread = thread, .queue = queue, .choice = (uint32_t)choice, .place = place};
}

void waiter_forget(struct vm *vm, struct thread *thread) {
    thread->waiter_count = 0;
    thread->is_joining = thread->is_leaving = false;
    thread_store(vm, thread, &thread->awaited, VALUE_FALSE);
    thread_store(vm, thread, &thread->offer, VALUE_FALSE);
    if (UNLIKELY(spare_waiters(thread) > KEPT_WAITERS))
        thread_store(vm, thread, &thread->more_waiters, VALUE_FALSE);
}

static void join_queue(struct waiter *waiter) {
    struct waiter *first = waiter->queue->first;
    if (first == NULL) {
        waiter->queue->first = waiter->next = waiter->previous = waiter;
        return;
    }
    waiter->next = first;
    waiter->previous = first->previous;
    first->previous->next = waiter;
    first->previous = waiter;
}

/* One place in a queue is as good as several in a row. */
void waiter_join(struct thread *thread, size_t first) {
    for (size_t i = first; i < thread->waiter_count; i++) {
        struct waiter *waiter = waiter_at(thread, i);
        if (waiter->queue->first == NULL || waiter->queue->first->previous->thread != thread)
            join_queue(waiter);
    }
}

/* The queue that WAITER is on, unless it has been deferred. One inside an object that moves is
 * found afresh from that object. */
static struct wait_queue *queue_of(const struct waiter *waiter) {
    if (waiter->place == QUEUE_FIXED)
        return waiter->queue;
    value object = waiter->choice == 0 ? waiter->thread->awaited : waiter_event(waiter);
    if (has_type(object, TYPE_EVENT))
        object = as_event(object)->subject;
    switch (waiter->place) {
    case QUEUE_SEMAPHORE:
        return &as_semaphore(object)->waiters;
    case QUEUE_GETTERS:
        return &as_channel(object)->getters;
    case QUEUE_PUTTERS:
        return &as_channel(object)->putters;
    default:
        return &as_will_executor(object)->waiters;
    }
}

static void pass_over(struct wait_queue *queue, const struct waiter *waiter) {
    if (queue->first == waiter)
        queue->first = waiter->next != waiter ? waiter->next : NULL;
}

static void leave_queue(struct vm *vm, struct waiter *waiter) {
    if (waiter->next == NULL)
        return;
    pass_over(queue_of(waiter), waiter);
    pass_over(&vm->scheduler->backlog.waking, waiter);
    waiter->previous->next = waiter->next;
    waiter->next->previous = waiter->previous;
    waiter->next = NULL;
}

size_t waiter_leave(struct vm *vm, struct thread *thread, size_t *work) {
    NO_COLLECTION(&vm->heap);
    for (; thread->waiter_count > 0 && *work > 0; --*work)
        leave_queue(vm, waiter_at(thread, --thread->waiter_count));
    if (thread->waiter_count == 0)
        waiter_forget(vm, thread);
    return thread->waiter_count;
}

void waiter_withdraw(struct vm *vm, struct thread *thread) {
    if (LIKELY(thread->waiter_count <= MOST_WITHDRAWN)) {
        waiter_leave(vm, thread, &(size_t){MOST_WITHDRAWN});
    } else {
        thread->is_joining = false;
        thread->is_leaving = true;
    }
    if (leftist_is_member(&thread->timer.node)) {
        timer_stop(vm, &thread->timer);
        vm->scheduler->sleepers--;
    }
}

bool waiter_settle(struct vm *vm, struct thread *thread) {
    if (has_type(thread->awaited, TYPE_CUSTODIAN)) {
        struct custodian *doomed = as_custodian(thread->awaited);
        if (doomed->is_shut_down)
            waiter_forget(vm, thread);
        else
            waiter_hold(vm, thread, &sched_entity_of(doomed)->shutdown_waiters);
        return doomed->is_shut_down;
    }
    if (thread->is_joining && thread->has_break)
        waiter_withdraw(vm, thread);
    if (!thread->is_leaving)
        return true;
    size_t count = thread->waiter_count;
    size_t left = waiter_leave(vm, thread, &(size_t){BACKLOG_PIECE_WORK});
    vm_count_scattered(vm, count - left);
    return left == 0;
}

void waiter_wake(struct vm *vm, struct thread *thread) {
    NO_COLLECTION(&vm->heap);
    assert(thread->state == THREAD_PARKED || thread->is_joining);
    waiter_withdraw(vm, thread);
    if (LIKELY(thread->state == THREAD_PARKED))
        fair_add(vm, thread);
}

static void answer(struct vm *vm, struct waiter *waiter, value result) {
    struct thread *thread = waiter->thread;
    if (waiter->choice != 0)
        heap_store(&vm->heap, thread->awaited, &as_vector(thread->awaited)->items[0],
                   fixnum_of(waiter->choice));
    thread_store(vm, thread, &thread->fiber.answer, result);
    thread->is_shielded = true;
    waiter_wake(vm, thread);
}

void waiter_commit(struct vm *vm, struct waiter *waiter, value result) {
    NO_COLLECTION(&vm->heap);
    handover(&vm->accounts, vm->accounts.running, waiter->thread->custodian, result);
    answer(vm, waiter, result);
}

/* Takes WAITER off its queue, and has its thread try again if that is still waiting. */
static void dismiss(struct vm *vm, struct waiter *waiter) {
    leave_queue(vm, waiter);
    if (!waiter->thread->is_leaving)
        waiter_wake(vm, waiter->thread);
}

void waiter_defer(struct vm *vm, struct wait_queue *queue) {
    struct wait_queue *waking = &vm->scheduler->backlog.waking;
    struct waiter *first = queue->first;
    if (first == NULL)
        return;
    queue->first = NULL;
    if (!vm->scheduler->backlog.defers_waking)
        backlog_hold_guest(vm, first->thread->custodian);
    if (waking->first == NULL) {
        waking->first = first;
        return;
    }
    struct waiter *last = first->previous;
    first->previous = waking->first->previous;
    first->previous->next = first;
    last->next = waking->first;
    waking->first->previous = last;
}

void waiter_wake_deferred(struct vm *vm, size_t work) {
    NO_COLLECTION(&vm->heap);
    struct wait_queue *waking = &vm->scheduler->backlog.waking;
    for (size_t count = work / WAKING_WORK; count > 0 && waking->first != NULL; count--) {
        struct waiter *waiter = waking->first;
        if (!waiter->thread->is_leaving &&
            event_has_kind(waiter_event(waiter), EVENT_SEMAPHORE_PEEK))
            answer(vm, waiter, waiter_event(waiter));
        else
            dismiss(vm, waiter);
    }
}

/* A thread that is joining must not meet itself, so its own waiters go to the back. */
struct waiter *waiter_find_first(struct vm *vm, struct wait_queue *queue) {
    const struct waiter *own = NULL;
    for (size_t count = 0; queue->first != NULL && queue->first != own; count++) {
        struct waiter *waiter = queue->first;
        if (count == BACKLOG_PIECE_WORK) {
            waiter_defer(vm, queue);
        } else if (waiter->thread->is_leaving || thread_is_over(waiter->thread)) {
            dismiss(vm, waiter);
        } else if (waiter->thread == thread_running(vm) && waiter->thread->is_joining) {
            own = own != NULL ? own : waiter;
            queue->first = waiter->next;
        } else {
            return waiter;
        }
    }
    return NULL;
}

static void time_out(struct vm *vm, struct timer *timer) {
    vm->scheduler->sleepers--;
    waiter_wake(vm, CONTAINER_OF(timer, struct thread, timer));
}

value waiter_park(struct vm *vm, value awaited, uint64_t deadline) {
    NO_COLLECTION(&vm->heap);
    struct thread *thread = thread_running(vm);
    thread_store(vm, thread, &thread->awaited, awaited);
    thread->is_shielded = false;
    if (UNLIKELY(thread->has_break)) {
        if (!thread->is_joining)
            waiter_forget(vm, thread);
        return vm_block(vm);
    }
    for (size_t i = 0; i < thread->waiter_count && !thread->is_joining; i++)
        join_queue(waiter_at(thread, i));
    thread->is_joining = false;
    if (deadline != TIME_NEVER) {
        timer_start(vm, &thread->timer, custodian_guest(thread->custodian), deadline, time_out);
        vm->scheduler->sleepers++;
    }
    fair_remove(vm, thread);
    thread->state = THREAD_PARKED;
    return vm_block(vm);
}

value waiter_park_on(struct vm *vm, value object, struct wait_queue *queue,
                     enum queue_place place) {
    NO_COLLECTION(&vm->heap);
    waiter_plan(thread_running(vm), queue, place, 0);
    return waiter_park(vm, object, TIME_NEVER);
}

void waiter_hold(struct vm *vm, struct thread *thread, struct wait_queue *queue) {
    if (UNLIKELY(thread->waiter_count != 0 || thread->is_joining))
        waiter_leave(vm, thread, &(size_t){SIZE_MAX});
    waiter_plan(thread, queue, QUEUE_FIXED, 0);
    join_queue(&thread->waiter);
    fair_remove(vm, thread);
    thread->state = THREAD_PARKED;
}

value wait_on(struct vm *vm, value object, struct wait_queue *queue) {
    NO_COLLECTION(&vm->heap);
    return waiter_park_on(vm, object, queue, QUEUE_FIXED);
}

void wait_wake_all(struct vm *vm, struct wait_queue *queue) {
    NO_COLLECTION(&vm->heap);
    for (size_t count = 0; queue->first != NULL; count++) {
        if (count == WAITER_MOST_WOKEN || vm->scheduler->backlog.defers_waking)
            waiter_defer(vm, queue);
        else
            dismiss(vm, queue->first);
    }
}

void wait_register_source(struct vm *vm, enum type type, const struct event_source *source) {
    vm->scheduler->sources[type] = source;
}

unsigned wait_loop_descriptors(const struct vm *vm) {
    return vm->scheduler->loop.is_open ? loop_descriptors() : 0;
}

uv_loop_t *wait_loop(struct vm *vm) {
    return loop_open(&vm->scheduler->loop) ? &vm->scheduler->loop.uv : NULL;
}

struct custodian *wait_current_custodian(struct vm *vm) {
    return as_custodian(parameter_value(vm, vm_hook(vm, HOOK_CURRENT_CUSTODIAN)));
}
