/* Who pays for collecting, through the C API. Time is counted in steps and in bytes collected. */
#include "support.h"

#define TENANTS 5000
#define STEP_NANOSECONDS 50

static tally_sandbox *open_tenant(tally_vm *vm, uint64_t memory_bytes, uint64_t cpu_nanoseconds) {
    tally_sandbox_options options = TALLY_SANDBOX_OPTIONS;
    options.memory_bytes = memory_bytes;
    options.cpu_nanoseconds = cpu_nanoseconds;
    return open_sandbox(vm, &options);
}

static uint64_t bill_of(tally_vm *vm, tally_sandbox *sandbox) {
    return usage_of(vm, tally_sandbox_custodian(sandbox)).cpu_nanoseconds;
}

static uint64_t collecting_bill_of(tally_vm *vm, tally_sandbox *sandbox) {
    tally_usage usage = usage_of(vm, tally_sandbox_custodian(sandbox));
    return usage.cpu_nanoseconds - usage.steps * STEP_NANOSECONDS;
}

static void call(tally_vm *vm, tally_sandbox *sandbox, tally_value procedure) {
    assert_ok(vm, tally_sandbox_call(sandbox, procedure, NULL, 0, NULL));
}

static void test_honest_tenants_are_never_stopped_and_pay_alike(void **state) {
    tally_vm *vm = *state;
    static tally_sandbox *tenants[TENANTS];
    static tally_value handlers[TENANTS];
    static uint64_t before[TENANTS];
    for (size_t i = 0; i < TENANTS; i++) {
        tenants[i] = open_tenant(vm, 4 * MIB, 10 * MILLISECOND);
        handlers[i] = guest_eval(tenants[i], "(let ((v (make-vector 100 0)) (i 0))"
                                             "  (lambda ()"
                                             "    (set! i (modulo (+ i 1) 100))"
                                             "    (vector-set! v i (map list (make-list 20 i)))))");
    }
    assert_true(tally_collect(vm));
    for (size_t i = 0; i < TENANTS; i++)
        before[i] = bill_of(vm, tenants[i]);
    for (int round = 0; round < 60; round++)
        for (size_t i = 0; i < TENANTS; i++)
            call(vm, tenants[i], handlers[i]);
    uint64_t least = UINT64_MAX, most = 0;
    for (size_t i = 0; i < TENANTS; i++) {
        uint64_t bill = bill_of(vm, tenants[i]) - before[i];
        least = bill < least ? bill : least;
        most = bill > most ? bill : most;
    }
    assert_in_range(most, least, least + least / 2);
}

/* The calls share one custodian. Together they make 48 MiB, which takes 39 ms to mark once. */
static void test_a_sandbox_pays_for_its_earlier_calls_and_the_next_does_not(void **state) {
    tally_vm *vm = *state;
    tally_sandbox *sandbox = open_tenant(vm, 56 * MIB, MILLISECOND);
    tally_value keep = guest_eval(sandbox, "(let ((v (make-vector 12000 0)) (i 0))"
                                           "  (lambda ()"
                                           "    (set! i (modulo (+ i 1) 12000))"
                                           "    (vector-set! v i (make-bytevector 4096))))");
    for (int i = 0; i < 36000; i++)
        call(vm, sandbox, keep);
    assert_true(collecting_bill_of(vm, sandbox) > 200 * MILLISECOND);
}

static void test_a_started_call_is_not_billed_for_a_neighbours_survivors(void **state) {
    tally_vm *vm = *state;
    tally_sandbox *keeper = open_tenant(vm, 64 * MIB, TALLY_UNLIMITED);
    tally_sandbox *passer = open_tenant(vm, 64 * MIB, MILLISECOND);
    tally_value keep = guest_eval(keeper, "(define kept '())"
                                          "(lambda () (set! kept (cons (iota 200000) kept)))");
    for (int i = 0; i < 12; i++) {
        struct ending ending;
        call(vm, keeper, keep);
        start(vm, passer, "(lambda () (do ((i 0 (+ i 1))) ((= i 300)) (make-bytevector 4096)))",
              &ending);
        run_until_idle(vm);
        assert_int_equal(ending.status, TALLY_OK);
    }
}

static void test_a_guest_pays_for_the_search_for_its_deadlock(void **state) {
    tally_vm *vm = *state;
    eval(vm, "(define ballast (iota 2000000))");
    tally_sandbox_options options = TALLY_SANDBOX_OPTIONS;
    options.time_nanoseconds = TALLY_UNLIMITED;
    tally_sandbox *sandbox = open_sandbox(vm, &options);
    assert_status(vm, tally_sandbox_eval(sandbox, "(semaphore-wait (make-semaphore 0))", NULL),
                  TALLY_ERROR, "deadlock");
    assert_true(bill_of(vm, sandbox) > 20 * MILLISECOND);
}

HOST_FUNCTION(lend) {
    tally_value buffer;
    assert_non_null(tally_buffer(vm, 64 * KIB, 0, &buffer));
    assert_true(tally_release(vm, buffer));
    return tally_integer(vm, 0);
}

static void test_the_quarantine_is_billed_to_whoever_fills_it(void **state) {
    tally_vm *vm = *state;
    tally_sandbox *filler = open_tenant(vm, 64 * MIB, TALLY_UNLIMITED);
    tally_sandbox *keeper = open_tenant(vm, 64 * MIB, TALLY_UNLIMITED);
    give(vm, filler, "lend", lend, NULL);
    tally_value fill = guest_eval(filler, "(lambda () (do ((i 0 (+ i 1))) ((= i 50)) (lend)))");
    tally_value keep = guest_eval(keeper, "(define kept '())"
                                          "(lambda () (set! kept (cons (iota 10000) kept)))");
    guest_eval(keeper, "(length (iota 1000000))"); /* so that its peak needs no more measuring */
    assert_true(tally_collect(vm));
    uint64_t before = collecting_bill_of(vm, keeper);
    for (int i = 0; i < 50; i++) {
        call(vm, keeper, keep);
        call(vm, filler, fill);
    }
    assert_true(collecting_bill_of(vm, filler) > 4 * (collecting_bill_of(vm, keeper) - before));
}

/* Each loan makes the guest's peak due for an audit, which finds the buffer in its hands. */
static void test_buffers_that_a_guest_only_looks_at_need_no_full_collection(void **state) {
    tally_vm *vm = *state;
    tally_sandbox *sandbox = open_sandbox(vm, NULL);
    tally_value look = guest_eval(sandbox, "(lambda (bytes) (bytevector-u8-ref bytes 0))");
    const char *count = "(cdr (assq 'full-collections (accounting-statistics)))";
    int64_t before, after;
    assert_true(tally_get_integer(vm, eval(vm, count), &before));
    for (int i = 0; i < 200; i++) {
        tally_value buffer;
        assert_non_null(tally_buffer(vm, 200 * KIB, 0, &buffer));
        assert_ok(vm, tally_sandbox_call(sandbox, look, &buffer, 1, NULL));
        tally_release(vm, buffer);
    }
    assert_true(tally_get_integer(vm, eval(vm, count), &after));
    assert_in_range(after - before, 0, 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        VM_TEST(test_honest_tenants_are_never_stopped_and_pay_alike),
        VM_TEST(test_a_sandbox_pays_for_its_earlier_calls_and_the_next_does_not),
        VM_TEST(test_a_started_call_is_not_billed_for_a_neighbours_survivors),
        VM_TEST(test_a_guest_pays_for_the_search_for_its_deadlock),
        VM_TEST(test_the_quarantine_is_billed_to_whoever_fills_it),
        VM_TEST(test_buffers_that_a_guest_only_looks_at_need_no_full_collection),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
