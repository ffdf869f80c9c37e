/* weak.c: decides the fate of weak objects at the end of a trace.
 * - An ephemeron whose key is not marked waits in a hash table, and the key's `multiply_reached`
 *   bit says so. The mark loop wakes it, so chains take linear time (Hayes, 1997, is quadratic).
 * - Wills are judged together, before any is marked, so one cannot save another's object.
 * - Only the collector changes a weak slot, so no snapshot need save one. */
#include "gc/weak.h"

#include "gc/collector.h"
#include "gc/trace.h"

/* An unmarked object that a program has read since the snapshot. */
struct rescue {
    value object;
    void *reader; /* the owner of the nursery segment at the time */
    struct rescue *next;
};

void weak_watch_wills(struct heap *heap, void (*on_ready)(struct heap *heap, value will)) {
    heap->collector->on_will_ready = on_ready;
}

static uint32_t phase_of(const struct ephemeron *ephemeron) {
    return (uint32_t)(header_length(ephemeron->header) / 2);
}

/* An audit notes nothing. */
static void note(const struct trace *trace, struct ephemeron *ephemeron, uint32_t phase,
                 bool is_unkept) {
    if (!trace->is_audit)
        ephemeron->header = header_with_length(ephemeron->header, 2 * (size_t)phase + is_unkept);
}

static struct ephemeron **next_of(const struct trace *trace, struct ephemeron *ephemeron) {
    return &ephemeron->next_found[trace->lane_index];
}

static void found_ephemeron(struct trace *trace, struct ephemeron *ephemeron) {
    *next_of(trace, ephemeron) = trace->weak.ephemerons;
    trace->weak.ephemerons = ephemeron;
}

struct slots weak_found(struct trace *trace, value *address) {
    struct weak_lists *lists = &trace->weak;
    struct slots all = object_slots(address), strong = {all.first + 1, all.count - 1};
    if (!trace->is_audit)
        heap_note_slot(trace->heap, all.first);
    if (header_type(address[0]) == TYPE_WEAK_BOX) {
        struct weak_box *box = (struct weak_box *)address;
        if (!trace->is_audit) {
            box->next_found = lists->boxes;
            lists->boxes = box;
        }
    } else if (header_type(address[0]) == TYPE_EPHEMERON) {
        struct ephemeron *ephemeron = (struct ephemeron *)address;
        note(trace, ephemeron, trace->phase, false);
        if (!(lists->omits_unkept && ephemeron_is_unkept(ephemeron)) &&
            trace_survives(trace, ephemeron->key))
            return strong;
        found_ephemeron(trace, ephemeron);
        strong.count = 0;
    } else if (header_type(address[0]) == TYPE_CACHE_BOX) {
        struct cache_box *box = (struct cache_box *)address;
        if (trace->is_audit && box->content == VALUE_ABSENT) /* perhaps by this very survey */
            return strong;
        if (!lists->stops_at_caches)
            return all;
        box->next_found = lists->caches;
        lists->caches = box;
    } else if (((struct will *)address)->ready) {
        return all;
    } else {
        struct will *will = (struct will *)address;
        if (!trace->is_audit)
            will->phase = trace->phase;
        will->next_found[trace->lane_index] = lists->wills;
        lists->wills = will;
    }
    return strong;
}

/* ---- Ephemerons ---- */

/* NULL if a collection has cleared it while it waited in an audit. */
static const value *key_address(const struct trace *trace, const struct ephemeron *ephemeron) {
    return is_pointer(ephemeron->key) ? area_or_object(trace->heap, value_address(ephemeron->key))
                                      : NULL;
}

static struct ephemeron **bucket_of(const struct weak_lists *lists, const void *key) {
    return &lists->waiting[address_hash(key) & (lists->bucket_count - 1)];
}

static void add_to_bucket(struct trace *trace, struct ephemeron *ephemeron) {
    struct ephemeron **bucket = bucket_of(&trace->weak, key_address(trace, ephemeron));
    *next_of(trace, ephemeron) = *bucket;
    *bucket = ephemeron;
}

static void free_buckets(struct trace *trace, struct ephemeron **buckets, size_t count) {
    if (buckets != trace->weak.few_buckets)
        large_table_free(trace->lane, (void *)buckets, count * sizeof(struct ephemeron *));
}

/* If the system refuses, the chains just get longer. */
static void grow_buckets(struct trace *trace) {
    struct weak_lists *lists = &trace->weak;
    struct ephemeron **old = lists->waiting;
    size_t old_count = lists->bucket_count;
    struct ephemeron **grown = large_table_new(old_count * 4 * sizeof(struct ephemeron *));
    if (grown == NULL)
        return;
    lists->waiting = grown;
    lists->bucket_count = old_count * 4;
    for (size_t i = 0; i < old_count; i++) {
        for (struct ephemeron *ephemeron = old[i], *next; ephemeron != NULL; ephemeron = next) {
            next = *next_of(trace, ephemeron);
            add_to_bucket(trace, ephemeron);
            lane_poll(trace->lane, 2);
        }
    }
    free_buckets(trace, old, old_count);
}

static void wait_for_key(struct trace *trace, struct ephemeron *ephemeron) {
    add_to_bucket(trace, ephemeron);
    note(trace, ephemeron, phase_of(ephemeron), true);
    const value *key = key_address(trace, ephemeron);
    struct bit_place place = span_place(trace->lane_index, key);
    place.bits->multiply_reached |= place.bit;
    trace_touch(trace, span_of(key));
    if (++trace->weak.waiting_count == trace->weak.bucket_count * 4)
        grow_buckets(trace);
}

void weak_wake(struct trace *trace, const value *address) {
    struct weak_lists *lists = &trace->weak;
    struct bit_place place = span_place(trace->lane_index, address);
    place.bits->multiply_reached &= ~place.bit;
    for (struct ephemeron **link = bucket_of(lists, address); *link != NULL;) {
        struct ephemeron *ephemeron = *link;
        lane_poll(trace->lane, 1);
        if (key_address(trace, ephemeron) != address) {
            link = next_of(trace, ephemeron);
            continue;
        }
        *link = *next_of(trace, ephemeron);
        note(trace, ephemeron, phase_of(ephemeron), trace->stage != TRACE_MEASURING);
        found_ephemeron(trace, ephemeron);
        lists->waiting_count--;
    }
}

static void follow_in_phase(struct trace *trace, uint32_t phase, const void *object, value *slot) {
    trace_enter_phase(trace, phase);
    trace_slot(trace, object, slot);
}

static bool is_unresolved(const struct trace *trace) {
    return (trace->weak.ephemerons != NULL || (trace->woken != NULL && !trace->is_audit)) &&
           !trace_is_over_budget(trace);
}

void trace_resolve(struct trace *trace) {
    for (trace_drain(trace); is_unresolved(trace); trace_drain(trace)) {
        lane_poll(trace->lane, 2);
        if (trace->woken != NULL && !trace->is_audit) {
            trace->on_wake(trace, trace_take_woken(trace));
            continue;
        }
        struct ephemeron *ephemeron = trace->weak.ephemerons;
        trace->weak.ephemerons = *next_of(trace, ephemeron);
        if (!trace_survives(trace, ephemeron->key))
            wait_for_key(trace, ephemeron);
        else if (trace->is_audit)
            trace_root(trace, ephemeron->datum);
        else
            follow_in_phase(trace, phase_of(ephemeron), ephemeron, &ephemeron->datum);
    }
}

/* Has every ephemeron that waits be looked at again. */
static void stop_waiting(struct trace *trace) {
    struct weak_lists *lists = &trace->weak;
    for (size_t i = 0; lists->waiting_count != 0; i++, lane_poll(trace->lane, 1))
        for (struct ephemeron *at; (at = lists->waiting[i]) != NULL; lane_poll(trace->lane, 1)) {
            lists->waiting[i] = *next_of(trace, at);
            lists->waiting_count--;
            found_ephemeron(trace, at);
        }
    if (lists->waiting == lists->few_buckets)
        return;
    free_buckets(trace, lists->waiting, lists->bucket_count);
    lists->waiting = memset((void *)lists->few_buckets, 0, sizeof lists->few_buckets);
    lists->bucket_count = FEW_BUCKETS;
}

/* ---- Wills ---- */

static struct will **next_will(struct will *will) {
    return &will->next_found[LANE_MAIN];
}

static struct will *merge_newest_first(struct trace *trace, struct will *a, struct will *b) {
    struct will *merged = NULL, **tail = &merged;
    for (; a != NULL && b != NULL; lane_poll(trace->lane, 1)) {
        struct will **newer = header_length(a->header) > header_length(b->header) ? &a : &b;
        *tail = *newer;
        tail = next_will(*newer);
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
        trace->weak.wills = *next_will(list);
        lane_poll(trace->lane, 2);
        if (trace_survives(trace, list->object))
            continue;
        *next_will(list) = NULL;
        size_t rank = 0;
        for (; sorted[rank] != NULL; rank++) {
            list = merge_newest_first(trace, list, sorted[rank]);
            sorted[rank] = NULL;
        }
        sorted[rank] = list;
    }
    struct will *all = NULL;
    for (size_t rank = 0; rank < COUNT_OF(sorted); rank++)
        all = merge_newest_first(trace, all, sorted[rank]);
    return all;
}

/* No object is grey just now, so the bit is free to say that it has a ready will. */
static bool exchange_grey(const struct trace *trace, value object, bool grey) {
    lane_poll(trace->lane, 2);
    struct bit_place place =
        span_place(LANE_MAIN, area_or_object(trace->heap, value_address(object)));
    bool was_grey = (place.bits->grey & place.bit) != 0;
    place.bits->grey = grey ? place.bits->grey | place.bit : place.bits->grey & ~place.bit;
    return was_grey;
}

/* An object's newest will becomes ready. Its others wait until it has died again. */
static void resolve_wills(struct trace *trace) {
    assert(trace->grey == NULL && trace->stack_top == trace->stack);
    struct will *bereaved = take_bereaved_wills(trace);
    for (struct will *will = bereaved; will != NULL; will = *next_will(will))
        will->ready = !exchange_grey(trace, will->object, true);
    for (struct will *will = bereaved; will != NULL; will = *next_will(will))
        exchange_grey(trace, will->object, false);
    for (struct will *will = bereaved, *next; will != NULL; will = next) {
        next = *next_will(will);
        lane_poll(trace->lane, 1);
        if (will->ready) {
            follow_in_phase(trace, will->phase, will, &will->object);
            *next_will(will) = trace->weak.ready_wills;
            trace->weak.ready_wills = will;
        }
    }
}

void trace_settle(struct trace *trace) {
    for (trace_resolve(trace); trace->weak.wills != NULL; trace_resolve(trace))
        resolve_wills(trace);
}

void trace_assume(struct trace *trace, bool wills_too) {
    struct weak_lists *lists = &trace->weak;
    stop_waiting(trace);
    for (trace_drain(trace); !trace_is_over_budget(trace); trace_drain(trace)) {
        lane_poll(trace->lane, 1);
        if (lists->ephemerons != NULL) {
            struct ephemeron *ephemeron = lists->ephemerons;
            lists->ephemerons = *next_of(trace, ephemeron);
            if (!lists->omits_unkept || !ephemeron_is_unkept(ephemeron))
                trace_root(trace, ephemeron->datum);
        } else if (wills_too && lists->wills != NULL) {
            struct will *will = lists->wills;
            lists->wills = will->next_found[trace->lane_index];
            trace_root(trace, will->object);
        } else {
            break;
        }
    }
}

void weak_announce_wills(struct trace *trace) {
    void (*on_ready)(struct heap *, value) = trace->heap->collector->on_will_ready;
    for (struct will *will = trace->weak.ready_wills; will != NULL && on_ready != NULL;
         will = *next_will(will)) {
        on_ready(trace->heap, object_value(will));
        lane_poll(trace->lane, 4);
    }
}

/* ---- Rescuing and clearing ---- */

value weak_read_slowly(struct heap *heap, value v) {
    struct trace *trace = heap->marking;
    if (trace_survives(trace, v))
        return v;
    if (trace->stage == TRACE_CLEARING)
        return VALUE_ABSENT;
    const value *address = area_or_object(heap, value_address(v));
    struct span *span = span_of(address);
    size_t word = (size_t)(address - (const value *)span);
    struct saved_row *row = &snapshot_saved_span(trace->lane, span)->rows[word / 64];
    if ((row->rescued >> word % 64 & 1) == 0) {
        row->rescued |= (uint64_t)1 << word % 64;
        struct rescue *rescue = snapshot_take(&trace->lane->snapshot, sizeof *rescue);
        *rescue = (struct rescue){v, heap->collector->latest_segment->owner, trace->weak.rescues};
        trace->weak.rescues = rescue;
    }
    return v;
}

/* Nothing polls between finding no rescue left and the start of clearing. */
void weak_rescue(struct trace *trace) {
    struct governor *governor = trace->heap->collector->governor;
    trace->stage = TRACE_RESCUING;
    trace->side.is_wanted = false;
    while (trace->weak.rescues != NULL) {
        const struct rescue *rescue = trace->weak.rescues;
        trace->weak.rescues = rescue->next;
        size_t bytes_before = trace->bytes;
        trace_root(trace, rescue->object);
        trace_settle(trace);
        if (trace->bytes != bytes_before && governor != NULL && trace->least_epoch == 0)
            governor->rescued(governor, rescue->reader, trace->bytes - bytes_before);
    }
    trace->stage = TRACE_CLEARING;
}

void weak_clear(struct trace *trace) {
    struct weak_lists *lists = &trace->weak;
    for (struct weak_box *box = lists->boxes; box != NULL; box = box->next_found) {
        if (!trace_survives(trace, box->content))
            box->content = VALUE_ABSENT;
        lane_poll(trace->lane, 2);
    }
    for (size_t i = 0; i < lists->bucket_count; i++) {
        for (struct ephemeron *dead = lists->waiting[i]; dead != NULL;
             dead = dead->next_found[LANE_MAIN]) {
            dead->key = dead->datum = VALUE_ABSENT;
            lane_poll(trace->lane, 1);
        }
        lane_poll(trace->lane, i % 8 == 0);
    }
    free_buckets(trace, lists->waiting, lists->bucket_count);
}
