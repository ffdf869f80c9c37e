#include "sandbox/sandbox.h"

#include "account/limit/handover.h"
#include "account/tree/quota.h"
#include "account/tree/sponsor.h"
#include "sched/deadline.h"
#include "sched/fair.h"
#include "sched/thread.h"
#include "system/size.h"

#include <assert.h>

/* Good until the next allocation. NULL after a shutdown, and for an isolate's confinement. */
static struct sandbox *sandbox_of(const struct custodian *custodian) {
    value content = custodian->guest_values.content;
    return content != VALUE_FALSE ? value_address(content) : NULL;
}

void sandbox_confine(struct accounts *accounts, struct custodian *custodian) {
    accounts->sandbox_count += custodian->sandbox != custodian;
    SAVE(accounts->heap, custodian, custodian->sandbox);
    custodian->sandbox = custodian;
    custodian->guest.capabilities = CAP_NONE;
    custodian->guest.output_limit = NO_LIMIT;
}

bool sandbox_open(struct vm *vm, struct custodian *custodian, value parameters,
                  struct limits limits, bool is_one_run) {
    ROOT(&vm->heap, parameters);
    value cells = box_new(&vm->heap, VALUE_FALSE);
    ROOT(&vm->heap, cells);
    size_t length = object_length_for(TYPE_SANDBOX, sizeof(struct sandbox));
    value object = is_failure(cells) ? cells : object_new(&vm->heap, TYPE_SANDBOX, length);
    if (is_failure(object))
        return false;
    struct sandbox *sandbox = value_address(object);
    *sandbox = (struct sandbox){sandbox->header, parameters,  cells,        VALUE_FALSE,
                                VALUE_FALSE,     VALUE_FALSE, limits_none()};
    if (!is_one_run) {
        sandbox->each.cpu_nanoseconds = limits.cpu_nanoseconds;
        sandbox->each.time_nanoseconds = limits.time_nanoseconds;
        sandbox->each.steps = limits.steps;
        custodian->guest.output_limit = limits.output_bytes;
        limits.cpu_nanoseconds = limits.time_nanoseconds = limits.steps = NO_LIMIT;
        limits.output_bytes = NO_LIMIT;
    }
    custodian->guest.memory_bytes = limits.memory_bytes;
    if (!custodian->is_shut_down) {
        heap_store(&vm->heap, object_value(custodian), &custodian->guest_values.content, object);
        custodian->guest.written =
            quota_new(custodian_quota(custodian->parent), limits.written_bytes);
        if (custodian->guest.written == NULL)
            return false;
    }
    return limits_impose(&vm->accounts, custodian, &limits) &&
           deadline_limit_custodian(vm, custodian, limits.time_nanoseconds, DEADLINE_HUSHED);
}

struct custodian *sandbox_running_evaluation(struct vm *vm) {
    struct custodian *at = vm->accounts.running;
    if (at->sandbox == NULL)
        return NULL;
    vm_count_work(vm, at->depth);
    while (at != at->sandbox && at->parent != at->sandbox)
        at = at->parent;
    return at;
}

static bool add_custodian(struct vm *vm, struct custodian *custodian, struct custodian *parent,
                          struct evaluation_request *request) {
    const struct sandbox *sandbox = sandbox_of(custodian);
    struct limits limits = sandbox->each;
    request->parameters = sandbox->parameters;
    if (!evaluation_limit(vm, request, parent, &limits))
        return false;
    request->custodian->guest.is_evaluation = true;
    return true;
}

/* A sandbox that has ended gives an evaluation that has too. */
static value start(struct vm *vm, struct custodian *custodian, struct evaluation_request *request) {
    request->is_program = true;
    if (custodian->reason != SHUTDOWN_NONE) {
        request->custodian = custodian;
        request->parameters = VALUE_NULL;
    } else {
        request->cells_out = sandbox_of(custodian)->cells;
        request->cells = as_box(request->cells_out)->content;
    }
    return evaluation_start(vm, request);
}

/* Whether an evaluation in CUSTODIAN's sandbox is part of a guest's call. One that a guest starts
 * in a sandbox that it has made is not, as it is the host there. */
static bool is_for_call(const struct custodian *running, const struct custodian *custodian) {
    return running->sponsor_record != NULL &&
           (running->sandbox == NULL || running->sandbox == custodian ||
            !custodian_contains(running->sandbox, custodian));
}

static value start_for_call(struct vm *vm, struct custodian *custodian, struct custodian *parent,
                            struct evaluation_request *request) {
    ROOT_REQUEST(&vm->heap, request);
    if (custodian->reason == SHUTDOWN_NONE && (!add_custodian(vm, custodian, parent, request) ||
                                               !evaluation_sponsor(vm, request, VALUE_FALSE)))
        return VALUE_FAILURE;
    return start(vm, custodian, request);
}

value sandbox_start(struct vm *vm, struct custodian *custodian,
                    struct evaluation_request *request) {
    /* One that a guest starts in its own sandbox goes under the guest's, or a chain of them would
     * have fresh limits for ever. */
    struct custodian *parent =
        vm->accounts.running->sandbox == custodian ? sandbox_running_evaluation(vm) : custodian;
    if (is_for_call(vm->accounts.running, custodian))
        return start_for_call(vm, custodian, parent, request);
    if (custodian->reason == SHUTDOWN_NONE && !add_custodian(vm, custodian, parent, request))
        return VALUE_FAILURE;
    return start(vm, custodian, request);
}

static bool has_unused_spare(const struct sandbox *sandbox) {
    if (sandbox->spare == VALUE_FALSE)
        return false;
    const struct custodian *spare = as_custodian(sandbox->spare);
    const uint64_t limits[USAGE_KINDS] = {[USAGE_CPU_NANOSECONDS] = sandbox->each.cpu_nanoseconds,
                                          [USAGE_STEPS] = sandbox->each.steps,
                                          [USAGE_OUTPUT_BYTES] = NO_LIMIT};
    return spare->reason == SHUTDOWN_NONE && list_is_empty(&spare->children) &&
           list_is_empty(&spare->resources) && spare->boxes == VALUE_FALSE &&
           spare->limits == sandbox->spare_limits && custodian_has_only_limits(spare, limits);
}

static void keep_as_spare(struct heap *heap, struct sandbox *sandbox,
                          const struct evaluation_request *request) {
    value object = object_value(sandbox);
    heap_store(heap, object, &sandbox->spare, object_value(request->custodian));
    heap_store(heap, object, &sandbox->spare_parameters, request->parameters);
    heap_store(heap, object, &sandbox->spare_limits, request->custodian->limits);
}

value sandbox_start_for_host(struct vm *vm, struct custodian *custodian,
                             struct evaluation_request *request) {
    const struct sandbox *sandbox = sandbox_of(custodian);
    const struct custodian *running = vm->accounts.running;
    if (UNLIKELY(sponsor_is_able(running))) {
        /* A host function runs as its caller, and calls for it. */
        if (custodian_contains(custodian, running))
            handover_call(&vm->accounts, vm->accounts.root, custodian, request->call);
        if (running->sandbox != custodian)
            return start_for_call(vm, custodian, custodian, request);
    }
    if (custodian->reason == SHUTDOWN_NONE && has_unused_spare(sandbox)) {
        request->custodian = as_custodian(sandbox->spare);
        request->parameters = sandbox->spare_parameters;
        request->nanoseconds = sandbox->each.time_nanoseconds;
        accounts_renew(&vm->accounts, request->custodian);
    } else if (custodian->reason == SHUTDOWN_NONE) {
        if (!add_custodian(vm, custodian, custodian, request))
            return VALUE_FAILURE;
        keep_as_spare(&vm->heap, sandbox_of(custodian), request);
    }
    return start(vm, custodian, request);
}

/* A guest's call does not count against its callee's limits, so it gets its own. Its memory may be
 * as much as the callee could ever hold. */
static bool limit_call(struct vm *vm, struct custodian *call, bool is_export) {
    if (call->sponsor_record == NULL)
        return true;
    const struct sandbox *sandbox =
        is_export && call->sandbox != NULL ? sandbox_of(call->sandbox) : NULL;
    struct limits limits = sandbox != NULL ? sandbox->each : limits_none();
    for (const struct custodian *at = call->parent; at != NULL; at = at->parent)
        limits.memory_bytes = size_min(limits.memory_bytes, custodian_memory_bound(at));
    return limits_impose(&vm->accounts, call, &limits);
}

/* What the charged box of an export holds. */
enum { SERVICE_PROCEDURE, SERVICE_PARAMETERS, SERVICE_CELLS };

/* The thread is made first, so that the caller is never measured with the exporter's values. */
static bool open_service(struct vm *vm, const struct custodian *box,
                         struct evaluation_request *request) {
    request->spare = evaluation_new(vm);
    if (is_failure(request->spare))
        return false;
    const value *service = as_vector(box->guest_values.content)->items;
    request->parameters = service[SERVICE_PARAMETERS];
    request->cells = service[SERVICE_CELLS];
    return true;
}

value sandbox_start_call(struct vm *vm, struct custodian *box, struct evaluation_request *request,
                         value arguments) {
    bool is_export = request->parameters == VALUE_FALSE;
    const struct sandbox *sandbox =
        is_export && box->sandbox != NULL ? sandbox_of(box->sandbox) : NULL;
    request->nanoseconds = sandbox != NULL ? sandbox->each.time_nanoseconds : NO_LIMIT;
    ROOT_REQUEST(&vm->heap, request);
    ROOT(&vm->heap, arguments);
    value work = evaluation_new_custodian(vm, box, ROLE_CALL);
    if (is_failure(work))
        return work;
    ROOT(&vm->heap, work);
    fair_keep_up(&vm->accounts, box);
    request->custodian = as_custodian(work);
    value evaluation = evaluation_sponsor(vm, request, arguments) &&
                               limit_call(vm, request->custodian, is_export) &&
                               (!is_export || open_service(vm, box, request))
                           ? evaluation_start(vm, request)
                           : VALUE_FAILURE;
    if (is_failure(evaluation))
        custodian_doom(&vm->accounts, request->custodian, SHUTDOWN_REQUESTED);
    return evaluation;
}
