#include "builtins/number/fold.h"

#include "vm/piece.h"

/* Applies OPERATION, and takes the work that it has counted from the piece. */
static value operate(struct piece *piece, binary_operation *operation, value a, value b) {
    struct vm *vm = piece->vm;
    size_t before = vm_work_of_call(vm);
    value result = operation(vm, a, b);
    piece_deduct(piece, vm_work_of_call(vm) - before);
    return result;
}

value fold_in_pieces(struct vm *vm, binary_operation *combine, const value *args, size_t count) {
    struct {
        value result;
        size_t next;
    } state = {args[0], 1};
    PIECE(state, 1);
    for (; state.next < count; state.next++) {
        if (piece.work_left == 0)
            return piece_next(&piece);
        state.result = operate(&piece, combine, state.result, args[state.next]);
        if (is_failure(state.result))
            break;
        piece_spend(&piece, FOLD_OPERATION_WORK);
    }
    return state.result;
}

value fold_chain_in_pieces(struct vm *vm, operand_check *check, binary_operation *related,
                           const value *args, size_t count) {
    struct {
        size_t checked, next;
    } state = {0, 1};
    PIECE(state, 0);
    for (size_t end = piece_reach_scattered(&piece, state.checked, count); state.checked < end;)
        if (is_failure(check(vm, args[state.checked++])))
            return VALUE_FAILURE;
    for (; state.next < count; state.next++) {
        if (piece.work_left == 0)
            return piece_next(&piece);
        value result = operate(&piece, related, args[state.next - 1], args[state.next]);
        if (result != VALUE_TRUE)
            return result;
        piece_spend(&piece, FOLD_OPERATION_WORK);
    }
    return VALUE_TRUE;
}
