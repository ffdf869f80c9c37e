/* hash.h: hashes that are the same for objects that are equal?.
 * - A hash depends only on the tree that its key unfolds to, so equal rings agree.
 * - None depends on an address, and none recurses. Each counts its work. */
#ifndef TALLY_BUILTINS_HASH_H
#define TALLY_BUILTINS_HASH_H

#include "vm/piece.h"

struct quick_hash {
    uint64_t bits;
    bool is_thorough; /* hash_thoroughly would give the same */
};

/* Looks at the first thousand or so words of KEY, and at only the type of an object that is
 * compared by identity. Does not collect. */
struct quick_hash hash_quickly(struct vm *vm, value key);

/* The hash of a string or a bytevector, so far. */
struct text_hash {
    size_t done;
    uint64_t low, high; /* of the characters' low bytes, and of those that are wide */
};

/* A walk over a key in preorder, which goes on from piece to piece. Starts as zero. */
struct hash_walk {
    value part, container; /* what it is hashing, and what that is in */
    value stack;           /* the containers that it will go back to */
    value mark;            /* one that it is inside, to find a cycle by Brent's method */
    size_t next, count;    /* of the container's parts */
    size_t depth, mark_depth, containers;
    int64_t fuel;
    struct text_hash text;
    uint64_t bits;
    bool has_begun, wants_prefix;
};
#define HASH_WALK_VALUES 4

enum hash_end { HASH_DONE, HASH_UNFINISHED, HASH_REFUSED };

/* Looks at all of KEY unless it is circular or has millions of parts, and tells objects apart by
 * their numbers: the root TABLE's, or the running thread's if that is NULL. WALK is rooted. May
 * collect. */
enum hash_end hash_thoroughly(struct piece *piece, struct hash_walk *walk, const value *table,
                              value key);

/* What a primitive returns for an END that is not HASH_DONE. */
static inline value hash_unfinished(const struct piece *piece, enum hash_end end) {
    return end == HASH_UNFINISHED ? piece_next(piece) : VALUE_FAILURE;
}

#endif
