#include "account/survey.h"

#include "account/limit/billing.h"
#include "account/tree/sponsor.h"
#include "gc/sizing.h"
#include "system/system.h"

/* Collecting a heap this small is a short pause anyway. */
#define UNSLICED_HEAP_BYTES MIB
/* The growth that a unit of work pays for: usually, and in a heap that has little room. */
#define USUAL_PACE_BYTES 4
#define TIGHT_PACE_BYTES 1
/* A smaller arrear is not worth a turn. */
#define LEAST_ARREAR_BYTES (16 * KIB)
#define LARGE_ARREAR_BYTES (8 * MIB)

enum { KEPT_ASKER, KEPT_SUBJECT, KEPT_PAYER };

static void run(void *data) {
    struct survey *survey = data;
    survey->run(survey->accounts, survey);
}

bool survey_start(struct accounts *accounts, enum lane_index lane, struct survey plan,
                  bool at_once) {
    struct heap *heap = accounts->heap;
    struct survey *survey = &accounts->surveys[lane];
    assert(!survey->is_open && heap->lane == NULL);
    *survey = plan;
    survey->is_open = true;
    survey->accounts = accounts;
    survey->asker = accounts->running;
    survey->tenured_at_start = ledger_of(accounts->root)->tenured_bytes;
    survey->kept[KEPT_ASKER] = object_value(survey->asker);
    survey->kept[KEPT_SUBJECT] = plan.subject != NULL ? object_value(plan.subject) : VALUE_FALSE;
    heap_keep(heap, &survey->keeping, survey->kept, COUNT_OF(survey->kept));
    bool is_sliced = !at_once && heap_slices_surveys(heap, UNSLICED_HEAP_BYTES);
    lane_start(heap_lane(heap, lane), run, survey, is_sliced);
    survey_advance(accounts, lane, false);
    return !survey->is_open;
}

void survey_keep_payer(struct accounts *accounts, struct custodian *payer) {
    struct survey *survey = &accounts->surveys[accounts->heap->lane->index];
    survey->kept[KEPT_PAYER] = payer != NULL ? object_value(payer) : VALUE_FALSE;
    survey->is_bill_heritable = payer != NULL && !payer->is_shut_down &&
                                (payer->sandbox == NULL || sponsor_waiting_guest(payer) != NULL);
}

/* A payer that has been shut down since the last slice leaves its bill to its parent. Otherwise a
 * guest would never pay for a survey that dooms the child that caused it. */
static void bequeath_bill(struct survey *survey) {
    struct bill *bill = survey->bill;
    if (bill == NULL || !survey->is_bill_heritable)
        return;
    while (bill->outer != NULL)
        bill = bill->outer;
    while (bill->payer->is_shut_down && ledger_of(bill->payer)->heir != NULL) {
        bill->payer = ledger_of(bill->payer)->heir;
        bill->growth_bytes = 0;
        survey->kept[KEPT_PAYER] = object_value(bill->payer);
    }
}

static void end(struct accounts *accounts, struct survey *survey, enum lane_index lane) {
    assert(survey->bill == NULL);
    survey->is_open = false;
    list_remove(&survey->keeping.link);
    if (lane == LANE_MAIN)
        accounts->full_judged = accounts->full_begun;
    list_move_all(&accounts->deferred_suspects, &accounts->suspects);
    heap_renew_allowance(accounts->heap);
}

/* A survey has bills of its own, whose clock stands still between its slices. */
void survey_run_slice(struct governor *governor, struct lane *lane, bool to_end) {
    struct accounts *accounts = accounts_of_governor(governor);
    struct survey *survey = &accounts->surveys[lane->index];
    struct bill *outer_bill = accounts->bill;
    uint64_t billed = accounts->billed_nanoseconds, rebate = accounts->rebate_nanoseconds;
    uint64_t start = system_cpu_nanoseconds();
    bequeath_bill(survey);
    accounts->bill = survey->bill;
    accounts->billed_nanoseconds = start - survey->clock;
    lane_run(lane, to_end);
    uint64_t now = system_cpu_nanoseconds();
    survey->clock = now - accounts->billed_nanoseconds;
    survey->bill = accounts->bill;
    accounts->bill = outer_bill;
    accounts->billed_nanoseconds = billed + (now - start);
    accounts->rebate_nanoseconds = rebate + (now - start);
    if (lane->has_yielded && accounts->heap->lane == NULL)
        accounts->lent_nanoseconds += now - start;
    accounts->has_sliced |= lane->has_yielded;
    if (!lane->is_busy)
        end(accounts, survey, lane->index);
}

void survey_advance(struct accounts *accounts, enum lane_index lane, bool to_end) {
    if (survey_is_open(accounts, lane))
        survey_run_slice(&accounts->governor, heap_lane(accounts->heap, lane), to_end);
}

void accounts_advance(struct accounts *accounts) {
    for (enum lane_index tries = 0; tries < LANES; tries++) {
        accounts->latest_lane = (accounts->latest_lane + 1) % LANES;
        if (survey_is_open(accounts, accounts->latest_lane))
            break;
    }
    survey_advance(accounts, accounts->latest_lane, false);
}

void accounts_finish_surveys(struct accounts *accounts) {
    for (enum lane_index lane = LANES; lane-- > 0;)
        survey_advance(accounts, lane, true);
}

/* ---- Pacing ---- */

static size_t pace_bytes(const struct accounts *accounts) {
    return sizing_is_tight(accounts->heap) ? TIGHT_PACE_BYTES : USUAL_PACE_BYTES;
}

/* Growth matters to a collection, and to an audit only while a collection is waiting for it. */
bool survey_is_behind(const struct accounts *accounts) {
    const struct heap *heap = accounts->heap;
    if (!survey_is_open(accounts, LANE_MAIN))
        return false;
    size_t bytes = snapshot_bytes(heap);
    if (heap->is_collecting || heap_is_overdue(heap))
        bytes += ledger_of(accounts->root)->tenured_bytes -
                 accounts->surveys[LANE_MAIN].tenured_at_start;
    return bytes > heap_lane(heap, LANE_MAIN)->work * pace_bytes(accounts);
}

void survey_note_growth(struct accounts *accounts, struct custodian *custodian, size_t bytes) {
    if (bytes != 0 && !custodian->is_shut_down && survey_is_behind(accounts))
        sponsor_debtor(custodian)->arrear_bytes += bytes;
}

bool survey_collect_arrears(struct accounts *accounts, bool is_frugal) {
    struct ledger *debtor = sponsor_debtor(accounts->running);
    if (debtor->arrear_bytes < (is_frugal ? LARGE_ARREAR_BYTES : LEAST_ARREAR_BYTES))
        return false;
    if (!survey_is_behind(accounts)) {
        debtor->arrear_bytes = 0;
        return false;
    }
    const struct lane *lane = heap_lane(accounts->heap, LANE_MAIN);
    uint64_t work_before = lane->work;
    survey_advance(accounts, LANE_MAIN, false);
    debtor->arrear_bytes = size_sub_saturating(debtor->arrear_bytes,
                                               (lane->work - work_before) * pace_bytes(accounts));
    return true;
}

void accounts_note_saving(struct accounts *accounts, size_t bytes_before) {
    survey_note_growth(accounts, accounts->running,
                       size_sub_saturating(snapshot_bytes(accounts->heap), bytes_before));
}
