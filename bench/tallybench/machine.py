"""Describes where and on what the figures were taken."""

from __future__ import annotations

import os
import platform
import re
import shutil
import subprocess
import time
from pathlib import Path

from .session import ROOT

PEER_VERSIONS = {
    "Guile": ["guile", "--version"],
    "Chez Scheme": ["petite", "--version"],
    "Lua": ["lua5.4", "-v"],
    "LuaJIT": ["luajit", "-v"],
    "Racket": ["racket", "--version"],
    "Erlang ERTS": ["erl", "+V"],
}


def ask(*command: str) -> str:
    """What the command prints on either stream, or nothing if it is absent or fails."""
    if not shutil.which(command[0]):
        return ""
    done = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    return (done.stdout + done.stderr).strip() if done.returncode == 0 else ""


def field(path: str, pattern: str, otherwise: str) -> str:
    found = Path(path).exists() and re.search(pattern, Path(path).read_text(), re.MULTILINE)
    return found[1] if found else otherwise


def commit() -> str:
    git = ["git", "-C", str(ROOT)]
    changed = ask(
        *git, "status", "--porcelain", "--untracked-files=no", "--", ":!docs", ":!README.md"
    )
    name = ask(*git, "rev-parse", "--short", "HEAD") or "unknown"
    return f"{name}, with changes" if changed else name


def describe(tally: Path, with_peers: bool) -> dict[str, str]:
    processor = field("/proc/cpuinfo", r"^model name\s*: (.*)", platform.machine())
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / (1 << 30)
    system = field("/etc/os-release", r'^PRETTY_NAME="(.*)"', platform.system())
    peers = []
    for name, command in PEER_VERSIONS.items():
        if with_peers and (version := re.search(r"\d+(\.\d+)+", ask(*command))):
            peers.append(f"{name} {version[0]}")
    return {
        "Hardware": f"{processor}, {os.cpu_count()} cores, {memory:.0f} GiB",
        "System": f"{system}, {platform.machine()}",
        "Load at the start": f"{os.getloadavg()[0]:.1f}",
        "Version": ask(str(tally), "--version"),
        "Commit": commit(),
        "Peers": ", ".join(peers) or "none",
        "Date": time.strftime("%Y-%m-%d", time.gmtime()),
    }


def stamp(machine: dict[str, str]) -> str:
    return f"{machine['Hardware']}; commit {machine['Commit']}; {machine['Date']}"
