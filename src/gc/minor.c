/* minor.c: copies all that is alive in the nursery to the middle generation.
 * - It goes depth first, so each structure ends up in one piece. Cheney's order would interleave
 *   them, and make every later walk of one several times slower.
 * - It needs no memory but the spare blocks that were set aside for it, and a stack with room for
 *   every word of the nursery. */
#include "gc/collector.h"

/* Logged slots are scattered, so each is fetched well ahead, and then what it points to. */
#define LOG_LOOKAHEAD 16
/* An object mostly points to ones that were made just before it, so copying tends downwards. */
#define PREFETCH_BYTES 512
/* What a segment costs in which nothing survives, as so many bytes copied. */
#define SEGMENT_COST 64
#define SHORT_TURN_BYTES (16 * KIB)

struct minor {
    struct visitor visitor;
    struct heap *heap;
    uint16_t *card_survivors; /* NULL if the nursery has one owner */
};

ALWAYS_INLINE bool is_young(value v, uintptr_t nursery_start, size_t nursery_bytes) {
    return is_pointer(v) && v - nursery_start < nursery_bytes;
}

/* Copies the young object in SLOT, and all the young objects that it reaches. */
static void copy_from(const struct minor *minor, value *slot) {
    struct collector *collector = minor->heap->collector;
    const uintptr_t start = minor->heap->nursery_start;
    const size_t extent = minor->heap->nursery_bytes;
    uint16_t *const card_survivors = minor->card_survivors;
    char *free = collector->promotion.free;
    value **top = collector->copy_stack;
    for (*top++ = NULL; slot != NULL;) {
        value *from = value_address(*slot), tag = *slot & TAG_MASK;
        value first = from[0], second = from[1];
        __builtin_prefetch((char *)from - PREFETCH_BYTES, 1);
        if (first == IMMEDIATE_FORWARDED) {
            *slot = second | tag;
            slot = *--top;
            continue;
        }
        size_t bytes = tag == TAG_PAIR ? sizeof(struct pair) : header_bytes(first);
        if (UNLIKELY(free + bytes > collector->promotion.end)) {
            collector->promotion.free = free;
            space_advance(collector, &collector->promotion, COLLECT_MIDDLE);
            free = collector->promotion.free;
        }
        if (card_survivors != NULL)
            card_survivors[((uintptr_t)from - start) / CARD_BYTES] += (uint16_t)bytes;
        value *to = (value *)free;
        free += bytes;
        *slot = (value)to | tag;
        if (tag == TAG_PAIR) {
            object_move(from, to, sizeof(struct pair));
            if (is_young(second, start, extent))
                *top++ = &to[1];
            slot = is_young(first, start, extent) ? &to[0] : *--top;
            continue;
        }
        object_move(from, to, bytes);
        struct slots slots = object_slots(to);
        for (size_t i = slots.count; i-- > 0;)
            if (is_young(slots.first[i], start, extent)) {
                __builtin_prefetch((const void *)slots.first[i], 1);
                *top++ = &slots.first[i];
            }
        slot = *--top;
    }
    collector->promotion.free = free;
}

/* Returns whether SLOT pointed into the nursery. */
static inline bool forward(const struct minor *minor, value *slot) {
    if (!is_young(*slot, minor->heap->nursery_start, minor->heap->nursery_bytes))
        return false;
    copy_from(minor, slot);
    return true;
}

static void visit_root(struct visitor *visitor, value *slot) {
    forward((struct minor *)visitor, slot);
}

static void forward_log(const struct minor *minor) {
    struct collector *collector = minor->heap->collector;
    for (size_t i = 0; i < collector->log_count; i++) {
        if (i + LOG_LOOKAHEAD < collector->log_count) {
            __builtin_prefetch(collector->log[i + LOG_LOOKAHEAD].slot);
            __builtin_prefetch((const void *)*collector->log[i + LOG_LOOKAHEAD / 2].slot);
        }
        struct logged_store store = collector->log[i];
        if (!forward(minor, store.slot))
            continue;
        struct span *span = span_of(value_address(store.object));
        if (!span_is_middle(collector, span) && !barrier_remembers(span, store.slot))
            barrier_remember(collector, span, store.slot);
    }
    collector->log_count = 0;
}

static void forward_spilled(struct minor *minor, struct link *spans) {
    LIST_EACH (link, spans) {
        struct span *span = span_of_remembering(link);
        if (span->has_young)
            barrier_visit(span, &minor->visitor, NULL);
        span->has_young = false;
    }
}

/* These were filled without the barrier. MINOR is NULL if nothing is young. */
static void scan_new_pinned(struct collector *collector, const struct minor *minor) {
    struct span *newest = collector->middle.pinned;
    for (struct span *span = newest; span != collector->scanned_pinned; span = span->next) {
        if (span->is_blank)
            continue;
        struct slots slots = object_slots(span_pinned_object(span));
        for (size_t i = 0; i < slots.count && minor != NULL; i++)
            forward(minor, &slots.first[i]);
        evacuation_record_slots(&collector->evacuation, slots.first, slots.count);
    }
    collector->scanned_pinned = newest;
}

/* Tells an open collection of the slots in all that has been promoted since the cursor was START.
 */
static void record_promoted(struct collector *collector, struct cursor start) {
    for (struct span *block = collector->middle.blocks;; block = block->next) {
        char *at = block == start.block ? start.free : (char *)block + BLOCK_HEAD_BYTES;
        const char *end = (char *)block + (size_t)block->filled_granules * OBJECT_ALIGNMENT;
        for (; at < end; at += object_bytes((value *)at)) {
            struct slots slots = object_slots((value *)at);
            evacuation_record_slots(&collector->evacuation, slots.first, slots.count);
        }
        if (block == start.block)
            return;
    }
}

static size_t take_card_survivors(struct heap *heap, const char *start, const char *end) {
    uint16_t *card_survivors = heap->collector->card_survivors;
    size_t bytes = 0;
    for (size_t card = ((uintptr_t)start - heap->nursery_start) / CARD_BYTES;
         heap->nursery_start + card * CARD_BYTES < (uintptr_t)end; card++) {
        bytes += card_survivors[card];
        card_survivors[card] = 0;
    }
    return bytes;
}

static size_t segment_cost(const struct nursery_segment *segment) {
    return segment->survived_bytes + segment->scanned_bytes + SEGMENT_COST;
}

/* Completes each segment's figures, and returns the cost of them all. The log had LOG_COUNT. */
static size_t count_segments(struct heap *heap, size_t promoted_bytes, size_t log_count) {
    struct collector *collector = heap->collector;
    struct nursery_segment *latest = collector->latest_segment;
    size_t cost = 0;
    for (struct nursery_segment *at = collector->segments; at <= latest; at++) {
        at->survived_bytes =
            latest == collector->segments
                ? promoted_bytes
                : take_card_survivors(heap, at->start, at < latest ? at[1].start : heap->free);
        at->scanned_bytes += SCATTERED_SLOT_COST *
                             ((at < latest ? at[1].first_logged : log_count) - at->first_logged);
        cost += segment_cost(at);
    }
    return cost;
}

/* Whether the nursery was filled in short turns, which left nearly all that they made. A larger one
 * would then free no more. */
static bool outlives_turns(const struct heap *heap, size_t promoted_bytes) {
    const struct collector *collector = heap->collector;
    size_t bytes = (size_t)(heap->free - collector->young_start);
    return promoted_bytes > bytes / 4 * 3 &&
           (size_t)(collector->latest_segment - collector->segments) > bytes / SHORT_TURN_BYTES;
}

/* A full log, or a full table of segments, calls for a collection as a full nursery does. */
static double fullness(const struct heap *heap) {
    const struct collector *collector = heap->collector;
    if (collector->is_requested[COLLECT_MINOR] ||
        heap->free + HEAP_MAX_SMALL_BYTES > collector->young_end)
        return 1;
    return (double)(heap->free - collector->young_start) /
           (double)(collector->young_end - collector->young_start);
}

/* Divides NANOSECONDS among the segments by their parts of COST. */
static void report_segments(struct heap *heap, uint64_t nanoseconds, size_t cost) {
    struct collector *collector = heap->collector;
    const struct nursery_segment *latest = collector->latest_segment;
    double rate = (double)nanoseconds / (double)cost;
    double full = fullness(heap);
    for (const struct nursery_segment *at = collector->segments; at <= latest; at++) {
        struct survivors survivors = {.owner = at->owner,
                                      .segment = heap->segment_number - (uint64_t)(latest - at),
                                      .bytes = at->survived_bytes,
                                      .scanned_bytes = at->scanned_bytes,
                                      .nanoseconds = (uint64_t)(rate * (double)segment_cost(at)),
                                      .fullness = full};
        collector->governor->promoted(collector->governor, &survivors);
    }
}

/* Under stress the nursery is not reused at once, so that stale pointers go on seeing poison. */
static void empty_nursery(struct heap *heap) {
    struct collector *collector = heap->collector;
    char *start = (char *)heap->nursery_start;
    if (collector->options.stress_period != 0) {
        space_poison(collector->young_start, (size_t)(heap->free - collector->young_start));
        if ((size_t)(heap->free - start) < heap->nursery_bytes / 2)
            start = heap->free;
    }
    heap->free = collector->young_start = collector->reported = start;
    collector->segments[0] =
        (struct nursery_segment){.start = start, .owner = collector->latest_segment->owner};
    collector->latest_segment = collector->segments;
}

static void copy_survivors(struct heap *heap) {
    struct collector *collector = heap->collector;
    if (collector->promotion.block == NULL)
        space_advance(collector, &collector->promotion, COLLECT_MIDDLE);
    struct cursor start = collector->promotion;
    struct minor minor = {
        {visit_root},
        heap,
        collector->latest_segment != collector->segments ? collector->card_survivors : NULL};
    size_t stack_slots = heap_visit_roots(heap, &minor.visitor) / sizeof(value);
    collector->latest_segment->scanned_bytes += stack_slots * ADJACENT_SLOT_COST;
    heap_visit_kept(heap, &minor.visitor);
    if (collector->has_spilled) {
        forward_spilled(&minor, &collector->remembered);
        forward_spilled(&minor, &collector->remembered_earlier);
        collector->has_spilled = false;
    }
    forward_log(&minor);
    scan_new_pinned(collector, &minor);
    space_count_filled(collector, &collector->promotion);
    if (collector->evacuation.is_recording)
        record_promoted(collector, start);
}

void minor_collect(struct heap *heap) {
    struct collector *collector = heap->collector;
    uint64_t start = system_cpu_nanoseconds() - collector->overhead_nanoseconds;
    size_t bytes_before = collector->middle.bytes, log_count = collector->log_count;
    heap_report_allocation(heap);
    if (heap->free != collector->young_start) {
        copy_survivors(heap);
        holdings_promote(heap);
    } else if (collector->evacuation.is_recording) {
        scan_new_pinned(collector, NULL);
    } else {
        collector->scanned_pinned = collector->middle.pinned;
    }
    size_t cost = count_segments(heap, collector->middle.bytes - bytes_before, log_count);
    collector_simulate_work(cost);
    if (heap->free > collector->young_start + SHORT_TURN_BYTES)
        collector->outlives_turns = outlives_turns(heap, collector->middle.bytes - bytes_before);
    if (collector->governor != NULL) {
        uint64_t end = system_cpu_nanoseconds();
        report_segments(heap, end - collector->overhead_nanoseconds - start, cost);
        if (collector->latest_segment != collector->segments)
            heap_end_overhead(collector, end);
    }
    empty_nursery(heap);
}
