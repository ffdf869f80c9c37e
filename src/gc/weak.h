/* weak.h: objects that refer to others without keeping them. Minor collections treat them as
 * strong. The others clear dead slots to VALUE_ABSENT, after wills have had their phase. */
#ifndef TALLY_GC_WEAK_H
#define TALLY_GC_WEAK_H

#include "gc/heap.h"

struct weak_box {
    value header;
    value content;
    struct weak_box *next_found;
};
ASSERT_VALUE_FIELDS(WEAK_BOX_VALUE_FIELDS, offsetof(struct weak_box, next_found));

/* Holds `datum` for as long as anything else holds `key`. Weak tables have one for each entry, so
 * the header's length holds what else a collection notes: its mark phase, and a bit. */
struct ephemeron {
    value header;
    value key, datum;
    struct ephemeron *next_found[LANES];
};
ASSERT_VALUE_FIELDS(EPHEMERON_VALUE_FIELDS, offsetof(struct ephemeron, next_found));

/* Whether the latest collection's snapshot did not keep its key, so that nobody pays for it. */
static inline bool ephemeron_is_unkept(const struct ephemeron *ephemeron) {
    return header_length(ephemeron->header) % 2 != 0;
}

/* Holds `object` weakly until nothing else holds it. Then it is ready, and holds it strongly. The
 * header's length is a serial number, which tells the newer of two wills. */
struct will {
    value header;
    value object;
    value procedure, executor;
    value next, previous; /* in one of the executor's lists */
    struct will *next_found[LANES];
    uint32_t phase;
    bool ready;
};
ASSERT_VALUE_FIELDS(WILL_VALUE_FIELDS, offsetof(struct will, next_found));

/* Strong, but an audit may ask to be told of it instead. `content` is VALUE_ABSENT once emptied. */
struct cache_box {
    value header;
    value content;
    struct cache_box *next_found;
    uint64_t last_use;   /* a serial number */
    uint64_t warm_until; /* on the monotonic clock; 0 if it has never been read */
    union {              /* for whoever is auditing */
        void *holder;
        size_t bytes;
    };
};
ASSERT_VALUE_FIELDS(CACHE_BOX_VALUE_FIELDS, offsetof(struct cache_box, next_found));

static inline struct cache_box *as_cache_box(value v) {
    return (struct cache_box *)(v - TAG_OBJECT);
}

static inline struct weak_box *as_weak_box(value v) {
    return (struct weak_box *)(v - TAG_OBJECT);
}

static inline struct ephemeron *as_ephemeron(value v) {
    return (struct ephemeron *)(v - TAG_OBJECT);
}

static inline struct will *as_will(value v) {
    return (struct will *)(v - TAG_OBJECT);
}

value weak_read_slowly(struct heap *heap, value v);

/* The read barrier, for any V that was found where a trace does not look: in a weak box, an
 * ephemeron, a table of symbols or a list of custodians. Returns V, or VALUE_ABSENT if an open
 * collection has found it dead. If that is still marking, V is rescued: it is kept, but is on
 * nobody's bill. Comparing V with an object in hand needs no barrier. */
static inline value weak_read(struct heap *heap, value v) {
    return LIKELY(heap->marking == NULL) ? v : weak_read_slowly(heap, v);
}

static inline value weak_box_content(struct heap *heap, value box) {
    return weak_read(heap, as_weak_box(box)->content);
}

static inline value ephemeron_key(struct heap *heap, value ephemeron) {
    return weak_read(heap, as_ephemeron(ephemeron)->key);
}

/* Rescuing the key keeps the datum too. */
static inline value ephemeron_datum(struct heap *heap, value ephemeron) {
    return ephemeron_key(heap, ephemeron) != VALUE_ABSENT ? as_ephemeron(ephemeron)->datum
                                                          : VALUE_ABSENT;
}

/* ON_READY is called at the end of a collection for each will that it made ready. It may use
 * heap_store, but must not allocate. */
void weak_watch_wills(struct heap *heap, void (*on_ready)(struct heap *heap, value will));

#endif
