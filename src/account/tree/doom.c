/* doom.c: marks families for shutting down.
 * Dooming is one short step, however large the family. It marks the first few, and each of the rest
 * finds the mark of an ancestor when it is next asked about. */
#include "account/tree/ledger.h"

/* What is done at once: a unit for each custodian that is marked, and more for each area. */
#define DOOM_WORK 128

/* ABOVE is the nearest ancestor that is marked. A guest keeps its own whereabouts, though the end
 * of a whole VM has one keeper; and it has not exited just because another has. */
static void inherit(struct custodian *custodian, const struct custodian *above) {
    struct custodian *guest = NULL, *keeper = above->stop.keeper;
    for (struct custodian *at = custodian->sandbox; at != NULL && at->depth > above->depth;
         at = at->parent->sandbox)
        guest = at;
    custodian->doom_epoch = above->doom_epoch;
    custodian->reason = SHUTDOWN_PARENT;
    custodian->cause =
        guest != NULL && above->cause == SHUTDOWN_EXIT ? SHUTDOWN_REQUESTED : above->cause;
    custodian->fired_limit = above->fired_limit;
    custodian->fired_at = above->fired_at;
    custodian->stop.census = above->stop.census;
    custodian->stop.keeper =
        guest != NULL && keeper->sandbox == NULL && keeper != keeper->root ? guest : keeper;
}

bool custodian_inherit_doom(const struct custodian *custodian) {
    const struct custodian *above = custodian->parent;
    while (above != NULL && above->reason == SHUTDOWN_NONE)
        above = above->parent;
    if (above != NULL)
        inherit((struct custodian *)custodian, above);
    return above != NULL;
}

bool custodian_disown_areas(struct heap *heap, struct custodian *custodian, size_t *work) {
    for (; *work != 0 && !list_is_empty(&custodian->areas);
         *work = size_sub_saturating(*work, CUSTODIAN_CLOSING_WORK))
        area_disown(heap, area_of_link(custodian->areas.next));
    return list_is_empty(&custodian->areas);
}

/* Returns whether it came to the end of TOP's family. */
static bool mark_descendants(struct heap *heap, struct custodian *top) {
    size_t work = DOOM_WORK;
    for (struct custodian *at = top; at != NULL; work--) {
        if (!custodian_disown_areas(heap, at, &work) || work == 0)
            return false;
        if (at != top && at->reason != SHUTDOWN_NONE) {
            at = custodian_next_beside(top, at);
            continue;
        }
        if (at != top)
            inherit(at, at->parent);
        at = custodian_next_down(top, at);
    }
    return true;
}

void custodian_doom(struct accounts *accounts, struct custodian *custodian,
                    enum shutdown_reason reason) {
    assert(reason != SHUTDOWN_NONE);
    NO_COLLECTION(accounts->heap);
    if (custodian_is_doomed(custodian))
        return;
    custodian->doom_epoch = snapshot_epoch(accounts->heap);
    custodian->reason = custodian->cause = reason;
    custodian->stop.keeper = custodian;
    if (!mark_descendants(accounts->heap, custodian))
        accounts->root->has_unmarked = true;
    accounts->changes++;
    if (accounts->heap->lane != NULL)
        accounts->surveys[accounts->heap->lane->index].doom_count++;
    accounts->surveys[LANE_MAIN].ended_bytes +=
        ledger_of(custodian)->estimate_bytes + ledger_of(custodian)->debt_bytes;
    if (custodian->parent != NULL) { /* what it held may be just what its siblings share */
        struct ledger *above = ledger_of(custodian->parent);
        above->overlap_bytes =
            size_sub_saturating(above->overlap_bytes, ledger_of(custodian)->estimate_bytes);
    }
    ledger_of(custodian)->next_doomed = accounts->doomed;
    if (accounts->doomed != NULL)
        ledger_of(accounts->doomed)->previous_doomed = custodian;
    accounts->doomed = custodian;
    /* Another custodian's doom can wait for the end of the slice, which must not depend on it. */
    if (custodian_is_doomed(accounts->running)) {
        heap_withdraw_allowance(accounts->heap);
        accounts_cut_slice(accounts);
    }
}

void custodian_stop(struct accounts *accounts, struct custodian *custodian,
                    struct stop_reason reason) {
    if (custodian_is_doomed(custodian))
        return;
    custodian->fired_limit = reason.fired_limit;
    custodian->fired_at = reason.fired_at;
    custodian_doom(accounts, custodian, reason.reason);
}

void custodian_unlist(struct accounts *accounts, const struct custodian *custodian) {
    struct custodian *next = ledger_of(custodian)->next_doomed;
    struct custodian *previous = ledger_of(custodian)->previous_doomed;
    if (previous != NULL)
        ledger_of(previous)->next_doomed = next;
    else if (accounts->doomed == custodian)
        accounts->doomed = next;
    if (next != NULL)
        ledger_of(next)->previous_doomed = previous;
    if (accounts->lingering == custodian)
        accounts->lingering = next;
    if (accounts->doomed == NULL)
        accounts->root->has_unmarked = false;
}
