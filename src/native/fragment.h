/* fragment.h: the compiler. A fragment is the machine code for one run of instructions, which
 * follows the branches that a rehearsal takes, until it returns, meets existing code or needs
 * to see what a call has returned.
 * - Code does what the interpreter's fast path does, or takes an exit having changed nothing. The
 *   exit's context says how to complete the frame, and the interpreter goes on from there.
 * - A branch that was not followed and a wrong guess at a type are exits too. One that is taken
 *   often gets a fragment of its own, and its jump is pointed there.
 * - Where paths may meet, code is kept as a version: one for each context, up to a limit. */
#ifndef TALLY_NATIVE_FRAGMENT_H
#define TALLY_NATIVE_FRAGMENT_H

#include "native/rehearsal.h"
#include "native/stubs.h"

enum exit_kind {
    EXIT_SLOW,   /* the interpreter must do the instruction, or is about to find that it cannot */
    EXIT_GUESS,  /* other code might do it */
    EXIT_PAUSE,  /* the compiler stopped here, for want of room or of samples */
    EXIT_BRANCH, /* there is no code yet for what comes next */
};

struct exit {
    const uint16_t *pc;
    uint32_t jump; /* the end of the only one that leads here, from the start of the cache */
    uint8_t kind;
    uint8_t guesses;        /* that have been wrong at this instruction */
    uint8_t count;          /* of times taken */
    struct context context; /* cut short, and so last */
};

struct version {
    struct version *next;
    const void *code;
    struct context context; /* the same */
};

/* An R, I, K or N operand, or a number that an instruction implies. */
struct operand {
    enum { OPERAND_SLOT, OPERAND_FIXED, OPERAND_MOVING } form;
    size_t slot;
    value sample;          /* for all but a slot, the value itself */
    const value *constant; /* where the collector keeps one that moves */
};

struct fragment {
    struct vm *vm;
    struct cache *cache;
    const struct stubs *stubs;
    struct chunk *chunk;
    struct assembler *hot, *cold; /* the chunk's */

    const struct code *code;
    const uint16_t *pc;   /* the instruction in hand, */
    const uint16_t *next; /* and the one to compile after it; NULL ends the fragment */
    struct instruction instruction;
    unsigned guesses; /* that have been wrong at it */
    bool falls_back;  /* it is arithmetic that has no fast path for its samples */
    bool has_joined;  /* it has ended with fragment_join */
    size_t instruction_count;

    const uint16_t *live_pc; /* the latest place to be asked about, or NULL, */
    uint64_t live;           /* and the answer */

    struct context context;
    unsigned busy_homes, busy_flonum_homes; /* a bit for each that holds one of its operands */
    value record_types[SLOTS];              /* 0, or what a slot has been checked to be */
    const struct exit *slow_exit;           /* the latest, which may do again, */
    const void *slow_exit_code;             /* and its code */
    struct rehearsal rehearsal;
};

/* fragment.c */

/* Compiles from vm->instruction, for the table or for EXIT, which has just been taken. F has only
 * its first three fields. Returns NULL if it cannot just now; EXIT may then be gone. Sets
 * *IS_REFUSED if the system would not change a page's protection: no code may then be run. */
const void *fragment_compile(struct fragment *f, const struct exit *exit, bool *is_refused);

/* Takes an exit to the instruction in hand if CONDITION holds. */
void exit_if(struct fragment *f, enum condition condition, enum exit_kind kind);

/* The same, for a slow one that must first undo a change: UNDO of REG and IMMEDIATE. */
void exit_undoing(struct fragment *f, enum condition condition, enum operation undo, enum reg reg,
                  int64_t immediate);

/* Jumps to the code for PC, of CODE, if CONDITION holds; or calls it. PC may have none yet. CODE is
 * the fragment's own, or has passed cache_may_link. */
void fragment_branch(struct fragment *f, enum condition condition, const struct code *code,
                     const uint16_t *pc);
void fragment_call(struct fragment *f, const struct code *code, const uint16_t *pc);

/* Goes on at PC, which other paths may reach too. */
void fragment_join(struct fragment *f, const uint16_t *pc);

/* As liveness_before. What one instruction leaves is usually what the next one starts with. */
uint64_t fragment_live_before(struct fragment *f, const struct code *code, const uint16_t *pc);

static inline uint64_t fragment_live_after(struct fragment *f) {
    return f->instruction.row->flags & FINAL ? 0
                                             : fragment_live_before(f, f->code, f->instruction.end);
}

/* The opcode in hand, with any UNLESS as its IF. */
static inline enum opcode fragment_test_opcode(const struct fragment *f) {
    return f->instruction.opcode - ((f->instruction.row->flags & NEGATED) != 0);
}

/* slots.c. All of these may use RAX and change the flags, unless they say otherwise. */

struct operand operand_at(const struct fragment *f, size_t index);
struct operand operand_in_slot(const struct fragment *f, size_t slot);
enum kind operand_kind(const struct fragment *f, struct operand operand);

/* Whether its sample is something to go by. */
bool operand_is_sampled(const struct fragment *f, struct operand operand);

static inline struct operand operand_fixed(value v) {
    return (struct operand){.form = OPERAND_FIXED, .sample = v};
}

/* A W, D, N, A or B operand. */
static inline size_t number_at(const struct fragment *f, size_t index) {
    return *f->instruction.operands[index];
}

/* Whether OPERAND can be an instruction's immediate. */
static inline bool operand_is_small(struct operand operand) {
    return operand.form == OPERAND_FIXED && fits_32_bits((int64_t)operand.sample);
}

/* A word of data near the code. A guest's wide constants go there, and never into code. */
struct place pool_word(struct fragment *f, uint64_t bits);

/* A register with OPERAND in it, which must not be changed: its home, or RCX if it has none or an
 * earlier operand is there. It is good until the instruction's result is set. Does not use RAX. */
enum reg operand_load(struct fragment *f, struct operand operand);

/* The same, but this brings nothing home, and uses only SPARE. */
enum reg operand_peek(struct fragment *f, struct operand operand, enum reg spare);

/* Uses only SPARE. */
void operand_store(struct fragment *f, struct operand operand, struct place place, enum reg spare);

/* The same for a flonum, as a double. */
enum reg operand_decode(struct fragment *f, struct operand operand, enum reg spare);

/* Sets the flags as A - B would. May use RCX. */
void operands_compare(struct fragment *f, struct operand a, struct operand b);

/* Of a header. */
#define HEADER_TYPE_BYTE 1

/* Sets the zero flag if REG, which is not RAX, holds a KIND. */
void test_kind(struct fragment *f, enum reg reg, enum kind kind);
void test_tag(struct fragment *f, enum reg reg, enum tag tag);
void test_type(struct fragment *f, enum reg reg, enum type type);

/* Takes an exit unless OPERAND is a KIND. May use RCX. */
void operand_expect(struct fragment *f, struct operand operand, enum kind kind,
                    enum exit_kind exit_kind);
void operand_learn(struct fragment *f, struct operand operand, enum kind kind);

/* A register in which to work out SLOT's new value, while exits may still be taken. */
enum reg slot_workplace(struct fragment *f, size_t slot);

/* SLOT is now a KIND, and the caller puts it in the home that this returns. No exit may follow.
 * The operands are still in their registers, and slot_set leaves RAX alone too. */
enum reg slot_set(struct fragment *f, size_t slot, enum kind kind);
enum reg slot_set_decoded(struct fragment *f, size_t slot);

/* As slot_set, when the slots that are still needed are exactly those that the context has. */
enum reg slot_overwrite(struct fragment *f, size_t slot, enum kind kind);

/* Gives the frame SLOT's value, if it lacks it. */
void slot_spill(struct fragment *f, size_t slot);

/* Moves values until the context is TO, which is fit for it. */
void context_become(struct fragment *f, const struct context *to);

#endif
