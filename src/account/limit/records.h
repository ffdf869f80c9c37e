/* records.h: the limits and requirements that measure a custodian, of which it may have any number.
 * - They are heap data, charged to that custodian.
 * - Those of one kind are a radix priority search tree (McCreight, 1985): each is tighter than
 * those below it, and the bits of its key lead to it. So to find one, or the tightest, or to add or
 *   remove one, takes no more steps than a key has bits.
 * - Which is tightest does not depend on the tree's shape, so they fire in a repeatable order. */
#ifndef TALLY_ACCOUNT_LIMIT_RECORDS_H
#define TALLY_ACCOUNT_LIMIT_RECORDS_H

#include "account/tree/ledger.h"

/* These go on from enum usage. */
enum { LIMIT_MEMORY = USAGE_KINDS, LIMIT_REQUIREMENT, LIMIT_SOFT, LIMIT_KINDS };

/* Both of these are vectors. */

struct limit {
    value header;
    value key; /* the number of the custodian that it stops; but see soft_key */
    value amount;
    value stop;     /* #f for the measured custodian, so that the record does not keep it alive */
    value below[2]; /* each may be #f */
};

/* A custodian's records of one kind. */
struct limit_set {
    value header;
    value next; /* of another kind, or #f */
    value kind;
    value tightest; /* or #f */
    value figure;   /* that broke it, if it is overdue; otherwise #f */
};

static inline struct limit *as_limit(value v) {
    return (struct limit *)as_vector(v);
}

static inline struct limit_set *as_limit_set(value v) {
    return (struct limit_set *)as_vector(v);
}

static inline int limit_set_kind(const struct limit_set *set) {
    return (int)fixnum_value(set->kind);
}

static inline uint64_t limit_amount(const struct limit *limit) {
    return (uint64_t)fixnum_value(limit->amount);
}

static inline struct custodian *limit_stop(struct custodian *measured, const struct limit *limit) {
    return limit->stop == VALUE_FALSE ? measured : as_custodian(limit->stop);
}

/* Whether RECORD, which may be #f, can do no more. */
static inline bool limit_is_spent(struct custodian *measured, value record) {
    return record != VALUE_FALSE && custodian_is_doomed(limit_stop(measured, as_limit(record)));
}

/* Each is #f if there is none: a struct limit_set, and a struct limit. */
value records_of_kind(const struct custodian *custodian, int kind);
value records_find(const struct custodian *custodian, int kind, uint64_t key);

/* Of two with the same kind and STOP, keeps the tighter. May collect, so the caller keeps
 * CUSTODIAN. False if refused. */
bool records_add(struct heap *heap, struct custodian *custodian, int kind, uint64_t amount,
                 struct custodian *stop);

void records_remove_tightest(struct heap *heap, value set);

/* The first drops a few spent records, from among the tightest, and the empty sets. The second
 * drops all that are spent, and polls. */
void records_trim(struct heap *heap, struct custodian *custodian);
void records_sweep(struct heap *heap, struct custodian *custodian);

#endif
