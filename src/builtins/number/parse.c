/* parse.c: string->number, with the syntax of R7RS 7.1.1.
 * - The whole text is scanned before anything is computed, so saying #f allocates nothing.
 * - Text is held by index, because the string may move.
 * - Only a run of digits can be long. Each piece scans the text from its start, and goes on with
 *   the runs from where the last one left them. */
#include "builtins/number/formula.h"
#include "builtins/number/tower.h"
#include "system/size.h"
#include "vm/piece.h"

#include <stdio.h>
#include <stdlib.h>

/* Without this bound, a dozen characters could ask for minutes of work. */
#define EXACT_EXPONENT_MAX 100000
/* Larger than any string's length, so an exponent cut to this still overflows or underflows. */
#define EXPONENT_CEILING ((int64_t)1 << 50)
/* A midpoint between two doubles has at most 768 significant digits. */
#define DECISIVE_DIGITS 800

enum exactness { EXACTNESS_AS_WRITTEN, EXACTNESS_EXACT, EXACTNESS_INEXACT };

/* What scanning a character counts as. */
#define CHARACTER_WORK 8
/* Each part of a complex number has three at most. */
#define MOST_RUNS 6

/* A run of digits, as far as it has been scanned. Both ends of its nonzero digits are 0 if there
 * are none. */
struct run {
    size_t end, nonzero_start, nonzero_end;
};

struct scanner {
    value string;
    size_t at, length;
    unsigned radix;
    enum exactness exactness;
    struct run *runs;
    size_t run_count;
    size_t digits_left; /* that this piece may yet scan */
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
    size_t point;     /* its index, or else where the digits end */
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
static unsigned digit_value(uint32_t c) {
    uint32_t letter = (c | ('a' - 'A')) - 'a';
    return c - '0' < 10 ? c - '0' : letter < 26 ? letter + 10 : RADIX_MAX;
}

static unsigned scanner_digit(const struct scanner *scanner, size_t index) {
    return index < scanner->length ? digit_value(string_char(scanner->string, index)) : RADIX_MAX;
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
    struct run *run = &scanner->runs[scanner->run_count++];
    size_t start = scanner->at;
    if (run->end < start || (run->nonzero_end != 0 && run->nonzero_start < start))
        *run = (struct run){.end = start};
    for (unsigned digit;
         scanner->digits_left > 0 && (digit = scanner_digit(scanner, run->end)) < scanner->radix;
         scanner->digits_left--) {
        if (digit != 0 && run->nonzero_end == 0)
            run->nonzero_start = run->end;
        run->end++;
        if (digit != 0)
            run->nonzero_end = run->end;
    }
    scanner->at = run->end;
    return run->end - start;
}

/* The part of SPAN from its first digit that is not 0 to its last. It may be empty. */
static struct span span_nonzero(const struct scanner *scanner, struct span span) {
    struct span found = {span.end, span.end};
    for (const struct run *run = scanner->runs; run < scanner->runs + scanner->run_count; run++)
        if (run->nonzero_end != 0 && run->nonzero_start >= span.start && run->end <= span.end)
            found = (struct span){size_min(found.start, run->nonzero_start), run->nonzero_end};
    return found;
}

static struct span span_trim(const struct scanner *scanner, struct span span) {
    return (struct span){span_nonzero(scanner, span).start, span.end};
}

/* How far a loop goes that must end within a few digits of SPAN's first nonzero one. The string may
 * have changed since it was scanned, so the digits cannot be trusted to end it. */
static size_t span_end_within(struct span span, size_t digits) {
    return size_min(span.end, span.start + digits);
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
    struct span span = span_trim(scanner, (struct span){start, start + digits});
    for (size_t i = span.start; i < span_end_within(span, LIMB_BITS) && exponent < EXPONENT_CEILING;
         i++)
        exponent = 10 * exponent + scanner_digit(scanner, i);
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
    real->point = scanner->at;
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

/* False if it is too large for a word. */
static bool span_to_word(const struct scanner *scanner, struct span span, uint64_t *word) {
    *word = 0;
    if (span.end - span.start > LIMB_BITS + 1)
        span = span_trim(scanner, span);
    if (span.end - span.start > LIMB_BITS + 1)
        return false;
    for (size_t i = span.start; i < span.end; i++) {
        unsigned digit = scanner_digit(scanner, i);
        if (digit < RADIX_MAX && (__builtin_mul_overflow(*word, scanner->radix, word) ||
                                  __builtin_add_overflow(*word, digit, word)))
            return false;
    }
    return true;
}

/* What mpn_set_str needs for LENGTH digits, with one to spare. */
static size_t numeral_limbs(size_t length, unsigned radix) {
    return (size_t)((double)length * log2(radix)) / LIMB_BITS + 3;
}

/* The operands are characters, and their count. The second result is only scratch. */
static void convert_digits(mpz_t *out, const mpz_t *in, uint64_t radix) {
    const uint8_t *text = (const uint8_t *)mpz_limbs_read(in[0]);
    size_t length = mpz_get_ui(in[1]), count = 0;
    uint8_t *digits = (uint8_t *)mpz_limbs_write(out[1], (mp_size_t)mpz_size(in[0]));
    for (size_t i = 0; i < length; i++)
        if (digit_value(text[i]) < radix)
            digits[count++] = (uint8_t)digit_value(text[i]);
    mp_limb_t *limbs = mpz_limbs_write(out[0], (mp_size_t)numeral_limbs(length, (unsigned)radix));
    mpz_limbs_finish(out[0], count != 0 ? mpn_set_str(limbs, digits, count, (int)radix) : 0);
}

static value span_to_integer(struct vm *vm, const struct scanner *scanner, struct span span) {
    uint64_t word;
    if (span_to_word(scanner, span, &word))
        return integer_from_uint64(vm, word);
    span = span_trim(scanner, span);
    size_t length = span.end - span.start;
    /* One character may be the point, and the first digit may be worth only a bit. */
    size_t least_bits = (size_t)((double)size_sub_saturating(length, 2) * log2(scanner->radix));
    if (!integer_check_bits(vm, least_bits))
        return VALUE_FAILURE;
    value digits = object_new(&vm->heap, TYPE_BYTEVECTOR, length);
    if (is_failure(digits))
        return digits;
    if (string_is_wide(scanner->string))
        for (size_t i = 0; i < length; i++)
            as_bytevector(digits)->bytes[i] = (uint8_t)string_char(scanner->string, span.start + i);
    else
        memcpy(as_bytevector(digits)->bytes, as_string(scanner->string)->narrow + span.start,
               length);
    struct cost cost = cost_of_radix_conversion(numeral_limbs(length, scanner->radix));
    cost.scratch_limbs += length / sizeof(mp_limb_t) + 1;
    return formula_evaluate(
        vm, FORMULA(convert_digits, cost, scanner->radix, digits, fixnum_of((int64_t)length)),
        NULL);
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
    struct span span = span_trim(scanner, real->digits);
    size_t end = span_end_within(span, DECISIVE_DIGITS);
    for (size_t i = span.start; i < end; i++)
        if (scanner_digit(scanner, i) < RADIX_MAX)
            text[length++] = RADIX_DIGITS[scanner_digit(scanner, i)];
    bool drops_point = real->point >= end && real->point < span.end;
    int64_t exponent = real->exponent + (int64_t)(span.end - end) - drops_point;
    bool dropped_any = span_nonzero(scanner, span).end > end;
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
        return real_from_double(vm, real->negative ? -NAN : NAN);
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

/* The fixnum that STRING is, if it is just a few decimal digits; or #f. */
static value plain_decimal(struct vm *vm, value string) {
    enum { MOST_DIGITS = 18 };
    size_t length = string_length(string);
    if (length == 0 || length > MOST_DIGITS)
        return VALUE_FALSE;
    int64_t n = 0;
    for (size_t i = 0; i < length; i++) {
        uint32_t digit = string_char(string, i) - '0';
        if (digit > 9)
            return VALUE_FALSE;
        n = 10 * n + digit;
    }
    vm_count_work(vm, CHARACTER_WORK * length);
    return fixnum_of(n);
}

PRIMITIVE(prim_string_to_number, "string->number", ARITY(1, 2), CAP_NONE,
          "(string->number string [radix]) The number that STRING is the text of, or #f.") {
    EXPECT(has_type(args[0], TYPE_STRING), "a string", args[0]);
    value radix = count > 1 ? args[1] : fixnum_of(10);
    EXPECT(is_radix(radix), "a radix from 2 to 36", radix);
    value plain = radix == fixnum_of(10) ? plain_decimal(vm, args[0]) : VALUE_FALSE;
    if (plain != VALUE_FALSE)
        return plain;
    struct run runs[MOST_RUNS] = {0};
    PIECE(runs, 0);
    const size_t most_digits = VM_PIECE_WORK;
    struct scanner scanner = {.string = args[0],
                              .length = string_length(args[0]),
                              .radix = (unsigned)fixnum_value(radix),
                              .runs = runs,
                              .digits_left = most_digits};
    struct number_syntax number = {0};
    bool is_valid = scan_number(&scanner, &number);
    vm_count_work(vm, CHARACTER_WORK * (most_digits - scanner.digits_left));
    if (scanner.digits_left == 0)
        return piece_next(&piece);
    if (!is_valid)
        return VALUE_FALSE;
    ROOT_SLOTS(&vm->heap, root, &scanner.string, 1);
    return number_from_syntax(vm, &scanner, &number);
}
