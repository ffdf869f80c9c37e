/* space.c: gets blocks and pinned objects' memory from the system, and gives it back. */
#include "gc/collector.h"

#include <stdlib.h>
#include <sys/mman.h>
#ifdef __GLIBC__
#include <malloc.h>
#endif

/* What a block is sure to take, however the objects fall. */
#define BLOCK_SURE_BYTES (BLOCK_CAPACITY - HEAP_MAX_SMALL_BYTES)
/* Left over when the system first refuses, so that the refusal can be handled. */
#define GRACE_BLOCKS 8
/* While others may be waiting, a minor collection has no more than this to do. */
#define SHORT_NURSERY_BYTES MIB
#define SHORT_LOG_ENTRIES (8 * KIB)
/* calloc may clear a large object all at once, where a mapping is cleared as it is used. */
#define LEAST_MAPPED_BYTES (256 * KIB)
#define SMALL_PAGE_BYTES (4 * KIB)
#define BATCH_BLOCKS (HUGE_PAGE_BYTES / BLOCK_BYTES)
/* Unmapping this many, one by one, takes about a slice. */
#define SLICE_BLOCKS 8

char *space_map(size_t bytes, size_t alignment, size_t aligned_offset) {
    char *mapping = mmap(NULL, bytes + alignment, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (mapping == MAP_FAILED)
        return NULL;
    /* Mappings tend to grow downwards, so keeping the top leaves no hole below the last one. */
    size_t after = ((uintptr_t)mapping + aligned_offset) % alignment, before = alignment - after;
    munmap(mapping, before);
    if (after != 0)
        munmap(mapping + before + bytes, after);
    return mapping + before;
}

void space_prefer_huge_pages(const struct heap *heap, char *start, size_t bytes) {
#ifdef MADV_HUGEPAGE
    size_t skipped = -(uintptr_t)start % HUGE_PAGE_BYTES;
    if (bytes >= skipped + HUGE_PAGE_BYTES)
        madvise(start + skipped, (bytes - skipped) & ~(HUGE_PAGE_BYTES - 1),
                heap_slices_surveys(heap, 0) ? MADV_NOHUGEPAGE : MADV_HUGEPAGE);
#else
    (void)heap, (void)start, (void)bytes;
#endif
}

static void add_spare(struct collector *collector, struct span *block) {
    block->next = collector->spare;
    collector->spare = block;
    collector->spare_count++;
}

void space_touch_huge_page(struct heap *heap, char *address) {
    uint64_t start = system_cpu_nanoseconds();
    if (heap_slices_surveys(heap, 0)) /* which may not have been so when it was mapped */
        space_prefer_huge_pages(heap, address - (uintptr_t)address % HUGE_PAGE_BYTES,
                                HUGE_PAGE_BYTES);
    else
        *(volatile char *)address = 0;
    heap_end_overhead(heap->collector, start);
}

/* These are taken from the top down, so the last block of a huge page is the one that faults. */
static char *next_untouched(const struct collector *collector) {
    char *block = collector->untouched + (collector->untouched_count - 1) * BLOCK_BYTES;
    if (((uintptr_t)block + BLOCK_BYTES) % HUGE_PAGE_BYTES == 0 &&
        collector->untouched_count >= BATCH_BLOCKS && collector->touched_bytes == 0)
        space_touch_huge_page(collector->heap, block);
    return block;
}

static struct span *take_untouched(struct collector *collector) {
    char *block = next_untouched(collector);
    collector->untouched_count--;
    collector->touched_bytes = 0;
    return (struct span *)block;
}

static struct span *take_spare(struct collector *collector) {
    assert(collector->spare != NULL || collector->untouched_count != 0);
    struct span *block = collector->spare;
    if (block == NULL)
        return take_untouched(collector);
    collector->spare = block->next;
    collector->spare_count--;
    return block;
}

static size_t spare_blocks(const struct collector *collector) {
    return collector->spare_count + collector->untouched_count;
}

static bool map_blocks(struct collector *collector, size_t count, size_t alignment) {
    /* With company, spare blocks are resident. So the untouched are traded for new ones. */
    size_t traded = heap_slices_surveys(collector->heap, 0) ? collector->untouched_count : 0;
    count += traded;
    char *start = space_map(count * BLOCK_BYTES, alignment, 0);
    if (start == NULL)
        return false;
    if (traded != 0)
        munmap(collector->untouched, traded * BLOCK_BYTES);
    collector->untouched_count -= traded;
    if (alignment == HUGE_PAGE_BYTES)
        space_prefer_huge_pages(collector->heap, start, count * BLOCK_BYTES);
    for (size_t i = 0; i < collector->untouched_count; i++)
        add_spare(collector, (struct span *)(collector->untouched + i * BLOCK_BYTES));
    collector->untouched = start;
    collector->untouched_count = count;
    collector->touched_bytes = 0;
    return true;
}

static bool ensure_spare(struct collector *collector, size_t count) {
    if (spare_blocks(collector) >= count)
        return true;
    size_t lacking = count - spare_blocks(collector);
    /* A heap that stays small never needs more than its first blocks, and should start quickly. */
    if (collector->middle.blocks == NULL && collector->old.blocks == NULL)
        return map_blocks(collector, lacking + BATCH_BLOCKS, BLOCK_BYTES) ||
               map_blocks(collector, lacking, BLOCK_BYTES);
    uint64_t start = system_cpu_nanoseconds();
    bool is_mapped =
        map_blocks(collector, (lacking / BATCH_BLOCKS + 1) * BATCH_BLOCKS, HUGE_PAGE_BYTES) ||
        map_blocks(collector, lacking, BLOCK_BYTES);
    heap_end_overhead(collector, start);
    return is_mapped;
}

static size_t reserve_blocks(const struct heap *heap) {
    return heap->nursery_bytes / BLOCK_SURE_BYTES + GRACE_BLOCKS;
}

void space_set_ready_end(struct collector *collector) {
    if (collector->options.stress_period != 0 || collector->options.failing_allocation != 0)
        collector->ready_end = collector->young_start;
    else
        collector->ready_end = (char *)size_min(
            (uintptr_t)collector->young_end,
            size_min((uintptr_t)collector->touched_end, (uintptr_t)collector->backed_end));
}

static void set_backed_end(struct collector *collector) {
    collector->backed_end =
        collector->untouched_count == 0
            ? collector->young_end
            : collector->young_start +
                  size_min(collector->spare_count * BLOCK_SURE_BYTES,
                           (size_t)(collector->young_end - collector->young_start));
    space_set_ready_end(collector);
}

void space_back_nursery(struct heap *heap, uint64_t deadline) {
    struct collector *collector = heap->collector;
    if (collector->untouched_count != 0) {
        char *block = next_untouched(collector);
        uint64_t start = system_cpu_nanoseconds();
        do {
            ((volatile char *)block)[collector->touched_bytes] = 0;
            collector->touched_bytes += SMALL_PAGE_BYTES;
        } while (collector->touched_bytes < BLOCK_BYTES && system_nanoseconds() < deadline);
        heap_end_overhead(collector, start);
        if (collector->touched_bytes == BLOCK_BYTES)
            add_spare(collector, take_untouched(collector));
    }
    set_backed_end(collector);
}

void space_reserve(struct heap *heap) {
    struct collector *collector = heap->collector;
    if (ensure_spare(collector, reserve_blocks(heap)))
        collector->starved_bytes = 0;
    else if (collector->starved_bytes == 0)
        collector->starved_bytes = size_max(heap_bytes_in_use(heap), 1);
    size_t left = heap->nursery_start + heap->nursery_bytes - (uintptr_t)collector->young_start;
    bool has_company = heap_slices_surveys(heap, 0);
    collector->log_threshold = has_company ? SHORT_LOG_ENTRIES : 4 * SHORT_LOG_ENTRIES;
    size_t short_bytes = SHORT_NURSERY_BYTES / (collector->outlives_turns ? 8 : 1);
    if (has_company)
        left = size_min(left, size_max(short_bytes, (size_t)(heap->free - collector->young_start)));
    collector->young_end =
        collector->young_start + size_min(left, spare_blocks(collector) * BLOCK_SURE_BYTES);
    collector->backed_end = collector->young_end;
    if (has_company)
        set_backed_end(collector);
    else
        space_set_ready_end(collector);
}

static struct generation *generation_of(struct collector *collector, const struct span *span) {
    return span_is_middle(collector, span) ? &collector->middle : &collector->old;
}

void space_count_filled(struct collector *collector, const struct cursor *cursor) {
    struct span *block = cursor->block;
    if (block == NULL)
        return;
    size_t granules = (size_t)(cursor->free - (char *)block) / OBJECT_ALIGNMENT;
    size_t bytes = (granules - block->filled_granules) * OBJECT_ALIGNMENT;
    block->filled_granules = (uint16_t)granules;
    block->bytes += bytes;
    generation_of(collector, block)->bytes += bytes;
}

static void start_span(struct span *span, uint64_t epoch) {
    span->epoch = epoch;
    for (enum lane_index lane = 0; lane < LANES; lane++)
        span->notes[lane].phase = NO_PHASE;
}

void space_advance(struct collector *collector, struct cursor *cursor, enum collection generation) {
    space_count_filled(collector, cursor);
    struct span *block = take_spare(collector);
    memset(block, 0, BLOCK_HEAD_BYTES);
    start_span(block, generation == COLLECT_MIDDLE ? collector->epoch : 0);
    block->filled_granules = BLOCK_HEAD_BYTES / OBJECT_ALIGNMENT;
    block->remembered = block_head(block)->remembered;
    block->summary_shift = (uint8_t)__builtin_ctzll(BLOCK_REMEMBERED_WORDS / 64);
    struct generation *home = generation_of(collector, block);
    block->next = home->blocks;
    home->blocks = block;
    home->footprint_bytes += BLOCK_BYTES;
    *cursor = (struct cursor){(char *)block + BLOCK_HEAD_BYTES, (char *)block + BLOCK_BYTES, block};
}

bool space_has_extra_blocks(struct heap *heap, size_t count) {
    return ensure_spare(heap->collector, reserve_blocks(heap) + count);
}

size_t space_slot_words(value header) {
    const struct layout *layout = &object_layouts[header_type(header)];
    size_t words = layout->value_elements || header_type(header) == TYPE_CODE
                       ? header_bytes(header) / sizeof(value)
                       : 1U + layout->value_fields;
    return (PINNED_PREFIX_BYTES / sizeof(value) + words - 1) / 64 + 1;
}

/* The bitmap follows the object. It has a bit for every word up to the last that can be a slot, and
 * is a whole number of the stretches that its summary's bits stand for. */
static size_t remembered_words(value header, uint8_t *summary_shift) {
    size_t last = space_slot_words(header) - 1;
    uint8_t shift = 0;
    while (last >> shift >= 64)
        shift++;
    *summary_shift = shift;
    return ((last >> shift) + 1) << shift;
}

size_t space_pinned_bytes(value header, unsigned flags) {
    uint8_t shift;
    size_t words = remembered_words(header, &shift);
    /* The last word is the one that malloc keeps for itself. */
    size_t bytes =
        object_align(PINNED_PREFIX_BYTES + header_bytes(header) + (words + 1) * sizeof(uint64_t));
    if (flags & PINNED_LENT)
        return (HEAP_PREFACE_BYTES + bytes + LENT_SIZE_STEP - 1) / LENT_SIZE_STEP * LENT_SIZE_STEP;
    return bytes;
}

static char *memory_of(struct span *span) {
    return (char *)span - (span->has_preface ? HEAP_PREFACE_BYTES : 0);
}

/* A quarantine is freed all at once, and malloc is slow to sort so many chunks. */
static bool recycle(struct collector *collector, struct span *span) {
    size_t size = span->bytes / LENT_SIZE_STEP;
    if (!collector->is_recycling || !span->has_preface || size >= LENT_SIZES)
        return false;
    span->next = collector->recycled[size];
    collector->recycled[size] = span;
    return true;
}

static char *take_recycled(struct collector *collector, size_t bytes) {
    size_t size = bytes / LENT_SIZE_STEP;
    struct span *span = size < LENT_SIZES ? collector->recycled[size] : NULL;
    if (span == NULL)
        return NULL;
    collector->recycled[size] = span->next;
    __builtin_prefetch(span->next);
    return (char *)span - HEAP_PREFACE_BYTES;
}

void space_drop_recycled(struct collector *collector) {
    for (size_t size = 0; size < LENT_SIZES; size++)
        while (collector->recycled[size] != NULL)
            free(take_recycled(collector, size * LENT_SIZE_STEP));
}

/* All zero, but perhaps for the preface and the object itself. */
static struct span *new_span(struct collector *collector, value header, size_t bytes,
                             unsigned flags) {
    size_t span_at = flags & PINNED_LENT ? HEAP_PREFACE_BYTES : 0, end = bytes - sizeof(uint64_t);
    char *memory = flags & PINNED_LENT ? take_recycled(collector, bytes) : NULL;
    if (!(flags & PINNED_LENT) && bytes >= LEAST_MAPPED_BYTES &&
        heap_slices_surveys(collector->heap, 0)) {
        struct span *span =
            mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (span != MAP_FAILED) {
            span->is_mapped = true;
            return span;
        }
    }
    if (memory == NULL && (flags & PINNED_ZEROED)) {
        memory = calloc(1, end);
        return memory != NULL ? (struct span *)(memory + span_at) : NULL;
    }
    if (memory == NULL)
        memory = malloc(end);
    if (memory == NULL)
        return NULL;
    size_t stale_end =
        span_at + PINNED_PREFIX_BYTES + (flags & PINNED_ZEROED ? 0 : header_bytes(header));
    memset(memory + span_at, 0, PINNED_PREFIX_BYTES);
    memset(memory + stale_end, 0, end - stale_end);
    return (struct span *)(memory + span_at);
}

static void enlist_pinned(struct collector *collector, struct span *span) {
    struct generation *home = generation_of(collector, span);
    span->next = home->pinned;
    home->pinned = span;
    home->bytes += span->bytes;
    home->footprint_bytes += span->bytes;
}

static void start_loan(struct collector *collector, struct span *span) {
    span->is_lent = span->has_preface = true;
    collector->lent_bytes += span->bytes;
    collector->old.bytes += span->bytes;
    collector->old.footprint_bytes += span->bytes;
}

void space_end_loan(struct collector *collector, struct span *span) {
    assert(span->is_lent && span->bytes <= collector->lent_bytes);
    span->is_lent = false;
    collector->lent_bytes -= span->bytes;
    collector->old.bytes -= span->bytes;
    collector->old.footprint_bytes -= span->bytes;
    if (span->epoch == LENT_EPOCH)
        span->epoch = collector->epoch;
    /* It has no slots, so a minor collection need not come to it. */
    if (span_is_middle(collector, span) && collector->scanned_pinned == collector->middle.pinned)
        collector->scanned_pinned = span;
    enlist_pinned(collector, span);
}

/* If its loan has ended since the snapshot, it stays in the middle generation's list until the next
 * sweep, which takes it for marked. */
void space_age_lent(struct collector *collector, struct span *span) {
    if (!span_is_middle(collector, span))
        return;
    span->epoch = 0;
    if (span->is_lent)
        return;
    span->marked_bytes = 1;
    collector->middle.bytes -= span->bytes;
    collector->middle.footprint_bytes -= span->bytes;
    collector->old.bytes += span->bytes;
    collector->old.footprint_bytes += span->bytes;
}

static void count_pinned(struct pinned_use *use, size_t old_bytes, size_t new_bytes) {
    use->bytes = use->bytes - old_bytes + new_bytes;
    use->peak_bytes = size_max(use->peak_bytes, use->bytes);
    use->small_bytes -= old_bytes <= HEAP_MAX_SMALL_BYTES ? old_bytes : 0;
    use->small_bytes += new_bytes <= HEAP_MAX_SMALL_BYTES ? new_bytes : 0;
    use->small_peak_bytes = size_max(use->small_peak_bytes, use->small_bytes);
}

value *space_new_pinned(struct collector *collector, value header, unsigned flags) {
    size_t bytes = space_pinned_bytes(header, flags);
    struct span *span = new_span(collector, header, bytes, flags);
    if (span == NULL)
        return NULL;
    if (bytes >= 2 * HUGE_PAGE_BYTES)
        space_prefer_huge_pages(collector->heap, (char *)span, bytes);
    value *address = span_pinned_object(span);
    address[0] = header | HEADER_PINNED;
    start_span(span, flags & PINNED_LENT ? LENT_EPOCH : collector->epoch);
    span->is_pinned = true;
    span->is_blank = (flags & PINNED_BLANK) != 0;
    span->bytes = bytes;
    collector->pinned_use.count++;
    count_pinned(&collector->pinned_use, 0, bytes);
    if (bytes <= HEAP_MAX_SMALL_BYTES) /* so it fits any free run that malloc could give back */
        collector->freed_pinned_bytes = size_sub_saturating(collector->freed_pinned_bytes, bytes);
    span->remembered = (uint64_t *)((char *)address + header_bytes(header));
    remembered_words(header, &span->summary_shift);
    if (flags & PINNED_LENT)
        start_loan(collector, span);
    else
        enlist_pinned(collector, span);
    return address;
}

void space_resize_pinned(struct collector *collector, struct span *span, size_t old_bytes,
                         size_t new_bytes) {
    assert(span->is_pinned && !span->is_lent && old_bytes <= span->bytes);
    struct generation *home = generation_of(collector, span);
    snapshot_save_span(collector->heap, span);
    count_pinned(&collector->pinned_use, span->bytes, span->bytes - old_bytes + new_bytes);
    span->bytes = span->bytes - old_bytes + new_bytes;
    home->bytes = home->bytes - old_bytes + new_bytes;
    home->footprint_bytes = home->footprint_bytes - old_bytes + new_bytes;
}

/* Poison reads as an object that has moved to an address where nothing can be. */
void space_poison(void *start, size_t bytes) {
    value *words = start;
    for (size_t i = 0; i < bytes / sizeof(value); i += 2) {
        words[i] = IMMEDIATE_FORWARDED;
        words[i + 1] = 0xdead0000dead0000 + TAG_PAIR;
    }
}

void space_keep(struct collector *collector, struct span *span) {
    struct span **list = span->is_pinned ? &collector->old.pinned : &collector->old.blocks;
    span->next = *list;
    *list = span;
    if (!span->is_pinned && evacuation_is_sparse(span->bytes))
        collector->wasted_bytes += BLOCK_CAPACITY - span->bytes;
}

void space_free(struct collector *collector, struct span *span) {
    bool poisons = collector->options.stress_period != 0;
    struct generation *home = generation_of(collector, span);
    home->bytes -= span->bytes;
    home->footprint_bytes -= span->is_pinned ? span->bytes : BLOCK_BYTES;
    if (span->summary != 0)
        list_remove(&span->remembering);
    if (span->is_pinned) {
        value *address = span_pinned_object(span);
        enum type type = header_type(address[0]);
        if (collector->finalizers[type] != NULL)
            collector->finalizers[type](collector->heap, object_value(address));
        size_t mapped_bytes = span->is_mapped ? space_pinned_bytes(address[0], 0) : 0;
        if (poisons)
            space_poison(address, size_min(object_bytes(address), HEAP_MAX_SMALL_BYTES));
        collector->pinned_use.count--;
        count_pinned(&collector->pinned_use, span->bytes, 0);
        collector->freed_pinned_bytes +=
            collector->is_recycling || span->is_mapped ? 0 : span->bytes;
        if (span->is_mapped)
            munmap(span, mapped_bytes);
        else if (!recycle(collector, span))
            free_list_give(collector, memory_of(span), span->bytes);
        return;
    }
    identity_forget(collector, span);
    if (poisons)
        space_poison((char *)span + BLOCK_HEAD_BYTES,
                     (size_t)span->filled_granules * OBJECT_ALIGNMENT - BLOCK_HEAD_BYTES);
    add_spare(collector, span);
}

/* Unmaps up to COUNT spare blocks, neighbours in one call. Stops if the system cannot split its
 * map any further. */
static void unmap_spare(struct collector *collector, size_t count) {
    while (count > 0 && collector->spare != NULL) {
        char *low = (char *)take_spare(collector), *high = low + BLOCK_BYTES;
        for (count--; count > 0 && collector->spare != NULL; count--) {
            if ((char *)collector->spare == high)
                high += BLOCK_BYTES;
            else if ((char *)collector->spare + BLOCK_BYTES == low)
                low -= BLOCK_BYTES;
            else
                break;
            take_spare(collector);
        }
        if (munmap(low, (size_t)(high - low)) != 0) {
            for (; low < high; low += BLOCK_BYTES)
                add_spare(collector, (struct span *)low);
            return;
        }
    }
}

size_t space_surplus_bytes(const struct heap *heap) {
    return size_sub_saturating(heap->collector->spare_count, reserve_blocks(heap)) * BLOCK_BYTES;
}

void space_trim(struct heap *heap, size_t kept_bytes) {
    size_t kept = reserve_blocks(heap) + kept_bytes / BLOCK_BYTES;
    size_t count = size_sub_saturating(heap->collector->spare_count, kept);
    size_t most = heap->lane != NULL && lane_may_yield(heap->lane) ? SLICE_BLOCKS : BATCH_BLOCKS;
    /* Programs may take some while this polls. */
    for (; count != 0 && heap->collector->spare_count > kept; heap_poll(heap, 8 * BATCH_BLOCKS)) {
        size_t batch = size_min(size_min(count, heap->collector->spare_count - kept), most);
        unmap_spare(heap->collector, batch);
        count -= batch;
    }
}

/* Otherwise malloc keeps the pages between the survivors, where only pinned objects can use them.
 */
void space_release_pinned(struct collector *collector) {
    collector->freed_pinned_bytes = 0;
    free_list_unplug(collector);
#ifdef __GLIBC__
    malloc_trim(0);
#endif
}

/* glibc's malloc leaves freed chunks in one list, and sorts up to 10,000 of them in whichever call
 * next finds no exact fit. */
void space_sort_freed(void) {
    void *volatile unlikely_fit = malloc(3 * HEAP_MAX_SMALL_BYTES + OBJECT_ALIGNMENT);
    free(unlikely_fit);
}

/* malloc cannot be asked to do a little, so a sliced survey leaves it the short runs. */
void space_trim_pinned(struct lane *lane) {
    struct collector *collector = lane->heap->collector;
    size_t least_bytes = collector->old.bytes / 8 + 8 * MIB;
    if (lane->is_sliced && collector->free_list.bytes >= least_bytes)
        free_list_release(lane);
    else if (!lane->is_sliced && collector->freed_pinned_bytes >= least_bytes)
        space_release_pinned(collector);
}

size_t space_malloc_free_bytes(void) {
#if defined __GLIBC__ && (__GLIBC__ > 2 || __GLIBC_MINOR__ >= 33)
    return mallinfo2().fordblks;
#else
    return SIZE_MAX / 2;
#endif
}

static void free_all(struct collector *collector, struct span *span) {
    while (span != NULL) {
        struct span *next = span->next;
        space_free(collector, span);
        span = next;
    }
}

void space_destroy(struct collector *collector) {
    for (size_t i = 0; i < COUNT_OF(collector->spare_carried); i++)
        free(collector->spare_carried[i]);
    free_all(collector, collector->middle.blocks);
    free_all(collector, collector->middle.pinned);
    free_all(collector, collector->old.blocks);
    free_all(collector, collector->old.pinned);
    space_drop_recycled(collector);
    free_list_unplug(collector);
    unmap_spare(collector, collector->spare_count);
    if (collector->untouched_count != 0)
        munmap(collector->untouched, collector->untouched_count * BLOCK_BYTES);
}
