/* lane.h: runs the collector's long work in short slices.
 * A survey is a C function that collects or measures. A lane runs one survey at a time, and has a
 * snapshot and mark bits of its own, so an audit need not wait for a collection.
 * - A sliced survey is a coroutine. It stays straight-line code, and polls in each of its loops.
 * - Programs run between two slices, so after a poll only the snapshot is as it was. A survey
 *   therefore uses heap_keep, and never ROOT.
 * - A survey that is not sliced runs to its end on the caller's stack, and its polls do nothing. */
#ifndef TALLY_GC_LANE_H
#define TALLY_GC_LANE_H

#include "gc/large_table.h"
#include "gc/snapshot.h"

struct lane {
    /* A unit of work is about one object, or one likely miss of the cache. */
    int64_t work_left;         /* until it next asks whether its slice is over */
    uint64_t work;             /* that its survey has done */
    uint64_t undisturbed_work; /* see lane_side_is_allowed */
    struct snapshot snapshot;

    struct heap *heap;
    enum lane_index index;
    bool is_busy;      /* with a survey */
    bool is_sliced;    /* that survey is on the coroutine */
    bool has_yielded;  /* programs may have run since it began */
    bool is_finishing; /* it is to yield no more */
    bool is_tracing;
    uint64_t slice_start, slice_start_work;

    void (*survey)(void *data);
    void *data;
    void (*outside)(void *data); /* see lane_call_outside */
    void *outside_data;
    struct coroutine *coroutine;
    unsigned no_collection_depth; /* the survey's while it is suspended, and else its caller's */

    struct range *mark_stack;
};

struct lane *heap_lane(const struct heap *heap, enum lane_index index);

/* Gives LANE, which is not busy, a survey. It is sliced only if the system gives it a stack. */
void lane_start(struct lane *lane, void (*survey)(void *data), void *data, bool is_sliced);

/* Runs a slice of LANE's survey, or all the rest if TO_END. Only where the heap may collect. This
 * is for the governor: everyone else calls lane_advance. */
void lane_run(struct lane *lane, bool to_end);

/* The same through the governor, which bills for it. Does nothing if LANE is not busy. */
void lane_advance(struct lane *lane, bool to_end);

void lane_destroy(struct lane *lane);

/* Whether a survey may start in the side lane, now or after its present one. The main lane needs
 * it empty at times, and having waited for that, is owed as much work of its own. */
static inline bool lane_side_is_allowed(const struct heap *heap) {
    const struct lane *main = heap_lane(heap, LANE_MAIN);
    return main->is_busy && main->work >= main->undisturbed_work;
}

/* The rest is for surveys. */

void lane_end_stint(struct lane *lane);

/* Counts WORK, and yields if the slice is over. */
static inline void lane_poll(struct lane *lane, size_t work) {
    lane->work_left -= (int64_t)work;
    if (UNLIKELY(lane->work_left < 0))
        lane_end_stint(lane);
}

/* The same for the lane whose survey is running, if there is one. */
static inline void heap_poll(const struct heap *heap, size_t work) {
    if (heap->lane != NULL)
        lane_poll(heap->lane, work);
}

static inline bool lane_may_yield(const struct lane *lane) {
    return lane->is_sliced && !lane->is_finishing;
}

/* Whether programs may have run since the running survey began. */
static inline bool heap_survey_has_yielded(const struct heap *heap) {
    return heap->lane != NULL && heap->lane->has_yielded;
}

/* The snapshot of the survey that is running, or NULL. */
static inline const struct snapshot *heap_view(const struct heap *heap) {
    return heap->lane != NULL ? &heap->lane->snapshot : NULL;
}

/* For the main lane: returns once the others have no survey. That lasts until the next poll. */
void lane_await_audits(struct lane *lane);

/* Calls FUNCTION on the stack of whoever is running the slice, as the host's callbacks need. */
void lane_call_outside(struct lane *lane, void (*function)(void *data), void *data);

#endif
