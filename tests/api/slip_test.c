/* A host's slips that would otherwise pass unseen. threads_test.c has those with OS threads. */
#include "support.h"

#include <tally/batch.h>

static void test_a_memory_limit_too_small_to_start_in_is_named(void **state) {
    tally_vm *vm = *state;
    tally_sandbox *sandbox;
    tally_sandbox_options options = TALLY_SANDBOX_OPTIONS;
    options.memory_bytes = TALLY_LEAST_MEMORY_BYTES - 1;
    assert_status(vm, tally_sandbox_open(vm, &options, &sandbox), TALLY_MISUSE,
                  "memory_bytes must be at least 49152, but is 49151");
    assert_none(vm, eval(vm, "(make-sandbox 'memory 49151)"), TALLY_ERROR,
                "'memory must be at least 49152, but is 49151");
    sandbox = open_sandbox(vm, NULL);
    assert_status(vm, tally_sandbox_set_limit(sandbox, TALLY_LIMIT_MEMORY, 64), TALLY_MISUSE,
                  "at least 49152, but is 64");
    assert_true(tally_sandbox_is_alive(sandbox));
    assert_none(vm, eval(vm, "(sandbox-set-limit! (make-sandbox) 'memory 64)"), TALLY_ERROR,
                "at least 49152, but is 64");
    options.memory_bytes++;
    assert_shows(vm, guest_eval(open_sandbox(vm, &options), "(define (f x) (+ x 1)) (f 2)"), "3");
    assert_shows(vm, eval(vm, "(sandbox-eval (make-sandbox 'memory 49152) '(+ 1 2))"), "3");
}

static bool go_on(void *context, const tally_batch_report *report) {
    (void)context, (void)report;
    return true;
}

static void test_so_is_a_pool_or_a_heap_limit(void **state) {
    tally_vm *vm = *state;
    tally_batch_options batch = TALLY_BATCH_OPTIONS;
    batch.pool_bytes = 64;
    assert_status(vm, tally_batch_run(vm, &batch, (const char *[]){NULL}, go_on, NULL),
                  TALLY_MISUSE, "pool_bytes");
    tally_vm_options options = TALLY_VM_OPTIONS;
    options.heap_limit_bytes = 64;
    assert_int_equal(tally_vm_open(&options, &vm), TALLY_MISUSE);
}

static void assert_refused(tally_vm *vm, tally_value procedure) {
    tally_value result = procedure;
    assert_status(vm, tally_call(vm, procedure, NULL, 0, &result), TALLY_MISUSE,
                  "use tally_sandbox_call");
    assert_true(tally_is_none(result));
    assert_none(vm, tally_spawn(vm, tally_root_custodian(vm), procedure, NULL, 0), TALLY_MISUSE,
                "use tally_sandbox_start");
}

static void test_a_guests_procedure_is_not_called_as_trusted_code(void **state) {
    tally_vm *vm = *state;
    tally_sandbox *sandbox = open_sandbox(vm, NULL);
    guest_eval(sandbox,
               "(define-library (own) (export f) (import (scheme base)) (begin (define (f) 1)))");
    const char *texts[] = {
        "(lambda () 1)",
        "(let ((n 0)) (lambda () (set! n (+ n 1)) n))",
        "(case-lambda (() 1) ((x) x))",
        "(eval '(lambda () 1) (environment '(scheme base)))",
        "(sandbox-eval (make-sandbox) '(lambda () 1))",
        "(make-parameter 1 (lambda (x) x))",
        "(make-parameter 1 (make-parameter 1 (lambda (x) x)))",
        "(import (own)) f",
    };
    for (size_t i = 0; i < sizeof texts / sizeof texts[0]; i++) {
        tally_value procedure = guest_eval(sandbox, texts[i]);
        assert_refused(vm, procedure);
        assert_ok(vm, tally_sandbox_call(sandbox, procedure, NULL, 0, NULL));
    }
    tally_value listed = tally_first(vm, guest_eval(sandbox, "(list (lambda () 1))"));
    tally_sandbox_close(sandbox);
    assert_refused(vm, listed);
    assert_refused(vm, eval(vm, "(sandbox-eval (make-sandbox) '(lambda () 1))"));
}

static void test_what_is_safe_to_call_is_called(void **state) {
    tally_vm *vm = *state;
    tally_sandbox *sandbox = open_sandbox(vm, NULL);
    tally_sandbox_define(sandbox, "hosts", eval(vm, "(lambda () 1)"));
    eval(vm, "(define s (make-sandbox)) (define f (sandbox-eval s '(lambda () 1)))");
    tally_value procedures[] = {
        guest_eval(sandbox, "hosts"),
        guest_eval(sandbox, "*"),
        guest_eval(sandbox, "(make-parameter 1 abs)"),
        guest_eval(sandbox, "(sandbox-export (lambda () 1))"),
        eval(vm, "(sandbox-wrap s f)"),
        eval(vm, "(let ((f f)) (lambda () (sandbox-call s f)))"),
    };
    for (size_t i = 0; i < sizeof procedures / sizeof procedures[0]; i++) {
        tally_value result;
        assert_ok(vm, tally_call(vm, procedures[i], NULL, 0, &result));
        assert_shows(vm, result, "1");
    }
}

HOST_FUNCTION(call_but_not_spawn) {
    tally_value result = tally_none();
    if (tally_is_none(tally_spawn(vm, tally_root_custodian(vm), args[0], NULL, 0)))
        tally_call(vm, args[0], NULL, 0, &result);
    return result;
}

static void call_result(tally_vm *vm, void *called, tally_status status, tally_value result) {
    *(tally_status *)called = status == TALLY_OK ? tally_call(vm, result, NULL, 0, NULL) : status;
}

static void test_a_host_function_may_call_one_and_a_tally_done_may_not(void **state) {
    tally_vm *vm = *state;
    tally_sandbox *sandbox = open_sandbox(vm, NULL);
    give(vm, sandbox, "call", call_but_not_spawn, NULL);
    assert_shows(vm, guest_eval(sandbox, "(call (lambda () 1))"), "1");
    tally_status called = TALLY_OK;
    tally_value maker = guest_eval(sandbox, "(lambda () (lambda () 1))");
    assert_ok(vm, tally_sandbox_start(sandbox, maker, NULL, 0, call_result, &called));
    run_until_idle(vm);
    assert_int_equal(called, TALLY_MISUSE);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        VM_TEST(test_a_memory_limit_too_small_to_start_in_is_named),
        VM_TEST(test_so_is_a_pool_or_a_heap_limit),
        VM_TEST(test_a_guests_procedure_is_not_called_as_trusted_code),
        VM_TEST(test_what_is_safe_to_call_is_called),
        VM_TEST(test_a_host_function_may_call_one_and_a_tally_done_may_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
