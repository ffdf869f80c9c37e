/* Batches, as a host would run them. tests/cli/batch_test.py covers what programs and tests do. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include <cmocka.h>
#include <tally/batch.h>

static const char *const files[] = {"/dev/null", "/dev/null/absent", "/dev/null", NULL};

struct seen {
    size_t count, most;
    tally_status statuses[3], test_statuses[3];
};

static bool note(void *context, const tally_batch_report *report) {
    struct seen *seen = context;
    assert_ptr_equal(report->file, files[seen->count]);
    assert_int_equal(report->error != NULL, report->status != TALLY_OK);
    assert_int_equal(report->output_bytes, report->used->output_bytes);
    seen->statuses[seen->count] = report->status;
    if (report->tests != NULL) {
        seen->test_statuses[seen->count] = report->tests[0]->status;
        assert_null(report->tests[1]);
    }
    return ++seen->count != seen->most;
}

static int open_vm(void **state) {
    tally_vm *vm = NULL;
    tally_status status = tally_vm_open(NULL, &vm);
    *state = vm;
    return (int)status;
}

static int close_vm(void **state) {
    tally_vm_close(*state);
    return 0;
}

static void test_each_file_is_reported_in_order(void **state) {
    const char *const tests[] = {"/dev/null", NULL};
    const tally_status expected[] = {TALLY_OK, TALLY_UNREADABLE, TALLY_OK};
    tally_batch_options options = TALLY_BATCH_OPTIONS;
    options.tests = tests;
    options.jobs = 2;
    struct seen seen = {0};
    assert_int_equal(tally_batch_run(*state, &options, files, note, &seen), TALLY_OK);
    assert_null(tally_last_error(*state));
    assert_int_equal(seen.count, 3);
    assert_memory_equal(seen.statuses, expected, sizeof expected);
    assert_memory_equal(seen.test_statuses, expected, sizeof expected);
}

static void test_the_callback_can_end_a_batch_and_another_can_follow(void **state) {
    tally_batch_options options = TALLY_BATCH_OPTIONS;
    options.jobs = 3;
    struct seen seen = {.most = 1};
    assert_int_equal(tally_batch_run(*state, &options, files, note, &seen), TALLY_STOPPED);
    assert_int_equal(seen.count, 1);
    seen = (struct seen){0};
    assert_int_equal(tally_batch_run(*state, NULL, files, note, &seen), TALLY_OK);
    assert_int_equal(seen.count, 3);
}

static void test_wrong_options_run_nothing(void **state) {
    const char *const names[] = {"no-such-name", NULL};
    tally_sandbox_options sandbox = TALLY_SANDBOX_OPTIONS;
    sandbox.deny = names;
    tally_batch_options options = TALLY_BATCH_OPTIONS;
    struct seen seen = {0};
    assert_int_equal(tally_batch_run(NULL, NULL, files, note, &seen), TALLY_MISUSE);
    assert_int_equal(tally_batch_run(*state, NULL, NULL, note, &seen), TALLY_MISUSE);
    assert_int_equal(tally_batch_run(*state, NULL, files, NULL, &seen), TALLY_MISUSE);
    options.prelude = files[1];
    assert_int_equal(tally_batch_run(*state, &options, files, note, &seen), TALLY_UNREADABLE);
    options.sandbox = &sandbox;
    assert_int_equal(tally_batch_run(*state, &options, files, note, &seen), TALLY_MISUSE);
    assert_non_null(strstr(tally_error_message(tally_last_error(*state)), names[0]));
    assert_int_equal(seen.count, 0);
}

static bool add_points(void *context, const tally_batch_report *report) {
    assert_string_equal(report->mark->title, "A");
    assert_string_equal(report->tests[0]->mark->feedback, "t (hidden): 0 of 1.5\n");
    assert_true(report->tests[0]->mark->is_hidden);
    assert_null(report->tests[1]);
    *(double *)context += report->mark->possible - report->mark->points;
    return true;
}

static void test_an_assignment_gives_each_file_a_mark(void **state) {
    FILE *file = tmpfile();
    assert_non_null(file);
    fputs("(assignment \"A\" (provides f)) (test \"t\" (points 1.5) (hidden) (f))", file);
    fflush(file);
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fileno(file));
    tally_batch_options options = TALLY_BATCH_OPTIONS;
    options.assignment = path;
    double lost = 0;
    assert_int_equal(tally_batch_run(*state, &options, files, add_points, &lost), TALLY_OK);
    options.prelude = files[0];
    assert_int_equal(tally_batch_run(*state, &options, files, add_points, &lost), TALLY_MISUSE);
    options.prelude = NULL;
    options.assignment = files[0];
    assert_int_equal(tally_batch_run(*state, &options, files, add_points, &lost), TALLY_MISUSE);
    assert_true(lost == 4.5);
    fclose(file);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, open_vm, close_vm)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(test_each_file_is_reported_in_order),
        TEST(test_the_callback_can_end_a_batch_and_another_can_follow),
        TEST(test_wrong_options_run_nothing),
        TEST(test_an_assignment_gives_each_file_a_mark),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
