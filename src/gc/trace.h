/* trace.h: marking, the one search behind middle collections, full collections and audits.
 * A trace goes in numbered mark phases, one for each owner, and counts each object for the phase
 * that marks it first. A phase's family is itself and the phases of its owner's descendants.
 * - It needs no memory: it evacuates only while it can get blocks, and a full mark stack overflows
 *   into grey bits. Side tables are abandoned if they cannot be had.
 * - It never passes through a boundary (see heap_pin_root). The governor shows it each one, in the
 *   proper phase.
 * - The nursery is empty, and nothing is allocated until it ends. */
#ifndef TALLY_GC_TRACE_H
#define TALLY_GC_TRACE_H

#include "gc/span.h"
#include "gc/weak.h"

struct mark_phase {
    void *owner;
    size_t bytes;         /* first marked in this phase */
    uint32_t first;       /* its family is the phases from this one up to itself */
    bool has_cross_edges; /* it may have reached an object first marked outside its family */
};

/* PHASE reached OBJECT, which was first marked outside its family, by MARKER. */
struct cross_edge {
    value object;
    uint32_t phase, marker;
};

struct range {
    value *slot, *end;
};

#define RECENT_CROSS_EDGES 256
#define FEW_BUCKETS 64

/* What is needed to work out who shares what. */
struct side_tables {
    bool is_wanted, is_abandoned;
    size_t bytes, peak_bytes, budget_bytes;
    struct cross_edge *cross_edges;
    size_t cross_edge_count, cross_edge_capacity;
    struct cross_edge recent[RECENT_CROSS_EDGES]; /* saves logging most repeats */
};

/* The weak objects that have been marked. */
struct weak_lists {
    struct weak_box *boxes;
    struct ephemeron *ephemerons; /* to be looked at again */
    struct will *wills, *ready_wills;
    struct cache_box *caches;   /* the full ones, which are not followed, if... */
    bool stops_at_caches;       /* ...an audit has set this */
    struct ephemeron **waiting; /* hashed by their keys, which are not marked */
    size_t waiting_count, bucket_count;
    struct ephemeron *few_buckets[FEW_BUCKETS];
};

struct trace {
    struct visitor visitor; /* takes roots for the current phase */
    struct heap *heap;
    uint8_t oldest; /* the oldest generation that it enters */
    bool is_audit;  /* so nothing grows older */

    struct mark_phase *phases, only_phase;
    uint32_t phase;
    size_t bytes;        /* marked in all phases */
    size_t phase_start;  /* `bytes` when the phase's own count was last brought up to date */
    size_t budget_bytes; /* it gives up beyond this */

    struct range *stack, *stack_top, *stack_end;
    struct span *grey, *touched, *woken;
    struct span *unmeasured;      /* middle blocks, which are evacuated only while... */
    size_t evacuation_bytes_left; /* ...this lasts */

    /* Called by trace_settle for each object that was awaited and has been referred to. */
    void (*on_wake)(struct trace *trace, value object);

    struct weak_lists weak;
    struct side_tables side;
    uint64_t start_nanoseconds;
};

/* An audit is a trace that moves and frees nothing. It starts with a minor collection, and stops
 * marking once `bytes` has passed BUDGET_BYTES. */
void trace_begin_audit(struct trace *trace, struct heap *heap, size_t budget_bytes);
void trace_end_audit(struct trace *trace);

static inline bool trace_is_over_budget(const struct trace *trace) {
    return trace->bytes > trace->budget_bytes;
}

/* Finishes the current phase's work, and starts or resumes PHASE. */
void trace_enter_phase(struct trace *trace, uint32_t phase);

/* Roots. Call trace_drain, or change phases, to mark all that they reach. */
void trace_root(struct trace *trace, value *slot);
void trace_root_later(struct trace *trace, value *slot); /* faster, for a slot that will last */
void trace_machine(struct trace *trace);                 /* with the C roots; counts the stack */
void trace_lent(struct trace *trace, value object);      /* to charge its lender */
void trace_drain(struct trace *trace);

/* For a pinned root: the first marks and counts it, even if it is a boundary, and the second
 * follows its fields. */
void trace_claim(struct trace *trace, value object);
void trace_fields(struct trace *trace, value object);

/* Asks for `on_wake` if anything refers to OBJECT, which is a boundary. heap_pin_root and
 * heap_unpin_root end the wait. */
void trace_await(value object);

/* Whether the object in SLOT is known to be alive. If it has moved, updates SLOT. */
bool trace_survives(const struct trace *trace, value *slot);

/* Marks all that is so far known to be kept by ephemerons, or to be awaited and referred to. */
void trace_resolve(struct trace *trace);

/* Ends a collection's marking: resolves ephemerons and wills, each in the phase that marked it, and
 * clears the weak slots of the dead. */
void trace_settle(struct trace *trace);

/* For an audit, which cannot tell what is alive elsewhere: marks as if every ephemeron's key were,
 * and then, if WILLS_TOO, as if every will were ready. */
void trace_assume(struct trace *trace, bool wills_too);

/* The slots through which the object at ADDRESS is charged, just after a full collection. */
static inline struct slots trace_strong_slots(value *address) {
    struct slots slots = object_slots(address);
    if (is_header(address[0]) && object_layouts[header_type(address[0])].weak_fields != 0 &&
        header_type(address[0]) != TYPE_CACHE_BOX &&
        !(header_type(address[0]) == TYPE_WILL && ((struct will *)address)->ready))
        return (struct slots){slots.first + 1, slots.count - 1};
    return slots;
}

/* Copying leaves a structure in the order of its search, so what lies beyond is likely to be next.
 */
static inline void trace_fetch_beyond(const value *address) {
    __builtin_prefetch((const void *)((uintptr_t)address + 1024));
}

/* Marks the object at ADDRESS and no more, for a search of the caller's own within an audit.
 * False if it was marked already. */
bool trace_mark_only(struct trace *trace, value *address);

/* markers.c */

/* Like realloc, but within the side tables' budget. On failure it abandons them, and returns NULL.
 */
void *markers_resize(struct trace *trace, void *table, size_t old_bytes, size_t new_bytes);

/* The phase that first marked the object at ADDRESS, unless the side tables were abandoned. */
uint32_t markers_first(struct span *span, const value *address);

/* The rest is for the collector's own files. */

void trace_begin(struct trace *trace, struct heap *heap, enum collection oldest);
/* Clears the spans' bits, and frees the side tables. */
void trace_end(struct trace *trace);

/* A new phase is about to mark in SPAN. */
void markers_close_phase(struct trace *trace, struct span *span);
/* The current phase has reached OBJECT, in SPAN, which another may have marked. */
void markers_note_edge(struct trace *trace, struct span *span, value object);

/* Notes a weak object that has been marked, and returns the slots to follow now. */
struct range weak_found(struct trace *trace, value *address);
/* The object at ADDRESS, which ephemerons wait for, is being marked. */
void weak_wake(struct trace *trace, const value *address);
void weak_announce_wills(struct trace *trace);

#endif
