/* pool.c: takes memory back from a pool that is over its size, in rounds.
 * - A round measures the pool once. It empties caches, or else evicts one tenant, but not both.
 * - No guest can make that a long stall. After a few rounds each does twice as much as the last,
 *   and a round that has audited much stops telling one contender's caches from another's. */
#include "account/pool/pool.h"

#include "account/pool/pool_usage.h"
#include "system/system.h"

#define CAREFUL_ROUNDS 8
/* Caches make this part of the pool free as well, or the next round would follow at once. */
#define SPARED_PART 16
/* One victim gives up this part of what is wanted before the choice is made again, if another
 * could be next. */
#define VICTIM_PART 4
#define MOST_AUDITS_OF_POOL 8
/* However heavy its children, a custodian's own threads weigh this part of the heaviest. */
#define LEAST_OWN_PART 100

void pool_set_size(struct accounts *accounts, struct custodian *custodian, uint64_t bytes) {
    if (accounts->policy == POLICY_OFF || custodian_is_doomed(custodian))
        return;
    ledger_of(custodian)->pool_bytes =
        size_min(ledger_of(custodian)->pool_bytes, size_min(bytes, FIXNUM_MAX));
    accounts->has_pools = true;
    limits_apply_new_bound(accounts, custodian);
}

void pool_set_weight(struct accounts *accounts, struct custodian *custodian, int64_t priority,
                     double weight) {
    assert(custodian->parent != NULL && weight > 0);
    struct custodian *above = custodian->parent;
    bool was_heaviest = custodian->weight / LEAST_OWN_PART >= above->own_weight;
    custodian->priority = priority;
    custodian->weight = weight;
    accounts->has_weights = true;
    accounts->changes++;
    if (was_heaviest) {
        LIST_EACH (link, &custodian->parent->children)
            if (custodian_of_sibling(link)->weight > weight)
                weight = custodian_of_sibling(link)->weight;
        above->own_weight = 1;
    }
    if (weight / LEAST_OWN_PART > above->own_weight)
        above->own_weight = weight / LEAST_OWN_PART;
}

struct round {
    struct accounts *accounts;
    struct custodian *pool;
    uint64_t now;
    size_t excess_bytes, wanted_bytes;
    size_t freed_bytes, audit_bytes_left;
    size_t haste; /* 1 at first; how many tenants it may evict */
    bool has_caches, has_emptied;
};

static struct round begin_round(struct accounts *accounts, struct custodian *pool, size_t size,
                                struct shortage shortage) {
    assert(shortage.bytes > size && shortage.round != 0);
    size_t doublings =
        size_min(size_sub_saturating(shortage.round, CAREFUL_ROUNDS), POOL_MOST_ROUNDS);
    struct round round = {.accounts = accounts,
                          .pool = pool,
                          .now = system_nanoseconds(),
                          .excess_bytes = shortage.bytes - size,
                          .haste = (size_t)1 << doublings};
    round.wanted_bytes = round.excess_bytes + (size / SPARED_PART << size_min(doublings, 4)) + 1;
    round.has_caches = pool_usage_measure(accounts, pool, shortage.request_bytes, round.now);
    round.audit_bytes_left = MOST_AUDITS_OF_POOL * ledger_of(pool)->family_stake.first_bytes;
    return round;
}

static struct emptying take_caches(struct round *round, struct contender holder, size_t bytes,
                                   bool only_cold) {
    struct emptying done = cache_empty(round->accounts, holder, bytes, only_cold, round->now);
    round->audit_bytes_left = size_sub_saturating(round->audit_bytes_left, done.audited_bytes);
    round->freed_bytes += done.freed_bytes;
    round->has_emptied |= done.boxes != 0;
    /* Stopping short means that the cold is all gone. */
    size_t cold_bytes = ledger_of(holder.custodian)->own_stake.cold_bytes;
    if (done.freed_bytes >= bytes)
        cold_bytes = size_min(cold_bytes, done.freed_bytes);
    pool_usage_deduct(
        round->pool, holder,
        (struct stake){done.freed_bytes, done.freed_bytes, only_cold ? cold_bytes : 0});
    return done;
}

/* Whether it is worth choosing again. */
static bool take_own_caches(struct round *round, struct custodian *victim) {
    size_t cold_bytes = ledger_of(victim)->own_stake.cold_bytes;
    size_t bytes = round->wanted_bytes - round->freed_bytes;
    bool has_cold = cold_bytes != 0;
    if (!has_cold || cold_bytes < ledger_of(round->pool)->family_stake.cold_bytes)
        bytes = size_min(bytes, round->wanted_bytes / VICTIM_PART + 1);
    return take_caches(round, (struct contender){victim, false}, bytes, has_cold).boxes != 0 ||
           has_cold;
}

/* Who must go if VICTIM does. An evaluation takes its sandbox along, as at a memory limit. Under
 * the heap limit, the root's children live and die whole. */
static struct custodian *whole_of(const struct custodian *pool, struct custodian *victim,
                                  bool is_heap) {
    if (victim != pool && victim->parent == victim->sandbox)
        victim = victim->parent;
    while (is_heap && victim != pool && victim->parent != pool)
        victim = victim->parent;
    return victim;
}

/* Empties caches until the victim has none. Returns that one, or NULL if the round is over. */
static struct custodian *next_victim(struct round *round, bool is_heap) {
    while (round->freed_bytes < round->wanted_bytes) {
        size_t excess_bytes = size_sub_saturating(round->excess_bytes, round->freed_bytes);
        struct custodian *victim = pool_usage_choose(round->pool, excess_bytes);
        if (round->has_caches && round->audit_bytes_left == 0) {
            struct contender all = {round->pool, true};
            if (take_caches(round, all, round->wanted_bytes - round->freed_bytes, false).boxes != 0)
                return NULL;
            round->has_caches = false;
        }
        if (round->has_caches && take_own_caches(round, victim))
            continue;
        if (excess_bytes == 0 || (round->has_emptied && round->haste == 1))
            return NULL;
        victim = whole_of(round->pool, victim, is_heap);
        /* Its descendants would die with it, so their caches go first too. */
        if (round->has_caches && !list_is_empty(&victim->children) &&
            take_caches(round, (struct contender){victim, true},
                        round->wanted_bytes - round->freed_bytes, false)
                    .boxes != 0)
            return NULL;
        return remote_press(round->accounts, victim, PRESSURE_EMPTY_CACHES) == 0 ? victim : NULL;
    }
    return NULL;
}

static void evict(struct round *round, struct custodian *victim) {
    struct stake stake = ledger_of(victim)->family_stake;
    victim->fired_limit = ledger_of(round->pool)->pool_bytes;
    victim->fired_at = stake.first_bytes;
    if (round->accounts->policy == POLICY_PRECISE)
        custodian_note_peak(victim, stake.first_bytes);
    round->freed_bytes += stake.sole_bytes;
    pool_usage_deduct(round->pool, (struct contender){victim, true}, stake);
    custodian_doom(round->accounts, victim, SHUTDOWN_EVICTED);
}

void pool_revoke(struct accounts *accounts, struct custodian *pool, struct shortage shortage) {
    struct round round = begin_round(accounts, pool, ledger_of(pool)->pool_bytes, shortage);
    for (size_t evicted = 0; evicted < round.haste && !custodian_is_doomed(pool); evicted++) {
        struct custodian *victim = next_victim(&round, false);
        if (victim == NULL)
            break;
        evict(&round, victim);
    }
    if (round.has_emptied)
        heap_expect_garbage(accounts->heap, round.freed_bytes, 0);
}

bool pool_revoke_for_heap(struct accounts *accounts, struct shortage shortage,
                          struct custodian **victim) {
    size_t size = heap_known_limit_bytes(accounts->heap);
    struct round round = begin_round(accounts, accounts->root, size, shortage);
    struct custodian *chosen = next_victim(&round, true);
    *victim = chosen != accounts->root && accounts->policy != POLICY_OFF ? chosen : NULL;
    return chosen != NULL && (*victim != NULL || !round.has_emptied);
}

struct custodian *pool_revoke_innermost(struct accounts *accounts, unsigned round,
                                        size_t *work_left) {
    struct custodian *root = accounts->root, *last = NULL;
    for (struct custodian *at = custodian_first_up(root); at != NULL && *work_left != 0;
         at = custodian_next_up(root, at)) {
        if (at->charge_bytes <= ledger_of(at)->pool_bytes || custodian_is_doomed(at) ||
            custodian_contains(at, last))
            continue;
        uint64_t start = system_cpu_nanoseconds();
        *work_left = size_sub_saturating(*work_left, at->charge_bytes);
        pool_revoke(accounts, at, (struct shortage){at->charge_bytes, 0, round});
        limits_bill(accounts, at, system_cpu_nanoseconds() - start);
        last = at;
    }
    return last;
}
