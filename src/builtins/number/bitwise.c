/* bitwise.c: the core of SRFI 151. An exact integer is taken as two's complement, with endless
 * copies of its sign bit on the left. */
#include "builtins/number/fold.h"
#include "builtins/number/formula.h"

#define EXPECT_EXACT_INTEGER(v) EXPECT(is_exact_integer(v), "an exact integer", v)

enum combination { COMBINE_AND, COMBINE_IOR, COMBINE_XOR };

static void compute_combination(mpz_t *out, const mpz_t *in, uint64_t combination) {
    static void (*const combiners[])(mpz_ptr, mpz_srcptr, mpz_srcptr) = {
        [COMBINE_AND] = mpz_and, [COMBINE_IOR] = mpz_ior, [COMBINE_XOR] = mpz_xor};
    combiners[combination](out[0], in[0], in[1]);
}

static value integer_combine(struct vm *vm, enum combination combination, value a, value b) {
    EXPECT_EXACT_INTEGER(a);
    EXPECT_EXACT_INTEGER(b);
    struct cost cost = cost_of_pass(integer_limbs(a) + integer_limbs(b));
    return formula_evaluate(vm, FORMULA(compute_combination, cost, combination, a, b), NULL);
}

static value bitwise_and(struct vm *vm, value a, value b) {
    if (is_fixnum(a) && is_fixnum(b))
        return a & b;
    /* Masking a product down to a word is the commonest use of a bignum here. */
    if (has_type(a, TYPE_BIGNUM) && is_fixnum(b) && fixnum_value(b) >= 0) {
        uint64_t low = as_bignum(a)->limbs[0];
        return fixnum_of((int64_t)(integer_sign(a) < 0 ? 0 - low : low)) & b;
    }
    return integer_combine(vm, COMBINE_AND, a, b);
}

static value bitwise_ior(struct vm *vm, value a, value b) {
    return is_fixnum(a) && is_fixnum(b) ? a | b : integer_combine(vm, COMBINE_IOR, a, b);
}

static value bitwise_xor(struct vm *vm, value a, value b) {
    return is_fixnum(a) && is_fixnum(b) ? a ^ b : integer_combine(vm, COMBINE_XOR, a, b);
}

PRIMITIVE(prim_bitwise_and, "bitwise-and", ARITY(0, ANY_COUNT), CAP_NONE,
          "(bitwise-and i ...) The bits that are set in all of the integers.") {
    return fold_with_identity(vm, bitwise_and, fixnum_of(-1), args, count);
}

PRIMITIVE(prim_bitwise_ior, "bitwise-ior", ARITY(0, ANY_COUNT), CAP_NONE,
          "(bitwise-ior i ...) The bits that are set in any of the integers.") {
    return fold_with_identity(vm, bitwise_ior, fixnum_of(0), args, count);
}

PRIMITIVE(prim_bitwise_xor, "bitwise-xor", ARITY(0, ANY_COUNT), CAP_NONE,
          "(bitwise-xor i ...) The bits that are set in an odd number of the integers.") {
    return fold_with_identity(vm, bitwise_xor, fixnum_of(0), args, count);
}

PRIMITIVE(prim_bitwise_not, "bitwise-not", ARITY(1, 1), CAP_NONE,
          "(bitwise-not i) I with every bit inverted.") {
    EXPECT_EXACT_INTEGER(args[0]);
    return integer_subtract(vm, fixnum_of(-1), args[0]);
}

static void compute_right_shift(mpz_t *out, const mpz_t *in, uint64_t bits) {
    mpz_fdiv_q_2exp(out[0], in[0], bits);
}

static value integer_shift_right(struct vm *vm, value n, size_t bits) {
    if (is_fixnum(n))
        return fixnum_of(fixnum_value(n) >> (bits < LIMB_BITS ? bits : LIMB_BITS - 1));
    struct cost cost = cost_of_pass(integer_limbs(n));
    return formula_evaluate(vm, FORMULA(compute_right_shift, cost, bits, n), NULL);
}

/* No integer has a bignum's worth of bits, so any such count is as good as another. */
static size_t bit_distance(value count) {
    return is_fixnum(count) ? word_magnitude(fixnum_value(count)) : (size_t)FIXNUM_MAX;
}

PRIMITIVE(prim_arithmetic_shift, "arithmetic-shift", ARITY(2, 2), CAP_NONE,
          "(arithmetic-shift i count) I shifted left by COUNT bits, or right if it is negative.") {
    EXPECT_EXACT_INTEGER(args[0]);
    EXPECT_EXACT_INTEGER(args[1]);
    return integer_sign(args[1]) > 0 ? integer_shift_left(vm, args[0], bit_distance(args[1]))
                                     : integer_shift_right(vm, args[0], bit_distance(args[1]));
}

/* N is not 0. Negating a number leaves its lowest set bit where it is. */
static size_t integer_trailing_zeros(struct vm *vm, value n) {
    size_t zeros = mpn_scan1(MAGNITUDE(n).limbs, 0);
    vm_count_work(vm, zeros / LIMB_BITS);
    return zeros;
}

PRIMITIVE(prim_first_set_bit, "first-set-bit", ARITY(1, 1), CAP_NONE,
          "(first-set-bit i) The index of the lowest bit that is set in I, or -1.") {
    EXPECT_EXACT_INTEGER(args[0]);
    return fixnum_of(args[0] == fixnum_of(0) ? -1 : (int64_t)integer_trailing_zeros(vm, args[0]));
}

/* The next two measure a negative number's complement, which is its magnitude less one. */

PRIMITIVE(prim_bit_count, "bit-count", ARITY(1, 1), CAP_NONE,
          "(bit-count i) How many bits of I differ from its sign bit.") {
    EXPECT_EXACT_INTEGER(args[0]);
    struct magnitude m = MAGNITUDE(args[0]);
    vm_count_work(vm, 2 * (size_t)m.size);
    size_t ones = m.size == 0 ? 0 : mpn_popcount(m.limbs, m.size);
    return fixnum_of((int64_t)(m.negative ? ones - 1 + integer_trailing_zeros(vm, args[0]) : ones));
}

PRIMITIVE(prim_integer_length, "integer-length", ARITY(1, 1), CAP_NONE,
          "(integer-length i) How many bits I needs, not counting its sign.") {
    EXPECT_EXACT_INTEGER(args[0]);
    size_t bits = integer_bits(args[0]);
    if (integer_sign(args[0]) < 0 && integer_trailing_zeros(vm, args[0]) == bits - 1)
        bits--;
    return fixnum_of((int64_t)bits);
}

PRIMITIVE(prim_is_bit_set, "bit-set?", ARITY(2, 2), CAP_NONE,
          "(bit-set? index i) Whether the bit of I at INDEX is 1.") {
    EXPECT(is_exact_integer(args[0]) && integer_sign(args[0]) >= 0, "an exact nonnegative integer",
           args[0]);
    EXPECT_EXACT_INTEGER(args[1]);
    if (integer_sign(args[1]) < 0)
        vm_count_work(vm, integer_limbs(args[1]));
    return boolean_of(mpz_tstbit(MPZ_VIEW(args[1]), bit_distance(args[0])) != 0);
}
