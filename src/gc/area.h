/* area.h: shared data, which is immutable and is never traced inside.
 * A shared segment is one piece of C memory that holds such data, and belongs to no heap. An area
 * is the pinned object that stands for a segment in one heap: to the collector, a pointer into the
 * segment is a pointer to the area. The home area is the one in the heap that made the segment.
 * - Each object in a segment has HEADER_SHARED, and knows its distance from the segment's start.
 * - All that they point to is in the segment, in the image, or listed in the home area's `outside`:
 *   symbols, which must stay eq?, and other areas. Evacuation updates the uses of a symbol.
 * - An object that may lead to anything in `outside` has external references, and stays in its home
 *   heap. Other heaps borrow only the rest, which no one ever writes to.
 * - The home heap is charged for the whole segment. If it drops the segment while others still use
 *   it, the charge moves to the maker's external account.
 * - While an area has a maker it is a boundary. A full collection or an audit then marks it only
 *   for that custodian, but a middle collection treats it like any other object. */
#ifndef TALLY_GC_AREA_H
#define TALLY_GC_AREA_H

#include "gc/external_account.h"
#include "gc/heap.h"
#include "object/list.h"

/* After `objects` come the places where they use the values of `outside`. */
struct shared_segment {
    atomic_size_t references;          /* areas and messages */
    atomic_size_t borrowings;          /* so far */
    struct external_account *external; /* NULL until it is lent */
    size_t bytes, object_bytes, use_count;
    _Alignas(OBJECT_ALIGNMENT) value objects[];
};

struct area {
    value header;
    value outside;                  /* a vector; #f if the segment is borrowed */
    struct shared_segment *segment; /* NULL while it is being made */
    struct area *next;              /* in its bucket of the heap's table */
    struct link link, *list;        /* among its maker's, which are that list; or NULL */
    uint32_t phase;                 /* its maker's, during a full collection */
    bool is_billed;                 /* something referred to it, in that collection's snapshot */
    bool is_dead;                   /* but not yet freed */
};
ASSERT_VALUE_FIELDS(AREA_VALUE_FIELDS, offsetof(struct area, segment));

struct area_use {
    uint32_t word;  /* of `objects` */
    uint32_t index; /* in `outside` */
};

/* Added to the distance of an object with external references. The sum still reads as a fixnum. */
#define AREA_EXTERNAL_REFS ((value)8)

static inline struct area *as_area(value v) {
    return (struct area *)(v - TAG_OBJECT);
}

static inline struct area_use *area_uses(const struct area *area) {
    return (struct area_use *)(area->segment->objects +
                               area->segment->object_bytes / sizeof(value));
}

static inline bool word_is_shared_header(value word) {
    return (word & (IMMEDIATE_MASK | HEADER_SHARED)) == (IMMEDIATE_HEADER | HEADER_SHARED);
}

static inline bool area_has(value pointer) {
    return word_is_shared_header(*(const value *)value_address(pointer));
}

/* Where an object keeps its distance, in words from its header: a pair in place of its file, which
 * it has no use for, and anything else just before it. */
static inline ptrdiff_t area_distance_place(value header) {
    return header_type(header) == TYPE_LITERAL_PAIR
               ? (ptrdiff_t)(offsetof(struct literal_pair, file) / sizeof(value))
               : -1;
}

static inline value area_distance(const value *address) {
    return address[area_distance_place(address[0])];
}

/* For an object in a segment. */
static inline struct area *area_at(const struct heap *heap, const value *address) {
    const void *segment = (const char *)address - (area_distance(address) & ~AREA_EXTERNAL_REFS);
    struct area *area = *area_bucket(&heap->areas, segment);
    while (area->segment != segment)
        area = area->next;
    return area;
}

/* The area for the object at ADDRESS, if that is in a segment, or else that object. */
static inline value *area_or_object(const struct heap *heap, const value *address) {
    return UNLIKELY(word_is_shared_header(address[0])) ? (value *)area_at(heap, address)
                                                       : (value *)address;
}

/* The same for a pointer. */
static inline value area_or_value(const struct heap *heap, value pointer) {
    return UNLIKELY(area_has(pointer)) ? object_value(area_at(heap, value_address(pointer)))
                                       : pointer;
}

/* Whether V needs no copying: it is in a segment, is a symbol, or is no pointer. */
static inline bool area_needs_no_copy(value v) {
    return !is_pointer(v) || area_has(v) || has_type(v, TYPE_SYMBOL);
}

/* Whether another heap may be given POINTER as it is. */
static inline bool area_can_lend(value pointer) {
    return area_has(pointer) && (area_distance(value_address(pointer)) & AREA_EXTERNAL_REFS) == 0;
}

/* An area whose segment has BYTES, and is for the caller to fill. May collect. */
value area_new(struct heap *heap, value outside, size_t bytes);

/* Puts AREA among a maker's AREAS; or takes it from there, so that its readers reach it. */
void area_adopt(struct heap *heap, struct link *areas, value area);
void area_disown(struct heap *heap, struct area *area);

/* Before a segment is first lent: EXTERNAL is to pay for it if its home AREA dies before the
 * borrowers. */
void area_underwrite(struct heap *heap, struct area *area, struct external_account *external);

/* These two may be called on any OS thread. */
struct shared_segment *shared_segment_retain(struct shared_segment *segment);
void shared_segment_release(struct shared_segment *segment);

/* HEAP's area for SEGMENT, to which the caller has a reference. May collect. */
value area_borrow(struct heap *heap, struct shared_segment *segment);

/* Once TRACE has marked: disowns the dead areas, and has evacuation update the others' uses. */
void area_sweep(struct trace *trace);
/* For each area that is freed. */
void area_finalize(struct heap *heap, value object);

#endif
