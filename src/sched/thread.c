#include "sched/thread.h"

#include "account/limit/handover.h"
#include "account/tree/sponsor.h"
#include "object/splitmix.h"
#include "sched/errand.h"
#include "sched/fair.h"
#include "sched/job.h"
#include "sched/state.h"
#include "sched/waiter.h"
#include "sched/whereabouts.h"

#include <assert.h>

static void close_thread(struct accounts *accounts, struct resource *resource);

static size_t shed_waiters(struct accounts *accounts, struct resource *resource, size_t *work) {
    struct thread *thread = CONTAINER_OF(resource, struct thread, resource);
    return *work == 0 ? thread->waiter_count
                      : thread_shed_waiters(vm_of_accounts(accounts), thread, work);
}

static const struct resource_kind thread_kind = {
    .close = close_thread, .shed = shed_waiters, .is_boundary = true};

value thread_new(struct vm *vm, size_t bytes, void (*on_end)(struct vm *, struct thread *)) {
    value object =
        heap_allocate_pinned(&vm->heap, TYPE_THREAD, object_length_for(TYPE_THREAD, bytes));
    if (is_failure(object))
        return object;
    struct thread *thread = as_thread(object);
    thread->awaited = thread->offer = thread->more_waiters = thread->nested = VALUE_FALSE;
    thread->mailbox.first = thread->mailbox.last = thread->journal = VALUE_NULL;
    thread->unfinished = VALUE_FALSE;
    thread->result = VALUE_ABSENT;
    thread->dead_event = VALUE_FALSE;
    thread->state = THREAD_DEAD;
    thread->on_end = on_end;
    return object;
}

value thread_spawn(struct vm *vm, struct custodian *custodian, value parameters, value cells,
                   value call) {
    if (is_failure(parameters) || is_failure(call))
        return VALUE_FAILURE;
    value held[] = {parameters, cells, call, object_value(custodian)};
    ROOT_SLOTS(&vm->heap, root, held, COUNT_OF(held));
    value object = thread_new(vm, sizeof(struct thread), NULL);
    if (!is_failure(object))
        thread_start(vm, object, custodian, held[0], held[1], held[2]);
    return object;
}

ALWAYS_INLINE void enrol(struct vm *vm, struct thread *thread, struct custodian *custodian) {
    assert(thread->custodian == NULL && thread->result == VALUE_ABSENT);
    thread->ending = STOP_NONE;
    /* Threads that each choose once must not all choose alike. */
    struct custodian *family = custodian->sandbox != NULL ? custodian->sandbox : vm->accounts.root;
    if (UNLIKELY(custodian->sponsor_record != NULL)) /* a call takes none of its callee's choices */
        family = as_custodian(sponsor_first_call(custodian)->sponsor_record->guest);
    if (LIKELY(custodian->guest.role != ROLE_COMPILER)) /* which makes no choices */
        thread->choice_state = splitmix_next(&family->guest.choice_state);
    thread->is_watched = thread->has_break = thread->was_abandoned = thread->is_shielded = false;
    thread->custodian = custodian;
    custodian_add_resource(&vm->accounts, custodian, &thread->resource, &thread_kind,
                           object_value(thread));
    vm->scheduler->thread_count++;
}

void thread_start(struct vm *vm, value object, struct custodian *custodian, value parameters,
                  value cells, value call) {
    NO_COLLECTION(&vm->heap);
    struct thread *thread = as_thread(object);
    fiber_init(vm, &thread->fiber, call, parameters, cells);
    enrol(vm, thread, custodian);
    fair_add(vm, thread);
    if (custodian->sandbox != vm->accounts.running->sandbox)
        handover_call(&vm->accounts, vm->accounts.running, custodian, thread->fiber.call);
}

void thread_start_loaded(struct vm *vm, struct thread *thread, struct custodian *custodian,
                         const value *call, size_t count) {
    NO_COLLECTION(&vm->heap);
    enrol(vm, thread, custodian);
    thread->is_watched = true;
    fair_add_alone(vm, thread);
    vm_load_call(vm, &thread->fiber, call, count);
    handover_items(&vm->accounts, vm->accounts.running, custodian, call, count);
    accounts_set_running(&vm->accounts, custodian);
}

void thread_recall(struct vm *vm, struct thread *thread) {
    assert(thread->state == THREAD_SUSPENDED);
    thread->state = THREAD_DEAD;
    thread->custodian = NULL;
    vm->scheduler->thread_count--;
    custodian_remove_resource(&vm->accounts, &thread->resource);
}

void thread_watch(value thread) {
    as_thread(thread)->is_watched = true;
}

value thread_result(value thread) {
    return as_thread(thread)->result;
}

enum stop thread_ending(value thread) {
    return as_thread(thread)->ending;
}

static bool awaits_nested(const struct thread *thread) {
    return thread->nested != VALUE_FALSE && !thread_is_over(as_thread(thread->nested));
}

void thread_break(struct vm *vm, value thread) {
    NO_COLLECTION(&vm->heap);
    struct thread *broken = as_thread(thread);
    while (awaits_nested(broken)) {
        broken = as_thread(broken->nested);
        vm_count_work(vm, 8);
    }
    broken->has_break = true;
    if (broken->state == THREAD_PARKED)
        waiter_wake(vm, broken);
}

void thread_suspend(struct vm *vm, struct thread *thread) {
    NO_COLLECTION(&vm->heap);
    if (thread->state == THREAD_DEAD)
        return;
    if (thread->state == THREAD_PARKED || thread->is_joining)
        waiter_withdraw(vm, thread);
    if (thread->state == THREAD_READY)
        fair_remove(vm, thread);
    thread->state = THREAD_SUSPENDED;
}

size_t thread_shed_waiters(struct vm *vm, struct thread *thread, size_t *work) {
    if (thread->waiter_count == 0)
        return 0;
    thread_suspend(vm, thread);
    return waiter_leave(vm, thread, work);
}

void thread_resume(struct vm *vm, struct thread *thread) {
    if (thread->state == THREAD_SUSPENDED)
        fair_add(vm, thread);
}

void thread_abandon_unfinished(struct vm *vm, struct thread *thread) {
    NO_COLLECTION(&vm->heap);
    job_forget(thread);
    errand_forget(thread);
    thread_store(vm, thread, &thread->journal, VALUE_NULL);
    value unfinished = thread->unfinished;
    thread_store(vm, thread, &thread->unfinished, VALUE_FALSE);
    if (unfinished != VALUE_FALSE)
        thread->abandon(vm, unfinished);
}

/* Whether it has only run, as most short calls have, and so has nothing to give up. */
static bool is_unencumbered(const struct thread *thread) {
    return thread->state == THREAD_READY && !thread->is_joining && thread->awaited == VALUE_FALSE &&
           thread->nested == VALUE_FALSE && thread->more_waiters == VALUE_FALSE &&
           thread->mailbox.first == VALUE_NULL && thread->mailbox.last == VALUE_NULL &&
           thread->unfinished == VALUE_FALSE && thread->journal == VALUE_NULL &&
           thread->job == NULL && thread->errand == NULL;
}

static __attribute__((noinline)) void disencumber(struct vm *vm, struct thread *thread) {
    thread_suspend(vm, thread);
    if (UNLIKELY(thread->awaited != VALUE_FALSE))
        waiter_leave(vm, thread, &(size_t){SIZE_MAX});
    if (awaits_nested(thread))
        thread_break(vm, thread->nested);
    thread_abandon_unfinished(vm, thread);
    thread_store(vm, thread, &thread->more_waiters, VALUE_FALSE);
    thread_store(vm, thread, &thread->nested, VALUE_FALSE);
    thread_store(vm, thread, &thread->mailbox.first, VALUE_NULL);
    thread_store(vm, thread, &thread->mailbox.last, VALUE_NULL);
}

void thread_end(struct vm *vm, struct thread *thread, enum stop ending) {
    NO_COLLECTION(&vm->heap);
    if (thread->state == THREAD_DEAD)
        return;
    if (UNLIKELY(thread->is_under_host)) {
        thread->ending = ending;
        return;
    }
    if (UNLIKELY(shutdown_is_by_limit(custodian_stop_reason(thread->custodian).reason)))
        whereabouts_note(vm, thread);
    if (is_unencumbered(thread))
        fair_remove(vm, thread);
    else
        disencumber(vm, thread);
    thread->state = THREAD_SUSPENDED;
    if (thread->on_end != NULL)
        thread->on_end(vm, thread);
    thread->state = THREAD_DEAD;
    thread->ending = ending;
    thread->custodian = NULL;
    vm->scheduler->thread_count--;
    fiber_clear(vm, &thread->fiber);
    custodian_remove_resource(&vm->accounts, &thread->resource);
    if (thread->death_waiters.first != NULL)
        wait_wake_all(vm, &thread->death_waiters);
    if (object_value(thread) == vm->scheduler->target && vm->scheduler->stop == STOP_NONE)
        vm->scheduler->stop = ending;
}

void thread_if_abandoned(struct vm *vm, value thread, value object,
                         void (*abandon)(struct vm *vm, value object)) {
    NO_COLLECTION(&vm->heap);
    value earlier = as_thread(thread)->unfinished;
    if (has_type(earlier, TYPE_CHORE) && earlier != object) /* an error came between its pieces */
        thread_abandon_unfinished(vm, as_thread(thread));
    thread_store(vm, as_thread(thread), &as_thread(thread)->unfinished, object);
    as_thread(thread)->abandon = abandon;
}

void wait_if_abandoned(struct vm *vm, value object, void (*abandon)(struct vm *vm, value object)) {
    thread_if_abandoned(vm, object_value(thread_running(vm)), object, abandon);
}

value thread_end_running(struct vm *vm, enum stop ending) {
    NO_COLLECTION(&vm->heap);
    thread_running(vm)->ending = ending;
    return vm_block(vm);
}

void thread_kill(struct vm *vm, value thread) {
    NO_COLLECTION(&vm->heap);
    thread_end(vm, as_thread(thread), STOP_KILLED);
}

static void close_thread(struct accounts *accounts, struct resource *resource) {
    thread_end(vm_of_accounts(accounts), CONTAINER_OF(resource, struct thread, resource),
               STOP_SHUT_DOWN);
}
