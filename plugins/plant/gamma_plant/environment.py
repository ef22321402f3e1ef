"""The command line and the environment of one worker's tests."""

import os
import shutil
import sys
from pathlib import Path

from gamma_framework.api import FolderCopy, Launch

_CARGO_FOLDERS = ("CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR", "CARGO_BUILD_BUILD_DIR")


def launch_for(command: str, original: Path, copy: FolderCopy, go_cache: Path) -> Launch:
    root = copy.root
    env = {**os.environ, "PWD": str(root), "GOCACHE": str(go_cache)}
    for name in ("TMP", "TEMP") if sys.platform == "win32" else ("TMPDIR",):
        env[name] = str(copy.temporary)
    if _cargo_builds_elsewhere(original):
        env |= dict.fromkeys(_CARGO_FOLDERS, str(root / "target"))
    return Launch(_shell(command, copy.folder), str(root), env)


def _shell(command: str, folder: Path) -> tuple[str, ...]:
    shell = shutil.which("sh")
    if shell or os.name != "nt":
        return shell or "/bin/sh", "-c", command
    # `cmd` does not read quotes as other programs do, so the command cannot be an argument.
    script = folder / "test.cmd"
    script.write_text(f"@echo off\nchcp 65001 >nul\n{command}\n", encoding="utf-8")
    return os.environ.get("COMSPEC", "cmd.exe"), "/d", "/c", str(script)


def _cargo_builds_elsewhere(root: Path) -> bool:
    """Workers that shared a build folder would run each other's mutants."""
    if any(name in os.environ for name in _CARGO_FOLDERS):
        return True
    if any((above / "Cargo.toml").is_file() for above in root.parents):
        return True
    homes = [folder / ".cargo" for folder in (root, *root.parents)]
    homes.append(Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo"))
    return any(_moves_builds(home / name) for home in homes for name in ("config.toml", "config"))


def _moves_builds(config: Path) -> bool:
    try:
        content = config.read_bytes()
    except OSError:
        return False
    return b"target-dir" in content or b"build-dir" in content
