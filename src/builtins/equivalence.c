#include "builtins/equivalence.h"

#include "builtins/arguments.h"
#include "builtins/number/number.h"
#include "builtins/string.h"
#include "vm/piece.h"

#include <stdlib.h>

#define STACK_DEPTH 128
/* A longer string or bytevector is compared in pieces. */
#define LEAF_MOST_LENGTH (VM_PIECE_WORK * sizeof(value))

static size_t integer_words(value v) {
    return has_type(v, TYPE_BIGNUM) ? (size_t)llabs(as_bignum(v)->size) : 1;
}

/* Ratios and complex numbers are each two other numbers. */
static value number_part(value number, size_t which) {
    return object_slots(value_address(number)).first[which];
}

static size_t real_words(value v) {
    return has_type(v, TYPE_RATIO)
               ? integer_words(number_part(v, 0)) + integer_words(number_part(v, 1))
               : integer_words(v);
}

size_t equal_number_words(value number) {
    return has_type(number, TYPE_COMPLEX)
               ? real_words(number_part(number, 0)) + real_words(number_part(number, 1))
               : real_words(number);
}

static enum equality equality_of(bool is_same) {
    return is_same ? EQUALITY_SAME : EQUALITY_DIFFERENT;
}

/* For two objects that are not eq?, of which A holds no others that equal? looks at. */
static enum equality compare_leaves(value a, value b, int64_t *fuel) {
    if (!has_tag(a, TAG_OBJECT) || !has_type(b, object_type(a)))
        return EQUALITY_DIFFERENT;
    bool are_strings = object_type(a) == TYPE_STRING;
    if (are_strings || object_type(a) == TYPE_BYTEVECTOR) {
        size_t length = are_strings ? string_length(a) : object_length(a);
        if (length != (are_strings ? string_length(b) : object_length(b)))
            return EQUALITY_DIFFERENT;
        if (length > LEAF_MOST_LENGTH)
            return EQUALITY_UNKNOWN;
        *fuel -= (int64_t)(length / sizeof(value));
        return equality_of(
            are_strings ? string_compare(a, b) == ORDERING_SAME
                        : memcmp(as_bytevector(a)->bytes, as_bytevector(b)->bytes, length) == 0);
    }
    if (eqv_is_identity(a))
        return EQUALITY_DIFFERENT;
    *fuel -= (int64_t)equal_number_words(a);
    return equality_of(number_eqv(a, b));
}

/* For two objects that have parts. */
static inline bool same_container(value a, value b) {
    if (has_tag(a, TAG_RECORD))
        return is_record_of(b, as_record(a)->type);
    return is_pair(a) == is_pair(b) && is_vector(a) == is_vector(b) && !has_tag(b, TAG_RECORD);
}

struct comparison {
    const value *a, *b;
    size_t left;
};

static inline enum equality compare(value first, value second, int64_t *restrict fuel) {
    struct comparison stack[STACK_DEPTH];
    size_t depth = 0;
    struct comparison now = {&first, &second, 1};
    for (;;) {
        if (now.left == 0) {
            if (depth == 0)
                return EQUALITY_SAME;
            now = stack[--depth];
        }
        if (--*fuel < 0)
            return EQUALITY_UNKNOWN;
        value a = *now.a++, b = *now.b++;
        now.left--;
        /* Lists of symbols and small numbers need no stack. */
        for (; a != b && is_pair(a) && is_pair(b) && car(a) == car(b) && *fuel > 1; *fuel -= 2) {
            a = cdr(a);
            b = cdr(b);
        }
        if (a == b)
            continue;
        struct slots parts = equal_parts(a);
        if (parts.first == NULL) {
            enum equality equality = compare_leaves(a, b, fuel);
            if (equality != EQUALITY_SAME)
                return equality;
            continue;
        }
        struct slots others = equal_parts(b);
        if (others.first == NULL || others.count != parts.count || !same_container(a, b))
            return EQUALITY_DIFFERENT;
        if (UNLIKELY(is_pointer(record_equality(a))))
            return EQUALITY_UNKNOWN;
        if (now.left > 0) {
            if (depth == STACK_DEPTH)
                return EQUALITY_UNKNOWN;
            stack[depth++] = now;
        }
        now = (struct comparison){parts.first, others.first, parts.count};
    }
}

enum equality equal_compare(struct vm *vm, value a, value b, int64_t *fuel) {
    NO_COLLECTION(&vm->heap);
    int64_t before = *fuel;
    enum equality equality = compare(a, b, fuel);
    size_t words = (size_t)(before - *fuel);
    if (words >= VM_STEP_WORK) {
        vm_count_work(vm, words);
        vm_count_scattered(vm, words / 2);
    }
    return equality;
}

PRIMITIVE(prim_is_eq, "eq?", ARITY(2, 2), CAP_NONE,
          "(eq? a b) Whether A and B are the very same object.") {
    return boolean_of(args[0] == args[1]);
}

PRIMITIVE(prim_is_eqv, "eqv?", ARITY(2, 2), CAP_NONE,
          "(eqv? a b) Whether A and B are the same object, or the same number.") {
    if (args[0] == args[1] || eqv_is_identity(args[0]))
        return boolean_of(args[0] == args[1]);
    int64_t fuel = EQUIVALENCE_FUEL;
    return boolean_of(equal_compare(vm, args[0], args[1], &fuel) == EQUALITY_SAME);
}

static bool same_elements(value a, value b, size_t start, size_t end) {
    if (has_type(a, TYPE_BYTEVECTOR))
        return memcmp(as_bytevector(a)->bytes + start, as_bytevector(b)->bytes + start,
                      end - start) == 0;
    if (!string_is_wide(a) && !string_is_wide(b))
        return memcmp(as_string(a)->narrow + start, as_string(b)->narrow + start, end - start) == 0;
    while (start < end && string_char(a, start) == string_char(b, start))
        start++;
    return start == end;
}

/* For two strings or two bytevectors, of the same length. */
static value long_leaves_equal(struct vm *vm, value a, value b) {
    size_t done = 0;
    PIECE(done, 0);
    size_t length = has_type(a, TYPE_STRING) ? string_length(a) : object_length(a);
    size_t end = piece_reach_by(&piece, done, length, sizeof(value));
    if (!same_elements(a, b, done, end))
        return VALUE_FALSE;
    done = end;
    return done < length ? piece_next(&piece) : VALUE_TRUE;
}

PRIMITIVE(prim_is_equal, "equal?", TAIL_ARITY(2, 2), CAP_NONE,
          "(equal? a b) Whether A and B have the same contents, however deep or circular.") {
    if (args[0] == args[1] || equal_is_identity(args[0]))
        return boolean_of(args[0] == args[1]);
    int64_t fuel = EQUIVALENCE_FUEL;
    enum equality equality = equal_compare(vm, args[0], args[1], &fuel);
    if (equality != EQUALITY_UNKNOWN)
        return boolean_of(equality == EQUALITY_SAME);
    return equal_parts(args[0]).first == NULL ? long_leaves_equal(vm, args[0], args[1])
                                              : vm_tail_call(vm, vm_hook(vm, HOOK_EQUAL), args, 2);
}
