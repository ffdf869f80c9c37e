#include "builtins/number/angle.h"

#include "builtins/number/formula.h"

/* Rounding a smaller angle moves it by less than 1e-9. */
#define LARGE_RADIANS 0x1p24
#define GUARD_BITS 96

static value floor_quotient(struct vm *vm, value a, value b) {
    return is_failure(a) || is_failure(b)
               ? VALUE_FAILURE
               : integer_divide(vm, a, b, ROUND_FLOOR, DIVISION_QUOTIENT).quotient;
}

/* Nearly 2 pi times 2^BITS, by the Gauss-Legendre algorithm. A, B and T are fixed-point numbers,
 * and each round doubles the bits that are right. */
static void compute_turn(mpz_t *out, __attribute__((unused)) const mpz_t *in, uint64_t bits) {
    mpz_t a, b, t, x;
    mpz_inits(a, b, t, x, NULL);
    mpz_setbit(a, bits);
    mpz_setbit(x, 2 * bits - 1);
    mpz_sqrt(b, x);
    mpz_setbit(t, bits - 2);
    for (size_t round = 0; round + 2 < word_bits(bits + 1); round++) {
        mpz_mul(x, a, b);
        mpz_add(b, a, b);
        mpz_fdiv_q_2exp(b, b, 1);
        mpz_swap(a, b); /* A is now the mean */
        mpz_sub(out[0], b, a);
        mpz_sqrt(b, x);
        mpz_mul(x, out[0], out[0]);
        mpz_fdiv_q_2exp(x, x, bits - round);
        mpz_sub(t, t, x);
    }
    mpz_add(a, a, b);
    mpz_mul(x, a, a);
    mpz_fdiv_q(out[0], x, t);
    mpz_fdiv_q_2exp(out[0], out[0], 1);
    mpz_clears(a, b, t, x, NULL);
}

static value full_turn(struct vm *vm, size_t bits) {
    if (!integer_check_bits(vm, 2 * bits + 2))
        return VALUE_FAILURE;
    size_t limbs = bits / LIMB_BITS + 2;
    struct cost cost = {4 * word_bits(bits) * (cost_of_product(limbs, limbs).work + 100),
                        32 * limbs};
    return formula_evaluate(vm, FORMULA(compute_turn, cost, bits, fixnum_of(0)), NULL);
}

value angle_reduce(struct vm *vm, value radians) {
    if (is_failure(radians) || is_flonum(radians))
        return radians;
    double nearest = real_to_double(vm, radians);
    if (fabs(nearest) < LARGE_RADIANS || rational_compare_double(radians, nearest) == ORDER_EQUAL)
        return radians;
    int64_t exponent;
    rational_to_scaled_double(radians, &exponent);
    size_t bits = (size_t)exponent + GUARD_BITS;
    ROOT(&vm->heap, radians);
    value turn = full_turn(vm, bits);
    if (is_failure(turn))
        return turn;
    ROOT(&vm->heap, turn);
    value x = integer_shift_left(vm, rational_numerator(radians), bits);
    x = floor_quotient(vm, x, rational_denominator(radians));
    if (is_failure(x))
        return x;
    struct division division = integer_divide(vm, x, turn, ROUND_TRUNCATE, DIVISION_REMAINDER);
    if (is_failure(division.quotient))
        return VALUE_FAILURE;
    double rest = real_to_scaled_double(vm, division.remainder, &exponent);
    return real_from_double(vm, scalbln(rest, exponent - (int64_t)bits));
}
