/* table.h: hash tables.
 * - Entries stay in the order of their insertion, so no order depends on an address.
 * - Looking a key up does not collect, and never writes to a table in the image.
 * - Each chain runs from newer entries to older. So the entries whose keys a collection may have
 *   moved can be taken out and hashed again without touching any before them.
 * - This module compares keys only by eq?. For any other equivalence the caller supplies the hash
 *   and examines the entries that have it. */
#ifndef TALLY_VM_TABLE_H
#define TALLY_VM_TABLE_H

#include "gc/weak.h"

enum table_kind { TABLE_EQ, TABLE_WEAK_EQ, TABLE_EQV, TABLE_EQUAL, TABLE_STRING, TABLE_CUSTOM };

#define TABLE_NO_ENTRY UINT32_MAX

struct table {
    value header;
    /* A vector of each entry's key and datum, or in a weak table its ephemeron and nothing. A
     * deleted entry's key is VALUE_ABSENT. */
    value entries;
    value index;                              /* a bytevector: the chains and the stored hashes */
    value equivalence, hash_function;         /* as given to make-hash-table, or #f */
    value numbering;                          /* #f, or see builtins/identity.h */
    uint64_t collections[COLLECTION_KINDS];   /* the heap's, when the keys were last hashed */
    uint32_t first_movable[COLLECTION_KINDS]; /* the first entry that each kind could disturb */
    uint32_t capacity;                        /* 0, or a power of two */
    uint32_t used, count;                     /* entries with and without the deleted ones */
    enum table_kind kind;
    bool is_crowded; /* for the caller that supplies the hashes */
};
ASSERT_VALUE_FIELDS(TABLE_VALUE_FIELDS, offsetof(struct table, collections));

static inline struct table *as_table(value v) {
    return (struct table *)(v - TAG_OBJECT);
}

/* These may collect, and return VALUE_FAILURE if refused. */
value table_new(struct heap *heap, enum table_kind kind);
value table_copy(struct heap *heap, value table);
value table_set(struct heap *heap, value table, value key, value datum);

/* VALUE_ABSENT if there is no such key. */
value table_get(struct heap *heap, value table, value key);

/* Whether some key is hashed by its address. Such a table cannot go in the image. */
bool table_depends_on_addresses(value table);

/* The number of entries, after dropping those whose weak keys have died. */
size_t table_count(struct heap *heap, value table);

/* The rest works on entries by their numbers, which last until an entry is added or removed. */

/* Stands for the hash that goes with eq?. */
#define TABLE_HASH_IDENTITY 1U

/* Makes a hash for this module out of any bits. Near numbers get near buckets. */
static inline uint32_t table_hash(uint64_t bits) {
    uint64_t scattered = (bits >> 4) * 0x9e3779b97f4a7c15U;
    scattered = (scattered ^ scattered >> 32) * 0x9e3779b97f4a7c15U;
    return (uint32_t)(bits + (scattered >> 32)) << 1;
}

/* The entry that was added with HASH and this very KEY, or TABLE_NO_ENTRY. */
uint32_t table_find(struct heap *heap, value table, value key, uint32_t hash);

/* The next entry that has HASH, a table_hash, after PREVIOUS. Start from TABLE_NO_ENTRY. */
uint32_t table_next_with_hash(struct heap *heap, value table, uint32_t hash, uint32_t previous);

/* Gives ENTRY, which was added with a table_hash, another. */
void table_change_hash(value table, uint32_t entry, uint32_t hash);

/* VALUE_ABSENT if the entry is deleted or dead. */
static inline value table_key(value table, uint32_t entry) {
    value key = as_vector(as_table(table)->entries)->items[2 * (size_t)entry];
    return as_table(table)->kind == TABLE_WEAK_EQ && key != VALUE_ABSENT ? as_ephemeron(key)->key
                                                                         : key;
}

static inline value table_datum(value table, uint32_t entry) {
    const value *slots = as_vector(as_table(table)->entries)->items + 2 * (size_t)entry;
    return as_table(table)->kind == TABLE_WEAK_EQ ? as_ephemeron(slots[0])->datum : slots[1];
}

/* These may collect, and return VALUE_FAILURE if refused. */

/* Changes ENTRY's datum or, given TABLE_NO_ENTRY, adds KEY with HASH. */
value table_put(struct heap *heap, value table, uint32_t entry, value key, value datum,
                uint32_t hash);

/* Given TABLE_NO_ENTRY, does nothing. A table that is mostly empty shrinks. */
value table_remove(struct heap *heap, value table, uint32_t entry);

#endif
