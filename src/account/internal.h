/* internal.h: what the files of this folder ask of each other. */
#ifndef TALLY_ACCOUNT_INTERNAL_H
#define TALLY_ACCOUNT_INTERNAL_H

#include "account/remote.h"
#include "account/tree/ledger.h"
#include "gc/trace.h"
#include "system/size.h"

static inline struct accounts *accounts_of_governor(struct governor *governor) {
    return CONTAINER_OF(governor, struct accounts, governor);
}

static inline bool custodian_is_doomed(const struct custodian *custodian) {
    return custodian->reason != SHUTDOWN_NONE;
}

static inline struct custodian *custodian_of_sibling(const struct link *sibling) {
    return CONTAINER_OF(sibling, struct custodian, sibling);
}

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

/* custodian.c */

/* Takes CUSTODIAN, which has no children left, out of the tree. */
void custodian_detach(struct accounts *accounts, struct custodian *custodian);
/* Raises the peaks of CUSTODIAN and its ancestors to BYTES. */
void custodian_note_peak(struct custodian *custodian, size_t bytes);

/* limits.c */

/* Drops the records in TOP's subtree whose `stop` is doomed, and brings the ledgers up to date. */
void limits_prune(struct accounts *accounts, struct custodian *top);
/* Call when a limit, requirement or pool of CUSTODIAN's has become tighter. */
void limits_apply_new_bound(struct accounts *accounts, const struct custodian *custodian);
/* Whether BYTES alone exceed a pool, or a limit that would stop the running custodian. */
bool limits_forbid(const struct accounts *accounts, size_t bytes);
/* Fires all that would be broken if CUSTODIAN's charge were BYTES. */
void limits_check_one(struct accounts *accounts, struct custodian *custodian, size_t bytes);
/* Fires the requirements that a heap of BYTES breaks. */
void limits_check_heap(struct accounts *accounts, size_t bytes);
/* Fires all that the latest full collection found broken. */
void limits_check_all(struct accounts *accounts);

/* enforce.c: the governor's `admit`, `exhausted` and `allowance`. */

bool enforce_admit(struct governor *governor, size_t bytes, bool is_young);
void enforce_exhausted(struct governor *governor);
size_t enforce_allowance(struct governor *governor);
void enforce_stack_allowance(struct accounts *accounts);
void enforce_shorten_grace(struct accounts *accounts);
/* After a full collection, presses the isolates of each custodian that seems to be over a bound. */
void enforce_press_suspects(struct accounts *accounts);

/* What is surely left below the tightest bound, and by how much that may be passed. */
struct room {
    size_t bytes, slack_bytes;
};

bool enforce_needs_measuring(const struct ledger *ledger);
struct room enforce_room(const struct ledger *ledger);
struct room enforce_heap_room(struct accounts *accounts);

/* measure.c: the governor's `trace` and `collected`. */

void measure_trace(struct governor *governor, struct trace *trace);
void measure_collected(struct governor *governor, uint64_t nanoseconds);
/* Has CUSTODIAN pay for time that was spent in the running one's. */
void measure_bill(struct accounts *accounts, struct custodian *custodian, uint64_t nanoseconds);
/* For one that `needs_audit`, just after the collection. */
void measure_by_audit(struct accounts *accounts, struct custodian *custodian);
/* Works out `is_anchored` throughout TOP's subtree. */
void measure_anchors(const struct accounts *accounts, struct custodian *top);
/* Shows TRACE the roots of CUSTODIAN itself. */
void measure_roots(const struct accounts *accounts, struct trace *trace,
                   struct custodian *custodian);

/* shared_charges.c */

/* Adds to each of the first PHASE_COUNT phases' custodians what it reaches that was first marked
 * outside its family. False, with nothing added, if that would take too much memory or time. */
bool shared_charges_add(struct trace *trace, uint32_t phase_count);

/* areas.c */

void areas_disown(struct custodian *maker);
/* In a full collection: once phases are numbered; for `on_wake`; and before MAKER is collected. */
void areas_await(struct custodian *maker);
void areas_wake(struct trace *trace, value area);
void areas_bequeath(struct custodian *maker);
/* For an audit. While the areas of TOP's subtree are exposed, reaching does not stop at them. */
void areas_expose(struct custodian *top, bool is_exposed);
/* Marks them all, and leaves them unexposed. */
void areas_mark(struct trace *trace, struct custodian *top);

/* pool.c. Each takes one round of memory back, after which it must be measured again. REQUEST is
 * what the running custodian is about to allocate, and BYTES includes it. */

void pool_check_one(struct accounts *accounts, struct custodian *pool, size_t bytes,
                    size_t request);
/* For the heap limit. False if it emptied caches. Otherwise *VICTIM is the root's child that must
 * go, or NULL if the root itself is at fault. */
bool pool_choose_for_heap(struct accounts *accounts, size_t bytes, size_t request,
                          struct custodian **victim);
/* After a full collection, takes back and collects until every pool is within its size. */
void pool_check_all(struct accounts *accounts);

/* availability.c */

/* Works out `own_bytes` and `overlap_bytes` from the charges of a full collection. */
void availability_settle(struct custodian *custodian);
/* CUSTODIAN has just been doomed. */
void availability_forget(struct accounts *accounts, const struct custodian *custodian);

/* audit.c */

struct audit {
    size_t sure_bytes; /* that it certainly reaches */
    size_t most_bytes; /* with what ephemerons, wills, areas and empty custodians may add */
    bool is_complete;  /* otherwise it stopped at its budget, and both figures may be too low */
};

struct audit audit_measure(struct accounts *accounts, struct custodian *top, size_t budget_bytes);
/* Ends the audit TRACE, which found that TOP reaches BYTES. */
void audit_end(struct accounts *accounts, struct trace *trace, struct custodian *top, size_t bytes);
/* Marks exactly what TOP reaches, if there has just been a full collection. End it yourself. */
void audit_begin_exact(struct accounts *accounts, struct trace *trace, struct custodian *top);

#endif
