"""A stop by a limit says where the guest was, and what it held."""

import json
import re

from harness import STEP_CLOCK, CommandTest

GROW = """(define (grow kept) (grow (cons (make-vector 100 0) kept)))
(define (main) (grow '()) (newline))
(main)"""
GROWING = r"  in grow at guest.scm:1:\d+\n  in main at guest.scm:2:16\n  at guest.scm:3:1\n"
TRY = """(define (try thunk)
           (guard (e ((sandbox-limit-error? e)
                      (displayln (error-object-message e))
                      (display (sandbox-limit-error-backtrace e))))
             (thunk)))"""


class StopTest(CommandTest):
    def stopped(self, program, *limits, **options):
        result, report = self.guest(program, *limits, **options)
        self.expect(result, 124)
        self.assertEqual(result.stderr, f"guest.scm: {report['message']}\n{report['backtrace']}")
        return report["message"], report["backtrace"]

    def host(self, program, **options):
        result = self.tally(self.write("host.scm", TRY + program), **options)
        self.expect(result, 0)
        return result.stdout

    def test_each_limit_says_where(self):
        for limit, body in [
            ("--steps=10000", "(work)"),
            ("--cpu=10ms", "(work)"),
            ("--time=10ms", "(work)"),
            ("--time=1", "(sleep 100)"),
            ("--output=100", '(display "text") (work)'),
            ("--memory=1M", "(+ 1 (work))"),
        ]:
            program = f"(define (work) {body})\n(define (main) (work) (newline))\n(main)"
            _, backtrace = self.stopped(program, limit, environment=STEP_CLOCK)
            self.assertRegex(backtrace, r"^  in work at guest.scm:1:\d+", limit)

    def test_a_memory_stop_says_what_was_held(self):
        for limit in ("--memory=4M", "--heap-limit=16M"):
            message, backtrace = self.stopped(GROW, limit)
            self.assertRegex(message, r"holding .* \(vector 9\d%, pair \d%\)$")
            self.assertRegex(backtrace, f"^{GROWING}$")
        message, backtrace = self.stopped("(define (deep) (+ 1 (deep))) (deep)", "--memory=4M")
        self.assertRegex(message, r"\(frames (99|100)%\)$")
        self.assertIn(", repeatedly\n", backtrace)

    def test_that_holds_when_a_request_breaks_the_limit(self):
        program = "(define kept (make-string 3000000)) (define more (make-bytevector 3000000))"
        self.assertRegex(self.stopped(program, "--memory=4M")[0], r"\(string (99|100)%\)$")

    def test_an_allocation_that_is_refused_says_where_too(self):
        _, backtrace = self.stopped("\n(make-vector 10000000 0)", "--memory=1M")
        self.assertIn("  at guest.scm:2:1\n", backtrace)

    def test_an_endless_macro_shows_its_form(self):
        for template in ("(again x)", "(list (again x))"):
            program = f"\n(define-syntax again (syntax-rules () ((_ x) {template}))) (again 1)"
            self.assertRegex(self.stopped(program, "--steps=1000000")[1], r"^  at guest.scm:2:")

    def test_a_report_has_a_backtrace_only_if_there_is_one(self):
        self.assertIsNone(self.guest("1")[1]["backtrace"])
        self.assertIn("  in f at", self.guest("(define (f x) (car x)) (f 1)")[1]["backtrace"])

    def test_the_busy_thread_is_shown_and_not_one_that_waits_for_it(self):
        program = "(define (spin) (spin))\n(thread-wait (thread spin))"
        self.assertRegex(self.stopped(program, "--steps=100000")[1], "^  in spin at")

    def test_a_blocked_thread_is_shown_after_others_have_run(self):
        program = """(define (nap) (sleep 100))
                     (thread (lambda () (let tick () (sleep 0.03) (tick))))
                     (nap)"""
        _, backtrace = self.stopped(program, "--time=1", environment=STEP_CLOCK)
        self.assertRegex(backtrace, "^  in nap at guest.scm:1:15\n")

    def test_names_cannot_forge_lines_or_steer_a_terminal(self):
        name = "|a\\n  in forged\\x1b;" + "\u03bb" * 5000 + "|"
        _, backtrace = self.stopped(f"(define ({name}) ({name})) ({name})", "--steps=1000000")
        self.assertRegex(backtrace, "^  in a   in forged\\\\x1b;\u03bb{1,50}[.]{3} at guest.scm:1:")

    def test_nor_can_they_in_an_errors_backtrace(self):
        program = (
            "(define (|a\\n  in forged| x) (car x) (newline)) (for-each |a\\n  in forged| '(1))"
        )
        _, report = self.guest(program)
        self.assertIn("\n  in a   in forged at guest.scm:1:", report["backtrace"])

    def test_a_long_backtrace_is_cut(self):
        calls = "".join(f"(define (f{i}) (f{i + 1}) (newline))" for i in range(30))
        _, backtrace = self.stopped(f"{calls} (define (f30) (f30)) (f0)", "--steps=1000000")
        self.assertRegex(backtrace, r"^(  in f\d+ at .*\n){10}  \.\.\.\n$")

    def test_the_limit_error_says_it_beside_a_large_host_and_in_a_pool(self):
        self.write("guest.scm", GROW)
        output = self.host("""
            (define ballast (make-bytevector 40000000))
            (define other (make-sandbox))
            (collect-garbage)
            (try (lambda () (sandbox-load (make-sandbox 'memory 2000000) "guest.scm")))
            (define pool (make-custodian))
            (custodian-pool-memory pool 4000000)
            (parameterize ((current-custodian pool))
              (try (lambda () (sandbox-load (make-sandbox) "guest.scm"))))""")
        stop = rf".* \(vector 9\d%, pair \d%\):\n{GROWING}"
        self.assertRegex(output, f"^sandbox-load: stopped{stop}sandbox-load: evicted{stop}$")

    def test_an_uncaught_limit_error_goes_on_to_the_hosts_calls(self):
        self.write("guest.scm", GROW)
        host = """(define (serve) (sandbox-load (make-sandbox 'memory 2000000) "guest.scm") 1)"""
        result = self.tally(self.write("host.scm", host + "(serve)"))
        self.expect(result, 1, "", f"(?s)^host.scm:1:17: .*{GROWING}  in serve at host.scm:1:17")

    def test_guests_that_are_stopped_together_each_say_their_own_place(self):
        output = self.host("""
            (define both (make-custodian))
            (define (start name)
              (define s (parameterize ((current-custodian both)) (make-sandbox)))
              (sandbox-eval s `(define (,name) (,name)))
              (thread (lambda () (try (lambda () (sandbox-eval s `(,name)))))))
            (define threads (map start '(first second)))
            (custodian-limit-steps both 1000000)
            (for-each thread-wait threads)""")
        self.assertCountEqual(re.findall(r"  in (\w+)", output), ["first", "second"])

    def test_a_guest_learns_nothing_of_a_neighbour_or_its_host(self):
        output = self.host("""
            (define secret '(begin (define (secret l) (secret (cons 1 l))) (secret '())))
            (define a (make-sandbox 'output-port (current-output-port)))
            (define b (make-sandbox 'memory 2000000))
            (sandbox-define! a 'try try)
            (sandbox-define! a 'neighbour (sandbox-wrap b (sandbox-eval b `(lambda () ,secret))))
            (define (service) (call-under-limits (lambda () (let hidden () (hidden))) 'steps 9999))
            (sandbox-define! a 'service (sandbox-export service))
            (sandbox-eval a '(begin (try neighbour) (try service) (display "own ")))
            (sandbox-eval a '(define inner (make-sandbox 'steps 99999)))
            (sandbox-eval a `(try (lambda () (sandbox-eval inner ',secret))))""")
        others, own = output.split("own ")
        self.assertRegex(others, r"^.*memory limit[^(\n]*:\n.*steps.*:\n$")
        self.assertIn("  in secret", own)

    def test_an_isolate_says_it(self):
        self.write("guest.scm", GROW)
        output = self.host("""
            (define c (make-custodian))
            (custodian-limit-memory c 8000000)
            (define i (parameterize ((current-custodian c))
                        (make-isolate '(begin (define (go channel) (load "guest.scm"))) 'go)))
            (try (lambda () (isolate-wait i)))""")
        self.assertRegex(output, rf"memory limit.* \(vector 9\d%, pair \d%\)\n{GROWING}")

    def test_a_batch_and_the_repl_say_it(self):
        self.write("guest.scm", GROW)
        for jobs in ("1", "2"):
            for limit in ("--memory=4M", "--pool=4M"):
                report = json.loads(self.tally("batch", "--jobs", jobs, limit, "guest.scm").stdout)
                self.assertRegex(report["message"], r"\(vector 9\d%")
                self.assertRegex(report["backtrace"], f"^{GROWING}$")
        result = self.tally(feed=",run --memory 4M guest.scm\n")
        self.expect(result, 1, "", rf"^\[1\] guest.scm: stopped.*\(vector.*\n{GROWING}$")
