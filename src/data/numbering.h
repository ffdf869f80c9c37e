/* numbering.h: numbers objects in the order in which they are found, for whoever copies a graph.
 * - It goes by addresses, so a collection voids it.
 * - It never allocates while it is being filled. One that is full is enlarged, and begun again. */
#ifndef TALLY_DATA_NUMBERING_H
#define TALLY_DATA_NUMBERING_H

#include "gc/heap.h"

#define NUMBERING_FIRST_CAPACITY 32
#define NUMBERING_NONE UINT32_MAX

struct numbering {
    struct heap *heap;
    value *objects;
    uint32_t *notes; /* one for each object, for the user */
    uint32_t *index; /* from addresses to numbers, by open addressing */
    size_t count, capacity;
    uint64_t collections; /* the heap's, when it was begun */
    value first_objects[NUMBERING_FIRST_CAPACITY];
    uint32_t first_words[3 * NUMBERING_FIRST_CAPACITY];
};

void numbering_init(struct numbering *numbering, struct heap *heap);
void numbering_destroy(struct numbering *numbering);

void numbering_begin(struct numbering *numbering);

/* Is charged as scratch, and false if refused. May collect. */
bool numbering_enlarge(struct numbering *numbering);

static inline bool numbering_is_void(const struct numbering *numbering) {
    return numbering->collections != numbering->heap->collections[COLLECT_MINOR];
}

/* Where OBJECT's number is, or else NUMBERING_NONE. Neighbours get neighbouring slots, which saves
 * most cache misses on a long list. So a collision steps over a whole neighbourhood. */
static inline uint32_t *numbering_slot(const struct numbering *numbering, value object) {
    const size_t neighbourhood = 256;
    size_t hash = (object / neighbourhood * 0x9e3779b97f4a7c15U >> 32) +
                  object % neighbourhood / OBJECT_ALIGNMENT;
    for (;; hash += neighbourhood / OBJECT_ALIGNMENT + 1) {
        uint32_t *slot = &numbering->index[hash & (2 * numbering->capacity - 1)];
        if (*slot == NUMBERING_NONE || numbering->objects[*slot] == object)
            return slot;
    }
}

/* SLOT is OBJECT's, and is empty. False if there is no room. */
static inline bool numbering_add(struct numbering *numbering, uint32_t *slot, value object) {
    if (numbering->count == numbering->capacity)
        return false;
    *slot = (uint32_t)numbering->count++;
    numbering->objects[*slot] = object;
    return true;
}

/* ---- The walk that `share` and messages both make ---- */

enum finding { FOUND_ALL, FOUND_TOO_MANY, FOUND_CULPRIT };

/* Whether objects of TYPE are plain data, as a literal is. */
static inline bool type_is_data(enum type type) {
    const uint64_t types = 1U << TYPE_PAIR | 1U << TYPE_LITERAL_PAIR | 1U << TYPE_VECTOR |
                           1U << TYPE_BOX | 1U << TYPE_FLONUM | 1U << TYPE_BIGNUM |
                           1U << TYPE_RATIO | 1U << TYPE_COMPLEX | 1U << TYPE_STRING |
                           1U << TYPE_WIDE_TEXT | 1U << TYPE_BYTEVECTOR;
    return (types >> type & 1) != 0;
}

/* Leaves out a literal pair's file. */
static inline struct slots data_slots(value object) {
    return is_pair(object) ? (struct slots){&as_pair(object)->car, 2}
                           : object_slots(value_address(object));
}

/* Whether V means the same in every heap. Each VM has the image, but a procedure from it is no more
 * data than any other. */
static inline bool is_everlasting(const struct heap *heap, value v) {
    return !is_pointer(v) || (has_type(v, TYPE_SYMBOL) && heap_in_image(heap, v));
}

/* Begins NUMBERING, and searches breadth first from ROOT, with its objects as the queue. NOTE sees
 * each reference that is not everlasting, and numbers what is new. The search goes on through those
 * that IS_ENTERED accepts, and stops at the first finding that is not FOUND_ALL. */
ALWAYS_INLINE enum finding numbering_walk(struct numbering *numbering, value root,
                                          enum finding (*note)(struct numbering *, value),
                                          bool (*is_entered)(value object)) {
    NO_COLLECTION(numbering->heap);
    numbering_begin(numbering);
    struct slots slots = {&root, 1};
    for (size_t next = 0;; next++) {
        for (size_t i = 0; i < slots.count; i++) {
            value v = slots.first[i];
            enum finding finding =
                is_everlasting(numbering->heap, v) ? FOUND_ALL : note(numbering, v);
            if (finding != FOUND_ALL)
                return finding;
        }
        if (next == numbering->count)
            return FOUND_ALL;
        value object = numbering->objects[next];
        slots = is_entered(object) ? data_slots(object) : (struct slots){0};
    }
}

#endif
