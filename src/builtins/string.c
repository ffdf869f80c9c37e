/* string.c: making, changing and copying strings (R7RS 6.7). */
#include "builtins/string.h"

#include "builtins/sequence.h"
#include "system/size.h"

static bool is_wide_char(value c) {
    return char_value(c) > STRING_MAX_NARROW;
}

/* A search for a character that a narrow string cannot hold. Starts as zero. */
struct width {
    size_t done;
    bool is_wide;
};

/* False if the piece ends before the answer is known. */
static inline bool find_width(struct piece *piece, struct width *width, value string,
                              struct range range) {
    size_t length = range_length(range);
    if (!string_is_wide(string))
        width->done = length;
    if (width->is_wide || width->done == length)
        return true;
    const uint32_t *chars = string_wide_chars(string) + range.start;
    for (size_t end = piece_reach(piece, width->done, length); width->done < end; width->done++)
        if (chars[width->done] > STRING_MAX_NARROW)
            return width->is_wide = true;
    return width->done == length;
}

/* TO must be wide enough for the characters, and may be FROM. */
static void copy_chars(value to, size_t at, value from, struct range range) {
    size_t length = range_length(range);
    if (string_is_wide(to) != string_is_wide(from))
        for (size_t i = 0; i < length; i++)
            string_put(to, at + i, string_char(from, range.start + i));
    else if (string_is_wide(to))
        memmove(string_wide_chars(to) + at, string_wide_chars(from) + range.start,
                length * sizeof(uint32_t));
    else
        memmove(as_string(to)->narrow + at, as_string(from)->narrow + range.start, length);
}

static void fill_chars(value string, struct range range, uint32_t c) {
    if (string_is_wide(string))
        for (size_t i = range.start; i < range.end; i++)
            string_wide_chars(string)[i] = c;
    else
        memset(as_string(string)->narrow + range.start, (int)c, range_length(range));
}

static void widen_chars(value text, value string, struct range range) {
    uint32_t *chars = ((struct wide_text *)value_address(text))->chars;
    for (size_t i = range.start; i < range.end; i++)
        chars[i] = as_string(string)->narrow[i];
}

/* Goes on widening the rooted *STRING. The string itself records how far that has got, so threads
 * share the work, and any may be stopped. */
static bool widen(struct vm *vm, const value *string) {
    struct heap *heap = &vm->heap;
    size_t length = string_length(*string);
    if (as_string(*string)->wide == VALUE_FALSE) {
        value text = 0;
        if (!piece_allocate(vm, &text, TYPE_WIDE_TEXT, length))
            return false;
        value begun = pair_new(heap, text, fixnum_of(0));
        if (is_failure(begun))
            return false;
        heap_store(heap, *string, &as_string(*string)->wide, begun);
    }
    value progress = as_string(*string)->wide;
    size_t start = index_value(cdr(progress)), end = size_min(start + VM_PIECE_WORK, length);
    widen_chars(car(progress), *string, (struct range){start, end});
    vm_count_work(vm, end - start);
    heap_store(heap, progress, &as_pair(progress)->cdr, fixnum_of((int64_t)end));
    if (end == length)
        heap_store(heap, *string, &as_string(*string)->wide, car(progress));
    else
        piece_repeat(vm);
    return end == length;
}

/* Whether the rooted *STRING can be given characters now, which may be wide if WANTS_WIDE. If not,
 * the primitive returns VALUE_FAILURE, and is called again unless it was refused. May collect. */
static inline bool can_change(struct vm *vm, const value *string, bool wants_wide) {
    return (as_string(*string)->wide == VALUE_FALSE && !wants_wide) || string_is_wide(*string) ||
           widen(vm, string);
}

/* Most strings have no more characters than this, and take no piece. */
#define SHORT_LENGTH (VM_PIECE_WORK / 4)

static value short_string(struct vm *vm, size_t length, bool is_wide) {
    vm_count_work(vm, length);
    return string_new(&vm->heap, length, is_wide);
}

PRIMITIVE(prim_is_string, "string?", ARITY(1, 1), CAP_NONE,
          "(string? object) Whether OBJECT is a string.") {
    return boolean_of(has_type(args[0], TYPE_STRING));
}

static value make_in_pieces(struct vm *vm, size_t length, value fill) {
    struct making state = {0};
    PIECE(state, 1);
    if (!text_allocate(vm, &state.made, length, is_wide_char(fill)))
        return VALUE_FAILURE;
    size_t end = piece_reach(&piece, state.done, length);
    fill_chars(state.made, (struct range){state.done, end}, char_value(fill));
    state.done = end;
    return end < length ? piece_next(&piece) : state.made;
}

PRIMITIVE(prim_make_string, "make-string", ARITY(1, 2), CAP_NONE,
          "(make-string length [char]) A new string of LENGTH characters, each CHAR or a space.") {
    EXPECT_LENGTH(args[0]);
    value fill = count > 1 ? args[1] : char_of(' ');
    EXPECT_CHAR(fill);
    size_t length = length_value(args[0]);
    if (length > SHORT_LENGTH)
        return make_in_pieces(vm, length, fill);
    value string = short_string(vm, length, is_wide_char(fill));
    if (!is_failure(string))
        fill_chars(string, (struct range){0, length}, char_value(fill));
    return string;
}

PRIMITIVE(prim_string_length, "string-length", ARITY(1, 1), CAP_NONE,
          "(string-length string) The number of characters in STRING.") {
    EXPECT_STRING(args[0]);
    return fixnum_of((int64_t)string_length(args[0]));
}

PRIMITIVE(prim_string_ref, "string-ref", ARITY(2, 2), CAP_NONE,
          "(string-ref string index) The character at INDEX, counting from 0.") {
    EXPECT_STRING(args[0]);
    EXPECT_INDEX(args[1], string_length(args[0]));
    return char_of(string_char(args[0], index_value(args[1])));
}

PRIMITIVE(prim_string_set, "string-set!", ARITY(3, 3), CAP_NONE,
          "(string-set! string index char) Make CHAR the character at INDEX.") {
    EXPECT_STRING(args[0]);
    EXPECT_MUTABLE(args[0]);
    EXPECT_INDEX(args[1], string_length(args[0]));
    EXPECT_CHAR(args[2]);
    if (!can_change(vm, &args[0], is_wide_char(args[2])))
        return VALUE_FAILURE;
    string_put(args[0], index_value(args[1]), char_value(args[2]));
    return VALUE_VOID;
}

static value copy_in_pieces(struct vm *vm, const value *string, struct range range) {
    struct {
        struct making copy;
        struct width width;
    } state = {0};
    PIECE(state, 1);
    if (!find_width(&piece, &state.width, *string, range))
        return piece_next(&piece);
    size_t length = range_length(range), start = state.copy.done;
    if (!text_allocate(vm, &state.copy.made, length, state.width.is_wide))
        return VALUE_FAILURE;
    size_t end = state.copy.done = piece_reach(&piece, start, length);
    copy_chars(state.copy.made, start, *string,
               (struct range){range.start + start, range.start + end});
    return end < length ? piece_next(&piece) : state.copy.made;
}

static value copy_range(struct vm *vm, const value *args, size_t count) {
    EXPECT_STRING(args[0]);
    EXPECT_RANGE(range, 1, string_length(args[0]));
    if (range_length(range) > SHORT_LENGTH || string_is_wide(args[0]))
        return copy_in_pieces(vm, args, range);
    value copy = short_string(vm, range_length(range), false);
    if (!is_failure(copy))
        copy_chars(copy, 0, args[0], range);
    return copy;
}

PRIMITIVE(prim_substring, "substring", ARITY(2, 3), CAP_NONE,
          "(substring string start [end]) A new string of the characters from START up to END.") {
    return copy_range(vm, args, count);
}

PRIMITIVE(prim_string_copy, "string-copy", ARITY(1, 3), CAP_NONE,
          "(string-copy string [start end]) A new string of the characters from START up to END.") {
    return copy_range(vm, args, count);
}

static value append_in_pieces(struct vm *vm, const value *args, size_t count) {
    struct {
        struct making joined;
        size_t measured, length;
        size_t copied, offset; /* whole arguments, and characters of the next */
        bool is_wide;
    } state = {0};
    PIECE(state, 1);
    for (size_t end = piece_reach_scattered(&piece, state.measured, count); state.measured < end;) {
        value string = args[state.measured++];
        EXPECT_STRING(string);
        state.length = length_add(state.length, string_length(string));
        state.is_wide |= string_is_wide(string);
    }
    if (state.measured < count)
        return piece_next(&piece);
    if (!text_allocate(vm, &state.joined.made, state.length, state.is_wide))
        return VALUE_FAILURE;
    while (state.copied < count && piece.work_left > 0) {
        value string = args[state.copied];
        size_t end = piece_reach(&piece, state.offset, string_length(string));
        copy_chars(state.joined.made, state.joined.done, string, (struct range){state.offset, end});
        state.joined.done += end - state.offset;
        state.offset = end < string_length(string) ? end : 0;
        state.copied += end == string_length(string);
        piece_spend_scattered(&piece, 1);
    }
    return state.copied < count ? piece_next(&piece) : state.joined.made;
}

PRIMITIVE(prim_string_append, "string-append", ARITY(0, ANY_COUNT), CAP_NONE,
          "(string-append string ...) A new string of the characters of each STRING in turn.") {
    if (count > SHORT_LENGTH)
        return append_in_pieces(vm, args, count);
    size_t length = 0;
    bool wide = false;
    for (size_t i = 0; i < count; i++) {
        EXPECT_STRING(args[i]);
        length += string_length(args[i]);
        wide |= string_is_wide(args[i]);
    }
    if (length > SHORT_LENGTH)
        return append_in_pieces(vm, args, count);
    vm_count_work(vm, count);
    value joined = short_string(vm, length, wide);
    if (is_failure(joined))
        return joined;
    for (size_t i = 0, at = 0; i < count; i++) {
        copy_chars(joined, at, args[i], (struct range){0, string_length(args[i])});
        at += string_length(args[i]);
    }
    return joined;
}

PRIMITIVE(prim_string_copy_into, "string-copy!", ARITY(3, 5), CAP_NONE,
          "(string-copy! to at from [start end]) Copy characters of FROM into TO, starting at "
          "index AT.") {
    EXPECT_STRING(args[0]);
    EXPECT_MUTABLE(args[0]);
    EXPECT_STRING(args[2]);
    struct range range;
    if (!arguments_copy_range(vm, args, count, string_length(args[0]), string_length(args[2]),
                              &range))
        return VALUE_FAILURE;
    struct {
        struct width width;
        size_t done;
    } state = {0};
    PIECE(state, 0);
    if (!string_is_wide(args[0]) && !find_width(&piece, &state.width, args[2], range))
        return piece_next(&piece);
    if (!can_change(vm, &args[0], state.width.is_wide))
        return VALUE_FAILURE;
    size_t at = index_value(args[1]), length = range_length(range);
    size_t end = piece_reach(&piece, state.done, length);
    struct range part = {state.done, end};
    if (at > range.start) /* last first, in case the two overlap */
        part = (struct range){length - end, length - state.done};
    copy_chars(args[0], at + part.start, args[2],
               (struct range){range.start + part.start, range.start + part.end});
    state.done = end;
    return end < length ? piece_next(&piece) : VALUE_VOID;
}

PRIMITIVE(prim_string_fill, "string-fill!", ARITY(2, 4), CAP_NONE,
          "(string-fill! string char [start end]) Make CHAR each character from START up to END.") {
    EXPECT_STRING(args[0]);
    EXPECT_MUTABLE(args[0]);
    EXPECT_CHAR(args[1]);
    EXPECT_RANGE(range, 2, string_length(args[0]));
    if (!can_change(vm, &args[0], is_wide_char(args[1])))
        return VALUE_FAILURE;
    size_t at = range.start;
    PIECE(at, 0);
    size_t end = piece_reach(&piece, at, range.end);
    fill_chars(args[0], (struct range){at, end}, char_value(args[1]));
    at = end;
    return end < range.end ? piece_next(&piece) : VALUE_VOID;
}
