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
    if (count >= UINT32_MAX)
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

void waiter_forget(struct thread *thread) {
    thread->waiter_count = 0;
    thread->awaited = thread->offer = VALUE_FALSE;
    if (UNLIKELY(spare_waiters(thread) > KEPT_WAITERS))
        thread->more_waiters = VALUE_FALSE;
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

/* The queue that WAITER is on. One inside an object that moves is found afresh from that object. */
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

static void leave_queue(struct waiter *waiter) {
    struct wait_queue *queue = queue_of(waiter);
    if (queue->first == waiter)
        queue->first = waiter->next != waiter ? waiter->next : NULL;
    waiter->previous->next = waiter->next;
    waiter->next->previous = waiter->previous;
}

void waiter_withdraw(struct vm *vm, struct thread *thread) {
    NO_COLLECTION(&vm->heap);
    for (size_t i = 0; i < thread->waiter_count; i++)
        leave_queue(waiter_at(thread, i));
    waiter_forget(thread);
    if (pairing_is_member(&thread->timer.node)) {
        timer_stop(vm, &thread->timer);
        vm->scheduler->sleepers--;
    }
}

void waiter_wake(struct vm *vm, struct thread *thread) {
    NO_COLLECTION(&vm->heap);
    assert(thread->state == THREAD_PARKED);
    waiter_withdraw(vm, thread);
    fair_add(thread);
}

void waiter_commit(struct vm *vm, struct waiter *waiter, value result) {
    NO_COLLECTION(&vm->heap);
    struct thread *thread = waiter->thread;
    if (waiter->choice != 0)
        as_vector(thread->awaited)->items[0] = fixnum_of(waiter->choice);
    handover(&vm->accounts, vm->accounts.running, thread->custodian, result);
    thread_store(vm, thread, &thread->fiber.answer, result);
    thread->is_shielded = true;
    waiter_wake(vm, thread);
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
        waiter_forget(thread);
        return vm_block(vm);
    }
    for (size_t i = 0; i < thread->waiter_count; i++)
        join_queue(waiter_at(thread, i));
    if (deadline != TIME_NEVER) {
        timer_start(vm, &thread->timer, deadline, time_out);
        vm->scheduler->sleepers++;
    }
    fair_remove(thread);
    thread->state = THREAD_PARKED;
    return vm_block(vm);
}

value waiter_park_on(struct vm *vm, value object, struct wait_queue *queue,
                     enum queue_place place) {
    NO_COLLECTION(&vm->heap);
    waiter_plan(thread_running(vm), queue, place, 0);
    return waiter_park(vm, object, TIME_NEVER);
}

void waiter_hold(struct thread *thread, struct wait_queue *queue) {
    waiter_plan(thread, queue, QUEUE_FIXED, 0);
    join_queue(&thread->waiter);
    fair_remove(thread);
    thread->state = THREAD_PARKED;
}

value wait_on(struct vm *vm, value object, struct wait_queue *queue) {
    NO_COLLECTION(&vm->heap);
    return waiter_park_on(vm, object, queue, QUEUE_FIXED);
}

void wait_wake_all(struct vm *vm, struct wait_queue *queue) {
    NO_COLLECTION(&vm->heap);
    while (queue->first != NULL)
        waiter_wake(vm, queue->first->thread);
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
