/* native.h: the native tier, which compiles hot bytecode to x86-64 code. Nothing else need know of
 * it: frames, steps and allocation are exactly the interpreter's, and its code is only a cache.
 *
 *     native.c      decides what is hot, and goes in and out of native code
 *     cache.h       where the code lives
 *     stubs.h       its conventions
 *     fragment.h    the compiler, with context.h and rehearsal.h
 *     select.h      its choice of instructions
 *     x64.h         their encoding */
#ifndef TALLY_NATIVE_NATIVE_H
#define TALLY_NATIVE_NATIVE_H

#include "vm/vm.h"

/* Gives VM the tier, on a machine that has one. Its cache may grow to MOST_BYTES. Takes no memory
 * to speak of until something is hot. False if the system refuses even that. */
bool native_init(struct vm *vm, size_t most_bytes);
void native_destroy(struct vm *vm);

/* Whether hot code is compiled. It stops being so if the system refuses executable memory. */
bool native_is_on(const struct vm *vm);
void native_set(struct vm *vm, bool is_on);

#endif
