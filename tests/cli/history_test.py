"""The REPL's history file, under readline's own settings."""

from terminal import UP, TerminalTest


class HistoryTest(TerminalTest):
    def start_with_history(self, size, count):
        """Returns the entries that the file had."""
        entries = [f"(+ {n}\n\t1)\n" for n in range(count)]
        self.write(".tally_history", "".join(entries))
        self.start(INPUTRC=str(self.folder / self.write("inputrc", f"set history-size {size}\n")))
        return entries

    def test_history_is_saved_however_little_of_it_readline_keeps(self):
        for size, count, kept in [(500, 1100, 1100), (1, 1999, 1999), (500, 2000, 1000)]:
            entries = self.start_with_history(size, count)
            self.enter(UP, f"{count}\n")
            self.enter("(* 6 7)", "42\n")
            self.enter(UP, "42\n")
            saved = (self.folder / ".tally_history").read_text()
            self.assertEqual(saved, "".join(entries[-kept:]) + "(* 6 7)\n")

    def test_a_history_size_of_zero_saves_nothing(self):
        entries = self.start_with_history(0, 3)
        self.enter("(* 6 7)", "42\n")
        self.assertEqual((self.folder / ".tally_history").read_text(), "".join(entries))
