/* custodian.h: the tree of custodians, and what each manages.
 * - A custodian is a pinned object. While it is alive, reaching stops at it.
 * - Limits only doom a custodian. The scheduler shuts it down at the next safe point, and runs
 *   nothing of a doomed custodian's before that.
 * - A shut-down custodian is an ordinary object, with no parent, that remembers its figures. */
#ifndef TALLY_ACCOUNT_CUSTODIAN_H
#define TALLY_ACCOUNT_CUSTODIAN_H

#include "account/share.h"
#include "gc/heap.h"
#include "object/list.h"

#define CUSTODIAN_MAX_DEPTH 1000

struct accounts;

enum shutdown_reason {
    SHUTDOWN_NONE,
    SHUTDOWN_REQUESTED,
    SHUTDOWN_PARENT,
    SHUTDOWN_MEMORY_LIMIT,
    SHUTDOWN_MEMORY_REQUIREMENT,
    SHUTDOWN_HEAP_LIMIT,
    SHUTDOWN_EVICTED,
    SHUTDOWN_CPU_LIMIT,
    SHUTDOWN_STEP_LIMIT,
    SHUTDOWN_TIME_LIMIT,
    SHUTDOWN_OUTPUT_LIMIT,
};

/* What a custodian and its descendants use up. */
enum usage { USAGE_CPU_NANOSECONDS, USAGE_STEPS, USAGE_OUTPUT_BYTES, USAGE_KINDS };

/* All but the first are the runtime's own, and programs never see them. */
enum custodian_role {
    ROLE_ORDINARY,
    ROLE_CHARGED_BOX,         /* holds its content until it is shut down */
    ROLE_LASTING_CHARGED_BOX, /* and this one afterwards too */
    ROLE_RELAY,               /* has the thread that passes on an isolate's output */
    ROLE_CALL,                /* ends with its one thread */
};

struct resource;

struct resource_kind {
    /* Called at shutdown, after the resource has been removed. Must not allocate or block. */
    void (*close)(struct accounts *accounts, struct resource *resource);
    bool is_private; /* reaching stops at it, and its own custodian pays: a thread */
    bool is_handle;  /* counts against custodian-limit-handles */
    bool is_lent;    /* its object is from heap_allocate_lent */
};

/* Part of a pinned object that a custodian keeps alive, pays for and closes. */
struct resource {
    struct link link;
    const struct resource_kind *kind;
    struct custodian *custodian; /* NULL once removed */
    value object;
};

/* What the latest survey of a pool found that one contender holds. */
struct stake {
    size_t first_bytes; /* reached by nobody who comes before it, parents first */
    size_t sole_bytes;  /* that the pool would be rid of without it */
    size_t cold_bytes;  /* reached only through cache boxes that have not been read lately */
};

/* The figures by which its limits are kept. Only this folder uses them. Unless it says otherwise,
 * each includes the descendants. */
struct ledger {
    uint64_t least_memory_limit, least_usage_limit[USAGE_KINDS]; /* of its own, or NO_LIMIT */
    size_t largest_requirement;
    uint64_t pool_bytes; /* or NO_LIMIT */

    /* Together these bound its charge, but for gifts. */
    size_t estimate_bytes; /* no less than the charge when it was last measured */
    size_t debt_bytes;     /* that it has put outside the nursery since */
    size_t young_bytes;    /* that it has put in the nursery */

    size_t own_bytes;     /* the part of its charge and debt that is no child's */
    size_t overlap_bytes; /* how far that and its children's charges add up to more than its own */
    struct stake family_stake, own_stake;

    uint64_t tenured_bytes, tenured_before_collection; /* all its debt, ever; at the last full */
    uint32_t handle_count, handle_limit;
    size_t box_count;
    struct custodian *next_doomed;
    struct custodian *heir; /* once it is shut down, takes on what it left in the nursery */

    uint32_t turn, family_size; /* in the latest full collection */
    bool has_requirement;       /* of its own */
    bool is_anchored;           /* it stays even if nothing refers to it */
    bool needs_audit;           /* the side tables could not tell its charge */
    uint32_t isolate_count;
};

struct custodian {
    value header;
    value limits;    /* the limits and requirements that measure it */
    value boxes;     /* the contents of its custodian boxes */
    value grants;    /* of a sandbox: see io/grant.h */
    value top_level; /* #f, or the program or sandbox that lives here; only Scheme looks inside */
    value priority_level; /* #f for priority 0; otherwise see sched/priority.c */
    value ranking;        /* #f until a child has been given a share; likewise */
    value content;        /* #f, or what a charged box holds */
    value identities;     /* #f, or a weak table: see builtins/identity.h */

    struct custodian *parent;
    struct link children, sibling;
    struct link resources;
    struct link areas; /* the shared data that it pays for */
    uint64_t number;   /* in order of making, from the root's 0 */
    uint32_t depth;
    enum shutdown_reason reason; /* set when it is doomed */
    enum shutdown_reason cause;  /* the same, but for SHUTDOWN_PARENT it is that ancestor's */
    bool is_shut_down;
    enum custodian_role role;
    struct bond *bond; /* while it has a sponsor */

    /* A child starts with its parent's. */
    unsigned capabilities;
    size_t integer_bits;
    struct custodian *sandbox; /* the nearest sandbox's custodian at or above it, or NULL */

    uint64_t random_state; /* of a sandbox's own stream */

    /* A sandbox has its own, so that they do not depend on its neighbours. Others use the root's.
     */
    uint64_t gensym_count, identity_count;
    uint64_t choice_state; /* seeds each new thread's choices among events */

    /* These include its descendants. */
    size_t charge_bytes, peak_bytes;
    size_t observed_bytes; /* the observer's own note of the charge */
    uint64_t allocated_bytes;
    uint64_t used[USAGE_KINDS];
    int write_error; /* 0, or the errno of its first lost write: see port_note_lost_write */

    /* If a limit is its cause: the amount allowed or required, and the figure that broke it. */
    uint64_t fired_limit, fired_at;
    bool wants_last_measurement; /* see accounts_measure_doomed */

    struct ledger ledger;
    struct share share;
};

static inline struct custodian *as_custodian(value v) {
    return (struct custodian *)(v - TAG_OBJECT);
}

/* A new child of PARENT, which is alive and less than CUSTODIAN_MAX_DEPTH deep. May collect. */
value custodian_new(struct accounts *accounts, struct custodian *parent);

/* Whether INNER is OUTER or one of its descendants. */
bool custodian_contains(const struct custodian *outer, const struct custodian *inner);

/* Walks over TOP and its descendants, parents first, and ends with NULL. */
struct custodian *custodian_next_down(const struct custodian *top, struct custodian *at);

/* The same with children first. The walker may remove a custodian once it has asked for the next.
 */
struct custodian *custodian_first_up(struct custodian *top);
struct custodian *custodian_next_up(const struct custodian *top, struct custodian *at);

/* CUSTODIAN is not shut down. Neither allocates. Removing a resource again is harmless. */
void custodian_add_resource(struct accounts *accounts, struct custodian *custodian,
                            struct resource *resource, const struct resource_kind *kind,
                            value object);
void custodian_remove_resource(struct accounts *accounts, struct resource *resource);

/* Keeps CONTENT until the shutdown, and returns its index as a fixnum. May collect. */
value custodian_add_box(struct accounts *accounts, struct custodian *custodian, value content);
/* #f after the shutdown. */
value custodian_box_content(const struct custodian *custodian, size_t index);

/* Dooms CUSTODIAN and its descendants. The first reason stays. Safe during a collection. */
void custodian_doom(struct accounts *accounts, struct custodian *custodian,
                    enum shutdown_reason reason);

/* Shuts down all that are doomed. Only at a safe point: it closes ports and ends threads. */
void custodian_shut_down_doomed(struct accounts *accounts);

/* "memory-limit" and so on; NULL for SHUTDOWN_NONE. */
const char *shutdown_reason_name(enum shutdown_reason reason);

#endif
