/* polls.c: steps for code that runs long without a call or a loop. Without them, a slice of a huge
 * procedure could last for minutes. */
#include "compiler/listing.h"

#define WORK_PER_STEP 128

static size_t work_of(struct line *line) {
    if (line->opcode == OP_GUARD)
        return 0;
    const uint64_t *registers = line_operand(line, 'V');
    return 1 + (registers != NULL ? *registers / 4 : 0);
}

/* These need the count of arguments, which an interruption would lose. */
static bool picks_clause(const struct line *line) {
    return line->opcode == OP_CLAUSE || line->opcode == OP_REST_CLAUSE ||
           line->opcode == OP_WRONG_COUNT;
}

/* Sets each line's `live` to the steps that are due before it, and returns how many have any. A
 * label's entry is the most work that has gone uncounted on a way to it. */
static size_t find_steps_due(struct listing *listing) {
    size_t *at_label = listing->labels.items;
    listing_clear_labels(listing);
    size_t work = 0, found = 0;
    for (size_t i = 0; i < listing->lines.count; i++) {
        struct line *line = listing_visit(listing, i);
        if (line->opcode == LINE_LABEL) {
            work = work > at_label[line->operands[0]] ? work : at_label[line->operands[0]];
            continue;
        }
        work += work_of(line);
        if (work >= WORK_PER_STEP && !picks_clause(line)) {
            line->live = work / WORK_PER_STEP < UINT16_MAX ? work / WORK_PER_STEP : UINT16_MAX;
            work = 0;
            found++;
        }
        if (line->opcode == OP_LOOP || line_operand(line, 'A') != NULL)
            work = 0;
        const uint64_t *label = line_operand(line, 'J');
        if (label != NULL && at_label[*label] < work)
            at_label[*label] = work;
        if (line_row(line)->flags & FINAL)
            work = 0;
    }
    return found;
}

void listing_insert_polls(struct listing *listing) {
    size_t from = listing->lines.count;
    for (size_t room = find_steps_due(listing); room > 0; room--)
        ARRAY_PUSH(&listing->compiler->arena, listing->lines) = (struct line){0};
    struct line *lines = listing->lines.items;
    for (size_t to = listing->lines.count; to > from;) {
        struct line line = *listing_visit(listing, --from);
        lines[--to] = line;
        if (line.live != 0)
            lines[--to] = (struct line){OP_STEP, .is_cold = line.is_cold, .place = line.place,
                                        .operands = {line.live}};
    }
}
