/* printer.c: the parts of scheme/io/write.scm that are written in C. */
#include "io/notation.h"
#include "io/output.h"
#include "vm/piece.h"

/* Text of this many characters fits in one piece, however it is escaped. */
#define SHORT_LENGTH (OUTPUT_PIECE_BYTES / NOTATION_MAX_BYTES - 1)

/* These spell an atom at OUT and return its size, or 0 if it is not one that they can do. */

static size_t spell_fixnum(int64_t number, char *out) {
    char digits[20];
    size_t first = sizeof digits;
    for (int64_t rest = number < 0 ? -number : number; rest > 0 || first == sizeof digits;
         rest /= 10)
        digits[--first] = (char)('0' + rest % 10);
    if (number < 0)
        digits[--first] = '-';
    memcpy(out, digits + first, sizeof digits - first);
    return sizeof digits - first;
}

static size_t spell_string(value string, char quote, char *out) {
    size_t length = string_length(string);
    if (length > SHORT_LENGTH)
        return 0;
    size_t bytes = 0;
    if (quote != 0)
        out[bytes++] = quote;
    for (size_t i = 0; i < length; i++) {
        uint32_t c = string_char(string, i);
        if (LIKELY(quote == 0 && c < 0x80))
            out[bytes++] = (char)c;
        else
            bytes += notation_of_element(c, quote, out + bytes);
    }
    if (quote != 0)
        out[bytes++] = quote;
    return bytes;
}

static size_t spell_symbol(value symbol, bool readably, char *out) {
    size_t bytes = object_length(symbol);
    if (bytes > OUTPUT_PIECE_BYTES || (readably && notation_needs_bars(symbol, 0, bytes)))
        return 0;
    memcpy(out, as_symbol(symbol)->name, bytes);
    return bytes;
}

static const char *constant_name(value x) {
    switch (x) {
    case VALUE_FALSE:
        return "#f";
    case VALUE_TRUE:
        return "#t";
    case VALUE_NULL:
        return "()";
    case VALUE_VOID:
        return "#<void>";
    case VALUE_EOF:
        return "#<eof>";
    default:
        return "";
    }
}

static size_t spell(value x, bool readably, char *out) {
    if (is_fixnum(x))
        return spell_fixnum(fixnum_value(x), out);
    if (has_type(x, TYPE_STRING))
        return spell_string(x, readably ? '"' : 0, out);
    if (has_type(x, TYPE_SYMBOL))
        return spell_symbol(x, readably, out);
    if (is_char(x))
        return readably ? notation_of_char(char_value(x), out)
                        : notation_of_element(char_value(x), 0, out);
    return (size_t)(stpcpy(out, constant_name(x)) - out);
}

static value print_atom(struct vm *vm, const value *args, size_t count, bool readably) {
    value port = port_argument(vm, args, count, 1, PORT_OUTPUT | PORT_TEXTUAL);
    char piece[OUTPUT_PIECE_BYTES];
    size_t bytes = is_failure(port) ? 0 : spell(args[0], readably, piece);
    if (bytes == 0)
        return port;
    if (is_failure(output_put(vm, port, piece, bytes)))
        return VALUE_FAILURE;
    vm_count_work(vm, bytes);
    if (readably)
        output_count_spelling(vm, bytes);
    return VALUE_FALSE;
}

PRIMITIVE(prim_display, "%display", ARITY(1, 2), CAP_NONE,
          "(%display x [port]) #f if X was a short atom and has been displayed; else the port.") {
    return print_atom(vm, args, count, false);
}

PRIMITIVE(prim_write, "%write", ARITY(1, 2), CAP_NONE,
          "(%write x [port]) #f if X was a short atom and has been written; else the port.") {
    return print_atom(vm, args, count, true);
}

PRIMITIVE(prim_write_escaped, "%write-escaped", ARITY(4, 4), CAP_NONE,
          "(%write-escaped string port start quote) Write a piece, escaped to stand between two "
          "of the character QUOTE; the index of the rest, or #f.") {
    vm->primitive = &prim_write; /* in whose name it fails */
    value port = port_argument(vm, args, count, 1, PORT_OUTPUT | PORT_TEXTUAL);
    if (is_failure(port))
        return port;
    struct span span = {(size_t)fixnum_value(args[2]), string_length(args[0])};
    return output_put_string(vm, port, args[0], span, (char)char_value(args[3]));
}

PRIMITIVE(prim_symbol_needs_bars, "%symbol-needs-bars?", ARITY(1, 1), CAP_NONE,
          "(%symbol-needs-bars? symbol) Whether SYMBOL is written between vertical lines.") {
    size_t done = 0;
    PIECE(done, 0);
    size_t end = piece_reach(&piece, done, object_length(args[0]));
    if (notation_needs_bars(args[0], done, end))
        return VALUE_TRUE;
    done = end;
    return end < object_length(args[0]) ? piece_next(&piece) : VALUE_FALSE;
}

/* The fields of a built-in record, such as a sandbox, are not for whoever holds it to see. */
PRIMITIVE(
    prim_printed_field_count, "%printed-field-count", ARITY(1, 1), CAP_NONE,
    "(%printed-field-count x) How many fields the record X shows, or #f if it is no record.") {
    if (!has_tag(args[0], TAG_RECORD))
        return VALUE_FALSE;
    bool is_built_in = heap_in_image(&vm->heap, as_record(args[0])->type);
    return fixnum_of(is_built_in ? 0 : (int64_t)object_length(args[0]));
}

PRIMITIVE(prim_bignum_bits, "%bignum-bits", ARITY(1, 1), CAP_NONE,
          "(%bignum-bits x) How many bits the magnitude of the bignum X has, or else 0.") {
    if (!has_type(args[0], TYPE_BIGNUM))
        return fixnum_of(0);
    const struct bignum *number = as_bignum(args[0]);
    int64_t limbs = number->size < 0 ? -number->size : number->size;
    return fixnum_of(limbs * 64 - __builtin_clzll(number->limbs[limbs - 1]));
}
