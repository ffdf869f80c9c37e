/* custodian.c: custodians, their limits, and what they close for the host. */
#include "api/api.h"

#include "sched/deadline.h"

struct custodian *api_take_custodian(tally_vm *vm, tally_value custodian) {
    value v = api_take(vm, custodian);
    if (has_type(v, TYPE_CUSTODIAN))
        return as_custodian(v);
    api_wrong_type(vm, "a custodian", v);
    return NULL;
}

bool api_check_custodian(tally_vm *vm, const struct custodian *custodian) {
    if (LIKELY(!custodian_is_doomed(custodian)))
        return true;
    if (shutdown_is_by_limit(custodian->cause))
        api_conclude(vm, outcome_of_custodian(custodian), SUBJECT_PROGRAM, false);
    else
        api_fail(vm, TALLY_STOPPED, "the %scustodian has been shut down",
                 custodian == api_accounts(vm)->root ? "root " : "");
    return false;
}

tally_value tally_root_custodian(tally_vm *vm) {
    CLAIM(vm);
    return api_is_usable(vm) ? api_give(vm, object_value(api_accounts(vm)->root)) : tally_none();
}

tally_value tally_calling_custodian(tally_vm *vm) {
    CLAIM(vm);
    if (!api_is_usable(vm))
        return tally_none();
    api_accounts(vm)->running->guest.is_known = true;
    return api_give(vm, object_value(api_accounts(vm)->running));
}

tally_value tally_custodian(tally_vm *vm, tally_value parent) {
    CLAIM(vm);
    struct custodian *above = api_take_custodian(vm, parent);
    if (above == NULL || !api_check_custodian(vm, above))
        return tally_none();
    if (above->depth >= CUSTODIAN_MAX_DEPTH)
        return tally_fail(vm, "custodians nest at most %d deep", CUSTODIAN_MAX_DEPTH);
    return api_give(vm, custodian_new(api_accounts(vm), above));
}

/* After adding a limit, which may have fired at once. */
static bool conclude_limit(tally_vm *vm, bool is_added) {
    if (!is_added)
        api_refused(vm);
    api_settle(vm);
    return is_added;
}

bool api_check_accounting(tally_vm *vm) {
    if (api_accounts(vm)->policy == POLICY_OFF)
        api_misuse(vm, "accounting is off, so there can be no memory limit");
    return api_accounts(vm)->policy != POLICY_OFF;
}

static uint64_t storable(uint64_t amount) {
    return amount < FIXNUM_MAX ? amount : FIXNUM_MAX;
}

/* A limit of AMOUNT would do nothing beside an earlier one of LEAST. */
static bool check_not_looser(tally_vm *vm, uint64_t amount, uint64_t least) {
    if (amount > least)
        api_misuse(vm, "a custodian's limit cannot be raised; for a sandbox's, use "
                       "tally_sandbox_set_limit");
    return amount <= least;
}

bool tally_custodian_limit(tally_vm *vm, tally_value custodian, tally_limit limit, uint64_t amount,
                           tally_value stop) {
    CLAIM(vm);
    static const enum usage usages[] = {[TALLY_LIMIT_CPU] = USAGE_CPU_NANOSECONDS,
                                        [TALLY_LIMIT_STEPS] = USAGE_STEPS,
                                        [TALLY_LIMIT_OUTPUT] = USAGE_OUTPUT_BYTES};
    struct custodian *measured = api_take_custodian(vm, custodian);
    struct custodian *stopped = measured != NULL ? api_take_custodian(vm, stop) : NULL;
    if (stopped == NULL || (limit == TALLY_LIMIT_MEMORY && !api_check_accounting(vm)))
        return false;
    if (limit == TALLY_LIMIT_NONE || (size_t)limit >= COUNT_OF(usages) ||
        (limit == TALLY_LIMIT_TIME && stopped != measured)) {
        api_misuse(vm, "there is no such limit");
        return false;
    }
    uint64_t least = limit == TALLY_LIMIT_MEMORY ? accounts_memory_limit(measured, stopped)
                     : limit == TALLY_LIMIT_TIME
                         ? deadline_time_left(measured)
                         : accounts_usage_limit(measured, usages[limit], stopped);
    if (!check_not_looser(vm, amount, least))
        return false;
    if (amount == TALLY_UNLIMITED)
        return true;
    struct accounts *accounts = api_accounts(vm);
    amount = storable(amount);
    return conclude_limit(
        vm, limit == TALLY_LIMIT_MEMORY ? accounts_limit_memory(accounts, measured, amount, stopped)
            : limit == TALLY_LIMIT_TIME
                ? deadline_limit_custodian(api_machine(vm), measured, amount, DEADLINE_AWAITED)
                : accounts_limit_usage(accounts, measured, usages[limit], amount, stopped));
}

bool tally_custodian_limit_handles(tally_vm *vm, tally_value custodian, uint64_t count) {
    CLAIM(vm);
    struct custodian *measured = api_take_custodian(vm, custodian);
    if (measured == NULL || !check_not_looser(vm, count, accounts_handle_limit(measured)))
        return false;
    accounts_limit_handles(api_accounts(vm), measured, count);
    return true;
}

bool tally_custodian_require(tally_vm *vm, tally_value custodian, uint64_t bytes,
                             tally_value stop) {
    CLAIM(vm);
    struct custodian *measured = api_take_custodian(vm, custodian);
    struct custodian *stopped = measured != NULL ? api_take_custodian(vm, stop) : NULL;
    if (stopped == NULL || !api_check_accounting(vm))
        return false;
    return conclude_limit(
        vm, accounts_require_memory(api_accounts(vm), measured, storable(bytes), stopped));
}

bool tally_custodian_shut_down(tally_vm *vm, tally_value custodian) {
    CLAIM(vm);
    struct custodian *doomed = api_take_custodian(vm, custodian);
    if (doomed == NULL)
        return false;
    api_shut_down(vm, doomed);
    return true;
}

/* The tail of a persistent handle of either kind below. */
struct shutdown_callback {
    void (*shut_down)(void *data, const char *reason);
    void (*close)(void *data);
    void *data;
};

static void call_back(tally_vm *vm, struct persistent_handle *persistent, const char *reason) {
    (void)vm;
    const struct shutdown_callback *callback = (const void *)persistent->tail;
    if (callback->close != NULL)
        callback->close(callback->data);
    else if (reason != NULL)
        callback->shut_down(callback->data, reason);
}

static const struct persistent_kind watcher_kind = {PERSISTENT_RESOURCE, .end = call_back};
static const struct persistent_kind resource_kind = {PERSISTENT_RESOURCE,
                                                     .resource.is_handle = true, .end = call_back};

static tally_value add_callback(tally_vm *vm, tally_value custodian,
                                const struct persistent_kind *kind,
                                struct shutdown_callback callback) {
    struct custodian *owner = api_take_custodian(vm, custodian);
    if (owner == NULL)
        return tally_none();
    if (callback.shut_down == NULL && callback.close == NULL)
        return api_misuse(vm, "the function is NULL");
    if (kind->resource.is_handle && !accounts_may_open_handle(api_accounts(vm), owner))
        return tally_fail(vm, "the limit on open handles has been reached");
    struct persistent_handle *persistent =
        persistent_new(vm, owner, kind, VALUE_VOID, sizeof callback);
    if (persistent != NULL)
        *(struct shutdown_callback *)persistent->tail = callback;
    return persistent_to_value(vm, persistent);
}

tally_value tally_on_shutdown(tally_vm *vm, tally_value custodian,
                              void (*shut_down)(void *data, const char *reason), void *data) {
    CLAIM(vm);
    return add_callback(vm, custodian, &watcher_kind,
                        (struct shutdown_callback){shut_down, NULL, data});
}

tally_value tally_resource(tally_vm *vm, tally_value custodian, void (*close)(void *data),
                           void *data) {
    CLAIM(vm);
    return add_callback(vm, custodian, &resource_kind,
                        (struct shutdown_callback){NULL, close, data});
}
