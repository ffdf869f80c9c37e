/* record.c: the primitives under define-record-type (R7RS 5.5). */
#include "builtins/equivalence.h"
#include "data/symbol.h"
#include "vm/error.h"

PRIMITIVE(prim_make_record_type, "%make-record-type", ARITY(2, ANY_COUNT), CAP_NONE,
          "(%make-record-type name field-names mutable-index ...) A new type of records.") {
    value object = object_new(&vm->heap, TYPE_RECORD_TYPE, count - 2);
    if (is_failure(object))
        return object;
    struct record_type *type = as_record_type(object);
    type->name = args[0];
    type->field_names = args[1];
    type->equality = type->traits = VALUE_FALSE;
    memcpy(type->mutable_fields, args + 2, (count - 2) * sizeof(value));
    return object;
}

PRIMITIVE(
    prim_make_record_type_with, "%make-record-type-with", ARITY(4, 4), CAP_NONE,
    "(%make-record-type-with name field-names equality traits) A dialect's type of records.") {
    return object_from(&vm->heap, TYPE_RECORD_TYPE, args, count);
}

PRIMITIVE(prim_record_equality, "%record-equality", ARITY(1, 1), CAP_NONE,
          "(%record-equality x) The equality of its type if X is a record, or else #f.") {
    return record_equality(args[0]);
}

PRIMITIVE(prim_record_type_traits, "%record-type-traits", ARITY(1, 1), CAP_NONE,
          "(%record-type-traits x) Its traits if X is a record type, or else #f.") {
    return has_type(args[0], TYPE_RECORD_TYPE) ? as_record_type(args[0])->traits : VALUE_FALSE;
}

PRIMITIVE(prim_record, "%record", ARITY(1, ANY_COUNT), CAP_NONE,
          "(%record type field ...) A new record.") {
    return object_from(&vm->heap, TYPE_RECORD, args, count);
}

PRIMITIVE(prim_is_record, "%record?", ARITY(2, 2), CAP_NONE,
          "(%record? x type) Whether X is a record of TYPE.") {
    return boolean_of(is_record_of(args[0], args[1]));
}

static value wrong_record(struct vm *vm, value culprit, value type, value who) {
    vm->primitive = NULL;
    return error_raise(vm, ERROR_GENERAL, culprit,
                       "%.200s: expected a record of type %.200s, but got", as_symbol(who)->name,
                       as_symbol(as_record_type(type)->name)->name);
}

PRIMITIVE(prim_record_ref, "%record-ref", ARITY(4, 4), CAP_NONE,
          "(%record-ref record type index who) A field, for the accessor named WHO.") {
    if (!is_record_of(args[0], args[1]))
        return wrong_record(vm, args[0], args[1], args[3]);
    return as_record(args[0])->fields[fixnum_value(args[2])];
}

PRIMITIVE(prim_record_set, "%record-set!", ARITY(5, 5), CAP_NONE,
          "(%record-set! record type index value who) Set a field, for the modifier named WHO.") {
    if (!is_record_of(args[0], args[1]))
        return wrong_record(vm, args[0], args[1], args[4]);
    heap_store(&vm->heap, args[0], &as_record(args[0])->fields[fixnum_value(args[2])], args[3]);
    return VALUE_VOID;
}

PRIMITIVE(prim_record_type_of, "%record-type-of", ARITY(1, 1), CAP_NONE,
          "(%record-type-of x) Its type if X is a record, or else #f.") {
    return has_tag(args[0], TAG_RECORD) ? as_record(args[0])->type : VALUE_FALSE;
}

PRIMITIVE(prim_record_type_name, "%record-type-name", ARITY(1, 1), CAP_NONE,
          "(%record-type-name type) A symbol.") {
    return as_record_type(args[0])->name;
}

PRIMITIVE(prim_record_type_fields, "%record-type-fields", ARITY(1, 1), CAP_NONE,
          "(%record-type-fields type) A list of symbols.") {
    return as_record_type(args[0])->field_names;
}

PRIMITIVE(prim_record_type_mutable, "%record-type-mutable?", ARITY(2, 2), CAP_NONE,
          "(%record-type-mutable? type index) Whether the field at INDEX has a modifier.") {
    vm_count_work(vm, object_length(args[0]));
    for (size_t i = 0; i < object_length(args[0]); i++)
        if (as_record_type(args[0])->mutable_fields[i] == args[1])
            return VALUE_TRUE;
    return VALUE_FALSE;
}

PRIMITIVE(prim_type_name, "%type-name", ARITY(1, 1), CAP_NONE,
          "(%type-name x) A symbol for the kind of object that X is.") {
    return symbol_from_c(&vm->heap, is_pointer(args[0]) ? object_layouts[object_type(args[0])].name
                                                        : "immediate");
}
