/* size.h: arithmetic on counts of bytes. */
#ifndef TALLY_SYSTEM_SIZE_H
#define TALLY_SYSTEM_SIZE_H

#include <stddef.h>

#define KIB ((size_t)1024)
#define MIB (KIB * KIB)

static inline size_t size_min(size_t a, size_t b) {
    return a < b ? a : b;
}

static inline size_t size_max(size_t a, size_t b) {
    return a > b ? a : b;
}

/* A less B, or 0. */
static inline size_t size_sub_saturating(size_t a, size_t b) {
    return a > b ? a - b : 0;
}

#endif
