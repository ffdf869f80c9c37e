#include "gc/lane.h"

#include "gc/collector.h"
#include "system/coroutine.h"

#define TURN_NANOSECONDS 250000
/* A thread that wakes may wait behind several of these, as others give their turns to surveys. */
#define SLICE_NANOSECONDS 100000
/* The work between two looks at the clock; and in a whole slice, if the clock is simulated. */
#define STINT_WORK 128
#define SIMULATED_SLICE_WORK 4096
/* Enough for a pool's round, which recurses as deep as custodians nest. */
#define STACK_BYTES (2 * MIB)

struct lane *heap_lane(const struct heap *heap, enum lane_index index) {
    return &heap->collector->lanes[index];
}

static int64_t stint_work(const struct lane *lane) {
    uint64_t work = lane->heap->collector->options.slice_work;
    return work != 0 ? (int64_t)work - 1 : STINT_WORK;
}

void lane_start(struct lane *lane, void (*survey)(void *data), void *data, bool is_sliced) {
    assert(!lane->is_busy && !lane->is_tracing);
    if (is_sliced && lane->coroutine == NULL)
        lane->coroutine = coroutine_new(STACK_BYTES);
    lane->survey = survey;
    lane->data = data;
    lane->is_busy = true;
    lane->is_sliced = is_sliced && lane->coroutine != NULL;
    lane->has_yielded = lane->is_finishing = false;
    lane->work = lane->undisturbed_work = 0;
    lane->work_left = stint_work(lane);
    if (lane->is_sliced)
        coroutine_start(lane->coroutine, survey, data);
}

/* A survey and its caller each have NO_COLLECTION scopes of their own. */
static void exchange_scopes(struct lane *lane) {
    unsigned depth = lane->heap->no_collection_depth;
    lane->heap->no_collection_depth = lane->no_collection_depth;
    lane->no_collection_depth = depth;
}

/* Returns whether the survey has ended. */
static bool resume(struct lane *lane) {
    while (!coroutine_resume(lane->coroutine)) {
        if (lane->outside == NULL)
            return false;
        lane->outside(lane->outside_data);
        lane->outside = NULL;
    }
    return true;
}

void lane_run(struct lane *lane, bool to_end) {
    struct heap *heap = lane->heap;
    struct lane *caller = heap->lane;
    assert(lane->is_busy &&
           (caller != NULL ? caller->index < lane->index : heap_may_collect(heap)));
    lane->is_finishing |= to_end;
    lane->slice_start = system_nanoseconds();
    lane->slice_start_work = lane->work;
    __attribute__((unused)) const struct root *roots = heap->roots;
    heap->lane = lane;
    exchange_scopes(lane);
    if (!lane->is_sliced)
        lane->survey(lane->data);
    lane->is_busy = lane->is_sliced && !resume(lane);
    exchange_scopes(lane);
    assert(heap->roots == roots);
    heap->lane = caller;
    heap_end_pause(heap, lane->slice_start);
}

void lane_advance(struct lane *lane, bool to_end) {
    struct governor *governor = lane->heap->collector->governor;
    if (lane->is_busy && governor != NULL)
        governor->advance(governor, lane, to_end);
    else if (lane->is_busy)
        lane_run(lane, to_end);
}

void lane_destroy(struct lane *lane) {
    assert(!lane->is_busy);
    coroutine_free(lane->coroutine);
}

bool heap_is_turn_over(const struct heap *heap, uint64_t start) {
    return heap->collector->options.slice_work != 0 ||
           system_nanoseconds() - start >= TURN_NANOSECONDS;
}

/* A simulated clock stands still for much of the work. */
static bool is_slice_over(const struct lane *lane) {
    const struct heap *heap = lane->heap;
    return heap->collector->options.slice_work != 0 ||
           system_nanoseconds() >=
               size_min(lane->slice_start + SLICE_NANOSECONDS, heap->slice_deadline) ||
           (clock_is_simulated() && lane->work - lane->slice_start_work >= SIMULATED_SLICE_WORK);
}

/* A snapshot costs nothing until programs run beside it. If the system then refuses it room, the
 * survey ends in one pause. */
static void yield(struct lane *lane) {
    if (lane->snapshot.depth != 0 && !snapshot_arm(lane)) {
        lane->is_finishing = true;
        return;
    }
    space_sort_freed();
    lane->has_yielded = true;
    coroutine_yield(lane->coroutine);
}

void lane_end_stint(struct lane *lane) {
    assert(lane == lane->heap->lane);
    lane->work += (uint64_t)(stint_work(lane) - lane->work_left);
    lane->work_left = stint_work(lane);
    if (lane_may_yield(lane) && is_slice_over(lane))
        yield(lane);
}

static void await(struct lane *lane, struct lane *other) {
    while (other->is_busy) {
        lane_advance(other, !lane_may_yield(lane));
        if (other->is_busy)
            yield(lane);
    }
}

void lane_await_audits(struct lane *lane) {
    assert(lane->index == LANE_MAIN);
    struct lane *side = heap_lane(lane->heap, LANE_SIDE);
    bool was_busy = side->is_busy;
    uint64_t undisturbed_work = lane->undisturbed_work;
    lane->undisturbed_work = UINT64_MAX;
    await(lane, side);
    await(lane, heap_lane(lane->heap, LANE_QUICK));
    assert(!side->is_busy);
    lane->undisturbed_work = was_busy ? lane->work + side->work : undisturbed_work;
}

void lane_call_outside(struct lane *lane, void (*function)(void *data), void *data) {
    if (!lane->is_sliced) {
        function(data);
        return;
    }
    lane->outside = function;
    lane->outside_data = data;
    coroutine_yield(lane->coroutine);
}
