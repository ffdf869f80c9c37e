/* racket_codes.c: the arithmetic of Racket's hash codes, which decide the order of a hash's entries
 * (scheme/dialects/racket/order.sld). Both kinds are forms of Jenkins's one-at-a-time hash. */
#include "builtins/arguments.h"

#define FIXNUM_MASK (UINT64_MAX >> 3)

/* The rest of a longer name is left out. */
#define LONGEST_NAME 256

static uint64_t stirred(uint64_t code, uint64_t shifted, uint64_t mask) {
    code = (code + (shifted << 10)) & mask;
    return code ^ code >> 6;
}

PRIMITIVE(prim_stir_code, "%stir-code", ARITY(2, 2), CAP_NONE,
          "(%stir-code code part) The fixnum CODE, with the fixnum PART stirred in.") {
    uint64_t code = (uint64_t)fixnum_value(args[0]);
    code = stirred(code, code + (uint64_t)fixnum_value(args[1]), FIXNUM_MASK);
    return fixnum_of((int64_t)(code << 3) >> 3);
}

PRIMITIVE(prim_name_code, "%name-code", ARITY(1, 1), CAP_NONE,
          "(%name-code string) The code of the symbol that has this name.") {
    size_t length = object_length(args[0]) < LONGEST_NAME ? object_length(args[0]) : LONGEST_NAME;
    uint64_t code = length + 401887359;
    vm_count_work(vm, length);
    for (size_t i = 0; i < length; i++) {
        code += string_char(args[0], i);
        code = stirred(code, code, UINT64_MAX);
    }
    return fixnum_of((int64_t)(code & FIXNUM_MASK >> 1));
}
