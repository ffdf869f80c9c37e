/* holdings.c: watchers' marks, in two hash tables: one for the nursery and one for the rest.
 * - A head is hashed by its chunk alone, so the barrier finds it at once. Others are hashed by
 *   chunk and watcher, so a value that many hold costs each no more.
 * - Only collections remove entries. A head stays for as long as its chunk has others. */
#include "gc/holding_table.h"

#include "gc/collector.h"
#include "gc/trace.h"
#include "gc/weak.h"
#include "system/system.h"

#include <stdlib.h>

#define LEAST_ENTRIES 64
#define FEW_STRETCHES 32
/* Every minor collection visits these, so any more are made grey. */
#define MOST_UNWEIGHED (32 * KIB)
/* A minor collection moves each of these, so it comes early if there are so many. */
#define MOST_YOUNG_ENTRIES (2 * KIB)
/* So many take half as much memory as a block. */
#define MOST_MOVED_ENTRIES 512
/* A chunk that every tenant holds has an entry for each, so a sweep polls after so many. */
#define SWEEP_BATCH 64
/* The pages of so many entries go back to the system at a time. */
#define RELEASED_ENTRIES (8 * KIB)
/* A value this small that refers to nothing is counted each time: that costs less than a mark. */
#define SMALL_LEAF_BYTES 256

enum { COUNTED = 1, WATCHED = 2, GREY = 4 };

/* The object that the lowest of BITS stands for. */
static value *object_at(uintptr_t chunk, uint64_t bits) {
    return (value *)(chunk + (uintptr_t)__builtin_ctzll(bits) * OBJECT_ALIGNMENT);
}

/* ---- Tables ---- */

/* Heads are in the buckets, and so are the others until their watchers are forgotten. */
static uint32_t *own_bucket(const struct holding_table *table, const struct holding *entry) {
    return entry->is_head           ? bucket_of(table, entry->chunk, NULL)
           : entry->watcher != NULL ? bucket_of(table, entry->chunk, entry->watcher)
                                    : NULL;
}

static void clear_buckets(struct holding_table *table) {
    table->used = linear_hash_of(LEAST_ENTRIES);
    memset(table->buckets, 0, LEAST_ENTRIES * sizeof *table->buckets);
}

/* Puts the entries from NEXT on, which have left their bucket, in those that they now belong in. */
static void rehash(struct holding_table *table, uint32_t next) {
    for (uint32_t i; (i = next) != 0;) {
        struct holding *entry = &table->entries[i];
        uint32_t *bucket = bucket_of(table, entry->chunk, entry->is_head ? NULL : entry->watcher);
        next = entry->next_in_bucket;
        entry->next_in_bucket = *bucket;
        *bucket = i;
    }
}

static void add_bucket(struct holding_table *table) {
    table->buckets[table->used.count] = 0;
    uint32_t *split = &table->buckets[linear_hash_grow(&table->used)], first = *split;
    *split = 0;
    rehash(table, first);
}

static void drop_bucket(struct holding_table *table) {
    rehash(table, table->buckets[linear_hash_shrink(&table->used)]);
}

/* WATCHER's entry for the chunk of HEAD, which may be NULL. */
ALWAYS_INLINE struct holding *find(const struct holding_table *table, struct holding *head,
                                   const struct watcher *watcher) {
    if (head == NULL || head->watcher == watcher)
        return head;
    for (uint32_t i = *bucket_of(table, head->chunk, watcher); i != 0;
         i = table->entries[i].next_in_bucket)
        if (table->entries[i].chunk == head->chunk && table->entries[i].watcher == watcher)
            return &table->entries[i];
    return NULL;
}

/* Adds ENTRY to table WHICH, which has room. */
static struct holding *append(struct holdings *holdings, int which, struct holding entry) {
    struct holding_table *table = &holdings->tables[which];
    struct holding *head = find_head(table, entry.chunk);
    uint32_t index = table->first_free != 0 ? table->first_free : ++table->count;
    if (index == table->first_free)
        table->first_free = table->entries[index].next_in_bucket;
    table->live_count++;
    if (table->used.count < table->count)
        add_bucket(table);
    uint32_t *bucket = bucket_of(table, entry.chunk, head == NULL ? NULL : entry.watcher);
    entry.is_head = head == NULL;
    entry.watched_by_any = entry.watched;
    entry.next_in_bucket = *bucket;
    entry.next_of_chunk = head == NULL ? 0 : head->next_of_chunk;
    entry.next_of_watcher = entry.watcher->first[which];
    entry.previous_of_watcher = 0;
    if (entry.next_of_watcher != 0)
        table->entries[entry.next_of_watcher].previous_of_watcher = index;
    *bucket = entry.watcher->first[which] = index;
    entry.watcher->entry_count++;
    if (head != NULL) {
        head->next_of_chunk = index;
        head->watched_by_any |= entry.watched;
    }
    table->entries[index] = entry;
    return &table->entries[index];
}

/* Takes every entry out of its watcher's list, and out of the count. */
static void unlink_all(struct holding_table *table, int which) {
    for (uint32_t i = 1; i <= table->count; i++) {
        struct watcher *watcher = table->entries[i].watcher;
        if (watcher != NULL) {
            watcher->first[which] = 0;
            watcher->entry_count--;
        }
    }
    table->count = table->live_count = table->first_free = 0;
}

/* What leads to the entry at INDEX in its bucket, or NULL if it is in none. */
static uint32_t *link_to(const struct holding_table *table, uint32_t index) {
    uint32_t *link = own_bucket(table, &table->entries[index]);
    while (link != NULL && *link != index)
        link = &table->entries[*link].next_in_bucket;
    return link;
}

static void leave_bucket(struct holding_table *table, uint32_t index) {
    uint32_t *link = link_to(table, index);
    if (link != NULL)
        *link = table->entries[index].next_in_bucket;
}

/* Leaves the entry at INDEX of table WHICH with no marks and no watcher. */
static void disown(struct holdings *holdings, int which, uint32_t index) {
    struct holding *entries = holdings->tables[which].entries, *entry = &entries[index];
    if (entry->watcher == NULL)
        return;
    if (!entry->is_head)
        leave_bucket(&holdings->tables[which], index);
    *(entry->previous_of_watcher != 0 ? &entries[entry->previous_of_watcher].next_of_watcher
                                      : &entry->watcher->first[which]) = entry->next_of_watcher;
    if (entry->next_of_watcher != 0)
        entries[entry->next_of_watcher].previous_of_watcher = entry->previous_of_watcher;
    entry->watcher->entry_count--;
    entry->watcher = NULL;
    entry->counted = entry->watched = entry->grey = 0;
}

static void free_entry(struct holding_table *table, uint32_t index) {
    leave_bucket(table, index);
    table->entries[index] = (struct holding){.next_in_bucket = table->first_free};
    table->first_free = index;
    table->live_count--;
}

/* Removes the tenured entry that follows PREVIOUS in its chunk. */
static void drop_next(struct holdings *holdings, uint32_t previous) {
    struct holding_table *table = &holdings->tables[HOLDINGS_TENURED];
    uint32_t next = table->entries[previous].next_of_chunk;
    table->entries[previous].next_of_chunk = table->entries[next].next_of_chunk;
    disown(holdings, HOLDINGS_TENURED, next);
    free_entry(table, next);
}

/* The tenured head at INDEX has no marks, and goes unless its chunk has others. */
static void drop_head(struct holdings *holdings, uint32_t index) {
    struct holding_table *table = &holdings->tables[HOLDINGS_TENURED];
    disown(holdings, HOLDINGS_TENURED, index);
    if (table->entries[index].next_of_chunk == 0)
        free_entry(table, index);
}

/* Entries keep their indices, so that a sweep may add to the table that it is going through. */
static bool resize(struct holding_table *table, uint32_t capacity) {
    assert(capacity > table->count);
    assert(capacity >= table->used.count);
    uint32_t *buckets = large_table_resize(table->buckets, table->bucket_capacity * sizeof *buckets,
                                           capacity * sizeof *buckets);
    if (buckets == NULL)
        return false;
    table->buckets = buckets;
    table->bucket_capacity = capacity;
    struct holding *entries = large_table_resize(table->entries, table->capacity * sizeof *entries,
                                                 capacity * sizeof *entries);
    if (entries == NULL)
        return false;
    table->entries = entries;
    if (table->capacity == 0)
        clear_buckets(table);
    table->capacity = capacity;
    return true;
}

static void shrink(struct holding_table *table) {
    uint32_t capacity = table->capacity;
    while (capacity > LEAST_ENTRIES && size_max(table->count, table->used.count) < capacity / 4)
        capacity /= 2;
    if (capacity != table->capacity)
        (void)resize(table, capacity);
}

static inline bool may_be_stored_into(const value *address) {
    value header = address[0];
    return !is_header(header) ||
           (header_type(header) != TYPE_CLOSURE && header_type(header) != TYPE_CODE &&
            header_type(header) != TYPE_SYMBOL && header_type(header) != TYPE_BYTEVECTOR);
}

/* Has stores into the object at ADDRESS come to holdings_note_store. */
static inline void arm_barrier(struct heap *heap, const value *address) {
    heap->holdings.is_armed = true;
    if (heap_is_young(heap, (value)address)) {
        heap_set_private_start(heap, (uintptr_t)heap->free);
        return;
    }
    struct span *span = span_of(address);
    if (!span->is_pinned)
        block_head(span)->watched_parts =
            (span->is_watched ? block_head(span)->watched_parts : 0) | block_part_of(address);
    span->is_watched = true;
}

/* The entries for the chunk that was marked in last, since the next object is likely to be there
 * too. It starts as zero, and is good until anyone else adds an entry. */
struct place {
    uintptr_t chunk;
    struct holding *head, *entry;
};

/* Moves PLACE to the chunk of ADDRESS. False if refused memory. */
static bool enter_chunk(struct heap *heap, struct watcher *watcher, struct place *place,
                        const value *address) {
    int which = table_index(heap, address);
    struct holding_table *table = &heap->holdings.tables[which];
    uintptr_t chunk = chunk_of(address);
    struct holding *head = find_head(table, chunk), *entry = find(table, head, watcher);
    if (entry == NULL) {
        if (table->first_free == 0 &&
            table->count + 1 >= size_min(table->capacity, table->bucket_capacity) &&
            (table->capacity > UINT32_MAX / 8 ||
             !resize(table, (uint32_t)size_max(2 * (size_t)table->capacity, LEAST_ENTRIES))))
            return false;
        entry = append(
            &heap->holdings, which,
            (struct holding){chunk, watcher, .is_pinned = word_is_pinned_header(address[0])});
        head = find_head(table, chunk);
        if (which == HOLDINGS_TENURED)
            span_of(address)->has_holdings = true;
        else if (table->count == MOST_YOUNG_ENTRIES)
            heap_request_minor(heap);
    }
    assert(head != NULL);
    *place = (struct place){chunk, head, entry};
    return true;
}

/* Gives the object at ADDRESS the MARKS, and returns those that it lacked; -1 if refused memory. */
ALWAYS_INLINE int mark(struct heap *heap, struct watcher *watcher, struct place *place,
                       const value *address, int marks) {
    if ((place->head == NULL || place->chunk != chunk_of(address)) &&
        !enter_chunk(heap, watcher, place, address))
        return -1;
    struct holding *entry = place->entry;
    uint64_t bit = bit_of(address);
    if (UNLIKELY((marks & GREY) != 0))
        entry->grey |= bit;
    marks &=
        ((entry->counted & bit) == 0 ? COUNTED : 0) | ((entry->watched & bit) == 0 ? WATCHED : 0);
    if ((marks & COUNTED) != 0)
        entry->counted |= bit;
    if ((marks & WATCHED) != 0) {
        entry->watched |= bit;
        place->head->watched_by_any |= bit;
        if (may_be_stored_into(address))
            arm_barrier(heap, address);
    }
    return marks;
}

struct unweighed *holdings_unweighed_of(struct heap *heap, struct watcher *watcher) {
    if (watcher->unweighed != NULL)
        return watcher->unweighed;
    struct unweighed *rest = watcher->unweighed = calloc(1, sizeof *rest);
    if (rest == NULL)
        return NULL;
    rest->watcher = watcher;
    list_append(&heap->holdings.unweighed, &rest->link);
    heap_keep(heap, &rest->objects, NULL, 0);
    heap_keep(heap, &rest->untold, NULL, 0);
    return rest;
}

static void free_unweighed(struct watcher *watcher) {
    struct unweighed *unweighed = watcher->unweighed;
    if (unweighed == NULL)
        return;
    watcher->unweighed = NULL;
    list_remove(&unweighed->link);
    list_remove(&unweighed->objects.link);
    list_remove(&unweighed->untold.link);
    free(unweighed->objects.slots);
    free(unweighed->untold.slots);
    free(unweighed->bookmarks);
    free(unweighed);
}

void holdings_give_up(struct watcher *watcher) {
    struct unweighed *rest = watcher->unweighed;
    if (rest == NULL)
        return;
    rest->objects.count = 0;
    rest->has_grey = false;
    if (rest->untold.count == 0)
        free_unweighed(watcher);
}

void holdings_end_piece(struct heap *heap, struct unweighed *rest) {
    list_remove(&rest->link);
    list_append(&heap->holdings.unweighed, &rest->link);
    if (!holdings_has_search(rest))
        holdings_give_up(rest->watcher);
}

struct watcher *holdings_unweighed_watcher(const struct link *link) {
    return CONTAINER_OF(link, struct unweighed, link)->watcher;
}

size_t holdings_shed(struct heap *heap, struct watcher *watcher, size_t most) {
    free_unweighed(watcher);
    size_t count = 0;
    for (int which = 0; which < HOLDINGS_TABLES; which++)
        for (; watcher->first[which] != 0 && count < most; count++)
            disown(&heap->holdings, which, watcher->first[which]);
    return count;
}

void holdings_forget(struct heap *heap, struct watcher *watcher) {
    holdings_shed(heap, watcher, SIZE_MAX);
    *watcher = (struct watcher){0};
}

void holdings_destroy(struct holdings *holdings) {
    assert(holdings->unweighed.next == NULL || list_is_empty(&holdings->unweighed));
    for (int which = 0; which < HOLDINGS_TABLES; which++) {
        struct holding_table *table = &holdings->tables[which];
        large_table_free(NULL, table->entries, table->capacity * sizeof *table->entries);
        large_table_free(NULL, table->buckets, table->bucket_capacity * sizeof *table->buckets);
    }
    free(holdings->stores);
}

/* ---- Weighing ---- */

/* Slots that a search has still to follow, and the marks that it is to give through them. */
struct stretch {
    const value *slot, *end;
    value object;
    int marks;
};

struct search {
    struct stretch *stack;
    size_t depth, capacity;
    struct stretch few[FEW_STRETCHES];
};

static bool push(struct search *search, struct stretch stretch) {
    if (UNLIKELY(search->depth == search->capacity)) {
        bool is_first = search->stack == search->few;
        struct stretch *stack =
            realloc(is_first ? NULL : search->stack, 2 * search->capacity * sizeof *stack);
        if (stack == NULL)
            return false;
        if (is_first)
            memcpy(stack, search->few, sizeof search->few);
        search->stack = stack;
        search->capacity *= 2;
    }
    search->stack[search->depth++] = stretch;
    return true;
}

/* Makes room for COUNT more in WATCHER's `unweighed`, as far as it may have any. False if refused.
 */
static bool reserve_unweighed(struct heap *heap, struct watcher *watcher, size_t count) {
    struct unweighed *rest = holdings_unweighed_of(heap, watcher);
    if (rest == NULL)
        return false;
    count = size_min(count + rest->objects.count, MOST_UNWEIGHED);
    if (count <= rest->capacity)
        return true;
    size_t capacity = size_min(2 * count, MOST_UNWEIGHED);
    value *objects = realloc(rest->objects.slots, capacity * sizeof *objects);
    if (objects == NULL)
        return false;
    rest->objects.slots = objects;
    struct bookmark *bookmarks = realloc(rest->bookmarks, capacity * sizeof *bookmarks);
    if (bookmarks == NULL)
        return false;
    rest->bookmarks = bookmarks;
    rest->capacity = capacity;
    return true;
}

static void add_unweighed(struct unweighed *rest, value object, struct bookmark bookmark) {
    assert(rest->objects.count < rest->capacity);
    rest->bookmarks[rest->objects.count] = bookmark;
    rest->objects.slots[rest->objects.count++] = object;
}

/* Notes how far SEARCH has come in each object that it has begun. False if refused memory, or if
 * there is nobody to keep waiting. */
static bool put_off(struct heap *heap, struct watcher *watcher, const struct search *search,
                    enum crossing crossing) {
    if (!heap_slices_surveys(heap, 0) || !reserve_unweighed(heap, watcher, search->depth))
        return false;
    struct unweighed *rest = watcher->unweighed;
    struct place place = {0};
    for (const struct stretch *at = search->stack; at != search->stack + search->depth; at++) {
        value *address = value_address(at->object);
        if (rest->objects.count < rest->capacity) {
            size_t slot = (size_t)(at->slot - trace_strong_slots(address).first);
            add_unweighed(rest, at->object, (struct bookmark){slot, crossing});
            continue;
        }
        mark(heap, watcher, &place, address, GREY | WATCHED);
        if (!rest->has_grey || crossing == CROSSING_IN)
            rest->grey_crossing = crossing;
        rest->has_grey = true;
    }
    return true;
}

/* Fills half of REST with grey objects, or as much as there are. A mark does not keep its object.
 */
static void take_grey(struct heap *heap, struct unweighed *rest) {
    for (int which = 0; which < HOLDINGS_TABLES; which++) {
        struct holding *entries = heap->holdings.tables[which].entries;
        for (uint32_t i = rest->watcher->first[which]; i != 0; i = entries[i].next_of_watcher) {
            for (uint64_t *grey = &entries[i].grey; *grey != 0; *grey &= *grey - 1) {
                if (rest->objects.count == MOST_UNWEIGHED / 2)
                    return;
                const value *address = object_at(entries[i].chunk, *grey);
                enum tag tag = is_header(address[0]) ? type_tag(header_type(address[0])) : TAG_PAIR;
                value object = weak_read(heap, (value)address + tag);
                if (object != VALUE_ABSENT)
                    add_unweighed(rest, object, (struct bookmark){0, rest->grey_crossing});
            }
        }
    }
    rest->has_grey = false;
}

static __attribute__((noinline)) size_t search_from(struct heap *heap,
                                                    const struct weighing *weighing,
                                                    enum crossing crossing, struct stretch start) {
    struct search search;
    search.stack = search.few;
    search.capacity = FEW_STRETCHES;
    search.depth = 1;
    search.few[0] = start;
    struct place place = {0};
    size_t bytes = 0, budget_bytes = weighing->budget_bytes;
    size_t work_end = weighing->may_put_off
                          ? size_max(PIECE_WORK, heap->stepless_work + 4 * SLOT_WORK)
                          : SIZE_MAX;
    while (search.depth != 0 && bytes <= budget_bytes) {
        if (UNLIKELY((heap->stepless_work += SLOT_WORK) > work_end)) {
            if (put_off(heap, weighing->watcher, &search, crossing))
                break;
            work_end = SIZE_MAX;
        }
        struct stretch *top = &search.stack[search.depth - 1];
        value v = *top->slot++;
        int marks = top->marks;
        if (top->slot == top->end)
            search.depth--;
        if (!is_pointer(v) || v == weighing->known || collector_in_image(heap->collector, v))
            continue;
        value *address = area_or_object(heap, value_address(v));
        bool is_pinned = word_is_pinned_header(address[0]);
        if (is_pinned && span_of_pinned(address)->is_boundary)
            continue;
        /* No store makes bytes reach anything, and a watch would keep its entry for every audit. */
        if (has_type(v, TYPE_BYTEVECTOR) && address == value_address(v) && (marks &= COUNTED) == 0)
            continue;
        bool is_entered = crossing == CROSSING_IN || !has_tag(v, TAG_CLOSURE);
        marks = mark(heap, weighing->watcher, &place, address, is_entered ? marks : WATCHED);
        if (marks <= 0) {
            bytes = marks == 0 ? bytes : budget_bytes + 1;
            continue;
        }
        if ((marks & COUNTED) != 0)
            bytes += is_pinned ? span_of_pinned(address)->bytes : object_bytes(address);
        struct slots slots = trace_strong_slots(address);
        value object = address == value_address(v) ? v : object_value(address);
        if (slots.count != 0 && is_entered &&
            !push(&search, (struct stretch){slots.first, slots.first + slots.count, object, marks}))
            bytes = budget_bytes + 1;
    }
    if (search.stack != search.few)
        free(search.stack);
    return bytes;
}

size_t holdings_weigh_more(struct heap *heap, const struct weighing *weighing) {
    struct unweighed *rest = weighing->watcher->unweighed;
    size_t bytes = 0;
    heap->stepless_work = 0;
    if (rest->objects.count == 0 && rest->has_grey)
        take_grey(heap, rest);
    while (rest->objects.count != 0 && heap->stepless_work < PIECE_WORK &&
           bytes <= weighing->budget_bytes) {
        value object = rest->objects.slots[--rest->objects.count];
        struct bookmark bookmark = rest->bookmarks[rest->objects.count];
        struct slots slots = trace_strong_slots(value_address(object));
        heap->stepless_work += SLOT_WORK;
        if (bookmark.slot < slots.count)
            bytes +=
                search_from(heap, weighing, bookmark.crossing,
                            (struct stretch){slots.first + bookmark.slot, slots.first + slots.count,
                                             object, COUNTED | WATCHED});
    }
    holdings_end_piece(heap, rest);
    return bytes;
}

static inline bool is_small_leaf(value v) {
    if (!has_tag(v, TAG_OBJECT) || word_is_pinned_header(object_header(v)))
        return false;
    struct slots slots = object_slots(value_address(v));
    return (slots.count == 0 || (has_type(v, TYPE_STRING) && !is_pointer(slots.first[0]))) &&
           object_bytes(value_address(v)) <= SMALL_LEAF_BYTES;
}

/* WATCHER's entry for the chunk of ADDRESS, or NULL. */
ALWAYS_INLINE const struct holding *entry_for(const struct heap *heap,
                                              const struct watcher *watcher, const value *address) {
    const struct holding_table *table = &heap->holdings.tables[table_index(heap, address)];
    return find(table, find_head(table, chunk_of(address)), watcher);
}

size_t holdings_weigh(struct heap *heap, const struct weighing *weighing, enum crossing crossing,
                      value v) {
    assert(is_pointer(v) && weighing->budget_bytes < SIZE_MAX / 2);
    struct watcher *watcher = weighing->watcher;
    value *address = value_address(v);
    if (is_small_leaf(v))
        return crossing == CROSSING_IN ? object_bytes(address) : 0;
    const struct holding *entry = entry_for(heap, watcher, address);
    if (entry != NULL && (entry->counted & entry->watched & bit_of(address)) != 0) {
        if (has_tag(v, TAG_CLOSURE)) {
            watcher->familiar = v;
            watcher->familiar_stamp = heap->collections[COLLECT_MINOR];
        }
        return 0;
    }
    int marks = crossing == CROSSING_IN ? COUNTED | WATCHED : WATCHED;
    return search_from(heap, weighing, crossing, (struct stretch){&v, &v + 1, VALUE_FALSE, marks});
}

static bool watches(const struct heap *heap, const struct watcher *watcher, value object) {
    const value *address = value_address(object);
    const struct holding *entry = entry_for(heap, watcher, address);
    return entry != NULL && (entry->watched & bit_of(address)) != 0;
}

bool holdings_awaits_telling(const struct heap *heap, const struct watcher *watcher) {
    LIST_EACH (link, &heap->holdings.unweighed) {
        const struct kept_values *untold = &CONTAINER_OF(link, struct unweighed, link)->untold;
        for (size_t i = 0; i < untold->count; i += 2)
            if ((i == 0 || untold->slots[i] != untold->slots[i - 2]) &&
                watches(heap, watcher, untold->slots[i]))
                return true;
    }
    return false;
}

/* ---- Collections ---- */

/* Of the objects that BITS stand for, gives the copies of those that have moved ENTRY's marks. */
static void follow_moved(struct heap *heap, struct holding entry, uint64_t bits) {
    struct place place = {0};
    for (; bits != 0; bits &= bits - 1) {
        const value *address = object_at(entry.chunk, bits);
        uint64_t bit = bit_of(address);
        if (address[0] == IMMEDIATE_FORWARDED)
            mark(heap, entry.watcher, &place, (const value *)address[1],
                 ((entry.counted & bit) != 0 ? COUNTED : 0) |
                     ((entry.watched & bit) != 0 ? WATCHED : 0) |
                     ((entry.grey & bit) != 0 ? GREY : 0));
    }
}

void holdings_promote(struct heap *heap) {
    struct holding_table *table = &heap->holdings.tables[HOLDINGS_YOUNG];
    if (table->count == 0)
        return;
    heap_set_private_start(heap, heap->nursery_start);
    for (uint32_t i = 1; i <= table->count; i++)
        follow_moved(heap, table->entries[i],
                     table->entries[i].counted | table->entries[i].watched);
    shrink(table);
    unlink_all(table, HOLDINGS_YOUNG);
    clear_buckets(table);
}

bool holdings_are_crowded(const struct heap *heap, const struct span *block) {
    const struct holding_table *table = &heap->holdings.tables[HOLDINGS_TENURED];
    size_t count = 0;
    for (size_t at = 0; at < BLOCK_BYTES && block->has_holdings; at += CHUNK_BYTES) {
        const struct holding *head = find_head(table, (uintptr_t)block + at);
        for (uint32_t i = head != NULL ? (uint32_t)(head - table->entries) : 0; i != 0;
             i = table->entries[i].next_of_chunk)
            if (++count > MOST_MOVED_ENTRIES)
                return true;
    }
    return false;
}

/* Marking the copies may add entries, so none is kept by address. */
void holdings_follow(struct heap *heap, const struct span *block) {
    struct holding_table *table = &heap->holdings.tables[HOLDINGS_TENURED];
    for (size_t at = 0; at < BLOCK_BYTES && block->has_holdings; at += CHUNK_BYTES) {
        const struct holding *head = find_head(table, (uintptr_t)block + at);
        if (head == NULL)
            continue;
        uint32_t first = (uint32_t)(head - table->entries);
        for (uint32_t i = first; i != 0; i = table->entries[i].next_of_chunk)
            follow_moved(heap, table->entries[i],
                         table->entries[i].counted | table->entries[i].watched);
        while (table->entries[first].next_of_chunk != 0)
            drop_next(&heap->holdings, first);
        drop_head(&heap->holdings, first);
    }
}

/* Those of ENTRY's BITS whose objects TRACE has marked, or does not judge. */
static uint64_t standing(const struct trace *trace, const struct holding *entry, uint64_t bits) {
    if (bits == 0)
        return 0;
    if (!entry->is_pinned) {
        const value *chunk = (const value *)entry->chunk;
        return trace_judges(trace, span_of_block(chunk))
                   ? bits & block_place(trace->lane_index, chunk).bits->mark
                   : bits;
    }
    for (uint64_t rest = bits; rest != 0; rest &= rest - 1) {
        const value *address = object_at(entry->chunk, rest);
        struct span *span = span_of_pinned(address);
        if (trace_judges(trace, span) &&
            (trace->is_audit || !(span->is_lent || span->marked_bytes != 0)) &&
            !place_is_marked(pinned_place(trace->lane_index, span)))
            bits &= ~bit_of(address);
    }
    return bits;
}

/* Returns whether ENTRY has any marks left. */
static bool sweep_entry(const struct trace *trace, struct holding *entry) {
    if (trace->least_epoch == 0 && entry->watcher != NULL && !entry->watcher->keeps_counts)
        entry->counted = 0;
    uint64_t kept = standing(trace, entry, entry->counted | entry->watched);
    entry->counted &= kept;
    entry->watched &= kept;
    entry->grey &= kept;
    return kept != 0;
}

/* Programs may add entries and marks while this polls. Then the head's `watched_by_any` loses only
 * the dead. */
static void sweep_chunk(const struct trace *trace, uint32_t first) {
    struct holdings *holdings = &trace->heap->holdings;
    const struct holding_table *table = &holdings->tables[HOLDINGS_TENURED];
    uint64_t watched = 0;
    size_t count = 0;
    for (uint32_t previous = first, i; (i = table->entries[previous].next_of_chunk) != 0;) {
        if (sweep_entry(trace, &table->entries[i])) {
            watched |= table->entries[i].watched;
            previous = i;
        } else {
            drop_next(holdings, previous);
        }
        if (++count % SWEEP_BATCH == 0)
            lane_poll(trace->lane, 2 * SWEEP_BATCH);
    }
    struct holding *head = &table->entries[first];
    bool has_marks = sweep_entry(trace, head);
    head->watched_by_any =
        count < SWEEP_BATCH ? watched | head->watched : standing(trace, head, head->watched_by_any);
    if (!has_marks)
        drop_head(holdings, first);
    lane_poll(trace->lane, 2 * (1 + count % SWEEP_BATCH));
}

/* Lists the free entries from FIRST to LAST. */
static void list_free(struct lane *lane, struct holding_table *table, uint32_t first,
                      uint32_t last) {
    for (uint32_t i = first; i <= last; i++, lane_poll(lane, i % 4 == 0)) {
        if (table->entries[i].chunk == 0) {
            table->entries[i].next_in_bucket = table->first_free;
            table->first_free = i;
        }
    }
}

/* Moves the tenured entry at FROM to a free place, and returns that. Its chunk's list is for the
 * caller to mend. */
static uint32_t move_entry(struct holding_table *table, uint32_t from) {
    struct holding *entries = table->entries, entry = entries[from];
    uint32_t to = table->first_free, *link = link_to(table, from);
    table->first_free = entries[to].next_in_bucket;
    if (link != NULL)
        *link = to;
    if (entry.watcher != NULL) {
        *(entry.previous_of_watcher != 0 ? &entries[entry.previous_of_watcher].next_of_watcher
                                         : &entry.watcher->first[HOLDINGS_TENURED]) = to;
        if (entry.next_of_watcher != 0)
            entries[entry.next_of_watcher].previous_of_watcher = to;
    }
    entries[to] = entry;
    entries[from] = (struct holding){0};
    return to;
}

/* Moves the entries of the chunk whose head is at FIRST to places no higher than LAST. */
static void move_chunk(struct lane *lane, struct holding_table *table, uint32_t first,
                       uint32_t last) {
    uint32_t at = first > last && table->first_free != 0 ? move_entry(table, first) : first;
    for (uint32_t next; (next = table->entries[at].next_of_chunk) != 0; lane_poll(lane, 4)) {
        if (next > last && table->first_free != 0)
            table->entries[at].next_of_chunk = next = move_entry(table, next);
        at = next;
    }
}

/* Gives back most of a table that is nearly empty. Programs may add entries meanwhile. */
static void compact(struct lane *lane, struct holding_table *table) {
    uint32_t last = (uint32_t)size_min(table->live_count + table->live_count / 2, table->count);
    LIST_EACH (link, &lane->heap->holdings.unweighed)
        CONTAINER_OF(link, struct unweighed, link)->told = 0;
    table->first_free = 0;
    list_free(lane, table, 1, last);
    for (uint32_t i = 1; i <= table->count; i++, lane_poll(lane, i % 4 == 0))
        if (table->entries[i].is_head)
            move_chunk(lane, table, i, last);
    for (; table->count > last && table->entries[table->count].chunk == 0; lane_poll(lane, 1)) {
        if (--table->count % RELEASED_ENTRIES == 0)
            system_discard((char *)&table->entries[table->count + 1],
                           size_min(RELEASED_ENTRIES, table->capacity - table->count - 1) *
                               sizeof(struct holding));
        if (table->used.count > size_max(table->count, LEAST_ENTRIES))
            drop_bucket(table);
    }
    list_free(lane, table, last + 1, table->count);
    shrink(table);
}

void holdings_sweep(const struct trace *trace) {
    struct holding_table *table = &trace->heap->holdings.tables[HOLDINGS_TENURED];
    for (uint32_t i = 1; i <= table->count; i++, lane_poll(trace->lane, i % 4 == 0))
        if (table->entries[i].is_head)
            sweep_chunk(trace, i);
    if (table->capacity > LEAST_ENTRIES && table->live_count < table->capacity / 8)
        compact(trace->lane, table);
}

void holdings_keep_marked(const struct trace *trace, struct watcher *watcher) {
    watcher->familiar = VALUE_FALSE;
    struct holding *entries = trace->heap->holdings.tables[HOLDINGS_TENURED].entries;
    for (uint32_t i = watcher->first[HOLDINGS_TENURED]; i != 0; i = entries[i].next_of_watcher)
        entries[i].counted = standing(trace, &entries[i], entries[i].counted);
}
