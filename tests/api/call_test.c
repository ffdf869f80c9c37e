/* Calls from C to Scheme, host functions, and ports. */
#include "support.h"

HOST_FUNCTION(add) {
    int64_t sum = data != NULL ? *(const int64_t *)data : 0;
    for (size_t i = 0; i < count; i++) {
        int64_t term;
        if (!tally_get_integer(vm, args[i], &term))
            return tally_none();
        sum += term;
    }
    return tally_integer(vm, sum);
}

/* Calls its first argument on the rest, and notes the status in DATA. */
HOST_FUNCTION(nest) {
    tally_value result;
    tally_status status = tally_call(vm, args[0], args + 1, count - 1, &result);
    if (data != NULL)
        *(tally_status *)data = status;
    return result;
}

static void test_trusted_code_is_evaluated_and_called(void **state) {
    tally_vm *vm = *state;
    tally_value twice, result;
    assert_ok(vm, tally_define(vm, "factor", tally_integer(vm, 2)));
    assert_shows(vm, eval(vm, "(define (twice x) (* factor x)) (twice 4)"), "8");
    assert_ok(vm, tally_lookup(vm, "twice", &twice));
    assert_ok(vm, tally_call(vm, twice, (tally_value[]){tally_integer(vm, 21)}, 1, &result));
    assert_shows(vm, result, "42");
    assert_ok(vm, tally_lookup(vm, "car", NULL));
    assert_status(vm, tally_lookup(vm, "thrice", &result), TALLY_ERROR, "no variable named thrice");
    assert_true(tally_is_none(result));
    assert_status(vm, tally_lookup(vm, "if", NULL), TALLY_ERROR, "no variable");
    assert_status(vm, tally_call(vm, twice, NULL, 0, NULL), TALLY_ERROR, "expected 1 argument");
    assert_int_equal(tally_eval(vm, "(exit 3)", &result), TALLY_EXITED);
}

static void test_a_sandbox_has_a_top_level_of_its_own(void **state) {
    tally_vm *vm = *state;
    tally_sandbox *sandbox = open_sandbox(vm, NULL);
    tally_value peek, result;
    assert_ok(vm, tally_sandbox_define(sandbox, "path", tally_string(vm, "/", 1)));
    assert_ok(vm, tally_sandbox_eval(sandbox, "(define (peek) (file-exists? path))", NULL));
    assert_status(vm, tally_lookup(vm, "peek", NULL), TALLY_ERROR, "no variable");
    assert_ok(vm, tally_sandbox_lookup(sandbox, "peek", &peek));
    assert_status(vm, tally_sandbox_call(sandbox, peek, NULL, 0, &result), TALLY_ERROR, "denied");
    assert_int_equal(tally_sandbox_eval(sandbox, "(exit 4)", NULL), TALLY_EXITED);
    assert_int_equal(tally_exit_code(vm), 4);
    assert_status(vm, tally_sandbox_call(sandbox, peek, NULL, 0, NULL), TALLY_STOPPED, "ended");
    assert_status(vm, tally_sandbox_define(sandbox, "x", peek), TALLY_STOPPED, "ended");
    assert_status(vm, tally_sandbox_lookup(sandbox, "peek", NULL), TALLY_STOPPED, "ended");
}

static void test_an_error_has_a_place_a_backtrace_and_a_value(void **state) {
    tally_vm *vm = *state;
    tally_sandbox *sandbox = open_sandbox(vm, NULL);
    const char *text =
        "(define (inner x)\n  (+ 1 (raise (list x))))\n(define (outer) (+ 1 (inner 7)))";
    assert_ok(vm, tally_sandbox_run_text(sandbox, "plug-in", text, strlen(text)));
    assert_true(tally_is_none(tally_last_raised(vm)));
    assert_status(vm, tally_sandbox_call(sandbox, guest_eval(sandbox, "outer"), NULL, 0, NULL),
                  TALLY_ERROR, "uncaught exception: (7)");
    assert_shows(vm, tally_last_raised(vm), "(7)");
    assert_shows(vm, tally_last_raised(vm), "(7)");
    assert_string_equal(tally_error_file(tally_last_error(vm)), "plug-in");
    assert_int_equal(tally_error_line(tally_last_error(vm)), 2);
    assert_non_null(strstr(tally_error_backtrace(tally_last_error(vm)), "in outer"));
}

static void test_a_limit_has_a_place_and_a_backtrace(void **state) {
    tally_vm *vm = *state;
    tally_sandbox *sandbox = open_limited(vm, 256 * KIB, 200000);
    const char *text = "(define (spin)\n  (spin))\n"
                       "(define (grow kept) (grow (cons (make-vector 500 0) kept)))";
    assert_ok(vm, tally_sandbox_run_text(sandbox, "plug-in", text, strlen(text)));
    assert_status(vm, tally_sandbox_call(sandbox, guest_eval(sandbox, "spin"), NULL, 0, NULL),
                  TALLY_LIMIT, "steps");
    assert_string_equal(tally_error_file(tally_last_error(vm)), "plug-in");
    assert_int_equal(tally_error_line(tally_last_error(vm)), 2);
    assert_string_equal(tally_error_backtrace(tally_last_error(vm)), "  in spin at plug-in:2:3\n");
    assert_none(vm, guest_eval(sandbox, "(grow '())"), TALLY_LIMIT, "(vector 9");
    assert_int_equal(tally_error_line(tally_last_error(vm)), 3);
    assert_none(vm, guest_eval(sandbox, "1"), TALLY_STOPPED, "memory-limit");
    assert_non_null(strstr(tally_error_backtrace(tally_last_error(vm)), "  in grow at plug-in:3:"));
}

static void test_each_call_has_the_whole_step_limit(void **state) {
    tally_vm *vm = *state;
    tally_sandbox *sandbox = open_limited(vm, 8 * MIB, 50000);
    tally_value spin = guest_eval(sandbox, "(lambda (n) (do ((i 0 (+ i 1))) ((= i n))))");
    tally_value few = tally_integer(vm, 40000), many = tally_integer(vm, 60000);
    for (int round = 0; round < 2; round++) {
        for (int i = 0; i < 3; i++)
            assert_ok(vm, tally_sandbox_call(sandbox, spin, &few, 1, NULL));
        assert_status(vm, tally_sandbox_call(sandbox, spin, &many, 1, NULL), TALLY_LIMIT, "steps");
    }
}

static void test_a_call_inherits_parameters_and_nothing_else(void **state) {
    tally_vm *vm = *state;
    tally_sandbox *sandbox = open_limited(vm, 8 * MIB, 200000);
    guest_eval(sandbox, "(define p (make-parameter 1)) (p 2) (define earlier (current-thread))");
    assert_shows(vm, guest_eval(sandbox, "(list (p) (thread-dead? earlier))"), "(2 #t)");
    guest_eval(sandbox, "(custodian-limit-steps (current-custodian) 100000)");
    assert_ok(vm, tally_sandbox_eval(sandbox, "(do ((i 0 (+ i 1))) ((= i 150000)))", NULL));
}

static void test_later_calls_do_not_feed_a_thread_left_behind(void **state) {
    tally_vm *vm = *state;
    tally_sandbox *sandbox = open_limited(vm, 8 * MIB, 200000);
    guest_eval(sandbox, "(define left (thread (lambda () (let spin () (spin)))))");
    tally_value is_dead = guest_eval(sandbox, "(lambda () (thread-dead? left))"), answer;
    bool truth = false;
    for (int i = 0; i < 40 && !truth; i++) {
        tally_run_for(vm, TALLY_UNLIMITED, 1);
        assert_ok(vm, tally_sandbox_call(sandbox, is_dead, NULL, 0, &answer));
        tally_get_boolean(vm, answer, &truth);
    }
    assert_true(truth);
}

static void test_a_host_function_returns_values_or_an_error(void **state) {
    tally_vm *vm = *state;
    int64_t base = 100;
    assert_ok(vm, tally_define(vm, "add", tally_procedure(vm, "add", add, &base, 1, 2)));
    assert_shows(vm, eval(vm, "(list add (add 1) (apply add '(1 2)) (map add '(5)))"),
                 "(#<procedure add> 101 103 (105))");
    assert_none(vm, eval(vm, "(add)"), TALLY_ERROR, "add: expected 1 or 2 arguments");
    assert_shows(vm, eval(vm, "(guard (e (#t (error-object-message e))) (add 'x))"),
                 "\"add: expected an integer, but got a symbol\"");
}

HOST_FUNCTION(several) {
    return tally_values(vm, args, count);
}

HOST_FUNCTION(refuse) {
    return count == 0   ? tally_none()
           : count == 1 ? tally_raise(vm, args[0])
                        : tally_fail(vm, "%zu is too\033 many", count);
}

static void test_a_host_function_chooses_what_it_raises(void **state) {
    tally_vm *vm = *state;
    give(vm, NULL, "several", several, NULL);
    give(vm, NULL, "refuse", refuse, NULL);
    assert_shows(vm, eval(vm, "(call-with-values (lambda () (several 1 \"b\")) list)"),
                 "(1 \"b\")");
    assert_shows(vm, eval(vm, "(guard (e (#t e)) (refuse 'this))"), "this");
    assert_none(vm, eval(vm, "(refuse 1 2)"), TALLY_ERROR, "refuse: 2 is too\\x1b; many");
    assert_none(vm, eval(vm, "(refuse)"), TALLY_ERROR, "refuse: failed");
}

struct mistakes {
    tally_scope outer;
    tally_value argument;
};

HOST_FUNCTION(blunder) {
    struct mistakes *mistakes = data;
    tally_value earlier = mistakes->argument;
    mistakes->argument = args[0];
    tally_vm_close(vm);
    assert_fails(vm, !tally_scope_close(vm, mistakes->outer), TALLY_MISUSE, "caller's scope");
    assert_status(vm, tally_run_for(vm, 1, 1), TALLY_MISUSE, "cannot drive");
    tally_scope_open(vm);
    return tally_is_none(earlier) ? args[0] : earlier;
}

static void test_a_host_functions_mistakes_do_no_harm(void **state) {
    tally_vm *vm = *state;
    struct mistakes mistakes = {.outer = tally_scope_open(vm)};
    give(vm, NULL, "blunder", blunder, &mistakes);
    assert_shows(vm, eval(vm, "(blunder 1)"), "1");
    assert_none(vm, eval(vm, "(blunder 2)"), TALLY_ERROR, "blunder: the handle is stale");
    assert_true(tally_scope_close(vm, mistakes.outer));
}

static void test_a_library_is_made_in_c(void **state) {
    tally_vm *vm = *state;
    tally_sandbox *sandbox = open_sandbox(vm, NULL), *other = open_sandbox(vm, NULL);
    const tally_export exports[] = {{"add", tally_procedure(vm, "add", add, NULL, 0, 9)},
                                    {"seven", tally_integer(vm, 7)}};
    const char *program = "(import (scheme base) (prefix (host math 1) m:)) (m:add m:seven 1)";
    assert_ok(vm, tally_sandbox_define_library(sandbox, "(host math 1)", exports, 2));
    assert_shows(vm, guest_eval(sandbox, program), "8");
    assert_none(vm, guest_eval(other, program), TALLY_ERROR, "no such library");
    assert_ok(vm, tally_define_library(vm, "(host math 1)", exports, 2));
    assert_shows(vm, eval(vm, program), "8");
    assert_status(vm, tally_define_library(vm, "host", exports, 2), TALLY_MISUSE, "name");
    assert_status(vm, tally_define_library(vm, "(host", exports, 2), TALLY_MISUSE, "name");
    assert_status(vm, tally_define_library(vm, "(host)", NULL, 2), TALLY_MISUSE, "NULL");
}

static void test_a_nested_call_runs_as_the_caller(void **state) {
    tally_vm *vm = *state;
    tally_sandbox *sandbox = open_sandbox(vm, NULL);
    give(vm, sandbox, "nest", nest, NULL);
    assert_shows(vm,
                 guest_eval(sandbox,
                            "(define p (make-parameter 1))"
                            "(parameterize ((p 2)) (list 'a (nest nest + (nest p) 3) 'z))"),
                 "(a 5 z)");
    assert_shows(vm, guest_eval(sandbox, "(eval `(list 1 (,nest + 1 1) 3))"), "(1 2 3)");
    assert_shows(vm, guest_eval(sandbox, "(guard (e (#t e)) (nest raise 'up))"), "up");
    assert_none(vm, guest_eval(sandbox, "(nest file-exists? \"/\")"), TALLY_ERROR, "denied");
}

static void test_a_nested_call_does_not_end_the_export_that_made_it(void **state) {
    tally_vm *vm = *state;
    give(vm, NULL, "nest", nest, NULL);
    assert_shows(vm,
                 eval(vm,
                      "(sandbox-call (make-sandbox)"
                      "              (sandbox-export (lambda () (list (nest + 1 2) (nest + 3)))))"),
                 "(3 3)");
}

static void test_a_nested_call_runs_alone_and_cannot_block(void **state) {
    tally_vm *vm = *state;
    give(vm, NULL, "nest", nest, NULL);
    assert_shows(vm,
                 eval(vm, "(define ran? #f)"
                          "(nest (lambda () (thread (lambda () (set! ran? #t))) (sleep 0)"
                          "                 (do ((i 0 (+ i 1))) ((= i 100000) ran?))))"),
                 "#f");
    assert_none(vm, eval(vm, "(nest sleep 100)"), TALLY_ERROR, "cannot block");
    assert_none(vm, eval(vm, "(nest semaphore-wait (make-semaphore))"), TALLY_ERROR,
                "cannot block");
    assert_none(vm, eval(vm, "(nest (lambda () (thread-suspend (current-thread))))"), TALLY_ERROR,
                "cannot block");
}

static void test_continuations_do_not_cross_a_nested_call(void **state) {
    tally_vm *vm = *state;
    give(vm, NULL, "nest", nest, NULL);
    assert_shows(vm, eval(vm, "(nest call/cc (lambda (k) (k 1)))"), "1");
    assert_none(vm, eval(vm, "(call/cc (lambda (k) (nest k 1)))"), TALLY_ERROR, "a host's call");
    assert_none(vm, eval(vm, "((nest call/cc values) 1)"), TALLY_ERROR, "a host's call");
}

static void test_nesting_is_bounded(void **state) {
    tally_vm *vm = *state;
    give(vm, NULL, "nest", nest, NULL);
    eval(vm, "(define (down n) (if (= n 0) 0 (+ 1 (nest down (- n 1)))))");
    assert_shows(vm, eval(vm, "(down 100)"), "100");
    assert_none(vm, eval(vm, "(down 101)"), TALLY_ERROR, "more than 100 deep");
}

static void assert_stopped_beneath(tally_vm *vm, const tally_sandbox_options *options,
                                   const char *thunk, tally_limit limit) {
    tally_sandbox *sandbox = open_sandbox(vm, options);
    tally_status inner = TALLY_OK;
    give(vm, sandbox, "nest", nest, &inner);
    tally_sandbox_define(sandbox, "thunk", guest_eval(sandbox, thunk));
    assert_int_equal(
        tally_sandbox_eval(sandbox, "(guard (e (#t 'caught)) (nest nest thunk))", NULL),
        TALLY_LIMIT);
    assert_int_equal(tally_error_limit(tally_last_error(vm)), limit);
    assert_int_equal(inner, TALLY_LIMIT);
    tally_sandbox_close(sandbox);
}

static void test_limits_bind_a_nested_call(void **state) {
    const char *spin = "(lambda () (let spin () (spin)))";
    const tally_sandbox_options usual = TALLY_SANDBOX_OPTIONS;
    tally_sandbox_options steps = usual, time = usual, memory = usual;
    steps.steps = 200000;
    time.time_nanoseconds = 200 * MILLISECOND;
    memory.memory_bytes = MIB;
    assert_stopped_beneath(*state, &steps, spin, TALLY_LIMIT_STEPS);
    assert_stopped_beneath(*state, &time, spin, TALLY_LIMIT_TIME);
    assert_stopped_beneath(*state, &memory,
                           "(lambda () (do ((l '() (cons (make-bytevector 50000) l))) (#f l)))",
                           TALLY_LIMIT_MEMORY);
}

static void test_a_nested_call_may_stop_its_caller(void **state) {
    tally_vm *vm = *state;
    give(vm, NULL, "nest", nest, NULL);
    eval(vm, "(define went-on? #f) (define (go-on) (set! went-on? #t))");
    assert_none(vm, eval(vm, "(begin (nest kill-thread (current-thread)) (go-on))"), TALLY_STOPPED,
                "killed");
    assert_none(vm, eval(vm, "(begin (nest thread-suspend (current-thread)) (go-on))"), TALLY_ERROR,
                "deadlock");
    assert_int_equal(tally_eval(vm, "(guard (e (#t (go-on))) (nest exit 2))", NULL), TALLY_EXITED);
    assert_shows(vm, eval(vm, "went-on?"), "#f");
}

HOST_FUNCTION(ask_sandbox) {
    return guest_eval(data, tally_get_text(vm, args[0], NULL));
}

HOST_FUNCTION(close_sandbox) {
    tally_sandbox_close(data);
    return tally_string(vm, "ignored", TALLY_UNTIL_NUL);
}

HOST_FUNCTION(ask_trusted) {
    return eval(vm, "(list (p) (file-exists? \"/\"))");
}

static void test_a_host_function_may_use_any_sandbox(void **state) {
    tally_vm *vm = *state;
    tally_sandbox *first = open_sandbox(vm, NULL), *second = open_limited(vm, 8 * MIB, 200000);
    give(vm, first, "ask", ask_sandbox, second);
    give(vm, first, "trusted", ask_trusted, NULL);
    give(vm, first, "close", close_sandbox, first);
    tally_sandbox_define(first, "p", eval(vm, "(define p (make-parameter 'host)) p"));
    assert_shows(vm, guest_eval(first, "(ask \"(+ 1 2)\")"), "3");
    assert_none(vm, guest_eval(first, "(ask \"(let f () (f))\")"), TALLY_ERROR, "ask: stopped by");
    assert_shows(vm, guest_eval(first, "(p 'guest) (trusted)"), "(host #t)");
    assert_none(vm, guest_eval(first, "(begin (close) (let f () (f)))"), TALLY_STOPPED, "shut");
}

HOST_FUNCTION(pair_up) {
    assert_int_equal(*(int *)data, 5);
    return tally_pair(vm, args[0], args[1]);
}

HOST_FUNCTION(call_and_pair) {
    return tally_call_then(vm, args[0], args + 1, count - 1, data != NULL ? pair_up : NULL,
                           tally_symbol(vm, "state"));
}

static void test_a_call_that_continues_in_c_may_block_and_be_resumed(void **state) {
    tally_vm *vm = *state;
    give(vm, NULL, "call", call_and_pair, &(int){5});
    give(vm, NULL, "tail", call_and_pair, NULL);
    assert_shows(vm, eval(vm, "(call (lambda (x) (sleep 0.001) x) 1)"), "(1 . state)");
    assert_shows(vm,
                 eval(vm, "(let ((k (call call/cc values)))"
                          "  (if (procedure? (car k)) ((car k) 'again) k))"),
                 "(again . state)");
    assert_shows(vm, eval(vm, "(let down ((n 300)) (if (= n 0) n (tail down (- n 1))))"), "0");
    assert_none(vm, eval(vm, "(call 1)"), TALLY_ERROR, "call: expected a procedure");
    assert_none(vm, tally_call_then(vm, eval(vm, "car"), NULL, 0, NULL, tally_none()), TALLY_MISUSE,
                "only a host function");
}

struct errand {
    tally_pending pending;
    int cancellations;
};

HOST_FUNCTION(later) {
    struct errand *errand = data;
    tally_value suspended = tally_suspend(vm, count_call, &errand->cancellations, &errand->pending);
    return count == 0 ? suspended : args[0];
}

static void test_a_pending_call_parks_only_its_thread(void **state) {
    tally_vm *vm = *state;
    tally_sandbox *sandbox = open_sandbox(vm, NULL);
    struct errand errand = {0};
    struct ending ending;
    give(vm, sandbox, "later", later, &errand);
    start(vm, sandbox, "(lambda () (list (later) (guard (e (#t e)) (later)) (later)))", &ending);
    run_until_idle(vm);
    assert_shows(vm, guest_eval(sandbox, "'meanwhile"), "meanwhile");
    assert_ok(vm, tally_resume(vm, errand.pending, tally_string(vm, "one", 3)));
    assert_status(vm, tally_resume(vm, errand.pending, tally_void(vm)), TALLY_STOPPED, "finished");
    run_until_idle(vm);
    assert_ok(vm, tally_resume(vm, errand.pending, tally_raise(vm, tally_integer(vm, 2))));
    run_until_idle(vm);
    assert_ok(vm, tally_resume(vm, errand.pending, tally_integer(vm, 3)));
    run_until_idle(vm);
    assert_string_equal(ending.text, "(\"one\" 2 3)");
    start(vm, sandbox, "later", &ending);
    run_until_idle(vm);
    assert_ok(vm, tally_resume(vm, errand.pending, tally_fail(vm, "timed out")));
    run_until_idle(vm);
    assert_string_equal(ending.text, "later: timed out");
    assert_int_equal(errand.cancellations, 0);
}

static void test_the_host_hears_when_a_pending_call_is_cancelled(void **state) {
    tally_vm *vm = *state;
    const char *const endings[] = {"(kill-thread t)", "(break-thread t)", "(exit)"};
    for (size_t i = 0; i < 3; i++) {
        tally_sandbox *sandbox = open_sandbox(vm, NULL);
        struct errand errand = {0};
        give(vm, sandbox, "later", later, &errand);
        guest_eval(sandbox, "(define t (thread (lambda () (guard (e (#t (sleep 9))) (later)))))");
        run_until_idle(vm);
        assert_int_equal(errand.cancellations, 0);
        guest_eval(sandbox, endings[i]);
        run_until_idle(vm);
        assert_int_equal(errand.cancellations, 1);
        assert_status(vm, tally_resume(vm, errand.pending, tally_void(vm)), TALLY_STOPPED,
                      "cancel");
        tally_sandbox_close(sandbox);
        assert_int_equal(errand.cancellations, 1);
    }
}

static void test_a_call_that_cannot_be_pending_says_so(void **state) {
    tally_vm *vm = *state;
    struct errand errand = {0};
    give(vm, NULL, "later", later, &errand);
    give(vm, NULL, "nest", nest, NULL);
    assert_none(vm, eval(vm, "(nest later)"), TALLY_ERROR, "cannot block");
    assert_int_equal(errand.cancellations, 0);
    assert_shows(vm, eval(vm, "(later 'changed-its-mind)"), "changed-its-mind");
    assert_none(vm, eval(vm, "(later)"), TALLY_ERROR, "deadlock");
    assert_int_equal(errand.cancellations, 2);
    assert_none(vm, tally_suspend(vm, NULL, NULL, &errand.pending), TALLY_MISUSE, "only a host");
    assert_status(vm, tally_resume(vm, errand.pending, tally_void(vm)), TALLY_MISUSE, "pending");
}

HOST_FUNCTION(interrupt) {
    tally_interrupt(vm);
    return tally_void(vm);
}

static void test_an_interrupt_ends_the_run_and_not_the_sandbox(void **state) {
    tally_vm *vm = *state;
    tally_sandbox *sandbox = open_sandbox(vm, NULL);
    give(vm, sandbox, "interrupt", interrupt, NULL);
    give(vm, sandbox, "nest", nest, NULL);
    guest_eval(sandbox, "(define (spin) (interrupt) (let f () (f)))");
    assert_none(vm, guest_eval(sandbox, "(define t (thread thread-receive)) (spin)"),
                TALLY_INTERRUPTED, "interrupted");
    assert_none(vm, guest_eval(sandbox, "(guard (e (#t 'caught)) (nest spin))"), TALLY_INTERRUPTED,
                "interrupted");
    assert_shows(vm, guest_eval(sandbox, "(thread-dead? t)"), "#t");
}

static void append(void *text, const char *start, size_t bytes) {
    strncat(text, start, bytes);
}

static void test_ports_lead_to_the_host(void **state) {
    tally_vm *vm = *state;
    char output[32] = "", errors[32] = "";
    tally_value ports[] = {tally_input_port(vm, "one\ntwo", 7),
                           tally_output_port(vm, append, output),
                           tally_output_port(vm, append, errors)};
    tally_sandbox_options options = TALLY_SANDBOX_OPTIONS;
    options.input_port = &ports[0];
    options.output_port = &ports[1];
    options.error_port = &ports[2];
    options.output_bytes = 10;
    tally_sandbox *sandbox = open_sandbox(vm, &options);
    assert_none(vm, guest_eval(sandbox, "(eprintf \"!\") (write (read-line)) (display 123456789)"),
                TALLY_LIMIT, "output limit");
    assert_true(tally_redirect(vm, 0, ports[0]) && tally_redirect(vm, 1, ports[2]));
    assert_ok(vm, tally_eval(vm, "(display (read-line))", NULL));
    assert_string_equal(output, "\"one\"1234");
    assert_string_equal(errors, "!two");

    options.input_port = &ports[1];
    assert_status(vm, tally_sandbox_open(vm, &options, &sandbox), TALLY_MISUSE, "input port");
    assert_fails(vm, !tally_redirect(vm, 1, ports[0]), TALLY_ERROR, "an output port");
    assert_fails(vm, !tally_redirect(vm, 3, ports[1]), TALLY_MISUSE, "stream");
    assert_none(vm, tally_output_port(vm, NULL, NULL), TALLY_MISUSE, "NULL");
    assert_none(vm, tally_input_port(vm, NULL, 1), TALLY_MISUSE, "NULL");
}

static void test_wrong_arguments_are_refused(void **state) {
    tally_vm *vm = *state;
    tally_sandbox *sandbox = open_sandbox(vm, NULL);
    tally_value one = tally_integer(vm, 1), list = eval(vm, "list");
    assert_status(vm, tally_call(vm, one, NULL, 0, NULL), TALLY_ERROR, "expected a procedure");
    assert_status(vm, tally_sandbox_call(sandbox, list, NULL, 1, NULL), TALLY_MISUSE, "NULL");
    assert_status(vm, tally_eval(vm, NULL, NULL), TALLY_MISUSE, "NULL");
    assert_status(vm, tally_sandbox_eval(sandbox, NULL, NULL), TALLY_MISUSE, "NULL");
    assert_status(vm, tally_define(vm, NULL, one), TALLY_MISUSE, "NULL");
    assert_status(vm, tally_sandbox_lookup(sandbox, NULL, NULL), TALLY_MISUSE, "NULL");
    assert_none(vm, tally_procedure(vm, "f", NULL, NULL, 0, 0), TALLY_MISUSE, "NULL");
    assert_none(vm, tally_procedure(vm, "f", add, NULL, 2, 1), TALLY_MISUSE, "LEAST");
    assert_none(vm, tally_procedure(vm, "f", add, NULL, 0, 256), TALLY_MISUSE, "255");
    const tally_status statuses[] = {
        tally_eval(NULL, "1", NULL),
        tally_sandbox_eval(NULL, "1", NULL),
        tally_call(NULL, list, NULL, 0, NULL),
        tally_sandbox_call(NULL, list, NULL, 0, NULL),
        tally_sandbox_start(NULL, list, NULL, 0, NULL, NULL),
        tally_define(NULL, "x", one),
        tally_sandbox_define(NULL, "x", one),
        tally_lookup(NULL, "x", NULL),
        tally_sandbox_lookup(NULL, "x", NULL),
        tally_define_library(NULL, "(x)", NULL, 0),
        tally_sandbox_define_library(NULL, "(x)", NULL, 0),
        tally_resume(NULL, (tally_pending){one}, one),
    };
    for (size_t i = 0; i < sizeof statuses / sizeof *statuses; i++)
        assert_int_equal(statuses[i], TALLY_MISUSE);
    assert_true(tally_is_none(tally_fail(NULL, "x")) && tally_is_none(tally_raise(NULL, one)));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        VM_TEST(test_trusted_code_is_evaluated_and_called),
        VM_TEST(test_a_sandbox_has_a_top_level_of_its_own),
        VM_TEST(test_an_error_has_a_place_a_backtrace_and_a_value),
        VM_TEST(test_a_limit_has_a_place_and_a_backtrace),
        VM_TEST(test_each_call_has_the_whole_step_limit),
        VM_TEST(test_a_call_inherits_parameters_and_nothing_else),
        VM_TEST(test_later_calls_do_not_feed_a_thread_left_behind),
        VM_TEST(test_a_host_function_returns_values_or_an_error),
        VM_TEST(test_a_host_function_chooses_what_it_raises),
        VM_TEST(test_a_host_functions_mistakes_do_no_harm),
        VM_TEST(test_a_library_is_made_in_c),
        VM_TEST(test_a_nested_call_runs_as_the_caller),
        VM_TEST(test_a_nested_call_does_not_end_the_export_that_made_it),
        VM_TEST(test_a_nested_call_runs_alone_and_cannot_block),
        VM_TEST(test_continuations_do_not_cross_a_nested_call),
        VM_TEST(test_nesting_is_bounded),
        VM_TEST(test_limits_bind_a_nested_call),
        VM_TEST(test_a_nested_call_may_stop_its_caller),
        VM_TEST(test_a_host_function_may_use_any_sandbox),
        VM_TEST(test_a_call_that_continues_in_c_may_block_and_be_resumed),
        VM_TEST(test_a_pending_call_parks_only_its_thread),
        VM_TEST(test_the_host_hears_when_a_pending_call_is_cancelled),
        VM_TEST(test_a_call_that_cannot_be_pending_says_so),
        VM_TEST(test_an_interrupt_ends_the_run_and_not_the_sandbox),
        VM_TEST(test_ports_lead_to_the_host),
        VM_TEST(test_wrong_arguments_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
