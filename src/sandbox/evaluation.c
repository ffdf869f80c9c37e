#include "sandbox/evaluation.h"

#include "account/limit/handover.h"
#include "account/remote.h"
#include "account/tree/sponsor.h"
#include "sandbox/sandbox.h"
#include "sandbox/serial.h"
#include "vm/error.h"
#include "vm/parameter.h"

#include <assert.h>

static void finish(struct vm *vm, struct thread *thread);

static struct evaluation *as_evaluation(value v) {
    assert(has_type(v, TYPE_THREAD) && as_thread(v)->on_end == finish);
    return (struct evaluation *)as_thread(v);
}

struct evaluation *evaluation_of(value thread) {
    return as_thread(thread)->on_end == finish ? as_evaluation(thread) : NULL;
}

/* The next evaluation in its sandbox starts with the preserved cells that THREAD leaves. */
static void save_cells(struct vm *vm, struct thread *thread) {
    bool is_loaded = thread == thread_running(vm);
    value cells = (is_loaded ? &vm->dynamic : &thread->fiber.dynamic)->inherited_cells;
    if (cells == VALUE_FALSE)
        return;
    struct sandbox *sandbox = sandbox_of(thread->custodian->sandbox);
    object_make_immutable(cells);
    heap_store(&vm->heap, object_value(sandbox), &sandbox->cells, cells);
}

/* What CALL leaves running is its callee's, but its last steps are still its caller's. */
static void end_call(struct vm *vm, struct custodian *call) {
    if (call == vm->accounts.running)
        scheduler_bill_slice(vm);
    if (!custodian_is_doomed(call))
        sponsor_end(&vm->accounts, call);
}

static inline struct call_cost cost_until(struct vm *vm, const struct evaluation *evaluation,
                                          uint64_t now) {
    const struct custodian *custodian = evaluation->deadline.custodian;
    if (UNLIKELY(vm->accounts.isolate_hooks != NULL) && !custodian_is_doomed(custodian))
        remote_bill(&vm->accounts, custodian);
    return (struct call_cost){custodian->used[USAGE_CPU_NANOSECONDS],
                              size_sub_saturating(now, evaluation->deadline.start),
                              custodian->used[USAGE_STEPS], custodian->allocated_bytes,
                              custodian->used[USAGE_OUTPUT_BYTES]};
}

/* The running slice is not in its custodian's figures yet. */
static __attribute__((noinline)) struct call_cost cost_now(struct vm *vm,
                                                           const struct evaluation *evaluation) {
    const struct custodian *custodian = evaluation->deadline.custodian;
    if (custodian == vm->accounts.running && !custodian_is_doomed(custodian) &&
        vm->accounts.slice_steps != vm->accounts.steps_left)
        scheduler_bill_slice(vm);
    if (custodian == vm->accounts.running && !custodian->is_shut_down)
        heap_report_allocation(&vm->heap);
    return cost_until(vm, evaluation, timer_time_after(0));
}

struct call_cost evaluation_cost(struct vm *vm, value evaluation) {
    const struct evaluation *measured = as_evaluation(evaluation);
    if (measured->thread.state == THREAD_DEAD)
        return measured->cost;
    return measured->is_queued ? (struct call_cost){0} : cost_now(vm, measured);
}

static void finish(struct vm *vm, struct thread *thread) {
    struct evaluation *evaluation = (struct evaluation *)thread;
    deadline_stop(vm, &evaluation->deadline);
    if (UNLIKELY(evaluation->serial != NULL))
        serial_leave(vm, evaluation);
    evaluation->cost = evaluation->notes_cost ? cost_now(vm, evaluation) : (struct call_cost){0};
    struct guest_state *guest = &thread->custodian->guest;
    if (guest->evaluation == evaluation) {
        guest->evaluation = NULL;
        if (guest->is_evaluation)
            save_cells(vm, thread);
    }
    if (evaluation->crosses_edge)
        handover(&vm->accounts, thread->custodian, vm->accounts.root, thread->result);
    if (UNLIKELY(evaluation->is_sponsored))
        handover_end_call(&vm->accounts, thread->custodian);
    evaluation->stopped = custodian_stop_reason(thread->custodian);
    if (UNLIKELY(shutdown_is_by_limit(evaluation->stopped.reason)) && !evaluation->is_private &&
        thread->result == VALUE_ABSENT)
        thread_store(vm, thread, &thread->result, object_value(thread->custodian->stop.keeper));
    if (evaluation->ends_custodian)
        custodian_doom(&vm->accounts, evaluation->deadline.custodian, SHUTDOWN_REQUESTED);
    else if (UNLIKELY(evaluation->is_sponsored) && evaluation->stopped.reason == SHUTDOWN_NONE)
        end_call(vm, thread->custodian);
}

static value or_else(value v, value otherwise) {
    return v != 0 ? v : otherwise;
}

/* Whether CUSTODIAN is within each guest that the running one is part of, or works for. */
static bool is_own(const struct custodian *running, const struct custodian *custodian) {
    return (running->sandbox == NULL || custodian_contains(running->sandbox, custodian)) &&
           (running->sponsor_record == NULL ||
            custodian_contains(as_custodian(running->sponsor_record->guest), custodian));
}

value evaluation_new(struct vm *vm) {
    return thread_new(vm, sizeof(struct evaluation), finish);
}

value evaluation_start(struct vm *vm, struct evaluation_request *request) {
    if (is_failure(request->call) || is_failure(request->parameters))
        return VALUE_FAILURE;
    struct custodian *custodian = request->custodian;
    value object = request->spare;
    if (object == 0) {
        value kept = object_value(custodian);
        ROOT(&vm->heap, kept);
        ROOT_REQUEST(&vm->heap, request);
        object = evaluation_new(vm);
        if (is_failure(object) && request->is_sponsored)
            custodian_doom(&vm->accounts, custodian, SHUTDOWN_REQUESTED);
        if (is_failure(object))
            return object;
    }
    bool is_too_late = custodian_is_doomed(custodian);
    struct evaluation *evaluation = as_evaluation(object);
    struct thread *thread = &evaluation->thread;
    bool was_queued = evaluation->is_queued;
    if (UNLIKELY(was_queued))
        thread_recall(vm, thread);
    thread_start(vm, object, is_too_late ? vm->accounts.running : custodian, request->parameters,
                 or_else(request->cells, VALUE_FALSE), request->call);
    thread_watch(object);
    assert(request->handlers == 0 || heap_in_image(&vm->heap, request->handlers));
    thread_store(vm, thread, &thread->fiber.dynamic.handlers,
                 or_else(request->handlers, VALUE_NULL));
    evaluation->is_program = request->is_program;
    evaluation->crosses_edge = custodian->sandbox != vm->accounts.running->sandbox;
    evaluation->is_private = !is_own(vm->accounts.running, custodian);
    /* A host function's nested call runs under an export's custodian too, and must not end it. */
    evaluation->ends_custodian =
        (custodian->guest.role == ROLE_CALL || custodian->guest.role == ROLE_COMPILER) &&
        custodian != vm->accounts.running;
    evaluation->is_sponsored = request->is_sponsored;
    evaluation->is_run_at_once = request->is_run_at_once;
    evaluation->notes_cost =
        request->is_program && !is_too_late && (was_queued || !request->is_run_at_once);
    evaluation->is_queued = false;
    evaluation->deadline.custodian = custodian;
    evaluation->deadline.nanoseconds = is_too_late ? NO_LIMIT : request->nanoseconds;
    if (is_too_late) {
        thread_end(vm, thread, STOP_SHUT_DOWN);
        evaluation->stopped = custodian_stop_reason(custodian);
        return object;
    }
    if (UNLIKELY(was_queued) && request->is_run_at_once) /* its run has begun already */
        deadline_start_untimed(&evaluation->deadline, timer_time_after(0));
    else if (!request->is_run_at_once && (request->nanoseconds != NO_LIMIT || request->is_program ||
                                          custodian->guest.follows.time))
        deadline_start(vm, &evaluation->deadline, DEADLINE_AWAITED);
    return object;
}

void evaluation_set_time(struct vm *vm, struct evaluation *evaluation, uint64_t nanoseconds) {
    struct deadline *deadline = &evaluation->deadline;
    deadline_stop(vm, deadline);
    deadline->nanoseconds = nanoseconds;
    if (evaluation->is_run_at_once)
        deadline_start_untimed(deadline, deadline->start);
    else
        deadline_start_at(vm, deadline, DEADLINE_AWAITED, deadline->start);
}

struct custodian *evaluation_cancel(struct vm *vm, value evaluation) {
    struct thread *thread = &as_evaluation(evaluation)->thread;
    if (as_evaluation(evaluation)->is_queued)
        thread_end(vm, thread, STOP_SHUT_DOWN);
    if (thread->state == THREAD_DEAD)
        return NULL;
    custodian_doom(&vm->accounts, thread->custodian, SHUTDOWN_REQUESTED);
    return thread->custodian;
}

static bool sponsor(struct vm *vm, struct evaluation_request *request) {
    const struct sponsor_record *outer = vm->accounts.running->sponsor_record;
    if (outer != NULL && outer->depth + 1 >= SPONSOR_MAX_DEPTH) {
        vm->primitive = NULL;
        error_raise(vm, ERROR_GENERAL, VALUE_ABSENT, "calls out of a sandbox nest at most %d deep",
                    SPONSOR_MAX_DEPTH);
        return false;
    }
    request->is_sponsored = true;
    return sponsor_begin(&vm->accounts, request->custodian,
                         or_else(request->arguments, VALUE_FALSE));
}

bool evaluation_sponsor(struct vm *vm, struct evaluation_request *request) {
    if (is_failure(request->call) || is_failure(request->parameters))
        return false;
    if (!sponsor_is_able(vm->accounts.running) || custodian_is_doomed(request->custodian))
        return true;
    ROOT_REQUEST(&vm->heap, request);
    value kept = object_value(request->custodian);
    ROOT(&vm->heap, kept);
    return sponsor(vm, request);
}

value evaluation_new_custodian(struct vm *vm, struct custodian *parent, enum custodian_role role) {
    if (custodian_is_doomed(parent) || parent->depth >= CUSTODIAN_MAX_DEPTH) {
        vm->primitive = NULL;
        return custodian_is_doomed(parent)
                   ? error_raise(vm, ERROR_GENERAL, VALUE_ABSENT,
                                 "the custodian has been shut down")
                   : error_raise(vm, ERROR_GENERAL, VALUE_ABSENT, "custodians nest at most %d deep",
                                 CUSTODIAN_MAX_DEPTH);
    }
    vm_count_work(vm, EVALUATION_CUSTODIAN_WORK + parent->depth);
    value child = custodian_new(&vm->accounts, parent);
    if (!is_failure(child))
        as_custodian(child)->guest.role = role;
    return child;
}

bool evaluation_limit(struct vm *vm, struct evaluation_request *request, struct custodian *parent,
                      const struct limits *limits) {
    ROOT_REQUEST(&vm->heap, request);
    value child = evaluation_new_custodian(vm, parent, ROLE_ORDINARY);
    if (is_failure(child))
        return false;
    ROOT(&vm->heap, child);
    limits_impose(&vm->accounts, as_custodian(child), limits);
    request->custodian = as_custodian(child);
    request->nanoseconds = limits->time_nanoseconds;
    request->parameters =
        parameter_bind(vm, request->parameters, vm_hook(vm, HOOK_CURRENT_CUSTODIAN), child);
    return !is_failure(request->parameters);
}

struct outcome outcome_of_run(const struct vm *vm, enum stop stop) {
    switch (stop) {
    case STOP_EXIT:
        return outcome_of(OUTCOME_EXITED, fixnum_of(scheduler_exit_status(vm)));
    case STOP_DEADLOCK:
        return outcome_of(OUTCOME_DEADLOCK, VALUE_FALSE);
    case STOP_INTERRUPTED:
        return outcome_of(OUTCOME_INTERRUPTED, VALUE_FALSE);
    case STOP_TOO_DEEP:
        return outcome_of(OUTCOME_TOO_DEEP, VALUE_FALSE);
    case STOP_OVERDUE:
        return outcome_of_shutdown(deadline_stop_reason(vm, scheduler_earliest_deadline(vm)));
    default:
        assert(stop == STOP_OUT_OF_MEMORY);
        return outcome_of(OUTCOME_RAISED, vm_hook(vm, HOOK_OUT_OF_MEMORY));
    }
}

struct outcome evaluation_conclude(struct vm *vm, value evaluation, enum stop stop) {
    struct thread *thread = as_thread(evaluation);
    if (stop == STOP_SHUT_DOWN) /* a nested run may not even have begun */
        thread_end(vm, thread, stop);
    if (stop == thread->ending)
        return evaluation_take_outcome(vm, evaluation);
    thread_kill(vm, evaluation);
    thread_store(vm, thread, &thread->result, VALUE_ABSENT);
    return outcome_of_run(vm, stop);
}

/* A run of RUNNING has come to STOP. Unless it HAS_BEGUN by the start of that, it was queued or had
 * ended, and nothing keeps its custodian. */
static struct outcome end_run(struct vm *vm, struct evaluation *running, enum stop stop,
                              bool has_begun) {
    value evaluation = object_value(running);
    if (running->is_program && (stop == STOP_INTERRUPTED || stop == STOP_OVERDUE)) {
        /* The threads that a guest started go with it. */
        if (has_begun)
            custodian_doom(&vm->accounts, running->deadline.custodian, SHUTDOWN_REQUESTED);
        else
            evaluation_cancel(vm, evaluation);
        if (vm->fiber == NULL)
            scheduler_shut_down_doomed(vm);
    }
    if (running->thread.state != THREAD_DEAD) /* it is about to be ended */
        running->notes_cost = running->is_program;
    else if (has_begun && running->is_program)
        running->cost = cost_until(vm, running, vm->scheduler->meter.now);
    return evaluation_conclude(vm, evaluation, stop);
}

struct outcome evaluation_run(struct vm *vm, value evaluation) {
    struct evaluation *running = as_evaluation(evaluation);
    value held[] = {evaluation, object_value(running->deadline.custodian)};
    ROOT_SLOTS(&vm->heap, root, held, COUNT_OF(held));
    struct run_bound bound = {NO_LIMIT, NO_LIMIT, &running->deadline};
    running->deadline.start = vm->scheduler->meter.now; /* a nested run may be refused */
    bool has_begun = running->thread.state == THREAD_READY;
    return end_run(vm, running, scheduler_run(vm, evaluation, &bound), has_begun);
}

value evaluation_run_at_once(struct vm *vm, struct evaluation *spare, const value *call,
                             size_t count, struct outcome *outcome, struct call_cost *cost) {
    struct custodian *custodian = spare->deadline.custodian;
    spare->is_program = spare->is_run_at_once = spare->crosses_edge = true;
    spare->ends_custodian = spare->is_sponsored = spare->notes_cost = spare->is_private = false;
    thread_start_loaded(vm, &spare->thread, custodian, call, count);
    enum stop stop = scheduler_run_loaded(vm, &spare->deadline);
    if (UNLIKELY(stop != STOP_FINISHED)) {
        *outcome = end_run(vm, spare, stop, true);
        *cost = spare->cost;
        return VALUE_FAILURE;
    }
    *cost = cost_until(vm, spare, vm->scheduler->meter.now);
    value result = spare->thread.result;
    thread_store(vm, &spare->thread, &spare->thread.result, VALUE_ABSENT);
    return result;
}

struct outcome evaluation_take_outcome(struct vm *vm, value evaluation) {
    struct outcome outcome = evaluation_outcome(vm, evaluation);
    thread_store(vm, as_thread(evaluation), &as_thread(evaluation)->result, VALUE_ABSENT);
    return outcome;
}

struct outcome evaluation_outcome(struct vm *vm, value evaluation) {
    const struct evaluation *ended = as_evaluation(evaluation);
    assert(ended->thread.state == THREAD_DEAD);
    value result = ended->thread.result;
    if (ended->thread.ending == STOP_FINISHED || ended->thread.ending == STOP_RAISED) {
        assert(result != VALUE_ABSENT);
        if (ended->crosses_edge)
            handover(&vm->accounts, vm->accounts.root, vm->accounts.running, result);
        return outcome_of(ended->thread.ending == STOP_FINISHED ? OUTCOME_RETURNED : OUTCOME_RAISED,
                          result);
    }
    if (ended->thread.ending == STOP_OUT_OF_MEMORY)
        return outcome_of_run(vm, STOP_OUT_OF_MEMORY);
    if (ended->stopped.reason == SHUTDOWN_NONE)
        return outcome_of(ended->thread.ending == STOP_KILLED ? OUTCOME_KILLED : OUTCOME_SHUT_DOWN,
                          VALUE_FALSE);
    if (ended->stopped.reason == SHUTDOWN_EXIT && !ended->is_program)
        return outcome_of(OUTCOME_SHUT_DOWN, VALUE_FALSE);
    return has_type(result, TYPE_CUSTODIAN)
               ? outcome_of_stop(ended->stopped, &as_custodian(result)->stop)
               : outcome_of_shutdown(ended->stopped);
}
