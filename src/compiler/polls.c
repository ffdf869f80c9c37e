/* polls.c: steps for code that runs long without a call or a loop. Without them, a slice of a huge
 * procedure could last for minutes. */
#include "compiler/listing.h"

#include "system/size.h"

#define WORK_PER_STEP 128

/* These need the count of arguments, which an interruption would lose. */
static bool picks_clause(const struct line *line) {
    return line->opcode == OP_CLAUSE || line->opcode == OP_REST_CLAUSE ||
           line->opcode == OP_WRONG_COUNT;
}

static bool starts_cold_path(const struct listing *listing, const struct line *line) {
    return line->opcode == LINE_LABEL && line_label(listing, line)->kind == LABEL_COLD;
}

/* Sets each line's `live` to the steps that are due before it, from START to the end of the hot
 * part or of a cold path. A label's mark is the most work that has gone uncounted on a way to it.
 */
static void find_steps_due(struct listing *listing, line_array *part, size_t start) {
    size_t work = 0;
    for (size_t i = start; i < part->count; i++) {
        struct line *line = &part->items[i];
        arena_pace(listing_arena(listing), 1);
        if (i > start && starts_cold_path(listing, line))
            return;
        if (line->opcode == LINE_LABEL) {
            work = size_max(work, line_label(listing, line)->mark);
            continue;
        }
        work += line_work(line);
        if (work >= WORK_PER_STEP && !picks_clause(line)) {
            line->live = (uint32_t)size_min(work / WORK_PER_STEP, UINT16_MAX);
            work = 0;
        }
        if (line->opcode == OP_LOOP || line_shape(line)->arguments >= 0)
            work = 0;
        if (line_shape(line)->jump >= 0 && line_label(listing, line)->mark < work)
            line_label(listing, line)->mark = (uint32_t)work;
        if (line->opcode == OP_GUARD && line[1].opcode != OP_GUARD)
            find_steps_due(listing, &listing->cold, line_label(listing, line)->start);
        if (line_shape(line)->flags & FINAL)
            work = 0;
    }
}

static void insert_steps(struct listing *listing, line_array *part) {
    size_t from = part->count;
    for (size_t i = 0; i < from; i++) {
        arena_pace(listing_arena(listing), 1);
        if (part->items[i].live != 0)
            ARRAY_PUSH(listing_arena(listing), *part) = (struct line){0};
    }
    for (size_t to = part->count; to > from;) {
        struct line line = part->items[--from];
        arena_pace(listing_arena(listing), 1);
        part->items[--to] = line;
        if (line.live != 0) {
            line.opcode = OP_STEP;
            line.operands[0] = line.live;
            part->items[--to] = line;
        }
    }
}

void listing_insert_polls(struct listing *listing) {
    if (listing->work < WORK_PER_STEP)
        return;
    find_steps_due(listing, &listing->hot, 0);
    insert_steps(listing, &listing->hot);
    insert_steps(listing, &listing->cold);
}
