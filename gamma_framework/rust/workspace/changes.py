"""Finds what a diff, or the work since a git ref, has changed."""

import functools
import os
import posixpath
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from attrs import evolve

from gamma_framework.ground.host.files import remove
from gamma_framework.ground.model.errors import CampaignError, UsageError
from gamma_framework.ground.model.trial import Completed
from gamma_framework.rust.workspace.change import Change, EditedFile
from gamma_framework.rust.workspace.diff import FileDiff, comparable, read_diff
from gamma_framework.rust.workspace.git import git
from gamma_framework.rust.workspace.inventory import REPOSITORIES

MAX_DIFF_BYTES = 256 << 20
_RUST = ".rs"
_MOST_FOLDERS_TO_STRIP = 32
_NAMES_FOR_A_COMMAND = 50
# In git's raw format: a submodule's earlier commit, and its path.
_SUBMODULE = re.compile(r":\d+ 160000 (\w+) \w+ \w+\0([^\0]+)\0")

_Git = Callable[..., Completed]


def changed_by_diff(diff: bytes, name: str, root: Path) -> Change:
    """`name` is for messages."""
    if len(diff) > MAX_DIFF_BYTES:
        raise UsageError(
            f"{name} is larger than the limit of {MAX_DIFF_BYTES >> 20} MiB",
            help="limit it to Rust files, as `git diff -- '*.rs'` does",
        )
    root = root.resolve()
    files = [file for file in read_diff(diff, name, _RUST) if any(file.patches) or file.binary]
    lines = functools.cache(_lines)

    # A diff does not say which folder it was made in, so take the one where it fits best.
    def fit(paths: Sequence[Path]) -> tuple[int, int, int]:
        return (
            sum(not _mismatch(file, lines(path)) for file, path in zip(files, paths, strict=True)),
            sum(lines(path) is not None for path in paths),
            sum(path.parent.is_dir() for path in paths),
        )

    edited: dict[str, EditedFile] = {}
    for file, path in zip(files, max(_placements(files, root), key=fit), strict=True):
        relative = Path(os.path.relpath(path, root)).as_posix()
        if path.is_relative_to(root):
            _check(file, relative, lines(path), name)
        moved = posixpath.relpath(f"/{file.old_path}", posixpath.dirname(f"/{file.path}"))
        old = posixpath.normpath(posixpath.join(posixpath.dirname(relative), moved))
        own = _edited(file, relative, old if file.old_path else "", lines(path))
        # Two spellings of a path may name one file.
        added = own.added | (edited[relative].added if relative in edited else frozenset())
        edited[relative] = evolve(own, added=added)
    return Change(tuple(edited.values()))


def _edited(file: FileDiff, path: str, old_path: str, lines: Sequence[bytes] | None) -> EditedFile:
    now = () if file.is_deleted else lines or ()
    return evolve(EditedFile.of(path, old_path, now, file.before(now)), added=file.added)


def _placements(files: Sequence[FileDiff], root: Path) -> Iterator[list[Path]]:
    """Each way to read the diff's paths. The root comes first, so that it wins a tie."""
    exact = all(file.exact for file in files)
    tops = [up for up in (root, *root.parents) if any((up / r).exists() for r in REPOSITORIES)]
    if tops:
        above = [up for up in root.parents if up.is_relative_to(tops[-1])]
    else:
        # Outside a repository, the folders above the workspace may hold the copies that were
        # compared, so look there only for git's exact paths.
        above = list(root.parents) if exact else []
    here = [Path.cwd()] if Path.cwd().is_relative_to(root) else []
    names = [[p for p in file.path.split("/") if p not in ("", ".", "..")] for file in files]
    depth = 1 if exact else min(max(map(len, names)), _MOST_FOLDERS_TO_STRIP)
    for base in dict.fromkeys((root, *here, *above)):
        for strip in range(depth):
            yield [
                base.joinpath(*(parts if file.exact else parts[strip:] or parts[-1:]))
                for file, parts in zip(files, names, strict=True)
            ]


def _lines(path: Path) -> Sequence[bytes] | None:
    try:
        content = path.read_bytes() if path.is_file() else None
    except OSError:
        return None
    if content is None:
        return None
    # Only a line feed ends a line, for git as for rustc.
    return content.removesuffix(b"\n").split(b"\n") if content else []


def _mismatch(file: FileDiff, lines: Sequence[bytes] | None) -> str | None:
    if file.is_deleted or not (file.shown or file.binary):
        return None
    if lines is None:
        return "is missing or cannot be read"
    for number, text in sorted(file.shown.items()):
        if not 1 <= number <= len(lines):
            return f"has no line {number}"
        if (actual := comparable(lines[number - 1])) != text:
            return f"has {_quoted(actual)} at line {number}, where the diff has {_quoted(text)}"
    return None


def _quoted(line: bytes) -> str:
    return repr(line.decode(errors="replace")[:100])


def _check(file: FileDiff, relative: str, lines: Sequence[bytes] | None, name: str) -> None:
    if file.binary:
        # Source that `.gitattributes` marks as binary would otherwise pass for unchanged.
        if lines is not None and not any(b"\0" in line for line in lines):
            raise UsageError(
                f"{name} shows {relative} as a binary file, without its lines",
                help="make the diff with `git diff --text`",
            )
    elif mismatch := _mismatch(file, lines):
        raise UsageError(
            f"{name} does not match the working tree: {relative} {mismatch}",
            help="the new side of the diff must be the files as they are now, and a series of "
            "patches must start with the oldest; make the diff again, or use `--since REF`",
        )


def changed_since(ref: str, root: Path) -> Change:
    """How the working tree differs from the merge base of `ref` and HEAD."""
    prefix = _output(
        _git(root, "rev-parse", "--show-prefix"), f"`--since` needs a git repository at {root}"
    ).removesuffix("\n")
    if _git(root, "check-ignore", "--quiet", "Cargo.toml").status == 0:
        raise UsageError(
            f"`--since` cannot see changes in {root}: the git repository around it ignores it"
        )
    commit = _merge_base(ref, root)
    files = _changed_from(commit, root, prefix, functools.partial(_git, root))
    options = "--name-only -z --no-renames --relative --ignore-submodules=all".split()
    listed = _git(root, "diff-index", *options, commit, "--")
    names = _output(listed, "git cannot list the changed files").split("\0")
    return Change(tuple(files), commit, tuple(n for n in names if n and not n.endswith(_RUST)))


def write_old_files(change: Change, root: Path, copy: Path) -> None:
    """Undoes the change in a `copy` of the workspace at `root`."""

    def place(name: str) -> Path | None:
        """Nothing is written through a link, which may lead to the user's own files."""
        return path if (path := copy / name).parent.resolve().is_relative_to(copy) else None

    for path in filter(None, map(place, (*(f.path for f in change.files), *change.others))):
        remove(path)
    for file in change.files:
        if file.before and (old := place(file.old_path)):
            old.parent.mkdir(parents=True, exist_ok=True)
            remove(old)
            old.write_bytes(file.before)
    with tempfile.TemporaryDirectory(prefix="gamma-") as folder:
        ask = functools.partial(git, root, index=Path(folder, "index"))
        if names := [name for name in change.others if place(name)]:
            _output(ask("read-tree", change.commit), f"git cannot read {change.commit}")
            prefix = ask("rev-parse", "--show-prefix").stdout.removesuffix("\n")
        for start in range(0, len(names), _NAMES_FOR_A_COMMAND):
            # It fails for each file that is new, and writes the others.
            some = names[start : start + _NAMES_FOR_A_COMMAND]
            ask("checkout-index", "--quiet", f"--prefix={folder}/files/", "--", *some)
        for name in names:
            if os.path.lexists(old := Path(folder, "files", prefix, name)):
                (copy / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.move(old, copy / name)


def _changed_from(commit: str, folder: Path, prefix: str, ask: _Git) -> list[EditedFile]:
    """By path from `folder`, which is at `prefix` in its repository. `ask` runs git there."""

    def relative(path: str) -> str:
        return path and posixpath.relpath(f"/{path}", f"/{prefix}")

    changed = {}
    for file in read_diff(_diff_from(commit, ask), "git's diff", _RUST):
        path = relative(file.path)
        changed[path] = _edited(file, path, relative(file.old_path), _lines(folder / path))
    untracked = ask("ls-files", "-z", "--others", "--exclude-standard", "--", f"*{_RUST}")
    for path in _output(untracked, "git cannot list the untracked files").split("\0"):
        if path.endswith(_RUST) and (lines := _lines(folder / path)):
            changed[path] = EditedFile.of(path, "", lines, ())
    listed = ask("diff-index", "--raw", "-z", "--no-renames", "--ignore-submodules=none", commit)
    for before, path in _SUBMODULE.findall(_output(listed, "git cannot list the submodules")):
        for inner in _changed_in_submodule(before, folder / (top := relative(path))):
            own = evolve(inner, path=f"{top}/{inner.path}", old_path=f"{top}/{inner.old_path}")
            changed[own.path] = own
    return list(changed.values())


def _changed_in_submodule(commit: str, folder: Path) -> list[EditedFile]:
    """If the submodule is new, or its clone lacks `commit`, all of it counts as changed."""
    if not (folder / ".git").exists():
        return []
    ask = functools.partial(git, folder, submodule=True)
    if ask("cat-file", "-e", commit).status != 0:
        empty_tree = ask("hash-object", "-t", "tree", os.devnull)
        commit = _output(empty_tree, f"git cannot read the submodule {folder}").strip()
    return _changed_from(commit, folder, "", ask)


def _merge_base(ref: str, root: Path) -> str:
    def commit(name: str) -> str | None:
        found = _git(root, "rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}")
        # `rev-parse --verify` accepts `^main` too, and prints it with its caret.
        return found.stdout.strip() if found.status == 0 and found.stdout[0] != "^" else None

    def failure(message: str, otherwise: str, detail: str = "") -> UsageError:
        if _git(root, "rev-parse", "--is-shallow-repository").stdout.strip() == "true":
            otherwise = (
                "this is a shallow clone: fetch the branch and its history, with "
                "`git fetch --unshallow`, or `fetch-depth: 0` in actions/checkout"
            )
        return UsageError(message, detail=detail, help=otherwise)

    if not (head := commit("HEAD")):
        raise UsageError("`--since` needs a commit to compare with, and HEAD has none yet")
    if not (other := commit(ref)):
        raise failure(
            f"`--since`: git knows no commit `{ref}`",
            "name one branch, tag or commit; a branch that was only fetched is `origin/NAME`",
        )
    base = _git(root, "merge-base", other, head)
    if base.status != 0:
        raise failure(
            f"`--since`: `{ref}` and HEAD have no merge base",
            "name a ref that shares history with HEAD",
            base.stderr.strip(),
        )
    return base.stdout.strip()


def _diff_from(commit: str, ask: _Git) -> bytes:
    # Unlike `git diff`, `diff-index` reads no display settings and never refreshes the index.
    # The whole repository is compared, so that a file moved into the workspace is not all new.
    options = "--unified=0 --find-renames --text --no-ext-diff --no-textconv --no-color".split()
    with tempfile.TemporaryDirectory(prefix="gamma-") as folder:
        # Captured output is read as text, which would turn a lone carriage return into a line
        # break.
        file = Path(folder, "diff")
        done = ask("diff-index", *options, f"--output={file}", commit, "--", f":/*{_RUST}")
        _output(done, f"git cannot compare the working tree with {commit}")
        return file.read_bytes()


def _git(root: Path, *args: str) -> Completed:
    try:
        return git(root, *args)
    except CampaignError as error:
        raise UsageError(
            f"`--since` needs git: {error.message}",
            help="install git, or pass a diff with `--in-diff`",
        ) from error


def _output(done: Completed, failure: str) -> str:
    if done.status != 0:
        raise UsageError(failure, detail=done.stderr.strip())
    return done.stdout
