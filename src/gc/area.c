/* area.c: the lives of areas and their segments. */
#include "gc/area.h"

#include "gc/collector.h"
#include "gc/trace.h"

#include <stdlib.h>

static void insert(struct area_table *table, struct area *area) {
    struct area **bucket = area_bucket(table, area->segment);
    area->next = *bucket;
    *bucket = area;
}

/* Adds at most one bucket. False if the system refuses. */
static bool make_room(struct area_table *table) {
    if (table->count < table->used.count)
        return true;
    if (table->used.count == table->capacity) {
        size_t capacity = size_max(2 * table->capacity, 16);
        struct area **buckets =
            large_table_resize((void *)table->buckets, table->capacity * sizeof(struct area *),
                               capacity * sizeof(struct area *));
        if (buckets == NULL)
            return false;
        table->buckets = buckets;
        table->capacity = capacity;
    }
    table->buckets[table->used.count] = NULL;
    struct area **split = &table->buckets[linear_hash_grow(&table->used)], *area = *split;
    *split = NULL;
    for (struct area *next; area != NULL; area = next) {
        next = area->next;
        insert(table, area);
    }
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
    space_prefer_huge_pages(heap, (char *)segment, bytes);
    *segment = (struct shared_segment){.references = 1, .bytes = bytes};
    attach_segment(heap, as_area(area), segment);
    return area;
}

static void set_maker(struct heap *heap, struct area *area, struct link *areas) {
    snapshot_save_span(heap, span_of_pinned(area));
    saved_list_remove(heap, area, &area->link);
    if (areas != NULL)
        saved_list_append(heap, NULL, areas, &area->link);
    area->list = areas;
    span_of_pinned(area)->is_boundary = areas != NULL;
}

void area_adopt(struct heap *heap, struct link *areas, value area) {
    set_maker(heap, as_area(area), areas);
}

void area_disown(struct heap *heap, struct area *area) {
    set_maker(heap, area, NULL);
}

void area_underwrite(struct heap *heap, struct area *area, struct external_account *external) {
    assert(area->segment->external == NULL && area->outside != VALUE_FALSE);
    area->segment->external = external_account_retain(external);
    /* Only a full collection may free it now, as only that is followed by a look at the external
     * accounts. */
    heap_pin_root(heap, object_value(area), span_of_pinned(area)->is_boundary);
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

static struct area *find(const struct area_table *table, const struct shared_segment *segment) {
    struct area *area = table->count != 0 ? *area_bucket(table, segment) : NULL;
    while (area != NULL && area->segment != segment)
        area = area->next;
    return area;
}

value area_borrow(struct heap *heap, struct shared_segment *segment) {
    struct area *found = find(&heap->areas, segment);
    if (found != NULL && !found->is_dead && weak_read(heap, object_value(found)) != VALUE_ABSENT)
        return object_value(found);
    if (found != NULL) /* a segment has only one area, so the dead one must go first */
        lane_advance(heap_lane(heap, LANE_MAIN), true);
    value area = empty_area(heap, VALUE_FALSE);
    if (is_failure(area))
        return area;
    attach_segment(heap, as_area(area), shared_segment_retain(segment));
    /* It adds nothing to this heap's size, but only a collection here can give it back. That is
     * less likely to free a segment that keeps coming. */
    heap_expect_garbage(heap, segment->bytes / ++segment->borrowings, 0);
    return area;
}

static void sweep(struct trace *trace, struct area *area) {
    struct heap *heap = trace->heap;
    if (!trace_survives(trace, object_value(area))) {
        area_disown(heap, area);
        area->is_dead = true;
    } else if (area->outside != VALUE_FALSE && heap->collector->evacuation.is_recording &&
               span_of_pinned(area)->epoch >= trace->least_epoch) {
        for (size_t i = 0; i < area->segment->use_count; i++, lane_poll(trace->lane, 1))
            heap_note_slot(heap, &area->segment->objects[area_uses(area)[i].word]);
    }
    lane_poll(trace->lane, 2);
}

/* A bucket that is split meanwhile sends some areas to the last, and shuffles the rest. So if that
 * may have been the one in hand, it is swept again. */
void area_sweep(struct trace *trace) {
    const struct area_table *table = &trace->heap->areas;
    for (size_t i = 0; i < table->used.count; lane_poll(trace->lane, 1)) {
        struct linear_hash before = table->used;
        for (struct area *area = table->buckets[i]; area != NULL; area = area->next)
            sweep(trace, area);
        bool was_split = false;
        while (before.count != table->used.count)
            was_split |= linear_hash_grow(&before) == i;
        i += !was_split;
    }
}

void area_finalize(struct heap *heap, value object) {
    heap_forget_code(heap, object);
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
