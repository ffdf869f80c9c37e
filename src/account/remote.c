#include "account/remote.h"

#include "account/pool/pool_usage.h"
#include "account/survey.h"
#include "system/system.h"

#define LEAST_SLACK_BYTES (128 * KIB)
/* The CPU time that a limit must have left for each isolate that runs: enough for a long step. */
#define TURN_RESERVE_NANOSECONDS 250000000

static void narrow(struct allowance *allowance, struct room room, size_t taken_bytes,
                   size_t isolates) {
    allowance->bytes =
        size_min(allowance->bytes, size_sub_saturating(room.bytes, taken_bytes) / isolates);
    allowance->slack_bytes = size_min(allowance->slack_bytes, room.slack_bytes / 2 / isolates);
}

/* Rounds up, so that the last of a budget can be used too. */
static uint64_t lesser_share(uint64_t share, uint64_t limit, uint64_t used, size_t isolates) {
    return limit == NO_LIMIT
               ? share
               : size_min(share, (size_sub_saturating(limit, used) + isolates - 1) / isolates);
}

static void narrow_cpu(struct allowance *allowance, const struct custodian *custodian,
                       uint64_t limit, uint64_t used) {
    if (limit == NO_LIMIT)
        return;
    size_t isolates = size_max(ledger_of(custodian)->isolate_count, 1);
    allowance->nanoseconds = lesser_share(allowance->nanoseconds, limit, used, isolates);
    size_t turns = size_max(size_sub_saturating(limit, used) / TURN_RESERVE_NANOSECONDS, 1);
    if (turns < isolates && turns <= allowance->turns) {
        allowance->rationer = custodian;
        allowance->turns = turns;
    }
}

struct allowance remote_allowance(struct accounts *accounts, const struct custodian *custodian,
                                  size_t taken_bytes) {
    struct allowance allowance = {.bytes = SIZE_MAX,
                                  .slack_bytes = SIZE_MAX,
                                  .nanoseconds = NO_LIMIT,
                                  .steps = NO_LIMIT,
                                  .has_handle_limit = accounts->isolate_hooks->has_handle_limit,
                                  .turns = SIZE_MAX};
    const struct custodian *taker = accounts->running;
    narrow(&allowance, bounds_heap_room(accounts), taken_bytes,
           size_max(ledger_of(accounts->root)->isolate_count, 1));
    for (const struct custodian *at = custodian; at != NULL; at = at->parent) {
        const struct ledger *ledger = ledger_of(at);
        const uint64_t *limits = ledger->least_usage_limit;
        size_t isolates = size_max(ledger->isolate_count, 1);
        while (taker->depth > at->depth && taker->parent != NULL)
            taker = taker->parent;
        narrow(&allowance, bounds_room(ledger), taker == at ? taken_bytes : 0, isolates);
        narrow_cpu(&allowance, at, limits[USAGE_CPU_NANOSECONDS], at->used[USAGE_CPU_NANOSECONDS]);
        allowance.steps =
            lesser_share(allowance.steps, limits[USAGE_STEPS], at->used[USAGE_STEPS], isolates);
        allowance.has_handle_limit |= ledger_handle_limit(ledger) != UINT32_MAX;
    }
    narrow_cpu(&allowance, accounts->root, accounts->isolate_hooks->spare_nanoseconds, 0);
    allowance.slack_bytes = size_max(allowance.slack_bytes, LEAST_SLACK_BYTES);
    return allowance;
}

void remote_bill(struct accounts *accounts, const struct custodian *custodian) {
    if (!custodian->is_shut_down && ledger_of(custodian)->isolate_count != 0)
        accounts->isolate_hooks->bill(accounts, custodian, false);
}

void remote_settle(struct accounts *accounts, const struct custodian *sandbox) {
    if (accounts->isolate_hooks != NULL)
        accounts->isolate_hooks->bill(accounts, sandbox, true);
}

bool remote_is_doubtful(const struct custodian *custodian) {
    while (custodian != NULL && !bounds_need_measuring(ledger_of(custodian), 0))
        custodian = custodian->parent;
    return custodian != NULL;
}

static void restate(size_t *figure, size_t old_bytes, size_t new_bytes) {
    *figure = size_sub_saturating(*figure + new_bytes, old_bytes);
}

void remote_restate(struct accounts *accounts, const struct resource *resource, size_t old_bytes,
                    size_t new_bytes) {
    NO_COLLECTION(accounts->heap);
    heap_restate_bytes(accounts->heap, resource->object, old_bytes, new_bytes);
    if (new_bytes > old_bytes)
        heap_withdraw_allowance(accounts->heap);
    if (resource->custodian == NULL || accounts->policy == POLICY_OFF)
        return;
    restate(&ledger_of(resource->custodian)->own_bytes, old_bytes, new_bytes);
    if (resource->custodian == accounts->root)
        restate(&accounts->root_own_bytes, old_bytes, new_bytes);
    for (struct custodian *at = resource->custodian; at != NULL; at = at->parent) {
        SAVE(accounts->heap, at, ledger_of(at)->estimate_bytes);
        restate(&ledger_of(at)->estimate_bytes, old_bytes, new_bytes);
        restate(&at->charge_bytes, old_bytes, new_bytes);
        at->peak_bytes = size_max(at->peak_bytes, at->charge_bytes);
    }
}

void remote_count(struct custodian *custodian, int isolates, int64_t handles,
                  uint64_t allocated_bytes) {
    for (struct custodian *at = custodian; at != NULL; at = at->parent) {
        ledger_of(at)->isolate_count += (uint32_t)isolates;
        ledger_of(at)->handle_count += (uint32_t)handles;
        at->allocated_bytes += allocated_bytes;
    }
}

static void empty_caches(struct accounts *accounts, __attribute__((unused)) void *data) {
    SNAPSHOT(accounts->heap);
    measure_anchors(accounts, accounts->root);
    cache_empty(accounts, (struct holder){accounts->root, true}, SIZE_MAX, false,
                system_nanoseconds());
}

void remote_yield(struct accounts *accounts, enum pressure pressure) {
    remote_press(accounts, accounts->root, pressure);
    if (pressure == PRESSURE_EMPTY_CACHES && accounts->cache_uses != 0)
        accounts_pursue(accounts, &(struct errand){.run = empty_caches}, true);
    heap_collect_governed(accounts->heap, COLLECT_FULL);
}
