/* heap_support.h: what the tests of the collector and of accounting share. */
#ifndef TALLY_TESTS_HEAP_SUPPORT_H
#define TALLY_TESTS_HEAP_SUPPORT_H

#include "account/accounts.h"
#include "data/construct.h"
#include "system/size.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

/* SplitMix64. */
static inline size_t random_below(uint64_t *state, size_t bound) {
    uint64_t bits = *state += 0x9e3779b97f4a7c15U;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebU;
    return (bits ^ bits >> 31) % bound;
}

static inline bool one_in(uint64_t *state, size_t odds) {
    return random_below(state, odds) == 0;
}

static inline value must(value v) {
    assert_false(is_failure(v));
    return v;
}

static inline value *slot_of(value object, size_t index) {
    return &object_slots(value_address(object)).first[index];
}

/* Adds a bytevector of BYTES to the list in the root LIST. False if it is refused. */
static inline bool hoard_one(struct heap *heap, value *list, size_t bytes) {
    value piece = object_new(heap, TYPE_BYTEVECTOR, bytes);
    value longer = pair_new(heap, piece, *list);
    if (!is_failure(longer))
        *list = longer;
    return !is_failure(longer);
}

/* What the scheduler does at a safe point. */
static inline void shut_down_doomed(struct accounts *accounts) {
    accounts_measure_doomed(accounts);
    for (struct shutdown_walk walk = {.work = SIZE_MAX};
         custodian_shut_down_next(accounts, &walk) != NULL;)
        continue;
}

#endif
