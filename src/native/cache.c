#include "native/cache.h"

#include "gc/area.h"
#include "system/size.h"
#include "system/system.h"

#include <sys/mman.h>

#define PAGE_BYTES ((size_t)4096)
#define HOT_BYTES (5 * PAGE_BYTES)
#define BUCKET_BYTES (sizeof(struct label *) << BUCKET_BITS)

/* The most that one instruction needs of each part of a chunk. */
#define MOST_HOT_BYTES 2048
#define MOST_COLD_BYTES 512
#define MOST_DATA_BYTES 2048

/* No region has more than a quarter of the cache either, nor a guest's more than this part of its
 * memory limit. Each may have one chunk. */
#define GUEST_MOST_CHUNKS 64
#define TRUSTED_MOST_CHUNKS 128
#define GUEST_LIMIT_PART 8

/* Where there is no room, most requests are refused, so that more hot code than fits is interpreted
 * and not compiled again and again. One in so many drops a region: the largest if the cache is
 * full, and for each of its chunks one that has used up its share. */
#define REFUSALS_PER_EVICTION 256
#define REFUSALS_PER_CHUNK 2048

/* The stubs' page is at the end of the code, and theirs and the buckets at the end of the data. */
static size_t code_bytes(const struct cache *cache) {
    return cache->chunk_count * CHUNK_HALF_BYTES + PAGE_BYTES;
}

static size_t mapped_bytes(const struct cache *cache) {
    return 2 * code_bytes(cache) + BUCKET_BYTES;
}

bool cache_map(struct cache *cache, struct vm *vm, size_t bytes) {
    *cache = (struct cache){
        .vm = vm, .chunk_count = size_min(bytes / (2 * CHUNK_HALF_BYTES), CACHE_MOST_CHUNKS)};
    list_init(&cache->regions);
    if (cache->chunk_count < 2)
        return false;
    uint8_t *mapping = mmap(NULL, mapped_bytes(cache), PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (mapping == MAP_FAILED)
        return false;
    madvise(mapping, mapped_bytes(cache), MADV_NOHUGEPAGE);
    uint8_t *data = mapping + code_bytes(cache);
    cache->code = mapping;
    cache->stubs = (struct assembler){data - PAGE_BYTES, data};
    cache->stub_data = data + code_bytes(cache) - PAGE_BYTES;
    cache->buckets = (struct label **)(data + code_bytes(cache));
    return true;
}

void cache_unmap(struct cache *cache) {
    if (cache->code != NULL)
        munmap(cache->code, mapped_bytes(cache));
    cache->code = NULL;
}

bool cache_protect(const struct cache *cache, const void *address, bool is_writable) {
    size_t index = (size_t)((const uint8_t *)address - cache->code) / CHUNK_HALF_BYTES;
    return mprotect(cache->code + index * CHUNK_HALF_BYTES,
                    index < cache->chunk_count ? CHUNK_HALF_BYTES : PAGE_BYTES,
                    PROT_READ | (is_writable ? PROT_WRITE : PROT_EXEC)) == 0;
}

bool chunk_has_room(const struct chunk *chunk) {
    return chunk->hot.end - chunk->hot.next >= MOST_HOT_BYTES &&
           chunk->cold.end - chunk->cold.next >= MOST_COLD_BYTES &&
           chunk->data_end - chunk->data >= MOST_DATA_BYTES;
}

/* The bytes are zero. */
void *chunk_allocate(struct chunk *chunk, size_t bytes) {
    void *start = chunk->data;
    chunk->data += (bytes + sizeof(value) - 1) & ~(sizeof(value) - 1);
    assert(chunk->data <= chunk->data_end);
    return start;
}

static struct label **label_link(const struct cache *cache, uintptr_t key) {
    struct label **link = cache_bucket(cache, key);
    while (*link != NULL && (*link)->key != key)
        link = &(*link)->next_in_bucket;
    return link;
}

/* A new label goes last in its bucket, so that it makes nobody else's slower to find. */
struct label *cache_label(struct cache *cache, struct chunk *chunk, uintptr_t key) {
    struct label **link = label_link(cache, key);
    if (*link == NULL) {
        struct region *region = chunk->region;
        *link = chunk_allocate(chunk, sizeof **link);
        **link = (struct label){.key = key, .next_in_region = region->labels, .region = region};
        region->labels = *link;
    }
    assert((*link)->region == chunk->region);
    return *link;
}

static void drop(struct cache *cache, struct region *region) {
    cache->vm->tier_limit = NULL; /* its code may be waiting for a primitive */
    for (const struct label *label = region->labels; label != NULL; label = label->next_in_region)
        *label_link(cache, label->key) = label->next_in_bucket;
    list_remove(&region->link);
    for (struct chunk *chunk = region->chunk, *earlier; chunk != NULL; chunk = earlier) {
        earlier = chunk->earlier;
        char *code = (char *)chunk - code_bytes(cache);
        size_t index = (size_t)(code - (char *)cache->code) / CHUNK_HALF_BYTES;
        cache->used[index / 64] &= ~((uint64_t)1 << index % 64);
        system_discard(code, CHUNK_HALF_BYTES);
        system_discard((char *)chunk, CHUNK_HALF_BYTES);
    }
}

/* Drops the oldest of the largest regions, if it has more than CHUNK_COUNT. */
static void evict(struct cache *cache, size_t chunk_count) {
    struct region *largest = NULL;
    LIST_EACH (link, &cache->regions) {
        struct region *region = CONTAINER_OF(link, struct region, link);
        if (region->chunk_count > (largest != NULL ? largest->chunk_count : chunk_count))
            largest = region;
    }
    if (largest != NULL)
        drop(cache, largest);
}

void cache_forget(struct cache *cache, value object) {
    const struct label *label = cache->code != NULL ? cache_find(cache, object) : NULL;
    if (label != NULL)
        drop(cache, label->region);
}

void cache_drop_all(struct cache *cache) {
    while (cache->code != NULL && !list_is_empty(&cache->regions))
        drop(cache, CONTAINER_OF(cache->regions.next, struct region, link));
    if (cache->image != NULL)
        drop(cache, cache->image);
    cache->image = NULL;
}

/* Adds a chunk to REGION, or starts a region with it if that is NULL. */
static struct chunk *take_chunk(struct cache *cache, struct region *region) {
    size_t index = 0;
    while (index < cache->chunk_count && (cache->used[index / 64] >> index % 64 & 1) != 0)
        index++;
    if (index == cache->chunk_count) {
        if (++cache->refusals % REFUSALS_PER_EVICTION == 0)
            evict(cache, region != NULL ? region->chunk_count + 1 : 0);
        return NULL;
    }
    cache->used[index / 64] |= (uint64_t)1 << index % 64;
    uint8_t *code = cache->code + index * CHUNK_HALF_BYTES;
    /* The system would split and merge like neighbours at each change of protection, which doubles
     * its cost. So every other chunk gets advice that makes no other difference. */
    if ((index | 1) < cache->chunk_count)
        madvise(cache->code + (index | 1) * CHUNK_HALF_BYTES, CHUNK_HALF_BYTES, MADV_RANDOM);
    struct chunk *chunk = (struct chunk *)(code + code_bytes(cache));
    *chunk = (struct chunk){.hot = {code, code + HOT_BYTES},
                            .cold = {code + HOT_BYTES, code + CHUNK_HALF_BYTES},
                            .data = (char *)(chunk + 1),
                            .data_end = (char *)chunk + CHUNK_HALF_BYTES};
    if (region == NULL) {
        region = chunk_allocate(chunk, sizeof *region);
        *region = (struct region){.link = {&region->link, &region->link}};
    }
    chunk->region = region;
    chunk->earlier = region->chunk;
    region->chunk = chunk;
    region->chunk_count++;
    return chunk;
}

static bool is_in_image(const struct cache *cache, const struct code *code) {
    return heap_in_image(&cache->vm->heap, object_value(code));
}

/* Has the code of guests that the trusted program calls directly. */
#define STRAY_OWNER VALUE_TRUE

/* Who would own CODE, which is not the image's, if it were first compiled now. */
static value owner_of(const struct cache *cache, const struct code *code) {
    const struct vm *vm = cache->vm;
    if (area_has(object_value(code)))
        return area_or_value(&vm->heap, object_value(code));
    if (!code->is_guests)
        return object_value(vm->accounts.root);
    const struct custodian *guest = custodian_guest(vm->accounts.running);
    return guest != NULL ? object_value(guest) : STRAY_OWNER;
}

/* NULL if it has none yet. A shared library's code is not freed one object at a time, so it has no
 * labels of its own. */
static struct region *region_of(const struct cache *cache, const struct code *code) {
    if (is_in_image(cache, code))
        return cache->image;
    const struct label *label = cache_find(cache, object_value(code));
    if (label == NULL)
        label = cache_find(cache, owner_of(cache, code));
    return label != NULL ? label->region : NULL;
}

static size_t share_of(const struct cache *cache, value owner) {
    size_t chunks = has_type(owner, TYPE_AREA) ? GUEST_MOST_CHUNKS : TRUSTED_MOST_CHUNKS;
    if (has_type(owner, TYPE_CUSTODIAN) && as_custodian(owner)->sandbox != NULL)
        chunks = size_min(GUEST_MOST_CHUNKS, as_custodian(owner)->guest.memory_bytes /
                                                 GUEST_LIMIT_PART / (2 * CHUNK_HALF_BYTES));
    return size_min(chunks, cache->chunk_count / 4);
}

static struct chunk *start_region(struct cache *cache, const struct code *code) {
    struct chunk *chunk = take_chunk(cache, NULL);
    if (chunk == NULL)
        return NULL;
    value owner = is_in_image(cache, code) ? VALUE_FALSE : owner_of(cache, code);
    chunk->region->most_chunks = share_of(cache, owner);
    if (owner == VALUE_FALSE) {
        cache->image = chunk->region;
    } else {
        list_append(&cache->regions, &chunk->region->link);
        cache_label(cache, chunk, owner);
    }
    return chunk;
}

static struct chunk *grow_region(struct cache *cache, struct region *region) {
    if (region->chunk_count < region->most_chunks)
        return take_chunk(cache, region);
    if (region != cache->image && ++region->refusals >= REFUSALS_PER_CHUNK * region->chunk_count)
        drop(cache, region);
    return NULL;
}

struct chunk *cache_chunk_for(struct cache *cache, const struct code *code) {
    struct region *region = region_of(cache, code);
    struct chunk *chunk = region == NULL                  ? start_region(cache, code)
                          : chunk_has_room(region->chunk) ? region->chunk
                                                          : grow_region(cache, region);
    return chunk != NULL && cache_may_link(cache, chunk, code) ? chunk : NULL;
}

bool cache_may_link(struct cache *cache, struct chunk *chunk, const struct code *code) {
    if (is_in_image(cache, code))
        return true;
    const struct region *region = region_of(cache, code);
    if (region == NULL || region != chunk->region)
        return false;
    if (!area_has(object_value(code)))
        cache_label(cache, chunk, object_value(code));
    return true;
}
