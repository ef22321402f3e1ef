"""Reads a unified diff: the changed lines of each file, and how to get its old text back."""

import codecs
import os
import re
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate

from attrs import evolve, field, frozen
from unidiff.errors import UnidiffParseError
from unidiff.patch import Hunk, PatchedFile, PatchSet

from gamma_framework.ground.model.errors import UsageError

_NOTHING = "/dev/null"
_COLOUR = re.compile(rb"\x1b\[[0-9;]*[mK]")
# No line of a hunk starts with a letter, so this never splits a hunk.
_SECTION = re.compile(r"^(?=diff )", re.MULTILINE)
_NAMES = re.compile(r"^--- .*\n\+\+\+ ", re.MULTILINE)
_GIT_HEADER = re.compile(
    r"diff --git (?P<names>.*)\n"
    r"(?P<details>(?:(?:old|new|deleted|copy|rename|similarity|dissimilarity|index) .*\n)*)"
)
_WITHOUT_HUNKS = re.compile(r"^(?:Binary files .* differ|Submodule \S+ .*)$", re.MULTILINE)
_TIMESTAMP = re.compile(r" +\d{4}-\d\d-\d\d \d\d:.*")
_REMEDY = "write it with `git diff --output=FILE` or `diff -u`"


@frozen
class FileDiff:
    """One file after the diff. `shown` has the `comparable` text of its added and context lines.

    Git's paths are `exact`. Those of other tools may start with any number of extra folders.
    """

    path: str
    exact: bool
    added: frozenset[int] = frozenset()
    shown: Mapping[int, bytes] = field(factory=dict)
    binary: bool = False
    old_path: str = ""
    is_deleted: bool = False
    patches: tuple[Sequence[Hunk], ...] = field(default=(), eq=False)

    def before(self, now: Sequence[bytes]) -> list[tuple[int | None, bytes]]:
        """The lines that it had, each with its number in `now` if the diff keeps it."""
        lines: list[tuple[int | None, bytes]] = list(enumerate(now, 1))
        for hunks in reversed(self.patches):
            earlier, at = [], 0
            for hunk in hunks:
                start = hunk.target_start - bool(hunk.target_length)
                earlier += lines[at:start]
                at = start
                for line in hunk:
                    if line.is_removed:
                        earlier.append((None, line.value.encode("latin-1").removesuffix(b"\n")))
                    elif line.is_context:
                        earlier += lines[at : at + 1]
                    at += line.is_context or line.is_added
            lines = earlier + lines[at:]
        return lines


@frozen
class _Patch:
    """A change from the file `before` to the file `after`. `None` means that there is no file."""

    before: str | None
    after: str | None
    exact: bool
    hunks: Sequence[Hunk] = ()
    binary: bool = False


def comparable(line: bytes) -> bytes:
    """A line without the characters that checkouts, editors and terminals may add or remove."""
    return _COLOUR.sub(b"", line).removeprefix(codecs.BOM_UTF8).rstrip()


def read_diff(diff: bytes, name: str, suffix: str) -> list[FileDiff]:
    """The files that end in `suffix`. A series of patches applies in the order given."""
    files: dict[str, FileDiff] = {}
    deleted = []
    for patch in _patches(_text(diff, name), name, suffix):
        earlier = files.pop(patch.before, None) if patch.before else None
        if patch.after and patch.after.endswith(suffix):
            file = earlier or FileDiff(patch.after, patch.exact, old_path=patch.before or "")
            files[patch.after] = _applied(evolve(file, path=patch.after), patch)
        elif patch.before and patch.before.endswith(suffix):
            file = earlier or FileDiff(patch.before, patch.exact, old_path=patch.before)
            gone = FileDiff(file.old_path, file.exact, old_path=file.old_path, is_deleted=True)
            deleted.append(evolve(gone, patches=(*file.patches, patch.hunks)))
    return [*files.values(), *deleted]


def _text(diff: bytes, name: str) -> str:
    if diff.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or b"\0" in diff[:2]:
        raise UsageError(
            f"{name} is not a unified diff: it looks like UTF-16",
            help=f"PowerShell's `>` writes that; {_REMEDY}",
        )
    plain = _COLOUR.sub(b"", diff).removeprefix(codecs.BOM_UTF8)
    # A diff mixes the encodings of its files, and Latin-1 keeps every byte.
    lines = plain.decode("latin-1").removesuffix("\n").split("\n")
    return "".join(line.rstrip("\r") + "\n" for line in lines)


def _patches(text: str, name: str, suffix: str) -> Iterator[_Patch]:
    recognised = text.isspace() or bool(_WITHOUT_HUNKS.search(text))
    for section in _SECTION.split(text):
        if combined := re.match(r"diff --(?:cc|combined) (.*)", section):
            recognised = True
            if (path := _path(combined[1])).endswith(suffix):
                raise UsageError(
                    f"{name} shows {path} as a combined diff of a merge",
                    help="compare with one parent, as `git diff HEAD^` does",
                )
        elif header := _GIT_HEADER.match(section):
            recognised = True
            rest = section[header.end() :]
            if not _NAMES.match(rest) and (rest.startswith("--- ") or not header["details"]):
                raise UsageError(
                    f"{name} is cut short, or has lost its line feeds, at {section[:60]!a}",
                    help=_REMEDY,
                )
            files = _parsed(rest, name)
            own = files.pop(0) if _NAMES.match(rest) else None
            yield _git_patch(header, own, rest.startswith(("Binary files ", "GIT binary patch")))
            yield from (_plain_patch(file, suffix) for file in files)
        else:
            for file in _parsed(section, name):
                recognised = True
                yield _plain_patch(file, suffix)
    if not recognised:
        raise UsageError(
            f"{name} is not a unified diff: it has no `---` and `+++` lines",
            detail=f"it starts with {text.lstrip()[:60].splitlines()[0]!a}",
            help=_REMEDY,
        )


def _parsed(section: str, name: str) -> list[PatchedFile]:
    # unidiff splits a `diff --git` line at the wrong space, so it sees only what follows.
    names = _NAMES.search(section)
    if not names:
        if hunk := re.search(r"^@@ -\d.* @@", section, re.MULTILINE):
            raise UsageError(f"{name} names no file for the hunk {hunk[0]!a}", help=_REMEDY)
        return []
    where = _path(section[names.end() : section.index("\n", names.end())].partition("\t")[0])
    try:
        files = [file for file in PatchSet(section[names.start() :]) if not file.is_binary_file]
        if not all(files):
            raise UnidiffParseError("A file has no hunk")
    except (UnidiffParseError, ValueError) as error:
        raise UsageError(
            f"{name} is cut short or damaged, at or after the header of {where}",
            detail=ascii(str(error).strip()[:200])[1:-1],
            help=_REMEDY,
        ) from None
    return files


def _git_patch(header: re.Match[str], file: PatchedFile | None, binary: bool) -> _Patch:
    hunks = file or ()
    if moved := re.search(r"^(rename|copy) from (.*)\n\1 to (.*)", header[0], re.MULTILINE):
        before = _path(moved[2]) if moved[1] == "rename" else None
        return _Patch(before, _path(moved[3]), True, hunks, binary)
    path = _git_path(header["names"])
    exact = path is not None
    if path is None and file is not None:
        path = _path(file.target_file)
    # The "content" of a symbolic link or a submodule is not that of a file.
    gone = re.search(r"^deleted |^(new|index) .* 1[26]0000$", header[0], re.MULTILINE)
    return _Patch(path, None if gone else path, exact, hunks, binary)


def _git_path(names: str) -> str | None:
    """The path that both halves of a `diff --git` line name, without their prefixes."""
    for space in re.finditer(" ", names):
        old, new = _path(names[: space.start()]), _path(names[space.end() :])
        if old == new:
            return new
        if (path := new.partition("/")[2]) and path == old.partition("/")[2]:
            return path
    return None


def _plain_patch(file: PatchedFile, suffix: str) -> _Patch:
    old, new = (_path(_TIMESTAMP.sub("", side)) for side in (file.source_file, file.target_file))
    if new == _NOTHING:
        return _Patch(old, None, False, file)
    # `diff -u lib.rs lib.rs.new` is about lib.rs, as it is for `patch`.
    path = new if new.endswith(suffix) else old
    return _Patch(path, path, False, file)


def _path(spelling: str) -> str:
    raw = spelling.encode("latin-1").strip()
    if raw.startswith(b'"') and raw.endswith(b'"'):
        raw = re.sub(rb'\\([0-3][0-7]{2}|[abfnrtv"\\])', _unescaped, raw[1:-1])
    return os.fsdecode(raw)


def _unescaped(escape: re.Match[bytes]) -> bytes:
    return escape[0].decode("unicode_escape").encode("latin-1")


def _applied(file: FileDiff, patch: _Patch) -> FileDiff:
    lines = [line for hunk in patch.hunks for line in hunk]
    removed = {line.source_line_no for line in lines if line.is_removed}
    shown = {
        line.target_line_no: comparable(line.value.encode("latin-1"))
        for line in lines
        if line.target_line_no is not None
    }
    added = {line.target_line_no for line in lines if line.is_added and line.target_line_no}

    # Renumber the lines that earlier patches showed. Each moves by the size of the hunks above it,
    # or to its new position in its own hunk.
    context = {line.source_line_no: line.target_line_no for line in lines if line.is_context}
    ends = [hunk.source_start + max(hunk.source_length, 1) for hunk in patch.hunks]
    shifts = [0, *accumulate(hunk.target_length - hunk.source_length for hunk in patch.hunks)]
    for number, text in file.shown.items():
        if number not in removed:
            moved = context.get(number) or number + shifts[bisect_right(ends, number)]
            shown.setdefault(moved, text)
            if number in file.added:
                added.add(moved)
    binary, patches = file.binary or patch.binary, (*file.patches, patch.hunks)
    return evolve(file, added=frozenset(added), shown=shown, binary=binary, patches=patches)
