#include "sandbox/serial.h"

#include "account/tree/sponsor.h"
#include "sandbox/sandbox.h"
#include "vm/error.h"

/* A queued thread's call, which it never makes. */
enum {
    HELD_PROCEDURE,
    HELD_CALL,
    HELD_HANDLERS,
    HELD_ARGUMENTS,
    HELD_SANDBOX,
    HELD_TARGET,
    HELD_COUNT
};

bool serial_is_reentry(struct vm *vm, const struct custodian *sandbox,
                       struct custodian *custodian) {
    while (custodian != NULL && custodian != sandbox) {
        vm->heap.stepless_work++;
        if (custodian->sponsor_record != NULL && custodian_contains(sandbox, custodian))
            return true;
        custodian = custodian->sponsor_record != NULL ? sponsor_of(custodian) : custodian->parent;
    }
    return custodian != NULL;
}

/* A neighbour's call of a wrapped procedure is made by a thread of the sandbox's maker. That has
 * nothing to finish while it waits, and so is dropped if the neighbour is stopped. */
static void note_waiting(const struct custodian *caller, bool is_waiting) {
    if (caller->sponsor_record != NULL && caller->parent->guest.role == ROLE_LASTING_CHARGED_BOX)
        caller->sponsor_record->only_waits = is_waiting;
}

static void begin(struct vm *vm, struct evaluation *evaluation) {
    struct thread *thread = &evaluation->thread;
    const value *held = as_vector(thread->fiber.call)->items;
    value kept[] = {held[HELD_SANDBOX], held[HELD_TARGET]};
    ROOT_SLOTS(&vm->heap, root, kept, COUNT_OF(kept));
    struct evaluation_request request = {.call = held[HELD_CALL],
                                         .handlers = held[HELD_HANDLERS],
                                         .arguments = held[HELD_ARGUMENTS],
                                         .spare = object_value(thread),
                                         .budget = evaluation->queued.budget,
                                         .is_detached = evaluation->queued.is_detached,
                                         .is_run_at_once = evaluation->is_run_at_once};
    note_waiting(thread->custodian, false);
    if (!is_failure(evaluation->queued.start(vm, as_custodian(kept[1]), &request)))
        return;
    /* No Scheme code will take what was raised. */
    bool has_raised = vm->signal == SIGNAL_RAISE;
    vm->signal = SIGNAL_OUT_OF_MEMORY;
    vm->result = VALUE_VOID;
    thread_end(vm, thread,
               has_raised || thread_is_over(thread) ? STOP_SHUT_DOWN : STOP_OUT_OF_MEMORY);
}

static void take_turn(struct vm *vm, struct appointment *appointment) {
    struct evaluation *evaluation =
        CONTAINER_OF(appointment, struct evaluation, queued.appointment);
    wait_act_for(vm, evaluation->thread.custodian);
    if (thread_is_over(&evaluation->thread))
        thread_end(vm, &evaluation->thread, STOP_SHUT_DOWN);
    else
        begin(vm, evaluation);
    accounts_set_running(&vm->accounts, vm->accounts.root);
}

static void set_first(const struct custodian *sandbox, struct evaluation *evaluation) {
    if (sandbox_of(sandbox) != NULL)
        sandbox_of(sandbox)->first = evaluation;
}

void serial_enter(struct custodian *sandbox, struct evaluation *evaluation) {
    evaluation->serial = sandbox;
    evaluation->is_first = true;
    list_init(&evaluation->queue);
    set_first(sandbox, evaluation);
}

void serial_leave(struct vm *vm, struct evaluation *evaluation) {
    struct evaluation *next = list_is_empty(&evaluation->queue)
                                  ? NULL
                                  : CONTAINER_OF(evaluation->queue.next, struct evaluation, queue);
    list_remove(&evaluation->queue);
    if (evaluation->is_queued)
        list_remove(&evaluation->queued.appointment.link);
    if (evaluation->is_first)
        set_first(evaluation->serial, next);
    if (evaluation->is_first && next != NULL) {
        next->is_first = true;
        list_append(&vm->scheduler->appointments, &next->queued.appointment.link);
    }
    evaluation->serial = NULL;
    evaluation->is_queued = evaluation->is_first = false;
}

/* A suspended thread of CALLER's that holds REQUEST. It is dead if CALLER is doomed. */
static value hold(struct vm *vm, struct custodian *sandbox, struct custodian *caller,
                  struct custodian *target, struct evaluation_request *request) {
    ROOT_REQUEST(&vm->heap, request);
    value kept = object_value(caller);
    ROOT(&vm->heap, kept);
    value held[HELD_COUNT] = {vm_hook(vm, HOOK_VOID), request->call,         request->handlers,
                              request->arguments,     object_value(sandbox), object_value(target)};
    value call = object_from(&vm->heap, TYPE_VECTOR, held, HELD_COUNT);
    value thread = evaluation_start(vm, &(struct evaluation_request){
                                            .call = call,
                                            .parameters = VALUE_NULL,
                                            .spare = request->spare,
                                            .custodian = caller,
                                            .nanoseconds = NO_LIMIT,
                                            .is_run_at_once = request->is_run_at_once,
                                        });
    if (!is_failure(thread))
        thread_suspend(vm, as_thread(thread));
    return thread;
}

value serial_start(struct vm *vm, struct custodian *sandbox, struct custodian *caller,
                   evaluation_starter *start, struct custodian *target,
                   struct evaluation_request *request) {
    struct evaluation *first = sandbox_of(sandbox)->first;
    if (first != NULL && request->is_run_at_once && vm->fiber != NULL) {
        vm->primitive = NULL;
        return error_raise(vm, ERROR_GENERAL, VALUE_ABSENT,
                           "the serial sandbox is busy, and a nested call cannot wait for it");
    }
    value thread =
        first == NULL ? start(vm, target, request) : hold(vm, sandbox, caller, target, request);
    if (is_failure(thread) || as_thread(thread)->state == THREAD_DEAD)
        return thread;
    struct evaluation *evaluation = evaluation_of(thread);
    if (first == NULL) {
        serial_enter(sandbox, evaluation);
        return thread;
    }
    evaluation->serial = sandbox;
    evaluation->is_queued = true;
    evaluation->queued.appointment.keep = take_turn;
    list_init(&evaluation->queued.appointment.link);
    evaluation->queued.start = start;
    evaluation->queued.budget = request->budget;
    evaluation->queued.is_detached = request->is_detached;
    list_append(&first->queue, &evaluation->queue);
    note_waiting(caller, true);
    return thread;
}

static void drop(struct vm *vm, value evaluation) {
    if (evaluation_of(evaluation)->is_queued)
        evaluation_cancel(vm, evaluation);
}

void serial_tie_to_waiter(struct vm *vm, value evaluation) {
    if (!is_failure(evaluation) && evaluation_of(evaluation)->is_queued)
        wait_if_abandoned(vm, evaluation, drop);
}
