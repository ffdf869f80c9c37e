/* Measuring one custodian, soft limits, and the VM's statistics. */
#include "support.h"

static tally_statistics statistics_of(tally_vm *vm) {
    tally_statistics statistics = TALLY_STATISTICS;
    assert_true(tally_vm_statistics(vm, &statistics));
    return statistics;
}

static void test_one_custodian_is_measured_with_no_full_collection(void **state) {
    tally_vm *vm = *state;
    tally_sandbox *sandbox = open_sandbox(vm, NULL);
    tally_value custodian = tally_sandbox_custodian(sandbox);
    assert_ok(vm, tally_sandbox_eval(sandbox, "(define kept (make-bytevector 20000))", NULL));
    uint64_t bound = usage_of(vm, custodian).upper_bound_bytes;
    tally_statistics before = statistics_of(vm);
    assert_true(tally_custodian_measure(vm, custodian));
    tally_report report = TALLY_REPORT;
    assert_true(tally_sandbox_report(sandbox, &report));
    tally_statistics after = statistics_of(vm);
    assert_int_equal(after.audits, before.audits + 2);
    assert_int_equal(after.full_collections, before.full_collections);
    uint64_t charge = usage_of(vm, custodian).charged_bytes;
    assert_in_range(charge, 20000, bound);
    assert_in_range(charge, 20000, report.peak_bytes);
    assert_int_equal(charge, charge_of(vm, custodian));
    tally_sandbox_close(sandbox);
    assert_true(tally_custodian_measure(vm, custodian));
    assert_int_equal(usage_of(vm, custodian).upper_bound_bytes, 0);
}

static void test_the_other_policies(void **state) {
    (void)state;
    for (int policy = TALLY_ACCOUNTING_BLAME_CHILD; policy <= TALLY_ACCOUNTING_OFF; policy++) {
        tally_vm_options options = TALLY_VM_OPTIONS;
        options.accounting = (tally_accounting)policy;
        tally_vm *vm;
        assert_int_equal(tally_vm_open(&options, &vm), TALLY_OK);
        tally_value custodian = tally_custodian(vm, tally_root_custodian(vm));
        tally_scope scope = tally_scope_open(vm);
        tally_keep_for(vm, custodian, eval(vm, "(make-bytevector 20000)"));
        tally_scope_close(vm, scope);
        assert_true(tally_custodian_measure(vm, custodian));
        if (policy == TALLY_ACCOUNTING_OFF) {
            assert_int_equal(usage_of(vm, custodian).charged_bytes, 0);
            assert_none(vm, tally_on_memory(vm, custodian, 1, count_call, NULL), TALLY_MISUSE,
                        "accounting is off");
        } else {
            assert_in_range(usage_of(vm, custodian).charged_bytes, 20000, 22000);
        }
        tally_vm_close(vm);
    }
}

HOST_FUNCTION(own_charge) {
    tally_value custodian = tally_calling_custodian(vm);
    assert_true(tally_custodian_measure(vm, custodian));
    return tally_integer(vm, (int64_t)usage_of(vm, custodian).charged_bytes);
}

static void test_a_host_function_measures_its_caller(void **state) {
    tally_vm *vm = *state;
    tally_sandbox *sandbox = open_sandbox(vm, NULL);
    give(vm, sandbox, "own-charge", own_charge, NULL);
    assert_shows(vm,
                 guest_eval(sandbox, "(let* ((b (make-bytevector 50000)) (n (own-charge)))"
                                     "  (> n (bytevector-length b)))"),
                 "#t");
    tally_sandbox_close(sandbox);
}

static void test_a_soft_limit_tells_the_host_once(void **state) {
    tally_vm *vm = *state;
    tally_sandbox *sandbox = open_sandbox(vm, NULL);
    tally_value custodian = tally_sandbox_custodian(sandbox);
    int passed = 0, late = 0, never = 0;
    tally_value handle = tally_on_memory(vm, custodian, MIB, count_call, &passed);
    assert_true(tally_release(vm, tally_on_memory(vm, custodian, MIB, count_call, &never)));
    assert_false(tally_is_none(tally_on_memory(vm, custodian, 8 * MIB, count_call, &never)));
    assert_ok(vm, tally_sandbox_eval(sandbox, "(define a (make-bytevector 500000))", NULL));
    assert_int_equal(passed, 0);
    assert_ok(vm, tally_sandbox_eval(sandbox, "(define b (make-bytevector 900000))", NULL));
    assert_int_equal(passed, 1);
    assert_fails(vm, !tally_release(vm, handle), TALLY_MISUSE, "stale");
    assert_false(tally_is_none(tally_on_memory(vm, custodian, MIB, count_call, &late)));
    assert_int_equal(late, 1);
    assert_true(tally_sandbox_is_alive(sandbox));
    tally_sandbox_close(sandbox);
    assert_int_equal(passed + late + never, 2);
    assert_none(vm, tally_on_memory(vm, custodian, MIB, count_call, &never), TALLY_STOPPED,
                "shut down");
}

static void test_a_released_soft_limit_costs_its_tenant_nothing(void **state) {
    tally_vm *vm = *state;
    tally_value custodian = tally_sandbox_custodian(open_sandbox(vm, NULL));
    uint64_t before = charge_of(vm, custodian);
    int never = 0;
    for (int i = 0; i < 100; i++)
        assert_true(tally_release(vm, tally_on_memory(vm, custodian, MIB, count_call, &never)));
    run_until_idle(vm);
    assert_true(tally_collect(vm));
    assert_in_range(charge_of(vm, custodian), 0, before + KIB);
    assert_int_equal(never, 0);
}

struct last_bill {
    tally_vm *vm;
    tally_sandbox *sandbox;
    tally_value custodian, number;
    tally_usage usage;
    tally_report report;
    bool has_read, has_refused;
};

static void take_last_bill(void *data, const char *reason) {
    (void)reason;
    struct last_bill *bill = data;
    tally_statistics statistics = TALLY_STATISTICS;
    bill->has_read = tally_custodian_usage(bill->vm, bill->custodian, &bill->usage) &&
                     tally_sandbox_report(bill->sandbox, &bill->report) &&
                     tally_vm_statistics(bill->vm, &statistics);
    bill->has_refused =
        !tally_custodian_measure(bill->vm, bill->custodian) &&
        !tally_custodian_usage(bill->vm, bill->number, &(tally_usage)TALLY_USAGE) &&
        !tally_custodian_usage(bill->vm, tally_none(), &(tally_usage)TALLY_USAGE) &&
        tally_is_none(tally_on_memory(bill->vm, bill->custodian, 1, count_call, NULL));
}

static void test_usage_is_read_from_a_shutdown_callback(void **state) {
    tally_vm *vm = *state;
    tally_sandbox *sandbox = open_limited(vm, 256 * KIB, TALLY_UNLIMITED);
    tally_value custodian = tally_sandbox_custodian(sandbox);
    struct last_bill bill = {.vm = vm,
                             .sandbox = sandbox,
                             .custodian = tally_keep(vm, custodian),
                             .number = tally_integer(vm, 1),
                             .usage = TALLY_USAGE,
                             .report = TALLY_REPORT};
    tally_on_shutdown(vm, custodian, take_last_bill, &bill);
    const char *hoard = "(let more ((kept '())) (more (cons (make-bytevector 5000) kept)))";
    assert_status(vm, tally_sandbox_eval(sandbox, hoard, NULL), TALLY_LIMIT, "memory");
    assert_true(bill.has_read && bill.has_refused);
    assert_string_equal(bill.usage.shutdown_reason, "memory-limit");
    assert_in_range(bill.usage.charged_bytes, 256 * KIB, 512 * KIB);
    assert_int_equal(bill.usage.steps, usage_of(vm, custodian).steps);
    assert_int_equal(bill.report.steps, bill.usage.steps);
    tally_release(vm, bill.custodian);
    tally_sandbox_close(sandbox);
}

static void test_statistics(void **state) {
    tally_vm *vm = *state;
    tally_statistics before = statistics_of(vm);
    tally_sandbox *sandbox = open_sandbox(vm, NULL);
    assert_ok(vm, tally_sandbox_eval(sandbox, "(thread (lambda () (sync never-evt)))", NULL));
    assert_true(tally_collect(vm));
    tally_statistics after = statistics_of(vm);
    assert_int_equal(after.sandboxes, 1);
    assert_int_equal(after.threads, before.threads + 1);
    assert_true(after.full_collections > before.full_collections);
    assert_true(after.custodians > before.custodians && after.slices > before.slices);
    assert_int_equal(after.steps, usage_of(vm, tally_root_custodian(vm)).steps);
    assert_in_range(after.heap_bytes, 1, after.heap_limit_bytes);
    assert_in_range(after.longest_pause_nanoseconds, 1, UINT64_MAX);
    tally_sandbox_close(sandbox);
    assert_int_equal(statistics_of(vm).sandboxes, 0);
    assert_int_equal(statistics_of(vm).threads, before.threads);
}

static void test_misuse(void **state) {
    tally_vm *vm = *state;
    tally_value root = tally_root_custodian(vm), number = tally_integer(vm, 1);
    assert_fails(vm, !tally_custodian_measure(vm, number), TALLY_ERROR, "a custodian");
    assert_none(vm, tally_on_memory(vm, number, 1, count_call, NULL), TALLY_ERROR, "a custodian");
    assert_none(vm, tally_on_memory(vm, root, 1, NULL, NULL), TALLY_MISUSE, "NULL");
    assert_fails(vm, !tally_vm_statistics(vm, NULL), TALLY_MISUSE, "TALLY_STATISTICS");
    assert_fails(vm, !tally_vm_statistics(vm, &(tally_statistics){0}), TALLY_MISUSE,
                 "TALLY_STATISTICS");
    assert_false(tally_vm_statistics(NULL, &(tally_statistics)TALLY_STATISTICS));
    assert_false(tally_custodian_measure(NULL, root));
    assert_true(tally_is_none(tally_on_memory(NULL, root, 1, count_call, NULL)));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        VM_TEST(test_one_custodian_is_measured_with_no_full_collection),
        cmocka_unit_test(test_the_other_policies),
        VM_TEST(test_a_host_function_measures_its_caller),
        VM_TEST(test_a_soft_limit_tells_the_host_once),
        VM_TEST(test_a_released_soft_limit_costs_its_tenant_nothing),
        VM_TEST(test_usage_is_read_from_a_shutdown_callback),
        VM_TEST(test_statistics),
        VM_TEST(test_misuse),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
