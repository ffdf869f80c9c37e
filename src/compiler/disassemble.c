/* disassemble.c: code as a list that can be printed. */
#include "compiler/compiler.h"
#include "data/symbol.h"
#include "object/assumption.h"
#include "vm/opcodes.h"

#include <stdio.h>

static value register_symbol(struct heap *heap, unsigned index) {
    char name[16];
    (void)snprintf(name, sizeof name, "r%u", index);
    return symbol_from_c(heap, name);
}

static value offset_in(const struct code *code, const void *address) {
    return fixnum_of((const uint16_t *)address - code->instructions);
}

static value describe_operand(struct heap *heap, const struct code *code, char letter,
                              const uint16_t *operand) {
    if (letter == 'I') {
        value immediate = operand_immediate(operand);
        return immediate == VALUE_ABSENT ? symbol_from_c(heap, "undefined") : immediate;
    }
    if (letter == 'K')
        return *(const value *)operand_target(operand);
    if (letter == 'J')
        return offset_in(code, operand_target(operand));
    return strchr("WRDB", letter) != NULL ? register_symbol(heap, *operand) : fixnum_of(*operand);
}

static value describe(struct heap *heap, const struct code *code, const uint16_t *pc,
                      const struct instruction *instruction) {
    value items = VALUE_NULL;
    ROOT(heap, items);
    const char *letters = instruction->row->operands;
    for (size_t i = strlen(letters); i-- > 0;) {
        const uint16_t *operand = instruction->operands[i];
        size_t count = letters[i] == 'V' ? *operand : letters[i] != 'S';
        for (; count > 0; count--) {
            value item = letters[i] == 'V' ? register_symbol(heap, operand[count])
                                           : describe_operand(heap, code, letters[i], operand);
            items = pair_new(heap, item, items);
        }
    }
    value name = symbol_from_c(heap, instruction->row->name);
    items = pair_new(heap, name, items);
    return pair_new(heap, offset_in(code, pc), items);
}

/* The end of the instruction that the DIVERT at PC overwrote. */
static const uint16_t *overwritten_end(struct vm *vm, const struct code *code, const uint16_t *pc) {
    size_t units = 0;
    CODE_EACH_DEPENDENCY (dependency, code)
        for (size_t i = 0; i < dependency->guard_count; i++)
            if ((const char *)code + dependency->guards[i].offset == (const char *)pc)
                units = dependency->guards[i].units;
    vm_count_work(vm, (code->dependencies_end - code->dependencies_offset) / sizeof(value));
    return pc + units;
}

/* The cold paths lie between two ENDs, and are left out unless one is in use. */
value compiler_disassemble(struct vm *vm, value code) {
    value lines = VALUE_NULL;
    ROOT(&vm->heap, code);
    ROOT(&vm->heap, lines);
    bool is_diverted = false;
    struct instruction instruction;
    for (const uint16_t *pc = as_code(code)->instructions;; pc = instruction.end) {
        instruction_decode(pc, &instruction);
        if (instruction.opcode == OP_END && is_diverted) {
            is_diverted = false;
            continue;
        }
        if (instruction.opcode == OP_END || instruction.opcode == OP_PRIMITIVE || is_failure(lines))
            return lines;
        if (instruction.opcode == OP_DIVERT) {
            is_diverted = true;
            instruction.end = overwritten_end(vm, as_code(code), pc);
        }
        value line = describe(&vm->heap, as_code(code), pc, &instruction);
        lines = pair_new(&vm->heap, line, lines);
        vm_count_work(vm, 256);
    }
}
