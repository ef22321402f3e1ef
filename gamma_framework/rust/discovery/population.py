"""Discovery, from packages to their population."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence, Set
from functools import partial
from itertools import chain

from gamma_framework.ground.host.parallel import run_in_processes
from gamma_framework.ground.model.mutant import Mutant, Population
from gamma_framework.ground.model.project import Package
from gamma_framework.ground.model.text import counted, some_of
from gamma_framework.ground.syntax.cfg import Cfg
from gamma_framework.ground.syntax.facts import PackageFacts
from gamma_framework.rust.discovery.modules import ModuleFinder, SourceFile
from gamma_framework.rust.discovery.mutate import FileMutants, MutantGenerator
from gamma_framework.rust.discovery.policy import idle_note
from gamma_framework.rust.discovery.selection import Selection
from gamma_framework.rust.discovery.uncompiled import left_out_of
from gamma_framework.rust.discovery.walk import items_on_lines

_FUNCTIONS_WORTH_SPREADING = 400


def discover(
    packages: Sequence[tuple[Package, Cfg]],
    finder: ModuleFinder,
    generator: MutantGenerator,
    selection: Selection,
    unused_mutators: Set[str],
    overwritten: Collection[str] = (),
    undoes: bool = False,
) -> Population:
    """`unused_mutators` are the default ones that this run leaves out.

    `overwritten` are the files that the build writes. With `undoes`, a diff's hunks are mutants.
    """
    sources: dict[str, bytes] = {}
    tasks: dict[SourceFile, Callable[[], FileMutants]] = {}
    sizes: dict[SourceFile, int] = {}
    used: set[tuple[str, int]] = set()
    generated: list[str] = []
    undone: list[Mutant] = []
    edited = {file.path: file for file in selection.change.files} if selection.change else {}
    for files, cfg in _crates(packages, finder, selection):
        # Files that are not selected still say what the package's names mean.
        facts = PackageFacts(file.root for file in files)
        for file in files:
            is_named = selection.names_file(file.path)
            if file.path in overwritten or (file.is_generated and not is_named):
                generated += [file.path] * selection.takes_file(file.path)
                used.update(directive.place for directive in file.policy.inherited)
                continue
            sources[file.path] = file.root.source
            if selection.takes_file(file.path):
                only = _items(file, cfg, selection)
                changed = selection.lines_in(file.path)
                if undoes and file.path in edited:
                    undone += generator.undo(file, cfg, edited[file.path])
                tasks[file] = partial(generator.apply, file, cfg, facts, only, changed)
                sizes[file] = file.root.source.count(b"fn ") if only is None else len(only)
            else:
                used.update(directive.place for directive in file.policy.inherited)
    largest_first = sorted(tasks, key=sizes.__getitem__, reverse=True)
    ordered = [tasks[file] for file in largest_first]
    is_worth_spreading = sum(sizes.values()) > _FUNCTIONS_WORTH_SPREADING
    found = run_in_processes(ordered) if is_worth_spreading else [task() for task in ordered]
    used.update(*(findings.used for findings in found))
    with_siblings = sorted(chain(undone, *(own.mutants for own in found)), key=_source_order)
    mutants = tuple(filter(selection.takes, with_siblings))
    proved = [
        entry for findings in found for entry in findings.proved if selection.takes(entry.mutant)
    ]
    notes = [*finder.notes, *(note for findings in found for note in findings.notes)]
    notes += _unused_directives(tasks, used, unused_mutators)
    notes += _generated_notes(sorted(generated), overwritten)
    chosen = (
        {m.file for m in mutants}
        if selection.splits_files
        else filter(selection.takes_file, sources)
    )
    whole = sorted(zip(largest_first, found, strict=True), key=lambda pair: pair[0].path)
    return Population(
        mutants=mutants,
        sources=dict(sorted(sources.items())),
        files=tuple(sorted(chosen)),
        proved=tuple(sorted(proved, key=lambda entry: _source_order(entry.mutant))),
        notes=tuple(dict.fromkeys(notes)),
        left_out=sum(
            selection.takes(m) and not m.suppression for own in found for m in own.left_out
        ),
        tables=sum(len(own.tables) for own in found),
        logic_lines={file.path: own.logic_lines for file, own in whole if own.logic_lines},
        unmutated=tuple(code for _, own in whole for code in own.unmutated),
        with_siblings=tuple(with_siblings) if selection.takes_few else None,
        uncompiled=tuple(
            left_out_of(file.path, file.root.source, own.uncompiled)
            for file, own in whole
            if own.uncompiled
        ),
        changed_logic=tuple(code for _, own in whole for code in own.changed_logic),
    )


def _items(file: SourceFile, cfg: Cfg, selection: Selection) -> Collection[str] | None:
    """The paths of the only items in which the selection can take a mutant."""
    if selection.items is not None:
        return selection.items[file.path]
    lines = selection.lines_in(file.path)
    return None if lines is None else items_on_lines(file.root, file.conditions, cfg, lines)


def _crates(
    packages: Sequence[tuple[Package, Cfg]], finder: ModuleFinder, selection: Selection
) -> Iterator[tuple[list[SourceFile], Cfg]]:
    """Each mutant of a build script needs a build, so only a diff or an id selects one."""
    named = {*(selection.changed or ()), *(selection.items or ())}
    for package, cfg in packages:
        yield finder.files(package, cfg), cfg
        for target in package.targets if named else ():
            if target.kind == "custom-build":
                yield [f for f in finder.target_files(package, target, cfg) if f.path in named], cfg


def _generated_notes(files: Sequence[str], overwritten: Collection[str]) -> Iterator[str]:
    if written := [file for file in files if file in overwritten]:
        count = counted(len(written), "file")
        yield f"{count} that the build writes got no mutant: {some_of(written)}"
    if marked := [file for file in files if file not in overwritten]:
        count = counted(len(marked), "file")
        yield f"{count} marked `@generated` got no mutant: {some_of(marked)}"


def _unused_directives(
    files: Iterable[SourceFile], used: Set[tuple[str, int]], unused_mutators: Set[str]
) -> Iterator[str]:
    for directive in (directive for file in files for directive in file.policy.directives):
        could_apply = unused_mutators.isdisjoint(directive.mutators or unused_mutators)
        if directive.name == "skip" and directive.place not in used and could_apply:
            yield idle_note(*directive.place)


def _source_order(mutant: Mutant) -> tuple[str, int, int, str]:
    return mutant.file, mutant.span.start, -mutant.span.end, mutant.mutator
