/* owner_sets.h: counts what Wick and Flatt call owner sets, which Tally's own accounting does
 * without.
 */
#ifndef TALLY_DEBUG_OWNER_SETS_H
#define TALLY_DEBUG_OWNER_SETS_H

#include "account/accounts.h"

/* Makes a full collection. Then counts the live custodians and, under `precise`, the distinct sets
 * of two or more that reach one object from their own roots. False if it is refused scratch memory,
 * which it takes in proportion to its time: the sum of what each custodian reaches. */
bool owner_sets_count(struct accounts *accounts, size_t *count);

#endif
