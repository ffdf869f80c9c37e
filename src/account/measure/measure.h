/* measure.h: finds out what custodians hold. It writes charges and estimates, and judges nobody.
 * - A full collection measures every custodian at once: see measure.c.
 * - An audit measures one family by marking from its roots. It moves and frees nothing. */
#ifndef TALLY_ACCOUNT_MEASURE_MEASURE_H
#define TALLY_ACCOUNT_MEASURE_MEASURE_H

#include "account/tree/ledger.h"
#include "gc/trace.h"

/* Shows the full collection TRACE every root, a custodian at a time, and sets the charges. Those
 * that it could not make exact are too low, and are flagged `needs_audit`. */
void measure_trace(struct accounts *accounts, struct trace *trace);

/* Once a full collection's charges are final, restarts every custodian's debt from zero, and works
 * out `own_bytes` and `overlap_bytes`. */
void measure_restart_ledgers(struct accounts *accounts);

/* Works out `is_anchored` throughout TOP's family. */
void measure_anchors(const struct accounts *accounts, struct custodian *top);

/* Shows TRACE the roots of CUSTODIAN itself: its fields, its resources, and the machine if it is
 * running. The second shows none of a burden's, as its callee does not pay for those. */
void measure_all_roots(const struct accounts *accounts, struct trace *trace,
                       struct custodian *custodian);
void measure_roots(const struct accounts *accounts, struct trace *trace,
                   struct custodian *custodian);

/* audit.c */

struct audit {
    size_t sure_bytes; /* that it certainly reaches */
    size_t most_bytes; /* with what ephemerons, wills, areas, parcels, calls and empty custodians */
    bool is_complete;  /* otherwise it stopped at its budget, and both figures may be too low */
};

struct audit audit_measure(struct accounts *accounts, struct custodian *top, size_t budget_bytes);

/* Marks exactly what TOP reaches, if there has just been a full collection. End it yourself. */
void audit_begin_exact(struct accounts *accounts, struct trace *trace, struct custodian *top);

/* Makes exact the charge of CUSTODIAN, which `needs_audit`, just after the full collection. */
void audit_settle_charge(struct accounts *accounts, struct custodian *custodian);

/* While the areas of TOP's family are exposed, they are no boundaries, so an audit enters them. */
void audit_expose_areas(struct custodian *top, bool is_exposed);

/* shared_charges.c */

/* Adds to the custodian of each of the first PHASE_COUNT phases what it reaches that was first
 * marked outside its family. False, with nothing added, if that takes too much memory or time.
 * Either way it notes its time in `sharing`, and who caused that in their dues. */
bool shared_charges_add(struct accounts *accounts, struct trace *trace, uint32_t phase_count);

/* For an audit whose phases are each their own family: divides what several of them reach in
 * proportion to the weights in their owners' ranks, and sets each rank's level. False, with the
 * levels undefined, if that takes too much memory or time. */
bool shared_charges_divide(struct trace *trace, uint32_t phase_count);

#endif
