/* vector.c: vectors (R7RS 6.8). */
#include "builtins/arguments.h"
#include "builtins/list.h"
#include "builtins/sequence.h"

static void store_item(struct vm *vm, value vector, size_t index, value item) {
    heap_store(&vm->heap, vector, &as_vector(vector)->items[index], item);
}

PRIMITIVE(prim_is_vector, "vector?", ARITY(1, 1), CAP_NONE,
          "(vector? object) Whether OBJECT is a vector.") {
    return boolean_of(is_vector(args[0]));
}

/* Makes FILL the elements of VECTOR from *DONE up to END. False if the piece ends first. */
static bool fill_on(struct piece *piece, value vector, value fill, size_t *done, size_t end) {
    size_t reached = piece_reach(piece, *done, end);
    for (size_t i = *done; i < reached; i++)
        store_item(piece->vm, vector, i, fill);
    *done = reached;
    return reached == end;
}

static value make_long_vector(struct vm *vm, const value *args, size_t count) {
    struct making state = {0};
    PIECE(state, 1);
    size_t length = length_value(args[0]);
    if (!piece_allocate(vm, &state.made, TYPE_VECTOR, length))
        return VALUE_FAILURE;
    if (count > 1 && args[1] != fixnum_of(0))
        fill_on(&piece, state.made, args[1], &state.done, length);
    else
        state.done = piece_reach(&piece, state.done, length);
    return state.done < length ? piece_next(&piece) : state.made;
}

PRIMITIVE(prim_make_vector, "make-vector", ARITY(1, 2), CAP_NONE,
          "(make-vector length [fill]) A new vector of LENGTH elements, each FILL or 0.") {
    EXPECT_LENGTH(args[0]);
    size_t length = length_value(args[0]);
    if (length > VM_PIECE_WORK)
        return make_long_vector(vm, args, count);
    value vector = vector_new(&vm->heap, length, count > 1 ? args[1] : fixnum_of(0));
    if (!is_failure(vector))
        vm_count_work(vm, length);
    return vector;
}

PRIMITIVE(prim_vector, "vector", ARITY(0, ANY_COUNT), CAP_NONE,
          "(vector object ...) A new vector of the OBJECTs.") {
    struct making state = {0};
    PIECE(state, 1);
    if (!piece_allocate(vm, &state.made, TYPE_VECTOR, count))
        return VALUE_FAILURE;
    for (size_t end = piece_reach(&piece, state.done, count); state.done < end; state.done++)
        store_item(vm, state.made, state.done, args[state.done]);
    return state.done < count ? piece_next(&piece) : state.made;
}

PRIMITIVE(prim_vector_length, "vector-length", ARITY(1, 1), CAP_NONE,
          "(vector-length vector) The number of elements in VECTOR.") {
    EXPECT_VECTOR(args[0]);
    return fixnum_of((int64_t)object_length(args[0]));
}

PRIMITIVE(prim_vector_ref, "vector-ref", ARITY(2, 2), CAP_NONE,
          "(vector-ref vector index) The element of VECTOR at INDEX, counting from 0.") {
    EXPECT_VECTOR(args[0]);
    EXPECT_INDEX(args[1], object_length(args[0]));
    return as_vector(args[0])->items[index_value(args[1])];
}

PRIMITIVE(prim_vector_set, "vector-set!", ARITY(3, 3), CAP_NONE,
          "(vector-set! vector index object) Make OBJECT the element of VECTOR at INDEX.") {
    EXPECT_VECTOR(args[0]);
    EXPECT_MUTABLE(args[0]);
    EXPECT_INDEX(args[1], object_length(args[0]));
    store_item(vm, args[0], index_value(args[1]), args[2]);
    return VALUE_VOID;
}

/* That RANGE of the rooted *VECTOR, which is short and not empty. */
static value short_list(struct vm *vm, const value *vector, struct range range) {
    struct pair *run = list_run(&vm->heap, range_length(range));
    if (run == NULL)
        return VALUE_FAILURE;
    const value *items = as_vector(*vector)->items + range.start;
    for (size_t i = 0; i < range_length(range); i++)
        list_put(&run[i], items[i]);
    vm_count_work(vm, 2 * range_length(range));
    return list_end(run, range_length(range), VALUE_NULL);
}

PRIMITIVE(prim_vector_to_list, "vector->list", ARITY(1, 3), CAP_NONE,
          "(vector->list vector [start end]) A new list of the elements from START up to END.") {
    EXPECT_VECTOR(args[0]);
    EXPECT_RANGE(range, 1, object_length(args[0]));
    if (range_length(range) > VM_PIECE_WORK) /* so the vector never moves */
        return piece_list_from(vm, as_vector(args[0])->items + range.start, range_length(range));
    if (range_length(range) > 0 && range_length(range) <= LIST_SHORT_PAIRS)
        return short_list(vm, args, range);
    value list = list_new(&vm->heap, range_length(range), VALUE_NULL);
    if (is_failure(list))
        return list;
    value to = list;
    for (size_t i = range.start; i < range.end; i++)
        to = list_fill(&vm->heap, to, as_vector(args[0])->items[i]);
    vm_count_work(vm, 2 * range_length(range));
    return list;
}

/* For a rooted *LIST that has just been measured in one go. */
static inline value vector_at_once(struct vm *vm, const value *list, size_t length,
                                   bool backwards) {
    value vector = vector_new(&vm->heap, length, fixnum_of(0));
    if (is_failure(vector))
        return vector;
    vm_count_work(vm, length);
    value from = *list;
    for (size_t i = 0; i < length; i++, from = cdr(from))
        as_vector(vector)->items[backwards ? length - 1 - i : i] = car(from);
    return vector;
}

static value vector_from_long_list(struct vm *vm, const value *list, bool backwards) {
    struct {
        value from, vector;
        struct list_cursor cursor;
        size_t done;
    } state = {.from = *list, .cursor.at = *list};
    PIECE(state, 2 + LIST_CURSOR_VALUES);
    MEASURE_LIST(length, state.cursor, *list);
    if (!piece_is_resumed(vm))
        return vector_at_once(vm, list, length, backwards);
    if (!piece_allocate(vm, &state.vector, TYPE_VECTOR, length))
        return VALUE_FAILURE;
    value from = state.from;
    size_t end = piece_reach_scattered(&piece, state.done, length);
    for (size_t i = state.done; i < end; i++)
        store_item(vm, state.vector, backwards ? length - 1 - i : i, list_take(&from));
    state.from = from;
    state.done = end;
    return end < length ? piece_next(&piece) : state.vector;
}

static inline value vector_from_list(struct vm *vm, const value *list, bool backwards) {
    size_t length;
    return list_is_short(vm, *list, &length) ? vector_at_once(vm, list, length, backwards)
                                             : vector_from_long_list(vm, list, backwards);
}

PRIMITIVE(prim_list_to_vector, "list->vector", ARITY(1, 1), CAP_NONE,
          "(list->vector list) A new vector of the elements of LIST.") {
    return vector_from_list(vm, &args[0], false);
}

PRIMITIVE(prim_reverse_list_to_vector, "reverse-list->vector", ARITY(1, 1), CAP_NONE,
          "(reverse-list->vector list) A new vector of the elements of LIST, last first.") {
    return vector_from_list(vm, &args[0], true);
}

PRIMITIVE(prim_vector_copy, "vector-copy", ARITY(1, 3), CAP_NONE,
          "(vector-copy vector [start end]) A new vector of the elements from START up to END.") {
    EXPECT_VECTOR(args[0]);
    EXPECT_RANGE(range, 1, object_length(args[0]));
    return sequence_copy(vm, &args[0], range);
}

PRIMITIVE(
    prim_vector_copy_into, "vector-copy!", ARITY(3, 5), CAP_NONE,
    "(vector-copy! to at from [start end]) Copy elements of FROM into TO, starting at index AT.") {
    EXPECT_VECTOR(args[0]);
    EXPECT_MUTABLE(args[0]);
    EXPECT_VECTOR(args[2]);
    return sequence_copy_into(vm, args, count);
}

PRIMITIVE(prim_vector_append, "vector-append", ARITY(0, ANY_COUNT), CAP_NONE,
          "(vector-append vector ...) A new vector of the elements of each VECTOR in turn.") {
    return sequence_append(vm, TYPE_VECTOR, args, count);
}

PRIMITIVE(prim_vector_fill, "vector-fill!", ARITY(2, 4), CAP_NONE,
          "(vector-fill! vector fill [start end]) Make FILL each element from START up to END.") {
    EXPECT_VECTOR(args[0]);
    EXPECT_MUTABLE(args[0]);
    EXPECT_RANGE(range, 2, object_length(args[0]));
    size_t done = range.start;
    PIECE(done, 0);
    return fill_on(&piece, args[0], args[1], &done, range.end) ? VALUE_VOID : piece_next(&piece);
}
