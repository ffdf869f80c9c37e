/* fold.h: primitives that take any number of operands.
 * A million references to one huge bignum take little memory but a long time to add up. So a call
 * goes on in pieces, by the work that its operations count. Two operands take only one. */
#ifndef TALLY_BUILTINS_NUMBER_FOLD_H
#define TALLY_BUILTINS_NUMBER_FOLD_H

#include "vm/error.h"

/* Checks its own operands. */
typedef value binary_operation(struct vm *vm, value a, value b);

/* Combines the COUNT values at ARGS, at least two, from the left. */
value fold_operands(struct vm *vm, binary_operation *combine, const value *args, size_t count);

/* Returns OPERAND, or raises an error. */
typedef value operand_check(struct vm *vm, value operand);

/* Whether RELATED, which returns a boolean, holds of each operand and the next. Every operand is
 * checked, even those after the answer is known. */
value fold_chain(struct vm *vm, operand_check *check, binary_operation *related, const value *args,
                 size_t count);

/* As fold_operands, but fewer than two operands are made up with IDENTITY, on the left. */
static inline value fold_with_identity(struct vm *vm, binary_operation *combine, value identity,
                                       value *args, size_t count) {
    if (LIKELY(count == 2))
        return combine(vm, args[0], args[1]);
    if (count < 2)
        return count == 0 ? identity : combine(vm, identity, args[0]);
    return fold_operands(vm, combine, args, count);
}

#endif
