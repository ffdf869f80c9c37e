/* major.c: middle and full collections. Each is a survey in the main lane, and all that it reaches
 * is old afterwards.
 * - The spans that it judges are the condemned. They count as old from its snapshot on, and what is
 *   promoted meanwhile starts the next middle generation.
 * - Gaps in a block are never filled. A block is freed when all its objects have died or moved. */
#include "gc/collector.h"
#include "gc/trace.h"

#include <sys/mman.h>

/* Pinned objects are swept this many at a time, outside the survey's stack. */
#define SWEEP_BATCH 64
/* A larger one is freed alone, and its pages go back this many bytes at a time. */
#define LARGE_BYTES (128 * KIB)
#define RELEASE_BYTES MIB

/* ---- Marking ---- */

static void trace_pinned_roots(struct trace *trace, struct span *pinned) {
    for (struct span *span = pinned; span != NULL; span = span->next) {
        lane_poll(trace->lane, 1);
        if (!trace_is_pinned_root(trace, span))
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
    struct span *span;
};

static void visit_remembered(struct visitor *visitor, value *slot) {
    const struct remembered_visitor *remembered = (struct remembered_visitor *)visitor;
    trace_range(remembered->trace, (struct range){slot, slot + 1, remembered->span});
}

static void trace_remembered(struct trace *trace) {
    LIST_EACH (link, &trace->heap->collector->remembered_earlier) {
        struct remembered_visitor remembered = {
            {visit_remembered}, trace, span_of_remembering(link)};
        if (remembered.span->epoch < trace->least_epoch)
            barrier_visit(remembered.span, &remembered.visitor, trace->lane);
    }
}

static void trace_ungoverned(struct trace *trace, enum collection kind) {
    const struct collector *collector = trace->heap->collector;
    trace_machine(trace);
    trace_kept(trace);
    trace_pinned_roots(trace, collector->condemned[0].pinned);
    trace_pinned_roots(trace, collector->condemned[1].pinned);
    if (kind == COLLECT_MIDDLE)
        trace_remembered(trace);
    trace_settle(trace);
}

/* Takes the spans of the generations to be collected out of their lists, and returns the least
 * epoch among them. */
static uint64_t condemn(struct collector *collector, enum collection kind) {
    uint64_t least_epoch = kind == COLLECT_FULL ? 0 : collector->middle_epoch;
    collector->middle_epoch = ++collector->epoch;
    collector->condemned[0] = collector->middle;
    if (kind == COLLECT_FULL) {
        collector->condemned[1] = collector->old;
        collector->old.blocks = collector->old.pinned = NULL;
        collector->wasted_bytes = collector->expected_garbage_bytes = 0;
    }
    collector->old.bytes += collector->middle.bytes;
    collector->old.footprint_bytes += collector->middle.footprint_bytes;
    collector->middle = (struct generation){0};
    collector->promotion = (struct cursor){0};
    collector->scanned_pinned = NULL;
    list_move_all(&collector->remembered, &collector->remembered_earlier);
    space_drop_recycled(collector);
    collector->evacuation.is_recording = collector->evacuation.group_count != 0;
    for (int lesser = COLLECT_MIDDLE; lesser <= (int)kind; lesser++)
        collector->is_requested[lesser] = false;
    return least_epoch;
}

/* Finds the dead, and takes them out of all that refers to them weakly. */
static void mark_and_clear(struct lane *lane, enum collection kind) {
    struct heap *heap = lane->heap;
    struct collector *collector = heap->collector;
    struct governor *governor = kind == COLLECT_FULL ? collector->governor : NULL;
    lane_await_audits(lane);
    heap_prepare_to_move(heap);
    SNAPSHOT(heap);
    struct trace trace;
    trace_begin(&trace, heap, condemn(collector, kind));
    trace.side.budget_bytes = size_max(collector->old.bytes / 4, 4 * MIB);
    heap->marking = &trace;
    if (governor != NULL)
        governor->measure(governor, &trace);
    else
        trace_ungoverned(&trace, kind);
    weak_rescue(&trace);
    weak_clear(&trace);
    if (governor != NULL)
        governor->release(governor, &trace);
    area_sweep(&trace);
    symbol_table_sweep(&trace);
    holdings_sweep(&trace);
    barrier_forget_earlier(lane);
    weak_announce_wills(&trace);
    heap->marking = NULL;
    trace_end(&trace);
    if (governor != NULL)
        governor->conclude(governor);
}

/* ---- Sweeping ---- */

/* Returns the bytes that survive. */
static size_t sweep_blocks(struct lane *lane, struct span **blocks) {
    struct collector *collector = lane->heap->collector;
    size_t kept_bytes = 0;
    for (struct span *block; (block = *blocks) != NULL; lane_poll(lane, 2)) {
        *blocks = block->next;
        __builtin_prefetch(block->next);
        if (block->marked_bytes == 0) {
            if (block->group != 0)
                evacuation_drop(&collector->evacuation, block);
            space_free(collector, block);
            continue;
        }
        collector->old.bytes -= block->bytes - block->marked_bytes;
        kept_bytes += block->bytes = block->marked_bytes;
        block->marked_bytes = 0;
        if (block->group == 0)
            space_keep(collector, block);
    }
    return kept_bytes;
}

struct pinned_sweep {
    struct collector *collector;
    struct span **spans;
    size_t kept_bytes;
};

static bool is_large_and_dead(const struct span *span) {
    return span->marked_bytes == 0 && span->bytes > LARGE_BYTES;
}

static void sweep_some_pinned(void *data) {
    struct pinned_sweep *sweep = data;
    NO_COLLECTION(sweep->collector->heap); /* which finalizers must not cause */
    for (size_t count = 0; count < SWEEP_BATCH && *sweep->spans != NULL; count++) {
        struct span *span = *sweep->spans;
        if (count != 0 && is_large_and_dead(span))
            return;
        *sweep->spans = span->next;
        __builtin_prefetch(span->next);
        __builtin_prefetch((const void *)((uintptr_t)span->next + PINNED_PREFIX_BYTES));
        if (span->marked_bytes == 0) {
            count = is_large_and_dead(span) ? SWEEP_BATCH : count;
            space_free(sweep->collector, span);
        } else {
            span->marked_bytes = 0;
            sweep->kept_bytes += span->bytes;
            space_keep(sweep->collector, span);
        }
    }
}

static void release_pages(struct lane *lane, const void *start, size_t bytes) {
    uintptr_t end = (uintptr_t)start + bytes;
    for (uintptr_t at = ((uintptr_t)start + RELEASE_BYTES) & ~(RELEASE_BYTES - 1);
         at + RELEASE_BYTES <= end; at += RELEASE_BYTES) {
        madvise((void *)at, RELEASE_BYTES, MADV_DONTNEED);
        lane_poll(lane, SWEEP_BATCH * 2);
    }
}

/* Gives back the pages of the dead object in SPAN a few at a time, so that freeing it is quick. */
static void release_object(struct lane *lane, const struct span *span) {
    const value *address = span_pinned_object(span);
    const struct shared_segment *segment =
        span_is_area(span) ? ((const struct area *)address)->segment : NULL;
    if (segment != NULL && segment->references == 1)
        release_pages(lane, segment->objects, segment->object_bytes);
    else if (lane->heap->collector->finalizers[header_type(address[0])] == NULL)
        release_pages(lane, address, object_bytes(address));
}

/* Returns the bytes that survive. */
static size_t sweep_pinned(struct lane *lane, struct span **spans) {
    struct pinned_sweep sweep = {lane->heap->collector, spans, 0};
    while (*spans != NULL) {
        if (lane_may_yield(lane) && is_large_and_dead(*spans))
            release_object(lane, *spans);
        lane_call_outside(lane, sweep_some_pinned, &sweep);
        lane_poll(lane, SWEEP_BATCH * 2);
    }
    return sweep.kept_bytes;
}

static void sweep(struct lane *lane) {
    struct collector *collector = lane->heap->collector;
    struct generation *middle = &collector->condemned[0], *old = &collector->condemned[1];
    lane_await_audits(lane); /* an earlier audit may have come to the dead through weak objects */
    size_t survived_bytes = sweep_blocks(lane, &middle->blocks);
    size_t small_bytes = collector->pinned_use.small_bytes;
    survived_bytes += sweep_pinned(lane, &middle->pinned);
    size_t freed_bytes = size_sub_saturating(small_bytes, collector->pinned_use.small_bytes);
    collector->middle_churns_pinned =
        freed_bytes > middle->bytes / 2 && survived_bytes < freed_bytes / 16;
    collector->middle_survived_bytes = survived_bytes;
    collector->middle_mostly_survives =
        middle->bytes >= lane->heap->nursery_bytes && survived_bytes > middle->bytes / 4 * 3;
    sweep_blocks(lane, &old->blocks);
    sweep_pinned(lane, &old->pinned);
}

void major_collect(struct lane *lane, enum collection kind) {
    assert(kind != COLLECT_MINOR && lane->index == LANE_MAIN && lane->snapshot.depth == 0);
    struct collector *collector = lane->heap->collector;
    if (kind == COLLECT_FULL) {
        identity_close(collector, collector->destination.block);
        collector->destination = (struct cursor){0};
    }
    lane->heap->is_collecting = true;
    evacuation_plan(lane, kind);
    mark_and_clear(lane, kind);
    sweep(lane);
    evacuation_run(lane);
    lane->heap->is_collecting = false;
}
