#include "data/numbering.h"

#include <stdlib.h>

#define MOST_CAPACITY ((size_t)1 << 31)
/* Below this, starting again costs more than the memory does. */
#define HASTY_CAPACITY 8192
/* For each entry: its object, its note, and two slots of the index. */
#define ENTRY_BYTES (sizeof(value) + 3 * sizeof(uint32_t))

static void lay_out(struct numbering *numbering, value *objects, uint32_t *words, size_t capacity) {
    numbering->objects = objects;
    numbering->notes = words;
    numbering->index = words + capacity;
    numbering->capacity = capacity;
}

void numbering_init(struct numbering *numbering, struct heap *heap) {
    numbering->heap = heap;
    lay_out(numbering, numbering->first_objects, numbering->first_words, NUMBERING_FIRST_CAPACITY);
}

void numbering_destroy(struct numbering *numbering) {
    if (numbering->objects == numbering->first_objects)
        return;
    free(numbering->objects);
    heap_release_scratch(numbering->heap, numbering->capacity * ENTRY_BYTES);
    numbering_init(numbering, numbering->heap);
}

void numbering_begin(struct numbering *numbering) {
    numbering->count = 0;
    numbering->collections = numbering->heap->collections[COLLECT_MINOR];
    memset(numbering->index, 0xff, 2 * numbering->capacity * sizeof *numbering->index);
}

bool numbering_enlarge(struct numbering *numbering) {
    size_t capacity = numbering->capacity * (numbering->capacity < HASTY_CAPACITY ? 8 : 2);
    numbering_destroy(numbering);
    if (capacity > MOST_CAPACITY || !heap_reserve_scratch(numbering->heap, capacity * ENTRY_BYTES))
        return false;
    value *memory = malloc(capacity * ENTRY_BYTES);
    if (memory == NULL)
        heap_release_scratch(numbering->heap, capacity * ENTRY_BYTES);
    else
        lay_out(numbering, memory, (uint32_t *)(memory + capacity), capacity);
    return memory != NULL;
}
