"""Builds an optimised Tally."""

import os
from pathlib import Path

from .process import Failure, execute
from .session import ROOT, progress


def is_optimised(folder: Path) -> bool:
    cache = (folder / "CMakeCache.txt").read_text().splitlines()
    return {"CMAKE_BUILD_TYPE:STRING=Release", "TALLY_SANITIZE:STRING="} <= set(cache)


def build_in(folder: Path, source: Path) -> Path:
    progress(f"building in {folder}")
    execute(["cmake", "-S", source, "-B", folder, "-DCMAKE_BUILD_TYPE=Release"])
    execute(["cmake", "--build", folder, "--target", "tally_cli", f"-j{os.cpu_count() or 1}"])
    return folder / "tally"


def build() -> Path:
    """Returns the executable. The usual folder is used unless it is set up for debugging."""
    folder = ROOT / "build"
    if (folder / "CMakeCache.txt").exists() and not is_optimised(folder):
        folder = ROOT / "build-release"
    return build_in(folder, ROOT)


def build_commit(commit: str, cache: Path) -> Path | None:
    """The same for an earlier commit, kept in CACHE. None if the repository does not have it."""
    source = cache / commit
    if (built := source / "build" / "tally").exists():
        return built
    archive = source.with_suffix(".tar")
    try:
        execute(["git", "-C", ROOT, "archive", f"--prefix={commit}/", "-o", archive, commit])
    except Failure:
        return None
    execute(["tar", "-xf", archive, "-C", cache])
    archive.unlink()
    return build_in(built.parent, source)
