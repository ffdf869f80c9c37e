#include "builtins/equivalence.h"

#include "builtins/arguments.h"
#include "builtins/number/number.h"
#include "builtins/string.h"
#include "vm/piece.h"

#include <stdlib.h>

#define STACK_DEPTH 256
/* The parts that equal? looks at, besides its arguments' own, before it thinks of sharing. */
#define FIRST_ALLOWANCE 2048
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

/* For two strings or two bytevectors. */
ALWAYS_INLINE bool same_elements(value a, value b, size_t start, size_t end) {
    if (object_type(a) == TYPE_BYTEVECTOR)
        return bytes_compare(as_bytevector(a)->bytes + start, as_bytevector(b)->bytes + start,
                             end - start) == 0;
    if (!string_is_wide(a) && !string_is_wide(b))
        return bytes_compare(as_string(a)->narrow + start, as_string(b)->narrow + start,
                             end - start) == 0;
    while (start < end && string_char(a, start) == string_char(b, start))
        start++;
    return start == end;
}

/* For two objects that are not eq?, of which A holds no others that equal? looks at. */
ALWAYS_INLINE enum equality compare_leaves(value a, value b, int64_t *fuel) {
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
        return equality_of(same_elements(a, b, 0, length));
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

/* Something that remains to be compared. On the heap it is a vector of these and of the next such
 * vector, or () if there is none. */
struct pending {
    value a, b;
    /* A fixnum: their parts, from that one on. #f: the two themselves. #t: the same, but they have
     * one type and size, and are for Scheme to look at. */
    value next;
};
#define PENDING_VALUES (sizeof(struct pending) / sizeof(value))

struct comparison {
    struct pending *stack, *top; /* past STACK_DEPTH, it has room for where the comparison stops */
    int64_t fuel;
    int64_t allowance; /* how many more parts the objects that it goes into may have */
};

/* Whether the comparison may go into two objects that have COUNT parts each. */
ALWAYS_INLINE bool enter(struct comparison *c, size_t count) {
    if (UNLIKELY(c->allowance < (int64_t)count || c->top == c->stack + STACK_DEPTH))
        return false;
    c->allowance -= (int64_t)count;
    return true;
}

/* Compares A and B, but for what it leaves on the stack. */
ALWAYS_INLINE enum equality descend(struct comparison *c, value a, value b) {
    while (a != b && is_pair(a) && is_pair(b) && enter(c, 2)) {
        c->fuel -= 2;
        if (car(a) == car(b)) {
            a = cdr(a);
            b = cdr(b);
            continue;
        }
        if (cdr(a) != cdr(b))
            *c->top++ = (struct pending){cdr(a), cdr(b), VALUE_FALSE};
        a = car(a);
        b = car(b);
    }
    if (a == b)
        return EQUALITY_SAME;
    struct slots parts = equal_parts(a);
    if (parts.first == NULL) {
        enum equality equality = compare_leaves(a, b, &c->fuel);
        if (equality != EQUALITY_UNKNOWN)
            return equality;
    } else {
        struct slots others = equal_parts(b);
        if (others.first == NULL || others.count != parts.count || !same_container(a, b))
            return EQUALITY_DIFFERENT;
        if (parts.count == 0)
            return EQUALITY_SAME;
        if (!is_pointer(record_equality(a)) && enter(c, parts.count)) {
            *c->top++ = (struct pending){a, b, fixnum_of(0)};
            return EQUALITY_SAME;
        }
    }
    *c->top++ = (struct pending){a, b, VALUE_TRUE};
    return EQUALITY_UNKNOWN;
}

/* Takes the next two values off the stack. It passes over parts that are the very same. */
ALWAYS_INLINE void take_next(struct comparison *c, value *a, value *b) {
    struct pending *pending = --c->top;
    c->fuel--;
    *a = pending->a;
    *b = pending->b;
    if (pending->next == VALUE_FALSE)
        return;
    struct slots parts = equal_parts(*a);
    const value *others = equal_parts(*b).first;
    if (parts.first == NULL || others == NULL)
        __builtin_unreachable(); /* only two containers are left with a next part */
    size_t start = index_value(pending->next), at = start;
    size_t last = size_min(parts.count - 1, start + (size_t)c->fuel);
    while (at < last && parts.first[at] == others[at])
        at++;
    c->fuel -= (int64_t)(at - start);
    pending->next = fixnum_of((int64_t)at + 1);
    c->top += at + 1 < parts.count;
    *a = parts.first[at];
    *b = others[at];
}

/* Compares A and B, and then works through the stack. If there is no answer, what is left of that
 * says how to go on. */
ALWAYS_INLINE enum equality compare(struct comparison *c, value a, value b) {
    for (;; take_next(c, &a, &b)) {
        enum equality equality = descend(c, a, b);
        if (equality != EQUALITY_SAME || c->top == c->stack)
            return equality;
        if (UNLIKELY(c->fuel <= 0))
            return EQUALITY_UNKNOWN;
    }
}

static void count_words(struct vm *vm, int64_t words) {
    if (words >= VM_STEP_WORK) {
        vm_count_work(vm, (size_t)words);
        vm_count_scattered(vm, (size_t)words / 2);
    }
}

static __attribute__((noinline)) enum equality compare_containers(value a, value b, int64_t *fuel) {
    struct pending stack[STACK_DEPTH + 1];
    struct comparison c = {stack, stack, *fuel, *fuel};
    enum equality equality = compare(&c, a, b);
    *fuel = c.fuel;
    return equality;
}

enum equality equal_compare(struct vm *vm, value a, value b, int64_t *fuel) {
    NO_COLLECTION(&vm->heap);
    int64_t before = *fuel;
    enum equality equality = --*fuel < 0                    ? EQUALITY_UNKNOWN
                             : a == b                       ? EQUALITY_SAME
                             : equal_parts(a).first != NULL ? compare_containers(a, b, fuel)
                                                            : compare_leaves(a, b, fuel);
    count_words(vm, before - *fuel);
    return equality;
}

/* Compares A and B and then the REST, which are on the heap, for a piece at most. Returns #f if
 * there is a difference, and otherwise all that is still pending. May collect. */
static value advance(struct vm *vm, value a, value b, value rest, int64_t allowance) {
    struct pending stack[STACK_DEPTH + 1];
    struct comparison c = {stack, stack, EQUIVALENCE_FUEL, allowance};
    enum equality equality;
    while ((equality = compare(&c, a, b)) == EQUALITY_SAME && rest != VALUE_NULL) {
        memcpy(c.top++, as_vector(rest)->items, sizeof(struct pending));
        rest = as_vector(rest)->items[PENDING_VALUES];
        a = b = VALUE_FALSE;
    }
    count_words(vm, EQUIVALENCE_FUEL - c.fuel);
    if (equality != EQUALITY_UNKNOWN)
        return equality == EQUALITY_SAME ? VALUE_NULL : VALUE_FALSE;
    ROOT_SLOTS(&vm->heap, root, (value *)stack, (size_t)(c.top - stack) * PENDING_VALUES);
    for (const struct pending *at = stack; at < c.top; at++)
        rest = object_from(&vm->heap, TYPE_VECTOR, (value[]){at->a, at->b, at->next, rest},
                           PENDING_VALUES + 1);
    return rest;
}

PRIMITIVE(prim_equal_advance, "%equal-advance", ARITY(2, 2), CAP_NONE,
          "(%equal-advance pending allowance) What is still pending after more work, or #f.") {
    return advance(vm, VALUE_FALSE, VALUE_FALSE, args[0], fixnum_value(args[1]));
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
    struct slots parts = equal_parts(args[0]);
    if (parts.first == NULL) {
        int64_t fuel = EQUIVALENCE_FUEL;
        enum equality equality = equal_compare(vm, args[0], args[1], &fuel);
        return equality != EQUALITY_UNKNOWN ? boolean_of(equality == EQUALITY_SAME)
                                            : long_leaves_equal(vm, args[0], args[1]);
    }
    value pending =
        advance(vm, args[0], args[1], VALUE_NULL, FIRST_ALLOWANCE + (int64_t)parts.count);
    if (is_vector(pending))
        return vm_tail_call(vm, vm_hook(vm, HOOK_EQUAL), &pending, 1);
    return pending == VALUE_NULL ? VALUE_TRUE : pending;
}
