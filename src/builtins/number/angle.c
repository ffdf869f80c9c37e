#include "builtins/number/angle.h"

/* Rounding a smaller angle moves it by less than 1e-9. */
#define LARGE_RADIANS 0x1p24
#define GUARD_BITS 96

static value floor_quotient(struct vm *vm, value a, value b) {
    return is_failure(a) || is_failure(b)
               ? VALUE_FAILURE
               : integer_divide(vm, a, b, ROUND_FLOOR, DIVISION_QUOTIENT).quotient;
}

static value floor_root(struct vm *vm, value n) {
    bool is_exact;
    return is_failure(n) ? n : integer_root(vm, n, 2, &is_exact);
}

/* Nearly 2 pi times the root ONE, a power of two, by the Gauss-Legendre algorithm. A, B and T are
 * fixed-point numbers, and each round doubles the bits that are right. */
static value full_turn(struct vm *vm, const value *one) {
    enum { A, B, T, MEAN, SLOTS };
    value v[SLOTS] = {*one};
    ROOT_SLOTS(&vm->heap, root, v, SLOTS);
    value x = number_operate(vm, OPERATION_MULTIPLY, *one, *one);
    v[B] = floor_root(vm, floor_quotient(vm, x, fixnum_of(2)));
    v[T] = floor_quotient(vm, *one, fixnum_of(4));
    for (size_t round = 0; round + 2 < word_bits(integer_bits(*one)); round++) {
        x = number_operate(vm, OPERATION_ADD, v[A], v[B]);
        v[MEAN] = floor_quotient(vm, x, fixnum_of(2));
        v[B] = floor_root(vm, number_operate(vm, OPERATION_MULTIPLY, v[A], v[B]));
        x = number_operate(vm, OPERATION_SUBTRACT, v[A], v[MEAN]);
        x = number_operate(vm, OPERATION_MULTIPLY, x, x);
        x = number_operate(vm, OPERATION_MULTIPLY, x, fixnum_of((int64_t)1 << round));
        x = floor_quotient(vm, x, *one);
        v[T] = number_operate(vm, OPERATION_SUBTRACT, v[T], x);
        v[A] = v[MEAN];
    }
    x = number_operate(vm, OPERATION_ADD, v[A], v[B]);
    x = number_operate(vm, OPERATION_MULTIPLY, x, x);
    x = floor_quotient(vm, x, v[T]);
    return floor_quotient(vm, x, fixnum_of(2));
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
    value one = integer_shift_left(vm, fixnum_of(1), bits);
    if (is_failure(one))
        return one;
    ROOT(&vm->heap, one);
    value turn = full_turn(vm, &one);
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
