/* Stops a guest at each step, and refuses each allocation, of the programs in faults.scm. The heap
 * is verified after every collection, and memory and descriptors must come back. */
#include "api/api.h"
#include "gc/collector.h"
#include "heap_support.h"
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

static int open_vm(void **state) {
    tally_vm *vm;
    assert_int_equal(tally_vm_open(NULL, &vm), TALLY_OK);
    *state = vm;
    api_heap(vm)->collector->options.verify = true;
    assert_int_equal(tally_run_file(vm, "faults.scm"), TALLY_OK);
    must_run(vm, "(insist (= (vector-length programs) 9))"
                 "(each 9 (lambda (i) (insist (attempt i 1000000)) (inspect! #f)))");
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

static void test_a_guest_can_be_stopped_at_any_step(void **state) {
    tally_vm *vm = *state;
    struct footprint before = holdings_of(vm);
    must_run(vm, "(each (vector-length programs) stop-at-each-step)");
    assert_nothing_leaked(vm, before);
}

/* False if PROGRAM makes fewer than NTH allocations. */
static bool run_refusing(tally_vm *vm, const char *program, uint64_t nth) {
    struct heap *heap = api_heap(vm);
    struct collector *collector = heap->collector;
    uint64_t failing = collector->options.failing_allocation = collector->allocation_count + nth;
    space_set_ready_end(collector);
    heap->limit = heap->free;
    tally_status status = run(vm, program);
    collector->options.failing_allocation = 0;
    space_set_ready_end(collector);
    assert_true(status == TALLY_OK || status == TALLY_ERROR || status == TALLY_NO_MEMORY);
    return collector->allocation_count >= failing;
}

static void test_any_allocation_can_be_refused(void **state) {
    tally_vm *vm = *state;
    struct footprint before = holdings_of(vm);
    for (int index = 0; index < PROGRAMS; index++) {
        char program[32];
        (void)snprintf(program, sizeof program, "(attempt %d #f)", index);
        uint64_t nth = 0;
        for (bool refused = true; refused;) {
            refused = run_refusing(vm, program, ++nth);
            must_run(vm, "(inspect! #t)");
        }
        assert_true(nth > 100);
    }
    must_run(vm, "(insist (> abandonments 0))");
    assert_nothing_leaked(vm, before);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, open_vm, close_vm)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(test_a_guest_can_be_stopped_at_any_step),
        TEST(test_any_allocation_can_be_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
