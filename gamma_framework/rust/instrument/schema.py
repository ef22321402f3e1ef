"""Writes the schema to the scratch copy: all of it for a build, or only a part for a check."""

import contextlib
import os
import re
from bisect import bisect_right
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence, Set

from gamma_framework.ground.host.files import set_time
from gamma_framework.ground.model.text import Span
from gamma_framework.ground.syntax.tree import Node, Trees
from gamma_framework.rust.discovery.excluded_code import is_const_fn
from gamma_framework.rust.instrument import holders
from gamma_framework.rust.instrument.compile_fail import name_of
from gamma_framework.rust.instrument.constant_text import wraps_of
from gamma_framework.rust.instrument.entry_points import entry_point_patches
from gamma_framework.rust.instrument.functions import Patch
from gamma_framework.rust.instrument.guard_plan import Function
from gamma_framework.rust.instrument.placement import Placement
from gamma_framework.rust.instrument.render import render
from gamma_framework.rust.instrument.rendered import Rendered
from gamma_framework.rust.instrument.retained import Unit
from gamma_framework.rust.workspace.scratch import Scratch

Part = tuple[str, Span]
"""An outermost function or constant, by its file and its span. An empty span is the file's rest."""

_REST = Span(0, 0)
# Other code may depend on such an item, or on the type that `impl Trait` hides.
_SEEN_OUTSIDE = re.compile(rb"\b(impl|macro_rules)\b")


class Schema:
    def __init__(self, trees: Trees, scratch: Scratch, files: Iterable[str]) -> None:
        """`files` are always written, since the copy may hold an earlier schema of them."""
        self._trees = trees
        self._scratch = scratch
        self._files = set(files)
        self._written: dict[str, tuple[bytes, int]] = {}
        self.markers: Mapping[str, Sequence[Patch]] = {}
        self._units: dict[str, list[Node]] = {}
        self._entry_points = {
            file: patches
            for file in self._files
            if (patches := list(entry_point_patches(trees.texts[file])))
        }

    def write_texts(self, texts: Mapping[str, bytes], only: Set[str] | None = None) -> None:
        """Every other file gets its original text. With `only`, the others are left alone."""
        self._files |= texts.keys()
        chosen = self._files if only is None else self._files & only
        written = {file: texts.get(file, self._trees.texts[file]) for file in chosen}
        self._scratch.write(written)
        self._written |= {file: (text, self._time_of(file)) for file, text in written.items()}

    @contextlib.contextmanager
    def showing_original(self) -> Iterator[None]:
        times = {self._scratch.root / file: self._time_of(file) for file in self._files}
        self.write_texts({})
        for path, time in times.items():
            set_time(path, time)
        try:
            yield
        finally:
            for path in times:
                os.utime(path)

    def changed_by_build(self) -> dict[str, bool]:
        """The files that have been written since Gamma wrote them, and whether each differs."""
        root, written = self._scratch.root, self._written.items()
        changed = ((f, text) for f, (text, time) in written if self._time_of(f) != time)
        return {f: not (root / f).is_file() or (root / f).read_bytes() != t for f, t in changed}

    def _time_of(self, file: str) -> int:
        try:
            return (self._scratch.root / file).stat().st_mtime_ns
        except OSError:
            return 0

    def write(
        self,
        functions: Sequence[Function],
        placement: Placement,
        unselected: Mapping[str, Mapping[Span, Unit]],
    ) -> dict[str, Rendered]:
        both = self._entry_points, self.markers
        patched = {*self._entry_points, *self.markers} if functions else ()
        patches = {file: [patch for own in both for patch in own.get(file, ())] for file in patched}
        files = self._render(functions, placement, unselected, patches)
        self.write_texts({file: bytes(rendered.text) for file, rendered in files.items()})
        return files

    def write_parts(
        self,
        parts: Set[Part],
        functions: Iterable[Function],
        placement: Placement,
        only: Set[str] | None,
    ) -> dict[str, Rendered]:
        """Only `parts` get guards. The other functions' bodies are left out, to save time."""
        chosen = [f for f in functions if (f.file, f.outermost) in parts]
        macros = {name_of(f).encode() + b"!" for f in chosen if f.body.in_macro_rule}
        stubs = {
            file: list(self._stubs(file, parts, macros))
            for file in (self._files if only is None else self._files & only)
        }
        files = self._render(chosen, placement, {}, stubs, only)
        self.write_texts({file: bytes(rendered.text) for file, rendered in files.items()}, only)
        return files

    def part_at(self, file: str, span: Span) -> Part:
        units = self._units_of(file)
        index = bisect_right(units, span.start, key=lambda unit: unit.start) - 1
        return file, units[index].span if index >= 0 and span.start < units[index].end else _REST

    def _units_of(self, file: str) -> list[Node]:
        if file not in self._units:
            self._units[file] = list(holders.units(self._trees[file]))
        return self._units[file]

    def _stubs(self, file: str, parts: Set[Part], macros: Collection[bytes]) -> Iterator[Patch]:
        for unit in self._units_of(file):
            if unit.type != "function_item" or (file, unit.span) in parts or is_const_fn(unit):
                continue
            text = unit.source[unit.start : unit.end]
            is_needed = _SEEN_OUTSIDE.search(text) or any(name in text for name in macros)
            if not (is_needed or unit.raw.has_error):
                yield Patch(unit["body"].span, "{ loop {} }")

    def _render(
        self,
        functions: Iterable[Function],
        placement: Placement,
        unselected: Mapping[str, Mapping[Span, Unit]],
        patches: Mapping[str, Sequence[Patch]],
        only: Set[str] | None = None,
    ) -> dict[str, Rendered]:
        graph = placement.constants
        by_file: dict[str, list[Function]] = {
            file: [] for file in (*unselected, *patches, *graph.rewritten)
        }
        for function in functions:
            by_file.setdefault(function.file, []).append(function)
        files = {}
        for file, own in by_file.items():
            if only is not None and file not in only:
                continue
            uses = graph.rewritten.get(file)
            wraps = wraps_of(uses, graph, self._trees[file]) if uses else ()
            source, kept = self._trees.texts[file], unselected.get(file)
            files[file] = render(source, own, placement, kept, patches.get(file, ()), wraps)
        return files
