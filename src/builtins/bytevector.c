/* bytevector.c: bytevectors (R7RS 6.9). */
#include "builtins/sequence.h"

#define EXPECT_BYTE(v) EXPECT(is_index_below(v, UINT8_MAX + 1), "an exact integer from 0 to 255", v)

static uint8_t *bytes_of(value bytevector) {
    return as_bytevector(bytevector)->bytes;
}

PRIMITIVE(prim_is_bytevector, "bytevector?", ARITY(1, 1), CAP_NONE,
          "(bytevector? object) Whether OBJECT is a bytevector.") {
    return boolean_of(has_type(args[0], TYPE_BYTEVECTOR));
}

PRIMITIVE(prim_make_bytevector, "make-bytevector", ARITY(1, 2), CAP_NONE,
          "(make-bytevector length [byte]) A new bytevector of LENGTH bytes, each BYTE or 0.") {
    EXPECT_LENGTH(args[0]);
    value fill = count > 1 ? args[1] : fixnum_of(0);
    EXPECT_BYTE(fill);
    struct making state = {0};
    PIECE(state, 1);
    size_t length = length_value(args[0]);
    if (!piece_allocate(vm, &state.made, TYPE_BYTEVECTOR, length))
        return VALUE_FAILURE;
    size_t end = piece_reach_by(&piece, state.done, length, sizeof(value));
    memset(bytes_of(state.made) + state.done, (int)fixnum_value(fill), end - state.done);
    state.done = end;
    return end < length ? piece_next(&piece) : state.made;
}

PRIMITIVE(prim_bytevector, "bytevector", ARITY(0, ANY_COUNT), CAP_NONE,
          "(bytevector byte ...) A new bytevector of the BYTEs.") {
    struct making state = {0};
    PIECE(state, 1);
    if (!piece_allocate(vm, &state.made, TYPE_BYTEVECTOR, count))
        return VALUE_FAILURE;
    for (size_t end = piece_reach(&piece, state.done, count); state.done < end; state.done++) {
        EXPECT_BYTE(args[state.done]);
        bytes_of(state.made)[state.done] = (uint8_t)fixnum_value(args[state.done]);
    }
    return state.done < count ? piece_next(&piece) : state.made;
}

PRIMITIVE(prim_bytevector_length, "bytevector-length", ARITY(1, 1), CAP_NONE,
          "(bytevector-length bytevector) The number of bytes in BYTEVECTOR.") {
    EXPECT_BYTEVECTOR(args[0]);
    return fixnum_of((int64_t)object_length(args[0]));
}

PRIMITIVE(prim_bytevector_ref, "bytevector-u8-ref", ARITY(2, 2), CAP_NONE,
          "(bytevector-u8-ref bytevector index) The byte at INDEX, counting from 0.") {
    EXPECT_BYTEVECTOR(args[0]);
    EXPECT_INDEX(args[1], object_length(args[0]));
    return fixnum_of(bytes_of(args[0])[index_value(args[1])]);
}

PRIMITIVE(prim_bytevector_set, "bytevector-u8-set!", ARITY(3, 3), CAP_NONE,
          "(bytevector-u8-set! bytevector index byte) Make BYTE the byte at INDEX.") {
    EXPECT_BYTEVECTOR(args[0]);
    EXPECT_MUTABLE(args[0]);
    EXPECT_INDEX(args[1], object_length(args[0]));
    EXPECT_BYTE(args[2]);
    bytes_of(args[0])[index_value(args[1])] = (uint8_t)fixnum_value(args[2]);
    return VALUE_VOID;
}

PRIMITIVE(prim_bytevector_copy, "bytevector-copy", ARITY(1, 3), CAP_NONE,
          "(bytevector-copy bytevector [start end]) A new bytevector of the bytes from START up to "
          "END.") {
    EXPECT_BYTEVECTOR(args[0]);
    EXPECT_RANGE(range, 1, object_length(args[0]));
    return sequence_copy(vm, &args[0], range);
}

PRIMITIVE(
    prim_bytevector_copy_into, "bytevector-copy!", ARITY(3, 5), CAP_NONE,
    "(bytevector-copy! to at from [start end]) Copy bytes of FROM into TO, starting at index AT.") {
    EXPECT_BYTEVECTOR(args[0]);
    EXPECT_MUTABLE(args[0]);
    EXPECT_BYTEVECTOR(args[2]);
    return sequence_copy_into(vm, args, count);
}

PRIMITIVE(prim_bytevector_append, "bytevector-append", ARITY(0, ANY_COUNT), CAP_NONE,
          "(bytevector-append bytevector ...) A new bytevector of the bytes of each BYTEVECTOR in "
          "turn.") {
    return sequence_append(vm, TYPE_BYTEVECTOR, args, count);
}
