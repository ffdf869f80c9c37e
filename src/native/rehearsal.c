#include "native/rehearsal.h"

#include "vm/instructions/arithmetic.h"
#include "vm/instructions/control.h"
#include "vm/instructions/data.h"
#include "vm/instructions/variables.h"

void rehearsal_start(struct rehearsal *rehearsal, const struct vm *vm) {
    memcpy(rehearsal->results, vm->frame, sizeof rehearsal->results);
    rehearsal_go_on(rehearsal);
    rehearsal->used_bytes = 0;
}

/* It is folded as each case is compiled, so the rest leave no code. */
#define IS_TRIED(operands, flags) \
    (strpbrk(operands, "WDJ") != NULL && strchr(operands, 'A') == NULL && !((flags)&FINAL))

#define CASE(name, operands, primitive, flags, meaning) \
    case OP_##name:                                     \
        return IS_TRIED(operands, flags) ? do_##name(machine) : FLOW_NEXT;

static enum flow perform(struct machine *machine) {
    switch (opcode_unfuse(*machine->pc)) {
        OPCODES(CASE) /* NOLINT(bugprone-branch-clone) */
    default:
        return FLOW_SLOW;
    }
}

bool rehearsal_try(struct rehearsal *rehearsal, struct vm *vm, const uint16_t *pc) {
    struct heap *heap = &vm->heap;
    char *free = heap->free, *limit = heap->limit;
    heap->free = rehearsal->space + rehearsal->used_bytes;
    heap->limit = rehearsal->space + sizeof rehearsal->space;
    struct machine machine = {.vm = vm, .pc = pc, .at = pc + 1, .frame = rehearsal->results};
    enum flow flow = perform(&machine);
    rehearsal->jumps = machine.jumped;
    rehearsal->used_bytes = (size_t)(heap->free - rehearsal->space);
    heap->free = free;
    heap->limit = limit;
    return flow == FLOW_NEXT;
}
