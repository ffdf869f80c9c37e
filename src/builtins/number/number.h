/* number.h: what the rest of the runtime needs of numbers (R7RS 6.2).
 * - Each number has one form. An integer is a bignum only if no fixnum holds it. A ratio is in
 *   lowest terms, over a denominator above 1. A complex number's parts are both flonums, or both
 *   exact with an imaginary part other than 0. There is one NaN: see flonum_new.
 *   vm/top_level.h has the exceptions to those two.
 * - Numbers never change once they are made. */
#ifndef TALLY_BUILTINS_NUMBER_NUMBER_H
#define TALLY_BUILTINS_NUMBER_NUMBER_H

#include "object/data.h"

struct vm;

struct ratio {
    value header;
    value numerator, denominator;
};
ASSERT_VALUE_FIELDS(RATIO_VALUE_FIELDS, sizeof(struct ratio));

static inline struct ratio *as_ratio(value v) {
    return (struct ratio *)(v - TAG_OBJECT);
}

struct complex_number {
    value header;
    value real, imaginary;
};
ASSERT_VALUE_FIELDS(COMPLEX_VALUE_FIELDS, sizeof(struct complex_number));

static inline struct complex_number *as_complex(value v) {
    return (struct complex_number *)(v - TAG_OBJECT);
}

static inline bool is_exact_integer(value v) {
    return is_fixnum(v) || has_type(v, TYPE_BIGNUM);
}

static inline bool is_exact_rational(value v) {
    return is_exact_integer(v) || has_type(v, TYPE_RATIO);
}

static inline bool is_real(value v) {
    return is_fixnum(v) || is_flonum(v) || is_exact_rational(v);
}

static inline bool is_number(value v) {
    return is_real(v) || has_type(v, TYPE_COMPLEX);
}

/* None of these four collects. The first two take time linear in the numbers' size. */

/* Takes any two values, and is false unless both are numbers. */
bool number_eqv(value a, value b);
/* The same for numbers that are eqv. Of a longer integer it takes this many limbs, evenly spaced.
 */
#define NUMBER_HASHED_LIMBS 4096
uint32_t number_hash(value number);
/* The nearest double, ties to even. */
double number_to_double(value real);
/* False for any value but an exact integer that fits. */
bool integer_to_int64(value v, int64_t *result);

/* These may collect. */
value integer_from_int64(struct vm *vm, int64_t n);
value integer_from_uint64(struct vm *vm, uint64_t n);

#endif
