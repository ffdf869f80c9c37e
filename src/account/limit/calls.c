#include "account/limit/calls.h"

#include "account/limit/limit.h"
#include "account/measure/burdens.h"
#include "account/tree/parcel.h"

/* The other guest for which CUSTODIAN is an evaluation in SANDBOX, or NULL. An export's call is no
 * such thing, since it has to finish. */
static struct custodian *visitor_of(struct custodian *custodian, const struct custodian *sandbox) {
    if (!sponsor_is_burden(custodian))
        return NULL;
    const struct custodian *entry = sponsor_foreign_call(custodian);
    if (entry == NULL || entry->guest.role == ROLE_CALL)
        return NULL;
    struct custodian *guest = as_custodian(entry->sponsor_record->guest);
    return custodian_contains(sandbox, guest) ? NULL : guest;
}

/* What SANDBOX holds with its visitors' evaluations, and which visitor adds most. That is NULL if
 * it has none, or is over its limit without them. */
struct visits {
    size_t bytes;
    struct custodian *heaviest;
};

static struct visits measure_visits(struct accounts *accounts, struct custodian *sandbox,
                                    size_t request_bytes) {
    struct trace trace;
    audit_begin_exact(accounts, &trace, sandbox);
    bool is_over = trace.bytes > ledger_of(sandbox)->least_memory_limit;
    SEEN_FAMILY (at, accounts->heap, sandbox)
        if (visitor_of(at, sandbox) != NULL)
            ledger_of(visitor_of(at, sandbox))->visit_bytes = 0;
    struct visits visits = {trace.bytes, NULL};
    for (struct custodian *at = sandbox; at != NULL && !is_over;
         at = seen_next_down(accounts->heap, sandbox, at)) {
        struct custodian *visitor = visitor_of(at, sandbox);
        if (visitor == NULL)
            continue;
        size_t before = trace.bytes;
        burdens_mark_call(accounts, &trace, at);
        trace_assume(&trace, false);
        size_t bytes = trace.bytes - before + (at == accounts_asker(accounts) ? request_bytes : 0);
        /* The calls that it makes out of SANDBOX are the callee's doing too. */
        bytes += ledger_of(at)->outgoing_bytes;
        visits.bytes += bytes;
        ledger_of(visitor)->visit_bytes += bytes;
        if (visits.heaviest == NULL ||
            ledger_of(visitor)->visit_bytes > ledger_of(visits.heaviest)->visit_bytes)
            visits.heaviest = visitor;
    }
    trace_end_audit(&trace);
    return visits;
}

static void stop(struct accounts *accounts, struct custodian *call, struct stop_reason reason) {
    size_t bytes = ledger_of(call)->burden_bytes;
    for (struct payer_walk payer = sponsor_first_payer(call); payer.custodian != NULL;
         payer = sponsor_next_payer(payer)) {
        size_t part = size_min(bytes, ledger_of(payer.custodian)->burden_bytes);
        ledger_of(payer.custodian)->burden_bytes -= part;
        payer.custodian->charge_bytes = size_sub_saturating(payer.custodian->charge_bytes, part);
    }
    custodian_stop(accounts, call, reason);
}

static bool has_visitor(const struct accounts *accounts, struct custodian *sandbox) {
    SEEN_FAMILY (at, accounts->heap, sandbox)
        if (visitor_of(at, sandbox) != NULL)
            return true;
    return false;
}

void calls_keep_within(struct accounts *accounts, struct custodian *sandbox, size_t request_bytes) {
    SNAPSHOT(accounts->heap);
    struct ledger *ledger = ledger_of(sandbox);
    while (ledger->least_memory_limit != NO_LIMIT && has_visitor(accounts, sandbox)) {
        struct visits visits = measure_visits(accounts, sandbox, request_bytes);
        if (visits.heaviest == NULL)
            return;
        if (visits.bytes <= ledger->least_memory_limit) {
            ledger_set_estimate(accounts->heap, ledger,
                                size_max(ledger->estimate_bytes, visits.bytes));
            return;
        }
        struct stop_reason reason = {SHUTDOWN_MEMORY_LIMIT, ledger->least_memory_limit,
                                     visits.bytes};
        SEEN_FAMILY (at, accounts->heap, sandbox)
            if (visitor_of(at, sandbox) == visits.heaviest)
                stop(accounts, at, reason);
    }
}

static void note_outgoing(struct accounts *accounts) {
    SEEN_EACH (link, accounts->heap, &accounts->calls) {
        struct custodian *call = sponsor_call_of_link(link);
        ledger_of(call)->outgoing_bytes = 0;
        struct custodian *sponsor = sponsor_is_burden(call) ? sponsor_of(call) : NULL;
        if (sponsor != NULL && sponsor->sponsor_record != NULL && call->sponsor_record->is_foreign)
            ledger_of(sponsor)->outgoing_bytes += ledger_of(call)->burden_bytes;
    }
}

void calls_check_all(struct accounts *accounts) {
    if (seen_is_empty(accounts->heap, &accounts->calls))
        return;
    note_outgoing(accounts);
    SEEN_EACH (link, accounts->heap, &accounts->calls) {
        struct custodian *call = sponsor_call_of_link(link);
        for (struct custodian *at = call->sandbox; at != NULL; at = at->parent->sandbox)
            ledger_of(at)->has_visitor |= visitor_of(call, at) != NULL;
    }
    struct custodian *root = accounts->root;
    SEEN_FAMILY_UP (at, accounts->heap, root) {
        if (ledger_of(at)->has_visitor)
            calls_keep_within(accounts, at, 0);
        ledger_of(at)->has_visitor = false;
    }
}

static bool is_orphan(const struct custodian *call) {
    return sponsor_is_burden(call) && call->sponsor_record->sponsor == NULL;
}

bool calls_shed_orphans(struct accounts *accounts, size_t least_bytes) {
    const struct orphans *orphans = &accounts->orphans;
    if (orphans->call_bytes + orphans->parcel_bytes < least_bytes)
        return false;
    if (parcel_withdraw_orphans(accounts))
        return true;
    SNAPSHOT(accounts->heap);
    size_t most_bytes = 0;
    SEEN_EACH (link, accounts->heap, &accounts->calls)
        if (is_orphan(sponsor_call_of_link(link)))
            most_bytes = size_max(most_bytes, sponsor_call_of_link(link)->charge_bytes);
    struct stop_reason reason = {SHUTDOWN_HEAP_LIMIT, heap_known_limit_bytes(accounts->heap),
                                 heap_bytes_in_use(accounts->heap)};
    SEEN_EACH (link, accounts->heap, &accounts->calls) {
        struct custodian *call = sponsor_call_of_link(link);
        if (is_orphan(call) && call->charge_bytes > most_bytes / 2)
            custodian_stop(accounts, call, reason);
    }
    return most_bytes != 0;
}
