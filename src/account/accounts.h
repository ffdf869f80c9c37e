/* accounts.h: who pays for what, and the limits on it. This is the state that all of account/ works
 * on, and its entry points. Each folder uses only those before it:
 *
 *     tree/      custodians, their resources and their ledgers; dooming and shutting down
 *     measure/   charges, by full collections and by audits
 *     limit/     limits and requirements: when to measure, and what fires
 *     pool/      who gives memory back when a pool is over its size
 *
 * Above them, verdict.c strings those steps into surveys, survey.c runs them, and enforce.c decides
 * when one is needed. */
#ifndef TALLY_ACCOUNT_ACCOUNTS_H
#define TALLY_ACCOUNT_ACCOUNTS_H

#include "account/tree/custodian.h"
#include "gc/governor.h"
#include "system/size.h"
#include "system/system.h"

enum policy { POLICY_PRECISE, POLICY_BLAME_CHILD, POLICY_BLAME_PARENT, POLICY_OFF };

#define NO_LIMIT UINT64_MAX

struct accounts_statistics {
    uint64_t audits;
    size_t side_bytes; /* the most that accounting needed during the latest full collection */
};

/* Is told what happens, perhaps during a collection, and must not touch the heap. Times are the
 * monotonic clock's, in nanoseconds. */
struct observer {
    void (*collected)(struct observer *observer, enum collection kind, uint64_t start,
                      uint64_t end);
    void (*audited)(struct observer *observer, struct custodian *custodian, size_t bytes,
                    uint64_t start);
    /* CUSTODIAN still has its parent and its figures. */
    void (*shutting_down)(struct observer *observer, struct custodian *custodian);
};

/* See tree/dues.h. */
enum due {
    DUE_MIDDLE,  /* toward the next middle collection */
    DUE_FULL,    /* toward the next full one */
    DUE_AUDIT,   /* toward the next measurement of it or of an ancestor */
    DUE_SHARING, /* in the open full collection's work on shared objects */
    DUE_KINDS
};

/* What a full collection spent on the objects that custodians share. */
struct sharing_work {
    uint64_t nanoseconds, paid_nanoseconds;
    uint64_t bytes; /* the dues that it is divided among */
};

/* The calls and parcels that stopped guests have left, which are charged to nobody. */
struct orphans {
    size_t call_count, call_bytes;
    size_t limit_bytes; /* the least memory limit of those calls' guests */
    struct link parcels;
    size_t parcel_bytes; /* in the latest full collection */
};

/* One allocation that is being admitted, and the work that it has caused so far. */
struct request {
    size_t bytes; /* with the scratch memory that is in use */
    size_t audited_bytes;
    unsigned rounds;     /* of revocation */
    bool is_for_suspect; /* nothing is allocated: a sandbox has been handed something */
};

/* What one of the collector's lanes is doing, or did last: see survey.h. */
struct survey {
    void (*run)(struct accounts *accounts, struct survey *survey);
    struct custodian *subject; /* or NULL */
    struct request request;
    struct errand *errand;
    bool is_measuring; /* the subject, for an admission */

    bool is_open;
    struct accounts *accounts;
    struct custodian *asker;         /* who was running when it started */
    uint64_t doom_count;             /* of those that it has caused */
    size_t ended_bytes;              /* that all the lately doomed may have held */
    size_t census_bytes;             /* that it has marked to say what those held */
    const struct custodian *counted; /* NULL, or one whose census its latest collection gave */
    uint64_t tenured_at_start;
    struct bill *bill; /* its innermost, and its accounts_clock, while it is suspended */
    uint64_t clock;
    bool is_bill_heritable; /* its payer is in no call for another guest */
    value kept[3];
    struct kept_values keeping;
};

/* The range of `stack_bytes`. */
#define ACCOUNTS_USUAL_STACK_BYTES (512 * KIB)
#define ACCOUNTS_MOST_STACK_BYTES (4 * MIB)

struct accounts {
    struct heap *heap;
    enum policy policy;
    struct custodian *root;
    struct custodian *running; /* pays for allocation, the machine's stack and C roots */
    int64_t steps_left;        /* of its slice; primitives may overdraw it */
    bool is_cut;               /* the slice is to end, whatever was held back from it */
    int64_t slice_steps;       /* less steps_left, the steps taken in this slice */
    /* How much stack the running custodian may fill unseen and still be stopped in time. */
    size_t stack_allowance_bytes;
    size_t stack_bytes;        /* where the stack overflows, whatever the allowance */
    size_t stack_credit_bytes; /* of the stack, that its owners' estimates and debts include */

    /* Collecting takes place in the running thread's time. What is really others' cost is added to
     * the rebate, for the scheduler to take off that time and zero, and is passed to `on_bill`.
     * That may call accounts_spend, but must not allocate. */
    uint64_t rebate_nanoseconds;
    void (*on_bill)(struct accounts *accounts, struct custodian *custodian, uint64_t nanoseconds);

    /* NULL, or hears of all the collector's time that a custodian pays for. The same holds. */
    void (*on_collecting)(struct accounts *accounts, struct custodian *payer, uint64_t nanoseconds);

    /* Hears that a custodian with a `priority_level` is leaving the tree. */
    void (*on_unranking)(struct custodian *custodian);

    /* The scheduler's side of waiting for surveys. */
    bool (*has_company)(struct accounts *accounts); /* or NULL: see struct governor */
    bool can_wait;      /* whoever is running will come to a safe point */
    bool is_holding;    /* and must wait there, */
    bool is_retrying;   /* by calling its primitive again, or else */
    int64_t held_steps; /* with this much more of its slice to come afterwards */
    bool is_breaking;   /* its slice is to be broken off there, whether or not it must wait */
    bool has_sliced;    /* from the first survey that yields, each turn must be asked for */
    uint64_t
        lent_nanoseconds; /* of the rebate, what has gone to sliced surveys: a turn all the same */

    struct isolate_hooks *isolate_hooks; /* NULL until it has to do with isolates */

    struct link calls; /* see tree/sponsor.h */
    struct orphans orphans;

    struct accounts_statistics statistics;
    bool forgoes_side_tables; /* `precise` always falls back on audits */

    /* The rest is this folder's own. */
    struct governor governor;
    struct observer *observer; /* or NULL */
    uint64_t custodians_made;
    struct custodian *doomed; /* not yet shut down; each stands for its descendants too */
    struct custodian
        *lingering;       /* the first of those that are being shut down in pieces, or NULL */
    struct link overdue;  /* see limit/overdue.h */
    struct link suspects; /* sandboxes that must be measured for what they were handed */
    struct link deferred_suspects; /* and those that wait for a lane */
    bool has_many_suspects;        /* the last turn at them was too short for all */
    struct mark_phase *phases; /* with room for every custodian, so that collecting needs none */
    struct mark_phase *phases_in_use; /* by the main lane's snapshot; they may be outgrown since */
    uint32_t phase_count;             /* of the live custodians, in the open full collection */
    bool has_doomed_phase;            /* its snapshot has some that are doomed, too */
    size_t custodian_count, sandbox_count, phase_capacity;
    struct survey surveys[LANES];
    enum lane_index latest_lane; /* to have had a slice that nobody in particular needed */
    bool is_concluding; /* a full collection has cleared its dead, and not yet freed them */
    uint64_t full_begun, full_marked, full_judged; /* counts of full collections */
    size_t shortage_bytes; /* the heap's size when it was found to be full, until that is settled */
    uint64_t refused_number; /* 0, or 1 more than that of the custodian that it has no room for */
    uint64_t overdraft_start,
        overdraft_end; /* of one that is held, in the root's allocated bytes */
    uint64_t requirements_made;
    size_t root_own_bytes, doomed_bytes; /* in the latest full collection */
    size_t heap_grace_bytes;             /* the heap limit is not looked at again below this */
    size_t graced_limit_bytes;           /* while the limit is still this */
    struct crowd *crowds;                /* see pool/crowd.h */
    uint64_t reranked_bytes;             /* held by those whose shares trusted code has set */
    uint64_t cache_uses;                 /* how often a cache box has been made or read */
    uint64_t changes;       /* counts the dooms, and the new limits, pools and weights */
    uint64_t slack_changes; /* from 1: see bounds_note_new_slack */
    bool has_records, has_pools, has_weights, has_rescues, has_hoarders;

    /* See limit/billing.h. */
    struct bill *bill;              /* the innermost that is open, or NULL */
    struct link promoters;          /* those with dues toward the next middle collection */
    uint64_t dues_bytes[DUE_KINDS]; /* the sums of everyone's */
    uint64_t billed_nanoseconds;    /* all that has been taken off slices */
    uint64_t overhead_nanoseconds;  /* to be shared out with the next middle collection */
    struct sharing_work sharing;
};

/* Makes the root custodian, which is running at first, and takes charge of HEAP's collections.
 * heap_destroy frees all that it makes. */
bool accounts_init(struct accounts *accounts, struct heap *heap, enum policy policy);

/* OBSERVER may be NULL. */
void accounts_set_observer(struct accounts *accounts, struct observer *observer);

/* Allocation is CUSTODIAN's from now on. Does not collect. */
void accounts_set_running(struct accounts *accounts, struct custodian *custodian);

/* While this is so, every allocation that needs to ask is refused. */
static inline bool accounts_running_is_doomed(const struct accounts *accounts) {
    return accounts->running->reason != SHUTDOWN_NONE;
}

/* Has the slice end at the next step. The steps that it had left are not taken. */
static inline void accounts_cut_slice(struct accounts *accounts) {
    accounts->slice_steps -= accounts->steps_left;
    accounts->steps_left = 0;
    accounts->is_cut = true;
}

/* Has the slice broken off at the next step. The steps that it had left come later. */
static inline void accounts_break_slice(struct accounts *accounts) {
    accounts->is_breaking = true;
    if (accounts->steps_left > 0) {
        accounts->held_steps += accounts->steps_left;
        accounts->slice_steps -= accounts->steps_left;
        accounts->steps_left = 0;
    }
}

/* CPU time that has not been billed. Only differences have a meaning. */
static inline uint64_t accounts_clock(const struct accounts *accounts) {
    return system_cpu_nanoseconds() - accounts->billed_nanoseconds;
}

/* Whoever the work in hand is for: the running custodian, or the one that started the survey. */
struct custodian *accounts_asker(const struct accounts *accounts);

static inline bool accounts_asker_is_doomed(const struct accounts *accounts) {
    return custodian_is_doomed(accounts_asker(accounts));
}

/* Whether the running custodian's next allocation is to fail at the heap limit. */
static inline bool accounts_is_refused(const struct accounts *accounts) {
    return accounts->refused_number == accounts->running->number + 1;
}

static inline bool accounts_has_surveys(const struct accounts *accounts) {
    return accounts->surveys[LANE_MAIN].is_open || accounts->surveys[LANE_SIDE].is_open ||
           accounts->surveys[LANE_QUICK].is_open;
}

/* These may collect. */

/* Runs a slice of an open survey; or all that is left of them. */
void accounts_advance(struct accounts *accounts);
void accounts_finish_surveys(struct accounts *accounts);

/* Comes before each of the running custodian's turns, if `has_sliced`. True if it must wait, and
 * the turn has gone to the collector. IS_FRUGAL says that the thread allocates little. */
bool accounts_take_turn(struct accounts *accounts, bool is_frugal);

/* Comes after the turn, if a survey is open. BYTES_BEFORE is what snapshot_bytes was. */
void accounts_note_saving(struct accounts *accounts, size_t bytes_before);

enum answer { ANSWER_YES, ANSWER_NO, ANSWER_LATER };

/* Settles whatever would stand in the way of allocating BYTES, a slice at a time. After
 * ANSWER_LATER the running thread is held, and asks again. */
enum answer accounts_ask_for_room(struct accounts *accounts, size_t bytes);

/* Runs a slice towards ERRAND (survey.h), for the running custodian, or all of it if AT_ONCE. True
 * once it is done. Until then it must not move. */
bool accounts_pursue(struct accounts *accounts, struct errand *errand, bool at_once);

/* Frees ERRAND, which is from malloc: now, or once its survey has ended. */
void accounts_drop_errand(struct errand *errand);

/* Whether any custodian is waiting to be shut down. */
static inline bool accounts_any_doomed(const struct accounts *accounts) {
    return accounts->doomed != NULL;
}

/* The same, but for those that linger. */
static inline bool accounts_any_newly_doomed(const struct accounts *accounts) {
    return accounts->doomed != accounts->lingering;
}

/* Whether so many limits have been broken at once that some have yet to fire. */
static inline bool accounts_any_overdue(const struct accounts *accounts) {
    return !list_is_empty(&accounts->overdue);
}

/* Whether a suspect awaits its turn. No survey's end will bring that, so the VM must not sleep. */
static inline bool accounts_any_unjudged(const struct accounts *accounts) {
    return !list_is_empty(&accounts->suspects);
}

/* Whether accounts_judge_suspects has anything to do. */
static inline bool accounts_any_suspects(const struct accounts *accounts) {
    return accounts_any_unjudged(accounts) || accounts->heap->holdings.store_count != 0;
}

/* Measures the sandboxes that may have been handed too much, and fires their limits. May collect.
 * The next allocation and the end of a slice both do this, so call it only where neither need come
 * soon. */
void accounts_judge_suspects(struct accounts *accounts);

/* Collects in one pause, on the running custodian's request. A full collection measures and checks
 * limits. */
void accounts_collect(struct accounts *accounts, enum collection kind);

/* A full collection at the cost of PAYER, whoever is running. */
void accounts_collect_for(struct accounts *accounts, struct custodian *payer);

/* Readies CUSTODIAN, which has no threads or children, for another evaluation. It has used nothing,
 * and its parent answers for the collecting that its last one has left to be done. */
void accounts_renew(struct accounts *accounts, struct custodian *custodian);

/* Takes the last measurement of each sandbox that wants one and is about to lose its threads. Only
 * at a safe point. */
void accounts_measure_doomed(struct accounts *accounts);

/* Each of these may collect, and is false if refused memory. STOP is doomed at the limit. */
bool accounts_limit_memory(struct accounts *accounts, struct custodian *custodian, uint64_t bytes,
                           struct custodian *stop);
bool accounts_require_memory(struct accounts *accounts, struct custodian *custodian, uint64_t bytes,
                             struct custodian *stop);
bool accounts_limit_usage(struct accounts *accounts, struct custodian *custodian, enum usage usage,
                          uint64_t amount, struct custodian *stop);

/* A soft limit's STOP is an empty child of CUSTODIAN's, with ROLE_SOFT_LIMIT. If the limit fires,
 * its shutdown is SHUTDOWN_REQUESTED. The second returns the STOP of one of BYTES, or #f. */
bool accounts_limit_softly(struct accounts *accounts, struct custodian *custodian, uint64_t bytes,
                           struct custodian *stop);
value accounts_find_soft_limit(struct custodian *custodian, uint64_t bytes);

/* No less than CUSTODIAN's charge, as of the latest call of the second. Neither collects. */
size_t accounts_upper_bound(const struct accounts *accounts, const struct custodian *custodian);
void accounts_update_figures(struct accounts *accounts);

/* Whether a new limit of BYTES is worth a measurement at once. Does not collect. */
bool accounts_may_have_passed(struct accounts *accounts, const struct custodian *custodian,
                              uint64_t bytes);

void accounts_limit_handles(struct accounts *accounts, struct custodian *custodian, uint64_t count);

/* Each raises or lowers CUSTODIAN's one adjustable limit of a kind, which stops CUSTODIAN itself.
 * The amount may be NO_LIMIT. The limits that were added above still hold. None collects. */
void accounts_adjust_memory(struct accounts *accounts, struct custodian *custodian, uint64_t bytes);
void accounts_adjust_usage(struct accounts *accounts, struct custodian *custodian, enum usage usage,
                           uint64_t amount);
void accounts_adjust_handles(struct accounts *accounts, struct custodian *custodian,
                             uint64_t count);
uint64_t accounts_adjustable_usage(const struct custodian *custodian, enum usage usage);

/* The tightest of all CUSTODIAN's limits of a kind that doom STOP, or NO_LIMIT. */
uint64_t accounts_memory_limit(struct custodian *custodian, const struct custodian *stop);
uint64_t accounts_usage_limit(struct custodian *custodian, enum usage usage,
                              const struct custodian *stop);
uint64_t accounts_handle_limit(const struct custodian *custodian);

/* In an isolate this may block the whole VM. Does not collect. */
bool accounts_may_open_handle(struct accounts *accounts, const struct custodian *custodian);

/* Adds to what CUSTODIAN and its ancestors have used, and dooms for each limit that is passed. */
void accounts_spend(struct accounts *accounts, struct custodian *custodian, enum usage usage,
                    uint64_t amount);

/* The same for both the steps and the CPU time of the running custodian. */
void accounts_spend_slice(struct accounts *accounts, uint64_t steps, uint64_t nanoseconds);

/* What CUSTODIAN has used, less what other guests' calls used in it. Its limits are on this. */
uint64_t accounts_counted(const struct custodian *custodian, enum usage usage);

/* What CUSTODIAN can spend without passing a limit at or above it, or NO_LIMIT. */
uint64_t accounts_remaining(const struct custodian *custodian, enum usage usage);

/* How far the running custodian's stack may grow before anyone need know. */
static inline size_t accounts_stack_room(const struct accounts *accounts) {
    return size_min(accounts->stack_allowance_bytes + accounts->stack_credit_bytes,
                    accounts->stack_bytes);
}

/* Adds another allowance of stack to the running custodian's debt and to its credit, and then keeps
 * its bounds as an allocation would. False if that is refused. May collect. */
bool accounts_extend_stack(struct accounts *accounts);

#endif
