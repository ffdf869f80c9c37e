/* formula.h: the calls to GMP that may take long. GMP cannot yield, so while anyone else could be
 * waiting, a helper makes them on copies of the operands (sched/job.h).
 * - The primitive then fails, and is called again from its start. So until its last formula it must
 *   change nothing, not even its arguments.
 * - The thread's journal has the results that the primitive has waited for so far. They are found
 * by their operands, so one that is left over can do no harm. */
#ifndef TALLY_BUILTINS_NUMBER_FORMULA_H
#define TALLY_BUILTINS_NUMBER_FORMULA_H

#include "builtins/number/workspace.h"

enum { FORMULA_OPERANDS = 4, FORMULA_RESULTS = 2 };

/* The results start as zero. It may be called on any OS thread. */
typedef void formula_function(mpz_t *out, const mpz_t *in, uint64_t word);

struct formula {
    formula_function *function;
    struct cost cost;
    value operands[FORMULA_OPERANDS]; /* integers; or bytevectors, whose bytes stand for limbs */
    uint64_t word;
    bool makes_text; /* the limbs of its first result hold a C string */
};

/* The operands come last. */
#define FORMULA(function, cost, word, ...) \
    ((struct formula){function, cost, {__VA_ARGS__}, word, false})

/* Whether, after what the running primitive has done already, COST would make too long a step. */
static inline bool cost_is_long(const struct vm *vm, struct cost cost) {
    /* Under half a millisecond, but more than a slice. */
    const size_t most_work = (size_t)1 << 18;
    return cost.work > VM_PIECE_WORK && cost.work + vm_work_of_call(vm) > most_work;
}

/* Returns the first result, and puts the second in *SECOND unless that is NULL. Roots the operands.
 */
value formula_evaluate(struct vm *vm, struct formula formula, value *second);

#endif
