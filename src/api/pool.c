/* pool.c: shares, pools, cache boxes and the collector's setting. */
#include "api/api.h"

#include "account/pool/pool.h"
#include "account/survey.h"
#include "gc/sizing.h"
#include "sched/fair.h"
#include "system/size.h"
#include "system/system.h"

#include <math.h>

static bool misuse(tally_vm *vm, const char *message) {
    api_misuse(vm, message);
    return false;
}

bool tally_custodian_share(tally_vm *vm, tally_value custodian, int32_t priority, double weight) {
    CLAIM(vm);
    struct custodian *child = api_take_custodian(vm, custodian);
    if (child == NULL)
        return false;
    if (child == api_accounts(vm)->root)
        return misuse(vm, "the root custodian has no share");
    if (!isfinite(weight) || weight <= 0)
        return misuse(vm, "a weight must be positive and finite");
    bool is_set =
        custodian_is_doomed(child) || fair_set_share(api_accounts(vm), child, priority, weight);
    if (!is_set)
        api_refused(vm);
    api_settle(vm);
    return is_set;
}

bool tally_custodian_pool(tally_vm *vm, tally_value custodian, uint64_t bytes) {
    CLAIM(vm);
    struct custodian *pool = api_take_custodian(vm, custodian);
    if (pool == NULL)
        return false;
    if (api_accounts(vm)->policy == POLICY_OFF)
        return misuse(vm, "accounting is off, so there can be no pool");
    pool_set_size(api_accounts(vm), pool, bytes);
    api_settle(vm);
    return true;
}

bool tally_custodian_available(tally_vm *vm, tally_value custodian, uint64_t *bytes) {
    CLAIM(vm);
    const struct custodian *asked = api_take_custodian(vm, custodian);
    if (asked == NULL)
        return false;
    if (bytes == NULL)
        return misuse(vm, "there is nowhere to put the figure");
    size_t work = 0;
    value kept = object_value(asked);
    if (availability_needs_audits(api_accounts(vm), asked))
        api_pursue(vm, &(struct errand){availability_audit, &kept, .value_count = 1});
    *bytes = availability_of(api_accounts(vm), asked, &work);
    api_count_work(vm, work);
    return true;
}

tally_value tally_cache_box(tally_vm *vm, tally_value x) {
    CLAIM(vm);
    value content = api_take(vm, x);
    return is_failure(content) ? tally_none()
                               : api_give(vm, cache_box_new(api_accounts(vm), content));
}

tally_value tally_cache_box_value(tally_vm *vm, tally_value box, tally_value fallback) {
    CLAIM(vm);
    value taken = api_take(vm, box);
    if (!has_type(taken, TYPE_CACHE_BOX)) {
        api_wrong_type(vm, "a cache box", taken);
        return tally_none();
    }
    value otherwise = api_take(vm, fallback);
    if (is_failure(otherwise))
        return tally_none();
    value content = cache_box_read(api_accounts(vm), taken, system_nanoseconds());
    return api_give(vm, content != VALUE_ABSENT ? content : otherwise);
}

static bool shrink_if_too_large(tally_vm *vm) {
    if (sizing_is_too_large(api_heap(vm)))
        api_collect(vm);
    return true;
}

bool tally_set_collector(tally_vm *vm, tally_collector collector) {
    CLAIM(vm);
    if (!api_is_usable(vm))
        return false;
    if (collector != TALLY_COLLECTOR_FRUGAL && collector != TALLY_COLLECTOR_ADAPTIVE)
        return misuse(vm, "there is no such collector");
    sizing_set_adaptive(api_heap(vm), collector == TALLY_COLLECTOR_ADAPTIVE);
    return shrink_if_too_large(vm);
}

bool tally_set_available_memory(tally_vm *vm, uint64_t bytes) {
    CLAIM(vm);
    if (!api_is_usable(vm))
        return false;
    sizing_offer(api_heap(vm), size_max(bytes, 1));
    return shrink_if_too_large(vm);
}
