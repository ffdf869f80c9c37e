/* Resizing, requests, tickets, costs and serial sandboxes. */
#include "support.h"

#include <stdio.h>
#include <unistd.h>

#define SPIN "(define (spin n) (do ((i 0 (+ i 1))) ((= i n) 'done)))"

static tally_sandbox *open_spinner(tally_vm *vm, uint64_t steps, bool is_serial) {
    tally_sandbox_options options = TALLY_SANDBOX_OPTIONS;
    options.steps = steps;
    options.is_serial = is_serial;
    tally_sandbox *sandbox = open_sandbox(vm, &options);
    assert_ok(vm, tally_sandbox_eval(sandbox, SPIN "(define gate (make-semaphore 0))", NULL));
    return sandbox;
}

static tally_request text_request(const char *text) {
    return (tally_request){.size = sizeof(tally_request), .text = text};
}

static tally_cost last_cost(tally_vm *vm) {
    tally_cost cost = TALLY_COST;
    assert_true(tally_last_cost(vm, &cost));
    return cost;
}

struct submission {
    struct ending ending;
    tally_ticket ticket;
    tally_cost cost;
};

static void note_submission(tally_vm *vm, void *data, tally_status status, tally_value result) {
    struct submission *submission = data;
    submission->cost.size = sizeof submission->cost;
    tally_last_cost(vm, &submission->cost);
    note_ending(vm, &submission->ending, status, result);
}

static void submit(tally_vm *vm, tally_sandbox *sandbox, tally_request request,
                   struct submission *submission) {
    *submission = (struct submission){0};
    assert_ok(vm, tally_sandbox_submit(sandbox, &request, note_submission, submission,
                                       &submission->ticket));
}

/* ---- Resizing ---- */

static void test_limits_are_raised_and_lowered_between_calls(void **state) {
    tally_vm *vm = *state;
    const struct {
        tally_limit limit;
        uint64_t small;
    } cases[] = {{TALLY_LIMIT_STEPS, 100000},
                 {TALLY_LIMIT_CPU, 5 * MILLISECOND},
                 {TALLY_LIMIT_TIME, 5 * MILLISECOND}};
    tally_sandbox *sandbox = open_spinner(vm, TALLY_UNLIMITED, false);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        assert_ok(vm, tally_sandbox_set_limit(sandbox, cases[i].limit, cases[i].small));
        assert_int_equal(tally_sandbox_eval(sandbox, "(spin 400000)", NULL), TALLY_LIMIT);
        assert_int_equal(tally_error_limit(tally_last_error(vm)), cases[i].limit);
        assert_ok(vm, tally_sandbox_set_limit(sandbox, cases[i].limit, TALLY_UNLIMITED));
        assert_shows(vm, guest_eval(sandbox, "(spin 400000)"), "done");
    }
    assert_ok(vm, tally_sandbox_set_limit(sandbox, TALLY_LIMIT_INTEGER_BITS, 70));
    assert_none(vm, guest_eval(sandbox, "(expt 3 100)"), TALLY_LIMIT, "70 bits");
}

static void test_lowering_memory_below_the_charge_ends_the_sandbox(void **state) {
    tally_vm *vm = *state;
    tally_sandbox *sandbox = open_limited(vm, MIB, TALLY_UNLIMITED);
    assert_ok(vm, tally_sandbox_set_limit(sandbox, TALLY_LIMIT_MEMORY, 4 * MIB));
    assert_ok(vm, tally_sandbox_eval(sandbox, "(define kept (make-bytevector 2000000))", NULL));
    assert_none(vm, guest_eval(sandbox, "(make-bytevector 9000000)"), TALLY_LIMIT, "of 4 MiB");
    assert_ok(vm, tally_sandbox_set_limit(sandbox, TALLY_LIMIT_MEMORY, 1990000));
    assert_status(vm, tally_sandbox_set_limit(sandbox, TALLY_LIMIT_MEMORY, 4 * MIB), TALLY_STOPPED,
                  "memory-limit");
}

HOST_FUNCTION(set_limit) {
    int64_t limit, amount;
    return tally_get_integer(vm, args[0], &limit) && tally_get_integer(vm, args[1], &amount) &&
                   tally_sandbox_set_limit(data, (tally_limit)limit, (uint64_t)amount) == TALLY_OK
               ? tally_void(vm)
               : tally_none();
}

HOST_FUNCTION(call_in) {
    (void)vm;
    tally_value result;
    tally_sandbox_call(data, args[0], NULL, 0, &result);
    return result;
}

static void test_a_host_function_resizes_the_call_that_is_waited_for(void **state) {
    tally_vm *vm = *state;
    tally_sandbox *sandbox = open_spinner(vm, TALLY_UNLIMITED, false);
    give(vm, sandbox, "set-limit", set_limit, sandbox);
    give(vm, sandbox, "call-in", call_in, open_sandbox(vm, NULL));
    tally_sandbox_define(sandbox, "time", tally_integer(vm, TALLY_LIMIT_TIME));
    tally_sandbox_define(sandbox, "steps", tally_integer(vm, TALLY_LIMIT_STEPS));
    assert_none(vm, guest_eval(sandbox, "(set-limit steps 90000) (spin 400000)"), TALLY_LIMIT,
                "90000 steps");
    assert_shows(vm, guest_eval(sandbox, "(set-limit steps -1) (spin 400000)"), "done");
    assert_none(vm, guest_eval(sandbox, "(set-limit time 50000000) (sleep 1000)"), TALLY_LIMIT,
                "time limit of 0.05 s");
    assert_shows(vm, guest_eval(sandbox, "(set-limit time -1) (spin 2000000)"), "done");
    assert_none(vm, guest_eval(sandbox, "(call-in (lambda () (set-limit time 1000) (spin -1)))"),
                TALLY_LIMIT, "time limit");
}

static void test_a_custodians_limit_is_not_silently_left_as_it_was(void **state) {
    tally_vm *vm = *state;
    tally_value guest = tally_sandbox_custodian(open_limited(vm, MIB, TALLY_UNLIMITED));
    const char *advice = "tally_sandbox_set_limit";
    assert_fails(vm, !tally_custodian_limit(vm, guest, TALLY_LIMIT_MEMORY, 2 * MIB, guest),
                 TALLY_MISUSE, advice);
    assert_fails(vm, !tally_custodian_limit_handles(vm, guest, 1000), TALLY_MISUSE, advice);
    for (tally_limit limit = TALLY_LIMIT_CPU; limit <= TALLY_LIMIT_OUTPUT; limit++) {
        assert_true(tally_custodian_limit(vm, guest, limit, 90000 * MILLISECOND, guest));
        assert_true(tally_custodian_limit(vm, guest, limit, 10000 * MILLISECOND, guest));
        assert_fails(vm, !tally_custodian_limit(vm, guest, limit, TALLY_UNLIMITED, guest),
                     TALLY_MISUSE, advice);
    }
}

/* ---- Requests ---- */

static void test_a_budget_is_for_one_call(void **state) {
    tally_vm *vm = *state;
    tally_sandbox *sandbox = open_spinner(vm, 100000, false);
    tally_value turns = tally_integer(vm, 400000), result;
    tally_request request = TALLY_REQUEST;
    request.procedure = guest_eval(sandbox, "spin");
    request.args = &turns;
    request.count = 1;
    request.steps = TALLY_UNLIMITED;
    assert_ok(vm, tally_sandbox_run(sandbox, &request, &result));
    assert_shows(vm, result, "done");
    assert_status(vm, tally_sandbox_call(sandbox, request.procedure, &turns, 1, NULL), TALLY_LIMIT,
                  "100000 steps");
    assert_ok(vm, tally_sandbox_set_limit(sandbox, TALLY_LIMIT_STEPS, 500000));
    assert_ok(vm, tally_sandbox_call(sandbox, request.procedure, &turns, 1, NULL));
    request.cpu_nanoseconds = MILLISECOND;
    assert_status(vm, tally_sandbox_run(sandbox, &request, NULL), TALLY_LIMIT, "cpu limit");
    request = text_request("(sleep 1000)");
    request.time_nanoseconds = MILLISECOND;
    assert_status(vm, tally_sandbox_run(sandbox, &request, NULL), TALLY_LIMIT, "of 0.001 s");
}

static void test_text_and_files_run_with_or_without_waiting(void **state) {
    tally_vm *vm = *state;
    char path[] = "/tmp/tally-request-XXXXXX";
    int descriptor = mkstemp(path);
    assert_true(dprintf(descriptor, "(semaphore-wait gate) (define loaded 1) 'file") > 0);
    close(descriptor);
    tally_sandbox *sandbox = open_spinner(vm, TALLY_UNLIMITED, false);
    tally_request file = {.size = sizeof file, .path = path};
    struct submission loading, failing;
    submit(vm, sandbox, file, &loading);
    submit(vm, sandbox, (tally_request){.size = sizeof file, .text = "(car"}, &failing);
    run_until_idle(vm);
    assert_int_equal(failing.ending.status, TALLY_ERROR);
    assert_int_equal(loading.ending.calls, 0);
    guest_eval(sandbox, "(semaphore-post gate) (semaphore-post gate)");
    while (loading.ending.calls == 0)
        run_until_idle(vm);
    assert_string_equal(loading.ending.text, "file");
    tally_value result;
    assert_ok(vm, tally_sandbox_run(sandbox, &file, &result));
    assert_shows(vm, result, "file");
    /* No file is left open. */
    assert_true(tally_custodian_limit_handles(vm, tally_root_custodian(vm), 1));
    int closes = 0;
    assert_true(
        tally_release(vm, tally_resource(vm, tally_root_custodian(vm), count_call, &closes)));
    assert_int_equal(closes, 1);
    unlink(path);
    assert_status(vm, tally_sandbox_submit(sandbox, &file, NULL, NULL, NULL), TALLY_UNREADABLE,
                  path);
    file.text = "\n(car 1)";
    assert_int_equal(tally_sandbox_run(sandbox, &file, NULL), TALLY_ERROR);
    assert_string_equal(tally_error_file(tally_last_error(vm)), path);
}

HOST_FUNCTION(cancel) {
    return tally_cancel(vm, *(tally_ticket *)data) == TALLY_OK ? tally_void(vm) : tally_none();
}

static void test_one_call_is_cancelled(void **state) {
    tally_vm *vm = *state;
    tally_sandbox *sandbox = open_spinner(vm, TALLY_UNLIMITED, false);
    struct submission first, second, own;
    give(vm, sandbox, "cancel", cancel, &own.ticket);
    submit(vm, sandbox, text_request("(define t (thread (lambda () (sync gate)))) (sync gate)"),
           &first);
    submit(vm, sandbox, text_request("(sync gate) 2"), &second);
    submit(vm, sandbox, text_request("(cancel) (spin -1)"), &own);
    run_until_idle(vm);
    assert_string_equal(own.ending.text, "the call was cancelled");
    assert_ok(vm, tally_cancel(vm, first.ticket));
    assert_int_equal(first.ending.calls, 0);
    assert_status(vm, tally_cancel(vm, first.ticket), TALLY_STOPPED, "has ended");
    assert_shows(vm, guest_eval(sandbox, "(semaphore-post gate) (thread-dead? t)"), "#t");
    run_until_idle(vm);
    assert_int_equal(first.ending.calls, 1);
    assert_int_equal(first.ending.status, TALLY_STOPPED);
    assert_string_equal(second.ending.text, "2");
    assert_status(vm, tally_cancel(vm, second.ticket), TALLY_STOPPED, "has ended");
}

static void test_each_call_has_its_own_cost(void **state) {
    tally_vm *vm = *state;
    tally_sandbox *sandbox = open_spinner(vm, 500000, false);
    tally_request work = TALLY_REQUEST;
    work.procedure = guest_eval(sandbox, "(lambda () (spin 300000) (display 12) (iota 1000))");
    struct submission one, other;
    submit(vm, sandbox, work, &one);
    submit(vm, sandbox, work, &other);
    run_until_idle(vm);
    for (int i = 0; i < 2; i++) {
        assert_ok(vm, tally_sandbox_call(sandbox, work.procedure, NULL, 0, NULL));
        tally_cost cost = last_cost(vm);
        assert_in_range(cost.steps, 300000, 305000);
        assert_in_range(cost.allocated_bytes, 16000, 24000);
        assert_in_range(cost.cpu_nanoseconds, 1, cost.time_nanoseconds);
        assert_int_equal(cost.output_bytes, 2);
        assert_in_range(other.cost.steps, cost.steps - 100, cost.steps + 100);
        assert_in_range(other.cost.allocated_bytes, 16000, 24000);
    }
    assert_in_range(one.cost.cpu_nanoseconds, 1, one.cost.time_nanoseconds);
    assert_none(vm, guest_eval(sandbox, "(spin -1)"), TALLY_LIMIT, "steps");
    assert_int_equal(last_cost(vm).steps, 500001);
    assert_int_equal(tally_sandbox_eval(sandbox, NULL, NULL), TALLY_MISUSE);
    assert_int_equal(last_cost(vm).steps, 0);
}

/* A call takes a quicker way when no other thread is ready. */
static void test_a_call_does_the_same_beside_a_busy_neighbour(void **state) {
    tally_vm *vm = *state;
    const char *program = "(define p (make-parameter 0))"
                          "(lambda (kind)"
                          "  (p (+ (p) 1))"
                          "  (let ((log (list (p))) (self (and (= kind 2) (current-thread))))"
                          "    (define (helper name)"
                          "      (thread (lambda () (set! log (cons name log)))))"
                          "    (when (> kind 0)"
                          "      (parameterize ((current-custodian (make-custodian))) (helper 'a))"
                          "      (helper 'b)"
                          "      (sleep 0)"
                          "      (spin 50000))"
                          "    log))";
    char results[2][8][32] = {0};
    uint64_t steps[2][8];
    for (int is_busy = 0; is_busy < 2; is_busy++) {
        struct submission busy;
        tally_sandbox *neighbour = open_spinner(vm, TALLY_UNLIMITED, false);
        tally_sandbox *sandbox = open_spinner(vm, TALLY_UNLIMITED, false);
        tally_value procedure = guest_eval(sandbox, program), result;
        submit(vm, neighbour, text_request(is_busy ? "(spin -1)" : "1"), &busy);
        for (int i = 0; i < 8; i++) {
            tally_value kind = tally_integer(vm, i % 3);
            assert_ok(vm, tally_sandbox_call(sandbox, procedure, &kind, 1, &result));
            steps[is_busy][i] = last_cost(vm).steps;
            strncpy(results[is_busy][i], shown(vm, result), sizeof results[0][0] - 1);
        }
        tally_sandbox_close(neighbour);
        run_until_idle(vm);
    }
    assert_string_equal(results[0][6], "(7)");
    assert_memory_equal(results[0], results[1], sizeof results[0]);
    assert_memory_equal(steps[0], steps[1], sizeof steps[0]);
}

struct restricted {
    tally_vm *vm;
    tally_sandbox *sandbox;
    tally_ticket ticket;
    int refusals;
};

static void misuse(void *data, const char *reason) {
    (void)reason;
    struct restricted *r = data;
    tally_request request = text_request("1");
    r->refusals = (tally_sandbox_run(r->sandbox, &request, NULL) == TALLY_MISUSE) +
                  (tally_sandbox_submit(r->sandbox, &request, NULL, NULL, NULL) == TALLY_MISUSE) +
                  (tally_sandbox_set_limit(r->sandbox, TALLY_LIMIT_CPU, 1) == TALLY_MISUSE) +
                  (tally_cancel(r->vm, r->ticket) == TALLY_MISUSE) +
                  !tally_last_cost(r->vm, &(tally_cost)TALLY_COST);
}

static void test_misuse_is_refused(void **state) {
    tally_vm *vm = *state, *other;
    tally_sandbox *sandbox = open_spinner(vm, TALLY_UNLIMITED, false);
    tally_request request = text_request("1");
    assert_int_equal(tally_sandbox_run(NULL, &request, NULL), TALLY_MISUSE);
    assert_int_equal(tally_sandbox_submit(NULL, &request, NULL, NULL, NULL), TALLY_MISUSE);
    assert_int_equal(tally_sandbox_set_limit(NULL, TALLY_LIMIT_CPU, 1), TALLY_MISUSE);
    assert_int_equal(tally_cancel(NULL, (tally_ticket){0}), TALLY_MISUSE);
    assert_false(tally_last_cost(NULL, &(tally_cost)TALLY_COST));
    assert_fails(vm, !tally_last_cost(vm, NULL), TALLY_MISUSE, "TALLY_COST");
    assert_fails(vm, !tally_last_cost(vm, &(tally_cost){0}), TALLY_MISUSE, "TALLY_COST");
    assert_status(vm, tally_sandbox_set_limit(sandbox, TALLY_LIMIT_NONE, 1), TALLY_MISUSE,
                  "no such limit");
    assert_status(vm, tally_sandbox_run(sandbox, NULL, NULL), TALLY_MISUSE, "TALLY_REQUEST");
    assert_status(vm, tally_sandbox_run(sandbox, &(tally_request){0}, NULL), TALLY_MISUSE,
                  "TALLY_REQUEST");
    assert_int_equal(tally_sandbox_run(sandbox, &(tally_request)TALLY_REQUEST, NULL), TALLY_MISUSE);
    tally_scope scope = tally_scope_open(vm);
    request.procedure = guest_eval(sandbox, "void");
    assert_status(vm, tally_sandbox_run(sandbox, &request, NULL), TALLY_MISUSE, "no procedure");
    assert_status(vm, tally_cancel(vm, (tally_ticket){request.procedure}), TALLY_MISUSE, "ticket");
    tally_scope_close(vm, scope);
    request.text = NULL;
    assert_status(vm, tally_sandbox_submit(sandbox, &request, NULL, NULL, NULL), TALLY_MISUSE,
                  "stale");

    struct submission waiting;
    submit(vm, sandbox, text_request("(sync gate)"), &waiting);
    tally_vm_options options = TALLY_VM_OPTIONS;
    options.accounting = TALLY_ACCOUNTING_OFF;
    assert_int_equal(tally_vm_open(&options, &other), TALLY_OK);
    assert_status(other, tally_cancel(other, waiting.ticket), TALLY_MISUSE, "ticket");
    tally_sandbox *unmeasured = open_limited(other, TALLY_UNLIMITED, TALLY_UNLIMITED);
    assert_status(other, tally_sandbox_set_limit(unmeasured, TALLY_LIMIT_MEMORY, MIB), TALLY_MISUSE,
                  "accounting is off");
    tally_vm_close(other);

    struct restricted restricted = {vm, sandbox, waiting.ticket, 0};
    tally_value doomed = tally_custodian(vm, tally_root_custodian(vm));
    tally_on_shutdown(vm, doomed, misuse, &restricted);
    tally_custodian_shut_down(vm, doomed);
    assert_int_equal(restricted.refusals, 5);

    tally_custodian_shut_down(vm, tally_sandbox_custodian(sandbox));
    request = text_request("1");
    assert_status(vm, tally_sandbox_run(sandbox, &request, NULL), TALLY_STOPPED, "has ended");
    assert_status(vm, tally_sandbox_submit(sandbox, &request, NULL, NULL, NULL), TALLY_STOPPED,
                  "has ended");
    tally_sandbox_close(sandbox);
    assert_status(vm, tally_cancel(vm, waiting.ticket), TALLY_STOPPED, "has ended");
    run_until_idle(vm);
    assert_int_equal(waiting.ending.calls, 1);
}

/* ---- Serial sandboxes ---- */

static void test_waited_and_submitted_calls_take_turns(void **state) {
    tally_vm *vm = *state;
    tally_sandbox *sandbox = open_spinner(vm, TALLY_UNLIMITED, true);
    guest_eval(sandbox, "(define log '())"
                        "(define (note x) (let ((old log)) (spin 99000) (set! log (cons x old))))");
    struct submission first, dropped, third;
    submit(vm, sandbox, text_request("(note 1)"), &first);
    submit(vm, sandbox, text_request("(note 2)"), &dropped);
    submit(vm, sandbox, text_request("(note 3)"), &third);
    assert_ok(vm, tally_cancel(vm, dropped.ticket));
    tally_request last = text_request("log");
    last.time_nanoseconds = 4 * MILLISECOND; /* less than it waits */
    tally_value log;
    assert_ok(vm, tally_sandbox_run(sandbox, &last, &log));
    assert_in_range(last_cost(vm).steps, 1, 50000);
    assert_shows(vm, log, "(3 1)");
    run_until_idle(vm);
    assert_int_equal(dropped.ending.status, TALLY_STOPPED);
    assert_int_equal(dropped.cost.steps, 0);
    assert_in_range(third.cost.steps, 99000, 150000);
    submit(vm, sandbox, text_request("(note 4)"), &first);
    last.text = "(spin -1)";
    assert_status(vm, tally_sandbox_run(sandbox, &last, NULL), TALLY_LIMIT, "time limit");
    run_until_idle(vm);
}

static void test_a_nested_call_enters_only_its_own_callers_sandbox(void **state) {
    tally_vm *vm = *state;
    tally_sandbox *sandbox = open_spinner(vm, TALLY_UNLIMITED, true);
    tally_sandbox *neighbour = open_sandbox(vm, NULL);
    give(vm, sandbox, "call-in", call_in, sandbox);
    give(vm, neighbour, "call-in", call_in, sandbox);
    const char *text = "(call-in (lambda () 1))";
    assert_shows(vm, guest_eval(sandbox, text), "1");
    assert_shows(vm, guest_eval(neighbour, text), "1");
    struct submission busy, queued;
    submit(vm, sandbox, text_request("(sync gate)"), &busy);
    submit(vm, sandbox, text_request("1"), &queued);
    assert_none(vm, guest_eval(neighbour, text), TALLY_ERROR, "is busy");
    tally_interrupt(vm);
    assert_none(vm, guest_eval(sandbox, "2"), TALLY_INTERRUPTED, "interrupted");
    tally_sandbox_close(sandbox);
    run_until_idle(vm);
    assert_int_equal(busy.ending.status, TALLY_STOPPED);
    assert_int_equal(queued.ending.status, TALLY_STOPPED);
}

static void test_closing_the_vm_ends_a_queue(void **state) {
    (void)state;
    tally_vm *vm;
    assert_int_equal(tally_vm_open(NULL, &vm), TALLY_OK);
    tally_sandbox *sandbox = open_spinner(vm, TALLY_UNLIMITED, true);
    struct submission calls[3];
    for (size_t i = 0; i < 3; i++)
        submit(vm, sandbox, text_request("(sync gate)"), &calls[i]);
    tally_vm_close(vm);
    for (size_t i = 0; i < 3; i++)
        assert_int_equal(calls[i].ending.calls, 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        VM_TEST(test_limits_are_raised_and_lowered_between_calls),
        VM_TEST(test_lowering_memory_below_the_charge_ends_the_sandbox),
        VM_TEST(test_a_host_function_resizes_the_call_that_is_waited_for),
        VM_TEST(test_a_custodians_limit_is_not_silently_left_as_it_was),
        VM_TEST(test_a_budget_is_for_one_call),
        VM_TEST(test_text_and_files_run_with_or_without_waiting),
        VM_TEST(test_one_call_is_cancelled),
        VM_TEST(test_each_call_has_its_own_cost),
        VM_TEST(test_a_call_does_the_same_beside_a_busy_neighbour),
        VM_TEST(test_misuse_is_refused),
        VM_TEST(test_waited_and_submitted_calls_take_turns),
        VM_TEST(test_a_nested_call_enters_only_its_own_callers_sandbox),
        cmocka_unit_test(test_closing_the_vm_ends_a_queue),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
