"""Lists the entries of a checkout, and tells which of them git ignores."""

import os
from collections.abc import Collection, Iterator
from pathlib import Path, PurePosixPath

from pathspec import GitIgnoreSpec

from gamma_framework.ground.host.links import is_link

REPOSITORIES = frozenset({".git", ".hg", ".jj", ".svn"})
# Cargo reads these even if git ignores them.
_ALWAYS = frozenset({"Cargo.toml", "Cargo.lock", ".cargo", "rust-toolchain", "rust-toolchain.toml"})

_Rules = tuple[tuple[str, GitIgnoreSpec], ...]
Listed = tuple[str, os.DirEntry[str]]
"""A path from the root, with forward slashes, and its entry."""


def inventory(
    root: Path,
    needed: Collection[str],
    excluded: Collection[Path],
    ignored: bool,
    left_out: list[Listed] | None = None,
    start: str = "",
) -> Iterator[Listed]:
    """The entries below the folder `start`, folders before their contents.

    Caches are left out. Unless `ignored` is set, so is what a `.gitignore` inside the workspace
    ignores, but for Rust files and what is `needed`. Rules above the root may well ignore the whole
    workspace, so they do not count. Each such entry is added to `left_out`, but no `excluded` one.
    """
    wanted = {str(above) for path in needed for above in (path, *PurePosixPath(path).parents)}
    waiting: list[tuple[str, _Rules]] = [(start and f"{start}/", ())]
    while waiting:
        prefix, rules = waiting.pop()
        ignore_file = root / prefix / ".gitignore"
        if not ignored and ignore_file.is_file():
            lines = ignore_file.read_text(encoding="utf-8-sig", errors="replace").splitlines()
            rules = ((prefix, GitIgnoreSpec.from_lines(filter(_is_pattern, lines))), *rules)
        with os.scandir(root / prefix) as entries:
            for entry in entries:
                path, folder = prefix + entry.name, is_folder(entry)
                is_output = path == "target" and is_link(entry)
                if is_output or ((folder or is_link(entry)) and Path(entry.path) in excluded):
                    continue
                is_open = folder and os.access(entry.path, os.R_OK | os.X_OK)
                is_kept = path in wanted or entry.name in _ALWAYS or entry.name.endswith(".rs")
                if entry.name in REPOSITORIES:
                    yield path, entry
                elif is_kept or not (
                    _ignored(path + "/" * folder, rules) or (is_open and _is_cache(entry.path))
                ):
                    yield path, entry
                    if is_open:
                        waiting.append((f"{path}/", () if entry.name in _ALWAYS else rules))
                elif left_out is not None:
                    left_out.append((path, entry))


def is_folder(entry: os.DirEntry[str]) -> bool:
    return entry.is_dir(follow_symlinks=False) and not is_link(entry)


def is_cargo_output(folder: str | Path) -> bool:
    """Whether Cargo builds in it: a target folder, or the folder of one profile."""
    marks = (Path(folder, name) for name in (".rustc_info.json", ".cargo-lock"))
    return any(os.path.lexists(mark) and not is_link(mark) for mark in marks)


def _is_cache(folder: str) -> bool:
    return Path(folder, "CACHEDIR.TAG").exists() or is_cargo_output(folder)


def _ignored(path: str, rules: _Rules) -> bool:
    for prefix, spec in rules:
        if (verdict := spec.check_file(path.removeprefix(prefix)).include) is not None:
            return verdict
    return False


def _is_pattern(line: str) -> bool:
    """Whether git would use this line. It ignores a malformed one."""
    try:
        GitIgnoreSpec.from_lines([line])
    except ValueError:
        return False
    return True
