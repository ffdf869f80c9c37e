/* Handles, and making and reading values. */
#include "support.h"

#include <stdio.h>

static tally_value string(tally_vm *vm, const char *text) {
    return tally_string(vm, text, TALLY_UNTIL_NUL);
}

static void test_handles_follow_values_that_move(void **state) {
    tally_vm *vm = *state;
    tally_value items[300];
    for (int i = 0; i < 300; i++)
        items[i] = tally_pair(vm, tally_integer(vm, i), string(vm, "x"));
    tally_value kept = tally_keep(vm, items[7]);
    assert_true(tally_collect(vm));
    assert_shows(vm, items[299], "(299 . \"x\")");
    assert_true(tally_is_same(vm, kept, items[7]));
    assert_true(tally_release(vm, kept));
}

static void test_closing_a_scope_ends_its_handles_and_inner_scopes(void **state) {
    tally_vm *vm = *state;
    tally_value before = tally_integer(vm, 1);
    tally_scope outer = tally_scope_open(vm), inner = tally_scope_open(vm);
    tally_value inside = tally_integer(vm, 2);
    assert_true(tally_scope_close(vm, outer));
    for (int i = 0; i < 5; i++)
        tally_integer(vm, i); /* these take the same slots */
    assert_none(vm, tally_keep(vm, inside), TALLY_MISUSE, "its scope has closed");
    assert_fails(vm, !tally_scope_close(vm, inner), TALLY_MISUSE, "not an open one");
    assert_fails(vm, !tally_scope_close(vm, outer), TALLY_MISUSE, "not an open one");
    assert_fails(vm, !tally_scope_close(vm, (tally_scope){before}), TALLY_MISUSE, "not an open");
    assert_shows(vm, before, "1");
}

static void test_a_result_can_leave_its_scope(void **state) {
    tally_vm *vm = *state;
    tally_scope scope = tally_scope_open(vm);
    assert_int_equal(tally_type_of(vm, scope.mark), TALLY_TYPE_NONE);
    tally_value inside = string(vm, "out"), outside = tally_scope_return(vm, scope, inside);
    assert_int_equal(tally_type_of(vm, inside), TALLY_TYPE_NONE);
    assert_shows(vm, outside, "\"out\"");
    assert_none(vm, tally_scope_return(vm, scope, outside), TALLY_MISUSE, "not an open one");
}

static void test_a_closed_scope_keeps_nothing(void **state) {
    tally_vm *vm = *state;
    tally_value root = tally_root_custodian(vm);
    uint64_t before = charge_of(vm, root);
    tally_scope scope = tally_scope_open(vm);
    eval(vm, "(make-bytevector 1000000)");
    for (int i = 0; i < 100000; i++)
        tally_integer(vm, i);
    assert_true(charge_of(vm, root) > before + 1800000);
    tally_scope_close(vm, scope);
    tally_scope_close(vm, tally_scope_open(vm));
    assert_true(charge_of(vm, root) < before + 64 * KIB);
}

static void test_a_unique_handle_has_one_owner(void **state) {
    tally_vm *vm = *state;
    tally_value scoped = string(vm, "mine"), first = tally_keep(vm, scoped);
    tally_value second = tally_move(vm, first);
    assert_fails(vm, !tally_release(vm, first), TALLY_MISUSE, "stale");
    assert_shows(vm, second, "\"mine\"");
    assert_true(tally_release(vm, second));
    tally_value successor = tally_keep(vm, scoped);
    assert_fails(vm, !tally_release(vm, second), TALLY_MISUSE, "stale");
    assert_true(tally_release(vm, successor));
    assert_fails(vm, !tally_release(vm, scoped), TALLY_MISUSE, "closing its scope");
    assert_none(vm, tally_move(vm, scoped), TALLY_MISUSE, "only a unique handle");
    assert_true(tally_release(vm, tally_none()));
}

static void test_a_counted_handle_lasts_until_its_last_release(void **state) {
    tally_vm *vm = *state;
    tally_value counted = tally_retain(vm, string(vm, "ours"));
    tally_retain(vm, counted);
    assert_none(vm, tally_move(vm, counted), TALLY_MISUSE, "only a unique handle");
    assert_true(tally_release(vm, counted));
    assert_shows(vm, counted, "\"ours\"");
    assert_true(tally_release(vm, counted));
    assert_none(vm, tally_retain(vm, counted), TALLY_MISUSE, "stale");
}

static void test_a_handle_in_a_custodians_name_is_its_root(void **state) {
    tally_vm *vm = *state;
    tally_value custodian = tally_custodian(vm, tally_root_custodian(vm));
    tally_scope scope = tally_scope_open(vm);
    tally_value kept = tally_keep_for(vm, custodian, eval(vm, "(make-bytevector 500000)"));
    tally_scope_close(vm, scope);
    assert_in_range(charge_of(vm, custodian), 500000, 510000);
    assert_true(tally_custodian_shut_down(vm, custodian));
    assert_fails(vm, !tally_release(vm, kept), TALLY_MISUSE, "custodian was shut down");
    assert_true(charge_of(vm, tally_root_custodian(vm)) < 400000);
    assert_none(vm, tally_keep_for(vm, custodian, custodian), TALLY_STOPPED, "shut down");
    assert_none(vm, tally_keep_for(vm, tally_void(vm), custodian), TALLY_ERROR, "a custodian");
}

static void test_another_vms_handle_is_refused(void **state) {
    tally_vm *vm = *state, *other;
    assert_int_equal(tally_vm_open(NULL, &other), TALLY_OK);
    tally_value theirs = tally_integer(other, 1), kept = tally_keep(other, theirs);
    tally_integer(vm, 2);
    assert_none(vm, tally_keep(vm, theirs), TALLY_MISUSE, "another VM's");
    assert_fails(vm, !tally_release(vm, kept), TALLY_MISUSE, "another VM's");
    tally_vm_close(other);
    assert_int_equal(tally_vm_open(NULL, &other), TALLY_OK);
    tally_integer(other, 3);
    assert_none(other, tally_keep(other, theirs), TALLY_MISUSE, "another VM's");
    tally_vm_close(other);
}

static void append_line(void *text, const char *line) {
    size_t used = strlen(text);
    snprintf((char *)text + used, 512 - used, "%s\n", line);
}

static void test_closing_a_vm_lists_its_leaks(void **state) {
    tally_vm *vm = *state;
    char text[512] = "";
    assert_true(tally_on_leak(vm, append_line, text));
    tally_keep(vm, eval(vm, "(define (update) 1) update"));
    tally_retain(vm, tally_integer(vm, 1));
    tally_keep_for(vm, tally_custodian(vm, tally_root_custodian(vm)), tally_void(vm));
    tally_scope_open(vm);
    tally_vm_close(vm);
    *state = NULL;
    assert_string_equal(text, "a scope that was never closed\n"
                              "a unique handle to a procedure, update\n"
                              "a counted handle to an integer\n");
}

static void test_none_passes_the_first_error_along(void **state) {
    tally_vm *vm = *state;
    assert_none(vm, tally_first(vm, tally_none()), TALLY_MISUSE, "is none");
    tally_value bad = tally_character(vm, 0xd800), good = tally_table(vm);
    tally_value list = tally_list(vm, (tally_value[]){good, tally_pair(vm, good, bad)}, 2);
    assert_status(vm, tally_define(vm, "x", list), TALLY_MISUSE, "code point");
}

static void test_atoms_come_back_as_they_went(void **state) {
    tally_vm *vm = *state;
    const int64_t integers[] = {0, -1, INT64_MAX, INT64_MIN};
    int64_t integer;
    double real;
    uint32_t character;
    bool truth;
    for (size_t i = 0; i < 4; i++) {
        assert_true(tally_get_integer(vm, tally_integer(vm, integers[i]), &integer));
        assert_int_equal(integer, integers[i]);
    }
    assert_true(tally_get_real(vm, tally_real(vm, 1e300), &real) && real == 1e300);
    assert_true(tally_get_real(vm, eval(vm, "1/4"), &real) && real == 0.25);
    assert_true(tally_get_character(vm, tally_character(vm, 0x3bb), &character));
    assert_int_equal(character, 0x3bb);
    assert_true(tally_get_boolean(vm, tally_boolean(vm, false), &truth) && !truth);
    assert_true(tally_get_boolean(vm, tally_integer(vm, 0), &truth) && truth);
    assert_true(tally_is_same(vm, tally_integer(vm, INT64_MAX), tally_integer(vm, INT64_MAX)));
    assert_false(tally_is_same(vm, string(vm, "a"), string(vm, "a")));
}

static void test_texts_and_bytes_stay_put_until_the_scope_closes(void **state) {
    tally_vm *vm = *state;
    size_t text_bytes, bytes;
    const char *text = tally_get_text(vm, tally_string(vm, "λ\0z", 4), &text_bytes);
    const char *name = tally_get_text(vm, tally_symbol(vm, "a\xffz"), NULL);
    const void *copy = tally_get_bytes(vm, tally_bytevector(vm, "\1\2\3", 3), &bytes);
    tally_collect(vm);
    assert_int_equal(text_bytes, 4);
    assert_memory_equal(text, "λ\0z", 5);
    assert_string_equal(name, "a\xef\xbf\xbdz");
    assert_int_equal(bytes, 3);
    assert_memory_equal(copy, "\1\2\3", 3);
    assert_true(tally_is_same(vm, tally_symbol(vm, "car"), eval(vm, "'car")));
}

static void test_each_type_is_told_apart(void **state) {
    tally_vm *vm = *state;
    tally_value all = eval(vm, "(vector (box 1) (void) (eof-object) #t (expt 2 99) 1/2 #\\a \"s\""
                               " 's (bytevector) '() '(1) (vector) (values) (make-hash-table) car"
                               " (guard (e (#t e)) (error \"e\")) (current-input-port)"
                               " (current-thread) (current-custodian))");
    for (int type = TALLY_TYPE_OTHER; type <= TALLY_TYPE_CUSTODIAN; type++)
        assert_int_equal(tally_type_of(vm, tally_item(vm, all, (size_t)type - TALLY_TYPE_OTHER)),
                         type);
}

static void test_sequences_are_built_and_taken_apart(void **state) {
    tally_vm *vm = *state;
    tally_value items[] = {tally_integer(vm, 1), string(vm, "two"), tally_real(vm, 3.5)};
    tally_value sequences[] = {tally_list(vm, items, 3), tally_vector(vm, items, 3),
                               tally_values(vm, items, 3)};
    for (size_t i = 0, length; i < 3; i++) {
        assert_true(tally_get_length(vm, sequences[i], &length) && length == 3);
        assert_shows(vm, tally_item(vm, sequences[i], 2), "3.5");
        assert_none(vm, tally_item(vm, sequences[i], 3), TALLY_ERROR, "no item at index 3");
    }
    assert_shows(vm, tally_first(vm, tally_rest(vm, sequences[0])), "\"two\"");
    assert_shows(vm, tally_list(vm, NULL, 0), "()");
    assert_shows(vm, tally_values(vm, items, 1), "1");
    tally_collect(vm);
    assert_true(tally_set_item(vm, sequences[1], 0, string(vm, "new")));
    assert_shows(vm, sequences[1], "#(\"new\" \"two\" 3.5)");
    assert_fails(vm, !tally_set_item(vm, sequences[1], 3, items[0]), TALLY_ERROR, "no item");
    assert_fails(vm, !tally_set_item(vm, eval(vm, "'#(1)"), 0, items[0]), TALLY_ERROR, "literal");
}

static void test_a_circular_list_hangs_nothing(void **state) {
    tally_vm *vm = *state;
    tally_value ring = eval(vm, "(let ((ring (list 1 2 3))) (set-cdr! (cddr ring) ring) ring)");
    size_t length;
    assert_fails(vm, !tally_get_length(vm, ring, &length), TALLY_ERROR, "circular");
    assert_none(vm, tally_item(vm, ring, SIZE_MAX), TALLY_ERROR, "no item");
    assert_non_null(tally_describe(vm, ring));
}

static void test_tables_are_filled_and_read(void **state) {
    tally_vm *vm = *state;
    tally_value table = tally_table(vm), no = tally_boolean(vm, false);
    assert_true(tally_table_set(vm, table, string(vm, "key"), tally_integer(vm, 5)));
    assert_shows(vm, tally_table_get(vm, table, string(vm, "key"), no), "5");
    assert_shows(vm, tally_table_get(vm, table, no, no), "#f");
    assert_shows(vm, tally_table_entries(vm, table), "((\"key\" . 5))");
    tally_value custom = eval(vm, "(make-hash-table (lambda (a b) #t) (lambda (a . b) 0))");
    assert_none(vm, tally_table_get(vm, custom, no, no), TALLY_ERROR, "built-in equivalence");
    assert_none(vm, tally_table_entries(vm, no), TALLY_ERROR, "a hash table, but got a boolean");
    assert_false(tally_table_set(vm, table, tally_none(), no));
}

static void test_a_shared_table_costs_a_guest_nothing(void **state) {
    tally_vm *vm = *state;
    tally_value table = tally_table(vm);
    assert_true(
        tally_table_set(vm, table, string(vm, "key"), eval(vm, "(make-bytevector 4000000)")));
    tally_value shared = tally_share(vm, table);
    assert_fails(vm, !tally_table_set(vm, shared, table, table), TALLY_ERROR, "immutable");
    tally_sandbox *sandbox = open_limited(vm, MIB, TALLY_UNLIMITED);
    assert_ok(vm, tally_sandbox_define(sandbox, "catalogue", shared));
    assert_true(charge_of(vm, tally_sandbox_custodian(sandbox)) < 64 * KIB);
    assert_shows(vm, guest_eval(sandbox, "(bytevector-length (hash-table-ref catalogue \"key\"))"),
                 "4000000");
    tally_sandbox_close(sandbox);
}

HOST_FUNCTION(share_argument) {
    return tally_share(vm, args[0]);
}

static void test_sharing_checks_what_it_is_given(void **state) {
    tally_vm *vm = *state;
    assert_none(vm, tally_share(vm, eval(vm, "(list car)")), TALLY_ERROR, "expected data");
    assert_true(tally_is_none(tally_share(NULL, tally_table(vm))));
    assert_true(tally_is_none(tally_share(vm, tally_none())));
    tally_scope scope = tally_scope_open(vm);
    tally_value stale = tally_table(vm);
    tally_scope_close(vm, scope);
    assert_none(vm, tally_share(vm, stale), TALLY_MISUSE, "handle");
    assert_ok(vm, tally_define(vm, "share-in-c",
                               tally_procedure(vm, "share-in-c", share_argument, NULL, 1, 1)));
    assert_shows(vm, eval(vm, "(shared? (share-in-c (iota 5000)))"), "#t");
}

static void test_the_wrong_type_is_an_error(void **state) {
    tally_vm *vm = *state;
    tally_value text = string(vm, "x"), one = tally_integer(vm, 1);
    int64_t integer;
    assert_fails(vm, !tally_get_integer(vm, text, &integer), TALLY_ERROR,
                 "expected an integer, but got a string");
    assert_fails(vm, !tally_get_integer(vm, eval(vm, "(expt 2 63)"), &integer), TALLY_ERROR, "64");
    assert_fails(vm, !tally_get_real(vm, text, &(double){0}), TALLY_ERROR, "a real number");
    assert_fails(vm, !tally_get_character(vm, one, &(uint32_t){0}), TALLY_ERROR, "a character");
    assert_fails(vm, !tally_get_text(vm, one, NULL), TALLY_ERROR, "but got an integer");
    assert_fails(vm, !tally_get_bytes(vm, text, NULL), TALLY_ERROR, "a bytevector");
    assert_fails(vm, !tally_get_length(vm, one, &(size_t){0}), TALLY_ERROR, "a list");
    assert_fails(vm, !tally_set_item(vm, one, 0, one), TALLY_ERROR, "a vector");
    assert_none(vm, tally_rest(vm, one), TALLY_ERROR, "a pair");
    assert_none(vm, tally_item(vm, one, 0), TALLY_ERROR, "a list");
}

static void test_a_programs_text_may_end_at_its_nul(void **state) {
    tally_vm *vm = *state;
    tally_sandbox *sandbox = open_sandbox(vm, NULL);
    assert_ok(vm, tally_run_text(vm, "host", "(define a 1)", TALLY_UNTIL_NUL));
    assert_ok(vm, tally_sandbox_run_text(sandbox, "guest", "(define a 2)", TALLY_UNTIL_NUL));
    assert_shows(vm, eval(vm, "a"), "1");
    assert_shows(vm, guest_eval(sandbox, "a"), "2");
}

static void test_a_report_of_no_known_size_says_so(void **state) {
    tally_vm *vm = *state;
    tally_report report = {0};
    assert_fails(vm, !tally_sandbox_report(open_sandbox(vm, NULL), &report), TALLY_MISUSE,
                 "TALLY_REPORT");
}

static void test_null_arguments_are_refused(void **state) {
    tally_vm *vm = *state;
    tally_value one = tally_integer(vm, 1);
    assert_fails(vm, !tally_get_integer(vm, one, NULL), TALLY_MISUSE, "nowhere");
    assert_fails(vm, !tally_get_boolean(vm, one, NULL), TALLY_MISUSE, "nowhere");
    assert_none(vm, tally_string(vm, NULL, 1), TALLY_MISUSE, "NULL");
    assert_none(vm, tally_symbol(vm, NULL), TALLY_MISUSE, "NULL");
    assert_none(vm, tally_bytevector(vm, NULL, 1), TALLY_MISUSE, "NULL");
    assert_none(vm, tally_vector(vm, NULL, 1), TALLY_MISUSE, "NULL");
    assert_none(vm, tally_bytevector(vm, "", SIZE_MAX), TALLY_NO_MEMORY, "out of memory");
    const tally_value nones[] = {
        tally_void(NULL),          tally_boolean(NULL, true),     tally_integer(NULL, 1),
        tally_real(NULL, 1),       tally_character(NULL, 'a'),    tally_string(NULL, "", 0),
        tally_symbol(NULL, "a"),   tally_bytevector(NULL, "", 0), tally_pair(NULL, one, one),
        tally_list(NULL, &one, 1), tally_vector(NULL, &one, 1),   tally_values(NULL, &one, 1),
        tally_table(NULL),         tally_keep(NULL, one),         tally_keep_for(NULL, one, one),
        tally_move(NULL, one),     tally_retain(NULL, one),       tally_first(NULL, one),
        tally_item(NULL, one, 0),  tally_last_raised(NULL),       tally_scope_open(NULL).mark,
    };
    for (size_t i = 0; i < sizeof nones / sizeof *nones; i++)
        assert_true(tally_is_none(nones[i]));
    assert_false(tally_release(NULL, one) || tally_scope_close(NULL, (tally_scope){one}) ||
                 tally_on_leak(NULL, NULL, NULL) || tally_is_same(NULL, one, one));
    assert_null(tally_describe(NULL, one));
}

static void test_every_handle_goes_with_the_root(void **state) {
    tally_vm *vm = *state;
    tally_value scoped = string(vm, "x"), kept = tally_keep(vm, scoped);
    tally_custodian_shut_down(vm, tally_root_custodian(vm));
    assert_int_equal(tally_type_of(vm, scoped), TALLY_TYPE_NONE);
    assert_int_equal(tally_type_of(vm, kept), TALLY_TYPE_NONE);
    assert_none(vm, tally_integer(vm, 1), TALLY_STOPPED, "root custodian");
    assert_none(vm, tally_table(vm), TALLY_STOPPED, "root custodian");
    assert_status(vm, tally_eval(vm, "1", NULL), TALLY_STOPPED, "root custodian");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        VM_TEST(test_handles_follow_values_that_move),
        VM_TEST(test_closing_a_scope_ends_its_handles_and_inner_scopes),
        VM_TEST(test_a_result_can_leave_its_scope),
        VM_TEST(test_a_closed_scope_keeps_nothing),
        VM_TEST(test_a_unique_handle_has_one_owner),
        VM_TEST(test_a_counted_handle_lasts_until_its_last_release),
        VM_TEST(test_a_handle_in_a_custodians_name_is_its_root),
        VM_TEST(test_another_vms_handle_is_refused),
        VM_TEST(test_closing_a_vm_lists_its_leaks),
        VM_TEST(test_none_passes_the_first_error_along),
        VM_TEST(test_atoms_come_back_as_they_went),
        VM_TEST(test_texts_and_bytes_stay_put_until_the_scope_closes),
        VM_TEST(test_each_type_is_told_apart),
        VM_TEST(test_sequences_are_built_and_taken_apart),
        VM_TEST(test_a_circular_list_hangs_nothing),
        VM_TEST(test_tables_are_filled_and_read),
        VM_TEST(test_a_shared_table_costs_a_guest_nothing),
        VM_TEST(test_sharing_checks_what_it_is_given),
        VM_TEST(test_the_wrong_type_is_an_error),
        VM_TEST(test_a_programs_text_may_end_at_its_nul),
        VM_TEST(test_a_report_of_no_known_size_says_so),
        VM_TEST(test_null_arguments_are_refused),
        VM_TEST(test_every_handle_goes_with_the_root),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
