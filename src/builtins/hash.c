#include "builtins/hash.h"

#include "builtins/arguments.h"
#include "builtins/equivalence.h"
#include "builtins/identity.h"
#include "builtins/number/number.h"
#include "builtins/string.h"

#define STACK_DEPTH 128

/* Fuel is a unit to a part, or to a word of a string, a bytevector or a number. */
#define QUICK_FUEL 1024
#define THOROUGH_FUEL (1 << 22)
#define PREFIX_FUEL 16384 /* for a key that is too large for that, or circular */

#define NUMBER_WORK 16

static inline uint64_t hash_combine(uint64_t hash, uint64_t more) {
    hash = (hash ^ more) * 0x9e3779b97f4a7c15U;
    return hash ^ hash >> 29;
}

static uint64_t bytes_hash(const uint8_t *bytes, size_t length) {
    uint64_t hash = hash_combine(0, length), word;
    for (; length >= sizeof word; length -= sizeof word, bytes += sizeof word) {
        memcpy(&word, bytes, sizeof word);
        hash = hash_combine(hash, word);
    }
    for (word = 0; length > 0; length--)
        word = word << 8 | *bytes++;
    return hash_combine(hash, word);
}

/* A wide string may hold only Latin-1, and must then agree with a narrow one. */
static uint64_t wide_hash(const uint32_t *chars, size_t length) {
    uint64_t hash = hash_combine(0, length), high = 0, word;
    for (size_t i = 0; i < length; i++)
        if (chars[i] > STRING_MAX_NARROW)
            high = hash_combine(high, (uint64_t)i << 32 | chars[i]);
    for (; length >= sizeof word; length -= sizeof word) {
        uint8_t low[sizeof word];
        for (size_t i = 0; i < sizeof word; i++)
            low[i] = (uint8_t)*chars++;
        memcpy(&word, low, sizeof word);
        hash = hash_combine(hash, word);
    }
    for (word = 0; length > 0; length--)
        word = word << 8 | (uint8_t)*chars++;
    return hash_combine(hash, word) ^ high;
}

/* For a string, a bytevector or a number on the heap. */
static uint64_t contents_hash(value v, int64_t *fuel) {
    if (object_type(v) == TYPE_STRING) {
        size_t length = string_length(v);
        *fuel -= (int64_t)(length / sizeof(value));
        return string_is_wide(v) ? wide_hash(string_wide_chars(v), length)
                                 : bytes_hash(as_string(v)->narrow, length);
    }
    if (object_type(v) == TYPE_BYTEVECTOR) {
        *fuel -= (int64_t)(object_length(v) / sizeof(value));
        return ~bytes_hash(as_bytevector(v)->bytes, object_length(v));
    }
    *fuel -= (int64_t)equal_number_words(v);
    return number_hash(v);
}

/* For an object that is compared by identity: whether nothing in it can tell it from others. */
static inline bool needs_number(value v) {
    return is_pointer(v) && !has_type(v, TYPE_SYMBOL);
}

/* A walk over a key in preorder. */
struct walk {
    struct slots *stack;
    size_t stack_depth;
    int64_t fuel;
    const value *numbering; /* a root if it uses identity numbers, and so may collect; or NULL */
    bool needs_all;         /* it gives up where it would otherwise leave something out */
    uint64_t hash;
};

enum walk_end {
    WALK_WHOLE,
    WALK_PARTIAL,
    WALK_TOO_DEEP,
    WALK_MOVED, /* a collection has voided the stack */
    WALK_REFUSED
};

/* Finds a cycle by Brent's method. The mark is an object that the walk is inside. */
struct cycle_finder {
    value mark;
    size_t mark_depth, count;
};

static inline bool closes_cycle(struct cycle_finder *finder, value container, size_t depth) {
    if (container == finder->mark)
        return true;
    finder->count++;
    if (finder->mark == VALUE_ABSENT || (finder->count & (finder->count - 1)) == 0) {
        finder->mark = container;
        finder->mark_depth = depth;
    }
    return false;
}

ALWAYS_INLINE enum walk_end walk_leaf(struct vm *vm, struct walk *walk, value leaf) {
    uint64_t bits = leaf;
    enum walk_end end = WALK_WHOLE;
    if (!is_pointer(leaf)) {
        /* It is its own hash. */
    } else if (!equal_is_identity(leaf)) {
        bits = contents_hash(leaf, &walk->fuel);
    } else if (!needs_number(leaf)) {
        bits = as_symbol(leaf)->hash;
    } else if (walk->numbering == NULL) {
        bits = object_type(leaf);
        end = WALK_PARTIAL;
    } else {
        uint64_t collections = vm->heap.collections[COLLECT_MINOR];
        bits = identity_number(vm, *walk->numbering, leaf);
        walk->fuel -= NUMBER_WORK;
        if (is_failure(bits))
            end = WALK_REFUSED;
        else if (collections != vm->heap.collections[COLLECT_MINOR])
            end = WALK_MOVED;
    }
    walk->hash = hash_combine(walk->hash, bits);
    return end;
}

ALWAYS_INLINE enum walk_end walk_key(struct vm *vm, struct walk *walk, value key) {
    struct cycle_finder finder = {.mark = VALUE_ABSENT};
    struct slots now = {&key, 1};
    enum walk_end end = WALK_WHOLE;
    for (size_t depth = 0; now.count > 0 || depth > 0; walk->fuel--) {
        if (walk->fuel <= 0)
            return WALK_PARTIAL;
        if (now.count == 0) {
            now = walk->stack[--depth];
            if (depth < finder.mark_depth)
                finder.mark = VALUE_ABSENT;
        }
        value part = *now.first++;
        now.count--;
        struct slots parts = equal_parts(part);
        if (parts.first == NULL) {
            enum walk_end leaf_end = walk_leaf(vm, walk, part);
            if (leaf_end > WALK_PARTIAL)
                return leaf_end;
            end = leaf_end == WALK_PARTIAL ? leaf_end : end;
            continue;
        }
        /* No immediate value has these low bits. */
        walk->hash = hash_combine(walk->hash, parts.count << 4 | TAG_PAIR);
        if (depth == walk->stack_depth) {
            if (walk->needs_all)
                return WALK_TOO_DEEP;
            end = WALK_PARTIAL;
            continue;
        }
        if (now.count > 0)
            walk->stack[depth++] = now;
        if (walk->needs_all && closes_cycle(&finder, part, depth))
            return WALK_PARTIAL;
        now = parts;
    }
    return end;
}

struct quick_hash hash_quickly(struct vm *vm, value key) {
    NO_COLLECTION(&vm->heap);
    struct slots stack[STACK_DEPTH];
    struct walk walk = {stack, STACK_DEPTH, .fuel = QUICK_FUEL};
    enum walk_end end = walk_key(vm, &walk, key);
    vm_count_work(vm, (size_t)(QUICK_FUEL - walk.fuel));
    return (struct quick_hash){walk.hash, end == WALK_WHOLE};
}

/* Walks the root KEY until no collection gets in the way. Only the last attempt is counted as work,
 * since steps must not depend on the collector. */
static enum walk_end walk_with_numbers(struct vm *vm, const value *numbering, const value *key,
                                       bool needs_all, uint64_t *bits) {
    struct slots first_stack[STACK_DEPTH];
    value later_stack = VALUE_FALSE;
    ROOT(&vm->heap, later_stack);
    const int64_t fuel = needs_all ? THOROUGH_FUEL : PREFIX_FUEL;
    for (size_t depth = STACK_DEPTH;;) {
        struct slots *stack = later_stack == VALUE_FALSE
                                  ? first_stack
                                  : (struct slots *)as_bytevector(later_stack)->bytes;
        struct walk walk = {stack, depth, fuel, numbering, .needs_all = needs_all};
        enum walk_end end = walk_key(vm, &walk, *key);
        if (end == WALK_MOVED)
            continue;
        vm_count_work(vm, (size_t)(fuel - walk.fuel));
        *bits = walk.hash;
        if (end != WALK_TOO_DEEP)
            return end;
        depth *= 4;
        later_stack = object_new(&vm->heap, TYPE_BYTEVECTOR, depth * sizeof(struct slots));
        if (is_failure(later_stack))
            return WALK_REFUSED;
    }
}

bool hash_thoroughly(struct vm *vm, value numbering, value key, uint64_t *bits) {
    ROOT(&vm->heap, numbering);
    ROOT(&vm->heap, key);
    enum walk_end end = walk_with_numbers(vm, &numbering, &key, true, bits);
    if (end == WALK_PARTIAL)
        end = walk_with_numbers(vm, &numbering, &key, false, bits);
    return end != WALK_REFUSED;
}

/* HASH as a fixnum below the optional bound in args[1]. */
static value bounded_hash(struct vm *vm, const value *args, size_t count, uint64_t hash) {
    hash = hash_combine(0, hash) >> 32;
    if (count > 1) {
        EXPECT(is_length(args[1]) && args[1] != fixnum_of(0), "an exact positive integer", args[1]);
        hash %= length_value(args[1]);
    }
    return fixnum_of((int64_t)hash);
}

PRIMITIVE(prim_hash, "hash", ARITY(1, 2), CAP_NONE,
          "(hash object [bound]) An integer below BOUND that is the same for equal? objects.") {
    uint64_t bits;
    return hash_thoroughly(vm, VALUE_FALSE, args[0], &bits) ? bounded_hash(vm, args, count, bits)
                                                            : VALUE_FAILURE;
}

PRIMITIVE(
    prim_hash_by_identity, "hash-by-identity", ARITY(1, 2), CAP_NONE,
    "(hash-by-identity object [bound]) An integer below BOUND that never changes for OBJECT.") {
    if (!eqv_is_identity(args[0]) || !needs_number(args[0]))
        return bounded_hash(vm, args, count, hash_quickly(vm, args[0]).bits);
    vm_count_work(vm, NUMBER_WORK);
    value number = identity_number(vm, VALUE_FALSE, args[0]);
    return is_failure(number) ? number : bounded_hash(vm, args, count, number);
}

PRIMITIVE(prim_string_hash, "string-hash", ARITY(1, 4), CAP_NONE,
          "(string-hash string [bound start end]) An integer below BOUND that is the same for "
          "strings that "
          "are string=?.") {
    value part = string_part(vm, args, count, 2);
    return is_failure(part) ? part : bounded_hash(vm, args, count, hash_quickly(vm, part).bits);
}

PRIMITIVE(
    prim_string_ci_hash, "string-ci-hash", ARITY(1, 4), CAP_NONE,
    "(string-ci-hash string [bound start end]) An integer below BOUND that is the same for strings "
    "that are string-ci=?.") {
    value part = string_part(vm, args, count, 2);
    value folded = is_failure(part) ? part : string_fold_case(vm, part);
    return is_failure(folded) ? folded
                              : bounded_hash(vm, args, count, hash_quickly(vm, folded).bits);
}
