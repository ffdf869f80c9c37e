/* arithmetic.h: fast paths for fixnums and immediate flonums. */
#ifndef TALLY_VM_INSTRUCTIONS_ARITHMETIC_H
#define TALLY_VM_INSTRUCTIONS_ARITHMETIC_H

#include "vm/instructions/machine.h"

#include <math.h>

FAST bool both_fixnums(value a, value b) {
    return is_fixnum(a | b);
}

FAST bool both_flonums(value a, value b) {
    return (((a ^ 2) | (b ^ 2)) & 3) == 0;
}

/* Whether V is a flonum, or a fixnum that is exactly one. */
FAST bool widen(value v, double *number) {
    if (is_immediate_flonum(v)) {
        *number = flonum_decode(v);
        return true;
    }
    *number = (double)fixnum_value(v);
    return is_fixnum(v) && (uint64_t)(fixnum_value(v) + ((int64_t)1 << 53)) >> 54 == 0;
}

FAST enum flow set_flonum(value *target, double number) {
    value encoded = flonum_encode(number);
    REQUIRE(is_immediate_flonum(encoded));
    *target = encoded;
    return FLOW_NEXT;
}

/* An exact zero is left to the primitives, which know what it does to signs and exactness. */
#define FLONUM_OPERATION(sign)                                                       \
    if (LIKELY(both_flonums(a, b)))                                                  \
        return set_flonum(target, flonum_decode(a) sign flonum_decode(b));           \
    double x, y;                                                                     \
    REQUIRE(a != fixnum_of(0) && b != fixnum_of(0) && widen(a, &x) && widen(b, &y)); \
    return set_flonum(target, x sign y)

/* Defines name and name_I from a body that sets *target from a and b. */
#define ARITHMETIC_INSTRUCTION(name)                                \
    FAST enum flow compute_##name(value *target, value a, value b); \
    INSTRUCTION(name) {                                             \
        value *target = take_target(m);                             \
        value a = take_register(m);                                 \
        return compute_##name(target, a, take_register(m));         \
    }                                                               \
    INSTRUCTION(name##_I) {                                         \
        value *target = take_target(m);                             \
        value a = take_register(m);                                 \
        return compute_##name(target, a, take_immediate(m));        \
    }                                                               \
    FAST enum flow compute_##name(value *target, value a, value b)

ARITHMETIC_INSTRUCTION(ADD) {
    if (LIKELY(both_fixnums(a, b))) {
        int64_t sum;
        REQUIRE(!__builtin_add_overflow((int64_t)a, (int64_t)b, &sum));
        *target = (value)sum;
        return FLOW_NEXT;
    }
    if (UNLIKELY(a == fixnum_of(0)) && is_immediate_flonum(b) && b != flonum_encode(-0.0)) {
        *target = b;
        return FLOW_NEXT;
    }
    FLONUM_OPERATION(+);
}

ARITHMETIC_INSTRUCTION(SUBTRACT) {
    if (LIKELY(both_fixnums(a, b))) {
        int64_t difference;
        REQUIRE(!__builtin_sub_overflow((int64_t)a, (int64_t)b, &difference));
        *target = (value)difference;
        return FLOW_NEXT;
    }
    FLONUM_OPERATION(-);
}

ARITHMETIC_INSTRUCTION(MULTIPLY) {
    if (both_fixnums(a, b)) {
        int64_t product;
        REQUIRE(!__builtin_mul_overflow(fixnum_value(a), (int64_t)b, &product));
        *target = (value)product;
        return FLOW_NEXT;
    }
    FLONUM_OPERATION(*);
}

ARITHMETIC_INSTRUCTION(DIVIDE) {
    REQUIRE(!both_fixnums(a, b));
    FLONUM_OPERATION(/);
}

ARITHMETIC_INSTRUCTION(QUOTIENT) {
    REQUIRE(both_fixnums(a, b) && (int64_t)b > 0);
    *target = fixnum_of((int64_t)a / (int64_t)b);
    return FLOW_NEXT;
}

ARITHMETIC_INSTRUCTION(REMAINDER) {
    REQUIRE(both_fixnums(a, b) && (int64_t)b > 0);
    *target = (value)((int64_t)a % (int64_t)b);
    return FLOW_NEXT;
}

ARITHMETIC_INSTRUCTION(MODULO) {
    REQUIRE(both_fixnums(a, b) && (int64_t)b > 0);
    int64_t remainder = (int64_t)a % (int64_t)b;
    *target = (value)remainder + (remainder < 0 ? b : 0);
    return FLOW_NEXT;
}

INSTRUCTION(INCREMENT) {
    value *target = take_target(m);
    return compute_ADD(target, take_register(m), fixnum_of(1));
}

INSTRUCTION(DECREMENT) {
    value *target = take_target(m);
    return compute_SUBTRACT(target, take_register(m), fixnum_of(1));
}

/* There is only one NaN, so that eqv? can compare bits: its sign must not change. */
FAST enum flow change_sign(struct machine *m, bool only_if_negative) {
    value *target = take_target(m);
    value a = take_register(m);
    if (is_fixnum(a)) {
        REQUIRE(a != fixnum_of(FIXNUM_MIN));
        *target = only_if_negative && (int64_t)a > 0 ? a : -a;
        return FLOW_NEXT;
    }
    double number = flonum_decode(a);
    REQUIRE(is_immediate_flonum(a) && !isnan(number));
    return set_flonum(target, only_if_negative ? fabs(number) : -number);
}

INSTRUCTION(NEGATE) {
    return change_sign(m, false);
}

INSTRUCTION(ABS) {
    return change_sign(m, true);
}

INSTRUCTION(SQRT) {
    value *target = take_target(m);
    value a = take_register(m);
    REQUIRE(is_immediate_flonum(a) && flonum_decode(a) >= 0);
    return set_flonum(target, sqrt(flonum_decode(a)));
}

/* Equal flonums are left to the primitive, as they may be zeros that differ, and so is NaN. */
FAST enum flow choose(struct machine *m, bool wants_less) {
    value *target = take_target(m);
    value a = take_register(m);
    value b = take_register(m);
    bool is_less = (int64_t)a < (int64_t)b;
    if (!both_fixnums(a, b)) {
        REQUIRE(both_flonums(a, b) && islessgreater(flonum_decode(a), flonum_decode(b)));
        is_less = flonum_decode(a) < flonum_decode(b);
    }
    *target = is_less == wants_less ? a : b;
    return FLOW_NEXT;
}

INSTRUCTION(MIN) {
    return choose(m, true);
}

INSTRUCTION(MAX) {
    return choose(m, false);
}

#define NUMBER_COMPARISON(name, operator)                                            \
    FAST enum flow compare_##name(struct machine *m, bool sense, value a, value b) { \
        if (LIKELY(both_fixnums(a, b)))                                              \
            JUMP_ON((int64_t)a operator(int64_t) b);                                 \
        double x, y;                                                                 \
        REQUIRE(widen(a, &x) && widen(b, &y));                                       \
        JUMP_ON(x operator y);                                                       \
    }                                                                                \
    TEST_INSTRUCTION(name) {                                                         \
        value a = take_register(m);                                                  \
        return compare_##name(m, sense, a, take_register(m));                        \
    }                                                                                \
    TEST_INSTRUCTION(name##_I) {                                                     \
        value a = take_register(m);                                                  \
        return compare_##name(m, sense, a, take_immediate(m));                       \
    }

NUMBER_COMPARISON(EQUAL, ==)
NUMBER_COMPARISON(LESS, <)
NUMBER_COMPARISON(GREATER, >)
NUMBER_COMPARISON(AT_MOST, <=)
NUMBER_COMPARISON(AT_LEAST, >=)

TEST_INSTRUCTION(ZERO) {
    return compare_EQUAL(m, sense, take_register(m), fixnum_of(0));
}

TEST_INSTRUCTION(POSITIVE) {
    return compare_GREATER(m, sense, take_register(m), fixnum_of(0));
}

TEST_INSTRUCTION(NEGATIVE) {
    return compare_LESS(m, sense, take_register(m), fixnum_of(0));
}

TEST_INSTRUCTION(EVEN) {
    value a = take_register(m);
    REQUIRE(is_fixnum(a));
    JUMP_ON((a & fixnum_of(1)) == 0);
}

TEST_INSTRUCTION(ODD) {
    return test_EVEN(m, !sense);
}

#endif
