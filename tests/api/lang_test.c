/* Dialects, as a host chooses them. */
#include "support.h"

static void test_trusted_code_follows_the_lang(void **state) {
    tally_vm *vm = *state;
    assert_status(vm, tally_set_lang(vm, "cobol"), TALLY_MISUSE, "for lang, but got cobol");
    assert_status(vm, tally_set_lang(vm, NULL), TALLY_MISUSE, "NULL");
    assert_ok(vm, tally_set_lang(vm, "mit"));
    assert_shows(vm, eval(vm, "(symbol->string 'Red)"), "\"red\"");
    assert_ok(vm, tally_set_lang(vm, "r7rs"));
    assert_shows(vm, eval(vm, "(symbol->string 'Red)"), "\"Red\"");
}

static void test_a_sandbox_has_its_own_lang(void **state) {
    tally_vm *vm = *state;
    tally_sandbox_options options = TALLY_SANDBOX_OPTIONS;
    options.lang = "sicp";
    tally_sandbox *sandbox = open_sandbox(vm, &options);
    assert_ok(vm, tally_sandbox_run_text(sandbox, "a", "(define x 1) (inc x)", TALLY_UNTIL_NUL));
    const char *output;
    assert_ok(vm, tally_sandbox_take_output(sandbox, &output, NULL));
    assert_string_equal(output, "2\n");
    assert_shows(vm, guest_eval(sandbox, "(dec x)"), "0");
    options.lang = "cobol";
    assert_status(vm, tally_sandbox_open(vm, &options, &sandbox), TALLY_MISUSE, "cobol");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        VM_TEST(test_trusted_code_follows_the_lang),
        VM_TEST(test_a_sandbox_has_its_own_lang),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
