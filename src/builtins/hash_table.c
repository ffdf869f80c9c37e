/* hash_table.c: SRFI 69's tables, over vm/table.h.
 * - A key is looked up here unless the table has an equivalence of its own or the comparison runs
 *   out of fuel. Then kernel/hash-tables.scm picks the stored key that matches, and names its entry
 *   by that key and its hash. It starts again if a change to the table has made its choice stale.
 * - Keys get the quick hash, which is cheap however large they are, until several have the same
 *   one. The table is then crowded, and keys get the thorough hash. Earlier entries change over
 *   when a key with their quick hash is sought.
 * - Each change to a table is made whole by one primitive. */
#include "builtins/arguments.h"
#include "builtins/equivalence.h"
#include "builtins/hash.h"
#include "builtins/identity.h"
#include "builtins/list.h"
#include "vm/table.h"

#define EXPECT_TABLE(v) EXPECT(has_type(v, TYPE_TABLE), "a hash table", v)

/* This many keys with one quick hash make a table crowded when another is added. */
#define CROWD 3

struct place {
    uint32_t entry; /* TABLE_NO_ENTRY if the key is not there */
    uint32_t hash;
};

static inline bool compares_by_identity(value table, value key) {
    switch (as_table(table)->kind) {
    case TABLE_EQ:
    case TABLE_WEAK_EQ:
        return true;
    case TABLE_EQV:
        return eqv_is_identity(key);
    case TABLE_EQUAL:
        return equal_is_identity(key);
    default:
        return false;
    }
}

static size_t count_with_hash(struct heap *heap, value table, uint32_t hash) {
    size_t count = 0;
    uint32_t entry = TABLE_NO_ENTRY;
    while ((entry = table_next_with_hash(heap, table, hash, entry)) != TABLE_NO_ENTRY)
        count++;
    return count;
}

/* Gives the thorough hash to the entries that have HASH in the root TABLE. May collect. */
static bool thin_out(struct vm *vm, const value *table, value numbering, uint32_t hash) {
    uint32_t kept = TABLE_NO_ENTRY, entry;
    while ((entry = table_next_with_hash(&vm->heap, *table, hash, kept)) != TABLE_NO_ENTRY) {
        uint64_t bits;
        if (!hash_thoroughly(vm, numbering, table_key(*table, entry), &bits))
            return false;
        if (table_hash(bits) == hash)
            kept = entry;
        else
            table_change_hash(*table, entry, table_hash(bits));
    }
    return true;
}

/* The rest take ARGS that start with a table and a key. Finding the key's hash may collect, and is
 * false if refused memory. */
static inline bool find_hash(struct vm *vm, const value *args, bool may_add, uint32_t *hash) {
    struct quick_hash quick = hash_quickly(vm, args[1]);
    *hash = table_hash(quick.bits);
    if (LIKELY(quick.is_thorough))
        return true;
    if (may_add && count_with_hash(&vm->heap, args[0], *hash) >= CROWD)
        as_table(args[0])->is_crowded = true;
    if (!as_table(args[0])->is_crowded)
        return true;
    uint64_t bits;
    value numbering = identity_numbering_of(vm, args);
    ROOT(&vm->heap, numbering);
    if (is_failure(numbering) || !thin_out(vm, args, numbering, *hash) ||
        !hash_thoroughly(vm, numbering, args[1], &bits))
        return false;
    *hash = table_hash(bits);
    return true;
}

enum search { SEARCH_DONE, SEARCH_FOR_SCHEME, SEARCH_REFUSED };

static enum search locate_by_contents(struct vm *vm, const value *args, bool may_add,
                                      struct place *place) {
    enum table_kind kind = as_table(args[0])->kind;
    if (kind == TABLE_CUSTOM || (kind == TABLE_STRING && !has_type(args[1], TYPE_STRING)))
        return SEARCH_FOR_SCHEME;
    if (!find_hash(vm, args, may_add, &place->hash))
        return SEARCH_REFUSED;
    value table = args[0], key = args[1];
    int64_t fuel = EQUIVALENCE_FUEL;
    for (place->entry = TABLE_NO_ENTRY;; vm_count_work(vm, 8)) {
        place->entry = table_next_with_hash(&vm->heap, table, place->hash, place->entry);
        if (place->entry == TABLE_NO_ENTRY)
            return SEARCH_DONE;
        enum equality equality = equal_compare(vm, key, table_key(table, place->entry), &fuel);
        if (equality != EQUALITY_DIFFERENT)
            return equality == EQUALITY_SAME ? SEARCH_DONE : SEARCH_FOR_SCHEME;
    }
}

static inline enum search locate(struct vm *vm, const value *args, bool may_add,
                                 struct place *place) {
    if (!compares_by_identity(args[0], args[1]))
        return locate_by_contents(vm, args, may_add, place);
    *place = (struct place){table_find(&vm->heap, args[0], args[1], TABLE_HASH_IDENTITY),
                            TABLE_HASH_IDENTITY};
    return SEARCH_DONE;
}

static value give_up(struct vm *vm, enum search search, enum hook hook, const value *args,
                     size_t count) {
    if (search == SEARCH_REFUSED)
        return VALUE_FAILURE;
    if (as_table(args[0])->kind == TABLE_STRING)
        EXPECT_STRING(args[1]);
    return vm_tail_call(vm, vm_hook(vm, hook), args, count);
}

static value table_with(struct vm *vm, enum table_kind kind, const value *procedures) {
    value table = table_new(&vm->heap, kind);
    if (!is_failure(table)) {
        as_table(table)->equivalence = procedures[0];
        as_table(table)->hash_function = procedures[1];
    }
    return table;
}

PRIMITIVE(prim_make_hash_table, "%make-hash-table", ARITY(3, 3), CAP_NONE,
          "(%make-hash-table kind same? hash) An empty table. KIND is eq, weak, eqv, equal, string "
          "or custom.") {
    static const char *const names[] = {[TABLE_EQ] = "eq",
                                        [TABLE_WEAK_EQ] = "weak",
                                        [TABLE_EQV] = "eqv",
                                        [TABLE_EQUAL] = "equal",
                                        [TABLE_STRING] = "string"};
    enum table_kind kind = TABLE_EQ;
    while (kind < TABLE_CUSTOM && strcmp(names[kind], as_symbol(args[0])->name) != 0)
        kind++;
    return table_with(vm, kind, args + 1);
}

PRIMITIVE(prim_make_weak_hash_table, "make-weak-hash-table", ARITY(0, 0), CAP_NONE,
          "(make-weak-hash-table) An eq? table that keeps each entry only while something else "
          "keeps its key.") {
    return table_new(&vm->heap, TABLE_WEAK_EQ);
}

PRIMITIVE(prim_is_hash_table, "hash-table?", ARITY(1, 1), CAP_NONE,
          "(hash-table? object) Whether OBJECT is a hash table.") {
    return boolean_of(has_type(args[0], TYPE_TABLE));
}

PRIMITIVE(prim_hash_table_equivalence, "%hash-table-equivalence-function", ARITY(1, 1), CAP_NONE,
          "(%hash-table-equivalence-function table) What TABLE was made with, or #f.") {
    EXPECT_TABLE(args[0]);
    return as_table(args[0])->equivalence;
}

PRIMITIVE(prim_hash_table_hash, "%hash-table-hash-function", ARITY(1, 1), CAP_NONE,
          "(%hash-table-hash-function table) What TABLE was made with, or #f.") {
    EXPECT_TABLE(args[0]);
    return as_table(args[0])->hash_function;
}

PRIMITIVE(prim_hash_table_size, "hash-table-size", ARITY(1, 1), CAP_NONE,
          "(hash-table-size table) The number of keys in TABLE.") {
    EXPECT_TABLE(args[0]);
    return fixnum_of((int64_t)table_count(&vm->heap, args[0]));
}

PRIMITIVE(prim_hash_table_ref, "hash-table-ref", TAIL_ARITY(2, 4), CAP_NONE,
          "(hash-table-ref table key [fail succeed]) The value for KEY, passed through SUCCEED, or "
          "else the result of calling FAIL.") {
    EXPECT_TABLE(args[0]);
    for (size_t i = 2; i < count; i++)
        EXPECT_PROCEDURE(args[i]);
    struct place place;
    enum search search = locate(vm, args, false, &place);
    if (search != SEARCH_DONE)
        return give_up(vm, search, HOOK_TABLE_REF, args, count);
    if (place.entry == TABLE_NO_ENTRY)
        return count > 2 ? vm_tail_call(vm, args[2], args, 0)
                         : error_raise(vm, ERROR_GENERAL, args[1], "no value for the key");
    value datum = table_datum(args[0], place.entry);
    return count > 3 ? vm_tail_call(vm, args[3], &datum, 1) : datum;
}

PRIMITIVE(prim_hash_table_ref_default, "hash-table-ref/default", TAIL_ARITY(3, 3), CAP_NONE,
          "(hash-table-ref/default table key default) The value for KEY, or else DEFAULT.") {
    EXPECT_TABLE(args[0]);
    struct place place;
    enum search search = locate(vm, args, false, &place);
    if (search != SEARCH_DONE)
        return give_up(vm, search, HOOK_TABLE_REF_DEFAULT, args, count);
    return place.entry == TABLE_NO_ENTRY ? args[2] : table_datum(args[0], place.entry);
}

PRIMITIVE(prim_hash_table_exists, "hash-table-exists?", TAIL_ARITY(2, 2), CAP_NONE,
          "(hash-table-exists? table key) Whether TABLE has a value for KEY.") {
    EXPECT_TABLE(args[0]);
    struct place place;
    enum search search = locate(vm, args, false, &place);
    if (search != SEARCH_DONE)
        return give_up(vm, search, HOOK_TABLE_EXISTS, args, count);
    return boolean_of(place.entry != TABLE_NO_ENTRY);
}

PRIMITIVE(prim_hash_table_set, "hash-table-set!", TAIL_ARITY(3, 3), CAP_NONE,
          "(hash-table-set! table key value) Make VALUE the value for KEY.") {
    EXPECT_TABLE(args[0]);
    EXPECT_MUTABLE(args[0]);
    struct place place;
    enum search search = locate(vm, args, true, &place);
    if (search != SEARCH_DONE)
        return give_up(vm, search, HOOK_TABLE_SET, args, count);
    return table_put(&vm->heap, args[0], place.entry, args[1], args[2], place.hash);
}

PRIMITIVE(prim_hash_table_delete, "hash-table-delete!", TAIL_ARITY(2, 2), CAP_NONE,
          "(hash-table-delete! table key) Remove KEY from TABLE, if it is there.") {
    EXPECT_TABLE(args[0]);
    EXPECT_MUTABLE(args[0]);
    struct place place;
    enum search search = locate(vm, args, false, &place);
    if (search != SEARCH_DONE)
        return give_up(vm, search, HOOK_TABLE_DELETE, args, count);
    return table_remove(&vm->heap, args[0], place.entry);
}

PRIMITIVE(prim_hash_table_copy, "hash-table-copy", ARITY(1, 2), CAP_NONE,
          "(hash-table-copy table [mutable?]) A new table like TABLE, which is always mutable.") {
    EXPECT_TABLE(args[0]);
    vm_count_work(vm, 8 * (size_t)as_table(args[0])->used);
    return table_copy(&vm->heap, args[0]);
}

enum listing { LIST_KEYS, LIST_VALUES, LIST_PAIRS };

/* A weak table may lose entries while the list is being made, so the list may start further on. */
static value list_entries(struct vm *vm, const value *table, enum listing listing) {
    EXPECT_TABLE(*table);
    struct heap *heap = &vm->heap;
    size_t room = table_count(heap, *table), pairs_each = listing == LIST_PAIRS ? 2 : 1;
    vm_count_work(vm, 4 * (size_t)as_table(*table)->used);
    value list = list_new(heap, room * pairs_each, VALUE_NULL);
    if (is_failure(list))
        return list;
    for (size_t spare = (room - table_count(heap, *table)) * pairs_each; spare > 0; spare--)
        list = cdr(list);
    value to = list;
    for (uint32_t entry = 0; entry < as_table(*table)->used; entry++) {
        value element = table_key(*table, entry);
        if (element == VALUE_ABSENT)
            continue;
        if (listing == LIST_VALUES) {
            element = table_datum(*table, entry);
        } else if (listing == LIST_PAIRS) {
            value pair = cdr(to);
            heap_store(heap, to, &as_pair(to)->cdr, list_fill(heap, pair, element));
            heap_store(heap, pair, &as_pair(pair)->cdr, table_datum(*table, entry));
            element = pair;
        }
        to = list_fill(heap, to, element);
    }
    return list;
}

PRIMITIVE(prim_hash_table_keys, "hash-table-keys", ARITY(1, 1), CAP_NONE,
          "(hash-table-keys table) A list of the keys, oldest first.") {
    return list_entries(vm, &args[0], LIST_KEYS);
}

PRIMITIVE(prim_hash_table_values, "hash-table-values", ARITY(1, 1), CAP_NONE,
          "(hash-table-values table) A list of the values, in the order of their keys.") {
    return list_entries(vm, &args[0], LIST_VALUES);
}

PRIMITIVE(
    prim_hash_table_to_alist, "hash-table->alist", ARITY(1, 1), CAP_NONE,
    "(hash-table->alist table) A list of new pairs of each key and its value, oldest first.") {
    return list_entries(vm, &args[0], LIST_PAIRS);
}

PRIMITIVE(prim_hash_table_snapshot, "%hash-table-snapshot", ARITY(1, 1), CAP_NONE,
          "(%hash-table-snapshot table) A vector of the number of slots in use, then each key and "
          "its value.") {
    vm_count_work(vm, 2 * (size_t)as_table(args[0])->used);
    value snapshot = object_new(&vm->heap, TYPE_VECTOR, 1 + 2 * table_count(&vm->heap, args[0]));
    if (is_failure(snapshot))
        return snapshot;
    value *items = as_vector(snapshot)->items;
    int64_t filled = 1;
    for (uint32_t entry = 0; entry < as_table(args[0])->used; entry++)
        if (table_key(args[0], entry) != VALUE_ABSENT) {
            items[filled++] = table_key(args[0], entry);
            items[filled++] = table_datum(args[0], entry);
        }
    items[0] = fixnum_of(filled);
    return snapshot;
}

/* The rest are for the cases that Scheme decides. A hash code is a fixnum: a table_hash, and above
 * that a bit for whether the table was crowded. */

static uint32_t hash_of_code(const value *args) {
    return (uint32_t)fixnum_value(args[1]);
}

static value code_of_hash(value table, uint32_t hash) {
    return fixnum_of((int64_t)as_table(table)->is_crowded << 32 | hash);
}

PRIMITIVE(prim_hash_table_code, "%hash-table-code", ARITY(2, 2), CAP_NONE,
          "(%hash-table-code table object) The hash code for a key, or for a custom hash "
          "function's result.") {
    uint32_t hash;
    return find_hash(vm, args, false, &hash) ? code_of_hash(args[0], hash) : VALUE_FAILURE;
}

PRIMITIVE(prim_hash_table_is_custom, "%hash-table-custom?", ARITY(1, 1), CAP_NONE,
          "(%hash-table-custom? table) Whether TABLE's own hash function must be called.") {
    return boolean_of(as_table(args[0])->kind == TABLE_CUSTOM);
}

PRIMITIVE(prim_hash_table_numbering, "%hash-table-foreign-numbering", ARITY(1, 1), CAP_NONE,
          "(%hash-table-foreign-numbering table) TABLE's numbering, or #f if that is the running "
          "thread's.") {
    value own = identity_numbering(vm);
    if (is_failure(own))
        return own;
    value numbering = identity_numbering_of(vm, args); /* which has nothing left to allocate */
    return numbering != own ? numbering : VALUE_FALSE;
}

PRIMITIVE(prim_hash_table_candidates, "%hash-table-candidates", ARITY(2, 2), CAP_NONE,
          "(%hash-table-candidates table code) A list of the keys that have CODE, newest first; or "
          "#f if CODE is stale.") {
    if (args[1] != code_of_hash(args[0], hash_of_code(args)))
        return VALUE_FALSE;
    uint32_t hash = hash_of_code(args), entry = TABLE_NO_ENTRY;
    size_t length = count_with_hash(&vm->heap, args[0], hash);
    vm_count_work(vm, 8 * length);
    value keys = list_new(&vm->heap, length, VALUE_NULL);
    for (value to = keys; is_pair(to);) {
        entry = table_next_with_hash(&vm->heap, args[0], hash, entry);
        to = list_fill(&vm->heap, to, table_key(args[0], entry));
    }
    return keys;
}

PRIMITIVE(
    prim_hash_table_ref_stored, "%hash-table-ref-stored", ARITY(4, 4), CAP_NONE,
    "(%hash-table-ref-stored table code key default) The value for that very KEY, or DEFAULT.") {
    uint32_t entry = table_find(&vm->heap, args[0], args[2], hash_of_code(args));
    return entry == TABLE_NO_ENTRY ? args[3] : table_datum(args[0], entry);
}

PRIMITIVE(prim_hash_table_set_stored, "%hash-table-set-stored!", ARITY(4, 4), CAP_NONE,
          "(%hash-table-set-stored! table code key value) Set that very KEY; #f if it has gone.") {
    uint32_t entry = table_find(&vm->heap, args[0], args[2], hash_of_code(args));
    return entry == TABLE_NO_ENTRY
               ? VALUE_FALSE
               : table_put(&vm->heap, args[0], entry, args[2], args[3], hash_of_code(args));
}

/* Whether each key that has the code in ARGS is among CANDIDATES, an earlier list of them. */
static bool has_only(struct vm *vm, const value *args, value candidates) {
    uint32_t hash = hash_of_code(args), entry = TABLE_NO_ENTRY;
    while ((entry = table_next_with_hash(&vm->heap, args[0], hash, entry)) != TABLE_NO_ENTRY) {
        while (is_pair(candidates) && car(candidates) != table_key(args[0], entry))
            candidates = cdr(candidates);
        if (!is_pair(candidates))
            return false;
    }
    return args[1] == code_of_hash(args[0], hash);
}

PRIMITIVE(prim_hash_table_add, "%hash-table-add!", ARITY(5, 5), CAP_NONE,
          "(%hash-table-add! table code key value candidates) Add KEY, which is none of "
          "CANDIDATES; #f if there are others by now.") {
    return has_only(vm, args, args[4])
               ? table_put(&vm->heap, args[0], TABLE_NO_ENTRY, args[2], args[3], hash_of_code(args))
               : VALUE_FALSE;
}

PRIMITIVE(prim_hash_table_delete_stored, "%hash-table-delete-stored!", ARITY(3, 3), CAP_NONE,
          "(%hash-table-delete-stored! table code key) Remove that very KEY; #f if it has gone.") {
    uint32_t entry = table_find(&vm->heap, args[0], args[2], hash_of_code(args));
    return entry == TABLE_NO_ENTRY ? VALUE_FALSE : table_remove(&vm->heap, args[0], entry);
}
