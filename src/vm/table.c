#include "vm/table.h"

#include "vm/vm.h"

#define LEAST_CAPACITY 4U
#define MOST_CAPACITY (1U << 31)
#define SHRINKABLE_CAPACITY 64U

/* Set in the stored hash of a key that is hashed by its address. */
#define BY_ADDRESS 1U

/* Chance never makes a chain this long, so counting only longer walks as work keeps addresses out
 * of the count of steps. */
#define FREE_PROBES 32

/* The index is a link for each entry, and then the first entry of each bucket. */
struct chain_link {
    uint32_t hash, next;
};

static struct chain_link *links_of(const struct table *table) {
    return (struct chain_link *)as_bytevector(table->index)->bytes;
}

static uint32_t *bucket_of(const struct table *table, uint32_t hash) {
    return (uint32_t *)(links_of(table) + table->capacity) + (hash >> 1 & (table->capacity - 1));
}

static value *slots_of(const struct table *table, uint32_t entry) {
    return as_vector(table->entries)->items + 2 * (size_t)entry;
}

static inline uint32_t identity_hash(value key) {
    if (!is_pointer(key))
        return table_hash(is_char(key) ? char_value(key) : key >> FIXNUM_SHIFT);
    if (has_type(key, TYPE_SYMBOL))
        return as_symbol(key)->hash << 1;
    return table_hash(key / OBJECT_ALIGNMENT) | BY_ADDRESS;
}

static void count_probes(struct heap *heap, size_t probes) {
    if (UNLIKELY(probes > FREE_PROBES))
        vm_count_work(vm_of_heap(heap), 8 * probes);
}

/* ENTRY must be newer than every entry in the chains. */
static inline void link_entry(struct heap *heap, struct table *table, uint32_t entry, value key,
                              uint32_t hash) {
    if (hash & BY_ADDRESS)
        hash = identity_hash(key);
    if ((hash & BY_ADDRESS) || (table->kind == TABLE_WEAK_EQ && is_pointer(key)))
        for (unsigned kind = heap_generation(heap, key); kind < COLLECTION_KINDS; kind++)
            if (table->first_movable[kind] > entry)
                table->first_movable[kind] = entry;
    uint32_t *bucket = bucket_of(table, hash);
    links_of(table)[entry] = (struct chain_link){hash, *bucket};
    *bucket = entry;
}

static void rehash_from(struct heap *heap, struct table *table, uint32_t first) {
    struct chain_link *links = links_of(table);
    for (uint32_t entry = table->used; entry-- > first;)
        if (*slots_of(table, entry) != VALUE_ABSENT)
            *bucket_of(table, links[entry].hash) = links[entry].next;
    for (unsigned kind = 0; kind < COLLECTION_KINDS; kind++)
        if (table->first_movable[kind] >= first)
            table->first_movable[kind] = TABLE_NO_ENTRY;
    for (uint32_t entry = first; entry < table->used; entry++) {
        value key = table_key(object_value(table), entry);
        if (key != VALUE_ABSENT) {
            link_entry(heap, table, entry, key, links[entry].hash);
        } else if (*slots_of(table, entry) != VALUE_ABSENT) {
            *slots_of(table, entry) = VALUE_ABSENT;
            table->count--;
        }
    }
}

static void catch_up(struct heap *heap, struct table *table) {
    unsigned kind = COLLECT_FULL;
    while (kind > COLLECT_MINOR && table->collections[kind] == heap->collections[kind])
        kind--;
    if (table->first_movable[kind] != TABLE_NO_ENTRY)
        rehash_from(heap, table, table->first_movable[kind]);
    memcpy(table->collections, heap->collections, sizeof table->collections);
}

static inline bool is_behind(const struct heap *heap, const struct table *table) {
    return UNLIKELY(table->collections[COLLECT_MINOR] != heap->collections[COLLECT_MINOR]);
}

/* Writes only to a table that has movable keys, and so is not in the image. */
static inline void refresh(struct heap *heap, struct table *table) {
    if (table->first_movable[COLLECT_FULL] != TABLE_NO_ENTRY && is_behind(heap, table))
        catch_up(heap, table);
}

static void forget_entries(const struct heap *heap, struct table *table) {
    table->used = table->count = 0;
    for (unsigned kind = 0; kind < COLLECTION_KINDS; kind++) {
        table->collections[kind] = heap->collections[kind];
        table->first_movable[kind] = TABLE_NO_ENTRY;
    }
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
                            .kind = kind};
    forget_entries(heap, table);
    return object;
}

/* Gives TARGET new storage that holds the live entries of SOURCE, which may be the same table, and
 * has room for half as many again. */
static value rebuild(struct heap *heap, value target, value source) {
    size_t wanted = table_count(heap, source);
    size_t capacity = LEAST_CAPACITY;
    while (capacity < wanted + wanted / 2)
        capacity *= 2;
    ROOT(heap, target);
    ROOT(heap, source);
    size_t index_bytes = capacity * (sizeof(struct chain_link) + sizeof(uint32_t));
    value index =
        object_new(heap, TYPE_BYTEVECTOR, capacity <= MOST_CAPACITY ? index_bytes : SIZE_MAX);
    if (is_failure(index))
        return index;
    ROOT(heap, index);
    value entries = object_new(heap, TYPE_VECTOR, 2 * capacity);
    if (is_failure(entries))
        return entries;
    memset(as_bytevector(index)->bytes, 0xff, index_bytes);

    _Alignas(OBJECT_ALIGNMENT) const struct table old = *as_table(source);
    struct table *table = as_table(target);
    heap_store(heap, target, &table->entries, entries);
    heap_store(heap, target, &table->index, index);
    table->capacity = (uint32_t)capacity;
    forget_entries(heap, table);
    for (uint32_t entry = 0; entry < old.used; entry++) {
        value key = table_key(object_value(&old), entry);
        if (key == VALUE_ABSENT)
            continue;
        memcpy(slots_of(table, table->used), slots_of(&old, entry), 2 * sizeof(value));
        link_entry(heap, table, table->used++, key, links_of(&old)[entry].hash);
    }
    table->count = table->used;
    return target;
}

/* Copies of a weak table share its ephemerons, which are replaced and never changed. */
value table_copy(struct heap *heap, value table) {
    ROOT(heap, table);
    value copy = table_new(heap, as_table(table)->kind);
    if (is_failure(copy))
        return copy;
    as_table(copy)->equivalence = as_table(table)->equivalence;
    as_table(copy)->hash_function = as_table(table)->hash_function;
    as_table(copy)->numbering = as_table(table)->numbering;
    as_table(copy)->is_crowded = as_table(table)->is_crowded;
    return as_table(table)->count == 0 ? copy : rebuild(heap, copy, table);
}

size_t table_count(struct heap *heap, value table) {
    refresh(heap, as_table(table));
    return as_table(table)->count;
}

bool table_depends_on_addresses(value table) {
    const struct table *self = as_table(table);
    for (uint32_t entry = 0; entry < self->used; entry++)
        if (links_of(self)[entry].hash & BY_ADDRESS)
            return true;
    return self->first_movable[COLLECT_FULL] != TABLE_NO_ENTRY;
}

uint32_t table_find(struct heap *heap, value table, value key, uint32_t hash) {
    NO_COLLECTION(heap);
    struct table *self = as_table(table);
    if (self->count == 0)
        return TABLE_NO_ENTRY;
    refresh(heap, self);
    if (hash == TABLE_HASH_IDENTITY)
        hash = identity_hash(key);
    const struct chain_link *links = links_of(self);
    uint32_t entry = *bucket_of(self, hash);
    size_t probes = 0;
    for (; entry != TABLE_NO_ENTRY; entry = links[entry].next, probes++)
        if (links[entry].hash == hash && table_key(table, entry) == key)
            break;
    count_probes(heap, probes);
    return entry;
}

uint32_t table_next_with_hash(struct heap *heap, value table, uint32_t hash, uint32_t previous) {
    struct table *self = as_table(table);
    if (self->count == 0)
        return TABLE_NO_ENTRY;
    refresh(heap, self);
    const struct chain_link *links = links_of(self);
    uint32_t entry = previous == TABLE_NO_ENTRY ? *bucket_of(self, hash) : links[previous].next;
    size_t probes = 0;
    for (; entry != TABLE_NO_ENTRY && links[entry].hash != hash; probes++)
        entry = links[entry].next;
    count_probes(heap, probes);
    return entry;
}

static inline void unlink_entry(struct table *table, uint32_t entry) {
    struct chain_link *links = links_of(table);
    uint32_t *from = bucket_of(table, links[entry].hash);
    while (*from != entry)
        from = &links[*from].next;
    *from = links[entry].next;
}

void table_change_hash(value table, uint32_t entry, uint32_t hash) {
    struct table *self = as_table(table);
    unlink_entry(self, entry);
    struct chain_link *links = links_of(self);
    uint32_t *from = bucket_of(self, hash);
    while (*from != TABLE_NO_ENTRY && *from > entry)
        from = &links[*from].next;
    links[entry] = (struct chain_link){hash, *from};
    *from = entry;
}

value table_get(struct heap *heap, value table, value key) {
    NO_COLLECTION(heap);
    uint32_t entry = table_find(heap, table, key, TABLE_HASH_IDENTITY);
    return entry == TABLE_NO_ENTRY ? VALUE_ABSENT : table_datum(table, entry);
}

/* There must be room. STORED is KEY, or in a weak table its ephemeron. */
static void append_entry(struct heap *heap, struct table *table, value key, value stored,
                         value datum, uint32_t hash) {
    if (is_behind(heap, table))
        catch_up(heap, table);
    uint32_t entry = table->used++;
    table->count++;
    heap_store(heap, table->entries, slots_of(table, entry), stored);
    heap_store(heap, table->entries, slots_of(table, entry) + 1, datum);
    link_entry(heap, table, entry, key, hash);
}

static value put_allocating(struct heap *heap, value table, uint32_t entry, value key, value datum,
                            uint32_t hash) {
    value stored = key;
    ROOT(heap, table);
    ROOT(heap, key);
    ROOT(heap, datum);
    ROOT(heap, stored);
    if (as_table(table)->kind == TABLE_WEAK_EQ) {
        stored = ephemeron_new(heap, key, datum);
        if (is_failure(stored))
            return VALUE_FAILURE;
        datum = VALUE_FALSE;
    }
    if (entry != TABLE_NO_ENTRY) {
        heap_store(heap, as_table(table)->entries, slots_of(as_table(table), entry), stored);
        return VALUE_VOID;
    }
    bool full = as_table(table)->used == as_table(table)->capacity;
    if (full && is_failure(rebuild(heap, table, table)))
        return VALUE_FAILURE;
    append_entry(heap, as_table(table), key, stored, datum, hash);
    return VALUE_VOID;
}

value table_put(struct heap *heap, value table, uint32_t entry, value key, value datum,
                uint32_t hash) {
    struct table *self = as_table(table);
    if (self->kind == TABLE_WEAK_EQ || (entry == TABLE_NO_ENTRY && self->used == self->capacity))
        return put_allocating(heap, table, entry, key, datum, hash);
    if (entry == TABLE_NO_ENTRY)
        append_entry(heap, self, key, key, datum, hash);
    else
        heap_store(heap, self->entries, slots_of(self, entry) + 1, datum);
    return VALUE_VOID;
}

value table_set(struct heap *heap, value table, value key, value datum) {
    if (is_failure(table) || is_failure(key) || is_failure(datum))
        return VALUE_FAILURE;
    uint32_t entry = table_find(heap, table, key, TABLE_HASH_IDENTITY);
    return table_put(heap, table, entry, key, datum, TABLE_HASH_IDENTITY);
}

value table_remove(struct heap *heap, value table, uint32_t entry) {
    if (entry == TABLE_NO_ENTRY)
        return VALUE_VOID;
    struct table *self = as_table(table);
    unlink_entry(self, entry);
    slots_of(self, entry)[0] = slots_of(self, entry)[1] = VALUE_ABSENT;
    self->count--;
    bool sparse = self->capacity >= SHRINKABLE_CAPACITY && self->count < self->capacity / 8;
    return sparse && is_failure(rebuild(heap, table, table)) ? VALUE_FAILURE : VALUE_VOID;
}
