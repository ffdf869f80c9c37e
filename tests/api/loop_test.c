/* Running a VM from the host's own loop. */
#include "support.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>
#include <uv.h>

#define SPIN "(lambda () (let f () (f)))"

static void test_a_bounded_run_stops_and_goes_on(void **state) {
    tally_vm *vm = *state;
    tally_sandbox *sandbox = open_sandbox(vm, NULL);
    struct ending ending;
    start(vm, sandbox, "(lambda () (do ((i 0 (+ i 1))) ((= i 1000000) i)))", &ending);
    int runs = 1;
    while (tally_run_for(vm, TALLY_UNLIMITED, 100000) == TALLY_UNFINISHED) {
        assert_null(tally_last_error(vm));
        runs++;
    }
    assert_in_range(runs, 8, 12);
    assert_int_equal(ending.calls, 1);
    assert_string_equal(ending.text, "1000000");
    start(vm, sandbox, SPIN, &ending);
    assert_int_equal(tally_run_for(vm, MILLISECOND, TALLY_UNLIMITED), TALLY_UNFINISHED);
    tally_interrupt(vm);
    assert_int_equal(tally_run_for(vm, TALLY_UNLIMITED, TALLY_UNLIMITED), TALLY_INTERRUPTED);
    assert_int_equal(tally_run_for(vm, 0, 0), TALLY_UNFINISHED);
    tally_sandbox_close(sandbox);
    run_until_idle(vm);
    assert_true(ending.calls == 1 && ending.status == TALLY_STOPPED);
}

/* Returns how often it woke. */
static int poll_until_ended(tally_vm *vm, const struct ending *ending) {
    struct pollfd news = {.fd = tally_poll_descriptor(vm), .events = POLLIN};
    int wakes = 0;
    for (; ending->calls == 0; wakes++) {
        poll(&news, 1, tally_poll_timeout(vm));
        run_until_idle(vm);
    }
    return wakes;
}

static void test_a_started_call_has_its_limits(void **state) {
    tally_vm *vm = *state;
    tally_sandbox_options options = TALLY_SANDBOX_OPTIONS;
    options.steps = 200000;
    tally_sandbox *sandbox = open_sandbox(vm, &options);
    struct ending spinning = {0}, sleeping = {0}, failing = {0};
    tally_value spin = eval(vm, SPIN), sleep = eval(vm, "(lambda () (sleep 100))");
    tally_sandbox_start(sandbox, spin, NULL, 0, note_ending, &spinning);
    tally_sandbox_start(sandbox, sleep, &spin, 1, note_ending, &failing);
    poll_until_ended(vm, &spinning);
    tally_sandbox_close(sandbox);
    /* On a busy machine, this limit could end any call. */
    options.time_nanoseconds = 200 * MILLISECOND;
    sandbox = open_sandbox(vm, &options);
    tally_sandbox_start(sandbox, sleep, NULL, 0, note_ending, &sleeping);
    assert_true(poll_until_ended(vm, &sleeping) < 10);
    assert_int_equal(spinning.limit, TALLY_LIMIT_STEPS);
    assert_int_equal(sleeping.limit, TALLY_LIMIT_TIME);
    assert_non_null(strstr(failing.text, "expected 0 arguments"));
    assert_int_equal(tally_poll_timeout(vm), -1);
    assert_status(vm, tally_sandbox_start(sandbox, tally_void(vm), NULL, 0, NULL, NULL),
                  TALLY_ERROR, "a procedure");
}

static void test_closing_the_vm_ends_a_started_call(void **state) {
    struct ending ending;
    start(*state, open_sandbox(*state, NULL), SPIN, &ending);
    tally_vm_close(*state);
    *state = NULL;
    assert_true(ending.calls == 1 && ending.status == TALLY_STOPPED);
}

static void test_a_spawned_thread_belongs_to_its_custodian(void **state) {
    tally_vm *vm = *state;
    tally_value custodian = tally_custodian(vm, tally_root_custodian(vm));
    tally_value body = eval(vm, "(define seen #f)"
                                "(lambda (c) (set! seen (eq? c (current-custodian))) (sleep 100))");
    assert_ok(vm, tally_define(vm, "t", tally_spawn(vm, custodian, body, &custodian, 1)));
    run_until_idle(vm);
    assert_in_range(tally_poll_timeout(vm), 50000, 100001);
    tally_custodian_shut_down(vm, custodian);
    assert_shows(vm, eval(vm, "(list seen (thread-dead? t))"), "(#t #t)");
    assert_none(vm, tally_spawn(vm, custodian, body, NULL, 0), TALLY_STOPPED, "shut down");
    assert_none(vm, tally_spawn(vm, tally_sandbox_custodian(open_sandbox(vm, NULL)), body, NULL, 0),
                TALLY_MISUSE, "tally_sandbox_start");
}

/* Has a trusted thread wait for a line on a loopback socket, and returns the other end. */
static int start_reader(tally_vm *vm) {
    int64_t port = 0;
    tally_get_integer(vm,
                      eval(vm,
                           "(define line #f) (define listener (tcp-listen 0 1 #t \"127.0.0.1\"))"
                           "(thread (lambda ()"
                           "  (let-values (((in out) (tcp-accept listener)))"
                           "    (sleep 0.01) (set! line (read-line in)))))"
                           "(let-values (((a port b c) (tcp-addresses listener #t))) port)"),
                      &port);
    run_until_idle(vm);
    struct sockaddr_in address;
    assert_int_equal(uv_ip4_addr("127.0.0.1", (int)port, &address), 0);
    int client = socket(AF_INET, SOCK_STREAM, 0);
    assert_int_equal(connect(client, (struct sockaddr *)&address, sizeof address), 0);
    return client;
}

static void test_the_descriptor_is_readable_only_when_there_is_news(void **state) {
    tally_vm *vm = *state;
    struct pollfd news = {.fd = tally_poll_descriptor(vm), .events = POLLIN};
    int client = start_reader(vm);
    do {
        run_until_idle(vm);
    } while (tally_poll_timeout(vm) >= 0 && poll(&news, 1, tally_poll_timeout(vm)) >= 0);
    assert_int_equal(poll(&news, 1, 0), 0);
    assert_int_equal(write(client, "hi\n", 3), 3);
    assert_int_equal(poll(&news, 1, 5000), 1);
    run_until_idle(vm);
    close(client);
    assert_int_equal(tally_poll_timeout(vm), -1);
    assert_int_equal(poll(&news, 1, 0), 0);
    assert_shows(vm, eval(vm, "line"), "\"hi\"");
}

static void send_line(uv_timer_t *timer) {
    assert_int_equal(write(*(int *)timer->data, "hi\n", 3), 3);
    uv_close((uv_handle_t *)timer, NULL);
}

static void test_a_vm_runs_on_the_hosts_loop_until_it_has_nothing_to_wait_for(void **state) {
    tally_vm *vm = *state;
    uv_loop_t loop;
    uv_loop_init(&loop);
    assert_ok(vm, tally_attach(vm, &loop, MILLISECOND));
    int client = start_reader(vm);
    uv_timer_t timer = {.data = &client};
    uv_timer_init(&loop, &timer);
    uv_timer_start(&timer, send_line, 50, 0);
    uv_run(&loop, UV_RUN_DEFAULT);
    assert_shows(vm, eval(vm, "line"), "\"hi\"");
    close(client);

    struct ending ending;
    start(vm, open_sandbox(vm, NULL), "(lambda () (do ((i 0 (+ i 1))) ((= i 3000000) i)))",
          &ending);
    uv_run(&loop, UV_RUN_DEFAULT);
    assert_string_equal(ending.text, "3000000");
    assert_ok(vm, tally_attach(vm, NULL, 0));
    uv_run(&loop, UV_RUN_DEFAULT);
    assert_int_equal(uv_loop_close(&loop), 0);
}

static void test_a_null_vm_is_refused(void **state) {
    assert_int_equal(tally_run_for(NULL, 1, 1), TALLY_MISUSE);
    assert_int_equal(tally_attach(NULL, NULL, 1), TALLY_MISUSE);
    assert_int_equal(tally_poll_descriptor(NULL), -1);
    assert_int_equal(tally_poll_timeout(NULL), 0);
    assert_true(tally_is_none(tally_spawn(NULL, tally_void(*state), tally_none(), NULL, 0)));
}

static void test_closing_the_vm_delivers_what_a_bounded_run_wrote(void **state) {
    (void)state;
    char path[] = "/tmp/tally-loop-XXXXXX", text[8] = "";
    int file = mkstemp(path);
    tally_vm *vm;
    assert_int_equal(tally_vm_open(NULL, &vm), TALLY_OK);
    tally_value name = tally_string(vm, path, TALLY_UNTIL_NUL);
    tally_value writer = eval(vm, "(lambda (path) (display 'kept (open-output-file path)))");
    tally_spawn(vm, tally_root_custodian(vm), writer, &name, 1);
    run_until_idle(vm);
    tally_vm_close(vm);
    unlink(path);
    assert_int_equal(read(file, text, sizeof text - 1), 4);
    close(file);
    assert_string_equal(text, "kept");
}

static void test_each_call_delivers_what_it_wrote_however_long_the_port_was_idle(void **state) {
    tally_vm *vm = *state;
    char path[] = "/tmp/tally-loop-XXXXXX", text[8];
    int file = mkstemp(path);
    tally_define(vm, "path", tally_string(vm, path, TALLY_UNTIL_NUL));
    eval(vm, "(define port (open-output-file path))");
    unlink(path);
    for (int idle_calls = 0; idle_calls < 4; idle_calls++) {
        eval(vm, "(write-string \"ab\" port) (write-char #\\c port)");
        assert_int_equal(read(file, text, sizeof text), 3);
        for (int i = 0; i < idle_calls; i++)
            eval(vm, "#t");
    }
    close(file);
}

/* libuv aborts on closing a descriptor below 3. */
static void test_the_loop_does_not_take_a_closed_standard_stream(void **state) {
    int input = dup(STDIN_FILENO);
    close(STDIN_FILENO);
    int descriptor = tally_poll_descriptor(*state);
    bool is_still_closed = fcntl(STDIN_FILENO, F_GETFD) < 0;
    dup2(input, STDIN_FILENO);
    close(input);
    assert_true(descriptor > STDERR_FILENO && is_still_closed);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        VM_TEST(test_a_bounded_run_stops_and_goes_on),
        VM_TEST(test_a_started_call_has_its_limits),
        VM_TEST(test_closing_the_vm_ends_a_started_call),
        VM_TEST(test_a_spawned_thread_belongs_to_its_custodian),
        VM_TEST(test_the_descriptor_is_readable_only_when_there_is_news),
        VM_TEST(test_a_vm_runs_on_the_hosts_loop_until_it_has_nothing_to_wait_for),
        VM_TEST(test_a_null_vm_is_refused),
        cmocka_unit_test(test_closing_the_vm_delivers_what_a_bounded_run_wrote),
        VM_TEST(test_each_call_delivers_what_it_wrote_however_long_the_port_was_idle),
        VM_TEST(test_the_loop_does_not_take_a_closed_standard_stream),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
