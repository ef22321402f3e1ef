"""The last schema that built, function by function.

A narrowed run keeps the text of every function that is unchanged, so that Cargo has little or
nothing to compile. A guard that the run does not select is ballast: it only ever takes its
original arm.
"""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence

import blake3
from attrs import Factory, frozen

from gamma_framework.model.text import Span
from gamma_framework.syntax.tree import Node

_NO_FUNCTIONS = frozenset({"function_item", "use_declaration", "attribute_item", "token_tree"})
_ONLY_DATA = frozenset({"const_item", "static_item", "struct_item", "enum_item"})


@frozen(eq=False)
class Unit:
    """An outermost function, as it was built. Mutants are given by id."""

    key: str
    text: str
    numbers: Sequence[int]
    mutants: Sequence[str]
    removed: Mapping[str, Sequence[str]]
    """The outcome and the reason for each that the compiler rejected."""
    copied: Sequence[str]
    shaken: Sequence[int]
    stamp: str
    """Of the build under which the last three were learnt."""


@frozen
class Retained:
    units: Mapping[str, Sequence[Unit]] = Factory(dict)
    """By file, in source order."""
    sources: str = ""
    """A digest of all the source that it was made from."""
    stamp: str = ""

    def locate(self, file: str, root: Node) -> dict[Span, Unit]:
        """Where the units of a file are now. One whose function has changed is gone."""
        waiting: dict[str, list[Unit]] = {}
        for unit in reversed(self.units.get(file, ())):
            waiting.setdefault(unit.key, []).append(unit)
        nodes = root.walk(stop=_NO_FUNCTIONS | _ONLY_DATA) if waiting else ()
        return {
            node.span: same.pop()
            for node in nodes
            if node.type == "function_item"
            and (same := waiting.get(key_of(root.source, node.span)))
        }


def key_of(source: bytes, function: Span) -> str:
    text = source[function.start : function.end]
    if b"line!" in text or b"column!" in text:
        # The schema spells out their values.
        line = source.count(b"\n", 0, function.start)
        text += b"%d:%s" % (line, source[: function.start].rpartition(b"\n")[2])
    return blake3.blake3(text).hexdigest(12)


def digest_of(sources: Mapping[str, bytes]) -> str:
    hasher = blake3.blake3()
    for source in sources.values():
        hasher.update(source)
    return hasher.hexdigest(12)


def free_numbers(units: Iterable[Unit]) -> Iterator[int]:
    taken = {number for unit in units for number in unit.numbers}
    return itertools.filterfalse(taken.__contains__, itertools.count())
