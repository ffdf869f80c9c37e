/* equivalence.h: eqv? and equal? (R7RS 6.1).
 * - Nothing here collects, recurses or depends on an address.
 * - Comparing burns fuel, a unit to a word. When the fuel or the fixed stack runs out there is no
 *   answer, and the caller hands the question to Scheme, where it can be preempted.
 * - A record is equal? only to itself, unless its type has an equality. If that is #t, records of
 * the type are compared field by field. If it is a procedure, which must be a built-in, Scheme asks
 *   that, and a hash sees only the first field. */
#ifndef TALLY_BUILTINS_EQUIVALENCE_H
#define TALLY_BUILTINS_EQUIVALENCE_H

#include "vm/vm.h"

#define EQUIVALENCE_FUEL (2 * (int64_t)VM_PIECE_WORK)

enum equality { EQUALITY_DIFFERENT, EQUALITY_SAME, EQUALITY_UNKNOWN };

/* Whether only V itself is eqv? to V. */
static inline bool eqv_is_identity(value v) {
    if (!has_tag(v, TAG_OBJECT))
        return true;
    enum type type = object_type(v);
    return type != TYPE_FLONUM && type != TYPE_BIGNUM && type != TYPE_RATIO && type != TYPE_COMPLEX;
}

/* #f if V is no record. */
static inline value record_equality(value v) {
    return has_tag(v, TAG_RECORD) ? as_record_type(as_record(v)->type)->equality : VALUE_FALSE;
}

/* Whether only V itself is equal? to V. */
static inline bool equal_is_identity(value v) {
    if (!has_tag(v, TAG_OBJECT))
        return !is_pair(v) && !is_vector(v) && record_equality(v) == VALUE_FALSE;
    enum type type = object_type(v);
    return type != TYPE_STRING && type != TYPE_BYTEVECTOR && type != TYPE_BOX && eqv_is_identity(v);
}

/* The parts that equal? looks at, which lie side by side. `first` is NULL for any other object. */
static inline struct slots equal_parts(value v) {
    if (is_pair(v))
        return (struct slots){&as_pair(v)->car, 2};
    if (is_vector(v))
        return (struct slots){as_vector(v)->items, object_length(v)};
    if (has_type(v, TYPE_BOX))
        return (struct slots){&as_box(v)->content, 1};
    value equality = record_equality(v);
    if (equality != VALUE_FALSE)
        return (struct slots){as_record(v)->fields, equality == VALUE_TRUE ? object_length(v) : 1};
    return (struct slots){NULL, 0};
}

/* Takes its work from *FUEL and counts it. While any fuel is left, a number gets an answer,
 * whatever its size. A long string or bytevector gets none. */
enum equality equal_compare(struct vm *vm, value a, value b, int64_t *fuel);

/* The fuel that it takes to look at all of NUMBER. */
size_t equal_number_words(value number);

#endif
