#include "gc/snapshot.h"

#include "gc/collector.h"

#include <sys/mman.h>

/* The most that saving can take for each byte of the heap: two for rows of values, with those that
 * were outgrown; two for rescues; and one for the rows' heads and pinned objects' C fields. */
#define REGION_FACTOR 5
/* The most that the C fields of a new pinned object and of its neighbours in lists can take. */
#define PINNED_WORDS_BYTES (16 * sizeof(struct saved_word))
#define MOST_PINNED_ALLOWANCE (16 * MIB)
#define LEAST_BUCKETS 256

struct lane *snapshot_open(struct heap *heap) {
    struct lane *lane = heap->lane;
    if (lane != NULL && lane->snapshot.depth != 0) {
        lane->snapshot.depth++;
        return lane;
    }
    if (lane == NULL)
        lane_advance(heap_lane(heap, LANE_QUICK), true);
    if (heap->free != heap->collector->young_start)
        heap_collect_governed(heap, COLLECT_MINOR);
    if (lane == NULL) {
        lane = heap->lane = heap_lane(heap, LANE_QUICK);
        lane->is_sliced = lane->has_yielded = false;
        lane->slice_start = system_nanoseconds();
    }
    lane->snapshot.depth = 1;
    return lane;
}

static void update_barrier(struct heap *heap) {
    heap->saving = 0;
    for (enum lane_index i = 0; i < LANES; i++)
        heap->saving |= heap_lane(heap, i)->snapshot.is_armed;
}

void snapshot_close(struct lane *lane) {
    if (--lane->snapshot.depth != 0)
        return;
    struct snapshot closed = lane->snapshot;
    if (closed.has_roots) {
        lane->snapshot = (struct snapshot){0};
        update_barrier(lane->heap);
        verify_drop_copy(closed.copy);
        for (struct saved_span *saved = closed.spans; saved != NULL; saved = saved->next) {
            saved->span->notes[lane->index].saved = NULL;
            lane_poll(lane, 1);
        }
        large_table_free(lane, closed.roots, closed.root_capacity * sizeof(value));
    }
    if (closed.is_armed)
        large_table_unmap(lane, closed.region, closed.region_bytes,
                          (size_t)(closed.free - closed.region));
    if (!lane->is_busy) {
        lane->heap->lane = NULL;
        heap_end_pause(lane->heap, lane->slice_start);
    }
}

struct root_copier {
    struct visitor visitor;
    struct snapshot *snapshot;
    bool is_refused;
};

static void copy_root(struct visitor *visitor, value *slot) {
    struct root_copier *copier = (struct root_copier *)visitor;
    struct snapshot *snapshot = copier->snapshot;
    if (!is_pointer(*slot) || copier->is_refused)
        return;
    if (snapshot->root_count == snapshot->root_capacity) {
        size_t capacity = 2 * snapshot->root_capacity + 64;
        value *roots = large_table_resize(snapshot->roots, snapshot->root_capacity * sizeof(value),
                                          capacity * sizeof(value));
        copier->is_refused = roots == NULL;
        if (roots == NULL)
            return;
        snapshot->roots = roots;
        snapshot->root_capacity = capacity;
    }
    snapshot->roots[snapshot->root_count++] = *slot;
}

bool snapshot_copy_roots(struct lane *lane) {
    struct snapshot *snapshot = &lane->snapshot;
    if (snapshot->has_roots)
        return true;
    struct root_copier copier = {{copy_root}, snapshot, false};
    snapshot->stack_bytes = heap_visit_roots(lane->heap, &copier.visitor);
    snapshot->running_root_count = snapshot->root_count;
    heap_visit_kept(lane->heap, &copier.visitor);
    snapshot->has_roots = !copier.is_refused;
    if (copier.is_refused) {
        lane->is_finishing = true;
        large_table_free(lane, snapshot->roots, snapshot->root_capacity * sizeof(value));
        *snapshot = (struct snapshot){.depth = snapshot->depth};
    }
    return snapshot->has_roots;
}

bool snapshot_arm(struct lane *lane) {
    struct snapshot *snapshot = &lane->snapshot;
    struct collector *collector = lane->heap->collector;
    if (snapshot->is_armed)
        return true;
    size_t footprint = collector->old.footprint_bytes + collector->middle.footprint_bytes;
    size_t allowance =
        size_min(MOST_PINNED_ALLOWANCE, system_address_space() / 16 / PINNED_WORDS_BYTES);
    size_t most_buckets = collector->pinned_use.count * 4 + LEAST_BUCKETS;
    size_t bytes = REGION_FACTOR * footprint + allowance * PINNED_WORDS_BYTES +
                   most_buckets * sizeof(struct saved_word *);
    bytes += -bytes % sizeof(value);
    /* Under a limit on address space, the heap must not be refused because of this. */
    if (bytes > system_address_space() / 4 || !snapshot_copy_roots(lane))
        return false;
    char *region = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (region == MAP_FAILED)
        return false;
    madvise(region, bytes, MADV_NOHUGEPAGE);
    snapshot->region = snapshot->free = region;
    snapshot->end = region + bytes - most_buckets * sizeof(struct saved_word *);
    snapshot->region_bytes = bytes;
    snapshot->pinned_allowance = allowance;
    snapshot->most_buckets = most_buckets;
    snapshot->epoch = ++collector->epoch;
    snapshot->is_armed = true;
    update_barrier(lane->heap);
    if (collector_is_verifying(collector))
        snapshot->copy = verify_copy_heap(lane->heap);
    return true;
}

void snapshot_allow_pinned(struct heap *heap) {
    for (enum lane_index i = 0; i < LANES && heap->saving != 0; i++) {
        struct lane *lane = heap_lane(heap, i);
        if (lane->snapshot.is_armed && --lane->snapshot.pinned_allowance == 0)
            lane_advance(lane, true);
    }
}

uint64_t snapshot_epoch(const struct heap *heap) {
    return heap->collector->epoch;
}

size_t snapshot_bytes(const struct heap *heap) {
    size_t bytes = 0;
    for (enum lane_index i = 0; i < LANES; i++)
        bytes += (uintptr_t)heap_lane(heap, i)->snapshot.free -
                 (uintptr_t)heap_lane(heap, i)->snapshot.region;
    return bytes;
}

void *snapshot_take(struct snapshot *snapshot, size_t bytes) {
    assert(bytes % sizeof(value) == 0);
    assert(snapshot->free + bytes <= snapshot->end);
    snapshot->free += bytes;
    return snapshot->free - bytes;
}

/* ---- Spans and their slots ---- */

struct saved_span *snapshot_saved_span(struct lane *lane, struct span *span) {
    struct saved_span *saved = span->notes[lane->index].saved;
    if (LIKELY(saved != NULL))
        return saved;
    size_t rows =
        span->is_pinned ? space_slot_words(*span_pinned_object(span)) : BLOCK_REMEMBERED_WORDS;
    saved = snapshot_take(&lane->snapshot, sizeof *saved + rows * sizeof(struct saved_row));
    saved->span = span;
    saved->next = lane->snapshot.spans;
    saved->bytes = span->bytes;
    saved->is_pinned_root = span->is_pinned_root;
    saved->is_boundary = span->is_boundary;
    return span->notes[lane->index].saved = lane->snapshot.spans = saved;
}

static bool has_span(const struct lane *lane, const struct span *span) {
    return lane->snapshot.is_armed && span->epoch < lane->snapshot.epoch;
}

void snapshot_save_span(struct heap *heap, struct span *span) {
    for (enum lane_index i = 0; i < LANES && heap->saving != 0; i++)
        if (has_span(heap_lane(heap, i), span))
            snapshot_saved_span(heap_lane(heap, i), span);
}

bool snapshot_has(const struct heap *heap, const void *owner) {
    for (enum lane_index i = 0; i < LANES && owner != NULL; i++)
        if (has_span(&heap->collector->lanes[i], span_of_pinned(owner)))
            return true;
    return owner == NULL;
}

/* A row has room for a power of two of values. One that is outgrown is kept for another. */
static void enlarge_row(struct snapshot *snapshot, struct saved_row *row, size_t count) {
    size_t size = count == 0 ? 0 : (size_t)__builtin_ctzll(count) + 1;
    value *values = snapshot->spare_rows[size];
    if (values != NULL)
        snapshot->spare_rows[size] = (value *)values[0];
    else
        values = snapshot_take(snapshot, sizeof(value) << size);
    if (count != 0) {
        memcpy(values, row->values, count * sizeof(value));
        row->values[0] = (value)snapshot->spare_rows[size - 1];
        snapshot->spare_rows[size - 1] = row->values;
    }
    row->values = values;
}

static void save_slot(struct lane *lane, struct span *span, const value *slot) {
    size_t word = (size_t)(slot - (const value *)span);
    struct saved_row *row = &snapshot_saved_span(lane, span)->rows[word / 64];
    uint64_t bit = (uint64_t)1 << word % 64;
    if ((row->changed & bit) != 0)
        return;
    size_t count = (size_t)__builtin_popcountll(row->changed);
    size_t rank = (size_t)__builtin_popcountll(row->changed & (bit - 1));
    if ((count & (count - 1)) == 0)
        enlarge_row(&lane->snapshot, row, count);
    memmove(&row->values[rank + 1], &row->values[rank], (count - rank) * sizeof(value));
    row->values[rank] = *slot;
    row->changed |= bit;
}

void snapshot_save_slot(struct heap *heap, struct span *span, const value *slot) {
    for (enum lane_index i = 0; i < LANES; i++)
        if (has_span(&heap->collector->lanes[i], span))
            save_slot(&heap->collector->lanes[i], span, slot);
}

/* ---- C fields, which are saved with the rest of their word ---- */

static const uint64_t *word_of(const void *address) {
    return (const uint64_t *)((uintptr_t)address & ~(sizeof(uint64_t) - 1));
}

static struct saved_word **bucket_of(const struct snapshot *snapshot, const uint64_t *word) {
    return &snapshot->buckets[linear_hash_index(&snapshot->used, address_hash(word))];
}

static void add_bucket(struct snapshot *snapshot) {
    struct saved_word **split = &snapshot->buckets[linear_hash_grow(&snapshot->used)];
    struct saved_word *chain = *split;
    *split = NULL;
    for (struct saved_word *saved; (saved = chain) != NULL;) {
        struct saved_word **bucket = bucket_of(snapshot, saved->address);
        chain = saved->next;
        saved->next = *bucket;
        *bucket = saved;
    }
}

/* The link to WORD's entry, or the NULL at the end of its bucket. */
static struct saved_word **find_word(const struct snapshot *snapshot, const uint64_t *word) {
    struct saved_word **link = bucket_of(snapshot, word);
    while (*link != NULL && (*link)->address != word)
        link = &(*link)->next;
    return link;
}

const void *snapshot_find(const struct snapshot *view, const void *address) {
    const struct saved_word *saved = *find_word(view, word_of(address));
    return saved != NULL ? (const char *)&saved->content + (uintptr_t)address % sizeof(uint64_t)
                         : address;
}

void snapshot_save_word(struct heap *heap, const void *address) {
    const uint64_t *word = word_of(address);
    for (enum lane_index i = 0; i < LANES; i++) {
        struct snapshot *snapshot = &heap_lane(heap, i)->snapshot;
        if (!snapshot->is_armed)
            continue;
        if (snapshot->buckets == NULL) {
            snapshot->buckets = (struct saved_word **)snapshot->end;
            snapshot->used = linear_hash_of(LEAST_BUCKETS);
        }
        struct saved_word **link = find_word(snapshot, word);
        if (*link != NULL)
            continue;
        *link = snapshot_take(snapshot, sizeof **link);
        **link = (struct saved_word){word, *word, NULL};
        snapshot->word_count++;
        while (snapshot->used.count < size_min(2 * snapshot->word_count, snapshot->most_buckets))
            add_bucket(snapshot);
    }
}
