/* parse.c: string->number, with the syntax of R7RS 7.1.1.
 * - The whole text is scanned before anything is computed, so saying #f allocates nothing.
 * - Text is held by index, because the string may move. */
#include "builtins/number/tower.h"
#include "builtins/number/workspace.h"

#include <stdio.h>
#include <stdlib.h>

/* Without this bound, a dozen characters could ask for minutes of work. */
#define EXACT_EXPONENT_MAX 100000
/* Larger than any string's length, so an exponent cut to this still overflows or underflows. */
#define EXPONENT_CEILING ((int64_t)1 << 50)
/* A midpoint between two doubles has at most 768 significant digits. */
#define DECISIVE_DIGITS 800

enum exactness { EXACTNESS_AS_WRITTEN, EXACTNESS_EXACT, EXACTNESS_INEXACT };

struct scanner {
    value string;
    size_t at, length;
    unsigned radix;
    enum exactness exactness;
};

/* Digits, perhaps with a point among them. */
struct span {
    size_t start, end;
};

enum real_form { FORM_INTEGER, FORM_RATIO, FORM_DECIMAL, FORM_INFINITY, FORM_NAN, FORM_UNIT };

/* All zero, it is the integer 0. */
struct real_syntax {
    enum real_form form;
    bool has_sign, negative;
    struct span digits, denominator;
    int64_t exponent; /* the power of the radix that scales a decimal's digits */
};

struct number_syntax {
    struct real_syntax parts[2];
    enum { SHAPE_REAL, SHAPE_RECTANGULAR, SHAPE_POLAR } shape;
};

/* In lower case, and 0 at the end. */
static uint32_t scanner_char(const struct scanner *scanner, size_t index) {
    uint32_t c = index < scanner->length ? string_char(scanner->string, index) : 0;
    return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
}

/* RADIX_MAX for anything but a digit. */
static unsigned scanner_digit(const struct scanner *scanner, size_t index) {
    uint32_t c = scanner_char(scanner, index);
    return c >= '0' && c <= '9' ? c - '0' : c >= 'a' && c <= 'z' ? c - 'a' + 10 : RADIX_MAX;
}

static bool scan_text(struct scanner *scanner, const char *text) {
    size_t at = scanner->at;
    for (; *text != '\0'; text++)
        if (scanner_char(scanner, at++) != (uint8_t)*text)
            return false;
    scanner->at = at;
    return true;
}

static size_t scan_digits(struct scanner *scanner) {
    size_t start = scanner->at;
    while (scanner_digit(scanner, scanner->at) < scanner->radix)
        scanner->at++;
    return scanner->at - start;
}

static bool scan_prefixes(struct scanner *scanner) {
    bool has_radix = false;
    while (scan_text(scanner, "#")) {
        uint32_t c = scanner_char(scanner, scanner->at++);
        if ((c == 'e' || c == 'i') && scanner->exactness == EXACTNESS_AS_WRITTEN) {
            scanner->exactness = c == 'e' ? EXACTNESS_EXACT : EXACTNESS_INEXACT;
        } else if ((c == 'b' || c == 'o' || c == 'd' || c == 'x') && !has_radix) {
            scanner->radix = c == 'b' ? 2 : c == 'o' ? 8 : c == 'd' ? 10 : 16;
            has_radix = true;
        } else {
            return false;
        }
    }
    return true;
}

/* R5RS's markers of precision all mean a double. */
static bool scan_exponent(struct scanner *scanner, struct real_syntax *real) {
    uint32_t c = scanner_char(scanner, scanner->at);
    if (scanner->radix != 10 || !(c == 'e' || c == 's' || c == 'f' || c == 'd' || c == 'l'))
        return true;
    scanner->at++;
    bool negative = !scan_text(scanner, "+") && scan_text(scanner, "-");
    size_t start = scanner->at, digits = scan_digits(scanner);
    int64_t exponent = 0;
    for (size_t i = 0; i < digits && exponent < EXPONENT_CEILING; i++)
        exponent = 10 * exponent + scanner_digit(scanner, start + i);
    real->form = FORM_DECIMAL;
    real->exponent += negative ? -exponent : exponent;
    return digits > 0;
}

/* A sign alone is FORM_UNIT, which only an imaginary part may be. */
static bool scan_real(struct scanner *scanner, struct real_syntax *real) {
    real->negative = scan_text(scanner, "-");
    real->has_sign = real->negative || scan_text(scanner, "+");
    if (real->has_sign && (scan_text(scanner, "inf.0") || scan_text(scanner, "nan.0"))) {
        real->form = scanner_char(scanner, scanner->at - 3) == 'f' ? FORM_INFINITY : FORM_NAN;
        return scanner->exactness != EXACTNESS_EXACT;
    }
    real->digits.start = scanner->at;
    size_t digits = scan_digits(scanner);
    if (scan_text(scanner, ".")) {
        size_t places = scan_digits(scanner);
        real->form = FORM_DECIMAL;
        real->exponent = -(int64_t)places;
        digits += places;
    }
    real->digits.end = scanner->at;
    if (digits == 0) {
        bool is_unit = real->has_sign && real->form == FORM_INTEGER;
        real->form = FORM_UNIT;
        return is_unit && scanner_char(scanner, scanner->at) == 'i';
    }
    if (real->form == FORM_DECIMAL || !scan_text(scanner, "/"))
        return scan_exponent(scanner, real);
    real->form = FORM_RATIO;
    real->denominator.start = scanner->at;
    digits = scan_digits(scanner);
    real->denominator.end = scanner->at;
    return digits > 0;
}

static bool scan_number(struct scanner *scanner, struct number_syntax *number) {
    struct real_syntax *first = &number->parts[0], *second = &number->parts[1];
    if (!scan_prefixes(scanner) || !scan_real(scanner, first))
        return false;
    if (scanner->at == scanner->length)
        return true;
    number->shape = SHAPE_RECTANGULAR;
    if (first->has_sign && scan_text(scanner, "i")) {
        *second = *first;
        *first = (struct real_syntax){0};
    } else if (scan_text(scanner, "@")) {
        number->shape = SHAPE_POLAR;
        if (!scan_real(scanner, second))
            return false;
    } else if (!scan_real(scanner, second) || !second->has_sign || !scan_text(scanner, "i")) {
        return false;
    }
    return scanner->at == scanner->length;
}

static struct span span_trim(const struct scanner *scanner, struct span span) {
    while (span.start < span.end &&
           (scanner_char(scanner, span.start) == '0' || scanner_char(scanner, span.start) == '.'))
        span.start++;
    return span;
}

/* False if it is too large for a word. */
static bool span_to_word(const struct scanner *scanner, struct span span, uint64_t *word) {
    *word = 0;
    for (size_t i = span.start; i < span.end; i++) {
        unsigned digit = scanner_digit(scanner, i);
        if (digit < RADIX_MAX && (__builtin_mul_overflow(*word, scanner->radix, word) ||
                                  __builtin_add_overflow(*word, digit, word)))
            return false;
    }
    return true;
}

struct numeral {
    size_t digit_count, limbs;
    int radix;
};

static void convert_digits(mpz_ptr result, const struct operands *operands) {
    const struct numeral *numeral = operands->other;
    mp_limb_t *out = mpz_limbs_write(result, (mp_size_t)numeral->limbs);
    mpz_limbs_finish(result, mpn_set_str(out, as_bytevector(operands->a)->bytes,
                                         numeral->digit_count, numeral->radix));
}

static value span_to_integer(struct vm *vm, const struct scanner *scanner, struct span span) {
    uint64_t word;
    if (span_to_word(scanner, span, &word))
        return integer_from_uint64(vm, word);
    span = span_trim(scanner, span);
    size_t length = span.end - span.start, count = 0;
    /* One character may be the point, and the first digit may be worth only a bit. */
    size_t least_bits = (size_t)((double)(length - 2) * log2(scanner->radix));
    if (!integer_check_bits(vm, least_bits))
        return VALUE_FAILURE;
    value digits = object_new(&vm->heap, TYPE_BYTEVECTOR, length);
    if (is_failure(digits))
        return digits;
    for (size_t i = span.start; i < span.end; i++)
        if (scanner_digit(scanner, i) < RADIX_MAX)
            as_bytevector(digits)->bytes[count++] = (uint8_t)scanner_digit(scanner, i);

    size_t limbs = least_bits / LIMB_BITS + 3; /* mpn_set_str wants one to spare */
    struct numeral numeral = {count, limbs, (int)scanner->radix};
    return workspace_compute(vm, cost_of_radix_conversion(limbs), convert_digits,
                             (struct operands){.a = digits, .other = &numeral});
}

/* strtod rounds correctly. It is given no point, the one character that depends on the locale. */
static double decimal_to_double(const struct scanner *scanner, const struct real_syntax *real) {
    uint64_t word;
    if (span_to_word(scanner, real->digits, &word) && word >> 53 == 0 && real->exponent <= 0 &&
        real->exponent >= -22) {
        double divisor = 1; /* both are exact, so only the division rounds */
        for (int64_t i = real->exponent; i < 0; i++)
            divisor *= 10;
        return (double)word / divisor;
    }
    char text[DECISIVE_DIGITS + 32] = "0";
    size_t length = 1;
    int64_t exponent = real->exponent;
    bool dropped_any = false;
    struct span span = span_trim(scanner, real->digits);
    for (size_t i = span.start; i < span.end; i++) {
        unsigned digit = scanner_digit(scanner, i);
        if (digit < RADIX_MAX && length < DECISIVE_DIGITS) {
            text[length++] = RADIX_DIGITS[digit];
        } else if (digit < RADIX_MAX) {
            dropped_any |= digit != 0;
            exponent++;
        }
    }
    (void)snprintf(text + length, sizeof text - length, "%de%lld", dropped_any,
                   (long long)exponent - 1);
    return strtod(text, NULL);
}

/* The exact value of a REAL written in digits, less its sign. #f if it has none. */
static value digits_to_rational(struct vm *vm, const struct scanner *scanner,
                                const struct real_syntax *real) {
    int64_t written_digits = (int64_t)(real->digits.end - real->digits.start);
    if (real->exponent > EXACT_EXPONENT_MAX ||
        real->exponent < -EXACT_EXPONENT_MAX - written_digits)
        return VALUE_FALSE;
    value digits = span_to_integer(vm, scanner, real->digits);
    if (is_failure(digits) || real->form == FORM_INTEGER)
        return digits;
    ROOT(&vm->heap, digits);
    value scale = real->form == FORM_RATIO ? span_to_integer(vm, scanner, real->denominator)
                                           : integer_power(vm, fixnum_of(scanner->radix),
                                                           word_magnitude(real->exponent));
    if (scale == fixnum_of(0))
        return VALUE_FALSE;
    return number_operate(vm, real->exponent > 0 ? OPERATION_MULTIPLY : OPERATION_DIVIDE, digits,
                          scale);
}

static value real_from_syntax(struct vm *vm, const struct scanner *scanner,
                              const struct real_syntax *real) {
    bool inexact = scanner->exactness == EXACTNESS_INEXACT ||
                   (scanner->exactness == EXACTNESS_AS_WRITTEN && real->form == FORM_DECIMAL);
    value size;
    if (real->form == FORM_NAN)
        return real_from_double(vm, NAN);
    if (real->form == FORM_INFINITY)
        size = real_from_double(vm, INFINITY);
    else if (real->form == FORM_UNIT)
        size = fixnum_of(1);
    else if (inexact && scanner->radix == 10 && real->form != FORM_RATIO)
        size = real_from_double(vm, decimal_to_double(scanner, real));
    else
        size = digits_to_rational(vm, scanner, real);
    if (size == VALUE_FALSE)
        return size;
    if (inexact)
        size = number_to_inexact(vm, size);
    return real->negative ? number_negate(vm, size) : size;
}

static value number_from_syntax(struct vm *vm, const struct scanner *scanner,
                                const struct number_syntax *number) {
    value first = real_from_syntax(vm, scanner, &number->parts[0]);
    if (is_failure(first) || first == VALUE_FALSE || number->shape == SHAPE_REAL)
        return first;
    ROOT(&vm->heap, first);
    value second = real_from_syntax(vm, scanner, &number->parts[1]);
    if (is_failure(second) || second == VALUE_FALSE)
        return second;
    if (number->shape == SHAPE_RECTANGULAR)
        return number_from_parts(vm, first, second);
    value z = number_from_polar(vm, first, second);
    if (is_failure(z) || scanner->exactness != EXACTNESS_EXACT)
        return z;
    return is_rational(number_real_part(z)) && is_rational(number_imaginary_part(z))
               ? number_to_exact(vm, z)
               : VALUE_FALSE;
}

PRIMITIVE(prim_string_to_number, "string->number", ARITY(1, 2), CAP_NONE,
          "(string->number string [radix]) The number that STRING is the text of, or #f.") {
    EXPECT(has_type(args[0], TYPE_STRING), "a string", args[0]);
    value radix = count > 1 ? args[1] : fixnum_of(10);
    EXPECT(is_radix(radix), "a radix from 2 to 36", radix);
    struct scanner scanner = {.string = args[0],
                              .length = string_length(args[0]),
                              .radix = (unsigned)fixnum_value(radix)};
    struct number_syntax number = {0};
    bool is_valid = scan_number(&scanner, &number);
    vm_count_work(vm, 8 * scanner.at);
    if (!is_valid)
        return VALUE_FALSE;
    ROOT_SLOTS(&vm->heap, root, &scanner.string, 1);
    return number_from_syntax(vm, &scanner, &number);
}
