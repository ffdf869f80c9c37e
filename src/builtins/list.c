/* list.c: measuring, indexing and copying lists (R7RS 6.4). */
#include "builtins/list.h"

#include "builtins/arguments.h"

#define RUN_PAIRS 64

value list_error(struct vm *vm, value list, value end) {
    return error_expected(vm, is_pair(end) ? "a list that is not circular" : "a list", list);
}

/* Up to RUN_PAIRS of the WANTED pairs, side by side and in front of the rooted *LIST, which then
 * starts with them. Returns how many, or 0 if refused. */
static inline size_t prepend_run(struct heap *heap, size_t wanted, value *list) {
    size_t length = wanted < RUN_PAIRS ? wanted : RUN_PAIRS;
    struct pair *run = heap_allocate(heap, length * sizeof *run);
    if (run == NULL)
        return 0;
    for (size_t i = 0; i < length; i++)
        run[i] = (struct pair){VALUE_FALSE, (value)&run[i + 1] + TAG_PAIR};
    run[length - 1].cdr = *list;
    *list = (value)run + TAG_PAIR;
    return length;
}

value list_new(struct heap *heap, size_t length, value tail) {
    ROOT(heap, tail);
    while (length > 0) {
        size_t made = prepend_run(heap, length, &tail);
        if (made == 0)
            return VALUE_FAILURE;
        length -= made;
    }
    return tail;
}

/* The first LENGTH elements of the rooted *SOURCE, in front of TAIL. */
static value copy_onto(struct vm *vm, const value *source, size_t length, value tail) {
    value copy = list_new(&vm->heap, length, tail);
    if (is_failure(copy))
        return copy;
    for (value from = *source, to = copy; length > 0; length--, from = cdr(from))
        to = list_fill(&vm->heap, to, car(from));
    return copy;
}

PRIMITIVE(prim_is_null, "null?", ARITY(1, 1), CAP_NONE,
          "(null? object) Whether OBJECT is the empty list.") {
    return boolean_of(args[0] == VALUE_NULL);
}

PRIMITIVE(prim_is_list, "list?", ARITY(1, 1), CAP_NONE,
          "(list? object) Whether OBJECT is a chain of pairs that ends in the empty list.") {
    size_t length;
    return boolean_of(list_measure(vm, args[0], &length) == VALUE_NULL);
}

PRIMITIVE(prim_list, "list", ARITY(0, ANY_COUNT), CAP_NONE,
          "(list object ...) A new list of the OBJECTs.") {
    vm_count_work(vm, count);
    if (count == 0 || count > RUN_PAIRS)
        return list_from(&vm->heap, args, count);
    struct pair *run = heap_allocate(&vm->heap, count * sizeof *run);
    if (run == NULL)
        return VALUE_FAILURE;
    for (size_t i = 0; i < count; i++)
        run[i] = (struct pair){args[i], (value)&run[i + 1] + TAG_PAIR};
    run[count - 1].cdr = VALUE_NULL;
    return (value)run + TAG_PAIR;
}

PRIMITIVE(prim_length, "length", ARITY(1, 1), CAP_NONE,
          "(length list) The number of elements in LIST.") {
    struct list_cursor cursor = {.at = args[0]};
    PIECE(cursor, LIST_CURSOR_VALUES);
    if (!list_walk_on(&piece, &cursor))
        return piece_next(&piece);
    return cursor.at == VALUE_NULL ? fixnum_of((int64_t)cursor.walk.pairs)
                                   : list_error(vm, args[0], cursor.at);
}

PRIMITIVE(prim_append_two, "%append", ARITY(2, 2), CAP_NONE,
          "(%append list tail) A copy of LIST in front of TAIL.") {
    EXPECT_LIST(length, args[0]);
    return copy_onto(vm, &args[0], length, args[1]);
}

PRIMITIVE(prim_list_copy, "list-copy", ARITY(1, 1), CAP_NONE,
          "(list-copy list) A copy of the pairs of LIST, with the same elements and ending.") {
    size_t length;
    value end = list_measure(vm, args[0], &length);
    return is_pair(end) ? list_error(vm, args[0], end) : copy_onto(vm, &args[0], length, end);
}

PRIMITIVE(prim_reverse, "reverse", ARITY(1, 1), CAP_NONE,
          "(reverse list) A new list of the elements of LIST, last first.") {
    EXPECT_LIST(length, args[0]);
    value reversed = VALUE_NULL;
    ROOT(&vm->heap, reversed);
    while (length > 0) {
        size_t made = prepend_run(&vm->heap, length, &reversed);
        if (made == 0)
            return VALUE_FAILURE;
        length -= made;
        value rest = args[0];
        for (struct pair *run = as_pair(reversed); made > 0; rest = cdr(rest))
            run[--made].car = car(rest);
        args[0] = rest;
    }
    return reversed;
}

static value error_too_short(struct vm *vm, value list, value index) {
    return error_raise(vm, ERROR_GENERAL, list, "index %zu is too large for", index_value(index));
}

/* What is left of LIST after INDEX pairs. Whole turns of a ring are skipped. */
static value drop_pairs(struct vm *vm, value list, value index) {
    if (!is_index_below(index, (size_t)FIXNUM_MAX + 1))
        return error_expected(
            vm, is_length(index) ? "a smaller index" : "an exact non-negative integer", index);
    struct list_walk walk = {0};
    size_t left = index_value(index);
    value at = list;
    for (; left > 0 && is_pair(at) && list_walk_visit(&walk, at); left--)
        at = cdr(at);
    vm_count_work(vm, walk.pairs);
    if (left == 0)
        return at;
    if (!is_pair(at))
        return error_too_short(vm, list, index);
    size_t period = 1;
    for (value other = cdr(at); other != at; other = cdr(other))
        period++;
    for (left %= period; left > 0; left--)
        at = cdr(at);
    return at;
}

static value pair_at(struct vm *vm, value list, value index) {
    value pair = drop_pairs(vm, list, index);
    return is_pair(pair) || is_failure(pair) ? pair : error_too_short(vm, list, index);
}

PRIMITIVE(prim_list_tail, "list-tail", ARITY(2, 2), CAP_NONE,
          "(list-tail list count) What follows the first COUNT elements of LIST.") {
    return drop_pairs(vm, args[0], args[1]);
}

PRIMITIVE(prim_list_ref, "list-ref", ARITY(2, 2), CAP_NONE,
          "(list-ref list index) The element of LIST at INDEX, counting from 0.") {
    value pair = pair_at(vm, args[0], args[1]);
    return is_failure(pair) ? pair : car(pair);
}

PRIMITIVE(prim_list_set, "list-set!", ARITY(3, 3), CAP_NONE,
          "(list-set! list index object) Make OBJECT the element of LIST at INDEX.") {
    value pair = pair_at(vm, args[0], args[1]);
    if (is_failure(pair))
        return pair;
    EXPECT_MUTABLE(pair);
    list_fill(&vm->heap, pair, args[2]);
    return VALUE_VOID;
}
