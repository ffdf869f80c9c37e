"""Random programs give the same results however they are compiled and collected."""

from pathlib import Path

from harness import CommandTest

GENERATOR = str(Path(__file__).parent / "programs" / "random-programs.scm")


class RandomPrograms(CommandTest):
    def results(self, count, *mode, **environment):
        result = self.tally(GENERATOR, "1", str(count), *mode, environment=environment)
        self.expect(result, 0)
        lines = result.stdout.splitlines()
        self.assertEqual(len(lines), count)
        return lines

    def test_optimisation_changes_no_result(self):
        optimised = self.results(250)
        self.assertGreater(len({line.split(" ", 1)[1] for line in optimised}), 100)
        self.assertEqual(optimised, self.results(250, TALLY_OPTIMISE="0"))

    def test_collections_change_no_result(self):
        self.assertEqual(self.results(20), self.results(20, TALLY_GC_STRESS="101"))

    def test_repaired_code_does_what_code_that_assumes_nothing_does(self):
        optimised = self.results(400, "redefining")
        self.assertGreater(len({line.split(" ", 1)[1] for line in optimised}), 200)
        self.assertEqual(optimised, self.results(400, "redefining", TALLY_OPTIMISE="0"))
        self.assertEqual(optimised[:8], self.results(8, "redefining", TALLY_GC_STRESS="211"))
