/* identity.h: numbers that stand for objects' identities in hashes, as their addresses cannot.
 * - A numbering is a charged box of a weak table. An object gets its number there when one is first
 *   asked for, and keeps it for life.
 * - The host and each sandbox have their own, so no guest sets a number for anyone else, or adds to
 *   another's table. A sandbox takes over a number that its host has given already.
 * - A hash table keeps the numbering that it first used, so it works for whoever is handed it. */
#ifndef TALLY_BUILTINS_IDENTITY_H
#define TALLY_BUILTINS_IDENTITY_H

#include "vm/vm.h"

/* These may collect, and return VALUE_FAILURE if refused. They count no work, as someone else may
 * have done it. */

/* The running thread's numbering. */
value identity_numbering(struct vm *vm);

/* The numbering of the hash table in the root TABLE. */
value identity_numbering_of(struct vm *vm, const value *table);

/* A fixnum for OBJECT, which is a pointer. NUMBERING is #f for the running thread's. */
value identity_number(struct vm *vm, value numbering, value object);

#endif
