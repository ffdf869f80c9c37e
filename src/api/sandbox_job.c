/* sandbox_job.c: the evaluations in a sandbox that a host does not wait for.
 * A thread of the root's waits for each, in a primitive whose datum is a persistent handle. That is
 * the ticket. It holds a pair of the evaluation and its file, and has a job as its tail. */
#include "api/sandbox.h"

#include "io/io.h"
#include "vm/procedure.h"

struct sandbox_job {
    tally_sandbox *sandbox;
    tally_done *done;
    void *data;
    bool is_cancelled;
};

static struct sandbox_job *job_of(struct persistent_handle *persistent) {
    return (struct sandbox_job *)persistent->tail;
}

static void abandon_job(tally_vm *vm, struct persistent_handle *persistent, const char *reason) {
    (void)reason;
    const struct sandbox_job *job = job_of(persistent);
    if (job->done != NULL)
        job->done(vm, job->data, TALLY_STOPPED, tally_none());
    sandbox_stop_using(job->sandbox);
}

static const struct persistent_kind job_kind = {PERSISTENT_RESOURCE, .end = abandon_job};

static value await_job(struct vm *machine, value *args, size_t count) {
    (void)count;
    tally_vm *vm = api_of(machine);
    struct persistent_handle *persistent = value_address(procedure_data(args[-1])[0]);
    if (persistent->content == VALUE_VOID) /* the host has released the ticket's handle */
        return thread_end_running(machine, STOP_FINISHED);
    value evaluation = car(persistent->content);
    if (thread_ending(evaluation) == STOP_NONE)
        return wait_on(machine, evaluation, &as_thread(evaluation)->death_waiters);
    if (cdr(persistent->content) != VALUE_FALSE)
        io_close_port(machine, cdr(persistent->content));
    const struct sandbox_job *job = job_of(persistent);
    persistent_detach(vm, persistent);

    struct host_call call;
    function_enter(vm, &call);
    tally_value result = tally_none();
    struct outcome outcome = evaluation_take_outcome(machine, evaluation);
    sandbox_note_cost(job->sandbox, evaluation);
    tally_status status = sandbox_conclude(job->sandbox, outcome);
    if (job->is_cancelled)
        status = api_fail(vm, TALLY_STOPPED, "the call was cancelled");
    status = api_finish_call(vm, evaluation, outcome, status, &result);
    sandbox_stop_using(job->sandbox);
    if (job->done != NULL)
        job->done(vm, job->data, status, result);
    function_leave(vm, &call);
    return thread_end_running(machine, STOP_FINISHED);
}

static const struct primitive job_waiter = {await_job, "tally_sandbox_start", "", TAIL_ARITY(0, 0)};

static struct persistent_handle *watch(tally_vm *vm, value evaluation, value file) {
    struct vm *machine = api_machine(vm);
    struct custodian *root = machine->accounts.root;
    value content = pair_new(&machine->heap, evaluation, file);
    struct persistent_handle *persistent =
        persistent_new(vm, root, &job_kind, content, sizeof(struct sandbox_job));
    if (persistent == NULL)
        return NULL;
    value waiter =
        procedure_with_data(machine, &job_waiter, (value[]){object_value(persistent)}, 1);
    value call = vector_new(&machine->heap, 1, waiter);
    value parameters = runtime_kept(&vm->runtime, vm->runtime.parameters);
    if (!is_failure(thread_spawn(machine, root, parameters, VALUE_FALSE, call)))
        return persistent;
    persistent_detach(vm, persistent);
    api_refused(vm);
    return NULL;
}

tally_status tally_sandbox_submit(tally_sandbox *sandbox, const tally_request *request,
                                  tally_done *done, void *data, tally_ticket *ticket) {
    CLAIM_SANDBOX(sandbox);
    if (ticket != NULL)
        ticket->call = tally_none();
    if (sandbox == NULL || !api_is_usable(sandbox->vm))
        return TALLY_MISUSE;
    tally_vm *vm = sandbox->vm;
    struct budget budget = {0};
    value file = VALUE_FALSE;
    ROOT(api_heap(vm), file);
    sandbox->users++;
    value call = sandbox_read_request(sandbox, request, &budget, &file);
    value evaluation = sandbox_start_evaluation(sandbox, call, budget, false);
    ROOT(api_heap(vm), evaluation);
    struct persistent_handle *persistent =
        is_failure(evaluation) ? NULL : watch(vm, evaluation, file);
    if (persistent == NULL) {
        if (!is_failure(evaluation))
            thread_kill(api_machine(vm), evaluation);
        if (file != VALUE_FALSE)
            io_close_port(api_machine(vm), file);
        sandbox_stop_using(sandbox);
        return api_failure(vm);
    }
    *job_of(persistent) = (struct sandbox_job){sandbox, done, data, false};
    if (ticket != NULL)
        ticket->call = persistent_to_value(vm, persistent);
    attachment_update(vm);
    return api_succeed(vm);
}

tally_status tally_sandbox_start(tally_sandbox *sandbox, tally_value procedure,
                                 const tally_value *args, size_t count, tally_done *done,
                                 void *data) {
    CLAIM_SANDBOX(sandbox);
    tally_status status = sandbox_check_alive(sandbox);
    if (status != TALLY_OK)
        return status;
    tally_request request = {sizeof request, procedure, args, count, .text = NULL};
    return tally_sandbox_submit(sandbox, &request, done, data, NULL);
}

tally_status tally_cancel(tally_vm *vm, tally_ticket ticket) {
    CLAIM(vm);
    if (!api_is_usable(vm))
        return TALLY_MISUSE;
    struct persistent_handle *persistent = persistent_find(vm, ticket.call);
    if (ticket.call.vm != vm->handles.id || (ticket.call.index & HANDLE_PERSISTENT) == 0 ||
        (persistent != NULL && persistent->kind != &job_kind))
        return api_fail(vm, TALLY_MISUSE, "that is not a ticket of this VM's");
    if (persistent == NULL || thread_is_over(as_thread(car(persistent->content))))
        return api_fail(vm, TALLY_STOPPED, "the call has ended already");
    job_of(persistent)->is_cancelled = true;
    evaluation_cancel(api_machine(vm), car(persistent->content));
    api_settle(vm);
    return api_succeed(vm);
}
