/* calls.h: stops the calls (tree/sponsor.h) that there is no room for, so that no callee is. */
#ifndef TALLY_ACCOUNT_LIMIT_CALLS_H
#define TALLY_ACCOUNT_LIMIT_CALLS_H

#include "account/tree/sponsor.h"

/* Stops other guests' evaluations in SANDBOX until it is within its limit with the rest, a guest at
 * a time and the heaviest first. REQUEST_BYTES are wanted by the running one. May collect. */
void calls_keep_within(struct accounts *accounts, struct custodian *sandbox, size_t request_bytes);

/* The same for every sandbox, just after a full collection. Payers are let off what is stopped. */
void calls_check_all(struct accounts *accounts);

/* For a heap that is over its limit, just after a full collection. Gives up some of the orphans,
 * and returns true, if together they hold at least LEAST_BYTES. */
bool calls_shed_orphans(struct accounts *accounts, size_t least_bytes);

#endif
