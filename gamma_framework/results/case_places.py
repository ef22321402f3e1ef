"""Finds where each test is written, from its name."""

import functools
import posixpath
import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path

from gamma_framework.ground.model.finding import CasePlace
from gamma_framework.ground.model.suite import CaseId

ReadFile = Callable[[str], bytes | None]

_DOCTEST = re.compile(r"(.+?) - .*\(line (\d{1,9})\)")
# A function, a module with a body, or the first argument of a macro that may write a test.
_NAME = re.compile(rb"\b(fn|mod)\s+(?:r#)?(\w+)\b(?!\s*;)|!\s*[({]\s*(\w+)\s*[,:]")


def reader_of(root: Path) -> ReadFile:
    def read(file: str) -> bytes | None:
        try:
            return (root / file).read_bytes()
        except (OSError, ValueError):
            return None

    return read


def case_places(tests: Mapping[CaseId, str], read: ReadFile) -> dict[CaseId, CasePlace]:
    """`tests` has the root file of each one's suite. A test that is not found is left out."""

    @functools.cache
    def names_in(file: str) -> dict[tuple[bool, str], list[int]] | None:
        source = read(file)
        return None if source is None else _names(source)

    def find(case: CaseId, file: str) -> CasePlace | None:
        if doctest := _DOCTEST.match(case.name):
            package = posixpath.dirname(posixpath.dirname(file))
            paths = (doctest[1], posixpath.join(package, doctest[1]))
            return next((CasePlace(p, int(doctest[2])) for p in paths if names_in(p)), None)
        *modules, function = case.name.replace("r#", "").split("::")
        folder, after = posixpath.dirname(file), 0
        for module in modules:
            folder = posixpath.join(folder, module)
            if line := _first(names_in(file), (True, module), after):
                after = line
            elif own := [f for f in (f"{folder}.rs", f"{folder}/mod.rs") if names_in(f)]:
                file, after = own[0], 0
            else:
                # A macro such as `rstest` makes a module of the function.
                function = module
                break
        line = _first(names_in(file), (False, function), after)
        return CasePlace(file, line) if line else None

    found = ((case, find(case, file)) for case, file in tests.items() if case.name and file)
    return {case: place for case, place in found if place}


def _first(
    names: Mapping[tuple[bool, str], list[int]] | None, key: tuple[bool, str], after: int
) -> int | None:
    lines = (names or {}).get(key, [])
    return next(iter(lines[bisect_left(lines, after) :]), None)


def _names(source: bytes) -> dict[tuple[bool, str], list[int]]:
    """The lines of each name, by whether it is a module's. A file with none has a blank entry."""
    found: dict[tuple[bool, str], list[int]] = {(False, ""): []}
    for line, match in _with_lines(_NAME.finditer(source), source):
        found.setdefault((match[1] == b"mod", (match[2] or match[3]).decode()), []).append(line)
    return found


def _with_lines(
    matches: Iterable[re.Match[bytes]], source: bytes
) -> Iterator[tuple[int, re.Match[bytes]]]:
    line, at = 1, 0
    for match in matches:
        line, at = line + source.count(b"\n", at, match.end()), match.end()
        yield line, match
