/* exception.c: primitives for raising and for error objects (R7RS 6.11). */
#include "data/symbol.h"
#include "vm/backtrace.h"
#include "vm/error.h"
#include "vm/piece.h"
#include "vm/top_level.h"

#define KIND_NAME(id, name) name,
static const char *const kind_names[ERROR_KIND_COUNT] = {ERROR_KINDS(KIND_NAME)};

static enum error_kind kind_named(value symbol) {
    for (enum error_kind kind = 0; kind < ERROR_KIND_COUNT; kind++)
        if (strcmp(kind_names[kind], as_symbol(symbol)->name) == 0)
            return kind;
    return ERROR_GENERAL;
}

PRIMITIVE(prim_handlers, "%handlers", ARITY(0, 0), CAP_NONE,
          "(%handlers) This thread's exception handlers, innermost first.") {
    return vm->dynamic.handlers;
}

PRIMITIVE(prim_set_handlers, "%set-handlers!", ARITY(1, 1), CAP_NONE,
          "(%set-handlers! list) Replace this thread's exception handlers.") {
    vm->dynamic.handlers = args[0];
    return VALUE_VOID;
}

PRIMITIVE(prim_raise, "raise", ARITY(1, 1), CAP_NONE,
          "(raise x) Call the current exception handler with X. It must not return.") {
    return error_raise_value(vm, args[0]);
}

static value raise_own(struct vm *vm, value message, value irritants) {
    return error_raise_value(vm, error_with(vm, ERROR_GENERAL, message, irritants, VALUE_TRUE));
}

static value raise_message(struct vm *vm, const value *args, size_t count) {
    value irritants = piece_list_from(vm, args + 1, count - 1);
    return is_failure(irritants) ? irritants : raise_own(vm, args[0], irritants);
}

/* (error 'who "message" ...) is common enough in other Schemes to be read as it is meant. */
static value raise_in_name(struct vm *vm, const value *args, size_t count) {
    enum { MOST_BYTES = 200, MOST_CHARS = 400 };
    char message[MOST_BYTES + 2 + 4 * MOST_CHARS];
    size_t bytes = object_length(args[0]);
    size_t length = string_length(args[1]);
    if (bytes > MOST_BYTES || length > MOST_CHARS)
        return raise_message(vm, args, count);
    value irritants = piece_list_from(vm, args + 2, count - 2);
    if (is_failure(irritants))
        return irritants;
    ROOT(&vm->heap, irritants);
    memcpy(message, as_symbol(args[0])->name, bytes);
    message[bytes++] = ':';
    message[bytes++] = ' ';
    bytes += string_to_utf8(args[1], 0, length, message + bytes);
    value string = string_from_utf8(&vm->heap, message, bytes);
    return raise_own(vm, string, irritants);
}

static value raise_without_message(struct vm *vm, const value *args, size_t count) {
    value irritants = piece_list_from(vm, args, count);
    if (is_failure(irritants))
        return irritants;
    ROOT(&vm->heap, irritants);
    value empty = string_from_c(&vm->heap, "");
    return raise_own(vm, empty, irritants);
}

PRIMITIVE(prim_error, "error", ARITY(1, ANY_COUNT), CAP_NONE,
          "(error message irritant ...) Raise an error object.") {
    if (!has_type(args[0], TYPE_STRING) && top_level_follows_mit(vm))
        return raise_without_message(vm, args, count);
    if (count > 1 && has_type(args[0], TYPE_SYMBOL) && has_type(args[1], TYPE_STRING))
        return raise_in_name(vm, args, count);
    return raise_message(vm, args, count);
}

PRIMITIVE(prim_fail, "%fail", ARITY(2, ANY_COUNT), CAP_NONE,
          "(%fail kind message irritant ...) Raise an error of that KIND.") {
    value irritants = piece_list_from(vm, args + 2, count - 2);
    return is_failure(irritants)
               ? irritants
               : error_raise_value(vm, error_new(vm, kind_named(args[0]), args[1], irritants));
}

PRIMITIVE(prim_wrong_type, "%wrong-type", ARITY(3, 3), CAP_NONE,
          "(%wrong-type who what culprit) Raise the error that a primitive would. WHO may be #f.") {
    enum { MOST_CHARS = 100 };
    char what[4 * MOST_CHARS + 1];
    size_t length = string_length(args[1]);
    what[string_to_utf8(args[1], 0, length < MOST_CHARS ? length : MOST_CHARS, what)] = '\0';
    vm->primitive = NULL;
    if (args[0] == VALUE_FALSE)
        return error_raise(vm, ERROR_GENERAL, args[2], "expected %s, but got", what);
    return error_raise(vm, ERROR_GENERAL, args[2], "%.512s: expected %s, but got",
                       as_symbol(args[0])->name, what);
}

PRIMITIVE(prim_make_error, "%make-error", ARITY(3, 4), CAP_NONE,
          "(%make-error kind message irritants [place]) An error, traced to PLACE and to here.") {
    value error = error_new(vm, kind_named(args[0]), args[1], args[2]);
    return count < 4 ? error : backtrace_add_place(&vm->heap, error, args[3]);
}

PRIMITIVE(prim_make_error_with, "%make-error-with", ARITY(4, 4), CAP_NONE,
          "(%make-error-with kind message irritants attachment) An error, traced to here.") {
    return error_with(vm, kind_named(args[0]), args[1], args[2], args[3]);
}

PRIMITIVE(prim_error_attachment, "%error-attachment", ARITY(1, 1), CAP_NONE,
          "(%error-attachment error) Its attachment, or #f.") {
    return object_length(args[0]) > 0 ? *(const value *)(as_error(args[0]) + 1) : VALUE_FALSE;
}

PRIMITIVE(prim_reworded_error, "%reworded-error", ARITY(4, 4), CAP_NONE,
          "(%reworded-error error message irritants backtrace) An error of the same kind.") {
    args[0] = as_error(args[0])->kind;
    return object_from(&vm->heap, TYPE_ERROR, args, count);
}

PRIMITIVE(prim_backtrace, "%backtrace", ARITY(0, 0), CAP_NONE,
          "(%backtrace) A list of #(name file line column), innermost first.") {
    return backtrace_capture(vm);
}

PRIMITIVE(prim_is_error_object, "error-object?", ARITY(1, 1), CAP_NONE,
          "(error-object? x) Whether X is an error object.") {
    return boolean_of(has_type(args[0], TYPE_ERROR));
}

PRIMITIVE(prim_error_message, "error-object-message", ARITY(1, 1), CAP_NONE,
          "(error-object-message error) Its message.") {
    EXPECT(has_type(args[0], TYPE_ERROR), "an error object", args[0]);
    return as_error(args[0])->message;
}

PRIMITIVE(prim_error_irritants, "error-object-irritants", ARITY(1, 1), CAP_NONE,
          "(error-object-irritants error) The list of values that it is about.") {
    EXPECT(has_type(args[0], TYPE_ERROR), "an error object", args[0]);
    return as_error(args[0])->irritants;
}

PRIMITIVE(prim_error_trace, "%error-trace", ARITY(1, 1), CAP_NONE,
          "(%error-trace error) Its backtrace.") {
    return as_error(args[0])->trace;
}

PRIMITIVE(prim_error_kind, "%error-kind", ARITY(1, 1), CAP_NONE,
          "(%error-kind x) A symbol if X is an error object, or else #f.") {
    if (!has_type(args[0], TYPE_ERROR))
        return VALUE_FALSE;
    return symbol_from_c(&vm->heap, kind_names[fixnum_value(as_error(args[0])->kind)]);
}
