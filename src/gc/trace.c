/* trace.c: the mark loop.
 * Pointers wait in a short queue between being read and being followed, which gives the processor
 * time to fetch what they point to. The stack holds the ranges of slots that the queue had no room
 * for. */
#include "gc/trace.h"

#include "gc/collector.h"

#define QUEUE_ENTRIES 64
#define QUEUE_LOW 12
/* A range may have waited on the stack until it left the cache. */
#define STACK_LOOKAHEAD 8
#define MOST_RUN_PAIRS 32
#define ROOT_BATCH 1024
/* A longer range is read this much at a time, with polls between. */
#define MOST_ADJACENT_SLOTS 256

/* The current phase is about to mark in SPAN, and was not the last to. */
static __attribute__((noinline)) void enter_span(struct trace *trace, struct span *span) {
    struct span_notes *notes = trace_touch(trace, span);
    if (notes->phase != NO_PHASE && trace->side.is_wanted)
        markers_close_phase(trace, span);
    notes->phase = trace->phase;
}

/* Notes a second edge to OBJECT, which is marked. Only `precise` cares, and only if another phase
 * has marked in SPAN can this be a cross edge. */
ALWAYS_INLINE void reach_again(struct trace *trace, struct span *span, struct bit_place place,
                               value object) {
    if (!trace->side.is_wanted)
        return;
    place.bits->multiply_reached |= place.bit;
    if (span->notes[LANE_MAIN].phase != trace->phase || span->notes[LANE_MAIN].is_mixed)
        markers_note_edge(trace, span, object);
}

/* False if OBJECT, in SPAN, was marked already. One load tests both the mark and the bit that says
 * an ephemeron is waiting for this key. */
ALWAYS_INLINE bool mark(struct trace *trace, enum lane_index lane, struct span *span,
                        struct bit_place place, value object) {
    if (((place.bits->mark | place.bits->multiply_reached) & place.bit) != 0) {
        if (LIKELY(place_is_marked(place))) {
            reach_again(trace, span, place, object);
            return false;
        }
        weak_wake(trace, value_address(object));
    }
    if (UNLIKELY(span->notes[lane].phase != trace->phase))
        enter_span(trace, span);
    place.bits->mark |= place.bit;
    return true;
}

/* Something refers to the boundary in SPAN. If the governor asked to hear of that, queues it for
 * `on_wake`. */
static void refer_to_boundary(struct trace *trace, struct span *span) {
    struct span_notes *notes = &span->notes[trace->lane_index];
    if (notes->is_awaited) {
        notes->is_awaited = false;
        notes->next_grey = trace->woken;
        trace->woken = span;
    }
}

/* The cold case of `reach`. It covers pointers into shared segments, which stand for their areas;
 * boundaries, at which the trace stops; and lent buffers. */
static __attribute__((noinline)) value *reach_pinned(struct trace *trace, value v) {
    v = area_or_value(trace->heap, v);
    struct span *span = span_of_pinned(value_address(v));
    if (trace_is_boundary(trace, span) &&
        (trace->least_epoch == 0 || trace_is_pinned_root(trace, span))) {
        refer_to_boundary(trace, span);
        return NULL;
    }
    if (span->has_preface && !trace->is_audit)
        space_age_lent(trace->heap->collector, span);
    if (span->epoch < trace->least_epoch ||
        !mark(trace, trace->lane_index, span, pinned_place(trace->lane_index, span), v))
        return NULL;
    trace->bytes += trace_charge(trace, span, value_address(v));
    return value_address(v);
}

/* Follows V, which points into the heap, and was read from SLOT unless that is NULL. Returns the
 * object if this marked it, so that the caller scans it, or else NULL. An object of a generation
 * that is not being traced counts as alive, and is not entered. IS_PLAIN is for
 * the compiler's sake, and says that this is a collection which nothing interrupts. */
ALWAYS_INLINE value *reach(struct trace *trace, value v, value *slot, bool is_plain) {
    bool is_audit = !is_plain && trace->is_audit;
    enum lane_index lane = is_plain ? LANE_MAIN : trace->lane_index;
    value *address = value_address(v);
    value word = address[0];
    if (UNLIKELY(word_is_pinned_header(word)))
        return reach_pinned(trace, v);
    struct span *span = span_of_block(address);
    if (span->epoch < trace->least_epoch)
        return NULL;
    if (span->group != 0 && span != span_of_block(slot) && slot != NULL && !is_audit)
        evacuation_record(&trace->heap->collector->evacuation, slot, span->group);
    if (!mark(trace, lane, span, block_place(lane, address), v))
        return NULL;
    size_t bytes = is_header(word) ? header_bytes(word) : sizeof(struct pair);
    span->marked_bytes += is_audit ? 0 : (uint32_t)bytes;
    trace->bytes += bytes;
    return address;
}

/* Flags a marked object as still to be scanned, when the mark stack has no room for it. */
static __attribute__((noinline)) void make_grey(struct trace *trace, const value *address) {
    struct bit_place place = span_place(trace->lane_index, address);
    struct span_notes *notes = &span_of(address)->notes[trace->lane_index];
    place.bits->grey |= place.bit;
    if (!notes->is_grey) {
        notes->is_grey = true;
        notes->next_grey = trace->grey;
        trace->grey = span_of(address);
    }
}

/* The slots to follow in an object that has been marked. */
ALWAYS_INLINE struct range open_object(struct trace *trace, value *address) {
    if (!is_header(address[0]))
        return (struct range){address, address + 2, span_of_block(address)};
    struct slots slots = UNLIKELY(object_layouts[header_type(address[0])].weak_fields != 0)
                             ? weak_found(trace, address)
                             : object_slots(address);
    return (struct range){slots.first, slots.first + slots.count, span_of(address)};
}

static void push_object(struct trace *trace, value *address) {
    if (trace->stack_top == trace->stack_end) {
        make_grey(trace, address);
        return;
    }
    struct range range = open_object(trace, address);
    if (range.slot != range.end)
        *trace->stack_top++ = range;
}

static void simulate_time(struct trace *trace) {
    size_t bytes = (trace->bytes - trace->timed_bytes) & ~(size_t)63;
    collector_simulate_work(bytes);
    trace->timed_bytes += bytes;
}

/* Returns the work that may be done before the next call. */
static __attribute__((noinline)) int64_t end_stint(struct trace *trace, int64_t work_left) {
    simulate_time(trace);
    trace->lane->work_left = work_left;
    lane_end_stint(trace->lane);
    return trace->lane->work_left;
}

/* Asks for the object at V, as far as a small one goes, and for its bits if it is in a block. */
ALWAYS_INLINE void fetch_for_marking(enum lane_index lane, value v) {
    __builtin_prefetch((const void *)v);
    __builtin_prefetch((const void *)(v + 3 * OBJECT_ALIGNMENT));
    __builtin_prefetch(block_place(lane, value_address(v)).bits);
}

/* Marks up to MOST_RUN_PAIRS more pairs of the list whose pair at *ADDRESS has just been marked,
 * while they are in its block and their elements are no pointers. Such a list would otherwise go
 * through the queue alone. *ADDRESS becomes the last, which is yet to be scanned. */
ALWAYS_INLINE size_t mark_run(struct trace *trace, value **address) {
    value *pair = *address;
    struct span *block = span_of_block(pair);
    if (trace_saved(trace, block) != NULL)
        return 0;
    size_t count = 0;
    for (; count < MOST_RUN_PAIRS && !is_pointer(pair[0]) && has_tag(pair[1], TAG_PAIR); count++) {
        value *next = value_address(pair[1]);
        if (span_of_block(next) != block)
            break;
        struct bit_place place = block_place(trace->lane_index, next);
        if (((place.bits->mark | place.bits->multiply_reached) & place.bit) != 0)
            break;
        place.bits->mark |= place.bit;
        pair = next;
    }
    block->marked_bytes += trace->is_audit ? 0 : (uint32_t)(count * sizeof(struct pair));
    trace->bytes += count * sizeof(struct pair);
    *address = pair;
    return count;
}

/* Works until the stack is empty. An object is opened only if the stack has room for what may be
 * left of it, so no slot is ever followed twice. */
ALWAYS_INLINE void mark_loop(struct trace *trace, bool is_plain) {
    const uintptr_t image_start = trace->heap->collector->image_start;
    const size_t image_bytes = trace->heap->collector->image_bytes;
    struct range *top = trace->stack_top;
    int64_t work_left = trace->lane->work_left;
    struct {
        value pointer, *slot;
    } queue[QUEUE_ENTRIES];
    size_t taken = 0, added = 0;
    while (is_plain || LIKELY(!trace_is_over_budget(trace))) {
        if (!is_plain && UNLIKELY(--work_left < 0))
            work_left = end_stint(trace, work_left);
        struct range range;
        if (added - taken < QUEUE_LOW && top != trace->stack) {
            range = *--top;
            if (top - trace->stack >= STACK_LOOKAHEAD)
                __builtin_prefetch(top[-STACK_LOOKAHEAD].slot);
        } else if (added != taken) {
            size_t next = taken++ % QUEUE_ENTRIES;
            value *address = reach(trace, queue[next].pointer, queue[next].slot, is_plain);
            if (address == NULL)
                continue;
            if (UNLIKELY(top == trace->stack_end)) {
                make_grey(trace, address);
                continue;
            }
            if (!is_plain && !is_header(address[0]) && !is_pointer(address[0]))
                work_left -= (int64_t)mark_run(trace, &address);
            trace_fetch_beyond(address);
            range = open_object(trace, address);
        } else {
            break;
        }
        const struct saved_span *saved = is_plain ? NULL : trace_saved(trace, range.span);
        const value *stop = range.end;
        if (!is_plain && UNLIKELY(range.end - range.slot > MOST_ADJACENT_SLOTS / 8)) {
            stop = range.slot + size_min((size_t)(range.end - range.slot), MOST_ADJACENT_SLOTS);
            work_left -= (stop - range.slot) / 32;
        }
        for (; range.slot != stop; range.slot++) {
            value v = snapshot_slot(saved, range.slot);
            if (!is_pointer(v) || v - image_start < image_bytes)
                continue;
            if (UNLIKELY(added - taken == QUEUE_ENTRIES))
                break;
            fetch_for_marking(is_plain ? LANE_MAIN : trace->lane_index, v);
            queue[added % QUEUE_ENTRIES].pointer = v;
            queue[added++ % QUEUE_ENTRIES].slot = range.slot;
        }
        if (UNLIKELY(range.slot != range.end))
            *top++ = range;
    }
    trace->lane->work_left = work_left;
    trace->stack_top = trace->stack;
}

static void mark_from_stack(struct trace *trace) {
    if (!trace->is_audit && !trace->lane->is_sliced)
        mark_loop(trace, true);
    else
        mark_loop(trace, false);
}

static void scan_grey(struct trace *trace, value *address) {
    struct bit_place place = span_place(trace->lane_index, address);
    place.bits->grey &= ~place.bit;
    push_object(trace, address);
    if (trace->stack_top == trace->stack_end)
        mark_from_stack(trace);
}

static void mark_from_grey(struct trace *trace, struct span *span) {
    if (span->is_pinned) {
        scan_grey(trace, span_pinned_object(span));
        return;
    }
    const struct span_bits *bits = block_bits(trace->lane_index, span);
    for (size_t i = 0; i < BLOCK_BIT_WORDS; i++)
        while (bits[i].grey != 0 && !trace_is_over_budget(trace))
            scan_grey(trace, block_object_at(span, i, bits[i].grey));
}

void trace_drain(struct trace *trace) {
    while (trace->stack_top != trace->stack || trace->grey != NULL) {
        mark_from_stack(trace);
        struct span *span = trace->grey;
        if (span != NULL) {
            trace->grey = span->notes[trace->lane_index].next_grey;
            span->notes[trace->lane_index].is_grey = false;
            mark_from_grey(trace, span);
        }
    }
    if (trace->stage == TRACE_MEASURING)
        trace->phases[trace->phase].bytes += trace->bytes - trace->phase_start;
    trace->phase_start = trace->bytes;
}

void trace_enter_phase(struct trace *trace, uint32_t phase) {
    trace_drain(trace);
    if (trace->stage == TRACE_MEASURING)
        trace->phase = phase;
}

static void follow(struct trace *trace, value v, value *slot) {
    if (!is_pointer(v) || collector_in_image(trace->heap->collector, v))
        return;
    if (trace->stack_top == trace->stack_end)
        mark_from_stack(trace);
    value *address = reach(trace, v, slot, false);
    if (address != NULL)
        push_object(trace, address);
    lane_poll(trace->lane, 1);
}

void trace_root(struct trace *trace, value root) {
    follow(trace, root, NULL);
}

void trace_slot(struct trace *trace, const void *object, value *slot) {
    follow(trace, trace_read(trace, object, slot), slot);
}

void trace_range(struct trace *trace, struct range range) {
    if (trace->stack_top == trace->stack_end || trace->stack_top >= trace->stack + ROOT_BATCH)
        mark_from_stack(trace);
    *trace->stack_top++ = range;
}

/* The lender's reference is outside the heap, so it is no reason for OBJECT to grow old. */
void trace_lent(struct trace *trace, value object) {
    struct span *span = span_of_pinned(value_address(object));
    if (mark(trace, trace->lane_index, span, pinned_place(trace->lane_index, span), object))
        trace->bytes += span->bytes;
}

struct root_follower {
    struct visitor visitor;
    struct trace *trace;
};

static void follow_root(struct visitor *visitor, value *slot) {
    trace_root(((struct root_follower *)visitor)->trace, *slot);
}

/* Whether the roots must be read from the snapshot's copy, as the real ones may change meanwhile.
 */
static bool has_copied_roots(struct trace *trace) {
    return (trace->lane->snapshot.has_roots || lane_may_yield(trace->lane)) &&
           snapshot_copy_roots(trace->lane);
}

size_t trace_visit_machine(struct trace *trace, struct visitor *visitor) {
    const struct snapshot *snapshot = &trace->lane->snapshot;
    if (!has_copied_roots(trace))
        return heap_visit_roots(trace->heap, visitor);
    for (size_t i = 0; i < snapshot->running_root_count; i++)
        visitor->visit(visitor, &snapshot->roots[i]);
    return snapshot->stack_bytes;
}

void trace_machine(struct trace *trace) {
    struct root_follower follower = {{follow_root}, trace};
    size_t stack_bytes = trace_visit_machine(trace, &follower.visitor);
    trace->bytes += stack_bytes;
}

void trace_kept(struct trace *trace) {
    const struct snapshot *snapshot = &trace->lane->snapshot;
    struct root_follower follower = {{follow_root}, trace};
    if (!has_copied_roots(trace))
        heap_visit_kept(trace->heap, &follower.visitor);
    for (size_t i = snapshot->running_root_count; i < snapshot->root_count; i++)
        trace_root(trace, snapshot->roots[i]);
}

bool trace_mark_only(struct trace *trace, value *address) {
    struct bit_place place = span_place(trace->lane_index, address);
    return !place_is_marked(place) &&
           mark(trace, trace->lane_index, span_of(address), place, object_value(address));
}

void trace_claim(struct trace *trace, value object) {
    value *address = value_address(object);
    assert(word_is_pinned_header(address[0]));
    if (trace_mark_only(trace, address))
        trace->bytes += trace_charge(trace, span_of_pinned(address), address);
}

void trace_fields(struct trace *trace, value object) {
    struct slots slots = object_slots(value_address(object));
    for (size_t i = 0; i < slots.count; i++)
        trace_slot(trace, value_address(object), &slots.first[i]);
}

void trace_await(struct trace *trace, value object, bool is_awaited) {
    trace_touch(trace, span_of_pinned(value_address(object)))->is_awaited = is_awaited;
}

value trace_take_woken(struct trace *trace) {
    struct span *span = trace->woken;
    if (span == NULL)
        return VALUE_FALSE;
    trace->woken = span->notes[trace->lane_index].next_grey;
    return object_value(span_pinned_object(span));
}

void trace_expose(struct trace *trace, value object, bool is_exposed) {
    trace_touch(trace, span_of_pinned(value_address(object)))->is_exposed = is_exposed;
}

bool trace_judges(const struct trace *trace, const struct span *span) {
    return trace->is_audit ||
           (span->epoch >= trace->least_epoch && !span_is_middle(trace->heap->collector, span));
}

bool trace_survives(const struct trace *trace, value v) {
    const struct heap *heap = trace->heap;
    if (!is_pointer(v) || heap_is_young(heap, v) || collector_in_image(heap->collector, v))
        return true;
    const value *address = area_or_object(heap, value_address(v));
    struct span *span = span_of(address);
    if (span->has_preface && !trace->is_audit) /* as whatever holds V is about to be old */
        space_age_lent(heap->collector, span);
    return span->is_lent || (span->is_pinned && span->marked_bytes != 0) ||
           !trace_judges(trace, span) || place_is_marked(span_place(trace->lane_index, address));
}

value *trace_next_marked(const struct trace *trace, struct span *span, const value *address) {
    if (span->is_pinned)
        return address == NULL && place_is_marked(pinned_place(trace->lane_index, span))
                   ? span_pinned_object(span)
                   : NULL;
    const struct span_bits *bits = block_bits(trace->lane_index, span);
    size_t granule = address != NULL ? span_granule(span, address) + 1 : 0;
    for (uint64_t wanted = UINT64_MAX << granule % 64, i = granule / 64; i < BLOCK_BIT_WORDS;
         i++, wanted = UINT64_MAX)
        if ((bits[i].mark & wanted) != 0)
            return block_object_at(span, i, bits[i].mark & wanted);
    return NULL;
}

void trace_begin(struct trace *trace, struct heap *heap, uint64_t least_epoch) {
    struct lane *lane = heap->lane;
    assert(lane->snapshot.depth != 0);
    assert(!lane->is_tracing); /* a lane has one set of mark bits */
    lane->is_tracing = true;
    heap->no_collection_depth++;
    *trace = (struct trace){
        .heap = heap,
        .lane = lane,
        .lane_index = lane->index,
        .least_epoch = least_epoch,
        .phases = &trace->only_phase,
        .budget_bytes = SIZE_MAX,
        .stack = lane->mark_stack,
        .stack_top = lane->mark_stack,
        .stack_end = lane->mark_stack + heap->collector->options.mark_stack_entries,
        .weak = {.waiting = trace->weak.few_buckets, .bucket_count = FEW_BUCKETS},
    };
}

/* A collection leaves what the sweep and evacuation need to know. */
static void clear_bits(struct trace *trace, struct span *span) {
    if (span->is_pinned) {
        struct bit_place place = pinned_place(trace->lane_index, span);
        if (!trace->is_audit && !span->is_lent && trace_judges(trace, span))
            span->marked_bytes |= place_is_marked(place);
        place.bits->mark &= ~place.bit;
        place.bits->multiply_reached &= ~place.bit;
        place.bits->grey &= ~place.bit;
        return;
    }
    if (!trace->is_audit && span->group != 0)
        evacuation_keep_marks(&trace->heap->collector->evacuation, span);
    memset(block_bits(trace->lane_index, span), 0, BLOCK_BIT_WORDS * sizeof(struct span_bits));
    if (trace->lane_index == LANE_MAIN)
        markers_free(span);
    lane_poll(trace->lane, 8);
}

void trace_end(struct trace *trace) {
    struct lane *lane = trace->lane;
    assert(lane->is_tracing);
    simulate_time(trace);
    if (lane->snapshot.copy != NULL)
        verify_snapshot(trace);
    for (struct span *span = trace->touched, *next; span != NULL; span = next) {
        struct span_notes *notes = &span->notes[trace->lane_index];
        next = notes->next_touched;
        *notes = (struct span_notes){.phase = NO_PHASE, .saved = notes->saved};
        clear_bits(trace, span);
        lane_poll(lane, 1);
    }
    large_table_free(lane, trace->side.cross_edges,
                     trace->side.cross_edge_capacity * sizeof(struct cross_edge));
    lane->is_tracing = false;
    trace->heap->no_collection_depth--;
}

void trace_begin_audit(struct trace *trace, struct heap *heap, size_t budget_bytes) {
    snapshot_open(heap);
    trace_begin(trace, heap, 0);
    trace->is_audit = true;
    trace->budget_bytes = budget_bytes;
    trace->start_nanoseconds = system_nanoseconds();
}

void trace_end_audit(struct trace *trace) {
    trace_end(trace);
    snapshot_close(trace->lane);
}
