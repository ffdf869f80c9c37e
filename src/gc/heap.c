/* heap.c: the slow paths of allocation, and the choice of when to collect and how much. */
#include "gc/collector.h"
#include "gc/trace.h"
#include "object/assumption.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#define DEFAULT_NURSERY_BYTES (4 * MIB)
#define DEFAULT_MARK_STACK_ENTRIES (32 * KIB)
/* The nursery starts with small pages, so that a short program does not pay for a huge one. */
#define SMALL_PAGED_BYTES (256 * KIB)
/* Copying this much takes no longer than waking up. */
#define IDLE_NURSERY_BYTES (32 * KIB)
/* Pinned objects that die young are freed after this much, while they are still in the cache. */
#define CHURNED_PINNED_BYTES MIB
/* Idle time makes this many resident, to last through a busy spell. */
#define IDLE_SPARE_BLOCKS 32
#define UNKNOWN_LIMIT_BYTES (SIZE_MAX / 4)

/* Of the collections that stress causes, these say which are more than minor. */
#define STRESS_MIDDLE_PERIOD 4
#define STRESS_FULL_PERIOD 17

static size_t whole_blocks(size_t bytes) {
    return (bytes + BLOCK_BYTES - 1) & ~(BLOCK_BYTES - 1);
}

static uint64_t setting(uint64_t given, const char *variable) {
    const char *text = given == 0 ? getenv(variable) : NULL;
    return text != NULL ? strtoull(text, NULL, 10) : given;
}

static struct heap_options complete_options(struct heap_options options) {
    size_t nursery = options.nursery_bytes != 0 ? options.nursery_bytes : DEFAULT_NURSERY_BYTES;
    options.nursery_bytes = whole_blocks(nursery);
    if (options.mark_stack_entries == 0)
        options.mark_stack_entries = DEFAULT_MARK_STACK_ENTRIES;
    options.stress_period = setting(options.stress_period, "TALLY_GC_STRESS");
    options.failing_allocation = setting(options.failing_allocation, "TALLY_FAIL_ALLOCATION");
    options.slice_work = setting(options.slice_work, "TALLY_GC_SLICE");
    options.verify = setting(options.verify, "TALLY_GC_VERIFY") != 0;
    options.log = setting(options.log, "TALLY_GC_LOG") != 0;
    return options;
}

/* One mapping holds the nursery and the fixed tables. A page costs nothing until it is used. */
static bool map_nursery(struct heap *heap) {
    struct collector *collector = heap->collector;
    size_t cards = heap->nursery_bytes / CARD_BYTES;
    size_t copy_stack_at = heap->nursery_bytes + SMALL_PAGED_BYTES; /* past the last huge page */
    size_t log_at = copy_stack_at + heap->nursery_bytes + sizeof(value *);
    size_t stack_at = log_at + LOG_ENTRIES * sizeof(struct logged_store);
    size_t stack_bytes = collector->options.mark_stack_entries * sizeof(struct range);
    size_t segments_at = stack_at + LANES * stack_bytes;
    size_t cards_at = segments_at + (2 * cards + 2) * sizeof(struct nursery_segment);
    collector->mapping_bytes = whole_blocks(cards_at + cards * sizeof(uint16_t));
    char *mapping = space_map(collector->mapping_bytes, HUGE_PAGE_BYTES, SMALL_PAGED_BYTES);
    if (mapping == NULL)
        return false;
    space_prefer_huge_pages(heap, mapping, heap->nursery_bytes + SMALL_PAGED_BYTES);
    collector->copy_stack = (value **)(mapping + copy_stack_at);
    collector->log = (struct logged_store *)(mapping + log_at);
    for (enum lane_index i = 0; i < LANES; i++)
        collector->lanes[i].mark_stack = (struct range *)(mapping + stack_at + i * stack_bytes);
    collector->segments = (struct nursery_segment *)(mapping + segments_at);
    collector->card_survivors = (uint16_t *)(mapping + cards_at);
    heap->nursery_start = (uintptr_t)mapping;
    heap_set_private_start(heap, heap->nursery_start);
    heap->free = heap->limit = collector->young_start = collector->reported = mapping;
    collector->touched_end = mapping + SMALL_PAGED_BYTES;
    collector->latest_segment = collector->segments;
    collector->latest_segment->start = mapping;
    return true;
}

size_t heap_interval_bytes(const struct heap *heap, enum collection kind) {
    const struct collector *collector = heap->collector;
    if (kind == COLLECT_MIDDLE)
        return size_max(2 * heap->nursery_bytes, collector->old.bytes / 8);
    return size_max(heap->nursery_bytes, size_sub_saturating(collector->full_threshold_bytes,
                                                             collector->sizing.survived_bytes));
}

/* While the heap is growing, a middle collection would free little, so it waits for a full one.
 * Otherwise it waits until as many survivors as last time would be a small part of its work. */
static size_t middle_threshold(const struct heap *heap) {
    const struct collector *collector = heap->collector;
    if (collector->middle_mostly_survives)
        return SIZE_MAX;
    if (collector->middle_churns_pinned)
        return size_max(CHURNED_PINNED_BYTES, collector->old.bytes / 8);
    return size_max(heap_interval_bytes(heap, COLLECT_MIDDLE),
                    size_min(4 * collector->middle_survived_bytes, 6 * heap->nursery_bytes));
}

void heap_set_finalizer(struct heap *heap, enum type type,
                        void (*finalize)(struct heap *heap, value object)) {
    heap->collector->finalizers[type] = finalize;
}

static void finalize_code(struct heap *heap, value code) {
    heap_forget_code(heap, code);
    code_unlink(value_address(code));
}

static void finalize_assumption(struct heap *heap, value assumption) {
    (void)heap;
    list_remove(&((struct assumption *)value_address(assumption))->dependents);
}

bool heap_init(struct heap *heap, const struct heap_options *options) {
    struct collector *collector = calloc(1, sizeof *collector);
    *heap = (struct heap){.image = options->image,
                          .visit_machine = heap->visit_machine,
                          .collector = collector,
                          .slice_deadline = UINT64_MAX};
    if (collector == NULL)
        return false;
    collector->heap = heap;
    collector->epoch = collector->middle_epoch = 1;
    list_init(&heap->kept);
    list_init(&heap->holdings.unweighed);
    list_init(&collector->remembered);
    list_init(&collector->carried);
    list_init(&collector->remembered_earlier);
    for (enum lane_index i = 0; i < LANES; i++)
        collector->lanes[i] = (struct lane){.heap = heap, .index = i};
    heap_set_finalizer(heap, TYPE_AREA, area_finalize);
    heap_set_finalizer(heap, TYPE_CODE, finalize_code);
    heap_set_finalizer(heap, TYPE_ASSUMPTION, finalize_assumption);
    collector->options = complete_options(*options);
    heap->nursery_bytes = collector->options.nursery_bytes;
    if (options->image != NULL) {
        collector->image_start = (uintptr_t)options->image->words;
        collector->image_bytes = options->image->word_count * sizeof(value);
    }
    if (!map_nursery(heap))
        return false;
    sizing_start_cycle(heap);
    space_reserve(heap);
    return collector->starved_bytes == 0;
}

void heap_destroy(struct heap *heap) {
    struct collector *collector = heap->collector;
    if (collector == NULL)
        return;
    for (enum lane_index i = 0; i < LANES; i++) {
        lane_advance(&collector->lanes[i], true);
        lane_destroy(&collector->lanes[i]);
    }
    if (collector->governor != NULL)
        collector->governor->destroy(collector->governor);
    /* These only take their objects off lists, all of which go too. */
    collector->finalizers[TYPE_CODE] = collector->finalizers[TYPE_ASSUMPTION] = NULL;
    space_destroy(collector);
    if (heap->nursery_start != 0)
        munmap((void *)heap->nursery_start, collector->mapping_bytes);
    holdings_destroy(&heap->holdings);
    large_table_free(NULL, (void *)heap->areas.buckets, heap->areas.capacity * sizeof(void *));
    large_table_free(NULL, (void *)heap->recent_symbols.buckets,
                     heap->recent_symbols.capacity * sizeof(void *));
    large_table_free(NULL, (void *)heap->old_symbols.buckets,
                     heap->old_symbols.capacity * sizeof(void *));
    free(collector);
    heap->collector = NULL;
}

void heap_set_governor(struct heap *heap, struct governor *governor) {
    heap->collector->governor = governor;
    heap->collector->reported = heap->free;
}

size_t heap_bytes_in_use(const struct heap *heap) {
    const struct collector *collector = heap->collector;
    size_t buckets = heap->recent_symbols.used.count + heap->old_symbols.used.count;
    return (size_t)(heap->free - collector->young_start) + collector->middle.bytes +
           collector->old.bytes + collector->scratch_bytes + buckets * sizeof(struct symbol *) +
           holding_bytes(heap->holdings.tables[HOLDINGS_TENURED].live_count);
}

size_t heap_unjudged_bytes(const struct heap *heap) {
    return (size_t)(heap->free - heap->collector->young_start) + heap->collector->middle.bytes;
}

size_t heap_known_limit_bytes(const struct heap *heap) {
    const struct collector *collector = heap->collector;
    size_t given = collector->options.limit_bytes, starved = collector->starved_bytes;
    size_t limit = given != 0 ? size_min(given, UNKNOWN_LIMIT_BYTES) : UNKNOWN_LIMIT_BYTES;
    return starved != 0 ? size_min(limit, starved - starved / 16) : limit;
}

/* Asking the system takes longer than all the rest of start-up, so it waits until the heap grows.
 */
size_t heap_limit_bytes(struct heap *heap) {
    if (heap->collector->options.limit_bytes == 0)
        heap->collector->options.limit_bytes = system_heap_limit();
    return heap_known_limit_bytes(heap);
}

void heap_lower_limit(struct heap *heap, size_t bytes) {
    heap->collector->options.limit_bytes = size_min(heap_limit_bytes(heap), bytes);
    heap_renew_allowance(heap);
}

size_t heap_scratch_bytes(const struct heap *heap) {
    return heap->collector->scratch_bytes;
}

size_t heap_wasted_bytes(const struct heap *heap) {
    return heap->collector->wasted_bytes;
}

bool heap_in_image(const struct heap *heap, value pointer) {
    return collector_in_image(heap->collector, pointer);
}

enum collection heap_generation(const struct heap *heap, value pointer) {
    if (heap_is_young(heap, pointer))
        return COLLECT_MINOR;
    if (heap_in_image(heap, pointer))
        return COLLECTION_KINDS;
    const struct span *span = span_of(area_or_object(heap, value_address(pointer)));
    return span_is_middle(heap->collector, span) ? COLLECT_MIDDLE : COLLECT_FULL;
}

static void set_pinned_root(struct heap *heap, value object, bool is_root, bool is_boundary) {
    assert(word_is_pinned_header(object_header(object)));
    struct span *span = span_of_pinned(value_address(object));
    if (UNLIKELY(heap->saving != 0))
        snapshot_save_span(heap, span);
    span->is_pinned_root = is_root;
    span->is_boundary = is_boundary;
}

void heap_pin_root(struct heap *heap, value object, bool is_boundary) {
    set_pinned_root(heap, object, true, is_boundary);
}

void heap_unpin_root(struct heap *heap, value object) {
    set_pinned_root(heap, object, false, false);
}

size_t heap_visit_roots(struct heap *heap, struct visitor *visitor) {
    for (struct root *root = heap->roots; root != NULL; root = root->previous)
        for (size_t i = 0; i < root->count; i++)
            visitor->visit(visitor, &root->slots[i]);
    return heap->visit_machine != NULL ? heap->visit_machine(heap, visitor) : 0;
}

void heap_visit_kept(struct heap *heap, struct visitor *visitor) {
    LIST_EACH (link, &heap->kept) {
        const struct kept_values *kept = CONTAINER_OF(link, struct kept_values, link);
        for (size_t i = 0; i < kept->count; i++)
            visitor->visit(visitor, &kept->slots[i]);
    }
}

void heap_report_allocation(struct heap *heap) {
    struct collector *collector = heap->collector;
    size_t bytes = (size_t)(heap->free - collector->reported);
    collector->reported = heap->free;
    if (bytes != 0 && collector->governor != NULL)
        collector->governor->allocated(collector->governor, bytes, true);
}

static size_t nursery_room(const struct heap *heap) {
    char *end = heap->collector->young_end;
    return heap->free < end ? (size_t)(end - heap->free) : 0;
}

/* Whether to keep the latest segment, in which nothing was allocated, but which has scanning to
 * answer for. There is room for one such segment for each card. */
static bool keeps_empty_segment(struct heap *heap) {
    struct collector *collector = heap->collector;
    const struct nursery_segment *latest = collector->latest_segment;
    if ((size_t)(latest - collector->segments) < heap->nursery_bytes / CARD_BYTES)
        return true;
    collector->is_requested[COLLECT_MINOR] = true;
    return false;
}

static __attribute__((noinline)) void leave_used_segment(struct heap *heap, void *owner) {
    struct collector *collector = heap->collector;
    struct nursery_segment *latest = collector->latest_segment;
    if (latest->start != heap->free || keeps_empty_segment(heap)) {
        if (collector->reported != heap->free)
            heap_report_allocation(heap);
        heap->free += -(uintptr_t)heap->free % CARD_BYTES;
        heap->segment_number++;
        collector->latest_segment = ++latest;
        latest->start = collector->reported = heap->free;
        latest->first_logged = collector->log_count;
        latest->scanned_bytes = 0;
    }
    latest->owner = owner;
}

void heap_start_nursery_segment(struct heap *heap, void *owner) {
    struct nursery_segment *latest = heap->collector->latest_segment;
    if (latest->start != heap->free || latest->first_logged != heap->collector->log_count ||
        latest->scanned_bytes != 0)
        leave_used_segment(heap, owner);
    else
        latest->owner = owner;
}

static bool is_anything_requested(const struct collector *collector) {
    return collector->is_requested[COLLECT_MINOR] ||
           ((collector->is_requested[COLLECT_MIDDLE] || collector->is_requested[COLLECT_FULL]) &&
            !collector->lanes[LANE_MAIN].is_busy);
}

ALWAYS_INLINE void set_limit(struct heap *heap, size_t least_bytes) {
    struct collector *collector = heap->collector;
    size_t bytes =
        heap->free < collector->ready_end ? (size_t)(collector->ready_end - heap->free) : 0;
    if (is_anything_requested(collector)) {
        bytes = 0;
    } else if (collector->governor != NULL) {
        if (collector->reported != heap->free)
            heap_report_allocation(heap);
        bytes = size_min(bytes, collector->governor->allowance(collector->governor));
    }
    heap->limit = heap->free + size_max(bytes, least_bytes);
    heap->owes_allowance = false;
}

void heap_renew_allowance(struct heap *heap) {
    set_limit(heap, 0);
}

void heap_hasten(struct heap *heap, enum collection kind, size_t bytes, size_t due_bytes) {
    struct governor *governor = heap->collector->governor;
    if (governor != NULL && bytes != 0)
        governor->hastened(governor, kind,
                           (size_t)((double)size_min(bytes, due_bytes) / (double)due_bytes *
                                    (double)heap_interval_bytes(heap, kind)));
}

void heap_expect_garbage(struct heap *heap, size_t bytes, size_t recent_bytes) {
    struct collector *collector = heap->collector;
    size_t middle = collector->middle.bytes, recent = size_min(recent_bytes, middle);
    size_t old = bytes - size_min(recent, bytes);
    size_t due = size_max(collector->old.bytes / 3, heap->nursery_bytes);
    collector->expected_garbage_bytes += old;
    heap_hasten(heap, COLLECT_FULL, old, due);
    if (collector->expected_garbage_bytes > due)
        collector->is_requested[COLLECT_FULL] = true;
    if (recent > size_max(middle / 2, heap->nursery_bytes)) {
        collector->is_requested[COLLECT_MIDDLE] = true;
        heap_hasten(heap, COLLECT_MIDDLE, recent, recent);
    }
    if (is_anything_requested(collector))
        heap_withdraw_allowance(heap);
}

void heap_end_pause(struct heap *heap, uint64_t start) {
    if (heap->lane != NULL)
        return;
    ONE_PAUSE(heap);
    uint64_t now = system_nanoseconds();
    if (heap->pause_start == 0)
        heap->pause_start = start;
    heap->statistics.total_nanoseconds += now - start;
    if (now - heap->pause_start > heap->statistics.longest_pause_nanoseconds)
        heap->statistics.longest_pause_nanoseconds = now - heap->pause_start;
}

void heap_end_overhead(struct collector *collector, uint64_t start) {
    uint64_t nanoseconds = system_cpu_nanoseconds() - start;
    collector->overhead_nanoseconds += nanoseconds;
    if (collector->governor != NULL)
        collector->governor->overhead(collector->governor, nanoseconds);
}

static void log_collection(const struct heap *heap, enum collection kind, size_t bytes_before,
                           uint64_t nanoseconds) {
    static const char *const names[] = {"minor", "middle", "full"};
    const struct collector *collector = heap->collector;
    (void)fprintf(stderr, "gc: %s, %zuK to %zuK in %zuK of spans, %" PRIu64 ".%03" PRIu64 " ms\n",
                  names[kind], bytes_before / KIB, heap_bytes_in_use(heap) / KIB,
                  (collector->middle.footprint_bytes + collector->old.footprint_bytes) / KIB,
                  nanoseconds / 1000000, nanoseconds / 1000 % 1000);
}

static void collect_nursery(struct heap *heap) {
    NO_COLLECTION(heap);
    holdings_report_stores(heap);
    heap->collections[COLLECT_MINOR]++;
    minor_collect(heap);
    heap->collector->is_requested[COLLECT_MINOR] = false;
    space_reserve(heap);
    set_limit(heap, 0);
}

void heap_prepare_to_move(struct heap *heap) {
    const struct collector *collector = heap->collector;
    if (heap->free != collector->young_start || heap->holdings.store_count != 0 ||
        collector->scanned_pinned != collector->middle.pinned || heap_survey_has_yielded(heap))
        collect_nursery(heap);
}

static void collect_older(struct heap *heap, enum collection kind) {
    struct collector *collector = heap->collector;
    collect_nursery(heap);
    size_t middle = collector->middle.footprint_bytes;
    bool is_filling = middle > middle_threshold(heap) ||
                      collector->old.footprint_bytes + middle > collector->full_threshold_bytes;
    major_collect(heap->lane, kind);
    for (int lesser = COLLECT_MIDDLE; lesser <= (int)kind; lesser++)
        heap->collections[lesser]++;
    if (kind == COLLECT_FULL) {
        space_trim_pinned(heap->lane);
        sizing_start_cycle(heap);
    }
    if (sizing_wants_release(heap))
        free_list_release(heap->lane);
    space_trim(heap, sizing_spare_bytes(heap, is_filling));
    if (collector_is_verifying(collector))
        heap_prepare_to_move(heap);
    space_reserve(heap);
    set_limit(heap, 0);
}

struct collection_call {
    struct heap *heap;
    enum collection kind;
    struct collection_figures figures;
};

static void call_collection(void *data) {
    struct collection_call *call = data;
    call->figures = heap_collect(call->heap, call->kind);
}

struct collection_figures heap_collect(struct heap *heap, enum collection kind) {
    assert(heap_may_collect(heap));
    struct collector *collector = heap->collector;
    if (kind != COLLECT_MINOR && heap->lane == NULL) {
        struct collection_call call = {.heap = heap, .kind = kind};
        lane_advance(heap_lane(heap, LANE_MAIN), true);
        lane_start(heap_lane(heap, LANE_MAIN), call_collection, &call, false);
        lane_run(heap_lane(heap, LANE_MAIN), true);
        return call.figures;
    }
    uint64_t start = system_nanoseconds();
    size_t bytes_before = heap_bytes_in_use(heap);
    if (kind == COLLECT_MINOR)
        collect_nursery(heap);
    else
        collect_older(heap, kind);
    if ((kind == COLLECT_MINOR ? collector->options.verify : collector_is_verifying(collector)) &&
        !heap->is_collecting && !heap_lane(heap, LANE_MAIN)->is_tracing)
        verify_heap(heap);
    heap_end_pause(heap, start);
    uint64_t end = system_nanoseconds();
    if (collector->options.log)
        log_collection(heap, kind, bytes_before, end - start);
    return (struct collection_figures){start, end};
}

void heap_collect_governed(struct heap *heap, enum collection kind) {
    assert(heap_may_collect(heap));
    struct governor *governor = heap->collector->governor;
    if (governor != NULL)
        governor->collect(governor, kind);
    else
        heap_collect(heap, kind);
}

bool heap_slices_surveys(const struct heap *heap, size_t least_bytes) {
    struct governor *governor = heap->collector->governor;
    return governor != NULL &&
           (heap->collector->options.slice_work != 0 ||
            (heap_bytes_in_use(heap) >= least_bytes && governor->has_company(governor)));
}

static void begin_collection(struct heap *heap, enum collection kind) {
    struct governor *governor = heap->collector->governor;
    if (governor == NULL)
        heap_collect(heap, kind);
    else if (!heap_lane(heap, LANE_MAIN)->is_busy)
        governor->begin(governor, kind);
}

void heap_recycle(struct heap *heap, enum collection kind) {
    heap->collector->is_recycling = true;
    begin_collection(heap, kind);
    heap->collector->is_recycling = false;
}

/* BYTES, which the running program is asking for, are their part of the cause. */
static void collect_to_fit(struct heap *heap, size_t bytes) {
    heap_hasten(heap, COLLECT_FULL, bytes, heap_interval_bytes(heap, COLLECT_FULL));
    heap_collect_governed(heap, COLLECT_FULL);
}

static bool is_full_due(const struct collector *collector, size_t bytes) {
    return collector->is_requested[COLLECT_FULL] ||
           collector->old.footprint_bytes + collector->middle.footprint_bytes + bytes >
               collector->full_threshold_bytes;
}

bool heap_is_overdue(const struct heap *heap) {
    return !heap->is_collecting && is_full_due(heap->collector, 0);
}

void heap_request_minor(struct heap *heap) {
    heap->collector->is_requested[COLLECT_MINOR] = true;
    heap_withdraw_allowance(heap);
}

bool heap_wants_minor(const struct heap *heap) {
    return heap->collector->is_requested[COLLECT_MINOR];
}

/* Starts to collect the older generations if they would be too large with BYTES more. */
static bool begin_if_due(struct heap *heap, size_t bytes) {
    struct collector *collector = heap->collector;
    size_t middle = collector->middle.footprint_bytes;
    if (heap_lane(heap, LANE_MAIN)->is_busy)
        return false;
    if (UNLIKELY(collector->sizing.is_adaptive))
        sizing_adapt(heap);
    else if (collector->sizing.cap_bytes != 0)
        sizing_keep_cap(heap, bytes);
    enum collection kind = is_full_due(collector, bytes) ? COLLECT_FULL : COLLECT_MIDDLE;
    if (kind == COLLECT_MIDDLE && !collector->is_requested[COLLECT_MIDDLE] &&
        middle + size_min(bytes, middle) <= middle_threshold(heap))
        return false;
    heap_hasten(heap, kind, bytes, heap_interval_bytes(heap, kind));
    begin_collection(heap, kind);
    return true;
}

void heap_begin_if_due(struct heap *heap) {
    begin_if_due(heap, 0);
}

/* With small slices, a collection stays open over many allocations. */
static void collect_for_stress(struct heap *heap) {
    uint64_t count = ++heap->collector->stress_count;
    enum collection kind = count % STRESS_FULL_PERIOD == 0     ? COLLECT_FULL
                           : count % STRESS_MIDDLE_PERIOD == 0 ? COLLECT_MIDDLE
                                                               : COLLECT_MINOR;
    if (kind == COLLECT_MINOR || heap->collector->options.slice_work == 0)
        heap_collect_governed(heap, kind);
    else
        begin_collection(heap, kind);
    for (enum lane_index i = 0; i < LANES; i++)
        lane_advance(heap_lane(heap, i), false);
}

/* Applies the testing switches to one allocation. False if it is to fail. */
static bool passes_switches(struct heap *heap) {
    assert(heap_may_collect(heap));
    struct collector *collector = heap->collector;
    uint64_t number = ++collector->allocation_count, period = collector->options.stress_period;
    if (period != 0 && number % period == 0)
        collect_for_stress(heap);
    return number != collector->options.failing_allocation;
}

static bool is_admitted(struct heap *heap, size_t bytes, bool is_young) {
    struct governor *governor = heap->collector->governor;
    if (governor == NULL || heap->urgent)
        return true;
    if (heap_bytes_in_use(heap) + bytes > 2 * heap->nursery_bytes)
        heap_limit_bytes(heap);
    heap_report_allocation(heap);
    return governor->admit(governor, bytes, is_young);
}

/* The first store to a huge page can take milliseconds, which whoever comes to it has not
 * caused.
 */
static void touch_nursery(struct heap *heap, size_t bytes) {
    struct collector *collector = heap->collector;
    if (heap->free + bytes <= collector->touched_end)
        return;
    assert(heap->free <= collector->touched_end);
    space_touch_huge_page(heap, collector->touched_end);
    collector->touched_end += HUGE_PAGE_BYTES;
    space_set_ready_end(collector);
}

/* The slow path of allocation. The collections that are due come before the governor is asked,
 * so that it judges by fresh figures. */
bool heap_make_room(struct heap *heap, size_t bytes) {
    assert(bytes <= HEAP_MAX_SMALL_BYTES);
    if (heap->owes_allowance) {
        heap_renew_allowance(heap);
        if (heap->free + bytes <= heap->limit)
            return true;
    }
    ONE_PAUSE(heap);
    if (!passes_switches(heap))
        return false;
    if (nursery_room(heap) < bytes || heap->collector->is_requested[COLLECT_MINOR])
        heap_collect_governed(heap, COLLECT_MINOR);
    begin_if_due(heap, 0);
    if (nursery_room(heap) < bytes)
        heap_collect_governed(heap, COLLECT_FULL);
    bool is_allowed = is_admitted(heap, bytes, true), has_room = nursery_room(heap) >= bytes;
    if (!has_room && heap->collector->governor != NULL)
        heap->collector->governor->exhausted(heap->collector->governor);
    if (!is_allowed || !has_room)
        return false;
    touch_nursery(heap, bytes);
    if (heap->free + bytes > heap->collector->backed_end)
        space_back_nursery(heap, UINT64_MAX);
    set_limit(heap, bytes);
    return true;
}

/* Tenants' short turns leave nearly all that they make, so it may as well be copied early. */
bool heap_use_idle_time(struct heap *heap) {
    struct collector *collector = heap->collector;
    if (!collector->outlives_turns || !heap_slices_surveys(heap, 0))
        return false;
    if (heap->free >= collector->young_start + IDLE_NURSERY_BYTES) {
        collector->is_requested[COLLECT_MINOR] = true;
        heap_collect_governed(heap, COLLECT_MINOR);
        begin_if_due(heap, 0);
        return true;
    }
    if (collector->untouched_count == 0 || collector->spare_count >= IDLE_SPARE_BLOCKS)
        return false;
    space_back_nursery(heap, heap->slice_deadline);
    return true;
}

/* The governor goes first, so that an absurd request costs no collection. A collection may doom
 * whoever is asking, so it is asked again after one. */
static bool may_tenure(struct heap *heap, size_t bytes) {
    ONE_PAUSE(heap);
    return passes_switches(heap) && is_admitted(heap, bytes, false) &&
           (!begin_if_due(heap, bytes) || is_admitted(heap, bytes, false));
}

static void count_tenured(struct heap *heap, size_t bytes) {
    struct governor *governor = heap->collector->governor;
    if (governor != NULL)
        governor->allocated(governor, bytes, false);
    set_limit(heap, 0);
}

static value allocate_pinned(struct heap *heap, enum type type, size_t length, unsigned flags) {
    ONE_PAUSE(heap);
    if (length > OBJECT_MAX_LENGTH)
        return VALUE_FAILURE;
    value header = HEADER(type, length);
    size_t bytes = space_pinned_bytes(header, flags);
    if (!may_tenure(heap, bytes))
        return VALUE_FAILURE;
    snapshot_allow_pinned(heap);
    value *address = space_new_pinned(heap->collector, header, flags);
    if (address == NULL) {
        collect_to_fit(heap, bytes);
        space_trim(heap, 0);
        address = space_new_pinned(heap->collector, header, flags);
        if (address == NULL)
            return VALUE_FAILURE;
    }
    if (!(flags & (PINNED_LENT | PINNED_BLANK))) /* the next minor collection scans it */
        heap->collector->latest_segment->scanned_bytes +=
            SCATTERED_SLOT_COST +
            (object_layouts[type].value_elements ? length * ADJACENT_SLOT_COST : 0);
    count_tenured(heap, bytes);
    return (value)address + type_tag(type);
}

value heap_allocate_pinned(struct heap *heap, enum type type, size_t length) {
    return allocate_pinned(heap, type, length, PINNED_ZEROED);
}

value heap_allocate_blank(struct heap *heap, enum type type, size_t length) {
    return allocate_pinned(heap, type, length, PINNED_ZEROED | PINNED_BLANK);
}

value heap_allocate_lent(struct heap *heap, size_t length, bool is_zeroed) {
    return allocate_pinned(heap, TYPE_BYTEVECTOR, length,
                           PINNED_LENT | (is_zeroed ? PINNED_ZEROED : 0));
}

void *heap_preface(value lent) {
    return (char *)span_of_pinned(value_address(lent)) - HEAP_PREFACE_BYTES;
}

void heap_end_loan(struct heap *heap, value lent) {
    space_end_loan(heap->collector, span_of_pinned(value_address(lent)));
}

bool heap_declare_bytes(struct heap *heap, value object, size_t old_bytes, size_t new_bytes) {
    size_t growth = size_sub_saturating(new_bytes, old_bytes);
    if (new_bytes > OBJECT_MAX_LENGTH || (growth != 0 && !may_tenure(heap, growth)))
        return false;
    heap_restate_bytes(heap, object, old_bytes, new_bytes);
    count_tenured(heap, growth);
    holdings_note_growth(heap, object, growth);
    return true;
}

void heap_restate_bytes(struct heap *heap, value object, size_t old_bytes, size_t new_bytes) {
    assert(word_is_pinned_header(object_header(object)));
    space_resize_pinned(heap->collector, span_of_pinned(value_address(object)), old_bytes,
                        new_bytes);
}

value *heap_allocate_tenured(struct heap *heap, size_t bytes) {
    assert(bytes <= HEAP_MAX_SMALL_BYTES && bytes % OBJECT_ALIGNMENT == 0);
    ONE_PAUSE(heap);
    struct cursor *cursor = &heap->collector->promotion;
    if (!may_tenure(heap, bytes))
        return NULL;
    if (bytes > (uintptr_t)cursor->end - (uintptr_t)cursor->free) {
        if (!space_has_extra_blocks(heap, 1))
            heap_collect_governed(heap, COLLECT_FULL);
        if (!space_has_extra_blocks(heap, 1))
            return NULL;
        space_advance(heap->collector, cursor, COLLECT_MIDDLE);
    }
    value *address = (value *)cursor->free;
    cursor->free += bytes;
    space_count_filled(heap->collector, cursor);
    count_tenured(heap, bytes);
    return address;
}

bool heap_reserve_scratch(struct heap *heap, size_t bytes) {
    ONE_PAUSE(heap);
    if (bytes >= UNKNOWN_LIMIT_BYTES || !passes_switches(heap) || !is_admitted(heap, bytes, false))
        return false;
    heap->collector->scratch_bytes += bytes;
    set_limit(heap, 0);
    return true;
}

void heap_release_scratch(struct heap *heap, size_t bytes) {
    assert(bytes <= heap->collector->scratch_bytes);
    heap->collector->scratch_bytes -= bytes;
}

void *heap_malloc(struct heap *heap, size_t bytes) {
    assert(heap_may_collect(heap));
    void *memory = malloc(bytes);
    if (memory != NULL)
        return memory;
    collect_to_fit(heap, bytes);
    space_trim(heap, 0);
    return malloc(bytes);
}
