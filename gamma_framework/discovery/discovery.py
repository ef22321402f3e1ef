"""The stage that needs no build: from settings to a population."""

import time
from collections.abc import Sequence
from concurrent.futures import Future
from functools import cached_property
from pathlib import Path

from attrs import evolve

from gamma_framework.api import Prover
from gamma_framework.cargo.resolution import Resolution, resolve
from gamma_framework.cargo.toolchain import Toolchain, find_toolchain
from gamma_framework.config.options import Settings
from gamma_framework.discovery.changed_files import changed_names, find_owners
from gamma_framework.discovery.judging_tests import JudgingTests, unused_dependents
from gamma_framework.discovery.modules import ModuleFinder
from gamma_framework.discovery.mutate import MutantGenerator
from gamma_framework.discovery.packages import Members, choose_members, packages_named
from gamma_framework.discovery.population import discover
from gamma_framework.discovery.selectors import Matches, described, selection_of
from gamma_framework.discovery.skipped_changes import skipped_changes
from gamma_framework.model.mutant import Mutant, Population
from gamma_framework.model.project import Package, Project
from gamma_framework.model.results import Description
from gamma_framework.model.text import counted
from gamma_framework.process.parallel import in_background
from gamma_framework.registry.catalogue import Catalogue
from gamma_framework.registry.plugins import PROVERS, Registry
from gamma_framework.syntax.cfg import Cfg
from gamma_framework.workspace.cache import default_cache


class Discovery:
    def __init__(
        self,
        project: Project,
        settings: Settings,
        members: Members | None = None,
        toolchain: Future[Toolchain] | None = None,
    ) -> None:
        """`members` are those of an earlier run, where this goes back to one."""
        self.project = project
        self._started = time.time_ns() // 1_000_000
        self._toolchain = toolchain or in_background(
            find_toolchain, project.folder, settings.build.cargo_args
        )
        self._select = select = settings.select
        self._rebuild_lane = settings.build.rebuild_lane
        self.artifacts = artifact_folder(project, settings)
        cache = settings.cache.cache_dir or default_cache(project.root)
        self.selection = selection = selection_of(select, project, self.artifacts, cache)
        diffed = selection.changed is not None
        all_are_default = len(project.default_packages) == len(project.packages)
        files = selection.changed if diffed or all_are_default else selection.items
        self._owners = find_owners(project, files or ())
        self._changed_packages = {owner.package.name for owner in self._owners.values()}
        touched = {o.package.name for o in self._owners.values() if o.target.is_product}
        self.members = members or choose_members(project, select, settings.tests, touched)
        self.packages = packages_named(project, self.members.mutated)
        self.built = packages_named(project, self.members.built)
        arguments = (*settings.features.arguments, *settings.build.cargo_args)
        self._resolution = in_background(resolve, project, self.built, arguments)
        self.judging_tests = JudgingTests.of(project, self.members.tested, settings.tests, diffed)
        self.registry = Registry(settings.plugin_options)
        self.catalogue = Catalogue.load(self.registry)
        self.choices = self.catalogue.select(select.mutators)

    @property
    def resolution(self) -> Resolution:
        return self._resolution.result()

    @property
    def toolchain(self) -> Toolchain:
        return self._toolchain.result()

    @cached_property
    def provers(self) -> dict[str, Prover]:
        return self.registry.choose(PROVERS, self._select.provers)

    def population(self) -> Population:
        def cfg(package: Package) -> Cfg:
            scripted = any(target.kind == "custom-build" for target in package.targets)
            return Cfg(self.toolchain.cfg, self.resolution.features(package), scripted)

        select = self._select
        packages = [(package, cfg(package)) for package in self.packages]
        generator = MutantGenerator(
            self.choices,
            self.provers,
            select.errors,
            select.exclude_trait_impls,
            self._rebuild_lane,
        )
        unused = set(self.catalogue.expand("@default")) - {c.mutator.name for c in self.choices}
        finder = ModuleFinder(self.project.root, self.catalogue)
        population = discover(packages, finder, generator, self.selection, unused)
        if not self._rebuild_lane:
            population = _without_compile_time(population)
        Matches(self.project, population).check(select, self.selection)
        cfgs = {package.name: own for package, own in packages}
        skipped = skipped_changes(self._owners, self.selection, cfgs, self._rebuild_lane)
        return evolve(population, skipped=tuple(skipped))

    def rounds(self, mutants: Sequence[Mutant]) -> list[tuple[str, ...]]:
        changed = self._changed_packages if self.selection.takes_few else None
        return self.judging_tests.rounds(mutants, changed)

    @property
    def changed_functions(self) -> set[str]:
        return changed_names(self.project.root, self.selection.changed or {})

    def describe(self, population: Population) -> Description:
        counts = ((population.left_out, "mutant"), (population.tables, "whole table"))
        count = " and ".join(counted(*each) for each in counts if each[0])
        left_out = f"{count} left out of const and static code; `--rebuild-lane` judges them"
        sources = {file: population.sources[file] for file in population.files}
        root, selection = self.project.root, self.selection
        top = next((folder for folder in (root, *root.parents) if (folder / ".git").exists()), root)
        usual = self.catalogue.select(())
        narrowed = evolve(selection, shard=None).splits_files or not all(
            c in self.choices for c in usual
        )
        everything = len(self.packages) == len(self.project.packages)
        return Description(
            sources,
            notes=(*population.notes, *[left_out] * bool(count)),
            project=root.name,
            prefix="".join(f"{part}/" for part in root.relative_to(top).parts),
            created=self._started,
            shard=selection.shard,
            filtered=narrowed,
            diffed=selection.changed is not None,
            unselected=tuple(sorted(population.sources.keys() - sources)) if everything else None,
            selection=described(self._select),
            packages=self.members.built,
            skipped=population.skipped,
            advice=dict(unused_dependents(self.project, self.judging_tests)),
        )


def _without_compile_time(population: Population) -> Population:
    return evolve(
        population,
        mutants=tuple(mutant for mutant in population.mutants if not mutant.compile_time),
        proved=tuple(entry for entry in population.proved if not entry.mutant.compile_time),
        left_out=sum(m.compile_time and not m.suppression for m in population.mutants),
    )


def artifact_folder(project: Project, settings: Settings) -> Path:
    return (settings.output.artifact_dir or project.target_dir / "cargo-gamma").absolute()
