/* ranking.c: puts a custodian's contenders in the order in which they give way.
 * That is Walfield and Brinkmann's Algorithm 1: the lowest priority first, and there the most bytes
 * for its weight. Their paper has no data in common. Here that is divided by weight. */
#include "account/pool/pool_usage.h"

#include <math.h>

/* Peers' weights are scaled to lie about 1, and within this factor of it, so that levels and sums
 * of weights are finite. */
#define WIDEST_WEIGHT 1e285

static int compare_ranks(const void *a, const void *b) {
    const struct custodian *first = ((const struct mark_phase *)a)->owner,
                           *second = ((const struct mark_phase *)b)->owner;
    const struct rank *left = &ledger_of(first)->rank, *right = &ledger_of(second)->rank;
    if (left->priority != right->priority)
        return left->priority > right->priority ? -1 : 1;
    if (left->level != right->level)
        return left->level < right->level ? -1 : 1;
    return first->number > second->number ? -1 : first->number < second->number;
}

static void sort_from(struct ranking *ranking, size_t first) {
    large_table_sort(ranking->heap->lane, ranking->entries + first, ranking->count - first,
                     sizeof *ranking->entries, compare_ranks);
}

size_t ranking_first_peer(const struct ranking *ranking) {
    assert(ranking->count != 0);
    size_t first = ranking->count - 1;
    while (first != 0 &&
           ranking_at(ranking, first - 1)->priority == ranking_at(ranking, first)->priority) {
        first--;
        heap_poll(ranking->heap, 1);
    }
    return first;
}

/* The share of the tenant that ranks highest among TOP's contenders. */
static struct rank highest_share(const struct heap *heap, struct custodian *top) {
    struct rank highest = {.priority = INT64_MIN};
    for (struct custodian *at = top; (at = pool_usage_next(heap, top, at)) != NULL;)
        if (!seen_is_doomed(heap, at) && !custodian_is_helper(heap, at) &&
            custodian_is_tenant(at) &&
            (at->priority > highest.priority ||
             (at->priority == highest.priority && at->weight > highest.weight)))
            highest = (struct rank){.priority = at->priority, .weight = at->weight};
    return highest.weight != 0 ? highest : (struct rank){.weight = 1};
}

static void enter(struct ranking *ranking, struct custodian *custodian, struct rank share,
                  size_t bytes) {
    if (bytes == 0)
        return;
    ledger_of(custodian)->rank = share;
    ranking->entries[ranking->count++] = (struct mark_phase){.owner = custodian, .bytes = bytes};
}

static void set_levels(struct ranking *ranking, size_t first) {
    double heaviest = 0, lightest = INFINITY;
    for (size_t i = first; i < ranking->count; i++, heap_poll(ranking->heap, 1)) {
        heaviest = fmax(heaviest, ranking_at(ranking, i)->weight);
        lightest = fmin(lightest, ranking_at(ranking, i)->weight);
    }
    double middle = sqrt(heaviest) * sqrt(lightest);
    for (size_t i = first; i < ranking->count; i++, heap_poll(ranking->heap, 1)) {
        struct rank *rank = ranking_at(ranking, i);
        rank->weight = fmin(fmax(rank->weight / middle, 1 / WIDEST_WEIGHT), WIDEST_WEIGHT);
        rank->level = (double)ranking->entries[i].bytes / rank->weight;
    }
    sort_from(ranking, first);
}

struct ranking ranking_make(struct heap *heap, struct custodian *top, struct mark_phase *room,
                            bool by_cold) {
    struct ranking ranking = {heap, top, room, 0};
    struct rank highest = highest_share(heap, top);
    if (by_cold)
        enter(&ranking, top, (struct rank){.priority = highest.priority, .weight = top->own_weight},
              ledger_of(top)->own_stake.cold_bytes);
    for (struct custodian *at = top; (at = pool_usage_next(heap, top, at)) != NULL;) {
        const struct stake *stake = &ledger_of(at)->family_stake;
        struct rank share = {.priority = at->priority, .weight = at->weight};
        if (!seen_is_doomed(heap, at) && !custodian_is_helper(heap, at))
            enter(&ranking, at, custodian_is_tenant(at) ? share : highest,
                  by_cold ? stake->cold_bytes : stake->bytes);
    }
    sort_from(&ranking, 0);
    for (struct ranking rest = ranking; rest.count != 0;) {
        size_t first = ranking_first_peer(&rest);
        set_levels(&rest, first);
        rest.count = first;
    }
    return ranking;
}

/* Marks CONTENDER's family, and returns how much that added, with the request if it is theirs. */
static size_t mark_contender(struct auditor *auditor, struct trace *trace,
                             struct custodian *contender) {
    size_t before = trace->bytes;
    pool_usage_mark(auditor->accounts, trace, (struct holder){contender, true});
    bool is_asking = custodian_contains(contender, accounts_asker(auditor->accounts)) &&
                     !accounts_asker_is_doomed(auditor->accounts);
    return trace->bytes - before + (is_asking ? auditor->request_bytes : 0);
}

static void end_audit(struct auditor *auditor, struct trace *trace) {
    trace_end_audit(trace);
    auditor->bytes_left = size_sub_saturating(auditor->bytes_left, trace->bytes);
}

size_t ranking_weigh(struct auditor *auditor, struct ranking *ranking) {
    struct mark_phase *entries = ranking->entries;
    if (ranking->count != 0 && auditor->bytes_left != 0) {
        struct trace trace;
        pool_usage_begin_audit(auditor->accounts, &trace, SIZE_MAX);
        pool_usage_mark(auditor->accounts, &trace, (struct holder){ranking->top, false});
        for (size_t i = 0; i < ranking->count; i++)
            entries[i].bytes = mark_contender(auditor, &trace, entries[i].owner);
        end_audit(auditor, &trace);
    }
    size_t sum = 0;
    for (size_t i = 0; i < ranking->count; i++)
        sum += entries[i].bytes;
    return sum;
}

/* Audits the COUNT PEERS, each in a phase of its own, and sets their levels. Without side tables,
 * each answers for what it is first to reach. */
static void audit_peers(struct auditor *auditor, struct mark_phase *peers, uint32_t count) {
    struct accounts *accounts = auditor->accounts;
    for (uint32_t i = 0; i < count; i++)
        peers[i] = (struct mark_phase){.owner = peers[i].owner, .first = i};
    struct trace trace;
    pool_usage_begin_audit(accounts, &trace, SIZE_MAX);
    trace.phases = peers;
    trace.side.is_wanted = true;
    if (!accounts->forgoes_side_tables)
        trace.side.budget_bytes = size_max(heap_bytes_in_use(accounts->heap) / 4, 4 * MIB);
    for (uint32_t i = 0; i < count; i++) {
        trace_enter_phase(&trace, i);
        peers[i].bytes = mark_contender(auditor, &trace, peers[i].owner);
    }
    if (!shared_charges_divide(&trace, count)) {
        for (uint32_t i = 0; i < count; i++) {
            struct rank *rank = &ledger_of(peers[i].owner)->rank;
            rank->level = (double)peers[i].bytes / rank->weight;
        }
    }
    end_audit(auditor, &trace);
}

void ranking_divide(struct auditor *auditor, struct ranking *ranking, size_t first) {
    if (ranking->count - first > 1 && auditor->bytes_left != 0) {
        audit_peers(auditor, ranking->entries + first, (uint32_t)(ranking->count - first));
        sort_from(ranking, first);
        auditor->bytes_left = size_max(auditor->bytes_left, 1); /* the two belong together */
        ranking_weigh(auditor, ranking);
    }
    double weight = 0;
    for (size_t i = first; i < ranking->count; i++, heap_poll(ranking->heap, 1)) {
        ranking_at(ranking, i)->weight_before = weight;
        weight += ranking_at(ranking, i)->weight;
    }
}

double ranking_fair_level(const struct ranking *ranking, size_t first, size_t bytes) {
    double held = 0, weight = 0;
    for (size_t i = ranking->count; i-- > first; heap_poll(ranking->heap, 1)) {
        const struct rank *rank = ranking_at(ranking, i);
        held += rank->level * rank->weight;
        weight += rank->weight;
        double level = (held - (double)bytes) / weight;
        if (level >= (i == first ? 0 : ranking_at(ranking, i - 1)->level))
            return level;
    }
    return 0;
}
