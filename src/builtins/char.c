/* char.c: characters, which are Unicode scalar values (R7RS 6.6). */
#include "builtins/char.h"

#include "builtins/arguments.h"
#include "vm/piece.h"

#include <unicase.h>
#include <unictype.h>

#define CAPITAL_I_WITH_DOT 0x130

size_t char_map_beyond_ascii(uint32_t c, enum letter_case wanted, uint32_t out[CHAR_MAPPING_ROOM]) {
    size_t length = CHAR_MAPPING_ROOM;
    if (wanted == CASE_UPPER)
        u32_toupper(&c, 1, NULL, NULL, out, &length);
    else if (wanted == CASE_LOWER)
        u32_tolower(&c, 1, NULL, NULL, out, &length);
    else
        u32_casefold(&c, 1, NULL, NULL, out, &length);
    return length;
}

/* Where full folding gives several characters, simple folding is the lower case, but for the one
 * letter that only Turkic languages fold. */
static inline uint32_t fold_simply(uint32_t c) {
    if (c < ASCII_LIMIT)
        return c - 'A' < 26 ? c | 0x20 : c;
    uint32_t folded[CHAR_MAPPING_ROOM];
    if (char_map_fully(c, CASE_FOLDED, folded) == 1)
        return folded[0];
    return c == CAPITAL_I_WITH_DOT ? c : uc_tolower(c);
}

PRIMITIVE(prim_is_char, "char?", ARITY(1, 1), CAP_NONE,
          "(char? object) Whether OBJECT is a character.") {
    return boolean_of(is_char(args[0]));
}

PRIMITIVE(prim_char_to_integer, "char->integer", ARITY(1, 1), CAP_NONE,
          "(char->integer char) The Unicode scalar value of CHAR.") {
    EXPECT_CHAR(args[0]);
    return fixnum_of(char_value(args[0]));
}

PRIMITIVE(prim_integer_to_char, "integer->char", ARITY(1, 1), CAP_NONE,
          "(integer->char n) The character whose Unicode scalar value is N.") {
    size_t n = index_value(args[0]);
    EXPECT(is_index_below(args[0], 0x110000) && (n < 0xd800 || n > 0xdfff),
           "a Unicode scalar value", args[0]);
    return char_of((uint32_t)n);
}

PRIMITIVE(prim_char_is_alphabetic, "char-alphabetic?", ARITY(1, 1), CAP_NONE,
          "(char-alphabetic? char) Whether CHAR is a letter.") {
    EXPECT_CHAR(args[0]);
    uint32_t c = char_value(args[0]);
    return boolean_of(c < ASCII_LIMIT ? (c | 0x20) - 'a' < 26 : uc_is_property_alphabetic(c));
}

PRIMITIVE(prim_char_is_numeric, "char-numeric?", ARITY(1, 1), CAP_NONE,
          "(char-numeric? char) Whether CHAR is a decimal digit, in any script.") {
    EXPECT_CHAR(args[0]);
    uint32_t c = char_value(args[0]);
    return boolean_of(c < ASCII_LIMIT ? c - '0' < 10 : uc_decimal_value(c) >= 0);
}

PRIMITIVE(prim_char_is_whitespace, "char-whitespace?", ARITY(1, 1), CAP_NONE,
          "(char-whitespace? char) Whether CHAR is white space.") {
    EXPECT_CHAR(args[0]);
    uint32_t c = char_value(args[0]);
    return boolean_of(c < ASCII_LIMIT ? c == ' ' || (c >= '\t' && c <= '\r')
                                      : uc_is_property_white_space(c));
}

PRIMITIVE(prim_char_is_upper_case, "char-upper-case?", ARITY(1, 1), CAP_NONE,
          "(char-upper-case? char) Whether CHAR is in upper case.") {
    EXPECT_CHAR(args[0]);
    uint32_t c = char_value(args[0]);
    return boolean_of(uc_is_property_uppercase(c));
}

PRIMITIVE(prim_char_is_lower_case, "char-lower-case?", ARITY(1, 1), CAP_NONE,
          "(char-lower-case? char) Whether CHAR is in lower case.") {
    EXPECT_CHAR(args[0]);
    uint32_t c = char_value(args[0]);
    return boolean_of(uc_is_property_lowercase(c));
}

PRIMITIVE(prim_char_digit_value, "digit-value", ARITY(1, 1), CAP_NONE,
          "(digit-value char) The value of a decimal digit in any script, or #f.") {
    EXPECT_CHAR(args[0]);
    uint32_t c = char_value(args[0]);
    return uc_decimal_value(c) >= 0 ? fixnum_of(uc_decimal_value(c)) : VALUE_FALSE;
}

PRIMITIVE(prim_char_upcase, "char-upcase", ARITY(1, 1), CAP_NONE,
          "(char-upcase char) CHAR in upper case.") {
    EXPECT_CHAR(args[0]);
    uint32_t c = char_value(args[0]);
    return char_of(c < 0x80 ? char_map_ascii(c, CASE_UPPER) : uc_toupper(c));
}

PRIMITIVE(prim_char_downcase, "char-downcase", ARITY(1, 1), CAP_NONE,
          "(char-downcase char) CHAR in lower case.") {
    EXPECT_CHAR(args[0]);
    uint32_t c = char_value(args[0]);
    return char_of(c < 0x80 ? char_map_ascii(c, CASE_LOWER) : uc_tolower(c));
}

PRIMITIVE(prim_char_foldcase, "char-foldcase", ARITY(1, 1), CAP_NONE,
          "(char-foldcase char) CHAR after Unicode's simple case folding.") {
    EXPECT_CHAR(args[0]);
    uint32_t c = char_value(args[0]);
    return char_of(fold_simply(c));
}

/* How far a comparison of characters has got. */
struct row {
    size_t done;
    uint32_t latest;
    bool is_ordered;
};

static inline value check_row(struct vm *vm, const value *args, struct row *row, size_t end,
                              unsigned accepted, bool folded) {
    for (size_t i = row->done; i < end; i++) {
        EXPECT_CHAR(args[i]);
        uint32_t c = folded ? fold_simply(char_value(args[i])) : char_value(args[i]);
        row->is_ordered &= i == 0 || (ordering_of(row->latest, c) & accepted) != 0;
        row->latest = c;
    }
    row->done = end;
    return boolean_of(row->is_ordered);
}

static value many_in_order(struct vm *vm, const value *args, size_t count, unsigned accepted,
                           bool folded) {
    struct row row = {.is_ordered = true};
    PIECE(row, 0);
    size_t end = piece_reach_scattered(&piece, row.done, count);
    value result = check_row(vm, args, &row, end, accepted, folded);
    return is_failure(result) || end == count ? result : piece_next(&piece);
}

static inline value all_in_order(struct vm *vm, const value *args, size_t count, unsigned accepted,
                                 bool folded) {
    if (count >= VM_STEP_WORK)
        return many_in_order(vm, args, count, accepted, folded);
    return check_row(vm, args, &(struct row){.is_ordered = true}, count, accepted, folded);
}

PRIMITIVE(prim_char_equal, "char=?", ARITY(2, ANY_COUNT), CAP_NONE,
          "(char=? a b ...) Whether the characters are all the same.") {
    return all_in_order(vm, args, count, ORDERING_SAME, false);
}

PRIMITIVE(prim_char_less, "char<?", ARITY(2, ANY_COUNT), CAP_NONE,
          "(char<? a b ...) Whether the characters increase.") {
    return all_in_order(vm, args, count, ORDERING_LESS, false);
}

PRIMITIVE(prim_char_greater, "char>?", ARITY(2, ANY_COUNT), CAP_NONE,
          "(char>? a b ...) Whether the characters decrease.") {
    return all_in_order(vm, args, count, ORDERING_GREATER, false);
}

PRIMITIVE(prim_char_at_most, "char<=?", ARITY(2, ANY_COUNT), CAP_NONE,
          "(char<=? a b ...) Whether the characters never decrease.") {
    return all_in_order(vm, args, count, ORDERING_LESS | ORDERING_SAME, false);
}

PRIMITIVE(prim_char_at_least, "char>=?", ARITY(2, ANY_COUNT), CAP_NONE,
          "(char>=? a b ...) Whether the characters never increase.") {
    return all_in_order(vm, args, count, ORDERING_GREATER | ORDERING_SAME, false);
}

PRIMITIVE(prim_char_ci_equal, "char-ci=?", ARITY(2, ANY_COUNT), CAP_NONE,
          "(char-ci=? a b ...) Whether the characters are all the same, ignoring case.") {
    return all_in_order(vm, args, count, ORDERING_SAME, true);
}

PRIMITIVE(prim_char_ci_less, "char-ci<?", ARITY(2, ANY_COUNT), CAP_NONE,
          "(char-ci<? a b ...) Whether the characters increase, ignoring case.") {
    return all_in_order(vm, args, count, ORDERING_LESS, true);
}

PRIMITIVE(prim_char_ci_greater, "char-ci>?", ARITY(2, ANY_COUNT), CAP_NONE,
          "(char-ci>? a b ...) Whether the characters decrease, ignoring case.") {
    return all_in_order(vm, args, count, ORDERING_GREATER, true);
}

PRIMITIVE(prim_char_ci_at_most, "char-ci<=?", ARITY(2, ANY_COUNT), CAP_NONE,
          "(char-ci<=? a b ...) Whether the characters never decrease, ignoring case.") {
    return all_in_order(vm, args, count, ORDERING_LESS | ORDERING_SAME, true);
}

PRIMITIVE(prim_char_ci_at_least, "char-ci>=?", ARITY(2, ANY_COUNT), CAP_NONE,
          "(char-ci>=? a b ...) Whether the characters never increase, ignoring case.") {
    return all_in_order(vm, args, count, ORDERING_GREATER | ORDERING_SAME, true);
}
