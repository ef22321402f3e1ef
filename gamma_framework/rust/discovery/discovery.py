"""The stage that needs no build: from settings to a population."""

import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from concurrent.futures import Future
from functools import cached_property

from attrs import evolve

from gamma_framework.api import Prover
from gamma_framework.ground.model.mutant import Mutant, Population, SkippedCode
from gamma_framework.ground.model.project import Package, Project
from gamma_framework.ground.model.results import RunDescription
from gamma_framework.ground.model.text import counted
from gamma_framework.ground.registry.catalogue import Catalogue
from gamma_framework.ground.registry.plugins import PROVERS, Registry
from gamma_framework.ground.settings.options import Features, Settings
from gamma_framework.ground.syntax.cfg import Cfg
from gamma_framework.rust.cargo.toolchain import Toolchain
from gamma_framework.rust.discovery.accepted import with_accepted
from gamma_framework.rust.discovery.changed_files import (
    changed_names,
    find_owners,
    packages_of_unowned,
)
from gamma_framework.rust.discovery.features import features_for
from gamma_framework.rust.discovery.judging_tests import unused_dependents
from gamma_framework.rust.discovery.modules import ModuleFinder
from gamma_framework.rust.discovery.mutate import MutantGenerator
from gamma_framework.rust.discovery.packages import Members, choose_members
from gamma_framework.rust.discovery.population import discover
from gamma_framework.rust.discovery.same_packages import as_when_found, may_reach
from gamma_framework.rust.discovery.scope import BuildScope, artifact_folder, compiled_files
from gamma_framework.rust.discovery.selection import PlacedEdit, Selection
from gamma_framework.rust.discovery.selectors import Matches, described, selection_of
from gamma_framework.rust.discovery.skipped_changes import skipped_changes
from gamma_framework.rust.discovery.uncompiled import uncompiled_files
from gamma_framework.rust.workspace.cache import default_cache


class Discovery:
    def __init__(
        self,
        project: Project,
        settings: Settings,
        toolchain: Future[Toolchain] | None = None,
        selection: Selection | None = None,
        members: Members | None = None,
    ) -> None:
        """It takes the first feature set. A `selection` has been checked already."""
        self.project, self._settings, self._is_checked = project, settings, bool(selection)
        settings = evolve(settings, features=settings.features.each_set[0])
        self.other_features: dict[Features, list[SkippedCode]] = {}
        """After `population`: the features that changed code needs, each with that code."""
        self._started = time.time_ns() // 1_000_000
        self._select = select = settings.select
        # In a member's folder, Cargo selects only that member.
        in_member = project.folder != project.root and not select.workspace
        is_diffed = select.since is not None or select.in_diff is not None
        self.is_narrow = settings.narrowed or select.only_survivors or in_member or is_diffed
        cache = settings.cache.cache_dir or default_cache(project.root)
        artifacts = artifact_folder(project, settings)
        self.selection = selection or selection_of(select, project, artifacts, cache)
        if self.selection.changed is None:
            settings = as_when_found(project, settings, self.selection.origins)
        changed, items = self.selection.changed, self.selection.items
        self._all_constants = settings.build.rebuild_lane or self.selection.ids is not None
        all_are_default = len(project.default_packages) == len(project.packages)
        files = (changed if changed is not None or all_are_default else items) or ()
        self._files = {*files, *self.selection.killed_before}
        self._read_owners(settings)
        self.unplaced = packages_of_unowned(
            project, [f for f, own in (changed or {}).items() if own], self._owners
        )
        """The members with a changed Rust file that no target is known to include."""
        touched = {o.package.name for o in self._owners.values() if o.target.is_mutable}
        touched |= self.unplaced
        members = members or choose_members(project, settings.select, settings.tests, touched)
        self.scope = BuildScope.of(project, settings, members, toolchain)
        self.registry = Registry(settings.plugin_options)
        self.catalogue = Catalogue.load(self.registry)
        self.choices = self.catalogue.select(select.mutators)

    def with_features(self, features: Features) -> "Discovery":
        settings = evolve(self._settings, features=features)
        return Discovery(self.project, settings, self.scope.toolchain, self.selection)

    def also_taking(self, killed_before: Mapping[str, Collection[PlacedEdit]]) -> "Discovery":
        old = self.selection.killed_before
        both = {f: {*old.get(f, ()), *killed_before.get(f, ())} for f in {*old, *killed_before}}
        selection = evolve(self.selection, killed_before=both)
        found = Discovery(self.project, self._settings, self.scope.toolchain, selection)
        found._is_checked = self._is_checked
        return found

    def _read_owners(self, settings: Settings) -> None:
        self._compiled = compiled_files(self.project, settings)
        self._owners = find_owners(self.project, self._files, self._compiled.hidden)

    def refresh(self) -> None:
        """Takes in what a build has shown of the source files."""
        self._read_owners(self.scope.settings)

    @cached_property
    def provers(self) -> dict[str, Prover]:
        return self.registry.choose(PROVERS, self._select.provers)

    @property
    def has_usual_mutators(self) -> bool:
        return all(choice in self.choices for choice in self.catalogue.select(()))

    def population(self, undoes: bool = False) -> Population:
        """With `undoes`, each hunk of a diff is a mutant too."""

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
            takes_unchecked=(self.selection.changed, self.selection.ids) != (None, None),
        )
        unused = set(self.catalogue.expand("@default")) - {c.mutator.name for c in self.choices}
        finder = ModuleFinder(self.project.root, self.catalogue, self._compiled.hidden)
        population = discover(
            packages, finder, generator, self.selection, unused, self._compiled.overwritten, undoes
        )
        population = with_accepted(population, self.project.root)
        if not self._is_checked:
            # Another feature set may have the mutants that are named.
            has_all = len(self._settings.features.each_set) == 1
            named = select if has_all else evolve(select, mutants=(), re=())
            chosen = self.selection if has_all else evolve(self.selection, findings={})
            Matches(self.project, population).check(named, chosen)
        cfgs = {package.name: own for package, own in packages}
        macros, features = self.catalogue.macros, self.scope.settings.features
        skipped = list(
            skipped_changes(self._owners, self.selection, cfgs, macros, population.sources)
        )
        self.other_features = {}
        for code, predicates in (pair for pair in skipped if pair[1]):
            package = self._owners[code.file].package
            if own := features_for(predicates, self.project, package, cfgs[package.name], features):
                self.other_features.setdefault(own, []).append(code)
        uncompiled = list(population.uncompiled)
        may_lack_files = uncompiled or any(
            t.required_features for p, _ in packages for t in p.targets
        )
        for package, own_cfg in packages if may_lack_files and population.logic_lines else ():
            found = uncompiled_files(self.project.root, package, own_cfg, population.sources)
            uncompiled += [code for code in found if self.selection.takes_file(code.file)]
        return evolve(
            population,
            skipped=tuple(code for code, _ in skipped),
            uncompiled=tuple(sorted(code for code in uncompiled if code.lines)),
        )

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
        narrowed = evolve(selection, shard=None).splits_files or not self.has_usual_mutators
        others = (m for m in population.mutants if not selection.is_changed(m))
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
            narrow=self.is_narrow,
            features=(self.scope.settings.features.name,),
            uncompiled=population.uncompiled,
            changed_logic=()
            if selection.ids or selection.shard or selection.names
            else population.changed_logic,
            killed_before=frozenset(m.id for m in others if selection.was_killed(m)),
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
