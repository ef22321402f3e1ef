"""Finds the existing tests, and where a new one goes among them."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from gamma_framework.api import CaseId, Node, Report, SuggestedTest, parse_source


class ExistingTest(NamedTuple):
    case: CaseId
    file: str
    code: bytes

    @property
    def name(self) -> str:
        return self.case.name.rpartition("::")[2]


class InsertionPoint(NamedTuple):
    line: int
    """New text follows this line."""
    indent: str


def content_of(root: Path, file: str) -> bytes | None:
    return (root / file).read_bytes() if (root / file).is_file() else None


def functions_in(source: bytes) -> dict[str, Node]:
    """Those of the file and of its modules. Of two with one name, it gives the first."""

    def inside(parent: Node) -> Iterator[Node]:
        for node in parent.named:
            if node.type == "function_item":
                yield node
            elif node.type == "mod_item" and (body := node.get("body")):
                yield from inside(body)

    return {node["name"].text: node for node in reversed(list(inside(parse_source(source))))}


def existing_tests(report: Report, root: Path, package: str) -> list[ExistingTest]:
    """Those that have run, and are written as plain functions."""
    places = {case: place for case, place in report.test_places.items() if case.package == package}
    files = {
        file: functions_in(content_of(root, file) or b"")
        for file in {p.file for p in places.values()}
    }
    found = (
        (case, place.file, files[place.file].get(case.name.rpartition("::")[2]))
        for case, place in sorted(places.items(), key=lambda e: e[0])
    )
    return [ExistingTest(case, file, node.text.encode()) for case, file, node in found if node]


def place_after(source: bytes, functions: Mapping[str, Node], name: str) -> InsertionPoint:
    """At the end of the file if it has no such function."""
    if (node := functions.get(name)) is None:
        return InsertionPoint(
            source.count(b"\n") + (not source.endswith(b"\n") and bool(source)), ""
        )
    line = source[source.rfind(b"\n", 0, node.start) + 1 : node.start].decode()
    rest = source[node.end :].partition(b"\n")[0].strip()
    # More code on its last line may close its module.
    before = source.count(b"\n", 0, node.end if not rest or rest.startswith(b"//") else 0)
    return InsertionPoint(before + 1, re.sub(r"\S.*", "", line))


def _pieces(
    source: bytes, tests: Iterable[SuggestedTest]
) -> Iterator[tuple[int, SuggestedTest, str]]:
    functions, helpers = functions_in(source), set[str]()
    for test in (test for test in tests if test.name not in functions):
        name = re.search(r"fn (\w+)", test.helper)
        is_new = name and name[1] not in functions and name[1] not in helpers
        helpers.update([name[1]] if name else ())
        text = "".join(f"\n{code}" for code in (test.helper if is_new else "", test.code) if code)
        yield place_after(source, functions, test.after).line, test, text


def additions(
    source: bytes, tests: Iterable[SuggestedTest]
) -> tuple[dict[int, str], dict[str, range]]:
    """By line, the text that follows it. Also, by name, the lines that each test then has."""
    texts: dict[int, str] = {}
    lines, added = {}, 0
    for line, test, whole in sorted(_pieces(source, tests), key=lambda piece: piece[0]):
        text = whole if source or added else whole.removeprefix("\n")
        texts[line] = texts.get(line, "") + (
            text.replace("\n", "\r\n") if b"\r\n" in source else text
        )
        lines[test.name] = range(line + added + 1, line + (added := added + text.count("\n")) + 1)
    return texts, lines


def with_tests(source: bytes, tests: Sequence[SuggestedTest]) -> bytes:
    """One whose name the file has already is left out."""
    texts, lines = additions(source, tests)[0], [b"", *re.findall(rb"[^\n]*\n|[^\n]+", source)]
    if len(lines) - 1 in texts and source and not source.endswith(b"\n"):
        lines[-1] += b"\r\n" if b"\r\n" in source else b"\n"
    return b"".join(line + texts.get(number, "").encode() for number, line in enumerate(lines))
