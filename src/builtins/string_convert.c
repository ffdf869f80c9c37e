/* string_convert.c: strings to and from lists, vectors and UTF-8 (R7RS 6.7 to 6.9). */
#include "builtins/list.h"
#include "builtins/sequence.h"
#include "builtins/string.h"

PRIMITIVE(prim_string_to_list, "string->list", ARITY(1, 3), CAP_NONE,
          "(string->list string [start end]) A new list of the characters from START up to END.") {
    EXPECT_STRING(args[0]);
    EXPECT_RANGE(range, 1, string_length(args[0]));
    struct making state = {VALUE_NULL, 0}; /* from the end */
    PIECE(state, 1);
    size_t length = range_length(range), end = piece_reach(&piece, state.done, length);
    vm_count_work(vm, end - state.done);
    value list = list_new(&vm->heap, end - state.done, state.made);
    if (is_failure(list))
        return list;
    value to = list;
    for (size_t i = range.end - end; i < range.end - state.done; i++)
        to = list_fill(&vm->heap, to, char_of(string_char(args[0], i)));
    state = (struct making){list, end};
    return end < length ? piece_next(&piece) : list;
}

/* Where the characters of a string are to come from. */
enum source { FROM_ARGUMENTS, FROM_VECTOR, FROM_LIST };

/* A string in the making, from items that are first checked and then copied. */
struct gathering {
    value string;
    value rest;                /* of a list, */
    struct list_cursor cursor; /* which is measured first */
    size_t done;
    bool is_wide;
};
#define GATHERING_VALUES (2 + LIST_CURSOR_VALUES)

ALWAYS_INLINE value next_item(struct gathering *state, const value *args, size_t index,
                              enum source source) {
    return source == FROM_ARGUMENTS ? args[index]
           : source == FROM_VECTOR  ? as_vector(args[0])->items[index]
                                    : list_take(&state->rest);
}

ALWAYS_INLINE value gather(struct piece *piece, struct gathering *state, const value *args,
                           struct range range, enum source source) {
    struct vm *vm = piece->vm;
    size_t length = range_length(range);
    if (state->string == 0) {
        size_t end = piece_reach_scattered(piece, state->done, length);
        for (size_t i = state->done; i < end; i++) {
            value item = next_item(state, args, range.start + i, source);
            EXPECT_CHAR(item);
            state->is_wide |= char_value(item) > STRING_MAX_NARROW;
        }
        state->done = end;
        if (end < length)
            return piece_next(piece);
        if (!text_allocate(vm, &state->string, length, state->is_wide))
            return VALUE_FAILURE;
        state->done = 0;
        state->rest = source == FROM_LIST ? args[0] : VALUE_NULL;
    }
    size_t end = piece_reach_scattered(piece, state->done, length);
    for (size_t i = state->done; i < end; i++) {
        value item = next_item(state, args, range.start + i, source);
        EXPECT_CHAR(item); /* another thread may have changed it */
        string_put(state->string, i, char_value(item));
    }
    state->done = end;
    return end < length ? piece_next(piece) : state->string;
}

PRIMITIVE(prim_string, "string", ARITY(0, ANY_COUNT), CAP_NONE,
          "(string char ...) A new string of the CHARs.") {
    struct gathering state = {0};
    PIECE(state, GATHERING_VALUES);
    return gather(&piece, &state, args, (struct range){0, count}, FROM_ARGUMENTS);
}

PRIMITIVE(prim_list_to_string, "list->string", ARITY(1, 1), CAP_NONE,
          "(list->string list) A new string of the characters in LIST.") {
    struct gathering state = {.rest = args[0], .cursor.at = args[0]};
    PIECE(state, GATHERING_VALUES);
    MEASURE_LIST(length, state.cursor, args[0]);
    return gather(&piece, &state, args, (struct range){0, length}, FROM_LIST);
}

PRIMITIVE(
    prim_string_to_vector, "string->vector", ARITY(1, 3), CAP_NONE,
    "(string->vector string [start end]) A new vector of the characters from START up to END.") {
    EXPECT_STRING(args[0]);
    EXPECT_RANGE(range, 1, string_length(args[0]));
    struct making state = {0};
    PIECE(state, 1);
    size_t length = range_length(range);
    if (!piece_allocate(vm, &state.made, TYPE_VECTOR, length))
        return VALUE_FAILURE;
    size_t end = piece_reach(&piece, state.done, length);
    for (size_t i = state.done; i < end; i++)
        heap_store(&vm->heap, state.made, &as_vector(state.made)->items[i],
                   char_of(string_char(args[0], range.start + i)));
    state.done = end;
    return end < length ? piece_next(&piece) : state.made;
}

PRIMITIVE(
    prim_vector_to_string, "vector->string", ARITY(1, 3), CAP_NONE,
    "(vector->string vector [start end]) A new string of the characters from START up to END.") {
    EXPECT_VECTOR(args[0]);
    EXPECT_RANGE(range, 1, object_length(args[0]));
    struct gathering state = {0};
    PIECE(state, GATHERING_VALUES);
    return gather(&piece, &state, args, range, FROM_VECTOR);
}

PRIMITIVE(prim_utf8_to_string, "utf8->string", ARITY(1, 3), CAP_NONE,
          "(utf8->string bytevector [start end]) The string that the bytes from START up to END "
          "encode.") {
    EXPECT_BYTEVECTOR(args[0]);
    EXPECT_RANGE(range, 1, object_length(args[0]));
    struct decoding state = {0};
    PIECE(state, 1);
    value string =
        text_decode(&piece, &state, args, range.start, range_length(range), MALFORMED_REFUSED);
    return string != VALUE_FALSE
               ? string
               : error_raise(vm, ERROR_GENERAL, args[0], "invalid UTF-8 at index %zu of",
                             range.start + state.done);
}

PRIMITIVE(
    prim_string_to_utf8, "string->utf8", ARITY(1, 3), CAP_NONE,
    "(string->utf8 string [start end]) The characters from START up to END, encoded as UTF-8.") {
    EXPECT_STRING(args[0]);
    EXPECT_RANGE(range, 1, string_length(args[0]));
    struct encoding state = {0};
    PIECE(state, 1);
    return text_encode(&piece, &state, args, range.start, range_length(range), TYPE_BYTEVECTOR, 0);
}
