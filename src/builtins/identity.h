/* identity.h: numbers that stand for objects' identities in hashes, as their addresses cannot.
 * - An object gets its number when one is first asked for, and has it in every sandbox for life.
 * - Each sandbox counts for itself, so the numbers of its own objects repeat from run to run. Two
 *   objects may therefore have the same one.
 * - The numbers are in a weak table of the root custodian's. Whoever causes an entry pays for it by
 *   keeping a duplicate in a weak table of its own. */
#ifndef TALLY_BUILTINS_IDENTITY_H
#define TALLY_BUILTINS_IDENTITY_H

#include "vm/vm.h"

/* A fixnum for OBJECT, which is a pointer; or VALUE_FAILURE. Counts no work, as someone else may
 * have done it. May collect. */
value identity_number(struct vm *vm, value object);

#endif
