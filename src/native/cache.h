/* cache.h: the memory that native code lives in, and the table that leads to it.
 * - One mapping holds it all, so any of it is near the rest: code first, then data. A page of code
 *   is writable only while the compiler runs, and is then not executable.
 * - A region has all the code of one owner: the image, a shared library, an outermost sandbox or
 *   the trusted program. It has a bounded share of the chunks, and is dropped as a whole.
 * - Code jumps straight only to its own region and to the image's, which is dropped last. */
#ifndef TALLY_NATIVE_CACHE_H
#define TALLY_NATIVE_CACHE_H

#include "native/x64.h"
#include "vm/vm.h"

#define CHUNK_HALF_BYTES ((size_t)32 * 1024) /* it has this much code, and as much data */
#define CACHE_MOST_CHUNKS 1024

struct chunk {
    struct assembler hot, cold; /* the second is for what seldom runs */
    char *data, *data_end;      /* what is left */
    struct region *region;
    struct chunk *earlier;
};

/* It lies in its first chunk. */
struct region {
    struct link link;
    struct chunk *chunk; /* the latest */
    size_t chunk_count, most_chunks, refusals;
    struct label *labels;
};

/* What is known of a key: the address of an instruction; or the value of a code object or of an
 * owner, whose label only tells the region. */
struct label {
    uintptr_t key;
    const void *entry;        /* NULL, or code that needs to know nothing: see context_of_entry */
    const void *return_entry; /* the same, for a callee to return to: see stubs.h */
    struct label *next_in_bucket, *next_in_region;
    struct version *versions;
    struct region *region;
};

#define BUCKET_BITS 14
#define BUCKET_MULTIPLIER 0x61c88647

struct cache {
    struct vm *vm;
    uint8_t *code; /* the mapping, or NULL */
    size_t chunk_count;
    struct assembler stubs; /* a page of code that is never dropped, */
    void *stub_data;        /* and one of data */
    struct label **buckets;
    struct link regions; /* oldest first, without the image's */
    struct region *image;
    unsigned refusals;
    uint64_t used[CACHE_MOST_CHUNKS / 64];
};

/* Maps about BYTES, and leaves the stubs' page writable. False if that is too little or refused. */
bool cache_map(struct cache *cache, struct vm *vm, size_t bytes);
void cache_unmap(struct cache *cache);

/* Makes the chunk or page of code with ADDRESS in it either writable or executable. */
bool cache_protect(const struct cache *cache, const void *address, bool is_writable);

static inline struct label **cache_bucket(const struct cache *cache, uintptr_t key) {
    return &cache->buckets[(uint32_t)key * BUCKET_MULTIPLIER >> (32 - BUCKET_BITS)];
}

static inline struct label *cache_find(const struct cache *cache, uintptr_t key) {
    struct label *label = *cache_bucket(cache, key);
    while (label != NULL && label->key != key)
        label = label->next_in_bucket;
    return label;
}

/* A chunk that has room, in which to compile CODE. NULL if there is none just now: any region may
 * then have been dropped. */
struct chunk *cache_chunk_for(struct cache *cache, const struct code *code);

/* Whether CHUNK's code may rely on CODE's address, and jump straight into it. */
bool cache_may_link(struct cache *cache, struct chunk *chunk, const struct code *code);

/* Whether there is room for all that one instruction can need. */
bool chunk_has_room(const struct chunk *chunk);
void *chunk_allocate(struct chunk *chunk, size_t bytes);

/* KEY's label, which is made in CHUNK if there is none. */
struct label *cache_label(struct cache *cache, struct chunk *chunk, uintptr_t key);

/* Drops the region that knows OBJECT, which is code or an owner, if there is one. */
void cache_forget(struct cache *cache, value object);
void cache_drop_all(struct cache *cache);

#endif
