#include "gc/collector.h"

#define ASKING_NANOSECONDS 50000000
/* Of the 24 MiB that are promised beside the limits, what the nursery, its spare blocks, evacuation
 * and the program itself leave. */
#define CAP_EXTRA_BYTES (6 * MIB)
/* Less is soon given back in one go. */
#define LEAST_RELEASE_BYTES (8 * MIB)

static size_t footprint(const struct collector *collector) {
    return collector->old.footprint_bytes + collector->middle.footprint_bytes;
}

static size_t frugal_growth(const struct heap *heap, size_t live) {
    live = size_sub_saturating(live, heap->collector->sizing.elsewhere_bytes);
    return size_max(live - size_min(heap->collector->wasted_bytes, live / 2),
                    6 * heap->nursery_bytes);
}

static size_t available_bytes(struct heap *heap) {
    struct collector *collector = heap->collector;
    struct sizing *sizing = &collector->sizing;
    uint64_t now = system_nanoseconds();
    if (sizing->asked_at == 0 || now - sizing->asked_at >= ASKING_NANOSECONDS) {
        size_t held =
            heap->nursery_bytes + footprint(collector) + collector->spare_count * BLOCK_BYTES;
        sizing->system_bytes = held + size_min(system_headroom(), SIZE_MAX / 2);
        sizing->asked_at = now;
    }
    size_t bytes = size_min(heap_limit_bytes(heap), sizing->system_bytes);
    return sizing->offered_bytes != 0 ? size_min(bytes, sizing->offered_bytes) : bytes;
}

/* The last eighth is room to evacuate. The nursery counts twice, as all of it may survive. */
static size_t adaptive_threshold(struct heap *heap) {
    size_t survived = heap->collector->sizing.survived_bytes;
    return size_max(size_sub_saturating(available_bytes(heap) / 8 * 7, 2 * heap->nursery_bytes),
                    survived + size_max(survived / 16, heap->nursery_bytes));
}

void sizing_start_cycle(struct heap *heap) {
    struct collector *collector = heap->collector;
    collector->sizing.survived_bytes = collector->old.footprint_bytes;
    collector->full_threshold_bytes =
        collector->sizing.is_adaptive
            ? adaptive_threshold(heap)
            : collector->old.footprint_bytes + frugal_growth(heap, collector->old.bytes);
}

/* A collection needs an eighth more to evacuate, so five quarters of the limits come to under 1.5
 * times. What is under no limit may double. */
void sizing_cap(struct heap *heap, struct limited limited) {
    struct collector *collector = heap->collector;
    struct sizing *sizing = &collector->sizing;
    size_t unlimited_bytes = size_sub_saturating(collector->old.bytes, limited.held_bytes);
    size_t bytes = size_sub_saturating(limited.limit_bytes / 4 * 5, limited.stranded_bytes);
    sizing->cap_bytes = 0;
    if (limited.limit_bytes == 0 || sizing->is_adaptive)
        return;
    /* A heap that is near its cap still grows by an eighth, or it would do nothing but collect. But
     * only a collection can fire a limit for stranded memory, and that must not come so late. */
    size_t growth_bytes = size_min(size_max(footprint(collector) / 8, heap->nursery_bytes),
                                   limited.spare_bytes + footprint(collector) / 64);
    sizing->cap_bytes = size_max(bytes + 2 * unlimited_bytes + CAP_EXTRA_BYTES,
                                 footprint(collector) + growth_bytes);
    collector->pinned_use.small_peak_bytes = collector->pinned_use.small_bytes;
    collector->full_threshold_bytes = size_min(collector->full_threshold_bytes, sizing->cap_bytes);
}

static size_t room_below_cap(const struct collector *collector, size_t bytes) {
    size_t cap_bytes = size_max(collector->sizing.cap_bytes, collector->full_threshold_bytes);
    return size_sub_saturating(cap_bytes, footprint(collector) + bytes) + CAP_EXTRA_BYTES / 2;
}

bool sizing_wants_release(const struct heap *heap) {
    const struct collector *collector = heap->collector;
    return collector->sizing.cap_bytes != 0 && collector->free_list.bytes >= LEAST_RELEASE_BYTES &&
           space_surplus_bytes(heap) + collector->freed_pinned_bytes >
               room_below_cap(collector, 0) / 2;
}

/* Large objects cannot use spare blocks, nor small ones what malloc has been given back. Only a
 * full collection can tell how much of that is stranded. */
void sizing_keep_cap(struct heap *heap, size_t bytes) {
    struct collector *collector = heap->collector;
    size_t room = room_below_cap(collector, bytes);
    if (sizing_wants_release(heap))
        collector->is_requested[COLLECT_MIDDLE] = true;
    if (collector->pinned_use.small_peak_bytes - collector->pinned_use.small_bytes > room)
        collector->is_requested[COLLECT_FULL] = true;
    if (space_surplus_bytes(heap) + collector->freed_pinned_bytes <= room)
        return;
    uint64_t start = system_cpu_nanoseconds();
    if (collector->freed_pinned_bytes > room / 2)
        space_release_pinned(collector);
    space_trim(heap, room / 2);
    heap_end_overhead(collector, start);
}

size_t sizing_spare_bytes(const struct heap *heap, bool is_filling) {
    const struct collector *collector = heap->collector;
    /* Large objects cannot use spare blocks, but sizing_adapt drops them as those arrive. */
    size_t room = size_sub_saturating(collector->full_threshold_bytes, footprint(collector));
    if (collector->sizing.is_adaptive)
        return room;
    size_t bytes = size_max(heap->nursery_bytes, collector->old.bytes / 4);
    /* Taking pages back from the system costs more than collecting what was in them. */
    if (is_filling && !heap_slices_surveys(heap, 0))
        bytes = size_max(bytes, size_min(room, 6 * heap->nursery_bytes));
    return bytes;
}

void sizing_adapt(struct heap *heap) {
    heap->collector->full_threshold_bytes = adaptive_threshold(heap);
    space_trim(heap, sizing_spare_bytes(heap, false));
}

void sizing_set_adaptive(struct heap *heap, bool is_adaptive) {
    struct collector *collector = heap->collector;
    size_t survived = collector->sizing.survived_bytes;
    if (collector->sizing.is_adaptive)
        collector->full_threshold_bytes = survived + frugal_growth(heap, survived);
    collector->sizing.is_adaptive = is_adaptive;
    if (is_adaptive) {
        collector->sizing.cap_bytes = 0;
        sizing_adapt(heap);
    }
}

bool sizing_is_tight(const struct heap *heap) {
    const struct collector *collector = heap->collector;
    size_t bytes = footprint(collector) + footprint(collector) / 2;
    return collector->sizing.is_adaptive || bytes > heap_known_limit_bytes(heap) ||
           (collector->sizing.cap_bytes != 0 && bytes > collector->sizing.cap_bytes);
}

void sizing_discount(struct heap *heap, size_t old_bytes, size_t new_bytes) {
    struct collector *collector = heap->collector;
    collector->sizing.elsewhere_bytes += new_bytes - old_bytes;
    if (!collector->sizing.is_adaptive)
        collector->full_threshold_bytes =
            size_sub_saturating(collector->full_threshold_bytes + new_bytes, old_bytes);
}

void sizing_offer(struct heap *heap, size_t bytes) {
    heap->collector->sizing.offered_bytes = bytes;
    if (heap->collector->sizing.is_adaptive)
        sizing_adapt(heap);
}

/* What survived the last collection may have died since, so a lower offer is held against it too.
 */
bool sizing_is_too_large(const struct heap *heap) {
    const struct collector *collector = heap->collector;
    size_t offered = collector->sizing.offered_bytes;
    return footprint(collector) > collector->full_threshold_bytes ||
           (collector->sizing.is_adaptive && offered != 0 && footprint(collector) > offered);
}
