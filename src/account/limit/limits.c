/* limits.c: adds limits and requirements, and fires them.
 * - Beside its records, a custodian has one *adjustable* limit of each kind, which stops itself.
 *   Only these can be raised. They are a sandbox's, or an evaluation's.
 * - The ledger holds the tightest of each kind, so records are read only when one may be broken.
 * - A record whose `stop` is doomed can do no more, and is dropped. The ledger may be too tight
 *   until then, which costs a second look but never a wrong shutdown.
 * - If many are broken at once, a few fire and the rest are *overdue*: see overdue.h. */
#include "account/limit/billing.h"
#include "account/limit/limit.h"
#include "account/limit/overdue.h"
#include "account/limit/records.h"
#include "account/measure/census.h"
#include "account/measure/measure.h"
#include "account/tree/sponsor.h"

#include <stdlib.h>

#define FIRED_AT_ONCE 8
/* What firing those counts as, in a lane. */
#define FIRING_WORK 256
/* For one request, in a deep nest of custodians that have records. */
#define MOST_LOOKUPS 4096

static void note_limit(struct heap *heap, struct ledger *ledger, int kind, uint64_t amount) {
    SAVE(heap, custodian_of_ledger(ledger), ledger->least_memory_limit);
    if (kind == LIMIT_REQUIREMENT) {
        SAVE(heap, custodian_of_ledger(ledger), ledger->largest_requirement);
        ledger->has_requirement = true;
        ledger->largest_requirement = size_max(ledger->largest_requirement, amount);
        return;
    }
    SAVE(heap, custodian_of_ledger(ledger), ledger->least_soft_limit);
    uint64_t *least = kind == LIMIT_MEMORY ? &ledger->least_memory_limit
                      : kind == LIMIT_SOFT ? &ledger->least_soft_limit
                                           : &ledger->least_usage_limit[kind];
    if (amount < *least)
        *least = amount;
}

static uint64_t adjustable_limit(const struct custodian *custodian, int kind) {
    if (kind < USAGE_KINDS)
        return ledger_of(custodian)->adjustable_limits[kind];
    return kind == LIMIT_MEMORY ? custodian->guest.memory_bytes : NO_LIMIT;
}

/* Leaves `largest_requirement` no lower than it was. */
static void prune_one(struct heap *heap, struct custodian *custodian) {
    struct ledger *ledger = ledger_of(custodian);
    ledger_clear_limits(heap, ledger);
    if (!custodian_is_doomed(custodian)) {
        ledger->least_memory_limit = custodian->guest.memory_bytes;
        memcpy(ledger->least_usage_limit, ledger->adjustable_limits,
               sizeof ledger->least_usage_limit);
    }
    if (custodian->limits != VALUE_FALSE)
        records_trim(heap, custodian);
    for (value at = custodian->limits; at != VALUE_FALSE; at = as_limit_set(at)->next)
        note_limit(heap, ledger, limit_set_kind(as_limit_set(at)),
                   limit_amount(as_limit(as_limit_set(at)->tightest)));
}

/* A requirement that is made meanwhile may be missed, so then none is lowered. */
static void recount_requirements(struct accounts *accounts, struct custodian *custodian,
                                 uint64_t made) {
    size_t largest = 0;
    SEEN_EACH (child, accounts->heap, &custodian->children)
        largest = size_max(largest, bounds_passed_up(ledger_of(custodian_of_sibling(child))));
    if (accounts->requirements_made == made && !custodian->is_shut_down) {
        SAVE(accounts->heap, custodian, ledger_of(custodian)->largest_requirement);
        ledger_of(custodian)->largest_requirement = largest;
    }
}

void limits_prune(struct accounts *accounts, struct custodian *top) {
    SNAPSHOT(accounts->heap);
    if (!accounts->has_records)
        return;
    uint64_t made = SEEN(heap_view(accounts->heap), accounts->requirements_made);
    SEEN_FAMILY_UP (at, accounts->heap, top) {
        if (ledger_of(at)->largest_requirement != 0)
            recount_requirements(accounts, at, made);
        if (at->limits == VALUE_FALSE && !custodian_is_doomed(at))
            continue;
        records_sweep(accounts->heap, at);
        prune_one(accounts->heap, at);
    }
}

static bool add_limit(struct accounts *accounts, struct custodian *custodian, int kind,
                      uint64_t amount, struct custodian *stop) {
    if (custodian_is_doomed(custodian) || custodian_is_doomed(stop))
        return true;
    amount = size_min(amount, FIXNUM_MAX);
    value kept = object_value(custodian);
    ROOT(accounts->heap, kept);
    accounts->has_records = true;
    if (!records_add(accounts->heap, custodian, kind, amount, stop))
        return false;
    note_limit(accounts->heap, ledger_of(custodian), kind, amount);
    return true;
}

void limits_apply_new_bound(struct accounts *accounts, const struct custodian *custodian) {
    accounts->changes++;
    remote_review(accounts, custodian);
    bounds_note_new_slack(accounts);
    heap_renew_allowance(accounts->heap);
}

bool accounts_limit_memory(struct accounts *accounts, struct custodian *custodian, uint64_t bytes,
                           struct custodian *stop) {
    if (accounts->policy == POLICY_OFF)
        return true;
    if (!add_limit(accounts, custodian, LIMIT_MEMORY, bytes, stop))
        return false;
    limits_apply_new_bound(accounts, custodian);
    return true;
}

bool accounts_limit_softly(struct accounts *accounts, struct custodian *custodian, uint64_t bytes,
                           struct custodian *stop) {
    assert(accounts->policy != POLICY_OFF && stop->guest.role == ROLE_SOFT_LIMIT);
    if (!add_limit(accounts, custodian, LIMIT_SOFT, bytes, stop))
        return false;
    limits_apply_new_bound(accounts, custodian);
    return true;
}

value accounts_find_soft_limit(struct custodian *custodian, uint64_t bytes) {
    value record = records_find(custodian, LIMIT_SOFT, size_min(bytes, FIXNUM_MAX));
    return record != VALUE_FALSE && !limit_is_spent(custodian, record) ? as_limit(record)->stop
                                                                       : VALUE_FALSE;
}

/* The ledger's, unless that may be a spent record's. */
static uint64_t sure_memory_limit(struct custodian *custodian) {
    value set = records_of_kind(custodian, LIMIT_MEMORY);
    return set != VALUE_FALSE && limit_is_spent(custodian, as_limit_set(set)->tightest)
               ? custodian->guest.memory_bytes
               : ledger_of(custodian)->least_memory_limit;
}

/* Stops STOP, and returns true, if BYTES are more than a limit at or above CUSTODIAN allows in all.
 */
static bool refuse_requirement(struct accounts *accounts, struct custodian *custodian,
                               uint64_t bytes, struct custodian *stop) {
    for (struct custodian *at = custodian; at != NULL; at = at->parent) {
        if (bytes <= ledger_of(at)->least_memory_limit)
            continue;
        prune_one(accounts->heap, at);
        uint64_t limit = sure_memory_limit(at);
        if (bytes > limit) {
            custodian_stop(accounts, stop,
                           (struct stop_reason){SHUTDOWN_MEMORY_REQUIREMENT, bytes,
                                                size_sub_saturating(limit, at->charge_bytes)});
            return true;
        }
    }
    return false;
}

bool accounts_require_memory(struct accounts *accounts, struct custodian *custodian, uint64_t bytes,
                             struct custodian *stop) {
    if (accounts->policy == POLICY_OFF || custodian_is_doomed(custodian) ||
        refuse_requirement(accounts, custodian, size_min(bytes, FIXNUM_MAX), stop))
        return true;
    size_t largest_before = ledger_of(accounts->root)->largest_requirement;
    if (!add_limit(accounts, custodian, LIMIT_REQUIREMENT, bytes, stop))
        return false;
    SAVE(accounts->heap, NULL, accounts->requirements_made);
    accounts->requirements_made++;
    for (struct custodian *at = custodian; at->parent != NULL; at = at->parent) {
        struct ledger *above = ledger_of(at->parent);
        SAVE(accounts->heap, at->parent, above->largest_requirement);
        above->largest_requirement =
            size_max(above->largest_requirement, bounds_passed_up(ledger_of(at)));
    }
    if (ledger_of(accounts->root)->largest_requirement > largest_before)
        accounts->heap_grace_bytes = 0;
    heap_limit_bytes(accounts->heap);
    limits_apply_new_bound(accounts, accounts->root);
    return true;
}

bool accounts_limit_usage(struct accounts *accounts, struct custodian *custodian, enum usage usage,
                          uint64_t amount, struct custodian *stop) {
    if (!add_limit(accounts, custodian, (int)usage, amount, stop))
        return false;
    accounts_spend(accounts, custodian, usage, 0);
    remote_review(accounts, custodian);
    return true;
}

static void stop_at(struct accounts *accounts, struct custodian *stop, int kind, uint64_t amount,
                    uint64_t figure) {
    static const enum shutdown_reason reasons[] = {
        [USAGE_CPU_NANOSECONDS] = SHUTDOWN_CPU_LIMIT,      [USAGE_STEPS] = SHUTDOWN_STEP_LIMIT,
        [USAGE_OUTPUT_BYTES] = SHUTDOWN_OUTPUT_LIMIT,      [LIMIT_MEMORY] = SHUTDOWN_MEMORY_LIMIT,
        [LIMIT_REQUIREMENT] = SHUTDOWN_MEMORY_REQUIREMENT, [LIMIT_SOFT] = SHUTDOWN_REQUESTED,
    };
    custodian_stop(accounts, stop, (struct stop_reason){reasons[kind], amount, figure});
}

/* For a requirement, FIGURE is the room that is left. */
static bool is_broken(const struct limit_set *set, uint64_t figure) {
    if (set->tightest == VALUE_FALSE)
        return false;
    uint64_t amount = limit_amount(as_limit(set->tightest));
    return limit_set_kind(set) == LIMIT_REQUIREMENT ? figure < amount : figure > amount;
}

static void fire_record(struct accounts *accounts, struct custodian *measured, int kind,
                        value record, uint64_t figure) {
    struct custodian *stop = limit_stop(measured, as_limit(record));
    if (!custodian_is_doomed(stop))
        stop->stop.census = measured->stop.census;
    stop_at(accounts, stop, kind, limit_amount(as_limit(record)), figure);
}

/* Fires a few of the records in OBJECT that FIGURE breaks, and returns whether that was all. */
static bool fire_some(struct accounts *accounts, struct custodian *measured, value object,
                      uint64_t figure) {
    const struct limit_set *set = as_limit_set(object);
    for (int i = 0; i < FIRED_AT_ONCE && is_broken(set, figure); i++) {
        fire_record(accounts, measured, limit_set_kind(set), set->tightest, figure);
        records_remove_tightest(accounts->heap, object);
    }
    return !is_broken(set, figure);
}

/* Fires a few more of SET's records if it is overdue, and returns whether it still is. */
static bool fire_more(struct accounts *accounts, struct custodian *measured, value set) {
    value figure = as_limit_set(set)->figure;
    if (figure != VALUE_FALSE &&
        !fire_some(accounts, measured, set, (uint64_t)fixnum_value(figure)))
        return true;
    heap_store(accounts->heap, set, &as_limit_set(set)->figure, VALUE_FALSE);
    return false;
}

/* False if the system refuses the memory. */
static bool list_overdue(struct accounts *accounts, struct custodian *measured, value set) {
    struct overdue *overdue = malloc(sizeof *overdue);
    if (overdue == NULL)
        return false;
    struct custodian *guest = custodian_guest(measured);
    *overdue = (struct overdue){
        .values = {[OVERDUE_SET] = set,
                   [OVERDUE_MEASURED] = object_value(measured),
                   [OVERDUE_WAITER] = object_value(guest != NULL ? guest : measured)}};
    heap_keep(accounts->heap, &overdue->kept, overdue->values, COUNT_OF(overdue->values));
    list_append(&accounts->overdue, &overdue->link);
    return true;
}

static void fire_records(struct accounts *accounts, struct custodian *measured, int kind,
                         uint64_t figure) {
    value set = records_of_kind(measured, kind);
    if (set == VALUE_FALSE || fire_some(accounts, measured, set, figure))
        return;
    bool is_listed = as_limit_set(set)->figure != VALUE_FALSE;
    heap_store(accounts->heap, set, &as_limit_set(set)->figure,
               fixnum_of((int64_t)size_min(figure, FIXNUM_MAX)));
    if (!is_listed && !list_overdue(accounts, measured, set))
        while (fire_more(accounts, measured, set))
            continue;
    /* What it has used cannot be taken back, so its own stop does not wait for the others'. */
    value own = kind < USAGE_KINDS ? records_find(measured, kind, measured->number) : VALUE_FALSE;
    if (own != VALUE_FALSE && figure > limit_amount(as_limit(own)))
        fire_record(accounts, measured, kind, own, figure);
}

bool overdue_fire(struct accounts *accounts, struct overdue *overdue) {
    struct custodian *measured = as_custodian(overdue->values[OVERDUE_MEASURED]);
    list_remove(&overdue->link);
    list_append(&accounts->overdue, &overdue->link);
    if (fire_more(accounts, measured, overdue->values[OVERDUE_SET]))
        return false;
    prune_one(accounts->heap, measured);
    return true;
}

static void fire_limits(struct accounts *accounts, struct custodian *custodian, int kind,
                        uint64_t figure) {
    fire_records(accounts, custodian, kind, figure);
    if (figure > adjustable_limit(custodian, kind))
        stop_at(accounts, custodian, kind, adjustable_limit(custodian, kind), figure);
}

/* For a survey: the same, and leaves none of these overdue. */
static void fire_all_limits(struct accounts *accounts, struct custodian *custodian, int kind,
                            uint64_t figure) {
    value set = records_of_kind(custodian, kind);
    fire_limits(accounts, custodian, kind, figure);
    if (set == VALUE_FALSE)
        return;
    struct kept_values kept;
    heap_keep(accounts->heap, &kept, &set, 1);
    while (fire_more(accounts, custodian, set))
        heap_poll(accounts->heap, FIRING_WORK);
    list_remove(&kept.link);
}

/* Fires the requirements in TOP's subtree that BYTES in use under a limit of LIMIT_BYTES break. */
static void fire_requirements(struct accounts *accounts, struct custodian *top, size_t bytes,
                              size_t limit_bytes) {
    size_t room = size_sub_saturating(limit_bytes, bytes);
    if (ledger_of(top)->largest_requirement <= room)
        return;
    SEEN_FAMILY_UP (at, accounts->heap, top)
        if (ledger_of(at)->has_requirement)
            fire_all_limits(accounts, at, LIMIT_REQUIREMENT, room);
}

void limits_count_dominant(struct accounts *accounts, const struct trace *trace) {
    struct survey *survey = &accounts->surveys[LANE_MAIN];
    survey->counted = NULL;
    for (uint32_t i = 0; i < accounts->phase_count; i++, heap_poll(accounts->heap, 1)) {
        struct custodian *at = trace->phases[i].owner;
        size_t bytes = trace->phases[i].charge_bytes;
        if (bytes >= trace->bytes - trace->bytes / 100 &&
            bytes > ledger_of(at)->least_memory_limit && !custodian_is_doomed(at)) {
            at->stop.census = census_of(trace);
            survey->counted = at;
            return;
        }
    }
}

void limits_take_census(struct accounts *accounts, struct custodian *custodian) {
    struct heap *heap = accounts->heap;
    struct survey none = {0};
    struct survey *survey = heap->lane != NULL ? &accounts->surveys[heap->lane->index] : &none;
    if (custodian_is_doomed(custodian) || custodian == survey->counted ||
        survey->census_bytes >= heap_bytes_in_use(heap))
        return;
    SNAPSHOT(heap);
    struct bill bill = {.payer = custodian};
    billing_open(accounts, &bill);
    struct trace trace;
    trace_begin_audit(&trace, heap, heap_bytes_in_use(heap) - survey->census_bytes);
    audit_expose_areas(&trace, custodian, true);
    SEEN_FAMILY (at, heap, custodian)
        measure_roots(accounts, &trace, at);
    trace_drain(&trace);
    trace_assume(&trace, false);
    custodian->stop.census = census_of(&trace);
    survey->census_bytes += trace.bytes;
    trace_end_audit(&trace);
    billing_close(accounts, &bill);
}

void limits_check_one(struct accounts *accounts, struct custodian *custodian, size_t bytes) {
    SNAPSHOT(accounts->heap);
    fire_all_limits(accounts, custodian, LIMIT_MEMORY, bytes);
    fire_requirements(accounts, custodian, bytes, ledger_of(custodian)->least_memory_limit);
    limits_prune(accounts, custodian);
}

void limits_check_soft(struct accounts *accounts, struct custodian *custodian, size_t bytes) {
    if (bytes <= ledger_of(custodian)->least_soft_limit)
        return;
    fire_all_limits(accounts, custodian, LIMIT_SOFT, bytes);
    prune_one(accounts->heap, custodian);
}

void limits_check_heap(struct accounts *accounts, size_t bytes) {
    SNAPSHOT(accounts->heap);
    fire_requirements(accounts, accounts->root, bytes, heap_known_limit_bytes(accounts->heap));
    limits_prune(accounts, accounts->root);
}

/* A bound that is newer than the snapshot cannot be judged by it. */
static bool may_judge(const struct heap *heap, const struct custodian *custodian) {
    const struct ledger *ledger = ledger_of(custodian);
    return ledger->least_memory_limit >= SEEN(heap_view(heap), ledger->least_memory_limit) &&
           ledger->largest_requirement <= SEEN(heap_view(heap), ledger->largest_requirement);
}

/* Rescues are on no bill, so a guest could keep any amount by reading a weak box during every
 * collection. Whether they take CUSTODIAN past its limit, or would matter to a bound that it
 * shares.
 */
static bool is_hoarder(const struct accounts *accounts, const struct custodian *custodian) {
    const struct ledger *ledger = ledger_of(custodian);
    if (ledger->rescued_bytes == 0 || custodian->parent == NULL)
        return false;
    const struct ledger *above = ledger_of(custodian->parent);
    return custodian->charge_bytes + ledger->rescued_bytes > ledger->least_memory_limit ||
           (above->pool_bytes != NO_LIMIT && ledger->rescued_bytes > bounds_slack(above)) ||
           (custodian->depth == 1 && ledger->rescued_bytes > bounds_heap_slack(accounts));
}

void limits_find_hoarders(struct accounts *accounts) {
    if (!accounts->has_rescues && !accounts->has_hoarders)
        return;
    accounts->has_rescues = accounts->has_hoarders = false;
    SEEN_FAMILY (at, accounts->heap, accounts->root) {
        struct ledger *ledger = ledger_of(at);
        if (is_hoarder(accounts, at))
            ledger->markings_to_miss = ledger->hoardings += ledger->hoardings < UINT8_MAX;
        else if (ledger->markings_to_miss != 0)
            ledger->markings_to_miss--;
        accounts->has_hoarders |= ledger->markings_to_miss != 0;
        ledger->rescued_bytes = 0;
    }
}

/* Children go first, and limits before requirements, so that each gets the nearest reason. */
void limits_check_all(struct accounts *accounts) {
    const struct heap *heap = accounts->heap;
    struct custodian *root = accounts->root;
    SEEN_FAMILY_UP (at, heap, root) {
        if (at->charge_bytes > SEEN(heap_view(heap), ledger_of(at)->least_soft_limit))
            limits_check_soft(accounts, at, at->charge_bytes);
        if (at->charge_bytes > ledger_of(at)->least_memory_limit &&
            at->charge_bytes > SEEN(heap_view(heap), ledger_of(at)->least_memory_limit)) {
            size_t bytes = at->charge_bytes;
            limits_take_census(accounts, at);
            fire_all_limits(accounts, at, LIMIT_MEMORY, bytes);
        }
    }
    if (ledger_of(root)->largest_requirement != 0)
        SEEN_FAMILY_UP (at, heap, root)
            if (may_judge(heap, at))
                fire_requirements(accounts, at, at->charge_bytes,
                                  ledger_of(at)->least_memory_limit);
}

/* An error would only be retried. */
void limits_exhaust(struct accounts *accounts, struct custodian *custodian) {
    if (!accounts_any_doomed(accounts))
        custodian_stop(accounts, custodian,
                       (struct stop_reason){SHUTDOWN_HEAP_LIMIT,
                                            heap_known_limit_bytes(accounts->heap),
                                            heap_bytes_in_use(accounts->heap)});
}

/* A request that this misses is still measured, and fires the limit then. */
bool limits_forbid(const struct accounts *accounts, size_t bytes) {
    size_t lookups = 0;
    for (struct custodian *at = accounts->running; at != NULL; at = at->parent) {
        if (bytes > ledger_of(at)->pool_bytes || bytes > at->guest.memory_bytes)
            return true;
        if (bytes <= ledger_of(at)->least_memory_limit)
            continue;
        if (bytes > accounts_memory_limit(at, at))
            return true;
        for (const struct custodian *stop = accounts->running;
             stop != NULL && lookups < MOST_LOOKUPS; stop = stop->parent, lookups++)
            if (bytes > accounts_memory_limit(at, stop))
                return true;
    }
    return false;
}

uint64_t accounts_counted(const struct custodian *custodian, enum usage usage) {
    return size_sub_saturating(custodian->used[usage], ledger_of(custodian)->excused[usage]);
}

static __attribute__((noinline)) void check_usage(struct accounts *accounts,
                                                  struct custodian *custodian, enum usage usage) {
    uint64_t figure = accounts_counted(custodian, usage);
    if (figure > ledger_of(custodian)->least_usage_limit[usage]) {
        fire_limits(accounts, custodian, (int)usage, figure);
        prune_one(accounts->heap, custodian);
    }
}

static inline void spend(struct accounts *accounts, struct custodian *custodian, enum usage usage,
                         uint64_t amount) {
    custodian->used[usage] += amount;
    if (UNLIKELY(custodian->used[usage] > ledger_of(custodian)->least_usage_limit[usage]))
        check_usage(accounts, custodian, usage);
}

/* Whether CALL is another guest's or is part of such a call, and that guest is not below CUSTODIAN.
 */
static bool is_excused(struct custodian *call, const struct custodian *custodian) {
    if (!call->sponsor_record->is_foreign)
        call = sponsor_foreign_call(call);
    if (call == NULL || sponsor_is_paid_by(NULL, call, custodian))
        return false;
    const struct sponsor_record *first = sponsor_first_call(call)->sponsor_record;
    if (first->sponsor != NULL)
        return !custodian_contains(custodian, first->sponsor);
    return first->heir != VALUE_FALSE && !as_custodian(first->heir)->is_shut_down &&
           !custodian_contains(custodian, as_custodian(first->heir));
}

/* CALL has spent AMOUNT. So have those above it, and its payers if that is CPU time. */
static __attribute__((noinline)) void spend_for_call(struct accounts *accounts,
                                                     struct custodian *call, enum usage usage,
                                                     uint64_t amount) {
    bool is_callee = true;
    for (struct custodian *at = call->parent; at != NULL; at = at->parent) {
        is_callee = is_callee && is_excused(call, at);
        if (is_callee)
            ledger_of(at)->excused[usage] += amount;
        spend(accounts, at, usage, amount);
    }
    if (usage != USAGE_CPU_NANOSECONDS)
        return;
    for (struct payer_walk payer = sponsor_first_payer(call), next; payer.custodian != NULL;
         payer = next) {
        next = sponsor_next_payer(payer); /* before a doom changes it */
        if (!custodian_contains(payer.custodian, call))
            spend(accounts, payer.custodian, usage, amount);
    }
}

void accounts_spend(struct accounts *accounts, struct custodian *custodian, enum usage usage,
                    uint64_t amount) {
    for (struct custodian *at = custodian; at != NULL; at = at->parent) {
        spend(accounts, at, usage, amount);
        if (UNLIKELY(at->sponsor_record != NULL)) {
            spend_for_call(accounts, at, usage, amount);
            return;
        }
    }
}

void accounts_spend_slice(struct accounts *accounts, uint64_t steps, uint64_t nanoseconds) {
    struct custodian *at = accounts->running;
    if (UNLIKELY(at->guest.role == ROLE_COMPILER)) {
        spend(accounts, at, USAGE_STEPS, steps);
        accounts_spend(accounts, at, USAGE_CPU_NANOSECONDS, nanoseconds);
        return;
    }
    for (; at != NULL && LIKELY(at->sponsor_record == NULL); at = at->parent) {
        spend(accounts, at, USAGE_STEPS, steps);
        spend(accounts, at, USAGE_CPU_NANOSECONDS, nanoseconds);
    }
    if (UNLIKELY(at != NULL)) {
        accounts_spend(accounts, at, USAGE_STEPS, steps);
        accounts_spend(accounts, at, USAGE_CPU_NANOSECONDS, nanoseconds);
    }
}

uint64_t accounts_remaining(const struct custodian *custodian, enum usage usage) {
    uint64_t least = NO_LIMIT;
    for (const struct custodian *at = custodian; at != NULL; at = at->parent)
        if (ledger_of(at)->least_usage_limit[usage] != NO_LIMIT)
            least = size_min(least, size_sub_saturating(ledger_of(at)->least_usage_limit[usage],
                                                        accounts_counted(at, usage)));
    return least;
}

void accounts_adjust_usage(struct accounts *accounts, struct custodian *custodian, enum usage usage,
                           uint64_t amount) {
    if (ledger_of(custodian)->adjustable_limits[usage] == amount)
        return;
    ledger_of(custodian)->adjustable_limits[usage] = amount;
    prune_one(accounts->heap, custodian);
    check_usage(accounts, custodian, usage);
    remote_review(accounts, custodian);
}

uint64_t accounts_adjustable_usage(const struct custodian *custodian, enum usage usage) {
    return adjustable_limit(custodian, (int)usage);
}

void accounts_adjust_memory(struct accounts *accounts, struct custodian *custodian,
                            uint64_t bytes) {
    if (accounts->policy == POLICY_OFF || custodian->guest.memory_bytes == bytes)
        return;
    custodian->guest.memory_bytes = bytes;
    prune_one(accounts->heap, custodian);
    limits_apply_new_bound(accounts, custodian);
}

static uint64_t least_limit(struct custodian *custodian, int kind, const struct custodian *stop) {
    uint64_t least = stop == custodian ? adjustable_limit(custodian, kind) : NO_LIMIT;
    value record = records_find(custodian, kind, stop->number);
    return record != VALUE_FALSE ? size_min(least, limit_amount(as_limit(record))) : least;
}

uint64_t accounts_memory_limit(struct custodian *custodian, const struct custodian *stop) {
    return least_limit(custodian, LIMIT_MEMORY, stop);
}

uint64_t accounts_usage_limit(struct custodian *custodian, enum usage usage,
                              const struct custodian *stop) {
    return least_limit(custodian, (int)usage, stop);
}

uint64_t accounts_handle_limit(const struct custodian *custodian) {
    uint32_t count = ledger_handle_limit(ledger_of(custodian));
    return count != UINT32_MAX ? count : NO_LIMIT;
}

void accounts_limit_handles(struct accounts *accounts, struct custodian *custodian,
                            uint64_t count) {
    struct ledger *ledger = ledger_of(custodian);
    ledger->fixed_handle_limit = (uint32_t)size_min(count, ledger->fixed_handle_limit);
    remote_review(accounts, custodian);
}

void accounts_adjust_handles(struct accounts *accounts, struct custodian *custodian,
                             uint64_t count) {
    ledger_of(custodian)->adjustable_handle_limit = (uint32_t)size_min(count, UINT32_MAX);
    remote_review(accounts, custodian);
}

bool accounts_may_open_handle(struct accounts *accounts, const struct custodian *custodian) {
    NO_COLLECTION(accounts->heap);
    for (; custodian != NULL; custodian = custodian->parent)
        if (ledger_of(custodian)->handle_count >= ledger_handle_limit(ledger_of(custodian)))
            return false;
    return accounts->isolate_hooks == NULL || accounts->isolate_hooks->admit_handle(accounts);
}
