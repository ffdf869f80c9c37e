/* pool_usage.h: the steps of taking memory back from a pool.
 * A custodian's own roots include those of its helpers: the descendants that the runtime makes for
 * it, which cannot be evicted without it. The other children of it and of them are its contenders.
 * All of one round goes by one snapshot, in the main lane. */
#ifndef TALLY_ACCOUNT_POOL_POOL_USAGE_H
#define TALLY_ACCOUNT_POOL_POOL_USAGE_H

#include "account/limit/limit.h"
#include "account/measure/measure.h"

/* A custodian's own roots, or those and all its descendants'. */
struct holder {
    struct custodian *custodian;
    bool is_family;
};

/* An evaluation takes its sandbox along, as at a memory limit. */
static inline bool custodian_is_helper(const struct heap *heap, const struct custodian *custodian) {
    return custodian->guest.role != ROLE_CALL &&
           (custodian->guest.role != ROLE_ORDINARY ||
            seen_parent(heap, custodian) == SEEN(heap_view(heap), custodian->sandbox));
}

/* Any other contender is a call, which ranks with the highest and heaviest tenant. */
static inline bool custodian_is_tenant(const struct custodian *custodian) {
    return custodian->guest.role == ROLE_ORDINARY;
}

/* pool_usage.c */

/* Walks over TOP, its helpers and its contenders, parents first, and ends with NULL. */
struct custodian *pool_usage_next(const struct heap *heap, const struct custodian *top,
                                  struct custodian *at);

void pool_usage_begin_audit(struct accounts *accounts, struct trace *trace, size_t budget_bytes);

/* Marks all that HOLDER may reach. Needs measure_anchors. */
void pool_usage_mark(struct accounts *accounts, struct trace *trace, struct holder holder);

/* What HOLDER reaches, by an audit that stops soon after BUDGET_BYTES. Needs measure_anchors. */
size_t pool_usage_of(struct accounts *accounts, struct holder holder, size_t budget_bytes);

/* Works out the stakes throughout POOL, counting REQUEST as the running custodian's. Returns
 * whether there is a full cache box in it. */
bool pool_usage_measure(struct accounts *accounts, struct custodian *pool, size_t request,
                        uint64_t now);

/* ranking.c */

/* What the audits of one round have in common. Once their budget is spent, the stakes stand in for
 * them: those give what several reach to just one, which is never more than its charge either. */
struct auditor {
    struct accounts *accounts;
    size_t request_bytes; /* that the running custodian is about to allocate */
    size_t bytes_left;
};

/* The contenders of `top` that hold anything, in order: the last gives way first. They are the
 * owners of a stretch of the accounts' mark phases, which has room for every custodian. */
struct ranking {
    struct heap *heap;
    struct custodian *top;
    struct mark_phase *entries;
    size_t count;
};

static inline struct rank *ranking_at(const struct ranking *ranking, size_t index) {
    return &ledger_of(ranking->entries[index].owner)->rank;
}

/* Ranks by priority, and then by stake for weight. BY_COLD counts only cold bytes, and has TOP
 * itself as one more entry, for its own roots. */
struct ranking ranking_make(struct heap *heap, struct custodian *top, struct mark_phase *room,
                            bool by_cold);

/* The index of the first entry that has the priority of the last. */
size_t ranking_first_peer(const struct ranking *ranking);

/* Sets each entry's `bytes` to what TOP's family would be rid of without it, once those after it
 * are gone. Returns their sum. */
size_t ranking_weigh(struct auditor *auditor, struct ranking *ranking);

/* Ranks the peers from FIRST again, with what several of them reach divided by weight. */
void ranking_divide(struct auditor *auditor, struct ranking *ranking, size_t first);

/* The level to which the peers from FIRST must come down, to lose BYTES among them. */
double ranking_fair_level(const struct ranking *ranking, size_t first, size_t bytes);

/* cache.c */

struct emptying {
    size_t boxes;
    size_t freed_bytes;   /* as far as the holder's own roots can tell */
    size_t audited_bytes; /* the work that it took */
};

/* Empties the cache boxes that HOLDER reaches, coldest first, until WANTED_BYTES are freed. */
struct emptying cache_empty(struct accounts *accounts, struct holder holder, size_t wanted_bytes,
                            bool only_cold, uint64_t now);

/* pool.c. Each takes one round of memory back, after which the pool must be measured again. */

/* A pool, or the heap, that holds too much. */
struct shortage {
    size_t bytes;         /* that it holds, with the request */
    size_t request_bytes; /* that the running custodian is about to allocate */
    unsigned round;       /* from 1. Later rounds for one shortage take more at a time */
};

#define POOL_MOST_ROUNDS 32

void pool_revoke(struct accounts *accounts, struct custodian *pool, struct shortage shortage);

/* For the heap limit. *VICTIM is the root's child with the largest charge, or NULL if the root
 * holds more. False if it took anything back. Otherwise the root is at fault, and *VICTIM is NULL.
 */
bool pool_revoke_for_heap(struct accounts *accounts, struct shortage shortage,
                          struct custodian **victim);

/* After a full collection: takes a round from each pool that is over its size and has no such pool
 * inside it, at that pool's expense. Returns the last of them, or NULL. Many pools may each reach
 * most of the heap, so their sizes come out of *WORK_LEFT, and it stops when that is spent. */
struct custodian *pool_revoke_innermost(struct accounts *accounts, unsigned round,
                                        size_t *work_left);

#endif
