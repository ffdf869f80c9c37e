/* box.c: boxes, each of which holds one value. */
#include "builtins/arguments.h"

PRIMITIVE(prim_box, "box", ARITY(1, 1), CAP_NONE, "(box object) A new box that holds OBJECT.") {
    return box_new(&vm->heap, args[0]);
}

PRIMITIVE(prim_is_box, "box?", ARITY(1, 1), CAP_NONE, "(box? object) Whether OBJECT is a box.") {
    return boolean_of(has_type(args[0], TYPE_BOX));
}

PRIMITIVE(prim_unbox, "unbox", ARITY(1, 1), CAP_NONE, "(unbox box) The content of BOX.") {
    EXPECT(has_type(args[0], TYPE_BOX), "a box", args[0]);
    return as_box(args[0])->content;
}

PRIMITIVE(prim_set_box, "set-box!", ARITY(2, 2), CAP_NONE,
          "(set-box! box object) Make OBJECT the content of BOX.") {
    EXPECT(has_type(args[0], TYPE_BOX), "a box", args[0]);
    EXPECT_MUTABLE(args[0]);
    heap_store(&vm->heap, args[0], &as_box(args[0])->content, args[1]);
    return VALUE_VOID;
}

PRIMITIVE(prim_box_replace, "%box-replace!", ARITY(3, 3), CAP_NONE,
          "(%box-replace! box old new) Whether BOX held OLD, in which case it now holds NEW.") {
    EXPECT(has_type(args[0], TYPE_BOX), "a box", args[0]);
    EXPECT_MUTABLE(args[0]);
    if (as_box(args[0])->content != args[1])
        return VALUE_FALSE;
    heap_store(&vm->heap, args[0], &as_box(args[0])->content, args[2]);
    return VALUE_TRUE;
}
