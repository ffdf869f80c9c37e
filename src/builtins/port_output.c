/* port_output.c: writing characters and bytes (R7RS 6.13.3). */
#include "io/io.h"
#include "io/output.h"
#include "vm/error.h"

static inline value put_byte(struct vm *vm, value port, uint8_t byte) {
    return is_failure(port) ? port : output_put(vm, port, &byte, 1);
}

PRIMITIVE(prim_write_char, "write-char", ARITY(1, 2), CAP_NONE,
          "(write-char char [port]) Write CHAR.") {
    EXPECT(is_char(args[0]), "a character", args[0]);
    uint32_t c = char_value(args[0]);
    value port = port_argument(vm, args, count, 1, PORT_OUTPUT | PORT_TEXTUAL);
    if (LIKELY(c < 0x80))
        return put_byte(vm, port, (uint8_t)c);
    return is_failure(port) ? port : output_put_char(vm, port, c);
}

PRIMITIVE(prim_newline, "newline", ARITY(0, 1), CAP_NONE, "(newline [port]) Write a line feed.") {
    return put_byte(vm, port_argument(vm, args, count, 0, PORT_OUTPUT | PORT_TEXTUAL), '\n');
}

PRIMITIVE(prim_is_mid_line, "%port-mid-line?", ARITY(1, 1), CAP_NONE,
          "(%port-mid-line? port) Whether a line has been started on the output port PORT.") {
    return boolean_of(as_port(args[0])->is_mid_line);
}

PRIMITIVE(prim_write_u8, "write-u8", ARITY(1, 2), CAP_NONE, "(write-u8 byte [port]) Write BYTE.") {
    int64_t byte = fixnum_value(args[0]);
    EXPECT(is_fixnum(args[0]) && byte >= 0 && byte <= UINT8_MAX, "a byte", args[0]);
    return put_byte(vm, port_argument(vm, args, count, 1, PORT_OUTPUT | PORT_BINARY),
                    (uint8_t)byte);
}

PRIMITIVE(prim_write_string, "%write-string", ARITY(1, 4), CAP_NONE,
          "(%write-string string [port start end]) Write a piece; the index of the rest, or #f.") {
    EXPECT(has_type(args[0], TYPE_STRING), "a string", args[0]);
    value port = port_argument(vm, args, count, 1, PORT_OUTPUT | PORT_TEXTUAL);
    struct span span = {0, string_length(args[0])};
    if (is_failure(port) ||
        (count > 2 && !port_span_arguments(vm, args, count, 2, span.end, &span)))
        return VALUE_FAILURE;
    return output_put_string(vm, port, args[0], span, 0);
}

PRIMITIVE(prim_write_bytevector, "%write-bytevector", ARITY(1, 4), CAP_NONE,
          "(%write-bytevector bytes [port start end]) Write a piece; the index of the rest, or "
          "#f.") {
    EXPECT(has_type(args[0], TYPE_BYTEVECTOR), "a bytevector", args[0]);
    value port = port_argument(vm, args, count, 1, PORT_OUTPUT | PORT_BINARY);
    struct span span;
    if (is_failure(port) || !port_span_arguments(vm, args, count, 2, object_length(args[0]), &span))
        return VALUE_FAILURE;
    uint8_t piece[OUTPUT_PIECE_BYTES];
    size_t bytes = span.end - span.start < sizeof piece ? span.end - span.start : sizeof piece;
    memcpy(piece, as_bytevector(args[0])->bytes + span.start, bytes);
    if (is_failure(output_put(vm, port, piece, bytes)))
        return VALUE_FAILURE;
    vm_count_work(vm, bytes);
    return span.start + bytes < span.end ? fixnum_of((int64_t)(span.start + bytes)) : VALUE_FALSE;
}

PRIMITIVE(prim_flush_output_port, "flush-output-port", ARITY(0, 1), CAP_NONE,
          "(flush-output-port [port]) Wait until all that was written has been delivered.") {
    value port = port_argument(vm, args, count, 0, PORT_OUTPUT);
    if (is_failure(port) || is_failure(output_flush(vm, port)))
        return VALUE_FAILURE;
    vm_count_work(vm, SYSTEM_CALL_WORK);
    return VALUE_VOID;
}
