"""Finds the existing tests, and where a new one goes among them."""

import functools
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from gamma_framework.api import CaseId, Node, Report, SuggestedTest, parse_source

_TEST = re.compile(r"#\[\s*[\w:]*test")
_FIRST_ARGUMENT = re.compile(r"[\w:]+!\s*[({]\s*(\w+)\s*[,:]")


class ExistingTest(NamedTuple):
    case: CaseId
    file: str
    code: bytes
    macro: bytes
    """The definition of the macro that `code` calls, if its file has that."""

    @property
    def name(self) -> str:
        return self.case.name.rpartition("::")[2]


class InsertionPoint(NamedTuple):
    line: int
    """New text follows this line."""
    indent: str


def content_of(root: Path, file: str) -> bytes | None:
    return (root / file).read_bytes() if (root / file).is_file() else None


def _items(parent: Node) -> Iterator[tuple[Node, str]]:
    """Those of its modules too, each with the text of its attributes."""
    attributes = ""
    for node in parent.children:
        if node.type == "attribute_item":
            attributes += node.text
        else:
            is_parent = node.type in ("mod_item", "expression_statement")
            yield from _items(node.get("body") or node) if is_parent else [(node, attributes)]
            attributes = ""


def functions_in(source: bytes) -> dict[str, Node]:
    """Those of the file and of its modules, and the macro calls that may each write one.

    A test often has the name of the function that it tests. It then gives the test.
    """
    plain, by_macros, tests = dict[str, Node](), dict[str, Node](), dict[str, Node]()
    for node, attributes in _items(parse_source(source)):
        if node.type == "function_item":
            (tests if _TEST.search(attributes) else plain).setdefault(node["name"].text, node)
        elif node.type == "macro_invocation" and (name := _FIRST_ARGUMENT.match(node.text)):
            by_macros.setdefault(name[1], node)
    return plain | by_macros | tests


def _macros_in(source: bytes) -> dict[str, bytes]:
    found = (node for node, _ in _items(parse_source(source)) if node.type == "macro_definition")
    return {node["name"].text: node.text.encode() for node in found}


def existing_tests(report: Report, root: Path, package: str) -> list[ExistingTest]:
    """Those that have run, and are written as a function or as a call of a macro."""
    source = functools.cache(lambda file: content_of(root, file) or b"")
    functions = functools.cache(lambda file: functions_in(source(file)))
    macros = functools.cache(lambda file: _macros_in(source(file)))
    found = []
    for case, place in sorted(report.test_places.items(), key=lambda entry: entry[0]):
        file, name = place.file, case.name.rpartition("::")[2]
        if case.package == package and (node := functions(file).get(name)):
            macro = macros(file).get(node["macro"].text, b"") if node.get("macro") else b""
            found.append(ExistingTest(case, file, node.text.encode(), macro))
    return found


def place_after(source: bytes, functions: Mapping[str, Node], name: str) -> InsertionPoint:
    """At the end of the file if it has no such function."""
    if (node := functions.get(name)) is None:
        return InsertionPoint(
            source.count(b"\n") + (not source.endswith(b"\n") and bool(source)), ""
        )
    line = source[source.rfind(b"\n", 0, node.start) + 1 : node.start].decode()
    rest = source[node.end :].partition(b"\n")[0].strip(b"; \t\r")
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
