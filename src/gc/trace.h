/* trace.h: marking, the one search behind middle collections, full collections and audits.
 * A trace goes in numbered mark phases, one for each owner, and counts each object for the phase
 * that marks it first. A phase's family is itself and the phases of its owner's descendants.
 * - It belongs to a lane, and sees that lane's snapshot. Any call here may poll.
 * - It moves nothing and needs no memory: a full mark stack overflows into grey bits. Side tables
 *   are abandoned if they cannot be had.
 * - It never passes through a boundary (see heap_pin_root). The governor shows it each one, in the
 *   proper phase. */
#ifndef TALLY_GC_TRACE_H
#define TALLY_GC_TRACE_H

#include "gc/lane.h"
#include "gc/span.h"
#include "gc/weak.h"

struct mark_phase {
    void *owner;
    size_t bytes;         /* first marked in this phase */
    size_t charge_bytes;  /* for the governor */
    uint32_t first;       /* its family is the phases from this one up to itself */
    bool has_cross_edges; /* it may have reached an object first marked outside its family */
    bool is_put_off;      /* for the governor */
};

/* PHASE reached OBJECT, which was first marked outside its family, by MARKER. */
struct cross_edge {
    value object;
    uint32_t phase, marker;
};

/* Slots that are side by side in SPAN. */
struct range {
    value *slot, *end;
    struct span *span;
};

#define RECENT_CROSS_EDGES 256
#define FEW_BUCKETS 64

/* What is needed to work out who shares what. Only the main lane has these. */
struct side_tables {
    bool is_wanted, is_abandoned;
    size_t bytes, peak_bytes, budget_bytes;
    struct cross_edge *cross_edges;
    size_t cross_edge_count, cross_edge_capacity;
    struct cross_edge recent[RECENT_CROSS_EDGES]; /* saves logging most repeats */
};

/* The weak objects that have been marked. */
struct weak_lists {
    struct weak_box *boxes;       /* only in a collection */
    struct ephemeron *ephemerons; /* to be looked at again */
    struct will *wills, *ready_wills;
    struct cache_box *caches;   /* the full ones, which are not followed, if... */
    bool stops_at_caches;       /* ...an audit in the main lane has set this */
    bool omits_unkept;          /* for an audit of the snapshot that was just collected */
    struct ephemeron **waiting; /* hashed by their keys, which are not marked */
    size_t waiting_count, bucket_count;
    struct ephemeron *few_buckets[FEW_BUCKETS];
    struct rescue *rescues; /* see weak_read */
};

/* How far a collection has come. An audit stays at the first. */
enum trace_stage {
    TRACE_MEASURING,
    TRACE_RESCUING, /* the phases' counts are final, and what is marked counts for none of them */
    TRACE_CLEARING, /* what is not marked is dead */
};

struct trace {
    struct heap *heap;
    struct lane *lane;
    enum lane_index lane_index;
    enum trace_stage stage;
    bool is_audit;        /* so nothing grows older, and nothing is freed */
    uint64_t least_epoch; /* it enters no span that is older: 0 but for a middle collection */

    struct mark_phase *phases, only_phase;
    uint32_t phase;
    size_t bytes;        /* marked in all phases */
    size_t phase_start;  /* `bytes` when the phase's own count was last brought up to date */
    size_t timed_bytes;  /* `bytes` when a simulated clock was last moved on */
    size_t budget_bytes; /* it gives up beyond this */

    struct range *stack, *stack_top, *stack_end;
    struct span *grey, *touched, *woken;

    /* Called by trace_resolve for each object that was awaited and has been referred to. */
    void (*on_wake)(struct trace *trace, value object);

    struct weak_lists weak;
    struct side_tables side;
    uint64_t start_nanoseconds;
};

/* An audit is a trace that frees nothing. It is a SNAPSHOT scope, and stops marking once `bytes`
 * has passed BUDGET_BYTES. */
void trace_begin_audit(struct trace *trace, struct heap *heap, size_t budget_bytes);
void trace_end_audit(struct trace *trace);

static inline bool trace_is_over_budget(const struct trace *trace) {
    return trace->bytes > trace->budget_bytes;
}

/* Finishes the current phase's work, and starts or resumes PHASE. */
void trace_enter_phase(struct trace *trace, uint32_t phase);

/* Roots. Call trace_drain, or change phases, to mark all that they reach. */
void trace_root(struct trace *trace, value root);
void trace_slot(struct trace *trace, const void *object, value *slot);
void trace_machine(struct trace *trace);            /* with the C roots; counts the stack */
void trace_kept(struct trace *trace);               /* those of heap_keep */
void trace_lent(struct trace *trace, value object); /* to charge its lender */
void trace_drain(struct trace *trace);

/* For a pinned root: the first marks and counts it, even if it is a boundary, and the second
 * follows its fields. */
void trace_claim(struct trace *trace, value object);
void trace_fields(struct trace *trace, value object);

/* Asks for `on_wake` if anything refers to OBJECT, which is a boundary; or withdraws that. */
void trace_await(struct trace *trace, value object, bool is_awaited);

/* The next awaited object that has been referred to, or #f. */
value trace_take_woken(struct trace *trace);

/* While the boundary OBJECT is exposed, this trace enters it like any other. */
void trace_expose(struct trace *trace, value object, bool is_exposed);

/* Whether V, which may be newer than the snapshot, is known to be alive. */
bool trace_survives(const struct trace *trace, value v);

/* Marks all that is so far known to be kept by ephemerons, or, in a collection, to be awaited and
 * referred to. An audit that calls this must then call trace_assume. */
void trace_resolve(struct trace *trace);

/* Marks all that the snapshot keeps: resolves ephemerons and wills, each in the phase that marked
 * it. */
void trace_settle(struct trace *trace);

/* For an audit, which cannot tell what is alive elsewhere: marks as if every ephemeron's key were,
 * and then, if WILLS_TOO, as if every will were ready. */
void trace_assume(struct trace *trace, bool wills_too);

/* ---- For a search of the caller's own ---- */

static inline const struct saved_span *trace_saved(const struct trace *trace,
                                                   const struct span *span) {
    return span->notes[trace->lane_index].saved;
}

/* What SLOT of the object at ADDRESS held. */
static inline value trace_read(const struct trace *trace, const void *address, const value *slot) {
    return snapshot_slot(trace_saved(trace, span_of(address)), slot);
}

static inline bool trace_is_boundary(const struct trace *trace, const struct span *span) {
    const struct saved_span *saved = trace_saved(trace, span);
    return (saved != NULL ? saved->is_boundary : span->is_boundary) &&
           !span->notes[trace->lane_index].is_exposed;
}

static inline bool trace_is_pinned_root(const struct trace *trace, const struct span *span) {
    const struct saved_span *saved = trace_saved(trace, span);
    return saved != NULL ? saved->is_pinned_root : span->is_pinned_root;
}

/* What the object at ADDRESS, in SPAN, was charged as. */
static inline size_t trace_charge(const struct trace *trace, const struct span *span,
                                  const value *address) {
    const struct saved_span *saved = trace_saved(trace, span);
    return span->is_pinned && saved != NULL ? saved->bytes : span_object_charge(span, address);
}

/* The slots through which the object at ADDRESS is charged, once a collection has settled it. */
static inline struct slots trace_strong_slots(value *address) {
    struct slots slots = object_slots(address);
    if (!is_header(address[0]) || object_layouts[header_type(address[0])].weak_fields == 0 ||
        header_type(address[0]) == TYPE_CACHE_BOX ||
        (header_type(address[0]) == TYPE_WILL && ((struct will *)address)->ready))
        return slots;
    if (header_type(address[0]) == TYPE_EPHEMERON &&
        ephemeron_is_unkept((struct ephemeron *)address))
        return (struct slots){slots.first, 0};
    return (struct slots){slots.first + 1, slots.count - 1};
}

/* Copying leaves a structure in the order of its search, so what lies beyond is likely to be next.
 */
static inline void trace_fetch_beyond(const value *address) {
    __builtin_prefetch((const void *)((uintptr_t)address + 1024));
}

/* Marks the object at ADDRESS and no more. False if it was marked already. */
bool trace_mark_only(struct trace *trace, value *address);

/* Shows VISITOR the running custodian's roots as they were, and returns the bytes of stack in use.
 * VISITOR may poll, and must not change them. */
size_t trace_visit_machine(struct trace *trace, struct visitor *visitor);

/* Walks over the spans in which TRACE may have marked, and polls. */
#define EACH_TOUCHED(at, trace)                               \
    for (struct span * (at) = (trace)->touched; (at) != NULL; \
         lane_poll((trace)->lane, 4), (at) = (at)->notes[(trace)->lane_index].next_touched)

/* Walks over the objects that TRACE has marked in SPAN, and ends with NULL. Start from NULL. */
value *trace_next_marked(const struct trace *trace, struct span *span, const value *address);

/* markers.c */

/* As large_table_resize, but within the side tables' budget. On failure it abandons them. */
void *markers_resize(struct trace *trace, void *table, size_t old_bytes, size_t new_bytes);

/* The phase that first marked the object at ADDRESS, unless the side tables were abandoned. */
uint32_t markers_first(struct span *span, const value *address);

/* The rest is for the collector's own files. */

/* For a collection, within a SNAPSHOT scope. */
void trace_begin(struct trace *trace, struct heap *heap, uint64_t least_epoch);
/* Clears the spans' bits and notes, and frees the side tables. */
void trace_end(struct trace *trace);
/* As trace_slot for each of RANGE's, but faster. */
void trace_range(struct trace *trace, struct range range);

/* A new phase is about to mark in the block SPAN. */
void markers_close_phase(struct trace *trace, struct span *span);
/* The current phase has reached OBJECT, in SPAN, which another may have marked. */
void markers_note_edge(struct trace *trace, struct span *span, value object);
void markers_free(struct span *block);

/* Notes a weak object that has been marked, and returns the slots to follow now. */
struct slots weak_found(struct trace *trace, value *address);
/* The object at ADDRESS, which ephemerons wait for, is being marked. */
void weak_wake(struct trace *trace, const value *address);
/* The last steps of a collection's trace, in order. */
void weak_rescue(struct trace *trace);
void weak_clear(struct trace *trace);
void weak_announce_wills(struct trace *trace);

/* Whether what TRACE has not marked in SPAN may be dead. */
bool trace_judges(const struct trace *trace, const struct span *span);

/* Has TRACE clear SPAN's bits and notes when it ends. */
static inline struct span_notes *trace_touch(struct trace *trace, struct span *span) {
    struct span_notes *notes = &span->notes[trace->lane_index];
    if (!notes->is_touched) {
        notes->is_touched = true;
        notes->next_touched = trace->touched;
        trace->touched = span;
    }
    return notes;
}

#endif
