#include "sandbox/sandbox.h"

#include "account/limit/handover.h"
#include "account/tree/quota.h"
#include "account/tree/sponsor.h"
#include "sched/deadline.h"
#include "sched/fair.h"
#include "sched/thread.h"

#include <assert.h>

/* A thread's first frames, and the prefixes of two pinned objects. */
#define CALL_OVERHEAD_BYTES 512

/* Good until the next allocation. NULL after a shutdown, and for an isolate's confinement. */
static struct sandbox *sandbox_of(const struct custodian *custodian) {
    value content = custodian->guest_values.content;
    return content != VALUE_FALSE ? value_address(content) : NULL;
}

void sandbox_confine(struct custodian *custodian) {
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

value sandbox_start(struct vm *vm, struct custodian *custodian,
                    struct evaluation_request *request) {
    /* One that a guest starts in its own sandbox goes under the guest's, or a chain of them would
     * have fresh limits for ever. */
    struct custodian *parent =
        vm->accounts.running->sandbox == custodian ? sandbox_running_evaluation(vm) : custodian;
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
    if (UNLIKELY(vm->accounts.running->sandbox != NULL)) /* a host function runs as its caller */
        handover_call(&vm->accounts, vm->accounts.root, custodian, request->call);
    return start(vm, custodian, request);
}

value sandbox_start_call(struct vm *vm, struct custodian *box, struct evaluation_request *request,
                         value arguments, bool is_timed) {
    const struct sandbox *sandbox =
        is_timed && box->sandbox != NULL ? sandbox_of(box->sandbox) : NULL;
    request->nanoseconds = sandbox != NULL ? sandbox->each.time_nanoseconds : NO_LIMIT;
    ROOT_REQUEST(&vm->heap, request);
    ROOT(&vm->heap, arguments);
    value work = evaluation_new_custodian(vm, box, ROLE_CALL);
    if (is_failure(work))
        return work;
    ROOT(&vm->heap, work);
    fair_keep_up(&vm->accounts, box);
    request->custodian = as_custodian(work);
    size_t bytes = sizeof(struct thread) + sizeof(struct custodian) + CALL_OVERHEAD_BYTES;
    value evaluation = sponsor_begin(&vm->accounts, request->custodian, arguments, bytes)
                           ? evaluation_start(vm, request)
                           : VALUE_FAILURE;
    if (is_failure(evaluation))
        custodian_doom(&vm->accounts, request->custodian, SHUTDOWN_REQUESTED);
    return evaluation;
}
