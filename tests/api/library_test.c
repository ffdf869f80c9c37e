/* Libraries from files, which sandboxes share, over those that the host defines in C. */
#include "support.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static char folder[] = "/tmp/tally-library-XXXXXX", file[64];

static int write_library(void **state) {
    (void)state;
    if (mkdtemp(folder) == NULL)
        return -1;
    snprintf(file, sizeof file, "%s/greet.sld", folder);
    FILE *out = fopen(file, "w");
    if (out == NULL)
        return -1;
    fputs("(define-library (greet) (export greet twice) (import (scheme base) (host))"
          "  (begin (define (twice x) (* 2 x)) (define (greet) (list 'hello tenant))))",
          out);
    return fclose(out);
}

static int remove_library(void **state) {
    (void)state;
    return unlink(file) | rmdir(folder);
}

static int open_with_library(void **state) {
    tally_vm_options options = TALLY_VM_OPTIONS;
    options.library_directories = (const char *[]){folder, NULL};
    return tally_vm_open(&options, (tally_vm **)state) == TALLY_OK ? 0 : -1;
}

static tally_sandbox *open_tenant(tally_vm *vm, const char *name, int64_t number) {
    tally_sandbox *sandbox = open_sandbox(vm, NULL);
    const tally_export exports[] = {{name, tally_integer(vm, number)}};
    assert_ok(vm, tally_sandbox_define_library(sandbox, "(host)", exports, 1));
    return sandbox;
}

static void test_each_importer_is_linked_to_what_the_host_gave_it(void **state) {
    tally_vm *vm = *state;
    tally_sandbox *one = open_tenant(vm, "tenant", 1), *two = open_tenant(vm, "tenant", 2);
    assert_shows(vm, guest_eval(one, "(import (scheme base) (greet)) (greet)"), "(hello 1)");
    assert_shows(vm, guest_eval(two, "(import (scheme base) (greet)) (greet)"), "(hello 2)");
    assert_ok(vm, tally_sandbox_define(two, "theirs", guest_eval(one, "twice")));
    assert_shows(vm, guest_eval(two, "(eq? twice theirs)"), "#t");
    assert_none(vm, guest_eval(open_tenant(vm, "other", 3), "(import (greet)) (greet)"),
                TALLY_ERROR, "unbound variable");
    assert_none(vm, guest_eval(open_sandbox(vm, NULL), "(import (greet))"), TALLY_ERROR,
                "no such library");
}

static void test_tenants_that_are_submitted_share_a_library_and_a_catalogue(void **state) {
    tally_vm *vm = *state;
    tally_value prices = tally_share(vm, eval(vm, "(alist->hash-table '((\"tea\" . 3)))"));
    tally_request upload = TALLY_REQUEST;
    upload.text = "(import (scheme base) (only (tally base) hash-table-ref) (greet))"
                  "(twice (hash-table-ref prices \"tea\"))";
    tally_sandbox *tenants[3];
    struct ending endings[3] = {0};
    for (int i = 0; i < 3; i++) {
        tenants[i] = open_tenant(vm, "tenant", i);
        assert_ok(vm, tally_sandbox_define(tenants[i], "prices", prices));
        assert_ok(vm, tally_sandbox_submit(tenants[i], &upload, note_ending, &endings[i], NULL));
    }
    while (endings[0].calls + endings[1].calls + endings[2].calls < 3)
        run_until_idle(vm);
    for (int i = 0; i < 3; i++) {
        assert_string_equal(endings[i].text, "6");
        assert_ok(vm, tally_sandbox_define(tenants[i], "theirs", guest_eval(tenants[0], "twice")));
        assert_shows(vm, guest_eval(tenants[i], "(eq? twice theirs)"), "#t");
    }
}

HOST_FUNCTION(nest) {
    tally_value result;
    return tally_call(vm, args[0], NULL, 0, &result) == TALLY_OK ? result : tally_none();
}

static void test_a_nested_call_can_import(void **state) {
    tally_vm *vm = *state;
    tally_sandbox *sandbox = open_tenant(vm, "tenant", 1);
    give(vm, sandbox, "nest", nest, NULL);
    assert_shows(vm,
                 guest_eval(sandbox, "(nest (lambda () (eval '(greet) (environment '(greet)))))"),
                 "(hello 1)");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(test_each_importer_is_linked_to_what_the_host_gave_it,
                                        open_with_library, close_vm),
        cmocka_unit_test_setup_teardown(
            test_tenants_that_are_submitted_share_a_library_and_a_catalogue, open_with_library,
            close_vm),
        cmocka_unit_test_setup_teardown(test_a_nested_call_can_import, open_with_library, close_vm),
    };
    return cmocka_run_group_tests(tests, write_library, remove_library);
}
