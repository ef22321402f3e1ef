"""Gets a green baseline from the schema, or finds out whose fault a red one is."""

from collections.abc import Callable, Sequence
from pathlib import Path

from attrs import frozen

from gamma_framework.baseline.coverage import CoverageRunner, Sample
from gamma_framework.baseline.failures import Failure, red_baseline
from gamma_framework.baseline.suites import SuiteCollector
from gamma_framework.cargo.messages import BuildOutput
from gamma_framework.instrument.compile_loop import CompileLoop, InstrumentedBuild
from gamma_framework.model.events import Listener, Status
from gamma_framework.model.text import counted
from gamma_framework.model.trial import Evidence, Limits
from gamma_framework.trials.cases import Baseline
from gamma_framework.trials.dispatch import Dispatcher
from gamma_framework.trials.isolation import IsolationPolicy
from gamma_framework.trials.requests import Group
from gamma_framework.trials.runners import Runners
from gamma_framework.workspace.files import remove
from gamma_framework.workspace.snapshot import TreeSnapshot


@frozen
class MeasuredBuild:
    prepared: InstrumentedBuild
    groups: Sequence[Group]
    baseline: Baseline
    watch: TreeSnapshot
    launches: int
    ignored_tests: int


@frozen
class BaselineRunner:
    compile_loop: CompileLoop
    collector: SuiteCollector
    runners: Runners
    isolation: IsolationPolicy
    limits: Limits
    backup: Path
    artifacts: Path
    emit: Listener

    def calibrate(self, prepared: InstrumentedBuild) -> MeasuredBuild:
        tests, driver = self.collector.tests, self.collector.driver
        original_passes = False
        lacks_examples = any(
            t.kind == "example" for p in self.collector.judging_tests.packages for t in p.targets
        )
        while True:
            ignored: list[int] = []
            groups, watch, dispatcher = self._set_up(prepared.build, ignored.append)
            if tests.no_baseline:
                return MeasuredBuild(
                    prepared, groups, Baseline.unmeasured(groups), watch, 0, sum(ignored)
                )
            note = f" ({sum(ignored):,} ignored)" * any(ignored)
            self.emit(Status("Testing", f"{_count(groups)} with no mutant{note}"))
            census = CoverageRunner(dispatcher, prepared.site_count, self.limits, self.emit)
            plain = census.plain(groups)
            failures, red = _failures(census, groups, plain)
            if not failures:
                baseline = census.baseline(
                    plain, tests.whole_test_binaries, len(prepared.activations)
                )
                return MeasuredBuild(
                    prepared, groups, baseline, watch, dispatcher.launches, sum(ignored)
                )
            if sum(map(census.grant_need, red)):
                continue
            if driver.stop_sparing():
                prepared = self.compile_loop.converge()
                continue
            if lacks_examples:
                driver.build_examples()
                lacks_examples = False
                continue
            if not original_passes:
                self._check_original()
                original_passes = True
            # A guard shifts columns and takes room on the stack, and a test can see both.
            sites = {site for sample in red for site in sample.sites}
            if not (self.compile_loop.isolate(sites) or self.compile_loop.leave_unguarded(sites)):
                raise red_baseline(failures, True, self.artifacts)
            prepared = self.compile_loop.converge()

    def _set_up(
        self, build: BuildOutput, count_ignored: Callable[[int], None]
    ) -> tuple[list[Group], TreeSnapshot, Dispatcher]:
        # Cargo offers this folder to integration tests, and never empties it.
        spare = self.collector.driver.target_dir / "tmp"
        remove(spare)
        spare.mkdir()
        groups = self.collector.call(build, count_ignored)
        self.collector.check(groups)
        self.isolation.meet(groups)
        watch = TreeSnapshot.start([self.collector.scratch.root, spare], self.backup)
        runners = self.runners
        return (
            groups,
            watch,
            Dispatcher(runners.executor, runners.jobs, self.isolation, watch),
        )

    def _check_original(self) -> None:
        groups, _, dispatcher = self._set_up(self.compile_loop.build_original(), lambda _: None)
        census = CoverageRunner(dispatcher, 0, self.limits, self.emit)
        if failures := _failures(census, groups, census.plain(groups))[0]:
            raise red_baseline(failures, False, self.artifacts)


def _count(groups: Sequence[Group]) -> str:
    tests = sum(len(group.suite.cases) or 1 for group in groups)
    return f"{counted(tests, 'test')} in {counted(len(groups), 'suite')}"


def _failures(
    census: CoverageRunner, groups: Sequence[Group], plain: Sequence[Sample]
) -> tuple[list[Failure], list[Sample]]:
    """Every test that fails, and the run of each that could be launched."""
    red: list[Sample] = []
    failures = [
        Failure(group.case(name), Evidence(None, output=output.encode()))
        for group in groups
        for name, output in group.suite.broken.items()
    ]
    for whole in (sample for sample in plain if not sample.passed):
        group = whole.group
        named = [name for name in whole.failed if name in group.suite.cases]
        # A test that aborts takes the names of the others with it.
        suspects = () if whole.case.name or whole.evidence.stop else group.suite.cases
        crashed = not named or (whole.evidence.exit_code or 0) < 0
        alone = census.each((group, name) for name in suspects if crashed or name in named)
        own = [sample for sample in alone if not sample.passed or sample.case.name in named]
        red += own or [whole]
        failures += [Failure(s.case, (whole if s.passed else s).evidence) for s in own or [whole]]
    return sorted(failures, key=lambda f: f.case), red
