"""Asks the harnesses for the suites of a finished build."""

import os
import tempfile
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path

from attrs import Factory, evolve, frozen

from gamma_framework.api import Harness
from gamma_framework.ground.host.files import remove
from gamma_framework.ground.model.errors import UsageError, suggestion
from gamma_framework.ground.model.project import Target
from gamma_framework.ground.model.suite import (
    TEST_THREADS,
    Binary,
    CaseId,
    Resource,
    Suite,
    with_thread_limit,
)
from gamma_framework.ground.model.trial import Completed, Launch
from gamma_framework.ground.settings.options import Tests
from gamma_framework.judging.process.environment import DOCTESTS_OF
from gamma_framework.rust.baseline import source_signs
from gamma_framework.rust.cargo.driver import Driver
from gamma_framework.rust.cargo.messages import BuildOutput
from gamma_framework.rust.cargo.recorder import LaunchRecorder
from gamma_framework.rust.discovery.judging_tests import JudgingTests
from gamma_framework.rust.discovery.resources import declared_resources
from gamma_framework.rust.workspace.scratch import Scratch
from gamma_framework.trials.requests import RunnableSuite

_TOOL_SECONDS = 3600
_CARGO = Resource("cargo")


@frozen
class CargoAccess:
    """What plugins may do with a scratch workspace and its Cargo."""

    _driver: Driver

    @property
    def root(self) -> Path:
        return self._driver.root

    @property
    def cargo_args(self) -> Sequence[str]:
        return self._driver.recipe.arguments

    def cargo(self, *arguments: str) -> Launch:
        return self._driver.cargo(*arguments)

    def run(self, launch: Launch) -> Completed:
        return self._driver.run(launch, _TOOL_SECONDS, None)


@frozen
class FinishedBuild(CargoAccess):
    folder: Path
    binaries: Sequence[Binary]
    libraries: Mapping[str, Target]
    test_args: Sequence[str]
    warn: Callable[[str], None]
    count_ignored: Callable[[int], None]

    def cargo(self, *arguments: str) -> Launch:
        return self._driver.cargo(*arguments).with_env(**{DOCTESTS_OF: " ".join(self.libraries)})

    def recorder(self, status: int) -> LaunchRecorder:
        return self._driver.recorder(f"keep-{status}", self.folder)

    def file_of(self, target: Target) -> str:
        return Path(os.path.relpath(target.root, self.root)).as_posix()


@frozen
class SuiteCollector:
    """Finds the suites of a build, by asking each harness."""

    harnesses: Mapping[str, Harness]
    judging_tests: JudgingTests
    packages: Collection[str]
    """Those of `judging_tests` whose tests are wanted now."""
    scratch: Scratch
    driver: Driver
    folder: Path
    """Where harnesses keep their files."""
    warn: Callable[[str], None] = lambda _: None
    mutated_code_has_state: bool = False
    thread_limits: set[int] = Factory(set)
    """Those that any harness has given so far, since a rebuild asks one harness at a time."""
    left_out: set[CaseId] = Factory(set)
    """Tests that cannot pass in this build."""
    only: Collection[CaseId] | None = None
    """If given, no other test is wanted."""

    @property
    def options(self) -> Tests:
        return self.judging_tests.options

    @property
    def _wants_doctests(self) -> bool:
        return self.only is None or any(case.suite.startswith("doc/") for case in self.only)

    def collect(self, output: BuildOutput) -> list[RunnableSuite]:
        return self.suites_of(self.finished_build(output, lambda _: None), output)

    def finished_build(
        self, output: BuildOutput, count_ignored: Callable[[int], None]
    ) -> FinishedBuild:
        remove(self.folder)
        self.folder.mkdir()
        moved = self.scratch.path_of
        packages = {
            moved(p.manifest): p.name
            for p in self.judging_tests.packages
            if p.name in self.packages
        }
        binaries = self.driver.binaries(output, packages, self.folder)
        binaries = [binary for binary in binaries if self.judging_tests.admits(binary.target)]
        libraries = {
            name: evolve(target, root=moved(target.root))
            for name, target in self.judging_tests.documented().items()
            if name in self.packages and self._wants_doctests
        }
        arguments = self.options.cargo_test_args
        return FinishedBuild(
            self.driver, self.folder, binaries, libraries, arguments, self.warn, count_ignored
        )

    def suites_of(self, build: FinishedBuild, output: BuildOutput) -> list[RunnableSuite]:
        by_name = {(binary.package, binary.name): binary for binary in build.binaries}
        users = self._packages_with_built_dependencies(output)
        is_narrowed = self.left_out or self.only is not None
        runnables = [
            self._runnable(suite, by_name.get((suite.package, suite.name)), name, users)
            for name, harness in self.harnesses.items()
            for whole in harness.suites(build)
            for suite in (self._narrowed(whole, harness, build) if is_narrowed else [whole])
        ]
        claims = (claim for runnable in runnables for claim in runnable.suite.resources.get("", ()))
        self.thread_limits.update(c.capacity for c in claims if c.name == TEST_THREADS)
        if limit := min(self.thread_limits, default=0):
            return [evolve(g, suite=with_thread_limit(g.suite, limit)) for g in runnables]
        return runnables

    def _narrowed(self, suite: Suite, harness: Harness, build: FinishedBuild) -> Sequence[Suite]:
        """The suite with no test of `left_out`, and with none but those of `only`."""
        every = {"", *suite.cases, *suite.broken}
        named = {name: CaseId(suite.package, suite.name, name) for name in every}
        dropped = {name for name in every if named[name] in self.left_out}
        if self.only is not None and named[""] not in self.only:
            dropped |= {name for name in every - {""} if named[name] not in self.only}
            dropped |= set() if every - {""} else {""}
        kept = sorted(every - dropped - {""})
        if not dropped:
            return [suite]
        if "" in dropped or not kept:
            return []
        if suite.separate:
            broken = {name: text for name, text in suite.broken.items() if name in kept}
            return [evolve(suite, cases=tuple(n for n in suite.cases if n in kept), broken=broken)]
        # Only the harness can start a whole suite without some of its tests.
        skips = (word for name in sorted(dropped) for word in ("--skip", name))
        modes = (word for word in build.test_args if word.endswith("ignored"))
        alone = evolve(
            build,
            folder=Path(tempfile.mkdtemp(dir=build.folder)),
            binaries=[
                b for b in build.binaries if (b.package, b.name) == (suite.package, suite.name)
            ],
            test_args=(*build.test_args, *skips)
            if self.only is None
            else (*modes, "--exact", *kept),
            count_ignored=lambda _: None,
        )
        suites = harness.suites(alone)
        # `--skip` also drops each test whose name holds that of another.
        self.left_out.update(named[n] for n in set(kept).difference(*(s.cases for s in suites)))
        return suites

    def check(self, runnables: Sequence[RunnableSuite]) -> None:
        """Whether the user's filters and capacities name anything."""
        if self.judging_tests.shared and len(self.packages) < len(self.judging_tests.packages):
            return
        if (arguments := self.options.cargo_test_args) and not (runnables or self.left_out):
            raise UsageError(f"no test matches `{' '.join(arguments)}`")
        self._check_capacities(runnables)

    def _packages_with_built_dependencies(self, output: BuildOutput) -> set[str]:
        """An optional dependency may be off, and an empty file stands in for an unused one."""
        built = {
            artifact.manifest
            for artifact in output.artifacts
            if artifact.target.kind != "custom-build"
            and any(path.is_file() and path.stat().st_size for path in map(Path, artifact.files))
        }
        if len(built) == 1:
            return set()
        return {package.name for package in self.judging_tests.packages if package.dependencies}

    def _runnable(
        self, suite: Suite, binary: Binary | None, harness: str, with_dependencies: set[str]
    ) -> RunnableSuite:
        paths = self.driver.sources_of(binary) if binary else ()
        sources = [
            (os.path.relpath(path, self.scratch.root), path.read_bytes())
            for path in paths
            if path.suffix == ".rs" and path.is_file()
        ]
        code = source_signs.without_comments(source for _, source in sources)
        claims = dict(suite.resources)
        if source_signs.runs_cargo(code):
            if binary and binary.target.kind == "test":
                # Two trials would build into one folder, each with its own mutant.
                claims[""] = (*claims.get("", ()), _CARGO)
            self.warn(
                f"{suite.package} {suite.name} seems to run Cargo, which is slow for each mutant "
                "that it reaches; `--exclude-test` leaves a target out"
            )
        for case, declared in declared_resources(sources, suite.cases).items():
            claims[case] = (*claims.get(case, ()), *declared)
        return RunnableSuite(
            evolve(suite, resources=claims),
            self.harnesses[harness],
            harness,
            uses_io=source_signs.uses_io(code),
            shares_state=self.mutated_code_has_state or source_signs.has_state(code),
            shrinks=source_signs.shrinks(code),
            executable=binary.executable if binary else "",
            has_dependencies=suite.package in with_dependencies,
        )

    def _check_capacities(self, runnables: Sequence[RunnableSuite]) -> None:
        used = {r.name for g in runnables for own in g.suite.resources.values() for r in own}
        for name in self.options.capacities.keys() - used:
            hint = suggestion(name, used)
            self.warn(
                f"no test in this run declares the resource `{name}`" + f"; {hint}" * bool(hint)
            )
