/* integer.h: exact integers of any size.
 * - Functions that take the VM may collect, root their operands, and return VALUE_FAILURE or false
 *   when they raise an error or are refused memory.
 * - No bignum is made with more bits than the running sandbox's quota allows. A result that is
 *   sure to have more is refused before the work is done. */
#ifndef TALLY_BUILTINS_NUMBER_INTEGER_H
#define TALLY_BUILTINS_NUMBER_INTEGER_H

#include "builtins/number/number.h"
#include "vm/error.h"

#include <gmp.h>

#define LIMB_BITS 64
_Static_assert(GMP_NUMB_BITS == LIMB_BITS, "GMP's limbs must be whole 64-bit words");

/* GMP aborts past 2^37 bits, and a result may need room for twice its own. */
#define INTEGER_MAX_BITS ((size_t)1 << 35)

typedef __int128 wide_int;
typedef unsigned __int128 wide_uint;

/* An integer's sign and limbs, least first. Good only until the next call that may collect. */
struct magnitude {
    const mp_limb_t *limbs;
    mp_size_t size; /* 0 for zero */
    bool negative;
};

static inline uint64_t word_magnitude(int64_t n) {
    return n < 0 ? 0 - (uint64_t)n : (uint64_t)n;
}

static inline size_t word_bits(uint64_t word) {
    return word == 0 ? 0 : LIMB_BITS - (size_t)__builtin_clzll(word);
}

static inline struct magnitude magnitude_of(value integer, mp_limb_t *spare) {
    if (is_fixnum(integer)) {
        *spare = word_magnitude(fixnum_value(integer));
        return (struct magnitude){spare, *spare != 0, fixnum_value(integer) < 0};
    }
    const struct bignum *bignum = as_bignum(integer);
    return (struct magnitude){bignum->limbs, (mp_size_t)word_magnitude(bignum->size),
                              bignum->size < 0};
}

/* A fixnum's limb lasts until the end of the enclosing block. */
#define MAGNITUDE(integer) magnitude_of(integer, &(mp_limb_t){0})

static inline size_t magnitude_bits(struct magnitude m) {
    return m.size == 0 ? 0 : (size_t)(m.size - 1) * LIMB_BITS + word_bits(m.limbs[m.size - 1]);
}

static inline size_t integer_bits(value integer) {
    return magnitude_bits(MAGNITUDE(integer));
}

static inline size_t integer_limbs(value integer) {
    return is_fixnum(integer) ? 1 : word_magnitude(as_bignum(integer)->size);
}

static inline int integer_sign(value integer) {
    int64_t n = is_fixnum(integer) ? fixnum_value(integer) : as_bignum(integer)->size;
    return (n > 0) - (n < 0);
}

static inline bool integer_is_odd(value integer) {
    return (is_fixnum(integer) ? (uint64_t)fixnum_value(integer) : as_bignum(integer)->limbs[0]) &
           1;
}

#define RADIX_MAX 36
#define RADIX_DIGITS "0123456789abcdefghijklmnopqrstuvwxyz"

static inline bool is_radix(value v) {
    return is_fixnum(v) && fixnum_value(v) >= 2 && fixnum_value(v) <= RADIX_MAX;
}

/* Raises an out-of-memory error unless an integer may have BITS. */
bool integer_check_bits(struct vm *vm, size_t bits);

/* M's limbs lie outside the heap, and may have zeros at the top. */
value integer_from_magnitude(struct vm *vm, struct magnitude m);

/* N is beyond a fixnum's range. */
value bignum_from_wide(struct vm *vm, wide_int n);

static inline value integer_from_wide(struct vm *vm, wide_int n) {
    return LIKELY(n == (int64_t)n && fixnum_fits((int64_t)n)) ? fixnum_of((int64_t)n)
                                                              : bignum_from_wide(vm, n);
}

/* Negative, zero or positive, as A is less than, equal to or greater than B. */
int integer_compare(value a, value b);

value integer_add(struct vm *vm, value a, value b);
value integer_subtract(struct vm *vm, value a, value b);
value integer_multiply(struct vm *vm, value a, value b);
value integer_shift_left(struct vm *vm, value n, size_t bits);

enum rounding { ROUND_FLOOR, ROUND_CEILING, ROUND_TRUNCATE, ROUND_NEAREST };

/* What a division is asked for. */
enum division_part { DIVISION_QUOTIENT = 1, DIVISION_REMAINDER = 2, DIVISION_BOTH = 3 };

struct division {
    value quotient, remainder;
};

/* B is not 0, and ROUNDING is ROUND_FLOOR or ROUND_TRUNCATE. A part that is not WANTED may be
 * any integer. The quotient is VALUE_FAILURE if the division fails. */
struct division integer_divide(struct vm *vm, value a, value b, enum rounding rounding,
                               enum division_part wanted);

/* Does not collect. */
uint64_t word_gcd(struct vm *vm, uint64_t a, uint64_t b);

value integer_gcd(struct vm *vm, value a, value b);
value integer_power(struct vm *vm, value base, uint64_t exponent);

/* The floor of the DEGREEth root of N, which is not negative, and whether that is the root. */
value integer_root(struct vm *vm, value n, uint64_t degree, bool *is_exact);

#endif
