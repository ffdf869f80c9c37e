#include "account/measure/burdens.h"

#include "account/tree/parcel.h"

static void await_parcels(struct link *parcels, uint32_t phase) {
    LIST_EACH (link, parcels) {
        parcel_of_link(link)->phase = phase;
        trace_await(object_value(parcel_of_link(link)));
    }
}

void burdens_await(struct accounts *accounts, uint32_t doomed) {
    struct custodian *root = accounts->root;
    for (struct custodian *at = root; at != NULL; at = custodian_next_down(root, at)) {
        ledger_of(at)->burden_bytes = 0;
        await_parcels(&at->parcels, custodian_is_doomed(at) ? doomed : ledger_of(at)->phase);
    }
    uint32_t phase = doomed + 1;
    accounts->phases[phase] = (struct mark_phase){0};
    await_parcels(&accounts->orphans.parcels, phase);
    LIST_EACH (link, &accounts->calls) {
        struct custodian *call = sponsor_call_of_link(link);
        if (!sponsor_is_burden(call))
            continue;
        assert(phase + 1 < accounts->phase_capacity);
        accounts->phases[++phase] =
            (struct mark_phase){.owner = sponsor_of(sponsor_first_call(call))};
        ledger_of(call)->burden_phase = phase;
        LIST_EACH (area, &call->areas)
            area_of_link(area)->phase = phase;
    }
}

static void mark_parcel(struct trace *trace, value parcel) {
    trace_claim(trace, parcel);
    trace_fields(trace, parcel);
}

void burdens_wake_parcel(struct trace *trace, value parcel) {
    trace_enter_phase(trace, as_parcel(parcel)->phase);
    mark_parcel(trace, parcel);
}

void burdens_mark_parcels(struct trace *trace, struct custodian *custodian) {
    LIST_EACH (link, &custodian->parcels)
        mark_parcel(trace, object_value(parcel_of_link(link)));
}

void burdens_mark_call(const struct accounts *accounts, struct trace *trace,
                       struct custodian *call) {
    trace_claim(trace, object_value(call));
    measure_all_roots(accounts, trace, call);
}

/* What others keep through ephemerons, charged boxes and parcels is not only a call's either. */
void burdens_trace(struct accounts *accounts, struct trace *trace) {
    if (!list_is_empty(&accounts->calls))
        trace_resolve(trace);
    LIST_EACH (link, &accounts->calls) {
        struct custodian *call = sponsor_call_of_link(link);
        if (sponsor_is_burden(call)) {
            trace_enter_phase(trace, ledger_of(call)->burden_phase);
            burdens_mark_call(accounts, trace, call);
        }
    }
}

static void release_unwanted(struct link *parcels) {
    LIST_EACH (link, parcels)
        if (span_of_pinned(parcel_of_link(link))->is_awaited)
            parcel_release(parcel_of_link(link));
}

static void charge(struct custodian *payer, size_t bytes) {
    payer->charge_bytes += bytes;
    ledger_of(payer)->burden_bytes += bytes;
}

void burdens_charge(struct accounts *accounts, uint32_t doomed) {
    struct custodian *root = accounts->root;
    for (struct custodian *at = root; at != NULL; at = custodian_next_down(root, at))
        release_unwanted(&at->parcels);
    release_unwanted(&accounts->orphans.parcels);
    accounts->orphans.parcel_bytes = accounts->phases[doomed + 1].bytes;
    accounts->orphans.call_bytes = 0;
    LIST_EACH (link, &accounts->calls) {
        struct custodian *call = sponsor_call_of_link(link);
        if (!sponsor_is_burden(call) || accounts->policy == POLICY_OFF)
            continue;
        size_t bytes = accounts->phases[ledger_of(call)->burden_phase].bytes;
        charge(call, bytes);
        for (struct payer_walk payer = sponsor_first_payer(call); payer.custodian != NULL;
             payer = sponsor_next_payer(payer))
            charge(payer.custodian, bytes);
        if (sponsor_first_call(call)->sponsor_record->sponsor == NULL)
            accounts->orphans.call_bytes += bytes;
    }
}

/* The call that the resource at LINK is the sponsor's record of, or NULL. */
static const struct custodian *sponsored_call(const struct link *link) {
    value object = CONTAINER_OF(link, struct resource, link)->object;
    if (!has_type(object, TYPE_SPONSOR_RECORD))
        return NULL;
    const struct custodian *call = ((const struct sponsor_record *)value_address(object))->call;
    return sponsor_is_burden(call) && sponsor_of(call) != NULL ? call : NULL;
}

size_t burdens_measured_bytes(const struct custodian *custodian) {
    size_t bytes = 0;
    LIST_EACH (link, &custodian->resources)
        if (sponsored_call(link) != NULL)
            bytes += ledger_of(sponsored_call(link))->burden_bytes;
    return bytes;
}

/* By their ledgers, which include the calls that they have made in turn. */
static size_t sponsored_bytes(struct custodian *top) {
    if (sponsor_is_burden(top))
        return ledger_of(top)->estimate_bytes + ledger_of(top)->debt_bytes;
    size_t bytes = 0;
    for (struct custodian *at = top; at != NULL; at = custodian_next_down(top, at)) {
        if (at->sandbox == NULL || sponsor_is_burden(at))
            continue;
        LIST_EACH (link, &at->resources) {
            const struct custodian *call = sponsored_call(link);
            if (call != NULL)
                bytes += ledger_of(call)->estimate_bytes + ledger_of(call)->debt_bytes;
        }
    }
    return bytes;
}

/* The ledgers count garbage, and marking counts the callees' own data, so the lesser holds. */
size_t burdens_audit(struct accounts *accounts, struct trace *trace, struct custodian *top) {
    if (list_is_empty(&accounts->calls) || trace_is_over_budget(trace))
        return trace->bytes;
    size_t own_bytes = trace->bytes, most_bytes = own_bytes + sponsored_bytes(top);
    if (most_bytes == own_bytes || most_bytes <= trace->budget_bytes / 2)
        return most_bytes;
    LIST_EACH (link, &accounts->calls) {
        struct custodian *call = sponsor_call_of_link(link);
        if (sponsor_is_burden(call) && !trace_is_over_budget(trace) &&
            sponsor_is_paid_by(call, top))
            burdens_mark_call(accounts, trace, call);
    }
    trace_assume(trace, true);
    return trace_is_over_budget(trace) ? most_bytes : size_min(most_bytes, trace->bytes);
}
