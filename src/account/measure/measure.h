/* measure.h: finds out what custodians hold. It writes charges and estimates, and judges nobody.
 * - A full collection measures every custodian at once: see measure.c.
 * - An audit measures one family by marking from its roots. It moves and frees nothing. */
#ifndef TALLY_ACCOUNT_MEASURE_MEASURE_H
#define TALLY_ACCOUNT_MEASURE_MEASURE_H

#include "account/tree/ledger.h"
#include "gc/trace.h"

/* The steps of a full collection, in order: see struct governor. */

/* Shows TRACE every root, a custodian at a time, and works out the charges. */
void measure_trace(struct accounts *accounts, struct trace *trace);
void measure_rescued(struct governor *governor, void *reader, size_t bytes);
/* Takes the custodians and parcels that nothing keeps out of the tree, and sets the charges,
 * estimates and peaks that are exact. */
void measure_release(struct accounts *accounts, struct trace *trace);
/* Sets the rest, for which the side tables were not enough, by an audit each. Calls ON_AUDIT after
 * each. */
void measure_conclude(struct accounts *accounts, void (*on_audit)(struct accounts *accounts));
/* Once the dead are freed: works out `own_bytes` and `overlap_bytes`. */
void measure_overlaps(struct accounts *accounts);

/* LEDGER's family was found to hold BYTES, when its figures were ESTIMATE_BYTES and DEBT_BYTES. */
void measure_set_estimate(struct accounts *accounts, struct ledger *ledger, size_t bytes,
                          size_t estimate_bytes, size_t debt_bytes);

/* The rest are for a survey that has a snapshot, and go by that. */

static inline bool measure_is_anchored(const struct accounts *accounts,
                                       const struct custodian *custodian) {
    return ledger_of(custodian)->is_anchored[accounts->heap->lane->index];
}

/* Whether CUSTODIAN was running, and so had the machine. */
static inline bool measure_was_running(const struct accounts *accounts,
                                       const struct custodian *custodian) {
    return custodian == SEEN(heap_view(accounts->heap), accounts->running);
}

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
    size_t sure_bytes;   /* that it certainly reaches */
    size_t likely_bytes; /* with what it has offered to others, who may have dropped it */
    size_t most_bytes; /* with what ephemerons, wills, areas, parcels, calls and empty custodians */
    bool is_complete;  /* otherwise it stopped at its budget, and both figures may be too low */
};

struct audit audit_measure(struct accounts *accounts, struct custodian *top, size_t budget_bytes);

/* Marks exactly what TOP reaches, if there has just been a full collection. End it yourself. */
void audit_begin_exact(struct accounts *accounts, struct trace *trace, struct custodian *top);

/* As trace_end_audit, and tells the observer that TOP holds BYTES. */
void audit_end(struct accounts *accounts, struct trace *trace, struct custodian *top, size_t bytes);

/* While the areas of TOP's family are exposed, they are no boundaries, so TRACE enters them. */
void audit_expose_areas(struct trace *trace, struct custodian *top, bool is_exposed);

/* What a collection has spent on the sharing among one guest's descendants, in its lane's units of
 * work. Their phases are consecutive, so one of these serves for each guest in turn. */
struct sharing_ration {
    uint64_t least_work; /* a guest gets this, and more by its size */
    const struct custodian *guest;
    uint64_t start_work;
    unsigned exempt_count; /* measured past the ration, for their limits or pools */
    bool was_behind;       /* it still had some to measure for an earlier collection */
};

/* Whether the open collection should work out what the owner of PHASE shares. If that is inside a
 * guest that has had its part of a sliced one, it is left `is_unmeasured` instead. The guest then
 * waits while it is audited, and the collection need not. */
bool measure_is_within_ration(struct accounts *accounts, struct sharing_ration *ration,
                              struct mark_phase *phase);

/* shared_charges.c */

/* Adds to the charge of each of the first PHASE_COUNT phases what its family reaches that was first
 * marked outside its family, and clears its `has_cross_edges`; or does neither, if that takes too
 * much memory.
 * Either way it notes its time in `sharing`, and who caused that in their dues. */
void shared_charges_add(struct accounts *accounts, struct trace *trace, uint32_t phase_count);

/* For an audit whose phases are each their own family: divides what several of them reach in
 * proportion to the weights in their owners' ranks, and sets each rank's level. False, with the
 * levels undefined, if that takes too much memory or time. */
bool shared_charges_divide(struct trace *trace, uint32_t phase_count);

#endif
