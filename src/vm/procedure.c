#include "vm/procedure.h"

#include "vm/error.h"

#include <stdio.h>

/* The clauses' tests are chained, each jumping to the next. */
void procedure_find_clause(value procedure, size_t count, struct instruction *clause) {
    const uint16_t *pc = closure_code(procedure)->instructions;
    for (;; pc = operand_target(clause->operands[1])) {
        instruction_decode(pc, clause);
        if (clause->opcode == OP_WRONG_COUNT)
            return;
        size_t required = *clause->operands[0];
        if (clause->opcode == OP_CLAUSE ? count == required : count >= required)
            return;
    }
}

bool procedure_accepts(value procedure, size_t count) {
    if (is_primitive(procedure))
        return count >= as_primitive(procedure)->least_arguments &&
               count <= as_primitive(procedure)->most_arguments;
    const struct code *code = closure_code(procedure);
    if (code->arity != ARITY_VARIES)
        return count == code->arity;
    struct instruction clause;
    procedure_find_clause(procedure, count, &clause);
    return clause.opcode != OP_WRONG_COUNT;
}

const char *procedure_name(value procedure) {
    if (is_primitive(procedure))
        return as_primitive(procedure)->name;
    value name = code_constants(closure_code(procedure))[CODE_NAME];
    return name == VALUE_FALSE ? NULL : as_symbol(name)->name;
}

/* Writes "2 arguments", "1 to 3 arguments" or "at least 1 argument", if it is as simple as that. */
static void describe_arity(value procedure, size_t refused, char *text, size_t size) {
    enum { MANY = 64 };
    size_t least = 0;
    while (least < MANY && !procedure_accepts(procedure, least))
        least++;
    size_t most = least;
    while (most < MANY && procedure_accepts(procedure, most + 1))
        most++;
    bool has_gap = least == MANY;
    for (size_t count = most + 1; count <= MANY; count++)
        has_gap |= procedure_accepts(procedure, count);
    const char *noun = least == 1 ? "argument" : "arguments";
    if (has_gap || (most == MANY && refused > MANY))
        (void)snprintf(text, size, "another number of arguments");
    else if (most == MANY)
        (void)snprintf(text, size, "at least %zu %s", least, noun);
    else if (most == least)
        (void)snprintf(text, size, "%zu %s", least, noun);
    else
        (void)snprintf(text, size, "%zu %s %zu arguments", least, most == least + 1 ? "or" : "to",
                       most);
}

value procedure_wrong_count(struct vm *vm, value procedure, size_t count) {
    char expected[64];
    describe_arity(procedure, count, expected, sizeof expected);
    return error_wrong_count(vm, procedure, expected, count);
}

value procedure_primitive_code(struct heap *heap) {
    value object = heap_allocate_pinned(heap, TYPE_CODE, sizeof(struct code));
    if (!is_failure(object)) {
        as_code(object)->arity = ARITY_VARIES;
        as_code(object)->instructions[0] = OP_PRIMITIVE;
    }
    return object;
}

value procedure_with_data(struct vm *vm, const struct primitive *primitive, value *data,
                          size_t count) {
    ROOT_SLOTS(&vm->heap, root, data, count);
    value code = as_closure(vm_hook(vm, HOOK_VOID))->code;
    value procedure = procedure_for_data(vm, code, primitive, count);
    if (is_failure(procedure))
        return procedure;
    for (size_t i = 0; i < count; i++)
        procedure_data(procedure)[i] = data[i];
    return procedure;
}
