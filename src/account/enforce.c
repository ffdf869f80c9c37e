/* enforce.c: stops a custodian soon after its own allocation breaks a limit, without collecting the
 * whole heap to find out. It is promised to fire within a slack S of its threshold T:
 *
 *     T + 3S/8   if estimate + debt passes this, the custodian is measured
 *     T + 3S/4   estimate + debt + young bytes never pass this: a minor collection comes first
 *     the last quarter is for the stack, which grows unseen, and is a little larger once frozen
 *
 * So garbage that dies young costs nothing, and each measurement follows 3S/8 of promotion. */
#include "account/internal.h"

#define LEAST_SLACK_BYTES (256 * KIB)
#define MOST_STACK_ALLOWANCE_BYTES (512 * KIB)
#define LEAST_GRACE_BYTES (64 * KIB)
#define MOST_COMPACTIONS 2

/* A pool is watched just as a limit is. */
static size_t least_bound(const struct ledger *ledger) {
    return size_min(ledger->least_memory_limit, ledger->pool_bytes);
}

static bool is_limited(const struct ledger *ledger) {
    return least_bound(ledger) != NO_LIMIT;
}

static size_t threshold(const struct ledger *ledger) {
    return size_min(size_sub_saturating(ledger->least_memory_limit, ledger->largest_requirement),
                    ledger->pool_bytes);
}

static size_t slack(const struct ledger *ledger) {
    size_t limit = least_bound(ledger), cushion = ledger->largest_requirement;
    return size_max((cushion != 0 ? size_min(cushion, limit) : limit) / 8, LEAST_SLACK_BYTES);
}

static size_t ceiling(const struct ledger *ledger) {
    return threshold(ledger) + slack(ledger) / 4 * 3;
}

static size_t tenured_bound(const struct ledger *ledger) {
    return ledger->estimate_bytes + ledger->debt_bytes;
}

static bool needs_measuring(const struct ledger *ledger, size_t request) {
    return is_limited(ledger) &&
           (tenured_bound(ledger) > threshold(ledger) + slack(ledger) / 8 * 3 ||
            tenured_bound(ledger) + request > ceiling(ledger));
}

static bool is_over(const struct ledger *ledger, size_t bytes, size_t request) {
    return bytes > threshold(ledger) || bytes + request > ceiling(ledger);
}

/* A full collection frees memory too, so it is the better buy when it costs little more than an
 * audit, or when this custodian has made much of the heap since the last one. It also measures a
 * whole chain of limited ancestors at once. */
static bool prefers_collection(const struct accounts *accounts, const struct ledger *ledger) {
    size_t heap_bytes = heap_bytes_in_use(accounts->heap), limit = least_bound(ledger);
    return heap_bytes <= limit + limit / 2 + MIB || accounts->audited_bytes >= heap_bytes ||
           ledger->tenured_bytes - ledger->tenured_before_collection >= heap_bytes / 4;
}

/* The gaps between objects are not charged, so they must not be let grow beside a limit. */
static void collect_for(struct accounts *accounts, const struct custodian *custodian) {
    size_t limit = least_bound(ledger_of(custodian));
    accounts_collect(accounts, COLLECT_FULL);
    for (int i = 0; i < MOST_COMPACTIONS && !accounts_running_is_doomed(accounts); i++)
        if (heap_wasted_bytes(accounts->heap) >
            size_max(limit, heap_bytes_in_use(accounts->heap)) / 8 + 2 * MIB)
            accounts_collect(accounts, COLLECT_FULL);
}

/* Whether an audit could settle the matter. If so, *BYTES is the figure to judge by. */
static bool settle_by_audit(struct accounts *accounts, struct custodian *custodian, size_t request,
                            size_t *bytes) {
    struct ledger *ledger = ledger_of(custodian);
    struct audit audit = audit_measure(accounts, custodian, ceiling(ledger));
    accounts->audited_bytes += audit.most_bytes;
    bool is_precise = accounts->policy == POLICY_PRECISE;
    if (audit.is_complete) {
        ledger->estimate_bytes = audit.most_bytes;
        ledger->debt_bytes = 0;
    }
    if (is_precise) {
        custodian->charge_bytes = audit.sure_bytes;
        custodian_note_peak(custodian, audit.sure_bytes);
    }
    *bytes = audit.sure_bytes;
    /* A pool's victim is chosen by what is sure and what is not, together. */
    if (audit.most_bytes + request > ledger->pool_bytes &&
        (!audit.is_complete || audit.most_bytes - audit.sure_bytes > slack(ledger) / 8))
        return false;
    return (audit.is_complete && !is_over(ledger, audit.most_bytes, request)) ||
           (is_precise && is_over(ledger, audit.sure_bytes, request));
}

/* Afterwards the custodian is known to be within its limits, or one of them has fired. */
static void measure(struct accounts *accounts, struct custodian *custodian, size_t request) {
    struct ledger *ledger = ledger_of(custodian);
    size_t bytes;
    if (prefers_collection(accounts, ledger) ||
        !settle_by_audit(accounts, custodian, request, &bytes)) {
        const struct custodian *doomed_before = accounts->doomed;
        collect_for(accounts, custodian);
        if (accounts->doomed != doomed_before)
            return; /* what they held must not count against the request */
        if (ledger->needs_audit)
            measure_by_audit(accounts, custodian);
        bytes = custodian->charge_bytes;
    }
    if (is_limited(ledger) && is_over(ledger, bytes, request))
        bytes = size_sub_saturating(bytes, remote_press(accounts, custodian, PRESSURE_COLLECT));
    if (!is_limited(ledger) || !is_over(ledger, bytes, request))
        return;
    size_t wanted_bytes = bytes + request;
    if (bytes <= threshold(ledger))
        bytes = wanted_bytes;
    custodian_note_peak(custodian, bytes);
    limits_check_one(accounts, custodian, bytes);
    if (bytes > ledger->pool_bytes && !accounts_running_is_doomed(accounts))
        pool_check_one(accounts, custodian, wanted_bytes, request);
}

static void keep_limits(struct accounts *accounts, struct custodian *custodian, size_t request) {
    const struct ledger *ledger = ledger_of(custodian);
    if (ledger->young_bytes != 0 &&
        tenured_bound(ledger) + ledger->young_bytes + request > ceiling(ledger))
        heap_collect(accounts->heap, COLLECT_MINOR);
    if (!needs_measuring(ledger, request))
        return;
    limits_prune(accounts, custodian);
    while (!accounts_running_is_doomed(accounts) && needs_measuring(ledger, request))
        measure(accounts, custodian, request);
    enforce_stack_allowance(accounts);
}

/* The heap limit is kept in the same way, by the heap's own size, and only a full collection can
 * measure that. */
static size_t heap_slack(const struct accounts *accounts) {
    size_t slack_bytes = heap_known_limit_bytes(accounts->heap) / 32;
    size_t cushion = ledger_of(accounts->root)->largest_requirement;
    return size_max(cushion != 0 ? size_min(cushion / 16, slack_bytes) : slack_bytes,
                    LEAST_SLACK_BYTES);
}

static size_t heap_ceiling(const struct accounts *accounts) {
    size_t bytes = size_sub_saturating(heap_known_limit_bytes(accounts->heap),
                                       ledger_of(accounts->root)->largest_requirement);
    bool has_grace = accounts->graced_limit_bytes == heap_known_limit_bytes(accounts->heap);
    return size_max(bytes + heap_slack(accounts) / 2, has_grace ? accounts->heap_grace_bytes : 0);
}

/* It lapses if the system's refusal lowers the limit. */
static void grant_grace(struct accounts *accounts, size_t bytes) {
    accounts->heap_grace_bytes = heap_bytes_in_use(accounts->heap) + bytes;
    accounts->graced_limit_bytes = heap_known_limit_bytes(accounts->heap);
}

void enforce_shorten_grace(struct accounts *accounts) {
    accounts->heap_grace_bytes = size_min(accounts->heap_grace_bytes,
                                          heap_bytes_in_use(accounts->heap) + heap_slack(accounts));
}

bool enforce_needs_measuring(const struct ledger *ledger) {
    return needs_measuring(ledger, 0);
}

struct room enforce_room(const struct ledger *ledger) {
    return is_limited(ledger)
               ? (struct room){size_sub_saturating(threshold(ledger), tenured_bound(ledger)),
                               slack(ledger)}
               : (struct room){SIZE_MAX, SIZE_MAX};
}

struct room enforce_heap_room(struct accounts *accounts) {
    size_t bytes = size_sub_saturating(heap_limit_bytes(accounts->heap),
                                       ledger_of(accounts->root)->largest_requirement);
    const struct isolate_hooks *hooks = accounts->isolate_hooks;
    bytes = size_min(bytes, hooks->ceiling_bytes);
    return (struct room){size_sub_saturating(bytes, heap_bytes_in_use(accounts->heap)),
                         size_min(heap_slack(accounts), hooks->slack_bytes)};
}

void enforce_press_suspects(struct accounts *accounts) {
    struct custodian *root = accounts->root;
    if (ledger_of(root)->isolate_count == 0)
        return;
    for (struct custodian *at = root; at != NULL; at = custodian_next_down(root, at))
        if (ledger_of(at)->isolate_count != 0 && !custodian_is_doomed(at) &&
            at->charge_bytes > threshold(ledger_of(at)))
            remote_press(accounts, at, PRESSURE_COLLECT);
    if (size_sub_saturating(heap_bytes_in_use(accounts->heap), accounts->doomed_bytes) +
            ledger_of(root)->largest_requirement >
        heap_known_limit_bytes(accounts->heap))
        remote_press(accounts, root, PRESSURE_COLLECT);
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
    grant_grace(accounts, excess > limit / 8 + MIB ? LEAST_GRACE_BYTES : heap_slack(accounts));
    return false;
}

static bool make_heap_room(struct accounts *accounts, size_t request) {
    struct heap *heap = accounts->heap;
    while (!accounts_running_is_doomed(accounts)) {
        const struct custodian *doomed_before = accounts->doomed;
        heap_collect(heap, COLLECT_FULL);
        size_t bytes =
            size_sub_saturating(heap_bytes_in_use(heap), accounts->doomed_bytes) + request;
        if (bytes > heap_known_limit_bytes(heap))
            bytes = size_sub_saturating(bytes,
                                        remote_press(accounts, accounts->root, PRESSURE_COLLECT));
        if (accounts->doomed == doomed_before)
            limits_check_heap(accounts, bytes);
        if (bytes <= heap_known_limit_bytes(heap)) {
            grant_grace(accounts, request + heap_slack(accounts));
            return true;
        }
        if (accounts->doomed != doomed_before)
            continue;
        struct custodian *victim = heaviest_child(accounts, request);
        if ((accounts->has_weights || accounts->cache_uses != 0) &&
            !pool_choose_for_heap(accounts, bytes, request, &victim))
            continue;
        if (remote_press(accounts, victim != NULL ? victim : accounts->root,
                         PRESSURE_EMPTY_CACHES) != 0)
            continue;
        if (victim == NULL)
            return refuse_at_heap_limit(accounts);
        if (custodian_contains(victim, accounts->running))
            custodian_note_peak(victim, victim->charge_bytes + request);
        victim->fired_limit = heap_known_limit_bytes(heap);
        victim->fired_at = bytes;
        custodian_doom(accounts, victim, SHUTDOWN_HEAP_LIMIT);
    }
    return false;
}

static bool keep_heap_limit(struct accounts *accounts, size_t request) {
    struct heap *heap = accounts->heap;
    if (heap_bytes_in_use(heap) + request <= heap_ceiling(accounts))
        return true;
    heap_collect(heap, COLLECT_MINOR);
    limits_prune(accounts, accounts->root);
    return heap_bytes_in_use(heap) + request + heap_slack(accounts) / 2 <= heap_ceiling(accounts) ||
           make_heap_room(accounts, request);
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

bool enforce_admit(struct governor *governor, size_t bytes, bool is_young) {
    struct accounts *accounts = accounts_of_governor(governor);
    if (!is_young &&
        (limits_forbid(accounts, bytes) ||
         (bytes > HEAP_MAX_SMALL_BYTES && bytes > heap_known_limit_bytes(accounts->heap))))
        return false;
    size_t request = bytes + heap_scratch_bytes(accounts->heap);
    accounts->audited_bytes = 0;
    accounts->revocations = 0;
    tell_isolates(accounts, request);
    struct custodian *at = accounts->running;
    do {
        if (is_limited(ledger_of(at)) && !accounts_running_is_doomed(accounts))
            keep_limits(accounts, at, request);
        at = at->parent;
    } while (at != NULL);
    return !accounts_running_is_doomed(accounts) && keep_heap_limit(accounts, bytes) &&
           keep_lease(accounts, bytes) && !accounts_running_is_doomed(accounts);
}

size_t enforce_allowance(struct governor *governor) {
    const struct accounts *accounts = accounts_of_governor(governor);
    if (accounts_running_is_doomed(accounts))
        return 0;
    size_t bytes =
        size_sub_saturating(size_min(heap_ceiling(accounts), remote_checkpoint(accounts)),
                            heap_bytes_in_use(accounts->heap));
    for (const struct custodian *at = accounts->running; at != NULL; at = at->parent) {
        const struct ledger *ledger = ledger_of(at);
        if (is_limited(ledger))
            bytes =
                size_min(bytes, size_sub_saturating(ceiling(ledger),
                                                    tenured_bound(ledger) + ledger->young_bytes +
                                                        heap_scratch_bytes(accounts->heap)));
    }
    return bytes;
}

void enforce_stack_allowance(struct accounts *accounts) {
    size_t bytes = MOST_STACK_ALLOWANCE_BYTES;
    for (const struct custodian *at = accounts->running; at != NULL; at = at->parent)
        if (is_limited(ledger_of(at)))
            bytes = size_min(bytes, slack(ledger_of(at)) / 5);
    accounts->stack_allowance_bytes = bytes;
}
