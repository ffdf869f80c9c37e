/* boolean.c: booleans (R7RS 6.3). */
#include "vm/error.h"
#include "vm/piece.h"

PRIMITIVE(prim_not, "not", ARITY(1, 1), CAP_NONE, "(not object) Whether OBJECT is #f.") {
    return boolean_of(args[0] == VALUE_FALSE);
}

PRIMITIVE(prim_is_boolean, "boolean?", ARITY(1, 1), CAP_NONE,
          "(boolean? object) Whether OBJECT is #t or #f.") {
    return boolean_of(is_boolean(args[0]));
}

PRIMITIVE(prim_boolean_equal, "boolean=?", ARITY(2, ANY_COUNT), CAP_NONE,
          "(boolean=? a b ...) Whether the booleans are all #t or all #f.") {
    struct {
        size_t done;
        bool same;
    } state = {0, true};
    PIECE(state, 0);
    for (size_t end = piece_reach(&piece, state.done, count); state.done < end; state.done++) {
        EXPECT(is_boolean(args[state.done]), "a boolean", args[state.done]);
        state.same &= args[state.done] == args[0];
    }
    return state.done < count ? piece_next(&piece) : boolean_of(state.same);
}
