"""Prepares a search for each library and program of a package."""

from collections.abc import Iterator, Sequence

from attrs import evolve

from gamma_framework.api import GuardedBuild, Mutant, Package, Report
from gamma_suggest.catalogue import OperationIndex, with_standard
from gamma_suggest.command_line import arguments_of, running
from gamma_suggest.engine import Engine
from gamma_suggest.examples import read_examples
from gamma_suggest.functions import functions_of
from gamma_suggest.harness import compile_harness
from gamma_suggest.placement import ExistingTest
from gamma_suggest.rustdoc import Library
from gamma_suggest.search import Searcher


def searches_for(
    package: Package,
    mutants: Sequence[Mutant],
    tests: Sequence[ExistingTest],
    report: Report,
    build: GuardedBuild,
    seed: int,
) -> Iterator[Searcher]:
    document, programs = build.describe(package.name), build.programs(package.name)
    library = Library(document) if document else None
    has_assert_cmd = any(own.alias == "assert_cmd" for own in package.dependencies)
    groups = {
        name: with_standard(running(name, path, has_assert_cmd), None)
        for name, path in programs.items()
    }
    if library:
        groups[""] = with_standard(functions_of(library), library)
    if not (every := [operation for own in groups.values() for operation in own]):
        return
    executable, compiled = compile_harness(build, package.name, every)
    folders = {target.root.parent for target in package.targets if target.kind == "test"}
    files = {
        result.mutant.file for result in report.results if result.mutant.package == package.name
    }
    sources = {file: report.sources[file] for file in sorted(files)}
    written = [(test.case.name, test.code) for test in tests]
    examples = read_examples(
        written, folders - {package.manifest.parent}, sources, mutants, (own.name for own in every)
    )
    for name, operations in groups.items():
        catalogue = OperationIndex(
            [own for own in compiled if own in set(operations)], None if name else library
        )
        own = arguments_of(name, programs[name], build, examples) if name else examples
        guards = [build.guards[mutant.id] for mutant in mutants]
        # Each run of a program computes its constants anew.
        guards = [evolve(guard, changes_constants=False) if name else guard for guard in guards]
        if catalogue.functions:
            yield Searcher(
                Engine(build, executable, compiled, guards, own), catalogue, own, mutants, seed
            )
