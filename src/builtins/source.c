/* source.c: primitives for the literal data that programs are made of. */
#include "vm/backtrace.h"

PRIMITIVE(prim_literal_cons, "%literal-cons", ARITY(5, 5), CAP_NONE,
          "(%literal-cons first rest file line column) An immutable pair from that place.") {
    size_t position = position_of((size_t)fixnum_value(args[3]), (size_t)fixnum_value(args[4]));
    return literal_pair_new(&vm->heap, args[0], args[1], args[2], position);
}

PRIMITIVE(prim_cons_at, "%cons-at", ARITY(3, 3), CAP_NONE,
          "(%cons-at place first rest) An immutable pair from wherever PLACE is from.") {
    if (!has_tag(args[0], TAG_LITERAL_PAIR))
        return literal_pair_new(&vm->heap, args[1], args[2], VALUE_FALSE, 0);
    return literal_pair_new(&vm->heap, args[1], args[2], as_literal_pair(args[0])->file,
                            object_length(args[0]));
}

PRIMITIVE(prim_is_literal_pair, "%literal-pair?", ARITY(1, 1), CAP_NONE,
          "(%literal-pair? x) Whether X is an immutable pair.") {
    return boolean_of(has_tag(args[0], TAG_LITERAL_PAIR));
}

PRIMITIVE(prim_pair_place, "%pair-place", ARITY(1, 1), CAP_NONE,
          "(%pair-place x) Where X was read, as #(#f file line column), or #f.") {
    return backtrace_place_of(&vm->heap, args[0]);
}

PRIMITIVE(prim_freeze, "%freeze!", ARITY(1, 1), CAP_NONE,
          "(%freeze! x) X, made immutable if it is a string, vector, bytevector or box.") {
    value v = args[0];
    if ((is_vector(v) || has_type(v, TYPE_STRING) || has_type(v, TYPE_BYTEVECTOR) ||
         has_type(v, TYPE_BOX)) &&
        !object_is_immutable(v))
        object_make_immutable(v);
    return v;
}

PRIMITIVE(prim_is_frozen, "%frozen?", ARITY(1, 1), CAP_NONE,
          "(%frozen? x) Whether the string, vector, bytevector or box X is immutable.") {
    return boolean_of(object_is_immutable(args[0]));
}
