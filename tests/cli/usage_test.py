"""Flags and their values."""

from harness import HOARD, SPIN, CommandTest


class UsageTest(CommandTest):
    def test_help_and_version(self):
        self.assertIn("--integer-bits", self.tally("--help").stdout)
        self.assertIn("--integer-bits", self.tally("sandbox", "--help").stdout)
        self.assertRegex(self.tally("--version").stdout, r"^tally \d+\.\d+\.\d+\n$")

    def test_a_wrong_command_line_is_named_and_nothing_runs(self):
        program = self.write("a.scm", '(display "ran")')
        for arguments, named in [
            (["--frobnicate", program], "--frobnicate"),
            (["--memory", "1M", program], "--memory"),
            (["--accounting", "vague", program], "vague"),
            (["--heap-limit=0", program], "--heap-limit"),
            (["--heap-limit=47K", program], "--heap-limit 47K is too small"),
            (["sandbox", "--memory", "128", program], "--memory 128 is too small.*48K"),
            (["batch", "--memory=49151", program], "--memory 49151 is too small"),
            (["batch", "--pool=1K", program], "--pool 1K is too small"),
            (["--version=2"], "--version"),
            (["-e"], "-e"),
            (["-e", "1", "-e", "2"], "-e"),
            (["sandbox"], "FILE"),
            (["sandbox", "--cpu"], "--cpu"),
            (["sandbox", "--accounting", "off", program], "--memory none"),
        ]:
            with self.subTest(arguments):
                self.expect(self.tally(*arguments), 2, "", rf"^tally: .*{named}.*\nUsage: ")

    def test_wrong_amounts(self):
        program = self.write("a.scm", "1")
        for flag, values in {
            "--memory": ["", "M", "-1", "1X", "1.5", "1 M", "1e3", "0x10", "99999999999G", "nan"],
            "--cpu": ["", ".", "1h", "-2s", "1..2", "inf", "99999999999999999999"],
            "--steps": ["1.5", "1K", "-1", "18446744073709551616"],
        }.items():
            for value in values:
                with self.subTest(flag=flag, value=value):
                    self.expect(self.tally("sandbox", f"{flag}={value}", program), 2, "", flag)

    def test_sizes(self):
        for size in ["1572864", "1536K", "1536kb", "1.5M", "1.5m", "1.5MB", "1.5MiB"]:
            with self.subTest(size):
                result, _ = self.guest(HOARD, f"--memory={size}")
                self.expect(result, 124, "", "memory limit of 1.5 MiB")

    def test_a_program_starts_in_the_least_memory(self):
        program = self.write("a.scm", "(import (scheme write)) (display 1)")
        self.expect(self.tally("sandbox", "--memory=48K", program), 0, "1")
        self.expect(self.tally("--heap-limit=48K", "-e", "(display 1)"), 0, "1")

    def test_times(self):
        for time in ["0.06", ".06s", "60ms", "0.001m"]:
            with self.subTest(time):
                result, _ = self.guest(SPIN, "--cpu", time)
                self.expect(result, 124, "", "cpu limit of 0.06 s")

    def test_every_limit_may_be_none(self):
        flags = ["memory", "cpu", "time", "steps", "output", "written", "handles", "integer-bits"]
        limits = [f"--{flag}=none" for flag in flags]
        result, _ = self.guest("(display (even? (expt 2 2000000)))", "--accounting=off", *limits)
        self.expect(result, 0, "#t")

    def test_accounting_policies(self):
        for policy in ["precise", "blame-child", "blame-parent", "off"]:
            result = self.tally("--accounting", policy, "-e", "(display (accounting-policy))")
            self.expect(result, 0, policy)

    def test_library_directories(self):
        self.write(
            "lib/a/b.sld",
            "(define-library (a b) (export x) (import (scheme base)) (begin (define x 5)))",
        )
        program = self.write("main.scm", "(import (scheme write) (a b)) (display x)")
        self.expect(self.tally("-I", "none", "-I", "lib", program), 0, "5")
        self.expect(self.tally("-Ilib", program), 0, "5")
        self.expect(self.tally(program), 1, "", r"\(a b\)")

    def test_words_after_the_file_are_the_programs(self):
        program = self.write("a.scm", "(write (command-line))")
        expected = '("a.scm" "--help" "two words")'
        self.expect(self.tally(program, "--help", "two words"), 0, expected)
        self.expect(self.tally("sandbox", "--", program, "--help", "two words"), 0, expected)
        self.expect(self.tally("-e", "(write (command-line))", "x"), 0, '("-e" "x")')
