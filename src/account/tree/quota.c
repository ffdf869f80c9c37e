#include "account/tree/quota.h"

#include "system/size.h"

#include <stdatomic.h>
#include <stdlib.h>

struct quota {
    struct quota *outer;
    atomic_size_t references;
    _Atomic uint64_t left_bytes;
};

struct quota *quota_new(struct quota *outer, uint64_t bytes) {
    struct quota *quota = malloc(sizeof *quota);
    if (quota == NULL)
        return NULL;
    quota->outer = quota_retain(outer);
    atomic_init(&quota->references, 1);
    atomic_init(&quota->left_bytes, bytes);
    return quota;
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
    uint64_t left = quota->left_bytes;
    while (!atomic_compare_exchange_weak(&quota->left_bytes, &left, left - size_min(left, bytes)))
        continue;
    return size_min(left, bytes);
}

size_t quota_take(struct quota *quota, size_t bytes) {
    for (struct quota *at = quota; at != NULL; at = at->outer) {
        size_t taken = take_from_one(at, bytes);
        for (struct quota *inner = quota; taken < bytes && inner != at; inner = inner->outer)
            inner->left_bytes += bytes - taken;
        bytes = taken;
    }
    return bytes;
}
