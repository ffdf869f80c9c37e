#include "account/tree/sponsor.h"

#include "account/tree/ledger.h"

/* At least what a call's custodian and thread take, which its sponsor has allocated. */
#define CALL_BYTES (5 * KIB / 2)

static void pass_up(struct accounts *accounts, struct resource *resource);

static const struct resource_kind record_kind = {.close = pass_up};

static void attach(struct accounts *accounts, struct sponsor_record *record,
                   struct custodian *sponsor) {
    SAVE(accounts->heap, record, record->sponsor);
    record->sponsor = sponsor;
    custodian_add_resource(accounts, sponsor != NULL ? sponsor : record->call, &record->resource,
                           &record_kind, object_value(record));
}

/* CUSTODIAN, or if that is doomed, whoever takes on its calls. */
static struct custodian *heir_of(const struct snapshot *view, struct custodian *custodian) {
    while (custodian != NULL && custodian_was_doomed(view, custodian)) {
        const struct sponsor_record *record = SEEN(view, custodian->sponsor_record);
        custodian = SEEN(view, custodian->sandbox) == NULL && record != NULL
                        ? SEEN(view, record->sponsor)
                        : SEEN(view, custodian->parent);
    }
    return custodian;
}

/* Whether RECORD's call is only a part of its sponsor, made by a guest callee in its own sandbox.
 */
static bool is_part(const struct snapshot *view, const struct sponsor_record *record) {
    const struct custodian *sponsor = SEEN(view, record->sponsor);
    return !record->is_foreign && sponsor != NULL && SEEN(view, sponsor->sponsor_record) != NULL &&
           SEEN(view, sponsor->sandbox) != NULL;
}

struct custodian *sponsor_seen_of(const struct snapshot *view, const struct custodian *call) {
    const struct sponsor_record *record = SEEN(view, call->sponsor_record);
    struct custodian *sponsor = SEEN(view, record->sponsor);
    if (is_part(view, record) && custodian_was_doomed(view, sponsor))
        return NULL;
    struct custodian *heir = heir_of(view, sponsor);
    return heir != NULL &&
                   (SEEN(view, heir->sandbox) != NULL || SEEN(view, heir->sponsor_record) != NULL)
               ? heir
               : NULL;
}

static size_t bytes_of(const struct custodian *call) {
    return ledger_of(call)->estimate_bytes + ledger_of(call)->debt_bytes;
}

static void make_orphan(struct accounts *accounts, struct sponsor_record *record) {
    struct custodian *heir = heir_of(NULL, record->sponsor);
    heap_store(accounts->heap, object_value(record), &record->arguments, VALUE_FALSE);
    heap_store(accounts->heap, object_value(record), &record->heir,
               heir != NULL ? object_value(heir) : VALUE_FALSE);
    attach(accounts, record, NULL);
    size_t limit_bytes = as_custodian(record->guest)->guest.memory_bytes;
    accounts->orphans.limit_bytes = accounts->orphans.call_count++ == 0
                                        ? limit_bytes
                                        : size_min(accounts->orphans.limit_bytes, limit_bytes);
    accounts->orphans.call_bytes += bytes_of(record->call);
}

/* A call that has not begun has nothing to finish. */
static void pass_up(struct accounts *accounts, struct resource *resource) {
    struct sponsor_record *record = CONTAINER_OF(resource, struct sponsor_record, resource);
    struct custodian *call = record->call, *sponsor = sponsor_of(call);
    if (call->is_shut_down)
        return;
    if (is_part(NULL, record) || record->only_waits ||
        (call->used[USAGE_STEPS] == 0 && call != accounts->running))
        custodian_doom(accounts, call, SHUTDOWN_REQUESTED);
    if (sponsor != NULL)
        attach(accounts, record, sponsor);
    else
        make_orphan(accounts, record);
}

bool sponsor_begin(struct accounts *accounts, struct custodian *call, value arguments) {
    struct custodian *sponsor = accounts->running;
    assert(sponsor_is_able(sponsor) && call->sponsor_record == NULL);
    ROOT(accounts->heap, arguments);
    size_t length = object_length_for(TYPE_SPONSOR_RECORD, sizeof(struct sponsor_record));
    value object = heap_allocate_pinned(accounts->heap, TYPE_SPONSOR_RECORD, length);
    if (is_failure(object))
        return false;
    const struct sponsor_record *outer = sponsor->sponsor_record;
    struct custodian *guest =
        sponsor->sandbox != NULL ? sponsor->sandbox : as_custodian(outer->guest);
    while (guest->parent != NULL && guest->parent->sandbox != NULL &&
           !custodian_contains(guest->parent->sandbox, call))
        guest = guest->parent->sandbox;
    SAVE(accounts->heap, call, call->sponsor_record);
    struct sponsor_record *record = call->sponsor_record = value_address(object);
    record->arguments = arguments;
    record->guest = object_value(guest);
    record->heir = VALUE_FALSE;
    record->call = call;
    record->depth = outer != NULL ? outer->depth + 1 : 0;
    record->is_foreign = !custodian_contains(guest, call);
    ledger_set_estimate(accounts->heap, ledger_of(call),
                        ledger_of(call)->estimate_bytes + CALL_BYTES);
    guest->guest.call_count++;
    saved_list_append(accounts->heap, NULL, &accounts->calls, &record->link);
    attach(accounts, record, sponsor);
    return true;
}

void sponsor_end(struct accounts *accounts, struct custodian *call) {
    struct sponsor_record *record = call->sponsor_record;
    if (record == NULL)
        return;
    if (record->sponsor == NULL)
        accounts->orphans.call_bytes =
            --accounts->orphans.call_count == 0
                ? 0
                : size_sub_saturating(accounts->orphans.call_bytes, bytes_of(call));
    as_custodian(record->guest)->guest.call_count--;
    saved_list_remove(accounts->heap, record, &record->link);
    custodian_remove_resource(accounts, &record->resource);
    SAVE(accounts->heap, call, call->sponsor_record);
    call->sponsor_record = NULL;
}

struct custodian *sponsor_first_seen_call(const struct snapshot *view, struct custodian *call) {
    for (struct custodian *sponsor; (sponsor = sponsor_seen_of(view, call)) != NULL &&
                                    SEEN(view, sponsor->sponsor_record) != NULL;)
        call = sponsor;
    return call;
}

struct custodian *sponsor_foreign_call(struct custodian *custodian) {
    const struct custodian *sandbox = custodian->sandbox;
    while (sandbox != NULL && custodian != NULL && custodian->sandbox == sandbox) {
        if (custodian->sponsor_record == NULL)
            custodian = custodian->parent;
        else if (custodian->sponsor_record->is_foreign)
            return custodian;
        else
            custodian = custodian->sponsor_record->sponsor;
    }
    return NULL;
}

struct custodian *sponsor_waiting_guest(const struct custodian *custodian) {
    for (const struct custodian *at = custodian; at->sandbox != NULL; at = at->parent)
        if (at->sponsor_record != NULL && at->sponsor_record->is_foreign &&
            custodian_guest(as_custodian(at->sponsor_record->guest)) != custodian_guest(at))
            return NULL;
    return custodian_guest(custodian);
}

struct payer_walk sponsor_next_payer(struct payer_walk payer) {
    const struct snapshot *view = payer.view;
    if (!payer.is_call)
        return (struct payer_walk){SEEN(view, payer.custodian->parent), false, view};
    struct custodian *sponsor = sponsor_seen_of(view, payer.custodian);
    return (struct payer_walk){
        sponsor, sponsor != NULL && SEEN(view, sponsor->sponsor_record) != NULL, view};
}

bool sponsor_is_paid_by(const struct snapshot *view, struct custodian *call,
                        const struct custodian *custodian) {
    for (struct payer_walk payer = sponsor_first_seen_payer(view, call); payer.custodian != NULL;
         payer = sponsor_next_payer(payer))
        if (payer.custodian == custodian)
            return true;
    return call == custodian;
}

void sponsor_add_debt(struct accounts *accounts, struct custodian *call, size_t bytes) {
    for (struct payer_walk payer = sponsor_first_payer(call); payer.custodian != NULL;
         payer = sponsor_next_payer(payer)) {
        if (!custodian_contains(payer.custodian, call))
            ledger_add_debt(accounts->heap, ledger_of(payer.custodian), bytes);
        else if (!payer.is_call)
            return;
    }
    if (sponsor_first_call(call)->sponsor_record->sponsor == NULL)
        accounts->orphans.call_bytes += bytes;
}

struct ledger *sponsor_debtor(struct custodian *custodian) {
    struct custodian *guest = sponsor_waiting_guest(custodian);
    return ledger_of(guest != NULL ? guest : custodian);
}
