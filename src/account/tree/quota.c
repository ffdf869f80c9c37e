#include "account/tree/quota.h"

#include "system/size.h"

#include <stdatomic.h>
#include <stdlib.h>

struct quota {
    struct quota *outer;
    atomic_size_t references;
    _Atomic uint64_t taken_bytes, limit_bytes, integer_bits;
};

struct quota *quota_new(struct quota *outer) {
    struct quota *quota = malloc(sizeof *quota);
    if (quota == NULL)
        return NULL;
    quota->outer = quota_retain(outer);
    atomic_init(&quota->references, 1);
    atomic_init(&quota->taken_bytes, 0);
    atomic_init(&quota->limit_bytes, UINT64_MAX);
    atomic_init(&quota->integer_bits, UINT64_MAX);
    return quota;
}

void quota_set_bytes(struct quota *quota, uint64_t bytes) {
    quota->limit_bytes = bytes;
}

void quota_set_integer_bits(struct quota *quota, uint64_t bits) {
    quota->integer_bits = bits;
}

uint64_t quota_integer_bits(const struct quota *quota, size_t *work) {
    uint64_t bits = UINT64_MAX;
    for (; quota != NULL; quota = quota->outer) {
        bits = size_min(bits, quota->integer_bits);
        *work += quota->outer != NULL;
    }
    return bits;
}

struct quota *quota_retain(struct quota *quota) {
    if (quota != NULL)
        quota->references++;
    return quota;
}

void quota_release(struct quota *quota) {
    while (quota != NULL && --quota->references == 0) {
        struct quota *outer = quota->outer;
        free(quota);
        quota = outer;
    }
}

static size_t take_from_one(struct quota *quota, size_t bytes) {
    for (uint64_t taken = quota->taken_bytes;;) {
        size_t more = size_min(size_sub_saturating(quota->limit_bytes, taken), bytes);
        if (atomic_compare_exchange_weak(&quota->taken_bytes, &taken, taken + more))
            return more;
    }
}

size_t quota_take(struct quota *quota, size_t bytes) {
    for (struct quota *at = quota; at != NULL; at = at->outer) {
        size_t taken = take_from_one(at, bytes);
        for (struct quota *inner = quota; taken < bytes && inner != at; inner = inner->outer)
            inner->taken_bytes -= bytes - taken;
        bytes = taken;
    }
    return bytes;
}
