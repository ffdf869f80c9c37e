/* sandbox_call.c: a host's calls into a sandbox.
 * - Each call is an evaluation, with a custodian that has the sandbox's limits on CPU and steps.
 *   Making one costs many times more than a short call, so one that was left as it was found is
 *   used again, with its usage forgotten. */
#include "api/sandbox.h"

#include "sched/meter.h"
#include "sched/thread.h"
#include "sched/wait.h"
#include "vm/procedure.h"

/* The vector that %host-prepare-evaluation returns. C notes the limits in its last slot. */
enum { EVALUATION_CUSTODIAN, EVALUATION_PARAMETERS, EVALUATION_CELLS, EVALUATION_LIMITS };

/* The tail of its persistent handle. */
struct first_limits {
    uint64_t usage[USAGE_KINDS];
};

static const struct persistent_kind evaluation_kind = {PERSISTENT_RESOURCE};

static value *fields_of(const struct persistent_handle *evaluation) {
    return as_vector(evaluation->content)->items;
}

static bool is_as_new(const struct persistent_handle *evaluation) {
    const struct custodian *custodian = as_custodian(fields_of(evaluation)[EVALUATION_CUSTODIAN]);
    return custodian->reason == SHUTDOWN_NONE && list_is_empty(&custodian->children) &&
           list_is_empty(&custodian->resources) && custodian->boxes == VALUE_FALSE &&
           custodian->limits == fields_of(evaluation)[EVALUATION_LIMITS] &&
           custodian_has_only_limits(custodian, (const uint64_t *)evaluation->tail);
}

static struct persistent_handle *prepare_evaluation(tally_sandbox *sandbox) {
    tally_vm *vm = sandbox->vm;
    struct custodian *own = sandbox_custodian(sandbox);
    value prepared = sandbox_record(sandbox);
    tally_status status = api_call(vm, HOOK_HOST_PREPARE_EVALUATION, &prepared, 1, &prepared);
    if (status == TALLY_ERROR && api_check_custodian(vm, own))
        api_no_memory(vm);
    struct persistent_handle *evaluation =
        status == TALLY_OK
            ? persistent_new(vm, own, &evaluation_kind, prepared, sizeof(struct first_limits))
            : NULL;
    if (evaluation == NULL)
        return NULL;
    value *fields = fields_of(evaluation);
    const struct custodian *custodian = as_custodian(fields[EVALUATION_CUSTODIAN]);
    heap_store(api_heap(vm), evaluation->content, &fields[EVALUATION_LIMITS], custodian->limits);
    custodian_usage_limits(custodian, (uint64_t *)evaluation->tail);
    /* Only now, since a callback may have made another while that ran. */
    tally_release(vm, persistent_to_value(vm, persistent_find(vm, sandbox->evaluation)));
    sandbox->evaluation = persistent_to_value(vm, evaluation);
    return evaluation;
}

static bool check_alive(tally_sandbox *sandbox) {
    if (tally_sandbox_is_alive(sandbox))
        return true;
    sandbox_ended(sandbox);
    return false;
}

/* A thread that will make CALL in a fresh evaluation, or VALUE_FAILURE with an error. */
static value start_call(tally_sandbox *sandbox, value call) {
    tally_vm *vm = sandbox->vm;
    struct vm *machine = api_machine(vm);
    if (is_failure(call) || !check_alive(sandbox))
        return VALUE_FAILURE;
    ROOT(&machine->heap, call);
    const struct persistent_handle *evaluation = persistent_find(vm, sandbox->evaluation);
    if (evaluation == NULL || !is_as_new(evaluation))
        evaluation = prepare_evaluation(sandbox);
    if (evaluation == NULL)
        return VALUE_FAILURE;
    struct custodian *custodian = as_custodian(fields_of(evaluation)[EVALUATION_CUSTODIAN]);
    if (!api_check_custodian(vm, custodian))
        return VALUE_FAILURE;
    memset(custodian->used, 0, sizeof custodian->used);
    value thread =
        api_start_thread(vm, custodian, fields_of(evaluation)[EVALUATION_PARAMETERS], call);
    if (is_failure(thread)) {
        api_refused(vm);
        return thread;
    }
    struct thread *started = as_thread(thread);
    value cells = fields_of(evaluation)[EVALUATION_CELLS];
    thread_store(machine, started, &started->cells_out, cells);
    thread_store(machine, started, &started->fiber.dynamic.inherited_cells, as_box(cells)->content);
    return thread;
}

static tally_status run_call(tally_sandbox *sandbox, value call, tally_value *result) {
    tally_vm *vm = sandbox->vm;
    sandbox->users++;
    value thread = start_call(sandbox, call);
    tally_status status = api_failure(vm);
    if (!is_failure(thread)) {
        ROOT(api_heap(vm), thread);
        status = sandbox_await(sandbox, object_value(as_thread(thread)->custodian), thread);
        status = api_finish_thread(vm, thread, status, result);
    }
    sandbox_stop_using(sandbox);
    return status;
}

tally_status tally_sandbox_call(tally_sandbox *sandbox, tally_value procedure,
                                const tally_value *args, size_t count, tally_value *result) {
    tally_vm *vm = sandbox != NULL ? sandbox->vm : NULL;
    value call = api_borrow_call(vm, procedure, args, count);
    api_clear(result);
    if (sandbox == NULL)
        return TALLY_MISUSE;
    return is_failure(call) ? api_failure(vm)
                            : api_return_call(vm, run_call(sandbox, call, result));
}

tally_status tally_sandbox_eval(tally_sandbox *sandbox, const char *text, tally_value *result) {
    api_clear(result);
    if (sandbox == NULL || !api_is_usable(sandbox->vm))
        return TALLY_MISUSE;
    return run_call(sandbox, api_pack_eval(sandbox->vm, text), result);
}

/* ---- Calls that are not waited for ----
 *
 * A thread of the root's waits for each, in a primitive whose datum is the job's hold. */

/* The persistent handle's content is a pair of the evaluation's custodian and its thread. */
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
    value evaluation = car(persistent->content), thread = cdr(persistent->content);
    if (thread_ending(thread) == STOP_NONE)
        return wait_on(machine, thread, &as_thread(thread)->death_waiters);
    const struct job *job = (const void *)persistent->tail;
    persistent_detach(vm, persistent);
    scheduler_lift_time_limit(machine, as_custodian(evaluation));
    job->sandbox->report.time_nanoseconds += clock_read(CLOCK_MONOTONIC) - job->start_nanoseconds;

    struct host_call call;
    function_enter(vm, &call);
    tally_value result = tally_none();
    tally_status status = sandbox_conclude(job->sandbox, evaluation, thread, thread_ending(thread));
    status = api_finish_thread(vm, thread, status, &result);
    sandbox_stop_using(job->sandbox);
    if (job->done != NULL)
        job->done(vm, job->data, status, result);
    function_leave(vm, &call);
    return thread_end_running(machine, STOP_FINISHED);
}

static const struct primitive job_waiter = {await_job, "tally_sandbox_start", "", TAIL_ARITY(0, 0)};

/* THREAD is rooted. */
static struct persistent_handle *watch(tally_sandbox *sandbox, value thread) {
    tally_vm *vm = sandbox->vm;
    struct vm *machine = api_machine(vm);
    struct custodian *evaluation = as_thread(thread)->custodian, *root = machine->accounts.root;
    uint64_t nanoseconds = sandbox->bound.nanoseconds;
    bool is_timed = nanoseconds == NO_LIMIT ||
                    scheduler_limit_time(machine, evaluation, (double)nanoseconds / 1e9);
    value content =
        is_timed ? pair_new(&machine->heap, object_value(evaluation), thread) : VALUE_FAILURE;
    struct persistent_handle *persistent =
        persistent_new(vm, root, &job_kind, content, sizeof(struct job));
    if (persistent == NULL)
        return NULL;
    value waiter =
        procedure_with_data(machine, &job_waiter, (value[]){object_value(persistent)}, 1);
    value call = vector_new(&machine->heap, 1, waiter);
    value watcher =
        thread_spawn(machine, root, runtime_kept(&vm->runtime, vm->runtime.parameters), call);
    if (!is_failure(watcher))
        return persistent;
    persistent_detach(vm, persistent);
    api_refused(vm);
    return NULL;
}

tally_status tally_sandbox_start(tally_sandbox *sandbox, tally_value procedure,
                                 const tally_value *args, size_t count, tally_done *done,
                                 void *data) {
    if (sandbox == NULL)
        return TALLY_MISUSE;
    tally_vm *vm = sandbox->vm;
    sandbox->users++;
    value thread = start_call(sandbox, api_checked_call(vm, procedure, args, count));
    ROOT(api_heap(vm), thread);
    struct persistent_handle *persistent = is_failure(thread) ? NULL : watch(sandbox, thread);
    if (persistent == NULL) {
        if (!is_failure(thread))
            thread_kill(api_machine(vm), thread);
        sandbox_stop_using(sandbox);
        return api_failure(vm);
    }
    *(struct job *)persistent->tail =
        (struct job){sandbox, done, data, clock_read(CLOCK_MONOTONIC)};
    attachment_update(vm);
    return api_succeed(vm);
}

/* ---- Its top level ---- */

static tally_status check_usable(tally_sandbox *sandbox) {
    if (sandbox == NULL || !api_is_usable(sandbox->vm))
        return TALLY_MISUSE;
    return check_alive(sandbox) ? TALLY_OK : TALLY_STOPPED;
}

tally_status tally_sandbox_define(tally_sandbox *sandbox, const char *name, tally_value x) {
    tally_status status = check_usable(sandbox);
    return status == TALLY_OK ? api_define(sandbox->vm, sandbox_custodian(sandbox), name, x)
                              : status;
}

tally_status tally_sandbox_lookup(tally_sandbox *sandbox, const char *name, tally_value *result) {
    api_clear(result);
    tally_status status = check_usable(sandbox);
    return status == TALLY_OK ? api_lookup(sandbox->vm, sandbox_custodian(sandbox), name, result)
                              : status;
}

tally_status tally_sandbox_define_library(tally_sandbox *sandbox, const char *name,
                                          const tally_export *exports, size_t count) {
    tally_status status = check_usable(sandbox);
    if (status != TALLY_OK)
        return status;
    return api_define_library(sandbox->vm, sandbox_custodian(sandbox), name, exports, count);
}

tally_value tally_sandbox_custodian(tally_sandbox *sandbox) {
    if (sandbox == NULL || !api_is_usable(sandbox->vm) ||
        !api_check_custodian(sandbox->vm, api_accounts(sandbox->vm)->root))
        return tally_none();
    return api_give(sandbox->vm, object_value(sandbox_custodian(sandbox)));
}
