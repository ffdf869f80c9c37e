/* weak.c: decides the fate of weak objects at the end of a trace.
 * - An ephemeron whose key is not marked waits in a hash table, and the key's `multiply_reached`
 *   bit says so. The mark loop wakes it, so chains take linear time (Hayes, 1997, is quadratic).
 * - Wills are judged together, before any is marked, so one cannot save another's object. */
#include "gc/weak.h"

#include "gc/collector.h"
#include "gc/trace.h"

#include <stdlib.h>

void weak_watch_wills(struct heap *heap, void (*on_ready)(struct heap *heap, value will)) {
    heap->collector->on_will_ready = on_ready;
}

struct range weak_found(struct trace *trace, value *address) {
    struct weak_lists *lists = &trace->weak;
    struct slots slots = object_slots(address);
    struct range strong = {slots.first + 1, slots.first + slots.count};
    if (header_type(address[0]) == TYPE_WEAK_BOX) {
        struct weak_box *box = (struct weak_box *)address;
        box->next_found = lists->boxes;
        lists->boxes = box;
    } else if (header_type(address[0]) == TYPE_EPHEMERON) {
        struct ephemeron *ephemeron = (struct ephemeron *)address;
        if (trace_survives(trace, &ephemeron->key))
            return strong;
        ephemeron->phase = trace->phase;
        ephemeron->next_found = lists->ephemerons;
        lists->ephemerons = ephemeron;
        strong.end = strong.slot;
    } else if (header_type(address[0]) == TYPE_CACHE_BOX) {
        struct cache_box *box = (struct cache_box *)address;
        if (!lists->stops_at_caches || box->content == VALUE_ABSENT)
            return (struct range){slots.first, strong.end};
        box->next_found = lists->caches;
        lists->caches = box;
    } else if (((struct will *)address)->ready) {
        strong.slot = slots.first;
    } else {
        struct will *will = (struct will *)address;
        will->phase = trace->phase;
        will->next_found = lists->wills;
        lists->wills = will;
    }
    return strong;
}

static const value *key_address(const struct weak_lists *lists, const struct ephemeron *ephemeron) {
    return area_or_object(CONTAINER_OF(lists, struct trace, weak)->heap,
                          value_address(ephemeron->key));
}

static struct ephemeron **bucket_of(const struct weak_lists *lists, const void *key) {
    return &lists
                ->waiting[((uintptr_t)key * 0x9e3779b97f4a7c15U >> 32) & (lists->bucket_count - 1)];
}

static void add_to_bucket(struct weak_lists *lists, struct ephemeron *ephemeron) {
    struct ephemeron **bucket = bucket_of(lists, key_address(lists, ephemeron));
    ephemeron->next_found = *bucket;
    *bucket = ephemeron;
}

/* If the system refuses, the chains just get longer. */
static void grow_buckets(struct weak_lists *lists) {
    struct ephemeron **old = lists->waiting;
    size_t old_count = lists->bucket_count;
    struct ephemeron **grown = calloc(old_count * 4, sizeof(struct ephemeron *));
    if (grown == NULL)
        return;
    lists->waiting = grown;
    lists->bucket_count = old_count * 4;
    for (size_t i = 0; i < old_count; i++) {
        for (struct ephemeron *ephemeron = old[i], *next; ephemeron != NULL; ephemeron = next) {
            next = ephemeron->next_found;
            add_to_bucket(lists, ephemeron);
        }
    }
    if (old != lists->few_buckets)
        free(old);
}

static void wait_for_key(struct weak_lists *lists, struct ephemeron *ephemeron) {
    if (++lists->waiting_count == lists->bucket_count * 4)
        grow_buckets(lists);
    add_to_bucket(lists, ephemeron);
    const value *key = key_address(lists, ephemeron);
    span_bits_of(span_of(key), key)->multiply_reached |= span_bit(span_of(key), key);
}

void weak_wake(struct trace *trace, const value *address) {
    struct weak_lists *lists = &trace->weak;
    span_bits_of(span_of(address), address)->multiply_reached &=
        ~span_bit(span_of(address), address);
    for (struct ephemeron **link = bucket_of(lists, address); *link != NULL;) {
        struct ephemeron *ephemeron = *link;
        if (key_address(lists, ephemeron) != address) {
            link = &ephemeron->next_found;
            continue;
        }
        *link = ephemeron->next_found;
        ephemeron->next_found = lists->ephemerons;
        lists->ephemerons = ephemeron;
        lists->waiting_count--;
    }
}

static void follow_in_phase(struct trace *trace, uint32_t phase, value *slot) {
    trace_enter_phase(trace, phase);
    trace_root(trace, slot);
}

void trace_resolve(struct trace *trace) {
    struct weak_lists *lists = &trace->weak;
    for (trace_drain(trace); lists->ephemerons != NULL || trace->woken != NULL;
         trace_drain(trace)) {
        if (trace->woken != NULL) {
            struct span *span = trace->woken;
            trace->woken = span->next_grey;
            trace->on_wake(trace, object_value(span_pinned_object(span)));
            continue;
        }
        struct ephemeron *ephemeron = lists->ephemerons;
        lists->ephemerons = ephemeron->next_found;
        if (trace_survives(trace, &ephemeron->key))
            follow_in_phase(trace, ephemeron->phase, &ephemeron->datum);
        else
            wait_for_key(lists, ephemeron);
    }
}

static struct will *merge_newest_first(struct will *a, struct will *b) {
    struct will *merged = NULL, **tail = &merged;
    while (a != NULL && b != NULL) {
        struct will **newer = header_length(a->header) > header_length(b->header) ? &a : &b;
        *tail = *newer;
        tail = &(*newer)->next_found;
        *newer = *tail;
    }
    *tail = a != NULL ? a : b;
    return merged;
}

/* Takes the wills that have been found, and returns those with unmarked objects, newest first. */
static struct will *take_bereaved_wills(struct trace *trace) {
    struct will *sorted[64] = {NULL}; /* the Nth is empty or has 2^N */
    while (trace->weak.wills != NULL) {
        struct will *list = trace->weak.wills;
        trace->weak.wills = list->next_found;
        if (trace_survives(trace, &list->object))
            continue;
        list->next_found = NULL;
        size_t rank = 0;
        for (; sorted[rank] != NULL; rank++) {
            list = merge_newest_first(list, sorted[rank]);
            sorted[rank] = NULL;
        }
        sorted[rank] = list;
    }
    struct will *all = NULL;
    for (size_t rank = 0; rank < COUNT_OF(sorted); rank++)
        all = merge_newest_first(all, sorted[rank]);
    return all;
}

/* No object is grey just now, so the bit is free to say that it has a ready will. */
static bool exchange_grey(const struct trace *trace, value object, bool grey) {
    const value *address = area_or_object(trace->heap, value_address(object));
    struct span_bits *bits = span_bits_of(span_of(address), address);
    uint64_t bit = span_bit(span_of(address), address);
    bool was_grey = (bits->grey & bit) != 0;
    bits->grey = grey ? bits->grey | bit : bits->grey & ~bit;
    return was_grey;
}

/* An object's newest will becomes ready. Its others wait until it has died again. */
static void resolve_wills(struct trace *trace) {
    assert(trace->grey == NULL && trace->stack_top == trace->stack);
    struct will *bereaved = take_bereaved_wills(trace);
    for (struct will *will = bereaved; will != NULL; will = will->next_found)
        will->ready = !exchange_grey(trace, will->object, true);
    for (struct will *will = bereaved; will != NULL; will = will->next_found)
        exchange_grey(trace, will->object, false);
    for (struct will *will = bereaved, *next; will != NULL; will = next) {
        next = will->next_found;
        if (will->ready) {
            follow_in_phase(trace, will->phase, &will->object);
            will->next_found = trace->weak.ready_wills;
            trace->weak.ready_wills = will;
        } else {
            trace_survives(trace, &will->object);
        }
    }
}

static void clear_dead_slots(struct trace *trace) {
    struct weak_lists *lists = &trace->weak;
    for (struct weak_box *box = lists->boxes; box != NULL; box = box->next_found)
        if (!trace_survives(trace, &box->content))
            box->content = VALUE_ABSENT;
    for (size_t i = 0; i < lists->bucket_count; i++)
        for (struct ephemeron *dead = lists->waiting[i]; dead != NULL; dead = dead->next_found)
            dead->key = dead->datum = VALUE_ABSENT;
    if (lists->waiting != lists->few_buckets)
        free(lists->waiting);
}

void trace_settle(struct trace *trace) {
    for (trace_resolve(trace); trace->weak.wills != NULL; trace_resolve(trace))
        resolve_wills(trace);
    clear_dead_slots(trace);
}

void trace_assume(struct trace *trace, bool wills_too) {
    struct weak_lists *lists = &trace->weak;
    for (trace_drain(trace); !trace_is_over_budget(trace); trace_drain(trace)) {
        if (lists->ephemerons != NULL) {
            struct ephemeron *ephemeron = lists->ephemerons;
            lists->ephemerons = ephemeron->next_found;
            trace_root(trace, &ephemeron->datum);
        } else if (wills_too && lists->wills != NULL) {
            struct will *will = lists->wills;
            lists->wills = will->next_found;
            trace_root(trace, &will->object);
        } else {
            break;
        }
    }
}

void weak_announce_wills(struct trace *trace) {
    void (*on_ready)(struct heap *, value) = trace->heap->collector->on_will_ready;
    if (on_ready != NULL)
        for (struct will *will = trace->weak.ready_wills; will != NULL; will = will->next_found)
            on_ready(trace->heap, object_value(will));
}
