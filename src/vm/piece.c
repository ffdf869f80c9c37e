#include "vm/piece.h"

#include "vm/procedure.h"

/* The closure's data are the state's values, and then a bytevector of the rest. */

void piece_restore(const struct vm *vm, void *state, size_t value_count, size_t state_bytes) {
    const value *data = procedure_data(vm->frame[0]);
    size_t value_bytes = value_count * sizeof(value);
    assert(object_length(vm->frame[0]) == value_count + 2);
    memcpy(state, data, value_bytes);
    memcpy((char *)state + value_bytes, as_bytevector(data[value_count])->bytes,
           state_bytes - value_bytes);
}

value piece_save(struct vm *vm, const value *state, size_t value_count, size_t state_bytes) {
    assert(vm->instruction == NULL && value_count <= PIECE_MOST_VALUES);
    size_t value_bytes = value_count * sizeof(value);
    value rest = object_new(&vm->heap, TYPE_BYTEVECTOR, state_bytes - value_bytes);
    if (is_failure(rest))
        return rest;
    memcpy(as_bytevector(rest)->bytes, state + value_count, state_bytes - value_bytes);
    value data[PIECE_MOST_VALUES + 1];
    memcpy(data, state, value_bytes);
    data[value_count] = rest;
    value again = procedure_with_data(vm, as_primitive(vm->frame[0]), data, value_count + 1);
    if (is_failure(again))
        return again;
    vm->frame[0] = again;
    vm->signal = SIGNAL_CALL;
    return VALUE_FAILURE;
}

bool piece_allocate(struct vm *vm, value *object, enum type type, size_t length) {
    if (*object != 0)
        return true;
    if (length > OBJECT_MAX_LENGTH)
        return false;
    size_t bytes = header_bytes(HEADER(type, length));
    if (bytes > VM_PIECE_WORK * sizeof(value) && !vm_await_room(vm, bytes))
        return false;
    value made = bytes <= HEAP_MAX_SMALL_BYTES ? object_new(&vm->heap, type, length)
                                               : heap_allocate_blank(&vm->heap, type, length);
    if (is_failure(made))
        return false;
    *object = made;
    return true;
}

bool piece_list_on(struct piece *piece, value *list, size_t *done, const value *items,
                   size_t count) {
    size_t end = piece_reach(piece, *done, count);
    for (size_t i = *done; i < end && !is_failure(*list); i++)
        *list = pair_new(&piece->vm->heap, items[count - 1 - i], *list);
    *done = end;
    return !is_failure(*list);
}

value piece_list_from(struct vm *vm, const value *items, size_t count) {
    struct {
        value list;
        size_t done;
    } state = {VALUE_NULL, 0};
    PIECE(state, 1);
    if (!piece_list_on(&piece, &state.list, &state.done, items, count))
        return VALUE_FAILURE;
    return state.done < count ? piece_next(&piece) : state.list;
}
