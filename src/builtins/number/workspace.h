/* workspace.h: pays for a call to GMP before it is made.
 * - GMP aborts if it is refused memory, so each call's is charged and obtained first.
 * - On large operands it recurses and uses alloca, so it runs on the side stack.
 * - Its time is counted as steps, from the operands' sizes alone, so that the count repeats.
 * - Opening a workspace may collect. Look at limbs only afterwards. */
#ifndef TALLY_BUILTINS_NUMBER_WORKSPACE_H
#define TALLY_BUILTINS_NUMBER_WORKSPACE_H

#include "builtins/number/gmp_memory.h"
#include "builtins/number/integer.h"

struct cost {
    size_t work;          /* in vm_count_work's units */
    size_t scratch_limbs; /* the most that GMP holds at once, its result included */
};

/* Each takes the operands' sizes in limbs. */
struct cost cost_of_pass(size_t limbs);
struct cost cost_of_product(size_t a, size_t b);
struct cost cost_of_division(size_t dividend, size_t divisor);
struct cost cost_of_gcd(size_t a, size_t b);
struct cost cost_of_radix_conversion(size_t limbs);

struct workspace {
    struct vm *vm;
    size_t reserved_bytes; /* 0 for a small one */
    struct region region;
};

/* A VM has at most one open. */
bool workspace_open(struct workspace *workspace, struct vm *vm, struct cost cost);
void workspace_close(struct workspace *workspace);

/* Every call that could make GMP allocate or free is made by a FUNCTION, which must not collect.
 * What it allocates lasts until WORKSPACE is closed. */
void workspace_run(struct workspace *workspace, void (*function)(void *data), void *data);

/* Lets VM use regions (gmp_memory.h). False if the system refuses memory. Does not collect. */
bool workspace_prepare(struct vm *vm);

/* Frees what VM keeps from one workspace to the next. */
void workspace_destroy(struct vm *vm);

static inline struct magnitude magnitude_of_mpz(mpz_srcptr z) {
    return (struct magnitude){mpz_limbs_read(z), (mp_size_t)mpz_size(z), mpz_sgn(z) < 0};
}

static inline mpz_srcptr magnitude_view(struct magnitude m, mpz_ptr view) {
    return mpz_roinit_n(view, m.limbs, m.negative ? -m.size : m.size);
}

/* INTEGER as an operand for an mpz function, without a copy. It lasts as a MAGNITUDE does. */
#define MPZ_VIEW(integer) magnitude_view(MAGNITUDE(integer), (mpz_t){{0}})

#endif
