"""What the command and the REPL say of isolates."""

from harness import CommandTest

WORKER = """(define (wait channel) (isolate-channel-get channel))
(define (spin channel) (isolate-channel-put channel 1) (let next () (next)))
(define (fail channel) (+ 1 (car channel)))
"""


class IsolateTest(CommandTest):
    def setUp(self):
        super().setUp()
        self.write("worker.scm", WORKER)

    def run_program(self, text):
        return self.tally(self.write("main.scm", text))

    def test_a_backtrace_goes_from_the_isolate_to_its_waiter(self):
        result = self.run_program("""(display (isolate-wait (make-isolate "worker.scm" 'fail)))""")
        self.expect(
            result, 1, "", r"(?s)^worker.scm:3:\d+: car: .*in fail .*in an isolate\n.*main.scm:1"
        )

    def test_a_failure_passes_down_a_pipeline(self):
        program = """(define (start ending)
                       (let-values (((near far) (make-isolate-channel))
                                    ((custodian) (make-custodian)))
                         (custodian-limit-steps custodian 10000000)
                         (parameterize ((current-custodian custodian))
                           (make-isolate `(begin (define kept #f)
                                                 (define (main channel out)
                                                   (set! kept out)
                                                   (isolate-channel-put out 1)
                                                   ,ending))
                                         'main far))
                         near))
                     (define near (start '{}))
                     (write (isolate-channel-get near))
                     (write (isolate-channel-get near))"""
        for ending in "(car 1)", "(let spin () (spin))":
            self.expect(self.run_program(program.format(ending)), 1, "1", "an isolate failed")
        for ending in "0", "(begin (isolate-channel-close out) (car 1))":
            self.expect(self.run_program(program.format(ending)), 0, "1#<eof>")

    def test_a_deadlock_may_span_isolates(self):
        result = self.run_program("""(isolate-wait (make-isolate "worker.scm" 'wait))""")
        self.expect(result, 1, "", "deadlock: .* wake one\n")

    def test_a_deadlock_tells_of_a_failure_that_nobody_has_heard(self):
        start = """(define worker (make-isolate "worker.scm" 'fail))"""
        result = self.run_program(start + "(thread-receive)")
        self.expect(result, 1, "", "deadlock: .* an isolate has failed")
        result = self.run_program(start + "(guard (e (#t 0)) (sync worker)) (thread-receive)")
        self.expect(result, 1, "", "deadlock: .* wake one\n")

    def test_ps_counts_an_isolate_as_a_thread(self):
        entries = """(define c (make-custodian))
            (sync (parameterize ((current-custodian c)) (make-isolate "worker.scm" 'spin)))
            ,ps
            """
        self.assertRegex(self.tally(feed=entries).stdout, r"custodian .* 1 running")
