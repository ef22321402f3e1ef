"""Discovery, from packages to their population."""

from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from functools import partial

from gamma_framework.discovery.modules import ModuleFinder, SourceFile
from gamma_framework.discovery.mutate import Findings, Mutagen
from gamma_framework.discovery.selection import Selection
from gamma_framework.model.mutant import Mutant, Population
from gamma_framework.model.project import Package
from gamma_framework.process.spread import spread
from gamma_framework.syntax.cfg import Cfg
from gamma_framework.syntax.facts import PackageFacts

_FUNCTIONS_WORTH_SPREADING = 400


def discover(
    packages: Sequence[tuple[Package, Cfg]],
    finder: ModuleFinder,
    mutagen: Mutagen,
    selection: Selection,
    unused_mutators: Set[str],
) -> Population:
    """`unused_mutators` are the default ones that this run leaves out."""
    sources: dict[str, bytes] = {}
    tasks: dict[SourceFile, Callable[[], Findings]] = {}
    used: set[tuple[str, int]] = set()
    for package, cfg in packages:
        files = finder.files(package, cfg)
        # Files that are not selected still say what the package's names mean.
        facts = PackageFacts(file.root for file in files)
        for file in files:
            sources[file.path] = file.root.source
            if selection.takes_file(file.path):
                tasks[file] = partial(mutagen.apply, file, cfg, facts)
            else:
                used.update(directive.place for directive in file.policy.inherited)
    functions = {file: file.root.source.count(b"fn ") for file in tasks}
    ordered = [tasks[file] for file in sorted(tasks, key=functions.__getitem__, reverse=True)]
    repays = sum(functions.values()) > _FUNCTIONS_WORTH_SPREADING
    found = spread(ordered) if repays else [task() for task in ordered]
    used.update(*(findings.used for findings in found))
    mutants = [
        mutant for findings in found for mutant in findings.mutants if selection.takes(mutant)
    ]
    proved = [
        entry for findings in found for entry in findings.proved if selection.takes(entry.mutant)
    ]
    notes = [*finder.notes, *(note for findings in found for note in findings.notes)]
    notes += _idle(tasks, used, unused_mutators)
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
        notes=tuple(dict.fromkeys(notes)),
    )


def _idle(
    files: Iterable[SourceFile], used: Set[tuple[str, int]], unused_mutators: Set[str]
) -> Iterator[str]:
    for directive in (directive for file in files for directive in file.policy.directives):
        had_its_chance = unused_mutators.isdisjoint(directive.mutators or unused_mutators)
        if directive.name == "skip" and directive.place not in used and had_its_chance:
            yield f"{directive.file}:{directive.line}: this `skip` governs no mutant"


def _source_order(mutant: Mutant) -> tuple[str, int, int, str]:
    return mutant.file, mutant.span.start, -mutant.span.end, mutant.mutator
