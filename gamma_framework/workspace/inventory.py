"""Which entries of a checkout belong in its scratch copy."""

import os
from collections.abc import Collection, Iterator
from pathlib import Path, PurePosixPath

from pathspec import GitIgnoreSpec

from gamma_framework.workspace.links import is_link

REPOSITORIES = frozenset({".git", ".hg", ".jj", ".svn"})
# Cargo reads these even if git ignores them.
_ALWAYS = frozenset({"Cargo.toml", "Cargo.lock", ".cargo", "rust-toolchain", "rust-toolchain.toml"})

_Rules = tuple[tuple[str, GitIgnoreSpec], ...]


def inventory(
    root: Path, needed: Collection[str], excluded: Collection[Path], ignored: bool
) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Relative paths and their entries, folders before their contents.

    Unless `ignored` is set, what a `.gitignore` inside the workspace ignores is left out, but for
    Rust source and what is `needed`. Rules above the root may well ignore the whole workspace,
    so they do not count.
    """
    wanted = {str(above) for path in needed for above in (path, *PurePosixPath(path).parents)}
    waiting: list[tuple[str, _Rules]] = [("", ())]
    while waiting:
        prefix, rules = waiting.pop()
        ignore_file = root / prefix / ".gitignore"
        if not ignored and ignore_file.is_file():
            lines = ignore_file.read_text(encoding="utf-8-sig", errors="replace").splitlines()
            rules = ((prefix, GitIgnoreSpec.from_lines(filter(_is_pattern, lines))), *rules)
        with os.scandir(root / prefix) as entries:
            for entry in entries:
                path = prefix + entry.name
                is_folder = entry.is_dir(follow_symlinks=False) and not is_link(entry)
                kept = path in wanted or entry.name in _ALWAYS or entry.name.endswith(".rs")
                unwanted = not kept and _ignored(path + "/" * is_folder, rules)
                is_output = is_link(entry) and (path == "target" or Path(entry.path) in excluded)
                if entry.name in REPOSITORIES:
                    yield path, entry
                elif is_output or (
                    unwanted and not (is_folder and _holds_rust(Path(entry.path), excluded))
                ):
                    continue
                elif not (is_folder and os.access(entry.path, os.R_OK | os.X_OK)):
                    yield path, entry
                elif not _is_cache(Path(entry.path), excluded):
                    yield path, entry
                    waiting.append((f"{path}/", () if entry.name in _ALWAYS else rules))


def _ignored(path: str, rules: _Rules) -> bool:
    for prefix, spec in rules:
        if (verdict := spec.check_file(path.removeprefix(prefix)).include) is not None:
            return verdict
    return False


def _is_cache(folder: Path, excluded: Collection[Path]) -> bool:
    return folder in excluded or (folder / "CACHEDIR.TAG").exists()


def _is_pattern(line: str) -> bool:
    """Whether git would use this line. It ignores a malformed one."""
    try:
        GitIgnoreSpec.from_lines([line])
    except ValueError:
        return False
    return True


def _holds_rust(folder: Path, excluded: Collection[Path]) -> bool:
    """Whether to copy an ignored folder: generated modules are often ignored.

    Other tools' folders are too large to search.
    """
    if folder.name.startswith((".", "node_modules")) or not os.access(folder, os.R_OK | os.X_OK):
        return False
    return not _is_cache(folder, excluded) and any(
        entry.suffix == ".rs"
        or (entry.is_dir() and not is_link(entry) and _holds_rust(entry, excluded))
        for entry in folder.iterdir()
    )
