/* rational.c: arithmetic on ratios, in machine words when all four terms are fixnums and by GMP's
 * mpq layer otherwise. Only a result in lowest terms is held to the limit on an integer's bits. */
#include "builtins/number/rational.h"

#include "builtins/number/workspace.h"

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

struct rational_view {
    mpq_t mpq;
    mp_limb_t spare[2];
};

static mpq_srcptr rational_view(value rational, struct rational_view *view) {
    magnitude_view(magnitude_of(rational_numerator(rational), &view->spare[0]),
                   mpq_numref(view->mpq));
    magnitude_view(magnitude_of(rational_denominator(rational), &view->spare[1]),
                   mpq_denref(view->mpq));
    return view->mpq;
}

static value rational_from_mpq(struct vm *vm, mpq_srcptr mpq) {
    value numerator = integer_from_magnitude(vm, magnitude_of_mpz(mpq_numref(mpq)));
    if (is_failure(numerator))
        return numerator;
    ROOT(&vm->heap, numerator);
    value denominator = integer_from_magnitude(vm, magnitude_of_mpz(mpq_denref(mpq)));
    return rational_new(vm, numerator, denominator);
}

struct calculation {
    value a, b;
    enum operation operation;
    mpq_t result;
    int sign; /* of a comparison */
};

static void operate(void *data) {
    static void (*const operations[])(mpq_ptr, mpq_srcptr, mpq_srcptr) = {
        [OPERATION_ADD] = mpq_add,
        [OPERATION_SUBTRACT] = mpq_sub,
        [OPERATION_MULTIPLY] = mpq_mul,
        [OPERATION_DIVIDE] = mpq_div,
    };
    struct calculation *c = data;
    struct rational_view views[2];
    mpq_init(c->result);
    operations[c->operation](c->result, rational_view(c->a, &views[0]),
                             rational_view(c->b, &views[1]));
}

static void compare(void *data) {
    struct calculation *c = data;
    struct rational_view views[2];
    c->sign = mpq_cmp(rational_view(c->a, &views[0]), rational_view(c->b, &views[1]));
}

value rational_operate(struct vm *vm, enum operation operation, value a, value b) {
    struct fraction x, y;
    if (fraction_of(a, &x) && fraction_of(b, &y)) {
        value result = fraction_operate(vm, operation, x, y);
        if (result != VALUE_FALSE)
            return result;
    }
    ROOT(&vm->heap, a);
    ROOT(&vm->heap, b);
    struct workspace workspace;
    if (!workspace_open(&workspace, vm, cost_of_gcd(rational_limbs(a), rational_limbs(b))))
        return VALUE_FAILURE;
    struct calculation calculation = {.a = a, .b = b, .operation = operation};
    workspace_run(&workspace, operate, &calculation);
    value result = rational_from_mpq(vm, calculation.result);
    region_enter(&workspace.region);
    mpq_clear(calculation.result);
    region_leave();
    workspace_close(&workspace);
    return result;
}

enum order rational_compare(struct vm *vm, value a, value b) {
    struct fraction x, y;
    if (fraction_of(a, &x) && fraction_of(b, &y)) {
        wide_int difference = (wide_int)x.top * y.bottom - (wide_int)y.top * x.bottom;
        return order_of_sign((difference > 0) - (difference < 0));
    }
    ROOT(&vm->heap, a);
    ROOT(&vm->heap, b);
    struct cost cost = cost_of_product(rational_limbs(a), rational_limbs(b));
    cost.scratch_limbs += 2 * (rational_limbs(a) + rational_limbs(b));
    struct workspace workspace;
    if (!workspace_open(&workspace, vm, cost))
        return ORDER_FAILED;
    struct calculation calculation = {.a = a, .b = b};
    workspace_run(&workspace, compare, &calculation);
    workspace_close(&workspace);
    return order_of_sign(calculation.sign);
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
