/* pool_usage.c: finds who holds what in a pool, and which of it is in cold cache boxes. */
#include "account/pool/pool_usage.h"

#include "account/measure/burdens.h"
#include "account/tree/parcel.h"

struct custodian *pool_usage_next(const struct heap *heap, const struct custodian *top,
                                  struct custodian *at) {
    return at == top || custodian_is_helper(heap, at) ? seen_next_down(heap, top, at)
                                                      : seen_next_beside(heap, top, at);
}

void pool_usage_begin_audit(struct accounts *accounts, struct trace *trace, size_t budget_bytes) {
    accounts->statistics.audits++;
    trace_begin_audit(trace, accounts->heap, budget_bytes);
}

static void mark_one(struct accounts *accounts, struct trace *trace, struct custodian *custodian) {
    const struct heap *heap = accounts->heap;
    if (seen_is_doomed(heap, custodian) || sponsor_was_burden(heap_view(heap), custodian))
        return;
    SEEN_EACH (link, heap, &custodian->areas) {
        value area = object_value(CONTAINER_OF(link, struct area, link));
        trace_claim(trace, area);
        trace_fields(trace, area);
    }
    if (!measure_is_anchored(accounts, custodian))
        return;
    /* A custodian's own object is charged to its parent, but evicting it would free that too, so it
     * counts here. An empty child is not worth evicting, so its family stays with the parent. */
    trace_claim(trace, object_value(custodian));
    SEEN_EACH (link, heap, &custodian->children) {
        struct custodian *child = custodian_of_sibling(link);
        if (measure_is_anchored(accounts, child))
            continue;
        SEEN_FAMILY (at, heap, child) {
            trace_claim(trace, object_value(at));
            trace_fields(trace, object_value(at));
        }
    }
    measure_roots(accounts, trace, custodian);
    SEEN_EACH (link, heap, &custodian->parcels)
        burdens_mark_parcel(trace, object_value(parcel_of_link(link)));
    trace->bytes += burdens_measured_bytes(heap, custodian);
    trace_assume(trace, false);
}

void pool_usage_mark(struct accounts *accounts, struct trace *trace, struct holder holder) {
    struct custodian *top = holder.custodian;
    for (struct custodian *at = top; at != NULL && !trace_is_over_budget(trace);
         at = holder.is_family ? seen_next_down(accounts->heap, top, at)
                               : pool_usage_next(accounts->heap, top, at))
        if (holder.is_family || at == top || custodian_is_helper(accounts->heap, at))
            mark_one(accounts, trace, at);
    trace_drain(trace);
}

size_t pool_usage_of(struct accounts *accounts, struct holder holder, size_t budget_bytes) {
    struct trace trace;
    pool_usage_begin_audit(accounts, &trace, budget_bytes);
    pool_usage_mark(accounts, &trace, holder);
    trace_end_audit(&trace);
    return trace.bytes;
}

static void follow(struct trace *trace, struct cache_box *box) {
    trace_root(trace, box->content);
    trace_assume(trace, false);
}

/* Follows the warm boxes that have been found, and puts the others on *COLD in HOLDER's name. */
static void follow_warm(struct trace *trace, struct custodian *holder, struct cache_box **cold,
                        uint64_t now) {
    for (struct cache_box *box; (box = trace->weak.caches) != NULL; lane_poll(trace->lane, 1)) {
        trace->weak.caches = box->next_found;
        if (box->warm_until > now) {
            follow(trace, box);
        } else {
            box->holder = holder;
            box->next_found = *cold;
            *cold = box;
        }
    }
}

/* Cold boxes come last of all, so that they count only for what nobody needs. */
static bool audit_stakes(struct accounts *accounts, struct custodian *pool, uint64_t now) {
    struct trace trace;
    pool_usage_begin_audit(accounts, &trace, SIZE_MAX);
    trace.weak.stops_at_caches = true;
    struct cache_box *cold = NULL;
    bool has_caches = false;
    SEEN_FAMILY (at, accounts->heap, pool) {
        size_t before = trace.bytes;
        mark_one(accounts, &trace, at);
        trace_drain(&trace);
        has_caches |= trace.weak.caches != NULL;
        follow_warm(&trace, at, &cold, now);
        ledger_of(at)->own_stake = (struct stake){.bytes = trace.bytes - before};
    }
    trace.weak.stops_at_caches = false;
    for (; cold != NULL; cold = cold->next_found) {
        struct stake *stake = &ledger_of(cold->holder)->own_stake;
        size_t before = trace.bytes;
        follow(&trace, cold);
        stake->bytes += trace.bytes - before;
        stake->cold_bytes += trace.bytes - before;
    }
    trace_end_audit(&trace);
    return has_caches;
}

static void add_stake(struct stake *sum, const struct stake *part) {
    sum->bytes += part->bytes;
    sum->cold_bytes += part->cold_bytes;
}

bool pool_usage_measure(struct accounts *accounts, struct custodian *pool, size_t request,
                        uint64_t now) {
    measure_anchors(accounts, pool);
    bool has_caches = audit_stakes(accounts, pool, now);
    const struct custodian *asker = accounts_asker(accounts);
    if (custodian_contains(pool, asker) && !custodian_is_doomed(asker) && !sponsor_is_burden(asker))
        ledger_of(asker)->own_stake.bytes += request;
    SEEN_FAMILY_UP (at, accounts->heap, pool) {
        struct ledger *ledger = ledger_of(at);
        ledger->family_stake = ledger->own_stake;
        SEEN_EACH (link, accounts->heap, &at->children) {
            const struct custodian *child = custodian_of_sibling(link);
            add_stake(&ledger->family_stake, &ledger_of(child)->family_stake);
            if (custodian_is_helper(accounts->heap, child))
                add_stake(&ledger->own_stake, &ledger_of(child)->own_stake);
        }
    }
    return has_caches;
}
