/* arithmetic.c: the four operations and the comparisons. The interpreter does them itself for two
 * fixnums or two immediate flonums, and comes here for the rest. */
#include "builtins/number/fold.h"
#include "builtins/number/tower.h"
#include "vm/top_level.h"

static __attribute__((noinline)) value operate_on_any(struct vm *vm, enum operation operation,
                                                      value a, value b) {
    EXPECT(is_number(a), "a number", a);
    EXPECT(is_number(b), "a number", b);
    return number_operate(vm, operation, a, b);
}

/* Inexact operands need none of the tower's care for exactness and for scale. */
ALWAYS_INLINE value checked_operate(struct vm *vm, enum operation operation, value a, value b) {
    double x, y;
    if (is_fixnum(a | b)) {
        if (operation == OPERATION_DIVIDE)
            return operate_on_any(vm, operation, a, b);
        wide_int m = fixnum_value(a), n = fixnum_value(b);
        wide_int result = operation == OPERATION_ADD        ? m + n
                          : operation == OPERATION_SUBTRACT ? m - n
                                                            : m * n;
        return integer_from_wide(vm, result);
    }
    if (is_like_double(a, &x) && is_like_double(b, &y))
        return real_from_double(vm, double_operate(operation, x, y));
    if (operation == OPERATION_DIVIDE || !is_inexact_complex(a) || !is_inexact_complex(b))
        return operate_on_any(vm, operation, a, b);
    double complex z = inexact_complex_value(a), w = inexact_complex_value(b);
    return number_from_complex_double(
        vm, operation == OPERATION_MULTIPLY /* C's product would treat infinities otherwise */
                ? complex_double(creal(z) * creal(w) - cimag(z) * cimag(w),
                                 cimag(z) * creal(w) + creal(z) * cimag(w))
                : complex_double(double_operate(operation, creal(z), creal(w)),
                                 double_operate(operation, cimag(z), cimag(w))));
}

static value add(struct vm *vm, value a, value b) {
    return checked_operate(vm, OPERATION_ADD, a, b);
}

static value subtract(struct vm *vm, value a, value b) {
    return checked_operate(vm, OPERATION_SUBTRACT, a, b);
}

static value multiply(struct vm *vm, value a, value b) {
    return checked_operate(vm, OPERATION_MULTIPLY, a, b);
}

static value divide(struct vm *vm, value a, value b) {
    if (is_fixnum(a) && is_fixnum(b) && fixnum_value(b) > 0 &&
        fixnum_value(a) % fixnum_value(b) == 0)
        return fixnum_of(fixnum_value(a) / fixnum_value(b));
    return checked_operate(vm, OPERATION_DIVIDE, a, b);
}

static inline value check_number(struct vm *vm, value operand) {
    EXPECT(is_number(operand), "a number", operand);
    return operand;
}

/* The first of ARGS, combined with what GATHER makes of the rest. */
static value combine_with_rest(struct vm *vm, binary_operation *combine, binary_operation *gather,
                               const value *args, size_t count) {
    value rest = fold_operands(vm, gather, args + 1, count - 1);
    return is_failure(rest) ? rest : combine(vm, args[0], rest);
}

PRIMITIVE(prim_add, "+", ARITY(0, ANY_COUNT), CAP_NONE, "(+ z ...) The sum of the numbers.") {
    if (count == 1)
        return check_number(vm, args[0]);
    return fold_with_identity(vm, add, fixnum_of(0), args, count);
}

PRIMITIVE(prim_subtract, "-", ARITY(1, ANY_COUNT), CAP_NONE,
          "(- z z ...) The first number less the others, or the negation of one alone.") {
    if (count == 1)
        return number_negate(vm, check_number(vm, args[0]));
    if (count > 2 && top_level_follows_mit(vm))
        return combine_with_rest(vm, subtract, add, args, count);
    return fold_with_identity(vm, subtract, fixnum_of(0), args, count);
}

PRIMITIVE(prim_multiply, "*", ARITY(0, ANY_COUNT), CAP_NONE,
          "(* z ...) The product of the numbers.") {
    return fold_with_identity(vm, multiply, fixnum_of(1), args, count);
}

PRIMITIVE(prim_divide, "/", ARITY(1, ANY_COUNT), CAP_NONE,
          "(/ z z ...) The first number divided by the others, or the reciprocal of one alone.") {
    if (count > 2 && top_level_follows_mit(vm))
        return combine_with_rest(vm, divide, multiply, args, count);
    return fold_with_identity(vm, divide, fixnum_of(1), args, count);
}

PRIMITIVE(prim_add1, "add1", ARITY(1, 1), CAP_NONE, "(add1 z) Z plus one.") {
    if (is_fixnum(args[0]) && args[0] != fixnum_of(FIXNUM_MAX))
        return args[0] + fixnum_of(1);
    return add(vm, args[0], fixnum_of(1));
}

PRIMITIVE(prim_sub1, "sub1", ARITY(1, 1), CAP_NONE, "(sub1 z) Z minus one.") {
    if (is_fixnum(args[0]) && args[0] != fixnum_of(FIXNUM_MIN))
        return args[0] - fixnum_of(1);
    return subtract(vm, args[0], fixnum_of(1));
}

PRIMITIVE(prim_square, "square", ARITY(1, 1), CAP_NONE, "(square z) Z times itself.") {
    return multiply(vm, args[0], args[0]);
}

PRIMITIVE(prim_abs, "abs", ARITY(1, 1), CAP_NONE, "(abs x) The absolute value of the real X.") {
    value x = args[0];
    if (is_fixnum(x) && x != fixnum_of(FIXNUM_MIN))
        return fixnum_value(x) < 0 ? 0 - x : x;
    if (is_flonum(x))
        return real_from_double(vm, fabs(flonum_value(x)));
    EXPECT(is_real(x), "a real number", x);
    return real_sign(x) < 0 ? number_negate(vm, x) : x;
}

static inline value is_related(struct vm *vm, value a, value b, unsigned relation) {
    enum order order = is_fixnum(a | b)
                           ? order_of_sign(((int64_t)a > (int64_t)b) - ((int64_t)a < (int64_t)b))
                       : is_immediate_flonum(a) && is_immediate_flonum(b)
                           ? double_compare(flonum_decode(a), flonum_decode(b))
                           : real_compare(vm, a, b);
    return order == ORDER_FAILED ? VALUE_FAILURE : boolean_of((order & relation) != 0);
}

static value equal(struct vm *vm, value a, value b) {
    if (is_real(a) && is_real(b))
        return is_related(vm, a, b, ORDER_EQUAL);
    ROOT(&vm->heap, a);
    ROOT(&vm->heap, b);
    value same = is_related(vm, number_real_part(a), number_real_part(b), ORDER_EQUAL);
    if (same != VALUE_TRUE)
        return same;
    return is_related(vm, number_imaginary_part(a), number_imaginary_part(b), ORDER_EQUAL);
}

static inline value less(struct vm *vm, value a, value b) {
    return is_related(vm, a, b, ORDER_LESS);
}

static inline value greater(struct vm *vm, value a, value b) {
    return is_related(vm, a, b, ORDER_GREATER);
}

static inline value at_most(struct vm *vm, value a, value b) {
    return is_related(vm, a, b, ORDER_LESS | ORDER_EQUAL);
}

static inline value at_least(struct vm *vm, value a, value b) {
    return is_related(vm, a, b, ORDER_GREATER | ORDER_EQUAL);
}

static inline value check_real(struct vm *vm, value operand) {
    EXPECT(is_real(operand), "a real number", operand);
    return operand;
}

ALWAYS_INLINE value compare(struct vm *vm, operand_check *check, binary_operation *related,
                            const value *args, size_t count) {
    if (count == 3 && is_fixnum(args[0] | args[1] | args[2])) { /* as a test of a range has */
        vm_count_work(vm, 2 * (size_t)VM_STEP_WORK);
        return related(vm, args[0], args[1]) == VALUE_TRUE ? related(vm, args[1], args[2])
                                                           : VALUE_FALSE;
    }
    if (count != 2)
        return fold_chain(vm, check, related, args, count);
    if (is_failure(check(vm, args[0])) || is_failure(check(vm, args[1])))
        return VALUE_FAILURE;
    vm_count_work(vm, VM_STEP_WORK);
    return related(vm, args[0], args[1]);
}

PRIMITIVE(prim_numbers_equal, "=", ARITY(1, ANY_COUNT), CAP_NONE,
          "(= z z ...) Whether the numbers are all equal.") {
    return compare(vm, check_number, equal, args, count);
}

PRIMITIVE(prim_less, "<", ARITY(1, ANY_COUNT), CAP_NONE,
          "(< x x ...) Whether each real number is less than the next.") {
    return compare(vm, check_real, less, args, count);
}

PRIMITIVE(prim_greater, ">", ARITY(1, ANY_COUNT), CAP_NONE,
          "(> x x ...) Whether each real number is greater than the next.") {
    return compare(vm, check_real, greater, args, count);
}

PRIMITIVE(prim_at_most, "<=", ARITY(1, ANY_COUNT), CAP_NONE,
          "(<= x x ...) Whether each real number is less than or equal to the next.") {
    return compare(vm, check_real, at_most, args, count);
}

PRIMITIVE(prim_at_least, ">=", ARITY(1, ANY_COUNT), CAP_NONE,
          "(>= x x ...) Whether each real number is greater than or equal to the next.") {
    return compare(vm, check_real, at_least, args, count);
}

/* For A and B that are equal, or of which one is a NaN. */
static bool mit_prefers_first(enum order wanted, value a, value b) {
    if (is_flonum(a) && isnan(flonum_value(a)))
        return false;
    return (is_flonum(b) && isnan(flonum_value(b))) ||
           (wanted == ORDER_LESS) == (is_flonum(a) && is_flonum(b));
}

/* A if its order against B is WANTED, and otherwise B. A NaN wins, and inexactness spreads. */
static value extreme(struct vm *vm, enum order wanted, value a, value b) {
    EXPECT(is_real(a), "a real number", a);
    EXPECT(is_real(b), "a real number", b);
    ROOT(&vm->heap, a);
    ROOT(&vm->heap, b);
    enum order order = real_compare(vm, a, b);
    if (order == ORDER_FAILED)
        return VALUE_FAILURE;
    if (order != ORDER_LESS && order != ORDER_GREATER && top_level_follows_mit(vm))
        order = mit_prefers_first(wanted, a, b) ? wanted : ORDER_EQUAL;
    if (order == ORDER_UNORDERED)
        return real_from_double(vm, NAN);
    value winner = order == wanted ? a : b;
    return is_flonum(a) != is_flonum(b) ? number_to_inexact(vm, winner) : winner;
}

static value maximum(struct vm *vm, value a, value b) {
    if (is_fixnum(a) && is_fixnum(b))
        return fixnum_value(a) > fixnum_value(b) ? a : b;
    return extreme(vm, ORDER_GREATER, a, b);
}

static value minimum(struct vm *vm, value a, value b) {
    if (is_fixnum(a) && is_fixnum(b))
        return fixnum_value(a) < fixnum_value(b) ? a : b;
    return extreme(vm, ORDER_LESS, a, b);
}

PRIMITIVE(prim_max, "max", ARITY(1, ANY_COUNT), CAP_NONE,
          "(max x x ...) The greatest of the real numbers, inexact if any of them is.") {
    return fold_with_identity(vm, maximum, args[0], args, count);
}

PRIMITIVE(prim_min, "min", ARITY(1, ANY_COUNT), CAP_NONE,
          "(min x x ...) The least of the real numbers, inexact if any of them is.") {
    return fold_with_identity(vm, minimum, args[0], args, count);
}
