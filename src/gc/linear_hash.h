/* linear_hash.h: which buckets a table uses, if it grows and shrinks by one bucket at a time, so
 * that no step moves all its entries (Litwin's linear hashing). The table has the buckets. */
#ifndef TALLY_GC_LINEAR_HASH_H
#define TALLY_GC_LINEAR_HASH_H

#include <stddef.h>

struct linear_hash {
    size_t count; /* of the buckets in use */
    size_t mask;  /* the least 2^N - 1 that covers them */
};

/* COUNT is a power of two. */
static inline struct linear_hash linear_hash_of(size_t count) {
    return (struct linear_hash){count, count - 1};
}

static inline size_t linear_hash_index(const struct linear_hash *used, size_t hash) {
    size_t index = hash & used->mask;
    return index < used->count ? index : index & used->mask / 2;
}

/* Adds a last bucket, and returns the one whose entries must be placed again. */
static inline size_t linear_hash_grow(struct linear_hash *used) {
    if (used->count > used->mask)
        used->mask = 2 * used->mask + 1;
    return used->count++ & used->mask / 2;
}

/* Drops the last bucket, and returns it, as its entries must be placed again. */
static inline size_t linear_hash_shrink(struct linear_hash *used) {
    if (--used->count == used->mask / 2 + 1)
        used->mask /= 2;
    return used->count;
}

#endif
