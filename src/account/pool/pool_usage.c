/* pool_usage.c: finds who holds what in a pool, and who most exceeds its share.
 * Two audits take the custodians in opposite orders. What a family is first to reach in both is its
 * alone. The lesser of the two counts stands for that: it is never too low, and is exact unless the
 * family shares different data with those before it and those after. */
#include "account/pool/pool_usage.h"

static bool is_counted(const struct custodian *custodian) {
    return !custodian_is_doomed(custodian) && ledger_of(custodian)->is_anchored;
}

void pool_usage_mark(struct accounts *accounts, struct trace *trace, struct custodian *custodian) {
    if (custodian_is_doomed(custodian))
        return;
    LIST_EACH (link, &custodian->areas) {
        value area = object_value(CONTAINER_OF(link, struct area, link));
        trace_claim(trace, area);
        trace_fields(trace, area);
    }
    if (!is_counted(custodian))
        return;
    /* A custodian's own object is charged to its parent, but evicting it would free that too, so it
     * counts here. An empty child is not worth evicting, so its object stays with the parent. */
    trace_claim(trace, object_value(custodian));
    LIST_EACH (link, &custodian->children) {
        struct custodian *child = custodian_of_sibling(link);
        if (!custodian_is_doomed(child) && !ledger_of(child)->is_anchored)
            trace_claim(trace, object_value(child));
    }
    measure_roots(accounts, trace, custodian);
    trace_assume(trace, false);
}

static void follow(struct trace *trace, struct cache_box *box) {
    trace_root(trace, &box->content);
    trace_assume(trace, false);
}

/* Follows the warm boxes that have been found, and puts the others on *COLD in HOLDER's name. */
static void follow_warm(struct trace *trace, struct custodian *holder, struct cache_box **cold,
                        uint64_t now) {
    for (struct cache_box *box; (box = trace->weak.caches) != NULL;) {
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
static bool audit_forwards(struct accounts *accounts, struct custodian *pool, uint64_t now) {
    struct trace trace;
    trace_begin_audit(&trace, accounts->heap, SIZE_MAX);
    trace.weak.stops_at_caches = true;
    struct cache_box *cold = NULL;
    bool has_caches = false;
    for (struct custodian *at = pool; at != NULL; at = custodian_next_down(pool, at)) {
        size_t before = trace.bytes;
        pool_usage_mark(accounts, &trace, at);
        trace_drain(&trace);
        has_caches |= trace.weak.caches != NULL;
        follow_warm(&trace, at, &cold, now);
        ledger_of(at)->own_stake = (struct stake){.first_bytes = trace.bytes - before};
    }
    trace.weak.stops_at_caches = false;
    for (; cold != NULL; cold = cold->next_found) {
        struct stake *stake = &ledger_of(cold->holder)->own_stake;
        size_t before = trace.bytes;
        follow(&trace, cold);
        stake->first_bytes += trace.bytes - before;
        stake->cold_bytes += trace.bytes - before;
    }
    trace_end_audit(&trace);
    return has_caches;
}

static struct custodian *last_down(struct custodian *top) {
    while (!list_is_empty(&top->children))
        top = custodian_of_sibling(top->children.previous);
    return top;
}

static struct custodian *previous_down(const struct custodian *top, struct custodian *at) {
    if (at == top)
        return NULL;
    return at->sibling.previous == &at->parent->children
               ? at->parent
               : last_down(custodian_of_sibling(at->sibling.previous));
}

/* Leaves its counts in `sole_bytes`. */
static void audit_backwards(struct accounts *accounts, struct custodian *pool) {
    struct trace trace;
    trace_begin_audit(&trace, accounts->heap, SIZE_MAX);
    for (struct custodian *at = last_down(pool); at != NULL; at = previous_down(pool, at)) {
        size_t before = trace.bytes;
        pool_usage_mark(accounts, &trace, at);
        trace_drain(&trace);
        ledger_of(at)->own_stake.sole_bytes = trace.bytes - before;
    }
    trace_end_audit(&trace);
}

static void add_stake(struct stake *sum, const struct stake *part) {
    sum->first_bytes += part->first_bytes;
    sum->sole_bytes += part->sole_bytes;
    sum->cold_bytes += part->cold_bytes;
}

static void keep_lesser_count(struct stake *stake) {
    stake->sole_bytes = size_min(stake->sole_bytes, stake->first_bytes);
}

bool pool_usage_measure(struct accounts *accounts, struct custodian *pool, size_t request,
                        uint64_t now) {
    measure_anchors(accounts, pool);
    bool has_caches = audit_forwards(accounts, pool, now);
    audit_backwards(accounts, pool);
    if (custodian_contains(pool, accounts->running) && !accounts_running_is_doomed(accounts))
        add_stake(&ledger_of(accounts->running)->own_stake, &(struct stake){request, request, 0});
    for (struct custodian *at = custodian_first_up(pool); at != NULL;
         at = custodian_next_up(pool, at)) {
        ledger_of(at)->family_stake = ledger_of(at)->own_stake;
        LIST_EACH (link, &at->children) {
            struct stake *child = &ledger_of(custodian_of_sibling(link))->family_stake;
            add_stake(&ledger_of(at)->family_stake, child);
            keep_lesser_count(child);
        }
        keep_lesser_count(&ledger_of(at)->own_stake);
    }
    return has_caches;
}

int64_t pool_own_priority(const struct custodian *parent) {
    int64_t highest = INT64_MIN;
    LIST_EACH (link, &parent->children) {
        const struct custodian *child = custodian_of_sibling(link);
        if (!custodian_is_doomed(child) && custodian_is_tenant(child) && child->priority > highest)
            highest = child->priority;
    }
    return highest;
}

/* How a contender's excess over its share is measured, in the order in which these are tried.
 * Walfield and Brinkmann's Algorithm 1 doubles a working-set factor until someone has an excess. At
 * 1 that is its cold bytes. At 2 it is half of all its bytes, so the factor never reaches 4.
 * Between the two is a case that their paper does not have: memory that no one eviction would free.
 */
enum yardstick { BY_COLD, BY_SHARED, BY_SOLE };

struct candidate {
    struct custodian *custodian;
    int64_t priority;
    double excess;
};

static void consider(struct candidate *best, enum yardstick yardstick, struct custodian *custodian,
                     const struct stake *stake, int64_t priority, double weight) {
    struct candidate candidate = {custodian, priority, 0};
    if (yardstick == BY_SHARED) /* all who share it must go, so their shares do not matter */
        candidate = (struct candidate){
            custodian, 0, (double)size_sub_saturating(stake->first_bytes, stake->sole_bytes)};
    else
        candidate.excess =
            (double)(yardstick == BY_COLD ? stake->cold_bytes : stake->sole_bytes) / weight;
    if (candidate.excess > 0 &&
        (best->custodian == NULL || candidate.priority < best->priority ||
         (candidate.priority == best->priority && candidate.excess > best->excess)))
        *best = candidate;
}

/* A child of PARENT, or PARENT for its own roots; NULL if none has any excess. */
static struct custodian *choose_by(enum yardstick yardstick, struct custodian *parent) {
    struct candidate best = {0};
    int64_t own_priority = pool_own_priority(parent);
    LIST_EACH (link, &parent->children) {
        struct custodian *child = custodian_of_sibling(link);
        bool is_tenant = custodian_is_tenant(child);
        if (!custodian_is_doomed(child))
            consider(&best, yardstick, child, &ledger_of(child)->family_stake,
                     is_tenant ? child->priority : own_priority,
                     is_tenant ? child->weight : parent->own_weight);
    }
    if (yardstick == BY_SOLE && best.custodian != NULL &&
        ledger_of(parent)->own_stake.sole_bytes <
            ledger_of(parent)->family_stake.sole_bytes / POOL_SPARED_PART)
        return best.custodian;
    consider(&best, yardstick, parent, &ledger_of(parent)->own_stake, own_priority,
             parent->own_weight);
    return best.custodian;
}

/* Whether evicting contenders for what each holds alone would be in vain. */
static bool is_mostly_shared(const struct custodian *parent, size_t excess_bytes) {
    size_t sole_bytes = ledger_of(parent)->own_stake.sole_bytes;
    LIST_EACH (link, &parent->children)
        sole_bytes += ledger_of(custodian_of_sibling(link))->family_stake.sole_bytes;
    return sole_bytes < excess_bytes && sole_bytes < ledger_of(parent)->family_stake.sole_bytes / 2;
}

struct custodian *pool_usage_choose(struct custodian *pool, size_t excess_bytes) {
    for (struct custodian *at = pool;;) {
        struct custodian *chosen = choose_by(BY_COLD, at);
        if (chosen == NULL && is_mostly_shared(at, excess_bytes))
            chosen = choose_by(BY_SHARED, at);
        if (chosen == NULL)
            chosen = choose_by(BY_SOLE, at);
        if (chosen == NULL || chosen == at)
            return at;
        at = chosen;
    }
}

static void deduct(struct stake *stake, const struct stake *lost) {
    stake->first_bytes = size_sub_saturating(stake->first_bytes, lost->first_bytes);
    stake->sole_bytes = size_sub_saturating(stake->sole_bytes, lost->sole_bytes);
    stake->cold_bytes = size_sub_saturating(stake->cold_bytes, lost->cold_bytes);
}

void pool_usage_deduct(const struct custodian *pool, struct contender victim, struct stake lost) {
    if (!victim.is_family)
        deduct(&ledger_of(victim.custodian)->own_stake, &lost);
    for (struct custodian *at = victim.custodian; at != pool->parent; at = at->parent)
        deduct(&ledger_of(at)->family_stake, &lost);
}
