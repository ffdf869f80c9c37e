/* sequence.h: copying, which is the same for vectors and bytevectors. Each function does all of a
 * primitive's work, in pieces. */
#ifndef TALLY_BUILTINS_SEQUENCE_H
#define TALLY_BUILTINS_SEQUENCE_H

#include "builtins/arguments.h"
#include "vm/piece.h"

/* The state of a primitive that fills a new object from its start. */
struct making {
    value made;
    size_t done;
};

/* A new sequence of that RANGE of the rooted *SOURCE. */
value sequence_copy(struct vm *vm, const value *source, struct range range);

/* (copy! to at from [start end]), where TO is mutable and FROM is of its type. */
value sequence_copy_into(struct vm *vm, const value *args, size_t count);

/* A new sequence of the elements of each of ARGS, which it checks to be of TYPE. */
value sequence_append(struct vm *vm, enum type type, const value *args, size_t count);

#endif
