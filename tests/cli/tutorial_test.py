"""Types the tutorial's transcript into the REPL, and expects the lines that it shows."""

import re
import shutil
from pathlib import Path

from terminal import TerminalTest

DOCS = Path(__file__).resolve().parents[2] / "docs"
PROMPT = re.compile(r"(sandbox \d+)?> ")
# Sizes, times, shares, counts of objects, bars, and where a limit stopped a program.
MEASURED = re.compile(
    r"\d[\d.]* ?(?:[KM]iB|[BKMs%])(?!\w)|(?<=[a-z] )\(\d+\)$|\[[#.]+\]" r"|(?<=[m>]):\d+:\d+$"
)


def exchanges(page):
    """Each is a prompt, what is typed there, and the lines that answer it."""
    found = []
    for line in "".join(re.findall(r"(?s)```repl\n(.*?)```", page)).splitlines():
        if prompt := PROMPT.match(line):
            found.append([prompt.group(), line[prompt.end() :], []])
        elif found[-1][1].count("(") > found[-1][1].count(")"):
            found[-1][1] += "\r" + line
        else:
            found[-1][2].append(line)
    return found


def pattern_for(line):
    parts = (" +".join(map(re.escape, part.split())) for part in MEASURED.split(line))
    return "(?<=[\r\n]) *" + r" *\S+( \w+)?? *".join(parts) + "\n"


class TutorialTest(TerminalTest):
    def test_the_transcript_is_what_happens(self):
        shutil.copytree(DOCS / "examples", self.folder, dirs_exist_ok=True)
        self.start()
        steps = exchanges((DOCS / "tutorial.md").read_text(encoding="utf-8"))
        self.assertGreater(len(steps), 30)
        next_prompts = [prompt for prompt, _, _ in steps[1:]] + ["> "]
        for (_, typed, answer), next_prompt in zip(steps, next_prompts):
            self.type(typed + "\r")
            self.see(re.escape(typed.split("\r")[-1].strip()) + "[^\n]*\n")
            self.see_answer(answer, next_prompt)

    def see_answer(self, lines, prompt):
        """Nothing else may come but prompts that output erased, or what "..." stands for."""
        patterns = [None if line == "..." else pattern_for(line) for line in lines]
        may_skip = False
        for pattern in [*patterns, "(?<=[\r\n])" + prompt]:
            if pattern is not None:
                skipped = re.sub(pattern, "", "\n" + self.see(pattern))
                self.assertTrue(may_skip or not PROMPT.sub("", skipped).strip(), skipped)
            may_skip = pattern is None
