"""Discovery, from packages to their population."""

from collections.abc import Iterable, Iterator, Sequence, Set

from gamma_framework.discovery.modules import ModuleFinder, SourceFile
from gamma_framework.discovery.mutate import Mutagen
from gamma_framework.discovery.selection import Selection
from gamma_framework.model.mutant import Mutant, Population, Proved
from gamma_framework.model.project import Package
from gamma_framework.syntax.cfg import Cfg
from gamma_framework.syntax.facts import PackageFacts


def discover(
    packages: Sequence[tuple[Package, Cfg]],
    finder: ModuleFinder,
    mutagen: Mutagen,
    selection: Selection,
    unused_mutators: Set[str],
) -> Population:
    """`unused_mutators` are the default ones that this run leaves out."""
    sources: dict[str, bytes] = {}
    found: list[Mutant | Proved] = []
    idle: list[str] = []
    for package, cfg in packages:
        files = finder.files(package, cfg)
        # Files that are not selected still say what the package's names mean.
        facts = PackageFacts(file.root for file in files)
        for file in files:
            sources[file.path] = file.root.source
            if selection.takes_file(file.path):
                found += mutagen.mutants(file, cfg, facts)
            else:
                for directive in file.policy.inherited:
                    directive.used = True
        idle += _idle((f for f in files if selection.takes_file(f.path)), unused_mutators)
    mutants = [entry for entry in found if isinstance(entry, Mutant) and selection.takes(entry)]
    proved = [
        entry for entry in found if isinstance(entry, Proved) and selection.takes(entry.mutant)
    ]
    chosen = (
        {m.file for m in mutants}
        if selection.splits_files
        else filter(selection.takes_file, sources)
    )
    return Population(
        mutants=tuple(sorted(mutants, key=_source_order)),
        sources=dict(sorted(sources.items())),
        files=tuple(sorted(chosen)),
        proved=tuple(sorted(proved, key=lambda entry: _source_order(entry.mutant))),
        notes=(*finder.notes, *mutagen.notes, *idle),
    )


def _idle(files: Iterable[SourceFile], unused_mutators: Set[str]) -> Iterator[str]:
    for directive in (directive for file in files for directive in file.policy.directives):
        had_its_chance = unused_mutators.isdisjoint(directive.mutators or unused_mutators)
        if directive.name == "skip" and not directive.used and had_its_chance:
            yield f"{directive.file}:{directive.line}: this `skip` governs no mutant"


def _source_order(mutant: Mutant) -> tuple[str, int, int, str]:
    return mutant.file, mutant.span.start, -mutant.span.end, mutant.mutator
