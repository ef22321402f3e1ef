"""Discovery, from packages to their population."""

from collections.abc import Sequence
from pathlib import Path

from gamma_framework.discovery.modules import ModuleFinder
from gamma_framework.discovery.mutate import Mutagen
from gamma_framework.model.mutant import Mutant, Population, Proved
from gamma_framework.model.project import Package
from gamma_framework.syntax.cfg import Cfg
from gamma_framework.syntax.facts import PackageFacts


def discover(root: Path, packages: Sequence[tuple[Package, Cfg]], mutagen: Mutagen) -> Population:
    finder = ModuleFinder(root)
    sources: dict[str, bytes] = {}
    found: list[Mutant | Proved] = []
    for package, cfg in packages:
        files = finder.files(package, cfg)
        facts = PackageFacts(file.root for file in files)
        for file in files:
            sources[file.path] = file.root.source
            found += mutagen.mutants(file, cfg, facts)
    mutants = (entry for entry in found if isinstance(entry, Mutant))
    proved = (entry for entry in found if isinstance(entry, Proved))
    return Population(
        mutants=tuple(sorted(mutants, key=_source_order)),
        sources=dict(sorted(sources.items())),
        proved=tuple(sorted(proved, key=lambda entry: _source_order(entry.mutant))),
        notes=(*finder.notes, *sorted(mutagen.notes)),
    )


def _source_order(mutant: Mutant) -> tuple[str, int, int, str]:
    return mutant.file, mutant.span.start, -mutant.span.end, mutant.mutator
