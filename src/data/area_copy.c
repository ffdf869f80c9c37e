/* area_copy.c: fills new areas. A measurement numbers the datum's objects without allocating, and
 * so finds out how large the segment must be. It is done again if a collection moves them. */
#include "data/area_copy.h"
#include "data/construct.h"
#include "data/numbering.h"

#define SHARED_FLAGS (HEADER_IMMUTABLE | HEADER_PINNED | HEADER_SHARED)

/* An object's note is its place: a word of the segment's, or an index in `outside`. */
struct measurement {
    struct numbering numbering;
    size_t object_bytes, outside_count, use_count;
    bool has_young_symbol;
    value culprit;
};

static bool stays_outside(value entry) {
    return has_type(entry, TYPE_SYMBOL) || has_type(entry, TYPE_AREA);
}

static bool is_copied(value entry) {
    return !stays_outside(entry);
}

static uint32_t find_place(struct measurement *measurement, value entry) {
    if (stays_outside(entry)) {
        measurement->has_young_symbol |= heap_is_young(measurement->numbering.heap, entry);
        return (uint32_t)measurement->outside_count++;
    }
    size_t start = measurement->object_bytes + (is_pair(entry) ? 0 : OBJECT_ALIGNMENT);
    measurement->object_bytes =
        start + (is_pair(entry) ? sizeof(struct literal_pair) : header_bytes(object_header(entry)));
    return (uint32_t)(start / sizeof(value));
}

/* All the parts of another area have one entry, which is that area. */
static inline enum finding note(struct numbering *numbering, value v) {
    struct measurement *measurement = CONTAINER_OF(numbering, struct measurement, numbering);
    measurement->use_count += has_type(v, TYPE_SYMBOL);
    value entry = area_or_value(measurement->numbering.heap, v);
    uint32_t *slot = numbering_slot(&measurement->numbering, entry);
    if (*slot != NUMBERING_NONE)
        return FOUND_ALL;
    if (!stays_outside(entry) && !type_is_data(object_type(entry))) {
        measurement->culprit = v;
        return FOUND_CULPRIT;
    }
    if (!numbering_add(&measurement->numbering, slot, entry))
        return FOUND_TOO_MANY;
    measurement->numbering.notes[*slot] = find_place(measurement, entry);
    return FOUND_ALL;
}

static enum finding measure_graph(struct measurement *measurement, value datum) {
    measurement->object_bytes = measurement->outside_count = measurement->use_count = 0;
    return numbering_walk(&measurement->numbering, datum, note, is_copied);
}

static value copy_of(const struct measurement *measurement, const struct area *area,
                     size_t number) {
    value object = measurement->numbering.objects[number];
    return (value)&area->segment->objects[measurement->numbering.notes[number]] +
           (is_pair(object) ? TAG_LITERAL_PAIR : object & TAG_MASK);
}

/* Points SLOT, in the copy of object HOLDER, at the copy of its value. Returns whether that gives
 * HOLDER an external reference. Only the objects after HOLDER have been copied, so an earlier one
 * that could hold a symbol is taken to. */
static bool translate(const struct measurement *measurement, const struct area *area, size_t holder,
                      value *slot) {
    value v = *slot;
    if (is_everlasting(measurement->numbering.heap, v))
        return false;
    if (area_has(v))
        return true;
    uint32_t number = *numbering_slot(&measurement->numbering, v);
    if (has_type(v, TYPE_SYMBOL)) {
        area_uses(area)[area->segment->use_count++] = (struct area_use){
            (uint32_t)(slot - area->segment->objects), measurement->numbering.notes[number]};
        return true;
    }
    *slot = copy_of(measurement, area, number);
    if (measurement->outside_count == 0)
        return false;
    return number > holder ? !area_can_lend(*slot)
                           : is_pair(v) || is_vector(v) || has_type(v, TYPE_BOX);
}

static void copy_object(const struct measurement *measurement, const struct area *area,
                        size_t number) {
    value object = measurement->numbering.objects[number];
    value *copy = &area->segment->objects[measurement->numbering.notes[number]];
    if (is_pair(object))
        *(struct literal_pair *)copy =
            (struct literal_pair){.header = HEADER(TYPE_LITERAL_PAIR, 0), .pair = *as_pair(object)};
    else
        memcpy(copy, value_address(object), header_bytes(object_header(object)));
    copy[0] |= SHARED_FLAGS;
    struct slots slots = data_slots(copy_of(measurement, area, number));
    bool has_external_refs = false;
    for (size_t i = 0; i < slots.count; i++)
        has_external_refs |= translate(measurement, area, number, &slots.first[i]);
    copy[area_distance_place(copy[0])] =
        (value)copy - (value)area->segment + (has_external_refs ? AREA_EXTERNAL_REFS : 0);
}

static void fill(const struct measurement *measurement, const struct area *area) {
    NO_COLLECTION(measurement->numbering.heap);
    const struct numbering *numbering = &measurement->numbering;
    area->segment->object_bytes = measurement->object_bytes;
    for (size_t number = numbering->count; number-- > 0;) {
        value entry = numbering->objects[number];
        uint32_t place = numbering->notes[number];
        if (stays_outside(entry)) {
            area_known(area->segment)[place] = entry;
            heap_store(numbering->heap, area->outside, &as_vector(area->outside)->items[place],
                       entry);
        } else {
            copy_object(measurement, area, number);
        }
    }
}

/* The measurement of the datum in the root DATUM has just been made. */
static value build(struct measurement *measurement, const value *datum) {
    struct heap *heap = measurement->numbering.heap;
    if (measurement->object_bytes / sizeof(value) > UINT32_MAX)
        return VALUE_FAILURE;
    if (measurement->has_young_symbol)
        heap_collect_governed(heap, COLLECT_MINOR); /* a minor collection repairs no areas */
    size_t bytes = sizeof(struct shared_segment) + measurement->object_bytes +
                   measurement->outside_count * sizeof(value) +
                   measurement->use_count * sizeof(struct area_use);
    value area = area_new(heap, vector_new(heap, measurement->outside_count, VALUE_FALSE), bytes);
    if (is_failure(area))
        return area;
    if (numbering_is_void(&measurement->numbering))
        measure_graph(measurement, *datum);
    fill(measurement, as_area(area));
    return copy_of(measurement, as_area(area), 0);
}

value area_copy(struct heap *heap, value datum, struct area_outcome *outcome) {
    ROOT(heap, datum);
    struct measurement measurement = {.culprit = VALUE_ABSENT};
    numbering_init(&measurement.numbering, heap);
    enum finding finding;
    size_t words = 0;
    do {
        finding = measure_graph(&measurement, datum);
        words += measurement.object_bytes / sizeof(value);
    } while (finding == FOUND_TOO_MANY && numbering_enlarge(&measurement.numbering));
    *outcome = (struct area_outcome){measurement.culprit, words};
    value copy = finding == FOUND_ALL ? build(&measurement, &datum) : VALUE_FAILURE;
    numbering_destroy(&measurement.numbering);
    return copy;
}
