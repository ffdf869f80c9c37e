/* control.c: primitives for procedures, multiple values and continuations (R7RS 6.10). */
#include "data/symbol.h"
#include "vm/error.h"
#include "vm/procedure.h"
#include "vm/stack.h"

PRIMITIVE(prim_void, "void", ARITY(0, ANY_COUNT), CAP_NONE,
          "(void x ...) The value of expressions that have no useful one.") {
    return VALUE_VOID;
}

PRIMITIVE(prim_is_void, "void?", ARITY(1, 1), CAP_NONE, "(void? x) Whether X is (void).") {
    return boolean_of(args[0] == VALUE_VOID);
}

PRIMITIVE(prim_is_procedure, "procedure?", ARITY(1, 1), CAP_NONE,
          "(procedure? x) Whether X is a procedure.") {
    return boolean_of(is_procedure(args[0]));
}

PRIMITIVE(prim_procedure_name, "%procedure-name", ARITY(1, 1), CAP_NONE,
          "(%procedure-name procedure) A symbol, or #f.") {
    if (!is_primitive(args[0]))
        return code_constants(closure_code(args[0]))[CODE_NAME];
    const char *name = as_primitive(args[0])->name;
    return symbol_from_c(&vm->heap, name + (name[0] == '%'));
}

PRIMITIVE(prim_procedure_documentation, "%procedure-documentation", ARITY(1, 1), CAP_NONE,
          "(%procedure-documentation procedure) A string, or #f.") {
    return is_primitive(args[0]) ? string_from_c(&vm->heap, as_primitive(args[0])->documentation)
                                 : code_constants(closure_code(args[0]))[CODE_DOCUMENTATION];
}

PRIMITIVE(prim_procedure_accepts, "%procedure-accepts?", ARITY(2, 2), CAP_NONE,
          "(%procedure-accepts? x count) Whether X is a procedure of COUNT arguments.") {
    return boolean_of(is_procedure(args[0]) &&
                      procedure_accepts(args[0], (size_t)fixnum_value(args[1])));
}

PRIMITIVE(prim_values, "values", ARITY(0, ANY_COUNT), CAP_NONE,
          "(values x ...) Return each X to the continuation.") {
    return values_from(&vm->heap, args, count);
}

PRIMITIVE(prim_is_values, "%values?", ARITY(1, 1), CAP_NONE,
          "(%values? result) Whether RESULT is any number of values but one.") {
    return boolean_of(has_type(args[0], TYPE_VALUES));
}

enum {
    CONTINUATION_FRAMES,
    CONTINUATION_WINDERS,
    CONTINUATION_HANDLERS,
    CONTINUATION_PARAMETERS,
    CONTINUATION_EXTENT,
    CONTINUATION_FIELDS
};

/* What a continuation may not enter or leave. A nested call lies wholly in one sandbox. */
static value running_extent(const struct vm *vm) {
    if (UNLIKELY(vm->nested_call != 0))
        return fixnum_of((int64_t)vm->nested_call);
    const struct custodian *sandbox = vm->accounts.running->sandbox;
    return sandbox != NULL ? object_value(sandbox) : VALUE_FALSE;
}

PRIMITIVE(prim_continuation, "%continuation", TAIL_ARITY(0, ANY_COUNT), CAP_NONE,
          "(continuation x ...) Return each X from the call that captured it.") {
    value extent = procedure_data(args[-1])[CONTINUATION_EXTENT];
    if (extent != running_extent(vm))
        return error_raise(vm, ERROR_GENERAL, VALUE_ABSENT, "cannot cross the edge of a %s",
                           is_fixnum(extent) || vm->nested_call != 0 ? "host's call" : "sandbox");
    value result = values_from(&vm->heap, args, count);
    if (is_failure(result))
        return result;
    const value *captured = procedure_data(args[-1]);
    if (captured[CONTINUATION_WINDERS] != vm->dynamic.winders) {
        value request[] = {captured[CONTINUATION_WINDERS], args[-1], result};
        return vm_tail_call(vm, vm_hook(vm, HOOK_REWIND), request, COUNT_OF(request));
    }
    vm->dynamic.handlers = captured[CONTINUATION_HANDLERS];
    vm->dynamic.parameters = captured[CONTINUATION_PARAMETERS];
    stack_reset(vm, captured[CONTINUATION_FRAMES]);
    return result;
}

PRIMITIVE(prim_call_cc, "call-with-current-continuation", TAIL_ARITY(1, 1), CAP_NONE,
          "(call-with-current-continuation procedure) Call PROCEDURE with the continuation.") {
    EXPECT(is_procedure(args[0]), "a procedure", args[0]);
    value code = as_closure(args[-1])->code;
    if (!stack_freeze(vm))
        return VALUE_FAILURE;
    value continuation = procedure_for_data(vm, code, &prim_continuation, CONTINUATION_FIELDS);
    if (is_failure(continuation))
        return continuation;
    value *captured = procedure_data(continuation);
    captured[CONTINUATION_FRAMES] = vm->frozen;
    captured[CONTINUATION_WINDERS] = vm->dynamic.winders;
    captured[CONTINUATION_HANDLERS] = vm->dynamic.handlers;
    captured[CONTINUATION_PARAMETERS] = vm->dynamic.parameters;
    captured[CONTINUATION_EXTENT] = running_extent(vm);
    return vm_tail_call(vm, vm->frame[1], &continuation, 1);
}

PRIMITIVE(prim_same_continuation, "%same-continuation?", ARITY(2, 2), CAP_NONE,
          "(%same-continuation? a b) Whether two continuations have the very same frames.") {
    return boolean_of(procedure_data(args[0])[CONTINUATION_FRAMES] ==
                      procedure_data(args[1])[CONTINUATION_FRAMES]);
}

PRIMITIVE(prim_winders, "%winders", ARITY(0, 0), CAP_NONE,
          "(%winders) The dynamic-winds that this thread is inside, innermost first.") {
    return vm->dynamic.winders;
}

PRIMITIVE(prim_set_winders, "%set-winders!", ARITY(1, 1), CAP_NONE,
          "(%set-winders! list) Replace this thread's winders, running none of them.") {
    vm->dynamic.winders = args[0];
    return VALUE_VOID;
}
