/* scheduler.c: gives threads their slices.
 * - A slice belongs to one custodian and ends by steps, never by the clock or a collection. A
 *   thread that blocks hands the rest of it to the next of that custodian's.
 * - The loaded fiber's custodian is the running one, so it pays for the stack. A thread stays
 *   loaded until another needs the stack.
 * - A slice is billed before its custodian is shut down, while that still has ancestors. */
#include "account/remote.h"
#include "sched/deadline.h"
#include "sched/fair.h"
#include "sched/state.h"
#include "sched/waiter.h"
#include "sched/will.h"
#include "vm/error.h"
#include "vm/stack.h"

#include <stdlib.h>

#define SLICE_STEPS 20000
/* Less than this is not handed on, so that a shielded thread gets past its critical steps. */
#define LEAST_SLICE_STEPS 200
/* What changing threads counts as, so that a slice of nothing else is not much longer. */
#define SWITCH_STEPS 8
/* Saving a stack of more than this is worth reading the clock for. */
#define CHEAP_STACK_WORDS 1024
#define POLL_NANOSECONDS NANOSECONDS_PER_MILLISECOND
#define FLUSH_NANOSECONDS (50 * NANOSECONDS_PER_MILLISECOND)

static void on_shutdown(struct accounts *accounts, struct custodian *custodian) {
    wait_wake_all(vm_of_accounts(accounts), &sched_entity_of(custodian)->shutdown_waiters);
}

/* Another custodian's doom can wait for the end of the slice, which must not depend on it. */
static void on_doom(struct accounts *accounts) {
    struct vm *vm = vm_of_accounts(accounts);
    if (accounts_running_is_doomed(accounts))
        vm_cut_slice(vm);
}

static void on_bill(struct accounts *accounts, struct custodian *custodian, uint64_t nanoseconds) {
    accounts_spend(accounts, custodian, USAGE_CPU_NANOSECONDS, nanoseconds);
    fair_charge(custodian, nanoseconds, 0);
}

bool scheduler_init(struct vm *vm) {
    clock_init();
    vm->scheduler = calloc(1, sizeof *vm->scheduler);
    if (vm->scheduler == NULL)
        return false;
    vm->scheduler->target = VALUE_FALSE;
    vm->accounts.on_shutdown = on_shutdown;
    vm->accounts.on_doom = on_doom;
    vm->accounts.on_bill = on_bill;
    weak_watch_wills(&vm->heap, will_on_ready);
    return true;
}

void scheduler_destroy(struct vm *vm) {
    if (vm->scheduler == NULL)
        return;
    custodian_doom(&vm->accounts, vm->accounts.root, SHUTDOWN_REQUESTED);
    custodian_shut_down_doomed(&vm->accounts);
    loop_close(&vm->scheduler->loop);
    free(vm->scheduler);
    vm->scheduler = NULL;
}

/* Bills the running custodian for STEPS, and for the time since the last bill. */
static void bill(struct vm *vm, uint64_t steps) {
    struct accounts *accounts = &vm->accounts;
    if (UNLIKELY(clock_is_simulated()))
        clock_simulate_steps(steps);
    uint64_t lap = meter_lap(&vm->scheduler->meter);
    uint64_t nanoseconds =
        lap > accounts->rebate_nanoseconds ? lap - accounts->rebate_nanoseconds : 0;
    accounts->rebate_nanoseconds = 0;
    vm->scheduler->steps += steps;
    accounts_spend(accounts, accounts->running, USAGE_STEPS, steps);
    accounts_spend(accounts, accounts->running, USAGE_CPU_NANOSECONDS, nanoseconds);
    fair_charge(accounts->running, nanoseconds, steps);
}

/* Leaves the time since the last bill to nobody. */
static void waive(struct vm *vm) {
    meter_lap(&vm->scheduler->meter);
    vm->accounts.rebate_nanoseconds = 0;
}

static void shut_down_doomed(struct vm *vm) {
    if (UNLIKELY(accounts_running_is_doomed(&vm->accounts))) {
        accounts_measure_doomed(&vm->accounts);
        if (vm->fiber != NULL)
            thread_end(vm, thread_running(vm), STOP_SHUT_DOWN);
        accounts_set_running(&vm->accounts, vm->accounts.root);
    }
    custodian_shut_down_doomed(&vm->accounts);
}

/* THREAD's frames cannot be kept. With no handler and no exit left, it reports that and ends. */
static void abandon_frames(struct vm *vm, struct thread *thread) {
    value parameters =
        vm->fiber != NULL ? vm->dynamic.parameters : thread->fiber.dynamic.parameters;
    ROOT(&vm->heap, parameters);
    thread_suspend(vm, thread);
    thread_abandon_unfinished(vm, thread);
    fiber_clear(vm, &thread->fiber);
    value raising[] = {vm_hook(vm, HOOK_RAISE), vm_hook(vm, HOOK_OUT_OF_MEMORY)};
    value call =
        thread->was_abandoned ? VALUE_FAILURE : object_from(&vm->heap, TYPE_VECTOR, raising, 2);
    if (is_failure(call)) {
        thread_end(vm, thread, STOP_OUT_OF_MEMORY);
        return;
    }
    thread->was_abandoned = true;
    fiber_init(vm, &thread->fiber, call, parameters, VALUE_FALSE);
    thread_resume(thread);
}

/* Frees the stack. May collect. No limit may refuse room for the frames, so limits have their say
 * afterwards: threads that only recurse and wait would never ask them. */
static void unload(struct vm *vm) {
    struct thread *thread = thread_running(vm);
    vm->heap.urgent = true;
    if (UNLIKELY(!vm_unload(vm)))
        abandon_frames(vm, thread);
    vm->heap.urgent = false;
    if (UNLIKELY(vm->heap.free >= vm->heap.limit))
        (void)heap_make_room(&vm->heap, OBJECT_ALIGNMENT);
}

/* The same between slices, when the next custodian must not pay for it. */
static void unload_and_bill(struct vm *vm) {
    uint64_t collections = vm->heap.collections[COLLECT_MINOR];
    bool is_deep = vm->frame - vm->stack > CHEAP_STACK_WORDS;
    unload(vm);
    if (is_deep || vm->heap.collections[COLLECT_MINOR] != collections)
        bill(vm, 0);
}

static void raise_break(struct vm *vm, struct thread *thread) {
    thread->has_break = false;
    thread_abandon_unfinished(vm, thread);
    value message = string_from_c(&vm->heap, "user break");
    value error = is_failure(message) ? message : error_new(vm, ERROR_BREAK, message, VALUE_NULL);
    thread->fiber.answer = VALUE_ABSENT;
    vm_interrupt(vm, is_failure(error) ? vm_hook(vm, HOOK_OUT_OF_MEMORY) : error);
}

/* Runs THREAD, which is loaded unless none is. True if the slice may go on afterwards. */
static bool run_thread(struct vm *vm, struct thread *thread) {
    if (vm->fiber == NULL && UNLIKELY(!vm_load(vm, &thread->fiber))) {
        abandon_frames(vm, thread);
        return false;
    }
    if (UNLIKELY(thread->has_break) && !thread->is_shielded) {
        raise_break(vm, thread);
        if (accounts_running_is_doomed(&vm->accounts))
            return false;
    }
    thread->is_shielded = false;
    enum run_result result = vm_run(vm);
    if (result == RUN_FINISHED && !accounts_running_is_doomed(&vm->accounts)) {
        if (thread->is_watched)
            thread_store(vm, thread, &thread->result, vm->result);
        vm->result = VALUE_FALSE;
        thread->ending = STOP_FINISHED;
    }
    if (UNLIKELY(thread->ending != STOP_NONE))
        thread_end(vm, thread, thread->ending);
    return result != RUN_PREEMPTED && !accounts_running_is_doomed(&vm->accounts);
}

/* The thread of CUSTODIAN's that goes on with the slice, with the stack free for it; or NULL. */
static struct thread *hand_on(struct vm *vm, struct custodian *custodian) {
    vm->steps_left -= SWITCH_STEPS;
    if (vm->steps_left < LEAST_SLICE_STEPS || vm->scheduler->slice_is_over)
        return NULL;
    if (UNLIKELY(accounts_any_doomed(&vm->accounts)))
        custodian_shut_down_doomed(&vm->accounts);
    struct thread *next = fair_next_own(custodian);
    if (next == NULL || vm->scheduler->stop != STOP_NONE)
        return NULL;
    if (vm->fiber != NULL && vm->fiber != &next->fiber)
        unload(vm);
    return custodian->reason == SHUTDOWN_NONE ? next : NULL;
}

static void start_slice(struct vm *vm, struct custodian *custodian, int64_t most_steps) {
    if (vm->accounts.running != custodian)
        accounts_set_running(&vm->accounts, custodian);
    uint64_t remaining = accounts_remaining(custodian, USAGE_STEPS);
    vm->steps_left = remaining < (uint64_t)most_steps ? (int64_t)remaining + 1 : most_steps;
    vm->slice_steps = vm->steps_left;
    vm->heap.stepless_work = 0;
    vm->scheduler->slice_is_over = false;
}

/* Bills the slice so far. */
static void bill_slice(struct vm *vm) {
    int64_t steps = vm->slice_steps - vm->steps_left;
    vm->slice_steps = vm->steps_left;
    bill(vm, steps > 0 ? (uint64_t)steps : 0);
}

static void run_slice(struct vm *vm, struct thread *thread) {
    struct custodian *custodian = thread->custodian;
    start_slice(vm, custodian, SLICE_STEPS);
    while (thread != NULL && run_thread(vm, thread))
        thread = hand_on(vm, custodian);
    if (vm->fiber != NULL && thread_running(vm)->state == THREAD_READY)
        fair_rotate(thread_running(vm));
    bill_slice(vm);
}

static void flush(struct vm *vm) {
    vm->scheduler->flushed = vm->scheduler->meter.now;
    if (vm->scheduler->on_idle != NULL)
        vm->scheduler->on_idle(vm);
}

static void attend_isolates(struct vm *vm) {
    vm->scheduler->is_woken = false;
    vm->accounts.isolate_hooks->attend(vm);
}

/* Does what is due between two slices. The next to run did not cause it, and does not pay. */
static void attend(struct vm *vm) {
    struct scheduler *scheduler = vm->scheduler;
    uint64_t now = scheduler->meter.now;
    bool is_poll_due = now - scheduler->polled >= POLL_NANOSECONDS;
    if (is_poll_due) {
        scheduler->polled = now;
        if (now - scheduler->flushed >= FLUSH_NANOSECONDS)
            flush(vm);
        loop_poll(&scheduler->loop);
    }
    bool has_isolates_due =
        UNLIKELY(vm->accounts.isolate_hooks != NULL) && (is_poll_due || scheduler->is_woken);
    if (has_isolates_due)
        attend_isolates(vm);
    if (is_poll_due || has_isolates_due || timer_next_time(vm) <= now ||
        accounts_any_doomed(&vm->accounts)) {
        timer_fire_due(vm, now);
        shut_down_doomed(vm);
        waive(vm);
    }
    if (UNLIKELY(scheduler->watch.waiters.first != NULL))
        watch_attend(vm);
}

static bool has_work(struct vm *vm) {
    shut_down_doomed(vm);
    watch_attend(vm);
    return sched_entity_of(vm->accounts.root)->contenders != NULL ||
           vm->scheduler->stop != STOP_NONE;
}

/* A collection may yet ready a will or fire a limit that a thread waits for. */
static bool is_woken_by_collecting(struct vm *vm) {
    if (vm->fiber != NULL)
        unload_and_bill(vm);
    accounts_set_running(&vm->accounts, vm->accounts.root);
    accounts_collect(&vm->accounts, COLLECT_FULL);
    waive(vm);
    const struct isolate_hooks *hooks = vm->accounts.isolate_hooks;
    if (has_work(vm) || hooks == NULL)
        return has_work(vm);
    /* It may have freed the last end of a channel that an isolate waits on. */
    if (!hooks->park(vm))
        return false;
    hooks->unpark(vm);
    return true;
}

/* Waits until a thread may be ready, or for the time END. False if none ever can be. */
static bool idle(struct vm *vm, uint64_t end) {
    struct scheduler *scheduler = vm->scheduler;
    flush(vm);
    if (vm->accounts.isolate_hooks != NULL)
        attend_isolates(vm);
    if (has_work(vm))
        return true;
    if (scheduler->never_waits)
        return false;
    uint64_t time = timer_next_time(vm);
    bool is_stuck = scheduler->awaited_timers == 0 && !loop_is_alive(&scheduler->loop);
    if (is_stuck && (vm->accounts.isolate_hooks == NULL || !vm->accounts.isolate_hooks->park(vm)))
        return scheduler->target != VALUE_FALSE && is_woken_by_collecting(vm);
    if (end < time)
        time = end;
    uint64_t now = clock_read(CLOCK_MONOTONIC);
    if (time > now)
        loop_block(&scheduler->loop, time == TIME_NEVER ? time : time - now,
                   vm->accounts.isolate_hooks != NULL);
    if (is_stuck)
        vm->accounts.isolate_hooks->unpark(vm);
    waive(vm);
    return true;
}

/* Wakes the threads that wait for a deadlock, if there are any and this is one. */
static bool announce_deadlock(struct vm *vm) {
    struct scheduler *scheduler = vm->scheduler;
    if (scheduler->never_waits || scheduler->deadlock_waiters.first == NULL)
        return false;
    scheduler->deadlocks++;
    wait_wake_all(vm, &scheduler->deadlock_waiters);
    return true;
}

/* Starts the deadline of a run that is beginning, if it has one. */
static void start_deadline(struct vm *vm, struct deadline *deadline) {
    struct scheduler *scheduler = vm->scheduler;
    if (deadline == NULL || deadline->nanoseconds == NO_LIMIT)
        return;
    deadline_start_untimed(deadline, scheduler->meter.now);
    const struct deadline *outer = scheduler->earliest_deadline;
    if (outer == NULL || deadline_time(deadline) < deadline_time(outer))
        scheduler->earliest_deadline = deadline;
}

const struct deadline *scheduler_earliest_deadline(const struct vm *vm) {
    return vm->scheduler->earliest_deadline;
}

static uint64_t saturating_sum(uint64_t a, uint64_t b) {
    return a + b < a ? UINT64_MAX : a + b;
}

static uint64_t time_due(const struct deadline *deadline) {
    return deadline != NULL ? deadline_time(deadline) : TIME_NEVER;
}

static enum stop run_until_stopped(struct vm *vm, uint64_t end_time, uint64_t end_steps) {
    struct scheduler *scheduler = vm->scheduler;
    const uint64_t due = time_due(scheduler->earliest_deadline);
    /* However small the bound, a run has one slice, so that a host that repeats it makes headway.
     */
    for (bool had_slice = false;;) {
        if (had_slice && scheduler->meter.now >= due && scheduler->stop == STOP_NONE)
            deadline_expire(vm, scheduler->earliest_deadline);
        attend(vm);
        if (scheduler->stop != STOP_NONE)
            return scheduler->stop;
        if (scheduler->interrupted && atomic_exchange(&scheduler->interrupted, false))
            return STOP_INTERRUPTED;
        if (had_slice && (scheduler->meter.now >= end_time || scheduler->steps >= end_steps))
            return STOP_BOUND;
        struct thread *next = fair_choose(vm->accounts.root);
        if (next != NULL && vm->fiber != NULL && vm->fiber != &next->fiber) {
            unload_and_bill(vm); /* which may doom anyone, so choose again */
            continue;
        }
        if (next != NULL)
            run_slice(vm, next);
        else if (!idle(vm, due < end_time ? due : end_time) && !announce_deadlock(vm))
            return STOP_DEADLOCK;
        had_slice = true;
    }
}

/* THREAD is loaded, and nobody else could run to wake it. */
static void refuse_to_block(struct vm *vm, struct thread *thread) {
    thread_suspend(vm, thread);
    thread_resume(thread);
    value message = string_from_c(&vm->heap, "cannot block inside a host's call");
    value error = is_failure(message) ? message : error_new(vm, ERROR_GENERAL, message, VALUE_NULL);
    vm_interrupt(vm, is_failure(error) ? vm_hook(vm, HOOK_OUT_OF_MEMORY) : error);
}

/* Nobody is shut down meanwhile, since that could end the threads that wait beneath. */
static enum stop run_alone(struct vm *vm, struct thread *thread, const struct deadline *outer) {
    struct scheduler *scheduler = vm->scheduler;
    while (!thread_is_over(thread)) {
        if (scheduler->stop == STOP_EXIT)
            return STOP_EXIT;
        if (scheduler->interrupted)
            return STOP_INTERRUPTED;
        if (scheduler->meter.now >= time_due(outer))
            return STOP_OVERDUE;
        start_slice(vm, thread->custodian, SLICE_STEPS);
        run_thread(vm, thread);
        if (!thread_is_over(thread) && thread->state != THREAD_READY && vm->fiber != NULL)
            refuse_to_block(vm, thread);
        bill_slice(vm);
        timer_fire_due(vm, scheduler->meter.now);
        if (!thread_is_over(thread) &&
            scheduler->meter.now >= time_due(scheduler->earliest_deadline))
            deadline_expire(vm, scheduler->earliest_deadline);
    }
    if (scheduler->stop == STOP_EXIT)
        return STOP_EXIT;
    return thread->state == THREAD_DEAD ? thread->ending : STOP_SHUT_DOWN;
}

/* Puts CALLER back in its primitive, with STEPS left of its slice if it may go on at all. */
static void return_to(struct vm *vm, struct thread *caller, int64_t steps) {
    if (UNLIKELY(!vm_load(vm, &caller->fiber))) {
        caller->ending = STOP_OUT_OF_MEMORY;
        vm->fiber = &caller->fiber;
        vm_interrupt(vm, VALUE_VOID);
    }
    bool goes_on = steps > 0 && caller->state == THREAD_READY && caller->ending == STOP_NONE &&
                   !thread_is_over(caller);
    start_slice(vm, caller->custodian, goes_on ? steps : 0);
    stack_set_limit(vm);
}

static enum stop run_nested(struct vm *vm, struct thread *thread, struct deadline *deadline) {
    struct scheduler *scheduler = vm->scheduler;
    struct thread *caller = thread_running(vm);
    if (scheduler->nesting == SCHEDULER_MOST_NESTING ||
        (scheduler->nesting > 0 && c_stack_is_low()))
        return STOP_TOO_DEEP;
    bill_slice(vm);
    if (thread_is_over(caller) || !vm_unload(vm))
        return thread_is_over(caller) ? STOP_SHUT_DOWN : STOP_OUT_OF_MEMORY;
    const struct primitive *primitive = vm->primitive;
    uint64_t outer_call = vm->nested_call;
    const struct deadline *outer_deadline = scheduler->earliest_deadline;
    int64_t slice_end = (int64_t)scheduler->steps + vm->steps_left;
    start_deadline(vm, deadline);
    vm->nested_call = ++scheduler->nested_calls;
    scheduler->nesting++;
    caller->is_under_host = true;

    enum stop stop = run_alone(vm, thread, outer_deadline);
    thread_end(vm, thread, stop == STOP_SHUT_DOWN ? stop : STOP_KILLED);

    caller->is_under_host = false;
    scheduler->nesting--;
    vm->nested_call = outer_call;
    scheduler->earliest_deadline = outer_deadline;
    vm->primitive = primitive;
    bool must_stop = stop == STOP_EXIT || stop == STOP_INTERRUPTED || stop == STOP_OVERDUE;
    return_to(vm, caller, must_stop ? 0 : slice_end - (int64_t)scheduler->steps);
    return stop;
}

enum stop scheduler_run(struct vm *vm, value thread, const struct run_bound *bound) {
    struct scheduler *scheduler = vm->scheduler;
    ROOT(&vm->heap, thread);
    struct run_bound span = bound != NULL ? *bound : (struct run_bound){NO_LIMIT, NO_LIMIT, NULL};
    if (vm->fiber != NULL) {
        uint64_t start = scheduler->meter.now;
        enum stop stop = run_nested(vm, as_thread(thread), span.deadline);
        scheduler->latest_run = (struct run_times){start, scheduler->meter.now};
        return stop;
    }
    scheduler->target = thread;
    scheduler->stop = thread != VALUE_FALSE ? thread_ending(thread) : STOP_NONE;
    waive(vm);
    uint64_t start = scheduler->meter.now, end = saturating_sum(start, span.nanoseconds);
    start_deadline(vm, span.deadline);
    enum stop stop = run_until_stopped(vm, end, saturating_sum(scheduler->steps, span.steps));
    scheduler->latest_run = (struct run_times){start, scheduler->meter.now};
    if (vm->fiber != NULL)
        unload_and_bill(vm);
    accounts_set_running(&vm->accounts, vm->accounts.root);
    flush(vm);
    custodian_shut_down_doomed(&vm->accounts);
    scheduler->target = VALUE_FALSE;
    scheduler->earliest_deadline = NULL;
    return scheduler->stop != STOP_NONE ? scheduler->stop : stop;
}

struct run_times scheduler_latest_run(const struct vm *vm) {
    return vm->scheduler->latest_run;
}

enum stop scheduler_run_ready(struct vm *vm, const struct run_bound *bound) {
    struct scheduler *scheduler = vm->scheduler;
    loop_drain(&scheduler->loop);
    scheduler->never_waits = true;
    enum stop stop = scheduler_run(vm, VALUE_FALSE, bound);
    scheduler->never_waits = false;
    return stop;
}

uint64_t scheduler_idle_nanoseconds(struct vm *vm) {
    loop_drain(&vm->scheduler->loop);
    if (scheduler_has_ready(vm) || loop_is_behind(&vm->scheduler->loop))
        return 0;
    uint64_t time = timer_next_time(vm);
    if (time == TIME_NEVER)
        return NO_LIMIT;
    uint64_t now = clock_read(CLOCK_MONOTONIC);
    return time > now ? time - now : 0;
}

bool scheduler_has_ready(const struct vm *vm) {
    return sched_entity_of(vm->accounts.root)->contenders != NULL ||
           accounts_any_doomed(&vm->accounts) || vm->scheduler->is_woken;
}

void wait_wake_vm(struct vm *vm) {
    if (!atomic_exchange(&vm->scheduler->is_woken, true))
        loop_wake(&vm->scheduler->loop);
}

bool wait_is_woken(const struct vm *vm) {
    return vm->scheduler->is_woken;
}

void wait_act_for(struct vm *vm, struct custodian *custodian) {
    if (vm->fiber != NULL)
        unload_and_bill(vm);
    accounts_set_running(&vm->accounts, custodian);
}

value scheduler_pause(struct vm *vm) {
    thread_running(vm)->is_shielded = false;
    vm->fiber->answer = VALUE_VOID;
    return vm_block(vm);
}

/* OUTCOME is that of parking the running thread. */
static value without_steps(struct vm *vm, value outcome) {
    if (vm->signal == SIGNAL_BLOCK) {
        vm->scheduler->slice_is_over = true;
        vm->steps_left += SWITCH_STEPS + 1; /* calling the primitive again is a step too */
    }
    return outcome;
}

value wait_on_system(struct vm *vm, value object, struct wait_queue *queue) {
    return without_steps(vm, wait_on(vm, object, queue));
}

value wait_to_retry(struct vm *vm, double seconds) {
    return without_steps(vm, waiter_park(vm, VALUE_FALSE, timer_time_after(seconds)));
}

value scheduler_yield(struct vm *vm) {
    vm->scheduler->slice_is_over = true;
    return scheduler_pause(vm);
}

value scheduler_exit(struct vm *vm, int status) {
    vm->scheduler->exit_status = status;
    vm->scheduler->stop = STOP_EXIT;
    return thread_end_running(vm, STOP_KILLED);
}

int scheduler_exit_status(const struct vm *vm) {
    return vm->scheduler->exit_status;
}

void scheduler_interrupt(struct vm *vm) {
    vm->scheduler->interrupted = true;
    loop_wake(&vm->scheduler->loop);
}

value scheduler_current_thread(const struct vm *vm) {
    return vm->fiber != NULL ? object_value(vm->fiber) : VALUE_FALSE;
}
