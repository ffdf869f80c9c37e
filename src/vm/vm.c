/* vm.c: the machine's registers, and the fibers that take turns in them. */
#include "vm/vm.h"

#include "vm/stack.h"

#include <assert.h>
#include <stdlib.h>

static const struct dynamic_state no_dynamic_state = {VALUE_NULL, VALUE_NULL, VALUE_NULL,
                                                      VALUE_FALSE, VALUE_FALSE};

#define DYNAMIC_STATE_FIELDS (sizeof(struct dynamic_state) / sizeof(value))

static size_t visit_machine(struct heap *heap, struct visitor *visitor) {
    struct vm *vm = vm_of_heap(heap);
    visitor->visit(visitor, &vm->result);
    if (vm->fiber == NULL)
        return 0;
    visitor->visit(visitor, &vm->frozen);
    for (size_t i = 0; i < COUNT_OF(vm->operands); i++)
        visitor->visit(visitor, &vm->operands[i]);
    for (size_t i = 0; i < DYNAMIC_STATE_FIELDS; i++)
        visitor->visit(visitor, (value *)&vm->dynamic + i);
    return stack_visit(vm, visitor);
}

static void forget_fiber(struct vm *vm) {
    vm->fiber = NULL;
    vm->dynamic = no_dynamic_state;
    stack_reset(vm, VALUE_FALSE);
    stack_shrink(vm);
}

bool vm_init(struct vm *vm, const struct heap_options *options, enum policy policy) {
    if (!heap_init(&vm->heap, options) || !stack_init(vm))
        return false;
    const char *optimise = getenv("TALLY_OPTIMISE");
    vm->optimises = optimise == NULL || strcmp(optimise, "0") != 0;
    forget_fiber(vm);
    vm->heap.visit_machine = visit_machine;
    if (options->image != NULL) {
        vm->hooks = options->image->hooks;
        vm->fallbacks = options->image->fallbacks;
    }
    return accounts_init(&vm->accounts, &vm->heap, policy);
}

void vm_destroy(struct vm *vm) {
    heap_destroy(&vm->heap);
    free(vm->stack);
    side_stack_unmap(&vm->side_stack);
}

ALWAYS_INLINE void fiber_save(struct vm *vm, struct fiber *fiber, value frames, value call,
                              const struct dynamic_state *dynamic) {
    value object = object_value(fiber);
    heap_store(&vm->heap, object, &fiber->frames, frames);
    heap_store(&vm->heap, object, &fiber->call, call);
#pragma GCC unroll 8
    for (size_t i = 0; i < DYNAMIC_STATE_FIELDS; i++) {
        value *slot = (value *)&fiber->dynamic + i;
        if (*slot != ((const value *)dynamic)[i])
            heap_store(&vm->heap, object, slot, ((const value *)dynamic)[i]);
    }
}

void fiber_init(struct vm *vm, struct fiber *fiber, value call, value parameters, value cells) {
    NO_COLLECTION(&vm->heap);
    struct dynamic_state dynamic = no_dynamic_state;
    dynamic.parameters = parameters;
    dynamic.inherited_cells = cells;
    fiber_save(vm, fiber, VALUE_FALSE, call, &dynamic);
    fiber_set_answer(vm, fiber, VALUE_ABSENT);
}

static inline void fiber_empty(struct vm *vm, struct fiber *fiber) {
    if (UNLIKELY(vm->heap.saving != 0)) {
        fiber_save(vm, fiber, VALUE_FALSE, VALUE_FALSE, &no_dynamic_state);
        return;
    }
    fiber->frames = fiber->call = VALUE_FALSE;
    fiber->dynamic = no_dynamic_state;
}

void fiber_clear(struct vm *vm, struct fiber *fiber) {
    if (vm->fiber == fiber)
        forget_fiber(vm);
    fiber_empty(vm, fiber);
    fiber_set_answer(vm, fiber, VALUE_ABSENT);
    if (UNLIKELY(is_vector(fiber->noted)))
        heap_store(&vm->heap, object_value(fiber), &fiber->noted, VALUE_FALSE);
}

bool vm_load(struct vm *vm, struct fiber *fiber) {
    NO_COLLECTION(&vm->heap);
    assert(vm->fiber == NULL && is_vector(fiber->call));
    size_t length = object_length(fiber->call);
    if (!stack_fit_arguments(vm, length))
        return false;
    stack_reset(vm, fiber->frames);
    for (size_t i = 0; i < length; i++)
        vm->frame[i] = as_vector(fiber->call)->items[i];
    vm->argument_count = length - 1;
    vm->dynamic = fiber->dynamic;
    vm->fiber = fiber;
    fiber_empty(vm, fiber);
    return true;
}

bool vm_unload(struct vm *vm) {
    assert(vm->fiber != NULL && vm->instruction == NULL);
    if ((vm->noted_call.frame != NULL && !stack_save_noted_call(vm)) || !stack_freeze(vm))
        return false;
    value call = object_new(&vm->heap, TYPE_VECTOR, vm->argument_count + 1);
    if (is_failure(call))
        return false;
    for (size_t i = 0; i <= vm->argument_count; i++)
        as_vector(call)->items[i] = vm->frame[i];
    fiber_save(vm, vm->fiber, vm->frozen, call, &vm->dynamic);
    forget_fiber(vm);
    return true;
}

void vm_interrupt(struct vm *vm, value exception) {
    fiber_set_answer(vm, vm->fiber, VALUE_ABSENT);
    vm->instruction = NULL;
    vm->frame[0] = vm_hook(vm, HOOK_RAISE);
    vm->frame[1] = exception;
    vm->argument_count = 1;
}

bool vm_await_room(struct vm *vm, size_t bytes) {
    enum answer answer = accounts_ask_for_room(&vm->accounts, bytes);
    if (answer == ANSWER_LATER)
        vm_hold_call(vm);
    return answer == ANSWER_YES;
}
