/* VMs on OS threads with small stacks. .ci/run also runs this under ThreadSanitizer. */
#include "support.h"

#include <pthread.h>
#include <stdio.h>

struct run {
    const char *text;
    char result[256]; /* or the error's message */
    uint64_t steps;
};

HOST_FUNCTION(call_back) {
    tally_value result;
    tally_call(vm, args[0], NULL, 0, &result);
    return result;
}

/* cmocka's assertions are for the main thread alone. */
static void *run_guest(void *data) {
    struct run *run = data;
    tally_sandbox_options options = TALLY_SANDBOX_OPTIONS;
    options.cpu_nanoseconds = options.time_nanoseconds = options.integer_bits = TALLY_UNLIMITED;
    options.allow_net = (const char *[]){"127.0.0.1:0", NULL};
    tally_vm *vm;
    tally_sandbox *sandbox;
    tally_report report = TALLY_REPORT;
    tally_vm_open(NULL, &vm);
    tally_sandbox_open(vm, &options, &sandbox);
    tally_sandbox_define(sandbox, "call-back",
                         tally_procedure(vm, "call-back", call_back, NULL, 1, 1));
    (void)snprintf(run->result, sizeof run->result, "%s",
                   shown(vm, guest_eval(sandbox, run->text)));
    tally_sandbox_report(sandbox, &report);
    run->steps = report.steps;
    tally_vm_close(vm);
    return NULL;
}

static struct run run_on_stack(size_t bytes, const char *text) {
    struct run run = {.text = text};
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    /* Some systems' least is more. */
    size_t least = (size_t)PTHREAD_STACK_MIN;
    assert_int_equal(pthread_attr_setstacksize(&attributes, bytes > least ? bytes : least), 0);
    assert_int_equal(pthread_create(&thread, &attributes, run_guest, &run), 0);
    pthread_join(thread, NULL);
    pthread_attr_destroy(&attributes);
    return run;
}

static void assert_same_on_any_stack(const char *text, const char *result) {
    struct run small = run_on_stack(64 * KIB, text), large = run_on_stack(8 * MIB, text);
    assert_string_equal(small.result, result);
    assert_string_equal(large.result, result);
    assert_int_equal(small.steps, large.steps);
}

static void assert_nests(const char *wrapping, int depth, const char *result) {
    char text[256];
    (void)snprintf(text, sizeof text,
                   "(define (id x) x)"
                   "(do ((n 0 (+ n 1)) (e 'x `%s))"
                   "    ((= n %d) ((eval `(lambda (x) ,e) (interaction-environment)) 1)))",
                   wrapping, depth);
    assert_same_on_any_stack(text, result);
}

static void test_the_deepest_nesting_compiles(void **state) {
    (void)state;
    assert_nests("(+ 1 ,e)", 1990, "1991");
    assert_nests("(id ,e)", 1990, "1");
    assert_nests("(if ,e x 0)", 1990, "1");
    assert_nests("(let ((y ,e)) (+ y x))", 1990, "1991");
    assert_nests("(id (lambda () ,e))", 990, "#<procedure>");
    assert_nests("(+ 1 ,e)", 2001, "expressions are nested over 2000 deep");
}

static void test_a_recursion_through_apply_fits(void **state) {
    (void)state;
    assert_same_on_any_stack("(import (scheme base))"
                             "(define (down n) (if (= n 0) 0 (+ 1 (apply down (- n 1) '()))))"
                             "(+ (down 100000) (down 100000) (down 100000))",
                             "300000");
}

static void test_large_integers_are_computed(void **state) {
    (void)state;
    assert_same_on_any_stack(
        "(do ((n 50 (quotient (* n 3) 2))"
        "     (is-right #t (let ((a (expt 7 n)) (b (+ (expt 5 n) 2)))"
        "                    (and is-right (= (quotient (* a b) b) (gcd (* a b) a) (sqrt (* a a))"
        "                                     (* (/ a b) b) (string->number (number->string "
        "a)))))))"
        "    ((> n 300000) is-right))",
        "#t");
    assert_same_on_any_stack(
        "(bit-count (bitwise-and (- 1 (expt 2 250000)) (- 1 (expt 2 250001))))", "250000");
}

static void test_waiting_for_a_socket_fits(void **state) {
    (void)state;
    struct run run =
        run_on_stack(64 * KIB, "(sync/timeout 0.01 (tcp-listen 0 1 #t \"127.0.0.1\"))");
    assert_string_equal(run.result, "#f");
}

static void test_nested_calls_end_before_the_stack_does(void **state) {
    (void)state;
    struct run run = run_on_stack(64 * KIB, "(let deeper () (gcd (expt 7 2000) (expt 5 2000))"
                                            "  (call-back deeper))");
    assert_non_null(strstr(run.result, "the host's calls nest"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_the_deepest_nesting_compiles),
        cmocka_unit_test(test_a_recursion_through_apply_fits),
        cmocka_unit_test(test_large_integers_are_computed),
        cmocka_unit_test(test_waiting_for_a_socket_fits),
        cmocka_unit_test(test_nested_calls_end_before_the_stack_does),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
