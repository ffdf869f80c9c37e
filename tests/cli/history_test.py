"""The REPL's history file, under readline's own settings."""

from terminal import INTERRUPT, UP, TerminalTest

PAGE_UP, PAGE_DOWN = "\x1b[5~", "\x1b[6~"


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

    def test_a_search_survives_any_key(self):
        for keys in [
            ["\x12", "\x18", "e"],
            ["\x12", "+", "\x18", "z"],
            ["a", UP, "\x1bn", "\x7f", "\x1b>", UP],
            ["\x1b<", "a", PAGE_DOWN, "\x1b<", "\r", "z", UP, "\x1b<", "\x1br"],
            ["a", UP, "\x1bp", "\x07", "\x1b>", UP],
        ]:
            self.start_with_history(500, 3)
            for key in [*keys, INTERRUPT]:
                self.type(key)
                while self.receive(0.05):
                    pass
            self.enter("(* 6 7)", "42\n")

    def test_a_search_by_prefix_skips_other_entries(self):
        self.write(".tally_history", "(* 2 3)\n(+ 1 1)\n(* 4 5)\n(+ 2 2)\n")
        keys = '"\\e[5~": history-search-backward\n"\\e[6~": history-search-forward\n'
        self.start(INPUTRC=str(self.folder / self.write("inputrc", keys)))
        self.enter(f"(*{PAGE_UP * 3}", "6\n")
        self.enter(f"(+{PAGE_UP * 2}{PAGE_DOWN}", "4\n")
