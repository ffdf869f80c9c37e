/* number.c: sameness and hashing of numbers. */
#include "builtins/number/tower.h"

static uint64_t double_bits(double x) {
    uint64_t bits;
    memcpy(&bits, &x, sizeof bits);
    return bits;
}

static bool real_eqv(value a, value b) {
    if (is_flonum(a) && is_flonum(b))
        return double_bits(flonum_value(a)) == double_bits(flonum_value(b));
    return is_exact_rational(a) && is_exact_rational(b) &&
           integer_compare(rational_numerator(a), rational_numerator(b)) == 0 &&
           integer_compare(rational_denominator(a), rational_denominator(b)) == 0;
}

bool number_eqv(value a, value b) {
    return real_eqv(number_real_part(a), number_real_part(b)) &&
           real_eqv(number_imaginary_part(a), number_imaginary_part(b));
}

static uint64_t hash_add_word(uint64_t hash, uint64_t word) {
    hash = (hash ^ word) * 0x9e3779b97f4a7c15U;
    return hash ^ hash >> 32;
}

static uint64_t hash_add_integer(uint64_t hash, value integer) {
    struct magnitude m = MAGNITUDE(integer);
    for (mp_size_t i = 0; i < m.size; i += 1 + m.size / NUMBER_HASHED_LIMBS)
        hash = hash_add_word(hash, m.limbs[i]);
    return hash_add_word(hash, m.negative);
}

static uint64_t hash_add_real(uint64_t hash, value real) {
    if (is_flonum(real))
        return hash_add_word(hash, double_bits(flonum_value(real)));
    return hash_add_integer(hash_add_integer(hash, rational_numerator(real)),
                            rational_denominator(real));
}

uint32_t number_hash(value number) {
    return (uint32_t)hash_add_real(hash_add_real(0, number_real_part(number)),
                                   number_imaginary_part(number));
}

double number_to_double(value real) {
    return is_flonum(real) ? flonum_value(real) : rational_to_double(real);
}
