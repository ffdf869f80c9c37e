"""Pools from the command line: --pool, --collector, ,ps and --trace."""

import json

from harness import HOARD, CommandTest

TENANT = """
(define pool (make-custodian))
(custodian-pool-memory pool (* 64 1024 1024))
(define tenant (make-custodian pool))
(custodian-set-share! tenant 2 1.5)
"""


class PoolTest(CommandTest):
    def batch(self, programs, *options):
        names = [self.write(f"{i}.scm", program) for i, program in enumerate(programs)]
        result = self.tally("batch", *options, *names)
        self.expect(result, 0, stderr="^$")
        return [json.loads(line) for line in result.stdout.splitlines()]

    def test_a_batch_evicts_the_job_that_holds_most(self):
        modest = "(define kept (make-bytevector 1000000)) (sleep 0.1) (display 1)"
        large = "(define kept (make-bytevector 7000000))"
        reports = self.batch([modest, HOARD, modest], "--pool=8M", "--jobs=3")
        self.assertEqual([r["limit"] for r in reports], [None, "memory", None])
        self.assertRegex(reports[1]["message"], "evicted from a pool of 8 MiB")
        reports = self.batch([large] * 3, "--pool=8M", "--jobs=1")
        self.assertEqual([r["status"] for r in reports], ["ok"] * 3)

    def test_a_pool_too_small_for_any_job_still_reports_on_each(self):
        for size in ("48K", "64K"):
            reports = self.batch([HOARD] * 4, f"--pool={size}", "--jobs=2")
            self.assertEqual([r["limit"] for r in reports], ["memory"] * 4)

    def test_wrong_options_are_refused(self):
        for arguments in (
            ["batch", "--pool=lots"],
            ["batch", "--pool=1M", "--accounting=off", "--memory=none"],
            ["sandbox", "--pool=1M"],
            ["--collector=greedy"],
        ):
            self.expect(self.tally(*arguments, "a.scm"), 2, "", "--pool|--collector")

    def test_the_adaptive_collector_collects_less_within_the_heap_limit(self):
        program = """
          (define ring (make-vector 12 #f))
          (do ((i 0 (+ i 1))) ((= i 400))
            (vector-set! ring (modulo i 12) (make-bytevector 1000000))
            (assert (< (current-memory-use) (* 160 1024 1024))))
          (display (cdr (assq 'full-collections (accounting-statistics))))"""
        frugal, adaptive = (
            int(self.tally("--heap-limit=160M", f"--collector={kind}", "-e", program).stdout)
            for kind in ("frugal", "adaptive")
        )
        self.assertLess(2 * adaptive, frugal)

    def test_ps_shows_shares_once_there_are_any(self):
        self.assertNotIn("SHARE", self.tally(feed=",ps\n").stdout)
        shown = self.tally(feed=TENANT + ",ps\n").stdout
        self.assertRegex(shown, r"CPU +SHARE AVAIL THR")
        self.assertRegex(shown, r"custodian .* 64M .* 0/1 +63(.0)?M ")
        self.assertRegex(shown, r"custodian .* 2/1.5 +63(.0)?M ")

    def test_a_trace_shows_shares_and_availability(self):
        self.expect(self.tally("--trace=trace.json", "-e", TENANT + "(collect-garbage) tenant"), 0)
        events = json.loads((self.folder / "trace.json").read_text())["traceEvents"]
        share, available = (
            [event["args"] for event in events if event.get("cat") == category][-1]
            for category in ("share", "available")
        )
        self.assertEqual(share, {"priority": 2, "weight": 1.5})
        self.assertAlmostEqual(available["bytes"] / 2**20, 63, delta=0.1)
