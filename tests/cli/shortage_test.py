"""Who loses in a shortage of memory, when programs run while the collector is choosing."""

from harness import STEP_CLOCK, CommandTest

# Ends the hog after more and more turns, until the collector is the first to.
SWEEP = """
(define (end-after! turns hog)
  (do ((i 0 (+ i 1))) ((or (= i turns) (custodian-shut-down? hog))) (sleep 0))
  (let ((late? (custodian-shut-down? hog)))
    (custodian-shutdown-all hog)
    (collect-garbage)
    late?))
(define (sweep make-parent start-hog)
  (let next ((turns 1))
    (let* ((parent (make-parent))
           (hog (make-custodian parent))
           (modest (make-custodian parent))
           (kept (list (make-custodian-box modest (iota 10000)) (start-hog hog)))
           (late? (end-after! turns hog)))
      (when (custodian-shut-down? modest)
        (error "the wrong one was stopped" turns kept))
      (custodian-shutdown-all modest)
      (if late? (display (> turns 10)) (next (+ turns 1 (quotient turns 4)))))))
"""


class ShortageTest(CommandTest):
    def run_sliced(self, program, work, *options):
        environment = {**STEP_CLOCK, "TALLY_GC_SLICE": str(work)}
        return self.tally(*options, self.write("host.scm", program), environment=environment)

    def test_nobody_is_evicted_for_a_tenant_that_has_ended(self):
        program = """(sweep (lambda ()
                              (let ((pool (make-custodian)))
                                (custodian-pool-memory pool 500000)
                                pool))
                            (lambda (hog)
                              (let ((box (make-custodian-box hog (iota 25000))))
                                (thread collect-garbage)
                                box)))"""
        self.expect(self.run_sliced(SWEEP + program, 2000), 0, "#t")

    def test_nobody_is_stopped_at_the_heap_limit_for_a_custodian_that_has_ended(self):
        program = """(define (grow kept) (grow (cons (make-vector 50000) kept)))
                     (sweep current-custodian
                            (lambda (hog)
                              (parameterize ((current-custodian hog))
                                (thread (lambda () (grow '()))))))"""
        self.expect(self.run_sliced(SWEEP + program, 2000, "--heap-limit", "8M"), 0, "#t")

    def test_a_tenant_answers_for_its_empty_custodians_and_its_exports(self):
        for hoard in ("(make-custodian (make-custodian (make-custodian)))", "(export (iota 200))"):
            program = f"""
              (define pool (make-custodian))
              (custodian-pool-memory pool 1000000)
              (define (tenant) (parameterize ((current-custodian pool)) (make-sandbox)))
              (define modest (tenant))
              (define hog (tenant))
              (sandbox-eval modest '(define kept (iota 22000)))
              (guard (e (#t (write 'evicted)))
                (sandbox-eval hog '(let* ((inner (make-sandbox))
                                          (export (lambda (x) (sandbox-wrap inner (lambda () x)))))
                                     (let grow ((kept '())) (grow (cons {hoard} kept))))))
              (write (sandbox-alive? modest))"""
            with self.subTest(hoard=hoard):
                self.expect(self.run_sliced(program, 2000), 0, "evicted#t")
