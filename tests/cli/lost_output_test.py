"""Output that cannot be written is an error, even if nobody closes its port."""

import json
import os
import resource
import subprocess

from harness import TALLY, CommandTest

UNCLOSED = """(write-string (make-string 3000 #\\x) (open-output-file "big"))"""
SHUT_DOWN = f"""(define c (make-custodian))
                (parameterize ((current-custodian c)) {UNCLOSED})
                (custodian-shutdown-all c)"""
CAUSE = "cannot write the output: File too large"


def isolate(body):
    return f"(make-isolate '(begin (define (main channel) {body})) 'main)"


class LostOutputTest(CommandTest):
    def limited(self, *arguments):
        """Runs tally where no file may pass 1,000 bytes."""
        return subprocess.run(
            [TALLY, *arguments],
            cwd=self.folder,
            capture_output=True,
            text=True,
            timeout=120,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)),
        )

    def test_a_batch_blames_only_the_file_that_lost_it(self):
        programs = {
            UNCLOSED: CAUSE,
            '(write 1 (open-output-file "small"))': None,
            f"{UNCLOSED} (exit)": CAUSE,
            f"{UNCLOSED} (exit 3)": CAUSE,
            f"{UNCLOSED} (sleep 0.05)": CAUSE,
            "": None,
            SHUT_DOWN: CAUSE,
            f"""(sandbox-eval (make-sandbox 'allow-write ".") '{UNCLOSED})""": CAUSE,
            "1": None,
        }
        names = [self.write(f"{i}.scm", program) for i, program in enumerate(programs)]
        self.write("test.scm", "")
        for options in ["--jobs=1"], ["--jobs=2"], ["--jobs=2", "--trace=/dev/null"]:
            result = self.limited("batch", "--allow-write=.", "--test=test.scm", *options, *names)
            reports = [json.loads(line) for line in result.stdout.splitlines()]
            for found in reports, [report["tests"][0] for report in reports]:
                self.assertEqual([report["message"] for report in found], list(programs.values()))

    def test_waiting_for_an_isolate_raises_it(self):
        for body in UNCLOSED, f"{UNCLOSED} (exit 0)", f"{UNCLOSED} (exit 3)", SHUT_DOWN:
            program = "(guard (e ((file-error? e) (display (error-object-message e))))"
            result = self.limited("-e", f"{program} (isolate-wait {isolate(body)}))")
            self.expect(result, 0, CAUSE)

    def test_an_isolates_output_that_its_maker_cannot_write(self):
        start = isolate("(display (make-string 100000))")
        program = f"""(isolate-wait (parameterize ((current-output-port (open-output-file "big")))
                                      {start}))"""
        self.expect(self.limited("-e", program), 1, stderr="File too large")

    def test_a_program_fails_for_its_sandboxes_and_custodians(self):
        guest = f"""(define s (make-sandbox 'allow-write ".")) (sandbox-eval s '{UNCLOSED})"""
        for program in guest, f"{guest} (sandbox-kill s)", SHUT_DOWN:
            self.expect(self.limited("-e", program), 1, stderr=CAUSE)
        for program in UNCLOSED, f"{UNCLOSED} (exit)", SHUT_DOWN:
            self.expect(self.limited("sandbox", "--allow-write=.", "-e", program), 1, stderr=CAUSE)

    def test_another_failure_does_not_hide_it(self):
        self.expect(self.limited("-e", f"{UNCLOSED} (exit 3)"), 1, stderr=CAUSE)
        self.expect(self.limited("-e", f"{UNCLOSED} (car 1)"), 1, stderr=f"car: .*; and {CAUSE}")
        spin = f"{UNCLOSED} (let spin () (spin))"
        result = self.limited("sandbox", "--allow-write=.", "--steps=1000000", "-e", spin)
        self.expect(result, 124, stderr=f"steps.*; and {CAUSE}")

    def test_what_a_full_fifo_does_not_take_at_a_shutdown(self):
        os.mkfifo(self.folder / "fifo")
        program = """(define in (open-input-file "fifo"))
                     (define c (make-custodian))
                     (parameterize ((current-custodian c))
                       (define out (open-output-file "fifo"))
                       (define text (make-string 2000000))
                       (sync/timeout 0.2 (thread (lambda () (write-string text out)))))
                     (custodian-shutdown-all c)"""
        self.expect(self.tally("-e", program), 1, stderr="before its reader had taken it all")
