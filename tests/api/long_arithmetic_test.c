/* Arithmetic on a helper, with a gcd that takes as long as the test likes.
 * .ci/run also runs this under ThreadSanitizer. */
#include "gate.h"

#include <errno.h>
#include <gmp.h>
#include <sys/wait.h>
#include <unistd.h>

#define OPERANDS "(define a (* 1009 (+ (expt 3 40000) 2))) (define b (* 1009 (expt 5 30000)))"

void mpz_gcd(mpz_ptr result, mpz_srcptr a, mpz_srcptr b) {
    pass_gate();
    REAL(mpz_gcd)(result, a, b);
}

static void start_guest(tally_vm *vm, const char *work) {
    char text[1024];
    (void)snprintf(text, sizeof text,
                   "(define s (make-sandbox 'time #f)) (define answer #f)"
                   "(sandbox-eval s '(begin " OPERANDS "))"
                   "(shut-gate!)"
                   "(define asker (thread (lambda ()"
                   "  (set! answer (guard (e (#t 'stopped)) (sandbox-eval s '%s))))))"
                   "(await-gate 1)",
                   work);
    assert_ok(vm, tally_eval(vm, text, NULL));
}

static void test_a_lone_program_does_the_work_itself(void **state) {
    assert_gives(*state, OPERANDS "(gcd a b)", "1009");
    assert_gives(*state, "(sandbox-eval (make-sandbox) '(begin " OPERANDS "(gcd a b)))", "1009");
    assert_int_equal(calls_elsewhere, 0);
}

static void test_others_run_meanwhile_and_do_not_queue_behind_it(void **state) {
    start_guest(*state, "(gcd a b)");
    assert_gives(*state, "(keep-company) (string-length (number->string (expt 7 100000)))",
                 "84510");
    assert_gives(*state, "(open-gate!) (thread-wait asker) answer", "1009");
}

static void test_company_changes_no_result_no_step_and_no_order(void **state) {
    static const char *const programs[] = {
        "(list (gcd a b b a) (lcm a b) (* a b a 2) (quotient (* a b) (+ b 1)) (modulo (- b) a))",
        "(list (gcd a b) (/ a b) (+ (/ a 7) (/ 3 b)) (round (/ b 7 a)))",
        "(list (gcd a b) (apply < (list 0 (/ a (+ b 1)) (/ b a) b)) (apply max (list (/ a b) (/ b "
        "a))))",
        "(define z (make-rectangular (/ a 7) b)) (list (gcd a b) (/ z (+ z 1)) (sqrt (* z z)))",
        "(list (gcd a b) (sin a) (expt (make-rectangular 2/3 5/7) 9000) (expt (* a a a) 1/3))",
        "(list (gcd a b) (string->number (number->string (make-rectangular (/ b 7) a) 7) 7))",
        "(list (gcd a b) (guard (e (#t (error-object-message e))) (/ (expt b 9) (/ (expt a 9)))))",
        "(define order '())"
        "(define (work name) (thread (lambda () (do ((i 0 (+ i 1))) ((= i 30000))"
        "  (when (= 0 (modulo i 1700)) (set! order (cons name order)))"
        "  (when (= name (modulo i 9000)) (gcd a b) (* a b))))))"
        "(for-each thread-wait (list (work 1) (work 2)"
        "  (parameterize ((current-custodian (make-custodian))) (work 3))))"
        "order",
    };
    for (size_t i = 0; i < sizeof programs / sizeof *programs; i++) {
        char text[1024];
        (void)snprintf(text, sizeof text, OPERANDS "%s", programs[i]);
        assert_company_changes_nothing(*state, "(make-sandbox 'cpu #f 'time #f)", text);
    }
}

static void test_the_guest_pays_for_the_memory_and_the_time(void **state) {
    tally_vm *vm = *state;
    start_guest(vm, "(gcd (expt a 8) (+ (expt b 8) 1))");
    tally_value custodian = eval(vm, "(collect-garbage) (sandbox-custodian s)");
    tally_usage during = usage_of(vm, custodian);
    assert_ok(vm, tally_eval(vm, "(open-gate!) (thread-wait asker) (collect-garbage)", NULL));
    tally_usage after = usage_of(vm, custodian);
    assert_true(during.charged_bytes > after.charged_bytes + MIB);
    assert_true(after.cpu_nanoseconds > during.cpu_nanoseconds + MILLISECOND);
}

static void test_killing_a_guest_does_not_wait(void **state) {
    start_guest(*state, "(gcd a b)");
    assert_gives(*state, "(sandbox-kill s) (thread-wait asker) (collect-garbage) answer",
                 "stopped");
    assert_int_equal(tally_run_for(*state, TALLY_UNLIMITED, TALLY_UNLIMITED), TALLY_OK);
    assert_int_equal(at_gate, 1);
}

static void test_a_guest_that_abandons_its_work_waits_for_it_all_the_same(void **state) {
    start_guest(*state,
                "(do ((i 0 (+ i 1))) ((= i 3) i)"
                "  (guard (e (#t #f)) (call-under-limits (lambda () (gcd a b)) 'time 0.5)))");
    assert_gives(*state, "(sleep 0.6) (at-gate)", "1");
    assert_gives(*state, "(open-gate!) (thread-wait asker) answer", "3");
}

static void test_a_waiting_thread_can_be_suspended_broken_and_killed(void **state) {
    assert_gives(*state,
                 OPERANDS "(define answers (vector #f #f #f))"
                          "(define (work i) (thread (lambda ()"
                          "  (vector-set! answers i (guard (e ((break? e) 'broken)) (gcd a b))))))"
                          "(shut-gate!) (keep-company)"
                          "(define threads (vector-map work #(0 1 2))) (await-gate 3)"
                          "(thread-suspend (vector-ref threads 0))"
                          "(thread-resume (vector-ref threads 0))"
                          "(break-thread (vector-ref threads 1))"
                          "(kill-thread (vector-ref threads 2))"
                          "(thread-wait (vector-ref threads 1))"
                          "(open-gate!) (vector-for-each thread-wait threads) answers",
                 "#(1009 broken #f)");
    assert_int_equal(calls_elsewhere, 3);
}

static void test_a_frame_ends_on_time_and_says_that_work_is_left(void **state) {
    tally_vm *vm = *state;
    start_guest(vm, "(gcd a b)");
    assert_int_equal(tally_run_for(vm, MILLISECOND, TALLY_UNLIMITED), TALLY_UNFINISHED);
    is_gate_shut = false;
    assert_int_equal(tally_run_for(vm, TALLY_UNLIMITED, TALLY_UNLIMITED), TALLY_OK);
    assert_gives(vm, "answer", "1009");
}

HOST_FUNCTION(call_back) {
    return eval(vm, "(gcd a b)");
}

static void test_a_nested_call_does_the_work_itself(void **state) {
    give(*state, NULL, "call-back", call_back, NULL);
    assert_gives(*state, OPERANDS "(keep-company) (call-back)", "1009");
    assert_int_equal(calls_elsewhere, 0);
}

static void test_the_child_of_a_fork_does_the_work_again(void **state) {
#ifdef __SANITIZE_THREAD__
    skip(); /* it allows no new thread there */
#endif
    tally_vm *vm = *state;
    start_guest(vm, "(gcd a b)");
    pid_t child = fork();
    if (child == 0)
        _exit(strcmp(shown(vm, eval(vm, "(open-gate!) (thread-wait asker) answer")), "1009") != 0);
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

static atomic_bool refuses_threads;

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int pthread_attr_init(pthread_attr_t *attributes) {
    return refuses_threads ? ENOMEM : REAL(pthread_attr_init)(attributes);
}

static void test_without_a_thread_the_work_is_done_on_the_spot(void **state) {
    refuses_threads = true;
    assert_gives(*state, OPERANDS "(keep-company) (gcd a b)", "1009");
    refuses_threads = false;
    assert_int_equal(calls_elsewhere, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        GATE_TEST(test_without_a_thread_the_work_is_done_on_the_spot),
        GATE_TEST(test_a_lone_program_does_the_work_itself),
        GATE_TEST(test_others_run_meanwhile_and_do_not_queue_behind_it),
        GATE_TEST(test_company_changes_no_result_no_step_and_no_order),
        GATE_TEST(test_the_guest_pays_for_the_memory_and_the_time),
        GATE_TEST(test_killing_a_guest_does_not_wait),
        GATE_TEST(test_a_guest_that_abandons_its_work_waits_for_it_all_the_same),
        GATE_TEST(test_a_waiting_thread_can_be_suspended_broken_and_killed),
        GATE_TEST(test_a_frame_ends_on_time_and_says_that_work_is_left),
        GATE_TEST(test_a_nested_call_does_the_work_itself),
        GATE_TEST(test_the_child_of_a_fork_does_the_work_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
