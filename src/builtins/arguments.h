/* arguments.h: checks that primitives on sequences share. Like EXPECT, each macro returns an error
 * from the enclosing function when its check fails. */
#ifndef TALLY_BUILTINS_ARGUMENTS_H
#define TALLY_BUILTINS_ARGUMENTS_H

#include "vm/error.h"

/* A negative fixnum comes out larger than any length. */
static inline size_t index_value(value index) {
    return (size_t)fixnum_value(index);
}

static inline bool is_index_below(value index, size_t limit) {
    return is_fixnum(index) && index_value(index) < limit;
}

static inline bool is_length(value v) {
    return is_fixnum(v) ? fixnum_value(v) >= 0 : has_type(v, TYPE_BIGNUM) && as_bignum(v)->size > 0;
}

/* A bignum comes out as more than can be allocated. */
static inline size_t length_value(value length) {
    return is_fixnum(length) ? index_value(length) : (size_t)FIXNUM_MAX;
}

/* A sum of lengths that cannot wrap around. */
static inline size_t length_add(size_t total, size_t more) {
    return total > OBJECT_MAX_LENGTH ? total : total + more;
}

struct range {
    size_t start, end;
};

static inline size_t range_length(struct range range) {
    return range.end - range.start;
}

/* Sets *RESULT to INDEX, which must be from LEAST to MOST. False if it has raised an error. */
static inline bool arguments_index(struct vm *vm, value index, size_t least, size_t most,
                                   size_t *result) {
    if (UNLIKELY(!is_index_below(index, most + 1) || index_value(index) < least)) {
        error_bad_index(vm, index, least, most + 1);
        return false;
    }
    *result = index_value(index);
    return true;
}

/* The same for the optional start and end at args[FIRST], within LENGTH. */
static inline bool arguments_range(struct vm *vm, const value *args, size_t count, size_t first,
                                   size_t length, struct range *range) {
    *range = (struct range){0, length};
    if (count > first && !arguments_index(vm, args[first], 0, length, &range->start))
        return false;
    return count <= first + 1 ||
           arguments_index(vm, args[first + 1], range->start, length, &range->end);
}

/* For (copy! to at from [start end]), given the lengths of TO and FROM. */
bool arguments_copy_range(struct vm *vm, const value *args, size_t count, size_t to_length,
                          size_t from_length, struct range *range);

#define EXPECT_LENGTH(v) EXPECT(is_length(v), "an exact non-negative integer", v)

#define EXPECT_INDEX(index, limit)                       \
    do {                                                 \
        if (UNLIKELY(!is_index_below(index, limit)))     \
            return error_bad_index(vm, index, 0, limit); \
    } while (0)

#define EXPECT_MUTABLE(object)                     \
    do {                                           \
        if (UNLIKELY(object_is_immutable(object))) \
            return error_immutable(vm, object);    \
    } while (0)

/* Declares NAME as the range that a primitive's arguments give from FIRST on. */
#define EXPECT_RANGE(name, first, length)                          \
    struct range name;                                             \
    if (!arguments_range(vm, args, count, first, length, &(name))) \
    return VALUE_FAILURE

#define EXPECT_CHAR(v) EXPECT(is_char(v), "a character", v)
#define EXPECT_STRING(v) EXPECT(has_type(v, TYPE_STRING), "a string", v)
#define EXPECT_VECTOR(v) EXPECT(is_vector(v), "a vector", v)
#define EXPECT_BYTEVECTOR(v) EXPECT(has_type(v, TYPE_BYTEVECTOR), "a bytevector", v)
#define EXPECT_PROCEDURE(v) EXPECT(has_tag(v, TAG_CLOSURE), "a procedure", v)

/* The results of a comparison that a predicate such as char<=? accepts. */
enum ordering { ORDERING_LESS = 1, ORDERING_SAME = 2, ORDERING_GREATER = 4 };

static inline enum ordering ordering_of(size_t a, size_t b) {
    return a < b ? ORDERING_LESS : a == b ? ORDERING_SAME : ORDERING_GREATER;
}

#endif
