/* context.h: what the compiler knows of a frame at one point: the type of each slot, and where its
 * value is. A slot is what the bytecode calls a register.
 * - Each slot has a home among the processor's registers, and one among its flonum registers,
 *   which it shares with others. So contexts differ only in who is at home, and nothing is ever
 *   shuffled to get from one to another.
 * - A slot that is not dirty has its value in the frame, if it is live. */
#ifndef TALLY_NATIVE_CONTEXT_H
#define TALLY_NATIVE_CONTEXT_H

#include "native/x64.h"
#include "vm/opcodes.h"

/* An instruction that names any further slot is left to the interpreter. */
#define SLOTS 64
#define HOMES 8
#define FLONUM_HOMES 14

/* These hold their part of the machine throughout. RAX, RCX and RDX are for anyone. */
#define FRAME RBX
#define STEPS R13
#define VM R14
#define FREE R15
#define FLONUM_SPARE ((enum reg)14)
#define FLONUM_WORK ((enum reg)15)

#define WORD ((intptr_t)sizeof(value))
#define VM_FIELD(field) at(VM, offsetof(struct vm, field))

static inline enum reg home_of(size_t slot) {
    static const uint8_t homes[HOMES] = {RBP, RSI, RDI, R8, R9, R10, R11, R12};
    return (enum reg)homes[slot % HOMES];
}

static inline enum reg flonum_home_of(size_t slot) {
    return (enum reg)(slot % FLONUM_HOMES);
}

static inline struct place frame_slot(ptrdiff_t slot) {
    return at(FRAME, slot * WORD);
}

/* The types that are worth knowing. They do not overlap, and an object never changes its own. */
enum kind {
    KIND_ANY,
    KIND_FIXNUM,
    KIND_FLONUM, /* an immediate one */
    KIND_CHAR,
    KIND_PAIR, /* this and the rest are pointers */
    KIND_VECTOR,
    KIND_PROCEDURE,
    KIND_RECORD,
    KIND_STRING,
    KIND_BYTEVECTOR,
    KIND_BOX,
    KIND_SYMBOL,
};

enum kind kind_of(value v);

/* A slot's state is its kind and these. */
enum slot_flag {
    SLOT_KIND = 0xf,
    SLOT_AT_HOME = 1 << 4,
    SLOT_DECODED = 1 << 5, /* it is a double in its flonum home */
    SLOT_DIRTY = 1 << 6,   /* the frame does not have it */
    SLOT_PLACES = SLOT_AT_HOME | SLOT_DECODED,
};

struct context {
    uint8_t count; /* the state of any later slot is 0 */
    uint8_t slots[SLOTS];
};

/* A copy needs only this much of it. */
static inline size_t context_bytes(const struct context *context) {
    return offsetof(struct context, slots) + context->count;
}

static inline unsigned context_state(const struct context *context, size_t slot) {
    return slot < context->count ? context->slots[slot] : 0;
}

static inline enum kind context_kind(const struct context *context, size_t slot) {
    return (enum kind)(context_state(context, slot) & SLOT_KIND);
}

void context_set(struct context *context, size_t slot, unsigned state);

/* Forgets the slots that are not in LIVE, which has a bit for each. */
void context_prune(struct context *context, uint64_t live);

/* How a call with COUNT arguments hands them over when it does not know the callee: the first ones
 * are at home. Any other entry from the table finds everything in the frame. */
struct context context_of_entry(size_t count);

/* What it would cost to go from one context to another, or CONTEXT_UNFIT if TO takes for granted
 * what FROM does not know. Losing a kind costs more than any amount of moving. */
#define CONTEXT_LOSS 256U
#define CONTEXT_UNFIT UINT32_MAX
unsigned context_distance(const struct context *from, const struct context *to);

/* The slots that are needed from the instruction at PC on, and perhaps more. */
uint64_t liveness_before(const struct code *code, const uint16_t *pc);

/* Exactly those that the site of the instruction at PC keeps. */
uint64_t liveness_of_site(const struct code *code, const uint16_t *pc);

#endif
