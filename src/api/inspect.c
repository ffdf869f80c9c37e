/* inspect.c: reads values for the host. No pointer that it hands out is to an object that moves. */
#include "api/api.h"

#include "account/limit/handover.h"
#include "builtins/number/number.h"
#include "object/code.h"
#include "vm/table.h"

static const tally_type object_types[TYPE_COUNT] = {
    [TYPE_PAIR] = TALLY_TYPE_PAIR,
    [TYPE_LITERAL_PAIR] = TALLY_TYPE_PAIR,
    [TYPE_VECTOR] = TALLY_TYPE_VECTOR,
    [TYPE_VALUES] = TALLY_TYPE_VALUES,
    [TYPE_ERROR] = TALLY_TYPE_ERROR,
    [TYPE_CLOSURE] = TALLY_TYPE_PROCEDURE,
    [TYPE_STRING] = TALLY_TYPE_STRING,
    [TYPE_SYMBOL] = TALLY_TYPE_SYMBOL,
    [TYPE_BYTEVECTOR] = TALLY_TYPE_BYTEVECTOR,
    [TYPE_TABLE] = TALLY_TYPE_TABLE,
    [TYPE_CUSTODIAN] = TALLY_TYPE_CUSTODIAN,
    [TYPE_THREAD] = TALLY_TYPE_THREAD,
    [TYPE_PORT] = TALLY_TYPE_PORT,
    [TYPE_FOREIGN] = TALLY_TYPE_FOREIGN,
};

static tally_type type_of(value v) {
    if (is_real(v))
        return is_exact_integer(v) ? TALLY_TYPE_INTEGER : TALLY_TYPE_REAL;
    if (is_pointer(v)) {
        tally_type type = object_types[object_type(v)];
        return type != TALLY_TYPE_NONE ? type : TALLY_TYPE_OTHER;
    }
    return is_char(v)        ? TALLY_TYPE_CHARACTER
           : is_boolean(v)   ? TALLY_TYPE_BOOLEAN
           : v == VALUE_NULL ? TALLY_TYPE_EMPTY_LIST
           : v == VALUE_EOF  ? TALLY_TYPE_EOF
                             : TALLY_TYPE_VOID;
}

const char *api_type_name(value v) {
    static const char *const names[TALLY_TYPE_PAIR] = {
        [TALLY_TYPE_VOID] = "void value",       [TALLY_TYPE_EOF] = "end-of-file object",
        [TALLY_TYPE_BOOLEAN] = "boolean",       [TALLY_TYPE_INTEGER] = "integer",
        [TALLY_TYPE_REAL] = "real number",      [TALLY_TYPE_CHARACTER] = "character",
        [TALLY_TYPE_EMPTY_LIST] = "empty list",
    };
    tally_type type = type_of(v);
    if (type == TALLY_TYPE_FOREIGN)
        return foreign_type_name(v);
    return type < COUNT_OF(names) && names[type] != NULL ? names[type]
                                                         : object_layouts[object_type(v)].name;
}

const char *api_article(const char *noun) {
    return noun[0] != '\0' && strchr("aeiou", noun[0]) != NULL ? "an" : "a";
}

bool api_wrong_type(tally_vm *vm, const char *expected, value v) {
    if (!is_failure(v)) {
        const char *name = api_type_name(v);
        api_fail(vm, TALLY_ERROR, "expected %s, but got %s %s", expected, api_article(name), name);
    }
    return false;
}

tally_type tally_type_of(tally_vm *vm, tally_value x) {
    CLAIM(vm);
    value v = api_take(vm, x);
    return is_failure(v) ? TALLY_TYPE_NONE : type_of(v);
}

bool tally_is_same(tally_vm *vm, tally_value a, tally_value b) {
    CLAIM(vm);
    return api_check_handles(vm, (tally_value[]){a, b}, 2) &&
           (api_take(vm, a) == api_take(vm, b) || number_eqv(api_take(vm, a), api_take(vm, b)));
}

/* X's value, if there is somewhere to put the answer. */
static inline value take_for(tally_vm *vm, tally_value x, const void *answer) {
    value v = api_take(vm, x);
    if (LIKELY(answer != NULL) || is_failure(v))
        return v;
    api_misuse(vm, "there is nowhere to put the answer");
    return VALUE_FAILURE;
}

bool tally_get_boolean(tally_vm *vm, tally_value x, bool *truth) {
    CLAIM(vm);
    value v = take_for(vm, x, truth);
    if (!is_failure(v))
        *truth = v != VALUE_FALSE;
    return !is_failure(v);
}

static __attribute__((noinline)) bool get_any_integer(tally_vm *vm, tally_value x,
                                                      int64_t *number) {
    value v = take_for(vm, x, number);
    if (!is_exact_integer(v))
        return api_wrong_type(vm, "an integer", v);
    if (integer_to_int64(v, number))
        return true;
    api_fail(vm, TALLY_ERROR, "expected an integer that fits in 64 bits");
    return false;
}

bool tally_get_integer(tally_vm *vm, tally_value x, int64_t *number) {
    CLAIM(vm);
    if (!api_is_usable(vm) || !api_is_scoped(vm, x) ||
        UNLIKELY(!is_fixnum(vm->handles.slots[x.index]) || number == NULL))
        return get_any_integer(vm, x, number);
    *number = fixnum_value(vm->handles.slots[x.index]);
    return true;
}

bool tally_get_real(tally_vm *vm, tally_value x, double *number) {
    CLAIM(vm);
    value v = take_for(vm, x, number);
    if (!is_real(v))
        return api_wrong_type(vm, "a real number", v);
    *number = is_flonum(v) ? flonum_value(v) : number_to_double(v);
    return true;
}

bool tally_get_character(tally_vm *vm, tally_value x, uint32_t *code_point) {
    CLAIM(vm);
    value v = take_for(vm, x, code_point);
    if (!is_char(v))
        return api_wrong_type(vm, "a character", v);
    *code_point = char_value(v);
    return true;
}

static const void *bytes_of(value v) {
    return has_type(v, TYPE_SYMBOL) ? (const void *)as_symbol(v)->name : as_bytevector(v)->bytes;
}

/* A pinned bytevector of the bytes of the symbol or bytevector V, and then SPARE zeros. */
static value pinned_copy(tally_vm *vm, value v, size_t spare) {
    ROOT(api_heap(vm), v);
    value copy = heap_allocate_pinned(api_heap(vm), TYPE_BYTEVECTOR, object_length(v) + spare);
    if (!is_failure(copy))
        memcpy(as_bytevector(copy)->bytes, bytes_of(v), object_length(v));
    return copy;
}

/* Gives the pinned bytevector PINNED to the scope. Its last SPARE bytes do not count. */
static const void *lend(tally_vm *vm, value pinned, size_t spare, size_t *bytes) {
    if (tally_is_none(api_give(vm, pinned)))
        return NULL;
    if (bytes != NULL)
        *bytes = object_length(pinned) - spare;
    return as_bytevector(pinned)->bytes;
}

const char *tally_get_text(tally_vm *vm, tally_value x, size_t *bytes) {
    CLAIM(vm);
    value v = api_take(vm, x);
    if (has_type(v, TYPE_SYMBOL))
        return lend(vm, pinned_copy(vm, v, 1), 1, bytes);
    if (!has_type(v, TYPE_STRING)) {
        api_wrong_type(vm, "a string or a symbol", v);
        return NULL;
    }
    api_count_work(vm, string_length(v));
    return lend(vm, string_to_pinned_utf8(api_heap(vm), v), 1, bytes);
}

const void *tally_get_bytes(tally_vm *vm, tally_value x, size_t *bytes) {
    CLAIM(vm);
    value v = api_take(vm, x);
    if (!has_type(v, TYPE_BYTEVECTOR)) {
        api_wrong_type(vm, "a bytevector", v);
        return NULL;
    }
    return lend(vm, object_header(v) & HEADER_PINNED ? v : pinned_copy(vm, v, 0), 0, bytes);
}

const char *tally_describe(tally_vm *vm, tally_value x) {
    CLAIM(vm);
    return tally_get_text(vm, api_call_builtin(vm, HOOK_HOST_DESCRIBE, &x, 1), NULL);
}

static tally_value part_of_pair(tally_vm *vm, tally_value pair, value (*part)(value pair)) {
    value v = api_take(vm, pair);
    return is_pair(v) || api_wrong_type(vm, "a pair", v) ? api_give(vm, part(v)) : tally_none();
}

tally_value tally_first(tally_vm *vm, tally_value pair) {
    CLAIM(vm);
    return part_of_pair(vm, pair, car);
}

tally_value tally_rest(tally_vm *vm, tally_value pair) {
    CLAIM(vm);
    return part_of_pair(vm, pair, cdr);
}

/* Follows LIST for at most MOST pairs, and returns how many. Stops early on a cycle. */
static size_t skip_pairs(tally_vm *vm, value *list, size_t most) {
    size_t count = 0;
    for (value lagging = *list; count < most && is_pair(*list);) {
        *list = cdr(*list);
        if (++count % 2 == 0 && (lagging = cdr(lagging)) == *list)
            *list = VALUE_FALSE;
    }
    api_count_work(vm, count);
    return count;
}

static bool has_items(value v) {
    return is_vector(v) || has_type(v, TYPE_VALUES);
}

bool tally_get_length(tally_vm *vm, tally_value sequence, size_t *length) {
    CLAIM(vm);
    value v = take_for(vm, sequence, length);
    if (has_items(v)) {
        *length = object_length(v);
        return true;
    }
    if (!is_pair(v) && v != VALUE_NULL)
        return api_wrong_type(vm, "a list or a vector", v);
    size_t count = skip_pairs(vm, &v, SIZE_MAX);
    if (v != VALUE_NULL) {
        api_fail(vm, TALLY_ERROR, "expected a list, but got an improper or circular one");
        return false;
    }
    *length = count;
    return true;
}

static bool fail_index(tally_vm *vm, size_t index) {
    api_fail(vm, TALLY_ERROR, "there is no item at index %zu", index);
    return false;
}

tally_value tally_item(tally_vm *vm, tally_value sequence, size_t index) {
    CLAIM(vm);
    value v = api_take(vm, sequence);
    if (has_items(v)) {
        if (index < object_length(v))
            return api_give(vm, ((struct vector *)value_address(v))->items[index]);
    } else if (!is_pair(v) && v != VALUE_NULL) {
        api_wrong_type(vm, "a list or a vector", v);
        return tally_none();
    } else if (skip_pairs(vm, &v, index) == index && is_pair(v)) {
        return api_give(vm, car(v));
    }
    fail_index(vm, index);
    return tally_none();
}

bool tally_set_item(tally_vm *vm, tally_value vector, size_t index, tally_value x) {
    CLAIM(vm);
    if (!api_check_handles(vm, (tally_value[]){vector, x}, 2))
        return false;
    value v = api_take(vm, vector);
    if (!is_vector(v))
        return api_wrong_type(vm, "a vector", v);
    if (object_is_immutable(v)) {
        api_fail(vm, TALLY_ERROR, "cannot change a literal or immutable vector");
        return false;
    }
    if (index >= object_length(v))
        return fail_index(vm, index);
    heap_store(api_heap(vm), v, &as_vector(v)->items[index], api_take(vm, x));
    (void)handover_from_host(api_accounts(vm), api_take(vm, x));
    return true;
}

/* ARGS starts with the table. */
static tally_value use_table(tally_vm *vm, enum hook hook, const tally_value *args, size_t count) {
    value v = api_take(vm, args[0]);
    if (!has_type(v, TYPE_TABLE))
        api_wrong_type(vm, "a hash table", v);
    else if (as_table(v)->kind == TABLE_CUSTOM)
        api_fail(vm, TALLY_ERROR, "expected a hash table with a built-in equivalence");
    else
        return api_call_builtin(vm, hook, args, count);
    return tally_none();
}

tally_value tally_table_get(tally_vm *vm, tally_value table, tally_value key,
                            tally_value fallback) {
    CLAIM(vm);
    return use_table(vm, HOOK_HASH_TABLE_REF, (tally_value[]){table, key, fallback}, 3);
}

bool tally_table_set(tally_vm *vm, tally_value table, tally_value key, tally_value x) {
    CLAIM(vm);
    tally_value done = use_table(vm, HOOK_HASH_TABLE_SET, (tally_value[]){table, key, x}, 3);
    if (tally_is_none(done))
        return false;
    handles_pop_to(api_heap(vm), &vm->handles, done.index);
    (void)handover_from_host(api_accounts(vm), api_take(vm, key));
    (void)handover_from_host(api_accounts(vm), api_take(vm, x));
    return true;
}

tally_value tally_table_entries(tally_vm *vm, tally_value table) {
    CLAIM(vm);
    return use_table(vm, HOOK_HASH_TABLE_ENTRIES, &table, 1);
}
