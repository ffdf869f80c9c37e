/* enforce.c: decides when a measurement is needed, and who may go on while it is made.
 * A program cannot wait in the middle of an allocation. So one that must wait overdraws a little,
 * and is held at its next safe point. Each of its turns then starts by asking again. */
#include "account/enforce.h"

#include "account/limit/billing.h"
#include "account/limit/handover.h"
#include "account/limit/limit.h"
#include "account/tree/sponsor.h"
#include "account/verdict.h"
#include "system/system.h"

/* One that is held asks again after each step of its overdraft. */
#define OVERDRAFT_STEP_BYTES (32 * KIB)
#define MOST_OVERDRAFT_BYTES (512 * KIB)

/* How the running custodian can wait for a survey. */
enum patience {
    PATIENCE_NONE,      /* not at all, so the survey is finished on the spot */
    PATIENCE_OVERDRAFT, /* from its next safe point */
    PATIENCE_FULL,      /* it has done nothing yet, and will ask again */
};

struct admission {
    struct request request;
    enum patience patience;
    bool waits;
    const struct custodian *subject; /* of the latest survey that it has pursued, or NULL */
};

/* How pressing it is that a survey should end before the running custodian goes on. */
enum urgency { URGENCY_NONE, URGENCY_WAIT, URGENCY_NO_OVERDRAFT };

/* ---- Collections ---- */

static void collect(struct accounts *accounts, enum collection kind, struct custodian *payer,
                    bool at_once) {
    struct survey survey = {kind == COLLECT_FULL ? verdict_full : verdict_middle, .subject = payer};
    ONE_PAUSE(accounts->heap);
    survey_advance(accounts, LANE_MAIN, true);
    survey_start(accounts, LANE_MAIN, survey, at_once);
}

/* A minor collection bills for its survivors itself. If it is early, the rest is the caller's. */
void enforce_collect(struct governor *governor, enum collection kind) {
    if (kind == COLLECT_MINOR)
        verdict_minor(accounts_of_governor(governor));
    else
        collect(accounts_of_governor(governor), kind, NULL, true);
}

void enforce_begin(struct governor *governor, enum collection kind) {
    collect(accounts_of_governor(governor), kind, NULL, false);
}

static void empty_nursery_for(struct accounts *accounts, struct bill bill) {
    billing_open(accounts, &bill);
    verdict_minor(accounts);
    billing_close(accounts, &bill);
}

void accounts_collect(struct accounts *accounts, enum collection kind) {
    if (kind == COLLECT_MINOR)
        empty_nursery_for(accounts, (struct bill){.payer = accounts->running, .is_untimed = true});
    else
        collect(accounts, kind, accounts->running, true);
}

void accounts_collect_for(struct accounts *accounts, struct custodian *payer) {
    value kept = object_value(payer);
    ROOT(accounts->heap, kept);
    collect(accounts, COLLECT_FULL, payer, true);
}

/* ---- Waiting ---- */

static void hold(struct accounts *accounts) {
    uint64_t allocated = accounts->root->allocated_bytes;
    accounts->overdraft_end = allocated + OVERDRAFT_STEP_BYTES;
    if (!accounts->is_holding)
        accounts->overdraft_start = allocated;
    accounts->is_holding = true;
    accounts_break_slice(accounts);
}

/* Whether REQUEST_BYTES are more than any one piece of a primitive's work could overdraw. */
static bool is_overdrawn(const struct accounts *accounts, size_t request_bytes) {
    if (accounts->is_holding)
        request_bytes += accounts->root->allocated_bytes - accounts->overdraft_start;
    return request_bytes > MOST_OVERDRAFT_BYTES;
}

/* The lane whose survey is measuring SUBJECT already, or else the one that should. */
static enum lane_index lane_for(const struct accounts *accounts, const struct custodian *subject,
                                const struct request *request, bool may_collect) {
    for (enum lane_index open = 0; open < LANES; open++)
        if (survey_is_open(accounts, open) && accounts->surveys[open].subject == subject &&
            accounts->surveys[open].is_measuring)
            return open;
    return verdict_lane(accounts, subject, request, may_collect);
}

/* Whether the collector has had a whole turn's time in this slice. */
static bool is_turn_used(const struct accounts *accounts) {
    return accounts->rebate_nanoseconds != 0 &&
           heap_is_turn_over(accounts->heap, system_nanoseconds() - accounts->rebate_nanoseconds) &&
           heap_slices_surveys(accounts->heap, 0);
}

/* Sees to it that SURVEY is done in LANE, as far as URGENCY calls for and the admission's patience
 * allows. True if a survey has ended, so that the caller must look again. */
static bool pursue(struct accounts *accounts, struct admission *admission, enum lane_index lane,
                   struct survey survey, enum urgency urgency) {
    bool at_once = urgency != URGENCY_NONE &&
                   (admission->patience == PATIENCE_NONE ||
                    (admission->patience == PATIENCE_OVERDRAFT && urgency == URGENCY_NO_OVERDRAFT));
    if (admission->waits && !at_once)
        return false;
    /* Each of a deep nest of custodians may need an audit, and the rest wait for another turn. */
    if (admission->subject != NULL && admission->subject != survey.subject && !at_once &&
        admission->patience != PATIENCE_NONE && is_turn_used(accounts)) {
        admission->waits = true;
        return false;
    }
    admission->subject = survey.subject;
    /* A run of audits must not keep the lane from a collection. */
    if (lane == LANE_MAIN && !at_once && !survey_is_open(accounts, lane) &&
        heap_slices_surveys(accounts->heap, 0) && heap_is_overdue(accounts->heap) &&
        ledger_of(accounts->root)->tenured_bytes != accounts->surveys[lane].tenured_at_start) {
        heap_begin_if_due(accounts->heap);
        if (!survey_is_open(accounts, lane))
            return true;
    }
    if (!survey_is_open(accounts, lane)) {
        survey.request = admission->request;
        survey.is_measuring = true;
        if (survey_start(accounts, lane, survey, at_once)) {
            admission->request = accounts->surveys[lane].request;
            return true;
        }
    } else if (at_once || (urgency != URGENCY_NONE && admission->patience == PATIENCE_FULL)) {
        survey_advance(accounts, lane, at_once);
        if (!survey_is_open(accounts, lane))
            return true; /* whoever has waited for the lane has it first */
    }
    admission->waits |= urgency != URGENCY_NONE;
    return false;
}

/* Whether the running custodian is within a child of TOP that has done much of its growing. */
static bool is_heavy(const struct accounts *accounts, const struct custodian *top,
                     size_t request_bytes, size_t slack_bytes) {
    const struct custodian *at = accounts->running;
    while (at != NULL && at->parent != top)
        at = at->parent;
    size_t bytes =
        at != NULL ? ledger_of(at)->tenured_bytes - ledger_of(at)->tenured_before_collection : 0;
    return bytes + request_bytes > slack_bytes / HEAVY_PART;
}

/* ---- Bounds ---- */

/* An audit in the quick lane is short enough to finish, rather than let the slack be passed. */
static enum urgency bounds_urgency(const struct accounts *accounts,
                                   const struct custodian *custodian, size_t request_bytes,
                                   enum lane_index lane) {
    const struct ledger *ledger = ledger_of(custodian);
    size_t bytes = bounds_tenured(ledger) + request_bytes, slack_bytes = bounds_slack(ledger);
    if (bytes + ledger->young_bytes > bounds_threshold(ledger) + slack_bytes &&
        (lane == LANE_QUICK || is_overdrawn(accounts, request_bytes)))
        return URGENCY_NO_OVERDRAFT;
    return bytes > bounds_threshold(ledger) + slack_bytes / 8 * 5 ||
                   (custodian->sandbox == NULL &&
                    is_heavy(accounts, custodian, request_bytes, slack_bytes))
               ? URGENCY_WAIT
               : URGENCY_NONE;
}

static bool may_measure(const struct accounts *accounts, const struct custodian *custodian) {
    return !accounts_running_is_doomed(accounts) && !custodian_is_doomed(custodian);
}

/* Returns once the request fits within CUSTODIAN's bounds, or can do without knowing for now, or
 * must wait, or the running custodian is doomed. */
static void keep_limits(struct accounts *accounts, struct custodian *custodian,
                        struct admission *admission) {
    const struct ledger *ledger = ledger_of(custodian);
    const struct request *request = &admission->request;
    if (bounds_need_emptying(ledger, request->bytes))
        empty_nursery_for(
            accounts, (struct bill){.payer = billing_for_bounds(custodian, request->bytes).payer});
    while (may_measure(accounts, custodian) && bounds_need_measuring(ledger, request->bytes)) {
        enum lane_index lane = lane_for(accounts, custodian, request, true);
        if (!pursue(accounts, admission, lane,
                    (struct survey){verdict_bounds, .subject = custodian},
                    bounds_urgency(accounts, custodian, request->bytes, lane)))
            return;
    }
}

/* The same for SANDBOX's peak. */
static void keep_peak(struct accounts *accounts, struct custodian *sandbox,
                      struct admission *admission) {
    const struct ledger *ledger = ledger_of(sandbox);
    const struct request *request = &admission->request;
    if (ledger->young_bytes != 0 &&
        peak_needs_measuring(sandbox, ledger->young_bytes + request->bytes))
        empty_nursery_for(accounts, (struct bill){.payer = sandbox});
    while (may_measure(accounts, sandbox) && peak_needs_measuring(sandbox, request->bytes)) {
        /* A peak is only a figure, so no overdraft is too large. */
        enum urgency urgency = bounds_tenured(ledger) + request->bytes >
                                       peak_threshold(sandbox) + peak_slack(sandbox) / 8 * 5
                                   ? URGENCY_WAIT
                                   : URGENCY_NONE;
        if (!pursue(accounts, admission, lane_for(accounts, sandbox, request, false),
                    (struct survey){verdict_peak, .subject = sandbox}, urgency))
            return;
    }
}

/* Nobody waits for this, as the visitors' own limits bound them meanwhile. */
static void check_visits(struct accounts *accounts, struct custodian *sandbox,
                         struct admission *admission) {
    if (!list_is_empty(&accounts->calls) && !custodian_is_doomed(sandbox))
        pursue(accounts, admission, lane_for(accounts, sandbox, &admission->request, false),
               (struct survey){verdict_visits, .subject = sandbox}, URGENCY_NONE);
}

/* As keep_limits, for one above the running CALL. What that asks for is not its callee's. */
static void keep_limits_above(struct accounts *accounts, struct custodian *custodian,
                              struct custodian *call, struct admission *admission) {
    const struct ledger *ledger = ledger_of(custodian);
    if (custodian == call) {
        keep_limits(accounts, custodian, admission);
        return;
    }
    size_t bytes = admission->request.bytes;
    bool is_near = bounds_tenured(ledger) + ledger->young_bytes + bytes > bounds_ceiling(ledger) ||
                   bounds_need_measuring(ledger, bytes);
    admission->request.bytes = size_min(bytes, HEAP_MAX_SMALL_BYTES);
    keep_limits(accounts, custodian, admission);
    admission->request.bytes = bytes;
    const struct custodian *entry = is_near ? sponsor_foreign_call(call) : NULL;
    if (entry != NULL && entry->guest.role != ROLE_CALL && custodian->sandbox == custodian)
        check_visits(accounts, custodian, admission);
}

/* A payer is judged by what CALL has made, not by what it asks for: that may be for the callee to
 * keep. */
static void keep_call_limits(struct accounts *accounts, struct custodian *call,
                             struct admission *admission) {
    for (struct custodian *at = call; at != NULL; at = at->parent)
        if (bounds_apply(ledger_of(at)) && !accounts_running_is_doomed(accounts))
            keep_limits_above(accounts, at, call, admission);
    struct admission nothing = {{.rounds = admission->request.rounds},
                                admission->patience,
                                admission->waits,
                                admission->subject};
    for (struct payer_walk payer = sponsor_first_payer(call); payer.custodian != NULL;
         payer = sponsor_next_payer(payer))
        if (bounds_need_measuring(ledger_of(payer.custodian), 0) &&
            may_measure(accounts, payer.custodian))
            keep_limits(accounts, payer.custodian, &nothing);
    admission->waits = nothing.waits;
}

static void keep_own_limits(struct accounts *accounts, struct admission *admission) {
    if (UNLIKELY(sponsor_is_burden(accounts->running)))
        keep_call_limits(accounts, accounts->running, admission);
    else
        for (struct custodian *at = accounts->running; at != NULL; at = at->parent)
            if (bounds_apply(ledger_of(at)) && !accounts_running_is_doomed(accounts))
                keep_limits(accounts, at, admission);
}

static void keep_peaks(struct accounts *accounts, struct admission *admission) {
    for (struct custodian *at = accounts->running->sandbox; at != NULL; at = at->parent)
        if (peak_is_kept(accounts, at) && !accounts_running_is_doomed(accounts))
            keep_peak(accounts, at, admission);
}

/* Those who allocate little may go on for a while after the heap is first found to be full. */
static void keep_heap_limit(struct accounts *accounts, size_t request_bytes,
                            struct admission *admission) {
    struct heap *heap = accounts->heap;
    struct admission own = {{request_bytes, .rounds = admission->request.rounds},
                            admission->patience,
                            admission->waits,
                            NULL};
    while (!accounts_running_is_doomed(accounts) && !accounts_is_refused(accounts) &&
           heap_bytes_in_use(heap) + request_bytes > bounds_heap_ceiling(accounts)) {
        size_t slack_bytes = bounds_heap_slack(accounts);
        if (accounts->shortage_bytes == 0)
            accounts->shortage_bytes = heap_bytes_in_use(heap);
        size_t growth =
            size_sub_saturating(heap_bytes_in_use(heap) + request_bytes, accounts->shortage_bytes);
        enum urgency urgency = URGENCY_NONE;
        if (growth > slack_bytes / 2 && is_overdrawn(accounts, request_bytes))
            urgency = URGENCY_NO_OVERDRAFT;
        else if (growth > slack_bytes / 8 ||
                 is_heavy(accounts, accounts->root, request_bytes, slack_bytes))
            urgency = URGENCY_WAIT;
        if (!pursue(accounts, &own, LANE_MAIN, (struct survey){.run = verdict_heap}, urgency))
            break;
    }
    if (heap_bytes_in_use(heap) + request_bytes <= bounds_heap_ceiling(accounts) &&
        !survey_is_open(accounts, LANE_MAIN))
        accounts->shortage_bytes = 0;
    admission->waits = own.waits;
}

/* ---- Suspects ---- */

/* Returns whether the matter is settled. */
static bool judge_suspect(struct accounts *accounts, struct custodian *sandbox,
                          struct admission *admission) {
    value kept = object_value(sandbox);
    ROOT(accounts->heap, kept);
    const struct ledger *ledger = ledger_of(sandbox);
    bool is_near = bounds_need_measuring(ledger, 0);
    if (bounds_apply(ledger))
        keep_limits(accounts, sandbox, admission);
    if (is_near)
        check_visits(accounts, sandbox, admission);
    if (!custodian_is_doomed(sandbox))
        keep_peak(accounts, sandbox, admission);
    return !may_measure(accounts, sandbox) ||
           !(bounds_need_measuring(ledger, 0) || peak_needs_measuring(sandbox, 0));
}

/* While the running custodian is doomed nobody is measured, so the suspects wait. One that is not
 * settled at once is looked at again when a survey ends, and before any turn of its own. Returns
 * whether such a one may be handed no more for now. */
static bool judge_suspects(struct accounts *accounts) {
    holdings_report_stores(accounts->heap);
    accounts->has_many_suspects = false;
    if (list_is_empty(&accounts->suspects))
        return false;
    ONE_PAUSE(accounts->heap);
    struct link unsettled;
    list_init(&unsettled);
    struct admission admission = {
        {.is_for_suspect = true}, accounts->can_wait ? PATIENCE_FULL : PATIENCE_NONE, false, NULL};
    uint64_t start = system_nanoseconds();
    bool has_time = true;
    while (has_time && !list_is_empty(&accounts->suspects) &&
           !accounts_running_is_doomed(accounts)) {
        struct ledger *ledger = CONTAINER_OF(accounts->suspects.next, struct ledger, suspicion);
        list_remove(&ledger->suspicion);
        struct custodian *sandbox = custodian_of_ledger(ledger);
        if (!custodian_is_doomed(sandbox) && !judge_suspect(accounts, sandbox, &admission) &&
            list_is_empty(&ledger->suspicion))
            list_append(&unsettled, &ledger->suspicion);
        has_time = !accounts->can_wait || list_is_empty(&accounts->suspects) ||
                   !heap_slices_surveys(accounts->heap, 0) ||
                   !heap_is_turn_over(accounts->heap, start);
    }
    if (!has_time) {
        accounts->has_many_suspects = true;
        admission.waits = true;
        accounts_break_slice(accounts);
    }
    list_move_all(&unsettled, accounts_has_surveys(accounts) ? &accounts->deferred_suspects
                                                             : &accounts->suspects);
    heap_renew_allowance(accounts->heap);
    return admission.waits;
}

void accounts_judge_suspects(struct accounts *accounts) {
    if (judge_suspects(accounts) && ledger_of(accounts->running)->is_giver)
        hold(accounts);
}

/* Whether the running custodian must wait for a sandbox to which it has handed much. It spends no
 * time on a crowd of suspects that another has made. */
static bool waits_for_suspects(struct accounts *accounts) {
    struct ledger *ledger = ledger_of(accounts->running);
    if (UNLIKELY(accounts->has_many_suspects) && accounts->can_wait) {
        holdings_report_stores(accounts->heap);
        if (!ledger->is_giver)
            return false;
    }
    if (ledger->is_giver)
        list_move_all(&accounts->deferred_suspects, &accounts->suspects);
    bool is_unsettled = accounts_any_suspects(accounts) && judge_suspects(accounts);
    return ledger->is_giver &= is_unsettled;
}

/* ---- Admission ---- */

void enforce_exhausted(struct governor *governor) {
    limits_exhaust(accounts_of_governor(governor), accounts_of_governor(governor)->running);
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

static bool is_absurd(const struct accounts *accounts, size_t bytes) {
    return limits_forbid(accounts, bytes) ||
           (bytes > HEAP_MAX_SMALL_BYTES && bytes > heap_known_limit_bytes(accounts->heap));
}

/* The bounds are kept from the innermost out: the running custodian's, its ancestors', the heap's,
 * and then those of the VM that made this one. */
static enum answer admit(struct accounts *accounts, size_t bytes, enum patience patience) {
    struct admission admission = {
        {.bytes = bytes + heap_scratch_bytes(accounts->heap)}, patience, false, NULL};
    admission.waits = waits_for_suspects(accounts);
    tell_isolates(accounts, admission.request.bytes);
    while (UNLIKELY(accounts->has_sliced) && patience == PATIENCE_NONE &&
           survey_collect_arrears(accounts, false))
        continue;
    keep_own_limits(accounts, &admission);
    keep_heap_limit(accounts, bytes, &admission);
    bool is_refused = accounts_is_refused(accounts);
    if (is_refused)
        accounts->refused_number = 0;
    if (accounts_running_is_doomed(accounts) || is_refused || !keep_lease(accounts, bytes))
        return ANSWER_NO;
    keep_peaks(accounts, &admission);
    return accounts_running_is_doomed(accounts) ? ANSWER_NO
           : admission.waits                    ? ANSWER_LATER
                                                : ANSWER_YES;
}

bool enforce_admit(struct governor *governor, size_t bytes, bool is_young) {
    struct accounts *accounts = accounts_of_governor(governor);
    if (!is_young && is_absurd(accounts, bytes))
        return false;
    if (UNLIKELY(accounts->is_holding) && bytes <= bounds_allowance(governor))
        return true;
    enum answer answer =
        admit(accounts, bytes, accounts->can_wait ? PATIENCE_OVERDRAFT : PATIENCE_NONE);
    if (answer == ANSWER_LATER)
        hold(accounts);
    return answer != ANSWER_NO;
}

bool accounts_extend_stack(struct accounts *accounts) {
    ONE_PAUSE(accounts->heap);
    for (struct custodian *at = accounts->running; at != NULL; at = at->parent)
        ledger_add_debt(accounts->heap, ledger_of(at), accounts->stack_allowance_bytes);
    accounts->stack_credit_bytes += accounts->stack_allowance_bytes;
    heap_report_allocation(accounts->heap);
    bool is_admitted = enforce_admit(&accounts->governor, 0, true);
    heap_renew_allowance(accounts->heap);
    return is_admitted;
}

enum answer accounts_ask_for_room(struct accounts *accounts, size_t bytes) {
    if (!accounts->can_wait || !heap_slices_surveys(accounts->heap, 0))
        return ANSWER_YES;
    if (bytes > OBJECT_MAX_LENGTH || is_absurd(accounts, bytes))
        return ANSWER_NO;
    ONE_PAUSE(accounts->heap);
    heap_report_allocation(accounts->heap);
    heap_limit_bytes(accounts->heap);
    return admit(accounts, bytes, PATIENCE_FULL);
}

/* A guest that has hidden memory by reading weak references sits out the next marking. */
static bool waits_for_marking(const struct accounts *accounts) {
    if (!accounts->has_hoarders || accounts->full_begun == accounts->full_marked)
        return false;
    for (const struct custodian *at = accounts->running; at != NULL; at = at->parent)
        if (ledger_of(at)->markings_to_miss != 0)
            return true;
    return false;
}

bool accounts_take_turn(struct accounts *accounts, bool is_frugal) {
    ONE_PAUSE(accounts->heap);
    if (survey_is_open(accounts, LANE_MAIN) && waits_for_marking(accounts)) {
        survey_advance(accounts, LANE_MAIN, false);
        return true;
    }
    if (handover_weigh_more(accounts, accounts->running) ||
        survey_collect_arrears(accounts, is_frugal) || verdict_catch_up(accounts, false))
        return true;
    if (ledger_of(accounts->running)->is_giver && waits_for_suspects(accounts)) {
        /* If there are too many for one turn, looking at them again would get nowhere. */
        if (!list_is_empty(&accounts->suspects) && !list_is_empty(&accounts->deferred_suspects))
            accounts_advance(accounts);
        return true;
    }
    struct admission admission = {.patience = PATIENCE_FULL};
    keep_own_limits(accounts, &admission);
    if (accounts->shortage_bytes != 0)
        keep_heap_limit(accounts, 0, &admission);
    keep_peaks(accounts, &admission);
    return admission.waits || accounts_running_is_doomed(accounts);
}
