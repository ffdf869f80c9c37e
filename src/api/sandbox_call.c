/* sandbox_call.c: the evaluations in a sandbox that a host waits for.
 * - A run waits for the guest's own thread, so no other thread takes a step after that one ends. */
#include "api/sandbox.h"

#include "io/io.h"
#include "sandbox/sandbox.h"
#include "system/clock.h"

#define FIRST_REQUEST_BYTES (offsetof(tally_request, steps) + sizeof(uint64_t))
#define FIRST_COST_BYTES (offsetof(tally_cost, output_bytes) + sizeof(uint64_t))
#define MOST_QUICK_ARGUMENTS 16
/* Auditing this much is a short pause. */
#define LAST_MEASUREMENT_BYTES ((size_t)2 << 20)

value sandbox_start_evaluation(tally_sandbox *sandbox, value call, struct budget budget,
                               bool is_run_at_once) {
    tally_vm *vm = sandbox->vm;
    if (is_failure(call) || api_check_alive(vm) != TALLY_OK)
        return VALUE_FAILURE;
    struct evaluation_request request = api_request(vm, call);
    request.budget = budget;
    request.is_run_at_once = is_run_at_once;
    value evaluation = sandbox_start_for_host(api_machine(vm), sandbox->custodian, &request);
    if (is_failure(evaluation) && api_check_custodian(vm, sandbox->custodian))
        api_refused(vm);
    return evaluation;
}

tally_status sandbox_conclude(tally_sandbox *sandbox, struct outcome outcome) {
    tally_vm *vm = sandbox->vm;
    tally_status status = api_conclude(vm, outcome, SUBJECT_PROGRAM, true);
    /* An out-of-memory error says only what was refused. */
    uint64_t limit_bytes = sandbox->custodian->guest.memory_bytes;
    if (status == TALLY_LIMIT && vm->error.is_out_of_memory && limit_bytes != NO_LIMIT)
        api_add_to_message(vm, ", under the memory limit of ",
                           outcome_describe_size(limit_bytes).text);
    return status;
}

/* The DEADLINE of a run holds even if nobody reads its output. */
static tally_status deliver_in_time(tally_vm *vm, uint64_t deadline, tally_status status) {
    const uint64_t grace = NANOSECONDS_PER_SECOND;
    if (deadline == TIME_NEVER || api_is_running(vm) ||
        io_deliver_streams_by(api_machine(vm), deadline + grace) || status == TALLY_LIMIT)
        return status;
    api_fail(vm, TALLY_LIMIT, "stopped by the time limit, with output that nobody read");
    vm->error.limit = TALLY_LIMIT_TIME;
    return TALLY_LIMIT;
}

/* Has a sandbox that ends while the host waits measured as it does. Returns the earlier setting. */
static inline size_t measure_at_end(const tally_sandbox *sandbox) {
    size_t outer_bytes = sandbox->custodian->guest.last_measurement_bytes;
    sandbox->custodian->guest.last_measurement_bytes =
        api_accounts(sandbox->vm)->policy != POLICY_OFF ? LAST_MEASUREMENT_BYTES : 0;
    return outer_bytes;
}

static tally_status finish(tally_sandbox *sandbox, value evaluation, struct outcome outcome,
                           tally_value *result) {
    uint64_t deadline = deadline_time(&evaluation_of(evaluation)->deadline);
    tally_status status =
        deliver_in_time(sandbox->vm, deadline, sandbox_conclude(sandbox, outcome));
    return api_finish_call(sandbox->vm, evaluation, outcome, status, result);
}

static tally_status await(tally_sandbox *sandbox, value evaluation, tally_value *result) {
    value own = object_value(sandbox->custodian);
    ROOT(api_heap(sandbox->vm), own);
    size_t outer_bytes = measure_at_end(sandbox);
    struct outcome outcome = evaluation_run(api_machine(sandbox->vm), evaluation);
    sandbox->custodian->guest.last_measurement_bytes = outer_bytes;
    sandbox->has_run = true;
    sandbox_note_cost(sandbox, evaluation);
    return finish(sandbox, evaluation, outcome, result);
}

static tally_status run(tally_sandbox *sandbox, value call, struct budget budget,
                        tally_value *result) {
    tally_vm *vm = sandbox->vm;
    sandbox->users++;
    value evaluation = sandbox_start_evaluation(sandbox, call, budget, true);
    tally_status status =
        is_failure(evaluation) ? api_failure(vm) : await(sandbox, evaluation, result);
    sandbox_stop_using(sandbox);
    return status;
}

/* Returns SANDBOX's VM, or NULL. A call that is refused must not seem to have the last one's cost.
 */
static tally_vm *forget_cost(const tally_sandbox *sandbox) {
    tally_vm *vm = sandbox != NULL ? sandbox->vm : NULL;
    if (api_is_usable(vm))
        vm->cost = (struct call_cost){0};
    return vm;
}

/* Fills in CALL, and returns an evaluation that is ready for evaluation_run_at_once; or NULL. That
 * stays where spares are kept, as putting it back would cost a barrier. */
static inline struct evaluation *prepare(tally_sandbox *sandbox, tally_value procedure,
                                         const tally_value *args, size_t count, value *call) {
    tally_vm *vm = sandbox->vm;
    if (vm->restricted_calls != 0 || api_is_running(vm) || count > MOST_QUICK_ARGUMENTS ||
        (args == NULL && count != 0) || !is_procedure(call[0] = api_take(vm, procedure)))
        return NULL;
    for (size_t i = 0; i < count; i++)
        if (is_failure(call[1 + i] = api_take(vm, args[i])))
            return NULL;
    struct vm *machine = api_machine(vm);
    value kept = runtime_is_alive(&vm->runtime) ? runtime_kept(&vm->runtime, vm->spare_evaluation)
                                                : VALUE_FALSE;
    if (kept == VALUE_FALSE)
        return NULL;
    struct evaluation *spare = (struct evaluation *)as_thread(kept);
    value handlers = vm_hook(machine, HOOK_HOST_HANDLERS);
    return sandbox_prepare_call(machine, sandbox->custodian, spare, handlers) ? spare : NULL;
}

static inline tally_status call_quickly(tally_sandbox *sandbox, struct evaluation *spare,
                                        const value *call, size_t count, tally_value *result) {
    tally_vm *vm = sandbox->vm;
    value held[] = {object_value(spare), object_value(spare->deadline.custodian),
                    object_value(sandbox->custodian)};
    ROOT_SLOTS(api_heap(vm), root, held, COUNT_OF(held));
    size_t outer_bytes = measure_at_end(sandbox);
    struct outcome outcome;
    value returned =
        evaluation_run_at_once(api_machine(vm), spare, call, count, &outcome, &vm->cost);
    sandbox->custodian->guest.last_measurement_bytes = outer_bytes;
    sandbox->has_run = true;
    sandbox->report.time_nanoseconds += vm->cost.time_nanoseconds;
    if (is_failure(returned))
        return finish(sandbox, held[0], outcome, result);
    if (!runtime_is_alive(&vm->runtime) || spare->thread.is_known || !api_is_at_rest(vm))
        return finish(sandbox, held[0], outcome_of(OUTCOME_RETURNED, returned), result);
    api_succeed(vm);
    return result != NULL && tally_is_none(*result = api_give(vm, returned)) ? vm->error.status
                                                                             : TALLY_OK;
}

static __attribute__((noinline)) tally_status call_slowly(tally_sandbox *sandbox,
                                                          tally_value procedure,
                                                          const tally_value *args, size_t count,
                                                          tally_value *result) {
    tally_vm *vm = forget_cost(sandbox);
    value call = api_borrow_call(vm, procedure, args, count);
    api_clear(result);
    if (sandbox == NULL || is_failure(call))
        return api_failure(vm);
    tally_status status = sandbox_check_alive(sandbox);
    return api_return_call(vm, status == TALLY_OK ? run(sandbox, call, (struct budget){0}, result)
                                                  : status);
}

tally_status tally_sandbox_call(tally_sandbox *sandbox, tally_value procedure,
                                const tally_value *args, size_t count, tally_value *result) {
    CLAIM_SANDBOX(sandbox);
    value call[1 + MOST_QUICK_ARGUMENTS];
    struct evaluation *spare =
        sandbox != NULL ? prepare(sandbox, procedure, args, count, call) : NULL;
    if (UNLIKELY(spare == NULL))
        return call_slowly(sandbox, procedure, args, count, result);
    api_clear(result);
    sandbox->users++;
    tally_status status = call_quickly(sandbox, spare, call, 1 + count, result);
    sandbox_stop_using(sandbox);
    return status;
}

tally_status tally_sandbox_eval(tally_sandbox *sandbox, const char *text, tally_value *result) {
    CLAIM_SANDBOX(sandbox);
    tally_vm *vm = forget_cost(sandbox);
    api_clear(result);
    tally_status status = sandbox_check_alive(sandbox);
    return status == TALLY_OK ? run(sandbox, api_pack_eval(vm, text), (struct budget){0}, result)
                              : status;
}

bool tally_last_cost(tally_vm *vm, tally_cost *cost) {
    CLAIM(vm);
    if (!api_is_usable(vm))
        return false;
    if (cost == NULL || cost->size < FIRST_COST_BYTES || cost->size > sizeof *cost) {
        api_misuse(vm, "the cost did not start as TALLY_COST");
        return false;
    }
    tally_cost found = {cost->size,     vm->cost.cpu_nanoseconds, vm->cost.time_nanoseconds,
                        vm->cost.steps, vm->cost.allocated_bytes, vm->cost.output_bytes};
    memcpy(cost, &found, cost->size);
    return true;
}

/* ---- Requests ---- */

static value pack_source(tally_vm *vm, const tally_request *request, value *file) {
    value parts[] = {vm_hook(api_machine(vm), HOOK_HOST_LOAD), VALUE_FALSE, VALUE_FALSE};
    ROOT_SLOTS(api_heap(vm), root, parts, COUNT_OF(parts));
    parts[1] = request->text != NULL ? api_open_text(vm, request->text, TALLY_UNTIL_NUL)
                                     : api_open_file(vm, request->path);
    if (is_failure(parts[1]))
        return VALUE_FAILURE;
    *file = request->text != NULL ? VALUE_FALSE : parts[1];
    parts[2] = string_from_c(api_heap(vm), request->path != NULL ? request->path : "eval");
    value call = object_from(api_heap(vm), TYPE_VECTOR, parts, COUNT_OF(parts));
    if (is_failure(call))
        api_refused(vm);
    return call;
}

value sandbox_read_request(tally_sandbox *sandbox, const tally_request *request,
                           struct budget *budget, value *file) {
    tally_vm *vm = sandbox->vm;
    tally_request chosen = TALLY_REQUEST;
    *file = VALUE_FALSE;
    if (request == NULL || !api_read_options(&chosen, FIRST_REQUEST_BYTES, request)) {
        api_misuse(vm, "the request did not start as TALLY_REQUEST");
        return VALUE_FAILURE;
    }
    *budget = (struct budget){api_limit_of(chosen.cpu_nanoseconds),
                              api_limit_of(chosen.time_nanoseconds), api_limit_of(chosen.steps)};
    if (chosen.text == NULL && chosen.path == NULL) {
        value call = api_checked_call(vm, chosen.procedure, chosen.args, chosen.count);
        return !is_failure(call) && sandbox_check_alive(sandbox) == TALLY_OK ? call : VALUE_FAILURE;
    }
    if (!tally_is_none(chosen.procedure) || chosen.count != 0) {
        api_misuse(vm, "a request with a text or a path has no procedure and no arguments");
        return VALUE_FAILURE;
    }
    return sandbox_check_alive(sandbox) == TALLY_OK ? pack_source(vm, &chosen, file)
                                                    : VALUE_FAILURE;
}

tally_status tally_sandbox_run(tally_sandbox *sandbox, const tally_request *request,
                               tally_value *result) {
    CLAIM_SANDBOX(sandbox);
    tally_vm *vm = forget_cost(sandbox);
    if (!api_is_usable(vm)) {
        api_clear(result);
        return TALLY_MISUSE;
    }
    struct budget budget = {0};
    value file = VALUE_FALSE;
    ROOT(api_heap(vm), file);
    value call = sandbox_read_request(sandbox, request, &budget, &file);
    api_clear(result);
    tally_status status = run(sandbox, call, budget, result);
    if (file != VALUE_FALSE)
        io_close_port(api_machine(vm), file);
    return status;
}

/* ---- Programs ---- */

static tally_status run_program(void *context, value source, value name) {
    tally_sandbox *sandbox = context;
    tally_vm *vm = sandbox->vm;
    value parts[] = {vm_hook(api_machine(vm), HOOK_HOST_RUN), source, name};
    value call = object_from(api_heap(vm), TYPE_VECTOR, parts, COUNT_OF(parts));
    return is_failure(call) ? api_refused(vm) : run(sandbox, call, (struct budget){0}, NULL);
}

/* A limit so small that it fired before any run is still that sandbox's first run's outcome. */
static tally_status check_may_run(const tally_sandbox *sandbox) {
    forget_cost(sandbox);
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
