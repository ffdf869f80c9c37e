/* sizing.h: how far the heap grows before its next full collection.
 * - A frugal heap about doubles, whatever room there is. It grows less if that keeps its resident
 *   memory within 1.5 times its programs' limits.
 * - An adaptive one takes seven eighths of what is available (Walfield and Brinkmann, section 5.1),
 *   and follows that figure up and down. Past it, it grows a little at a time: only limits refuse.
 */
#ifndef TALLY_GC_SIZING_H
#define TALLY_GC_SIZING_H

#include "gc/heap.h"

struct sizing {
    bool is_adaptive;
    size_t offered_bytes;   /* by the host; 0 if it has named no figure */
    size_t system_bytes;    /* that the heap could have, when the system was last asked */
    uint64_t asked_at;      /* 0 for never */
    size_t survived_bytes;  /* the footprint after the latest full collection */
    size_t elsewhere_bytes; /* of its size, what is really in isolates' heaps */
    size_t cap_bytes;       /* the footprint that limits allow, or 0 if there are none */
};

/* Neither collects. Ask afterwards whether a full collection is called for. */
void sizing_set_adaptive(struct heap *heap, bool is_adaptive);
void sizing_offer(struct heap *heap, size_t bytes);
bool sizing_is_too_large(const struct heap *heap);

/* Whether the heap has little room to grow while it is being collected. */
bool sizing_is_tight(const struct heap *heap);

/* NEW_BYTES of the heap, instead of OLD_BYTES, are no reason to collect it sooner or later. */
void sizing_discount(struct heap *heap, size_t old_bytes, size_t new_bytes);

/* The part of the heap that is under limits. */
struct limited {
    size_t limit_bytes, held_bytes;
    size_t stranded_bytes; /* see stranded.h */
    size_t spare_bytes;    /* they may grow by this before a limit fires for what is stranded */
};

/* Call after a full collection. */
void sizing_cap(struct heap *heap, struct limited limited);

/* The rest is for the collector's own files. */

/* For a new heap, and after each full collection. */
void sizing_start_cycle(struct heap *heap);
/* Brings an adaptive heap's threshold up to date, and gives back the pages that lie beyond it. */
void sizing_adapt(struct heap *heap);
/* Gives back the free memory that would be resident beyond the cap, once BYTES more are in use. */
void sizing_keep_cap(struct heap *heap, size_t bytes);
/* Whether that will soon be needed, and a collection should first do what it can in slices. */
bool sizing_wants_release(const struct heap *heap);
/* How much memory is worth keeping in spare blocks. IS_FILLING if the heap has just been collected
 * because it had grown, and so is likely to grow again. */
size_t sizing_spare_bytes(const struct heap *heap, bool is_filling);

#endif
