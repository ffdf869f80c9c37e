/* verify.c: checks all that can be reached, by a plain search that shares no code with the trace.
 * It follows a pointer only after finding it in a span that the heap owns, or that says it is
 * lent, since those are in no list. */
#include "gc/collector.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

struct verifier {
    struct visitor visitor;
    struct heap *heap;
    struct span **spans; /* a hash set */
    size_t span_slots;
    struct span **areas; /* in order of their segments */
    size_t area_count;
    value **pending;
    size_t pending_count, pending_capacity;
    const value *holder; /* the object being checked, or NULL for the roots */
};

static _Noreturn void fail(const struct verifier *verifier, const value *slot, const char *fault) {
    const value *holder = verifier->holder;
    (void)fprintf(stderr, "tally: corrupt heap: %#" PRIxPTR " %s, in ", *slot, fault);
    if (holder == NULL)
        (void)fprintf(stderr, "the root at %p\n", (const void *)slot);
    else
        (void)fprintf(
            stderr, "word %td of the %s at %p\n", slot - holder,
            object_layouts[is_header(holder[0]) ? header_type(holder[0]) : TYPE_PAIR].name,
            (const void *)holder);
    abort();
}

static struct span **span_slot(const struct verifier *verifier, const struct span *span) {
    for (size_t i = address_hash(span);; i++) {
        struct span **slot = &verifier->spans[i & (verifier->span_slots - 1)];
        if (*slot == NULL || *slot == span)
            return slot;
    }
}

static struct shared_segment *body_of(const void *entry) {
    return ((struct area *)span_pinned_object(*(struct span *const *)entry))->segment;
}

static int compare_bodies(const void *a, const void *b) {
    uintptr_t left = (uintptr_t)body_of(a), right = (uintptr_t)body_of(b);
    return left < right ? -1 : left > right;
}

static int compare_with_area(const void *address, const void *entry) {
    struct shared_segment *segment = body_of(entry);
    return (uintptr_t)address < (uintptr_t)segment->objects
               ? -1
               : (uintptr_t)address >= (uintptr_t)segment->objects + segment->object_bytes;
}

static struct span *find_area(const struct verifier *verifier, const value *slot) {
    const value *address = value_address(*slot);
    struct span **found = bsearch(address, verifier->areas, verifier->area_count,
                                  sizeof(struct span *), compare_with_area);
    if (found != NULL && area_or_object(verifier->heap, address) != span_pinned_object(*found))
        fail(verifier, slot, "points into an area, but not to one of its objects");
    return found != NULL ? *found : NULL;
}

static struct span *find_span(const struct verifier *verifier, const value *slot) {
    const value *address = value_address(*slot);
    struct span *span = *span_slot(verifier, span_of_block(address));
    if (span != NULL && !span->is_pinned) {
        size_t granule = span_granule(span, address);
        if (granule < BLOCK_HEAD_BYTES / OBJECT_ALIGNMENT || granule >= span->filled_granules)
            fail(verifier, slot, "points to an unfilled part of a block");
        return span;
    }
    span = *span_slot(verifier, span_of_pinned(address));
    if (span == NULL)
        span = find_area(verifier, slot);
    if (span == NULL && verifier->heap->collector->lent_bytes != 0 &&
        word_is_pinned_header(address[0]) && span_of_pinned(address)->is_lent)
        span = span_of_pinned(address);
    if (span == NULL || !span->is_pinned)
        fail(verifier, slot, "is stale, or points outside the heap");
    return span;
}

static void check_first_word(const struct verifier *verifier, const value *slot,
                             const struct span *span) {
    value word = *(const value *)value_address(*slot);
    if (word == IMMEDIATE_FORWARDED)
        fail(verifier, slot, "points to an object that has moved");
    if (is_header(word) && header_type(word) >= TYPE_COUNT)
        fail(verifier, slot, "points to an object of no known type");
    if (!has_tag(*slot, is_header(word) ? type_tag(header_type(word)) : TAG_PAIR))
        fail(verifier, slot, "has the wrong tag for its object");
    if (word_is_pinned_header(word) != span->is_pinned)
        fail(verifier, slot, "points to an object whose pinned flag is wrong");
}

static void add_pending(struct verifier *verifier, value *address) {
    struct bit_place place = span_place(LANE_MAIN, address);
    if (place_is_marked(place))
        return;
    place.bits->mark |= place.bit;
    if (verifier->pending_count == verifier->pending_capacity) {
        size_t capacity = verifier->pending_capacity * 2 + 256;
        value **grown = realloc(verifier->pending, capacity * sizeof(value *));
        if (grown == NULL)
            return;
        verifier->pending = grown;
        verifier->pending_capacity = capacity;
    }
    verifier->pending[verifier->pending_count++] = address;
}

static void check_slot(struct visitor *visitor, value *slot) {
    struct verifier *verifier = (struct verifier *)visitor;
    if (!is_pointer(*slot) || heap_in_image(verifier->heap, *slot))
        return;
    if (heap_is_young(verifier->heap, *slot))
        fail(verifier, slot, "points into the emptied nursery");
    struct span *span = find_span(verifier, slot);
    check_first_word(verifier, slot, span);
    if (verifier->holder != NULL) {
        const struct collector *collector = verifier->heap->collector;
        const struct span *home = span_of(verifier->holder);
        if (!span_is_middle(collector, home) && span_is_middle(collector, span) &&
            !barrier_remembers(home, slot))
            fail(verifier, slot, "was stored without the write barrier");
    }
    if (!span->is_lent)
        add_pending(verifier, area_or_object(verifier->heap, value_address(*slot)));
}

static void check_uses(const struct verifier *verifier, struct area *area) {
    if (area->segment == NULL || area->outside == VALUE_FALSE)
        return;
    const struct area_use *uses = area_uses(area);
    const value *words = area->segment->objects;
    for (size_t i = 0; i < area->segment->use_count; i++)
        if (words[uses[i].word] != as_vector(area->outside)->items[uses[i].index])
            fail(verifier, &words[uses[i].word], "is where a symbol used to be");
}

static void check_reachable(struct verifier *verifier) {
    for (size_t i = 0; i < verifier->span_slots; i++)
        if (verifier->spans[i] != NULL && verifier->spans[i]->is_pinned_root)
            add_pending(verifier, span_pinned_object(verifier->spans[i]));
    heap_visit_roots(verifier->heap, &verifier->visitor);
    heap_visit_kept(verifier->heap, &verifier->visitor);
    while (verifier->pending_count != 0) {
        value *address = verifier->pending[--verifier->pending_count];
        verifier->holder = address;
        struct slots slots = object_slots(address);
        for (size_t i = 0; i < slots.count; i++)
            check_slot(&verifier->visitor, &slots.first[i]);
        if (span_is_area(span_of(address)))
            check_uses(verifier, (struct area *)address);
    }
}

static void clear_marks(struct span *span) {
    if (span->is_pinned)
        span->bits[0].mark &= ~pinned_place(LANE_MAIN, span).bit;
    else
        memset(block_bits(LANE_MAIN, span), 0, BLOCK_BIT_WORDS * sizeof(struct span_bits));
}

/* Without memory for its tables, it checks less or nothing. */
void verify_heap(struct heap *heap) {
    const struct collector *collector = heap->collector;
    struct span *lists[] = {collector->middle.blocks, collector->middle.pinned,
                            collector->old.blocks, collector->old.pinned};
    struct verifier verifier = {.visitor = {check_slot}, .heap = heap, .span_slots = 16};
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        for (struct span *span = lists[i]; span != NULL; span = span->next)
            count++;
    while (verifier.span_slots < count * 2)
        verifier.span_slots *= 2;
    verifier.spans = calloc(verifier.span_slots + count, sizeof(struct span *));
    if (verifier.spans == NULL)
        return;
    verifier.areas = verifier.spans + verifier.span_slots;
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        for (struct span *span = lists[i]; span != NULL; span = span->next) {
            *span_slot(&verifier, span) = span;
            if (span_is_area(span) && body_of(&span) != NULL)
                verifier.areas[verifier.area_count++] = span;
        }
    }
    qsort(verifier.areas, verifier.area_count, sizeof(struct span *), compare_bodies);
    check_reachable(&verifier);
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        for (struct span *span = lists[i]; span != NULL; span = span->next)
            clear_marks(span);
    free(verifier.spans);
    free(verifier.pending);
}
