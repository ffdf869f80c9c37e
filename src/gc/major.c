/* major.c: middle and full collections. All that they reach is old afterwards.
 * - Gaps in a block are never filled. A block is freed when all its objects have died or moved.
 * - Only sparse blocks, and middle ones that are likely to be, are evacuated, and only up to a
 *   budget. So a collection needs little more memory than the heap has. */
#include "gc/collector.h"
#include "gc/trace.h"

#define DENSITY_GRADES 16
#define SPARSE_GRADES 13 /* even the largest small objects fill a block further than this */

static size_t density_grade(const struct span *block) {
    return block->bytes * DENSITY_GRADES / (BLOCK_CAPACITY + 1);
}

/* Chooses the sparsest of BLOCKS that hold at most BUDGET bytes, and returns what is left of it. */
static size_t choose_sparse_blocks(struct span *blocks, size_t budget) {
    size_t granted[DENSITY_GRADES] = {0};
    for (struct span *block = blocks; block != NULL; block = block->next)
        granted[density_grade(block)] += block->bytes;
    for (size_t grade = 0; grade < DENSITY_GRADES; grade++) {
        granted[grade] = grade < SPARSE_GRADES ? size_min(granted[grade], budget) : 0;
        budget -= granted[grade];
    }
    for (struct span *block = blocks; block != NULL; block = block->next) {
        block->is_evacuating = block->bytes <= granted[density_grade(block)];
        if (block->is_evacuating)
            granted[density_grade(block)] -= block->bytes;
    }
    return budget;
}

static void evacuate_all(struct span *blocks) {
    for (struct span *block = blocks; block != NULL; block = block->next)
        block->is_evacuating = true;
}

static void plan_evacuation(struct trace *trace, const struct generation *middle,
                            const struct generation *old) {
    struct collector *collector = trace->heap->collector;
    size_t budget =
        (middle->footprint_bytes + old->footprint_bytes) / 8 + trace->heap->nursery_bytes;
    /* Moving everything shows up stale pointers, but marking in place needs its exercise too. */
    bool moves_all = collector->options.stress_period != 0 && collector->stress_count % 3 != 0;
    if (moves_all)
        evacuate_all(old->blocks);
    else
        budget = choose_sparse_blocks(old->blocks, budget);
    if (moves_all || !collector->middle_mostly_survives)
        evacuate_all(middle->blocks);
    trace->unmeasured = middle->blocks;
    trace->evacuation_bytes_left = budget;
}

static void trace_pinned_roots(struct trace *trace, struct span *pinned) {
    for (struct span *span = pinned; span != NULL; span = span->next) {
        if (!span->is_pinned_root)
            continue;
        value *address = span_pinned_object(span);
        value object = (value)address + type_tag(header_type(address[0]));
        trace_claim(trace, object);
        trace_fields(trace, object);
    }
}

struct remembered_visitor {
    struct visitor visitor;
    struct trace *trace;
};

static void visit_remembered(struct visitor *visitor, value *slot) {
    trace_root_later(((struct remembered_visitor *)visitor)->trace, slot);
}

static void trace_remembered(struct trace *trace) {
    struct remembered_visitor remembered = {{visit_remembered}, trace};
    for (struct span *span = trace->heap->collector->remembered; span != NULL;
         span = span->next_remembered)
        if (span->generation == COLLECT_FULL)
            barrier_visit(span, &remembered.visitor);
}

static void trace_ungoverned(struct trace *trace, const struct generation *middle,
                             const struct generation *old) {
    trace_machine(trace);
    trace_pinned_roots(trace, middle->pinned);
    trace_pinned_roots(trace, old->pinned);
    if (trace->oldest == COLLECT_MIDDLE)
        trace_remembered(trace);
    trace_settle(trace);
}

static void sweep_area(struct span *span) {
    struct area *area = (struct area *)span_pinned_object(span);
    if (span->phase == NO_PHASE)
        area_disown(area);
    else
        area_repair(area);
}

/* Frees the SPANS in which nothing was marked, makes the rest old, and returns their bytes. */
static size_t sweep(struct collector *collector, struct span *spans) {
    size_t kept_bytes = 0;
    for (struct span *span = spans, *next; span != NULL; span = next) {
        next = span->next;
        __builtin_prefetch(next);
        __builtin_prefetch((const void *)((uintptr_t)next + PINNED_PREFIX_BYTES));
        if (span_is_area(span))
            sweep_area(span);
        if (span->phase == NO_PHASE) {
            space_free(collector, span);
            continue;
        }
        if (!span->is_pinned) {
            span->bytes = span->marked_bytes;
            if (density_grade(span) < SPARSE_GRADES)
                collector->wasted_bytes += BLOCK_CAPACITY - span->bytes;
        }
        span->is_evacuating = false;
        span->generation = COLLECT_FULL;
        struct span **home = span->is_pinned ? &collector->old.pinned : &collector->old.blocks;
        span->next = *home;
        *home = span;
        collector->old.footprint_bytes += span->is_pinned ? span->bytes : BLOCK_BYTES;
        kept_bytes += span->bytes;
    }
    collector->old.bytes += kept_bytes;
    return kept_bytes;
}

/* Takes the spans of the generations to be collected out of the heap, marks, and puts back as old
 * those in which anything was marked. */
void major_collect(struct heap *heap, enum collection kind) {
    assert(kind != COLLECT_MINOR);
    struct collector *collector = heap->collector;
    struct generation middle = collector->middle, old = {0};
    collector->middle = (struct generation){0};
    collector->promotion = (struct cursor){0};
    collector->scanned_pinned = NULL;
    space_drop_recycled(collector);
    if (kind == COLLECT_FULL) {
        old = collector->old;
        collector->old = (struct generation){.bytes = collector->lent_bytes,
                                             .footprint_bytes = collector->lent_bytes};
        collector->evacuation = (struct cursor){0};
        collector->wasted_bytes = 0;
    }

    struct trace trace;
    trace_begin(&trace, heap, kind);
    trace.side.budget_bytes = size_max((middle.bytes + old.bytes) / 4, MIB);
    plan_evacuation(&trace, &middle, &old);
    size_t old_bytes_before = collector->old.bytes;
    if (kind == COLLECT_FULL && collector->governor != NULL)
        collector->governor->trace(collector->governor, &trace);
    else
        trace_ungoverned(&trace, &middle, &old);
    space_count_filled(collector, &collector->evacuation);
    symbol_table_sweep(&trace);
    holdings_sweep(&trace);
    barrier_forget_all(collector);

    size_t survived_bytes = collector->old.bytes - old_bytes_before;
    survived_bytes += sweep(collector, middle.blocks);
    survived_bytes += sweep(collector, middle.pinned);
    collector->middle_mostly_survives =
        middle.bytes >= heap->nursery_bytes && survived_bytes > middle.bytes / 4 * 3;
    sweep(collector, old.blocks);
    sweep(collector, old.pinned);
    trace_end(&trace);
    weak_announce_wills(&trace);
}
