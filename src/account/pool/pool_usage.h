/* pool_usage.h: the steps of taking memory back from a pool. All but the choice are audits. */
#ifndef TALLY_ACCOUNT_POOL_POOL_USAGE_H
#define TALLY_ACCOUNT_POOL_POOL_USAGE_H

#include "account/limit/limit.h"
#include "account/measure/measure.h"

/* A custodian's own roots take its whole family with them. So among many small tenants, they are
 * not chosen for holding less than this part of what the family holds. */
#define POOL_SPARED_PART 16

/* A custodian's own roots, or those and all its descendants'. */
struct contender {
    struct custodian *custodian;
    bool is_family;
};

/* The runtime's own custodians work for their parent, and rank as its own roots do. */
static inline bool custodian_is_tenant(const struct custodian *custodian) {
    return custodian->guest.role == ROLE_ORDINARY;
}

/* The priority of PARENT's own roots. */
int64_t pool_own_priority(const struct custodian *parent);

/* Marks all that CUSTODIAN's own roots may reach. Needs measure_anchors. */
void pool_usage_mark(struct accounts *accounts, struct trace *trace, struct custodian *custodian);

/* Works out the stakes throughout POOL, counting REQUEST as the running custodian's. Returns
 * whether there is a full cache box in it. */
bool pool_usage_measure(struct accounts *accounts, struct custodian *pool, size_t request,
                        uint64_t now);

/* The custodian whose own roots most exceed their share, when POOL must lose EXCESS_BYTES. */
struct custodian *pool_usage_choose(struct custodian *pool, size_t excess_bytes);

/* Takes LOST off the stakes of VICTIM, and off those above it up to POOL's. */
void pool_usage_deduct(const struct custodian *pool, struct contender victim, struct stake lost);

/* cache.c */

struct emptying {
    size_t boxes;
    size_t freed_bytes;   /* as far as the holder's own roots can tell */
    size_t audited_bytes; /* the work that it took */
};

/* Empties the cache boxes that HOLDER reaches, coldest first, until WANTED_BYTES are freed. */
struct emptying cache_empty(struct accounts *accounts, struct contender holder, size_t wanted_bytes,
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

/* For the heap limit. False if it emptied caches. Otherwise *VICTIM is the root's child that must
 * go, or NULL if the root itself is at fault. */
bool pool_revoke_for_heap(struct accounts *accounts, struct shortage shortage,
                          struct custodian **victim);

/* After a full collection: takes a round from each pool that is over its size and has no such pool
 * inside it, at that pool's expense. Returns the last of them, or NULL. Many pools may each reach
 * most of the heap, so their sizes come out of *WORK_LEFT, and it stops when that is spent. */
struct custodian *pool_revoke_innermost(struct accounts *accounts, unsigned round,
                                        size_t *work_left);

#endif
