#include "builtins/number/fold.h"

/* Measured from the call's start, not the slice's, so that a program's count of steps repeats. */
#define FOLD_STEPS 20000

/* Calls HOOK with the primitive's name and a list of the COUNT values at ARGS. */
static value fold_continue(struct vm *vm, enum hook hook, value *args, size_t count) {
    value name = string_from_c(&vm->heap, vm->primitive->name);
    if (is_failure(name))
        return name;
    ROOT(&vm->heap, name);
    value list = VALUE_NULL;
    for (size_t i = count; i > 0 && !is_failure(list); i--)
        list = pair_new(&vm->heap, args[i - 1], list);
    return is_failure(list) ? list : vm_tail_call(vm, vm_hook(vm, hook), (value[]){name, list}, 2);
}

value fold_operands(struct vm *vm, binary_operation *combine, value *args, size_t count) {
    int64_t deadline = vm->accounts.steps_left - FOLD_STEPS;
    for (size_t i = 1; i < count; i++) {
        if (vm->accounts.steps_left < deadline)
            return fold_continue(vm, HOOK_CONTINUE_FOLD, args + i - 1, count - i + 1);
        value result = combine(vm, args[i - 1], args[i]);
        if (is_failure(result))
            return result;
        args[i - 1] = fixnum_of(0); /* or every partial result would stay alive */
        args[i] = result;
        vm_count_work(vm, 8);
    }
    return args[count - 1];
}

value fold_chain(struct vm *vm, binary_operation *related, value *args, size_t count) {
    int64_t deadline = vm->accounts.steps_left - FOLD_STEPS;
    for (size_t i = 1; i < count; i++) {
        if (vm->accounts.steps_left < deadline)
            return fold_continue(vm, HOOK_CONTINUE_CHAIN, args + i - 1, count - i + 1);
        value result = related(vm, args[i - 1], args[i]);
        if (result != VALUE_TRUE)
            return result;
    }
    return VALUE_TRUE;
}
