"""The stage that needs no build: from settings to a population."""

import time
from functools import cached_property
from pathlib import Path

from attrs import evolve

from gamma_framework.api import Prover
from gamma_framework.campaign.population.jury import Jury, packages_named
from gamma_framework.campaign.population.scope import Matches, selection_of
from gamma_framework.campaign.settings.options import Settings
from gamma_framework.cargo.features import Features, resolve_features
from gamma_framework.cargo.toolchain import Toolchain, find_toolchain
from gamma_framework.discovery.modules import ModuleFinder
from gamma_framework.discovery.mutate import Mutagen
from gamma_framework.discovery.population import discover
from gamma_framework.model.mutant import Population
from gamma_framework.model.project import Package, Project
from gamma_framework.model.report import Report
from gamma_framework.model.text import counted
from gamma_framework.process.spread import in_background
from gamma_framework.registry.catalogue import Catalogue
from gamma_framework.registry.plugins import PROVERS, Registry
from gamma_framework.syntax.cfg import Cfg
from gamma_framework.workspace.cache import default_cache


class Survey:
    def __init__(self, project: Project, settings: Settings) -> None:
        self.project = project
        self._started = time.time_ns() // 1_000_000
        self._toolchain = in_background(find_toolchain, project.root, settings.build.cargo_args)
        self.registry = Registry(settings.plugin_options)
        self._select = select = settings.select
        named_packages = packages_named(project, select.packages)
        defaults = packages_named(project, project.default_packages)
        self.packages = list(project.packages) if select.workspace else named_packages or defaults
        self.jury = Jury.of(project, self.packages, settings.tests)
        self.built = [p for p in project.packages if p in self.packages or p in self.jury.packages]
        self._rebuild_lane = settings.build.rebuild_lane
        named = settings.features.features
        self.features = Features(
            tuple(name for entry in named for name in entry.replace(",", " ").split()),
            settings.features.all_features,
            not settings.features.no_default_features,
        )
        self.catalogue = Catalogue.load(self.registry)
        self.choices = self.catalogue.select(select.mutators)
        self.artifacts = artifact_folder(project, settings)
        cache = settings.cache.cache_dir or default_cache(project.root)
        self.selection = selection_of(select, project, self.artifacts, cache)

    @property
    def toolchain(self) -> Toolchain:
        return self._toolchain.result()

    @cached_property
    def provers(self) -> dict[str, Prover]:
        return self.registry.choose(PROVERS, self._select.provers)

    def population(self) -> Population:
        features = resolve_features(self.project.packages, self.built, self.features)

        def cfg(package: Package) -> Cfg:
            scripted = any(target.kind == "custom-build" for target in package.targets)
            return Cfg(self.toolchain.cfg, features[package.name], scripted)

        select = self._select
        packages = [(package, cfg(package)) for package in self.packages]
        mutagen = Mutagen(
            self.choices,
            self.provers,
            select.errors,
            select.exclude_trait_impls,
            self._rebuild_lane,
        )
        unused = set(self.catalogue.expand("@default")) - {c.mutator.name for c in self.choices}
        finder = ModuleFinder(self.project.root, self.catalogue)
        population = discover(packages, finder, mutagen, self.selection, unused)
        if not self._rebuild_lane:
            population = _without_compile_time(population)
        Matches(self.project, population).check(select, self.selection)
        return population

    def draft(self, population: Population) -> Report:
        """What a report says before any mutant is judged."""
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
        return Report(
            (),
            sources,
            notes=(*population.notes, *[left_out] * bool(count)),
            project=root.name,
            prefix="".join(f"{part}/" for part in root.relative_to(top).parts),
            created=self._started,
            shard=selection.shard,
            filtered=narrowed,
            diffed=selection.changed is not None,
            unselected=tuple(sorted(population.sources.keys() - sources)) if everything else None,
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
