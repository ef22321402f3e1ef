"""The last schema that built, function by function.

A narrowed run keeps the text of every function that is unchanged, so that Cargo has little or
nothing to compile. A guard that the run does not select stays in the build, and always takes its
original arm.
"""

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import blake3
import cattrs
from attrs import Factory, astuple, frozen

from gamma_framework.ground.host.documents import read_document, write_document
from gamma_framework.ground.model.errors import CampaignError
from gamma_framework.ground.model.text import Span
from gamma_framework.ground.syntax.lines import Lines
from gamma_framework.ground.syntax.tree import Node
from gamma_framework.rust.instrument import holders
from gamma_framework.rust.instrument.constant_graph import ConstantGraph

FORMAT_VERSION = 2

# Part of every key. Raise it when guards that an earlier release wrote must not be reused.
_GUARD_VERSION = b"4"


@frozen(eq=False)
class Unit:
    """An outermost function, as it was built. Mutants are given by id."""

    key: str
    text: str
    numbers: Sequence[int]
    mutants: Sequence[str]
    removed: Mapping[str, Sequence[str]]
    """The outcome and the reason for each that the compiler rejected."""
    isolated: Mapping[str, int]
    """How many levels of the syntax tree each one's piece lies above its guard."""
    without_probes: Sequence[int]
    stamp: str
    """Identifies the build that the three fields above came from."""


@frozen
class Surveyed:
    """What the compiler said of the constants."""

    graph: ConstantGraph = Factory(ConstantGraph)
    digests: Mapping[str, str] = Factory(dict)
    """Of each file in which a use was rewritten."""
    inputs: str = ""
    """A digest of all the Rust of the workspace, and of the mutants."""
    stamp: str = ""


@frozen
class Retained:
    units: Mapping[str, Sequence[Unit]] = Factory(dict)
    """By file, in source order."""
    sources: str = ""
    """A digest of all the source that it was made from."""
    stamp: str = ""
    surveyed: Surveyed = Factory(Surveyed)

    @classmethod
    def read(cls, path: Path) -> "Retained":
        """A lost or damaged file costs only time."""
        try:
            content, _ = read_document(path, FORMAT_VERSION)
        except (FileNotFoundError, CampaignError):
            return cls()
        if "surveyed" not in content:
            return cls()
        units = {file: [Unit(*unit) for unit in own] for file, own in content["units"].items()}
        surveyed = _converter().structure(content["surveyed"], Surveyed)
        return cls(units, content["sources"], content["stamp"], surveyed)

    def write(self, path: Path) -> None:
        units = {f: [astuple(unit, recurse=False) for unit in own] for f, own in self.units.items()}
        content = {"sources": self.sources, "stamp": self.stamp, "units": units}
        surveyed = _converter().unstructure(self.surveyed)
        write_document(path, FORMAT_VERSION, {**content, "surveyed": surveyed})

    def locate(self, file: str, keys: Mapping[Span, str]) -> dict[Span, Unit]:
        """Where the units of a file are now. One whose function has changed is gone."""
        units = {unit.key: unit for unit in self.units.get(file, ())}
        return {span: units[key] for span, key in keys.items() if key in units}


def _converter() -> cattrs.Converter:
    return cattrs.Converter(
        detailed_validation=False, unstruct_collection_overrides={frozenset: sorted}
    )


def keys_of(root: Node) -> dict[Span, str]:
    """For each outermost function, in order: its text, and its number among identical ones."""
    lines, seen, keys = Lines(root.source), Counter[bytes](), {}
    for node in holders.units(root):
        text = _GUARD_VERSION + root.source[node.start : node.end]
        if b"line!" in text or b"column!" in text:
            # The schema spells out their values.
            text += repr(lines.position(node.start)).encode()
        seen[text] += 1
        keys[node.span] = f"{blake3.blake3(text).hexdigest(12)}-{seen[text]}"
    return keys


def digest_of(sources: Mapping[str, bytes]) -> str:
    hasher = blake3.blake3()
    for source in sources.values():
        hasher.update(source)
    return hasher.hexdigest(12)


def free_numbers(units: Iterable[Unit]) -> Iterator[int]:
    taken = {number for unit in units for number in unit.numbers}
    return itertools.filterfalse(taken.__contains__, itertools.count())
