/* audit.c: measures one custodian without collecting the heap.
 * - An audit frees nothing, and sees one snapshot however long it takes.
 * - Its work is bounded by its budget, not by the heap's size.
 * - It counts what `precise` would, which is no less than a blame policy would. */
#include "account/measure/burdens.h"
#include "account/measure/census.h"
#include "account/tree/parcel.h"

void audit_expose_areas(struct trace *trace, struct custodian *top, bool is_exposed) {
    SEEN_FAMILY (at, trace->heap, top)
        SEEN_EACH (link, trace->heap, &at->areas)
            trace_expose(trace, object_value(area_of_link(link)), is_exposed);
}

/* With the parcels, since others' references keep both. ONLY_BILLED leaves out those that the
 * concluding collection has found that nothing keeps. */
static void mark_areas(struct trace *trace, struct custodian *top, bool only_billed) {
    SEEN_FAMILY (at, trace->heap, top) {
        SEEN_EACH (link, trace->heap, &at->areas)
            if (!seen_is_doomed(trace->heap, at) && (!only_billed || area_of_link(link)->is_billed))
                trace_root(trace, object_value(area_of_link(link)));
        SEEN_EACH (link, trace->heap, &at->parcels)
            if (!only_billed || parcel_of_link(link)->is_billed)
                burdens_mark_parcel(trace, object_value(parcel_of_link(link)));
    }
    trace_drain(trace);
}

enum members { MEMBERS_ANCHORED, MEMBERS_EMPTY, MEMBERS_BILLED };

static void mark_custodians(struct accounts *accounts, struct trace *trace, struct custodian *top,
                            enum members members) {
    const struct heap *heap = accounts->heap;
    for (struct custodian *at = top; at != NULL && !trace_is_over_budget(trace);
         at = seen_next_down(heap, top, at)) {
        bool is_member = members == MEMBERS_BILLED
                             ? ledger_of(at)->is_billed
                             : measure_is_anchored(accounts, at) == (members == MEMBERS_ANCHORED);
        if (!is_member || seen_is_doomed(heap, at) || sponsor_was_burden(heap_view(heap), at))
            continue;
        if (at != top || top == accounts->root)
            trace_claim(trace, object_value(at));
        measure_roots(accounts, trace, at);
    }
    trace_drain(trace);
}

/* An empty custodian that TOP's family refers to is sure to stay, with all that it holds. So are
 * its ancestors, and a lasting parcel. */
static void mark_wanted_custodians(struct accounts *accounts, struct trace *trace,
                                   const struct custodian *top) {
    for (value object; (object = trace_take_woken(trace)) != VALUE_FALSE; trace_drain(trace)) {
        if (is_parcel(object)) {
            burdens_mark_parcel(trace, object);
            continue;
        }
        for (struct custodian *at = as_custodian(object);
             at != top && !measure_is_anchored(accounts, at);
             at = seen_parent(accounts->heap, at)) {
            heap_poll(accounts->heap, 8);
            ledger_of(at)->is_anchored[trace->lane_index] = true;
            trace_claim(trace, object_value(at));
            measure_roots(accounts, trace, at);
        }
    }
}

static void begin(struct accounts *accounts, struct trace *trace, struct custodian *top,
                  size_t budget_bytes) {
    accounts->statistics.audits++;
    trace_begin_audit(trace, accounts->heap, budget_bytes);
    audit_expose_areas(trace, top, true);
}

static void mark_surely_kept(struct accounts *accounts, struct trace *trace,
                             struct custodian *top) {
    measure_anchors(accounts, top);
    SEEN_FAMILY (at, accounts->heap, top) {
        if (at != top && !measure_is_anchored(accounts, at))
            trace_await(trace, object_value(at), true);
        SEEN_EACH (link, accounts->heap, &at->parcels)
            if (parcel_is_lasting(parcel_of_link(link)) && !seen_is_doomed(accounts->heap, at))
                trace_await(trace, object_value(parcel_of_link(link)), true);
    }
    mark_custodians(accounts, trace, top, MEMBERS_ANCHORED);
    mark_wanted_custodians(accounts, trace, top);
}

static void resolve(struct accounts *accounts, struct trace *trace, const struct custodian *top) {
    for (trace_resolve(trace); trace->woken != NULL; trace_resolve(trace))
        mark_wanted_custodians(accounts, trace, top);
}

/* Wrapped procedures, exports and the other parcels are made for others to keep. */
static void mark_offered(struct trace *trace, struct custodian *top) {
    SEEN_FAMILY (at, trace->heap, top) {
        if (at != top && at->guest.role == ROLE_CHARGED_BOX)
            trace_root(trace, object_value(at));
        SEEN_EACH (link, trace->heap, &at->parcels)
            if (!parcel_is_lasting(parcel_of_link(link)))
                burdens_mark_parcel(trace, object_value(parcel_of_link(link)));
    }
}

void audit_end(struct accounts *accounts, struct trace *trace, struct custodian *top,
               size_t bytes) {
    trace_end_audit(trace);
    if (accounts->observer != NULL && !top->is_shut_down)
        accounts->observer->audited(accounts->observer, top, bytes, trace->start_nanoseconds);
}

struct audit audit_measure(struct accounts *accounts, struct custodian *top, size_t budget_bytes) {
    struct trace trace;
    begin(accounts, &trace, top, budget_bytes);
    mark_surely_kept(accounts, &trace, top);
    resolve(accounts, &trace, top);
    size_t sure_bytes = trace.bytes;
    if (sure_bytes > ledger_of(top)->least_memory_limit)
        top->stop.census = census_of(&trace);
    mark_offered(&trace, top);
    resolve(accounts, &trace, top);
    size_t likely_bytes = trace.bytes;
    mark_custodians(accounts, &trace, top, MEMBERS_EMPTY);
    mark_areas(&trace, top, false);
    audit_expose_areas(&trace, top, false);
    trace_assume(&trace, true);
    holdings_keep_marked(&trace, &ledger_of(top)->watcher);
    size_t most_bytes = burdens_audit(accounts, &trace, top);
    audit_end(accounts, &trace, top, sure_bytes);
    return (struct audit){sure_bytes, likely_bytes, most_bytes, most_bytes <= budget_bytes};
}

/* Only the end of a sandbox or of one of its evaluations counts, which a guest cannot repeat. */
void accounts_measure_doomed(struct accounts *accounts) {
    for (struct custodian *top = accounts->doomed; top != accounts->lingering;
         top = ledger_of(top)->next_doomed) {
        struct custodian *sandbox = top->sandbox;
        if (sandbox == NULL || sandbox->guest.last_measurement_bytes == 0 ||
            (top != sandbox && top->parent != sandbox))
            continue;
        size_t most_bytes = sandbox->guest.last_measurement_bytes;
        sandbox->guest.last_measurement_bytes = 0;
        if (ledger_of(sandbox)->estimate_bytes + ledger_of(sandbox)->debt_bytes > most_bytes &&
            heap_slices_surveys(accounts->heap, 0))
            continue;
        if (shutdown_is_for_holding(top->reason))
            continue; /* a measurement is what doomed it */
        struct trace trace;
        trace_begin_audit(&trace, accounts->heap, SIZE_MAX);
        audit_expose_areas(&trace, sandbox, true);
        SEEN_FAMILY (at, accounts->heap, sandbox)
            measure_roots(accounts, &trace, at);
        trace_drain(&trace);
        audit_end(accounts, &trace, sandbox, trace.bytes);
        custodian_note_peak(sandbox, trace.bytes);
    }
}

/* The collection has left only the ephemerons whose keys live, and the custodians that are wanted.
 * Until it has ended, it has flagged them instead. */
void audit_begin_exact(struct accounts *accounts, struct trace *trace, struct custodian *top) {
    begin(accounts, trace, top, SIZE_MAX);
    bool only_billed = accounts->is_concluding && trace->lane_index == LANE_MAIN;
    trace->weak.omits_unkept = only_billed;
    if (!only_billed)
        mark_surely_kept(accounts, trace, top);
    mark_custodians(accounts, trace, top, only_billed ? MEMBERS_BILLED : MEMBERS_EMPTY);
    mark_areas(trace, top, only_billed);
    trace_assume(trace, false);
    audit_expose_areas(trace, top, false);
}
