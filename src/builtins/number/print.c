/* print.c: number->string. */
#include "builtins/number/flonum_text.h"
#include "builtins/number/tower.h"
#include "builtins/number/workspace.h"

/* Each _write function returns the end of what it wrote. */

static inline char *word_write(char *out, int64_t n, unsigned radix) {
    char digits[LIMB_BITS];
    char *first = digits + sizeof digits;
    uint64_t rest = word_magnitude(n);
    do {
        *--first = RADIX_DIGITS[rest % radix];
        rest /= radix;
    } while (rest != 0);
    if (n < 0)
        *out++ = '-';
    while (first < digits + sizeof digits)
        *out++ = *first++;
    return out;
}

static char *integer_write(char *out, value n, unsigned radix) {
    if (!is_fixnum(n))
        return out + strlen(mpz_get_str(out, (int)radix, MPZ_VIEW(n)));
    /* Dividing by a constant is several times faster. */
    return radix == 10 ? word_write(out, fixnum_value(n), 10)
                       : word_write(out, fixnum_value(n), radix);
}

static char *real_write(char *out, value real, unsigned radix) {
    if (is_flonum(real))
        return flonum_write(out, flonum_value(real), radix);
    out = integer_write(out, rational_numerator(real), radix);
    if (is_exact_integer(real))
        return out;
    *out++ = '/';
    return integer_write(out, rational_denominator(real), radix);
}

static bool real_needs_plus(value real) {
    if (is_flonum(real))
        return isfinite(flonum_value(real)) && !signbit(flonum_value(real));
    return real_sign(real) > 0;
}

static char *number_write(char *out, value number, unsigned radix) {
    if (is_real(number))
        return real_write(out, number, radix);
    value real = as_complex(number)->real, imaginary = as_complex(number)->imaginary;
    if (real != fixnum_of(0))
        out = real_write(out, real, radix);
    if (real_needs_plus(imaginary))
        *out++ = '+';
    if (imaginary == fixnum_of(-1))
        *out++ = '-';
    else if (imaginary != fixnum_of(1))
        out = real_write(out, imaginary, radix);
    *out++ = 'i';
    return out;
}

/* The most characters that a part needs, with its signs and the NUL that GMP adds. */
static size_t real_text_bound(value real, unsigned radix) {
    if (is_flonum(real))
        return FLONUM_TEXT_MAX;
    return mpz_sizeinbase(MPZ_VIEW(rational_numerator(real)), (int)radix) +
           mpz_sizeinbase(MPZ_VIEW(rational_denominator(real)), (int)radix) + 4;
}

static struct cost real_text_cost(value real) {
    return is_flonum(real) ? (struct cost){2000, 0}
                           : cost_of_radix_conversion(rational_limbs(real));
}

static value immediate_to_string(struct vm *vm, value number, unsigned radix) {
    char text[FLONUM_TEXT_MAX];
    size_t length = (size_t)(real_write(text, number, radix) - text);
    vm_count_work(vm, is_fixnum(number) ? 4 * length : real_text_cost(number).work);
    value string = string_new(&vm->heap, length, false);
    if (!is_failure(string))
        memcpy(as_string(string)->narrow, text, length);
    return string;
}

struct writing {
    value number;
    unsigned radix;
    char *out;
};

static void write_number(void *data) {
    struct writing *writing = data;
    writing->out = number_write(writing->out, writing->number, writing->radix);
}

/* GMP cannot say exactly how many digits there will be, so the text is written and then copied. */
static value number_to_string(struct vm *vm, value number, unsigned radix) {
    ROOT(&vm->heap, number);
    value real = number_real_part(number), imaginary = number_imaginary_part(number);
    struct cost first = real_text_cost(real), second = real_text_cost(imaginary);
    value text = object_new(&vm->heap, TYPE_BYTEVECTOR,
                            real_text_bound(real, radix) + real_text_bound(imaginary, radix));
    if (is_failure(text))
        return text;
    ROOT(&vm->heap, text);
    struct cost cost = {first.work + second.work, first.scratch_limbs + second.scratch_limbs};
    struct workspace workspace;
    if (!workspace_open(&workspace, vm, cost))
        return VALUE_FAILURE;
    char *start = (char *)as_bytevector(text)->bytes;
    struct writing writing = {number, radix, start};
    workspace_run(&workspace, write_number, &writing);
    size_t length = (size_t)(writing.out - start);
    workspace_close(&workspace);
    value string = string_new(&vm->heap, length, false);
    if (!is_failure(string))
        memcpy(as_string(string)->narrow, as_bytevector(text)->bytes, length);
    return string;
}

PRIMITIVE(prim_number_to_string, "number->string", ARITY(1, 2), CAP_NONE,
          "(number->string z [radix]) The shortest text that reads back as Z.") {
    EXPECT(is_number(args[0]), "a number", args[0]);
    value radix = count > 1 ? args[1] : fixnum_of(10);
    EXPECT(is_radix(radix), "a radix from 2 to 36", radix);
    return is_pointer(args[0]) ? number_to_string(vm, args[0], (unsigned)fixnum_value(radix))
                               : immediate_to_string(vm, args[0], (unsigned)fixnum_value(radix));
}
