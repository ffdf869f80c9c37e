/* Which files a host's trace may replace. */
#include "support.h"

#include <errno.h>
#include <unistd.h>

static void test_only_an_empty_file_or_a_trace_is_replaced(void **state) {
    (void)state;
    char path[] = "/tmp/tally-trace-XXXXXX";
    int file = mkstemp(path);
    int error = -1;
    tally_vm_options options = TALLY_VM_OPTIONS;
    options.trace_path = path;
    options.trace_error = &error;
    tally_vm *vm = NULL;
    for (int run = 0; run < 2; run++) {
        assert_int_equal(tally_vm_open(&options, &vm), TALLY_OK);
        tally_vm_close(vm);
        assert_int_equal(error, 0);
    }
    assert_int_equal(pwrite(file, "mine", 4, 0), 4);
    assert_int_equal(tally_vm_open(&options, &vm), TALLY_MISUSE);
    assert_int_equal(error, EEXIST);
    char text[5] = "";
    assert_int_equal(pread(file, text, 4, 0), 4);
    assert_string_equal(text, "mine");
    close(file);
    unlink(path);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_only_an_empty_file_or_a_trace_is_replaced),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
