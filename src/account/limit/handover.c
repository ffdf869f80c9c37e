#include "account/limit/handover.h"

#include "account/limit/billing.h"
#include "account/limit/limit.h"

/* In the units of `stepless_work`: adding to the debt of one more sandbox. */
#define ANCESTOR_WORK 32

/* The sandbox that SANDBOX is in, or NULL. */
static struct custodian *outer_sandbox(const struct custodian *sandbox) {
    return sandbox->parent != NULL ? sandbox->parent->sandbox : NULL;
}

/* If the running custodian IS_GIVER, it waits for the audit that much of this calls for. */
static void add_gift(struct accounts *accounts, struct custodian *sandbox, size_t bytes,
                     bool is_giver) {
    struct ledger *ledger = ledger_of(sandbox);
    ledger_add_debt(accounts->heap, ledger, bytes);
    ledger->gift_bytes += bytes;
    if (bounds_need_measuring(ledger, ledger->young_bytes) ||
        peak_needs_measuring(sandbox, ledger->young_bytes)) {
        ledger_of(accounts->running)->is_giver |=
            is_giver && bytes != 0 &&
            ledger->gift_bytes > size_min(bounds_slack(ledger), peak_slack(sandbox)) / HEAVY_PART;
        list_remove(&ledger->suspicion);
        list_append(&accounts->suspects, &ledger->suspicion);
        heap_withdraw_allowance(accounts->heap);
    } else if (sandbox == accounts->running->sandbox) {
        heap_renew_allowance(accounts->heap);
    }
}

static void add_debt(struct accounts *accounts, struct custodian *sandbox, size_t bytes) {
    add_gift(accounts, sandbox, bytes, true);
}

/* More than this breaks its limit, whatever else it holds. */
static size_t weighing_budget(const struct ledger *ledger) {
    return size_min(bounds_least(ledger), SIZE_MAX / 8) / 4 * 5 + BOUNDS_LEAST_SLACK_BYTES;
}

static struct weighing weighing_for(struct custodian *sandbox, bool may_put_off) {
    struct ledger *ledger = ledger_of(sandbox);
    return (struct weighing){&ledger->watcher, sandbox->guest_values.top_level,
                             weighing_budget(ledger), may_put_off};
}

/* A guest pays for the marks of the sandboxes that it has made, since it could make any number. */
static inline void charge_marks(struct accounts *accounts, const struct custodian *sandbox,
                                uint32_t entries_before, bool is_giver) {
    uint32_t entries = ledger_of(sandbox)->watcher.entry_count;
    if (entries == entries_before)
        return;
    for (struct custodian *at = outer_sandbox(sandbox); at != NULL; at = outer_sandbox(at)) {
        add_gift(accounts, at, holding_bytes(entries - entries_before), is_giver);
        accounts->heap->stepless_work += ANCESTOR_WORK;
    }
}

/* Marks V for SANDBOX, and returns the bytes that were new to it. */
ALWAYS_INLINE size_t search(struct accounts *accounts, struct custodian *sandbox,
                            enum crossing crossing, value v, bool may_put_off, bool is_giver) {
    struct weighing weighing = weighing_for(sandbox, may_put_off);
    uint32_t entries_before = weighing.watcher->entry_count;
    size_t bytes = holdings_weigh(accounts->heap, &weighing, crossing, v);
    charge_marks(accounts, sandbox, entries_before, is_giver);
    return bytes;
}

/* SANDBOX must not move what has yet to be weighed, and its giver must not get ahead of that. */
static void await_weighing(struct accounts *accounts, struct custodian *sandbox,
                           enum crossing crossing) {
    accounts->has_sliced = true;
    if (crossing == CROSSING_IN)
        ledger_of(sandbox)->waiting_giver = accounts->running;
    if (crossing == CROSSING_IN || custodian_contains(sandbox, accounts->running))
        accounts_break_slice(accounts);
}

/* The bytes of V that are new to SANDBOX. More may be put off. */
ALWAYS_INLINE size_t weigh(struct accounts *accounts, struct custodian *sandbox,
                           enum crossing crossing, value v) {
    if (custodian_is_doomed(sandbox) || accounts->policy == POLICY_OFF)
        return 0;
    /* What the host gives between runs is its own affair, but what it takes may be of any size. */
    bool is_taken =
        !accounts->can_wait && crossing == CROSSING_OUT && accounts->running == accounts->root;
    if (is_taken)
        accounts->heap->stepless_work = 0;
    size_t bytes = search(accounts, sandbox, crossing, v, accounts->can_wait || is_taken, true);
    if (holdings_is_searching(&ledger_of(sandbox)->watcher))
        await_weighing(accounts, sandbox, crossing);
    return bytes;
}

static struct custodian *sandbox_of_watcher(struct watcher *watcher) {
    return custodian_of_ledger(CONTAINER_OF(watcher, struct ledger, watcher));
}

/* Adds BYTES to the loan that SANDBOX is taking. That is how a guest reads something larger than
 * its limit, so between two measurements the first such value is let by. */
static void add_loan(struct accounts *accounts, struct custodian *sandbox, size_t bytes,
                     bool is_giver) {
    struct ledger *ledger = ledger_of(sandbox);
    bytes += ledger->loan_bytes;
    if (bytes > weighing_budget(ledger))
        holdings_give_up(&ledger->watcher);
    ledger->is_borrowing = holdings_is_searching(&ledger->watcher);
    ledger->loan_bytes = ledger->is_borrowing ? bytes : 0;
    if (ledger->is_borrowing)
        return;
    if (bytes > bounds_least(ledger) && !ledger->has_large_loan)
        ledger->has_large_loan = true;
    else if (bytes != 0)
        add_gift(accounts, sandbox, bytes, is_giver);
}

static void search_more(struct accounts *accounts, struct custodian *sandbox) {
    struct ledger *ledger = ledger_of(sandbox);
    struct weighing weighing = weighing_for(sandbox, true);
    uint32_t entries_before = ledger->watcher.entry_count;
    size_t bytes = holdings_weigh_more(accounts->heap, &weighing);
    ledger->late_bytes += bytes;
    bool is_giver = accounts->running == ledger->waiting_giver;
    (ledger->is_borrowing ? add_loan : add_gift)(accounts, sandbox, bytes, is_giver);
    charge_marks(accounts, sandbox, entries_before, is_giver);
    if (!holdings_is_searching(&ledger->watcher))
        ledger->waiting_giver = NULL;
}

/* Which of GUEST's sandboxes made a store is no longer known, so it counts as a gift to each. */
static void tell_more(struct accounts *accounts, struct custodian *guest, bool is_giver) {
    struct watcher *storer = &ledger_of(guest)->watcher, *watcher;
    accounts->heap->stepless_work = 0;
    for (value v; (watcher = holdings_next_untold(accounts->heap, storer, &v)) != NULL;) {
        struct custodian *sandbox = sandbox_of_watcher(watcher);
        if (custodian_is_doomed(sandbox))
            continue;
        size_t bytes = search(accounts, sandbox, CROSSING_IN, v, true, is_giver);
        if (bytes != 0)
            add_gift(accounts, sandbox, bytes, is_giver);
    }
}

bool handover_weigh_more(struct accounts *accounts, const struct custodian *waiter) {
    LIST_EACH (link, &accounts->heap->holdings.unweighed) {
        struct custodian *sandbox = sandbox_of_watcher(holdings_unweighed_watcher(link));
        struct ledger *ledger = ledger_of(sandbox);
        /* The root has the stores of guests that have ended, and nobody waits for those. */
        if (waiter != NULL && ledger->waiting_giver != waiter &&
            (sandbox == accounts->root || !custodian_contains(sandbox, waiter)))
            continue;
        struct watcher *searcher = holdings_next_searcher(accounts->heap, &ledger->watcher);
        struct bill bill = {.payer = sandbox, .is_untimed = waiter != NULL};
        billing_open(accounts, &bill);
        if (searcher != NULL)
            search_more(accounts, sandbox_of_watcher(searcher));
        else
            tell_more(accounts, sandbox, waiter != NULL);
        billing_close(accounts, &bill);
        return true;
    }
    return false;
}

struct watcher *handover_detain(struct governor *governor) {
    struct accounts *accounts = accounts_of_governor(governor);
    struct custodian *guest = custodian_guest(accounts->running);
    if (guest == NULL || !accounts->can_wait || !heap_slices_surveys(accounts->heap, 0))
        return NULL;
    await_weighing(accounts, guest, CROSSING_OUT);
    return &ledger_of(guest)->watcher;
}

/* Returns the bytes that it has added to SANDBOX's debt. */
ALWAYS_INLINE size_t cross(struct accounts *accounts, struct custodian *sandbox,
                           enum crossing crossing, value v) {
    size_t bytes = weigh(accounts, sandbox, crossing, v);
    if (bytes != 0)
        add_debt(accounts, sandbox, bytes);
    return bytes;
}

void handover_cross(struct accounts *accounts, const struct custodian *giver,
                    const struct custodian *taker, value v) {
    NO_COLLECTION(accounts->heap);
    for (struct custodian *from = giver->sandbox, *to = taker->sandbox; from != to;) {
        if (to == NULL || (from != NULL && from->depth > to->depth)) {
            cross(accounts, from, CROSSING_OUT, v);
            from = outer_sandbox(from);
        } else {
            ledger_of(taker)->handed_bytes += cross(accounts, to, CROSSING_IN, v);
            if (holdings_is_searching(&ledger_of(to)->watcher) && to == taker->sandbox &&
                to != taker && ledger_of(taker)->late_start == 0)
                ledger_of(taker)->late_start = ledger_of(to)->late_bytes + 1;
            to = outer_sandbox(to);
        }
    }
}

static __attribute__((noinline)) void cross_each(struct accounts *accounts,
                                                 const struct custodian *giver,
                                                 const struct custodian *taker, const value *items,
                                                 size_t count) {
    for (size_t i = count; i-- > 0;)
        handover(accounts, giver, taker, items[i]);
}

/* The usual call is a host's, of the same procedure as last time. */
void handover_items(struct accounts *accounts, const struct custodian *giver,
                    const struct custodian *taker, const value *items, size_t count) {
    const struct custodian *sandbox = taker->sandbox;
    if (giver->sandbox != NULL || sandbox == NULL || outer_sandbox(sandbox) != NULL ||
        ledger_of(sandbox)->watcher.familiar != items[0] ||
        ledger_of(sandbox)->watcher.familiar_stamp != accounts->heap->collections[COLLECT_MINOR]) {
        cross_each(accounts, giver, taker, items, count);
        return;
    }
    size_t first = 1;
    while (first < count && !is_pointer(items[first]))
        first++;
    if (first < count)
        cross_each(accounts, giver, taker, items + first, count - first);
}

value handover_from_host(struct accounts *accounts, value v) {
    handover(accounts, accounts->root, accounts->running, v);
    if (LIKELY(!accounts_any_suspects(accounts)))
        return v;
    ROOT(accounts->heap, v);
    accounts_judge_suspects(accounts);
    return accounts_running_is_doomed(accounts) ? VALUE_FAILURE : v;
}

void handover_bytes(struct accounts *accounts, const struct custodian *giver,
                    const struct custodian *taker, size_t bytes) {
    if (accounts->policy == POLICY_OFF)
        return;
    for (struct custodian *at = taker->sandbox; at != NULL && !custodian_contains(at, giver);
         at = outer_sandbox(at))
        add_debt(accounts, at, bytes);
}

void handover_end_call(struct accounts *accounts, struct custodian *call) {
    const struct ledger *ledger = ledger_of(call);
    size_t bytes = ledger->handed_bytes + ledger->tenured_bytes;
    if (ledger->late_start != 0)
        bytes += ledger_of(call->sandbox)->late_bytes + 1 - ledger->late_start;
    handover_bytes(accounts, accounts->root, call, bytes);
}

void handover_loan(struct accounts *accounts, value box, value v) {
    struct custodian *at = accounts->running->sandbox;
    if (at == NULL || !is_pointer(v) || !holdings_is_watched(accounts->heap, box))
        return;
    for (; at != NULL; at = outer_sandbox(at))
        add_loan(accounts, at, weigh(accounts, at, CROSSING_IN, v), true);
}

void handover_changed(struct governor *governor, struct watcher *watcher, const value *slots,
                      size_t count, size_t bytes) {
    struct accounts *accounts = accounts_of_governor(governor);
    struct custodian *sandbox = sandbox_of_watcher(watcher);
    bool is_own = custodian_contains(sandbox, accounts->running);
    for (size_t i = 0; i < count; i++)
        if (is_pointer(slots[i]))
            cross(accounts, sandbox, is_own ? CROSSING_OUT : CROSSING_IN, slots[i]);
    if (bytes != 0 && !is_own)
        add_debt(accounts, sandbox, bytes);
}
