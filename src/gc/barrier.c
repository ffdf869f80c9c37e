/* barrier.c: notes the pointers that lead from an older generation to a younger one.
 * - It never fails and never collects: what the log has no room for goes in the bitmaps. */
#include "gc/collector.h"

/* Asking for a collection this early means that the log seldom fills. */
#define LOG_NEARLY_FULL (LOG_ENTRIES - 1024)

void barrier_remember(struct collector *collector, struct span *span, const value *slot) {
    size_t word = (size_t)(slot - (const value *)span);
    if (span->summary == 0) {
        span->next_remembered = collector->remembered;
        collector->remembered = span;
    }
    span->remembered[word / 64] |= (uint64_t)1 << word % 64;
    span->summary |= (uint64_t)1 << (word / 64 >> span->summary_shift);
}

ALWAYS_INLINE void note_young(struct heap *heap, value object, value *slot) {
    struct collector *collector = heap->collector;
    if (UNLIKELY(collector->log_count >= LOG_NEARLY_FULL)) {
        collector->is_requested[COLLECT_MINOR] = true;
        heap_withdraw_allowance(heap);
        if (collector->log_count == LOG_ENTRIES) {
            struct span *span = span_of(value_address(object));
            collector->latest_segment->scanned_bytes += SCATTERED_SLOT_COST;
            span->has_young = collector->has_spilled = true;
            barrier_remember(collector, span, slot);
            return;
        }
    }
    collector->log[collector->log_count++] = (struct logged_store){object, slot};
}

static __attribute__((noinline)) void remember_anew(struct collector *collector, struct span *span,
                                                    const value *slot) {
    if (barrier_remembers(span, slot))
        return;
    collector->latest_segment->scanned_bytes += SCATTERED_SLOT_COST;
    barrier_remember(collector, span, slot);
}

ALWAYS_INLINE void store_and_remember(struct heap *heap, value object, value *slot, value pointer) {
    assert(!heap_in_image(heap, object) && !area_has(object)); /* both are immutable */
    value before = *slot;
    *slot = pointer;
    if (heap_is_young(heap, pointer)) {
        if (!is_pointer(before) || !heap_is_young(heap, before))
            note_young(heap, object, slot);
    } else if (!collector_in_image(heap->collector, pointer)) {
        struct span *span = span_of(value_address(object));
        if (span->generation == COLLECT_FULL &&
            span_of(area_or_object(heap, value_address(pointer)))->generation == COLLECT_MIDDLE)
            remember_anew(heap->collector, span, slot);
    }
}

static __attribute__((noinline)) void store_watchfully(struct heap *heap, value object, value *slot,
                                                       value pointer) {
    bool is_young = heap_is_young(heap, object);
    if (is_young || span_of(value_address(object))->is_watched)
        holdings_note_store(heap, object, slot);
    if (is_young)
        *slot = pointer;
    else
        store_and_remember(heap, object, slot, pointer);
}

void heap_store_remembered(struct heap *heap, value object, value *slot, value pointer) {
    if (UNLIKELY(heap->holdings.is_armed))
        store_watchfully(heap, object, slot, pointer);
    else
        store_and_remember(heap, object, slot, pointer);
}

void barrier_visit(struct span *span, struct visitor *visitor) {
    for (uint64_t summary = span->summary; summary != 0; summary &= summary - 1) {
        size_t first = (size_t)__builtin_ctzll(summary) << span->summary_shift;
        for (size_t i = first; i < first + ((size_t)1 << span->summary_shift); i++)
            for (uint64_t bits = span->remembered[i]; bits != 0; bits &= bits - 1)
                visitor->visit(visitor, (value *)span + i * 64 + __builtin_ctzll(bits));
    }
}

void barrier_forget_all(struct collector *collector) {
    for (struct span *span = collector->remembered; span != NULL; span = span->next_remembered) {
        for (; span->summary != 0; span->summary &= span->summary - 1) {
            size_t first = (size_t)__builtin_ctzll(span->summary) << span->summary_shift;
            memset(&span->remembered[first], 0, sizeof(uint64_t) << span->summary_shift);
        }
    }
    collector->remembered = NULL;
}
