"""Finds the survivors of one package that compile to the same code as the original."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from gamma_compiled.compiler import CompileFailure, Compiler
from gamma_compiled.ir import Module
from gamma_compiled.layout import MarkedSources, Pair
from gamma_framework.api import Mutant, Package, Workbench

_BATCH = 500
"""Mutants in one build, which bounds the compiler's memory."""
_ROUNDS = 4
"""Builds to try. The compiler stops at the first phase that fails, so each may show new errors."""
_READS_LOCATIONS = re.compile(rb"Location::caller|\.location\(\)")


def equivalent(package: Package, mutants: Sequence[Mutant], bench: Workbench) -> list[Mutant]:
    library = next((target for target in package.targets if target.is_library), None)
    if not mutants or library is None or library.kind == "proc-macro":
        return []
    compiler = Compiler(bench, package)
    root = bench.root.resolve()
    sources = _sources(root, compiler.folder().resolve())
    layout = MarkedSources(sources, library.edition)
    pairs = layout.pairs(mutants)
    if not pairs or (setup := compiler.setup()) is None:
        return []
    ignore_locations = not any(map(_READS_LOCATIONS.search, sources.values()))

    def identical(batch: list[Pair], *, as_test: bool) -> list[Pair]:
        for _ in range(_ROUNDS):
            rendering = layout.render(batch)
            with _written(root, rendering.files, sources):
                emitted = compiler.emit(setup, as_test=as_test)
            if not isinstance(emitted, CompileFailure):
                module = Module(emitted, ignore_locations=ignore_locations)
                return [pair for pair in batch if module.proves(pair.original, pair.mutated)]
            broken = rendering.symbols_at(emitted.locations)
            batch = [pair for pair in batch if not broken & {pair.original, pair.mutated}]
            if not broken or not batch:
                break
        return []

    # Integration tests link the plain library, and unit tests see it under `cfg(test)`.
    for as_test in (False, True):
        batches = [pairs[start : start + _BATCH] for start in range(0, len(pairs), _BATCH)]
        pairs = [pair for batch in batches for pair in identical(batch, as_test=as_test)]
    return [pair.mutant for pair in pairs]


def _sources(root: Path, folder: Path) -> dict[str, bytes]:
    # A write through a link could leave the copy.
    return {
        path.relative_to(root).as_posix(): path.read_bytes()
        for path in folder.rglob("*.rs")
        if path.is_file()
        and path.resolve() == path
        and path.relative_to(folder).parts[0] != "target"
    }


@contextmanager
def _written(
    root: Path, files: Mapping[str, bytes], sources: Mapping[str, bytes]
) -> Iterator[None]:
    changed = [name for name, text in files.items() if text != sources[name]]
    try:
        for name in changed:
            (root / name).write_bytes(files[name])
        yield
    finally:
        for name in changed:
            (root / name).write_bytes(sources[name])
