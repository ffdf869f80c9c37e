"""Libraries from -I folders, which are compiled once and shared among sandboxes."""

import json

from harness import CommandTest

PRELUDE = """
(define (show . items) (for-each (lambda (x) (write x) (newline)) items))
(define (tenant library . keys)
  (let ((s (apply make-sandbox keys)))
    (sandbox-eval s `(import ,library))
    s))
(define (same? name a b) (eq? (sandbox-eval a name) (sandbox-eval b name)))
(define (shares? library name . keys)
  (let ((first (tenant library))) (same? name first (apply tenant library keys))))
(define-syntax try
  (syntax-rules ()
    ((_ form) (guard (e ((sandbox-limit-error? e) (sandbox-limit-error-reason e))
                        ((permission-error? e) 'denied)
                        (else (error-object-message e)))
                form))))
(define (rewrite path text) (call-with-output-file path (lambda (port) (write-string text port))))
(define (charge s) (collect-garbage) (current-memory-use (sandbox-custodian s)))
"""

COUNTER = """
(define count 0)
(define (next!) (set! count (+ count 1)) count)
(define (twice x) (* 2 x))
(define-syntax reset! (syntax-rules () ((_ n) (set! count n))))
"""


def procedures(count, body="(+ x 1)"):
    return "".join(f"(define (f{i} x) (if (> x {i}) {body} (list x {i})))\n" for i in range(count))


def names(count):
    return " ".join(f"f{i}" for i in range(count))


class SharingTest(CommandTest):
    def library(self, name, exports, body, imports="", declarations=""):
        self.write(
            f"lib/{name}.sld",
            f"(define-library ({name}) (export {exports})\n"
            f"(import (scheme base) (scheme write) {imports}) {declarations}\n(begin {body}))",
        )

    def host(self, program, *expected, **options):
        self.write("host.scm", PRELUDE + program)
        result = self.tally("-I", "lib", "host.scm", **options)
        self.expect(result, 0)
        self.assertEqual(result.stdout.splitlines(), list(expected))


class StateTest(SharingTest):
    def test_each_importer_hears_of_a_cond_expand_that_chose_nothing(self):
        self.library("a", "f", "(define (f) (helper))", declarations="(cond-expand (chibi))")
        self.host(
            """(define first (tenant '(a)))
            (define second (tenant '(a)))
            (define (hinted? s)
              (sandbox-eval s '(let ((port (open-output-string)))
                                 (parameterize ((current-error-port port)) (thread-wait (thread f)))
                                 (and (string-contains (get-output-string port) "a.sld:2:") #t))))
            (show (same? 'f first second) (hinted? first) (hinted? second))""",
            *["#t"] * 3,
        )

    def test_a_library_with_no_state_is_one_for_all_and_costs_them_nothing(self):
        self.library("big", names(300), "(define k (* 2 (expt 3 4)))" + procedures(300, "(+ x k)"))
        self.host(
            """(define a (tenant '(big))) (define b (tenant '(big)))
               (define idle (tenant '(scheme base)))
               (show (same? 'f7 a b) (sandbox-eval b '(f7 8))
                     (< (- (charge a) (charge idle)) 4096) (= (charge a) (charge b)))""",
            *("#t", "170", "#t", "#t"),
        )

    def test_nothing_that_is_shared_can_be_changed(self):
        self.library(
            "data",
            "items text table f",
            """(define items '(1 2)) (define text "ab") (define table '#(1 #u8(2)))
               (define (f) 1)""",
        )
        self.host(
            """(define a (tenant '(data)))
               (define (refused? form) (string? (try (sandbox-eval a form))))
               (show (map refused? '((set-car! items 0) (string-set! text 0 #\\x)
                                     (vector-set! table 0 0) (share f)
                                     (bytevector-u8-set! (vector-ref table 1) 0 0))))
               (show (sandbox-eval a '(isolate-message? f)))
               (sandbox-eval a '(begin (set! f 2) (define items 3)))
               (show (sandbox-eval (tenant '(data)) '(list items text table (f))))""",
            *("(#t #t #t #t #t)", "#f", '((1 2) "ab" #(1 #u8(2)) 1)'),
        )

    def test_each_sandbox_has_its_own_state(self):
        self.library(
            "state",
            "count next! twice reset! bag depth later p q",
            COUNTER
            + """(define bag (list 0)) (define depth (make-parameter 0))
                 (define later (delay (next!))) (define-values (p q) (values (vector 1) 2))""",
            "(scheme lazy)",
        )
        self.host(
            """(define a (tenant '(state))) (define b (tenant '(state)))
               (show (sandbox-eval a '(begin (reset! 10) (set-car! bag 1) (depth 5) (force later)
                                             (vector-set! p 0 9) (list (next!) count (depth)))))
               (show (sandbox-eval b '(let ((n (force later))) (list n count bag (depth) p q))))
               (show (same? 'twice a b) (same? 'next! a b))""",
            *("(12 12 5)", "(1 1 (0) 0 #(1) 2)", "#t", "#f"),
        )

    def test_procedures_that_use_state_share_their_code(self):
        self.library("big", names(300), COUNTER + procedures(300, "(* x (next!))"))
        self.host(
            """(define idle (charge (tenant '(scheme base))))
               (define private (tenant '(big) 'allow-write "lib"))
               (show (< (* 3 (- (charge (tenant '(big))) idle)) (- (charge private) idle)))""",
            "#t",
        )

    def test_a_long_library_is_one_whole(self):
        chain = "".join(f"(define (g{i} x) (g{i + 1} (twice (- x {i}))))" for i in range(300))
        steps = "".join(f"(set! count (+ (g299 count) {i}))" for i in range(70))
        body = COUNTER + chain + "(define (g300 x) (modulo x 1009)) (define (last) g300)" + steps
        self.library("long", "count g0 g300 last", body)
        self.host(
            """(import (long))
               (define (facts) '(list count (g0 7) (eq? (last) g300)))
               (show (equal? (sandbox-eval (tenant '(long)) (facts)) (list count (g0 7) #t))
                     (shares? '(long) 'g0))""",
            *("#t", "#t"),
        )

    def test_the_body_runs_for_each_importer_and_in_order(self):
        self.library("inner", "", '(display "inner ")')
        self.library("outer", "f", '(display "outer") (define (f) 1)', "(inner)")
        self.host(
            """(define a (tenant '(outer))) (define b (tenant '(outer)))
               (sandbox-eval b '(import (inner) (outer)))
               (show (sandbox-output a) (sandbox-output b) (same? 'f a b))""",
            *('"inner outer"', '"inner outer"', "#t"),
        )

    def test_libraries_over_one_with_state_use_the_same_instance(self):
        self.library("pure", "add", "(define (add a b) (+ a b))")
        self.library("counter", "count next! reset!", COUNTER, "(pure)")
        self.library(
            "left",
            "left clear! bump id (rename reset! restart!)",
            """(define (left) (add (next!) 100)) (define (clear!) (reset! 0)) (define (id x) x)
               (define-syntax bump (syntax-rules () ((_) (begin (next!) count))))""",
            "(counter) (pure)",
        )
        self.library("right", "right", "(define (right) count)", "(only (counter) count)")
        self.host(
            """(define a (tenant '(left))) (define b (tenant '(right)))
               (sandbox-eval a '(import (right))) (sandbox-eval b '(import (left)))
               (show (sandbox-eval a '(map (lambda (f) (f)) (list left (lambda () (bump)) right))))
               (show (sandbox-eval b '(right)) (same? 'id a b))
               (show (sandbox-eval a '(begin (clear!) (right))))
               (show (sandbox-eval b '(begin (restart! 7) (right))))""",
            *("(101 2 2)", "0", "#t", "0", "7"),
        )

    def test_macros_that_define_macros_and_hidden_variables(self):
        self.library(
            "maker",
            "define-tally",
            """(define total 0)
               (define-syntax define-tally
                 (syntax-rules ()
                   ((_ name) (begin (define hidden 0)
                                    (define-syntax name
                                      (syntax-rules (else)
                                        ((_ else) (list hidden total))
                                        ((_) (begin (set! hidden (+ hidden 1))
                                                    (set! total (+ total 10))))))))))""",
        )
        self.library("made", "one id", "(define-tally one) (define (id x) x)", "(maker)")
        self.host(
            """(define a (tenant '(made))) (define b (tenant '(made)))
               (sandbox-eval a '(import (maker)))
               (sandbox-eval a '(define-tally two))
               (show (sandbox-eval a '(begin (one) (one) (two) (list (one else) (two else))))
                     (sandbox-eval b '(one else)) (same? 'id a b))""",
            *("((2 30) (1 30))", "(0 0)", "#t"),
        )

    def test_a_macro_may_assign_a_variable_in_any_way(self):
        self.library(
            "sly",
            "inside local literal made all id",
            """(define a 0) (define b 0) (define c 0) (define d 0)
               (define (all) (list a b c d)) (define (id x) x)
               (define-syntax inside (syntax-rules () ((_ m) (id (m (a))))))
               (define-syntax local
                 (syntax-rules ()
                   ((_) (let-syntax ((m (syntax-rules () ((_ x) (set! x 2))))) (m b)))))
               (define-syntax literal (syntax-rules (c) ((_ c) (set! c 3)) ((_) (set! c 3))))
               (define-syntax made
                 (syntax-rules () ((_ rules) (let () (define-syntax m rules) (m d)))))""",
        )
        self.host(
            """(define a (tenant '(sly))) (define b (tenant '(sly)))
               (sandbox-eval a '(define-syntax wreck (syntax-rules () ((_ (x)) (set! x 1)))))
               (sandbox-eval a '(begin (inside wreck) (local) (literal)
                                       (made (syntax-rules () ((_ x) (set! x 4))))))
               (show (sandbox-eval a '(all)) (sandbox-eval b '(all)) (same? 'id a b))""",
            *("(1 2 3 4)", "(0 0 0 0)", "#t"),
        )

    def test_an_environment_keeps_the_state_of_whoever_made_it(self):
        self.library("counter", "count next! reset!", COUNTER)
        self.host(
            """(define a (tenant '(counter))) (define b (tenant '(counter)))
               (sandbox-define! b 'theirs (sandbox-eval a '(environment '(counter))))
               (sandbox-eval b '(eval '(reset! 5) theirs))
               (show (sandbox-eval a 'count) (sandbox-eval b 'count))""",
            *("5", "0"),
        )

    def test_guests_share_record_types_with_each_other_but_not_with_the_host(self):
        self.library(
            "point",
            "make-point point? x set-x! origin",
            """(define-record-type point (make-point x) point? (x x set-x!))
               (define origin (make-point 0))""",
        )
        self.host(
            """(import (point))
               (define a (tenant '(point))) (define b (tenant '(point)))
               (define theirs (sandbox-eval a '(begin (set-x! origin 1) origin)))
               (show (sandbox-call b (sandbox-eval b 'point?) theirs) (point? theirs)
                     (sandbox-eval b '(x origin)))""",
            *("#t", "#f", "0"),
        )

    def test_a_procedural_macro_runs_for_each_importer(self):
        self.library(
            "noisy",
            "f",
            """(define-syntax one (er-macro-transformer (lambda (f r c) (display "ran") 1)))
               (define (f) (one))""",
            "(only (tally base) er-macro-transformer)",
        )
        self.library("user", "g", "(define (g) (f))", "(noisy)")
        self.host(
            """(define a (tenant '(user))) (define b (tenant '(user)))
               (show (sandbox-output a) (sandbox-output b) (sandbox-eval b '(g)))""",
            *('"ran"', '"ran"', "1"),
        )


class ChangeTest(SharingTest):
    def test_a_change_of_one_byte_is_noticed_in_any_file(self):
        self.write("lib/part.scm", "(define (part) 1)")
        self.library("base", "base", "(define (base) 1)")
        self.library(
            "top", "all", "(define (all) (list 1 (part) (base)))", "(base)", '(include "part.scm")'
        )
        self.host(
            """(define (edit path)
                 (rewrite path (string-map (lambda (c) (if (char=? c #\\1) #\\2 c))
                                           (call-with-input-file path
                                             (lambda (port) (read-string 999 port))))))
               (define (after path) (edit path) (tenant '(top)))
               (define first (tenant '(top)))
               (define all (cons first (map after '("lib/top.sld" "lib/part.scm" "lib/base.sld"))))
               (show (map (lambda (s) (sandbox-eval s '(all))) all))
               (delete-file "lib/part.scm")
               (show (string? (try (tenant '(top)))))""",
            *("((1 1 1) (2 1 1) (2 2 1) (2 2 2))", "#t"),
        )

    def test_a_sandbox_keeps_the_version_that_it_has(self):
        self.library("base", "base", "(define (base) 1)")
        self.library("top", "top", "(define (top) (base))", "(base)")
        self.host(
            """(define old (tenant '(base)))
               (rewrite "lib/base.sld"
                 "(define-library (base) (export base) (import (scheme base))
                    (begin (define (base) 2)))")
               (define new (tenant '(top)))
               (sandbox-eval old '(import (top)))
               (show (sandbox-eval old '(top)) (sandbox-eval new '(top)))""",
            *("1", "2"),
        )

    def test_cond_expand_is_answered_for_each_importer(self):
        self.library(
            "asks", "f", "(define (f) (cond-expand ((library (extra)) 'with) (else 'without)))"
        )
        self.host(
            """(define before (tenant '(asks)))
               (define own (make-sandbox))
               (sandbox-eval own '(begin (define-library (extra)) (import (asks))))
               (show (same? 'f before (tenant '(asks))))
               (rewrite "lib/extra.sld" "(define-library (extra))")
               (show (map (lambda (s) (sandbox-eval s '(f)))
                          (list before own (tenant '(asks)))))""",
            *("#t", "(without with with)"),
        )

    def test_a_library_that_nobody_uses_is_freed(self):
        self.library("big", "f0", procedures(3))
        self.host(
            """(define a (tenant '(big)))
               (define f (make-weak-box (sandbox-eval a 'f0)))
               (collect-garbage)
               (show (procedure? (weak-box-value f)))
               (sandbox-kill a)
               (collect-garbage)
               (show (weak-box-value f) (sandbox-eval (tenant '(big)) '(f0 1)))""",
            *("#t", "#f", "2"),
        )

    def test_errors_say_where_in_the_library(self):
        self.library("bad", "f", "(define n 0)\n(define (f x) (set! n 1) (car x))")
        self.write("guest.scm", "(import (scheme base) (bad)) (f 1)")
        result = self.tally("sandbox", "-I", "lib", "guest.scm")
        self.expect(result, 1, stderr=r"lib/bad.sld:4:26: car: .*\n.*\(car x\)")
        self.library("bad", "f", "(define (f) (if))")
        result = self.tally("sandbox", "-I", "lib", "guest.scm")
        self.expect(result, 1, stderr=r"lib/bad.sld:3:20: if: ")
        self.library("bad", "", "", "(bad)")
        result = self.tally("sandbox", "-I", "lib", "guest.scm")
        self.expect(result, 1, stderr="imports itself")


class NeighbourTest(SharingTest):
    def test_denials_bind_whoever_imported_first(self):
        self.library("direct", "f", "(define (f) (s:reverse '(1 2)))", "(prefix (scheme base) s:)")
        self.library("macro", "m", "(define-syntax m (syntax-rules () ((_) (reverse '(1 2)))))")
        self.library("above", "f", "", "(direct)")
        self.host(
            """(define (denied library form)
                 (let ((first (tenant library)))
                   (try (sandbox-eval (tenant library 'deny 'reverse) form))))
               (show (denied '(direct) '(f)) (denied '(macro) '(m)) (denied '(above) '(f)))
               (show (sandbox-eval (tenant '(above)) '(f)) (shares? '(above) 'f 'deny 'sort))""",
            *['"unbound variable"'] * 3,
            *("(2 1)", "#t"),
        )

    def test_an_include_from_elsewhere_needs_each_importers_grant(self):
        self.write("secret/key.scm", "(define key 42)")
        self.library("reader", "key", "", declarations='(include "../secret/key.scm")')
        self.host(
            """(define trusted (tenant '(reader) 'allow-read "secret"))
               (show (sandbox-eval trusted 'key) (try (tenant '(reader))))""",
            *("42", "denied"),
        )

    def test_a_guests_own_libraries_and_definitions_reach_no_other(self):
        self.library("base", "base", "(define (base) (car '(real)))")
        self.library("top", "top", "(define (top) (base))", "(base)")
        self.host(
            """(define a (make-sandbox))
               (sandbox-eval a '(begin (define car cdr)
                                       (define-library (base) (export base) (import (scheme base))
                                         (begin (define (base) 'fake)))
                                       (import (top))))
               (show (sandbox-eval a '(top)) (sandbox-eval (tenant '(top)) '(top)))""",
            *("fake", "real"),
        )

    def test_a_guest_pays_for_a_library_that_it_could_have_written(self):
        self.library("big", "data", f'(define data "{"x" * 200000}")')
        self.host(
            """(define writer (make-sandbox 'allow-write "lib"))
               (sandbox-eval writer '(begin (define inner (make-sandbox))
                                            (sandbox-eval inner '(import (big)))))
               (show (> (charge writer) 200000)
                     (< (charge (tenant '(big) 'allow-write "out")) 20000))""",
            *("#t", "#t"),
        )

    def test_a_guest_pays_for_what_passes_the_most_that_it_may_borrow(self):
        for name in "abc":
            self.library(name, name, f'(define {name} "{"x" * 3000000}")')
        self.host(
            """(define s (tenant '(a)))
               (sandbox-eval s '(import (b)))
               (show (< (charge s) 20000))
               (sandbox-eval s '(import (c)))
               (show (> (charge s) 3000000))""",
            *("#t", "#t"),
        )

    def test_a_guest_that_is_stopped_while_compiling_harms_no_other(self):
        self.library("big", names(400), procedures(400))
        self.host(
            """(define victim (make-sandbox))
               (define others (list (make-sandbox) (make-sandbox)))
               (define threads
                 (map (lambda (s) (thread (lambda () (try (sandbox-eval s '(import (big)))))))
                      (cons victim others)))
               (sleep 0.005)
               (sandbox-kill victim)
               (for-each thread-wait threads)
               (show (apply same? 'f1 others) (sandbox-eval (car others) '(f399 400)))""",
            *("#t", "401"),
            environment={"TALLY_STEP_CLOCK": "50"},
        )

    def test_the_first_importer_needs_no_more_memory_than_for_a_library_of_its_own(self):
        self.library("pure", "f1", procedures(600))
        self.library("state", "f1", COUNTER + procedures(600, "(* x (next!))"))
        self.host(
            """(define (fits? library bytes . keys)
                 (sandbox? (try (apply tenant library 'memory bytes keys))))
               (define (first-fits? library)
                 (let next ((bytes 1500000))
                   (if (fits? library bytes 'allow-write "lib")
                       (fits? library bytes)
                       (next (quotient (* bytes 9) 8)))))
               (show (first-fits? '(pure)) (first-fits? '(state)))""",
            *("#t", "#t"),
        )

    def test_an_endless_macro_does_not_put_a_step_limit_off_for_long(self):
        self.library("endless", "", "(define-syntax m (syntax-rules () ((_) (m)))) (m)")
        self.host(
            """(show (try (tenant '(endless) 'steps 100000 'cpu 0.2)))""",
            "step-limit",
            environment={"TALLY_STEP_CLOCK": "10"},
        )

    def test_a_guest_may_import_inside_a_call_of_another(self):
        self.library("counter", "count next! twice", COUNTER)
        self.host(
            """(define callee (make-sandbox)) (define caller (make-sandbox))
               (sandbox-define! caller 'service
                 (sandbox-wrap callee (lambda () (eval '(import (counter))) (eval '(next!)))))
               (show (sandbox-eval caller '(service)) (same? 'twice callee (tenant '(counter))))""",
            *("1", "#t"),
        )

    def test_a_limit_on_integers_binds_whoever_imported_first(self):
        self.library("wide", "n", "(define n (expt 2 4000))")
        self.host(
            """(define first (tenant '(wide)))
               (show (string? (try (tenant '(wide) 'integer-bits 1000))))""",
            "#t",
        )

    def test_steps_are_the_same_whoever_imported_first(self):
        self.library("counter", "count next! reset!", COUNTER)
        self.library("top", names(50), procedures(50, "(next!)"), "(counter)")
        program = """(import (scheme base) (scheme eval) (tally))
                     (define spins 0)
                     (define spinner
                       (thread (lambda () (let spin () (set! spins (+ spins 1)) (spin)))))
                     (eval '(f1 5) (environment '(scheme base) '(top)))
                     (kill-thread spinner)"""
        for text in ("(import (scheme base) (top)) (f1 5)", program):
            files = [self.write(f"s{i}.scm", text) for i in range(3)]
            result = self.tally("batch", "-I", "lib", "--jobs", "1", *files)
            reports = [json.loads(line) for line in result.stdout.splitlines()]
            self.assertEqual([report["exit_code"] for report in reports], [0] * 3)
            self.assertEqual(len({report["steps"] for report in reports}), 1, reports)
