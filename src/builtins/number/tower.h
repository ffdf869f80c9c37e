/* tower.h: operations on numbers of any kind. Operands have been checked to be numbers, and
 * functions that take the VM behave as integer.h says. A result is inexact if an operand is,
 * except that an exact 0 stays so when it is multiplied or divided (R7RS 6.2.2). */
#ifndef TALLY_BUILTINS_NUMBER_TOWER_H
#define TALLY_BUILTINS_NUMBER_TOWER_H

#include "builtins/number/rational.h"

#include <complex.h>
#include <math.h>

static inline value number_real_part(value number) {
    return has_type(number, TYPE_COMPLEX) ? as_complex(number)->real : number;
}

static inline value number_imaginary_part(value number) {
    return has_type(number, TYPE_COMPLEX) ? as_complex(number)->imaginary : fixnum_of(0);
}

static inline bool number_is_exact(value number) {
    return has_type(number, TYPE_COMPLEX)
               ? !is_flonum(as_complex(number)->real) && !is_flonum(as_complex(number)->imaginary)
               : !is_flonum(number);
}

/* Exact or not. */
static inline bool is_integer(value v) {
    return is_exact_integer(v) ||
           (is_flonum(v) && isfinite(flonum_value(v)) && flonum_value(v) == trunc(flonum_value(v)));
}

static inline bool is_rational(value v) {
    return is_exact_rational(v) || (is_flonum(v) && isfinite(flonum_value(v)));
}

/* 0 for a NaN. */
static inline int real_sign(value real) {
    if (is_flonum(real))
        return (flonum_value(real) > 0) - (flonum_value(real) < 0);
    return integer_sign(rational_numerator(real));
}

static inline bool real_is_zero(value real) {
    return is_flonum(real) ? flonum_value(real) == 0 : real == fixnum_of(0);
}

static inline bool number_is_zero(value number) {
    return real_is_zero(number_real_part(number)) && real_is_zero(number_imaginary_part(number));
}

/* For a NaN, or an X that must be boxed. */
value real_from_rare_double(struct vm *vm, double x);

static inline value real_from_double(struct vm *vm, double x) {
    value immediate = flonum_encode(x);
    return LIKELY(is_immediate_flonum(immediate) && !isnan(x)) ? immediate
                                                               : real_from_rare_double(vm, x);
}

/* number_to_double, with its work counted. Does not collect. */
static inline double real_to_double(struct vm *vm, value real) {
    NO_COLLECTION(&vm->heap);
    if (is_flonum(real))
        return flonum_value(real);
    if (is_fixnum(real))
        return (double)fixnum_value(real);
    vm_count_work(vm, 8 * rational_limbs(real));
    return rational_to_double(real);
}

/* C11's CMPLX, which glibc does not offer to every compiler. */
static inline double complex complex_double(double real, double imaginary) {
    union {
        double parts[2];
        double complex whole;
    } z = {{real, imaginary}};
    return z.whole;
}

/* Neither of these collects. The first returns REAL over 2^EXPONENT, where EXPONENT is 0 unless
 * REAL is beyond a double's range. */
double real_to_scaled_double(struct vm *vm, value real, int64_t *exponent);
double complex number_to_complex_double(struct vm *vm, value number);

/* NUMBER over 2^EXPONENT, which is even, and 0 unless NUMBER is exact and its magnitude is near or
 * beyond the ends of a double's range. Does not collect. */
double complex number_to_scaled_complex(struct vm *vm, value number, int64_t *exponent);

static inline double complex complex_scale(double complex z, int64_t exponent) {
    return exponent == 0 ? z
                         : complex_double(scalbln(creal(z), exponent), scalbln(cimag(z), exponent));
}

value number_from_complex_double(struct vm *vm, double complex z);

static inline double double_operate(enum operation operation, double x, double y) {
    return operation == OPERATION_ADD        ? x + y
           : operation == OPERATION_SUBTRACT ? x - y
           : operation == OPERATION_MULTIPLY ? x * y
                                             : x / y;
}

static inline enum order double_compare(double x, double y) {
    return x < y ? ORDER_LESS : x > y ? ORDER_GREATER : x == y ? ORDER_EQUAL : ORDER_UNORDERED;
}

/* Whether, beside a flonum, V acts just as the double *X does. An exact 0 does not. */
static inline bool is_like_double(value v, double *x) {
    if (is_fixnum(v)) {
        *x = (double)fixnum_value(v);
        return v != fixnum_of(0);
    }
    if (!is_flonum(v))
        return false;
    *x = flonum_value(v);
    return true;
}

/* Whether V is a complex number whose parts are both flonums. */
static inline bool is_inexact_complex(value v) {
    return has_type(v, TYPE_COMPLEX) && is_flonum(as_complex(v)->real) &&
           is_flonum(as_complex(v)->imaginary);
}

/* For one of those. */
static inline double complex inexact_complex_value(value z) {
    return complex_double(flonum_value(as_complex(z)->real),
                          flonum_value(as_complex(z)->imaginary));
}

/* Either part may be VALUE_FAILURE. */
value number_from_parts(struct vm *vm, value real, value imaginary);
value number_from_polar(struct vm *vm, value magnitude, value angle);

/* Each of these passes VALUE_FAILURE on, if it is given that. */
value number_to_inexact(struct vm *vm, value number);
value number_to_exact(struct vm *vm, value number);
value number_negate(struct vm *vm, value number);
value number_operate(struct vm *vm, enum operation operation, value a, value b);

/* The square of the magnitude of an exact Z. */
value number_norm(struct vm *vm, value z);

/* Exact, whatever the kinds of A and B. */
enum order real_compare(struct vm *vm, value a, value b);

value error_division_by_zero(struct vm *vm);

#endif
