/* billing.h: who pays for the collector's time.
 * Collecting happens in the time of whoever is running, who is seldom its cause. So the work is
 * done under a bill, which takes its time off that slice and passes it on.
 * - A bill covers all that is done while it is open, by whatever route, except for what is billed
 *   meanwhile. So bills nest, and no time is billed twice.
 * - Work that comes of growth is shared out by dues, never at more than the usual price of a byte.
 *   So whoever brings work forward makes it no dearer for the others.
 * - What has no cause counts in the root's total, and delays nobody's turn. */
#ifndef TALLY_ACCOUNT_LIMIT_BILLING_H
#define TALLY_ACCOUNT_LIMIT_BILLING_H

#include "account/accounts.h"

struct bill {
    /* Pays for what no dues cover. With NULL, collections are shared out among all promoters. */
    struct custodian *payer;
    /* If not 0, the payer's family shares by its dues, of which this many usually lead to the work.
     */
    size_t growth_bytes;
    size_t request_bytes; /* that the running custodian is about to add to those dues */
    bool is_untimed;      /* it names the cause, but the time stays in the running slice */

    struct bill *outer;
    uint64_t start;
};

/* The payer must stay in the tree, or be rooted, until the bill is closed. Closing may doom. */
void billing_open(struct accounts *accounts, struct bill *bill);
void billing_close(struct accounts *accounts, struct bill *bill);

/* The bill for measuring CUSTODIAN because it has grown, which usually takes USUAL_BYTES. */
struct bill billing_for_growth(struct custodian *custodian, size_t request_bytes,
                               size_t usual_bytes);

/* The bill for keeping CUSTODIAN's bounds, or the heap limit, before REQUEST_BYTES are allocated.
 */
struct bill billing_for_bounds(struct custodian *custodian, size_t request_bytes);
struct bill billing_for_heap(const struct accounts *accounts, size_t request_bytes);

/* The bill for shutting down the next doomed family, and for the garbage that it leaves. */
struct bill billing_for_shutdown(struct accounts *accounts);

/* A middle or full collection has taken NANOSECONDS, where INTERVAL_BYTES of promotion usually lead
 * to one. A bill is open. */
void billing_collected(struct accounts *accounts, enum collection kind, uint64_t nanoseconds,
                       size_t interval_bytes);

/* Bills for what sharing has cost the open collection, if that is much. So a limit on CPU time ends
 * those who would have it audit for ever. */
void billing_sharing_so_far(struct accounts *accounts);

/* The governor's `hastened` and `overhead`, and the part of its `promoted` that bills HEIR. */
void billing_hastened(struct governor *governor, enum collection kind, size_t bytes);
void billing_overhead(struct governor *governor, uint64_t nanoseconds);
void billing_promoted(struct accounts *accounts, struct custodian *heir,
                      const struct survivors *survivors);

/* What the running custodian's turn counts as beyond its own time and what it lent: a little of its
 * bills for the slices that were nobody's turn. Call it once for each turn. */
uint64_t billing_instalment(struct accounts *accounts, uint64_t turn_nanoseconds);

#endif
