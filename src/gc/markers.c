/* markers.c: remembers which phase first marked each object, and logs the cross edges.
 * - A block in which one phase has marked needs no table: the span names the phase.
 * - Any other has a palette, a list of its earlier phases. An object's index in the palette is
 *   spread over bit planes. So a block with two markers costs a bit an object, not a word. */
#include "gc/trace.h"

#include <stdlib.h>

struct markers {
    uint32_t count, plane_count;
    uint64_t settled[BLOCK_BIT_WORDS];  /* marked before the span's latest phase */
    uint64_t planes[][BLOCK_BIT_WORDS]; /* and after them the palette */
};

static size_t markers_bytes(uint32_t plane_count) {
    return sizeof(struct markers) + plane_count * sizeof(uint64_t[BLOCK_BIT_WORDS]) +
           (sizeof(uint32_t) << plane_count);
}

static uint32_t *palette_of(struct markers *markers) {
    return (uint32_t *)markers->planes[markers->plane_count];
}

void *markers_resize(struct trace *trace, void *table, size_t old_bytes, size_t new_bytes) {
    struct side_tables *side = &trace->side;
    size_t total = side->bytes - old_bytes + new_bytes;
    void *resized = !side->is_abandoned && total <= side->budget_bytes
                        ? large_table_resize(table, old_bytes, new_bytes)
                        : NULL;
    if (resized == NULL) {
        side->is_abandoned = true;
        return NULL;
    }
    side->bytes = total;
    if (total > side->peak_bytes)
        side->peak_bytes = total;
    return resized;
}

static bool make_palette_room(struct trace *trace, struct span *span) {
    struct markers *markers = block_head(span)->markers;
    if (markers == NULL) {
        block_head(span)->markers = markers_resize(trace, NULL, 0, markers_bytes(0));
        if (block_head(span)->markers != NULL)
            memset(block_head(span)->markers, 0, markers_bytes(0));
        return block_head(span)->markers != NULL;
    }
    uint32_t planes = markers->plane_count;
    if (markers->count < 1U << planes)
        return true;
    markers = markers_resize(trace, markers, markers_bytes(planes), markers_bytes(planes + 1));
    if (markers == NULL)
        return false;
    block_head(span)->markers = markers;
    markers->plane_count++;
    memmove(palette_of(markers), markers->planes[planes], sizeof(uint32_t) << planes);
    memset(markers->planes[planes], 0, sizeof markers->planes[planes]);
    return true;
}

void markers_close_phase(struct trace *trace, struct span *span) {
    span->notes[LANE_MAIN].is_mixed = true;
    if (trace->side.is_abandoned || !make_palette_room(trace, span))
        return;
    struct markers *markers = block_head(span)->markers;
    uint32_t place = markers->count++;
    palette_of(markers)[place] = span->notes[LANE_MAIN].phase;
    for (size_t i = 0; i < BLOCK_BIT_WORDS; i++) {
        uint64_t unsettled = block_bits(LANE_MAIN, span)[i].mark & ~markers->settled[i];
        if (unsettled == 0)
            continue;
        markers->settled[i] |= unsettled;
        for (uint32_t ones = place; ones != 0; ones &= ones - 1)
            markers->planes[__builtin_ctz(ones)][i] |= unsettled;
    }
}

void markers_free(struct span *block) {
    free(block_head(block)->markers); /* none is too large for malloc */
    block_head(block)->markers = NULL;
}

uint32_t markers_first(struct span *span, const value *address) {
    struct markers *markers = span->is_pinned ? NULL : block_head(span)->markers;
    size_t word = span_granule(span, address) / 64, bit = span_granule(span, address) % 64;
    if (markers == NULL || (markers->settled[word] >> bit & 1) == 0)
        return span->notes[LANE_MAIN].phase;
    uint32_t place = 0;
    for (uint32_t plane = 0; plane < markers->plane_count; plane++)
        place |= (uint32_t)(markers->planes[plane][word] >> bit & 1) << plane;
    return palette_of(markers)[place];
}

static void log_cross_edge(struct trace *trace, struct cross_edge cross_edge) {
    struct side_tables *side = &trace->side;
    struct cross_edge *recent =
        &side->recent[cross_edge.object / OBJECT_ALIGNMENT % RECENT_CROSS_EDGES];
    if (recent->object == cross_edge.object && recent->phase == cross_edge.phase)
        return;
    *recent = cross_edge;
    if (side->cross_edge_count == side->cross_edge_capacity) {
        size_t capacity = side->cross_edge_capacity * 3 / 2 + 64;
        struct cross_edge *grown =
            markers_resize(trace, side->cross_edges, side->cross_edge_capacity * sizeof cross_edge,
                           capacity * sizeof cross_edge);
        if (grown == NULL)
            return;
        side->cross_edges = grown;
        side->cross_edge_capacity = capacity;
    }
    side->cross_edges[side->cross_edge_count++] = cross_edge;
}

void markers_note_edge(struct trace *trace, struct span *span, value object) {
    struct mark_phase *phase = &trace->phases[trace->phase];
    bool is_known = !trace->side.is_abandoned || !span->notes[LANE_MAIN].is_mixed;
    uint32_t marker = is_known ? markers_first(span, value_address(object)) : NO_PHASE;
    if (phase->first <= marker && marker <= trace->phase)
        return;
    phase->has_cross_edges = true;
    if (!trace->side.is_abandoned)
        log_cross_edge(trace, (struct cross_edge){object, trace->phase, marker});
}
