/* Profiles of a live VM. Time is counted in steps, so a sample is 20,000 of them. */
#include "support.h"

static const char work[] = "(define (count n) (if (> n 0) (count (- n 1))))"
                           "(define (work) (count 400000) (flush-output-port))";

static tally_sandbox *open_named(tally_vm *vm, const char *name) {
    tally_sandbox_options options = TALLY_SANDBOX_OPTIONS;
    options.name = name;
    tally_sandbox *sandbox = open_sandbox(vm, &options);
    assert_ok(vm, tally_sandbox_run_text(sandbox, "work", work, TALLY_UNTIL_NUL));
    return sandbox;
}

static void run_work(tally_vm *vm, tally_sandbox *sandbox) {
    assert_ok(vm, tally_sandbox_eval(sandbox, "(work)", NULL));
}

static void test_a_profile_is_of_one_tenant_or_of_all(void **state) {
    tally_vm *vm = *state;
    tally_sandbox *ann = open_named(vm, "ann"), *bob = open_named(vm, "bob");
    const char *text;
    assert_ok(vm, tally_profile_start(vm, tally_sandbox_custodian(ann)));
    run_work(vm, ann);
    run_work(vm, bob);
    assert_ok(vm, tally_profile_stop(vm, &text));
    run_work(vm, ann);
    assert_memory_equal(text, "ann;", 4);
    assert_non_null(strstr(text, "work;count "));
    assert_null(strstr(text, "bob"));

    assert_ok(vm, tally_profile_start(vm, tally_root_custodian(vm)));
    run_work(vm, ann);
    run_work(vm, bob);
    assert_ok(vm, tally_profile_stop(vm, &text));
    assert_non_null(strstr(text, "ann;"));
    assert_non_null(strstr(text, "bob;"));
}

static void test_a_profile_outlasts_its_tenant_and_the_root(void **state) {
    tally_vm *vm = *state;
    tally_sandbox *ann = open_named(vm, "ann");
    tally_scope scope = tally_scope_open(vm);
    assert_ok(vm, tally_profile_start(vm, tally_sandbox_custodian(ann)));
    tally_scope_close(vm, scope);
    run_work(vm, ann);
    tally_sandbox_close(ann);
    assert_true(tally_collect(vm));
    run_work(vm, open_named(vm, "bob"));
    assert_true(tally_custodian_shut_down(vm, tally_root_custodian(vm)));
    const char *text;
    assert_ok(vm, tally_profile_stop(vm, &text));
    assert_non_null(strstr(text, "ann;"));
    assert_null(strstr(text, "bob;"));
}

HOST_FUNCTION(profile_call) {
    const char *text;
    if (tally_profile_start(vm, tally_root_custodian(vm)) != TALLY_OK ||
        tally_call(vm, args[0], NULL, 0, NULL) != TALLY_OK ||
        tally_profile_stop(vm, &text) != TALLY_OK)
        return tally_none();
    return tally_string(vm, text, TALLY_UNTIL_NUL);
}

static void test_a_host_function_starts_and_stops_one(void **state) {
    tally_vm *vm = *state;
    tally_sandbox *ann = open_named(vm, "ann");
    give(vm, ann, "profile", profile_call, NULL);
    assert_non_null(strstr(shown(vm, guest_eval(ann, "(profile work)")), "ann;"));
}

static void try_restricted(void *vm, const char *reason) {
    (void)reason;
    assert_int_equal(tally_profile_stop(vm, NULL), TALLY_MISUSE);
    assert_int_equal(tally_profile_start(vm, tally_none()), TALLY_MISUSE);
}

static void test_misuse_is_refused(void **state) {
    tally_vm *vm = *state, *other;
    const char *text = NULL;
    assert_int_equal(tally_profile_start(NULL, tally_root_custodian(vm)), TALLY_MISUSE);
    assert_int_equal(tally_profile_stop(NULL, &text), TALLY_MISUSE);
    assert_string_equal(text, "");
    assert_status(vm, tally_profile_stop(vm, &text), TALLY_MISUSE, "no profile");
    assert_status(vm, tally_profile_start(vm, eval(vm, "1")), TALLY_ERROR, "a custodian");
    assert_int_equal(tally_vm_open(NULL, &other), TALLY_OK);
    assert_int_equal(tally_profile_start(vm, tally_root_custodian(other)), TALLY_MISUSE);
    tally_vm_close(other);
    tally_scope scope = tally_scope_open(vm);
    tally_value stale = tally_root_custodian(vm);
    tally_scope_close(vm, scope);
    assert_int_equal(tally_profile_start(vm, stale), TALLY_MISUSE);

    tally_value ended = tally_custodian(vm, tally_root_custodian(vm));
    tally_on_shutdown(vm, ended, try_restricted, vm);
    assert_ok(vm, tally_profile_start(vm, ended));
    assert_status(vm, tally_profile_start(vm, ended), TALLY_MISUSE, "already");
    assert_true(tally_custodian_shut_down(vm, ended));
    assert_ok(vm, tally_profile_stop(vm, NULL));
    assert_status(vm, tally_profile_start(vm, ended), TALLY_STOPPED, "shut down");
    assert_ok(vm, tally_profile_start(vm, tally_root_custodian(vm))); /* closing the VM ends it */
}

int main(void) {
    setenv("TALLY_STEP_CLOCK", "50", 1);
    const struct CMUnitTest tests[] = {
        VM_TEST(test_a_profile_is_of_one_tenant_or_of_all),
        VM_TEST(test_a_profile_outlasts_its_tenant_and_the_root),
        VM_TEST(test_a_host_function_starts_and_stops_one),
        VM_TEST(test_misuse_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
