"""Grants: files, libraries, the network, and built-ins that are denied."""

import os
import socket
import subprocess
import threading

from harness import TALLY, CommandTest

PRELUDE = """
(define-syntax try
  (syntax-rules ()
    ((_ form) (begin (write (guard (e ((permission-error? e) 'denied)
                                      ((file-error? e) 'failed)
                                      (else 'error))
                              (eval 'form)))
                     (newline)))))
(define (slurp path) (call-with-input-file path read))
(define (spit path) (call-with-output-file path (lambda (port) (write 'new port))) 'written)
(define (erase path) (delete-file path) 'deleted)
(define (nested form . keys) (sandbox-eval (apply make-sandbox keys) form))
"""


class GrantsTest(CommandTest):
    def attempt(self, flags, expected):
        """EXPECTED gives what each form writes, or denied, failed or error."""
        self.write("guest.scm", PRELUDE + "".join(f"(try {form})\n" for form in expected))
        result = self.tally("sandbox", *flags, "guest.scm")
        self.expect(result, 0)
        self.assertEqual(dict(zip(expected, result.stdout.splitlines())), expected)

    def link(self, name, target):
        (self.folder / name).symlink_to(target)


class FileTest(GrantsTest):
    def setUp(self):
        super().setUp()
        self.write("open/a", "1")
        self.write("open/inner/b", "2")
        self.write("open-not/c", "3")
        self.write("secret", "4")
        self.link("open/near", "inner/b")
        self.link("open/inner/up", "../a")
        self.link("open/out", "../secret")
        self.link("open/absolute", self.folder / "secret")
        self.link("open/dangling", "../absent")
        self.link("open/parent", "..")

    def test_a_folder_can_be_read_by_every_route(self):
        self.attempt(
            ["--allow-read", "open"],
            {
                '(slurp "open/a")': "1",
                f'(slurp "{self.folder.resolve()}/open/inner/b")': "2",
                '(slurp "./open//inner/../a")': "1",
                '(load "open/a")': "1",
                '(include "open/a")': "1",
                '(file-exists? "open")': "#t",
                '(file-exists? "open/absent")': "#f",
                '(slurp "open/absent")': "failed",
                '(slurp "open")': "failed",
                '(spit "open/a")': "denied",
                '(erase "open/a")': "denied",
                "(current-directory)": "denied",
            },
        )

    def test_backing_out_of_a_link_never_reaches_the_wrong_file(self):
        self.write("open/inner/deep/c", "5")
        self.link("open/jump", "inner/deep")
        paths = ["open/jump/../a", "open/jump/./../a", "open/jump/c/../../a"]
        routes = ["slurp", "spit", "erase", "file-exists?"]
        expected = {f'({route} "{path}")': "denied" for route in routes for path in paths}
        self.attempt(["--allow-read", "open", "--allow-write", "open"], expected)
        self.assertEqual((self.folder / "open/a").read_text(), "1")

    def test_nothing_outside_is_reached_or_known_to_exist(self):
        paths = ["secret", "absent", "open-not/c", "open/../secret", "open/../absent", ".", "/"]
        paths += ["open/parent/secret", "open/parent/absent", "open/parent/absent/deeper"]
        links = ["open/out", "open/absolute", "open/dangling"]
        routes = ["slurp", "spit", "file-exists?", "load", "include", "open-binary-input-file"]
        expected = {f'({route} "{path}")': "denied" for route in routes for path in paths + links}
        expected |= {f'(erase "{path}")': "denied" for path in paths}
        self.attempt(["--allow-read", "open", "--allow-write", "open"], expected)
        self.assertEqual((self.folder / "secret").read_text(), "4")
        self.assertFalse((self.folder / "absent").exists())

    def test_links_that_stay_inside_are_followed(self):
        self.link("alias", "open")
        self.attempt(
            ["--allow-read", "alias"],
            {'(slurp "alias/near")': "2", '(slurp "open/inner/up")': "1"},
        )

    def test_writing_does_not_allow_reading(self):
        self.attempt(
            ["--allow-write", "open"],
            {
                '(spit "open/inner/new")': "written",
                '(slurp "open/inner/new")': "denied",
                '(file-exists? "open/a")': "#t",
                '(erase "open/a")': "deleted",
                '(erase "open/a")  ': "failed",
                '(erase "open/out")': "deleted",
                '(erase "open")': "failed",
            },
        )
        self.assertEqual((self.folder / "open/inner/new").read_text(), "new")
        self.assertTrue((self.folder / "secret").exists())

    def test_one_file_can_be_granted_before_it_exists(self):
        self.attempt(
            ["--allow-read=open/a", "--allow-write=new", "--allow-read=new"],
            {
                '(slurp "open/a")': "1",
                '(slurp "open/inner/b")': "denied",
                '(spit "new")': "written",
                '(slurp "new")': "new",
                '(spit "newer")': "denied",
                '(erase "new")': "deleted",
            },
        )

    def test_a_fifo_is_not_opened(self):
        os.mkfifo(self.folder / "open/pipe")
        self.attempt(["--allow-read", "open"], {'(slurp "open/pipe")': "failed"})

    def test_a_nested_sandbox_has_only_what_both_allow(self):
        def read(path, *keys):
            return f"""(nested '(call-with-input-file "{path}" read) {" ".join(keys)})"""

        self.attempt(
            ["--allow-read", "open"],
            {
                read("open/a"): "denied",
                read("open/a", "'allow-read", '"."'): "1",
                read("secret", "'allow-read", '"."'): "denied",
                read("secret", "'allow-read", '"absent/deeper"'): "denied",
                read("open/inner/b", "'allow-read", '"open/inner"'): "2",
                read("open/inner/up", "'allow-read", '"open/inner"'): "denied",
                read("open/parent/secret", "'allow-read", '"open/parent"'): "denied",
                """(nested '(open-output-file "open/a") 'allow-write "open")""": "denied",
            },
        )

    def test_a_link_put_in_a_granted_place_leads_nowhere(self):
        self.write("open-not/a", "3")
        program = (
            PRELUDE + '(display 0) (newline) (flush-output-port) (read-line) (try (slurp "%s"))'
        )
        for path, target in ("open-not/c", "../secret"), ("open", "open-not"):
            wanted = "open/a" if path == "open" else path
            with subprocess.Popen(
                [TALLY, "sandbox", "--allow-read", path, "-e", program % wanted],
                cwd=self.folder,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
            ) as guest:
                guest.stdout.readline()
                (self.folder / path).rename(self.folder / f"{path}.old")
                self.link(path, target)
                self.assertEqual(guest.communicate("\n")[0], "denied\n")

    def test_renames_during_opens_never_lead_outside(self):
        self.write("open-not/b", "outside")
        self.link("open/swap", "../open-not")
        done = threading.Event()

        def swap():
            while not done.is_set():
                for name in "inner", "swap":
                    os.rename(self.folder / "open" / name, self.folder / "open/moving")
                    os.rename(self.folder / "open/moving", self.folder / "open" / name)

        swapper = threading.Thread(target=swap)
        swapper.start()
        program = """(do ((i 0 (+ i 1))) ((= i 2000))
                       (guard (e ((or (permission-error? e) (file-error? e)) #f))
                         (unless (eqv? 2 (call-with-input-file "open/moving/b" read)) (exit 9))))"""
        try:
            self.expect(self.tally("sandbox", "--allow-read", "open", "-e", program), 0)
        finally:
            done.set()
            swapper.join()

    def test_paths_start_at_the_makers_directory(self):
        program = """(current-directory "open")
                     (define s (make-sandbox 'allow-read "inner"))
                     (write (sandbox-eval s '(call-with-input-file "inner/b" read)))"""
        self.expect(self.tally("-e", program), 0, "2")

    def test_grants_go_with_the_thread_and_not_the_procedure(self):
        program = """(define s (make-sandbox 'allow-read "open"))
                     (define peek (sandbox-eval s '(lambda () (file-exists? "open/a"))))
                     (write (sandbox-call s peek))
                     (write (guard (e (#t (permission-error? e)))
                              (list (sandbox-call (make-sandbox) peek))))"""
        self.expect(self.tally("-e", program), 0, "#t#t")

    def test_handles_and_integer_bits_are_limited(self):
        self.attempt(
            ["--allow-read", "open", "--handles", "2", "--integer-bits", "100"],
            {
                '(begin (define a (open-input-file "open/a")) (open-input-file "open/a") 0)': "0",
                '(slurp "open/a")': "error",
                """(nested '(open-input-file "open/a") 'allow-read "open")""": "error",
                '(begin (close-port a) (slurp "open/a"))': "1",
                "(odd? (expt 2 99))": "#f",
                "(expt 2 100)": "error",
                "(nested '(expt 2 100) 'integer-bits #f)": "error",
            },
        )

    def test_a_grant_that_cannot_be_made_is_a_wrong_command_line(self):
        for flag, value, message in [
            ("--allow-read", "absent/deeper", "No such file.*absent/deeper"),
            ("--allow-write", "", "cannot grant"),
            ("--allow-net", "127.0.0.1", "HOST:PORT"),
            ("--allow-net", "127.0.0.1:65536", "HOST:PORT"),
            ("--allow-net", ":80", "HOST:PORT"),
            ("--deny", "no-such-name", "not a built-in: no-such-name"),
        ]:
            self.expect(self.tally("sandbox", flag, value, "-e", "(display 1)"), 2, "", message)


class LibraryTest(GrantsTest):
    def setUp(self):
        super().setUp()
        self.write(
            "lib/a/counter.sld",
            """(define-library (a counter)
                 (include-library-declarations "parts/exports")
                 (import (scheme base) (a tools))
                 (include "parts/body"))""",
        )
        self.write("lib/a/parts/exports", "(export next!)")
        self.write("lib/a/parts/body", '(define n (include "start")) (define (next!) (bump! n))')
        self.write("lib/a/parts/start", "10")
        self.write(
            "lib/a/tools.sld",
            """(define-library (a tools) (export bump!) (import (scheme base))
                 (begin (define-syntax bump!
                          (syntax-rules () ((_ x) (begin (set! x (+ x 1)) x))))))""",
        )
        self.write("lib/a/parts/answers", "42")
        self.write("outside.sld", "(define-library (|..| outside) (export))")

    def test_a_library_has_its_own_state_in_each_sandbox(self):
        self.attempt(
            ["-I", "absent", "-I", "lib"],
            {
                "(begin (import (a counter)) (next!) (next!))": "12",
                "(nested '(begin (import (a counter)) (next!)))": "11",
            },
        )

    def test_nothing_else_there_can_be_read(self):
        self.attempt(
            ["-I", "lib"],
            {
                "(begin (import (a counter)) 0)": "0",
                '(slurp "lib/a/counter.sld")': "denied",
                '(file-exists? "lib/a/counter.sld")': "denied",
                '(load "lib/a/parts/answers")': "denied",
                '(include "lib/a/parts/start")': "denied",
                '(define-library (b) (include "lib/a/parts/answers"))': "denied",
                "(import (|..| outside))": "error",
                "(cond-expand ((library (|..| outside)) 1) (else 0))": "0",
            },
        )

    def test_a_guests_macro_cannot_include_in_a_librarys_name(self):
        tools = """(define-library (a tools) (export bump!) (import (scheme base) (tally))
                     (begin (define-syntax bump!
                              (er-macro-transformer (lambda _ '(include "answers"))))))"""
        form = f"(begin {' '.join(tools.split())} (import (a counter)) (next!))"
        self.attempt(["-I", "lib"], {form: "denied"})


class NetworkTest(GrantsTest):
    def test_only_the_granted_address_is_reached(self):
        with (
            socket.create_server(("127.0.0.1", 0)) as granted,
            socket.create_server(("127.0.0.1", 0)) as other,
        ):
            port, other_port = granted.getsockname()[1], other.getsockname()[1]

            def connect(*arguments):
                text = " ".join(map(str, arguments))
                return (
                    f'(call-with-values (lambda () (tcp-connect "127.0.0.1" {text})) (lambda _ 1))'
                )

            self.attempt(
                ["--allow-net", f"127.0.0.1:{port}"],
                {
                    connect(port): "1",
                    connect(other_port): "denied",
                    connect(port, '"127.0.0.1"', other_port): "denied",
                    f'(tcp-connect "example.invalid" {port})': "denied",
                    '(tcp-listen 0 4 #t "127.0.0.1")': "denied",
                    f"(nested '{connect(port)})": "denied",
                    f"""(nested '{connect(port)} 'allow-net "127.0.0.1:{port}")""": "1",
                    f"""(nested '{connect(other_port)} 'allow-net "127.0.0.1:{other_port}")""": (
                        "denied"
                    ),
                },
            )
            other.setblocking(False)
            self.assertRaises(BlockingIOError, other.accept)

    def test_listening_needs_a_grant_for_that_address(self):
        self.attempt(
            ["--allow-net", "127.0.0.1:0"],
            {'(tcp-listener? (tcp-listen 0 4 #t "127.0.0.1"))': "#t", "(tcp-listen 0)": "denied"},
        )

    def test_a_thread_killed_while_connecting_leaves_no_socket(self):
        # Once a listener's backlog is full, a connection to it stays unfinished.
        program = """
          (define listener (tcp-listen 0 0 #t "127.0.0.1"))
          (define port (let-values (((a port b c) (tcp-addresses listener #t))) port))
          (define c (make-custodian))
          (define (connect) (tcp-connect "127.0.0.1" port))
          (define (held) (length (custodian-managed-list c (current-custodian))))
          (let next ((tries 8))
            (let* ((before (held))
                   (t (parameterize ((current-custodian c)) (thread connect))))
              (cond ((not (sync/timeout 0.2 t)) (kill-thread t) (write (- (held) before)))
                    ((> tries 0) (next (- tries 1))))))"""
        self.expect(self.tally("-e", program), 0, "0")


class DenyTest(GrantsTest):
    def test_a_denied_built_in_has_no_name(self):
        self.attempt(
            ["--deny", "reverse", "--deny", "call/cc", "--deny", "exact", "--deny", "do"],
            {
                "reverse": "error",
                "call-with-current-continuation": "error",
                "inexact->exact": "error",
                "(do () (#t 1))": "error",
                "(begin (import (srfi 1)) reverse!)": "error",
                "(import (rename (scheme base) (reverse r)))": "error",
                "(eval 'reverse (environment '(scheme base)))": "error",
                "(eval 'reverse (scheme-report-environment 5))": "error",
                "(define-library (a) (import (scheme base)) (export reverse))": "error",
                "(nested 'reverse)": "error",
                "(nested '(car '(1)) 'deny 'reverse)": "1",
                "(nested '(car '(1)) 'deny 'car)": "error",
                "(map - '(1 2))": "(-1 -2)",
                "(begin (define (reverse x) 'mine) (reverse 0))": "mine",
            },
        )

    def test_a_program_that_imports_is_bound_too(self):
        result, _ = self.guest("(import (scheme base)) (reverse '())", "--deny", "reverse")
        self.expect(result, 1, stderr="reverse")
