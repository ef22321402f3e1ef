"""Asks the compiler where each constant is used, by marking it as deprecated."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from functools import cached_property
from itertools import accumulate
from pathlib import PurePosixPath

from attrs import evolve

from gamma_framework.ground.model.digest import digest
from gamma_framework.ground.model.mutant import Mutant, MutantKind
from gamma_framework.ground.model.text import Span
from gamma_framework.ground.syntax.attributes import attribute_nodes
from gamma_framework.ground.syntax.tree import Node, Trees
from gamma_framework.rust.cargo.messages import BuildOutput, Diagnostic
from gamma_framework.rust.instrument.constant_graph import ConstantGraph
from gamma_framework.rust.instrument.constant_items import (
    KEYWORD,
    ConstItem,
    ItemFinder,
    items_of,
)
from gamma_framework.rust.instrument.constant_uses import Form, Use, UseReader
from gamma_framework.rust.instrument.doctests import (
    DoctestCode,
    doctests,
    named_in,
    uses_in,
    words_reached,
)
from gamma_framework.rust.instrument.retained import Retained, Surveyed, digest_of

_ATTRIBUTE = re.compile(
    rb'^[ \t]*#\[(?!doc|cfg|deprecated|should_panic|ignore)(?:[^"\]]|"(?:\\.|[^"\\])*")*+',
    re.MULTILINE,
)
_WORD = re.compile(rb"(?:(?<=[={:])|(?<=[=,(] )|(?<=[(\"]))\w+(?=\s*[\"}:,.)\]])")
_NOTE = re.compile(r"gamma item (\d+)$")
_DEPRECATES = re.compile(r"#\[\s*(cfg_attr\s*\(.*,\s*)?deprecated\b", re.DOTALL)
_RUNS_COMPILER = re.compile(rb'trybuild|compiletest|ui_test|"(cargo|rustc)"', re.IGNORECASE)

Check = Callable[[Mapping[str, bytes]], tuple[BuildOutput, Set[str]]]
"""Has Cargo check the workspace with these texts. It also gives the files that were compiled."""


class Survey:
    def __init__(
        self,
        trees: Trees,
        mutants: Sequence[Mutant],
        retained: Retained,
        is_own: Callable[[str], bool],
    ) -> None:
        """`trees` has all the Rust in the workspace. `is_own` says if a file is a member's."""
        self._is_own = is_own
        self._trees = trees
        self._mutants = mutants
        self._retained = retained
        self._is_assumed = False
        self.has_failed = False

    @cached_property
    def _nodes(self) -> dict[ConstItem, Node]:
        # Cargo refuses a vendored file that has changed.
        texts = self._trees.texts
        files = (file for file in texts if self._is_own(file) and KEYWORD.search(texts[file]))
        return {item: node for file in files for item, node in items_of(file, self._trees[file])}

    @cached_property
    def _mutated(self) -> set[ConstItem]:
        mutants = [mutant for mutant in self._mutants if mutant.kind is not MutantKind.FUNCTION]
        holders = ItemFinder(self._nodes if mutants else ())
        found = ((holders.around(m.file, m.span), m) for m in mutants)
        return {item for item, m in found if item and item.is_value == m.compile_time}

    @cached_property
    def _inputs(self) -> str:
        texts = {
            file: file.encode(errors="replace") + text for file, text in self._trees.texts.items()
        }
        return digest_of({**texts, "": " ".join(mutant.id for mutant in self._mutants).encode()})

    @cached_property
    def is_needed(self) -> bool:
        """Whether a mutant may change a constant. A guard fails the build if this misses one."""
        if not self._mutated or any(item.is_value for item in self._mutated):
            return bool(self._mutated)
        values = (node.text for item, node in self._nodes.items() if item.is_value)
        code = [(item.name, node.text) for item, node in self._nodes.items() if not item.is_value]
        words = words_reached(values, code)
        return any(item.name in words for item in self._mutated)

    def recalled(self, is_narrow: bool) -> ConstantGraph | None:
        """What the last run found, if this one can use it."""
        last, texts = self._retained.surveyed, self._trees.texts
        if self.is_needed:
            self._is_assumed = last.inputs == self._inputs and last.stamp == self._retained.stamp
            return last.graph if self._is_assumed else None
        # No mutant changes a constant. The uses stay only so that Cargo has less to compile.
        same = {file for file in last.digests if last.digests[file] == digest(texts.get(file, b""))}
        if not (same and is_narrow):
            return None
        uses = (use if use.file in same else evolve(use, file="") for use in last.graph.uses)
        return evolve(last.graph, uses=tuple(uses))

    def still_holds(self, stamp: str) -> bool:
        """A survey of the same source holds only if Cargo has found nothing else changed."""
        holds = not self._is_assumed or stamp == self._retained.stamp
        self._is_assumed = False
        return holds

    def to_retain(self, graph: ConstantGraph, stamp: str) -> Surveyed:
        texts, last = self._trees.texts, self._retained.surveyed
        files = {*graph.rewritten, *(graph.items[n].file for n in graph.recomputed)} & texts.keys()
        digests = {file: digest(texts[file]) for file in files}
        if self.is_needed:
            return Surveyed(graph, digests, self._inputs, stamp)
        same = {file: own for file, own in last.digests.items() if digests.get(file) == own}
        return evolve(last, digests=same) if same else Surveyed()

    def guardable(self, graph: ConstantGraph) -> list[Mutant]:
        """All the mutants, but for those of constants that cannot be computed again."""
        holders = ItemFinder(graph.items.values() if self.is_needed else ())
        found = ((m, m.compile_time and holders.around(m.file, m.span)) for m in self._mutants)
        placed = (m for m, item in found if not m.compile_time or (item and item.is_value))
        return [mutant for mutant in placed if not mutant.is_between_items]

    def run(self, check: Check, with_doctests: bool) -> ConstantGraph | None:
        """`None` if the workspace does not compile."""
        nodes = self._nodes if self.is_needed else {}
        # A macro that takes items may not take an attribute.
        outside_macros = {
            item: node
            for item, node in nodes.items()
            if all(above.type != "macro_items" for above in node.ancestors())
        }
        for chosen in (nodes, outside_macros) if len(outside_macros) < len(nodes) else (nodes,):
            files = _marked(chosen, self._trees.texts)
            output, compiled = check({name: file.text for name, file in files.items()})
            if output.succeeded:
                items = {item.id: item for item in chosen}
                uses = tuple(dict.fromkeys(self._uses(output.diagnostics, items, files)))
                uses += tuple(self._unreported(items.values(), uses, compiled))
                documented = doctests(self._trees.texts) if with_doctests else ()
                in_docs, named = self._unsurveyed(
                    chosen, (*documented, *self._uncompiled(compiled))
                )
                mutated = frozenset(item.id for item in self._mutated if item in chosen)
                return ConstantGraph(items, (*uses, *in_docs), mutated, named).without_cycles()
        self.has_failed = self.is_needed
        return None

    def _uses(
        self,
        warnings: Iterable[Diagnostic],
        items: Mapping[int, ConstItem],
        files: Mapping[str, "_Marked"],
    ) -> Iterator[Use]:
        texts = self._trees.texts
        reader = UseReader(
            {(item.file, item.span): item for item in items.values()}, texts.values()
        )
        for warning in warnings:
            if not (found := _NOTE.search(warning.message)) or int(found[1]) not in items:
                continue
            item, place = items[int(found[1])], next(iter(warning.primary), None)
            if place is None or place.file not in texts:
                yield Use(item.id, "", Span(0, 0), Form.FIXED)
                continue
            span = files[place.file].unmarked(place.span) if place.file in files else place.span
            if use := reader.read(item, place.file, self._trees[place.file], span):
                yield use

    def _unreported(
        self, items: Iterable[ConstItem], uses: Iterable[Use], compiled: Set[str]
    ) -> Iterator[Use]:
        """A derive may use a constant that an attribute names, and rustc need not warn there."""
        constants: dict[bytes, list[int]] = {}
        for item in (item for item in items if item.is_value):
            constants.setdefault(item.name.encode(), []).append(item.id)
        ends = {(use.file, use.span.end) for use in uses}
        for file in sorted(compiled & self._trees.texts.keys()) if constants else ():
            text = self._trees.texts[file]
            for attribute in _ATTRIBUTE.finditer(text):
                for word in _WORD.finditer(text, *attribute.span()):
                    if word[0] in constants and (file, word.end()) not in ends:
                        yield from (Use(n, "", Span(0, 0), Form.FIXED) for n in constants[word[0]])

    def _unsurveyed(
        self, nodes: Mapping[ConstItem, Node], code: Iterable[DoctestCode]
    ) -> tuple[list[Use], frozenset[int]]:
        """The uses that can be rewritten in `code`, and the items that it may name otherwise."""
        public: dict[str, list[tuple[ConstItem, Node]]] = {}
        for item, node in nodes.items():
            public.setdefault(item.name, []).extend([(item, node)] if item.is_public else [])
        reader, uses, named = UseReader({}, self._trees.texts.values()), [], set[int]()
        for doctest in code:
            found = list(named_in(doctest, public))
            for item, node in found:
                is_clear = sum(other.name == item.name for other, _ in found) == 1
                own = uses_in(doctest, item, node, reader) if is_clear else None
                uses += own or []
                named.update([item.id] if own is None else ())
        return uses, frozenset(named)

    def _uncompiled(self, compiled: Set[str]) -> Iterator[DoctestCode]:
        """The examples, which a test may run, and the files that a test may give the compiler."""
        texts = self._trees.texts
        runs_compiler = any(_RUNS_COMPILER.search(texts[file]) for file in compiled & texts.keys())
        folders = {"examples", "tests"} if runs_compiler else {"examples"}
        for file in sorted(texts.keys() - compiled):
            if not folders.isdisjoint(PurePosixPath(file).parts):
                yield DoctestCode(texts[file])


class _Marked:
    def __init__(self, source: bytes, nodes: Mapping[ConstItem, Node]) -> None:
        text = bytearray(source)
        # An item can be deprecated only once.
        for node in (a for item in nodes.values() for a in attribute_nodes(item)):
            if _DEPRECATES.match(node.text):
                text[node.start : node.end] = re.sub(rb"\S", b" ", text[node.start : node.end])
        marks = sorted(
            (i.span.start, b'#[deprecated(note = "gamma item %d")]' % i.id) for i in nodes
        )
        starts = [0, *(at for at, _ in marks)]
        parts = (text[start:at] + mark for start, (at, mark) in zip(starts, marks, strict=False))
        self.text = b"".join(parts) + text[starts[-1] :]
        self._added = [0, *accumulate(len(mark) for _, mark in marks)]
        self._ends = [at + added for at, added in zip(starts, self._added, strict=True)]

    def unmarked(self, span: Span) -> Span:
        added = self._added[bisect_right(self._ends, span.start) - 1]
        return Span(span.start - added, span.end - added)


def _marked(nodes: Mapping[ConstItem, Node], texts: Mapping[str, bytes]) -> dict[str, _Marked]:
    by_file: dict[str, dict[ConstItem, Node]] = {}
    for item, node in nodes.items():
        by_file.setdefault(item.file, {})[item] = node
    return {file: _Marked(texts[file], own) for file, own in by_file.items()}
