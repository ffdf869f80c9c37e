/* hash_table.c: SRFI 69's tables, over vm/table.h.
 * - A key is looked up here unless the table has an equivalence of its own or the comparison runs
 *   out of fuel. Then kernel/hash-tables.scm picks the stored key that matches, and names its entry
 *   by that key and its hash. It starts again if a change to the table has made its choice stale.
 * - Keys get the quick hash, which is cheap however large they are, until several have the same
 *   one. The table is then crowded, and new keys get the thorough hash. Earlier ones change
 *   over if they are short enough, so a key is sought under both.
 * - Each change to a table is made whole by one call of a primitive. */
#include "builtins/equivalence.h"
#include "builtins/hash.h"
#include "builtins/identity.h"
#include "builtins/table_job.h"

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

static bool has_crowd(struct heap *heap, value table, uint32_t hash) {
    struct table_search search = {hash, TABLE_NO_ENTRY, 0};
    for (size_t count = 0; count < CROWD; count++)
        if (table_next(heap, table, &search) == TABLE_NO_ENTRY)
            return false;
    return true;
}

/* The rest take ARGS that start with a table and a key. */

/* The thorough hash of KEY, giving up at the end of the piece. May collect. */
static enum hash_end hash_short_key(struct piece *piece, const value *args, value key,
                                    uint32_t *hash) {
    struct hash_walk walk = {0};
    ROOT_SLOTS(&piece->vm->heap, walk_root, (value *)&walk, HASH_WALK_VALUES);
    enum hash_end end = hash_thoroughly(piece, &walk, args, key);
    *hash = table_hash(walk.bits);
    return end;
}

/* Gives the thorough hash to a few entries that have QUICK. False if refused memory. */
static bool thin_out(struct vm *vm, const value *args, uint32_t quick) {
    struct piece only = {.vm = vm, .work_left = VM_PIECE_WORK};
    for (size_t i = 0; i < CROWD; i++) {
        struct table_search search = {quick, TABLE_NO_ENTRY, 0};
        uint32_t entry = table_next(&vm->heap, args[0], &search), hash;
        if (entry >= TABLE_TOO_FAR)
            break;
        enum hash_end end =
            hash_short_key(&only, args, table_key(&vm->heap, args[0], entry), &hash);
        if (end != HASH_DONE)
            return end != HASH_REFUSED;
        table_change_hash(args[0], entry, hash);
    }
    return true;
}

enum search { SEARCH_DONE, SEARCH_FOR_SCHEME, SEARCH_REFUSED };

static inline enum search compare_keys(struct vm *vm, const value *args, struct place *place) {
    value table = args[0], key = args[1];
    struct table_search search = {place->hash, TABLE_NO_ENTRY, 0};
    for (int64_t fuel = EQUIVALENCE_FUEL;; vm_count_work(vm, 8)) {
        place->entry = table_next(&vm->heap, table, &search);
        if (place->entry >= TABLE_TOO_FAR)
            return place->entry == TABLE_NO_ENTRY ? SEARCH_DONE : SEARCH_FOR_SCHEME;
        value stored = table_peek_key(as_table(table), place->entry);
        enum equality equality = equal_compare(vm, key, stored, &fuel);
        if (equality != EQUALITY_DIFFERENT)
            return equality == EQUALITY_SAME ? SEARCH_DONE : SEARCH_FOR_SCHEME;
    }
}

/* PLACE starts with the quick hash. */
static enum search locate_in_crowd(struct vm *vm, const value *args, bool may_add,
                                   struct place *place) {
    struct place earlier = *place;
    struct piece only = {.vm = vm, .work_left = VM_PIECE_WORK};
    enum hash_end end = hash_short_key(&only, args, args[1], &place->hash);
    if (end != HASH_DONE)
        return end == HASH_REFUSED ? SEARCH_REFUSED : SEARCH_FOR_SCHEME;
    if (may_add && !thin_out(vm, args, earlier.hash))
        return SEARCH_REFUSED;
    enum search search = compare_keys(vm, args, place);
    if (search != SEARCH_DONE || place->entry != TABLE_NO_ENTRY)
        return search;
    search = compare_keys(vm, args, &earlier);
    place->entry = earlier.entry;
    return search;
}

static enum search locate_by_contents(struct vm *vm, const value *args, bool may_add,
                                      struct place *place) {
    struct table *table = as_table(args[0]);
    if (table->kind == TABLE_CUSTOM ||
        (table->kind == TABLE_STRING && !has_type(args[1], TYPE_STRING)))
        return SEARCH_FOR_SCHEME;
    struct quick_hash quick = hash_quickly(vm, args[1]);
    place->hash = table_hash(quick.bits);
    if (UNLIKELY(!quick.is_thorough)) {
        if (may_add && !table->is_crowded)
            table->is_crowded = has_crowd(&vm->heap, args[0], place->hash);
        if (table->is_crowded)
            return locate_in_crowd(vm, args, may_add, place);
    }
    return compare_keys(vm, args, place);
}

static inline enum search locate(struct vm *vm, const value *args, bool may_add,
                                 struct place *place) {
    if (!compares_by_identity(args[0], args[1]))
        return locate_by_contents(vm, args, may_add, place);
    *place = (struct place){table_find(&vm->heap, args[0], args[1]), TABLE_HASH_IDENTITY};
    return LIKELY(place->entry != TABLE_TOO_FAR) ? SEARCH_DONE : SEARCH_FOR_SCHEME;
}

/* Returns from a primitive that would change the table args[0], while that has a job. */
#define AWAIT_JOB()                                      \
    if (UNLIKELY(as_table(args[0])->job != VALUE_FALSE)) \
    return table_job_help(vm, args)

/* Adds the key and the datum at ENTRY, which are roots. */
static inline value add(struct vm *vm, const value *args, const value *entry, uint32_t hash) {
    if (UNLIKELY(table_is_full(args[0]))) {
        if (is_failure(table_rebuild(&vm->heap, args[0])))
            return VALUE_FAILURE;
        AWAIT_JOB();
    }
    return table_put(&vm->heap, args[0], TABLE_NO_ENTRY, entry[0], entry[1], hash);
}

/* Shrinks the table instead if it is sparse, and has the primitive called again. */
static inline value delete_entry(struct vm *vm, const value *args, uint32_t entry,
                                 uint32_t before) {
    if (UNLIKELY(table_is_sparse(args[0])))
        return is_failure(table_rebuild(&vm->heap, args[0])) ? VALUE_FAILURE : piece_repeat(vm);
    table_remove(&vm->heap, args[0], entry, before);
    return VALUE_VOID;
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
    AWAIT_JOB();
    struct place place;
    enum search search = locate(vm, args, true, &place);
    if (search != SEARCH_DONE)
        return give_up(vm, search, HOOK_TABLE_SET, args, count);
    return place.entry == TABLE_NO_ENTRY
               ? add(vm, args, args + 1, place.hash)
               : table_put(&vm->heap, args[0], place.entry, args[1], args[2], place.hash);
}

PRIMITIVE(prim_hash_table_delete, "hash-table-delete!", TAIL_ARITY(2, 2), CAP_NONE,
          "(hash-table-delete! table key) Remove KEY from TABLE, if it is there.") {
    EXPECT_TABLE(args[0]);
    EXPECT_MUTABLE(args[0]);
    AWAIT_JOB();
    struct place place;
    enum search search = locate(vm, args, false, &place);
    if (search != SEARCH_DONE)
        return give_up(vm, search, HOOK_TABLE_DELETE, args, count);
    return place.entry == TABLE_NO_ENTRY ? VALUE_VOID
                                         : delete_entry(vm, args, place.entry, TABLE_NO_ENTRY);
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
    if (compares_by_identity(args[0], args[1]))
        return code_of_hash(args[0], TABLE_HASH_IDENTITY);
    struct hash_walk walk = {0};
    PIECE(walk, HASH_WALK_VALUES);
    if (!piece_is_resumed(vm)) {
        struct quick_hash quick = hash_quickly(vm, args[1]);
        if (quick.is_thorough || !as_table(args[0])->is_crowded)
            return code_of_hash(args[0], table_hash(quick.bits));
    }
    enum hash_end end = hash_thoroughly(&piece, &walk, args, args[1]);
    return end == HASH_DONE ? code_of_hash(args[0], table_hash(walk.bits))
                            : hash_unfinished(&piece, end);
}

PRIMITIVE(prim_hash_table_earlier_code, "%hash-table-earlier-code", ARITY(2, 2), CAP_NONE,
          "(%hash-table-earlier-code table key) The other code that KEY had before TABLE was "
          "crowded, or #f.") {
    if (!as_table(args[0])->is_crowded || compares_by_identity(args[0], args[1]))
        return VALUE_FALSE;
    struct quick_hash quick = hash_quickly(vm, args[1]);
    return quick.is_thorough ? VALUE_FALSE : code_of_hash(args[0], table_hash(quick.bits));
}

PRIMITIVE(prim_hash_table_changes, "%hash-table-changes", ARITY(1, 1), CAP_NONE,
          "(%hash-table-changes table) A number that changes when a key is added or removed.") {
    return fixnum_of(as_table(args[0])->changes);
}

PRIMITIVE(prim_hash_table_is_weak, "%hash-table-weak?", ARITY(1, 1), CAP_NONE,
          "(%hash-table-weak? table) Whether make-weak-hash-table made TABLE.") {
    return boolean_of(as_table(args[0])->kind == TABLE_WEAK_EQ);
}

/* A sparse table is rebuilt, so scattered attempts soon find an entry wherever the gaps are. */
PRIMITIVE(prim_hash_table_probe, "%hash-table-probe", ARITY(2, 2), CAP_NONE,
          "(%hash-table-probe table attempt) A pair of some key and its value, or #f for a miss.") {
    const struct table *table = as_table(args[0]);
    if (table->used == 0)
        return VALUE_FALSE;
    uint64_t seed = ((uint64_t)fixnum_value(args[1]) << 32) + table->count;
    uint32_t entry = (table_hash(seed << 4) >> 1) % table->used;
    value key = table_key(&vm->heap, args[0], entry);
    return key == VALUE_ABSENT ? VALUE_FALSE
                               : pair_new(&vm->heap, key, table_datum(args[0], entry));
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

/* These take ARGS that start with a table, a code and a key. */

/* A search that goes on from piece to piece. Starts as zero. */
struct long_search {
    struct table_search search;
    uint32_t changes;
};

/* Prepares for this piece's part. False if that starts from the beginning, as it does whenever the
 * table has changed. */
static bool resume(struct vm *vm, const value *args, struct long_search *state) {
    table_count(&vm->heap, args[0]); /* for it to catch up with collections */
    bool goes_on = piece_is_resumed(vm) && state->changes == as_table(args[0])->changes;
    uint32_t hash = hash_of_code(args);
    state->search = (struct table_search){
        hash == TABLE_HASH_IDENTITY ? table_identity_hash(&vm->heap, args[2]) : hash,
        goes_on ? state->search.passed : TABLE_NO_ENTRY, 0};
    state->changes = as_table(args[0])->changes;
    return goes_on;
}

PRIMITIVE(prim_hash_table_candidates, "%hash-table-candidates", ARITY(3, 3), CAP_NONE,
          "(%hash-table-candidates table code key) A list of the keys that have KEY's CODE, newest "
          "first; or #f if CODE is stale.") {
    if (args[1] != code_of_hash(args[0], hash_of_code(args)))
        return VALUE_FALSE;
    struct {
        value first, last;
        struct long_search at;
    } state = {0};
    PIECE(state, 2);
    if (!resume(vm, args, &state.at))
        state.first = state.last = VALUE_NULL;
    uint32_t entry;
    while ((entry = table_next(&vm->heap, args[0], &state.at.search)) < TABLE_TOO_FAR) {
        bool is_by_identity = hash_of_code(args) == TABLE_HASH_IDENTITY;
        if (is_by_identity && table_peek_key(as_table(args[0]), entry) != args[2])
            continue;
        vm_count_work(vm, 8);
        value pair = pair_new(&vm->heap, table_key(&vm->heap, args[0], entry), VALUE_NULL);
        if (is_failure(pair) || is_by_identity) /* there can be no other */
            return pair;
        if (state.last == VALUE_NULL)
            state.first = pair;
        else
            heap_store(&vm->heap, state.last, &as_pair(state.last)->cdr, pair);
        state.last = pair;
    }
    return entry == TABLE_TOO_FAR ? piece_next(&piece) : state.first;
}

/* Calls ACT with the entry of that very key and one before it in its chain, or else returns
 * IF_GONE. */
static value with_stored(struct vm *vm, const value *args, value if_gone,
                         value (*act)(struct vm *, const value *, uint32_t, uint32_t)) {
    struct long_search state = {0};
    PIECE(state, 0);
    resume(vm, args, &state);
    uint32_t before = state.search.passed, entry;
    while ((entry = table_next(&vm->heap, args[0], &state.search)) < TABLE_TOO_FAR) {
        if (table_peek_key(as_table(args[0]), entry) == args[2])
            return act(vm, args, entry, before);
        if (hash_of_code(args) != TABLE_HASH_IDENTITY)
            vm_count_work(vm, 8);
    }
    return entry == TABLE_TOO_FAR ? piece_next(&piece) : if_gone;
}

static value get_datum(struct vm *vm, const value *args, uint32_t entry, uint32_t before) {
    (void)vm, (void)before;
    return table_datum(args[0], entry);
}

static value set_datum(struct vm *vm, const value *args, uint32_t entry, uint32_t before) {
    (void)before;
    return table_put(&vm->heap, args[0], entry, args[2], args[3], hash_of_code(args));
}

PRIMITIVE(
    prim_hash_table_ref_stored, "%hash-table-ref-stored", ARITY(4, 4), CAP_NONE,
    "(%hash-table-ref-stored table code key default) The value for that very KEY, or DEFAULT.") {
    return with_stored(vm, args, args[3], get_datum);
}

PRIMITIVE(prim_hash_table_set_stored, "%hash-table-set-stored!", ARITY(4, 4), CAP_NONE,
          "(%hash-table-set-stored! table code key value) Set that very KEY; #f if it has gone.") {
    AWAIT_JOB();
    return with_stored(vm, args, VALUE_FALSE, set_datum);
}

PRIMITIVE(prim_hash_table_delete_stored, "%hash-table-delete-stored!", ARITY(3, 3), CAP_NONE,
          "(%hash-table-delete-stored! table code key) Remove that very KEY; #f if it has gone.") {
    AWAIT_JOB();
    return with_stored(vm, args, VALUE_FALSE, delete_entry);
}

/* Whether each key that has the code is among CANDIDATES, an earlier list of them. False too if
 * that would take long to tell. */
static bool has_only(struct vm *vm, const value *args, value candidates) {
    struct long_search state = {0};
    resume(vm, args, &state);
    uint32_t entry, passed = 0;
    while ((entry = table_next(&vm->heap, args[0], &state.search)) < TABLE_TOO_FAR) {
        value key = table_peek_key(as_table(args[0]), entry);
        if (hash_of_code(args) == TABLE_HASH_IDENTITY && key != args[2])
            continue;
        for (; is_pair(candidates) && car(candidates) != key; candidates = cdr(candidates))
            if (++passed == TABLE_PIECE)
                return false;
        if (!is_pair(candidates))
            return false;
    }
    return entry == TABLE_NO_ENTRY;
}

PRIMITIVE(prim_hash_table_add, "%hash-table-add!", ARITY(6, 6), CAP_NONE,
          "(%hash-table-add! table code key value candidates changes) Add KEY, which was none of "
          "CANDIDATES as of CHANGES; #f if there may be others by now.") {
    AWAIT_JOB();
    if (args[1] != code_of_hash(args[0], hash_of_code(args)) ||
        (args[5] != fixnum_of(as_table(args[0])->changes) && !has_only(vm, args, args[4])))
        return VALUE_FALSE;
    return add(vm, args, args + 2, hash_of_code(args));
}
