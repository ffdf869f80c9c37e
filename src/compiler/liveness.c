/* liveness.c: which registers hold something that will be needed, at each site. The collector
 * sees only those, so a program is never charged for a dead variable. */
#include "compiler/listing.h"

/* What a line costs to look at, beyond the words of a set. */
#define LINE_WORK 32

struct liveness {
    struct listing *listing;
    size_t words;       /* in a set of registers */
    uint32_t *live;     /* before the line last looked at */
    uint32_t *at_label; /* a set for each label */
};

static void add(uint32_t *set, size_t first, size_t count) {
    for (size_t i = first; i < first + count; i++)
        set[i / 32] |= 1U << i % 32;
}

static void take_away(uint32_t *set, size_t first, size_t count) {
    for (size_t i = first; i < first + count; i++)
        set[i / 32] &= ~(1U << i % 32);
}

static uint32_t *label_set(const struct liveness *liveness, size_t label) {
    return liveness->at_label + liveness->listing->labels.items[label] * liveness->words;
}

static uint32_t encode(struct liveness *liveness) {
    struct listing *listing = liveness->listing;
    size_t words = liveness->words;
    while (words > 1 && liveness->live[words - 1] == 0)
        words--;
    if (words == 1 && !(liveness->live[0] & SITE_LONG_MAP))
        return liveness->live[0];
    if (listing->long_maps.count > words) {
        size_t last = listing->long_maps.count - words - 1;
        const uint32_t *map = &listing->long_maps.items[last];
        if (map[0] == words && memcmp(map + 1, liveness->live, words * sizeof *map) == 0)
            return SITE_LONG_MAP | (uint32_t)last;
    }
    uint32_t index = (uint32_t)listing->long_maps.count;
    ARRAY_PUSH(&listing->compiler->arena, listing->long_maps) = (uint32_t)words;
    for (size_t i = 0; i < words; i++)
        ARRAY_PUSH(&listing->compiler->arena, listing->long_maps) = liveness->live[i];
    return SITE_LONG_MAP | index;
}

/* Leaves what LINE's successors need, less what it writes. No instruction both jumps and writes. */
static void add_successors(struct liveness *liveness, const struct line *line) {
    const struct opcode_row *row = line_row(line);
    if (row->flags & FINAL)
        memset(liveness->live, 0, liveness->words * sizeof(uint32_t));
    for (size_t i = 0; row->operands[i] != '\0'; i++) {
        if (row->operands[i] == 'W') {
            take_away(liveness->live, line->operands[i], 1);
        } else if (row->operands[i] == 'D') {
            take_away(liveness->live, line->operands[i], line->operands[i + 1]);
        } else if (row->operands[i] == 'J' && line->opcode != OP_CALL_SELF) {
            const uint32_t *target = label_set(liveness, line->operands[i]);
            for (size_t k = 0; k < liveness->words; k++)
                liveness->live[k] |= target[k];
        }
    }
}

static void add_read(struct liveness *liveness, struct line *line) {
    const char *letters = line_row(line)->operands;
    for (size_t i = 0; letters[i] != '\0'; i++) {
        if (letters[i] == 'R') {
            add(liveness->live, line->operands[i], 1);
        } else if (letters[i] == 'A') {
            const uint64_t *base = line_operand(line, 'B');
            add(liveness->live, (base != NULL ? *base : 0) + 1, line->operands[i]);
        } else if (letters[i] == 'V') {
            arena_pace(&liveness->listing->compiler->arena, line->operands[i] / 4);
            for (size_t k = 0; k < line->operands[i]; k++)
                add(liveness->live, line->registers[k], 1);
        }
    }
}

/* A call's site has what is needed after it. Any other has what the instruction needs too, as its
 * slow path may collect before it is done. */
static void step_back(struct liveness *liveness, struct line *line, bool records) {
    bool has_site = records && (line_row(line)->flags & FALLIBLE);
    bool is_call = has_site && line_operand(line, 'A') != NULL;
    add_successors(liveness, line);
    if (is_call)
        line->live = encode(liveness);
    add_read(liveness, line);
    if (has_site && !is_call)
        line->live = encode(liveness);
}

/* A thread that is interrupted at the instruction after a guard may resume on the cold path. */
static void widen_guarded_site(struct liveness *liveness, struct line *line) {
    if (line_is_instruction(line) && (line_row(line)->flags & FALLIBLE) &&
        line_operand(line, 'A') == NULL)
        line->live = encode(liveness);
}

/* One backward pass of the dataflow. Only loops jump back, so it is repeated only if what is live
 * at the head of one has grown, which it returns. The last pass RECORDS the maps. */
static bool sweep(struct liveness *liveness, const bool *heads_loop, bool records) {
    struct listing *listing = liveness->listing;
    size_t bytes = liveness->words * sizeof(uint32_t);
    struct arena *arena = &listing->compiler->arena;
    bool changed = false;
    memset(liveness->live, 0, bytes);
    for (size_t i = listing->lines.count; i-- > 0;) {
        struct line *line = &listing->lines.items[i];
        arena->work += liveness->words + LINE_WORK;
        arena_pace(arena, 2 + liveness->words / 8);
        if (line->opcode == LINE_LABEL) {
            uint32_t *set = label_set(liveness, line->operands[0]);
            changed |= heads_loop[line->operands[0]] && memcmp(set, liveness->live, bytes) != 0;
            memcpy(set, liveness->live, bytes);
        } else {
            step_back(liveness, line, records);
            if (records && line->opcode == OP_GUARD)
                widen_guarded_site(liveness, line + 1);
        }
    }
    return changed;
}

void listing_find_liveness(struct listing *listing) {
    struct arena *arena = &listing->compiler->arena;
    bool *heads_loop = ARENA_NEW(arena, bool, listing->labels.count);
    bool has_loop = false;
    size_t set_count = 0;
    for (size_t i = 0; i < listing->lines.count; i++) {
        const struct line *line = listing_visit(listing, i);
        if (line->opcode == LINE_LABEL)
            listing->labels.items[line->operands[0]] = set_count++;
        else if (line->opcode == OP_LOOP)
            has_loop = heads_loop[line->operands[0]] = true;
    }
    struct liveness liveness = {.listing = listing, .words = listing->register_count / 32 + 1};
    liveness.live = ARENA_NEW(arena, uint32_t, liveness.words);
    liveness.at_label = ARENA_NEW(arena, uint32_t, liveness.words * set_count);
    while (has_loop && sweep(&liveness, heads_loop, false))
        ;
    listing->long_maps.count = 0;
    sweep(&liveness, heads_loop, true);
}
