/* char_class.c: the Unicode classes behind SRFI 14's standard sets and SRFI 115's graphemes, asked
 * of libunistring so that the image needs no table of them. */
#include "builtins/arguments.h"

#include <unicase.h>
#include <unictype.h>
#include <unigbrk.h>

#define CODE_LIMIT 0x110000

/* How far one call looks for the end of a run. */
#define LONGEST_SCAN 4096

/* In the order in which libraries/srfi-14.sld and then regexp/boundaries.sld number them. */
enum char_class {
    CLASS_LOWER_CASE,
    CLASS_UPPER_CASE,
    CLASS_TITLE_CASE,
    CLASS_LETTER,
    CLASS_DIGIT,
    CLASS_GRAPHIC,
    CLASS_WHITESPACE,
    CLASS_PUNCTUATION,
    CLASS_SYMBOL,
    CLASS_BLANK,
    CLASS_GRAPHEME_EXTEND,
    CLASS_PICTOGRAPHIC,
    CLASS_COUNT
};

static bool class_contains(size_t class, uint32_t c) {
    switch (class) {
    case CLASS_LOWER_CASE:
        return uc_is_property_lowercase(c);
    case CLASS_UPPER_CASE:
        return uc_is_property_uppercase(c);
    case CLASS_TITLE_CASE:
        return uc_is_general_category_withtable(c, UC_CATEGORY_MASK_Lt);
    case CLASS_LETTER:
        return uc_is_property_alphabetic(c);
    case CLASS_DIGIT:
        return uc_is_general_category_withtable(c, UC_CATEGORY_MASK_Nd);
    case CLASS_GRAPHIC:
        return uc_is_general_category_withtable(c, UC_CATEGORY_MASK_L | UC_CATEGORY_MASK_M |
                                                       UC_CATEGORY_MASK_N | UC_CATEGORY_MASK_P |
                                                       UC_CATEGORY_MASK_S);
    case CLASS_WHITESPACE:
        return uc_is_property_white_space(c);
    case CLASS_PUNCTUATION:
        return uc_is_general_category_withtable(c, UC_CATEGORY_MASK_P);
    case CLASS_SYMBOL:
        return uc_is_general_category_withtable(c, UC_CATEGORY_MASK_S);
    case CLASS_GRAPHEME_EXTEND:
        return uc_graphemeclusterbreak_property(c) == GBP_EXTEND;
    case CLASS_PICTOGRAPHIC:
        return uc_is_property_extended_pictographic(c);
    default:
        return c == '\t' || uc_is_general_category_withtable(c, UC_CATEGORY_MASK_Zs);
    }
}

PRIMITIVE(prim_char_class_contains, "%char-class-contains?", ARITY(2, 2), CAP_NONE,
          "(%char-class-contains? class code) Whether the code point is in the numbered CLASS.") {
    EXPECT_INDEX(args[0], CLASS_COUNT);
    EXPECT_INDEX(args[1], CODE_LIMIT);
    return boolean_of(class_contains(index_value(args[0]), (uint32_t)index_value(args[1])));
}

PRIMITIVE(prim_char_class_skip, "%char-class-skip", ARITY(2, 2), CAP_NONE,
          "(%char-class-skip class code) A later code point. CLASS treats all before it as CODE.") {
    EXPECT_INDEX(args[0], CLASS_COUNT);
    EXPECT_INDEX(args[1], CODE_LIMIT);
    size_t class = index_value(args[0]);
    uint32_t start = (uint32_t)index_value(args[1]), end = start + 1;
    bool inside = class_contains(class, start);
    while (end < CODE_LIMIT && end - start < LONGEST_SCAN && class_contains(class, end) == inside)
        end++;
    vm_count_work(vm, end - start);
    return fixnum_of(end);
}

PRIMITIVE(prim_char_titlecase, "%char-titlecase", ARITY(1, 1), CAP_NONE,
          "(%char-titlecase char) CHAR as the first letter of a word.") {
    EXPECT_CHAR(args[0]);
    return char_of(uc_totitle(char_value(args[0])));
}

PRIMITIVE(prim_grapheme_break, "%grapheme-break?", ARITY(2, 2), CAP_NONE,
          "(%grapheme-break? a b) Whether a cluster ends between A and B, judged by them alone.") {
    EXPECT_CHAR(args[0]);
    EXPECT_CHAR(args[1]);
    return boolean_of(uc_is_grapheme_break(char_value(args[0]), char_value(args[1])));
}
