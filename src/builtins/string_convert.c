/* string_convert.c: strings to and from lists, vectors and UTF-8 (R7RS 6.7 to 6.9). */
#include "builtins/list.h"
#include "builtins/sequence.h"
#include "builtins/string.h"

/* The characters of that RANGE of the rooted *STRING, in front of TAIL. */
static inline value list_chars(struct vm *vm, const value *string, struct range range, value tail) {
    value list = list_new(&vm->heap, range_length(range), tail);
    if (is_failure(list))
        return list;
    value to = list, from = *string;
    for (size_t i = range.start; i < range.end; i++)
        to = list_fill(&vm->heap, to, char_of(string_char(from, i)));
    vm_count_work(vm, range_length(range));
    return list;
}

static value list_in_pieces(struct vm *vm, const value *string, struct range range) {
    struct making state = {VALUE_NULL, 0}; /* from the end */
    PIECE(state, 1);
    size_t length = range_length(range), end = piece_reach(&piece, state.done, length);
    value list =
        list_chars(vm, string, (struct range){range.end - end, range.end - state.done}, state.made);
    if (is_failure(list))
        return list;
    state = (struct making){list, end};
    return end < length ? piece_next(&piece) : list;
}

PRIMITIVE(prim_string_to_list, "string->list", ARITY(1, 3), CAP_NONE,
          "(string->list string [start end]) A new list of the characters from START up to END.") {
    EXPECT_STRING(args[0]);
    EXPECT_RANGE(range, 1, string_length(args[0]));
    if (range_length(range) > LIST_SHORT_PAIRS)
        return list_in_pieces(vm, args, range);
    vm_count_work(vm, range_length(range));
    return list_chars(vm, args, range, VALUE_NULL);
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

static inline value list_among(const value *args, enum source source) {
    return source == FROM_LIST ? args[0] : VALUE_NULL;
}

ALWAYS_INLINE value next_item(const value *args, value *rest, size_t index, enum source source) {
    return source == FROM_ARGUMENTS ? args[index]
           : source == FROM_VECTOR  ? as_vector(args[0])->items[index]
                                    : list_take(rest);
}

/* These two take the items in RANGE, or as many from *REST, and may raise an error. */

ALWAYS_INLINE value check_items(struct vm *vm, const value *args, value *rest, struct range range,
                                enum source source, bool *is_wide) {
    uint32_t all = 0;
    for (size_t i = range.start; i < range.end; i++) {
        value item = next_item(args, rest, i, source);
        EXPECT_CHAR(item);
        all |= char_value(item);
    }
    *is_wide |= all > STRING_MAX_NARROW;
    return VALUE_VOID;
}

ALWAYS_INLINE value copy_items(struct vm *vm, const value *args, value *rest, struct range range,
                               enum source source, value string, size_t at) {
    for (size_t i = range.start; i < range.end; i++) {
        value item = next_item(args, rest, i, source);
        EXPECT_CHAR(item); /* another thread may have changed it */
        string_put(string, at++, char_value(item));
    }
    return string;
}

/* For a list, RANGE is empty. */
static value gather_in_pieces(struct vm *vm, const value *args, struct range range,
                              enum source source) {
    value list = list_among(args, source);
    struct gathering state = {.rest = list, .cursor.at = list};
    PIECE(state, 2 + LIST_CURSOR_VALUES);
    MEASURE_LIST(pairs, state.cursor, list);
    size_t length = range_length(range) + pairs;
    for (;;) {
        size_t start = state.done, end = state.done = piece_reach_scattered(&piece, start, length);
        struct range part = {range.start + start, range.start + end};
        value made = state.string == 0
                         ? check_items(vm, args, &state.rest, part, source, &state.is_wide)
                         : copy_items(vm, args, &state.rest, part, source, state.string, start);
        if (is_failure(made) || (end == length && state.string != 0))
            return made;
        if (end < length)
            return piece_next(&piece);
        if (!text_allocate(vm, &state.string, length, state.is_wide))
            return VALUE_FAILURE;
        state.done = 0;
        state.rest = list_among(args, source);
    }
}

ALWAYS_INLINE value gather(struct vm *vm, const value *args, struct range range,
                           enum source source) {
    if (range_length(range) > LIST_SHORT_PAIRS)
        return gather_in_pieces(vm, args, range, source);
    bool is_wide = false;
    if (is_failure(
            check_items(vm, args, &(value){list_among(args, source)}, range, source, &is_wide)))
        return VALUE_FAILURE;
    vm_count_work(vm, range_length(range));
    value string = string_new(&vm->heap, range_length(range), is_wide);
    return is_failure(string)
               ? string
               : copy_items(vm, args, &(value){list_among(args, source)}, range, source, string, 0);
}

PRIMITIVE(prim_string, "string", ARITY(0, ANY_COUNT), CAP_NONE,
          "(string char ...) A new string of the CHARs.") {
    return gather(vm, args, (struct range){0, count}, FROM_ARGUMENTS);
}

PRIMITIVE(prim_list_to_string, "list->string", ARITY(1, 1), CAP_NONE,
          "(list->string list) A new string of the characters in LIST.") {
    size_t length;
    return list_is_short(vm, args[0], &length)
               ? gather(vm, args, (struct range){0, length}, FROM_LIST)
               : gather_in_pieces(vm, args, (struct range){0, 0}, FROM_LIST);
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
    return gather(vm, args, range, FROM_VECTOR);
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
