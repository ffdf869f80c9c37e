"""The man page and the shells' completions keep up with `tally --help`."""

import re
import shlex

from support import BUILD, ROOT, PackageTest, run

COMPLETION = ROOT / "src/packaging/completion"

BASH = """source "$1"; shift; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
_tally; printf '%s\\n' "${COMPREPLY[@]}"
"""

# Zsh completes only at a terminal, so this types at a second one, which prints each match.
ZSH = r"""
zmodload zsh/zpty
zpty shell zsh -f -i
zpty -w shell "source ./setup.zsh"
zpty -r shell text '*READY*'
zpty -w -n shell "$1"$'\t'
zpty -r shell text '*DONE*'
print -r -- $text
"""
ZSH_SETUP = r"""
fpath=(./functions $fpath)
autoload -U compinit && compinit -u -D
compadd() {
  (( ${@[(I)-[ODA]]} )) && { builtin compadd "$@"; return }
  local -a matches
  builtin compadd -O matches "$@"
  print -r -- "<<"${^matches}">>"
  builtin compadd "$@"
}
finish() { zle complete-word; print DONE }
zle -N finish && bindkey '^I' finish
print READY
"""


def flags_in(text):
    return set(re.findall(r"(?<![\w-])(?:--[a-z][a-z-]*|-[A-Za-z])\b", text))


class ManualTest(PackageTest):
    def setUp(self):
        self.flags = flags_in(run(BUILD / "tally", "--help"))
        self.assertLessEqual({"-e", "-I", "--memory", "--integer-bits"}, self.flags)
        self.write("guest.scm", "")

    def bash(self, line):
        words = shlex.split(line.replace("=", " = ")) + ([""] if line.endswith(" ") else [])
        script = COMPLETION / "tally.bash"
        return set(run("bash", "-c", BASH, "bash", script, *words, cwd=self.folder).split())

    def zsh(self, line):
        self.write("functions/_tally", (COMPLETION / "tally.zsh").read_text("utf-8"))
        self.write("setup.zsh", ZSH_SETUP)
        text = run("zsh", "-f", "-c", ZSH, "zsh", line, cwd=self.folder)
        return set(re.findall("<<(.+?)>>", text))

    def fish(self, line):
        script = "source $argv[1]; complete --do-complete $argv[2]"
        command = ["fish", "--no-config", "-c", script, COMPLETION / "tally.fish", line]
        text = run(*command, cwd=self.folder, environment={"HOME": str(self.folder)})
        return {row.split("\t")[0].split("=")[-1] for row in text.splitlines()}

    def check_shell(self, complete):
        plain, sandbox, batch = (complete(f"tally {word}-") for word in ("", "sandbox ", "batch "))
        grade = complete("tally grade -")
        self.assertEqual(self.flags - plain - sandbox - batch - grade, set())
        self.assertLessEqual({"--out", "--jobs", "--steps", "--lang"}, grade)
        self.assertNotIn("--memory", plain)
        self.assertNotIn("--test", sandbox)
        self.assertNotIn("--report", batch)
        self.assertIn("sandbox", complete("tally sa"))
        self.assertEqual(complete("tally --accounting=bl"), {"blame-child", "blame-parent"})
        self.assertIn("guest.scm", complete("tally sandbox --cpu 1s gu"))

    def test_bash(self):
        self.check_shell(self.bash)
        self.assertEqual(self.bash("tally sandbox guest.scm --mem"), set())

    def test_zsh(self):
        self.check_shell(self.zsh)

    def test_fish(self):
        self.check_shell(self.fish)

    def test_the_man_page_has_an_entry_for_every_flag(self):
        page = (ROOT / "docs/tally.1").read_text("ascii").replace("\\-", "-")
        entries = "\n".join(re.findall(r"^\.TP\n(.*)", page, re.MULTILINE))
        self.assertEqual(self.flags - flags_in(entries), set())

    def test_the_man_page_formats_without_warnings(self):
        self.assertEqual(run("sh", "-c", "groff -man -ww -z tally.1 2>&1", cwd=ROOT / "docs"), "")
