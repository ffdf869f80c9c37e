#include "account/measure/burdens.h"

#include "account/tree/parcel.h"

void burdens_await_parcels(struct trace *trace, struct link *parcels, uint32_t phase) {
    SEEN_EACH (link, trace->heap, parcels) {
        parcel_of_link(link)->phase = phase;
        parcel_of_link(link)->is_billed = false;
        trace_await(trace, object_value(parcel_of_link(link)), true);
    }
}

/* Walks over the calls that were burdens. */
#define EACH_BURDEN(call, accounts)                                                   \
    SEEN_EACH (call##_link, (accounts)->heap, &(accounts)->calls)                     \
        for (struct custodian * (call) = sponsor_call_of_link(call##_link);           \
             (call) != NULL && sponsor_was_burden(heap_view((accounts)->heap), call); \
             (call) = NULL)

void burdens_await(struct accounts *accounts, struct trace *trace, uint32_t doomed) {
    const struct heap *heap = accounts->heap;
    uint32_t phase = doomed + 1;
    trace->phases[phase] = (struct mark_phase){0};
    burdens_await_parcels(trace, &accounts->orphans.parcels, phase);
    EACH_BURDEN (call, accounts) {
        const struct snapshot *view = heap_view(heap);
        trace->phases[++phase] = (struct mark_phase){
            .owner = sponsor_seen_of(view, sponsor_first_seen_call(view, call))};
        ledger_of(call)->burden_phase = phase;
        SEEN_EACH (area, heap, &call->areas)
            area_of_link(area)->phase = phase;
    }
}

void burdens_mark_parcel(struct trace *trace, value parcel) {
    trace_claim(trace, parcel);
    trace_fields(trace, parcel);
}

void burdens_wake_parcel(struct trace *trace, value parcel) {
    as_parcel(parcel)->is_billed = trace->stage == TRACE_MEASURING;
    trace_enter_phase(trace, as_parcel(parcel)->phase);
    burdens_mark_parcel(trace, parcel);
}

void burdens_mark_call(const struct accounts *accounts, struct trace *trace,
                       struct custodian *call) {
    trace_claim(trace, object_value(call));
    measure_all_roots(accounts, trace, call);
}

/* What others keep through ephemerons, charged boxes and parcels is not only a call's either. */
void burdens_trace(struct accounts *accounts, struct trace *trace) {
    if (!seen_is_empty(accounts->heap, &accounts->calls))
        trace_resolve(trace);
    EACH_BURDEN (call, accounts) {
        trace_enter_phase(trace, ledger_of(call)->burden_phase);
        burdens_mark_call(accounts, trace, call);
    }
}

static void charge(struct accounts *accounts, struct custodian *payer, size_t bytes) {
    ledger_of(payer)->burden_bytes += bytes;
    if (!seen_is_doomed(accounts->heap, payer))
        accounts->phases_in_use[ledger_of(payer)->phase].charge_bytes += bytes;
}

void burdens_charge(struct accounts *accounts, uint32_t doomed) {
    const struct snapshot *view = heap_view(accounts->heap);
    size_t orphan_bytes = 0;
    EACH_BURDEN (call, accounts) {
        if (accounts->policy == POLICY_OFF)
            continue;
        size_t bytes = accounts->phases_in_use[ledger_of(call)->burden_phase].bytes;
        charge(accounts, call, bytes);
        for (struct payer_walk payer = sponsor_first_seen_payer(view, call);
             payer.custodian != NULL; payer = sponsor_next_payer(payer))
            charge(accounts, payer.custodian, bytes);
        if (sponsor_is_burden(call) && sponsor_first_call(call)->sponsor_record->sponsor == NULL)
            orphan_bytes += bytes;
    }
    accounts->orphans.parcel_bytes = accounts->phases_in_use[doomed + 1].bytes;
    accounts->orphans.call_bytes = accounts->orphans.call_count != 0 ? orphan_bytes : 0;
}

void burdens_release_parcels(struct trace *trace, struct link *parcels) {
    SEEN_EACH (link, trace->heap, parcels)
        if (!trace_survives(trace, object_value(parcel_of_link(link))))
            parcel_release(trace->heap, parcel_of_link(link));
}

/* The call that the resource at LINK is the sponsor's record of, or NULL. */
static const struct custodian *sponsored_call(const struct heap *heap, const struct link *link) {
    value object = seen_resource(heap, link);
    if (!has_type(object, TYPE_SPONSOR_RECORD))
        return NULL;
    const struct custodian *call = ((const struct sponsor_record *)value_address(object))->call;
    return sponsor_was_burden(heap_view(heap), call) &&
                   sponsor_seen_of(heap_view(heap), call) != NULL
               ? call
               : NULL;
}

size_t burdens_measured_bytes(const struct heap *heap, const struct custodian *custodian) {
    size_t bytes = 0;
    SEEN_EACH (link, heap, &custodian->resources)
        if (sponsored_call(heap, link) != NULL)
            bytes += ledger_of(sponsored_call(heap, link))->burden_bytes;
    return bytes;
}

/* By their ledgers, which include the calls that they have made in turn. */
static size_t sponsored_bytes(const struct heap *heap, struct custodian *top) {
    if (sponsor_was_burden(heap_view(heap), top))
        return ledger_of(top)->estimate_bytes + ledger_of(top)->debt_bytes;
    size_t bytes = 0;
    SEEN_FAMILY (at, heap, top) {
        if (SEEN(heap_view(heap), at->sandbox) == NULL || sponsor_was_burden(heap_view(heap), at))
            continue;
        SEEN_EACH (link, heap, &at->resources) {
            const struct custodian *call = sponsored_call(heap, link);
            if (call != NULL)
                bytes += ledger_of(call)->estimate_bytes + ledger_of(call)->debt_bytes;
        }
    }
    return bytes;
}

/* The ledgers count garbage, and marking counts the callees' own data, so the lesser holds. */
size_t burdens_audit(struct accounts *accounts, struct trace *trace, struct custodian *top) {
    if (seen_is_empty(accounts->heap, &accounts->calls) || trace_is_over_budget(trace))
        return trace->bytes;
    size_t own_bytes = trace->bytes, most_bytes = own_bytes + sponsored_bytes(accounts->heap, top);
    if (most_bytes == own_bytes || most_bytes <= trace->budget_bytes / 2)
        return most_bytes;
    EACH_BURDEN (call, accounts)
        if (!trace_is_over_budget(trace) &&
            sponsor_is_paid_by(heap_view(accounts->heap), call, top))
            burdens_mark_call(accounts, trace, call);
    trace_assume(trace, true);
    return trace_is_over_budget(trace) ? most_bytes : size_min(most_bytes, trace->bytes);
}
