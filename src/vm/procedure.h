/* procedure.h: what can be asked of any procedure, and the making of primitives. */
#ifndef TALLY_VM_PROCEDURE_H
#define TALLY_VM_PROCEDURE_H

#include "object/code.h"
#include "vm/opcodes.h"
#include "vm/vm.h"

bool procedure_accepts(value procedure, size_t count);

/* The instruction that admits COUNT arguments to PROCEDURE, which is no primitive and whose arity
 * varies: a CLAUSE, a REST_CLAUSE, or else WRONG_COUNT. */
void procedure_find_clause(value procedure, size_t count, struct instruction *clause);

/* NULL if it has none. Good until the next call that may collect. */
const char *procedure_name(value procedure);

/* Raises the error for a call with COUNT arguments. */
value procedure_wrong_count(struct vm *vm, value procedure, size_t count);

/* The code that all primitives share. The build makes it once. */
value procedure_primitive_code(struct heap *heap);

/* A procedure that runs PRIMITIVE, and has room for a few values, COUNT of them. The caller fills
 * those in at once. CODE is that of any other primitive. May collect. */
static inline value procedure_for_data(struct vm *vm, value code, const struct primitive *primitive,
                                       size_t count) {
    struct closure *closure =
        heap_allocate(&vm->heap, object_align(sizeof *closure + (1 + count) * sizeof(value)));
    if (closure == NULL)
        return VALUE_FAILURE;
    closure->header = HEADER(TYPE_CLOSURE, 1 + count);
    closure->code = code;
    closure->captured[0] = (value)primitive;
    return (value)closure + TAG_CLOSURE;
}

/* The same, holding the values at DATA. */
value procedure_with_data(struct vm *vm, const struct primitive *primitive, value *data,
                          size_t count);

static inline bool procedure_runs(value v, const struct primitive *primitive) {
    return is_primitive(v) && as_primitive(v) == primitive;
}

/* The body of such a procedure finds itself in args[-1]. */
static inline value *procedure_data(value procedure) {
    return as_closure(procedure)->captured + 1;
}

#endif
