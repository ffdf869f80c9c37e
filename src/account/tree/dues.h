/* dues.h: each custodian's part in collector work that has not been done yet.
 * - Dues are weights, in bytes promoted or their worth. limit/billing.h shares time out by them.
 * - They are a custodian's own, without its descendants'. When it ends, or is used again for
 *   another evaluation, they pass to its parent. */
#ifndef TALLY_ACCOUNT_TREE_DUES_H
#define TALLY_ACCOUNT_TREE_DUES_H

#include "account/accounts.h"

struct dues {
    uint64_t bytes[DUE_KINDS];
    struct link link;    /* in the accounts' `promoters`, while DUE_MIDDLE is not 0 */
    uint64_t renewed_at; /* the first nursery segment of its present evaluation */
    bool has_any;        /* false only if all are 0 */
};

void dues_add(struct accounts *accounts, struct custodian *custodian, enum due due, uint64_t bytes);

/* For BYTES that CUSTODIAN has put outside the nursery. */
void dues_add_growth(struct accounts *accounts, struct custodian *custodian, uint64_t bytes);

/* Clears one, and returns what it was. */
uint64_t dues_take(struct accounts *accounts, struct custodian *custodian, enum due due);

void dues_pass_to_parent(struct accounts *accounts, struct custodian *custodian);

/* Who answers for nursery segment number SEGMENT, which HEIR filled or has inherited. */
struct custodian *dues_payer(struct custodian *heir, uint64_t segment);

#endif
