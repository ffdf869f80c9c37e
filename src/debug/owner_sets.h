/* owner_sets.h: counts what Wick and Flatt call owner sets, which Tally's own accounting does
 * without.
 */
#ifndef TALLY_DEBUG_OWNER_SETS_H
#define TALLY_DEBUG_OWNER_SETS_H

#include "account/accounts.h"

/* An errand's (account/survey.h), after a full collection. Sets the size_t at DATA to the number
 * of live custodians and, under `precise`, of distinct sets of two or more that reach one object
 * from their own roots. It is 0 if the asker has no room for the tables, which grow as the time
 * does: with the sum of what each custodian reaches. */
void owner_sets_count(struct accounts *accounts, void *data);

#endif
