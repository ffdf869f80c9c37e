/* Stops a guest at each step, and refuses each allocation, of the programs in faults.scm. The heap
 * is verified after every collection, and memory and descriptors must come back. Both are repeated
 * with a collection open, at every stage of it. */
#include "faults_support.h"
#include "sched/wait.h"

#include <fcntl.h>
#include <stdio.h>

#define PROGRAMS 9
/* The root's own tables may have grown. A leak of one pair each round would be more. */
#define SLACK_BYTES 1024

static tally_status run(tally_vm *vm, const char *program) {
    return tally_run_text(vm, "test", program, strlen(program));
}

static void must_run(tally_vm *vm, const char *program) {
    if (run(vm, program) != TALLY_OK)
        fail_msg("%s: %s", program, tally_error_message(tally_last_error(vm)));
}

/* Whether the program got to its end. */
static bool run_stopping(tally_vm *vm, int index, int steps) {
    char program[32];
    (void)snprintf(program, sizeof program, "(attempt %d %d)", index, steps);
    tally_scope scope = tally_scope_open(vm);
    tally_value result;
    assert_int_equal(tally_eval(vm, program, &result), TALLY_OK);
    bool is_finished;
    assert_true(tally_get_boolean(vm, result, &is_finished));
    tally_scope_close(vm, scope);
    return is_finished;
}

static int open_vm(void **state) {
    tally_vm *vm;
    assert_int_equal(tally_vm_open(NULL, &vm), TALLY_OK);
    *state = vm;
    api_heap(vm)->collector->options.verify = true;
    assert_int_equal(tally_run_file(vm, "faults.scm"), TALLY_OK);
    must_run(vm, "(insist (= (vector-length programs) 9))");
    for (int index = 0; index < PROGRAMS; index++) {
        assert_true(run_stopping(vm, index, 1000000));
        must_run(vm, "(inspect! #f)");
    }
    assert_non_null(wait_loop(&vm->runtime.vm)); /* opens its own descriptors now */
    return 0;
}

static int close_vm(void **state) {
    tally_vm_close(*state);
    return 0;
}

struct footprint {
    size_t bytes, descriptors;
};

static struct footprint holdings_of(tally_vm *vm) {
    must_run(vm, "(collect-garbage) (collect-garbage)");
    struct footprint holdings = {vm->runtime.vm.accounts.root->charge_bytes, 0};
    for (int number = 0; number < 256; number++)
        holdings.descriptors += fcntl(number, F_GETFD) >= 0;
    return holdings;
}

static void assert_nothing_leaked(tally_vm *vm, struct footprint before) {
    struct footprint after = holdings_of(vm);
    assert_in_range(after.bytes, 1, before.bytes + SLACK_BYTES);
    assert_int_equal(after.descriptors, before.descriptors);
}

/* The cycles that the attempts begin in, if they are to. */
struct cycles {
    bool are_wanted;
    uint64_t random;
    uint64_t judged;                    /* the count of full collections, as the attempt began */
    uint64_t attempts, inside, marking; /* those that ended in the same cycle, and in its marking */
};

static void begin_attempt(tally_vm *vm, struct cycles *cycles) {
    if (cycles->are_wanted)
        open_cycle(vm, &cycles->random);
    cycles->judged = api_accounts(vm)->full_judged;
}

static void end_attempt(tally_vm *vm, struct cycles *cycles) {
    const struct accounts *accounts = api_accounts(vm);
    bool is_inside = survey_is_open(accounts, LANE_MAIN) && accounts->full_judged == cycles->judged;
    cycles->attempts++;
    cycles->inside += is_inside;
    cycles->marking += is_inside && api_heap(vm)->marking != NULL;
    if (cycles->are_wanted)
        hasten_cycle(vm);
}

static void assert_cycles_were_open(const struct cycles *cycles) {
    if (cycles->are_wanted) {
        assert_true(cycles->inside > cycles->attempts / 2);
        assert_in_range(cycles->marking, cycles->inside / 8, cycles->inside - cycles->inside / 8);
    }
}

static void stop_at_each_step(tally_vm *vm, struct cycles cycles) {
    struct footprint before = holdings_of(vm);
    for (int index = 0; index < PROGRAMS; index++) {
        int steps = 0;
        for (bool is_finished = false; !is_finished; steps++) {
            begin_attempt(vm, &cycles);
            is_finished = run_stopping(vm, index, steps);
            end_attempt(vm, &cycles);
            must_run(vm, "(inspect! #f)");
        }
        assert_true(steps > 6);
    }
    assert_cycles_were_open(&cycles);
    assert_nothing_leaked(vm, before);
}

/* False if the program makes fewer than NTH allocations. */
static bool run_refusing(tally_vm *vm, int index, uint64_t nth) {
    char program[32];
    (void)snprintf(program, sizeof program, "(attempt %d #f)", index);
    const struct collector *collector = api_heap(vm)->collector;
    uint64_t failing = collector->allocation_count + nth;
    refuse_allocation(vm, nth);
    tally_status status = run(vm, program);
    refuse_allocation(vm, 0);
    assert_true(status == TALLY_OK || status == TALLY_ERROR || status == TALLY_NO_MEMORY);
    return collector->allocation_count >= failing;
}

static void refuse_each_allocation(tally_vm *vm, struct cycles cycles) {
    struct footprint before = holdings_of(vm);
    for (int index = 0; index < PROGRAMS; index++) {
        uint64_t nth = 0;
        for (bool refused = true; refused;) {
            begin_attempt(vm, &cycles);
            refused = run_refusing(vm, index, ++nth);
            end_attempt(vm, &cycles);
            must_run(vm, "(inspect! #t)");
        }
        assert_true(nth > 50);
    }
    must_run(vm, "(insist (> abandonments 0))");
    assert_cycles_were_open(&cycles);
    assert_nothing_leaked(vm, before);
}

static void test_a_guest_can_be_stopped_at_any_step(void **state) {
    stop_at_each_step(*state, (struct cycles){0});
}

static void test_a_guest_can_be_stopped_at_any_step_with_a_cycle_open(void **state) {
    stop_at_each_step(*state, (struct cycles){.are_wanted = true});
}

static void test_any_allocation_can_be_refused(void **state) {
    refuse_each_allocation(*state, (struct cycles){0});
}

static void test_any_allocation_can_be_refused_with_a_cycle_open(void **state) {
    refuse_each_allocation(*state, (struct cycles){.are_wanted = true});
}

#define VM_TEST(name) cmocka_unit_test_setup_teardown(name, open_vm, close_vm)

int main(void) {
    const struct CMUnitTest tests[] = {
        VM_TEST(test_a_guest_can_be_stopped_at_any_step),
        VM_TEST(test_a_guest_can_be_stopped_at_any_step_with_a_cycle_open),
        VM_TEST(test_any_allocation_can_be_refused),
        VM_TEST(test_any_allocation_can_be_refused_with_a_cycle_open),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
