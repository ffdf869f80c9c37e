/* generator.h: what generate.c, which handles forms, and calls.c share.
 * - Registers are taken and given back as a stack. Everything from `next_register` up is free.
 * - An expression writes its target only in its last instruction, so the target may be a free
 *   register or one that the expression itself reads. */
#ifndef TALLY_COMPILER_GENERATOR_H
#define TALLY_COMPILER_GENERATOR_H

#include "compiler/listing.h"

/* What becomes of an expression's value. After the first two, control goes on below. */
struct target {
    enum { TO_NOWHERE, TO_REGISTER, TO_RETURN, TO_BRANCH } kind;
    uint32_t index;    /* the register, or the label for true */
    uint32_t if_false; /* a label */
    bool is_tail;      /* of the innermost inlining */
};

struct generator {
    struct listing listing;
    size_t next_register;
    size_t entry_label; /* the procedure's first instruction */
    value place;
    uint32_t inlining;
};

static inline struct target to_register(size_t index) {
    return (struct target){.kind = TO_REGISTER, .index = (uint32_t)index};
}

static inline struct target to_branch(uint32_t if_true, uint32_t if_false) {
    return (struct target){.kind = TO_BRANCH, .index = if_true, .if_false = if_false};
}

static inline void generate_line(struct generator *generator, struct line *line) {
    line->place = generator->place;
    line->inlining = generator->inlining;
    listing_add(&generator->listing, line);
}

/* FIELD sets one more of the line's. */
#define EMIT_WITH(generator, code, field, ...) \
    generate_line(generator, &(struct line){.opcode = (code), .operands = {__VA_ARGS__}, field})
#define EMIT(generator, code, ...) EMIT_WITH(generator, code, .live = 0, __VA_ARGS__)

static inline uint32_t generate_label(struct generator *generator) {
    return listing_label(&generator->listing);
}

static inline void generate_jump(struct generator *generator, uint32_t label) {
    listing_jump(&generator->listing, label);
}

static inline void generate_place(struct generator *generator, uint32_t label) {
    listing_place(&generator->listing, label);
}

/* What follows is the body of HEADING's procedure, called from here for TARGET, until the caller
 * puts `inlining` back. Returns the body's target. */
struct target generate_inlining(struct generator *generator, struct heading heading,
                                struct target target);

/* The same for a call in tail position of the innermost inlining. */
void generate_leaving(struct generator *generator);

/* Takes COUNT registers, and returns the first. */
size_t generate_reserve(struct generator *generator, size_t count);

void generate(struct generator *generator, struct node *node, struct target target);
void generate_call(struct generator *generator, struct node *call, struct target target);
void generate_constant(struct generator *generator, value datum, struct target target);

/* Generates each child of the guard NODE with GENERATE_ARM, which is passed CONTEXT. */
void generate_guard(struct generator *generator, struct node *node,
                    void (*generate_arm)(struct generator *, struct node *, const void *context),
                    const void *context);

/* Whether NODE becomes a test instruction, so that its value is #t or #f. */
bool generate_is_test(struct generator *generator, const struct node *node);

/* The register that NODE's value is in already, or NO_REGISTER. */
size_t generate_home_of(const struct node *node);

/* A register with NODE's value: its own, or a new one that stays taken. */
size_t generate_operand(struct generator *generator, struct node *node);

/* Where an instruction should write for TARGET; and what to do once it has. */
size_t generate_destination(struct generator *generator, struct target target);
void generate_delivery(struct generator *generator, size_t source, struct target target);

/* For a test that has been emitted and jumps to IF_TRUE. */
void generate_boolean(struct generator *generator, uint32_t if_true, struct target target);

/* Gives CLAUSE's parameters the registers from FIRST, and generates its body. */
void generate_clause(struct generator *generator, struct clause *clause, size_t first,
                     struct target target);

#endif
