/* scheduler.c: gives threads their slices.
 * - A slice belongs to one custodian and ends by steps, never by the clock or a collection. A
 *   thread that blocks hands the rest of it to the next of that custodian's.
 * - Either of those may break a slice off. A guest then goes on with it before anything else.
 * - The loaded fiber's custodian is the running one, so it pays for the stack. A thread stays
 *   loaded until another needs the stack.
 * - A slice is billed before its custodian is shut down, while that still has ancestors. */
#include "account/limit/billing.h"
#include "account/limit/handover.h"
#include "account/remote.h"
#include "account/tree/sponsor.h"
#include "sched/deadline.h"
#include "sched/fair.h"
#include "sched/job.h"
#include "sched/state.h"
#include "sched/waiter.h"
#include "sched/whereabouts.h"
#include "sched/will.h"
#include "system/size.h"
#include "vm/error.h"
#include "vm/stack.h"

#include <stdlib.h>

#define SLICE_STEPS 20000
/* Steps that miss the cache are slow, so a slice looks at the clock after this many. */
#define STINT_STEPS 500
/* Less than this is not handed on, so that a shielded thread gets past its critical steps. */
#define LEAST_SLICE_STEPS 200
/* What changing threads counts as, so that a slice of nothing else is not much longer. */
#define SWITCH_STEPS 8
/* Saving a stack of more than this is worth reading the clock for. */
#define CHEAP_STACK_WORDS 1024
/* A thread that allocates less than this in a turn does not pay for the others of its custodian. */
#define FRUGAL_BYTES KIB
/* A deadline that is further off than this is no reason to hurry. */
#define NEAR_NANOSECONDS NANOSECONDS_PER_SECOND

static void on_bill(struct accounts *accounts, struct custodian *custodian, uint64_t nanoseconds) {
    accounts_spend(accounts, custodian, USAGE_CPU_NANOSECONDS, nanoseconds);
    fair_charge_late(custodian, nanoseconds);
}

static bool has_company_within(const struct vm *vm) {
    const struct scheduler *scheduler = vm->scheduler;
    struct custodian *guest = custodian_guest(vm->accounts.running);
    return scheduler->has_time_bound || scheduler->sleepers != 0 ||
           timer_next_time(vm) < scheduler->meter.now + NEAR_NANOSECONDS || jobs_are_awaited(vm) ||
           loop_is_alive(&scheduler->loop) ||
           fair_has_rival(guest != NULL ? guest : vm->accounts.running, guest == NULL);
}

bool scheduler_has_company(const struct vm *vm) {
    return vm->accounts.isolate_hooks != NULL || has_company_within(vm);
}

/* A host may call its sandboxes one at a time, and none of them is to wait for the others' data. */
static bool has_company(struct accounts *accounts) {
    const struct vm *vm = vm_of_accounts(accounts);
    return accounts->sandbox_count > 1 || vm->scheduler->has_frames || scheduler_has_company(vm);
}

bool scheduler_init(struct vm *vm) {
    clock_init();
    vm->scheduler = calloc(1, sizeof *vm->scheduler);
    if (vm->scheduler == NULL)
        return false;
    vm->scheduler->target = VALUE_FALSE;
    list_init(&vm->scheduler->jobs);
    list_init(&vm->scheduler->appointments);
    list_init(&vm->scheduler->backlog.held);
    vm->accounts.on_bill = on_bill;
    vm->accounts.on_unranking = fair_unrank;
    vm->accounts.has_company = has_company;
    weak_watch_wills(&vm->heap, will_on_ready);
    whereabouts_init(vm);
    return true;
}

void scheduler_shut_down_doomed(struct vm *vm) {
    backlog_take_doomed(vm);
    while (backlog_is_pending(vm)) {
        backlog_attend(vm);
        backlog_take_doomed(vm);
    }
}

void scheduler_keep_appointment(struct vm *vm) {
    struct appointment *first =
        CONTAINER_OF(vm->scheduler->appointments.next, struct appointment, link);
    list_remove(&first->link);
    first->keep(vm, first);
}

void scheduler_destroy(struct vm *vm) {
    if (vm->scheduler == NULL)
        return;
    custodian_doom(&vm->accounts, vm->accounts.root, SHUTDOWN_REQUESTED);
    vm->accounts.has_company = NULL;
    accounts_finish_surveys(&vm->accounts);
    scheduler_shut_down_doomed(vm);
    while (!list_is_empty(&vm->scheduler->appointments))
        scheduler_keep_appointment(vm);
    loop_close(&vm->scheduler->loop);
    free(vm->scheduler);
    vm->scheduler = NULL;
}

/* Time that was lent to the collector is a turn too. A slice that is to go on later is charged as
 * one, so that the order inside its sandbox does not depend on where it was broken off. */
static __attribute__((noinline)) void charge_unusual_turn(struct vm *vm, uint64_t nanoseconds,
                                                          uint64_t steps) {
    struct scheduler *scheduler = vm->scheduler;
    steps += scheduler->carried_steps;
    scheduler->carried_steps = 0;
    if (scheduler->carrier != NULL) {
        scheduler->carrier->carried_steps = (uint32_t)steps;
        steps = 0;
    } else if (vm->accounts.lent_nanoseconds != 0 && steps < LEAST_SLICE_STEPS &&
               sponsor_waiting_guest(vm->accounts.running) == NULL) {
        steps = SLICE_STEPS; /* another guest's call must let its callee's threads have turns */
    }
    nanoseconds += billing_instalment(&vm->accounts, nanoseconds) + vm->accounts.lent_nanoseconds;
    fair_charge(vm->accounts.running, nanoseconds, steps);
    vm->accounts.lent_nanoseconds = 0;
}

/* Bills the running custodian for STEPS, and for the time since the last bill. */
static inline void bill(struct vm *vm, uint64_t steps) {
    struct accounts *accounts = &vm->accounts;
    if (UNLIKELY(clock_is_simulated()))
        clock_simulate_steps(steps);
    uint64_t lap = meter_lap(&vm->scheduler->meter);
    uint64_t nanoseconds =
        lap > accounts->rebate_nanoseconds ? lap - accounts->rebate_nanoseconds : 0;
    accounts->rebate_nanoseconds = 0;
    vm->scheduler->steps += steps;
    if (UNLIKELY(vm->scheduler->sampler.take != NULL))
        sampler_bill(vm, accounts->running, SAMPLE_THREAD, nanoseconds);
    accounts_spend_slice(accounts, steps, nanoseconds);
    if (UNLIKELY(accounts->running->guest.role == ROLE_COMPILER))
        steps = 0; /* or they would change the order of its sandbox's threads */
    if (UNLIKELY(accounts->has_sliced || vm->scheduler->carried_steps != 0 ||
                 vm->scheduler->carrier != NULL))
        charge_unusual_turn(vm, nanoseconds, steps);
    else
        fair_charge(accounts->running, nanoseconds, steps);
}

void scheduler_end_doomed(struct vm *vm) {
    if (UNLIKELY(accounts_running_is_doomed(&vm->accounts))) {
        accounts_measure_doomed(&vm->accounts);
        if (vm->fiber != NULL)
            thread_end(vm, thread_running(vm), STOP_SHUT_DOWN);
        accounts_set_running(&vm->accounts, vm->accounts.root);
    }
    backlog_take_doomed(vm);
    if (UNLIKELY(vm->accounts.running->is_shut_down))
        accounts_set_running(&vm->accounts, vm->accounts.root);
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
    thread_resume(vm, thread);
}

/* Frees the stack. May collect. No limit may refuse room for the frames, so limits have their say
 * afterwards: threads that only recurse and wait would never ask them. */
static void unload(struct vm *vm) {
    struct thread *thread = thread_running(vm);
    assert(vm->accounts.running == thread->custodian); /* which pays for the frames */
    vm->heap.urgent = true;
    if (UNLIKELY(!vm_unload(vm)))
        abandon_frames(vm, thread);
    vm->heap.urgent = false;
    if (UNLIKELY(vm->heap.free >= vm->heap.limit))
        (void)heap_make_room(&vm->heap, OBJECT_ALIGNMENT);
}

void scheduler_unload(struct vm *vm) {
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
    vm_interrupt(vm, is_failure(error) ? vm_hook(vm, HOOK_OUT_OF_MEMORY) : error);
}

/* Has THREAD wait if it has a job that is not done. */
static bool waits_for_job(struct vm *vm, struct thread *thread) {
    if (thread->job == NULL || thread->job->is_done || thread->state != THREAD_READY)
        return false;
    job_hold(vm, thread);
    return true;
}

/* Holds back the steps that come after the present stint. */
static void withhold_steps(struct vm *vm) {
    int64_t steps = vm->scheduler->later_steps = vm->scheduler->stint_end;
    vm->accounts.steps_left -= steps;
    vm->accounts.slice_steps -= steps;
}

/* Gives the slice back those, and the ones that the accounts took to hold it. */
static void restore_steps(struct vm *vm) {
    struct accounts *accounts = &vm->accounts;
    int64_t steps = accounts->is_cut ? 0 : accounts->held_steps + vm->scheduler->later_steps;
    accounts->steps_left += steps;
    accounts->slice_steps += steps;
    accounts->held_steps = vm->scheduler->later_steps = 0;
}

/* Whether THREAD would still be running, if it had been given its whole slice. */
static bool is_broken_off(const struct vm *vm, const struct thread *thread,
                          enum run_result result) {
    return ((result == RUN_PREEMPTED && vm->accounts.steps_left > 0) ||
            (result == RUN_BLOCKED && vm->accounts.is_retrying)) &&
           thread->state == THREAD_READY && thread->ending == STOP_NONE &&
           !accounts_running_is_doomed(&vm->accounts);
}

/* Whether THREAD, which was broken off after STEPS, still has its shield. Only a guest goes on with
 * the same slice, and any other's next might be broken off too. */
static bool keeps_shield(struct thread *thread, int64_t steps) {
    if (sponsor_waiting_guest(thread->custodian) != NULL)
        return true;
    steps = (steps > 0 ? steps : 0) + thread->shielded_steps;
    thread->shielded_steps = steps < LEAST_SLICE_STEPS ? (uint8_t)steps : 0;
    return steps < LEAST_SLICE_STEPS;
}

/* Runs THREAD, which is loaded unless none is. True if the slice may go on afterwards. */
ALWAYS_INLINE bool run_thread(struct vm *vm, struct thread *thread) {
    assert(vm->fiber == NULL || vm->fiber == &thread->fiber);
    assert(vm->accounts.running == thread->custodian);
    if (UNLIKELY(thread->awaited != VALUE_FALSE) && !waiter_settle(vm, thread))
        return false;
    if (vm->fiber == NULL && UNLIKELY(!vm_load(vm, &thread->fiber))) {
        abandon_frames(vm, thread);
        return false;
    }
    if (UNLIKELY(thread->has_break) && !thread->is_shielded) {
        raise_break(vm, thread);
        if (accounts_running_is_doomed(&vm->accounts))
            return false;
    }
    uint64_t allocated = vm->accounts.root->allocated_bytes;
    const char *free = vm->heap.free;
    bool was_shielded = thread->is_shielded;
    thread->is_shielded = false;
    if (UNLIKELY(thread->job != NULL) && waits_for_job(vm, thread))
        return false; /* it was suspended and resumed meanwhile */
    int64_t steps_before = vm->accounts.steps_left;
    withhold_steps(vm);
    enum run_result result =
        UNLIKELY(vm->scheduler->sampler.take != NULL) ? sampler_run(vm) : vm_run(vm);
    restore_steps(vm);
    thread->is_frugal = vm->accounts.root->allocated_bytes == allocated &&
                        (size_t)(vm->heap.free - free) < FRUGAL_BYTES;
    if (result == RUN_FINISHED && !accounts_running_is_doomed(&vm->accounts)) {
        if (thread->is_watched)
            thread_store(vm, thread, &thread->result, vm->result);
        vm->result = VALUE_FALSE;
        thread_end(vm, thread, thread->ending = STOP_FINISHED);
        return !accounts_running_is_doomed(&vm->accounts);
    }
    if (UNLIKELY(thread->is_joining) && !is_primitive(vm->frame[0]))
        waiter_withdraw(vm, thread); /* it was refused memory between two pieces */
    bool is_held = is_broken_off(vm, thread, result);
    if (is_held)
        vm->scheduler->held = thread;
    if (UNLIKELY(is_held) && was_shielded && !thread->is_shielded)
        thread->is_shielded = keeps_shield(thread, steps_before - vm->accounts.steps_left);
    else
        thread->shielded_steps = 0;
    if (UNLIKELY(thread->journal != VALUE_NULL) && result != RUN_BLOCKED) {
        thread_store(vm, thread, &thread->journal, VALUE_NULL);
        if (thread->job != NULL && thread->job->kind->is_pure)
            job_forget(thread);
    }
    if (UNLIKELY(thread->job != NULL) && result == RUN_BLOCKED && waits_for_job(vm, thread))
        return false;
    if (UNLIKELY(thread->ending != STOP_NONE))
        thread_end(vm, thread, thread->ending);
    return result != RUN_PREEMPTED && vm->scheduler->held == NULL &&
           !accounts_running_is_doomed(&vm->accounts);
}

/* The thread of CUSTODIAN's that goes on with the slice, with the stack free for it; or NULL. */
static struct thread *hand_on(struct vm *vm, struct custodian *custodian) {
    vm->accounts.steps_left -= SWITCH_STEPS;
    if (vm->accounts.steps_left < LEAST_SLICE_STEPS || vm->scheduler->slice_is_over)
        return NULL;
    if (UNLIKELY(accounts_any_newly_doomed(&vm->accounts))) {
        scheduler_bill_slice(vm); /* another's end may take CUSTODIAN along, if that is a call */
        scheduler_end_doomed(vm);
        if (custodian_is_doomed(custodian) || vm->scheduler->slice_is_over)
            return NULL;
        /* Shutting down takes few steps, and may take long. */
        if (custodian->sandbox != NULL && heap_slices_surveys(&vm->heap, 0) &&
            heap_is_turn_over(&vm->heap, vm->scheduler->turn_start))
            vm->accounts.is_breaking = true;
    }
    if (vm->scheduler->stop != STOP_NONE)
        return NULL;
    fair_complete(vm);
    struct thread *next = fair_next_own(custodian);
    if (next == NULL)
        return NULL;
    if (vm->fiber != NULL && vm->fiber != &next->fiber)
        unload(vm);
    restore_steps(vm);
    return !custodian_is_doomed(custodian) ? next : NULL;
}

ALWAYS_INLINE void start_slice(struct vm *vm, struct custodian *custodian, int64_t most_steps) {
    if (vm->accounts.running != custodian)
        accounts_set_running(&vm->accounts, custodian);
    uint64_t remaining = custodian->guest.role != ROLE_COMPILER
                             ? accounts_remaining(custodian, USAGE_STEPS)
                             : NO_LIMIT;
    vm->accounts.steps_left =
        remaining < (uint64_t)most_steps ? (int64_t)remaining + 1 : most_steps;
    vm->accounts.slice_steps = vm->accounts.steps_left;
    vm->accounts.held_steps = vm->scheduler->stint_end = 0;
    vm->accounts.is_cut = vm->accounts.is_breaking = false;
    vm->accounts.is_holding = vm->accounts.is_retrying = false;
    vm->heap.stepless_work = 0;
    vm->scheduler->slice_is_over = false;
}

/* Bills the slice so far. */
void scheduler_bill_slice(struct vm *vm) {
    assert(!vm->accounts.running->is_shut_down);
    int64_t steps = vm->accounts.slice_steps - vm->accounts.steps_left;
    vm->accounts.slice_steps = vm->accounts.steps_left;
    bill(vm, steps > 0 ? (uint64_t)steps : 0);
}

/* Gives THREAD's turn to the collector, and returns true, if it must wait for that. */
static bool lends_turn(struct vm *vm, struct thread *thread) {
    struct custodian *custodian = thread->custodian;
    accounts_set_running(&vm->accounts, custodian);
    vm->accounts.is_holding = false;
    if (!accounts_take_turn(&vm->accounts, thread->is_frugal))
        return false;
    fair_complete(vm);
    if (sponsor_waiting_guest(custodian) == NULL && thread->state == THREAD_READY)
        fair_rotate(thread);
    bill(vm, 0);
    return true;
}

/* An isolate's maker can wait for the end of a slice. */
static bool needs_stints(struct vm *vm) {
    const struct isolate_hooks *hooks = vm->accounts.isolate_hooks;
    if (hooks == NULL || vm->accounts.sandbox_count > 1 || vm->scheduler->has_frames)
        return heap_slices_surveys(&vm->heap, 0);
    return hooks->is_awaited(vm) || has_company_within(vm);
}

static void begin_stint(struct vm *vm) {
    int64_t steps = vm->accounts.steps_left;
    vm->scheduler->stint_end = steps > STINT_STEPS ? steps - STINT_STEPS : 0;
}

/* Whether THREAD may go on with the slice now. If not, it is the one that is held. */
static bool may_go_on(struct vm *vm, struct thread *thread) {
    struct scheduler *scheduler = vm->scheduler;
    scheduler->held = thread;
    if (UNLIKELY(vm->accounts.is_holding || vm->accounts.is_breaking))
        return false;
    /* A thread that had only a few steps would lose its place in the queue for nothing. */
    if (UNLIKELY(vm->accounts.steps_left < scheduler->stint_end + LEAST_SLICE_STEPS) &&
        scheduler->stint_end != 0) {
        if (!needs_stints(vm))
            scheduler->stint_end = 0;
        else if (heap_is_turn_over(&vm->heap, scheduler->turn_start))
            return false;
        else
            begin_stint(vm);
    }
    scheduler->held = NULL;
    return true;
}

/* A guest goes on with the same slice once it has waited, so its threads keep their order. */
static void end_slice(struct vm *vm, struct custodian *custodian) {
    struct scheduler *scheduler = vm->scheduler;
    struct thread *loaded = thread_running(vm), *held = scheduler->held;
    struct custodian *guest = held != NULL ? sponsor_waiting_guest(custodian) : NULL;
    fair_complete(vm);
    if (UNLIKELY(guest != NULL) && sched_entity_of(guest)->promised == NULL) {
        /* A call that is to be repeated may have used up the slice before it had to wait. */
        fair_promise_turn(guest, held, vm->accounts.steps_left > 0 ? vm->accounts.steps_left : 1);
        scheduler->carrier = held;
    } else if (loaded != NULL && UNLIKELY(loaded->promised_steps != 0)) {
        scheduler->carrier = loaded;
    } else if (loaded != NULL && loaded->state == THREAD_READY) {
        fair_rotate(loaded);
    }
    scheduler_bill_slice(vm);
    scheduler->held = scheduler->carrier = NULL;
    vm->accounts.is_holding = false;
}

void scheduler_run_slice(struct vm *vm, struct thread *thread) {
    assert(thread->state == THREAD_READY && !custodian_is_doomed(thread->custodian));
    assert(vm->scheduler->nesting == 0);
    if (UNLIKELY(pacer_is_needed(vm)) && pacer_hold(vm, thread))
        return;
    struct custodian *custodian = thread->custodian;
    if (UNLIKELY(vm->accounts.has_sliced) && lends_turn(vm, thread))
        return;
    int64_t steps = SLICE_STEPS;
    if (UNLIKELY(thread->promised_steps != 0)) {
        steps = fair_redeem_turn(thread);
        vm->scheduler->carried_steps = thread->carried_steps;
    }
    size_t saved_bytes = UNLIKELY(vm->heap.saving != 0) ? snapshot_bytes(&vm->heap) : 0;
    vm->scheduler->slices++;
    vm->scheduler->turn_start = vm->scheduler->meter.now;
    start_slice(vm, custodian, steps);
    begin_stint(vm);
    while (thread != NULL && may_go_on(vm, thread))
        thread = run_thread(vm, thread) ? hand_on(vm, custodian) : vm->scheduler->held;
    if (UNLIKELY(vm->heap.saving != 0))
        accounts_note_saving(&vm->accounts, saved_bytes);
    end_slice(vm, custodian);
}

const struct deadline *scheduler_earliest_deadline(const struct vm *vm) {
    return deadline_earliest(vm->scheduler->deadline);
}

/* THREAD is loaded, and nobody else could run to wake it. */
static void refuse_to_block(struct vm *vm, struct thread *thread) {
    thread_suspend(vm, thread);
    thread_resume(vm, thread);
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
        if (scheduler->meter.now >= deadline_time(deadline_earliest(outer)))
            return STOP_OVERDUE;
        start_slice(vm, thread->custodian, SLICE_STEPS);
        run_thread(vm, thread);
        if (!thread_is_over(thread) && thread->state != THREAD_READY && vm->fiber != NULL)
            refuse_to_block(vm, thread);
        scheduler_bill_slice(vm);
        timer_fire_due(vm, scheduler->meter.now, true);
        const struct deadline *earliest = deadline_earliest(scheduler->deadline);
        if (!thread_is_over(thread) && scheduler->meter.now >= deadline_time(earliest))
            deadline_expire(vm, earliest);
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

enum stop scheduler_run_nested(struct vm *vm, struct thread *thread, struct deadline *deadline) {
    struct scheduler *scheduler = vm->scheduler;
    struct thread *caller = thread_running(vm);
    if (scheduler->nesting == SCHEDULER_MOST_NESTING ||
        (scheduler->nesting > 0 && c_stack_is_low()))
        return STOP_TOO_DEEP;
    restore_steps(vm);
    scheduler_bill_slice(vm);
    if (thread_is_over(caller) || !vm_unload(vm))
        return thread_is_over(caller) ? STOP_SHUT_DOWN : STOP_OUT_OF_MEMORY;
    const struct primitive *primitive = vm->primitive;
    uint64_t outer_call = vm->nested_call;
    const struct deadline *outer_deadline = scheduler->deadline;
    restore_steps(vm);
    int64_t slice_end = (int64_t)scheduler->steps + vm->accounts.steps_left;
    scheduler_start_deadline(vm, deadline);
    vm->nested_call = ++scheduler->nested_calls;
    scheduler->nesting++;
    bool could_wait = vm->accounts.can_wait;
    vm->accounts.can_wait = false;
    caller->is_under_host = true;

    enum stop stop = run_alone(vm, thread, outer_deadline);
    thread_end(vm, thread, stop == STOP_SHUT_DOWN ? stop : STOP_KILLED);

    caller->is_under_host = false;
    scheduler->nesting--;
    vm->accounts.can_wait = could_wait;
    vm->nested_call = outer_call;
    scheduler->deadline = outer_deadline;
    vm->primitive = primitive;
    bool must_stop = stop == STOP_EXIT || stop == STOP_INTERRUPTED || stop == STOP_OVERDUE;
    return_to(vm, caller, must_stop ? 0 : slice_end - (int64_t)scheduler->steps);
    return stop;
}

bool scheduler_has_ready(const struct vm *vm) {
    return sched_entity_of(vm->accounts.root)->contenders != NULL ||
           accounts_any_doomed(&vm->accounts) || backlog_is_pending(vm) ||
           handover_is_unweighed(&vm->accounts) || accounts_any_unjudged(&vm->accounts) ||
           vm->scheduler->is_woken || vm->scheduler->concluded_jobs != NULL ||
           !list_is_empty(&vm->scheduler->appointments);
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
        scheduler_unload(vm);
    accounts_set_running(&vm->accounts, custodian);
}

value scheduler_pause(struct vm *vm) {
    thread_running(vm)->is_shielded = false;
    fiber_set_answer(vm, vm->fiber, VALUE_VOID);
    return vm_block(vm);
}

value scheduler_await_shutdown(struct vm *vm, struct custodian *doomed) {
    struct thread *thread = thread_running(vm);
    if (vm->scheduler->nesting == 0)
        thread_store(vm, thread, &thread->awaited, object_value(doomed));
    return scheduler_pause(vm);
}

/* OUTCOME is that of parking the running thread. */
static value without_steps(struct vm *vm, value outcome) {
    if (vm->signal == SIGNAL_BLOCK) {
        vm->scheduler->slice_is_over = true;
        vm->accounts.steps_left += SWITCH_STEPS + 1; /* calling the primitive again is a step too */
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

bool scheduler_has_steps(const struct vm *vm) {
    const struct accounts *accounts = &vm->accounts;
    return accounts->steps_left > 0 ||
           (!accounts->is_cut &&
            accounts->steps_left + accounts->held_steps + vm->scheduler->later_steps > 0);
}

value scheduler_current_thread(const struct vm *vm) {
    return vm->fiber != NULL ? object_value(vm->fiber) : VALUE_FALSE;
}
