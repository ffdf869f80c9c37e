/* string_case.c: Unicode's full case conversions, which may change a string's length (R7RS 6.7).
 * They go a character at a time, so they need no memory outside the heap. */
#include "builtins/string.h"

#include <unictype.h>

#define CAPITAL_SIGMA 0x3a3
#define SMALL_SIGMA 0x3c3
#define FINAL_SIGMA 0x3c2

/* The work of asking libunistring for a mapping. */
#define LOOKUP_WORK 16

/* The next character for that RANGE of STRING, if there is one. Adds to *WORK. */
ALWAYS_INLINE bool next_char(struct case_cursor *cursor, value string, struct range range,
                             enum letter_case wanted, uint32_t *next, size_t *work) {
    if (cursor->given < cursor->mapped) {
        *next = cursor->mapping[cursor->given++];
        return true;
    }
    if (cursor->done == range_length(range))
        return false;
    uint32_t c = string_char(string, range.start + cursor->done++);
    if (LIKELY(c < ASCII_LIMIT)) {
        *next = char_map_ascii(c, wanted);
        *work += 1;
        return true;
    }
    cursor->mapped = (uint32_t)char_map_beyond_ascii(c, wanted, cursor->mapping);
    cursor->given = 1;
    *next = cursor->mapping[0];
    *work += LOOKUP_WORK;
    return true;
}

enum finding { NOT_FOUND, FOUND, NOT_YET_KNOWN };

/* Whether a cased letter comes next to INDEX in that DIRECTION, not counting marks and the like, of
 * which it has *PASSED some already. */
static enum finding letter_beside(struct piece *piece, value string, struct range range,
                                  size_t index, int direction, size_t *passed) {
    for (;; ++*passed) {
        size_t at = direction < 0 ? index - *passed - 1 : index + *passed + 1;
        if (at < range.start || at >= range.end)
            return NOT_FOUND;
        uint32_t c = string_char(string, at);
        if (!uc_is_property_case_ignorable(c))
            return uc_is_property_cased(c) ? FOUND : NOT_FOUND;
        if (piece->work_left == 0)
            return NOT_YET_KNOWN;
        piece_spend(piece, LOOKUP_WORK / 2);
    }
}

/* Whether the sigma at INDEX ends a word. */
static enum finding ends_word(struct piece *piece, struct recasing *state, value string,
                              struct range range, size_t index) {
    enum finding before = letter_beside(piece, string, range, index, -1, &state->passed[0]);
    if (before != FOUND)
        return before;
    enum finding after = letter_beside(piece, string, range, index, 1, &state->passed[1]);
    return after == FOUND ? NOT_FOUND : after == NOT_FOUND ? FOUND : after;
}

/* These two passes are false if the piece ends first. */

static bool measure(struct piece *piece, struct recasing *state, value string, struct range range,
                    enum letter_case wanted) {
    size_t work = 0, most = piece->work_left, length = state->length;
    uint32_t c, all = 0;
    for (; work < most && next_char(&state->cursor, string, range, wanted, &c, &work); length++)
        all |= c;
    state->length = length;
    state->is_wide |= all > STRING_MAX_NARROW;
    piece_spend(piece, work);
    return work < most;
}

static bool fill(struct piece *piece, struct recasing *state, value string, struct range range,
                 enum letter_case wanted) {
    size_t work = 0;
    bool goes_on = true;
    for (uint32_t c; goes_on && state->filled < state->length; goes_on = work < piece->work_left) {
        size_t done = state->cursor.done;
        if (!next_char(&state->cursor, string, range, wanted, &c, &work))
            break;
        if (UNLIKELY(c == SMALL_SIGMA) && wanted == CASE_LOWER && done < state->cursor.done &&
            string_char(string, range.start + done) == CAPITAL_SIGMA) {
            enum finding is_final = ends_word(piece, state, string, range, range.start + done);
            if (is_final == NOT_YET_KNOWN) {
                state->cursor.done = done;
                continue;
            }
            state->passed[0] = state->passed[1] = 0;
            c = is_final == FOUND ? FINAL_SIGMA : c;
        }
        string_put(state->string, state->filled++, c);
    }
    piece_spend(piece, work);
    return goes_on;
}

value string_recase(struct piece *piece, struct recasing *state, const value *string,
                    struct range range, enum letter_case wanted) {
    if (state->string == 0) {
        if (!measure(piece, state, *string, range, wanted))
            return piece_next(piece);
        if (!text_allocate(piece->vm, &state->string, state->length, state->is_wide))
            return VALUE_FAILURE;
        state->cursor.done = 0;
    }
    if (!fill(piece, state, *string, range, wanted))
        return piece_next(piece);
    if (UNLIKELY(state->filled < state->length))
        text_pad(state->string, state->filled);
    return state->string;
}

enum ordering string_compare_folded(struct piece *piece, struct case_cursor cursors[2], value a,
                                    value b) {
    struct range left = {0, string_length(a)}, right = {0, string_length(b)};
    enum ordering ordering = 0;
    size_t work = 0;
    while (ordering == 0 && work < piece->work_left) {
        uint32_t x = 0, y = 0;
        bool more_left = next_char(&cursors[0], a, left, CASE_FOLDED, &x, &work);
        bool more_right = next_char(&cursors[1], b, right, CASE_FOLDED, &y, &work);
        if (!more_left || !more_right)
            ordering = ordering_of(more_left, more_right);
        else if (x != y)
            ordering = ordering_of(x, y);
    }
    piece_spend(piece, work);
    return ordering;
}

static value recase(struct vm *vm, const value *args, size_t count, enum letter_case wanted) {
    EXPECT_STRING(args[0]);
    EXPECT_RANGE(range, 1, string_length(args[0]));
    struct recasing state = {0};
    PIECE(state, 1);
    return string_recase(&piece, &state, args, range, wanted);
}

PRIMITIVE(prim_string_upcase, "string-upcase", ARITY(1, 3), CAP_NONE,
          "(string-upcase string [start end]) A new string that is STRING in upper case.") {
    return recase(vm, args, count, CASE_UPPER);
}

PRIMITIVE(prim_string_downcase, "string-downcase", ARITY(1, 3), CAP_NONE,
          "(string-downcase string [start end]) A new string that is STRING in lower case.") {
    return recase(vm, args, count, CASE_LOWER);
}

PRIMITIVE(prim_string_foldcase, "string-foldcase", ARITY(1, 1), CAP_NONE,
          "(string-foldcase string) A new string that is STRING after Unicode's case folding.") {
    return recase(vm, args, count, CASE_FOLDED);
}
