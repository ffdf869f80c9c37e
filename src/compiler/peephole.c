/* peephole.c: the generator ends every branch with a jump, and leaves it to this pass to see which
 * are needed. */
#include "compiler/listing.h"

#define MOST_JUMPS_FOLLOWED 16

static size_t next_instruction(const struct listing *listing, size_t i) {
    while (i < listing->lines.count && !line_is_instruction(listing_visit(listing, i)))
        i++;
    return i;
}

/* Sets each label's entry to the line of the instruction that it marks. */
static void locate_labels(struct listing *listing) {
    size_t following = listing->lines.count;
    for (size_t i = listing->lines.count; i-- > 0;) {
        const struct line *line = listing_visit(listing, i);
        if (line->opcode == LINE_LABEL)
            listing->labels.items[line->operands[0]] = following;
        else if (line_is_instruction(line))
            following = i;
    }
}

static uint64_t *jump_label(struct line *line) {
    return line_is_instruction(line) ? line_operand(line, 'J') : NULL;
}

static void follow_jumps(struct listing *listing) {
    locate_labels(listing);
    for (size_t i = 0; i < listing->lines.count; i++) {
        uint64_t *label = jump_label(listing_visit(listing, i));
        for (int n = 0; label != NULL && n < MOST_JUMPS_FOLLOWED; n++) {
            size_t target = listing->labels.items[*label];
            if (target == listing->lines.count || listing->lines.items[target].opcode != OP_JUMP)
                break;
            *label = listing->lines.items[target].operands[0];
        }
    }
}

/* A backward jump never leads to code that is not reached from above, so one pass will do. */
static void drop_unreachable(struct listing *listing) {
    listing_clear_labels(listing);
    bool is_reached = true;
    for (size_t i = 0; i < listing->lines.count; i++) {
        struct line *line = listing_visit(listing, i);
        if (line->opcode == LINE_LABEL) {
            is_reached |= listing->labels.items[line->operands[0]] != 0;
        } else if (!is_reached) {
            line->opcode = LINE_NOTHING;
        } else if (line_is_instruction(line)) {
            if (jump_label(line) != NULL)
                listing->labels.items[*jump_label(line)]++;
            is_reached = !(line_row(line)->flags & FINAL);
        }
    }
    for (size_t i = 0; i < listing->lines.count; i++) {
        struct line *line = listing_visit(listing, i);
        if (line->opcode == LINE_LABEL && listing->labels.items[line->operands[0]] == 0)
            line->opcode = LINE_NOTHING;
    }
}

static void compact(struct listing *listing) {
    size_t kept = 0;
    for (size_t i = 0; i < listing->lines.count; i++)
        if (listing_visit(listing, i)->opcode != LINE_NOTHING)
            listing->lines.items[kept++] = listing->lines.items[i];
    listing->lines.count = kept;
}

static bool is_test(const struct line *line) {
    return line_is_instruction(line) && line_row(line)->primitive[0] != '\0' &&
           strchr(line_row(line)->operands, 'J') != NULL;
}

static void shorten_jumps(struct listing *listing) {
    locate_labels(listing);
    for (size_t i = 0; i < listing->lines.count; i++) {
        struct line *jump = listing_visit(listing, i);
        if (jump->opcode != OP_JUMP)
            continue;
        size_t following = next_instruction(listing, i + 1);
        if (following < listing->lines.count &&
            listing->lines.items[following].is_cold != jump->is_cold)
            continue; /* the two will be moved apart */
        if (listing->labels.items[jump->operands[0]] == following) {
            jump->opcode = LINE_NOTHING;
        } else if (i > 0 && is_test(jump - 1) &&
                   listing->labels.items[*jump_label(jump - 1)] == following) {
            jump[-1].opcode += line_row(jump - 1)->flags & NEGATED ? -1U : 1U;
            *jump_label(jump - 1) = jump->operands[0];
            jump->opcode = LINE_NOTHING;
        }
    }
}

void listing_outline(struct listing *listing) {
    struct arena *arena = &listing->compiler->arena;
    size_t count = listing->lines.count;
    ARRAY_PUSH(arena, listing->lines) = (struct line){.opcode = OP_END, .place = VALUE_FALSE};
    if (!listing->has_guards)
        return;
    listing->cold_lines.count = 0;
    for (size_t i = 0; i < count; i++) {
        if (listing_visit(listing, i)->is_cold) {
            ARRAY_PUSH(arena, listing->cold_lines) = listing->lines.items[i];
            listing->lines.items[i].opcode = LINE_NOTHING;
        }
    }
    compact(listing);
    for (size_t i = 0; i < listing->cold_lines.count; i++) {
        arena_pace(arena, 1);
        ARRAY_PUSH(arena, listing->lines) = listing->cold_lines.items[i];
    }
    ARRAY_PUSH(arena, listing->lines) = (struct line){.opcode = OP_END, .place = VALUE_FALSE};
    shorten_jumps(listing);
    compact(listing);
}

void listing_peephole(struct listing *listing) {
    follow_jumps(listing);
    drop_unreachable(listing);
    compact(listing);
    shorten_jumps(listing);
    compact(listing);
}
