#include "account/measure/census.h"

#include "system/size.h"

#include <stdlib.h>

#define SAMPLE_BYTES (2 * MIB)

enum type census_type_at(const value *address) {
    enum type type = is_header(address[0]) ? header_type(address[0]) : TYPE_PAIR;
    return type == TYPE_LITERAL_PAIR ? TYPE_PAIR : type == TYPE_WIDE_TEXT ? TYPE_STRING : type;
}

/* Counts each object WEIGHT times, and returns the bytes that it counted. */
static size_t count_marked(const struct trace *trace, struct span *span, size_t weight,
                           struct census_row *rows) {
    size_t total = 0;
    for (const value *address = NULL; (address = trace_next_marked(trace, span, address)) != NULL;
         lane_poll(trace->lane, 1)) {
        size_t bytes = weight * trace_charge(trace, span, address);
        struct census_row *row = &rows[census_type_at(address)];
        if (!is_header(address[0]) || header_type(address[0]) != TYPE_WIDE_TEXT)
            row->count += weight;
        row->bytes += bytes;
        total += bytes;
    }
    return total;
}

static int compare_rows(const void *a, const void *b) {
    const struct census_row *left = a, *right = b;
    if (left->bytes != right->bytes)
        return left->bytes > right->bytes ? -1 : 1;
    return (int)left->type - (int)right->type;
}

void census_count(const struct trace *trace, size_t stride, struct census_row rows[TYPE_COUNT]) {
    for (enum type type = 0; type < TYPE_COUNT; type++)
        rows[type] = (struct census_row){.type = type};
    size_t bytes = 0, blocks = 0;
    EACH_TOUCHED (span, trace)
        if (span->is_pinned || blocks++ % stride == stride / 2)
            bytes += count_marked(trace, span, span->is_pinned ? 1 : stride, rows);
    if (stride == 1 && bytes < trace->bytes) { /* the rest is the machine's stack */
        rows[TYPE_FRAMES].count++;
        rows[TYPE_FRAMES].bytes += trace->bytes - bytes;
    }
    qsort(rows, TYPE_COUNT, sizeof *rows, compare_rows);
}

struct census census_of(const struct trace *trace) {
    size_t block_bytes = trace->bytes;
    EACH_TOUCHED (span, trace)
        if (span->is_pinned && trace_next_marked(trace, span, NULL) != NULL)
            block_bytes -= trace_charge(trace, span, span_pinned_object(span));
    struct census_row rows[TYPE_COUNT];
    census_count(trace, size_min(block_bytes, trace->bytes) / SAMPLE_BYTES + 1, rows);
    size_t total = 1;
    for (size_t i = 0; i < TYPE_COUNT; i++)
        total += rows[i].bytes;
    struct census census;
    for (size_t i = 0; i < CENSUS_TYPES; i++) {
        census.types[i] = (uint8_t)rows[i].type;
        census.percents[i] = (uint8_t)((100 * rows[i].bytes + total / 2) / total);
    }
    return census;
}
