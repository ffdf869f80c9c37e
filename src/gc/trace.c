/* trace.c: the mark loop.
 * Slots wait in a short queue between being read and being followed, which gives the processor time
 * to fetch what they point to. The stack holds the ranges of slots that the queue had no room for.
 */
#include "gc/trace.h"

#include "gc/collector.h"

#include <stdlib.h>

#define QUEUE_SLOTS 64
#define QUEUE_LOW 12
#define ROOT_BATCH 1024

/* The current phase is about to mark in SPAN, and was not the last to. `touched` lists the spans
 * whose bits trace_end must clear. */
static __attribute__((noinline)) void enter_span(struct trace *trace, struct span *span) {
    if (span->phase == NO_PHASE) {
        assert(span->marked_bytes == 0 && span->markers == NULL && !span->is_mixed);
        span->next_touched = trace->touched;
        trace->touched = span;
    } else if (trace->side.is_wanted) {
        markers_close_phase(trace, span);
    }
    span->phase = trace->phase;
}

ALWAYS_INLINE void set_mark(struct trace *trace, struct span *span, const value *address) {
    if (UNLIKELY(span->phase != trace->phase))
        enter_span(trace, span);
    span_bits_of(span, address)->mark |= span_bit(span, address);
}

/* Notes a second edge to OBJECT, which is marked. Only `precise` cares, and only if another phase
 * has marked in SPAN can this be a cross edge. */
ALWAYS_INLINE void reach_again(struct trace *trace, struct span *span, value object) {
    if (!trace->side.is_wanted)
        return;
    span_bits_of(span, value_address(object))->multiply_reached |=
        span_bit(span, value_address(object));
    if (span->phase != trace->phase || span->is_mixed)
        markers_note_edge(trace, span, object);
}

/* Something refers to the boundary in SPAN. If the governor asked to hear of that, queues it for
 * `on_wake`. */
static void refer_to_boundary(struct trace *trace, struct span *span) {
    if (span->is_awaited) {
        span->is_awaited = false;
        span->next_grey = trace->woken;
        trace->woken = span;
    }
}

/* Gets a block to evacuate SPAN's objects to, or else has the rest of them marked in place. */
static __attribute__((noinline)) bool open_destination(struct trace *trace, struct span *span) {
    if (trace->evacuation_bytes_left < BLOCK_BYTES) {
        for (; trace->unmeasured != NULL; trace->unmeasured = trace->unmeasured->next)
            trace->unmeasured->is_evacuating = false;
    } else {
        trace->evacuation_bytes_left -= BLOCK_BYTES;
    }
    if (span->is_evacuating)
        span->is_evacuating =
            space_try_advance(trace->heap, &trace->heap->collector->evacuation, COLLECT_FULL);
    return span->is_evacuating;
}

/* Follows SLOT, which points into the heap. Returns the object if this marked it, so that the
 * caller scans it, or else NULL. In order:
 * 1. An object that has been evacuated already only needs SLOT pointed at its copy.
 * 2. A pinned header is the one cold test. It covers pointers into shared segments, which stand for
 *    their areas; boundaries, at which the trace stops; and lent buffers.
 * 3. An object of a generation that is not being traced counts as alive, and is not entered.
 * 4. One load tests both the mark and the bit that says an ephemeron is waiting for this key.
 * 5. An object in an evacuating block is copied if there is room, and the copy is what is marked.
 */
ALWAYS_INLINE value *reach(struct trace *trace, value *slot) {
    value v = *slot;
    value *address = value_address(v);
    value word = address[0];
    if (word == IMMEDIATE_FORWARDED) {
        *slot = address[1] | (v & TAG_MASK);
        reach_again(trace, span_of_block((value *)address[1]), *slot);
        return NULL;
    }
    struct span *span = span_of_block(address);
    bool is_pinned = word_is_pinned_header(word);
    if (UNLIKELY(is_pinned)) {
        v = area_or_value(trace->heap, v);
        address = value_address(v);
        span = span_of_pinned(address);
        if (span->is_boundary && (span->is_pinned_root || trace->oldest == COLLECT_FULL)) {
            refer_to_boundary(trace, span);
            return NULL;
        }
        if (span->is_lent && !trace->is_audit)
            span->generation = COLLECT_FULL; /* no sweep will see to it */
    }
    if (span->generation > trace->oldest)
        return NULL;
    struct span_bits *bits = span_bits_of(span, address);
    uint64_t bit = span_bit(span, address);
    if (((bits->mark | bits->multiply_reached) & bit) != 0) {
        if (LIKELY((bits->mark & bit) != 0)) {
            reach_again(trace, span, v);
            return NULL;
        }
        weak_wake(trace, address);
    }
    size_t bytes = !is_header(word) ? sizeof(struct pair)
                   : is_pinned      ? span->bytes
                                    : header_bytes(word);
    if (span->is_evacuating) {
        struct cursor *cursor = &trace->heap->collector->evacuation;
        if (LIKELY(bytes <= (uintptr_t)cursor->end - (uintptr_t)cursor->free) ||
            open_destination(trace, span)) {
            value *copy = (value *)cursor->free;
            cursor->free += bytes;
            object_move(address, copy, bytes);
            *slot = (value)copy | (v & TAG_MASK);
            address = copy;
            span = span_of_block(copy);
        }
    }
    set_mark(trace, span, address);
    span->marked_bytes += (uint32_t)bytes;
    trace->bytes += bytes;
    return address;
}

/* Flags a marked object as still to be scanned, when the mark stack has no room for it. */
static __attribute__((noinline)) void make_grey(struct trace *trace, const value *address) {
    struct span *span = span_of(address);
    span_bits_of(span, address)->grey |= span_bit(span, address);
    if (!span->is_grey) {
        span->is_grey = true;
        span->next_grey = trace->grey;
        trace->grey = span;
    }
}

/* The slots to follow in an object that has been marked. */
ALWAYS_INLINE struct range open_object(struct trace *trace, value *address) {
    if (!is_header(address[0]))
        return (struct range){address, address + 2};
    if (UNLIKELY(object_layouts[header_type(address[0])].weak_fields != 0))
        return weak_found(trace, address);
    struct slots slots = object_slots(address);
    return (struct range){slots.first, slots.first + slots.count};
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

/* Works until the stack is empty. An object is opened only if the stack has room for what may be
 * left of it, so no slot is ever followed twice. */
static void mark_from_stack(struct trace *trace) {
    const uintptr_t image_start = trace->heap->collector->image_start;
    const size_t image_bytes = trace->heap->collector->image_bytes;
    struct range *top = trace->stack_top;
    value *queue[QUEUE_SLOTS];
    size_t taken = 0, added = 0;
    while (LIKELY(!trace_is_over_budget(trace))) {
        struct range range;
        if (added - taken < QUEUE_LOW && top != trace->stack) {
            range = *--top;
        } else if (added != taken) {
            value *address = reach(trace, queue[taken++ % QUEUE_SLOTS]);
            if (address == NULL)
                continue;
            if (UNLIKELY(top == trace->stack_end)) {
                make_grey(trace, address);
                continue;
            }
            trace_fetch_beyond(address);
            range = open_object(trace, address);
        } else {
            break;
        }
        for (; range.slot != range.end; range.slot++) {
            value v = *range.slot;
            if (!is_pointer(v) || v - image_start < image_bytes)
                continue;
            if (UNLIKELY(added - taken == QUEUE_SLOTS)) {
                *top++ = range;
                break;
            }
            __builtin_prefetch((const void *)v);
            queue[added++ % QUEUE_SLOTS] = range.slot;
        }
    }
    trace->stack_top = trace->stack;
}

static void mark_from_grey(struct trace *trace, struct span *span) {
    for (size_t i = 0; i < span_bit_words(span); i++) {
        while (span->bits[i].grey != 0 && !trace_is_over_budget(trace)) {
            uint64_t grey = span->bits[i].grey;
            span->bits[i].grey = grey & (grey - 1);
            push_object(trace, span_object_at(span, i, grey));
            if (trace->stack_top == trace->stack_end)
                mark_from_stack(trace);
        }
    }
}

void trace_drain(struct trace *trace) {
    while (trace->stack_top != trace->stack || trace->grey != NULL) {
        mark_from_stack(trace);
        struct span *span = trace->grey;
        if (span != NULL) {
            trace->grey = span->next_grey;
            span->is_grey = false;
            mark_from_grey(trace, span);
        }
    }
    trace->phases[trace->phase].bytes += trace->bytes - trace->phase_start;
    trace->phase_start = trace->bytes;
}

void trace_enter_phase(struct trace *trace, uint32_t phase) {
    trace_drain(trace);
    trace->phase = phase;
}

void trace_root(struct trace *trace, value *slot) {
    if (!is_pointer(*slot) || collector_in_image(trace->heap->collector, *slot))
        return;
    if (trace->stack_top == trace->stack_end)
        mark_from_stack(trace);
    value *address = reach(trace, slot);
    if (address != NULL)
        push_object(trace, address);
}

void trace_root_later(struct trace *trace, value *slot) {
    if (trace->stack_top == trace->stack_end || trace->stack_top == trace->stack + ROOT_BATCH)
        mark_from_stack(trace);
    *trace->stack_top++ = (struct range){slot, slot + 1};
}

/* The lender's reference is outside the heap, so it is no reason for OBJECT to grow old. */
void trace_lent(struct trace *trace, value object) {
    struct span *span = span_of_pinned(value_address(object));
    uint8_t generation = span->generation;
    reach(trace, &object);
    span->generation = generation;
}

static void visit_root(struct visitor *visitor, value *slot) {
    trace_root((struct trace *)visitor, slot);
}

void trace_machine(struct trace *trace) {
    size_t stack_bytes = heap_visit_roots(trace->heap, &trace->visitor);
    trace->bytes += stack_bytes;
}

bool trace_mark_only(struct trace *trace, value *address) {
    struct span *span = span_of(address);
    if ((span_bits_of(span, address)->mark & span_bit(span, address)) != 0)
        return false;
    if ((span_bits_of(span, address)->multiply_reached & span_bit(span, address)) != 0)
        weak_wake(trace, address);
    set_mark(trace, span, address);
    return true;
}

void trace_claim(struct trace *trace, value object) {
    assert(word_is_pinned_header(object_header(object)));
    if (trace_mark_only(trace, value_address(object)))
        trace->bytes += span_of_pinned(value_address(object))->bytes;
}

void trace_fields(struct trace *trace, value object) {
    struct slots slots = object_slots(value_address(object));
    for (size_t i = 0; i < slots.count; i++)
        trace_root(trace, &slots.first[i]);
}

void trace_await(value object) {
    assert(span_of_pinned(value_address(object))->is_boundary);
    span_of_pinned(value_address(object))->is_awaited = true;
}

bool trace_survives(const struct trace *trace, value *slot) {
    if (!is_pointer(*slot) || collector_in_image(trace->heap->collector, *slot))
        return true;
    const value *address = value_address(*slot);
    if (address[0] == IMMEDIATE_FORWARDED) {
        *slot = address[1] | (*slot & TAG_MASK);
        return true;
    }
    address = area_or_object(trace->heap, address);
    struct span *span = span_of(address);
    if (span->is_lent && !trace->is_audit)
        span->generation = COLLECT_FULL; /* as SLOT is about to be */
    return span->is_lent || span->generation > trace->oldest ||
           (span_bits_of(span, address)->mark & span_bit(span, address)) != 0;
}

void trace_begin(struct trace *trace, struct heap *heap, enum collection oldest) {
    assert(heap->free == heap->collector->young_start); /* the nursery is empty */
    assert(!heap->collector->is_tracing);               /* there is one set of mark bits */
    heap->collector->is_tracing = true;
    heap->no_collection_depth++;
    struct collector *collector = heap->collector;
    *trace = (struct trace){
        .visitor = {visit_root},
        .heap = heap,
        .oldest = (uint8_t)oldest,
        .phases = &trace->only_phase,
        .budget_bytes = SIZE_MAX,
        .stack = collector->mark_stack,
        .stack_top = collector->mark_stack,
        .stack_end = collector->mark_stack + collector->options.mark_stack_entries,
        .weak = {.waiting = trace->weak.few_buckets, .bucket_count = FEW_BUCKETS},
    };
}

void trace_end(struct trace *trace) {
    assert(trace->heap->collector->is_tracing);
    trace->heap->collector->is_tracing = false;
    trace->heap->no_collection_depth--;
    collector_simulate_work(trace->bytes);
    for (struct span *span = trace->touched; span != NULL; span = span->next_touched) {
        memset(span->bits, 0, span_bit_words(span) * sizeof *span->bits);
        free(span->markers);
        span->markers = NULL;
        span->phase = NO_PHASE;
        span->marked_bytes = 0;
        span->is_mixed = span->is_grey = false;
    }
    free(trace->side.cross_edges);
}

void trace_begin_audit(struct trace *trace, struct heap *heap, size_t budget_bytes) {
    if (heap->free != heap->collector->young_start)
        heap_collect_governed(heap, COLLECT_MINOR);
    trace_begin(trace, heap, COLLECT_FULL);
    trace->is_audit = true;
    trace->budget_bytes = budget_bytes;
    trace->start_nanoseconds = system_nanoseconds();
}

void trace_end_audit(struct trace *trace) {
    trace_end(trace);
    heap_end_pause(trace->heap, trace->start_nanoseconds);
}
