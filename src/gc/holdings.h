/* holdings.h: which objects have crossed the edge of which watcher, such as a sandbox.
 * For each watcher, an object may have either of two marks. Both follow it when it moves.
 * - COUNTED: the watcher's figures allow for it and all that it reaches, so weighing stops there.
 * - WATCHED: both the watcher and others may have it, so stores into it are logged.
 * Weighing marks what it visits, so its cost is that of what is new to the watcher. A long search
 * is put off, and finished in pieces. */
#ifndef TALLY_GC_HOLDINGS_H
#define TALLY_GC_HOLDINGS_H

#include "gc/linear_hash.h"
#include "object/list.h"
#include "object/value.h"

struct heap;
struct span;
struct trace;
struct unweighed;

enum { HOLDINGS_YOUNG, HOLDINGS_TENURED, HOLDINGS_TABLES };

/* Starts as zero, and must not move. */
struct watcher {
    uint32_t first[HOLDINGS_TABLES]; /* its entries in each table */
    uint32_t entry_count;
    /* The latest closure that was found to have both marks, and the number of collections by then.
     */
    value familiar;
    uint64_t familiar_stamp;
    struct unweighed *unweighed; /* what it has put off, or NULL */
    bool keeps_counts;           /* through a full collection, which otherwise clears them */
};

/* One watcher's marks on a chunk: 64 places where an object could start. Entries refer to each
 * other by index, and 0 is none. The first for each chunk is its head. */
struct holding {
    uintptr_t chunk;
    struct watcher *watcher; /* NULL once forgotten */
    uint64_t counted, watched;
    uint64_t grey;           /* put off, and not in `unweighed` for lack of room */
    uint64_t watched_by_any; /* in a head */
    uint32_t next_in_bucket; /* or among the free */
    uint32_t next_of_watcher, previous_of_watcher;
    uint32_t next_of_chunk : 30;
    bool is_head : 1, is_pinned : 1;
};

struct holding_table {
    struct holding *entries;
    uint32_t *buckets;
    uint32_t count;
    uint32_t capacity, bucket_capacity; /* 0 or powers of two; alike unless a resize was refused */
    uint32_t live_count, first_free;
    struct linear_hash used;
};

/* Neighbouring slots of a watched object that have been stored into. */
struct watched_store {
    value object;
    value *slot, *end;
};

struct holdings {
    struct holding_table tables[HOLDINGS_TABLES];
    struct watcher *running; /* whose own stores can wait; or NULL */
    struct watched_store *stores;
    size_t store_count, store_capacity;
    struct link unweighed; /* every watcher's, the next to have a piece first */
    bool is_armed;         /* until then, the barrier need not look for watched objects */
};

/* What a search is for. */
enum crossing {
    CROSSING_IN,  /* the watcher is given the value: count it and watch it */
    CROSSING_OUT, /* it gives the value away: watch it, but not what only its closures can see */
};

/* Where a search stops. */
struct weighing {
    struct watcher *watcher;
    value known;         /* at this object, as at boundaries */
    size_t budget_bytes; /* once it has counted more than this */
    bool may_put_off;    /* once the heap's `stepless_work` is a piece's worth */
};

/* None of these collects. If the system refuses memory, marks are lost. */

/* Marks what V reaches, and returns the bytes that were not counted before. If it passes its
 * budget, or is refused memory, it gives up and returns more than that. */
size_t holdings_weigh(struct heap *heap, const struct weighing *weighing, enum crossing crossing,
                      value v);

/* The same for a piece of what the watcher's searches have put off. Stores into that have gone
 * unlogged, so it is counted whichever way it has crossed. */
size_t holdings_weigh_more(struct heap *heap, const struct weighing *weighing);

bool holdings_has_search(const struct unweighed *rest);

/* Whether WATCHER's searches have put anything off. */
static inline bool holdings_is_searching(const struct watcher *watcher) {
    return UNLIKELY(watcher->unweighed != NULL) && holdings_has_search(watcher->unweighed);
}

/* Forgets what WATCHER's searches have put off. */
void holdings_give_up(struct watcher *watcher);

/* WATCHER has put something off. Returns whose search must go on first: its own, or that of the
 * last to be told of one of its stores. NULL if there are only its stores to tell. */
struct watcher *holdings_next_searcher(const struct heap *heap, struct watcher *watcher);

/* Returns the next watcher that STORER's stores have given a value, which it puts in *V. NULL when
 * none is left, or `stepless_work` is a piece's worth. */
struct watcher *holdings_next_untold(struct heap *heap, struct watcher *storer, value *v);

/* Whether WATCHER has yet to be told of a store. */
bool holdings_awaits_telling(const struct heap *heap, const struct watcher *watcher);

/* Leaves HEIR with the stores of STORER's that are yet to be told. */
void holdings_pass_untold(struct heap *heap, struct watcher *storer, struct watcher *heir);

/* Whose is the LINK in the list `unweighed`. */
struct watcher *holdings_unweighed_watcher(const struct link *link);

bool holdings_is_watched(struct heap *heap, value object);

/* Tells the governor of the logged stores, or puts that off, and empties the log. */
void holdings_report_stores(struct heap *heap);

/* Keeps WATCHER's counts only on what the audit TRACE has marked. */
void holdings_keep_marked(const struct trace *trace, struct watcher *watcher);

/* Takes up to MOST of WATCHER's entries from it, and returns how many. The second takes all. */
size_t holdings_shed(struct heap *heap, struct watcher *watcher, size_t most);
void holdings_forget(struct heap *heap, struct watcher *watcher);

/* The C memory that so many entries take. */
static inline size_t holding_bytes(size_t entry_count) {
    return entry_count * (sizeof(struct holding) + sizeof(uint32_t));
}

/* The rest is for the collector's own files. */

/* SLOT of OBJECT has been given a pointer. */
void holdings_note_store(struct heap *heap, value object, value *slot);
/* OBJECT counts as BYTES more than it did. */
void holdings_note_growth(struct heap *heap, value object, size_t bytes);
/* After a minor collection's copying, after BLOCK's evacuation, and after a collection's marking.
 */
void holdings_promote(struct heap *heap);
void holdings_follow(struct heap *heap, const struct span *block);

/* Whether so many watchers have marks in BLOCK that following them would be a long step. */
bool holdings_are_crowded(const struct heap *heap, const struct span *block);
void holdings_sweep(const struct trace *trace);
void holdings_destroy(struct holdings *holdings);

#endif
