/* integer.c: the four operations on exact integers. Unless it takes long, GMP's mpn layer writes
 * each result straight into a new bignum, so operands are looked at again once that has been
 * allocated. */
#include "account/tree/quota.h"
#include "builtins/number/formula.h"
#include "system/size.h"

bool integer_check_bits(struct vm *vm, size_t bits) {
    if (bits <= LIMB_BITS) /* however low the limit, a machine word is allowed */
        return true;
    const struct quota *quota = custodian_quota(vm->accounts.running);
    size_t limit = size_min(quota_integer_bits(quota, &vm->heap.stepless_work), INTEGER_MAX_BITS);
    vm_heed_stepless_work(vm);
    if (LIKELY(bits <= limit))
        return true;
    error_raise(vm, ERROR_OUT_OF_MEMORY, VALUE_ABSENT,
                "out of memory: the result would pass the limit of %zu bits for an integer", limit);
    return false;
}

static value bignum_new(struct vm *vm, size_t limbs) {
    size_t bytes = object_align(sizeof(struct bignum) + limbs * sizeof(mp_limb_t));
    if (bytes > HEAP_MAX_SMALL_BYTES)
        return heap_allocate_pinned(&vm->heap, TYPE_BIGNUM, limbs);
    struct bignum *bignum = heap_allocate(&vm->heap, bytes);
    if (bignum == NULL)
        return VALUE_FAILURE;
    bignum->header = HEADER(TYPE_BIGNUM, limbs);
    bignum->size = 0;
    return object_value(bignum);
}

static struct magnitude magnitude_trim(struct magnitude m) {
    while (m.size > 0 && m.limbs[m.size - 1] == 0)
        m.size--;
    return m;
}

/* VALUE_FALSE if M, which is trimmed, needs a bignum. */
static value magnitude_to_fixnum(struct magnitude m) {
    if (m.size == 0)
        return fixnum_of(0);
    if (m.size > 1 || m.limbs[0] > (uint64_t)FIXNUM_MAX + m.negative)
        return VALUE_FALSE;
    return fixnum_of(m.negative ? -(int64_t)m.limbs[0] : (int64_t)m.limbs[0]);
}

static void bignum_fill(value bignum, struct magnitude m) {
    memcpy(as_bignum(bignum)->limbs, m.limbs, (size_t)m.size * sizeof(mp_limb_t));
    as_bignum(bignum)->size = m.negative ? -m.size : m.size;
}

value integer_from_magnitude(struct vm *vm, struct magnitude m) {
    m = magnitude_trim(m);
    value result = magnitude_to_fixnum(m);
    if (result != VALUE_FALSE)
        return result;
    if (!integer_check_bits(vm, magnitude_bits(m)))
        return VALUE_FAILURE;
    result = bignum_new(vm, (size_t)m.size);
    if (!is_failure(result))
        bignum_fill(result, m);
    return result;
}

static value bignum_copy(struct vm *vm, value bignum) {
    ROOT(&vm->heap, bignum);
    value copy = bignum_new(vm, integer_limbs(bignum));
    if (!is_failure(copy))
        bignum_fill(copy, MAGNITUDE(bignum));
    return copy;
}

/* The integer that fills all of a new BIGNUM's limbs. */
static value bignum_finish(struct vm *vm, value bignum, bool negative) {
    mp_size_t allocated = (mp_size_t)object_length(bignum);
    struct magnitude m =
        magnitude_trim((struct magnitude){as_bignum(bignum)->limbs, allocated, negative});
    value fixnum = magnitude_to_fixnum(m);
    if (fixnum != VALUE_FALSE)
        return fixnum;
    if (!integer_check_bits(vm, magnitude_bits(m)))
        return VALUE_FAILURE;
    as_bignum(bignum)->size = negative ? -m.size : m.size;
    /* Whoever keeps a small difference of large numbers should not pay for a large one. */
    return allocated > 2 * m.size + 2 ? bignum_copy(vm, bignum) : bignum;
}

value bignum_from_wide(struct vm *vm, wide_int n) {
    wide_uint bits = n < 0 ? 0 - (wide_uint)n : (wide_uint)n;
    mp_limb_t limbs[] = {(mp_limb_t)bits, (mp_limb_t)(bits >> LIMB_BITS)};
    return integer_from_magnitude(vm, (struct magnitude){limbs, 2, n < 0});
}

value integer_from_int64(struct vm *vm, int64_t n) {
    return integer_from_wide(vm, n);
}

value integer_from_uint64(struct vm *vm, uint64_t n) {
    return integer_from_wide(vm, n);
}

bool integer_to_int64(value v, int64_t *result) {
    if (!is_exact_integer(v))
        return false;
    struct magnitude m = MAGNITUDE(v);
    if (m.size > 1 || m.limbs[0] > (uint64_t)INT64_MAX + m.negative)
        return false;
    *result = (int64_t)(m.negative ? 0 - m.limbs[0] : m.limbs[0]);
    return true;
}

static int magnitude_compare(struct magnitude a, struct magnitude b) {
    if (a.size != b.size)
        return a.size < b.size ? -1 : 1;
    return a.size == 0 ? 0 : mpn_cmp(a.limbs, b.limbs, a.size);
}

int integer_compare(value a, value b) {
    struct magnitude x = MAGNITUDE(a), y = MAGNITUDE(b);
    if (x.negative != y.negative)
        return x.negative ? -1 : 1;
    return x.negative ? magnitude_compare(y, x) : magnitude_compare(x, y);
}

static value integer_add_signed(struct vm *vm, value a, value b, bool negate_b) {
    if (b == fixnum_of(0))
        return a;
    ROOT(&vm->heap, a);
    ROOT(&vm->heap, b);
    size_t limbs = integer_limbs(a) > integer_limbs(b) ? integer_limbs(a) : integer_limbs(b);
    value sum = bignum_new(vm, limbs + 1);
    if (is_failure(sum))
        return sum;
    vm_count_work(vm, limbs);

    struct magnitude x = MAGNITUDE(a), y = MAGNITUDE(b);
    y.negative ^= negate_b;
    bool subtracts = x.negative != y.negative;
    if (subtracts ? magnitude_compare(x, y) < 0 : x.size < y.size) {
        struct magnitude lesser = x;
        x = y;
        y = lesser;
    }
    mp_limb_t *out = as_bignum(sum)->limbs;
    if (y.size <= 1)
        out[limbs] = subtracts ? mpn_sub_1(out, x.limbs, x.size, y.limbs[0])
                               : mpn_add_1(out, x.limbs, x.size, y.limbs[0]);
    else
        out[limbs] = subtracts ? mpn_sub(out, x.limbs, x.size, y.limbs, y.size)
                               : mpn_add(out, x.limbs, x.size, y.limbs, y.size);
    return bignum_finish(vm, sum, x.negative);
}

value integer_add(struct vm *vm, value a, value b) {
    if (is_fixnum(a) && is_fixnum(b))
        return integer_from_wide(vm, fixnum_value(a) + fixnum_value(b));
    return integer_add_signed(vm, a, b, false);
}

value integer_subtract(struct vm *vm, value a, value b) {
    if (is_fixnum(a) && is_fixnum(b))
        return integer_from_wide(vm, fixnum_value(a) - fixnum_value(b));
    return integer_add_signed(vm, a, b, true);
}

/* For the mpn layer. OUT is the product or the quotient. */
struct limb_operands {
    struct magnitude x, y;
    mp_limb_t *out, *remainder;
};

static void multiply_limbs(void *data) {
    const struct limb_operands *o = data;
    if (o->x.limbs == o->y.limbs)
        mpn_sqr(o->out, o->x.limbs, o->x.size);
    else
        mpn_mul(o->out, o->x.limbs, o->x.size, o->y.limbs, o->y.size);
}

static void divide_limbs(void *data) {
    const struct limb_operands *o = data;
    mpn_tdiv_qr(o->out, o->remainder, 0, o->x.limbs, o->x.size, o->y.limbs, o->y.size);
}

static void compute_product(mpz_t *out, const mpz_t *in, uint64_t is_square) {
    mpz_mul(out[0], in[0], in[is_square ? 0 : 1]);
}

static void compute_division(mpz_t *out, const mpz_t *in, uint64_t wanted) {
    if (wanted == DIVISION_REMAINDER)
        mpz_tdiv_r(out[1], in[0], in[1]);
    else
        mpz_tdiv_qr(out[0], out[1], in[0], in[1]);
}

value integer_multiply(struct vm *vm, value a, value b) {
    if (is_fixnum(a) && is_fixnum(b))
        return integer_from_wide(vm, (wide_int)fixnum_value(a) * fixnum_value(b));
    if (a == fixnum_of(0) || b == fixnum_of(0))
        return fixnum_of(0);
    if (!integer_check_bits(vm, integer_bits(a) + integer_bits(b) - 1))
        return VALUE_FAILURE;
    struct cost cost = cost_of_product(integer_limbs(a), integer_limbs(b));
    if (UNLIKELY(cost_is_long(vm, cost))) {
        cost.scratch_limbs += integer_limbs(a) + integer_limbs(b);
        return formula_evaluate(vm, FORMULA(compute_product, cost, a == b, a, b), NULL);
    }
    bool in_order = integer_limbs(a) >= integer_limbs(b);
    value wide = in_order ? a : b, narrow = in_order ? b : a;
    ROOT(&vm->heap, wide);
    ROOT(&vm->heap, narrow);
    struct workspace workspace;
    if (!workspace_open(&workspace, vm, cost))
        return VALUE_FAILURE;
    value product = bignum_new(vm, integer_limbs(wide) + integer_limbs(narrow));
    struct magnitude x = MAGNITUDE(wide), y = MAGNITUDE(narrow);
    if (!is_failure(product)) {
        mp_limb_t *out = as_bignum(product)->limbs;
        if (y.size == 1)
            out[x.size] = mpn_mul_1(out, x.limbs, x.size, y.limbs[0]);
        else
            workspace_run(&workspace, multiply_limbs, &(struct limb_operands){x, y, out, NULL});
    }
    workspace_close(&workspace);
    return is_failure(product) ? product : bignum_finish(vm, product, x.negative != y.negative);
}

value integer_shift_left(struct vm *vm, value n, size_t bits) {
    if (n == fixnum_of(0))
        return n;
    if (is_fixnum(n) && bits < LIMB_BITS)
        return integer_from_wide(vm, fixnum_value(n) * ((wide_int)1 << bits));
    if (!integer_check_bits(vm, bits) || !integer_check_bits(vm, bits + integer_bits(n)))
        return VALUE_FAILURE;
    ROOT(&vm->heap, n);
    size_t zeros = bits / LIMB_BITS, limbs = zeros + integer_limbs(n) + 1;
    value result = bignum_new(vm, limbs);
    if (is_failure(result))
        return result;
    vm_count_work(vm, 2 * limbs);
    struct magnitude m = MAGNITUDE(n);
    mp_limb_t *out = as_bignum(result)->limbs;
    memset(out, 0, zeros * sizeof *out);
    out[limbs - 1] = mpn_mul_1(out + zeros, m.limbs, m.size, (mp_limb_t)1 << bits % LIMB_BITS);
    return bignum_finish(vm, result, m.negative);
}

static const struct division division_failed = {VALUE_FAILURE, VALUE_FAILURE};

static struct division divide_by_limb(struct vm *vm, value a, value b, enum division_part wanted) {
    struct magnitude divisor = MAGNITUDE(b);
    mp_limb_t limb = divisor.limbs[0], rest;
    bool negative = integer_sign(a) < 0;
    value quotient = fixnum_of(0);
    vm_count_work(vm, 6 * integer_limbs(a));
    if (wanted == DIVISION_REMAINDER) {
        struct magnitude x = MAGNITUDE(a);
        /* GMP would first invert the divisor, which a product of two words does not repay. */
        rest = x.size == 2 ? (mp_limb_t)(((wide_uint)x.limbs[1] << LIMB_BITS | x.limbs[0]) % limb)
                           : mpn_mod_1(x.limbs, x.size, limb);
    } else {
        ROOT(&vm->heap, a);
        quotient = bignum_new(vm, integer_limbs(a));
        if (is_failure(quotient))
            return division_failed;
        struct magnitude x = MAGNITUDE(a);
        rest = mpn_divrem_1(as_bignum(quotient)->limbs, 0, x.limbs, x.size, limb);
        quotient = bignum_finish(vm, quotient, negative != divisor.negative);
        if (is_failure(quotient))
            return division_failed;
    }
    ROOT(&vm->heap, quotient);
    value remainder = integer_from_wide(vm, negative ? -(wide_int)rest : (wide_int)rest);
    return is_failure(remainder) ? division_failed : (struct division){quotient, remainder};
}

static struct division divide_bignums(struct vm *vm, value a, value b, enum division_part wanted) {
    size_t a_limbs = integer_limbs(a), b_limbs = integer_limbs(b);
    value quotient = fixnum_of(0), remainder = fixnum_of(0);
    struct cost cost = cost_of_division(a_limbs, b_limbs);
    if (UNLIKELY(cost_is_long(vm, cost))) {
        cost.scratch_limbs += a_limbs + 1;
        quotient = formula_evaluate(vm, FORMULA(compute_division, cost, wanted, a, b), &remainder);
        return is_failure(quotient) ? division_failed : (struct division){quotient, remainder};
    }
    ROOT(&vm->heap, a);
    ROOT(&vm->heap, b);
    ROOT(&vm->heap, quotient);
    ROOT(&vm->heap, remainder);
    struct workspace workspace;
    if (!workspace_open(&workspace, vm, cost))
        return division_failed;
    quotient = bignum_new(vm, a_limbs - b_limbs + 1);
    remainder = is_failure(quotient) ? quotient : bignum_new(vm, b_limbs);
    if (!is_failure(remainder))
        workspace_run(&workspace, divide_limbs,
                      &(struct limb_operands){MAGNITUDE(a), MAGNITUDE(b),
                                              as_bignum(quotient)->limbs,
                                              as_bignum(remainder)->limbs});
    workspace_close(&workspace);
    if (is_failure(remainder))
        return division_failed;

    quotient = wanted == DIVISION_REMAINDER
                   ? fixnum_of(0)
                   : bignum_finish(vm, quotient, integer_sign(a) != integer_sign(b));
    if (is_failure(quotient))
        return division_failed;
    remainder = bignum_finish(vm, remainder, integer_sign(a) < 0);
    return is_failure(remainder) ? division_failed : (struct division){quotient, remainder};
}

static struct division divide_truncating(struct vm *vm, value a, value b,
                                         enum division_part wanted) {
    if (is_fixnum(a) && is_fixnum(b)) {
        int64_t x = fixnum_value(a), y = fixnum_value(b);
        return (struct division){integer_from_wide(vm, x / y), fixnum_of(x % y)};
    }
    if (a == fixnum_of(0) || integer_limbs(a) < integer_limbs(b))
        return (struct division){fixnum_of(0), a};
    return integer_limbs(b) == 1 ? divide_by_limb(vm, a, b, wanted)
                                 : divide_bignums(vm, a, b, wanted);
}

struct division integer_divide(struct vm *vm, value a, value b, enum rounding rounding,
                               enum division_part wanted) {
    if (rounding == ROUND_TRUNCATE || integer_sign(a) == integer_sign(b))
        return divide_truncating(vm, a, b, wanted);
    ROOT(&vm->heap, b);
    struct division truncated = divide_truncating(vm, a, b, wanted);
    if (is_failure(truncated.quotient) || truncated.remainder == fixnum_of(0))
        return truncated;
    value remainder = truncated.remainder;
    ROOT(&vm->heap, remainder);
    value quotient = integer_subtract(vm, truncated.quotient, fixnum_of(1));
    if (is_failure(quotient))
        return division_failed;
    ROOT(&vm->heap, quotient);
    if (wanted != DIVISION_QUOTIENT)
        remainder = integer_add(vm, remainder, b);
    return is_failure(remainder) ? division_failed : (struct division){quotient, remainder};
}
