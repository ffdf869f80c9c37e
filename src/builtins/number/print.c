/* print.c: number->string. */
#include "builtins/number/flonum_text.h"
#include "builtins/number/formula.h"
#include "builtins/number/tower.h"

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

/* N is a fixnum, or the text of a bignum. */
static char *integer_write(char *out, value n, unsigned radix) {
    if (!is_fixnum(n))
        return mempcpy(out, as_string(n)->narrow, string_length(n));
    /* Dividing by a constant is several times faster. */
    return radix == 10 ? word_write(out, fixnum_value(n), 10)
                       : word_write(out, fixnum_value(n), radix);
}

/* A flonum or a numerator, and a denominator. Each integer is as for integer_write. */
struct terms {
    value top, bottom;
};

static char *real_write(char *out, struct terms real, unsigned radix) {
    if (is_flonum(real.top))
        return flonum_write(out, flonum_value(real.top), radix);
    out = integer_write(out, real.top, radix);
    if (real.bottom == fixnum_of(1))
        return out;
    *out++ = '/';
    return integer_write(out, real.bottom, radix);
}

static bool real_needs_plus(value real) {
    if (is_flonum(real))
        return isfinite(flonum_value(real)) && !signbit(flonum_value(real));
    return real_sign(real) > 0;
}

static char *number_write(char *out, value number, const struct terms parts[2], unsigned radix) {
    if (is_real(number))
        return real_write(out, parts[0], radix);
    value real = as_complex(number)->real, imaginary = as_complex(number)->imaginary;
    if (real != fixnum_of(0))
        out = real_write(out, parts[0], radix);
    if (real_needs_plus(imaginary))
        *out++ = '+';
    if (imaginary == fixnum_of(-1))
        *out++ = '-';
    else if (imaginary != fixnum_of(1))
        out = real_write(out, parts[1], radix);
    *out++ = 'i';
    return out;
}

#define FLONUM_TEXT_WORK 2000

static value immediate_to_string(struct vm *vm, value number, unsigned radix) {
    char text[FLONUM_TEXT_MAX];
    size_t length = (size_t)(real_write(text, (struct terms){number, fixnum_of(1)}, radix) - text);
    vm_count_work(vm, is_fixnum(number) ? 4 * length : FLONUM_TEXT_WORK);
    value string = string_new(&vm->heap, length, false);
    if (!is_failure(string))
        memcpy(as_string(string)->narrow, text, length);
    return string;
}

/* With room for a sign and a NUL. */
static size_t text_limbs(mpz_srcptr n, unsigned radix) {
    return (mpz_sizeinbase(n, (int)radix) + 2) / sizeof(mp_limb_t) + 1;
}

static void write_digits(mpz_t *out, const mpz_t *in, uint64_t radix) {
    mp_limb_t *text = mpz_limbs_write(out[0], (mp_size_t)text_limbs(in[0], (unsigned)radix));
    mpz_get_str((char *)text, (int)radix, in[0]);
}

static value bignum_to_string(struct vm *vm, value bignum, unsigned radix) {
    struct cost cost = cost_of_radix_conversion(integer_limbs(bignum));
    cost.scratch_limbs += text_limbs(MPZ_VIEW(bignum), radix);
    return formula_evaluate(
        vm, (struct formula){write_digits, cost, {bignum}, radix, .makes_text = true}, NULL);
}

static struct terms terms_of(value real) {
    return is_flonum(real) ? (struct terms){real, fixnum_of(1)}
                           : (struct terms){rational_numerator(real), rational_denominator(real)};
}

/* The length is not known beforehand, so the text is written and then copied. */
static value compound_to_string(struct vm *vm, value number, unsigned radix) {
    ROOT(&vm->heap, number);
    struct terms parts[] = {terms_of(number_real_part(number)),
                            terms_of(number_imaginary_part(number))};
    value *terms = (value *)parts;
    size_t term_count = 2 * COUNT_OF(parts), most_length = 0;
    ROOT_SLOTS(&vm->heap, root, terms, term_count);
    for (size_t i = 0; i < term_count; i++) {
        if (has_type(terms[i], TYPE_BIGNUM)) {
            value digits = bignum_to_string(vm, terms[i], radix);
            if (is_failure(digits))
                return digits;
            terms[i] = digits;
            most_length += string_length(digits) + 2;
        } else {
            vm_count_work(vm, is_flonum(terms[i]) ? FLONUM_TEXT_WORK : LIMB_BITS);
            most_length += (is_flonum(terms[i]) ? FLONUM_TEXT_MAX : LIMB_BITS) + 2;
        }
    }
    value text = object_new(&vm->heap, TYPE_BYTEVECTOR, most_length);
    if (is_failure(text))
        return text;
    ROOT(&vm->heap, text);
    char *start = (char *)as_bytevector(text)->bytes;
    size_t length = (size_t)(number_write(start, number, parts, radix) - start);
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
    unsigned base = (unsigned)fixnum_value(radix);
    if (!is_pointer(args[0]))
        return immediate_to_string(vm, args[0], base);
    return has_type(args[0], TYPE_BIGNUM) ? bignum_to_string(vm, args[0], base)
                                          : compound_to_string(vm, args[0], base);
}
