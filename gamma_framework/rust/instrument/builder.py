"""The scratch workspace and the tools that build it, held for the length of a run."""

import contextlib
import shutil
from collections.abc import Collection, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

from attrs import Factory, evolve, frozen

from gamma_framework import __version__
from gamma_framework.ground.host.files import link, remove
from gamma_framework.ground.host.watchdog import tool_watchdog
from gamma_framework.ground.model.errors import CampaignError, UsageError
from gamma_framework.ground.model.events import Listener, Relayed, Status
from gamma_framework.ground.model.suite import CaseId
from gamma_framework.ground.model.text import some_of
from gamma_framework.ground.model.trial import Launch
from gamma_framework.ground.settings.options import BuildOptions
from gamma_framework.judging.process.environment import of_user
from gamma_framework.rust.cargo.arguments import LOCK_FILE, config, value_of
from gamma_framework.rust.cargo.driver import Driver
from gamma_framework.rust.cargo.metadata import cargo
from gamma_framework.rust.cargo.probe import ProbePackage
from gamma_framework.rust.cargo.profiles import fixed_build_settings
from gamma_framework.rust.cargo.recipe import Recipe
from gamma_framework.rust.cargo.runner import RunnerSetup, find_runner
from gamma_framework.rust.cargo.unused import skipped_packages
from gamma_framework.rust.discovery.scope import BuildScope
from gamma_framework.rust.instrument.differences import (
    Difference,
    DifferenceRemovedError,
    Differences,
)
from gamma_framework.rust.instrument.recording import Recording
from gamma_framework.rust.instrument.retained import Retained
from gamma_framework.rust.instrument.runtime import build_wrapper, runtime_key
from gamma_framework.rust.workspace.cache import claim
from gamma_framework.rust.workspace.ignored import ANY_ROOM, LARGE_ROOM, USUAL_ROOM, Room
from gamma_framework.rust.workspace.inventory import is_cargo_output
from gamma_framework.rust.workspace.scratch import Scratch
from gamma_framework.rust.workspace.target import (
    copy_additions,
    link_build,
    link_workspace,
    others_in_target,
    rerun_build_scripts,
    scratch_of,
)
from gamma_framework.rust.workspace.trimming import trimming_afterwards

_BASE = "base"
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
    passed_under_cargo: set[CaseId] = Factory(set)
    """The tests that failed for Gamma with no mutant, and were seen to pass for the user."""
    protects_files: bool = True
    """If not, nothing stops a write through a link, so the copies have as few as they can."""
    _seed: Path | None = None
    """A target folder that may have the dependencies built already."""

    recording: Recording | None = None

    def for_scope(self, scope: BuildScope) -> "Builder":
        """For other packages or features of the same checkout."""
        return evolve(self, scope=scope, recipe=recipe_of(scope, self.emit))

    def starting_from(self, cache: Path) -> "Builder":
        """Its first build takes the dependencies that a run with another cache has built."""
        return evolve(self, seed=cache / self._schema.parent.name / "guarded" / "target")

    def with_libraries(self) -> "Builder":
        """It also builds each library without its tests, so that other code can link it."""
        has_any = any(target.is_library for own in self.scope.built for target in own.targets)
        return evolve(self, recipe=evolve(self._recipe, plain_libraries=has_any))

    def copy_checkout(self) -> Scratch:
        """A copy that is not built itself, and can stand for another version of the checkout."""
        self._sync(
            scratch := scratch_of(self.scope.project, self.cache / f"{_BASE}-source"), (), None
        )
        return scratch

    @property
    def base_cache(self) -> Path:
        return self.cache / _BASE

    def for_base(self, scope: BuildScope, emit: Listener) -> "Builder":
        """For a project in `copy_checkout`. It shares the tools and the built dependencies."""
        (schema := self._schema.parent / _BASE / self._schema.name).parent.mkdir(exist_ok=True)
        self.base_cache.mkdir(exist_ok=True)
        own = scope, scratch_of(scope.project, self.base_cache), self.base_cache, emit
        tools = recipe_of(scope, emit), self._wrapper, self._setup
        return Builder(
            *own, *tools, schema, set(), self.protects_files, self._target_dir("guarded")
        )

    @property
    def differences(self) -> Differences:
        return Differences(self._schema.parent)

    def retained(self) -> Retained:
        return (
            Retained() if self._recipe.incremental == "never" else Retained.read(self._retained_at)
        )

    def retain(self, retained: Retained) -> None:
        retained.write(self._retained_at)

    @property
    def _retained_at(self) -> Path:
        """The text of a function that says that it runs must not reach a build that does not."""
        is_marked = self.recording and self.recording.is_complete
        return self._schema.with_suffix(".marked.json") if is_marked else self._schema

    def prepare_guarded_copy(self, sources: Collection[str], tested: Collection[str]) -> Driver:
        """Updates the scratch tree, and gives the Cargo that builds the tests of `tested`."""
        target_dir = self._current_target_dir("guarded")
        self._sync(self.scratch, sources, target_dir)
        driver = self._driver(self.scratch, target_dir, tested, checkout=self.scratch.checkout)
        if self._seed and not target_dir.exists():
            driver.copy_dependencies(self._seed, self.scope.project.packages)
        self._connect(self.scratch, driver)
        return driver

    def prepare_plain_copy(
        self,
        sources: Mapping[str, bytes],
        tested: Collection[str],
        edited: Collection[str] = (),
        lane: str = "lane",
        is_guarded_current: bool = False,
    ) -> tuple[Scratch, Driver]:
        """A second copy, which never holds a guard and has a target folder of its own."""
        scratch = scratch_of(self.scope.project, self.cache / lane)
        is_outside = self.differences.has(Difference.TARGET_OUTSIDE_COPY)
        target_dir = self._current_target_dir(lane) if is_outside else scratch.target
        self._sync(scratch, sources, target_dir)
        scratch.copy_for_writing((scratch.checkout / file).resolve() for file in edited)
        scratch.write(sources)
        # Cargo turns incremental builds off in CI, and here each mutant is built in turn.
        driver = self._driver(scratch, target_dir, tested, incremental="always")
        # An audit has no `sources`, and no guarded build that is known to be current.
        may_copy = (sources or is_guarded_current) and self._is_current("guarded")
        if may_copy and not target_dir.exists():
            driver.copy_dependencies(self._target_dir("guarded"), self.scope.project.packages)
        self._connect(scratch, driver)
        return scratch, driver

    def prepare_users_copy(self, room: Room | None) -> tuple[Scratch, Launch]:
        """A third copy, and the user's own `cargo test` in it, with no setting of Gamma's."""
        scratch = scratch_of(self.scope.project, self.cache / "plain")
        self._sync(scratch, (), None, room)
        self._copy_additions(scratch, scratch.target, room)
        driver = self._driver(scratch, scratch.target, ())
        env = {**of_user(), **driver.recipe.variables, "PWD": str(driver.invocation.cwd)}
        if driver.setup.has_target_folder:
            env["CARGO_TARGET_DIR"] = str(scratch.target)
        if driver.setup.has_build_folder:
            env["CARGO_BUILD_BUILD_DIR"] = str(scratch.target)
        return scratch, Launch((cargo(), "test", *driver.recipe.arguments), env["PWD"], env)

    def retry_without(self, difference: Difference) -> None:
        """Raises `DifferenceRemovedError`, unless the difference is gone already."""
        if not self.differences.has(difference):
            return
        self.differences.remove(difference)
        self.emit(Status("Retrying", f"as under `cargo test`: {difference}"))
        raise DifferenceRemovedError

    def advice_on_copy(self) -> str:
        """To follow other advice, about a failure that the user's own checkout may not have."""
        names = sorted(n for at, n in self.scratch.linked.items() if not is_cargo_output(at))
        links = f", and only links to {some_of(names)} unless you pass `--copy-ignored`"
        return "; if it passes in your checkout, the copy has another path" + links * bool(names)

    @property
    def wrapper(self) -> Path:
        return self._wrapper.result()

    def compile_seconds(self) -> tuple[Mapping[str, float], float]:
        """How long the guarded code took to compile, where it was not optimised.

        Gives the time of each test executable, by its file's stem, and that of all other targets.
        """
        seconds = {}
        for path in self._target_dir("guarded").glob("compile-seconds/*"):
            # A build that was killed may have left the file empty.
            seconds[path] = float(path.read_text(encoding="ascii") or 0)
        tests = {path.stem: own for path, own in seconds.items() if path.suffix == ".test"}
        return tests, sum(seconds.values()) - sum(tests.values())

    def prepare_optimised_build(self, tested: Collection[str]) -> Driver:
        """Gives a Cargo that builds the guarded copy, as it is now, into a folder of its own."""
        guarded, own = self._target_dir("guarded"), self._target_dir("optimised")
        driver = self._driver(
            self.scratch, own, tested, optimised=True, checkout=self.scratch.checkout
        )
        # Cargo can miss a change to a data file, so nothing of an earlier run is kept.
        remove(own)
        link_workspace(self.scratch, own)
        driver.copy_dependencies(guarded, self.scope.project.packages)
        # This is `CARGO_TARGET_TMPDIR`, which Gamma restores only in the unoptimised build.
        own.mkdir(exist_ok=True)
        link(own / "tmp", guarded / "tmp")
        return driver

    def _target_dir(self, name: str) -> Path:
        (folder := self._schema.with_name(name)).mkdir(parents=True, exist_ok=True)
        return folder / "target"

    def _is_current(self, name: str) -> bool:
        """Cargo does not see that the wrapper has stopped leaving out debug information."""
        has_none = self.differences.has(Difference.NO_DEBUG_INFORMATION)
        return has_none != self._schema.with_name(f"{name}.debug").exists()

    def _current_target_dir(self, name: str) -> Path:
        if not self._is_current(name):
            remove(self._target_dir(name))
            marker = self._schema.with_name(f"{name}.debug")
            if marker.exists():
                marker.unlink()
            else:
                marker.touch()
        return self._target_dir(name)

    def _own_folders(self) -> list[str]:
        """Those of a target folder that `cargo test` builds in."""
        toolchain = self.scope.toolchain.result()
        return [self._recipe.profile_folder, "tmp", *[toolchain.target] * toolchain.names_target]

    def _sync(
        self,
        scratch: Scratch,
        sources: Collection[str],
        target_dir: Path | None,
        room: Room | None = None,
    ) -> None:
        scope, project = self.scope, self.scope.project
        room = self._room(room)
        excluded = {project.target_dir, scope.artifacts, self.cache}
        in_target = others_in_target(scratch, project.target_dir, self._own_folders(), excluded)
        scratch.sync(sources, excluded, room, target_dir, in_target)
        if scratch.lost_files:
            rerun_build_scripts(scratch, project)

    def _room(self, wanted: Room | None = None) -> Room:
        has_links = self.differences.has(Difference.LINKS_TO_IGNORED_FILES)
        usual = USUAL_ROOM if has_links and self.protects_files else LARGE_ROOM
        room = ANY_ROOM if self.scope.settings.cache.copy_ignored else wanted or usual
        return evolve(room, takes_builds=not self.protects_files)

    def _copy_additions(self, scratch: Scratch, target_dir: Path, room: Room | None) -> None:
        toolchain = self.scope.toolchain.result()
        folder = Path(*[toolchain.target] * toolchain.names_target, self._recipe.profile_folder)
        original = self.scope.project.target_dir / folder
        programs = bool(room) or not self.differences.has(Difference.LINKS_TO_IGNORED_FILES)
        scratch.missing = copy_additions(original, target_dir / folder, self._room(room), programs)

    def _connect(self, scratch: Scratch, driver: Driver) -> None:
        self._copy_additions(scratch, driver.target_dir, None)
        if driver.target_dir != scratch.target:
            link_workspace(scratch, driver.target_dir)
            link_build(scratch, driver.target_dir, self._own_folders())
        driver.invocation.configure_other_cargos(scratch.path_of(Path(scratch.checkout.anchor)))

    def _driver(
        self, scratch: Scratch, target_dir: Path, tested: Collection[str], **changes: Any
    ) -> Driver:
        scope, setup, arguments = self.scope, self._setup.result(), self._recipe.arguments
        variables = {"RUSTUP_TOOLCHAIN": setup.rustup_toolchain} if setup.rustup_toolchain else {}
        variables |= {
            name: str(scratch.path_of(path))
            for name, path in setup.paths.items()
            if path.is_relative_to(scope.project.root)
            and (scratch.path_of(path).exists() or not path.exists())
        }
        if setup.lock_file:
            remove(lock := scratch.cache / "Cargo.lock")
            if setup.lock_file.is_file():
                shutil.copyfile(setup.lock_file, lock)
            variables["CARGO_RESOLVER_LOCKFILE_PATH"] = str(lock)
            arguments += (config(LOCK_FILE, lock),)
        recipe = evolve(
            self._recipe,
            arguments=arguments,
            variables=variables,
            skipped=skipped_packages(scope.project, scope.resolution.result(), tested),
            debug_information=not self.differences.has(Difference.NO_DEBUG_INFORMATION),
            **changes,
        )
        toolchain = scope.toolchain.result()
        return Driver(scratch.root, target_dir, toolchain, setup, self.wrapper, recipe)


@contextlib.contextmanager
def open_builder(
    scope: BuildScope, emit: Listener, claimed: Path | None = None
) -> Iterator[Builder]:
    """`claimed` is the cache, if this process already holds it."""
    root, folder, settings = scope.project.root, scope.project.folder, scope.settings
    toolchain = scope.toolchain.result()
    holding = contextlib.nullcontext(claimed) if claimed else claim(root, settings.cache.cache_dir)
    trimming = trimming_afterwards(root)
    with tool_watchdog(), holding as cache, trimming, ThreadPoolExecutor(2) as background:
        # Cargo does not see the runtime change, so each runtime has a build folder of its own.
        builds = cache / f"build-{runtime_key(toolchain.version)}"
        # A resumed campaign may still be running the tests of an older one.
        for stale in () if claimed else set(cache.glob("build-*")) - {builds}:
            remove(stale)
        wrapper = background.submit(build_wrapper, builds / "tools", toolchain.rustc, folder)
        probe = ProbePackage(builds / "probe", folder, settings.build.cargo_args)
        setup = background.submit(find_runner, probe, toolchain.target)
        scratch, recipe = scratch_of(scope.project, cache), recipe_of(scope, emit)
        if settings.cache.leak_dirs:
            emit(Status("Keeping", str(scratch.root)))
        try:
            schema = builds / f"schema-{__version__}.json"
            seed = builds / _BASE / "guarded" / "target"
            yield Builder(scope, scratch, cache, emit, recipe, wrapper, setup, schema, seed=seed)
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
    packages = scope.resolution.result().selecting(scope.project, scope.built)
    return Recipe(
        arguments=(*packages, *settings.features.arguments, f"--profile={profile}", *extra),
        settings=fixed_build_settings(root / "Cargo.toml", profile),
        profile=profile,
        variables={},
        members=tuple(package.name for package in scope.project.packages),
        folder=folder.relative_to(root) if folder.is_relative_to(root) else Path(),
        libraries_only=settings.tests.test_lib,
        plain_libraries=bool(scope.judging_tests.documented()),
        incremental="never" if settings.control.incremental == "no" else "as configured",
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
