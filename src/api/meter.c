/* meter.c: the figures of custodians and of the VM, and soft limits. */
#include "api/api.h"

#include "account/remote.h"
#include "account/survey.h"
#include "debug/report.h"
#include "sched/state.h"

#define FIRST_USAGE_BYTES (offsetof(tally_usage, steps) + sizeof(uint64_t))

bool tally_custodian_usage(tally_vm *vm, tally_value custodian, tally_usage *usage) {
    CLAIM(vm);
    value v = api_peek(vm, custodian);
    if (!has_type(v, TYPE_CUSTODIAN))
        return api_is_usable(vm) && api_wrong_type(vm, "a custodian", v);
    if (usage == NULL || usage->size < FIRST_USAGE_BYTES || usage->size > sizeof *usage) {
        api_misuse(vm, "the usage did not start as TALLY_USAGE");
        return false;
    }
    const struct custodian *measured = as_custodian(v);
    if (api_is_usable(vm)) {
        remote_bill(api_accounts(vm), measured);
        accounts_update_figures(api_accounts(vm));
    }
    tally_usage found = {
        .size = usage->size,
        .shutdown_reason = shutdown_reason_name(custodian_reason(measured)),
        .charged_bytes = measured->charge_bytes,
        .peak_bytes = measured->peak_bytes,
        .allocated_bytes = measured->allocated_bytes,
        .output_bytes = measured->used[USAGE_OUTPUT_BYTES],
        .cpu_nanoseconds = measured->used[USAGE_CPU_NANOSECONDS],
        .steps = measured->used[USAGE_STEPS],
        .upper_bound_bytes = accounts_upper_bound(api_accounts(vm), measured),
    };
    memcpy(usage, &found, usage->size);
    return true;
}

void api_measure(tally_vm *vm, struct custodian *custodian, bool is_one_pause) {
    api_forget_raised(vm);
    struct inquiry inquiry = {.custodian = object_value(custodian)};
    struct errand errand = inquiry_errand(api_accounts(vm), &inquiry);
    if (is_one_pause)
        accounts_pursue(api_accounts(vm), &errand, true);
    else
        api_pursue(vm, &errand);
    if (!custodian_is_doomed(custodian)) /* an older collection may have ended since */
        custodian->charge_bytes = inquiry.charge_bytes;
    api_settle(vm);
}

bool tally_custodian_measure(tally_vm *vm, tally_value custodian) {
    CLAIM(vm);
    struct custodian *measured = api_take_custodian(vm, custodian);
    if (measured != NULL && !custodian_is_doomed(measured))
        api_measure(vm, measured, false);
    return measured != NULL;
}

bool tally_custodian_census(tally_vm *vm, tally_value custodian,
                            void (*row)(void *data, const char *type, uint64_t count,
                                        uint64_t bytes),
                            void *data) {
    CLAIM(vm);
    struct custodian *measured = api_take_custodian(vm, custodian);
    if (measured != NULL && row == NULL)
        api_misuse(vm, "the function is NULL");
    if (measured == NULL || row == NULL)
        return false;
    api_forget_raised(vm);
    struct report_types types = {.custodian = object_value(measured)};
    if (!custodian_is_doomed(measured))
        api_pursue(vm, &(struct errand){report_types, &types, 1, .collects = true});
    vm->restricted_calls++;
    for (const struct census_row *at = types.rows; at < types.rows + types.row_count; at++)
        row(data, object_layouts[at->type].name, at->count, at->bytes);
    vm->restricted_calls--;
    api_settle(vm);
    return true;
}

bool tally_collect(tally_vm *vm) {
    CLAIM(vm);
    if (!api_is_usable(vm))
        return false;
    api_forget_raised(vm);
    api_collect(vm);
    return true;
}

/* The tail of a soft limit's handle, which is in the name of the custodian that the limit stops. */
struct soft_limit {
    void (*passed)(void *data);
    void *data;
};

static void end_soft_limit(tally_vm *vm, struct persistent_handle *persistent, const char *reason) {
    const struct soft_limit *limit = (const void *)persistent->tail;
    if (reason == NULL) /* it was released, and its tenant must not go on paying for it */
        custodian_doom(api_accounts(vm), persistent->owner, SHUTDOWN_REQUESTED);
    else if (custodian_reason(persistent->owner) == SHUTDOWN_REQUESTED)
        limit->passed(limit->data);
}

static const struct persistent_kind soft_limit_kind = {PERSISTENT_RESOURCE, .end = end_soft_limit};

tally_value tally_on_memory(tally_vm *vm, tally_value custodian, uint64_t bytes,
                            void (*passed)(void *data), void *data) {
    CLAIM(vm);
    struct custodian *measured = api_take_custodian(vm, custodian);
    if (measured == NULL || !api_check_accounting(vm) || !api_check_custodian(vm, measured))
        return tally_none();
    if (passed == NULL)
        return api_misuse(vm, "the function is NULL");
    struct accounts *accounts = api_accounts(vm);
    value stop = evaluation_new_custodian(api_machine(vm), measured, ROLE_SOFT_LIMIT);
    if (is_failure(stop))
        return api_give(vm, stop);
    struct persistent_handle *persistent = persistent_new(vm, as_custodian(stop), &soft_limit_kind,
                                                          VALUE_VOID, sizeof(struct soft_limit));
    if (persistent == NULL)
        return tally_none();
    *(struct soft_limit *)persistent->tail = (struct soft_limit){passed, data};
    tally_value handle = persistent_to_value(vm, persistent);
    if (!accounts_limit_softly(accounts, measured, bytes, as_custodian(stop))) {
        api_refused(vm);
        persistent_release(vm, persistent);
        return tally_none();
    }
    if (accounts_may_have_passed(accounts, measured, bytes))
        api_measure(vm, measured, false);
    return handle;
}

bool tally_vm_statistics(tally_vm *vm, tally_statistics *statistics) {
    CLAIM(vm);
    if (vm == NULL)
        return false;
    if (statistics == NULL || statistics->size != sizeof *statistics) {
        api_misuse(vm, "the statistics did not start as TALLY_STATISTICS");
        return false;
    }
    struct heap *heap = api_heap(vm);
    const struct accounts *accounts = api_accounts(vm);
    const struct scheduler *scheduler = api_machine(vm)->scheduler;
    const uint64_t *collections = heap->collections; /* each counts as the lesser kinds too */
    *statistics = (tally_statistics){
        .size = sizeof *statistics,
        .heap_bytes = heap_bytes_in_use(heap),
        .heap_limit_bytes = heap_limit_bytes(heap),
        .minor_collections = collections[COLLECT_MINOR] - collections[COLLECT_MIDDLE],
        .middle_collections = collections[COLLECT_MIDDLE] - collections[COLLECT_FULL],
        .full_collections = collections[COLLECT_FULL],
        .audits = accounts->statistics.audits,
        .collector_nanoseconds = heap->statistics.total_nanoseconds,
        .longest_pause_nanoseconds = heap->statistics.longest_pause_nanoseconds,
        .sandboxes = accounts->sandbox_count,
        .custodians = accounts->custodian_count,
        .threads = scheduler != NULL ? scheduler->thread_count : 0,
        .slices = scheduler != NULL ? scheduler->slices : 0,
        .steps = accounts->root->used[USAGE_STEPS],
    };
    return true;
}
