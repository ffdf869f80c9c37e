#include "debug/report.h"

#include "account/measure/measure.h"
#include "object/code.h"

#include <stdlib.h>

#define FIRST_QUEUE_ENTRIES (4 * KIB)

/* The first type that has the same name as the object at ADDRESS. */
static enum type type_at(const value *address) {
    enum type type = is_header(address[0]) ? header_type(address[0]) : TYPE_PAIR;
    return type == TYPE_LITERAL_PAIR ? TYPE_PAIR : type == TYPE_WIDE_TEXT ? TYPE_STRING : type;
}

/* Returns the bytes that it counted. */
static size_t count_marked(struct span *span, struct report_row *rows) {
    size_t total = 0;
    for (size_t i = 0; i < span_bit_words(span); i++) {
        for (uint64_t marks = span->bits[i].mark; marks != 0; marks &= marks - 1) {
            const value *address = span_object_at(span, i, marks);
            size_t bytes = span_object_charge(span, address);
            struct report_row *row = &rows[type_at(address)];
            row->count += !is_header(address[0]) || header_type(address[0]) != TYPE_WIDE_TEXT;
            row->bytes += bytes;
            total += bytes;
        }
    }
    return total;
}

static int compare_rows(const void *a, const void *b) {
    const struct report_row *left = a, *right = b;
    if (left->bytes != right->bytes)
        return left->bytes > right->bytes ? -1 : 1;
    return (int)left->type - (int)right->type;
}

void report_begin_audit(struct accounts *accounts, struct trace *trace,
                        struct custodian *custodian) {
    accounts_collect(accounts, COLLECT_FULL);
    audit_begin_exact(accounts, trace, custodian);
}

size_t report_types(struct accounts *accounts, struct custodian *custodian,
                    struct report_row rows[static TYPE_COUNT]) {
    for (enum type type = 0; type < TYPE_COUNT; type++)
        rows[type] = (struct report_row){.type = type};
    struct trace trace;
    report_begin_audit(accounts, &trace, custodian);
    size_t stack_bytes = trace.bytes;
    for (struct span *span = trace.touched; span != NULL; span = span->next_touched)
        stack_bytes -= count_marked(span, rows);
    trace_end_audit(&trace);
    rows[TYPE_FRAMES].count += stack_bytes != 0;
    rows[TYPE_FRAMES].bytes += stack_bytes;

    qsort(rows, TYPE_COUNT, sizeof *rows, compare_rows);
    size_t count = 0;
    while (count < TYPE_COUNT && rows[count].bytes != 0)
        count++;
    return count;
}

/* A breadth-first search that keeps no links back, to halve its memory. An object's predecessor is
 * found afterwards, by looking through the level before its own. */
struct search {
    struct visitor visitor;
    struct trace trace;
    const value *target;
    uintptr_t *queue; /* addresses */
    size_t count, capacity;
    bool is_found, is_full;
};

#define STARTS_LEVEL ((uintptr_t)1)

static value *queued(const struct search *search, size_t index) {
    return (value *)(search->queue[index] & ~STARTS_LEVEL);
}

static void enqueue(struct search *search, value object) {
    value *address = value_address(object);
    if (object == area_or_value(search->trace.heap, *search->target))
        search->is_found = true;
    else if (trace_strong_slots(address).count == 0 || !trace_mark_only(&search->trace, address))
        return;
    else if (search->count == search->capacity)
        search->is_full = true;
    else
        search->queue[search->count++] = (uintptr_t)address;
}

static void follow(struct visitor *visitor, value *slot) {
    struct search *search = (struct search *)visitor;
    if (slot == search->target || !is_pointer(*slot) || heap_in_image(search->trace.heap, *slot))
        return;
    value object = area_or_value(search->trace.heap, *slot);
    if (!span_of(value_address(object))->is_boundary)
        enqueue(search, object);
}

static void enqueue_roots(struct search *search, struct custodian *top) {
    for (struct custodian *at = top; at != NULL; at = custodian_next_down(top, at)) {
        if (custodian_is_doomed(at))
            continue;
        enqueue(search, object_value(at));
        LIST_EACH (link, &at->resources)
            enqueue(search, CONTAINER_OF(link, struct resource, link)->object);
    }
}

/* Returns where the level that has the target in it starts. The roots are the first level, and what
 * is on the machine's stack belongs to the second. */
static size_t run_search(struct search *search, struct accounts *accounts, struct custodian *top) {
    enqueue_roots(search, top);
    size_t level = 0;
    while (!search->is_found && !search->is_full && level < search->count) {
        size_t end = search->count;
        search->queue[level] |= STARTS_LEVEL;
        if (level == 0 && custodian_contains(top, accounts->running))
            heap_visit_roots(accounts->heap, &search->visitor);
        for (; level < end; level++) {
            struct slots slots = trace_strong_slots(queued(search, level));
            for (size_t i = 0; i < slots.count; i++)
                follow(&search->visitor, &slots.first[i]);
        }
    }
    return level;
}

static value name_at(const value *address) {
    value name = VALUE_FALSE;
    switch (type_at(address)) {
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

static bool refers_to(const struct heap *heap, value *holder, const value *address) {
    struct slots slots = trace_strong_slots(holder);
    for (size_t i = 0; i < slots.count; i++)
        if (is_pointer(slots.first[i]) &&
            area_or_object(heap, value_address(slots.first[i])) == address)
            return true;
    return false;
}

/* The levels before the target's end at END. */
static void walk_back(const struct search *search, size_t end, struct report_path *path) {
    const value *address = area_or_object(search->trace.heap, value_address(*search->target));
    add_step(path, type_at(address), name_at(address));
    while (end != 0) {
        const value *holder = NULL;
        do {
            if (refers_to(search->trace.heap, queued(search, --end), address))
                holder = queued(search, end);
        } while ((search->queue[end] & STARTS_LEVEL) == 0);
        if (holder == NULL) {
            add_step(path, TYPE_THREAD, VALUE_FALSE); /* the running one, through its stack */
            return;
        }
        address = holder;
        add_step(path, type_at(address), name_at(address));
    }
}

bool report_path(struct accounts *accounts, struct custodian *custodian, const value *target,
                 struct report_path *path) {
    struct heap *heap = accounts->heap;
    path->length = 0;
    if (!is_pointer(*target) || heap_in_image(heap, *target))
        return true;
    accounts_collect(accounts, COLLECT_FULL);
    for (size_t capacity = FIRST_QUEUE_ENTRIES;; capacity += capacity / 2) {
        size_t bytes = capacity * sizeof(uintptr_t);
        if (!heap_reserve_scratch(heap, bytes))
            return false;
        struct search search = {
            .visitor = {follow}, .target = target, .queue = malloc(bytes), .capacity = capacity};
        bool has_queue = search.queue != NULL;
        if (has_queue) {
            trace_begin_audit(&search.trace, heap, SIZE_MAX);
            audit_expose_areas(custodian, true);
            size_t end = run_search(&search, accounts, custodian);
            audit_expose_areas(custodian, false);
            if (search.is_found)
                walk_back(&search, end, path);
            trace_end_audit(&search.trace);
        }
        free(search.queue);
        heap_release_scratch(heap, bytes);
        if (search.is_found || !search.is_full)
            return has_queue;
    }
}
