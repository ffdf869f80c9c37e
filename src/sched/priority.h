/* priority.h: the fair scheduler's part for a custodian that has given its children shares.
 * - Each priority is a level with a virtual time of its own. The highest level that can run has its
 *   contenders in the custodian's `share`, beside its own threads. The others wait whole.
 * - A level's members keep it alive, and it is in use only while one of them can run. */
#ifndef TALLY_SCHED_PRIORITY_H
#define TALLY_SCHED_PRIORITY_H

#include "account/accounts.h"
#include "sched/entity.h"

/* Gives CHILD, which is alive and has a parent, its share of CPU and memory. WEIGHT is positive and
 * finite. May collect, and changes nothing if it is refused memory. */
bool priority_set_share(struct accounts *accounts, struct custodian *child, int64_t priority,
                        double weight);

/* Moves CHILD, which works for its parent, up to the level that its parent's threads are in. */
void priority_keep_up(struct accounts *accounts, struct custodian *child);

/* For fair.c: CHILD can now run; can no longer; has used AMOUNT. */
void priority_enter(struct custodian *child);
void priority_leave(struct custodian *child);
void priority_charge(struct custodian *child, uint64_t amount);

#endif
