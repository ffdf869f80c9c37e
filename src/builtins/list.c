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
    struct pair *run = list_run(heap, length);
    if (run == NULL)
        return 0;
    for (size_t i = 0; i < length; i++)
        list_put(&run[i], VALUE_FALSE);
    *list = list_end(run, length, *list);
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

/* The next LENGTH elements of the rooted *SOURCE, which moves on, in front of TAIL. Unless there
 * are none, sets *LAST to the last new pair. */
static inline value copy_onto(struct vm *vm, value *source, size_t length, value tail,
                              value *last) {
    value copy = list_new(&vm->heap, length, tail);
    if (is_failure(copy))
        return copy;
    value from = *source, pair = *last;
    for (value to = copy; length > 0; length--) {
        pair = to;
        to = list_fill(&vm->heap, pair, list_take(&from));
    }
    *source = from;
    *last = pair;
    return copy;
}

/* A copy of the pairs of args[0]. It ends in the rooted *TAIL, or if that is NULL, as args[0] does.
 */
static value copy_long_list(struct vm *vm, const value *args, const value *tail) {
    struct {
        value from, first, last;
        struct list_cursor cursor;
        size_t done;
    } state = {.from = args[0], .cursor.at = args[0]};
    PIECE(state, 3 + LIST_CURSOR_VALUES);
    if (!list_walk_on(&piece, &state.cursor))
        return piece_next(&piece);
    if (is_pair(state.cursor.at) || (tail != NULL && state.cursor.at != VALUE_NULL))
        return list_error(vm, args[0], state.cursor.at);
    size_t length = state.cursor.walk.pairs;
    size_t pairs = piece_reach_scattered(&piece, state.done, length) - state.done;
    if (pairs == 0 && length > 0)
        return piece_next(&piece);
    value last = VALUE_FALSE;
    value copy = copy_onto(vm, &state.from, pairs, tail != NULL ? *tail : state.cursor.at, &last);
    if (is_failure(copy))
        return copy;
    if (state.done == 0)
        state.first = copy;
    else
        heap_store(&vm->heap, state.last, &as_pair(state.last)->cdr, copy);
    state.last = last;
    state.done += pairs;
    return state.done < length ? piece_next(&piece) : state.first;
}

/* TAIL is as for copy_long_list. */
static inline value copy_list(struct vm *vm, value *args, const value *tail) {
    size_t length;
    if (!list_is_short(vm, args[0], &length))
        return copy_long_list(vm, args, tail);
    if (length == 0)
        return tail != NULL ? *tail : VALUE_NULL;
    struct pair *run = list_run(&vm->heap, length);
    if (run == NULL)
        return VALUE_FAILURE;
    value from = args[0];
    for (size_t i = 0; i < length; i++, from = cdr(from))
        list_put(&run[i], car(from));
    return list_end(run, length, tail != NULL ? *tail : VALUE_NULL);
}

/* Puts the next LENGTH elements of *SOURCE, which moves on, in front of *REVERSED, last first.
 * Both are rooted. */
static inline bool reverse_onto(struct heap *heap, value *source, size_t length, value *reversed) {
    while (length > 0) {
        size_t made = prepend_run(heap, length, reversed);
        if (made == 0)
            return false;
        length -= made;
        value from = *source;
        for (struct pair *run = as_pair(*reversed); made > 0;)
            run[--made].car = list_take(&from);
        *source = from;
    }
    return true;
}

static value reverse_long_list(struct vm *vm, const value *args) {
    struct {
        value from, reversed;
        struct list_cursor cursor;
        size_t done;
    } state = {.from = args[0], .reversed = VALUE_NULL, .cursor.at = args[0]};
    PIECE(state, 2 + LIST_CURSOR_VALUES);
    MEASURE_LIST(length, state.cursor, args[0]);
    size_t pairs = piece_reach_scattered(&piece, state.done, length) - state.done;
    if (!reverse_onto(&vm->heap, &state.from, pairs, &state.reversed))
        return VALUE_FAILURE;
    state.done += pairs;
    return state.done < length ? piece_next(&piece) : state.reversed;
}

PRIMITIVE(prim_is_null, "null?", ARITY(1, 1), CAP_NONE,
          "(null? object) Whether OBJECT is the empty list.") {
    return boolean_of(args[0] == VALUE_NULL);
}

PRIMITIVE(prim_is_list, "list?", ARITY(1, 1), CAP_NONE,
          "(list? object) Whether OBJECT is a chain of pairs that ends in the empty list.") {
    size_t length;
    if (list_is_short(vm, args[0], &length))
        return VALUE_TRUE;
    struct list_cursor cursor = {.at = args[0]};
    PIECE(cursor, LIST_CURSOR_VALUES);
    return list_walk_on(&piece, &cursor) ? boolean_of(cursor.at == VALUE_NULL) : piece_next(&piece);
}

PRIMITIVE(prim_list, "list", ARITY(0, ANY_COUNT), CAP_NONE,
          "(list object ...) A new list of the OBJECTs.") {
    if (count == 0 || count > RUN_PAIRS)
        return count == 0 ? VALUE_NULL : piece_list_from(vm, args, count);
    vm_count_work(vm, count);
    struct pair *run = list_run(&vm->heap, count);
    if (run == NULL)
        return VALUE_FAILURE;
    for (size_t i = 0; i < count; i++)
        list_put(&run[i], args[i]);
    return list_end(run, count, VALUE_NULL);
}

static value measure_long_list(struct vm *vm, value list) {
    struct list_cursor cursor = {.at = list};
    PIECE(cursor, LIST_CURSOR_VALUES);
    MEASURE_LIST(length, cursor, list);
    return fixnum_of((int64_t)length);
}

PRIMITIVE(prim_length, "length", ARITY(1, 1), CAP_NONE,
          "(length list) The number of elements in LIST.") {
    size_t length;
    return list_is_short(vm, args[0], &length) ? fixnum_of((int64_t)length)
                                               : measure_long_list(vm, args[0]);
}

PRIMITIVE(prim_append_two, "%append", ARITY(2, 2), CAP_NONE,
          "(%append list tail) A copy of LIST in front of TAIL.") {
    return copy_list(vm, args, &args[1]);
}

PRIMITIVE(prim_list_copy, "list-copy", ARITY(1, 1), CAP_NONE,
          "(list-copy list) A copy of the pairs of LIST, with the same elements and ending.") {
    return copy_list(vm, args, NULL);
}

PRIMITIVE(prim_reverse, "reverse", ARITY(1, 1), CAP_NONE,
          "(reverse list) A new list of the elements of LIST, last first.") {
    size_t length;
    if (!list_is_short(vm, args[0], &length))
        return reverse_long_list(vm, args);
    if (length == 0)
        return VALUE_NULL;
    struct pair *run = list_run(&vm->heap, length);
    if (run == NULL)
        return VALUE_FAILURE;
    value from = args[0];
    for (size_t i = length; i-- > 0; from = cdr(from))
        list_put(&run[i], car(from));
    return list_end(run, length, VALUE_NULL);
}

static value error_too_short(struct vm *vm, value list, value index) {
    return error_raise(vm, ERROR_GENERAL, list, "index %zu is too large for", index_value(index));
}

/* Whole turns of a ring are skipped. */
static value drop_many_pairs(struct vm *vm, value list, value index) {
    struct {
        struct list_cursor cursor;
        size_t wanted;
    } state = {{.at = list}, index_value(index)};
    PIECE(state, LIST_CURSOR_VALUES);
    struct list_cursor *cursor = &state.cursor;
    for (;;) {
        size_t left = state.wanted - cursor->walk.pairs;
        bool ended = list_walk_by(&piece, cursor, size_min(left, piece_scattered_left(&piece)));
        left = state.wanted - cursor->walk.pairs;
        if (left == 0)
            return cursor->at;
        if (!ended)
            return piece_next(&piece);
        if (!is_pair(cursor->at))
            return error_too_short(vm, list, index);
        state.wanted = left % (cursor->walk.pairs - cursor->walk.marked_pairs);
        cursor->walk = (struct list_walk){0};
    }
}

/* What is left of LIST after INDEX pairs. */
static value drop_pairs(struct vm *vm, value list, value index) {
    if (!is_index_below(index, (size_t)FIXNUM_MAX + 1))
        return error_expected(
            vm, is_length(index) ? "a smaller index" : "an exact non-negative integer", index);
    size_t left = index_value(index);
    if (left > LIST_SHORT_PAIRS)
        return drop_many_pairs(vm, list, index);
    value at = list;
    for (; left > 0 && is_pair(at); left--)
        at = cdr(at);
    list_count_work(vm, index_value(index) - left);
    return left == 0 ? at : error_too_short(vm, list, index);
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
