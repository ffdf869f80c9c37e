/* interpreter.c: threaded dispatch over the fast paths in instructions/. */
#include "vm/interpreter.h"

#include "vm/instructions/arithmetic.h"
#include "vm/instructions/control.h"
#include "vm/instructions/data.h"
#include "vm/instructions/variables.h"

#define LABEL(name, ...) &&run_##name,
#define FUSED_LABEL(first, second) &&run_##first##_then_##second,

#define DISPATCH() goto *labels[*machine.pc] /* NOLINT(bugprone-macro-parentheses) */

#define PERFORM(name)                \
    machine.at = machine.pc + 1;     \
    flow = do_##name(&machine);      \
    if (UNLIKELY(flow != FLOW_NEXT)) \
        goto leave;                  \
    machine.pc = machine.at

#define HANDLER(name, ...)      \
    run_##name : PERFORM(name); \
    DISPATCH();

#define FUSED_HANDLER(first, second)                      \
    run_##first##_then_##second : machine.jumped = false; \
    PERFORM(first);                                       \
    if (machine.jumped)                                   \
        DISPATCH();                                       \
    PERFORM(second);                                      \
    DISPATCH();

enum flow interpret(struct vm *vm) {
    static const void *const labels[] = {OPCODES(LABEL) FUSED_OPCODES(FUSED_LABEL)};
    struct machine machine = {
        .vm = vm, .pc = vm->instruction, .frame = vm->frame, .steps_left = vm->accounts.steps_left};
    enum flow flow;
    DISPATCH();

    OPCODES(HANDLER)
    FUSED_OPCODES(FUSED_HANDLER)

leave:
    if (flow != FLOW_SIGNAL) {
        vm->instruction = flow == FLOW_HOT ? machine.at : machine.pc;
        vm->frame = machine.frame;
        vm->accounts.steps_left = machine.steps_left;
    }
    return flow;
}
