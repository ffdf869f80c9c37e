/* interpreter.h: the fast half of the machine. slow_paths.c is the half that handles all that is
 * rare. */
#ifndef TALLY_VM_INTERPRETER_H
#define TALLY_VM_INTERPRETER_H

#include "vm/vm.h"

enum flow {
    FLOW_NEXT,   /* never returned: go on to the next instruction */
    FLOW_SLOW,   /* vm->instruction needs its slow path, and has changed nothing */
    FLOW_SIGNAL, /* the primitive in the top frame failed: see vm->signal */
};

/* Runs from vm->instruction for as long as fast paths will do. */
enum flow interpret(struct vm *vm);

#endif
