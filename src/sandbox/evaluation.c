#include "sandbox/evaluation.h"

#include "account/limit/handover.h"
#include "account/tree/sponsor.h"
#include "sched/deadline.h"
#include "sched/state.h"
#include "sched/thread.h"
#include "vm/error.h"
#include "vm/parameter.h"

#include <assert.h>

struct evaluation {
    struct thread thread;
    struct deadline deadline;
    struct stop_reason stopped; /* why its custodian was doomed, if that was before it ended */
    bool ends_custodian;
    bool is_program, is_sponsored;
    bool crosses_edge; /* whoever waits for it is not in the same sandbox */
};

static void finish(struct vm *vm, struct thread *thread);

static struct evaluation *as_evaluation(value v) {
    assert(has_type(v, TYPE_THREAD) && as_thread(v)->on_end == finish);
    return (struct evaluation *)as_thread(v);
}

static void save_cells(struct vm *vm, struct thread *thread) {
    bool is_loaded = thread == thread_running(vm);
    value cells = (is_loaded ? &vm->dynamic : &thread->fiber.dynamic)->inherited_cells;
    if (thread->cells_out != VALUE_FALSE && cells != VALUE_FALSE) {
        object_make_immutable(cells);
        heap_store(&vm->heap, thread->cells_out, &as_box(thread->cells_out)->content, cells);
    }
    thread_store(vm, thread, &thread->cells_out, VALUE_FALSE);
}

/* What CALL leaves running is its callee's, but its last steps are still its caller's. */
static void end_call(struct vm *vm, struct custodian *call) {
    if (call == vm->accounts.running)
        scheduler_bill_slice(vm);
    if (call->reason == SHUTDOWN_NONE)
        sponsor_end(&vm->accounts, call);
}

static void finish(struct vm *vm, struct thread *thread) {
    struct evaluation *evaluation = (struct evaluation *)thread;
    deadline_stop(vm, &evaluation->deadline);
    save_cells(vm, thread);
    if (evaluation->crosses_edge)
        handover(&vm->accounts, thread->custodian, vm->accounts.root, thread->result);
    if (UNLIKELY(evaluation->is_sponsored))
        handover_end_call(&vm->accounts, thread->custodian);
    evaluation->stopped = custodian_stop_reason(thread->custodian);
    if (evaluation->ends_custodian)
        custodian_doom(&vm->accounts, evaluation->deadline.custodian, SHUTDOWN_REQUESTED);
    else if (UNLIKELY(evaluation->is_sponsored) && evaluation->stopped.reason == SHUTDOWN_NONE)
        end_call(vm, thread->custodian);
}

static value or_else(value v, value otherwise) {
    return v != 0 ? v : otherwise;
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
    bool is_too_late = custodian->reason != SHUTDOWN_NONE;
    struct evaluation *evaluation = as_evaluation(object);
    struct thread *thread = &evaluation->thread;
    thread_start(vm, object, is_too_late ? vm->accounts.running : custodian, request->parameters,
                 or_else(request->cells, VALUE_FALSE), request->call);
    thread_watch(object);
    assert(request->handlers == 0 || heap_in_image(&vm->heap, request->handlers));
    thread_store(vm, thread, &thread->fiber.dynamic.handlers,
                 or_else(request->handlers, VALUE_NULL));
    evaluation->is_program = request->is_program;
    evaluation->crosses_edge = custodian->sandbox != vm->accounts.running->sandbox;
    /* A host function's nested call runs under an export's custodian too, and must not end it. */
    evaluation->ends_custodian =
        custodian->guest.role == ROLE_CALL && custodian != vm->accounts.running;
    evaluation->is_sponsored = request->is_sponsored;
    evaluation->deadline.custodian = custodian;
    evaluation->deadline.nanoseconds = is_too_late ? NO_LIMIT : request->nanoseconds;
    if (is_too_late) {
        thread_end(vm, thread, STOP_SHUT_DOWN);
        evaluation->stopped = custodian_stop_reason(custodian);
        return object;
    }
    thread_store(vm, thread, &thread->cells_out, or_else(request->cells_out, VALUE_FALSE));
    if (!request->is_run_at_once)
        deadline_start(vm, &evaluation->deadline, DEADLINE_AWAITED);
    return object;
}

static bool sponsor(struct vm *vm, struct evaluation_request *request, value arguments) {
    const struct sponsor_record *outer = vm->accounts.running->sponsor_record;
    if (outer != NULL && outer->depth + 1 >= SPONSOR_MAX_DEPTH) {
        vm->primitive = NULL;
        error_raise(vm, ERROR_GENERAL, VALUE_ABSENT, "calls out of a sandbox nest at most %d deep",
                    SPONSOR_MAX_DEPTH);
        return false;
    }
    request->is_sponsored = true;
    return sponsor_begin(&vm->accounts, request->custodian, arguments);
}

bool evaluation_sponsor(struct vm *vm, struct evaluation_request *request, value arguments) {
    if (is_failure(request->call) || is_failure(request->parameters))
        return false;
    if (!sponsor_is_able(vm->accounts.running) || request->custodian->reason != SHUTDOWN_NONE)
        return true;
    ROOT_REQUEST(&vm->heap, request);
    value kept = object_value(request->custodian);
    ROOT(&vm->heap, kept);
    return sponsor(vm, request, arguments);
}

value evaluation_new_custodian(struct vm *vm, struct custodian *parent, enum custodian_role role) {
    if (parent->reason != SHUTDOWN_NONE || parent->depth >= CUSTODIAN_MAX_DEPTH) {
        vm->primitive = NULL;
        return parent->reason != SHUTDOWN_NONE
                   ? error_raise(vm, ERROR_GENERAL, VALUE_ABSENT,
                                 "the custodian has been shut down")
                   : error_raise(vm, ERROR_GENERAL, VALUE_ABSENT, "custodians nest at most %d deep",
                                 CUSTODIAN_MAX_DEPTH);
    }
    vm_count_work(vm, 128 + parent->depth);
    value child = custodian_new(&vm->accounts, parent);
    if (!is_failure(child))
        as_custodian(child)->guest.role = role;
    return child;
}

bool evaluation_limit(struct vm *vm, struct evaluation_request *request, struct custodian *parent,
                      const struct limits *limits) {
    ROOT_REQUEST(&vm->heap, request);
    value child = evaluation_new_custodian(vm, parent, ROLE_ORDINARY);
    ROOT(&vm->heap, child);
    if (is_failure(child) || !limits_impose(&vm->accounts, as_custodian(child), limits))
        return false;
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

struct outcome evaluation_run(struct vm *vm, value evaluation) {
    struct evaluation *running = as_evaluation(evaluation);
    value held[] = {evaluation, object_value(running->deadline.custodian)};
    ROOT_SLOTS(&vm->heap, root, held, COUNT_OF(held));
    struct run_bound bound = {NO_LIMIT, NO_LIMIT, &running->deadline};
    enum stop stop = scheduler_run(vm, evaluation, &bound);
    if (running->is_program && (stop == STOP_INTERRUPTED || stop == STOP_OVERDUE)) {
        /* The threads that a guest started go with it. */
        custodian_doom(&vm->accounts, as_custodian(held[1]), SHUTDOWN_REQUESTED);
        if (vm->fiber == NULL)
            scheduler_shut_down_doomed(vm);
    }
    return evaluation_conclude(vm, evaluation, stop);
}

struct outcome evaluation_take_outcome(struct vm *vm, value evaluation) {
    struct evaluation *ended = as_evaluation(evaluation);
    assert(ended->thread.state == THREAD_DEAD);
    value result = ended->thread.result;
    thread_store(vm, &ended->thread, &ended->thread.result, VALUE_ABSENT);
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
    return outcome_of_shutdown(ended->stopped);
}
