/* listing.h: one procedure's instructions, before they are assembled. */
#ifndef TALLY_COMPILER_LISTING_H
#define TALLY_COMPILER_LISTING_H

#include "compiler/tree.h"
#include "vm/opcodes.h"

/* Not instructions: a place to jump to, and a line that has been taken out. */
#define LINE_LABEL OPCODE_COUNT_WITH_FUSED
#define LINE_NOTHING (OPCODE_COUNT_WITH_FUSED + 1)
/* A GUARD that takes no room, as the next instruction can be overwritten. Only in the assembler. */
#define LINE_GUARD (OPCODE_COUNT_WITH_FUSED + 2)

/* Operands follow the opcode's letters. K is an index into the procedure's constants, J is a label,
 * V is a count of `registers`, and S is unused. A label's number is its first operand. */
struct line {
    unsigned opcode;
    uint32_t live; /* as in a site, but a long map is an index into the listing's `long_maps` */
    bool is_cold;
    value place;
    union {
        uint16_t *registers;
        struct prediction *prediction; /* for a guard */
    };
    uint64_t operands[INSTRUCTION_MAX_OPERANDS];
};

/* Its arrays are used again for each procedure. */
struct listing {
    struct compiler *compiler;
    struct lambda *procedure;
    ARRAY(struct line) lines, cold_lines;
    ARRAY(size_t) labels; /* for each pass to use as it likes */
    size_t register_count;
    bool has_guards;
    ARRAY(uint32_t) long_maps;
};

/* The Ith line, for a pass that is going through them all. */
static inline struct line *listing_visit(const struct listing *listing, size_t i) {
    arena_pace(&listing->compiler->arena, 1);
    return &listing->lines.items[i];
}

static inline void listing_clear_labels(const struct listing *listing) {
    arena_copy(&listing->compiler->arena, listing->labels.items, NULL,
               listing->labels.count * sizeof(size_t));
}

static inline bool line_is_instruction(const struct line *line) {
    return line->opcode < LINE_LABEL;
}

static inline const struct opcode_row *line_row(const struct line *line) {
    return &opcode_rows[line->opcode];
}

/* The first operand of that kind, or NULL. */
static inline uint64_t *line_operand(struct line *line, char letter) {
    const char *letters = line_row(line)->operands;
    for (size_t i = 0; letters[i] != '\0'; i++)
        if (letters[i] == letter)
            return &line->operands[i];
    return NULL;
}

/* The index among the procedure's constants for an entry of the pool, and for any value. */
size_t listing_pooled(struct listing *listing, size_t pool_index);
size_t listing_constant(struct listing *listing, value v);

/* Shortens jumps and drops what cannot be reached. */
void listing_peephole(struct listing *listing);

/* Adds steps to long stretches that have none. */
void listing_insert_polls(struct listing *listing);

/* Fills in each line's `live`. */
void listing_find_liveness(struct listing *listing);

/* Moves the cold lines to the end, where their jumps lead backward, and adds END to each part. */
void listing_outline(struct listing *listing);

/* Sets the procedure's image. */
void listing_assemble(struct listing *listing);

#endif
