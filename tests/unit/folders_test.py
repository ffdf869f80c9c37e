"""Each folder of src/ includes only from those above it in the architecture page's table."""

import re
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SOURCE = ROOT / "src"
FOLDERS = re.findall(r"^\| `src/(\S+)/` \|", (ROOT / "docs/architecture.md").read_text(), re.M)
SHARED_STATE = {"account/accounts.h", "account/remote.h"}


def includes():
    for path in sorted(SOURCE.rglob("*.[ch]")):
        for header in re.findall(r'^#include "(.+/.+)"', path.read_text(), re.M):
            is_shared = header in SHARED_STATE and SOURCE / "account" in path.parents
            if (SOURCE / header).exists() and not is_shared:
                yield path.relative_to(SOURCE), Path(header)


def rank(path):
    """The row of the innermost listed folder that holds PATH."""
    return next(FOLDERS.index(str(folder)) for folder in path.parents if str(folder) in FOLDERS)


class FoldersTest(unittest.TestCase):
    def test_the_table_lists_every_folder(self):
        folders = {path.name for path in SOURCE.iterdir() if path.is_dir()}
        self.assertEqual(folders, {folder.split("/")[0] for folder in FOLDERS})

    def test_includes_go_one_way(self):
        found = list(includes())
        self.assertTrue(found)
        upward = [f"{path} includes {it}" for path, it in found if rank(it) > rank(path)]
        self.assertEqual(upward, [])
