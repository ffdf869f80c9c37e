/* span.h: the collector's notes on a stretch of memory outside the nursery.
 * - A span is the head of an aligned block of small objects, or the prefix of one pinned object.
 *   Both find an object's bits by its distance from the span, so most code need not tell which.
 * - Between traces every mark, multiply-reached and grey bit is clear, and `phase` is NO_PHASE. */
#ifndef TALLY_GC_SPAN_H
#define TALLY_GC_SPAN_H

#include "gc/area.h"

#define NO_PHASE UINT32_MAX

/* The bits of 64 places where an object could start. */
struct span_bits {
    uint64_t mark;
    /* If it is marked, it was reached twice. If not, an ephemeron waits for it. */
    uint64_t multiply_reached;
    uint64_t grey; /* marked, but the mark stack had no room for it */
};

struct span {
    uint32_t phase;        /* the latest to mark here */
    uint32_t marked_bytes; /* of a block, in this trace */
    uint16_t filled_granules;
    uint8_t generation;    /* COLLECT_MIDDLE or COLLECT_FULL */
    uint8_t summary_shift; /* a bit of `summary` stands for 2^this words of `remembered` */
    bool is_evacuating;
    bool is_mixed : 1; /* more than one phase has marked here */
    bool is_boundary : 1;
    bool is_pinned : 1, is_pinned_root : 1, is_awaited : 1, is_grey : 1, has_young : 1;
    bool is_lent : 1, has_preface : 1; /* see heap_allocate_lent */
    bool is_blank : 1;                 /* see heap_allocate_blank */
    bool is_watched : 1;               /* an object here has been: see holdings.h */
    size_t bytes; /* a block's objects, as last measured; all of a pinned object's memory */
    struct span *next, *next_remembered, *next_grey, *next_touched;
    struct markers *markers;
    uint64_t *remembered; /* a bit for each word: it may point to a younger generation */
    uint64_t summary;
    struct span_bits bits[];
};

#define BLOCK_BYTES ((size_t)64 * 1024)
#define BLOCK_BIT_WORDS (BLOCK_BYTES / OBJECT_ALIGNMENT / 64)
#define BLOCK_REMEMBERED_WORDS (BLOCK_BYTES / sizeof(value) / 64)
#define BLOCK_HEAD_BYTES                                                \
    (sizeof(struct span) + BLOCK_BIT_WORDS * sizeof(struct span_bits) + \
     BLOCK_REMEMBERED_WORDS * sizeof(uint64_t))
#define BLOCK_CAPACITY (BLOCK_BYTES - BLOCK_HEAD_BYTES)
#define PINNED_PREFIX_BYTES (sizeof(struct span) + sizeof(struct span_bits) + 8)

_Static_assert(BLOCK_HEAD_BYTES % OBJECT_ALIGNMENT == 0, "a block's objects are aligned");
_Static_assert(PINNED_PREFIX_BYTES % OBJECT_ALIGNMENT == 0, "pinned objects are aligned");

static inline bool word_is_pinned_header(value word) {
    return (word & (IMMEDIATE_MASK | HEADER_PINNED)) == (IMMEDIATE_HEADER | HEADER_PINNED);
}

static inline struct span *span_of_block(const void *address) {
    return (struct span *)((uintptr_t)address & ~(BLOCK_BYTES - 1));
}

static inline struct span *span_of_pinned(const void *address) {
    return (struct span *)((uintptr_t)address - PINNED_PREFIX_BYTES);
}

/* ADDRESS is an object's, outside the nursery, the image and any area's segment. */
static inline struct span *span_of(const value *address) {
    return word_is_pinned_header(address[0]) ? span_of_pinned(address) : span_of_block(address);
}

static inline value *span_pinned_object(struct span *span) {
    return (value *)((char *)span + PINNED_PREFIX_BYTES);
}

static inline bool span_is_area(struct span *span) {
    return span->is_pinned && header_type(*span_pinned_object(span)) == TYPE_AREA;
}

static inline size_t span_granule(const struct span *span, const value *address) {
    return ((uintptr_t)address - (uintptr_t)span) / OBJECT_ALIGNMENT;
}

static inline struct span_bits *span_bits_of(struct span *span, const value *address) {
    return &span->bits[span_granule(span, address) / 64];
}

static inline uint64_t span_bit(const struct span *span, const value *address) {
    return (uint64_t)1 << span_granule(span, address) % 64;
}

static inline size_t span_bit_words(const struct span *span) {
    return span->is_pinned ? 1 : BLOCK_BIT_WORDS;
}

/* The object that the lowest of BITS, from word INDEX of the span's, stands for. */
static inline value *span_object_at(struct span *span, size_t index, uint64_t bits) {
    size_t granule = index * 64 + (size_t)__builtin_ctzll(bits);
    return (value *)((char *)span + granule * OBJECT_ALIGNMENT);
}

/* What the object at ADDRESS is charged as. */
static inline size_t span_object_charge(const struct span *span, const value *address) {
    return span->is_pinned ? span->bytes : object_bytes(address);
}

#endif
