#include "account/tree/sponsor.h"

#include "account/tree/ledger.h"

struct sponsor_record {
    value header;
    value arguments;
    struct custodian *work, *sponsor;
    struct resource resource;
};
ASSERT_VALUE_FIELDS(SPONSOR_RECORD_VALUE_FIELDS, offsetof(struct sponsor_record, work));

static void pass_up(struct accounts *accounts, struct resource *resource);

static const struct resource_kind record_kind = {.close = pass_up};

static void attach(struct accounts *accounts, struct sponsor_record *record,
                   struct custodian *sponsor) {
    record->sponsor = sponsor;
    record->work->sponsor_record = record;
    custodian_add_resource(accounts, sponsor, &record->resource, &record_kind,
                           object_value(record));
}

static void pass_up(struct accounts *accounts, struct resource *resource) {
    struct sponsor_record *record = CONTAINER_OF(resource, struct sponsor_record, resource);
    struct custodian *heir = record->sponsor;
    while (heir != NULL && custodian_is_doomed(heir))
        heir = heir->parent;
    if (heir != NULL && heir->sandbox != NULL)
        attach(accounts, record, heir);
    else
        record->work->sponsor_record = NULL;
}

struct custodian *sponsor_of(const struct custodian *work) {
    return work->sponsor_record != NULL ? work->sponsor_record->sponsor : NULL;
}

bool sponsor_begin(struct accounts *accounts, struct custodian *work, value arguments,
                   size_t bytes) {
    struct custodian *running = accounts->running;
    struct custodian *sponsor = running->sandbox != NULL ? running : sponsor_of(running);
    if (sponsor == NULL)
        return true;
    ROOT(accounts->heap, arguments);
    size_t length =
        object_length_for(TYPE_SPONSOR_RECORD, size_max(bytes, sizeof(struct sponsor_record)));
    value object = heap_allocate_pinned(accounts->heap, TYPE_SPONSOR_RECORD, length);
    if (is_failure(object))
        return false;
    struct sponsor_record *record = value_address(object);
    record->arguments = arguments;
    record->work = work;
    attach(accounts, record, sponsor);
    return true;
}

void sponsor_end(struct accounts *accounts, struct custodian *work) {
    if (work->sponsor_record != NULL)
        custodian_remove_resource(accounts, &work->sponsor_record->resource);
    work->sponsor_record = NULL;
}
