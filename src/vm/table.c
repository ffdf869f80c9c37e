#include "vm/table.h"

#include "system/size.h"

#define LEAST_CAPACITY 4U
#define MOST_CAPACITY (1U << 31)
#define CACHED_CAPACITY (1U << 16) /* a larger table misses the cache */

/* Set in the stored hash of a key that is hashed by its address. */
#define BY_ADDRESS 1U

/* Chance never makes a chain this long, so counting only longer walks as work keeps addresses out
 * of the count of steps. */
#define FREE_PROBES 32

/* This many entries from `first_young` on bring about a minor collection, so that no more ever need
 * hashing again at once. */
#define MOST_YOUNG_ENTRIES (4 * TABLE_PIECE)

/* Enough that a sweep ends long before the table has to grow. */
#define SWEPT_PER_ADDITION 32

/* The index is the first entry of each bucket, and then a link for each entry. Both hold an entry's
 * number plus one, so that blank memory is an empty index. */
struct chain_link {
    uint32_t hash, next;
};

static uint32_t *bucket_of(const struct table *table, uint32_t hash) {
    return (uint32_t *)as_bytevector(table->index)->bytes + (hash >> 1 & (table->capacity - 1));
}

static struct chain_link *links_of(const struct table *table) {
    return (struct chain_link *)((uint32_t *)as_bytevector(table->index)->bytes + table->capacity);
}

static value *slots_of(const struct table *table, uint32_t entry) {
    return as_vector(table->entries)->items + 2 * (size_t)entry;
}

static inline uint32_t identity_hash(const struct heap *heap, value key) {
    if (!is_pointer(key))
        return table_hash(is_char(key) ? char_value(key) : key >> FIXNUM_SHIFT);
    if (has_type(key, TYPE_SYMBOL))
        return as_symbol(key)->hash << 1;
    return table_hash(heap_identity(heap, key)) | BY_ADDRESS;
}

uint32_t table_identity_hash(const struct heap *heap, value key) {
    return identity_hash(heap, key);
}

static inline void count_probes(struct heap *heap, const struct table *table, size_t probes) {
    if (UNLIKELY(table->capacity > CACHED_CAPACITY) && table->kind != TABLE_WEAK_EQ)
        vm_count_scattered(vm_of_heap(heap), 3); /* a bucket, a link and an entry */
    if (UNLIKELY(probes > FREE_PROBES))
        vm_count_work(vm_of_heap(heap), 8 * probes);
}

/* For work on ENTRIES that collections decide, and so cannot be steps. */
static void count_upkeep(struct heap *heap, size_t entries) {
    heap->stepless_work += 64 * entries;
    vm_heed_stepless_work(vm_of_heap(heap));
}

/* That takes no steps either. Only for a weak table may collections decide where a slice ends. */
static void count_rebuilding(struct heap *heap, const struct table *table, size_t entries) {
    if (table->kind == TABLE_WEAK_EQ)
        count_upkeep(heap, entries);
    else
        vm_count_scattered(vm_of_heap(heap), entries);
}

/* ENTRY must be newer than every entry in the chains. */
static inline void link_entry(struct heap *heap, struct table *table, uint32_t entry, value key,
                              uint32_t hash) {
    if (hash & BY_ADDRESS)
        hash = identity_hash(heap, key);
    if (hash & BY_ADDRESS)
        heap_keep_identity(heap, key);
    if ((hash & BY_ADDRESS) || (table->kind == TABLE_WEAK_EQ && is_pointer(key)))
        table->follows_collections = true;
    if ((hash & BY_ADDRESS) && table->first_young == TABLE_NO_ENTRY && heap_is_young(heap, key))
        table->first_young = entry;
    uint32_t *bucket = bucket_of(table, hash);
    links_of(table)[entry] = (struct chain_link){hash, *bucket};
    *bucket = entry + 1;
}

static void rehash_from(struct heap *heap, struct table *table, uint32_t first) {
    struct chain_link *links = links_of(table);
    for (uint32_t entry = table->used; entry-- > first;) {
        uint32_t *bucket = bucket_of(table, links[entry].hash);
        if (*bucket == entry + 1)
            *bucket = links[entry].next;
    }
    table->first_young = TABLE_NO_ENTRY;
    for (uint32_t entry = first; entry < table->used; entry++) {
        value key = table_peek_key(table, entry);
        if (key != VALUE_ABSENT)
            link_entry(heap, table, entry, key, links[entry].hash);
    }
    table->changes++;
    count_upkeep(heap, table->used - first);
}

static uint32_t middle_collections(const struct heap *heap) {
    return (uint32_t)heap->collections[COLLECT_MIDDLE];
}

bool table_is_swept(const struct heap *heap, value table) {
    const struct table *self = as_table(table);
    return self->kind != TABLE_WEAK_EQ || !self->follows_collections ||
           (self->unswept == TABLE_NO_ENTRY && self->swept_for == middle_collections(heap));
}

void table_restart_sweep(const struct heap *heap, value table) {
    as_table(table)->unswept = 0;
    as_table(table)->swept_for = middle_collections(heap);
}

/* A dead entry stays in its chain, where it matches nothing, until the table is rebuilt. */
void table_sweep(struct heap *heap, value table, uint32_t most) {
    struct table *self = as_table(table);
    if (table_is_swept(heap, table))
        return;
    if (self->unswept == TABLE_NO_ENTRY)
        table_restart_sweep(heap, table);
    uint32_t start = self->unswept, end = self->used - start > most ? start + most : self->used;
    for (uint32_t entry = start; entry < end; entry++)
        if (*slots_of(self, entry) != VALUE_ABSENT && table_peek_key(self, entry) == VALUE_ABSENT) {
            heap_store(heap, self->entries, slots_of(self, entry), VALUE_ABSENT);
            self->count--;
        }
    self->unswept = end < self->used ? end : TABLE_NO_ENTRY;
    count_upkeep(heap, end - start);
}

static void catch_up(struct heap *heap, struct table *table) {
    if (table->first_young != TABLE_NO_ENTRY)
        rehash_from(heap, table, table->first_young);
    table_sweep(heap, object_value(table), TABLE_PIECE);
    table->minor_collections = heap->collections[COLLECT_MINOR];
}

static inline bool is_behind(const struct heap *heap, const struct table *table) {
    return UNLIKELY(table->minor_collections != heap->collections[COLLECT_MINOR]);
}

/* An immutable table does not follow collections, and so is not written to. */
static inline void refresh(struct heap *heap, struct table *table) {
    if (table->follows_collections && is_behind(heap, table))
        catch_up(heap, table);
}

static void forget_entries(const struct heap *heap, struct table *table) {
    table->used = table->count = 0;
    table->first_young = table->unswept = TABLE_NO_ENTRY;
    table->follows_collections = false;
    table->minor_collections = heap->collections[COLLECT_MINOR];
    table->swept_for = middle_collections(heap);
}

value table_new(struct heap *heap, enum table_kind kind) {
    value object =
        object_new(heap, TYPE_TABLE, object_length_for(TYPE_TABLE, sizeof(struct table)));
    if (is_failure(object))
        return object;
    struct table *table = as_table(object);
    *table = (struct table){.header = table->header,
                            .entries = VALUE_FALSE,
                            .index = VALUE_FALSE,
                            .equivalence = VALUE_FALSE,
                            .hash_function = VALUE_FALSE,
                            .numbering = VALUE_FALSE,
                            .job = VALUE_FALSE,
                            .kind = kind};
    forget_entries(heap, table);
    return object;
}

size_t table_count(struct heap *heap, value table) {
    refresh(heap, as_table(table));
    return as_table(table)->count;
}

/* The entries that table_set may add to a table of SIZE while it is being rebuilt. */
static size_t additions_in_rebuilding(size_t size) {
    return size > TABLE_PIECE ? 2 * (size / TABLE_PIECE) : 0;
}

struct storage {
    value entries, index;
    size_t capacity;
};

/* Makes empty STORAGE, which is rooted, for TABLE's live entries and half as many again. */
static bool allocate_storage(struct heap *heap, value table, struct storage *storage) {
    size_t wanted = table_count(heap, table) + additions_in_rebuilding(as_table(table)->used);
    size_t capacity = LEAST_CAPACITY;
    while (capacity < wanted + wanted / 2)
        capacity *= 2;
    if (capacity > MOST_CAPACITY)
        return false;
    size_t room = capacity + additions_in_rebuilding(capacity);
    size_t bucket_bytes = capacity * sizeof(uint32_t);
    size_t index_bytes = bucket_bytes + room * sizeof(struct chain_link);
    bool is_large = capacity > 2 * TABLE_PIECE;
    if (is_large && !vm_await_room(vm_of_heap(heap), index_bytes + 2 * room * sizeof(value)))
        return false;
    value (*allocate)(struct heap *, enum type, size_t) =
        is_large ? heap_allocate_blank : object_new;
    value index = allocate(heap, TYPE_BYTEVECTOR, index_bytes);
    if (is_failure(index))
        return false;
    if (!is_large)
        memset(as_bytevector(index)->bytes, 0, bucket_bytes);
    storage->index = index;
    value entries = allocate(heap, TYPE_VECTOR, 2 * room);
    if (is_failure(entries))
        return false;
    storage->entries = entries;
    storage->capacity = capacity;
    return true;
}

static void take_storage(struct heap *heap, struct table *table, const struct storage *storage) {
    heap_store(heap, object_value(table), &table->entries, storage->entries);
    heap_store(heap, object_value(table), &table->index, storage->index);
    table->capacity = (uint32_t)storage->capacity;
    table->changes++;
    forget_entries(heap, table);
}

value table_new_like(struct heap *heap, value table) {
    ROOT(heap, table);
    struct storage storage = {VALUE_FALSE, VALUE_FALSE, 0};
    ROOT_SLOTS(heap, storage_root, &storage.entries, 2);
    if (as_table(table)->used > 0 && !allocate_storage(heap, table, &storage))
        return VALUE_FAILURE;
    value copy = table_new(heap, as_table(table)->kind);
    if (is_failure(copy))
        return copy;
    as_table(copy)->equivalence = as_table(table)->equivalence;
    as_table(copy)->hash_function = as_table(table)->hash_function;
    as_table(copy)->numbering = as_table(table)->numbering;
    as_table(copy)->is_crowded = as_table(table)->is_crowded;
    take_storage(heap, as_table(copy), &storage);
    return copy;
}

/* There must be room. STORED is KEY, or in a weak table its ephemeron. */
static inline void append_entry(struct heap *heap, struct table *table, value key, value stored,
                                value datum, uint32_t hash) {
    uint32_t entry = table->used++;
    table->count++;
    value entries = table->entries, *slots = slots_of(table, entry);
    heap_store(heap, entries, slots, stored);
    heap_store(heap, entries, slots + 1, datum);
    link_entry(heap, table, entry, key, hash);
}

static void append_entries(struct heap *heap, struct table *table, const struct table *source,
                           uint32_t start, uint32_t end) {
    for (uint32_t entry = start; entry < end; entry++) {
        value key = table_peek_key(source, entry);
        const value *slots = slots_of(source, entry);
        if (key != VALUE_ABSENT)
            append_entry(heap, table, key, slots[0], slots[1], links_of(source)[entry].hash);
    }
    count_rebuilding(heap, table, end - start);
}

bool table_warm_up(struct heap *heap, value copy) {
    enum { BUCKETS = 16 * TABLE_PIECE };
    struct table *self = as_table(copy);
    if (self->capacity - self->progress < BUCKETS)
        return false;
    memset(bucket_of(self, self->progress << 1), 0, BUCKETS * sizeof(uint32_t));
    self->progress += BUCKETS;
    count_rebuilding(heap, self, TABLE_PIECE);
    return true;
}

uint32_t table_copy_piece(struct heap *heap, value copy, value table, uint32_t start) {
    if (is_behind(heap, as_table(copy)))
        catch_up(heap, as_table(copy));
    uint32_t end = table_piece_end(table, start);
    append_entries(heap, as_table(copy), as_table(table), start, end);
    return end;
}

value table_rebuild(struct heap *heap, value table) {
    ROOT(heap, table);
    assert(as_table(table)->job == VALUE_FALSE);
    if (as_table(table)->used > TABLE_PIECE) {
        value successor = table_new_like(heap, table);
        if (is_failure(successor))
            return successor;
        heap_store(heap, table, &as_table(table)->job, successor);
        as_table(table)->progress = 0;
        return VALUE_VOID;
    }
    struct storage storage = {VALUE_FALSE, VALUE_FALSE, 0};
    ROOT_SLOTS(heap, storage_root, &storage.entries, 2);
    if (!allocate_storage(heap, table, &storage))
        return VALUE_FAILURE;
    const struct table old = *as_table(table);
    take_storage(heap, as_table(table), &storage);
    append_entries(heap, as_table(table), &old, 0, old.used);
    return VALUE_VOID;
}

void table_migrate(struct heap *heap, value table) {
    struct table *self = as_table(table);
    if (table_warm_up(heap, self->job))
        return;
    self->progress = table_copy_piece(heap, self->job, table, self->progress);
    if (self->progress < self->used)
        return;
    const struct table *successor = as_table(self->job);
    heap_store(heap, table, &self->entries, successor->entries);
    heap_store(heap, table, &self->index, successor->index);
    heap_store(heap, table, &self->job, VALUE_FALSE);
    uint32_t changes = self->changes + 1;
    memcpy(&self->minor_collections, &successor->minor_collections,
           sizeof *self - offsetof(struct table, minor_collections));
    self->changes = changes;
}

bool table_depends_on_addresses(value table) {
    const struct table *self = as_table(table);
    for (uint32_t entry = 0; entry < self->used; entry++)
        if (links_of(self)[entry].hash & BY_ADDRESS)
            return true;
    return self->follows_collections;
}

static bool is_built_in(const struct heap *heap, value procedure) {
    return is_pointer(procedure) && heap_in_image(heap, procedure);
}

bool table_is_data(const struct heap *heap, value table) {
    const struct table *self = as_table(table);
    return self->kind == TABLE_CUSTOM
               ? is_built_in(heap, self->equivalence) && is_built_in(heap, self->hash_function)
               : self->kind != TABLE_WEAK_EQ && self->numbering == VALUE_FALSE;
}

/* The last two fields carry its shape as far as table_detach. */
void table_describe(const struct heap *heap, value table, value fields[TABLE_VALUE_FIELDS]) {
    const struct table *self = as_table(table);
    struct table copy = {
        .entries = self->entries,
        .index = self->index,
        .equivalence = self->equivalence,
        .hash_function = is_built_in(heap, self->hash_function) ? self->hash_function : VALUE_FALSE,
        .numbering = fixnum_of(self->capacity),
        .job = fixnum_of(self->used)};
    memcpy(fields, (const value *)&copy + 1, TABLE_VALUE_FIELDS * sizeof(value));
}

void table_detach(struct table *copy) {
    copy->capacity = (uint32_t)fixnum_value(copy->numbering);
    copy->progress = (uint32_t)fixnum_value(copy->job);
    copy->numbering = copy->job = VALUE_FALSE;
    copy->used = copy->count = 0;
    copy->first_young = copy->unswept = TABLE_NO_ENTRY;
    copy->follows_collections = false;
}

/* *DONE counts the buckets that have been emptied, and `progress` is the entries to come in all. */
bool table_reindex(struct heap *heap, value table, size_t *done, size_t *work) {
    enum { BUCKETS_PER_UNIT = 2, ENTRY_WORK = 8 };
    struct table *self = as_table(table);
    size_t buckets =
        size_min(self->capacity - *done, size_min(*work, MOST_CAPACITY) * BUCKETS_PER_UNIT);
    if (buckets > 0)
        memset(bucket_of(self, (uint32_t)*done << 1), 0, buckets * sizeof(uint32_t));
    *done += buckets;
    *work -= buckets / BUCKETS_PER_UNIT;
    if (is_behind(heap, self))
        catch_up(heap, self);
    for (; *work >= ENTRY_WORK && self->used < self->progress; *work -= ENTRY_WORK) {
        uint32_t entry = self->used++;
        value key = table_peek_key(self, entry);
        if (key != VALUE_ABSENT) {
            self->count++;
            link_entry(heap, self, entry, key, links_of(self)[entry].hash);
        }
    }
    self->follows_collections &= !object_is_immutable(table);
    bool is_done = *done == self->capacity && self->used == self->progress;
    if (is_done)
        *done = 0;
    if (self->first_young != TABLE_NO_ENTRY && self->used - self->first_young >= MOST_YOUNG_ENTRIES)
        heap_collect_governed(heap, COLLECT_MINOR);
    return is_done;
}

uint32_t table_find(struct heap *heap, value table, value key) {
    NO_COLLECTION(heap);
    struct table *self = as_table(table);
    if (self->count == 0)
        return TABLE_NO_ENTRY;
    refresh(heap, self);
    uint32_t hash = identity_hash(heap, key), entry = *bucket_of(self, hash) - 1, probes = 0;
    const struct chain_link *links = links_of(self);
    for (; entry != TABLE_NO_ENTRY; entry = links[entry].next - 1) {
        if (links[entry].hash == hash && table_peek_key(self, entry) == key)
            break;
        if (UNLIKELY(++probes == TABLE_PIECE)) {
            entry = TABLE_TOO_FAR;
            break;
        }
    }
    count_probes(heap, self, probes);
    return entry;
}

uint32_t table_next(struct heap *heap, value table, struct table_search *search) {
    struct table *self = as_table(table);
    if (self->count == 0)
        return TABLE_NO_ENTRY;
    refresh(heap, self);
    const struct chain_link *links = links_of(self);
    uint32_t entry = search->passed == TABLE_NO_ENTRY ? *bucket_of(self, search->hash) - 1
                                                      : links[search->passed].next - 1;
    uint32_t probes = search->probes;
    for (; entry != TABLE_NO_ENTRY; entry = links[entry].next - 1) {
        if (UNLIKELY(probes == TABLE_PIECE)) {
            entry = TABLE_TOO_FAR;
            break;
        }
        probes++;
        search->passed = entry;
        if (links[entry].hash == search->hash)
            break;
    }
    count_probes(heap, self, probes - search->probes);
    search->probes = probes;
    return entry;
}

value table_get(struct heap *heap, value table, value key) {
    NO_COLLECTION(heap);
    uint32_t entry = table_find(heap, table, key);
    return entry >= TABLE_TOO_FAR ? VALUE_ABSENT : table_datum(table, entry);
}

/* May collect. */
static inline void add_entry(struct heap *heap, struct table *table, value key, value stored,
                             value datum, uint32_t hash) {
    if (is_behind(heap, table))
        catch_up(heap, table);
    append_entry(heap, table, key, stored, datum, hash);
    table->changes++;
    if (table->first_young != TABLE_NO_ENTRY &&
        UNLIKELY(table->used - table->first_young == MOST_YOUNG_ENTRIES))
        heap_collect_governed(heap, COLLECT_MINOR);
}

static value put_weakly(struct heap *heap, value table, uint32_t entry, value key, value datum) {
    ROOT(heap, table);
    ROOT(heap, key);
    value ephemeron = ephemeron_new(heap, key, datum);
    if (is_failure(ephemeron))
        return ephemeron;
    struct table *self = as_table(table);
    if (entry != TABLE_NO_ENTRY) {
        heap_store(heap, self->entries, slots_of(self, entry), ephemeron);
        return VALUE_VOID;
    }
    if (self->unswept != TABLE_NO_ENTRY)
        table_sweep(heap, table, SWEPT_PER_ADDITION);
    add_entry(heap, self, key, ephemeron, VALUE_FALSE, TABLE_HASH_IDENTITY);
    return VALUE_VOID;
}

value table_put(struct heap *heap, value table, uint32_t entry, value key, value datum,
                uint32_t hash) {
    struct table *self = as_table(table);
    if (self->kind == TABLE_WEAK_EQ)
        return put_weakly(heap, table, entry, key, datum);
    if (entry == TABLE_NO_ENTRY)
        add_entry(heap, self, key, key, datum, hash);
    else
        heap_store(heap, self->entries, slots_of(self, entry) + 1, datum);
    return VALUE_VOID;
}

/* This cannot wait for a rebuilding to end. It does a piece, and then changes both tables. */
value table_set(struct heap *heap, value table, value key, value datum) {
    if (is_failure(table) || is_failure(key) || is_failure(datum))
        return VALUE_FAILURE;
    ROOT(heap, table);
    ROOT(heap, key);
    ROOT(heap, datum);
    if (as_table(table)->job != VALUE_FALSE)
        table_migrate(heap, table);
    uint32_t entry = table_find(heap, table, key);
    assert(entry != TABLE_TOO_FAR);
    value outcome = VALUE_VOID, successor = as_table(table)->job;
    if (successor != VALUE_FALSE && entry < as_table(table)->progress)
        outcome = table_set(heap, successor, key, datum);
    else if (successor == VALUE_FALSE && entry == TABLE_NO_ENTRY && table_is_full(table))
        outcome = table_rebuild(heap, table);
    return is_failure(outcome) ? outcome
                               : table_put(heap, table, entry, key, datum, TABLE_HASH_IDENTITY);
}

static inline void unlink_entry(struct table *table, uint32_t entry, uint32_t before) {
    struct chain_link *links = links_of(table);
    uint32_t *from =
        before == TABLE_NO_ENTRY ? bucket_of(table, links[entry].hash) : &links[before].next;
    while (*from != entry + 1)
        from = &links[*from - 1].next;
    *from = links[entry].next;
    table->changes++;
}

void table_remove(struct heap *heap, value table, uint32_t entry, uint32_t before) {
    struct table *self = as_table(table);
    unlink_entry(self, entry, before);
    heap_store(heap, self->entries, slots_of(self, entry), VALUE_ABSENT);
    heap_store(heap, self->entries, slots_of(self, entry) + 1, VALUE_ABSENT);
    self->count--;
}

void table_change_hash(value table, uint32_t entry, uint32_t hash) {
    struct table *self = as_table(table);
    struct chain_link *links = links_of(self);
    uint32_t *from = bucket_of(self, hash);
    for (uint32_t probes = 0; *from > entry + 1; from = &links[*from - 1].next)
        if (++probes == TABLE_PIECE)
            return;
    unlink_entry(self, entry, TABLE_NO_ENTRY);
    links[entry] = (struct chain_link){hash, *from};
    *from = entry + 1;
}
