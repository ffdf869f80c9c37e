/* replica.h: a copy of a form in the compiler's arena, where nothing moves or changes, so that the
 * passes can let other threads run.
 * - The form's own pairs are copied. Any other object outside the image has one *stand-in*, with
 *   its tag and its header, and whatever else the passes look at. A chore's table keeps the
 * originals.
 * - A cell's stand-in shows it as it was, so `link` checks each prediction again. */
#ifndef TALLY_COMPILER_REPLICA_H
#define TALLY_COMPILER_REPLICA_H

#include "compiler/arena.h"
#include "compiler/forecast.h"
#include "sched/chore.h"

/* What the arena's budget must have left for a piece to make headway. */
#define REPLICA_ROOM_BYTES (2 * ARENA_CHUNK_BYTES)

/* Starts as all zero. It uses its chore's `table` and `pending`. */
struct replica {
    value form;
    bool is_begun;
    /* Copies of forecasts whose sources are yet to be copied. Those of the form's own cells all
     * are, but only so many of those that they lead to. */
    struct forecast_copy *first_waiting, *last_waiting;
    size_t sources_left;
    bool is_in_sources;
};

/* Goes on copying CHORE's subject until ARENA's fuel or room runs out. Returns #t once it is done,
 * and otherwise VALUE_ABSENT or VALUE_FAILURE. Nothing else has used ARENA. May collect. */
value replica_make(struct piece *piece, struct chore *chore, struct arena *arena,
                   struct replica *replica);

/* The copy of the forecast for the stand-in CELL, or NULL. */
const struct forecast *replica_forecast(const struct heap *heap, value cell);

/* What V stands in for. It is no pair of the form's. */
value replica_original(const struct heap *heap, const struct chore *chore, value v);

#endif
