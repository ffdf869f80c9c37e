"""The benchmark harness works. Nothing here depends on how fast anything is."""

import json
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

from harness import TALLY, CommandTest

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "bench"))

from tallybench import charts, noise, publish, results, suites, tables  # noqa: E402
from tallybench.process import Failure, execute  # noqa: E402
from tallybench.session import Runs  # noqa: E402

MACHINE = {"Hardware": "an <abacus>", "Commit": "abc", "Date": "2000-01-01"}


def sample_results():
    report = results.Report()
    report.table("Times", "Program", "Tally").add("a|b", results.summary([1, 2, 3]))
    report.chart("sample", "x < y & z", "<one>", "absent").add(
        "</svg>", results.summary([1, 2]), results.summary([])
    )
    report.target("within", 1, 2)
    report.target("beyond", 3, 2)
    report.target("too low", 1, 3, at_least=2)
    report.target("enough", 3, at_least=2)
    report.target("no peer", results.ratio(1, results.median([])), 2)
    report.quote("mean", "1.5")
    return results.Results(dict(MACHINE), False, {"speed": report})


def quotations():
    pages = ((ROOT / name).read_text(encoding="utf-8") for name in publish.SUMMARY_PAGES)
    return [found[1:] for page in pages for found in publish.QUOTATION.findall(page)]


class BenchTest(CommandTest):
    def bench(self, *arguments, tally=TALLY):
        options = ["--tally", tally, "--quick", "--no-peers", "--output", self.folder]
        command = [sys.executable, "-B", ROOT / "bench/run", *options, *arguments]
        return subprocess.run(command, capture_output=True, encoding="utf-8", timeout=280)

    def test_suites_run_and_their_results_read_back(self):
        names = ["startup", "loading", "containment", "scaling", "sandboxes", "paper", "pools"]
        names += ["messages", "stalls", "hosting", "grading", "plain", "instructions"]
        done = self.bench(*names)
        self.expect(done, 0)
        saved = json.loads((self.folder / "results.json").read_text(encoding="utf-8"))
        self.assertEqual(list(saved["suites"]), names)
        for report in saved["suites"].values():
            self.assertTrue(report["targets"])
            for name in report["charts"]:
                ElementTree.parse(self.folder / f"{name}.svg")
        for name in names[:-1]:  # instructions are not counted without the peers
            row = saved["suites"][name]["tables"][0]["rows"][0]
            self.assertTrue(any(cell["value"] for cell in row))
        for suite, figure in quotations():
            if suite in names:
                self.assertIn(figure, saved["suites"][suite]["quotations"])
        again = self.bench("--from", self.folder / "results.json")
        self.expect(again, 0)
        self.assertTrue(done.stdout.startswith(again.stdout))

    def test_a_right_answer_is_timed(self):
        script = """#!/bin/sh
            for last; do :; done
            [ $1 = --version ] || cat "${last%.scm}.out"
            """
        oracle = self.folder / self.write("oracle", script)
        oracle.chmod(0o755)
        done = self.bench("speed", "programs", "classic", "held-out", tally=oracle)
        self.expect(done, 0)
        self.assertRegex(done.stdout, r"(?s)\nclosures +\d.*\ngraphs +\d.*\nack +\d.*\nalgebra +\d")

    def test_a_wrong_answer_is_a_failure(self):
        done = self.bench("speed", tally=shutil.which("echo"))
        self.expect(done, 1, stderr="FAILED in speed: .* wrong output")

    def test_a_wrong_checksum_is_a_failure(self):
        liar = self.folder / self.write("liar", "#!/bin/sh\necho checksum 1\n")
        liar.chmod(0o755)
        done = self.bench("messages", tally=liar)
        self.expect(done, 1, stderr="(?s)life on hybrid: wrong output.*batch on .* wrong output")

    def test_wrong_command_lines(self):
        self.expect(self.bench("sped"), 2, stderr="no suite is called sped")
        self.expect(self.bench("--runs", "0"), 2, stderr="at least 1")
        self.expect(self.bench("--publish"), 2, stderr="cannot be published")
        self.expect(self.bench(tally="absent"), 1, stderr="^bench/run: .*absent")
        self.write("other.json", "[]")
        self.expect(self.bench("--from", self.folder / "other.json"), 1, stderr="not a file of")

    def test_verdicts(self):
        targets = sample_results().suites["speed"].targets
        self.assertEqual([target.met for target in targets], [True, False, False, True, None])
        self.assertEqual([target.goal for target in targets[1:4]], ["≤ 2", "2 to 3", "≥ 2"])

    def test_noise_gets_no_verdict(self):
        report = results.Report()
        for samples in ([90, 91, 92], [110, 111, 112], [95, 99, 105], [95, 101, 105], [50], []):
            report.target("time", noise.against(samples, [100, 100, 100]), 1)
        self.assertEqual(
            [tables.verdict(target) for target in report.targets],
            ["met", "MISSED", *["within the noise"] * 3, "not measured"],
        )
        self.assertEqual(report.targets[2].found, "0.990 (0.950 to 1.05)")

    def test_more_runs_narrow_the_interval(self):
        self.assertEqual(noise.estimate(range(1, 8)), (4, 1, 7))
        self.assertEqual(noise.estimate(range(1, 12)), (6, 3, 9))
        mean = noise.mean_of([noise.Estimate(2, 1, 4)] * 4)
        self.assertAlmostEqual(mean.high, 2 * 2**0.5)

    def test_start_up_is_left_out(self):
        timed, whole = execute(["sh", "-c", "echo cpu-seconds 2.5 >&2"]), execute(["true"])
        whole.cpu_seconds = 3
        self.assertEqual(Runs([timed, whole]).cpu_after(1), [2.5, 2])

    def test_chart_text_is_escaped(self):
        chart = sample_results().suites["speed"].charts["sample"]
        words = set(ElementTree.fromstring(charts.draw(chart, "a & b")).itertext())
        self.assertLessEqual({"x < y & z", "<one>", "</svg>", "a & b"}, words)
        self.assertNotIn("absent", words)

    def test_publishing_replaces_only_the_blocks_that_were_measured(self):
        blocks = (f"<!-- bench {name} -->old {name}<!-- end -->" for name in ("speed", "paper"))
        text = "<!-- bench machine --><!-- end -->" + "prose".join(blocks)
        page = self.folder / self.write(publish.TABLES_PAGE, text)
        quoting = "<!-- speed: mean -->{}<!-- end --> and <!-- paper: mean -->old<!-- end -->"
        for name in publish.SUMMARY_PAGES:
            self.write(name, quoting.format("old"))
        publish.publish(sample_results(), self.folder)
        once = page.read_text(encoding="utf-8")
        for part in ("| a\\|b | 2 ±50% |", "MISSED", "(charts/sample.svg)", "prose", "old paper"):
            self.assertIn(part, once)
        self.assertNotIn("old speed", once)
        self.assertTrue((self.folder / "docs/charts/sample.svg").exists())
        for name in publish.SUMMARY_PAGES:
            self.assertEqual((self.folder / name).read_text(), quoting.format("1.5"))
        publish.publish(sample_results(), self.folder)
        self.assertEqual(page.read_text(encoding="utf-8"), once)

    def test_a_failed_run_is_not_published(self):
        failed = sample_results()
        failed.suites["speed"].failures.append("wrong output")
        with self.assertRaisesRegex(Failure, "speed"):
            publish.publish(failed, self.folder)

    def test_the_page_has_a_block_for_every_suite(self):
        page = (ROOT / publish.TABLES_PAGE).read_text(encoding="utf-8")
        for name in ["machine", *suites.NAMES]:
            self.assertIn("new", publish.replace_block(page, name, ["new"]))

    def test_every_quotation_is_from_a_suite(self):
        quoted = {suite for suite, _ in quotations()}
        self.assertIn("held-out", quoted)
        self.assertLessEqual(quoted, set(suites.NAMES))
