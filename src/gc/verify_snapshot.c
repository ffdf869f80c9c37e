/* verify_snapshot.c: checks a snapshot against a real copy of the heap, made at the same instant.
 * They differ if some code has changed a slot without the barrier. */
#include "gc/collector.h"
#include "gc/trace.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

struct span_copy {
    const struct span *span;
    value *words;
};

struct heap_copy {
    size_t count;
    struct span_copy spans[]; /* in order of address */
};

static int compare_spans(const void *a, const void *b) {
    uintptr_t left = (uintptr_t)((const struct span_copy *)a)->span;
    uintptr_t right = (uintptr_t)((const struct span_copy *)b)->span;
    return left < right ? -1 : left > right;
}

/* As far as its last slot. */
static size_t copied_bytes(const struct span *span) {
    if (!span->is_pinned)
        return (size_t)span->filled_granules * OBJECT_ALIGNMENT;
    struct slots slots = object_slots(span_pinned_object(span));
    return (uintptr_t)(slots.first + slots.count) - (uintptr_t)span;
}

static void add_span(struct heap_copy *copy, const struct span *span) {
    value *words = malloc(copied_bytes(span));
    if (words != NULL)
        copy->spans[copy->count++] =
            (struct span_copy){span, memcpy(words, span, copied_bytes(span))};
}

struct heap_copy *verify_copy_heap(const struct heap *heap) {
    const struct collector *collector = heap->collector;
    const struct generation *generations[] = {&collector->middle, &collector->old,
                                              &collector->condemned[0], &collector->condemned[1]};
    size_t most =
        collector->pinned_use.count +
        (collector->middle.footprint_bytes + collector->old.footprint_bytes) / BLOCK_BYTES;
    struct heap_copy *copy = calloc(1, sizeof *copy + most * sizeof(struct span_copy));
    if (copy == NULL)
        return NULL;
    for (size_t i = 0; i < COUNT_OF(generations); i++) {
        for (const struct span *span = generations[i]->blocks; span != NULL; span = span->next)
            add_span(copy, span);
        for (const struct span *span = generations[i]->pinned; span != NULL; span = span->next)
            add_span(copy, span);
    }
    qsort(copy->spans, copy->count, sizeof *copy->spans, compare_spans);
    return copy;
}

void verify_drop_copy(struct heap_copy *copy) {
    for (size_t i = 0; copy != NULL && i < copy->count; i++)
        free(copy->spans[i].words);
    free(copy);
}

static void check_object(const struct trace *trace, const struct span_copy *copy, value *address) {
    const struct layout *layout =
        &object_layouts[is_header(address[0]) ? header_type(address[0]) : TYPE_PAIR];
    struct slots slots = object_slots(address);
    for (size_t i = layout->weak_fields; i < slots.count; i++) {
        value seen = trace_read(trace, address, &slots.first[i]);
        value real = copy->words[&slots.first[i] - (const value *)copy->span];
        if (seen == real || !is_pointer(seen | real))
            continue;
        (void)fprintf(stderr,
                      "tally: corrupt snapshot: word %td of the %s at %p was %#" PRIxPTR
                      ", and became %#" PRIxPTR " without the barrier\n",
                      &slots.first[i] - address, layout->name, (void *)address, real, seen);
        abort();
    }
}

void verify_snapshot(const struct trace *trace) {
    const struct heap_copy *heap = trace->lane->snapshot.copy;
    for (struct span *span = trace->touched; span != NULL;
         span = span->notes[trace->lane_index].next_touched) {
        const struct span_copy *copy = bsearch(&(struct span_copy){.span = span}, heap->spans,
                                               heap->count, sizeof *copy, compare_spans);
        for (value *at = NULL; copy != NULL && (at = trace_next_marked(trace, span, at)) != NULL;)
            check_object(trace, copy, at);
    }
}
