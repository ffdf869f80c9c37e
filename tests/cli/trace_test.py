"""--trace FILE."""

import json
import resource
import subprocess

from harness import HOARD, MIB, TALLY, CommandTest

BESIDE_A_LARGE_HOST = f"""
(define ballast (make-bytevector (* 40 1024 1024)))
(collect-garbage)
(guard (e (#t #f)) (sandbox-eval (make-sandbox 'memory (* 2 1024 1024)) '(begin {HOARD})))
"""
MANY_SHUTDOWNS = "(do ((i 0 (+ i 1))) ((= i 500)) (custodian-shutdown-all (make-custodian)))"


class TraceTest(CommandTest):
    def events(self, category):
        events = json.loads((self.folder / "trace.json").read_text())["traceEvents"]
        return [event for event in events if event.get("cat") == category]

    def test_shows_a_charge_rise_until_its_audit_and_shutdown(self):
        self.expect(self.tally("--trace", "trace.json", "-e", BESIDE_A_LARGE_HOST), 0)
        (shutdown,) = (e for e in self.events("shutdown") if e["args"]["reason"] == "memory-limit")
        guest = shutdown["args"]["custodian"]
        self.assertRegex(guest, r"^sandbox \d+$")
        self.assertEqual(shutdown["args"]["parent"], "root")
        charges = [e["args"]["charge"] for e in self.events("charge") if e["name"] == guest]
        self.assertGreater(max(charges), 2 * MIB)
        self.assertEqual(charges[-1], 0)
        audit = self.events("audit")[-1]
        self.assertEqual(audit["args"]["custodian"], guest)
        self.assertLessEqual(audit["ts"] + audit["dur"], shutdown["ts"])
        names = {event["name"] for event in self.events("collection")}
        self.assertLessEqual({"minor collection", "full collection"}, names)

    def test_shows_the_names_of_sandboxes_as_text(self):
        self.guest(HOARD, "--trace=trace.json", "--memory=1M")
        names = [event["args"]["custodian"] for event in self.events("shutdown")]
        self.assertRegex("\n".join(names), r"(?m)^sandbox \d+: guest.scm$")
        program = r"""
            (define name (string-append "a\"}\\\n\x3bb;" (make-string 1000 #\escape)))
            (define outer (make-sandbox 'name name))
            (sandbox-eval outer `(define inner (make-sandbox 'name ,name)))
            (string-set! name 0 #\b)
            (sandbox-kill outer)"""
        self.expect(self.tally("--trace=trace.json", "-e", program), 0)
        names = [event["args"]["custodian"].partition(": ")[2] for event in self.events("shutdown")]
        self.assertEqual(names.count('a"}\\\n\u03bb' + "\x1b" * 250), 2)

    def test_is_whole_however_the_program_ends(self):
        for ending, status in (("", 0), ("(car 1)", 1), ("(emergency-exit 7)", 7)):
            self.expect(self.tally("--trace=trace.json", "-e", MANY_SHUTDOWNS + ending), status)
            self.assertEqual(len(self.events("shutdown")), 500)
        result, _ = self.guest(HOARD, "--trace=trace.json", "--memory=1M", name='a"\\.scm')
        self.expect(result, 124)
        self.assertIn("memory-limit", [e["args"]["reason"] for e in self.events("shutdown")])

    def test_is_whole_after_a_kill(self):
        program = MANY_SHUTDOWNS + "(newline) (flush-output-port) (sleep 60)"
        command = [TALLY, "--trace=trace.json", "-e", program]
        with subprocess.Popen(command, cwd=self.folder, stdout=subprocess.PIPE) as process:
            process.stdout.readline()
            process.kill()
        self.assertEqual(len(self.events("shutdown")), 500)

    def test_goes_to_a_pipe(self):
        result = self.tally("--trace=/dev/stdout", "-e", "(collect-garbage)")
        self.assertIn(
            "full collection", [e["name"] for e in json.loads(result.stdout)["traceEvents"]]
        )

    def test_a_failed_write_is_reported_and_leaves_it_whole(self):
        result = subprocess.run(
            [TALLY, "--trace=trace.json", "-e", MANY_SHUTDOWNS + "(display 'done)"],
            cwd=self.folder,
            capture_output=True,
            encoding="utf-8",
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000)),
            timeout=120,
        )
        self.expect(result, 2, "done", "cannot write the trace to trace.json: File too large")
        self.assertGreater(len(self.events("shutdown")), 0)

    def test_a_wrong_path_runs_nothing(self):
        program = self.write("program.scm", "(display 1)")
        self.expect(self.tally("--trace=no/trace.json", program), 2, "", "No such file")
        self.expect(self.tally("--trace", program, program), 2, "", "it is the program")
        other = self.write("other.scm", "(display 2)")
        for inputs in ([program, other], ["--test", other, program], ["--input", other, program]):
            self.expect(self.tally("batch", "--trace", other, *inputs), 2, "", "another input")
