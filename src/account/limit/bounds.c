/* bounds.c: how much may be allocated before anyone need be measured. */
#include "account/limit/limit.h"

/* What its maker allocates for a sandbox is no debt: no more than this at first, and for each call.
 */
#define OPENING_BYTES (16 * KIB)
#define EVALUATION_BYTES (3 * KIB)

/* Grace lets the heap grow by BYTES before its limit is looked at again, so that a heap near its
 * limit is not collected at every allocation. It lapses if the system's refusal lowers the limit.
 */
void bounds_grant_grace(struct accounts *accounts, size_t bytes) {
    accounts->heap_grace_bytes = heap_bytes_in_use(accounts->heap) + bytes;
    accounts->graced_limit_bytes = heap_known_limit_bytes(accounts->heap);
}

void bounds_shorten_grace(struct accounts *accounts) {
    accounts->heap_grace_bytes =
        size_min(accounts->heap_grace_bytes,
                 heap_bytes_in_use(accounts->heap) + bounds_heap_slack(accounts));
}

struct room bounds_room(const struct ledger *ledger) {
    return bounds_apply(ledger) ? (struct room){size_sub_saturating(bounds_threshold(ledger),
                                                                    bounds_tenured(ledger)),
                                                bounds_slack(ledger)}
                                : (struct room){SIZE_MAX, SIZE_MAX};
}

struct room bounds_heap_room(struct accounts *accounts) {
    size_t bytes = size_sub_saturating(heap_limit_bytes(accounts->heap),
                                       ledger_of(accounts->root)->largest_requirement);
    const struct isolate_hooks *hooks = accounts->isolate_hooks;
    bytes = size_min(bytes, hooks->ceiling_bytes);
    return (struct room){size_sub_saturating(bytes, heap_bytes_in_use(accounts->heap)),
                         size_min(bounds_heap_slack(accounts), hooks->slack_bytes)};
}

size_t bounds_asker_room(const struct accounts *accounts) {
    size_t bytes =
        size_sub_saturating(bounds_heap_ceiling(accounts), heap_bytes_in_use(accounts->heap));
    for (const struct custodian *at = accounts_asker(accounts); at != NULL; at = at->parent)
        if (bounds_least(ledger_of(at)) != NO_LIMIT) {
            struct ledger hard = *ledger_of(at);
            hard.least_soft_limit = NO_LIMIT;
            bytes =
                size_min(bytes, size_sub_saturating(bounds_ceiling(&hard), bounds_tenured(&hard)));
        }
    return bytes;
}

/* Only a sandbox's figures allow for what it is given, and only once that has been weighed. */
size_t accounts_upper_bound(const struct accounts *accounts, const struct custodian *custodian) {
    if (custodian->is_shut_down || accounts->policy == POLICY_OFF)
        return custodian->charge_bytes;
    size_t bytes = heap_bytes_in_use(accounts->heap);
    const struct ledger *ledger = custodian->sandbox != NULL ? ledger_of(custodian->sandbox) : NULL;
    if (ledger != NULL && ledger->watcher.unweighed == NULL && !ledger->has_large_loan &&
        !holdings_awaits_telling(accounts->heap, &ledger->watcher))
        bytes = size_min(bytes, bounds_tenured(ledger) + ledger->young_bytes + OPENING_BYTES +
                                    (ledger->given_count - ledger->measured_given_count) *
                                        EVALUATION_BYTES);
    if (custodian_contains(custodian, accounts->running))
        bytes += accounts_stack_room(accounts);
    return bytes;
}

void accounts_update_figures(struct accounts *accounts) {
    NO_COLLECTION(accounts->heap);
    heap_report_allocation(accounts->heap);
    holdings_report_stores(accounts->heap);
}

bool accounts_may_have_passed(struct accounts *accounts, const struct custodian *custodian,
                              uint64_t bytes) {
    accounts_update_figures(accounts);
    return bounds_tenured(ledger_of(custodian)) + ledger_of(custodian)->young_bytes > bytes;
}

/* A crowd of suspects is judged over many turns, and only its giver waits for that. */
static bool must_judge_suspects(const struct accounts *accounts) {
    return accounts_any_unjudged(accounts) &&
           (!accounts->has_many_suspects || !accounts->can_wait ||
            (ledger_of(accounts->running)->is_giver && !accounts->is_holding));
}

size_t bounds_allowance(struct governor *governor) {
    const struct accounts *accounts = accounts_of_governor(governor);
    if (accounts_running_is_doomed(accounts) || must_judge_suspects(accounts) ||
        accounts_is_refused(accounts))
        return 0;
    if (UNLIKELY(accounts->is_holding) && accounts->overdraft_end > accounts->root->allocated_bytes)
        return accounts->overdraft_end - accounts->root->allocated_bytes;
    size_t heap_ceiling = bounds_heap_ceiling(accounts);
    if (UNLIKELY(accounts->shortage_bytes != 0))
        heap_ceiling =
            size_max(heap_ceiling, accounts->shortage_bytes + bounds_heap_slack(accounts) / 4);
    size_t bytes = size_sub_saturating(size_min(heap_ceiling, remote_checkpoint(accounts)),
                                       heap_bytes_in_use(accounts->heap));
    for (const struct custodian *at = accounts->running; at != NULL; at = at->parent) {
        const struct ledger *ledger = ledger_of(at);
        size_t ceiling = bounds_apply(ledger) ? bounds_ceiling(ledger) : SIZE_MAX;
        if (peak_is_kept(accounts, at))
            ceiling = size_min(ceiling, peak_ceiling(at));
        if (ceiling != SIZE_MAX)
            bytes = size_min(
                bytes, size_sub_saturating(ceiling, bounds_tenured(ledger) + ledger->young_bytes +
                                                        heap_scratch_bytes(accounts->heap)));
    }
    return bytes;
}

void bounds_set_stack_allowance(struct accounts *accounts) {
    size_t slack_bytes = 5 * ACCOUNTS_MOST_STACK_BYTES;
    for (const struct custodian *at = accounts->running; at != NULL; at = at->parent) {
        if (bounds_apply(ledger_of(at)))
            slack_bytes = size_min(slack_bytes, bounds_slack(ledger_of(at)));
        if (peak_is_kept(accounts, at))
            slack_bytes = size_min(slack_bytes, peak_slack(at));
    }
    struct ledger *ledger = ledger_of(accounts->running);
    accounts->stack_allowance_bytes = ledger->stack_allowance_bytes =
        (uint32_t)size_min(slack_bytes / 5, UINT32_MAX);
    ledger->stack_allowance_stamp = accounts->slack_changes;
}

void bounds_note_new_slack(struct accounts *accounts) {
    accounts->slack_changes++;
    bounds_set_stack_allowance(accounts);
}
