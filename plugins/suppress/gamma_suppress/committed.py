"""Asks git whether it could restore a file."""

import os
import shutil
import subprocess
from pathlib import Path


def is_committed(path: Path) -> bool:
    """Compares content, since `git status` says nothing of ignored or assumed-unchanged files."""
    if not shutil.which("git"):
        return False
    blob = _git(path.parent, "rev-parse", "--verify", "--quiet", f"HEAD:./{path.name}")
    ways = ((), ("--no-filters",))
    hashes = (_git(path.parent, "hash-object", *how, "--", path.name) for how in ways)
    return bool(blob) and blob in hashes


def _git(folder: Path, *args: str) -> bytes:
    """What it prints, or nothing if it fails."""
    env = dict(os.environ)
    if "GIT_WORK_TREE" not in env:
        # A hook gets GIT_DIR alone, which makes git take `folder` for the top of the tree.
        env.pop("GIT_DIR", None)
    command = ["git", "-c", "core.fsmonitor=", *args]
    done = subprocess.run(command, cwd=folder, env=env, input=b"", capture_output=True, check=False)
    return b"" if done.returncode else done.stdout
