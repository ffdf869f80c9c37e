/* sandbox_call.c: a host's evaluations in a sandbox.
 * - A run waits for the guest's own thread, so no other thread takes a step after that one ends. */
#include "api/sandbox.h"

#include "io/io.h"
#include "sandbox/sandbox.h"
#include "sched/thread.h"
#include "sched/wait.h"
#include "system/clock.h"
#include "vm/procedure.h"

/* Auditing this much is a short pause. */
#define LAST_MEASUREMENT_BYTES ((size_t)2 << 20)

/* An evaluation of CALL, or VALUE_FAILURE with an error. */
static value start(tally_sandbox *sandbox, value call, bool is_run_at_once) {
    tally_vm *vm = sandbox->vm;
    if (is_failure(call) || api_check_alive(vm) != TALLY_OK)
        return VALUE_FAILURE;
    struct evaluation_request request = api_request(vm, call);
    request.is_run_at_once = is_run_at_once;
    value evaluation = sandbox_start_for_host(api_machine(vm), sandbox->custodian, &request);
    if (is_failure(evaluation) && api_check_custodian(vm, sandbox->custodian))
        api_refused(vm);
    return evaluation;
}

static tally_status conclude(const tally_sandbox *sandbox, struct outcome outcome) {
    tally_status status = api_conclude(sandbox->vm, outcome, SUBJECT_PROGRAM, true);
    /* An out-of-memory error says only what was refused. */
    if (status == TALLY_LIMIT && sandbox->vm->error.is_out_of_memory &&
        sandbox->memory_bytes != NO_LIMIT)
        api_add_to_message(sandbox->vm, ", under the memory limit of ",
                           outcome_describe_size(sandbox->memory_bytes).text);
    return status;
}

/* The time limit of a run that began at START holds even if nobody reads its output. */
static tally_status deliver_in_time(tally_sandbox *sandbox, uint64_t start, tally_status status) {
    const uint64_t grace = NANOSECONDS_PER_SECOND, limit = sandbox->time_nanoseconds;
    if (limit >= NO_LIMIT / 2 || api_is_running(sandbox->vm) ||
        io_deliver_streams_by(api_machine(sandbox->vm), start + limit + grace) ||
        status == TALLY_LIMIT)
        return status;
    api_fail(sandbox->vm, TALLY_LIMIT, "stopped by the time limit, with output that nobody read");
    sandbox->vm->error.limit = TALLY_LIMIT_TIME;
    return TALLY_LIMIT;
}

static tally_status await(tally_sandbox *sandbox, value evaluation, tally_value *result) {
    struct vm *machine = api_machine(sandbox->vm);
    value own = object_value(sandbox->custodian);
    ROOT(&machine->heap, own);
    size_t *measured_bytes = &sandbox->custodian->guest.last_measurement_bytes;
    size_t outer_bytes = *measured_bytes;
    *measured_bytes = machine->accounts.policy != POLICY_OFF ? LAST_MEASUREMENT_BYTES : 0;
    struct outcome outcome = evaluation_run(machine, evaluation);
    *measured_bytes = outer_bytes;
    struct run_times times = scheduler_latest_run(machine);
    sandbox->report.time_nanoseconds += times.end - times.start;
    sandbox->has_run = true;
    tally_status status = deliver_in_time(sandbox, times.start, conclude(sandbox, outcome));
    return api_finish_call(sandbox->vm, evaluation, outcome, status, result);
}

static tally_status run(tally_sandbox *sandbox, value call, tally_value *result) {
    tally_vm *vm = sandbox->vm;
    sandbox->users++;
    value evaluation = start(sandbox, call, true);
    tally_status status =
        is_failure(evaluation) ? api_failure(vm) : await(sandbox, evaluation, result);
    sandbox_stop_using(sandbox);
    return status;
}

tally_status tally_sandbox_call(tally_sandbox *sandbox, tally_value procedure,
                                const tally_value *args, size_t count, tally_value *result) {
    CLAIM_SANDBOX(sandbox);
    tally_vm *vm = sandbox != NULL ? sandbox->vm : NULL;
    value call = api_borrow_call(vm, procedure, args, count);
    api_clear(result);
    if (sandbox == NULL || is_failure(call))
        return api_failure(vm);
    tally_status status = sandbox_check_alive(sandbox);
    return api_return_call(vm, status == TALLY_OK ? run(sandbox, call, result) : status);
}

tally_status tally_sandbox_eval(tally_sandbox *sandbox, const char *text, tally_value *result) {
    CLAIM_SANDBOX(sandbox);
    api_clear(result);
    tally_status status = sandbox_check_alive(sandbox);
    return status == TALLY_OK ? run(sandbox, api_pack_eval(sandbox->vm, text), result) : status;
}

/* ---- Programs ---- */

static tally_status run_program(void *context, value source, value name) {
    tally_sandbox *sandbox = context;
    tally_vm *vm = sandbox->vm;
    value parts[] = {vm_hook(api_machine(vm), HOOK_HOST_RUN), source, name};
    value call = object_from(api_heap(vm), TYPE_VECTOR, parts, COUNT_OF(parts));
    return is_failure(call) ? api_refused(vm) : run(sandbox, call, NULL);
}

/* A limit so small that it fired before any run is still that sandbox's first run's outcome. */
static tally_status check_may_run(const tally_sandbox *sandbox) {
    return sandbox != NULL && !sandbox->has_run ? api_check_alive(sandbox->vm)
                                                : sandbox_check_alive(sandbox);
}

tally_status tally_sandbox_run_file(tally_sandbox *sandbox, const char *path) {
    CLAIM_SANDBOX(sandbox);
    tally_status status = check_may_run(sandbox);
    return status == TALLY_OK ? api_run_file(sandbox->vm, path, run_program, sandbox) : status;
}

tally_status tally_sandbox_run_text(tally_sandbox *sandbox, const char *name, const char *text,
                                    size_t bytes) {
    CLAIM_SANDBOX(sandbox);
    tally_status status = check_may_run(sandbox);
    return status == TALLY_OK ? api_run_text(sandbox->vm, name, text, bytes, run_program, sandbox)
                              : status;
}

/* ---- Calls that are not waited for ----
 *
 * A thread of the root's waits for each, in a primitive whose datum is a persistent handle. That
 * holds the evaluation, and has a job as its tail. */

struct job {
    tally_sandbox *sandbox;
    tally_done *done;
    void *data;
    uint64_t start_nanoseconds;
};

static void abandon_job(tally_vm *vm, struct persistent_handle *persistent, const char *reason) {
    (void)reason;
    const struct job *job = (const void *)persistent->tail;
    if (job->done != NULL)
        job->done(vm, job->data, TALLY_STOPPED, tally_none());
    sandbox_stop_using(job->sandbox);
}

static const struct persistent_kind job_kind = {PERSISTENT_RESOURCE, .end = abandon_job};

static value await_job(struct vm *machine, value *args, size_t count) {
    (void)count;
    tally_vm *vm = api_of(machine);
    struct persistent_handle *persistent = value_address(procedure_data(args[-1])[0]);
    value evaluation = persistent->content;
    if (thread_ending(evaluation) == STOP_NONE)
        return wait_on(machine, evaluation, &as_thread(evaluation)->death_waiters);
    const struct job *job = (const void *)persistent->tail;
    persistent_detach(vm, persistent);
    job->sandbox->report.time_nanoseconds += clock_read(CLOCK_MONOTONIC) - job->start_nanoseconds;

    struct host_call call;
    function_enter(vm, &call);
    tally_value result = tally_none();
    struct outcome outcome = evaluation_take_outcome(machine, evaluation);
    tally_status status =
        api_finish_call(vm, evaluation, outcome, conclude(job->sandbox, outcome), &result);
    sandbox_stop_using(job->sandbox);
    if (job->done != NULL)
        job->done(vm, job->data, status, result);
    function_leave(vm, &call);
    return thread_end_running(machine, STOP_FINISHED);
}

static const struct primitive job_waiter = {await_job, "tally_sandbox_start", "", TAIL_ARITY(0, 0)};

static struct persistent_handle *watch(tally_vm *vm, value evaluation) {
    struct vm *machine = api_machine(vm);
    struct custodian *root = machine->accounts.root;
    struct persistent_handle *persistent =
        persistent_new(vm, root, &job_kind, evaluation, sizeof(struct job));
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

tally_status tally_sandbox_start(tally_sandbox *sandbox, tally_value procedure,
                                 const tally_value *args, size_t count, tally_done *done,
                                 void *data) {
    CLAIM_SANDBOX(sandbox);
    tally_status status = sandbox_check_alive(sandbox);
    if (status != TALLY_OK)
        return status;
    tally_vm *vm = sandbox->vm;
    sandbox->users++;
    value evaluation = start(sandbox, api_checked_call(vm, procedure, args, count), false);
    ROOT(api_heap(vm), evaluation);
    struct persistent_handle *persistent = is_failure(evaluation) ? NULL : watch(vm, evaluation);
    if (persistent == NULL) {
        if (!is_failure(evaluation))
            thread_kill(api_machine(vm), evaluation);
        sandbox_stop_using(sandbox);
        return api_failure(vm);
    }
    *(struct job *)persistent->tail =
        (struct job){sandbox, done, data, clock_read(CLOCK_MONOTONIC)};
    attachment_update(vm);
    return api_succeed(vm);
}
