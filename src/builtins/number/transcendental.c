/* transcendental.c: exponentials, logarithms and trigonometry, with the branch cuts of R7RS 6.2.6.
 * Each function has a rational value at only one rational point, and is exact there. */
#include "builtins/number/transcendental.h"

#include "builtins/number/angle.h"

#include <float.h>

/* What a call into the C library costs, in vm_count_work's units. */
#define FUNCTION_WORK 32

/* This near to 1, or to a pole, rounding an exact argument would cost the result its digits. */
#define NEAR_ONE 0x1p-10

/* From 2 to this power on, the arcsine and arccosine grow as the logarithm does. */
#define ASYMPTOTIC_EXPONENT 100

enum period { PERIOD_NONE, PERIOD_REAL, PERIOD_IMAGINARY };

struct function {
    double (*of_real)(double);
    double complex (*of_complex)(double complex);
    int exact_argument, exact_result;
    bool cut_beyond_one; /* its value at a real number beyond 1 or -1 is not real */
    enum period period;  /* the direction in which it repeats after 2 pi */
};

/* For an exact Z. */
static value without_periods(struct vm *vm, value z, enum period period) {
    ROOT(&vm->heap, z);
    if (period == PERIOD_REAL) {
        value real = angle_reduce(vm, number_real_part(z));
        return number_from_parts(vm, real, number_imaginary_part(z));
    }
    value imaginary = angle_reduce(vm, number_imaginary_part(z));
    return number_from_parts(vm, number_real_part(z), imaginary);
}

/* For the arcsine or arccosine of a Z that is not a real number from -1 to 1. */
static value inverse_apply(struct vm *vm, value z, double complex (*function)(double complex)) {
    int64_t exponent;
    double complex x = number_to_scaled_complex(vm, z, &exponent);
    int64_t excess = exponent > 0 ? exponent - ASYMPTOTIC_EXPONENT : 0;
    x = complex_scale(x, exponent - excess);
    /* The sign of the zero picks the side of the cut that the report's formulas give. */
    double complex y = function(is_real(z) ? complex_double(creal(x), copysign(0, -creal(x))) : x);
    return number_from_complex_double(
        vm, complex_double(creal(y), cimag(y) + copysign((double)excess * M_LN2, cimag(y))));
}

static inline value function_apply(struct vm *vm, value z, struct function function) {
    EXPECT(is_number(z), "a number", z);
    if (z == fixnum_of(function.exact_argument))
        return fixnum_of(function.exact_result);
    vm_count_work(vm, FUNCTION_WORK);
    if (function.period != PERIOD_NONE && number_is_exact(z))
        z = without_periods(vm, z, function.period);
    if (is_failure(z))
        return z;
    if (!is_real(z))
        return function.cut_beyond_one
                   ? inverse_apply(vm, z, function.of_complex)
                   : number_from_complex_double(
                         vm, function.of_complex(number_to_complex_double(vm, z)));
    double x = real_to_double(vm, z);
    if (function.cut_beyond_one && fabs(x) > 1)
        return inverse_apply(vm, z, function.of_complex);
    return real_from_double(vm, function.of_real(x));
}

PRIMITIVE(prim_exp, "exp", ARITY(1, 1), CAP_NONE, "(exp z) The number e raised to the power Z.") {
    return function_apply(
        vm, args[0], (struct function){exp, cexp, .exact_result = 1, .period = PERIOD_IMAGINARY});
}

PRIMITIVE(prim_sin, "sin", ARITY(1, 1), CAP_NONE, "(sin z) The sine of Z radians.") {
    return function_apply(vm, args[0], (struct function){sin, csin, .period = PERIOD_REAL});
}

PRIMITIVE(prim_cos, "cos", ARITY(1, 1), CAP_NONE, "(cos z) The cosine of Z radians.") {
    return function_apply(vm, args[0],
                          (struct function){cos, ccos, .exact_result = 1, .period = PERIOD_REAL});
}

PRIMITIVE(prim_tan, "tan", ARITY(1, 1), CAP_NONE, "(tan z) The tangent of Z radians.") {
    return function_apply(vm, args[0], (struct function){tan, ctan, .period = PERIOD_REAL});
}

PRIMITIVE(prim_asin, "asin", ARITY(1, 1), CAP_NONE, "(asin z) The arcsine of Z, in radians.") {
    return function_apply(vm, args[0], (struct function){asin, casin, .cut_beyond_one = true});
}

/* For an exact Z, whose distance from 1 is all that matters: 2 asin sqrt((1 - z) / 2). */
static value acos_near_one(struct vm *vm, value z) {
    value x = number_operate(vm, OPERATION_SUBTRACT, fixnum_of(1), z);
    x = number_operate(vm, OPERATION_DIVIDE, x, fixnum_of(2));
    if (is_failure(x))
        return x;
    int64_t exponent;
    double complex root = csqrt(number_to_scaled_complex(vm, x, &exponent));
    double complex angle = complex_scale(casin(complex_scale(root, exponent / 2)), 1);
    return is_real(x) && real_sign(x) > 0 ? real_from_double(vm, creal(angle))
                                          : number_from_complex_double(vm, angle);
}

PRIMITIVE(prim_acos, "acos", ARITY(1, 1), CAP_NONE, "(acos z) The arccosine of Z, in radians.") {
    if (is_number(args[0]) && number_is_exact(args[0]) && args[0] != fixnum_of(1) &&
        cabs(number_to_complex_double(vm, args[0]) - 1) < NEAR_ONE)
        return acos_near_one(vm, args[0]);
    return function_apply(
        vm, args[0], (struct function){acos, cacos, .exact_argument = 1, .cut_beyond_one = true});
}

static value point_angle(struct vm *vm, value y, value x) {
    if (y == fixnum_of(0) && x == fixnum_of(0))
        return error_raise(vm, ERROR_GENERAL, VALUE_ABSENT, "an exact zero has no angle");
    if (y == fixnum_of(0) && real_sign(x) > 0)
        return y;
    vm_count_work(vm, FUNCTION_WORK);
    int64_t y_exponent, x_exponent;
    double rise = real_to_scaled_double(vm, y, &y_exponent);
    double run = real_to_scaled_double(vm, x, &x_exponent);
    if (y_exponent < x_exponent && run != 0)
        rise = scalbln(rise, y_exponent - x_exponent);
    else if (x_exponent < y_exponent && rise != 0)
        run = scalbln(run, x_exponent - y_exponent);
    return real_from_double(vm, atan2(rise, run));
}

value number_angle(struct vm *vm, value z) {
    return point_angle(vm, number_imaginary_part(z), number_real_part(z));
}

/* The logarithm of an exact X that is near 1, from the exact difference. */
static value log_near_one(struct vm *vm, value x) {
    value excess = number_operate(vm, OPERATION_SUBTRACT, x, fixnum_of(1));
    if (is_failure(excess))
        return excess;
    double nearest = real_to_double(vm, excess);
    return fabs(nearest) < DBL_EPSILON / 2 ? excess : real_from_double(vm, log1p(nearest));
}

value number_log_magnitude(struct vm *vm, value z) {
    vm_count_work(vm, FUNCTION_WORK);
    int64_t exponent;
    double size = is_real(z) ? log(fabs(real_to_scaled_double(vm, z, &exponent)))
                             : creal(clog(number_to_scaled_complex(vm, z, &exponent)));
    size += (double)exponent * M_LN2;
    if (!number_is_exact(z) || fabs(size) > NEAR_ONE)
        return real_from_double(vm, size);
    bool is_squared = !is_real(z);
    value x = is_squared ? number_norm(vm, z) : real_sign(z) < 0 ? number_negate(vm, z) : z;
    x = log_near_one(vm, x);
    return is_squared ? number_operate(vm, OPERATION_DIVIDE, x, fixnum_of(2)) : x;
}

/* Where it is real, it may be exact in the manner of number_log_magnitude. */
static value number_log(struct vm *vm, value z) {
    if (is_failure(z))
        return z;
    ROOT(&vm->heap, z);
    value size = number_log_magnitude(vm, z);
    bool is_negative_zero = is_flonum(z) && flonum_value(z) == 0 && signbit(flonum_value(z));
    if (is_failure(size) || (is_real(z) && real_sign(z) >= 0 && !is_negative_zero))
        return size;
    ROOT(&vm->heap, size);
    value angle = is_real(z) ? real_from_double(vm, M_PI) : number_angle(vm, z);
    return number_from_parts(vm, size, angle);
}

/* For an exact Z near one of the arctangent's poles: (log(1 + iz) - log(1 - iz)) / 2i. */
static value atan_near_pole(struct vm *vm, value z) {
    enum { Z, UNIT, PLUS, SLOTS };
    value v[SLOTS] = {z};
    ROOT_SLOTS(&vm->heap, root, v, SLOTS);
    v[UNIT] = number_from_parts(vm, fixnum_of(0), fixnum_of(1));
    v[Z] = number_operate(vm, OPERATION_MULTIPLY, v[Z], v[UNIT]);
    v[PLUS] = number_log(vm, number_operate(vm, OPERATION_ADD, fixnum_of(1), v[Z]));
    value x = number_log(vm, number_operate(vm, OPERATION_SUBTRACT, fixnum_of(1), v[Z]));
    x = number_operate(vm, OPERATION_SUBTRACT, x, v[PLUS]);
    x = number_operate(vm, OPERATION_MULTIPLY, x, v[UNIT]);
    return number_operate(vm, OPERATION_DIVIDE, x, fixnum_of(2));
}

static value exact_complex_atan(struct vm *vm, value z) {
    vm_count_work(vm, FUNCTION_WORK);
    double complex x = number_to_complex_double(vm, z);
    bool is_imaginary = number_real_part(z) == fixnum_of(0);
    bool is_pole = is_imaginary && fabs(cimag(x)) == 1 && is_fixnum(number_imaginary_part(z));
    if (!is_pole && hypot(creal(x), fabs(cimag(x)) - 1) < NEAR_ONE)
        return atan_near_pole(vm, z);
    /* The sign of the zero picks the side of the cut that the report's formula gives. */
    if (is_imaginary && fabs(cimag(x)) > 1)
        x = complex_double(copysign(0, cimag(x)), cimag(x));
    return number_from_complex_double(vm, catan(x));
}

PRIMITIVE(prim_atan, "atan", ARITY(1, 2), CAP_NONE,
          "(atan z [x]) The arctangent of Z, or the angle of the point (X, Z), in radians.") {
    if (count == 1 && has_type(args[0], TYPE_COMPLEX) && number_is_exact(args[0]))
        return exact_complex_atan(vm, args[0]);
    if (count == 1)
        return function_apply(vm, args[0], (struct function){atan, catan, .exact_result = 0});
    EXPECT(is_real(args[0]), "a real number", args[0]);
    EXPECT(is_real(args[1]), "a real number", args[1]);
    return point_angle(vm, args[0], args[1]);
}

PRIMITIVE(prim_angle, "angle", ARITY(1, 1), CAP_NONE,
          "(angle z) The angle of Z from the positive real axis, from -pi to pi.") {
    EXPECT(is_number(args[0]), "a number", args[0]);
    return number_angle(vm, args[0]);
}

PRIMITIVE(prim_log, "log", ARITY(1, 2), CAP_NONE,
          "(log z [base]) The logarithm of Z, natural unless BASE is given.") {
    EXPECT(is_number(args[0]), "a number", args[0]);
    EXPECT(is_number(args[count - 1]), "a number", args[count - 1]);
    if (count == 1 && is_flonum(args[0]) && flonum_value(args[0]) > 0) {
        vm_count_work(vm, FUNCTION_WORK);
        return real_from_double(vm, log(flonum_value(args[0])));
    }
    value logarithm = number_log(vm, args[0]);
    if (count == 2 && !is_failure(logarithm)) {
        ROOT(&vm->heap, logarithm);
        value divisor = number_log(vm, args[1]);
        logarithm = number_operate(vm, OPERATION_DIVIDE, logarithm, divisor);
    }
    return logarithm == fixnum_of(0) || !number_is_exact(logarithm)
               ? logarithm
               : number_to_inexact(vm, logarithm);
}
