"""The stage that needs no build: from settings to a population."""

import time
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from functools import cached_property

from attrs import evolve

from gamma_framework.api import Prover
from gamma_framework.ground.model.mutant import Mutant, Population
from gamma_framework.ground.model.project import Package, Project
from gamma_framework.ground.model.results import RunDescription
from gamma_framework.ground.model.text import counted
from gamma_framework.ground.registry.catalogue import Catalogue
from gamma_framework.ground.registry.plugins import PROVERS, Registry
from gamma_framework.ground.settings.options import Settings
from gamma_framework.ground.syntax.cfg import Cfg
from gamma_framework.rust.cargo.toolchain import Toolchain
from gamma_framework.rust.discovery.changed_files import (
    changed_names,
    find_owners,
    packages_of_unowned,
)
from gamma_framework.rust.discovery.judging_tests import unused_dependents
from gamma_framework.rust.discovery.modules import ModuleFinder
from gamma_framework.rust.discovery.mutate import MutantGenerator
from gamma_framework.rust.discovery.packages import choose_members
from gamma_framework.rust.discovery.population import discover
from gamma_framework.rust.discovery.same_packages import as_when_found, may_reach
from gamma_framework.rust.discovery.scope import BuildScope, artifact_folder, compiled_files
from gamma_framework.rust.discovery.selectors import Matches, described, selection_of
from gamma_framework.rust.discovery.skipped_changes import skipped_changes
from gamma_framework.rust.workspace.cache import default_cache


class Discovery:
    def __init__(
        self, project: Project, settings: Settings, toolchain: Future[Toolchain] | None = None
    ) -> None:
        self.project = project
        self._started = time.time_ns() // 1_000_000
        self._select = select = settings.select
        # In a member's folder, Cargo selects only that member.
        in_member = project.folder != project.root and not select.workspace
        self._narrow = settings.narrowed or select.only_survivors or in_member
        cache = settings.cache.cache_dir or default_cache(project.root)
        self.selection = selection_of(select, project, artifact_folder(project, settings), cache)
        if self.selection.changed is None:
            settings = as_when_found(project, settings, self.selection.origins)
        changed, items = self.selection.changed, self.selection.items
        self._all_constants = settings.build.rebuild_lane or self.selection.ids is not None
        all_are_default = len(project.default_packages) == len(project.packages)
        self._files = (changed if changed is not None or all_are_default else items) or ()
        self._read_owners(settings)
        self.unplaced = packages_of_unowned(project, changed or (), self._owners)
        """The members with a changed Rust file that no target is known to include."""
        touched = {o.package.name for o in self._owners.values() if o.target.is_product}
        touched |= self.unplaced
        members = choose_members(project, settings.select, settings.tests, touched)
        self.scope = BuildScope.of(project, settings, members, toolchain)
        self.registry = Registry(settings.plugin_options)
        self.catalogue = Catalogue.load(self.registry)
        self.choices = self.catalogue.select(select.mutators)

    def _read_owners(self, settings: Settings) -> None:
        self._compiled = compiled_files(self.project, settings)
        self._owners = find_owners(self.project, self._files, self._compiled.hidden)

    def refresh(self) -> None:
        """Takes in what a build has shown of the source files."""
        self._read_owners(self.scope.settings)

    @cached_property
    def provers(self) -> dict[str, Prover]:
        return self.registry.choose(PROVERS, self._select.provers)

    def population(self) -> Population:
        def cfg(package: Package) -> Cfg:
            scripted = any(target.kind == "custom-build" for target in package.targets)
            features = self.scope.resolution.result().features(package)
            return Cfg(self.scope.toolchain.result().cfg, features, scripted)

        select = self._select
        packages = [(package, cfg(package)) for package in self.scope.mutated]
        generator = MutantGenerator(
            self.choices,
            self.provers,
            select.errors,
            select.exclude_trait_impls,
            self._all_constants,
            self.catalogue.macros,
        )
        unused = set(self.catalogue.expand("@default")) - {c.mutator.name for c in self.choices}
        finder = ModuleFinder(self.project.root, self.catalogue, self._compiled.hidden)
        population = discover(
            packages, finder, generator, self.selection, unused, self._compiled.overwritten
        )
        Matches(self.project, population).check(select, self.selection)
        cfgs = {package.name: own for package, own in packages}
        skipped = skipped_changes(
            self._owners, self.selection, cfgs, self.catalogue.macros, population.sources
        )
        return evolve(population, skipped=tuple(skipped))

    def package_sets(self, mutants: Sequence[Mutant]) -> list[tuple[str, ...]]:
        changed = {owner.package.name for owner in self._owners.values()}
        judging_tests, origins = self.scope.judging_tests, self.selection.origins
        sets = judging_tests.package_sets(mutants, changed if self.selection.takes_few else None)
        if (
            not origins
            or judging_tests.options.test_workspace
            or judging_tests.options.test_packages
        ):
            return sets
        reaching = may_reach(self.project, {mutant.package for mutant in mutants}, origins)
        kept = (tuple(name for name in names if name in reaching) for names in sets)
        return [names for names in kept if names] or sets

    @property
    def changed_functions(self) -> set[str]:
        return changed_names(self.project.root, self.selection.changed or {})

    def describe(self, population: Population) -> RunDescription:
        sources = {file: population.sources[file] for file in population.files}
        root, selection = self.project.root, self.selection
        top = next((folder for folder in (root, *root.parents) if (folder / ".git").exists()), root)
        usual = self.catalogue.select(())
        narrowed = evolve(selection, shard=None).splits_files or not all(
            c in self.choices for c in usual
        )
        everything = len(self.scope.mutated) == len(self.project.packages)
        return RunDescription(
            sources,
            notes=(*population.notes, *_left_out(population)),
            project=root.name,
            prefix="".join(f"{part}/" for part in root.relative_to(top).parts),
            created=self._started,
            shard=selection.shard,
            filtered=narrowed,
            diffed=selection.changed is not None,
            unselected=tuple(sorted(population.sources.keys() - sources)) if everything else None,
            selection=described(self._select),
            packages=self.scope.members.built,
            skipped=population.skipped,
            logic_lines=population.logic_lines,
            unmutated=population.unmutated,
            advice=dict(unused_dependents(self.project, self.scope.judging_tests)),
            narrow=self._narrow or selection.changed is not None,
        )


def _left_out(population: Population) -> Iterator[str]:
    if population.tables:
        tables = counted(population.tables, "large table")
        yield f"only an even sample of {tables} is mutated; `--rebuild-lane` mutates every entry"
    if population.left_out:
        count = counted(population.left_out, "mutant")
        yield f"{count} left out of constants that macros define; `--rebuild-lane` judges them"
    if unread := sum(code.count for code in population.unmutated if code.unreadable):
        lines = counted(unread, "line")
        yield f"Gamma could not read {lines} of logic, which `gamma list files` shows"
