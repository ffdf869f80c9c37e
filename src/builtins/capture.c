/* capture.c: the ports that keep a guest's output, for src/scheme/host/. */
#include "io/capture.h"

#include "vm/error.h"

PRIMITIVE(prim_make_capture, "%make-capture", ARITY(1, 1), CAP_NONE,
          "(%make-capture binary?) A port that keeps text, and bytes too if BINARY?.") {
    return capture_new(vm, PORT_TEXTUAL | (args[0] != VALUE_FALSE ? PORT_BINARY : 0));
}

PRIMITIVE(prim_capture_is_empty, "%capture-empty?", ARITY(1, 1), CAP_NONE,
          "(%capture-empty? capture) Whether it holds nothing.") {
    return boolean_of(capture_bytes(args[0]) == 0);
}

PRIMITIVE(prim_captured_bytes, "%captured-bytes", ARITY(1, 1), CAP_NONE,
          "(%captured-bytes capture) All that it holds, as a bytevector.") {
    return capture_join(vm, args);
}

PRIMITIVE(prim_take_captured_string, "%take-captured-string", ARITY(1, 1), CAP_NONE,
          "(%take-captured-string capture) Empties it, and returns what it held as a string.") {
    return capture_take_string(vm, args);
}
