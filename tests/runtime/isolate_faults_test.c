/* Refuses each allocation of a host that uses an isolate, and then each of the isolate's. That may
 * be an error, but never a crash, a hang, a leak or a wrong message. The host's are also refused
 * with a collection open. */
#include "faults_support.h"
#include "isolate/state.h"
#include "sched/wait.h"

#include <stdio.h>
#include <stdlib.h>

#define PATIENCE_NANOSECONDS UINT64_C(60000000000)
#define SLACK_BYTES 4096
/* Past this many, only a sample of the allocations is refused. */
#define DENSE 1000
#define CLEAN_RUNS_THAT_END_THE_SEARCH 100

static const char worker[] = "(define (main c end) (display 1) (isolate-channel-put end (sync c))"
                             "  (isolate-wait (make-isolate '(scheme base) 'list (share (list 1))))"
                             "  \"done\")";

static void drop_output(void *data, const char *start, size_t bytes) {
    (void)data, (void)start, (void)bytes;
}

static int open_vm(void **state) {
    tally_vm *vm;
    assert_int_equal(tally_vm_open(NULL, &vm), TALLY_OK);
    *state = vm;
    tally_redirect(vm, 1, tally_output_port(vm, drop_output, NULL));
    return (int)tally_eval(
        vm,
        "(define message (list \"text\" 'fresh 1e300 (share (vector (make-string 3 #\\a)))))"
        "(define (relay isolate end)"
        "  (isolate-channel-put isolate message) (sync isolate) (isolate-channel-get end))",
        NULL);
}

static int close_vm(void **state) {
    tally_vm_close(*state);
    return 0;
}

static void assert_shows(tally_vm *vm, tally_value x, const char *text) {
    const char *shown = tally_describe(vm, x);
    if (shown != NULL)
        assert_string_equal(shown, text);
}

/* Passes the message through an isolate, from Scheme or from C. Returns whether all went well. */
static bool converse(tally_vm *vm, tally_value custodian, tally_value message, tally_value relay) {
    tally_value ends[2], isolate, reply;
    if (tally_isolate_channel(vm, custodian, 1, ends) != TALLY_OK ||
        tally_isolate_start_text(vm, custodian, worker, "main", &ends[1], 1, &isolate) != TALLY_OK)
        return false;
    if (!tally_is_none(relay)) {
        if (tally_call(vm, relay, (tally_value[]){isolate, ends[0]}, 2, &reply) != TALLY_OK)
            return false;
    } else if (tally_isolate_send(vm, isolate, message, PATIENCE_NANOSECONDS) != TALLY_OK ||
               tally_isolate_wait(vm, isolate, PATIENCE_NANOSECONDS, NULL) != TALLY_OK ||
               tally_isolate_receive(vm, ends[0], 0, &reply) != TALLY_OK) {
        return false;
    }
    if (tally_isolate_wait(vm, isolate, PATIENCE_NANOSECONDS, &isolate) != TALLY_OK)
        return false;
    assert_shows(vm, reply, "(\"text\" fresh 1.0e+300 #(\"aaa\"))");
    assert_shows(vm, isolate, "\"done\"");
    return true;
}

/* Refuses the host's NTH allocation, unless that is 0. */
static bool attempt(tally_vm *vm, uint64_t nth, bool is_from_scheme) {
    tally_scope scope = tally_scope_open(vm);
    tally_value custodian = tally_custodian(vm, tally_root_custodian(vm)), message, relay;
    assert_int_equal(tally_lookup(vm, "message", &message), TALLY_OK);
    assert_int_equal(tally_lookup(vm, "relay", &relay), TALLY_OK);
    refuse_allocation(vm, nth);
    bool went_well = converse(vm, custodian, message, is_from_scheme ? relay : tally_none());
    refuse_allocation(vm, 0);
    const tally_error *error = tally_last_error(vm);
    if (!went_well && strstr(tally_error_message(error), "memory") == NULL)
        fail_msg("%s", tally_error_message(error));
    tally_custodian_shut_down(vm, custodian);
    while (isolates_are_running(api_machine(vm)))
        tally_run_for(vm, TALLY_UNLIMITED, TALLY_UNLIMITED);
    tally_scope_close(vm, scope);
    return went_well;
}

static size_t charge_of(tally_vm *vm) {
    assert_int_equal(tally_eval(vm, "(collect-garbage) (collect-garbage)", NULL), TALLY_OK);
    return api_accounts(vm)->root->charge_bytes;
}

static void refuse_each(tally_vm *vm, bool (*refuse)(tally_vm *vm, uint64_t nth)) {
    assert_true(attempt(vm, 0, true));
    size_t before = charge_of(vm), failures = 0;
    for (uint64_t nth = 1, clean = 0; clean < CLEAN_RUNS_THAT_END_THE_SEARCH;
         nth += 1 + nth / DENSE) {
        clean = refuse(vm, nth) ? clean + 1 : 0;
        failures += clean == 0;
    }
    assert_true(failures > 20);
    assert_in_range(charge_of(vm), 1, before + SLACK_BYTES);
}

static bool refuse_the_host(tally_vm *vm, uint64_t nth) {
    bool went_well = attempt(vm, nth, true);
    return attempt(vm, nth, false) && went_well;
}

static bool refuse_the_host_in_a_cycle(tally_vm *vm, uint64_t nth) {
    uint64_t random = nth;
    bool went_well = true;
    for (int is_from_scheme = 0; is_from_scheme < 2; is_from_scheme++) {
        open_cycle(vm, &random);
        went_well &= attempt(vm, nth, is_from_scheme);
        hasten_cycle(vm);
    }
    return went_well;
}

/* A VM reads the switch as it starts, so the host's is spared. */
static bool refuse_the_isolates(tally_vm *vm, uint64_t nth) {
    char number[32];
    snprintf(number, sizeof number, "%llu", (unsigned long long)nth);
    setenv("TALLY_FAIL_ALLOCATION", number, 1);
    bool went_well = attempt(vm, 0, nth % 2 == 0);
    unsetenv("TALLY_FAIL_ALLOCATION");
    return went_well;
}

static void test_any_allocation_of_the_hosts_can_be_refused(void **state) {
    refuse_each(*state, refuse_the_host);
}

static void test_any_allocation_of_the_hosts_can_be_refused_with_a_cycle_open(void **state) {
    refuse_each(*state, refuse_the_host_in_a_cycle);
}

static void test_any_allocation_of_an_isolates_can_be_refused(void **state) {
    refuse_each(*state, refuse_the_isolates);
}

static void (*real_attend)(struct vm *vm);
static int rings;

/* As if another OS thread rang just after each look. */
static void attend_and_ring(struct vm *vm) {
    real_attend(vm);
    if (rings++ < 20)
        wait_wake_vm(vm);
}

static void test_a_late_wake_up_leaves_no_unlimited_run_unfinished(void **state) {
    tally_vm *vm = *state;
    tally_value ends[2];
    assert_int_equal(tally_isolate_channel(vm, tally_root_custodian(vm), 1, ends), TALLY_OK);
    struct isolate_hooks *hooks = api_accounts(vm)->isolate_hooks;
    real_attend = hooks->attend;
    hooks->attend = attend_and_ring;
    assert_int_equal(tally_run_for(vm, TALLY_UNLIMITED, 0), TALLY_UNFINISHED);
    assert_int_equal(tally_run_for(vm, TALLY_UNLIMITED, TALLY_UNLIMITED), TALLY_OK);
    assert_int_equal(tally_poll_timeout(vm), -1);
}

#define VM_TEST(name) cmocka_unit_test_setup_teardown(name, open_vm, close_vm)

int main(void) {
    const struct CMUnitTest tests[] = {
        VM_TEST(test_a_late_wake_up_leaves_no_unlimited_run_unfinished),
        VM_TEST(test_any_allocation_of_the_hosts_can_be_refused),
        VM_TEST(test_any_allocation_of_the_hosts_can_be_refused_with_a_cycle_open),
        VM_TEST(test_any_allocation_of_an_isolates_can_be_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
