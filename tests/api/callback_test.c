/* What a host's callbacks may do at the worst moments: in a collection, and as the VM closes. */
#include "support.h"

#include <tally/batch.h>

struct plug_in {
    tally_vm *vm;
    tally_sandbox *sandbox;
    tally_value handle;
    int releases;
};

static void unload(void *data) {
    struct plug_in *plug_in = data;
    plug_in->releases += tally_release(plug_in->vm, plug_in->handle);
    tally_sandbox_close(plug_in->sandbox);
    tally_vm_close(plug_in->vm);
}

static void unload_and_interrupt(void *data) {
    unload(data);
    tally_interrupt(((struct plug_in *)data)->vm);
}

static const tally_foreign_type unloading = TALLY_FOREIGN_TYPE("plug-in", unload);
static const tally_foreign_type interrupting = TALLY_FOREIGN_TYPE("plug-in", unload_and_interrupt);

static void test_what_callbacks_release_as_the_vm_closes_is_no_leak(void **state) {
    tally_vm *vm = *state;
    tally_sandbox *sandbox = open_sandbox(vm, NULL);
    struct plug_in plug_ins[3];
    for (size_t i = 0; i < 3; i++)
        plug_ins[i] = (struct plug_in){vm, sandbox, tally_keep(vm, tally_void(vm)), 0};
    tally_foreign(vm, &interrupting, &plug_ins[0], 0);
    tally_resource(vm, tally_root_custodian(vm), unload, &plug_ins[1]);
    tally_resource(vm, tally_sandbox_custodian(sandbox), unload, &plug_ins[2]);
    struct plug_in one_of_two = {vm, NULL, tally_retain(vm, tally_retain(vm, tally_void(vm))), 0};
    tally_foreign(vm, &unloading, &one_of_two, 0);

    int leaks = 0;
    tally_on_leak(vm, count_leak, &leaks);
    tally_vm_close(vm);
    *state = NULL;
    assert_int_equal(leaks, 1);
    for (size_t i = 0; i < 3; i++)
        assert_int_equal(plug_ins[i].releases, 1);
}

/* Nearly all that the loop allocates is in bytevector-append, so the finalizer comes there. */
static void test_a_buffer_that_a_finalizer_frees_shows_nothing_else(void **state) {
    tally_vm *vm = *state;
    tally_value copy_until_freed =
        eval(vm, "(lambda (buffer)"
                 "  (let next ((copies '(#u8())))"
                 "    (if (zero? (bytevector-length buffer))"
                 "        (car copies)"
                 "        (next (cons (bytevector-append buffer) copies)))))");
    struct plug_in owner = {.vm = vm};
    memset(tally_buffer(vm, 4 * KIB, 0, &owner.handle), 7, 4 * KIB);
    tally_value buffer = tally_first(vm, tally_list(vm, &owner.handle, 1));
    tally_scope scope = tally_scope_open(vm);
    tally_foreign(vm, &unloading, &owner, 0);
    tally_scope_close(vm, scope);
    tally_value copy;
    assert_ok(vm, tally_call(vm, copy_until_freed, &buffer, 1, &copy));
    size_t bytes = 0;
    const char *copied = tally_get_bytes(vm, copy, &bytes);
    for (size_t i = 0; i < bytes; i++)
        assert_int_equal(copied[i], copied[0] == 7 ? 7 : 0);
}

static bool close_and_use(void *vm, const tally_batch_report *report) {
    tally_vm_close(vm);
    return report->status == TALLY_OK && !tally_collect(vm);
}

static void test_a_batchs_callback_is_restricted(void **state) {
    const char *files[] = {"/dev/null", "/dev/null", NULL};
    assert_ok(*state, tally_batch_run(*state, NULL, files, close_and_use, *state));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        VM_TEST(test_what_callbacks_release_as_the_vm_closes_is_no_leak),
        VM_TEST(test_a_buffer_that_a_finalizer_frees_shows_nothing_else),
        VM_TEST(test_a_batchs_callback_is_restricted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
