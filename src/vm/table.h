/* table.h: hash tables.
 * - Entries stay in the order of their insertion, so no order depends on an address.
 * - Looking a key up does not collect, and never writes to an immutable table.
 * - Each chain runs from newer entries to older. So the entries whose keys have left the nursery
 *   can be taken out and hashed again without touching any before them.
 * - This module compares keys only by eq?. For any other equivalence the caller supplies the hash
 *   and examines the entries that have it.
 * - No call handles more than a few thousand entries. A large table is rebuilt in pieces, into a
 *   successor, and stays whole until it takes over the successor's storage. */
#ifndef TALLY_VM_TABLE_H
#define TALLY_VM_TABLE_H

#include "gc/weak.h"
#include "vm/vm.h"

enum table_kind { TABLE_EQ, TABLE_WEAK_EQ, TABLE_EQV, TABLE_EQUAL, TABLE_STRING, TABLE_CUSTOM };

#define TABLE_NO_ENTRY UINT32_MAX
#define TABLE_TOO_FAR (UINT32_MAX - 1) /* a search has passed a piece's worth of entries */

/* The entries in a piece of work. */
#define TABLE_PIECE ((uint32_t)(VM_PIECE_WORK / 8))

struct table {
    value header;
    /* A vector of each entry's key and datum, or in a weak table its ephemeron and nothing. A
     * deleted entry's key is VALUE_ABSENT. */
    value entries;
    value index;                      /* a bytevector: the buckets, the chains and the hashes */
    value equivalence, hash_function; /* as given to make-hash-table, or #f */
    value numbering;                  /* #f, or see builtins/identity.h */
    /* #f, or a pass over the entries that is under way: the successor, or a builtins/table_job.h.
     */
    value job;
    uint64_t minor_collections; /* the heap's, when the table last caught up with it */
    uint32_t progress;          /* the entries that the job has passed; or see table_warm_up */
    uint32_t first_young;       /* the first entry that is hashed by an address in the nursery */
    uint32_t unswept;           /* where the sweep for dead keys has got to, if one is under way */
    uint32_t swept_for;         /* the heap's middle collections when the latest sweep began */
    uint32_t capacity;          /* 0, or a power of two */
    uint32_t used, count;       /* entries with and without the deleted ones */
    uint32_t changes;           /* rises whenever a chain changes */
    enum table_kind kind;
    bool follows_collections; /* it has had a key that could move or die */
    bool is_crowded;          /* for the caller that supplies the hashes */
};
ASSERT_VALUE_FIELDS(TABLE_VALUE_FIELDS, offsetof(struct table, minor_collections));

static inline struct table *as_table(value v) {
    return (struct table *)(v - TAG_OBJECT);
}

/* May collect, and returns VALUE_FAILURE if refused. */
value table_new(struct heap *heap, enum table_kind kind);

/* These two are for the runtime's own tables, whose keys no guest can make collide, and from which
 * nothing is removed. */

/* VALUE_ABSENT if there is no such key. */
value table_get(struct heap *heap, value table, value key);

/* May collect. After VALUE_FAILURE the primitive may be called again: see vm_await_room. */
value table_set(struct heap *heap, value table, value key, value datum);

/* Whether some key is hashed by its address. Such a table cannot go in the image. */
bool table_depends_on_addresses(value table);

/* The number of entries. In a large weak table it includes dead keys that await a sweep. */
size_t table_count(struct heap *heap, value table);

/* Whether there can be no such keys. */
bool table_is_swept(const struct heap *heap, value table);

/* Has a sweep begin at the first entry. */
void table_restart_sweep(const struct heap *heap, value table);

/* Drops the dead keys among the next MOST entries of a sweep, starting one if need be. */
void table_sweep(struct heap *heap, value table, uint32_t most);

/* The rest works on entries by their numbers, which last until an entry is added or removed. */

/* Stands for the hash that goes with eq?. */
#define TABLE_HASH_IDENTITY 1U

/* Makes a hash for this module out of any bits. Near numbers get near buckets. */
static inline uint32_t table_hash(uint64_t bits) {
    uint64_t scattered = (bits >> 4) * 0x9e3779b97f4a7c15U;
    scattered = (scattered ^ scattered >> 32) * 0x9e3779b97f4a7c15U;
    return (uint32_t)(bits + (scattered >> 32)) << 1;
}

/* The hash that TABLE_HASH_IDENTITY stands for, until the next minor collection. */
uint32_t table_identity_hash(const struct heap *heap, value key);

/* The entry that was added with TABLE_HASH_IDENTITY and KEY; TABLE_NO_ENTRY; or TABLE_TOO_FAR. */
uint32_t table_find(struct heap *heap, value table, value key);

/* A walk along a chain. It may go on later, with `probes` at 0, if `changes` is still the same. */
struct table_search {
    uint32_t hash;
    uint32_t passed; /* the latest entry that it met: at first, TABLE_NO_ENTRY */
    uint32_t probes;
};

/* The next entry that has the hash; TABLE_NO_ENTRY; or TABLE_TOO_FAR. */
uint32_t table_next(struct heap *heap, value table, struct table_search *search);

/* Only the next three read an ephemeron. */

/* A key to compare or to hash, which must not be kept or handed out. VALUE_ABSENT if the entry is
 * deleted or dead. */
static inline value table_peek_key(const struct table *table, uint32_t entry) {
    value key = as_vector(table->entries)->items[2 * (size_t)entry];
    return table->kind == TABLE_WEAK_EQ && key != VALUE_ABSENT ? as_ephemeron(key)->key : key;
}

/* The same, to hand out. */
static inline value table_key(struct heap *heap, value table, uint32_t entry) {
    value key = table_peek_key(as_table(table), entry);
    return as_table(table)->kind == TABLE_WEAK_EQ ? weak_read(heap, key) : key;
}

/* The datum, to hand out, of an entry whose key is in hand. */
static inline value table_datum(value table, uint32_t entry) {
    const value *slots = as_vector(as_table(table)->entries)->items + 2 * (size_t)entry;
    return as_table(table)->kind == TABLE_WEAK_EQ ? as_ephemeron(slots[0])->datum : slots[1];
}

/* Whoever changes a table first finishes its job. Then, to add an entry to one that is full or to
 * remove one from one that is sparse, they rebuild it and look again. */

static inline bool table_is_full(value table) {
    return as_table(table)->used >= as_table(table)->capacity;
}

static inline bool table_is_sparse(value table) {
    return as_table(table)->capacity >= 64 &&
           as_table(table)->count <= as_table(table)->capacity / 8;
}

/* Gives TABLE storage for its live entries and half as many again. For a large table, that becomes
 * its job. Fails as table_set does. */
value table_rebuild(struct heap *heap, value table);

/* Does a piece of that job. */
void table_migrate(struct heap *heap, value table);

/* Changes ENTRY's datum or, given TABLE_NO_ENTRY, adds KEY with HASH. May collect, and returns
 * VALUE_FAILURE if refused. */
value table_put(struct heap *heap, value table, uint32_t entry, value key, value datum,
                uint32_t hash);

/* BEFORE is an entry that comes a little before ENTRY in its chain, or else TABLE_NO_ENTRY. */
void table_remove(struct heap *heap, value table, uint32_t entry, uint32_t before);

/* Gives ENTRY, which was added with a table_hash and is near the start of its chain, another. Does
 * nothing if its place in the new chain is too far along. */
void table_change_hash(value table, uint32_t entry, uint32_t hash);

/* An empty table like TABLE, with room for its entries. Fails as table_set does. */
value table_new_like(struct heap *heap, value table);

/* Touches a piece of the buckets of COPY, one such, or is false if that is all done. Entries would
 * otherwise bring in a page each. */
bool table_warm_up(struct heap *heap, value copy);

/* Adds to COPY the piece of TABLE's entries from START on, and returns where that ends. Counts no
 * steps. Copies of a weak table share its ephemerons, which are never changed. */
uint32_t table_copy_piece(struct heap *heap, value copy, value table, uint32_t start);

/* ---- Copies in a shared segment or another heap, which are made word by word ---- */

/* Not if it is weak, calls a program's own procedures, or has hashed a part of a key by number. */
bool table_is_data(const struct heap *heap, value table);

/* Sets FIELDS to the values for a copy of TABLE as it is now. Only the first two, its storage, need
 * copying in turn. That may be done later, as the entries that are added meanwhile are left out. */
void table_describe(const struct heap *heap, value table, value fields[TABLE_VALUE_FIELDS]);

/* For a COPY in C memory that has those, and the table's other words: empties it until
 * table_reindex. */
void table_detach(struct table *copy);

/* Goes on making the index of such a copy, once its keys are in place, as far as *WORK allows.
 * *DONE starts as 0, and is again once this returns true. May collect, unless TABLE is shared. */
bool table_reindex(struct heap *heap, value table, size_t *done, size_t *work);

/* Where the piece of TABLE's entries from START on ends. */
static inline uint32_t table_piece_end(value table, uint32_t start) {
    uint32_t used = as_table(table)->used;
    return used - start > TABLE_PIECE ? start + TABLE_PIECE : used;
}

#endif
