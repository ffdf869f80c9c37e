/* rational.c: arithmetic on ratios, in machine words when all four terms are fixnums and by GMP's
 * mpq layer otherwise. Only a result in lowest terms is held to the limit on an integer's bits. */
#include "builtins/number/rational.h"

#include "builtins/number/formula.h"

value rational_new(struct vm *vm, value numerator, value denominator) {
    if (denominator == fixnum_of(1))
        return numerator;
    return object_from(&vm->heap, TYPE_RATIO, (value[]){numerator, denominator}, 2);
}

struct fraction {
    int64_t top, bottom;
};

static bool fraction_of(value rational, struct fraction *fraction) {
    value top = rational_numerator(rational), bottom = rational_denominator(rational);
    *fraction = (struct fraction){fixnum_value(top), fixnum_value(bottom)};
    return is_fixnum(top) && is_fixnum(bottom);
}

/* VALUE_FALSE if the terms outgrow fixnums before they are reduced. */
static value fraction_operate(struct vm *vm, enum operation operation, struct fraction a,
                              struct fraction b) {
    wide_int top = (wide_int)a.top * (operation == OPERATION_MULTIPLY ? b.top : b.bottom);
    wide_int bottom = (wide_int)a.bottom * (operation == OPERATION_DIVIDE ? b.top : b.bottom);
    if (operation == OPERATION_ADD)
        top += (wide_int)b.top * a.bottom;
    else if (operation == OPERATION_SUBTRACT)
        top -= (wide_int)b.top * a.bottom;
    if (bottom < 0) {
        top = -top;
        bottom = -bottom;
    }
    if (top < FIXNUM_MIN || top > FIXNUM_MAX || bottom > FIXNUM_MAX)
        return VALUE_FALSE;
    int64_t common = (int64_t)word_gcd(vm, word_magnitude((int64_t)top), (uint64_t)bottom);
    return rational_new(vm, fixnum_of((int64_t)top / common), fixnum_of((int64_t)bottom / common));
}

/* TERMS are a numerator and a denominator. */
#define MPQ_VIEW(terms) (&(const __mpq_struct){*(terms)[0], *(terms)[1]})

#define TERMS(rational) rational_numerator(rational), rational_denominator(rational)

static void operate(mpz_t *out, const mpz_t *in, uint64_t operation) {
    static void (*const operations[])(mpq_ptr, mpq_srcptr, mpq_srcptr) = {
        [OPERATION_ADD] = mpq_add,
        [OPERATION_SUBTRACT] = mpq_sub,
        [OPERATION_MULTIPLY] = mpq_mul,
        [OPERATION_DIVIDE] = mpq_div,
    };
    mpq_t result;
    mpq_init(result);
    operations[operation](result, MPQ_VIEW(in), MPQ_VIEW(in + 2));
    mpz_swap(out[0], mpq_numref(result));
    mpz_swap(out[1], mpq_denref(result));
    mpq_clear(result);
}

static void compare(mpz_t *out, const mpz_t *in, __attribute__((unused)) uint64_t word) {
    mpz_set_si(out[0], mpq_cmp(MPQ_VIEW(in), MPQ_VIEW(in + 2)));
}

value rational_operate(struct vm *vm, enum operation operation, value a, value b) {
    struct fraction x, y;
    if (fraction_of(a, &x) && fraction_of(b, &y)) {
        value result = fraction_operate(vm, operation, x, y);
        if (result != VALUE_FALSE)
            return result;
    }
    struct cost cost = cost_of_gcd(rational_limbs(a), rational_limbs(b));
    value denominator = fixnum_of(1);
    value numerator =
        formula_evaluate(vm, FORMULA(operate, cost, operation, TERMS(a), TERMS(b)), &denominator);
    return is_failure(numerator) ? numerator : rational_new(vm, numerator, denominator);
}

enum order rational_compare(struct vm *vm, value a, value b) {
    struct fraction x, y;
    if (fraction_of(a, &x) && fraction_of(b, &y)) {
        wide_int difference = (wide_int)x.top * y.bottom - (wide_int)y.top * x.bottom;
        return order_of_sign((difference > 0) - (difference < 0));
    }
    struct cost cost = cost_of_product(rational_limbs(a), rational_limbs(b));
    cost.scratch_limbs += 2 * (rational_limbs(a) + rational_limbs(b));
    value sign = formula_evaluate(vm, FORMULA(compare, cost, 0, TERMS(a), TERMS(b)), NULL);
    return is_failure(sign) ? ORDER_FAILED : order_of_sign(integer_sign(sign));
}

value rational_round(struct vm *vm, value rational, enum rounding rounding) {
    if (is_exact_integer(rational))
        return rational;
    ROOT(&vm->heap, rational);
    struct division division =
        integer_divide(vm, as_ratio(rational)->numerator, as_ratio(rational)->denominator,
                       rounding == ROUND_TRUNCATE ? ROUND_TRUNCATE : ROUND_FLOOR, DIVISION_BOTH);
    value below = division.quotient, distance_down = division.remainder;
    if (is_failure(below) || rounding == ROUND_FLOOR || rounding == ROUND_TRUNCATE)
        return below;
    ROOT(&vm->heap, below);
    ROOT(&vm->heap, distance_down);
    if (rounding == ROUND_NEAREST) {
        value distance_up = integer_subtract(vm, as_ratio(rational)->denominator, distance_down);
        if (is_failure(distance_up))
            return distance_up;
        int sign = integer_compare(distance_down, distance_up);
        if (sign < 0 || (sign == 0 && !integer_is_odd(below)))
            return below;
    }
    return integer_add(vm, below, fixnum_of(1));
}
