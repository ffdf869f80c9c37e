/* sponsor.h: makes a guest pay for work that it has asked another custodian to do.
 * - The work has a custodian of its own. Until that is shut down, its sponsor is billed for its CPU
 *   time too, and owns a sponsor record: an object that keeps the work's arguments, and is as large
 *   as the work's thread and custodian.
 * - A sponsor that is shut down passes its records up the tree, as far as sandboxes go. So a guest
 *   cannot get rid of one by ending an evaluation, or a sandbox of its own. */
#ifndef TALLY_ACCOUNT_TREE_SPONSOR_H
#define TALLY_ACCOUNT_TREE_SPONSOR_H

#include "account/accounts.h"

/* Has the running custodian sponsor WORK if it is a guest, or else its own sponsor if it has one.
 * BYTES is what the work costs before it has done anything. May collect; false if refused. */
bool sponsor_begin(struct accounts *accounts, struct custodian *work, value arguments,
                   size_t bytes);

/* For a custodian that is being shut down. */
void sponsor_end(struct accounts *accounts, struct custodian *work);

/* WORK's sponsor, or NULL. */
struct custodian *sponsor_of(const struct custodian *work);

#endif
