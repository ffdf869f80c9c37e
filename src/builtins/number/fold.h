/* fold.h: primitives that take any number of operands.
 * A million references to one huge bignum take little memory but a long time to add up. So a call
 * goes on in pieces, by the work that its operations count. Two operands take only one. */
#ifndef TALLY_BUILTINS_NUMBER_FOLD_H
#define TALLY_BUILTINS_NUMBER_FOLD_H

#include "vm/error.h"

/* Checks its own operands. */
typedef value binary_operation(struct vm *vm, value a, value b);

/* Returns OPERAND, or raises an error. */
typedef value operand_check(struct vm *vm, value operand);

/* What an operation counts as, besides the work that it counts for itself. */
#define FOLD_OPERATION_WORK 8

/* A few operands that are a word each are little work, and need no piece. */
static inline bool fold_is_short(const value *args, size_t count) {
    enum { FEW = 16 };
    value all = count > FEW;
    for (size_t i = 0; i < count && !is_pointer(all); i++)
        all |= args[i];
    return !is_pointer(all);
}

/* The general cases of the next two. */
value fold_in_pieces(struct vm *vm, binary_operation *combine, const value *args, size_t count);
value fold_chain_in_pieces(struct vm *vm, operand_check *check, binary_operation *related,
                           const value *args, size_t count);

/* Combines the COUNT values at ARGS, at least two, from the left. */
ALWAYS_INLINE value fold_operands(struct vm *vm, binary_operation *combine, const value *args,
                                  size_t count) {
    if (!fold_is_short(args, count))
        return fold_in_pieces(vm, combine, args, count);
    value result = args[0];
    for (size_t i = 1; i < count && !is_failure(result = combine(vm, result, args[i])); i++)
        vm_count_work(vm, FOLD_OPERATION_WORK);
    return result;
}

/* Whether RELATED, which returns a boolean, holds of each operand and the next. Every operand is
 * checked, even those after the answer is known. */
ALWAYS_INLINE value fold_chain(struct vm *vm, operand_check *check, binary_operation *related,
                               const value *args, size_t count) {
    if (!fold_is_short(args, count))
        return fold_chain_in_pieces(vm, check, related, args, count);
    vm_count_work(vm, count);
    for (size_t i = 0; i < count; i++)
        if (is_failure(check(vm, args[i])))
            return VALUE_FAILURE;
    value result = VALUE_TRUE;
    for (size_t i = 1; i < count && (result = related(vm, args[i - 1], args[i])) == VALUE_TRUE; i++)
        vm_count_work(vm, FOLD_OPERATION_WORK);
    return result;
}

/* As fold_operands, but fewer than two operands are made up with IDENTITY, on the left. */
ALWAYS_INLINE value fold_with_identity(struct vm *vm, binary_operation *combine, value identity,
                                       value *args, size_t count) {
    if (LIKELY(count == 2))
        return combine(vm, args[0], args[1]);
    if (count < 2)
        return count == 0 ? identity : combine(vm, identity, args[0]);
    return fold_operands(vm, combine, args, count);
}

#endif
