/* accounts.c: ties the custodian tree to the heap, and keeps count of who allocates. */
#include "account/internal.h"

#include <stdlib.h>

static void add_debt(struct ledger *ledger, size_t bytes) {
    ledger->debt_bytes += bytes;
    ledger->tenured_bytes += bytes;
}

static void count_allocated(struct governor *governor, size_t bytes, bool is_young) {
    struct custodian *at = accounts_of_governor(governor)->running;
    if (!is_young)
        ledger_of(at)->own_bytes += bytes;
    for (; at != NULL; at = at->parent) {
        at->allocated_bytes += bytes;
        if (is_young)
            ledger_of(at)->young_bytes += bytes;
        else
            add_debt(ledger_of(at), bytes);
    }
}

static void count_promoted(struct governor *governor, void *owner, size_t bytes) {
    (void)governor;
    struct custodian *at = owner;
    while (at != NULL && at->is_shut_down)
        at = ledger_of(at)->heir;
    if (at != NULL)
        ledger_of(at)->own_bytes += bytes;
    for (; at != NULL; at = at->parent) {
        ledger_of(at)->young_bytes = 0;
        add_debt(ledger_of(at), bytes);
    }
}

static void destroy(struct governor *governor) {
    free(accounts_of_governor(governor)->phases);
}

bool accounts_init(struct accounts *accounts, struct heap *heap, enum policy policy) {
    *accounts = (struct accounts){
        .heap = heap,
        .policy = policy,
        .governor = {.admit = enforce_admit,
                     .exhausted = enforce_exhausted,
                     .allowance = enforce_allowance,
                     .allocated = count_allocated,
                     .promoted = count_promoted,
                     .trace = measure_trace,
                     .collected = measure_collected,
                     .destroy = destroy},
    };
    value root = custodian_new(accounts, NULL);
    if (is_failure(root)) {
        destroy(&accounts->governor);
        return false;
    }
    accounts->root = accounts->running = as_custodian(root);
    heap_set_governor(heap, &accounts->governor);
    heap_start_nursery_segment(heap, accounts->root);
    enforce_stack_allowance(accounts);
    heap_renew_allowance(heap);
    return true;
}

static void tell_of_pause(struct governor *governor, enum collection kind, uint64_t start,
                          uint64_t end) {
    struct observer *observer = accounts_of_governor(governor)->observer;
    observer->collected(observer, kind, start, end);
}

void accounts_set_observer(struct accounts *accounts, struct observer *observer) {
    accounts->observer = observer;
    accounts->governor.paused = observer != NULL ? tell_of_pause : NULL;
}

/* `running` and `root` are held even when they are shut down, since they are raw pointers. */
void accounts_set_running(struct accounts *accounts, struct custodian *custodian) {
    struct custodian *before = accounts->running;
    if (custodian == before)
        return;
    heap_start_nursery_segment(accounts->heap, custodian->is_shut_down ? NULL : custodian);
    if (before->is_shut_down && before != accounts->root)
        heap_unpin_root(object_value(before));
    if (custodian->is_shut_down)
        heap_pin_root(object_value(custodian), false);
    accounts->running = custodian;
    enforce_stack_allowance(accounts);
    heap_renew_allowance(accounts->heap);
}

void accounts_collect(struct accounts *accounts, enum collection kind) {
    accounts->is_collecting_for_running = true;
    heap_collect(accounts->heap, kind);
    accounts->is_collecting_for_running = false;
}

void accounts_limit_handles(struct accounts *accounts, struct custodian *custodian,
                            uint64_t count) {
    if (count < ledger_of(custodian)->handle_limit)
        ledger_of(custodian)->handle_limit = (uint32_t)count;
    remote_review(accounts, custodian);
}

bool accounts_may_open_handle(struct accounts *accounts, const struct custodian *custodian) {
    for (; custodian != NULL; custodian = custodian->parent)
        if (ledger_of(custodian)->handle_count >= ledger_of(custodian)->handle_limit)
            return false;
    return accounts->isolate_hooks == NULL || accounts->isolate_hooks->admit_handle(accounts);
}
