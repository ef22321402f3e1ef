"""The scratch workspace and the tools that build it, held for the length of a run."""

import contextlib
import shutil
from collections.abc import Collection, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from attrs import evolve, frozen

from gamma_framework import __version__
from gamma_framework.cargo.arguments import value_of
from gamma_framework.cargo.driver import Driver, Recipe
from gamma_framework.cargo.probe import ProbePackage
from gamma_framework.cargo.runner import RunnerSetup, find_runner
from gamma_framework.cargo.unused import skipped_packages
from gamma_framework.config.options import BuildOptions
from gamma_framework.discovery.scope import BuildScope
from gamma_framework.instrument.retained import Retained
from gamma_framework.instrument.runtime import build_wrapper, runtime_key
from gamma_framework.model.errors import CampaignError, UsageError
from gamma_framework.model.events import Listener, Relayed, Status
from gamma_framework.process.watchdog import tool_watchdog
from gamma_framework.workspace.cache import claim
from gamma_framework.workspace.files import link, remove
from gamma_framework.workspace.scratch import Scratch

_OURS = ("--target-dir", "--manifest-path", "--message-format")
_TARGETS = ("--lib", "--doc", "--all-targets", "--test", "--tests", "--bin", "--bins")


@frozen
class Builder:
    scope: BuildScope
    scratch: Scratch
    cache: Path
    emit: Listener
    _recipe: Recipe
    _wrapper: Future[Path]
    _setup: Future[RunnerSetup]
    _schema: Path

    def retained(self) -> Retained:
        return Retained.read(self._schema) if self._recipe.incremental else Retained()

    def retain(self, retained: Retained) -> None:
        retained.write(self._schema)

    def prepare_guarded_copy(self, sources: Collection[str], tested: Collection[str]) -> Driver:
        """Updates the scratch tree, and gives the Cargo that builds the tests of `tested`."""
        skipped = skipped_packages(self.scope.project, self.scope.resolution.result(), tested)
        return self._prepare(self.scratch, sources, "target", evolve(self._recipe, skipped=skipped))

    def prepare_plain_copy(
        self, sources: Mapping[str, bytes], tested: Collection[str]
    ) -> tuple[Scratch, Driver]:
        """A second copy, which never holds a guard and has a target folder of its own."""
        scratch = Scratch(self.scratch.checkout, self.cache / "lane")
        skipped = skipped_packages(self.scope.project, self.scope.resolution.result(), tested)
        recipe = evolve(self._recipe, incremental=True, skipped=skipped)
        driver = self._prepare(scratch, sources, "lane", recipe)
        scratch.write(sources)
        # An audit has no `sources`, and no guarded build that is known to be current.
        if sources and not driver.target_dir.exists():
            driver.copy_dependencies(self._schema.with_name("target"), self.scope.project.packages)
        return scratch, driver

    def compile_seconds(self) -> tuple[Mapping[str, float], float]:
        """How long the guarded code took to compile, where it was not optimised.

        Gives the time of each test executable, by its file's stem, and that of all other targets.
        """
        seconds = {}
        for path in self._schema.with_name("target").glob("compile-seconds/*"):
            # A build that was killed may have left the file empty.
            seconds[path] = float(path.read_text(encoding="ascii") or 0)
        tests = {path.stem: own for path, own in seconds.items() if path.suffix == ".test"}
        return tests, sum(seconds.values()) - sum(tests.values())

    def prepare_optimised_build(self, tested: Collection[str]) -> Driver:
        """Gives a Cargo that builds the guarded copy, as it is now, into a folder of its own."""
        skipped = skipped_packages(self.scope.project, self.scope.resolution.result(), tested)
        recipe = evolve(self._recipe, optimised=True, skipped=skipped)
        driver = self._driver(self.scratch, "optimised", recipe)
        guarded = self._schema.with_name("target")
        # Cargo can miss a change to a data file, so nothing of an earlier run is kept.
        remove(driver.target_dir)
        driver.copy_dependencies(guarded, self.scope.project.packages)
        # This is `CARGO_TARGET_TMPDIR`, which Gamma restores only in the unoptimised build.
        driver.target_dir.mkdir(exist_ok=True)
        link(driver.target_dir / "tmp", guarded / "tmp")
        return driver

    def _prepare(
        self, scratch: Scratch, sources: Collection[str], target: str, recipe: Recipe
    ) -> Driver:
        scope, target_dir = self.scope, self._schema.with_name(target)
        excluded = {scope.project.target_dir, scope.artifacts}
        scratch.sync(sources, excluded, scope.settings.cache.copy_ignored, target_dir)
        return self._driver(scratch, target, recipe)

    def _driver(self, scratch: Scratch, target: str, recipe: Recipe) -> Driver:
        scope, target_dir = self.scope, self._schema.with_name(target)
        wrapper, setup = self._wrapper.result(), self._setup.result()
        variables = {
            name: str(scratch.path_of(path))
            for name, path in setup.paths.items()
            if path.is_relative_to(scope.project.root)
            and (scratch.path_of(path).exists() or not path.exists())
        }
        recipe = evolve(recipe, variables=variables)
        return Driver(scratch.root, target_dir, scope.toolchain.result(), setup, wrapper, recipe)


@contextlib.contextmanager
def open_builder(
    scope: BuildScope, emit: Listener, claimed: Path | None = None
) -> Iterator[Builder]:
    """`claimed` is the cache, if this process already holds it."""
    root, folder, settings = scope.project.root, scope.project.folder, scope.settings
    toolchain, recipe = scope.toolchain.result(), recipe_of(scope, emit)
    holding = contextlib.nullcontext(claimed) if claimed else claim(root, settings.cache.cache_dir)
    with tool_watchdog(), holding as cache, ThreadPoolExecutor(2) as background:
        # Cargo does not see the runtime change, so each runtime has a build folder of its own.
        builds = cache / f"build-{runtime_key(toolchain.version)}"
        for stale in set(cache.glob("build-*")) - {builds}:
            remove(stale)
        wrapper = background.submit(build_wrapper, builds / "tools", toolchain.rustc, folder)
        probe = ProbePackage(builds / "probe", folder, settings.build.cargo_args)
        setup = background.submit(find_runner, probe, toolchain.target)
        scratch = Scratch(root, cache)
        if settings.cache.leak_dirs:
            emit(Status("Keeping", str(scratch.root)))
        try:
            schema = builds / f"schema-{__version__}.json"
            yield Builder(scope, scratch, cache, emit, recipe, wrapper, setup, schema)
        except (CampaignError, OSError) as error:
            if is_disk_full(error, cache):
                raise CampaignError(
                    "the disk is full",
                    detail=str(error),
                    help=f"free some space, or move {cache} with `--cache-dir`; "
                    "`--resume-testing` goes on with a campaign that had begun to judge",
                ) from error
            raise


def is_disk_full(error: Exception, cache: Path) -> bool:
    """A compiler or linker that runs out of room has many ways of saying so."""
    said = f"{error} {getattr(error, 'detail', '')}"
    return "No space left" in said or shutil.disk_usage(cache).free < 1 << 20


def recipe_of(scope: BuildScope, emit: Listener) -> Recipe:
    settings, root, folder = scope.settings, scope.project.root, scope.project.folder
    build = settings.build
    profile, extra = _profile(build)
    packages = [f"--package={package.spec}" for package in scope.built]
    return Recipe(
        arguments=(*packages, *settings.features.arguments, f"--profile={profile}", *extra),
        profile=profile,
        variables={},
        folder=folder.relative_to(root) if folder.is_relative_to(root) else Path(),
        libraries_only=settings.tests.test_lib,
        plain_libraries=bool(scope.judging_tests.documented()),
        incremental=settings.control.incremental != "no",
        timeout=build.build_timeout,
        timeout_multiplier=build.build_timeout_multiplier,
        relay=(lambda line: emit(Relayed(line))) if build.show_build else None,
    )


def _profile(build: BuildOptions) -> tuple[str, list[str]]:
    """The profile, however it was given, and the other arguments for Cargo."""
    extra = list(build.cargo_args)
    for flag in (*_OURS, *_TARGETS):
        if any(word.partition("=")[0] == flag for word in extra):
            instead = "; `--test-lib` and `--include-test` choose the tests" * (flag in _TARGETS)
            raise UsageError(
                f"Gamma decides Cargo's `{flag}` itself", help=f"take it out of `-C`{instead}"
            )
    given = {build.profile, value_of("--profile", extra)} - {None}
    given |= {"release" for word in extra if word in ("--release", "-r")}
    if len(given) > 1:
        raise UsageError(f"more than one profile is given: {', '.join(sorted(map(str, given)))}")
    if "--profile" in extra:
        del extra[extra.index("--profile") : extra.index("--profile") + 2]
    extra = [w for w in extra if w not in ("--release", "-r") and not w.startswith("--profile=")]
    return next(iter(given), None) or "test", extra
