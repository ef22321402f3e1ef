"""Lists again the mutants of the files that have changed since a report was made."""

import re
from collections.abc import Collection
from concurrent.futures import Future
from pathlib import Path

from attrs import evolve

from gamma_framework.ground.model.mutant import Confidence, Mutant, Population
from gamma_framework.ground.model.project import Project
from gamma_framework.ground.model.report import Report
from gamma_framework.ground.registry.catalogue import Catalogue
from gamma_framework.ground.registry.plugins import Registry
from gamma_framework.ground.settings.options import Select, Settings, Tests
from gamma_framework.ground.syntax.items import outside_tests
from gamma_framework.rust.cargo.toolchain import Toolchain
from gamma_framework.rust.discovery.accepted import files_accepted_anew
from gamma_framework.rust.discovery.discovery import Discovery


def changes_since(
    report: Report, project: Project, settings: Settings, toolchain: Future[Toolchain] | None
) -> tuple[dict[str, bytes | None], list[Mutant]]:
    """The text of each new or edited file, or `None` if it is gone, and their present mutants.

    A file in which only tests have changed is not listed.
    """
    texts = {file: _read(project.root / file) for file in report.sources}
    changed = {file: text for file, text in texts.items() if text != report.sources[file]}
    # The usual edit adds a unit test. That only moves mutants, so they need no listing.
    edited = {
        file
        for file, text in changed.items()
        if text is not None and outside_tests(text) != outside_tests(report.sources[file])
    }
    accepted = {file for file in files_accepted_anew(report, project.root) if texts.get(file)}
    edited |= accepted
    changed |= {file: texts[file] for file in accepted}
    if not (packages := _owners(edited, report, project)):
        return changed | dict.fromkeys(edited), []
    given = settings.select
    select = Select(
        packages=packages,
        mutators=_mutators(report, Catalogue.load(Registry(settings.plugin_options))),
        exclude_files=given.exclude_files,
        exclude_re=given.exclude_re,
        errors=given.errors,
        exclude_trait_impls=given.exclude_trait_impls,
        provers=given.provers,
    )

    def listing(files: Collection[str]) -> Population:
        globs = tuple("/" + re.sub(r"[\\*?\[\] ]", r"\\\g<0>", file) for file in sorted(files))
        own = evolve(settings, select=evolve(select, files=globs), tests=Tests())
        return Discovery(project, own, toolchain).population()

    found = listing(edited)
    mutants = list(found.mutants)
    # Spans belong to the text that discovery read, which an editor may have saved again.
    changed |= {file: found.sources[file] for file in edited & found.sources.keys()}
    known = found.sources if report.unselected is None else (*report.sources, *report.unselected)
    if new := found.sources.keys() - known:
        added = listing(new)
        changed |= {file: added.sources[file] for file in added.files}
        mutants += added.mutants
    return changed, mutants


def _read(path: Path) -> bytes | None:
    try:
        return path.read_bytes() if path.is_file() else None
    except OSError:
        return None


def _owners(files: Collection[str], report: Report, project: Project) -> tuple[str, ...]:
    named = {r.mutant.file: r.mutant.package for r in report.results if r.mutant.file in files}
    members = {package.manifest.parent: package.name for package in project.packages}
    owners = {name for name in members.values() if name in named.values()}
    for file in (file for file in files if named.get(file) not in owners):
        above = [members[folder] for folder in (project.root / file).parents if folder in members]
        owners.update(above[:1])
    return tuple(sorted(owners))


def _mutators(report: Report, catalogue: Catalogue) -> tuple[str, ...]:
    """Selectors for the mutators that the report seems to have had."""
    mutants = [result.mutant for result in report.results]
    used = {mutant.mutator for mutant in mutants} & catalogue.mutators.keys()
    noisy = {mutant.mutator for mutant in mutants if mutant.confidence is Confidence.OPTIMISTIC}
    usual = set(catalogue.expand("@default"))
    left_out = (f"!{name}" for name in sorted(usual - used))
    return ("@default", *left_out, *sorted((used - usual) | (used & noisy)))
