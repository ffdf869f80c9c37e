/* reader.c: the parts of scheme/io/read.scm that are written in C. */
#include "io/elements.h"

PRIMITIVE(
    prim_read_token, "%read", ARITY(6, 6), CAP_NONE,
    "(%read port details source? fold? racket? any?) The kind of the next token. Its datum, line "
    "and column go into the vector DETAILS.") {
    value port = port_argument(vm, args, count, 0, PORT_INPUT | PORT_TEXTUAL);
    if (is_failure(port))
        return port;
    vm_heed_stepless_work(vm);
    struct token_syntax syntax = {args[2] != VALUE_FALSE, args[3] != VALUE_FALSE,
                                  args[4] != VALUE_FALSE, args[5] != VALUE_FALSE};
    struct token token;
    value datum = token_read(vm, port_innermost(&vm->heap, port), syntax, &token);
    if (is_failure(datum))
        return datum;
    value *details = as_vector(args[1])->items;
    heap_store(&vm->heap, args[1], &details[0], datum);
    heap_store(&vm->heap, args[1], &details[1], fixnum_of((int64_t)token.line));
    heap_store(&vm->heap, args[1], &details[2], fixnum_of((int64_t)token.column));
    return char_of(token.kind);
}

PRIMITIVE(prim_read_elements, "%read-elements", ARITY(8, 8), CAP_NONE,
          "(%read-elements port source? fold? file holder last line column) Reads on in the list "
          "that is in HOLDER, ends so far in LAST, and was opened at LINE and COLUMN.") {
    value port = port_argument(vm, args, count, 0, PORT_INPUT | PORT_TEXTUAL);
    if (is_failure(port))
        return port;
    vm_heed_stepless_work(vm);
    struct token_syntax syntax = {.is_source = args[1] != VALUE_FALSE,
                                  .folds_case = args[2] != VALUE_FALSE};
    struct token opener = {'(', (size_t)fixnum_value(args[6]), (size_t)fixnum_value(args[7])};
    return elements_read(vm, port_innermost(&vm->heap, port), syntax, args[3],
                         (struct open_list){args[4], args[5], opener});
}

PRIMITIVE(prim_reader_store, "%reader-store!", ARITY(3, 3), CAP_NONE,
          "(%reader-store! object index value) Set a slot of a pair, a vector or a box that is "
          "still being read, even if it is a literal.") {
    struct slots slots = object_slots(value_address(args[0]));
    heap_store(&vm->heap, args[0], &slots.first[fixnum_value(args[1])], args[2]);
    return VALUE_VOID;
}

PRIMITIVE(
    prim_set_port_fold_case, "%set-port-fold-case!", ARITY(2, 2), CAP_NONE,
    "(%set-port-fold-case! port fold?) Act as if PORT had given #!fold-case, or its reverse.") {
    as_port(port_innermost(&vm->heap, args[0]))->folds_case = args[1] != VALUE_FALSE;
    return VALUE_VOID;
}
