/* A host's locale changes nothing that Tally writes or reads. */
#include "support.h"

#include <locale.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

static char folder[] = "/tmp/tally-locale-XXXXXX";

static void run_program(char *const *arguments) {
    pid_t child = 0;
    if (posix_spawnp(&child, arguments[0], NULL, NULL, arguments, environ) == 0)
        waitpid(child, NULL, 0);
}

/* Turkish has a decimal comma, and its I is not a capital i. */
static int make_locale(void **state) {
    (void)state;
    char path[sizeof folder + 8];
    if (mkdtemp(folder) == NULL || setenv("LOCPATH", folder, 1) != 0)
        return -1;
    snprintf(path, sizeof path, "%s/tr", folder);
    run_program((char *[]){(char[]){"localedef"}, (char[]){"--inputfile=tr_TR"},
                           (char[]){"--charmap=ISO-8859-9"}, path, NULL});
    return 0;
}

static int remove_locale(void **state) {
    (void)state;
    setlocale(LC_ALL, "C");
    run_program((char *[]){(char[]){"rm"}, (char[]){"-r"}, folder, NULL});
    return 0;
}

static void test_numbers_keep_their_point(void **state) {
    if (setlocale(LC_ALL, "tr") == NULL)
        skip(); /* the system has no sources for locales */
    assert_string_equal(localeconv()->decimal_point, ",");
    tally_vm *vm = *state;
    tally_sandbox *sandbox = NULL;
    tally_sandbox_options options = TALLY_SANDBOX_OPTIONS;
    options.time_nanoseconds = 50 * MILLISECOND;
    assert_ok(vm, tally_sandbox_open(vm, &options, &sandbox));
    assert_status(vm, tally_sandbox_run_text(sandbox, "guest", "(sleep 60)", TALLY_UNTIL_NUL),
                  TALLY_LIMIT, "time limit of 0.05 s");
    assert_status(vm, tally_run_text(vm, "host", "(error \"sum\" (+ 1.5 1e-2))", TALLY_UNTIL_NUL),
                  TALLY_ERROR, "sum 1.51");
}

int main(void) {
    const struct CMUnitTest tests[] = {VM_TEST(test_numbers_keep_their_point)};
    return cmocka_run_group_tests(tests, make_locale, remove_locale);
}
