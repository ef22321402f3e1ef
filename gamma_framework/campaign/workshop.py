"""The scratch workspace and the tools that build it, held for the length of a run."""

import contextlib
import shutil
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from attrs import frozen

from gamma_framework.campaign.settings import Build
from gamma_framework.campaign.survey import Survey
from gamma_framework.cargo.driver import Driver
from gamma_framework.model.mutant import Population
from gamma_framework.schema.runtime import build_wrapper, runtime_key
from gamma_framework.workspace.cache import claim, default_cache
from gamma_framework.workspace.scratch import Scratch


@frozen
class Workshop:
    scratch: Scratch
    cache: Path
    _survey: Survey
    _settings: Build
    _wrapper: Future[Path]

    def fill(self, population: Population, artifacts: Path) -> Driver:
        """Brings the scratch tree up to date, and gives the Cargo that builds it."""
        survey = self._survey
        excluded = {survey.project.target_dir, artifacts}
        self.scratch.sync(population.sources, excluded, self._settings.copy_ignored)
        wrapper = self._wrapper.result()
        packages = [f"--package={package.spec}" for package in survey.packages]
        arguments = (*packages, *survey.features.arguments)
        target_dir = wrapper.parent.with_name("target")
        return Driver(self.scratch.root, target_dir, survey.toolchain, wrapper, arguments)


@contextlib.contextmanager
def open_workshop(survey: Survey, settings: Build) -> Iterator[Workshop]:
    root, toolchain = survey.project.root, survey.toolchain
    with claim(default_cache(root)) as cache, ThreadPoolExecutor(1) as background:
        # Cargo does not see the runtime change, so each runtime has a build folder of its own.
        builds = cache / f"build-{runtime_key(toolchain.version)}"
        for stale in set(cache.glob("build-*")) - {builds}:
            shutil.rmtree(stale)
        wrapper = background.submit(build_wrapper, builds / "tools", toolchain.rustc, root)
        yield Workshop(Scratch(root, cache), cache, survey, settings, wrapper)
