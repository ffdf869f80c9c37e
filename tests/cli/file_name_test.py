"""A name that is not UTF-8 opens its file, or is refused with the cause."""

import os

from harness import CommandTest

FOLDER = os.fsdecode(b"caf\xe9")


class FileNameTest(CommandTest):
    def test_a_program_runs_from_such_a_folder(self):
        program = self.write(f"{FOLDER}/a.scm", '(display 1) (include "b.scm")')
        self.write(f"{FOLDER}/b.scm", "")
        self.expect(self.tally(program), 1, "1", "include: .*bytes that are not UTF-8")

    def test_what_would_become_another_string_is_refused(self):
        cause = "is not UTF-8: it has the byte 0xE9 after 'caf'"
        for arguments in [
            ["-e", "(display 1)", "fine", FOLDER],
            ["sandbox", "-e", "(display 1)", FOLDER],
            ["-I", FOLDER, "-e", "(display 1)"],
        ]:
            self.expect(self.tally(*arguments), 2, "", cause)

    def test_relative_paths_work_inside_such_a_folder(self):
        self.write(f"{FOLDER}/data", "7")
        self.folder /= FOLDER
        program = '(display (call-with-input-file "data" read)) (current-directory)'
        self.expect(self.tally("-e", program), 1, "7", "full name is not UTF-8")
