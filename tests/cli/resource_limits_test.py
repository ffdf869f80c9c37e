"""Under any `ulimit`, a program runs or gets an error, and no signal ends it."""

import resource
import subprocess

from harness import MIB, TALLY, CommandTest

LISTEN = '(sync/timeout 0.001 (tcp-listen 0 1 #t "localhost"))'
NESTED = f"(define (f x) {'(+ 1 ' * 1990} x {')' * 1990}) (display (f 1))"
BESIDE_ISOLATES = """
    (define (idle) (make-isolate '(begin (define (main c) (isolate-channel-get c))) 'main))
    (define isolates (list (idle) (idle)))
    (sleep 0.02)
    (display (integer-length (expt 4 40000000)))"""
IN_ISOLATES = f"""
    (define (start n) (make-isolate '(begin (define (main c) {LISTEN})) 'main))
    (for-each isolate-wait (map start (iota 4)))"""
WITH_MEMORY_FULL = f"""
    (define kept '())
    (define (try thunk) (guard (e (#t #f)) (thunk)))
    (define (hoard n) (do () (#f) (set! kept (cons (make-bytevector n) kept))))
    (try (lambda () (hoard 1000000)))
    (try (lambda () (hoard 9000)))
    (try (lambda () {LISTEN}))
    (try (lambda () (gcd (expt 7 300) (expt 3 500))))
    (try (lambda () (number->string (expt 7 300000))))"""


class ResourceLimitTest(CommandTest):
    def limited(self, kind, amount, *arguments):
        return subprocess.run(
            [TALLY, *arguments],
            cwd=self.folder,
            preexec_fn=lambda: resource.setrlimit(kind, (amount, amount)),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=120,
        )

    def sweep(self, kind, amounts, program, *command):
        """The last of AMOUNTS is enough."""
        for amount in amounts:
            result = self.limited(kind, amount, *command, self.write("a.scm", program))
            self.assertIn(result.returncode, [0, 1, 124], (amount, result.stderr))
        self.expect(result, 0)

    def test_address_space(self):
        if self.limited(resource.RLIMIT_AS, 1000 * MIB, "--version").returncode != 0:
            self.skipTest("a sanitizer needs more address space")
        amounts = [n * MIB for n in [*range(16, 64, 3), *range(64, 260, 24), 2000]]
        self.sweep(resource.RLIMIT_AS, amounts, LISTEN, "sandbox", "--allow-net=localhost:0")
        for program in [BESIDE_ISOLATES, IN_ISOLATES]:
            self.sweep(resource.RLIMIT_AS, amounts, program)
        self.sweep(resource.RLIMIT_AS, amounts[:-4], WITH_MEMORY_FULL)

    def test_descriptors(self):
        self.sweep(resource.RLIMIT_NOFILE, range(5, 20), LISTEN)
        self.sweep(resource.RLIMIT_NOFILE, range(5, 64), IN_ISOLATES)

    def test_the_stack(self):
        for kibibytes in [128, 256]:
            result = self.limited(resource.RLIMIT_STACK, kibibytes << 10, self.write("a", NESTED))
            self.expect(result, 0, "1991")
