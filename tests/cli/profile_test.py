"""--profile FILE and ,profile. Time is counted in steps, so a sample is 20,000 of them."""

import json
import re
from collections import Counter

from harness import HOARD, STEP_CLOCK, CommandTest

WORK = """
(define (count n) (if (> n 0) (count (- n 1))))
(define (light) (count 1000000) (flush-output-port))
(define (heavy) (count 3000000) (flush-output-port))
(define (main) (light) (heavy) (flush-output-port))
"""


class ProfileTest(CommandTest):
    def stacks(self):
        stacks = Counter()
        for line in (self.folder / "out.folded").read_text(encoding="utf-8").splitlines():
            stack, count = re.fullmatch(r"([^;]+(?:;[^;]+)+) (\d+)", line).groups()
            self.assertNotIn(stack, stacks)
            stacks[stack] = int(count)
        return stacks

    def profile(self, *arguments, status=0):
        result = self.tally(
            *arguments[:-1], "--profile=out.folded", arguments[-1], environment=STEP_CLOCK
        )
        self.expect(result, status)
        return self.stacks()

    def within(self, stacks, pattern):
        return sum(count for stack, count in stacks.items() if re.search(pattern, stack))

    def test_counts_go_by_time_and_are_rooted_at_the_sandboxs_name(self):
        self.write("guest.scm", WORK + "(main)")
        stacks = self.profile("sandbox", "--name=a tenant", "guest.scm")
        self.assertEqual(self.within(stacks, "^a tenant;"), sum(stacks.values()))
        self.assertAlmostEqual(self.within(stacks, ";main;light;count$"), 50, delta=8)
        self.assertAlmostEqual(self.within(stacks, ";main;heavy;count$"), 150, delta=12)
        self.assertGreater(self.within(self.profile("guest.scm"), r"^\[host\];.*heavy;count$"), 99)

    def test_a_whole_vm_shows_each_sandbox_within_those_around_it(self):
        self.write("work.scm", WORK)
        host = """
            (define (tenant . keys)
              (let ((s (apply make-sandbox keys))) (sandbox-load s "work.scm") s))
            (sandbox-eval (tenant 'name "ann") '(light))
            (sandbox-eval (tenant) '(light))
            (sandbox-eval (tenant 'name "bob")
              '(sandbox-call (make-sandbox 'name "ann") light))
            (load "work.scm")
            (sandbox-call (tenant 'name "cat") (sandbox-export heavy))"""
        stacks = self.profile(self.write("host.scm", host))
        for start in ("ann", r"\[sandbox \d+\]", "bob;ann"):
            self.assertAlmostEqual(self.within(stacks, f"^{start};.*light;count$"), 50, delta=8)
        self.assertAlmostEqual(self.within(stacks, "^cat;heavy;count$"), 150, delta=12)

    def test_a_batch_shows_each_file(self):
        files = [self.write(name, WORK + "(light)") for name in ("a.scm", "b.scm")]
        stacks = self.profile("batch", "--jobs=2", *files)
        for name in files:
            self.assertAlmostEqual(self.within(stacks, f"^{name};.*light;count$"), 50, delta=12)

    def test_built_ins_and_the_collector_show(self):
        program = f"(define (order) (sort (iota 100000) >)) (order) {HOARD}"
        stacks = self.profile("sandbox", "--memory=32M", self.write("g.scm", program), status=124)
        self.assertGreater(self.within(stacks, ";sort$"), 0, stacks)
        self.assertGreater(stacks["g.scm;[collector]"], 0, stacks)

    def test_a_recursion_is_one_frame_and_a_deep_stack_is_cut(self):
        program = f"""{WORK}
            (define (down n) (if (= n 0) (light) (down (- n 1))) (flush-output-port))
            (define (ping n) (if (= n 0) (light) (pong (- n 1))) (flush-output-port))
            (define (pong n) (ping n) (flush-output-port))
            (down 50)
            (ping 100000)"""
        stacks = self.profile("sandbox", self.write("g.scm", program))
        self.assertGreater(self.within(stacks, r"^g.scm;(g.scm:\d+;)?down;light;count$"), 40)
        self.assertGreater(self.within(stacks, r"^g.scm;\[deeper\];.*pong;ping;light;count$"), 40)
        self.assertLess(max(stack.count(";") for stack in stacks), 110)

    def test_names_forge_no_frame_line_or_count(self):
        name = "|[collector];x 9\\n\\x1b;\\x2028;" + "\u03bb" * 5000 + "|"
        program = f"(define ({name}) ({name})) ({name})"
        self.write("g.scm", program)
        stacks = self.profile(
            "sandbox", "--steps=2000000", "--name=[host];\n 1 ", "g.scm", status=124
        )
        ((stack, _),) = stacks.most_common(1)
        self.assertRegex(stack, r"^_host\]__ 1_;(g.scm:1;)?_collector\]_x_9___\u03bb{1,40}$")

    def test_a_guest_with_endless_stacks_leaves_room_for_others(self):
        left, right = "l" * 80, "r" * 80
        self.write("work.scm", WORK)
        self.write(
            "wander.scm",
            f"""{WORK}
            (define (wander n)
              (cond ((= n 0) (count 20000)) ((= (random 2) 0) ({left} n)) (else ({right} n)))
              (flush-output-port))
            (define ({left} n) (wander (- n 1)) (flush-output-port))
            (define ({right} n) (wander (- n 1)) (flush-output-port))
            (do ((i 0 (+ i 1))) ((= i 2500)) (wander 48))""",
        )
        host = """(sandbox-load (make-sandbox 'name "hog") "wander.scm")
                  (define s (make-sandbox 'name "ann"))
                  (sandbox-load s "work.scm")
                  (sandbox-eval s '(light))"""
        stacks = self.profile(self.write("host.scm", host))
        self.assertGreater(stacks["hog;[other]"], 0)
        self.assertGreater(self.within(stacks, "^ann;.*light;count$"), 40)
        self.assertLess((self.folder / "out.folded").stat().st_size, 8 << 20)

    def test_steps_and_the_order_of_threads_do_not_change(self):
        program = """
            (define (work name)
              (do ((i 0 (+ i 1))) ((= i 40))
                (sort (iota (* 100 i)) >)
                (call/cc (lambda (k) (string->list (make-string 20000 #\\a))))
                (expt 3 (* 500 i))
                (display name)))
            (define (start name) (thread (lambda () (work name))))
            (for-each thread-wait (map start '(a b c)))"""
        plain, report = self.guest(program)
        sampled, sampled_report = self.guest(program, "--profile=out.folded")
        self.assertEqual((plain.stdout, report["steps"]), (sampled.stdout, sampled_report["steps"]))

    def test_only_a_file_of_tallys_is_replaced(self):
        self.write("guest.scm", WORK + "(main)")
        first = self.profile("sandbox", "--name=a b", "guest.scm")
        self.expect(self.tally("--profile=out.folded", "absent.scm"), 2)
        self.assertEqual(self.stacks(), first)
        self.assertNotEqual(self.profile("guest.scm"), first)
        for text in (
            "ann 90\n",
            "(f) ; version 2\n",
            "a;b 1\nmine\n",
            "a;b c 1\n",
            "a;b 1",
            "a;1\n",
        ):
            self.write("mine", text)
            self.expect(self.tally("--profile=mine", "guest.scm"), 2, "", "something other than")
            self.assertEqual((self.folder / "mine").read_text(), text)
        self.expect(self.tally("--profile=guest.scm", "guest.scm"), 2, "", "it is the program")
        self.expect(self.tally("--profile=x", "--trace=x", "guest.scm"), 2, "", "trace goes there")

    def test_a_report_follows_it_on_one_stream(self):
        self.write("guest.scm", WORK + "(main)")
        flags = ["--profile=/dev/stdout", "--report=/dev/stdout"]
        lines = self.tally(
            "sandbox", *flags, "guest.scm", environment=STEP_CLOCK
        ).stdout.splitlines()
        self.assertRegex(lines[0], "^guest.scm;")
        self.assertEqual(json.loads(lines[-1])["status"], "ok")

    def test_the_repl_profiles_an_expression(self):
        result = self.tally(feed=WORK + ",profile (begin\n (main) 7)\n", environment=STEP_CLOCK)
        self.assertRegex(result.stdout, r"^7\n; \d+ samples.*\n SELF.*\n *\d+% +\[host\] +count\n")

    def test_the_repl_profiles_one_child(self):
        self.write("work.scm", WORK + "(sleep 1) (main)")
        self.write("mine", "mine\n")
        feed = """,run --name ann work.scm &\n,run work.scm &\n,profile start 1\n,profile start
                  ,wait\n,profile stop mine\n,profile stop out.folded\n,profile stop
                  ,profile x\n"""
        result = self.tally(feed=feed, environment=STEP_CLOCK)
        self.expect(result, 1, None, "(?s)already.*something other.*no profile.*usage: ,profile")
        self.assertRegex(result.stdout, r"% +ann +count\n")
        stacks = self.stacks()
        self.assertEqual(self.within(stacks, "^ann;"), sum(stacks.values()))
