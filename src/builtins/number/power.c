/* power.c: roots and powers, exact wherever the operands and the answer are. */
#include "builtins/number/tower.h"
#include "builtins/number/transcendental.h"
#include "builtins/number/workspace.h"

#include <float.h>

/* A larger exponent magnifies the rounding of the operands too much to be used directly. */
#define LARGE_EXPONENT 0x1p20

/* The DEGREEth root of RATIONAL, which is not negative, or #f if that is irrational. */
static value rational_root(struct vm *vm, value rational, uint64_t degree) {
    ROOT(&vm->heap, rational);
    bool is_exact;
    value numerator = integer_root(vm, rational_numerator(rational), degree, &is_exact);
    if (is_failure(numerator) || !is_exact)
        return is_failure(numerator) ? numerator : VALUE_FALSE;
    ROOT(&vm->heap, numerator);
    value denominator = integer_root(vm, rational_denominator(rational), degree, &is_exact);
    return is_failure(denominator) || is_exact ? rational_new(vm, numerator, denominator)
                                               : VALUE_FALSE;
}

/* The square root of the magnitude of RATIONAL, which may be beyond a double's range. */
static double rational_inexact_sqrt(struct vm *vm, value rational) {
    double x = fabs(real_to_double(vm, rational));
    if (isnormal(x) || rational == fixnum_of(0))
        return sqrt(x);
    int64_t exponent;
    double fraction = fabs(rational_to_scaled_double(rational, &exponent));
    int64_t odd = exponent & 1;
    return scalbln(sqrt(odd ? 2 * fraction : fraction), (exponent - odd) / 2);
}

/* The principal root of an exact Z, or #f if that is irrational. For a + bi it is x + yi, where
 * x^2 = (|z| + a) / 2 and y = b / 2x. */
static value exact_sqrt(struct vm *vm, value z) {
    if (is_real(z) && real_sign(z) >= 0)
        return rational_root(vm, z, 2);
    ROOT(&vm->heap, z);
    value x = is_real(z) ? number_negate(vm, z) : number_norm(vm, z);
    x = is_failure(x) ? x : rational_root(vm, x, 2);
    if (x == VALUE_FALSE || is_real(z))
        return x == VALUE_FALSE ? x : number_from_parts(vm, fixnum_of(0), x);
    x = number_operate(vm, OPERATION_ADD, x, number_real_part(z));
    x = number_operate(vm, OPERATION_DIVIDE, x, fixnum_of(2));
    x = is_failure(x) ? x : rational_root(vm, x, 2);
    if (is_failure(x) || x == VALUE_FALSE)
        return x;
    ROOT(&vm->heap, x);
    value y = number_operate(vm, OPERATION_DIVIDE, number_imaginary_part(z), x);
    y = number_operate(vm, OPERATION_DIVIDE, y, fixnum_of(2));
    return number_from_parts(vm, x, y);
}

/* For a + bi, the smaller part of the root is b over twice the larger. B has a scale of its own. */
static double complex complex_inexact_sqrt(struct vm *vm, value z) {
    int64_t scale, b_scale;
    double complex root = csqrt(number_to_scaled_complex(vm, z, &scale));
    double b = real_to_scaled_double(vm, number_imaginary_part(z), &b_scale);
    if (scale == 0 && b_scale == 0)
        return root;
    bool is_real_larger = creal(root) >= fabs(cimag(root));
    double larger = is_real_larger ? creal(root) : cimag(root);
    double smaller = scalbln(b / (2 * larger), b_scale - scale / 2);
    larger = scalbln(larger, scale / 2);
    return is_real_larger ? complex_double(larger, smaller) : complex_double(smaller, larger);
}

static value number_sqrt(struct vm *vm, value z) {
    ROOT(&vm->heap, z);
    value exact = number_is_exact(z) ? exact_sqrt(vm, z) : VALUE_FALSE;
    if (exact != VALUE_FALSE)
        return exact;
    if (!is_real(z))
        return number_from_complex_double(vm, complex_inexact_sqrt(vm, z));
    double root = is_flonum(z) ? sqrt(fabs(flonum_value(z))) : rational_inexact_sqrt(vm, z);
    bool is_imaginary = real_sign(z) < 0;
    z = real_from_double(vm, root);
    return is_imaginary ? number_from_parts(vm, fixnum_of(0), z) : z;
}

PRIMITIVE(prim_sqrt, "sqrt", ARITY(1, 1), CAP_NONE, "(sqrt z) The principal square root of Z.") {
    if (LIKELY(is_flonum(args[0]) && flonum_value(args[0]) >= 0))
        return real_from_double(vm, sqrt(flonum_value(args[0])));
    EXPECT(is_number(args[0]), "a number", args[0]);
    return number_sqrt(vm, args[0]);
}

PRIMITIVE(prim_exact_integer_sqrt, "exact-integer-sqrt", ARITY(1, 1), CAP_NONE,
          "(exact-integer-sqrt k) Two values: the floor of K's square root, and what is left.") {
    EXPECT(is_exact_integer(args[0]) && integer_sign(args[0]) >= 0, "an exact nonnegative integer",
           args[0]);
    bool is_exact;
    value root = integer_root(vm, args[0], 2, &is_exact);
    ROOT(&vm->heap, root);
    value square = number_operate(vm, OPERATION_MULTIPLY, root, root);
    value rest = number_operate(vm, OPERATION_SUBTRACT, args[0], square);
    return values_from(&vm->heap, (value[]){root, rest}, 2);
}

PRIMITIVE(prim_magnitude, "magnitude", ARITY(1, 1), CAP_NONE,
          "(magnitude z) The distance of Z from zero.") {
    value z = args[0];
    EXPECT(is_number(z), "a number", z);
    if (!number_is_exact(z))
        return real_from_double(vm, cabs(number_to_complex_double(vm, z)));
    if (is_real(z))
        return real_sign(z) < 0 ? number_negate(vm, z) : z;
    value norm = number_norm(vm, z);
    return is_failure(norm) ? norm : number_sqrt(vm, norm);
}

static value rational_power(struct vm *vm, value base, uint64_t exponent) {
    if (is_exact_integer(base))
        return integer_power(vm, base, exponent);
    ROOT(&vm->heap, base);
    value numerator = integer_power(vm, as_ratio(base)->numerator, exponent);
    if (is_failure(numerator))
        return numerator;
    ROOT(&vm->heap, numerator);
    value denominator = integer_power(vm, as_ratio(base)->denominator, exponent);
    return rational_new(vm, numerator, denominator);
}

/* Exact terms double in size at each turn, so the last turn is most of the work. */
static value complex_power(struct vm *vm, value base, uint64_t exponent) {
    ROOT(&vm->heap, base);
    /* Unless BASE is a unit, some term of its power gains a bit for every four factors. */
    size_t least_bits = number_is_exact(base) ? exponent / 4 : 0;
    struct workspace workspace;
    if (!integer_check_bits(vm, least_bits) ||
        !workspace_open(&workspace, vm, cost_of_pass(least_bits / LIMB_BITS)))
        return VALUE_FAILURE;
    workspace_close(&workspace);
    value power = fixnum_of(1);
    for (size_t bit = word_bits(exponent); bit-- > 0;) {
        power = number_operate(vm, OPERATION_MULTIPLY, power, power);
        if (exponent >> bit & 1)
            power = number_operate(vm, OPERATION_MULTIPLY, power, base);
        vm_count_work(vm, 200);
    }
    return power;
}

/* Whether Z is one of 1, i, -1 and -i. */
static bool number_is_unit(value z) {
    value real = number_real_part(z), imaginary = number_imaginary_part(z);
    value only = real == fixnum_of(0) ? imaginary : imaginary == fixnum_of(0) ? real : VALUE_FALSE;
    return only == fixnum_of(1) || only == fixnum_of(-1);
}

/* BASE is not zero. */
static value number_integer_power(struct vm *vm, value base, value exponent) {
    if (is_flonum(base)) {
        /* A large exponent's parity would be lost in a double. */
        double x = flonum_value(base), size = pow(fabs(x), real_to_double(vm, exponent));
        return real_from_double(vm, integer_is_odd(exponent) ? copysign(size, x) : size);
    }
    struct magnitude m = MAGNITUDE(exponent);
    uint64_t times = number_is_unit(base) ? m.limbs[0] % 4 : m.size > 1 ? UINT64_MAX : m.limbs[0];
    if (m.negative)
        base = number_operate(vm, OPERATION_DIVIDE, fixnum_of(1), base);
    if (is_failure(base))
        return base;
    return is_real(base) ? rational_power(vm, base, times) : complex_power(vm, base, times);
}

/* For an exact BASE and a ratio EXPONENT. #f if no exact answer is found. */
static value exact_ratio_power(struct vm *vm, value base, value exponent) {
    ROOT(&vm->heap, exponent);
    value degree = as_ratio(exponent)->denominator, root = VALUE_FALSE;
    if (degree == fixnum_of(2))
        root = exact_sqrt(vm, base);
    else if (is_fixnum(degree) && is_real(base) && real_sign(base) > 0)
        root = rational_root(vm, base, (uint64_t)fixnum_value(degree));
    if (is_failure(root) || root == VALUE_FALSE)
        return root;
    return number_integer_power(vm, root, as_ratio(exponent)->numerator);
}

static value real_inexact_power(struct vm *vm, value base, double y) {
    double x = real_to_double(vm, base), size = pow(fabs(x), y);
    if (!is_flonum(base) && !isnormal(x)) {
        int64_t exponent;
        double fraction = fabs(rational_to_scaled_double(base, &exponent));
        size = (double)exp2l(y * ((long double)exponent + log2l(fraction)));
    }
    if (real_sign(base) < 0 && isfinite(y) && y != trunc(y))
        return number_from_complex_double(
            vm, complex_double(size * cos(M_PI * y), size * sin(M_PI * y)));
    return real_from_double(vm, signbit(x) && fabs(fmod(y, 2)) == 1 ? -size : size);
}

/* R7RS defines a power of zero only for an exponent that is zero or has a positive real part.
 * IEEE 754 goes on to any real exponent, where either operand is inexact. */
static value zero_power(struct vm *vm, value base, value exponent) {
    bool is_exact = number_is_exact(base) && number_is_exact(exponent);
    if (!is_exact && is_real(base) && is_real(exponent)) {
        /* Only an exact exponent's sign and parity matter, and rounding could lose either. */
        bool is_odd = is_exact_integer(exponent) && integer_is_odd(exponent);
        double y =
            is_flonum(exponent) ? flonum_value(exponent) : real_sign(exponent) * (is_odd ? 1 : 2);
        return real_from_double(vm, pow(real_to_double(vm, base), y));
    }
    if (!number_is_zero(exponent) && real_sign(number_real_part(exponent)) <= 0)
        return error_division_by_zero(vm);
    value power = fixnum_of(number_is_zero(exponent));
    return is_exact ? power : number_to_inexact(vm, power);
}

/* The angle of Z in right angles, if it lies on an axis; otherwise #f. Z is not zero. */
static value axis_of(struct vm *vm, value z) {
    value real = number_real_part(z), imaginary = number_imaginary_part(z);
    if (number_is_zero(imaginary) && real_sign(real) != 0)
        return fixnum_of(real_sign(real) > 0 ? 0 : signbit(real_to_double(vm, imaginary)) ? -2 : 2);
    return number_is_zero(real) && real_sign(imaginary) != 0 ? fixnum_of(real_sign(imaginary))
                                                             : VALUE_FALSE;
}

/* The product of the rational COUNT and a fixnum of right angles, less whole turns. */
static value right_angles_within_turn(struct vm *vm, value count, value right_angles) {
    value total = number_operate(vm, OPERATION_MULTIPLY, number_to_exact(vm, count), right_angles);
    ROOT(&vm->heap, total);
    value turns = number_operate(vm, OPERATION_DIVIDE, total, fixnum_of(4));
    turns = is_failure(turns) ? turns : rational_round(vm, turns, ROUND_NEAREST);
    turns = number_operate(vm, OPERATION_MULTIPLY, turns, fixnum_of(4));
    return number_operate(vm, OPERATION_SUBTRACT, total, turns);
}

/* False if memory is refused. */
static bool real_product(struct vm *vm, value a, value b, double *product) {
    value result = number_operate(vm, OPERATION_MULTIPLY, a, b);
    *product = is_failure(result) ? 0 : real_to_double(vm, result);
    return !is_failure(result);
}

/* SIZE at an angle of RIGHT_ANGLES and RADIANS. On an axis the other part is zero, whatever SIZE.
 */
static double complex complex_from_polar(double size, double right_angles, double radians) {
    if (size == 0)
        return 0;
    if (radians == 0 && right_angles == trunc(right_angles))
        return fabs(right_angles) == 1 ? complex_double(0, right_angles * size)
                                       : complex_double(right_angles == 0 ? size : -size, 0);
    radians += right_angles * M_PI_2;
    return complex_double(size * cos(radians), size * sin(radians));
}

/* The exponential of (a + bi)(log |BASE| + i angle), with no operand rounded before it must be.
 * ARGS are a BASE that is not zero and the exponent. */
static value polar_power(struct vm *vm, const value *args) {
    enum { LOG, ANGLE, SLOTS };
    value v[SLOTS] = {0};
    ROOT_SLOTS(&vm->heap, root, v, SLOTS);
    v[LOG] = number_log_magnitude(vm, args[0]);
    v[ANGLE] = number_angle(vm, args[0]);
    /* An angle that would underflow is its own tangent. */
    if (!is_real(args[0]) && number_is_exact(args[0]) && is_flonum(v[ANGLE]) &&
        !isnormal(flonum_value(v[ANGLE])))
        v[ANGLE] = number_operate(vm, OPERATION_DIVIDE, number_imaginary_part(args[0]),
                                  number_real_part(args[0]));
    double a_log, b_log, a_angle = 0, b_angle, right_angles = 0;
    if (!real_product(vm, number_real_part(args[1]), v[LOG], &a_log) ||
        !real_product(vm, number_imaginary_part(args[1]), v[LOG], &b_log) ||
        !real_product(vm, number_imaginary_part(args[1]), v[ANGLE], &b_angle))
        return VALUE_FAILURE;
    value axis = axis_of(vm, args[0]);
    if (axis != VALUE_FALSE && is_rational(number_real_part(args[1]))) {
        value within = right_angles_within_turn(vm, number_real_part(args[1]), axis);
        if (is_failure(within))
            return within;
        right_angles = real_to_double(vm, within);
    } else if (!real_product(vm, number_real_part(args[1]), v[ANGLE], &a_angle)) {
        return VALUE_FAILURE;
    }
    double size = exp(a_log - b_angle), radians = b_log + a_angle;
    if (size != 0 && number_is_exact(args[1]) && fabs(radians) > 1 / DBL_EPSILON)
        return error_raise(vm, ERROR_GENERAL, VALUE_ABSENT,
                           "the exponent is too large for the angle of the result to be known");
    double complex power = complex_from_polar(size, right_angles, radians);
    bool has_real_value =
        is_real(args[0]) && is_real(args[1]) && (real_sign(args[0]) >= 0 || is_integer(args[1]));
    return has_real_value ? real_from_double(vm, creal(power))
                          : number_from_complex_double(vm, power);
}

static bool is_finite(value z) {
    return is_rational(number_real_part(z)) && is_rational(number_imaginary_part(z));
}

/* Whether ARGS are a real number that a double holds exactly, and a flonum. */
static bool is_double_power(struct vm *vm, const value *args) {
    return is_exact_rational(args[0]) && is_flonum(args[1]) &&
           rational_compare_double(args[0], real_to_double(vm, args[0])) == ORDER_EQUAL;
}

/* Whether no part of Z is finite and larger than MOST, or is exact and would underflow. */
static bool is_moderate(struct vm *vm, value z, double most) {
    value parts[] = {number_real_part(z), number_imaginary_part(z)};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        double x = fabs(real_to_double(vm, parts[i]));
        if (parts[i] != fixnum_of(0) &&
            (is_flonum(parts[i]) ? isfinite(x) && x > most : !isnormal(x) || x > most))
            return false;
    }
    return true;
}

PRIMITIVE(prim_expt, "expt", ARITY(2, 2), CAP_NONE,
          "(expt base exponent) BASE raised to the power EXPONENT.") {
    EXPECT(is_number(args[0]), "a number", args[0]);
    EXPECT(is_number(args[1]), "a number", args[1]);
    if (number_is_zero(args[0]))
        return zero_power(vm, args[0], args[1]);
    if (args[1] == fixnum_of(0) || args[0] == fixnum_of(1))
        return fixnum_of(1);
    if (is_exact_integer(args[1]) && (is_real(args[0]) || number_is_exact(args[0])))
        return number_integer_power(vm, args[0], args[1]);
    if (is_fixnum(args[1])) {
        /* Multiplying is the more accurate way, until a part overflows and spoils the other. */
        value power = number_integer_power(vm, args[0], args[1]);
        return is_failure(power) || is_finite(power) || !is_finite(args[0]) ? power
                                                                            : polar_power(vm, args);
    }
    if (number_is_exact(args[0]) && has_type(args[1], TYPE_RATIO)) {
        value exact = exact_ratio_power(vm, args[0], args[1]);
        if (exact != VALUE_FALSE)
            return exact;
    }
    vm_count_work(vm, 64);
    bool is_exact = number_is_exact(args[0]) || number_is_exact(args[1]);
    if (is_exact && !is_moderate(vm, args[1], LARGE_EXPONENT) && !is_double_power(vm, args))
        return polar_power(vm, args);
    if (is_real(args[0]) && is_real(args[1]))
        return real_inexact_power(vm, args[0], real_to_double(vm, args[1]));
    if (!is_moderate(vm, args[0], DBL_MAX))
        return polar_power(vm, args);
    return number_from_complex_double(
        vm, cpow(number_to_complex_double(vm, args[0]), number_to_complex_double(vm, args[1])));
}
