#include "debug/report.h"

#include "account/limit/limit.h"
#include "account/measure/measure.h"
#include "object/code.h"

#define FIRST_QUEUE_ENTRIES (4 * KIB)

void report_types(struct accounts *accounts, void *data) {
    struct report_types *report = data;
    struct trace trace;
    audit_begin_exact(accounts, &trace, as_custodian(report->custodian));
    census_count(&trace, 1, report->rows);
    trace_end_audit(&trace);
    for (report->row_count = 0;
         report->row_count < TYPE_COUNT && report->rows[report->row_count].bytes != 0;)
        report->row_count++;
}

/* A breadth-first search that keeps no links back, to halve its memory. An object's predecessor is
 * found afterwards, by looking through the level before its own. */
struct search {
    struct visitor visitor;
    struct trace trace;
    const value *target;
    uintptr_t *queue; /* addresses */
    size_t count, capacity, most_bytes;
    bool is_found, is_full;
};

#define STARTS_LEVEL ((uintptr_t)1)

static value *queued(const struct search *search, size_t index) {
    return (value *)(search->queue[index] & ~STARTS_LEVEL);
}

static bool enlarge_queue(struct search *search) {
    size_t capacity = search->capacity + search->capacity / 2 + FIRST_QUEUE_ENTRIES;
    uintptr_t *queue = capacity * sizeof *queue <= search->most_bytes
                           ? large_table_resize(search->queue, search->capacity * sizeof *queue,
                                                capacity * sizeof *queue)
                           : NULL;
    if (queue != NULL) {
        search->queue = queue;
        search->capacity = capacity;
    }
    return queue != NULL;
}

static void enqueue(struct search *search, value object) {
    value *address = value_address(object);
    if (address == search->target)
        search->is_found = true;
    else if (search->is_full || trace_strong_slots(address).count == 0 ||
             !trace_mark_only(&search->trace, address))
        return;
    else if (search->count == search->capacity && !enlarge_queue(search))
        search->is_full = true;
    else
        search->queue[search->count++] = (uintptr_t)address;
}

static void follow(struct search *search, value v) {
    lane_poll(search->trace.lane, 1);
    if (!is_pointer(v) || heap_in_image(search->trace.heap, v))
        return;
    value object = area_or_value(search->trace.heap, v);
    if (!trace_is_boundary(&search->trace, span_of(value_address(object))))
        enqueue(search, object);
}

static void follow_root(struct visitor *visitor, value *slot) {
    follow((struct search *)visitor, *slot);
}

static void enqueue_roots(struct search *search, struct custodian *top) {
    const struct heap *heap = search->trace.heap;
    SEEN_FAMILY (at, heap, top) {
        if (seen_is_doomed(heap, at))
            continue;
        enqueue(search, object_value(at));
        SEEN_EACH (link, heap, &at->resources)
            enqueue(search, seen_resource(heap, link));
    }
}

static bool had_machine(const struct accounts *accounts, const struct custodian *top) {
    const struct custodian *at = SEEN(heap_view(accounts->heap), accounts->running);
    while (at != NULL && at != top)
        at = seen_parent(accounts->heap, at);
    return at != NULL;
}

/* Returns where the level that has the target in it starts. The roots are the first level, and what
 * is on the machine's stack belongs to the second. */
static size_t run_search(struct search *search, struct accounts *accounts, struct custodian *top) {
    enqueue_roots(search, top);
    size_t level = 0;
    while (!search->is_found && !search->is_full && level < search->count) {
        size_t end = search->count;
        search->queue[level] |= STARTS_LEVEL;
        if (level == 0 && had_machine(accounts, top))
            trace_visit_machine(&search->trace, &search->visitor);
        for (; level < end; level++) {
            value *address = queued(search, level);
            struct slots slots = trace_strong_slots(address);
            for (size_t i = 0; i < slots.count; i++)
                follow(search, trace_read(&search->trace, address, &slots.first[i]));
        }
    }
    return level;
}

/* What it reads never changes. */
static value name_at(const value *address) {
    value name = VALUE_FALSE;
    switch (census_type_at(address)) {
    case TYPE_CELL:
        name = ((const struct cell *)address)->name;
        break;
    case TYPE_CLOSURE:
        address = value_address(((const struct closure *)address)->code);
        /* fall through */
    case TYPE_CODE:
        if (((const struct code *)address)->constant_count > CODE_NAME)
            name = code_constants((const struct code *)address)[CODE_NAME];
        break;
    case TYPE_RECORD:
        name = as_record_type(((const struct record *)address)->type)->name;
        break;
    default:
        break;
    }
    return has_type(name, TYPE_SYMBOL) ? name : VALUE_FALSE;
}

/* Folds two steps in the middle into one that only counts objects. */
static void shorten(struct report_path *path) {
    const size_t middle = REPORT_MOST_STEPS / 2;
    path->steps[middle].type = TYPE_COUNT;
    path->steps[middle].count += path->steps[middle + 1].count;
    path->names[middle] = VALUE_FALSE;
    path->length--;
    for (size_t i = middle + 1; i < path->length; i++) {
        path->steps[i] = path->steps[i + 1];
        path->names[i] = path->names[i + 1];
    }
}

static void add_step(struct report_path *path, enum type type, value name) {
    size_t length = path->length;
    if (length != 0 && path->steps[length - 1].type == type && path->names[length - 1] == name) {
        path->steps[length - 1].count++;
        return;
    }
    if (length == REPORT_MOST_STEPS)
        shorten(path);
    path->names[path->length] = name;
    path->steps[path->length++] = (struct report_step){type, 1};
}

static bool refers_to(const struct trace *trace, value *holder, const value *address) {
    struct slots slots = trace_strong_slots(holder);
    for (size_t i = 0; i < slots.count; i++) {
        lane_poll(trace->lane, 1);
        value v = trace_read(trace, holder, &slots.first[i]);
        if (is_pointer(v) && area_or_object(trace->heap, value_address(v)) == address)
            return true;
    }
    return false;
}

/* The levels before the target's end at END. */
static void walk_back(const struct search *search, size_t end, struct report_path *path) {
    const value *address = search->target;
    add_step(path, census_type_at(address), name_at(address));
    while (end != 0) {
        const value *holder = NULL;
        do {
            if (refers_to(&search->trace, queued(search, --end), address))
                holder = queued(search, end);
        } while ((search->queue[end] & STARTS_LEVEL) == 0);
        if (holder == NULL) {
            add_step(path, TYPE_THREAD, VALUE_FALSE); /* the running one, through its stack */
            return;
        }
        address = holder;
        add_step(path, census_type_at(address), name_at(address));
    }
}

void report_path(struct accounts *accounts, void *data) {
    struct report_path *path = data;
    struct custodian *custodian = as_custodian(path->custodian);
    path->target = as_weak_box(path->target)->content;
    if (!is_pointer(path->target))
        return;
    struct search search = {.visitor = {follow_root}, .most_bytes = bounds_asker_room(accounts)};
    trace_begin_audit(&search.trace, accounts->heap, SIZE_MAX);
    search.target = area_or_object(accounts->heap, value_address(path->target));
    audit_expose_areas(&search.trace, custodian, true);
    size_t end = run_search(&search, accounts, custodian);
    if (search.is_found)
        walk_back(&search, end, path);
    path->is_refused = search.is_full && !search.is_found;
    large_table_free(search.trace.lane, search.queue, search.capacity * sizeof *search.queue);
    trace_end_audit(&search.trace);
}
