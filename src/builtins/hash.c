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

/* The most of one string or bytevector that a quick hash looks at. */
#define QUICK_TEXT_LENGTH (2 * VM_PIECE_WORK)

static inline uint64_t hash_combine(uint64_t hash, uint64_t more) {
    hash = (hash ^ more) * 0x9e3779b97f4a7c15U;
    return hash ^ hash >> 29;
}

static inline uint64_t add_bytes(uint64_t hash, const uint8_t *bytes, size_t length, bool is_last) {
    uint64_t word;
    for (; length >= sizeof word; length -= sizeof word, bytes += sizeof word) {
        memcpy(&word, bytes, sizeof word);
        hash = hash_combine(hash, word);
    }
    for (word = 0; length > 0; length--)
        word = word << 8 | *bytes++;
    return is_last ? hash_combine(hash, word) : hash;
}

/* A wide string may hold only Latin-1, and must then agree with a narrow one. */
static void add_wide(struct text_hash *hash, const uint32_t *chars, size_t end, bool is_last) {
    for (size_t i = hash->done; i < end || is_last;) {
        uint8_t low[64];
        size_t count = 0;
        for (; count < sizeof low && i < end; i++) {
            low[count++] = (uint8_t)chars[i];
            if (chars[i] > STRING_MAX_NARROW)
                hash->high = hash_combine(hash->high, (uint64_t)i << 32 | chars[i]);
        }
        hash->low = add_bytes(hash->low, low, count, is_last && i == end);
        if (i == end)
            break;
    }
}

static inline bool is_text(value v) {
    return has_type(v, TYPE_STRING) || has_type(v, TYPE_BYTEVECTOR);
}

static inline size_t text_length(value text) {
    return object_type(text) == TYPE_STRING ? string_length(text) : object_length(text);
}

/* Takes HASH up to END of the LENGTH elements of TEXT from START on, and returns its bits. END is
 * LENGTH or a multiple of 8. */
ALWAYS_INLINE uint64_t add_text(struct vm *vm, struct text_hash *hash, value text, size_t start,
                                size_t length, size_t end) {
    if (hash->done == 0)
        hash->low = hash_combine(0, length);
    bool is_string = object_type(text) == TYPE_STRING;
    if (is_string && string_is_wide(text)) {
        vm_count_scattered(vm, (end - hash->done) / 16); /* they take longer than their steps */
        add_wide(hash, string_wide_chars(text) + start, end, end == length);
    } else {
        const uint8_t *bytes = is_string ? as_string(text)->narrow : as_bytevector(text)->bytes;
        hash->low =
            add_bytes(hash->low, bytes + start + hash->done, end - hash->done, end == length);
    }
    hash->done = end;
    return is_string ? hash->low ^ hash->high : ~hash->low;
}

static int64_t number_fuel(value number) {
    size_t words = equal_number_words(number);
    return (int64_t)(words < NUMBER_HASHED_LIMBS ? words : NUMBER_HASHED_LIMBS);
}

/* For an object that is compared by identity: whether nothing in it can tell it from others. */
static inline bool needs_number(value v) {
    return is_pointer(v) && !has_type(v, TYPE_SYMBOL);
}

/* No immediate value has these low bits. */
static inline uint64_t container_bits(value container, struct slots parts) {
    uint64_t kind = has_tag(container, TAG_RECORD)
                        ? as_symbol(as_record_type(as_record(container)->type)->name)->hash
                        : parts.count;
    return kind << 4 | TAG_PAIR;
}

ALWAYS_INLINE uint64_t quick_leaf_bits(struct vm *vm, value leaf, int64_t *fuel,
                                       bool *is_thorough) {
    if (!is_pointer(leaf))
        return leaf;
    if (is_text(leaf)) {
        size_t length = text_length(leaf), end = length;
        if (UNLIKELY(length > QUICK_TEXT_LENGTH)) {
            end = QUICK_TEXT_LENGTH;
            *is_thorough = false;
        }
        *fuel -= (int64_t)(end / sizeof(value));
        return add_text(vm, &(struct text_hash){0}, leaf, 0, length, end);
    }
    if (!equal_is_identity(leaf)) {
        *fuel -= number_fuel(leaf);
        return number_hash(leaf);
    }
    if (!needs_number(leaf))
        return as_symbol(leaf)->hash;
    *is_thorough = false;
    return object_type(leaf);
}

struct quick_hash hash_quickly(struct vm *vm, value key) {
    NO_COLLECTION(&vm->heap);
    struct slots stack[STACK_DEPTH], now = {&key, 1};
    struct quick_hash hash = {0, true};
    int64_t fuel = QUICK_FUEL;
    size_t containers = 0;
    for (size_t depth = 0; now.count > 0 || depth > 0; fuel--) {
        if (fuel <= 0) {
            hash.is_thorough = false;
            break;
        }
        if (now.count == 0)
            now = stack[--depth];
        value part = *now.first++;
        now.count--;
        struct slots parts = equal_parts(part);
        if (parts.first == NULL) {
            hash.bits =
                hash_combine(hash.bits, quick_leaf_bits(vm, part, &fuel, &hash.is_thorough));
            continue;
        }
        hash.bits = hash_combine(hash.bits, container_bits(part, parts));
        containers++;
        if (depth == STACK_DEPTH) {
            hash.is_thorough = false;
            continue;
        }
        if (now.count > 0)
            stack[depth++] = now;
        now = parts;
    }
    vm_count_work(vm, (size_t)(QUICK_FUEL - fuel));
    vm_count_scattered(vm, containers);
    return hash;
}

static void begin_walk(struct hash_walk *walk, value key, bool wants_prefix) {
    *walk = (struct hash_walk){.part = key,
                               .stack = VALUE_NULL,
                               .mark = VALUE_ABSENT,
                               .fuel = wants_prefix ? PREFIX_FUEL : THOROUGH_FUEL,
                               .has_begun = true,
                               .wants_prefix = wants_prefix};
}

/* Adds the part, which holds no others, to the hash. May collect. */
static enum hash_end walk_leaf(struct piece *piece, struct hash_walk *walk, const value *table) {
    value leaf = walk->part;
    uint64_t bits;
    if (is_text(leaf)) {
        size_t length = text_length(leaf);
        size_t end = piece_reach_by(piece, walk->text.done, length, sizeof(value));
        bits = add_text(piece->vm, &walk->text, leaf, 0, length, end);
        if (end < length)
            return HASH_UNFINISHED;
        walk->text = (struct text_hash){0};
        walk->fuel -= (int64_t)(length / sizeof(value));
    } else if (equal_is_identity(leaf) && needs_number(leaf)) {
        value numbering = table != NULL ? identity_numbering_of(piece->vm, table) : VALUE_FALSE;
        bits =
            is_failure(numbering) ? numbering : identity_number(piece->vm, numbering, walk->part);
        if (is_failure(bits))
            return HASH_REFUSED;
        walk->fuel -= NUMBER_WORK;
        piece_spend(piece, NUMBER_WORK);
        vm_count_scattered(piece->vm, NUMBER_WORK / 2);
    } else {
        int64_t before = walk->fuel;
        bits = quick_leaf_bits(piece->vm, leaf, &walk->fuel, &(bool){true});
        piece_spend(piece, (size_t)(before - walk->fuel));
    }
    walk->bits = hash_combine(walk->bits, bits);
    return HASH_DONE;
}

/* Goes into the part. The stack has a pair whose cdr is yet to come, or an index and then its
 * vector or record. False if refused memory. */
static bool enter(struct heap *heap, struct hash_walk *walk) {
    if (walk->next < walk->count) {
        value stack = pair_new(heap, walk->container, walk->stack);
        if (!is_pair(walk->container))
            stack = pair_new(heap, fixnum_of((int64_t)walk->next), stack);
        if (is_failure(stack))
            return false;
        walk->stack = stack;
        walk->depth++;
    }
    walk->containers++;
    if (walk->mark == VALUE_ABSENT || (walk->containers & (walk->containers - 1)) == 0) {
        walk->mark = walk->part;
        walk->mark_depth = walk->depth;
    }
    struct slots parts = equal_parts(walk->part);
    walk->bits = hash_combine(walk->bits, container_bits(walk->part, parts));
    walk->container = walk->part;
    walk->next = 0;
    walk->count = parts.count;
    return true;
}

/* Finds the next part, if there is one. */
static bool move_on(struct hash_walk *walk) {
    if (walk->next == walk->count) {
        if (walk->stack == VALUE_NULL)
            return false;
        walk->next = 1;
        if (is_fixnum(car(walk->stack))) {
            walk->next = (size_t)fixnum_value(car(walk->stack));
            walk->stack = cdr(walk->stack);
        }
        walk->container = car(walk->stack);
        walk->stack = cdr(walk->stack);
        walk->count = equal_parts(walk->container).count;
        if (--walk->depth < walk->mark_depth)
            walk->mark = VALUE_ABSENT;
    }
    struct slots parts = equal_parts(walk->container);
    walk->part = parts.first != NULL ? parts.first[walk->next++] : VALUE_FALSE;
    return true;
}

enum hash_end hash_thoroughly(struct piece *piece, struct hash_walk *walk, const value *table,
                              value key) {
    struct heap *heap = &piece->vm->heap;
    ROOT(heap, key);
    if (!walk->has_begun)
        begin_walk(walk, key, false);
    enum hash_end end = HASH_UNFINISHED;
    size_t parts = 0;
    for (; parts < piece->work_left; parts++) {
        if (walk->fuel <= 0 && walk->wants_prefix) {
            end = HASH_DONE;
            break;
        }
        if (walk->fuel <= 0 || (walk->part == walk->mark && !walk->wants_prefix))
            begin_walk(walk, key, true);
        end = equal_parts(walk->part).first == NULL ? walk_leaf(piece, walk, table)
              : enter(heap, walk)                   ? HASH_DONE
                                                    : HASH_REFUSED;
        if (end != HASH_DONE || !move_on(walk))
            break;
        walk->fuel--;
        end = HASH_UNFINISHED;
    }
    piece_spend_scattered(piece, parts);
    return end;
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
    if (!piece_is_resumed(vm)) {
        struct quick_hash quick = hash_quickly(vm, args[0]);
        if (quick.is_thorough)
            return bounded_hash(vm, args, count, quick.bits);
    }
    struct hash_walk walk = {0};
    PIECE(walk, HASH_WALK_VALUES);
    enum hash_end end = hash_thoroughly(&piece, &walk, NULL, args[0]);
    return end == HASH_DONE ? bounded_hash(vm, args, count, walk.bits)
                            : hash_unfinished(&piece, end);
}

PRIMITIVE(
    prim_hash_by_identity, "hash-by-identity", ARITY(1, 2), CAP_NONE,
    "(hash-by-identity object [bound]) An integer below BOUND that never changes for OBJECT.") {
    if (!eqv_is_identity(args[0]) || !needs_number(args[0]))
        return bounded_hash(vm, args, count, hash_quickly(vm, args[0]).bits);
    vm_count_work(vm, NUMBER_WORK);
    vm_count_scattered(vm, NUMBER_WORK / 2);
    value number = identity_number(vm, VALUE_FALSE, args[0]);
    return is_failure(number) ? number : bounded_hash(vm, args, count, number);
}

/* Goes on with the bounded hash of that RANGE of STRING. */
static value hash_string(struct piece *piece, struct text_hash *hash, value string,
                         struct range range, const value *args, size_t count) {
    size_t length = range_length(range);
    size_t end = piece_reach_by(piece, hash->done, length, sizeof(value));
    uint64_t bits = add_text(piece->vm, hash, string, range.start, length, end);
    return end < length ? piece_next(piece)
                        : bounded_hash(piece->vm, args, count, hash_combine(0, bits));
}

PRIMITIVE(prim_string_hash, "string-hash", ARITY(1, 4), CAP_NONE,
          "(string-hash string [bound start end]) An integer below BOUND that is the same for "
          "strings that "
          "are string=?.") {
    EXPECT_STRING(args[0]);
    EXPECT_RANGE(range, 2, string_length(args[0]));
    struct text_hash hash = {0};
    PIECE(hash, 0);
    return hash_string(&piece, &hash, args[0], range, args, count);
}

PRIMITIVE(
    prim_string_ci_hash, "string-ci-hash", ARITY(1, 4), CAP_NONE,
    "(string-ci-hash string [bound start end]) An integer below BOUND that is the same for strings "
    "that are string-ci=?.") {
    EXPECT_STRING(args[0]);
    EXPECT_RANGE(range, 2, string_length(args[0]));
    struct {
        struct recasing folding;
        struct text_hash hash;
    } state = {0};
    PIECE(state, 1);
    value folded = string_recase(&piece, &state.folding, args, range, CASE_FOLDED);
    if (is_failure(folded))
        return folded;
    return hash_string(&piece, &state.hash, folded, (struct range){0, string_length(folded)}, args,
                       count);
}
