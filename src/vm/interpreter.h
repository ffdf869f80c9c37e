/* interpreter.h: the fast half of the machine. slow_paths.c is the half that handles all that is
 * rare. */
#ifndef TALLY_VM_INTERPRETER_H
#define TALLY_VM_INTERPRETER_H

#include "vm/opcodes.h"
#include "vm/vm.h"

enum flow {
    FLOW_NEXT,   /* never returned: go on to the next instruction */
    FLOW_SLOW,   /* vm->instruction needs its slow path, and has changed nothing */
    FLOW_SIGNAL, /* the primitive in the top frame failed: see vm->signal */
    FLOW_HOT,    /* vm_visit has picked vm->instruction, which has not begun */
};

/* Runs from vm->instruction for as long as fast paths will do. */
enum flow interpret(struct vm *vm);

/* Returns RESULT from the top frame. */
static inline void vm_return(struct vm *vm, value result) {
    vm->instruction = (const uint16_t *)vm->frame[-1];
    vm->frame -= vm->instruction[RETURN_BASE];
    vm->frame[vm->instruction[RETURN_TARGET]] = result;
}

/* Calls the primitive that OPCODE stands for, with no frame of its own. Its COUNT arguments are in
 * vm->operands, where a collection finds them. */
static inline value vm_call_fallback(struct vm *vm, enum opcode opcode, size_t count) {
    vm->primitive = as_primitive(vm->fallbacks[opcode]);
    vm_note_steps(vm);
    value result = vm->primitive->body(vm, vm->operands, count);
    memset(vm->operands, 0, sizeof vm->operands);
    return result;
}

/* Does with its RESULT what INSTRUCTION would, and leaves the machine at the next. */
void vm_finish_fallback(struct vm *vm, const struct instruction *instruction, value result);

/* A faster way to run the fast paths: see native/native.h. */
struct tier {
    enum flow (*run)(struct vm *vm);           /* as `interpret`, but never gives FLOW_HOT */
    void (*forget)(struct vm *vm, value code); /* whose instructions are about to change */
};

#endif
