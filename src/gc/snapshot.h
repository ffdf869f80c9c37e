/* snapshot.h: lets a survey that runs in slices see the heap as it was at one instant.
 * The usual barriers keep what is live, but not who reaches it. This one keeps the edge: the first
 * store to a slot saves what the slot held, and a trace reads that. So moving pointers about can
 * neither hide memory nor put it on another's bill.
 * - A snapshot is taken with the nursery empty, so it has no young objects.
 * - Nothing that it has is freed or moved while it is open.
 * - It is armed when its survey first yields. Room for the worst case is reserved then, and costs
 *   nothing until it is used, so saving never fails. */
#ifndef TALLY_GC_SNAPSHOT_H
#define TALLY_GC_SNAPSHOT_H

#include "gc/heap.h"

struct span;

/* What has become of 64 words of a span. */
struct saved_row {
    uint64_t changed;
    uint64_t rescued; /* by the words at which their objects start: see weak_read */
    value *values;    /* one for each changed word, in order */
};

/* A span as it was. */
struct saved_span {
    struct span *span;
    struct saved_span *next;
    size_t bytes;
    bool is_pinned_root, is_boundary;
    struct saved_row rows[];
};

struct saved_word {
    const void *address;
    uint64_t content;
    struct saved_word *next;
};

#define SAVED_ROW_SIZES 7

struct snapshot {
    unsigned depth; /* of its SNAPSHOT scopes */
    bool is_armed;
    uint64_t epoch; /* it has the spans from before this */

    char *region, *free, *end; /* the buckets come after `end` */
    size_t region_bytes;
    size_t pinned_allowance; /* new pinned objects whose words the region has room for */
    struct saved_span *spans;
    value *spare_rows[SAVED_ROW_SIZES];
    struct saved_word **buckets; /* NULL until a word is saved */
    struct linear_hash used;
    size_t word_count, most_buckets;

    /* The roots, once they are copied: the running custodian's, and then those of heap_keep. */
    value *roots;
    size_t running_root_count, root_count, root_capacity, stack_bytes;
    bool has_roots;

    struct heap_copy *copy; /* for the verifier */
};

/* For a survey: takes a snapshot until the end of the enclosing block, unless its lane has one
 * open. This may make a minor collection. Outside any survey, the block becomes one in the quick
 * lane, which is not sliced. */
#define SNAPSHOT(heap)                                                                   \
    __attribute__((cleanup(snapshot_close_scope), unused)) struct lane *snapshot_scope = \
        snapshot_open(heap)

struct lane *snapshot_open(struct heap *heap);
void snapshot_close(struct lane *lane);

static inline void snapshot_close_scope(struct lane **lane) {
    snapshot_close(*lane);
}

/* ---- Reading ---- */

/* What SLOT held. SAVED is its span's, or NULL. */
static inline value snapshot_slot(const struct saved_span *saved, const value *slot) {
    if (LIKELY(saved == NULL))
        return *slot;
    size_t word = (size_t)(slot - (const value *)saved->span);
    const struct saved_row *row = &saved->rows[word / 64];
    uint64_t bit = (uint64_t)1 << word % 64;
    return (row->changed & bit) == 0 ? *slot
                                     : row->values[__builtin_popcountll(row->changed & (bit - 1))];
}

/* Where to find what the C field at ADDRESS held. */
const void *snapshot_find(const struct snapshot *view, const void *address);

/* What FIELD held in the snapshot VIEW. With a NULL VIEW, what it holds. */
#define SEEN(view, field)                              \
    (LIKELY((view) == NULL || (view)->buckets == NULL) \
         ? (field)                                     \
         : *(const __typeof__(field) *)snapshot_find((view), (const void *)&(field)))

/* Walks over LIST as it was, and polls. The body may remove the link that it is at. */
#define SEEN_EACH(at, heap, list)                                                 \
    for (struct link * (at) = SEEN(heap_view(heap), (list)->next), *at##_next;    \
         (at) != (list) && (at##_next = SEEN(heap_view(heap), (at)->next), true); \
         heap_poll(heap, 1), (at) = at##_next)

/* ---- Saving ---- */

void snapshot_save_word(struct heap *heap, const void *address);

/* Whether an armed snapshot has the pinned object at OWNER; or, for NULL, whether one is armed. */
bool snapshot_has(const struct heap *heap, const void *owner);

/* Comes before any change to a C field that a survey reads with SEEN. It is part of OWNER. */
#define SAVE(heap, owner, field)                                \
    (UNLIKELY((heap)->saving != 0) && snapshot_has(heap, owner) \
         ? snapshot_save_word((heap), (const void *)&(field))   \
         : (void)0)

/* As list_append and list_remove, for a list that a survey walks with SEEN_EACH. OWNER has the
 * list. To remove a link, it may have that instead. */
static inline void saved_list_append(struct heap *heap, const void *owner, struct link *list,
                                     struct link *link) {
    SAVE(heap, owner, list->previous->next);
    list_append(list, link);
}

static inline void saved_list_remove(struct heap *heap, const void *owner, struct link *link) {
    SAVE(heap, owner, link->previous->next);
    SAVE(heap, owner, link->next);
    list_remove(link);
}

/* Now, as a number: less than the `epoch` of every snapshot that is armed later. */
uint64_t snapshot_epoch(const struct heap *heap);

/* The memory that the open snapshots have taken. */
size_t snapshot_bytes(const struct heap *heap);

/* The rest is for the collector's own files. */

/* Each is false if the system refuses. The first must come before the lane first yields. */
bool snapshot_copy_roots(struct lane *lane);
bool snapshot_arm(struct lane *lane);

/* These come before a change to SLOT, and to the flags or size of the pinned SPAN. */
void snapshot_save_slot(struct heap *heap, struct span *span, const value *slot);
void snapshot_save_span(struct heap *heap, struct span *span);

/* Comes before a pinned object is made. May collect. */
void snapshot_allow_pinned(struct heap *heap);

/* For LANE's armed snapshot: SPAN as it was, new if need be; and BYTES of zeros. */
struct saved_span *snapshot_saved_span(struct lane *lane, struct span *span);
void *snapshot_take(struct snapshot *snapshot, size_t bytes);

#endif
