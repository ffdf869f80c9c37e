/* The limits on output and on granted files, for a sandbox that takes many calls. */
#include "support.h"

#include <sys/stat.h>
#include <unistd.h>

static tally_sandbox *open_with_output(tally_vm *vm, uint64_t bytes) {
    tally_sandbox_options options = TALLY_SANDBOX_OPTIONS;
    options.output_bytes = bytes;
    return open_sandbox(vm, &options);
}

static const char *take(tally_vm *vm, tally_sandbox *sandbox) {
    const char *text;
    size_t bytes;
    assert_ok(vm, tally_sandbox_take_output(sandbox, &text, &bytes));
    assert_int_equal(strlen(text), bytes);
    return text;
}

static void test_output_that_is_taken_never_runs_out(void **state) {
    tally_vm *vm = *state;
    tally_sandbox *sandbox = open_with_output(vm, 5);
    tally_value log = guest_eval(sandbox, "(lambda () (display \"12345\"))");
    for (int i = 0; i < 10; i++) {
        assert_ok(vm, tally_sandbox_call(sandbox, log, NULL, 0, NULL));
        assert_string_equal(take(vm, sandbox), "12345");
        struct ending ending = {0};
        assert_ok(vm, tally_sandbox_start(sandbox, log, NULL, 0, note_ending, &ending));
        run_until_idle(vm);
        assert_true(ending.calls == 1 && ending.status == TALLY_OK);
        assert_string_equal(take(vm, sandbox), "12345");
    }
    tally_report report = TALLY_REPORT;
    assert_true(tally_sandbox_report(sandbox, &report));
    assert_int_equal(report.output_bytes, 100);

    assert_ok(vm, tally_sandbox_call(sandbox, log, NULL, 0, NULL));
    assert_status(vm, tally_sandbox_call(sandbox, log, NULL, 0, NULL), TALLY_LIMIT,
                  "output limit of 5 bytes");
    assert_string_equal(take(vm, sandbox), "12345");
    tally_sandbox_close(sandbox);
}

static void test_later_calls_give_a_leftover_thread_no_more_output(void **state) {
    tally_vm *vm = *state;
    tally_sandbox *sandbox = open_with_output(vm, 5);
    guest_eval(sandbox, "(define go (make-semaphore))");
    tally_value post = guest_eval(sandbox, "(lambda () (semaphore-post go))");
    guest_eval(sandbox,
               "(thread (lambda () (let next () (semaphore-wait go) (display 1) (next))))");
    for (int i = 0; i <= 5; i++) {
        assert_true(tally_sandbox_is_alive(sandbox));
        tally_sandbox_call(sandbox, post, NULL, 0, NULL);
        run_until_idle(vm);
        assert_string_equal(take(vm, sandbox), i < 5 ? "1" : "");
    }
    assert_false(tally_sandbox_is_alive(sandbox));
    tally_sandbox_close(sandbox);
}

static void test_taken_text_is_utf8_even_if_the_limit_cut_it(void **state) {
    tally_vm *vm = *state;
    tally_sandbox *sandbox = open_with_output(vm, 3);
    struct ending ending;
    start(vm, sandbox, "(lambda () (display \"λλ\"))", &ending);
    run_until_idle(vm);
    assert_int_equal(ending.limit, TALLY_LIMIT_OUTPUT);
    assert_string_equal(take(vm, sandbox), "λ\uFFFD");
    tally_sandbox_close(sandbox);
}

static void test_taking_text_needs_no_room_in_the_heap(void **state) {
    tally_vm *vm = *state;
    tally_sandbox *sandbox = open_with_output(vm, MIB);
    guest_eval(sandbox, "(display (make-string 50000 #\\λ))");
    tally_value root = eval(vm, "(current-custodian)");
    uint64_t before = usage_of(vm, root).allocated_bytes;
    assert_int_equal(strlen(take(vm, sandbox)), 100000);
    assert_true(tally_collect(vm));
    assert_in_range(usage_of(vm, root).allocated_bytes - before, 0, 10000);
    tally_sandbox_close(sandbox);
}

/* The size of the file after a call and a started call each try to write 6 bytes. */
static off_t write_twice(tally_vm *vm, tally_sandbox_options options, struct ending *second) {
    char path[] = "/tmp/tally-test-XXXXXX";
    assert_int_equal(close(mkstemp(path)), 0);
    options.allow_write = (const char *[]){path, NULL};
    options.command_line = options.allow_write;
    tally_sandbox *sandbox = open_sandbox(vm, &options);
    guest_eval(sandbox, "(define port (open-output-file (car (command-line))))");
    const char *put = "(lambda () (display 123456 port))";
    assert_ok(vm, tally_sandbox_call(sandbox, guest_eval(sandbox, put), NULL, 0, NULL));
    start(vm, sandbox, put, second);
    run_until_idle(vm);
    assert_true(tally_sandbox_is_alive(sandbox));
    tally_sandbox_close(sandbox);
    struct stat status;
    assert_int_equal(stat(path, &status), 0);
    unlink(path);
    return status.st_size;
}

static void test_written_counts_over_all_calls(void **state) {
    tally_sandbox_options options = TALLY_SANDBOX_OPTIONS;
    assert_int_equal(options.written_bytes, 256 * MIB);
    options.written_bytes = 10;
    struct ending second;
    assert_int_equal(write_twice(*state, options, &second), 10);
    assert_int_equal(second.status, TALLY_ERROR);
    assert_non_null(strstr(second.text, "(written)"));
}

static void test_options_that_end_before_written_get_its_default(void **state) {
    tally_sandbox_options options = TALLY_SANDBOX_OPTIONS;
    options.size = offsetof(tally_sandbox_options, written_bytes);
    options.written_bytes = 0;
    struct ending second;
    assert_int_equal(write_twice(*state, options, &second), 12);
    assert_int_equal(second.status, TALLY_OK);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        VM_TEST(test_output_that_is_taken_never_runs_out),
        VM_TEST(test_later_calls_give_a_leftover_thread_no_more_output),
        VM_TEST(test_taken_text_is_utf8_even_if_the_limit_cut_it),
        VM_TEST(test_taking_text_needs_no_room_in_the_heap),
        VM_TEST(test_written_counts_over_all_calls),
        VM_TEST(test_options_that_end_before_written_get_its_default),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
