#include "account/tree/ledger.h"

void dues_add(struct accounts *accounts, struct custodian *custodian, enum due due,
              uint64_t bytes) {
    struct dues *dues = &ledger_of(custodian)->dues;
    if (bytes == 0 || custodian->is_shut_down)
        return;
    if (due == DUE_MIDDLE && dues->bytes[due] == 0)
        list_append(&accounts->promoters, &dues->link);
    accounts->dues_bytes[due] += bytes;
    dues->bytes[due] += bytes;
    dues->has_any = true;
}

void dues_add_growth(struct accounts *accounts, struct custodian *custodian, uint64_t bytes) {
    dues_add(accounts, custodian, DUE_MIDDLE, bytes);
    dues_add(accounts, custodian, DUE_FULL, bytes);
    dues_add(accounts, custodian, DUE_AUDIT, bytes);
}

uint64_t dues_take(struct accounts *accounts, struct custodian *custodian, enum due due) {
    struct dues *dues = &ledger_of(custodian)->dues;
    uint64_t bytes = dues->bytes[due];
    if (due == DUE_MIDDLE && bytes != 0)
        list_remove(&dues->link);
    accounts->dues_bytes[due] -= bytes;
    dues->bytes[due] = 0;
    return bytes;
}

void dues_pass_to_parent(struct accounts *accounts, struct custodian *custodian) {
    for (enum due due = 0; due < DUE_KINDS; due++) {
        uint64_t bytes = dues_take(accounts, custodian, due);
        if (custodian->parent != NULL)
            dues_add(accounts, custodian->parent, due, bytes);
    }
    ledger_of(custodian)->dues.has_any = false;
}

struct custodian *dues_payer(struct custodian *heir, uint64_t segment) {
    return segment < ledger_of(heir)->dues.renewed_at ? heir->parent : heir;
}

void accounts_renew(struct accounts *accounts, struct custodian *custodian) {
    assert(custodian->parent != NULL && custodian != accounts->running);
    memset(custodian->used, 0, sizeof custodian->used);
    custodian->allocated_bytes = 0;
    ledger_of(custodian)->dues.renewed_at = accounts->heap->segment_number;
    if (ledger_of(custodian)->dues.has_any)
        dues_pass_to_parent(accounts, custodian);
}
