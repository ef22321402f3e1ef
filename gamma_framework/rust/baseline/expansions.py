"""Suites that compile a test target again, for the mutants that run in a proc macro.

A proc macro has guards like any other code, so its mutant is switched on in the compiler. Each
suite here runs `gamma_rt/wrapper/src/replay.rs` on one test target, or on one library's doctests.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

from attrs import evolve

from gamma_framework.api import Build
from gamma_framework.ground.host.files import remove
from gamma_framework.ground.model.suite import Binary, Facts, Suite
from gamma_framework.ground.model.trial import Launch
from gamma_framework.judging.cases import Baseline, RunnableSuite
from gamma_framework.rust.baseline.sampling import Sample, Sampler
from gamma_framework.rust.baseline.suites import FinishedBuild
from gamma_framework.rust.cargo.driver import Driver
from gamma_framework.rust.instrument.runtime import build_replay
from gamma_framework.rust.instrument.rustdoc import rustdoc_launches

HARNESS = "expansion"

_UNCHANGED = "gamma: no expansion changed"
_OWN_FAULT = "error: gamma-wrapper:"
_KEPT_EXECUTABLES = "gamma-expanded-*"
_OUTPUTS = "gamma-expanded-outputs"
_DOCTESTS = "doc"


class Replays:
    """The harness of these suites, which always run whole."""

    def suites(self, build: Build) -> Sequence[Suite]:
        return ()

    def launch(self, suite: Suite, cases: Sequence[str] | None, serial: bool) -> Launch:
        return suite.launch

    def read(
        self, suite: Suite, cases: Sequence[str] | None, exit_code: int | None, output: str
    ) -> Facts:
        fault = "the target could not be compiled again" * (_OWN_FAULT in output)
        return Facts(ok=exit_code == 0, cut_short=_UNCHANGED in output, fault=fault)


def measure_expansions(
    build: FinishedBuild, driver: Driver, usual: Sequence[RunnableSuite], sampler: Sampler
) -> tuple[list[Sample], set[int] | None]:
    """The first runs of the suites that reach a guard, and the sites that they cannot judge.

    `None` is any site. `usual` are the suites that the harnesses found in `build`.
    """
    replays = dict(_replays(build, driver, usual))
    samples = sampler.each((replay, "") for replay in replays)
    if not all(sample.passed for sample in samples):
        return [], None
    unjudged = {site for s in samples if not replays[s.runnable] for site in s.sites}
    by_suite = {sample.runnable: sample for sample in samples}
    return [by_suite[r] for r, runs in replays.items() if runs and by_suite[r].sites], unjudged


def reached_twice(baseline: Baseline) -> Iterator[int]:
    """The sites that run both while a target compiles and in its tests.

    The usual suite would run the mutant against the original's expansions.
    """
    for site, cases in baseline.reach.items():
        names = {(case.id.package, _target(case.id.suite)) for case in cases}
        if any((package, f"{HARNESS}/{target}") in names for package, target in names):
            yield site


def _target(suite: str) -> str:
    return _DOCTESTS if suite.startswith(f"{_DOCTESTS}/") else suite


def _replays(
    build: FinishedBuild, driver: Driver, usual: Sequence[RunnableSuite]
) -> Iterator[tuple[RunnableSuite, bool]]:
    """Each, and whether it runs its target's tests."""
    folders = {Path(binary.executable).parent for binary in build.binaries}
    for stale in (path for folder in folders for path in folder.glob(_KEPT_EXECUTABLES)):
        stale.unlink()
    remove(outputs := driver.target_dir / _OUTPUTS)
    program = build_replay(driver.wrapper, driver.toolchain.rustc, driver.root)

    def own(package: str, target: str) -> list[RunnableSuite]:
        return [r for r in usual if (r.suite.package, _target(r.suite.name)) == (package, target)]

    for binary in build.binaries:
        tests = own(binary.package, binary.name)
        launch, runs_tests = _test_launch(binary, tests)
        replay = (str(program), "test", binary.executable, str(outputs))
        launch = evolve(launch, argv=(*replay, *launch.argv))
        suite = Suite(binary.package, binary.name, build.file_of(binary.target), launch, ())
        yield _replay(suite, tests), runs_tests
    launches = rustdoc_launches(driver, build.libraries, build.folder, build.test_args)
    for package, rustdoc in launches.items():
        replay = (str(program), "doctests", package, str(outputs))
        launch = evolve(rustdoc, argv=(*replay, *rustdoc.argv))
        suite = Suite(package, _DOCTESTS, build.file_of(build.libraries[package]), launch, ())
        yield _replay(suite, own(package, _DOCTESTS)), True


def _test_launch(binary: Binary, tests: Sequence[RunnableSuite]) -> tuple[Launch, bool]:
    """A harness that does not name the executable cannot be given another."""
    launches = [
        one.harness.launch(one.suite, None, False) for one in tests if not one.suite.separate
    ]
    if len(tests) == len(launches) == 1 and binary.executable in launches[0].argv:
        return launches[0], True
    return evolve(binary.launch, argv=()), not tests


def _replay(suite: Suite, tests: Sequence[RunnableSuite]) -> RunnableSuite:
    """It holds every resource that one of `tests` may."""
    claims = {claim for one in tests for own in one.suite.resources.values() for claim in own}
    suite = evolve(
        suite,
        name=f"{HARNESS}/{suite.name}",
        resources={"": tuple(sorted(claims, key=str))} if claims else {},
        solitary=("",) * any(one.suite.solitary for one in tests),
    )
    return RunnableSuite(suite, Replays(), HARNESS, statics=())
