/* lease_parent.h: a maker's side of its isolates' leases: it bills for them, and sets their bounds.
 */
#ifndef TALLY_ISOLATE_LEASE_PARENT_H
#define TALLY_ISOLATE_LEASE_PARENT_H

#include "isolate/external_charge.h"
#include "isolate/lease.h"

/* Its custodian; once that has been shut down, the nearest ancestor that has not, or NULL. */
static inline struct custodian *lease_payer(const struct lease *lease) {
    return lease->charge->resource.custodian;
}

/* Acts on every report. Between slices. May collect. */
void lease_parent_attend(struct vm *vm);

/* None of the rest collects. */

/* As in struct isolate_hooks. */
size_t lease_parent_press(struct accounts *accounts, struct custodian *top, enum pressure pressure);
void lease_parent_review(struct accounts *accounts);
void lease_parent_make_way(struct accounts *accounts, size_t bytes);

/* Has lease_parent_attend look at LEASE, though its isolate has not woken this VM. */
void lease_parent_look_soon(struct vm *vm, struct lease *lease);

/* Shares out afresh what the limits leave, if the running custodian takes BYTES first. */
void lease_parent_grant_all(struct vm *vm, size_t bytes);

/* Charges LEASE's payer for what has been reported. */
void lease_parent_bill(struct vm *vm, struct lease *lease);

#endif
