"""A package's sources with the marks and the copies written in."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

import tree_sitter
import tree_sitter_rust
from attrs import frozen

from gamma_compiled import marks
from gamma_compiled.copies import CopyableFunction, copyable, enclosing
from gamma_framework.api import Mutant, Node, Span


@frozen
class Pair:
    """A mutant, and the symbols of the two copies that decide it."""

    mutant: Mutant
    function: CopyableFunction
    original: str
    mutated: str


@frozen
class Rendering:
    files: Mapping[str, bytes]
    places: Sequence[tuple[str, Span, str]]
    """The file, the bytes and the symbol of each copy."""

    def symbols_at(self, locations: Iterable[tuple[str, int]]) -> set[str]:
        return {
            symbol
            for file, offset in set(locations)
            for name, span, symbol in self.places
            if name == file and span.start <= offset < span.end
        }


class MarkedSources:
    def __init__(self, sources: Mapping[str, bytes], edition: str) -> None:
        self._sources = sources
        self._edition = edition
        self._parser = tree_sitter.Parser(tree_sitter.Language(tree_sitter_rust.language()))
        self._roots: dict[str, Node] = {}
        self._unsafe = {
            file: list(marks.unsafe_starts(self._root(file).raw, source))
            for file, source in sources.items()
            if b"unsafe" in source
        }

    def _root(self, file: str) -> Node:
        if file not in self._roots:
            source = self._sources[file]
            self._roots[file] = Node(self._parser.parse(source).root_node, source)
        return self._roots[file]

    def pairs(self, mutants: Iterable[Mutant]) -> list[Pair]:
        """The pairs for the mutants that can be compared, in source order."""
        known: dict[Node, tuple[CopyableFunction | None, str]] = {}
        pairs: list[Pair] = []
        for mutant in sorted(mutants, key=lambda mutant: (mutant.file, mutant.span)):
            if mutant.file not in self._sources or "unsafe" in mutant.replacement:
                continue
            if (node := enclosing(self._root(mutant.file), mutant.span)) is None:
                continue
            if node not in known:
                known[node] = copyable(node, self._edition), f"gamma_original_{len(known)}"
            function, original = known[node]
            if function:
                pairs.append(Pair(mutant, function, original, f"gamma_mutant_{len(pairs)}"))
        return pairs

    def render(self, pairs: Iterable[Pair]) -> Rendering:
        insertions: dict[str, list[tuple[int, bytes, str]]] = defaultdict(list)
        for file, starts in self._unsafe.items():
            insertions[file] += [(start, marks.UNSAFE, "") for start in starts]
        seen = set()
        for pair in pairs:
            function, found = pair.function, insertions[pair.mutant.file]
            wanted: dict[str, Mutant | None] = {pair.mutated: pair.mutant}
            if pair.original not in seen:
                seen.add(pair.original)
                wanted[pair.original] = None
                body = function.node["body"]
                found.append((marks.first_statement(body.source, body.start), marks.ENTRY, ""))
            for symbol, mutant in wanted.items():
                copy = function.copy(symbol, mutant, self._edition)
                found.append((function.anchor, copy, symbol))
        files, places = {}, []
        for file, found in insertions.items():
            source, text, done = self._sources[file], bytearray(), 0
            for offset, addition, symbol in sorted(found):
                text += source[done:offset]
                if symbol:
                    places.append((file, Span(len(text), len(text) + len(addition)), symbol))
                text += addition
                done = offset
            files[file] = bytes(text + source[done:])
        return Rendering(files, places)
