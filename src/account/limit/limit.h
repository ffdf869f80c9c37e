/* limit.h: limits and requirements: when they need a measurement, and what fires after one.
 * Nothing here measures. A memory limit is promised to fire within a slack S of its threshold T:
 *
 *     T + 3S/8   if estimate + debt passes this, the custodian is measured
 *     T + 5S/8   past this, whoever allocates waits for the measurement
 *     T + 3S/4   estimate + debt + young bytes never pass this: a minor collection comes first
 *     the last quarter is for the stack, which grows unseen, and for overdrafts
 *
 * So garbage that dies young costs nothing, and each measurement follows 3S/8 of promotion. */
#ifndef TALLY_ACCOUNT_LIMIT_LIMIT_H
#define TALLY_ACCOUNT_LIMIT_LIMIT_H

#include "account/remote.h"
#include "account/tree/ledger.h"

#define BOUNDS_LEAST_SLACK_BYTES (256 * KIB)
/* One that has used this part of a slack is among the first to wait for the measurement. */
#define HEAVY_PART 16
#define PEAK_LEAST_SLACK_BYTES (128 * KIB)

/* The tighter of its memory limit and its size as a pool, since a pool is watched as a limit is. */
static inline size_t bounds_least(const struct ledger *ledger) {
    return size_min(ledger->least_memory_limit, ledger->pool_bytes);
}

/* A soft limit is watched in the same way, though it bounds nothing. */
static inline size_t bounds_watched(const struct ledger *ledger) {
    return size_min(bounds_least(ledger), ledger->least_soft_limit);
}

static inline bool bounds_apply(const struct ledger *ledger) {
    return bounds_watched(ledger) != NO_LIMIT;
}

/* T: the most that it may hold before something fires. Requirements below it take their room out
 * of its limit. */
static inline size_t bounds_threshold(const struct ledger *ledger) {
    return size_min(size_sub_saturating(ledger->least_memory_limit, ledger->largest_requirement),
                    bounds_watched(ledger));
}

/* The requirement that its ancestors must leave room for. One past its own limit fires for that,
 * and must not make the heap seem full meanwhile. */
static inline size_t bounds_passed_up(const struct ledger *ledger) {
    return size_min(ledger->largest_requirement, ledger->least_memory_limit);
}

/* S: how far past T it may get before it is stopped. An eighth of its limit, or of a smaller
 * requirement. */
static inline size_t bounds_slack(const struct ledger *ledger) {
    size_t limit = bounds_watched(ledger), required = ledger->largest_requirement;
    return size_max((required != 0 ? size_min(required, limit) : limit) / 8,
                    BOUNDS_LEAST_SLACK_BYTES);
}

/* T + 3S/4. */
static inline size_t bounds_ceiling(const struct ledger *ledger) {
    return bounds_threshold(ledger) + bounds_slack(ledger) / 4 * 3;
}

/* No less than what it holds outside the nursery: see struct ledger. */
static inline size_t bounds_tenured(const struct ledger *ledger) {
    return ledger->estimate_bytes + ledger->debt_bytes;
}

/* Whether a minor collection must come first. */
static inline bool bounds_need_emptying(const struct ledger *ledger, size_t request) {
    return ledger->young_bytes != 0 &&
           bounds_tenured(ledger) + ledger->young_bytes + request > bounds_ceiling(ledger);
}

static inline bool bounds_need_measuring(const struct ledger *ledger, size_t request) {
    return bounds_apply(ledger) &&
           (bounds_tenured(ledger) > bounds_threshold(ledger) + bounds_slack(ledger) / 8 * 3 ||
            bounds_tenured(ledger) + request > bounds_ceiling(ledger));
}

/* Whether a custodian that was measured at BYTES is over, or would be far over with REQUEST. */
static inline bool bounds_are_broken(const struct ledger *ledger, size_t bytes, size_t request) {
    return bytes > bounds_threshold(ledger) || bytes + request > bounds_ceiling(ledger);
}

/* A sandbox's peak P is kept in the same way, with a slack of P: it is audited once its estimate
 * and debt pass 3P/2, they and its young bytes never pass 7P/4, and the rest is for the stack. */
static inline bool peak_is_kept(const struct accounts *accounts,
                                const struct custodian *custodian) {
    return custodian->sandbox == custodian && accounts->policy != POLICY_OFF;
}

static inline size_t peak_threshold(const struct custodian *sandbox) {
    return size_max(sandbox->peak_bytes, ledger_of(sandbox)->peak_mark_bytes);
}

static inline size_t peak_slack(const struct custodian *sandbox) {
    return size_max(peak_threshold(sandbox), PEAK_LEAST_SLACK_BYTES);
}

static inline size_t peak_ceiling(const struct custodian *sandbox) {
    return peak_threshold(sandbox) + peak_slack(sandbox) / 4 * 3;
}

static inline bool peak_needs_measuring(const struct custodian *sandbox, size_t request) {
    size_t bytes = bounds_tenured(ledger_of(sandbox));
    return bytes > peak_threshold(sandbox) + peak_slack(sandbox) / 2 ||
           bytes + request > peak_ceiling(sandbox);
}

/* The heap limit is kept in the same way, by the heap's own size, and only a full collection can
 * measure that. */
static inline size_t bounds_heap_slack(const struct accounts *accounts) {
    size_t slack_bytes = heap_known_limit_bytes(accounts->heap) / 32;
    size_t required = ledger_of(accounts->root)->largest_requirement;
    return size_max(required != 0 ? size_min(required / 16, slack_bytes) : slack_bytes,
                    BOUNDS_LEAST_SLACK_BYTES);
}

static inline size_t bounds_heap_ceiling(const struct accounts *accounts) {
    size_t bytes = size_sub_saturating(heap_known_limit_bytes(accounts->heap),
                                       ledger_of(accounts->root)->largest_requirement);
    bool has_grace = accounts->graced_limit_bytes == heap_known_limit_bytes(accounts->heap);
    return size_max(bytes + bounds_heap_slack(accounts) / 2,
                    has_grace ? accounts->heap_grace_bytes : 0);
}

/* The isolate hooks, for a VM that may have none. */

static inline size_t remote_press(struct accounts *accounts, struct custodian *top,
                                  enum pressure pressure) {
    return accounts->isolate_hooks != NULL ? accounts->isolate_hooks->press(accounts, top, pressure)
                                           : 0;
}

static inline void remote_review(struct accounts *accounts, const struct custodian *custodian) {
    if (ledger_of(custodian)->isolate_count != 0)
        accounts->isolate_hooks->review(accounts);
}

static inline size_t remote_ceiling(const struct accounts *accounts) {
    return accounts->isolate_hooks != NULL ? accounts->isolate_hooks->ceiling_bytes : SIZE_MAX;
}

static inline size_t remote_checkpoint(const struct accounts *accounts) {
    return accounts->isolate_hooks != NULL ? accounts->isolate_hooks->checkpoint_bytes : SIZE_MAX;
}

/* bounds.c */

/* What is surely left below the tightest bound, and by how much that may be passed. */
struct room {
    size_t bytes, slack_bytes;
};

struct room bounds_room(const struct ledger *ledger);
struct room bounds_heap_room(struct accounts *accounts);

/* How much C memory a survey may take on its asker's behalf. */
size_t bounds_asker_room(const struct accounts *accounts);

/* The governor's `allowance`: what the running custodian may allocate before it nears a ceiling. */
size_t bounds_allowance(struct governor *governor);
/* Sets `stack_allowance_bytes` for the running custodian. */
void bounds_set_stack_allowance(struct accounts *accounts);
/* The same, when a bound or a peak has changed, so that others' allowances may have too. */
void bounds_note_new_slack(struct accounts *accounts);

void bounds_grant_grace(struct accounts *accounts, size_t bytes);
/* After a full collection, which may have left the heap far below the end of its grace. */
void bounds_shorten_grace(struct accounts *accounts);

/* limits.c */

/* Drops the records in TOP's family whose `stop` is doomed, and brings the ledgers up to date. */
void limits_prune(struct accounts *accounts, struct custodian *top);
/* Call when a limit, requirement or pool of CUSTODIAN's has become tighter. */
void limits_apply_new_bound(struct accounts *accounts, const struct custodian *custodian);
/* Whether BYTES alone exceed a pool, or a limit that would stop the running custodian. */
bool limits_forbid(const struct accounts *accounts, size_t bytes);
/* Notes what CUSTODIAN holds, at its own cost, as it is about to be stopped for that. A survey does
 * at most a collection's work for all of these together. Polls. */
void limits_take_census(struct accounts *accounts, struct custodian *custodian);
/* Saves that work if one that is over its limit holds nearly all that a full collection's TRACE has
 * marked, as a lone guest does. */
void limits_count_dominant(struct accounts *accounts, const struct trace *trace);
/* Fires all that would be broken if CUSTODIAN's charge were BYTES. */
void limits_check_one(struct accounts *accounts, struct custodian *custodian, size_t bytes);
/* The same for its soft limits alone. */
void limits_check_soft(struct accounts *accounts, struct custodian *custodian, size_t bytes);
/* Fires the requirements that a heap of BYTES breaks. */
void limits_check_heap(struct accounts *accounts, size_t bytes);
/* Fires all that the concluding full collection has found broken, but for the heap limit. */
void limits_check_all(struct accounts *accounts);
/* Sets `markings_to_miss` throughout, by its rescues. That is one more each time, or else guests
 * could take turns at reading. */
void limits_find_hoarders(struct accounts *accounts);
/* Dooms CUSTODIAN, which was refused at the heap limit and has used up its grace; unless others are
 * about to make room. */
void limits_exhaust(struct accounts *accounts, struct custodian *custodian);

#endif
