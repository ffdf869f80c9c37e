/* normalization.c: what libunistring knows of one character, for scheme/dialects/rnrs/unicode.sld,
 * which works through strings. */
#include "builtins/arguments.h"
#include "data/symbol.h"

#include <unictype.h>
#include <uninorm.h>

PRIMITIVE(prim_char_category, "%char-category", ARITY(1, 1), CAP_NONE,
          "(%char-category char) A symbol for its general category.") {
    EXPECT_CHAR(args[0]);
    return symbol_from_c(&vm->heap,
                         uc_general_category_name(uc_general_category(char_value(args[0]))));
}

PRIMITIVE(prim_char_combining_class, "%char-combining-class", ARITY(1, 1), CAP_NONE,
          "(%char-combining-class char) Its canonical combining class.") {
    EXPECT_CHAR(args[0]);
    return fixnum_of(uc_combining_class(char_value(args[0])));
}

PRIMITIVE(prim_char_decomposition, "%char-decomposition", ARITY(2, 2), CAP_NONE,
          "(%char-decomposition char compatible?) A list of what one step makes of CHAR, if any.") {
    EXPECT_CHAR(args[0]);
    ucs4_t codes[UC_DECOMPOSITION_MAX_LENGTH];
    int tag = UC_DECOMP_CANONICAL;
    int length = uc_decomposition(char_value(args[0]), &tag, codes);
    if (length < 0 || (tag != UC_DECOMP_CANONICAL && args[1] == VALUE_FALSE))
        return VALUE_NULL;
    value chars[UC_DECOMPOSITION_MAX_LENGTH];
    for (int i = 0; i < length; i++)
        chars[i] = char_of(codes[i]);
    return list_from(&vm->heap, chars, (size_t)length);
}

PRIMITIVE(prim_char_composition, "%char-composition", ARITY(2, 2), CAP_NONE,
          "(%char-composition starter char) The character that the two make, or #f.") {
    EXPECT_CHAR(args[0]);
    EXPECT_CHAR(args[1]);
    ucs4_t code = uc_composition(char_value(args[0]), char_value(args[1]));
    return code != 0 ? char_of(code) : VALUE_FALSE;
}
