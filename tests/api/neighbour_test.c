/* A guest's calls and mail, as a host in C meets them. */
#include "support.h"

/* A neighbour's procedure that host functions call for a guest. */
struct service {
    tally_sandbox *sandbox;
    tally_value procedure;
    struct ending ending;
};

HOST_FUNCTION(call_service) {
    const struct service *service = data;
    tally_value result;
    tally_status status =
        tally_sandbox_call(service->sandbox, service->procedure, args, count, &result);
    return status == TALLY_OK ? result : tally_fail(vm, "status %d", (int)status);
}

HOST_FUNCTION(start_service) {
    struct service *service = data;
    tally_status status = tally_sandbox_start(service->sandbox, service->procedure, args, count,
                                              note_ending, &service->ending);
    return status == TALLY_OK ? tally_void(vm) : tally_none();
}

HOST_FUNCTION(later) {
    return tally_suspend(vm, NULL, NULL, data);
}

static struct service open_service(tally_vm *vm, const char *text) {
    tally_sandbox *sandbox = open_limited(vm, 2 * MIB, TALLY_UNLIMITED);
    return (struct service){.sandbox = sandbox, .procedure = guest_eval(sandbox, text)};
}

static uint64_t mebibytes_of(tally_vm *vm, tally_sandbox *sandbox) {
    return charge_of(vm, tally_sandbox_custodian(sandbox)) / MIB;
}

static void test_a_host_functions_call_is_its_guests_burden(void **state) {
    tally_vm *vm = *state;
    struct service service =
        open_service(vm, "(lambda (x) (collect-garbage) (bytevector-length x))");
    tally_sandbox *guest = open_limited(vm, 16 * MIB, TALLY_UNLIMITED);
    give(vm, guest, "size", call_service, &service);
    assert_none(vm, guest_eval(guest, "(size (make-bytevector 8000000))"), TALLY_ERROR,
                "size: status");
    assert_true(tally_sandbox_is_alive(guest));
    assert_shows(vm, guest_eval(guest, "(size (make-bytevector 1000))"), "1000");
}

static void test_a_host_functions_call_cannot_exit_its_callee(void **state) {
    tally_vm *vm = *state;
    struct service service = open_service(vm, "exit");
    tally_sandbox *guest = open_sandbox(vm, NULL);
    give(vm, guest, "quit", call_service, &service);
    assert_shows(vm, guest_eval(guest, "(guard (e (#t 'failed)) (quit))"), "failed");
    assert_shows(vm, guest_eval(service.sandbox, "'alive"), "alive");
}

static void test_a_call_that_a_host_function_starts_is_its_guests_burden(void **state) {
    tally_vm *vm = *state;
    tally_pending pending;
    struct service service = open_service(vm, "(lambda (wait) (let ((x (make-bytevector 1100000)))"
                                              "  (+ (wait) (bytevector-length x))))");
    tally_sandbox *guest = open_sandbox(vm, NULL);
    give(vm, guest, "begin-work", start_service, &service);
    give(vm, guest, "later", later, &pending);
    assert_shows(vm, guest_eval(guest, "(begin-work later) 'begun"), "begun");
    run_until_idle(vm);
    assert_int_equal(mebibytes_of(vm, guest), 1);
    assert_int_equal(mebibytes_of(vm, service.sandbox), 0);
    assert_ok(vm, tally_resume(vm, pending, tally_integer(vm, 1)));
    run_until_idle(vm);
    assert_string_equal(service.ending.text, "1100001");
    assert_int_equal(mebibytes_of(vm, guest), 0);
}

static void test_a_suspended_export_finishes_after_its_guest_is_stopped(void **state) {
    tally_vm *vm = *state;
    tally_pending pending;
    struct ending ending;
    tally_sandbox *guest = open_limited(vm, 2 * MIB, TALLY_UNLIMITED);
    give(vm, NULL, "later", later, &pending);
    tally_value service = eval(vm, "(define total #f)"
                                   "(sandbox-export (lambda ()"
                                   "  (let ((x (make-bytevector 3000000)))"
                                   "    (set! total (+ (later) (bytevector-length x))))))");
    ending = (struct ending){0};
    assert_ok(vm, tally_sandbox_start(guest, service, NULL, 0, note_ending, &ending));
    run_until_idle(vm);
    assert_true(tally_collect(vm));
    run_until_idle(vm);
    assert_int_equal(ending.limit, TALLY_LIMIT_MEMORY);
    assert_ok(vm, tally_resume(vm, pending, tally_integer(vm, 1)));
    run_until_idle(vm);
    assert_shows(vm, eval(vm, "total"), "3000001");
}

static void test_mail_is_the_senders(void **state) {
    tally_vm *vm = *state;
    struct service inbox = open_service(vm, "(thread (lambda () (sync never-evt)))");
    tally_sandbox *guest = open_limited(vm, 8 * MIB, TALLY_UNLIMITED);
    tally_value flood =
        guest_eval(guest, "(lambda (t) (let f () (thread-send t (make-bytevector 50000)) (f)))");
    assert_int_equal(tally_sandbox_call(guest, flood, &inbox.procedure, 1, NULL), TALLY_LIMIT);
    assert_int_equal(mebibytes_of(vm, inbox.sandbox), 0);
    assert_true(tally_sandbox_is_alive(inbox.sandbox));
}

static void test_what_closed_guests_leave_gives_way_at_the_heap_limit(void **state) {
    (void)state;
    tally_vm_options options = TALLY_VM_OPTIONS;
    options.heap_limit_bytes = 24 * MIB;
    tally_vm *vm;
    assert_int_equal(tally_vm_open(&options, &vm), TALLY_OK);
    tally_sandbox *bystander = open_sandbox(vm, NULL);
    guest_eval(bystander, "(define kept (make-bytevector 6000000))");
    tally_value leavers[] = {
        eval(vm, "(let ((queue (make-async-channel)))"
                 "  (lambda () (async-channel-put queue (make-bytevector 2000000))))"),
        eval(vm, "(let ((wait (sandbox-export (lambda (x) (sync never-evt) x))))"
                 "  (lambda () (thread (lambda () (wait (make-bytevector 2000000))))))"),
    };
    for (int i = 0; i < 60; i++) {
        tally_sandbox *guest = open_sandbox(vm, NULL);
        assert_ok(vm, tally_sandbox_call(guest, leavers[i / 30], NULL, 0, NULL));
        run_until_idle(vm);
        assert_true(tally_sandbox_is_alive(guest));
        tally_sandbox_close(guest);
    }
    assert_true(tally_sandbox_is_alive(bystander));
    tally_vm_close(vm);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        VM_TEST(test_a_host_functions_call_is_its_guests_burden),
        VM_TEST(test_a_host_functions_call_cannot_exit_its_callee),
        VM_TEST(test_a_call_that_a_host_function_starts_is_its_guests_burden),
        VM_TEST(test_a_suspended_export_finishes_after_its_guest_is_stopped),
        VM_TEST(test_mail_is_the_senders),
        cmocka_unit_test(test_what_closed_guests_leave_gives_way_at_the_heap_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
