/* cache.c: cache boxes. Nobody keeps a list of them: a box is whoever's reaches it, as any object
 * is, and an audit finds it. Emptying one needs no memory. */
#include "account/pool/pool.h"
#include "account/pool/pool_usage.h"
#include "data/construct.h"

/* How long a box stays in the working set after it is read. The paper's figure, section 4.4. */
#define WARM_NANOSECONDS 2000000000

value cache_box_new(struct accounts *accounts, value content) {
    value box = object_from(accounts->heap, TYPE_CACHE_BOX, &content, 1);
    if (!is_failure(box)) {
        as_cache_box(box)->last_use = ++accounts->cache_uses;
        as_cache_box(box)->warm_until = 0;
    }
    return box;
}

value cache_box_read(struct accounts *accounts, value box, uint64_t now) {
    as_cache_box(box)->last_use = ++accounts->cache_uses;
    as_cache_box(box)->warm_until = now + WARM_NANOSECONDS;
    return as_cache_box(box)->content;
}

static bool is_colder(const struct cache_box *a, const struct cache_box *b, uint64_t now) {
    bool is_a_warm = a->warm_until > now, is_b_warm = b->warm_until > now;
    return is_a_warm != is_b_warm ? is_b_warm : a->last_use < b->last_use;
}

static struct cache_box *merge(struct lane *lane, struct cache_box *a, struct cache_box *b,
                               uint64_t now) {
    struct cache_box *merged = NULL, **tail = &merged;
    for (; a != NULL && b != NULL; lane_poll(lane, 1)) {
        struct cache_box **colder = is_colder(a, b, now) ? &a : &b;
        *tail = *colder;
        tail = &(*colder)->next_found;
        *colder = *tail;
    }
    *tail = a != NULL ? a : b;
    return merged;
}

static struct cache_box *sort_coldest_first(struct lane *lane, struct cache_box *boxes,
                                            uint64_t now) {
    if (boxes == NULL || boxes->next_found == NULL)
        return boxes;
    struct cache_box *sorted[64] = {NULL}; /* the Nth is empty or has 2^N */
    while (boxes != NULL) {
        struct cache_box *run = boxes;
        boxes = run->next_found;
        run->next_found = NULL;
        size_t rank = 0;
        for (; sorted[rank] != NULL; rank++) {
            run = merge(lane, run, sorted[rank], now);
            sorted[rank] = NULL;
        }
        sorted[rank] = run;
    }
    for (size_t rank = 0; rank < COUNT_OF(sorted); rank++)
        boxes = merge(lane, boxes, sorted[rank], now);
    return boxes;
}

/* Moves each of FROM to the head of TO in order. */
static struct cache_box *reverse_onto(struct lane *lane, struct cache_box *from,
                                      struct cache_box *to) {
    for (; from != NULL; lane_poll(lane, 1)) {
        struct cache_box *box = from;
        from = box->next_found;
        box->next_found = to;
        to = box;
    }
    return to;
}

/* Follows the boxes that TRACE has found, warmest first, so that each one's `bytes` are what goes
 * when it and the colder ones do. Returns them coldest first, with the boxes inside them. */
static struct cache_box *weigh(struct trace *trace, uint64_t now) {
    struct cache_box *weighed = NULL;
    while (trace->weak.caches != NULL) {
        struct cache_box *boxes = reverse_onto(
            trace->lane, sort_coldest_first(trace->lane, trace->weak.caches, now), NULL);
        trace->weak.caches = NULL;
        for (struct cache_box *box = boxes; box != NULL; box = box->next_found) {
            size_t before = trace->bytes;
            lane_poll(trace->lane, 1);
            trace_root(trace, box->content);
            trace_assume(trace, false);
            box->bytes = trace->bytes - before;
        }
        weighed = reverse_onto(trace->lane, boxes, weighed);
    }
    return sort_coldest_first(trace->lane, weighed, now);
}

struct emptying cache_empty(struct accounts *accounts, struct holder holder, size_t wanted_bytes,
                            bool only_cold, uint64_t now) {
    struct trace trace;
    trace_begin_audit(&trace, accounts->heap, SIZE_MAX);
    trace.weak.stops_at_caches = true;
    pool_usage_mark(accounts, &trace, holder);
    struct cache_box *box = weigh(&trace, now);
    struct emptying done = {.audited_bytes = trace.bytes};
    for (; box != NULL && done.freed_bytes < wanted_bytes && !(only_cold && box->warm_until > now);
         box = box->next_found) {
        heap_store(accounts->heap, object_value(box), &box->content, VALUE_ABSENT);
        lane_poll(trace.lane, 1);
        done.boxes++;
        done.freed_bytes += box->bytes;
    }
    trace_end_audit(&trace);
    return done;
}
