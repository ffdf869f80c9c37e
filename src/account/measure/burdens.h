/* burdens.h: measures calls (tree/sponsor.h) and parcels (tree/parcel.h), which are charged to the
 * guests that they come from.
 * - A full collection gives each call a mark phase after those of all live custodians. So that
 *   phase finds just what only calls reach.
 * - An audit cannot tell that, nor whether anyone refers to a parcel. It counts both as uncertain.
 */
#ifndef TALLY_ACCOUNT_MEASURE_BURDENS_H
#define TALLY_ACCOUNT_MEASURE_BURDENS_H

#include "account/measure/measure.h"
#include "account/tree/sponsor.h"

/* The steps of a full collection, in order. DOOMED is the phase of the doomed. The orphaned parcels
 * have the next, and the calls those after that. */
void burdens_await_parcels(struct trace *trace, struct link *parcels, uint32_t phase);
void burdens_await(struct accounts *accounts, struct trace *trace, uint32_t doomed);
void burdens_wake_parcel(struct trace *trace, value parcel);
void burdens_trace(struct accounts *accounts, struct trace *trace);
void burdens_charge(struct accounts *accounts, uint32_t doomed);
void burdens_release_parcels(struct trace *trace, struct link *parcels);

/* Shows TRACE the object and roots of CALL. */
void burdens_mark_call(const struct accounts *accounts, struct trace *trace,
                       struct custodian *call);

/* The same for PARCEL. */
void burdens_mark_parcel(struct trace *trace, value parcel);

/* What the latest full collection found for the calls that CUSTODIAN itself sponsors. */
size_t burdens_measured_bytes(const struct heap *heap, const struct custodian *custodian);

/* Ends the marking of an audit of TOP, and returns the most that TOP may hold with the calls that
 * it pays for. If that is within the audit's budget, it is complete. */
size_t burdens_audit(struct accounts *accounts, struct trace *trace, struct custodian *top);

#endif
