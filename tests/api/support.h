/* What the tests of the public API share. Each test gets a new VM, and fails if it leaks a handle.
 */
#ifndef TALLY_TESTS_API_SUPPORT_H
#define TALLY_TESTS_API_SUPPORT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>
#include <tally/tally.h>

#define KIB ((size_t)1024)
#define MIB (KIB * KIB)
#define MILLISECOND UINT64_C(1000000)

#define VM_TEST(name) cmocka_unit_test_setup_teardown(name, open_vm, close_vm)

#define HOST_FUNCTION(name)                                                   \
    static tally_value name(tally_vm *vm, __attribute__((unused)) void *data, \
                            __attribute__((unused)) const tally_value *args,  \
                            __attribute__((unused)) size_t count)

#define assert_ok(vm, status) assert_string_equal((status) == TALLY_OK ? "" : why(vm), "")

/* FAILED is true of the call's result, and the last error has STATUS and holds PART. */
#define assert_fails(vm, failed, status, part)                                       \
    do {                                                                             \
        assert_true(failed);                                                         \
        assert_string_equal(strstr(why(vm), part) != NULL ? (part) : why(vm), part); \
        assert_int_equal(tally_error_status(tally_last_error(vm)), status);          \
    } while (0)

#define assert_none(vm, handle, status, part) assert_fails(vm, tally_is_none(handle), status, part)
#define assert_status(vm, call, status, part) assert_fails(vm, (call) == (status), status, part)
#define assert_shows(vm, x, text) assert_string_equal(shown(vm, x), text)

static inline const char *why(tally_vm *vm) {
    return tally_last_error(vm) != NULL ? tally_error_message(tally_last_error(vm)) : "no error";
}

static inline const char *shown(tally_vm *vm, tally_value x) {
    const char *text = tally_describe(vm, x);
    return text != NULL ? text : why(vm);
}

/* A callback that adds 1 to an int. */
static inline void count_call(void *calls) {
    ++*(int *)calls;
}

static inline void count_leak(void *leaks, const char *description) {
    print_message("leaked: %s\n", description);
    count_call(leaks);
}

static inline int open_vm(void **state) {
    tally_vm *vm = NULL;
    tally_status status = tally_vm_open(NULL, &vm);
    *state = vm;
    return (int)status;
}

static inline int close_vm(void **state) {
    int leaks = 0;
    tally_on_leak(*state, count_leak, &leaks);
    tally_vm_close(*state);
    return leaks;
}

static inline tally_sandbox *open_sandbox(tally_vm *vm, const tally_sandbox_options *options) {
    tally_sandbox *sandbox = NULL;
    assert_ok(vm, tally_sandbox_open(vm, options, &sandbox));
    return sandbox;
}

static inline tally_sandbox *open_limited(tally_vm *vm, uint64_t memory_bytes, uint64_t steps) {
    tally_sandbox_options options = TALLY_SANDBOX_OPTIONS;
    options.memory_bytes = memory_bytes;
    options.steps = steps;
    options.cpu_nanoseconds = TALLY_UNLIMITED;
    return open_sandbox(vm, &options);
}

/* The value of TEXT, or none. */
static inline tally_value eval(tally_vm *vm, const char *text) {
    tally_value result;
    tally_eval(vm, text, &result);
    return result;
}

static inline tally_value guest_eval(tally_sandbox *sandbox, const char *text) {
    tally_value result;
    tally_sandbox_eval(sandbox, text, &result);
    return result;
}

static inline void give(tally_vm *vm, tally_sandbox *sandbox, const char *name,
                        tally_function *function, void *data) {
    tally_value procedure = tally_procedure(vm, name, function, data, 0, TALLY_MOST_ARGUMENTS);
    assert_ok(vm, sandbox != NULL ? tally_sandbox_define(sandbox, name, procedure)
                                  : tally_define(vm, name, procedure));
}

static inline tally_usage usage_of(tally_vm *vm, tally_value custodian) {
    tally_usage usage = TALLY_USAGE;
    assert_true(tally_custodian_usage(vm, custodian, &usage));
    return usage;
}

static inline uint64_t charge_of(tally_vm *vm, tally_value custodian) {
    assert_true(tally_collect(vm));
    return usage_of(vm, custodian).charged_bytes;
}

static inline void run_until_idle(tally_vm *vm) {
    tally_status status = tally_run_for(vm, TALLY_UNLIMITED, TALLY_UNLIMITED);
    assert_int_not_equal(status, TALLY_UNFINISHED);
    assert_ok(vm, status);
}

/* How a call from tally_sandbox_start has ended. */
struct ending {
    int calls;
    tally_status status;
    tally_limit limit;
    char text[256]; /* its result, or the error's message */
};

static inline void note_ending(tally_vm *vm, void *data, tally_status status, tally_value result) {
    struct ending *ending = data;
    ending->calls++;
    ending->status = status;
    ending->limit = tally_error_limit(tally_last_error(vm));
    const char *text = status == TALLY_OK ? shown(vm, result) : why(vm);
    size_t bytes = strnlen(text, sizeof ending->text - 1);
    memcpy(ending->text, text, bytes);
    ending->text[bytes] = '\0';
}

/* Starts the thunk that TEXT evaluates to. */
static inline void start(tally_vm *vm, tally_sandbox *sandbox, const char *text,
                         struct ending *ending) {
    *ending = (struct ending){0};
    assert_ok(
        vm, tally_sandbox_start(sandbox, guest_eval(sandbox, text), NULL, 0, note_ending, ending));
}

#endif
