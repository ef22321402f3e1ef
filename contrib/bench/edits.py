"""A report's mutants as plain edits. Shares no code with Gamma, because it is Gamma's check."""

import difflib
import random
from collections.abc import Iterator, Sequence
from typing import Any

from attrs import frozen

# The other outcomes claim nothing about what the tests do with the edit.
_CHECKABLE = ("killed", "survived", "uncovered", "timeout", "outofmem", "unviable")


@frozen
class Edit:
    crate: str
    id: str
    mutator: str
    outcome: str
    file: str
    source: str
    start: tuple[int, int]
    end: tuple[int, int]
    replacement: str
    killers: tuple[str, ...] = ()

    @property
    def family(self) -> str:
        return self.mutator.partition(".")[0]

    @property
    def mutated(self) -> str:
        start, end = _offset(self.source, *self.start), _offset(self.source, *self.end)
        return self.source[:start] + self.replacement + self.source[end:]

    @property
    def diff(self) -> str:
        old, new = self.source.split("\n"), self.mutated.split("\n")
        names = f"a/{self.file}", f"b/{self.file}"
        return "\n".join(difflib.unified_diff(old, new, *names, lineterm=""))


def edits_of(crate: str, report: Any) -> Iterator[Edit]:
    tests = {
        test["id"]: test["name"] for file in report["testFiles"].values() for test in file["tests"]
    }
    for name, file in report["files"].items():
        for mutant in file["mutants"]:
            start, end = mutant["location"]["start"], mutant["location"]["end"]
            if mutant["gamma"]["outcome"] in _CHECKABLE:
                yield Edit(
                    crate=crate,
                    id=mutant["id"],
                    mutator=mutant["mutatorName"],
                    outcome=mutant["gamma"]["outcome"],
                    file=name,
                    source=file["source"],
                    start=(start["line"], start["column"]),
                    end=(end["line"], end["column"]),
                    replacement=mutant["replacement"],
                    killers=tuple(tests[test] for test in mutant["killedBy"]),
                )


def draw(edits: Sequence[Edit], size: int, seed: int, *, every_family: bool) -> list[Edit]:
    """A random sample. With `every_family`, it grows if there are more families than `size`."""
    shuffled = sorted(edits, key=lambda edit: (edit.crate, edit.id))
    random.Random(seed).shuffle(shuffled)
    firsts = {edit.family: edit for edit in reversed(shuffled)} if every_family else {}
    others = [edit for edit in shuffled if firsts.get(edit.family) is not edit]
    return [*firsts.values(), *others[: max(0, size - len(firsts))]]


def _offset(source: str, line: int, column: int) -> int:
    """Only a line feed ends a line, and columns count UTF-16 units."""
    lines = source.split("\n")
    before = lines[line - 1].encode("utf-16-le")[: 2 * (column - 1)].decode("utf-16-le")
    return sum(len(text) + 1 for text in lines[: line - 1]) + len(before)
