/* The forms that other languages use, and the finalizers of host functions. */
#include "support.h"

#define PLAIN_FUNCTION(name)                                           \
    static void name(tally_vm *vm, __attribute__((unused)) void *data, \
                     __attribute__((unused)) const tally_value *args,  \
                     __attribute__((unused)) size_t count, tally_value *result)

static void test_a_constant_has_its_macros_value(void **state) {
    (void)state;
    uint64_t number = 0;
    assert_true(tally_constant("TALLY_UNLIMITED", &number, sizeof number));
    assert_int_equal(number, TALLY_UNLIMITED);
    assert_true(tally_constant("TALLY_MOST_ARGUMENTS", &number, sizeof number));
    assert_int_equal(number, TALLY_MOST_ARGUMENTS);
    tally_foreign_type type;
    assert_true(tally_constant("TALLY_FOREIGN_TYPE", &type, sizeof type));
    assert_int_equal(type.size, sizeof type);
    assert_null(type.finalize);
    tally_sandbox_options options, defaults = TALLY_SANDBOX_OPTIONS;
    assert_true(tally_constant("TALLY_SANDBOX_OPTIONS", &options, sizeof options));
    assert_int_equal(options.size, defaults.size);
    assert_int_equal(options.written_bytes, defaults.written_bytes);
}

static void test_an_earlier_versions_struct_is_not_overrun(void **state) {
    tally_sandbox_options options = {.written_bytes = 7};
    size_t bytes = offsetof(tally_sandbox_options, written_bytes);
    assert_true(tally_constant("TALLY_SANDBOX_OPTIONS", &options, bytes));
    assert_int_equal(options.size, bytes);
    assert_int_equal(options.written_bytes, 7);
    assert_shows(*state, guest_eval(open_sandbox(*state, &options), "(+ 1 2)"), "3");
}

static void test_a_wrong_name_or_size_copies_nothing(void **state) {
    (void)state;
    uint64_t room[64] = {0};
    assert_false(tally_constant("TALLY_NONSENSE", room, sizeof room[0]));
    assert_false(tally_constant("TALLY_NONSENSE", room, 0));
    assert_false(tally_constant(NULL, room, sizeof room[0]));
    assert_false(tally_constant("TALLY_UNLIMITED", NULL, sizeof room[0]));
    assert_false(tally_constant("TALLY_UNLIMITED", room, 4));
    assert_false(tally_constant("TALLY_UNLIMITED", room, 16));
    assert_false(tally_constant("TALLY_REPORT", room, sizeof room));
    assert_int_equal(room[0], 0);
}

/* FINALIZED is its data. */
static tally_value make(tally_vm *vm, tally_plain_function *function, int *finalized) {
    return tally_plain_procedure(vm, "f", function, finalized, finalized ? count_call : NULL, 0, 2);
}

static void define_f(tally_vm *vm, tally_sandbox *sandbox, tally_plain_function *function,
                     int *finalized) {
    tally_scope scope = tally_scope_open(vm);
    assert_ok(vm, tally_sandbox_define(sandbox, "f", make(vm, function, finalized)));
    tally_scope_close(vm, scope);
}

PLAIN_FUNCTION(pair_up) {
    if (count == 2)
        *result = tally_pair(vm, args[0], args[1]);
    else if (count == 1)
        tally_plain_fail(vm, "100%s wrong");
}

PLAIN_FUNCTION(call_and_pair) {
    *result =
        tally_plain_call_then(vm, args[0], NULL, 0, count == 2 ? pair_up : NULL, args[count - 1]);
}

static void test_a_plain_function_returns_fails_and_goes_on(void **state) {
    tally_vm *vm = *state;
    tally_sandbox *sandbox = open_sandbox(vm, NULL);
    define_f(vm, sandbox, pair_up, NULL);
    assert_shows(vm, guest_eval(sandbox, "(f 1 2)"), "(1 . 2)");
    assert_none(vm, guest_eval(sandbox, "(f 1)"), TALLY_ERROR, "f: 100%s wrong");
    assert_none(vm, guest_eval(sandbox, "(f)"), TALLY_ERROR, "f: failed");
    define_f(vm, sandbox, call_and_pair, NULL);
    assert_shows(vm, guest_eval(sandbox, "(f (lambda () (sleep 0.001) 1) 2)"), "(1 . 2)");
    assert_shows(vm, guest_eval(sandbox, "(f (lambda () 1))"), "1");
}

static void test_misuse_is_refused_and_finalizes_nothing(void **state) {
    tally_vm *vm = *state;
    int finalized = 0;
    assert_true(tally_is_none(make(NULL, pair_up, &finalized)));
    assert_none(vm, make(vm, NULL, &finalized), TALLY_MISUSE, "NULL");
    assert_none(vm, tally_plain_procedure(vm, "f", pair_up, &finalized, count_call, 2, 1),
                TALLY_MISUSE, "LEAST");
    assert_none(vm, tally_plain_fail(vm, NULL), TALLY_MISUSE, "NULL");
    assert_true(tally_is_none(tally_plain_fail(NULL, "lost")));
    assert_none(vm, tally_plain_call_then(vm, eval(vm, "void"), NULL, 0, NULL, tally_none()),
                TALLY_MISUSE, "only a host function");
    tally_vm_close(vm);
    *state = NULL;
    assert_int_equal(finalized, 0);
}

static void test_data_is_finalized_once_when_collected_or_at_the_close(void **state) {
    tally_vm *vm = *state;
    int dropped = 0, kept = 0;
    tally_sandbox *sandbox = open_sandbox(vm, NULL);
    define_f(vm, sandbox, pair_up, &dropped);
    make(vm, pair_up, &kept);
    tally_collect(vm);
    assert_int_equal(dropped, 0);
    tally_sandbox_close(sandbox);
    tally_collect(vm);
    assert_int_equal(dropped, 1);
    assert_int_equal(kept, 0);
    tally_vm_close(vm);
    *state = NULL;
    assert_int_equal(dropped, 1);
    assert_int_equal(kept, 1);
}

PLAIN_FUNCTION(call_and_collect) {
    tally_call(vm, args[0], NULL, 0, NULL);
    tally_collect(vm);
    *result = tally_integer(vm, *(int *)data);
}

PLAIN_FUNCTION(call_then_collect) {
    *result = tally_plain_call_then(vm, args[0], NULL, 0, call_and_collect, args[0]);
}

static tally_pending waiting;

PLAIN_FUNCTION(suspend) {
    *result = tally_suspend(vm, NULL, NULL, &waiting);
}

static void test_data_outlasts_every_unfinished_call(void **state) {
    tally_vm *vm = *state;
    tally_sandbox *sandbox = open_sandbox(vm, NULL);
    int finalized = 0;
    tally_plain_function *functions[] = {call_and_collect, call_then_collect};
    for (size_t i = 0; i < 2; i++, finalized = 0) {
        define_f(vm, sandbox, functions[i], &finalized);
        assert_shows(vm, guest_eval(sandbox, "(f (lambda () (set! f #f) (collect-garbage) void))"),
                     "0");
        tally_collect(vm);
        assert_int_equal(finalized, 1);
    }
    struct ending ending;
    define_f(vm, sandbox, suspend, &finalized);
    start(vm, sandbox, "(lambda () (let ((g f)) (set! f #f) (g)))", &ending);
    run_until_idle(vm);
    tally_collect(vm);
    assert_int_equal(finalized, 0);
    assert_ok(vm, tally_resume(vm, waiting, tally_integer(vm, 5)));
    run_until_idle(vm);
    tally_collect(vm);
    assert_string_equal(ending.text, "5");
    assert_int_equal(finalized, 1);
}

struct owner {
    tally_vm *vm;
    tally_value handle;
    bool has_released, has_made;
};

static void release_and_make(void *data) {
    struct owner *owner = data;
    owner->has_released = tally_release(owner->vm, owner->handle);
    owner->has_made = !tally_is_none(make(owner->vm, pair_up, NULL));
}

static void test_a_finalizer_is_a_restricted_callback(void **state) {
    tally_vm *vm = *state;
    struct owner owner = {.vm = vm, .handle = tally_keep(vm, tally_void(vm))};
    tally_scope scope = tally_scope_open(vm);
    tally_plain_procedure(vm, "f", pair_up, &owner, release_and_make, 0, 0);
    tally_scope_close(vm, scope);
    tally_collect(vm);
    assert_true(owner.has_released);
    assert_false(owner.has_made);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_constant_has_its_macros_value),
        VM_TEST(test_an_earlier_versions_struct_is_not_overrun),
        cmocka_unit_test(test_a_wrong_name_or_size_copies_nothing),
        VM_TEST(test_a_plain_function_returns_fails_and_goes_on),
        VM_TEST(test_misuse_is_refused_and_finalizes_nothing),
        VM_TEST(test_data_is_finalized_once_when_collected_or_at_the_close),
        VM_TEST(test_data_outlasts_every_unfinished_call),
        VM_TEST(test_a_finalizer_is_a_restricted_callback),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
