/* enforce.c: the policy above the collector. It alone decides to collect, audit, evict or refuse.
 * The folders below it each take one step and return: measure/ gives figures, limit/ says whether
 * they are needed and fires what they break, and pool/ takes one round of memory back. */
#include "account/enforce.h"

#include "account/limit/billing.h"
#include "account/limit/calls.h"
#include "account/limit/resident.h"
#include "account/pool/pool_usage.h"

#define LEAST_GRACE_BYTES (64 * KIB)
#define MOST_COMPACTIONS 2

/* Audits in place of side tables may mark this much in all, and this many times the heap. */
#define FALLBACK_BYTES (1024 * MIB)
#define FALLBACK_HEAPS 8

/* One allocation that is being admitted, and the work that it has caused so far. */
struct request {
    size_t bytes; /* with the scratch memory that is in use */
    size_t audited_bytes;
    unsigned rounds;     /* of revocation */
    bool is_for_suspect; /* nothing is allocated: a sandbox has been handed something */
};

/* Audits the custodians whose charges the collection could not make exact, and sets every estimate
 * and peak. That takes custodians times heap, so it has a bound. Past it a custodian is charged as
 * under blame-child, and its parent's figure is its estimate, which will soon get it audited. */
static void settle_charges(struct accounts *accounts) {
    struct custodian *root = accounts->root;
    size_t work_left = FALLBACK_BYTES + FALLBACK_HEAPS * heap_bytes_in_use(accounts->heap);
    for (struct custodian *at = root; at != NULL; at = custodian_next_down(root, at)) {
        struct ledger *ledger = ledger_of(at);
        if (custodian_is_doomed(at))
            continue;
        if (ledger->needs_audit && work_left != 0) {
            uint64_t start = billing_clock(accounts);
            audit_settle_charge(accounts, at);
            accounts->sharing.nanoseconds += billing_clock(accounts) - start;
            work_left = size_sub_saturating(work_left, at->charge_bytes);
        }
        ledger->estimate_bytes =
            ledger->needs_audit ? ledger_of(at->parent)->estimate_bytes : at->charge_bytes;
        at->peak_bytes = size_max(at->peak_bytes, at->charge_bytes);
    }
}

/* An isolate's figure includes its garbage. So each custodian that seems to be over a bound has
 * its isolates collect before it is judged. */
static void press_suspects(struct accounts *accounts) {
    struct custodian *root = accounts->root;
    if (ledger_of(root)->isolate_count == 0)
        return;
    for (struct custodian *at = root; at != NULL; at = custodian_next_down(root, at))
        if (ledger_of(at)->isolate_count != 0 && !custodian_is_doomed(at) &&
            at->charge_bytes > bounds_threshold(ledger_of(at)))
            remote_press(accounts, at, PRESSURE_COLLECT);
    if (size_sub_saturating(heap_bytes_in_use(accounts->heap), accounts->doomed_bytes) +
            ledger_of(root)->largest_requirement >
        heap_known_limit_bytes(accounts->heap))
        remote_press(accounts, root, PRESSURE_COLLECT);
}

static void tell_observer(struct accounts *accounts, enum collection kind,
                          struct collection_figures figures) {
    if (accounts->observer != NULL)
        accounts->observer->collected(accounts->observer, kind, figures.start, figures.end);
}

/* One full collection, after which every charge is final and every broken limit has fired. */
static void collect_and_judge(struct accounts *accounts) {
    size_t interval_bytes = heap_interval_bytes(accounts->heap, COLLECT_FULL);
    uint64_t start = billing_clock(accounts);
    struct collection_figures figures = heap_collect(accounts->heap, COLLECT_FULL);

    NO_COLLECTION(accounts->heap);
    settle_charges(accounts);
    if (accounts->isolate_hooks != NULL) {
        accounts->isolate_hooks->refresh(accounts);
        press_suspects(accounts);
    }
    calls_check_all(accounts);
    limits_check_all(accounts);
    resident_judge(accounts);
    billing_collected(accounts, COLLECT_FULL, billing_clock(accounts) - start, interval_bytes);
    measure_restart_ledgers(accounts);
    bounds_shorten_grace(accounts);
    tell_observer(accounts, COLLECT_FULL, figures);
}

/* Collects. Then, while a pool is over its size, takes memory back from it and collects again,
 * since only that shows what was really freed. ROUNDS have been taken for this shortage already. */
static void collect_fully(struct accounts *accounts, unsigned rounds) {
    struct heap *heap = accounts->heap;
    ONE_PAUSE(heap);
    collect_and_judge(accounts);
    size_t work_left = 64 * MIB + POOL_MOST_ROUNDS * heap_bytes_in_use(heap);
    for (unsigned round = 1; accounts->has_pools && round <= POOL_MOST_ROUNDS; round++) {
        struct custodian *pool = pool_revoke_innermost(accounts, rounds + round, &work_left);
        if (pool == NULL)
            break;
        value kept = object_value(pool);
        ROOT(heap, kept);
        struct bill bill = {.payer = pool, .is_untimed = accounts->bill->payer == pool};
        billing_open(accounts, &bill);
        collect_and_judge(accounts);
        billing_close(accounts, &bill);
    }
    heap_renew_allowance(heap);
}

static void collect(struct accounts *accounts, enum collection kind) {
    if (kind == COLLECT_FULL) {
        collect_fully(accounts, 0);
    } else if (kind == COLLECT_MIDDLE) {
        size_t interval_bytes = heap_interval_bytes(accounts->heap, kind);
        uint64_t start = billing_clock(accounts);
        tell_observer(accounts, kind, heap_collect(accounts->heap, kind));
        billing_collected(accounts, kind, billing_clock(accounts) - start, interval_bytes);
    } else {
        tell_observer(accounts, kind, heap_collect(accounts->heap, kind));
    }
}

static void collect_under(struct accounts *accounts, enum collection kind, struct bill *bill) {
    billing_open(accounts, bill);
    collect(accounts, kind);
    billing_close(accounts, bill);
}

/* A minor collection bills for its survivors itself. If it is early, the rest is the caller's. */
void enforce_collect(struct governor *governor, enum collection kind) {
    struct accounts *accounts = accounts_of_governor(governor);
    if (kind == COLLECT_MINOR)
        collect(accounts, kind);
    else
        collect_under(accounts, kind, &(struct bill){.payer = NULL});
}

void accounts_collect(struct accounts *accounts, enum collection kind) {
    collect_under(accounts, kind, &(struct bill){.payer = accounts->running, .is_untimed = true});
}

void accounts_collect_for(struct accounts *accounts, struct custodian *payer) {
    value kept = object_value(payer);
    ROOT(accounts->heap, kept);
    collect_under(accounts, COLLECT_FULL, &(struct bill){.payer = payer});
}

/* A full collection frees memory too, so it is the better buy when it costs little more than an
 * audit, or when this custodian has made much of the heap since the last one. It also measures a
 * whole chain of limited ancestors at once. */
static bool prefers_collection(const struct accounts *accounts, const struct ledger *ledger,
                               const struct request *request) {
    size_t heap_bytes = heap_bytes_in_use(accounts->heap), limit = bounds_least(ledger);
    return heap_bytes <= limit + limit / 2 + MIB || request->audited_bytes >= heap_bytes ||
           ledger->tenured_bytes - ledger->tenured_before_collection >= heap_bytes / 4;
}

/* Audits CUSTODIAN, and brings its figures up to date. */
static struct audit audit_and_record(struct accounts *accounts, struct custodian *custodian,
                                     size_t budget_bytes, struct request *request) {
    struct ledger *ledger = ledger_of(custodian);
    struct audit audit = audit_measure(accounts, custodian, budget_bytes);
    request->audited_bytes += audit.most_bytes;
    if (audit.is_complete) {
        ledger->estimate_bytes = audit.most_bytes;
        ledger->debt_bytes = 0;
        ledger->has_large_loan = false;
    }
    if (accounts->policy == POLICY_PRECISE) {
        custodian->charge_bytes = audit.sure_bytes;
        custodian_note_peak(custodian, audit.sure_bytes);
    }
    return audit;
}

/* Audits CUSTODIAN, and returns whether that settles the matter. It does if even the most that it
 * may hold is within its bounds, or, under `precise`, if what it surely holds is not. Then *BYTES
 * is the figure to judge by. */
static bool settle_by_audit(struct accounts *accounts, struct custodian *custodian,
                            struct request *request, size_t *bytes) {
    const struct ledger *ledger = ledger_of(custodian);
    struct audit audit = audit_and_record(accounts, custodian, bounds_ceiling(ledger), request);
    bool is_precise = accounts->policy == POLICY_PRECISE;
    *bytes = audit.sure_bytes;
    /* A pool's victim is chosen by what is sure and what is not, together. */
    if (audit.most_bytes + request->bytes > ledger->pool_bytes &&
        (!audit.is_complete || audit.most_bytes - audit.sure_bytes > bounds_slack(ledger) / 8))
        return false;
    /* What only might take it a little way into its slack is not worth a collection. */
    if (audit.is_complete && !bounds_need_measuring(ledger, request->bytes))
        audit.most_bytes -= size_min(audit.most_bytes - audit.sure_bytes, bounds_slack(ledger) / 4);
    return (audit.is_complete && !bounds_are_broken(ledger, audit.most_bytes, request->bytes)) ||
           (is_precise && bounds_are_broken(ledger, audit.sure_bytes, request->bytes));
}

/* Collects for a custodian at its limit, and again while that leaves many gaps between objects.
 * Gaps are charged to nobody, so only this keeps its resident memory near its limit. */
static void collect_for(struct accounts *accounts, const struct custodian *custodian,
                        const struct request *request) {
    size_t limit = bounds_least(ledger_of(custodian));
    collect_fully(accounts, request->rounds);
    for (int i = 0; i < MOST_COMPACTIONS && !accounts_running_is_doomed(accounts); i++)
        if (heap_wasted_bytes(accounts->heap) >
            size_max(limit, heap_bytes_in_use(accounts->heap)) / 8 + 2 * MIB)
            collect_fully(accounts, request->rounds);
}

/* Measures CUSTODIAN, by an audit if one can settle it and otherwise by a full collection, and acts
 * on the figure. Afterwards it is known to be within its bounds, or a limit has fired, or its pool
 * has given up a round of memory. */
static void measure_and_judge(struct accounts *accounts, struct custodian *custodian,
                              struct request *request) {
    struct ledger *ledger = ledger_of(custodian);
    size_t bytes;
    bool audits = request->is_for_suspect || !prefers_collection(accounts, ledger, request);
    if (!audits || !settle_by_audit(accounts, custodian, request, &bytes)) {
        const struct custodian *doomed_before = accounts->doomed;
        ledger->watcher.keeps_counts = audits; /* it still holds all that the audit left counted */
        collect_for(accounts, custodian, request);
        ledger->watcher.keeps_counts = false;
        if (accounts->doomed != doomed_before)
            return; /* what they held must not count against the request */
        if (ledger->needs_audit)
            audit_settle_charge(accounts, custodian);
        bytes = custodian->charge_bytes;
    }
    if (bounds_apply(ledger) && bounds_are_broken(ledger, bytes, request->bytes))
        bytes = size_sub_saturating(bytes, remote_press(accounts, custodian, PRESSURE_COLLECT));
    if (!bounds_apply(ledger) || !bounds_are_broken(ledger, bytes, request->bytes))
        return;
    size_t wanted_bytes = bytes + request->bytes;
    if (bytes <= bounds_threshold(ledger))
        bytes = wanted_bytes; /* it is the request that breaks the limit */
    custodian_note_peak(custodian, bytes);
    limits_check_one(accounts, custodian, bytes);
    if (bytes > ledger->pool_bytes && !accounts_running_is_doomed(accounts))
        pool_revoke(accounts, custodian,
                    (struct shortage){wanted_bytes, request->bytes, ++request->rounds});
}

/* Returns once REQUEST fits within CUSTODIAN's bounds, or the running custodian is doomed. */
static void keep_limits(struct accounts *accounts, struct custodian *custodian,
                        struct request *request) {
    const struct ledger *ledger = ledger_of(custodian);
    if (bounds_need_emptying(ledger, request->bytes)) {
        struct bill bill = {.payer = billing_for_bounds(custodian, request->bytes).payer};
        collect_under(accounts, COLLECT_MINOR, &bill);
    }
    if (!bounds_need_measuring(ledger, request->bytes))
        return;
    struct bill bill = billing_for_bounds(custodian, request->bytes);
    value payer = object_value(bill.payer);
    ROOT(accounts->heap, payer);
    billing_open(accounts, &bill);
    limits_prune(accounts, custodian);
    while (!accounts_running_is_doomed(accounts) && !custodian_is_doomed(custodian) &&
           bounds_need_measuring(ledger, request->bytes))
        measure_and_judge(accounts, custodian, request);
    billing_close(accounts, &bill);
    bounds_note_new_slack(accounts);
}

/* Sees to it that SANDBOX's peak is at least half of what it holds once REQUEST is allocated. */
static void keep_peak(struct accounts *accounts, struct custodian *sandbox,
                      struct request *request) {
    struct ledger *ledger = ledger_of(sandbox);
    if (ledger->young_bytes != 0 &&
        peak_needs_measuring(sandbox, ledger->young_bytes + request->bytes))
        collect_under(accounts, COLLECT_MINOR, &(struct bill){.payer = sandbox});
    if (!peak_needs_measuring(sandbox, request->bytes))
        return;
    struct bill bill = billing_for_growth(sandbox, request->bytes, ledger->estimate_bytes / 4 + 1);
    billing_open(accounts, &bill);
    size_t bytes;
    if (request->audited_bytes > 2 * heap_bytes_in_use(accounts->heap)) {
        collect_fully(accounts, request->rounds); /* for a whole nest of sandboxes */
        bytes = sandbox->charge_bytes;
    } else {
        bytes = audit_and_record(accounts, sandbox, SIZE_MAX, request).sure_bytes;
    }
    custodian_note_peak(sandbox, bytes + request->bytes);
    ledger->peak_mark_bytes = ledger->estimate_bytes + request->bytes;
    billing_close(accounts, &bill);
    bounds_note_new_slack(accounts);
}

static void judge_suspect(struct accounts *accounts, struct custodian *sandbox,
                          struct request *request) {
    value kept = object_value(sandbox);
    ROOT(accounts->heap, kept);
    bool is_near = bounds_need_measuring(ledger_of(sandbox), 0);
    if (bounds_apply(ledger_of(sandbox)))
        keep_limits(accounts, sandbox, request);
    if (is_near)
        calls_keep_within(accounts, sandbox, 0);
    if (!custodian_is_doomed(sandbox))
        keep_peak(accounts, sandbox, request);
}

/* While the running custodian is doomed nobody is measured, so the suspects wait. */
void accounts_judge_suspects(struct accounts *accounts) {
    holdings_report_stores(accounts->heap);
    if (list_is_empty(&accounts->suspects))
        return;
    ONE_PAUSE(accounts->heap);
    struct request request = {.is_for_suspect = true};
    while (!list_is_empty(&accounts->suspects) && !accounts_running_is_doomed(accounts)) {
        struct ledger *ledger = CONTAINER_OF(accounts->suspects.next, struct ledger, suspicion);
        list_remove(&ledger->suspicion);
        if (!custodian_is_doomed(custodian_of_ledger(ledger)))
            judge_suspect(accounts, custodian_of_ledger(ledger), &request);
    }
    heap_renew_allowance(accounts->heap);
}

/* The same for one above the running CALL. What that asks for is not its callee's. */
static void keep_limits_above(struct accounts *accounts, struct custodian *custodian,
                              struct custodian *call, struct request *request) {
    const struct ledger *ledger = ledger_of(custodian);
    if (custodian == call) {
        keep_limits(accounts, custodian, request);
        return;
    }
    size_t bytes = request->bytes;
    bool is_near = bounds_tenured(ledger) + ledger->young_bytes + bytes > bounds_ceiling(ledger) ||
                   bounds_need_measuring(ledger, bytes);
    request->bytes = size_min(bytes, HEAP_MAX_SMALL_BYTES);
    keep_limits(accounts, custodian, request);
    request->bytes = bytes;
    const struct custodian *entry = is_near ? sponsor_foreign_call(call) : NULL;
    if (entry != NULL && entry->guest.role != ROLE_CALL && custodian->sandbox == custodian)
        calls_keep_within(accounts, custodian, bytes);
}

/* A payer is judged by what CALL has made, not by what it asks for: that may be for the callee to
 * keep. */
static void keep_call_limits(struct accounts *accounts, struct custodian *call,
                             struct request *request) {
    for (struct custodian *at = call; at != NULL; at = at->parent)
        if (bounds_apply(ledger_of(at)) && !accounts_running_is_doomed(accounts))
            keep_limits_above(accounts, at, call, request);
    struct request nothing = {.rounds = request->rounds};
    for (struct payer_walk payer = sponsor_first_payer(call); payer.custodian != NULL;
         payer = sponsor_next_payer(payer))
        if (bounds_need_measuring(ledger_of(payer.custodian), 0) &&
            !custodian_is_doomed(payer.custodian) && !accounts_running_is_doomed(accounts))
            keep_limits(accounts, payer.custodian, &nothing);
}

/* The root's child that holds most, counting the request; NULL if the root itself holds more. */
static struct custodian *heaviest_child(const struct accounts *accounts, size_t request) {
    struct custodian *root = accounts->root, *heaviest = NULL;
    if (accounts->policy == POLICY_OFF)
        return NULL;
    size_t most = accounts->root_own_bytes + (accounts->running == root ? request : 0);
    LIST_EACH (link, &root->children) {
        struct custodian *child = custodian_of_sibling(link);
        size_t bytes =
            child->charge_bytes + (custodian_contains(child, accounts->running) ? request : 0);
        if (!custodian_is_doomed(child) && bytes >= most) {
            most = bytes;
            heaviest = child;
        }
    }
    return heaviest;
}

/* Whoever is running was refused, and has used up its grace. An error would only be retried. */
void enforce_exhausted(struct governor *governor) {
    struct accounts *accounts = accounts_of_governor(governor);
    if (accounts_any_doomed(accounts) || accounts_running_is_doomed(accounts))
        return;
    accounts->running->fired_limit = heap_known_limit_bytes(accounts->heap);
    accounts->running->fired_at = heap_bytes_in_use(accounts->heap);
    custodian_doom(accounts, accounts->running, SHUTDOWN_HEAP_LIMIT);
}

/* Leaves room for a handler to run. One that goes on keeping what it gets is given less, and in the
 * end nothing. */
static bool refuse_at_heap_limit(struct accounts *accounts) {
    size_t limit = heap_known_limit_bytes(accounts->heap);
    size_t excess =
        size_sub_saturating(heap_bytes_in_use(accounts->heap), accounts->doomed_bytes + limit);
    if (excess > limit / 4 + 2 * MIB)
        enforce_exhausted(&accounts->governor);
    bounds_grant_grace(accounts,
                       excess > limit / 8 + MIB ? LEAST_GRACE_BYTES : bounds_heap_slack(accounts));
    return false;
}

/* Makes room for REQUEST_BYTES under the heap limit, and returns whether it could. Each time round
 * it collects, and then takes the mildest step that is left:
 * 1. Isolates collect their own heaps.
 * 2. Broken requirements fire, since their custodians have offered to go first.
 * 3. Orphans are given up. Caches are emptied, here and then in the victim's isolates.
 * 4. One of the root's children is doomed: by priority and weight if there are any, else the
 * largest. If the root itself holds most there is nobody to stop, so the allocation is refused. */
static bool make_heap_room(struct accounts *accounts, size_t request_bytes, unsigned rounds) {
    struct heap *heap = accounts->heap;
    while (!accounts_running_is_doomed(accounts)) {
        const struct custodian *doomed_before = accounts->doomed;
        collect_fully(accounts, rounds);
        size_t bytes =
            size_sub_saturating(heap_bytes_in_use(heap), accounts->doomed_bytes) + request_bytes;
        if (bytes > heap_known_limit_bytes(heap))
            bytes = size_sub_saturating(bytes,
                                        remote_press(accounts, accounts->root, PRESSURE_COLLECT));
        if (accounts->doomed == doomed_before)
            limits_check_heap(accounts, bytes);
        if (bytes <= heap_known_limit_bytes(heap)) {
            bounds_grant_grace(accounts, request_bytes + bounds_heap_slack(accounts));
            return true;
        }
        if (accounts->doomed != doomed_before)
            continue; /* the next collection will tell what they held */
        struct custodian *victim = heaviest_child(accounts, request_bytes);
        if (calls_shed_orphans(accounts, size_min(bytes - heap_known_limit_bytes(heap),
                                                  heap_known_limit_bytes(heap) / 32)))
            continue;
        if ((accounts->has_weights || accounts->cache_uses != 0) &&
            !pool_revoke_for_heap(accounts, (struct shortage){bytes, request_bytes, ++rounds},
                                  &victim))
            continue;
        if (remote_press(accounts, victim != NULL ? victim : accounts->root,
                         PRESSURE_EMPTY_CACHES) != 0)
            continue;
        if (victim == NULL)
            return refuse_at_heap_limit(accounts);
        if (custodian_contains(victim, accounts->running))
            custodian_note_peak(victim, victim->charge_bytes + request_bytes);
        victim->fired_limit = heap_known_limit_bytes(heap);
        victim->fired_at = bytes;
        custodian_doom(accounts, victim, SHUTDOWN_HEAP_LIMIT);
    }
    return false;
}

static bool keep_heap_limit(struct accounts *accounts, size_t request_bytes, unsigned rounds) {
    struct heap *heap = accounts->heap;
    if (heap_bytes_in_use(heap) + request_bytes <= bounds_heap_ceiling(accounts))
        return true;
    struct bill bill = billing_for_heap(accounts, request_bytes);
    value payer = bill.payer != NULL ? object_value(bill.payer) : VALUE_FALSE;
    ROOT(heap, payer);
    billing_open(accounts, &bill);
    collect(accounts, COLLECT_MINOR);
    limits_prune(accounts, accounts->root);
    bool has_room = heap_bytes_in_use(heap) + request_bytes + bounds_heap_slack(accounts) / 2 <=
                        bounds_heap_ceiling(accounts) ||
                    make_heap_room(accounts, request_bytes, rounds);
    billing_close(accounts, &bill);
    return has_room;
}

static void tell_isolates(struct accounts *accounts, size_t request) {
    const struct isolate_hooks *hooks = accounts->isolate_hooks;
    if (hooks != NULL &&
        ledger_of(accounts->root)->tenured_bytes - hooks->tenured_bytes + request >=
            hooks->step_bytes)
        hooks->make_way(accounts, request);
}

static bool keep_lease(struct accounts *accounts, size_t request) {
    return heap_bytes_in_use(accounts->heap) + request <= remote_checkpoint(accounts) ||
           accounts->isolate_hooks->admit(accounts, request);
}

/* The bounds are kept from the innermost out: the running custodian's, its ancestors', the heap's,
 * and then those of the VM that made this one. */
bool enforce_admit(struct governor *governor, size_t bytes, bool is_young) {
    struct accounts *accounts = accounts_of_governor(governor);
    if (!is_young &&
        (limits_forbid(accounts, bytes) ||
         (bytes > HEAP_MAX_SMALL_BYTES && bytes > heap_known_limit_bytes(accounts->heap))))
        return false;
    struct request request = {.bytes = bytes + heap_scratch_bytes(accounts->heap)};
    if (accounts_any_suspects(accounts))
        accounts_judge_suspects(accounts);
    tell_isolates(accounts, request.bytes);
    if (UNLIKELY(sponsor_is_burden(accounts->running)))
        keep_call_limits(accounts, accounts->running, &request);
    else
        for (struct custodian *at = accounts->running; at != NULL; at = at->parent)
            if (bounds_apply(ledger_of(at)) && !accounts_running_is_doomed(accounts))
                keep_limits(accounts, at, &request);
    if (accounts_running_is_doomed(accounts) || !keep_heap_limit(accounts, bytes, request.rounds) ||
        !keep_lease(accounts, bytes))
        return false;
    for (struct custodian *at = accounts->running->sandbox; at != NULL; at = at->parent)
        if (peak_is_kept(accounts, at) && !accounts_running_is_doomed(accounts))
            keep_peak(accounts, at, &request);
    return !accounts_running_is_doomed(accounts);
}
