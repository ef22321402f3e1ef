"""Asks git about the checkout, also from inside one of its hooks."""

import os
import shutil
from pathlib import Path

from gamma_framework.ground.host.tools import run_tool
from gamma_framework.ground.model.trial import Completed


def git(folder: Path, *args: str, submodule: bool = False, index: Path | None = None) -> Completed:
    env = {name: value for name, value in os.environ.items() if not name.endswith("_PATHSPECS")}
    if submodule:
        # These variables describe the parent repository, not the submodule.
        env = {k: v for k, v in env.items() if k not in ("GIT_WORK_TREE", "GIT_INDEX_FILE")}
    if index:
        env["GIT_INDEX_FILE"] = str(index)
    if "GIT_WORK_TREE" not in env:
        # A hook gets GIT_DIR alone, which makes git treat the current folder as the top of the
        # tree.
        env.pop("GIT_DIR", None)
    return run_tool(["git", "-c", "core.fsmonitor=", *args], folder, env)


def tracked_though_ignored(root: Path) -> list[str]:
    """Files that were added by force. Every clone has them, so tests may rely on them."""
    if not shutil.which("git") or not any((p / ".git").exists() for p in (root, *root.parents)):
        return []
    listing = ["ls-files", "-z", "--cached", "--ignored", "--exclude-per-directory=.gitignore"]
    return git(root, *listing).stdout.split("\0")[:-1]
