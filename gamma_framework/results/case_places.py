"""Finds where each test is written, from its name."""

import functools
import posixpath
import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import pairwise
from pathlib import Path

from gamma_framework.ground.model.finding import CasePlace
from gamma_framework.ground.model.suite import CaseId

ReadFile = Callable[[str], bytes | None]
_Name = tuple[bool, str]
"""Whether it is a module's, and the word."""

_DOCTEST = re.compile(r"(.+?) - .*\(line (\d{1,9})\)")
# A function, a module with a body, or the first argument of a macro that may write a test.
_NAME = re.compile(rb"\b(fn|mod)\s+(?:r#)?(\w+)\b(?!\s*;)|!\s*[({]\s*(\w+)\s*[,:]")
# A `token_tree` is an attribute's brackets, or the braces that end the row before.
_BEFORE_A_ROW = frozenset({"(", "[", "{", ",", ";", "token_tree"})
_WITH_NO_ITEMS = frozenset({"block", "const_item", "static_item", "macro_invocation"})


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
    def names_in(file: str) -> dict[_Name, list[int]] | None:
        source = read(file)
        return None if source is None else _lines(_names(source), source)

    @functools.cache
    def rows_in(file: str) -> dict[_Name, list[int]]:
        source = read(file) or b""
        return _lines(_rows(source), source)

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
        key = False, function
        line = _first(names_in(file), key, after) or _first(rows_in(file), key, after)
        return CasePlace(file, line) if line else None

    found = ((case, find(case, file)) for case, file in tests.items() if case.name and file)
    return {case: place for case, place in found if place}


def _first(names: Mapping[_Name, list[int]] | None, key: _Name, after: int) -> int | None:
    lines = (names or {}).get(key, [])
    return next(iter(lines[bisect_left(lines, after) :]), None)


def _lines(names: Iterable[tuple[_Name, int]], source: bytes) -> dict[_Name, list[int]]:
    """The lines of each name, from offsets in order. A file with none has a blank entry."""
    found: dict[_Name, list[int]] = {(False, ""): []}
    line, at = 1, 0
    for name, offset in names:
        line, at = line + source.count(b"\n", at, offset), offset
        found.setdefault(name, []).append(line)
    return found


def _names(source: bytes) -> Iterator[tuple[_Name, int]]:
    for match in _NAME.finditer(source):
        yield (match[1] == b"mod", (match[2] or match[3]).decode()), match.end()


def _rows(source: bytes) -> Iterator[tuple[_Name, int]]:
    """The word that starts each row of a macro call among the items."""
    # Most projects need no parse, and the parser is slow to load.
    from gamma_framework.ground.syntax.tree import parse

    for call in parse(source, repair=False).walk(stop=_WITH_NO_ITEMS):
        tokens = call.raw.children[-1].children if call.type == "macro_invocation" else []
        for before, row in pairwise(token for token in tokens if not token.is_extra):
            word = row.children[1] if row.type == "token_tree" else row
            if before.type in _BEFORE_A_ROW and word.type == "identifier":
                name = source[word.start_byte : word.end_byte].decode(errors="replace")
                yield (False, name), word.start_byte
