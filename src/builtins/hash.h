/* hash.h: hashes that are the same for objects that are equal?.
 * - A hash depends only on the tree that its key unfolds to, so equal rings agree.
 * - None depends on an address, and none recurses. Each counts its work. */
#ifndef TALLY_BUILTINS_HASH_H
#define TALLY_BUILTINS_HASH_H

#include "vm/vm.h"

struct quick_hash {
    uint64_t bits;
    bool is_thorough; /* hash_thoroughly would give the same */
};

/* Looks at the first thousand or so words of KEY, and at only the type of an object that is
 * compared by identity. Does not collect. */
struct quick_hash hash_quickly(struct vm *vm, value key);

/* Looks at all of KEY unless it is circular or has millions of parts, and tells objects apart by
 * their numbers in NUMBERING, as for identity_number. False if refused memory. May collect. */
bool hash_thoroughly(struct vm *vm, value numbering, value key, uint64_t *bits);

#endif
