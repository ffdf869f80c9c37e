/* audit.c: measures one custodian without collecting the heap.
 * - An audit moves nothing and runs no Scheme code.
 * - Its work is bounded by its budget, not by the heap's size.
 * - It counts what `precise` would, which is no less than a blame policy would. */
#include "account/measure/burdens.h"

void audit_expose_areas(struct custodian *top, bool is_exposed) {
    for (struct custodian *at = top; at != NULL; at = custodian_next_down(top, at))
        LIST_EACH (link, &at->areas)
            span_of_pinned(area_of_link(link))->is_boundary = !is_exposed;
}

/* With the parcels, since others' references keep both. */
static void mark_areas(struct trace *trace, struct custodian *top) {
    audit_expose_areas(top, true);
    for (struct custodian *at = top; at != NULL; at = custodian_next_down(top, at)) {
        LIST_EACH (link, &at->areas) {
            value area = object_value(area_of_link(link));
            trace_root(trace, &area);
        }
        burdens_mark_parcels(trace, at);
    }
    trace_drain(trace);
    audit_expose_areas(top, false);
}

static void mark_custodians(struct accounts *accounts, struct trace *trace, struct custodian *top,
                            bool anchored) {
    for (struct custodian *at = top; at != NULL && !trace_is_over_budget(trace);
         at = custodian_next_down(top, at)) {
        if (custodian_is_doomed(at) || sponsor_is_burden(at) ||
            ledger_of(at)->is_anchored != anchored)
            continue;
        if (at != top || top == accounts->root)
            trace_claim(trace, object_value(at));
        measure_roots(accounts, trace, at);
    }
    trace_drain(trace);
}

/* An empty custodian that the family refers to is sure to stay, with all that it holds. */
static void mark_wanted_custodians(struct accounts *accounts, struct trace *trace) {
    while (trace->woken != NULL) {
        value object = object_value(span_pinned_object(trace->woken));
        trace->woken = trace->woken->next_grey;
        trace_claim(trace, object);
        measure_roots(accounts, trace, as_custodian(object));
        trace_drain(trace);
    }
}

static void await_empty_custodians(struct custodian *top, bool is_awaited) {
    for (struct custodian *at = top; (at = custodian_next_down(top, at)) != NULL;)
        if (!ledger_of(at)->is_anchored)
            span_of_pinned(at)->is_awaited = is_awaited;
}

static void begin(struct accounts *accounts, struct trace *trace, struct custodian *top,
                  size_t budget_bytes) {
    accounts->statistics.audits++;
    trace_begin_audit(trace, accounts->heap, budget_bytes);
    measure_anchors(accounts, top);
    audit_expose_areas(top, true);
    await_empty_custodians(top, true);
    mark_custodians(accounts, trace, top, true);
    mark_wanted_custodians(accounts, trace);
    await_empty_custodians(top, false);
}

static void audit_end(struct accounts *accounts, struct trace *trace, struct custodian *top,
                      size_t bytes) {
    trace_end_audit(trace);
    if (accounts->observer != NULL)
        accounts->observer->audited(accounts->observer, top, bytes, trace->start_nanoseconds);
}

struct audit audit_measure(struct accounts *accounts, struct custodian *top, size_t budget_bytes) {
    struct trace trace;
    begin(accounts, &trace, top, budget_bytes);
    size_t sure_bytes = trace.bytes;
    mark_custodians(accounts, &trace, top, false);
    mark_areas(&trace, top);
    trace_assume(&trace, true);
    holdings_keep_marked(&trace, &ledger_of(top)->watcher);
    size_t most_bytes = burdens_audit(accounts, &trace, top);
    audit_end(accounts, &trace, top, sure_bytes);
    return (struct audit){sure_bytes, most_bytes, most_bytes <= budget_bytes};
}

/* Only the end of a sandbox or of one of its evaluations counts, which a guest cannot repeat. */
void accounts_measure_doomed(struct accounts *accounts) {
    for (struct custodian *top = accounts->doomed; top != NULL; top = ledger_of(top)->next_doomed) {
        struct custodian *sandbox = top->sandbox;
        if (sandbox == NULL || !sandbox->guest.wants_last_measurement ||
            (top != sandbox && top->parent != sandbox))
            continue;
        sandbox->guest.wants_last_measurement = false;
        if (top->reason == SHUTDOWN_MEMORY_LIMIT || top->reason == SHUTDOWN_HEAP_LIMIT ||
            top->reason == SHUTDOWN_EVICTED)
            continue; /* a measurement is what doomed it */
        struct trace trace;
        trace_begin_audit(&trace, accounts->heap, SIZE_MAX);
        audit_expose_areas(sandbox, true);
        for (struct custodian *at = sandbox; at != NULL; at = custodian_next_down(sandbox, at))
            measure_roots(accounts, &trace, at);
        trace_drain(&trace);
        audit_expose_areas(sandbox, false);
        audit_end(accounts, &trace, sandbox, trace.bytes);
        custodian_note_peak(sandbox, trace.bytes);
    }
}

/* The collection left only the ephemerons whose keys live, and the custodians that are wanted. */
void audit_begin_exact(struct accounts *accounts, struct trace *trace, struct custodian *top) {
    begin(accounts, trace, top, SIZE_MAX);
    mark_custodians(accounts, trace, top, false);
    mark_areas(trace, top);
    trace_assume(trace, false);
}

void audit_settle_charge(struct accounts *accounts, struct custodian *custodian) {
    struct ledger *ledger = ledger_of(custodian);
    assert(ledger->needs_audit);
    struct trace trace;
    audit_begin_exact(accounts, &trace, custodian);
    audit_end(accounts, &trace, custodian, trace.bytes);
    custodian->charge_bytes = ledger->estimate_bytes = trace.bytes + ledger->burden_bytes;
    ledger->needs_audit = false;
}
