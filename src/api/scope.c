/* scope.c: the stack of scoped handles, and the checking of any handle. */
#include "api/api.h"

#include "sched/meter.h"

#include <stdlib.h>

#define LEAST_SLOTS 64
/* A stack no larger than this is never made smaller. */
#define KEPT_SLOTS 4096

/* The address tells it from every other open VM, and the time from any closed one. */
void handles_init(struct handles *handles) {
    uint64_t address = (uintptr_t)handles * UINT64_C(0x9e3779b97f4a7c15);
    handles->id = (address + 2 * clock_read_real(CLOCK_MONOTONIC)) | 1;
}

void handles_destroy(struct handles *handles) {
    free(handles->generations);
    free(handles->entries);
    free(handles->suspects);
}

static void close_stack(struct accounts *accounts, struct resource *resource) {
    (void)accounts;
    struct handles *handles = CONTAINER_OF(resource, struct handles, stack);
    handles->top = handles->capacity = 0;
}

static const struct resource_kind stack_kind = {.close = close_stack};

static bool resize_stack(tally_vm *vm, size_t capacity) {
    struct handles *handles = &vm->handles;
    struct accounts *accounts = api_accounts(vm);
    value vector = capacity < HANDLE_PERSISTENT && runtime_is_alive(&vm->runtime)
                       ? heap_allocate_pinned(api_heap(vm), TYPE_VECTOR, capacity)
                       : VALUE_FAILURE;
    uint32_t *generations =
        is_failure(vector) ? NULL : realloc(handles->generations, capacity * sizeof(uint32_t));
    if (generations == NULL)
        return false;
    for (size_t i = 0; i < handles->top; i++)
        as_vector(vector)->items[i] = handles->slots[i];
    custodian_remove_resource(accounts, &handles->stack);
    custodian_add_resource(accounts, accounts->root, &handles->stack, &stack_kind, vector);
    handles->slots = as_vector(vector)->items;
    handles->generations = generations;
    handles->capacity = (uint32_t)capacity;
    return true;
}

bool handles_reserve(tally_vm *vm, size_t count) {
    size_t needed = vm->handles.top + count;
    if (needed <= vm->handles.capacity || resize_stack(vm, 2 * needed + LEAST_SLOTS))
        return true;
    api_refused(vm);
    return false;
}

tally_value handle_give_slowly(tally_vm *vm, value v) {
    if (is_failure(v)) {
        api_refused(vm);
        return tally_none();
    }
    ROOT(api_heap(vm), v);
    return handles_reserve(vm, 1) ? api_push(vm, v) : tally_none();
}

value handle_take_slowly(tally_vm *vm, tally_value handle) {
    if (!api_is_usable(vm))
        return VALUE_FAILURE;
    const struct persistent_handle *persistent = persistent_find(vm, handle);
    if (persistent != NULL)
        return persistent->content;
    if (tally_is_none(handle) && tally_last_error(vm) != NULL)
        return VALUE_FAILURE;
    api_fail(vm, TALLY_MISUSE, "%s",
             tally_is_none(handle)         ? "the handle is none"
             : handle.vm != vm->handles.id ? "the handle is another VM's"
             : handle.index & HANDLE_PERSISTENT
                 ? "the handle is stale: it was released or moved, or its custodian was shut down"
                 : "the handle is stale: its scope has closed");
    return VALUE_FAILURE;
}

tally_scope tally_scope_open(tally_vm *vm) {
    CLAIM(vm);
    if (!api_is_usable(vm))
        return (tally_scope){0};
    const struct handles *handles = &vm->handles;
    if (UNLIKELY(handles->capacity > KEPT_SLOTS) && handles->top < handles->capacity / 8)
        resize_stack(vm, 2 * handles->top + LEAST_SLOTS);
    return (tally_scope){api_give(vm, VALUE_ABSENT)};
}

bool tally_scope_close(tally_vm *vm, tally_scope scope) {
    CLAIM(vm);
    if (!api_is_usable(vm))
        return false;
    struct handles *handles = &vm->handles;
    uint32_t index = scope.mark.index;
    if (!api_is_scoped(vm, scope.mark) || handles->slots[index] != VALUE_ABSENT) {
        api_fail(vm, TALLY_MISUSE, "the scope is not an open one of this VM's");
        return false;
    }
    if (index < handles->floor) {
        api_fail(vm, TALLY_MISUSE, "a host function cannot close its caller's scope");
        return false;
    }
    handles_pop_to(api_heap(vm), handles, index);
    return true;
}

tally_value tally_scope_return(tally_vm *vm, tally_scope scope, tally_value result) {
    CLAIM(vm);
    value v = api_take(vm, result);
    return tally_scope_close(vm, scope) && !is_failure(v) ? api_give(vm, v) : tally_none();
}
