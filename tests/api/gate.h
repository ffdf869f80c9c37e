/* A gate in front of functions that a test has replaced, so that it decides how long they take.
 * It stops only helpers. A call on the test's own thread passes, and is counted. */
#ifndef TALLY_TESTS_API_GATE_H
#define TALLY_TESTS_API_GATE_H

#include "process.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

#define REAL(function) ((__typeof__(&(function)))dlsym(RTLD_NEXT, REAL_NAME(function)))
#define REAL_NAME(function) #function

static tally_vm_options vm_options = TALLY_VM_OPTIONS;
static pthread_t own_thread;
static atomic_bool is_gate_shut;
static atomic_int at_gate, calls_here, calls_elsewhere;

static inline void pass_gate(void) {
    if (pthread_equal(pthread_self(), own_thread)) {
        calls_here++;
        return;
    }
    calls_elsewhere++;
    at_gate++;
    while (is_gate_shut)
        nap(1);
    at_gate--;
}

HOST_FUNCTION(set_gate) {
    is_gate_shut = data != NULL;
    return tally_void(vm);
}

HOST_FUNCTION(count_at_gate) {
    return tally_integer(vm, at_gate);
}

/* The setup of a test. (await-gate n) returns once N calls are at the gate, which shows that the
 * caller has run meanwhile. */
static inline int open_vm_with_gate(void **state) {
    own_thread = pthread_self();
    is_gate_shut = false;
    calls_here = calls_elsewhere = 0;
    tally_vm *vm = NULL;
    assert_int_equal(tally_vm_open(&vm_options, &vm), TALLY_OK);
    *state = vm;
    give(vm, NULL, "shut-gate!", set_gate, &is_gate_shut);
    give(vm, NULL, "open-gate!", set_gate, NULL);
    give(vm, NULL, "at-gate", count_at_gate, NULL);
    assert_ok(vm, tally_eval(vm,
                             "(define (await-gate n)"
                             "  (do ((tries 0 (+ tries 1))) ((= (at-gate) n))"
                             "    (when (= tries 30000) (error \"at the gate:\" (at-gate)))"
                             "    (sleep 0.001)))"
                             "(define (keep-company) (thread (lambda () (sleep 1000))))",
                             NULL));
    return 0;
}

static inline int close_vm_with_gate(void **state) {
    is_gate_shut = false;
    return close_vm(state);
}

#define GATE_TEST(name) cmocka_unit_test_setup_teardown(name, open_vm_with_gate, close_vm_with_gate)

#define assert_gives(vm, program, text) assert_shows(vm, eval(vm, program), text)

/* Evaluates PROGRAM in a new sandbox, first alone and then in company. The value and the count of
 * steps must be the same. SANDBOX is the text that makes one. */
static inline void assert_company_changes_nothing(tally_vm *vm, const char *sandbox,
                                                  const char *program) {
    char text[4096];
    uint64_t steps[2];
    for (int round = 0; round < 2; round++) {
        (void)snprintf(text, sizeof text,
                       "(define s %s) (define company %s)"
                       "(define value-%d (sandbox-eval s '(begin %s)))"
                       "(when company (kill-thread company))"
                       "(sandbox-custodian s)",
                       sandbox, round == 0 ? "#f" : "(keep-company)", round, program);
        int before = calls_elsewhere;
        tally_value custodian = eval(vm, text);
        assert_ok(vm, tally_is_none(custodian) ? TALLY_ERROR : TALLY_OK);
        steps[round] = usage_of(vm, custodian).steps;
        assert_int_equal(calls_elsewhere != before, round);
    }
    assert_gives(vm, "(equal? value-0 value-1)", "#t");
    assert_int_equal(steps[0], steps[1]);
}

#endif
