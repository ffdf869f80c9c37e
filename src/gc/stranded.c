#include "gc/stranded.h"

#include "gc/collector.h"

#include <stdlib.h>
#include <unistd.h>

static int compare_addresses(const void *a, const void *b) {
    uintptr_t left = *(const uintptr_t *)a, right = *(const uintptr_t *)b;
    return left < right ? -1 : left > right;
}

/* Of the gap from LOW to HIGH, what lies in the page of the object below it, or of the one above.
 * Whole pages can be given back. Without any, each object has half. */
static size_t part_of_gap(uintptr_t low, uintptr_t high, bool is_above, size_t page) {
    if (high <= low)
        return 0;
    size_t tail = -low % page, head = high % page;
    if (tail + head >= high - low)
        return (high - low) / 2;
    return is_above ? head : tail;
}

/* STARTS are the addresses of COUNT spans, in order. */
static size_t stranded_by(const uintptr_t *starts, size_t count, size_t i, size_t page) {
    uintptr_t below = i > 0 ? starts[i - 1] + ((struct span *)starts[i - 1])->bytes : 0;
    uintptr_t above = i + 1 < count ? starts[i + 1] : UINTPTR_MAX;
    return part_of_gap(below, starts[i], true, page) +
           part_of_gap(starts[i] + ((struct span *)starts[i])->bytes, above, false, page);
}

static bool is_kept(const struct span *span) {
    return span->is_pinned && span->notes[LANE_MAIN].phase != NO_PHASE;
}

void stranded_count(struct trace *trace, size_t least_bytes,
                    void (*note)(void *owner, size_t bytes, size_t stranded_bytes)) {
    const struct collector *collector = trace->heap->collector;
    size_t count = 0, bytes = 0, total = 0, page = (size_t)sysconf(_SC_PAGESIZE);
    /* Each object strands less than a page at either end. */
    if (collector->pinned_use.count * 2 * page < least_bytes)
        return;
    EACH_TOUCHED (span, trace) {
        count += is_kept(span);
        bytes += is_kept(span) ? span->bytes : 0;
    }
    if (count == 0 || count * 2 * page < least_bytes)
        return;
    /* Asking malloc takes time for each of its free chunks, and cannot be sliced. */
    size_t most =
        size_sub_saturating(collector->pinned_use.bytes, bytes) +
        (trace->lane->has_yielded ? collector->pinned_use.peak_bytes - collector->pinned_use.bytes
                                  : space_malloc_free_bytes());
    uintptr_t *starts = most >= least_bytes ? malloc(count * sizeof *starts) : NULL;
    if (starts == NULL)
        return;
    count = 0;
    EACH_TOUCHED (span, trace)
        if (is_kept(span))
            starts[count++] = (uintptr_t)span;
    large_table_sort(trace->lane, starts, count, sizeof *starts, compare_addresses);
    for (size_t i = 0; i < count; i++, lane_poll(trace->lane, 2))
        total += stranded_by(starts, count, i, page);
    /* Gaps beyond what is free or garbage are in use: the host's own allocations lie there. */
    double part = total > most ? (double)most / (double)total : 1;
    for (size_t i = 0; i < count; i++, lane_poll(trace->lane, 2)) {
        const struct span *span = (struct span *)starts[i];
        note(trace->phases[span->notes[LANE_MAIN].phase].owner, span->bytes,
             (size_t)(part * (double)stranded_by(starts, count, i, page)));
    }
    free(starts);
}
