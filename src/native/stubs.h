/* stubs.h: the routines by which native code is entered, is left, finds other code and calls C.
 * - Frames hold the bytecode's return addresses, as ever. A native call also pushes its own on the
 *   C stack, so that the processor predicts the return. Those are only a short cut: leaving throws
 *   them away, and a return that finds none looks its frame's address up in the table.
 * - A procedure returns its result in RAX, with FRAME still its own. */
#ifndef TALLY_NATIVE_STUBS_H
#define TALLY_NATIVE_STUBS_H

#include "native/cache.h"
#include "native/context.h"

/* Native code leaves when its frames have grown by a window's bytes. A frame is at least two words,
 * so that bounds its use of the C stack to half as much. */
#define LEAST_WINDOW_BYTES ((size_t)8192)
#define MOST_WINDOW_BYTES ((size_t)1 << 20)

/* Why native code has left, unless it gives a struct exit. */
enum departure {
    LEFT_TO_GO_ON,  /* there is no code for vm->instruction */
    LEFT_TO_RETURN, /* nor for where vm->frame is to return homes[0] */
    LEFT_TO_SIGNAL, /* the primitive in vm->frame has failed */
    DEPARTURES
};

/* It is near the code. */
struct stub_data {
    value homes[HOMES]; /* as they were at the latest exit */
    double flonum_homes[FLONUM_HOMES];
    void *c_stack; /* as it was at the innermost entry */
    size_t window_bytes;
    uint64_t flonum_bias, flonum_exponent_unit, flonum_exponent_bits;
};

struct stubs {
    struct stub_data *data;
    /* Runs CODE with the homes loaded from HOMES. Returns a departure or a struct exit. */
    uintptr_t (*enter)(struct vm *vm, const void *code, const value *homes);

    const void *exit;        /* EAX is how far the struct exit is from the start of the cache */
    const void *dispatch;    /* goes to the procedure whose first instruction is at RDX */
    const void *primitive;   /* calls the primitive at RAX with EDX arguments, in FRAME */
    const void *resume;      /* the same for a continuation, */
    const void *tail_caller; /* and for a primitive that ends in a call */
    /* stack_freeze_singly of FRAME, which is then the first. Keeps two homes, and drops the
     * addresses on the C stack. */
    const void *freeze;
    /* vm_call_fallback of ESI and EDX, for the instruction at RAX. If ECX is 1, it tries the fast
     * path first, since the primitive may count steps where that would not. */
    const void *fallback;
    /* heap_store_slowly of RDX at RAX, in the object in RCX. They keep the homes, and the second
     * the flonum homes too. */
    const void *store, *store_among_flonums;
};

/* Fills CACHE's page of stubs. */
void stubs_generate(struct stubs *stubs, struct cache *cache);

/* barrier.c. Writes the common cases, as a `store` stub that leaves the rest to the one at SLOW. */
const void *write_barrier(struct assembler *a, const void *slow);

/* apply.c. Writes the `tail_caller` stub, which leaves what is unusual to another. */
const void *write_applying(struct assembler *a, const void *unusual, const void *dispatch);

/* continuations.c. Writes all of the `resume` stub but the return of RAX from FRAME. */
void write_resuming(struct assembler *a, const void *unusual);

#endif
