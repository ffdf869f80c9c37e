/* error.h: error objects, and how primitives raise them.
 * - Each error_ function that takes a format returns VALUE_FAILURE, for the primitive to return.
 * - The message starts with the primitive's name, less any leading %, and a colon. A report shows
 *   the irritants after it: "car: expected a pair, but got 5".
 * - They may collect, but root the irritant and format the message first. */
#ifndef TALLY_VM_ERROR_H
#define TALLY_VM_ERROR_H

#include "vm/vm.h"

/* Scheme names each by a symbol. */
#define ERROR_KINDS(X)                \
    X(GENERAL, "error")               \
    X(READ, "read")                   \
    X(SYNTAX, "syntax")               \
    X(UNBOUND, "unbound")             \
    X(FILE, "file")                   \
    X(NETWORK, "network")             \
    X(OUT_OF_MEMORY, "out-of-memory") \
    X(PERMISSION, "permission")       \
    X(LIMIT, "limit")                 \
    X(BREAK, "break")

#define ERROR_KIND_ENUMERATOR(id, name) ERROR_##id,
enum error_kind { ERROR_KINDS(ERROR_KIND_ENUMERATOR) ERROR_KIND_COUNT };
#undef ERROR_KIND_ENUMERATOR

struct error {
    value header;
    value kind; /* a fixnum */
    value message, irritants;
    value trace; /* a list of #(procedure-name file line column), innermost first */
};
ASSERT_VALUE_FIELDS(ERROR_VALUE_FIELDS, sizeof(struct error));

static inline struct error *as_error(value v) {
    return (struct error *)(v - TAG_OBJECT);
}

/* An error with the loaded fiber's backtrace, if there is one. May collect. */
value error_new(struct vm *vm, enum error_kind kind, value message, value irritants);

/* An error may have an *attachment*, in a slot after its fields. That is #t if it is from `error`,
 * or else what a dialect needs. A built-in's has one only under top_level_follows_mit: a vector of
 * the arguments of a primitive that got two, or the procedure that got a wrong count. May collect.
 */
value error_with(struct vm *vm, enum error_kind kind, value message, value irritants,
                 value attachment);

/* Raises any value. Given VALUE_FAILURE, it leaves that failure as it is. */
value error_raise_value(struct vm *vm, value exception);

/* IRRITANT may be VALUE_ABSENT. The message is cut at a few hundred bytes. */
value error_raise(struct vm *vm, enum error_kind kind, value irritant, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

/* "NAME: expected WHAT, but got CULPRIT", where WHAT is like "a pair". */
value error_expected(struct vm *vm, const char *what, value culprit);

/* For an INDEX that is not an exact integer from LOW up to, but not including, LIMIT. */
value error_bad_index(struct vm *vm, value index, size_t low, size_t limit);

/* "NAME: expected WHAT, but got COUNT", for a call of PROCEDURE. */
value error_wrong_count(struct vm *vm, value procedure, const char *what, size_t count);

value error_immutable(struct vm *vm, value object);
value error_denied(struct vm *vm, enum capability needed);

/* Makes, and does not raise, the error for a refused allocation. It never fails. */
value error_out_of_memory(struct vm *vm);

/* Returns an error from the enclosing primitive unless TRUTH holds of CULPRIT. */
#define EXPECT(truth, what, culprit)                  \
    do {                                              \
        if (UNLIKELY(!(truth)))                       \
            return error_expected(vm, what, culprit); \
    } while (0)

#endif
