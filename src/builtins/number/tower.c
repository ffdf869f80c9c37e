#include "builtins/number/tower.h"

#include "builtins/number/angle.h"
#include "vm/top_level.h"

/* Doubles with exponents up to this can be multiplied and divided without leaving the range. */
#define SAFE_EXPONENT 500

value error_division_by_zero(struct vm *vm) {
    return error_raise(vm, ERROR_GENERAL, VALUE_ABSENT, "division by zero");
}

value real_from_rare_double(struct vm *vm, double x) {
    return isnan(x) && top_level_follows_mit(vm) ? flonum_encode(copysign(NAN, x))
                                                 : flonum_new(&vm->heap, x);
}

double real_to_scaled_double(struct vm *vm, value real, int64_t *exponent) {
    NO_COLLECTION(&vm->heap);
    double x = real_to_double(vm, real);
    *exponent = 0;
    return is_flonum(real) || is_fixnum(real) || isnormal(x)
               ? x
               : rational_to_scaled_double(real, exponent);
}

double complex number_to_complex_double(struct vm *vm, value number) {
    NO_COLLECTION(&vm->heap);
    return complex_double(real_to_double(vm, number_real_part(number)),
                          real_to_double(vm, number_imaginary_part(number)));
}

double complex number_to_scaled_complex(struct vm *vm, value number, int64_t *exponent) {
    NO_COLLECTION(&vm->heap);
    double complex z = number_to_complex_double(vm, number);
    *exponent = 0;
    if (!number_is_exact(number) || number == fixnum_of(0))
        return z;
    value parts[] = {number_real_part(number), number_imaginary_part(number)};
    double fractions[2] = {0, 0};
    int64_t exponents[2] = {INT64_MIN / 2, INT64_MIN / 2};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (parts[i] != fixnum_of(0))
            fractions[i] = rational_to_scaled_double(parts[i], &exponents[i]);
    int64_t larger = exponents[0] > exponents[1] ? exponents[0] : exponents[1];
    if (word_magnitude(larger) <= SAFE_EXPONENT)
        return z;
    *exponent = larger - (larger & 1);
    return complex_double(scalbln(fractions[0], exponents[0] - *exponent),
                          scalbln(fractions[1], exponents[1] - *exponent));
}

static __attribute__((noinline)) value complex_from_any(struct vm *vm, double x, double y) {
    value real = real_from_double(vm, x);
    if (is_failure(real))
        return real;
    ROOT(&vm->heap, real);
    value imaginary = real_from_double(vm, y);
    return object_from(&vm->heap, TYPE_COMPLEX, (value[]){real, imaginary}, 2);
}

value number_from_complex_double(struct vm *vm, double complex z) {
    value real = flonum_encode(creal(z)), imaginary = flonum_encode(cimag(z));
    if (UNLIKELY(!is_immediate_flonum(real) || !is_immediate_flonum(imaginary) ||
                 isunordered(creal(z), cimag(z))))
        return complex_from_any(vm, creal(z), cimag(z));
    struct complex_number *made = heap_allocate(&vm->heap, object_align(sizeof *made));
    if (made == NULL)
        return VALUE_FAILURE;
    *made = (struct complex_number){HEADER(TYPE_COMPLEX, 0), real, imaginary};
    return object_value(made);
}

value number_from_parts(struct vm *vm, value real, value imaginary) {
    if (is_failure(real) || is_failure(imaginary))
        return VALUE_FAILURE;
    if (imaginary == fixnum_of(0))
        return real;
    if (is_flonum(real) != is_flonum(imaginary) && !top_level_follows_mit(vm))
        return number_from_complex_double(
            vm, complex_double(real_to_double(vm, real), real_to_double(vm, imaginary)));
    return object_from(&vm->heap, TYPE_COMPLEX, (value[]){real, imaginary}, 2);
}

value number_from_polar(struct vm *vm, value magnitude, value angle) {
    if (magnitude == fixnum_of(0) || angle == fixnum_of(0))
        return magnitude;
    int64_t scale, sine_scale;
    double radius = real_to_scaled_double(vm, magnitude, &scale);
    angle = angle_reduce(vm, angle);
    if (is_failure(angle))
        return angle;
    /* An angle that needs a scale is so small as to be its own sine. */
    double turn = real_to_scaled_double(vm, angle, &sine_scale);
    double cosine = sine_scale != 0 ? 1 : cos(turn), sine = sine_scale != 0 ? turn : sin(turn);
    return number_from_complex_double(vm,
                                      complex_double(scalbln(radius * cosine, scale),
                                                     scalbln(radius * sine, scale + sine_scale)));
}

value number_to_inexact(struct vm *vm, value number) {
    if (is_failure(number) || is_flonum(number) || is_inexact_complex(number))
        return number;
    return is_real(number) ? real_from_double(vm, real_to_double(vm, number))
                           : number_from_complex_double(vm, number_to_complex_double(vm, number));
}

static value number_map_parts(struct vm *vm, value (*change)(struct vm *, value), value number) {
    if (is_real(number))
        return change(vm, number);
    ROOT(&vm->heap, number);
    value real = change(vm, number_real_part(number));
    if (is_failure(real))
        return real;
    ROOT(&vm->heap, real);
    value imaginary = change(vm, number_imaginary_part(number));
    return number_from_parts(vm, real, imaginary);
}

static value real_to_exact(struct vm *vm, value real) {
    return is_flonum(real) ? rational_from_double(vm, flonum_value(real)) : real;
}

value number_to_exact(struct vm *vm, value number) {
    if (is_failure(number) || number_is_exact(number))
        return number;
    EXPECT(is_rational(number_real_part(number)) && is_rational(number_imaginary_part(number)),
           "a finite number", number);
    return number_map_parts(vm, real_to_exact, number);
}

static value real_negate(struct vm *vm, value real) {
    return is_flonum(real) ? real_from_double(vm, -flonum_value(real))
                           : number_operate(vm, OPERATION_SUBTRACT, fixnum_of(0), real);
}

value number_negate(struct vm *vm, value number) {
    if (is_fixnum(number) && fixnum_value(number) != FIXNUM_MIN)
        return fixnum_of(-fixnum_value(number));
    return is_failure(number) ? number : number_map_parts(vm, real_negate, number);
}

/* For X * 2^X_SCALE and Y * 2^Y_SCALE, one of which is an exact number beyond a double's range. */
static double scaled_operate(enum operation operation, double x, int64_t x_scale, double y,
                             int64_t y_scale) {
    if (operation == OPERATION_ADD || operation == OPERATION_SUBTRACT) {
        double addend = operation == OPERATION_ADD ? y : -y;
        if (isinf(x) || isinf(y))
            return x + addend;
        /* A flonum may bring a large operand back into range. */
        int64_t scale = x_scale > 0 || y_scale > 0 ? x_scale + y_scale : 0;
        return scalbln(scalbln(x, x_scale - scale) + scalbln(addend, y_scale - scale), scale);
    }
    int x_exponent = 0, y_exponent = 0;
    x = frexp(x, &x_exponent);
    y = frexp(y, &y_exponent);
    return operation == OPERATION_MULTIPLY
               ? scalbln(x * y, (x_scale + x_exponent) + (y_scale + y_exponent))
               : scalbln(x / y, (x_scale + x_exponent) - (y_scale + y_exponent));
}

/* An exact 0 has no sign to add to a flonum's zero, and no error to grow when it is scaled. */
static __attribute__((noinline)) value flonum_operate(struct vm *vm, enum operation operation,
                                                      value a, value b) {
    int64_t x_scale, y_scale;
    double x = real_to_scaled_double(vm, a, &x_scale), y = real_to_scaled_double(vm, b, &y_scale);
    if (UNLIKELY(x_scale != 0 || y_scale != 0))
        return real_from_double(vm, scaled_operate(operation, x, x_scale, y, y_scale));
    bool a_is_zero = a == fixnum_of(0), b_is_zero = b == fixnum_of(0);
    bool is_sum = operation == OPERATION_ADD || operation == OPERATION_SUBTRACT;
    if ((is_sum ? x == y : !isfinite(x * y)) && top_level_follows_mit(vm))
        return real_from_double(vm, double_operate(operation, x, y));
    switch (operation) {
    case OPERATION_ADD:
        return a_is_zero ? b : b_is_zero ? a : real_from_double(vm, x + y);
    case OPERATION_SUBTRACT:
        return real_from_double(vm, a_is_zero ? -y : x - y);
    case OPERATION_MULTIPLY:
        return a_is_zero || b_is_zero ? fixnum_of(0) : real_from_double(vm, x * y);
    default:
        return a_is_zero ? a : real_from_double(vm, x / y);
    }
}

static value real_operate(struct vm *vm, enum operation operation, value a, value b) {
    if (is_failure(a) || is_failure(b))
        return VALUE_FAILURE;
    double x, y;
    if (is_flonum(a) || is_flonum(b))
        return is_like_double(a, &x) && is_like_double(b, &y)
                   ? real_from_double(vm, double_operate(operation, x, y))
                   : flonum_operate(vm, operation, a, b);
    if (operation == OPERATION_DIVIDE || !is_exact_integer(a) || !is_exact_integer(b))
        return rational_operate(vm, operation, a, b);
    if (operation == OPERATION_MULTIPLY)
        return integer_multiply(vm, a, b);
    return operation == OPERATION_ADD ? integer_add(vm, a, b) : integer_subtract(vm, a, b);
}

/* Applies OPERATION to A's real part and B_FIRST, and to its imaginary part and B_SECOND. */
static value complex_partwise(struct vm *vm, enum operation operation, value a, value b_first,
                              value b_second) {
    ROOT(&vm->heap, a);
    ROOT(&vm->heap, b_second);
    value real = real_operate(vm, operation, number_real_part(a), b_first);
    if (is_failure(real))
        return real;
    ROOT(&vm->heap, real);
    value imaginary = real_operate(vm, operation, number_imaginary_part(a), b_second);
    return number_from_parts(vm, real, imaginary);
}

/* A * B combined with C * D by OPERATION. */
static value real_products(struct vm *vm, value a, value b, enum operation operation, value c,
                           value d) {
    ROOT(&vm->heap, c);
    ROOT(&vm->heap, d);
    value first = real_operate(vm, OPERATION_MULTIPLY, a, b);
    if (is_failure(first))
        return first;
    ROOT(&vm->heap, first);
    value second = real_operate(vm, OPERATION_MULTIPLY, c, d);
    return real_operate(vm, operation, first, second);
}

/* A times B, or times B's conjugate. */
static value complex_multiply(struct vm *vm, value a, value b, bool conjugate) {
    ROOT(&vm->heap, a);
    ROOT(&vm->heap, b);
    value real = real_products(vm, number_real_part(a), number_real_part(b),
                               conjugate ? OPERATION_ADD : OPERATION_SUBTRACT,
                               number_imaginary_part(a), number_imaginary_part(b));
    if (is_failure(real))
        return real;
    ROOT(&vm->heap, real);
    value imaginary = real_products(vm, number_imaginary_part(a), number_real_part(b),
                                    conjugate ? OPERATION_SUBTRACT : OPERATION_ADD,
                                    number_real_part(a), number_imaginary_part(b));
    return number_from_parts(vm, real, imaginary);
}

value number_norm(struct vm *vm, value z) {
    return real_products(vm, number_real_part(z), number_real_part(z), OPERATION_ADD,
                         number_imaginary_part(z), number_imaginary_part(z));
}

/* Moves the scale of Z, unless that is zero or not finite, into *EXPONENT. */
static double complex complex_normalize(double complex z, int64_t *exponent) {
    double larger = fmax(fabs(creal(z)), fabs(cimag(z)));
    int scale = larger != 0 && isfinite(larger) ? ilogb(larger) : 0;
    *exponent += scale;
    return complex_scale(z, -scale);
}

static value complex_inexact_divide(struct vm *vm, value a, value b) {
    int64_t x_scale, y_scale;
    double complex x = number_to_scaled_complex(vm, a, &x_scale);
    double complex y = number_to_scaled_complex(vm, b, &y_scale);
    if (x_scale != 0 || y_scale != 0) {
        x = complex_normalize(x, &x_scale);
        y = complex_normalize(y, &y_scale);
    }
    return number_from_complex_double(vm, complex_scale(x / y, x_scale - y_scale));
}

static value complex_divide(struct vm *vm, value a, value b) {
    if (a == fixnum_of(0))
        return a;
    bool has_exact_part = !is_inexact_complex(a) && !is_inexact_complex(b);
    if ((!number_is_exact(a) || !number_is_exact(b)) &&
        !(has_exact_part && top_level_follows_mit(vm)))
        return complex_inexact_divide(vm, a, b);
    ROOT(&vm->heap, a);
    ROOT(&vm->heap, b);
    value norm = number_norm(vm, b);
    if (is_failure(norm))
        return norm;
    ROOT(&vm->heap, norm);
    value product = complex_multiply(vm, a, b, true);
    return is_failure(product) ? product
                               : complex_partwise(vm, OPERATION_DIVIDE, product, norm, norm);
}

/* Z OPERATION X, where X is real. */
static double complex complex_with_real(enum operation operation, double complex z, double x) {
    bool scales = operation == OPERATION_MULTIPLY || operation == OPERATION_DIVIDE;
    return complex_double(double_operate(operation, creal(z), x),
                          scales ? double_operate(operation, cimag(z), x) : cimag(z));
}

value number_operate(struct vm *vm, enum operation operation, value a, value b) {
    if (is_failure(a) || is_failure(b))
        return VALUE_FAILURE;
    if (operation == OPERATION_DIVIDE && b == fixnum_of(0) &&
        !(is_flonum(a) && top_level_follows_mit(vm)))
        return error_division_by_zero(vm);
    if (LIKELY(!has_type(a, TYPE_COMPLEX) && !has_type(b, TYPE_COMPLEX)))
        return real_operate(vm, operation, a, b);
    double x;
    if (is_inexact_complex(a) && is_like_double(b, &x))
        return number_from_complex_double(
            vm, complex_with_real(operation, inexact_complex_value(a), x));
    bool commutes = operation == OPERATION_ADD || operation == OPERATION_MULTIPLY;
    if (commutes && is_like_double(a, &x) && is_inexact_complex(b))
        return number_operate(vm, operation, b, a);
    if (operation == OPERATION_ADD || operation == OPERATION_SUBTRACT)
        return complex_partwise(vm, operation, a, number_real_part(b), number_imaginary_part(b));
    if (is_real(b))
        return complex_partwise(vm, operation, a, b, b);
    return operation == OPERATION_MULTIPLY ? complex_multiply(vm, a, b, false)
                                           : complex_divide(vm, a, b);
}

static bool converts_exactly(value real) {
    return is_flonum(real) || (is_fixnum(real) && word_magnitude(fixnum_value(real)) >> 53 == 0);
}

enum order real_compare(struct vm *vm, value a, value b) {
    if (converts_exactly(a) && converts_exactly(b))
        return double_compare(real_to_double(vm, a), real_to_double(vm, b));
    if (is_flonum(a) || is_flonum(b)) {
        value exact = is_flonum(a) ? b : a;
        vm_count_work(vm, 8 * rational_limbs(exact));
        enum order order = rational_compare_double(exact, flonum_value(is_flonum(a) ? a : b));
        if (exact == a || order == ORDER_EQUAL || order == ORDER_UNORDERED)
            return order;
        return order == ORDER_LESS ? ORDER_GREATER : ORDER_LESS;
    }
    if (!is_exact_integer(a) || !is_exact_integer(b))
        return rational_compare(vm, a, b);
    if (integer_limbs(a) == integer_limbs(b))
        vm_count_work(vm, integer_limbs(a));
    return order_of_sign(integer_compare(a, b));
}
