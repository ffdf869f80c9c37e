/* Each way in which a run stops, and going on afterwards. */
#include "heap_support.h"
#include "io/port.h"
#include "runtime/runtime.h"
#include "sched/deadline.h"
#include "sched/entity.h"

#include <stdlib.h>
#include <uv.h>

#define MILLISECOND UINT64_C(1000000)

struct fixture {
    struct runtime runtime;
    struct vm *vm;
};

static int open_vm(void **state) {
    struct fixture *fixture = *state = calloc(1, sizeof *fixture);
    assert_non_null(fixture);
    struct runtime *runtime = &fixture->runtime;
    fixture->vm = &runtime->vm;
    assert_true(runtime_init(runtime, 0, POLICY_PRECISE));
    value start =
        must(runtime_spawn(runtime, HOOK_HOST_START, (value[]){VALUE_NULL, VALUE_NULL}, 2));
    assert_int_equal(scheduler_run(fixture->vm, start, NULL), STOP_FINISHED);
    assert_true(runtime_bind(runtime, HOOK_CURRENT_PROGRAM, thread_result(start)));
    return 0;
}

static int close_vm(void **state) {
    struct fixture *fixture = *state;
    runtime_destroy(&fixture->runtime);
    free(fixture);
    return 0;
}

/* A watched thread that is about to run PROGRAM, and that lasts as long as the VM. */
static value start(struct fixture *fixture, const char *program) {
    struct heap *heap = &fixture->vm->heap;
    value text = must(object_new(heap, TYPE_BYTEVECTOR, strlen(program)));
    memcpy(as_bytevector(text)->bytes, program, object_length(text));
    value source = must(port_new_in_memory(fixture->vm, PORT_INPUT | PORT_TEXTUAL, text));
    ROOT(heap, source);
    value name = must(string_from_c(heap, "test"));
    value thread =
        must(runtime_spawn(&fixture->runtime, HOOK_HOST_RUN, (value[]){source, name}, 2));
    assert_true(runtime_keep(&fixture->runtime, thread) != RUNTIME_NOT_KEPT);
    return thread;
}

static void test_a_bound_stops_a_run_and_the_next_goes_on(void **state) {
    struct fixture *fixture = *state;
    value thread = start(fixture, "(do ((i 0 (+ i 1))) ((= i 1000000)))");
    const struct run_bound bound = {.nanoseconds = NO_LIMIT, .steps = 100000};
    int runs = 1;
    while (scheduler_run(fixture->vm, thread, &bound) == STOP_BOUND)
        runs++;
    assert_in_range(runs, 8, 12);
    assert_int_equal(thread_ending(thread), STOP_FINISHED);
}

static void test_a_bound_of_nothing_makes_headway(void **state) {
    struct fixture *fixture = *state;
    value thread = start(fixture, "(thread-wait (thread void))");
    for (int i = 0; i < 100; i++)
        scheduler_run(fixture->vm, thread, &(struct run_bound){0});
    assert_int_equal(thread_ending(thread), STOP_FINISHED);
}

static void test_a_bound_ends_a_sleep(void **state) {
    struct fixture *fixture = *state;
    value thread = start(fixture, "(sleep 1000)");
    const struct run_bound bound = {.nanoseconds = 5 * MILLISECOND, .steps = NO_LIMIT};
    assert_int_equal(scheduler_run(fixture->vm, thread, &bound), STOP_BOUND);
    assert_int_equal(thread_ending(thread), STOP_NONE);
}

static void test_a_deadlocked_thread_can_be_broken(void **state) {
    struct fixture *fixture = *state;
    value thread = start(fixture, "(guard (e ((break? e) 'broken)) (thread-receive) (exit 1))");
    assert_int_equal(scheduler_run(fixture->vm, thread, NULL), STOP_DEADLOCK);
    thread_break(fixture->vm, thread);
    assert_int_equal(scheduler_run(fixture->vm, thread, NULL), STOP_FINISHED);
}

static void interrupt_soon(void *vm) {
    uv_sleep(20);
    scheduler_interrupt(vm);
}

static void test_an_interrupt_stops_a_busy_or_idle_run(void **state) {
    struct fixture *fixture = *state;
    const char *const programs[] = {"(let spin () (spin))", "(sleep 1000)"};
    for (size_t i = 0; i < COUNT_OF(programs); i++) {
        value thread = start(fixture, programs[i]);
        uv_thread_t interrupter;
        assert_int_equal(uv_thread_create(&interrupter, interrupt_soon, fixture->vm), 0);
        assert_int_equal(scheduler_run(fixture->vm, thread, NULL), STOP_INTERRUPTED);
        uv_thread_join(&interrupter);
        thread_kill(fixture->vm, thread);
        assert_int_equal(scheduler_run(fixture->vm, thread, NULL), STOP_KILLED);
    }
}

static void test_any_thread_may_end_the_run(void **state) {
    struct fixture *fixture = *state;
    value thread = start(fixture, "(thread (lambda () (exit 7))) (sleep 1000)");
    assert_int_equal(scheduler_run(fixture->vm, thread, NULL), STOP_EXIT);
    assert_int_equal(scheduler_exit_status(fixture->vm), 7);
}

static bool limit_time(struct vm *vm, uint64_t nanoseconds) {
    return deadline_limit_custodian(vm, vm->accounts.root, nanoseconds, DEADLINE_AWAITED);
}

static void test_a_time_limit_is_awaited_until_it_is_lifted(void **state) {
    struct fixture *fixture = *state;
    struct vm *vm = fixture->vm;
    value thread = start(fixture, "(thread-receive)");
    assert_true(limit_time(vm, 1000000 * MILLISECOND));
    deadline_stop(vm, sched_entity_of(vm->accounts.root)->deadline);
    assert_int_equal(scheduler_run(vm, thread, NULL), STOP_DEADLOCK);
    assert_true(limit_time(vm, 5 * MILLISECOND));
    assert_true(limit_time(vm, 1000000 * MILLISECOND));
    assert_int_equal(scheduler_run(vm, thread, NULL), STOP_SHUT_DOWN);
    assert_int_equal(vm->accounts.root->reason, SHUTDOWN_TIME_LIMIT);
}

#define VM_TEST(name) cmocka_unit_test_setup_teardown(name, open_vm, close_vm)

int main(void) {
    const struct CMUnitTest tests[] = {
        VM_TEST(test_a_bound_stops_a_run_and_the_next_goes_on),
        VM_TEST(test_a_bound_of_nothing_makes_headway),
        VM_TEST(test_a_bound_ends_a_sleep),
        VM_TEST(test_a_deadlocked_thread_can_be_broken),
        VM_TEST(test_an_interrupt_stops_a_busy_or_idle_run),
        VM_TEST(test_any_thread_may_end_the_run),
        VM_TEST(test_a_time_limit_is_awaited_until_it_is_lifted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
