/* value.h: handles, and the Scheme values that they stand for.
 *
 *     tally_scope scope = tally_scope_open(vm);
 *     tally_value point = tally_pair(vm, tally_integer(vm, 3), tally_integer(vm, 4));
 *     tally_value kept = tally_keep(vm, point);
 *     tally_scope_close(vm, scope);    // point is now stale, and kept is not
 *     tally_release(vm, kept);
 *
 * - The collector moves values, so a host holds handles. Each use of one is checked: a handle that
 *   is stale, or is another VM's, makes the call fail with TALLY_MISUSE and does no harm.
 * - A function that returns a handle fails by returning none; one that returns a pointer, NULL; one
 *   that returns a bool, false. tally_last_error then says why. Their success leaves it as it was.
 * - Given none, a function fails and leaves the last error alone. So calls can be nested, and only
 *   the outermost needs checking. */
#include <tally/tally.h>

#ifndef TALLY_VALUE_H
#define TALLY_VALUE_H

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Handles ---- */

/* Copy it freely: all the copies go stale together. The fields are Tally's own. */
struct tally_value {
    uint64_t vm;
    uint32_t index, generation;
};

/* The handle to nothing. It is all zero. The library exports these two as well. */
static inline tally_value tally_none(void) {
    tally_value none = {0, 0, 0};
    return none;
}

static inline bool tally_is_none(tally_value handle) {
    return handle.vm == 0;
}

/* Unless a function says otherwise, the handle that it makes belongs to the innermost open scope,
 * and goes stale when that closes. A host function runs in a scope of its own. The outermost scope
 * lasts as long as the VM, so a loop that makes handles should open one. */
typedef struct tally_scope {
    tally_value mark;
} tally_scope;

TALLY_API tally_scope tally_scope_open(tally_vm *vm);

/* Closes SCOPE and those inside it. A host function cannot close its caller's. */
TALLY_API bool tally_scope_close(tally_vm *vm, tally_scope scope);

/* The same, and returns a handle to RESULT in the enclosing scope. */
TALLY_API tally_value tally_scope_return(tally_vm *vm, tally_scope scope, tally_value result);

/* A new unique handle to X. It belongs to no scope, and has one owner, who releases it. */
TALLY_API tally_value tally_keep(tally_vm *vm, tally_value x);

/* The same in CUSTODIAN's name. That is charged for X, and its shutdown releases the handle. Keep a
 * guest's values in the name of its sandbox's custodian, and they go when the guest does. */
TALLY_API tally_value tally_keep_for(tally_vm *vm, tally_value custodian, tally_value x);

/* Passes a unique handle to a new owner: returns its successor, and UNIQUE goes stale. */
TALLY_API tally_value tally_move(tally_vm *vm, tally_value unique);

/* A counted handle to X, for several owners who each release it once. If X is a counted handle
 * already, this adds one to its count and returns it. */
TALLY_API tally_value tally_retain(tally_vm *vm, tally_value x);

/* Gives up a unique or counted handle. Releasing none succeeds, like free(NULL). */
TALLY_API bool tally_release(tally_vm *vm, tally_value handle);

/* Has tally_vm_close call the restricted callback REPORT for each scope that is still open, and
 * each handle that was neither released nor in a custodian's name: "a unique handle to a procedure,
 * update". One that a finalizer or another restricted callback releases as the VM closes is no
 * leak. */
TALLY_API bool tally_on_leak(tally_vm *vm, void (*report)(void *data, const char *description),
                             void *data);

/* ---- Making values ---- */

TALLY_API tally_value tally_void(tally_vm *vm);
TALLY_API tally_value tally_boolean(tally_vm *vm, bool truth);
TALLY_API tally_value tally_integer(tally_vm *vm, int64_t number);
TALLY_API tally_value tally_real(tally_vm *vm, double number);
TALLY_API tally_value tally_character(tally_vm *vm, uint32_t code_point);

/* For the BYTES of a text that ends at its first NUL. */
#define TALLY_UNTIL_NUL SIZE_MAX

/* In these two, malformed UTF-8 becomes U+FFFD. */
TALLY_API tally_value tally_string(tally_vm *vm, const char *text, size_t bytes);
TALLY_API tally_value tally_symbol(tally_vm *vm, const char *name);

/* A copy of the BYTES bytes at START. tally_buffer makes a bytevector with no copying. */
TALLY_API tally_value tally_bytevector(tally_vm *vm, const void *start, size_t bytes);

TALLY_API tally_value tally_pair(tally_vm *vm, tally_value first, tally_value rest);

/* ITEMS may be NULL if COUNT is 0. tally_values is for a host function to return several. */
TALLY_API tally_value tally_list(tally_vm *vm, const tally_value *items, size_t count);
TALLY_API tally_value tally_vector(tally_vm *vm, const tally_value *items, size_t count);
TALLY_API tally_value tally_values(tally_vm *vm, const tally_value *items, size_t count);

/* An empty hash table that compares keys with equal?. Runs. */
TALLY_API tally_value tally_table(tally_vm *vm);

/* As `share`: an immutable deep copy of X, which is data or a hash table of data. Guests may keep
 * it without paying. The root custodian pays, or in a host function its caller's. Runs. */
TALLY_API tally_value tally_share(tally_vm *vm, tally_value x);

/* ---- Reading values ----
 *
 * A value of the wrong type is TALLY_ERROR, with a message that is fit to show to a guest. */

typedef enum tally_type {
    TALLY_TYPE_NONE,  /* the handle is not good */
    TALLY_TYPE_OTHER, /* later versions may give such a value a type of its own */
    TALLY_TYPE_VOID,
    TALLY_TYPE_EOF,
    TALLY_TYPE_BOOLEAN,
    TALLY_TYPE_INTEGER, /* exact, of any size */
    TALLY_TYPE_REAL,    /* any other real number */
    TALLY_TYPE_CHARACTER,
    TALLY_TYPE_STRING,
    TALLY_TYPE_SYMBOL,
    TALLY_TYPE_BYTEVECTOR,
    TALLY_TYPE_EMPTY_LIST,
    TALLY_TYPE_PAIR,
    TALLY_TYPE_VECTOR,
    TALLY_TYPE_VALUES, /* any number of results but one */
    TALLY_TYPE_TABLE,
    TALLY_TYPE_PROCEDURE,
    TALLY_TYPE_ERROR,
    TALLY_TYPE_PORT,
    TALLY_TYPE_THREAD,
    TALLY_TYPE_CUSTODIAN,
    TALLY_TYPE_FOREIGN
} tally_type;

TALLY_API tally_type tally_type_of(tally_vm *vm, tally_value x);

/* Whether A and B are good handles to values that are eqv?. */
TALLY_API bool tally_is_same(tally_vm *vm, tally_value a, tally_value b);

/* Any value but #f is true. */
TALLY_API bool tally_get_boolean(tally_vm *vm, tally_value x, bool *truth);
/* An exact integer that fits. */
TALLY_API bool tally_get_integer(tally_vm *vm, tally_value x, int64_t *number);
/* Any real number, to the nearest double. */
TALLY_API bool tally_get_real(tally_vm *vm, tally_value x, double *number);
TALLY_API bool tally_get_character(tally_vm *vm, tally_value x, uint32_t *code_point);

/* These two return memory that stays where it is until the innermost scope closes, and set *BYTES
 * unless BYTES is NULL. Later changes to X may or may not show in it. */

/* The characters of a string or a symbol, and then a NUL. A string may hold NULs too. */
TALLY_API const char *tally_get_text(tally_vm *vm, tally_value x, size_t *bytes);
TALLY_API const void *tally_get_bytes(tally_vm *vm, tally_value x, size_t *bytes);

/* X as `write` shows it, cut short and safe to print. It lasts as tally_get_text's does. NULL
 * on failure, as when X is none. Runs. */
TALLY_API const char *tally_describe(tally_vm *vm, tally_value x);

/* The car and the cdr. A guest's list may be circular: tally_get_length refuses one that is. */
TALLY_API tally_value tally_first(tally_vm *vm, tally_value pair);
TALLY_API tally_value tally_rest(tally_vm *vm, tally_value pair);

/* SEQUENCE is a list, a vector or multiple values. INDEX counts from 0. In a list, tally_item
 * starts from the head each time, so walk one that a guest made with tally_first and tally_rest. */
TALLY_API bool tally_get_length(tally_vm *vm, tally_value sequence, size_t *length);
TALLY_API tally_value tally_item(tally_vm *vm, tally_value sequence, size_t index);
TALLY_API bool tally_set_item(tally_vm *vm, tally_value vector, size_t index, tally_value x);

/* These run. They refuse a table with an equivalence of its own, which could be a guest's code. */

/* KEY's value, or else FALLBACK. */
TALLY_API tally_value tally_table_get(tally_vm *vm, tally_value table, tally_value key,
                                      tally_value fallback);
TALLY_API bool tally_table_set(tally_vm *vm, tally_value table, tally_value key, tally_value x);
/* A list of a pair for each key and its value. */
TALLY_API tally_value tally_table_entries(tally_vm *vm, tally_value table);

/* What was raised, if the last error is an uncaught exception. Otherwise none. */
TALLY_API tally_value tally_last_raised(tally_vm *vm);

#ifdef __cplusplus
}
#endif

#endif
