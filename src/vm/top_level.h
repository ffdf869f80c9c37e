/* top_level.h: the running program's top level, of which C knows only the first field. The rest is
 * in scheme/expander/top-level.scm. */
#ifndef TALLY_VM_TOP_LEVEL_H
#define TALLY_VM_TOP_LEVEL_H

#include "vm/vm.h"

/* The nearest at or above the running thread's custodian, or #f. */
static inline value top_level_current(const struct vm *vm) {
    const struct custodian *custodian = vm->accounts.running;
    while (custodian->guest_values.top_level == VALUE_FALSE && custodian->parent != NULL)
        custodian = custodian->parent;
    return custodian->guest_values.top_level;
}

/* Whether the built-ins follow MIT Scheme. Only slow paths ask, where it would make a difference:
 * - An exact 0 beside a flonum is 0.0, except that its product with a finite one is exact.
 * - (- a b c) is (- a (+ b c)), and (/ a b c) is (/ a (* b c)).
 * - A NaN has a sign, and loses in `max` and `min`.
 * - One part of a complex number may be exact while the other is not.
 * - A first argument of `error` that is no string is an irritant.
 * - An error has an attachment, from which MIT's words for it can be found: see vm/error.h. */
static inline bool top_level_follows_mit(const struct vm *vm) {
    value top_level = top_level_current(vm);
    return top_level != VALUE_FALSE && as_record(top_level)->fields[0] != VALUE_FALSE;
}

#endif
