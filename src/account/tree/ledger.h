/* ledger.h: the figures by which a custodian's limits are kept. Only account/ includes this. */
#ifndef TALLY_ACCOUNT_TREE_LEDGER_H
#define TALLY_ACCOUNT_TREE_LEDGER_H

#include "account/tree/dues.h"
#include "gc/area.h"
#include "gc/lane.h"
#include "system/size.h"

/* What some roots in a pool hold, by the latest pool_usage_measure. This and the rank are kept in
 * the ledger because memory must be taken back when the system has none to give. */
struct stake {
    size_t bytes;      /* reached by nobody who comes before them, parents first */
    size_t cold_bytes; /* reached only through cache boxes that have not been read lately */
};

/* Where a contender stands in a ranking: see pool/pool_usage.h. */
struct rank {
    int64_t priority;
    double weight;        /* scaled by a factor that its peers have in common */
    double level;         /* the bytes that it answers for, for each unit of weight */
    double weight_before; /* of the peers that give way after it */
};

/* A family's pinned objects: see limit/resident.h. */
struct pinning {
    size_t bytes;                      /* no less than they take now, with the garbage */
    size_t kept_bytes, stranded_bytes; /* by the latest full collection; 0 if too few to count */
    size_t stranded_before_bytes;      /* by the one before */
    size_t self_stranded_bytes;        /* the part of `stranded_bytes` that it answers for */
};

/* Unless it says otherwise, each figure includes the descendants. A full collection reads the first
 * part of every ledger many times, so that is kept together: see custodian_prefetch. */
struct ledger {
    uint32_t phase, family_size; /* in the latest full collection */
    uint32_t audit_count;
    bool is_anchored[LANES];  /* it stays even if nothing refers to it */
    bool is_billed : 1;       /* the open full collection's snapshot keeps it */
    bool has_requirement : 1; /* of its own */
    bool is_unmeasured : 1;   /* a full collection has left its charge for its guest to find */

    /* Their sum bounds a sandbox's charge. Any other custodian's may be more, by the objects that
     * another allocated. */
    size_t estimate_bytes; /* no less than the charge when it was last measured */
    size_t debt_bytes;     /* that it has put outside the nursery since, or was handed */
    size_t young_bytes;    /* that it has put in the nursery */

    size_t own_bytes;     /* the part of its charge and debt that is no child's */
    size_t overlap_bytes; /* how far that and its children's charges add up to more than its own */
    size_t burden_bytes;  /* the part of its charge that only calls reach: see measure/burdens.h */
    uint64_t tenured_bytes, tenured_before_collection; /* all its debt, ever; at the last full */

    uint64_t least_memory_limit, least_soft_limit; /* of its own, or NO_LIMIT */
    uint64_t pool_bytes;                           /* or NO_LIMIT */
    size_t largest_requirement;
    struct dues dues;
    struct pinning pinning; /* if its bound is an outermost one */

    uint64_t least_usage_limit[USAGE_KINDS]; /* of its own, or NO_LIMIT */
    uint64_t adjustable_limits[USAGE_KINDS]; /* with `guest.memory_bytes`: see limits.c */
    uint64_t excused[USAGE_KINDS]; /* used by other guests' calls, and so not held to its limits */

    /* Only for a sandbox: see limit/handover.h. */
    struct watcher watcher;
    struct link suspicion;  /* in `suspects` */
    size_t gift_bytes;      /* the part of its debt that was handed to it from outside */
    size_t loan_bytes;      /* weighed so far, while `is_borrowing` */
    size_t peak_mark_bytes; /* the most that it may have held at its latest audit for the peak */
    const struct custodian *waiting_giver; /* only for comparing: see handover_weigh_more */
    /* The custodians that others have made in it: ever, and before it was last measured. */
    uint32_t given_count, measured_given_count;

    size_t handed_bytes; /* that have crossed into its sandbox for its own threads */
    union {
        size_t late_bytes; /* of a sandbox: all that was put off, and has been weighed */
        size_t late_start; /* of a call: 0, or 1 more than that when it was first handed any */
    };

    uint64_t stack_allowance_stamp; /* `slack_changes` when it last ran */
    uint32_t stack_allowance_bytes; /* at that time */

    uint32_t lent_stamp; /* the number of full collections when the next was measured */
    size_t lent_bytes;   /* that its own roots reach, but is counted as its children's */
    struct stake family_stake, own_stake;
    struct rank rank;

    /* By the latest full collection. See measure/burdens.h and limit/calls.c. */
    size_t outgoing_bytes; /* the part of a call's that its own calls to others reach */
    size_t visit_bytes;    /* what a guest's calls add to the sandbox that is being measured */
    uint32_t burden_phase;

    uint32_t handle_count;
    uint32_t fixed_handle_limit, adjustable_handle_limit; /* the lesser holds */
    uint32_t isolate_count;
    uint32_t unmeasured_count; /* of a guest's descendants */
    size_t box_count;
    struct custodian *next_doomed, *previous_doomed;
    struct custodian *heir; /* once it is shut down, takes on what it left in the nursery */

    size_t arrear_bytes;         /* see survey.h */
    int64_t untaken_nanoseconds; /* billed for sliced surveys, less the turns given to them */
    size_t rescued_bytes;        /* kept by its family's weak reads, in the open full collection */

    uint8_t hoardings;        /* how often its rescues have taken it past a bound */
    uint8_t markings_to_miss; /* for that: see limits_find_hoarders */
    bool is_closing;          /* its shutdown has begun */
    bool is_giver;            /* it has made a suspect, and waits until that is judged */
    bool has_visitor : 1;     /* see limit/calls.c */
    bool is_large : 1;        /* its latest audit was too much for the quick lane */
    bool needs_main_lane : 1; /* an audit in another has failed to settle it */
    bool is_borrowing : 1;    /* what it has put off weighing is a loan */
    bool has_large_loan : 1;  /* since it was measured: see handover_loan */
};

static inline struct ledger *ledger_of(const struct custodian *custodian) {
    return (struct ledger *)(custodian + 1);
}

static inline struct custodian *custodian_of_ledger(struct ledger *ledger) {
    return (struct custodian *)ledger - 1;
}

static inline uint32_t ledger_handle_limit(const struct ledger *ledger) {
    return (uint32_t)size_min(ledger->fixed_handle_limit, ledger->adjustable_handle_limit);
}

/* Fetches what most walks over custodians read, so that its misses of the cache overlap. */
static inline void custodian_prefetch(const struct custodian *custodian) {
    const char *ledger = (const char *)ledger_of(custodian);
    __builtin_prefetch(&custodian->parent);
    __builtin_prefetch(&custodian->sibling);
    __builtin_prefetch(&custodian->reason);
    __builtin_prefetch(&custodian->charge_bytes);
    __builtin_prefetch(ledger + 48);
    __builtin_prefetch(ledger + 112);
}

static inline struct accounts *accounts_of_governor(struct governor *governor) {
    return CONTAINER_OF(governor, struct accounts, governor);
}

/* A measurement takes off the figures that its snapshot had, so changes to these are saved. */
static inline void ledger_add_debt(struct heap *heap, struct ledger *ledger, size_t bytes) {
    SAVE(heap, custodian_of_ledger(ledger), ledger->debt_bytes);
    ledger->debt_bytes += bytes;
}

static inline void ledger_set_estimate(struct heap *heap, struct ledger *ledger, size_t bytes) {
    SAVE(heap, custodian_of_ledger(ledger), ledger->estimate_bytes);
    ledger->estimate_bytes = bytes;
}

/* Forgets its own limits and requirement. */
static inline void ledger_clear_limits(struct heap *heap, struct ledger *ledger) {
    SAVE(heap, custodian_of_ledger(ledger), ledger->least_memory_limit);
    SAVE(heap, custodian_of_ledger(ledger), ledger->least_soft_limit);
    ledger->has_requirement = false;
    ledger->least_memory_limit = ledger->least_soft_limit = NO_LIMIT;
    for (int usage = 0; usage < USAGE_KINDS; usage++)
        ledger->least_usage_limit[usage] = NO_LIMIT;
}

static inline struct custodian *custodian_of_sibling(const struct link *sibling) {
    return CONTAINER_OF(sibling, struct custodian, sibling);
}

static inline struct area *area_of_link(struct link *link) {
    return CONTAINER_OF(link, struct area, link);
}

/* ---- The tree as the running survey's snapshot has it. Each step of a walk polls. ---- */

static inline struct custodian *seen_parent(const struct heap *heap,
                                            const struct custodian *custodian) {
    return SEEN(heap_view(heap), custodian->parent);
}

static inline bool seen_is_doomed(const struct heap *heap, const struct custodian *custodian) {
    return custodian_was_doomed(heap_view(heap), custodian);
}

static inline bool seen_is_empty(const struct heap *heap, const struct link *list) {
    return SEEN(heap_view(heap), list->next) == list;
}

/* The object of the resource at LINK. */
static inline value seen_resource(const struct heap *heap, const struct link *link) {
    return SEEN(heap_view(heap), CONTAINER_OF(link, struct resource, link)->object);
}

/* As custodian_next_down and the rest. */
struct custodian *seen_next_down(const struct heap *heap, const struct custodian *top,
                                 struct custodian *at);
struct custodian *seen_next_beside(const struct heap *heap, const struct custodian *top,
                                   struct custodian *at);
struct custodian *seen_first_up(const struct heap *heap, struct custodian *top);
struct custodian *seen_next_up(const struct heap *heap, const struct custodian *top,
                               struct custodian *at);

/* Walks over TOP's family: parents first, and children first. */
#define SEEN_FAMILY(at, heap, top) \
    for (struct custodian * (at) = (top); (at) != NULL; (at) = seen_next_down(heap, top, at))
#define SEEN_FAMILY_UP(at, heap, top)                                      \
    for (struct custodian * (at) = seen_first_up(heap, top); (at) != NULL; \
         (at) = seen_next_up(heap, top, at))

/* These are in custodian.c and doom.c, for the other folders of account/. */

/* For the main lane, just after it takes a snapshot: mark phases enough for the custodians in that.
 * They last until the second call. */
struct mark_phase *custodian_take_phases(struct accounts *accounts);
void custodian_return_phases(struct accounts *accounts);

/* Takes CUSTODIAN, which has no children left, out of the tree. */
void custodian_detach(struct accounts *accounts, struct custodian *custodian);

/* Takes CUSTODIAN off the list of the doomed, if it is there. */
void custodian_unlist(struct accounts *accounts, const struct custodian *custodian);

/* Leaves the areas of the doomed CUSTODIAN to their readers. False if *WORK runs out first. */
bool custodian_disown_areas(struct heap *heap, struct custodian *custodian, size_t *work);

/* Sets `is_unmeasured` of CUSTODIAN, which is inside a guest, and keeps that one's count. */
void custodian_set_unmeasured(struct custodian *custodian, bool is_unmeasured);

/* Raises the peaks of CUSTODIAN and its ancestors to BYTES. */
void custodian_note_peak(struct custodian *custodian, size_t bytes);

#endif
