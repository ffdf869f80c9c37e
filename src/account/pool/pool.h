/* pool.h: custodians that share scarce memory by priority and weight (Walfield and Brinkmann).
 * - A pool is watched as a limit is. When it is over, caches are emptied and it is measured again.
 *   Only a victim with no cache left is shut down.
 * - A tenant answers for all that it reaches. What several peers reach is divided among them by
 *   weight, so none answers for more than its charge, and the victim is always over its share.
 * - A custodian's own roots go only if the loss of all its descendants would not be enough. */
#ifndef TALLY_ACCOUNT_POOL_POOL_H
#define TALLY_ACCOUNT_POOL_POOL_H

#include "account/accounts.h"

/* Makes CUSTODIAN a pool of BYTES, unless it is a smaller one already. Does not collect. */
void pool_set_size(struct accounts *accounts, struct custodian *custodian, uint64_t bytes);

/* Records the priority and weight of CUSTODIAN, which has a parent. For fair_set_share. */
void pool_set_weight(struct accounts *accounts, struct custodian *custodian, int64_t priority,
                     double weight);

/* What CUSTODIAN could hold in all without losing any of it, by the figures to hand. Adds the
 * number of custodians that it looked at to *WORK. Does not collect. */
size_t availability_of(struct accounts *accounts, const struct custodian *custodian, size_t *work);

/* These come before availability_of. The first counts what others have in the nursery, and may
 * collect. It is true if what CUSTODIAN's ancestors keep themselves must be counted too. The second
 * does that, as an errand whose data is the custodian's value. */
bool availability_needs_audits(struct accounts *accounts, const struct custodian *custodian);
void availability_audit(struct accounts *accounts, void *custodian);

/* Changes whenever a figure may have, other than by allocation. */
uint64_t availability_version(const struct accounts *accounts);

/* May collect. */
value cache_box_new(struct accounts *accounts, value content);

/* BOX's content, or VALUE_ABSENT. NOW is on the monotonic clock. */
value cache_box_read(struct accounts *accounts, value box, uint64_t now);

#endif
