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
    Suite,
    with_thread_limit,
)
from gamma_framework.ground.model.trial import Completed, Launch
from gamma_framework.ground.settings.options import Tests
from gamma_framework.judging.cases import RunnableSuite
from gamma_framework.judging.process.environment import DOCTESTS_OF
from gamma_framework.rust.cargo.driver import Driver
from gamma_framework.rust.cargo.messages import BuildOutput
from gamma_framework.rust.cargo.recorder import LaunchRecorder
from gamma_framework.rust.cargo.statics import statics_of
from gamma_framework.rust.discovery.judging_tests import JudgingTests
from gamma_framework.rust.discovery.resources import declared_resources
from gamma_framework.rust.workspace.scratch import Scratch

_TOOL_SECONDS = 3600
_SHRINKING_CRATES = frozenset(("proptest", "quickcheck", "bolero", "arbtest"))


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
    thread_limits: set[int] = Factory(set)
    """Those that any harness has given so far, since a rebuild asks one harness at a time."""
    left_out: set[CaseId] = Factory(set)
    """Tests that cannot pass in this build."""

    @property
    def options(self) -> Tests:
        return self.judging_tests.options

    def collect(self, output: BuildOutput) -> list[RunnableSuite]:
        return self.suites_of(self.finished_build(output, lambda _: None))

    def finished_build(
        self, output: BuildOutput, count_ignored: Callable[[int], None]
    ) -> FinishedBuild:
        remove(self.folder)
        self.folder.mkdir(parents=True)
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
            if name in self.packages
        }
        arguments = self.options.cargo_test_args
        return FinishedBuild(
            self.driver, self.folder, binaries, libraries, arguments, self.warn, count_ignored
        )

    def suites_of(self, build: FinishedBuild) -> list[RunnableSuite]:
        by_name = {(binary.package, binary.name): binary for binary in build.binaries}
        runnables = [
            self._runnable(suite, by_name.get((suite.package, suite.name)), name)
            for name, harness in self.harnesses.items()
            for whole in harness.suites(build)
            for suite in (self._narrowed(whole, harness, build) if self.left_out else [whole])
        ]
        claims = (claim for runnable in runnables for claim in runnable.suite.resources.get("", ()))
        self.thread_limits.update(c.capacity for c in claims if c.name == TEST_THREADS)
        if limit := min(self.thread_limits, default=0):
            return [evolve(g, suite=with_thread_limit(g.suite, limit)) for g in runnables]
        return runnables

    def _narrowed(self, suite: Suite, harness: Harness, build: FinishedBuild) -> Sequence[Suite]:
        """The suite with no test of `left_out`."""
        every = {"", *suite.cases, *suite.broken}
        named = {name: CaseId(suite.package, suite.name, name) for name in every}
        dropped = {name for name in every if named[name] in self.left_out}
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
        alone = evolve(
            build,
            folder=Path(tempfile.mkdtemp(dir=build.folder)),
            binaries=[
                b for b in build.binaries if (b.package, b.name) == (suite.package, suite.name)
            ],
            test_args=(*build.test_args, *skips),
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

    def _runnable(self, suite: Suite, binary: Binary | None, harness: str) -> RunnableSuite:
        paths = self.driver.sources_of(binary) if binary else ()
        sources = [
            (os.path.relpath(path, self.scratch.root), path.read_bytes())
            for path in paths
            if path.suffix == ".rs" and path.is_file()
        ]
        claims = dict(suite.resources)
        for case, declared in declared_resources(sources, suite.cases).items():
            claims[case] = (*claims.get(case, ()), *declared)
        package = next(p for p in self.judging_tests.packages if p.name == suite.package)
        return RunnableSuite(
            evolve(suite, resources=claims),
            self.harnesses[harness],
            harness,
            binary.executable if binary else "",
            shrinks=any(used.package in _SHRINKING_CRATES for used in package.dependencies),
            # Only the tests of one executable share a process.
            statics=statics_of(binary.executable) if binary and not suite.process_per_case else (),
        )

    def _check_capacities(self, runnables: Sequence[RunnableSuite]) -> None:
        used = {r.name for g in runnables for own in g.suite.resources.values() for r in own}
        for name in self.options.capacities.keys() - used:
            hint = suggestion(name, used)
            self.warn(
                f"no test in this run declares the resource `{name}`" + f"; {hint}" * bool(hint)
            )
