/* area.c: the lives of areas and their segments. */
#include "gc/area.h"

#include "gc/collector.h"

#include <stdlib.h>

static void insert(struct area_table *table, struct area *area) {
    struct area **bucket = area_bucket(table, area->segment);
    area->next = *bucket;
    *bucket = area;
}

/* False if the system refuses. */
static bool make_room(struct area_table *table) {
    if (table->count < table->bucket_count)
        return true;
    struct area_table grown = {.count = table->count,
                               .bucket_count = size_max(2 * table->bucket_count, 16)};
    grown.buckets = calloc(grown.bucket_count, sizeof(struct area *));
    if (grown.buckets == NULL)
        return false;
    for (size_t i = 0; i < table->bucket_count; i++) {
        for (struct area *area = table->buckets[i], *next; area != NULL; area = next) {
            next = area->next;
            insert(&grown, area);
        }
    }
    free((void *)table->buckets);
    *table = grown;
    return true;
}

/* After make_room. */
static void attach_segment(struct heap *heap, struct area *area, struct shared_segment *segment) {
    area->segment = segment;
    insert(&heap->areas, area);
    heap->areas.count++;
}

static value empty_area(struct heap *heap, value outside) {
    if (is_failure(outside) || !make_room(&heap->areas))
        return VALUE_FAILURE;
    ROOT(heap, outside);
    value area =
        heap_allocate_pinned(heap, TYPE_AREA, object_length_for(TYPE_AREA, sizeof(struct area)));
    if (!is_failure(area)) {
        as_area(area)->outside = outside;
        list_init(&as_area(area)->link);
    }
    return area;
}

value area_new(struct heap *heap, value outside, size_t bytes) {
    value area = empty_area(heap, outside);
    if (is_failure(area))
        return area;
    ROOT(heap, area);
    struct shared_segment *segment =
        heap_declare_bytes(heap, area, 0, bytes) ? malloc(bytes) : NULL;
    if (segment == NULL)
        return VALUE_FAILURE;
    space_prefer_huge_pages((char *)segment, bytes);
    *segment = (struct shared_segment){.references = 1, .bytes = bytes};
    attach_segment(heap, as_area(area), segment);
    return area;
}

void area_adopt(struct link *areas, value area) {
    list_remove(&as_area(area)->link);
    list_append(areas, &as_area(area)->link);
    as_area(area)->list = areas;
    span_of_pinned(as_area(area))->is_boundary = true;
}

void area_disown(struct area *area) {
    list_remove(&area->link);
    area->list = NULL;
    span_of_pinned(area)->is_boundary = false;
}

void area_underwrite(struct area *area, struct external_account *external) {
    assert(area->segment->external == NULL && area->outside != VALUE_FALSE);
    area->segment->external = external_account_retain(external);
    /* Only a full collection may free it now, as only that is followed by a look at the external
     * accounts. */
    span_of_pinned(area)->is_pinned_root = true;
}

struct shared_segment *shared_segment_retain(struct shared_segment *segment) {
    segment->references++;
    return segment;
}

void shared_segment_release(struct shared_segment *segment) {
    assert(segment->references != 0);
    if (--segment->references != 0)
        return;
    external_account_remove(segment->external, segment->bytes);
    external_account_release(segment->external);
    free(segment);
}

value area_borrow(struct heap *heap, struct shared_segment *segment) {
    if (heap->areas.count != 0)
        for (struct area *area = *area_bucket(&heap->areas, segment); area != NULL;
             area = area->next)
            if (area->segment == segment)
                return object_value(area);
    value area = empty_area(heap, VALUE_FALSE);
    if (is_failure(area))
        return area;
    attach_segment(heap, as_area(area), shared_segment_retain(segment));
    /* It adds nothing to this heap's size, but only a collection here can give it back. That is
     * less likely to free a segment that keeps coming. */
    heap_expect_garbage(heap, segment->bytes / ++segment->borrowings, 0);
    return area;
}

void area_repair(struct area *area) {
    if (area->segment == NULL || area->outside == VALUE_FALSE)
        return;
    struct shared_segment *segment = area->segment;
    const value *outside = as_vector(area->outside)->items;
    size_t bytes = object_length(area->outside) * sizeof(value);
    if (memcmp(area_known(segment), outside, bytes) == 0)
        return;
    memcpy(area_known(segment), outside, bytes);
    const struct area_use *uses = area_uses(area);
    for (size_t i = 0; i < segment->use_count; i++)
        segment->objects[uses[i].word] = outside[uses[i].index];
}

void area_finalize(struct heap *heap, value object) {
    struct area *area = as_area(object);
    if (area->segment == NULL)
        return;
    struct area **link = area_bucket(&heap->areas, area->segment);
    while (*link != area)
        link = &(*link)->next;
    *link = area->next;
    heap->areas.count--;
    if (area->outside != VALUE_FALSE)
        external_account_add(area->segment->external, area->segment->bytes);
    shared_segment_release(area->segment);
}
