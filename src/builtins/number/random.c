/* random.c: pseudo-random numbers.
 * - The host has one stream, which the system seeds at its first use.
 * - Each sandbox has another, which always starts the same. No guest reaches any but its own.
 *   A guest's isolate has a third, which is seeded from its maker's.
 * - A stream is named by a SOURCE: #f for the running thread's, or a bytevector of its state. */
#include "builtins/number/tower.h"
#include "builtins/number/workspace.h"
#include "object/splitmix.h"

#include <uv.h>

#define SEED_MAX INT32_MAX

static uint64_t system_entropy(void) {
    uint64_t word;
    return uv_random(NULL, NULL, &word, sizeof word, 0, NULL) == 0 ? word : uv_hrtime();
}

/* Good only until the next call that may collect. */
static uint64_t *stream_of(struct vm *vm, value source) {
    if (source != VALUE_FALSE)
        return (uint64_t *)as_bytevector(source)->bytes;
    struct custodian *sandbox = vm->accounts.running->sandbox;
    if (sandbox != NULL)
        return &sandbox->guest.random_state;
    if (vm->random_state == 0)
        vm->random_state = system_entropy();
    return &vm->random_state;
}

/* Strictly between 0 and 1. */
static double stream_fraction(uint64_t *state) {
    return (double)(splitmix_next(state) >> 11 | 1) * 0x1p-53;
}

/* Drawing again, rather than scaling, keeps every result equally likely. */
static uint64_t stream_at_most(uint64_t *state, uint64_t most) {
    uint64_t word = 0;
    while (most != 0 && (word = splitmix_next(state) >> (LIMB_BITS - word_bits(most))) > most)
        continue;
    return word;
}

static void draw_below(uint64_t *state, struct magnitude bound, mp_limb_t *limbs) {
    do {
        for (mp_size_t i = 0; i < bound.size - 1; i++)
            limbs[i] = splitmix_next(state);
        limbs[bound.size - 1] = stream_at_most(state, bound.limbs[bound.size - 1]);
    } while (mpn_cmp(limbs, bound.limbs, bound.size) >= 0);
}

/* BOUND is a positive exact integer. */
static value random_integer(struct vm *vm, value source, value bound) {
    if (is_fixnum(bound))
        return fixnum_of(
            (int64_t)stream_at_most(stream_of(vm, source), (uint64_t)fixnum_value(bound) - 1));
    ROOT(&vm->heap, source);
    ROOT(&vm->heap, bound);
    size_t size = integer_limbs(bound);
    struct workspace workspace;
    if (!workspace_open(&workspace, vm, cost_of_pass(size)))
        return VALUE_FAILURE;
    mp_limb_t *limbs = (mp_limb_t *)workspace.region.start;
    draw_below(stream_of(vm, source), MAGNITUDE(bound), limbs);
    value drawn = integer_from_magnitude(vm, (struct magnitude){limbs, (mp_size_t)size, false});
    workspace_close(&workspace);
    return drawn;
}

static value random_between(struct vm *vm, value *bounds) {
    EXPECT(is_exact_integer(bounds[0]), "an exact integer", bounds[0]);
    EXPECT(is_exact_integer(bounds[1]) && integer_compare(bounds[0], bounds[1]) < 0,
           "an exact integer above the lower bound", bounds[1]);
    value width = integer_subtract(vm, bounds[1], bounds[0]);
    value offset = is_failure(width) ? width : random_integer(vm, VALUE_FALSE, width);
    return number_operate(vm, OPERATION_ADD, bounds[0], offset);
}

PRIMITIVE(prim_random, "random", ARITY(0, 2), CAP_NONE,
          "(random [[low] high]) A number from LOW, or 0, up to but not including HIGH, or 1.0.") {
    if (count == 2)
        return random_between(vm, args);
    value bound = count == 1 ? args[0] : flonum_encode(1.0);
    EXPECT((is_exact_integer(bound) || (is_flonum(bound) && isnormal(flonum_value(bound)))) &&
               real_sign(bound) > 0,
           "a positive exact integer or flonum", bound);
    if (!is_flonum(bound))
        return random_integer(vm, VALUE_FALSE, bound);
    return real_from_double(vm, flonum_value(bound) * stream_fraction(stream_of(vm, VALUE_FALSE)));
}

PRIMITIVE(prim_random_seed, "random-seed", ARITY(1, 1), CAP_NONE,
          "(random-seed k) Restarts `random` on the sequence that K, below 2^31, selects.") {
    EXPECT(is_fixnum(args[0]) && fixnum_value(args[0]) >= 0 && fixnum_value(args[0]) <= SEED_MAX,
           "an exact integer from 0 to 2147483647", args[0]);
    uint64_t seed = (uint64_t)fixnum_value(args[0]);
    *stream_of(vm, VALUE_FALSE) = splitmix_next(&seed);
    return VALUE_VOID;
}

PRIMITIVE(prim_random_integer, "%random-integer", ARITY(2, 2), CAP_NONE,
          "(%random-integer source bound) An exact integer from 0 up to but not including BOUND.") {
    EXPECT(is_exact_integer(args[1]) && integer_sign(args[1]) > 0, "a positive exact integer",
           args[1]);
    return random_integer(vm, args[0], args[1]);
}

PRIMITIVE(prim_random_real, "%random-real", ARITY(1, 1), CAP_NONE,
          "(%random-real source) A flonum strictly between 0 and 1.") {
    return real_from_double(vm, stream_fraction(stream_of(vm, args[0])));
}

PRIMITIVE(prim_random_state, "%random-state", ARITY(1, 1), CAP_NONE,
          "(%random-state source) The stream's state, an exact integer below 2^64.") {
    return integer_from_uint64(vm, *stream_of(vm, args[0]));
}

PRIMITIVE(prim_set_random_state, "%set-random-state!", ARITY(2, 2), CAP_NONE,
          "(%set-random-state! source state) Restores a result of %random-state.") {
    *stream_of(vm, args[0]) = MAGNITUDE(args[1]).limbs[0];
    return VALUE_VOID;
}

PRIMITIVE(prim_random_entropy, "%random-entropy", ARITY(0, 0), CAP_NONE,
          "(%random-entropy) A fresh state: the system's, or for a guest a repeatable one.") {
    bool is_guest = vm->accounts.running->sandbox != NULL;
    return integer_from_uint64(vm, is_guest ? splitmix_next(stream_of(vm, VALUE_FALSE))
                                            : system_entropy());
}
