#include "sandbox/sandbox.h"

#include "account/limit/handover.h"
#include "account/tree/quota.h"
#include "account/tree/sponsor.h"
#include "gc/weak.h"
#include "sandbox/serial.h"
#include "sched/fair.h"
#include "vm/parameter.h"

/* How many of a sandbox's latest children are looked at for one to use again. */
#define IDLE_DISTANCE 8

void sandbox_confine(struct accounts *accounts, struct custodian *custodian) {
    accounts->sandbox_count += custodian->sandbox != custodian;
    SAVE(accounts->heap, custodian, custodian->sandbox);
    custodian->sandbox = custodian;
    custodian->guest.capabilities = CAP_NONE;
    custodian->guest.output_limit = NO_LIMIT;
}

bool sandbox_open(struct vm *vm, struct custodian *custodian, value parameters,
                  struct limits limits, bool is_one_run, bool is_serial) {
    ROOT(&vm->heap, parameters);
    size_t length = object_length_for(TYPE_SANDBOX, sizeof(struct sandbox));
    value object = object_new(&vm->heap, TYPE_SANDBOX, length);
    if (is_failure(object))
        return false;
    struct sandbox *sandbox = value_address(object);
    *sandbox = (struct sandbox){.header = sandbox->header,
                                .parameters = parameters,
                                .cells = VALUE_FALSE,
                                .spare = VALUE_FALSE,
                                .spare_parameters = VALUE_FALSE,
                                .unresized = VALUE_FALSE,
                                .each = {NO_LIMIT, NO_LIMIT, NO_LIMIT},
                                .is_serial = is_serial};
    if (!is_one_run) {
        sandbox->each =
            (struct budget){limits.cpu_nanoseconds, limits.time_nanoseconds, limits.steps};
        custodian->guest.output_limit = limits.output_bytes;
        limits.cpu_nanoseconds = limits.time_nanoseconds = limits.steps = NO_LIMIT;
        limits.output_bytes = NO_LIMIT;
    }
    if (custodian->is_shut_down)
        return true;
    heap_store(&vm->heap, object_value(custodian), &custodian->guest_values.content, object);
    struct quota *quota = custodian->guest.quota = quota_new(custodian_quota(custodian->parent));
    if (quota == NULL)
        return false;
    quota_set_bytes(quota, limits.written_bytes);
    quota_set_integer_bits(quota, limits.integer_bits);
    limits_impose(&vm->accounts, custodian, &limits);
    return deadline_limit_custodian(vm, custodian, limits.time_nanoseconds, DEADLINE_HUSHED);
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

/* Gives REQUEST its budget, and SANDBOX's limits where it has none of its own. */
static inline void allot(struct vm *vm, const struct sandbox *sandbox,
                         struct evaluation_request *request) {
    struct custodian *custodian = request->custodian;
    struct budget own = request->budget, each = sandbox->each;
    custodian->guest.follows.cpu = own.cpu_nanoseconds == 0;
    custodian->guest.follows.time = own.time_nanoseconds == 0;
    custodian->guest.follows.steps = own.steps == 0;
    request->nanoseconds = own.time_nanoseconds != 0 ? own.time_nanoseconds : each.time_nanoseconds;
    accounts_adjust_usage(&vm->accounts, custodian, USAGE_CPU_NANOSECONDS,
                          own.cpu_nanoseconds != 0 ? own.cpu_nanoseconds : each.cpu_nanoseconds);
    accounts_adjust_usage(&vm->accounts, custodian, USAGE_STEPS,
                          own.steps != 0 ? own.steps : each.steps);
}

/* An earlier evaluation's custodian that no program has seen, or NULL. Those are garbage, but only
 * a full collection frees them, and until then every audit has to pass them. */
static struct custodian *find_idle(struct vm *vm, struct custodian *sandbox) {
    const struct link *link = sandbox->children.previous;
    for (int i = 0; i < IDLE_DISTANCE && link != &sandbox->children; i++, link = link->previous) {
        struct custodian *child = CONTAINER_OF(link, struct custodian, sibling);
        if (child->guest.is_evaluation && !child->guest.is_known && custodian_is_reusable(child) &&
            child != vm->accounts.running && object_value(child) != sandbox_of(sandbox)->spare &&
            weak_read(&vm->heap, object_value(child)) != VALUE_ABSENT)
            return child;
    }
    return NULL;
}

/* This takes the same steps as making one, since a collection decides which is done. */
static bool reuse_custodian(struct vm *vm, struct custodian *idle,
                            struct evaluation_request *request) {
    ROOT_REQUEST(&vm->heap, request);
    value kept = object_value(idle);
    ROOT(&vm->heap, kept);
    vm_count_work(vm, EVALUATION_CUSTODIAN_WORK + idle->parent->depth);
    accounts_renew(&vm->accounts, idle);
    request->custodian = idle;
    allot(vm, sandbox_of(idle->parent), request);
    request->parameters = parameter_bind(vm, sandbox_of(idle->parent)->parameters,
                                         vm_hook(vm, HOOK_CURRENT_CUSTODIAN), kept);
    return !is_failure(request->parameters);
}

static bool add_custodian(struct vm *vm, struct custodian *custodian, struct custodian *parent,
                          struct evaluation_request *request) {
    struct limits limits = limits_none();
    request->parameters = sandbox_of(custodian)->parameters;
    if (!evaluation_limit(vm, request, parent, &limits))
        return false;
    request->custodian->guest.is_evaluation = true;
    allot(vm, sandbox_of(custodian), request);
    return true;
}

/* Starts REQUEST, and lets its custodian find it. */
static inline value start_under(struct vm *vm, struct evaluation_request *request) {
    value evaluation = evaluation_start(vm, request);
    if (!is_failure(evaluation) && as_thread(evaluation)->state != THREAD_DEAD)
        request->custodian->guest.evaluation = (struct evaluation *)as_thread(evaluation);
    return evaluation;
}

/* A sandbox that has ended gives an evaluation that has too. */
static inline value start(struct vm *vm, struct custodian *custodian,
                          struct evaluation_request *request) {
    request->is_program = true;
    if (custodian_is_doomed(custodian)) {
        request->custodian = custodian;
        request->parameters = VALUE_NULL;
    } else {
        request->cells = sandbox_of(custodian)->cells;
    }
    return start_under(vm, request);
}

/* CUSTODIAN may be NULL. */
static bool is_serial(const struct custodian *custodian) {
    return custodian != NULL && !custodian_is_doomed(custodian) && sandbox_of(custodian) != NULL &&
           sandbox_of(custodian)->is_serial;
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
    if (!custodian_is_doomed(custodian) &&
        (!add_custodian(vm, custodian, parent, request) || !evaluation_sponsor(vm, request)))
        return VALUE_FAILURE;
    return start(vm, custodian, request);
}

static value start_for_program(struct vm *vm, struct custodian *custodian,
                               struct evaluation_request *request) {
    /* One that a guest starts in its own sandbox goes under the guest's, or a chain of them would
     * have fresh limits for ever. */
    struct custodian *parent =
        vm->accounts.running->sandbox == custodian ? sandbox_running_evaluation(vm) : custodian;
    if (!request->is_detached && is_for_call(vm->accounts.running, custodian))
        return start_for_call(vm, custodian, parent, request);
    if (!custodian_is_doomed(custodian)) {
        struct custodian *idle = parent == custodian ? find_idle(vm, custodian) : NULL;
        if (idle != NULL ? !reuse_custodian(vm, idle, request)
                         : !add_custodian(vm, custodian, parent, request))
            return VALUE_FAILURE;
    }
    return start(vm, custodian, request);
}

/* One that is called back from a call of its own must not wait for itself. */
value sandbox_start(struct vm *vm, struct custodian *custodian,
                    struct evaluation_request *request) {
    struct custodian *running = vm->accounts.running;
    if (is_failure(request->call))
        return VALUE_FAILURE;
    if (!is_serial(custodian) || (request->is_detached ? custodian_contains(custodian, running)
                                                       : serial_is_reentry(vm, custodian, running)))
        return start_for_program(vm, custodian, request);
    return serial_start(vm, custodian, request->is_detached ? wait_current_custodian(vm) : running,
                        start_for_program, custodian, request);
}

static void allot_spare(struct vm *vm, struct sandbox *sandbox,
                        struct evaluation_request *request) {
    allot(vm, sandbox, request);
    sandbox->is_spare_usual = request->budget.cpu_nanoseconds == 0 &&
                              request->budget.time_nanoseconds == 0 && request->budget.steps == 0;
}

static void keep_as_spare(struct heap *heap, struct sandbox *sandbox,
                          const struct evaluation_request *request) {
    value object = object_value(sandbox);
    heap_store(heap, object, &sandbox->spare, object_value(request->custodian));
    heap_store(heap, object, &sandbox->spare_parameters, request->parameters);
    sandbox->is_spare_usual = false;
}

static value start_for_host(struct vm *vm, struct custodian *custodian,
                            struct evaluation_request *request) {
    struct sandbox *sandbox = sandbox_of(custodian);
    const struct custodian *running = vm->accounts.running;
    if (UNLIKELY(sponsor_is_able(running))) {
        /* A host function runs as its caller, and calls for it. */
        if (custodian_contains(custodian, running))
            handover_call(&vm->accounts, vm->accounts.root, custodian, request->call);
        if (running->sandbox != custodian)
            return start_for_call(vm, custodian, custodian, request);
    }
    if (!custodian_is_doomed(custodian) && sandbox->spare != VALUE_FALSE &&
        custodian_is_reusable(as_custodian(sandbox->spare))) {
        request->custodian = as_custodian(sandbox->spare);
        request->parameters = sandbox->spare_parameters;
        accounts_renew(&vm->accounts, request->custodian);
        allot_spare(vm, sandbox, request);
    } else if (!custodian_is_doomed(custodian)) {
        if (!add_custodian(vm, custodian, custodian, request))
            return VALUE_FAILURE;
        keep_as_spare(&vm->heap, sandbox_of(custodian), request);
    }
    return start(vm, custodian, request);
}

value sandbox_start_for_host(struct vm *vm, struct custodian *custodian,
                             struct evaluation_request *request) {
    struct custodian *running = vm->accounts.running;
    if (LIKELY(!is_serial(custodian)) ||
        (request->is_run_at_once && serial_is_reentry(vm, custodian, running)))
        return start_for_host(vm, custodian, request);
    handover_call(&vm->accounts, vm->accounts.root, running, request->call);
    return serial_start(vm, custodian, running, start_for_host, custodian, request);
}

bool sandbox_prepare_call(struct vm *vm, struct custodian *custodian, struct evaluation *spare,
                          value handlers) {
    struct sandbox *sandbox = sandbox_of(custodian);
    if (custodian_is_doomed(custodian) || sandbox->spare == VALUE_FALSE || sandbox->first != NULL ||
        sched_entity_of(vm->accounts.root)->contenders != NULL)
        return false;
    struct custodian *own = as_custodian(sandbox->spare);
    if (!custodian_is_reusable(own))
        return false;
    accounts_renew(&vm->accounts, own);
    if (UNLIKELY(!sandbox->is_spare_usual))
        allot_spare(vm, sandbox, &(struct evaluation_request){.custodian = own});
    if (UNLIKELY(sandbox->is_serial))
        serial_enter(custodian, spare);
    own->guest.evaluation = spare;
    spare->deadline.custodian = own;
    spare->deadline.nanoseconds = sandbox->each.time_nanoseconds;
    vm->dynamic.handlers = handlers;
    vm->dynamic.parameters = sandbox->spare_parameters;
    vm->dynamic.inherited_cells = sandbox->cells;
    return true;
}

uint64_t sandbox_call_memory_bytes(const struct custodian *call) {
    uint64_t bytes = NO_LIMIT;
    for (const struct custodian *at = call->parent; at != NULL; at = at->parent)
        bytes = size_min(bytes, custodian_memory_bound(at));
    return bytes;
}

/* Gives REQUEST a hidden custodian in BOX. A guest's call does not count against its callee's
 * limits, so it gets its own: those of SANDBOX, unless that is NULL. */
static value start_call(struct vm *vm, struct custodian *box, const struct custodian *sandbox,
                        bool (*prepare)(struct vm *, const struct custodian *,
                                        struct evaluation_request *),
                        struct evaluation_request *request) {
    ROOT_REQUEST(&vm->heap, request);
    value work = evaluation_new_custodian(vm, box, ROLE_CALL);
    if (is_failure(work))
        return work;
    ROOT(&vm->heap, work);
    fair_keep_up(&vm->accounts, box);
    struct custodian *call = request->custodian = as_custodian(work);
    bool is_ready =
        evaluation_sponsor(vm, request) && (prepare == NULL || prepare(vm, box, request));
    request->nanoseconds = NO_LIMIT;
    if (call->sponsor_record != NULL)
        accounts_adjust_memory(&vm->accounts, call, sandbox_call_memory_bytes(call));
    if (sandbox != NULL && call->sponsor_record != NULL) {
        allot(vm, sandbox_of(sandbox), request);
    } else if (sandbox != NULL) {
        request->nanoseconds = sandbox_of(sandbox)->each.time_nanoseconds;
        call->guest.follows.time = true;
    }
    value evaluation = is_ready ? start_under(vm, request) : VALUE_FAILURE;
    if (is_failure(evaluation))
        custodian_doom(&vm->accounts, call, SHUTDOWN_REQUESTED);
    return evaluation;
}

/* What the charged box of an export holds. */
enum { SERVICE_PROCEDURE, SERVICE_PARAMETERS, SERVICE_CELLS };

/* The thread is made first, so that the caller is never measured with the exporter's values. */
static bool open_service(struct vm *vm, const struct custodian *box,
                         struct evaluation_request *request) {
    if (request->spare == 0)
        request->spare = evaluation_new(vm);
    if (is_failure(request->spare))
        return false;
    const value *service = as_vector(box->guest_values.content)->items;
    request->parameters = service[SERVICE_PARAMETERS];
    request->cells = service[SERVICE_CELLS];
    return true;
}

static value start_export(struct vm *vm, struct custodian *box,
                          struct evaluation_request *request) {
    bool has_limits = box->sandbox != NULL && sandbox_of(box->sandbox) != NULL;
    return start_call(vm, box, has_limits ? box->sandbox : NULL, open_service, request);
}

value sandbox_start_call(struct vm *vm, struct custodian *box, struct evaluation_request *request) {
    struct custodian *running = vm->accounts.running;
    if (is_failure(request->call))
        return VALUE_FAILURE;
    if (request->parameters != VALUE_FALSE)
        return start_call(vm, box, NULL, NULL, request);
    if (!is_serial(box->sandbox) || serial_is_reentry(vm, box->sandbox, running))
        return start_export(vm, box, request);
    return serial_start(vm, box->sandbox, running, start_export, box, request);
}
