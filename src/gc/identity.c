/* identity.c: gives each object outside the nursery a number that lasts, for tables to hash.
 * It is the object's address at first. If the object is evacuated after a table has taken its
 * number, its new block carries that in a side array. */
#include "gc/collector.h"

#include <stdlib.h>

/* Evacuation fills a block in order, so an object's identity is found by counting bits. */
struct carried {
    struct link link; /* for leak checkers, which do not look into blocks */
    uint64_t bits[BLOCK_BIT_WORDS];
    uint16_t before[BLOCK_BIT_WORDS]; /* how many are set in the earlier words, if any is in this */
    uint32_t count;
    uint32_t identities[];
};

static size_t carried_bytes(size_t count) {
    return sizeof(struct carried) + count * sizeof(uint32_t);
}

static bool is_in_block(const struct heap *heap, value pointer) {
    return !heap_is_young(heap, pointer) && !collector_in_image(heap->collector, pointer) &&
           !word_is_pinned_header(*(const value *)value_address(pointer));
}

static uint32_t identity_at(const value *address) {
    const struct span *block = span_of_block(address);
    const struct carried *carried = block_head(block)->carried;
    size_t granule = span_granule(block, address);
    uint64_t bit = (uint64_t)1 << granule % 64;
    if (carried == NULL || (carried->bits[granule / 64] & bit) == 0)
        return (uint32_t)((uintptr_t)address / OBJECT_ALIGNMENT);
    return carried->identities[carried->before[granule / 64] +
                               __builtin_popcountll(carried->bits[granule / 64] & (bit - 1))];
}

uint32_t heap_carried_identity(const struct heap *heap, value pointer) {
    return is_in_block(heap, pointer) ? identity_at(value_address(pointer))
                                      : (uint32_t)(pointer / OBJECT_ALIGNMENT);
}

static void set_hashed(const value *address) {
    struct span *block = span_of_block(address);
    size_t granule = span_granule(block, address);
    block_head(block)->hashed[granule / 64] |= (uint64_t)1 << granule % 64;
}

void heap_keep_identity(struct heap *heap, value pointer) {
    if (is_in_block(heap, pointer))
        set_hashed(value_address(pointer));
}

bool identity_prepare(struct collector *collector, const struct span *block) {
    uint64_t hashed = 0;
    for (size_t i = 0; i < BLOCK_BIT_WORDS; i++)
        hashed |= block_head(block)->hashed[i];
    for (size_t i = 0; i < COUNT_OF(collector->spare_carried) && hashed != 0; i++) {
        if (collector->spare_carried[i] == NULL)
            collector->spare_carried[i] = calloc(1, carried_bytes(BLOCK_GRANULES));
        if (collector->spare_carried[i] == NULL)
            return false;
    }
    return true;
}

static struct carried *take_spare(struct collector *collector) {
    struct carried **spare = collector->spare_carried;
    while (*spare == NULL)
        spare++;
    struct carried *carried = *spare;
    *spare = NULL;
    collector->heap->carrying_blocks++;
    list_append(&collector->carried, &carried->link);
    return carried;
}

void identity_carry(struct collector *collector, const value *from, const value *to) {
    struct span *block = span_of_block(to);
    if (block_head(block)->carried == NULL)
        block_head(block)->carried = take_spare(collector);
    struct carried *carried = block_head(block)->carried;
    size_t granule = span_granule(block, to);
    if (carried->bits[granule / 64] == 0)
        carried->before[granule / 64] = (uint16_t)carried->count;
    carried->bits[granule / 64] |= (uint64_t)1 << granule % 64;
    carried->identities[carried->count++] = identity_at(from);
    set_hashed(to);
}

void identity_close(struct collector *collector, struct span *block) {
    struct carried *carried = block != NULL ? block_head(block)->carried : NULL;
    if (carried == NULL)
        return;
    list_remove(&carried->link);
    struct carried *shrunk = realloc(carried, carried_bytes(carried->count));
    if (shrunk != NULL)
        block_head(block)->carried = carried = shrunk;
    list_append(&collector->carried, &carried->link);
}

void identity_forget(struct collector *collector, struct span *block) {
    struct carried *carried = block_head(block)->carried;
    if (carried == NULL)
        return;
    collector->heap->carrying_blocks--;
    list_remove(&carried->link);
    free(carried);
}
