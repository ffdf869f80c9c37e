/* collector.h: the heap's private state, and what the collector's files ask of each other.
 * - Every pointer into the nursery from outside it is in a root, in the barrier's log, in a span
 *   that `has_young`, or in a pinned object made since the last collection.
 * - Every pointer from the old generation to the middle one has its remembered bit set.
 * - A lent span is in no list, and its bytes count as old whatever its own generation.
 * - There are always spare blocks enough to take all that the nursery may hold. */
#ifndef TALLY_GC_COLLECTOR_H
#define TALLY_GC_COLLECTOR_H

#include "gc/evacuation.h"
#include "gc/governor.h"
#include "gc/lane.h"
#include "gc/sizing.h"
#include "gc/span.h"
#include "system/clock.h"
#include "system/size.h"
#include "system/system.h"

/* A card is a unit of the nursery in which survivors are counted. Nursery segments start on cards,
 * so that a card has one owner. */
#define CARD_BYTES 256

/* What scanning costs a collection, as so many bytes copied. A scattered slot misses the cache. */
#define SCATTERED_SLOT_COST 16
#define ADJACENT_SLOT_COST 1

/* Several times what one slice can add to the barrier's log, so that it seldom spills. */
#define LOG_ENTRIES (512 * KIB)
#define HUGE_PAGE_BYTES (2 * MIB)

/* Small lent spans come in sizes this far apart, so that one can take another's place. */
#define LENT_SIZE_STEP 128
#define LENT_SIZES 128

struct generation {
    struct span *blocks, *pinned; /* newest first */
    size_t bytes;                 /* of objects */
    size_t footprint_bytes;       /* with the gaps between them */
};

/* What pinned objects have of malloc's. */
struct pinned_use {
    size_t count, bytes, peak_bytes;
    size_t small_bytes, small_peak_bytes; /* of the small ones; the peak is since the cap was set */
};

/* What sliced sweeps have given to malloc, since its free runs were last released. */
struct free_list {
    void *plug; /* or NULL */
    size_t bytes;
};

/* The unfilled part of a block. */
struct cursor {
    char *free, *end;
    struct span *block;
};

/* The write barrier's note that SLOT, in the older OBJECT, was given a young pointer. */
struct logged_store {
    value object;
    value *slot;
};

/* A stretch of the nursery that one owner filled. It ends where the next starts. */
struct nursery_segment {
    char *start;
    void *owner;
    size_t first_logged;  /* its owner's entries in the barrier's log start here */
    size_t scanned_bytes; /* the cost of the other slots that its owner left to be scanned */
    size_t survived_bytes;
};

struct collector {
    struct heap *heap;
    uintptr_t image_start;
    size_t image_bytes;
    struct logged_store *log;
    size_t log_count, log_threshold; /* at which it asks for a minor collection */
    /* The spans with remembered bits. An open collection has set aside those that had any at its
     * snapshot. */
    struct link remembered, remembered_earlier;
    bool has_spilled;

    char *young_start; /* the nursery's start, except under stress */
    char *young_end;   /* as far as the spare blocks allow */
    char *touched_end; /* the nursery's huge pages are resident up to here */
    char *backed_end;  /* there are resident spare blocks for the nursery up to here */
    char *ready_end;   /* the least of those three; the start, if every allocation must ask */
    char *reported;    /* the governor knows of allocation up to here */
    struct nursery_segment *segments, *latest_segment;
    uint16_t *card_survivors; /* bytes */
    value **copy_stack;

    uint64_t epoch;        /* rises with each collection and each snapshot */
    uint64_t middle_epoch; /* the middle generation has the spans from this on */
    struct generation middle, old;
    struct generation condemned[2]; /* those two, as the open collection took them */
    size_t lent_bytes;
    struct pinned_use pinned_use;
    struct cursor promotion, destination;
    struct span *scanned_pinned; /* the newest that a minor collection has seen */
    struct span *spare;
    char *untouched; /* more spare blocks, side by side, which are not resident yet */
    size_t spare_count, untouched_count;
    size_t touched_bytes;      /* of the next of those, which is being made resident */
    size_t freed_pinned_bytes; /* since malloc was last trimmed, and not used again */
    struct free_list free_list;
    bool is_recycling;
    struct span *recycled[LENT_SIZES]; /* by size; kept until the next middle collection */

    struct lane lanes[LANES];
    struct evacuation evacuation;
    struct carried *spare_carried[3];                                /* see identity_prepare */
    struct link carried;                                             /* those that blocks have */
    void (*finalizers[TYPE_COUNT])(struct heap *heap, value object); /* or NULL */
    void (*on_will_ready)(struct heap *heap, value will);

    struct governor *governor;
    uint64_t overhead_nanoseconds; /* all that it has been told of */
    size_t scratch_bytes;
    size_t starved_bytes; /* the heap's size when the system began to refuse, or 0 */
    size_t full_threshold_bytes, expected_garbage_bytes, wasted_bytes;
    struct sizing sizing;
    bool outlives_turns;          /* what was in the nursery last time: see minor.c */
    size_t middle_survived_bytes; /* in the latest collection of it */
    bool middle_mostly_survives;
    bool middle_churns_pinned; /* it was mostly small pinned objects, and nearly all died */
    bool is_requested[COLLECTION_KINDS]; /* at the next allocation */

    struct heap_options options;
    uint64_t allocation_count, stress_count;
    size_t mapping_bytes;
};

static inline bool collector_in_image(const struct collector *collector, value pointer) {
    return pointer - collector->image_start < collector->image_bytes;
}

static inline bool collector_is_verifying(const struct collector *collector) {
    return collector->options.verify || collector->options.stress_period != 0;
}

static inline bool span_is_middle(const struct collector *collector, const struct span *span) {
    return span->epoch >= collector->middle_epoch;
}

static inline struct span *span_of_remembering(const struct link *link) {
    return CONTAINER_OF(link, struct span, remembering);
}

/* Under a simulated clock, copying or marking BYTES takes time too. */
static inline void collector_simulate_work(size_t bytes) {
    if (clock_is_simulated())
        clock_simulate_steps(bytes / 64);
}

/* Copies an object of BYTES, and leaves its new address behind. */
ALWAYS_INLINE void object_move(value *from, value *to, size_t bytes) {
    memcpy(to, from, OBJECT_ALIGNMENT);
    if (UNLIKELY(bytes > 256)) {
        memcpy(to, from, bytes);
    } else {
        for (size_t at = OBJECT_ALIGNMENT; at < bytes; at += OBJECT_ALIGNMENT) {
            memcpy((char *)to + at, (char *)from + at, OBJECT_ALIGNMENT);
            __asm__(""); /* or the compiler would make this a call to memcpy */
        }
    }
    from[0] = IMMEDIATE_FORWARDED;
    from[1] = (value)to;
}

/* heap.c */

/* Counts the time since START as spent collecting, and as part of a pause; unless a survey is
 * running, whose slice covers it. */
void heap_end_pause(struct heap *heap, uint64_t start);

/* Shows the values of heap_keep. */
void heap_visit_kept(struct heap *heap, struct visitor *visitor);

/* Empties the nursery and the logs of stores, and tells all who keep addresses to doubt them. */
void heap_prepare_to_move(struct heap *heap);

/* Tells the governor that the CPU time since START was overhead. */
void heap_end_overhead(struct collector *collector, uint64_t start);

/* space.c */

/* BYTES of new memory, which is aligned at ALIGNED_OFFSET; or NULL. All are multiples of a block.
 */
char *space_map(size_t bytes, size_t alignment, size_t aligned_offset);
/* Page faults would otherwise be most of the cost of a growing heap. But on a virtual machine one
 * huge page's can take 10 ms, so a heap that has company does without. */
void space_prefer_huge_pages(const struct heap *heap, char *start, size_t bytes);
/* Comes before the first store to the huge page at ADDRESS, and takes its fault at nobody's cost;
 * or with company, has it made of small pages. */
void space_touch_huge_page(struct heap *heap, char *address);
/* Tops up the spare blocks for an empty nursery, and sets `young_end` by what there is. */
void space_reserve(struct heap *heap);
void space_set_ready_end(struct collector *collector);
/* Moves `backed_end` on by a block, so that a minor collection does not take all the page faults.
 * At the time DEADLINE, it leaves the rest of the block for the next call. */
void space_back_nursery(struct heap *heap, uint64_t deadline);
/* Moves CURSOR to a spare block. A minor collection knows that there is one. */
void space_advance(struct collector *collector, struct cursor *cursor, enum collection generation);
/* Others must leave the minor collection's alone, so they ask for COUNT more first. */
bool space_has_extra_blocks(struct heap *heap, size_t count);
/* Counts what has been put in CURSOR's block. */
void space_count_filled(struct collector *collector, const struct cursor *cursor);
enum { PINNED_ZEROED = 1, PINNED_LENT = 2, PINNED_BLANK = 4 };
/* How many words of 64 bits cover a pinned span, as far as its last slot. */
size_t space_slot_words(value header);
size_t space_pinned_bytes(value header, unsigned flags);
value *space_new_pinned(struct collector *collector, value header, unsigned flags);
void space_end_loan(struct collector *collector, struct span *span);
/* A collection has found a reference to SPAN, which was lent, and which it may not sweep. */
void space_age_lent(struct collector *collector, struct span *span);
/* Changes only what SPAN counts as. */
void space_resize_pinned(struct collector *collector, struct span *span, size_t old_bytes,
                         size_t new_bytes);
/* For a SPAN that is in no list: the first puts it among the old. */
void space_keep(struct collector *collector, struct span *span);
void space_free(struct collector *collector, struct span *span);
/* Gives spare blocks back to the system, but for the nursery's and KEPT_BYTES more. */
void space_trim(struct heap *heap, size_t kept_bytes);
void space_drop_recycled(struct collector *collector);
/* The spare blocks beyond the nursery's. */
size_t space_surplus_bytes(const struct heap *heap);
/* Gives the pages of freed pinned objects back to the system: at once, or if there are many. */
void space_release_pinned(struct collector *collector);
void space_trim_pinned(struct lane *lane);
/* Has malloc do now, for what has just been freed, the work that it would leave to a later call. */
void space_sort_freed(void);
/* All that malloc has free, or a huge number if it cannot say. */
size_t space_malloc_free_bytes(void);
void space_destroy(struct collector *collector);
void space_poison(void *start, size_t bytes);

/* free_list.c */

/* As free, for a pinned object's MEMORY. */
void free_list_give(struct collector *collector, void *memory, size_t bytes);
/* Gives the pages of malloc's long free runs back to the system, with polls, and then unplugs. */
void free_list_release(struct lane *lane);
void free_list_unplug(struct collector *collector);

/* barrier.c */

void barrier_remember(struct collector *collector, struct span *span, const value *slot);
static inline bool barrier_remembers(const struct span *span, const value *slot) {
    size_t word = (size_t)(slot - (const value *)span);
    return (span->remembered[word / 64] >> word % 64 & 1) != 0;
}
/* POLLED may be NULL. */
void barrier_visit(struct span *span, struct visitor *visitor, struct lane *polled);
/* Once a collection has marked: forgets the slots that were remembered at its snapshot. */
void barrier_forget_earlier(struct lane *lane);

/* identity.c */

/* Comes before BLOCK's objects are copied. False if the system refuses. */
bool identity_prepare(struct collector *collector, const struct span *block);
/* The hashed object at FROM is being copied to TO. */
void identity_carry(struct collector *collector, const value *from, const value *to);
/* BLOCK, which may be NULL, is to get no more copies; or is being freed. */
void identity_close(struct collector *collector, struct span *block);
void identity_forget(struct collector *collector, struct span *block);

/* minor.c, major.c */

void minor_collect(struct heap *heap);
void major_collect(struct lane *lane, enum collection kind);

/* symbol_table.c */

/* Drops the symbols that TRACE did not reach, and counts the rest as old. */
void symbol_table_sweep(struct trace *trace);
/* A symbol, which need not be interned, has been evacuated. */
void symbol_table_move(struct heap *heap, const struct symbol *from, struct symbol *to);

/* verify.c */

/* Aborts with a message if the heap is corrupt. The nursery is empty. */
void verify_heap(struct heap *heap);

/* verify_snapshot.c */

/* A copy of every span, or NULL if the system refuses. */
struct heap_copy *verify_copy_heap(const struct heap *heap);
void verify_drop_copy(struct heap_copy *copy);
/* Aborts with a message unless TRACE's snapshot shows all that it has marked as the copy does. */
void verify_snapshot(const struct trace *trace);

#endif
