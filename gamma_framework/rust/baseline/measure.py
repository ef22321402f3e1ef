"""Runs the tests of an instrumented build with no mutant, and finds the cause if they fail."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

from attrs import Factory, evolve, frozen

from gamma_framework.ground.host.documents import fingerprint
from gamma_framework.ground.host.files import remove
from gamma_framework.ground.model.events import Status
from gamma_framework.ground.model.report import Statistics
from gamma_framework.ground.model.results import StageResults
from gamma_framework.ground.model.suite import CaseId
from gamma_framework.ground.model.text import counted
from gamma_framework.ground.model.trial import Limits
from gamma_framework.ground.model.writes import Writes
from gamma_framework.ground.settings.options import size_of
from gamma_framework.judging.cases import Baseline, RunnableSuite
from gamma_framework.judging.conditions import Fidelity
from gamma_framework.judging.ledger import Ledger
from gamma_framework.judging.runners import Runners
from gamma_framework.judging.scheduler import Scheduler
from gamma_framework.rust.baseline.constants import with_constants_evaluated
from gamma_framework.rust.baseline.coverage import CoverageRunner
from gamma_framework.rust.baseline.expansions import HARNESS, measure_expansions, reached_twice
from gamma_framework.rust.baseline.failures import run_unmutated
from gamma_framework.rust.baseline.remedies import Remedies
from gamma_framework.rust.baseline.sampling import Sample, Sampler
from gamma_framework.rust.baseline.suite_times import SuiteTimes
from gamma_framework.rust.baseline.suites import FinishedBuild, SuiteCollector
from gamma_framework.rust.cargo.messages import BuildOutput
from gamma_framework.rust.cargo.protected_tools import copy_refused_files
from gamma_framework.rust.instrument.build import InstrumentedBuild
from gamma_framework.rust.instrument.builder import Builder
from gamma_framework.rust.instrument.compile_loop import CompileLoop
from gamma_framework.rust.workspace.snapshot import FileState, TreeSnapshot

_BACKUP = "backup"
_MOST_SECONDS = 3600


@frozen
class MeasuredTests:
    """The tests of one build, and all that was learnt of them with no mutant."""

    packages: tuple[str, ...] = ()
    runnables: tuple[RunnableSuite, ...] = ()
    baseline: Baseline = Baseline((), {})
    left_out: tuple[CaseId, ...] = ()
    """The tests that pass only on code with no guards."""
    writes: Writes = Writes()
    """What they changed outside the scratch space."""
    builds: tuple[tuple[str, int], ...] = ()
    """This and the next are as in `WritePolicy`."""
    read_only: tuple[str, ...] = ()
    executables: Mapping[str, str] = Factory(dict)
    """The fingerprint of each file that they run or load."""
    watched: tuple[str, ...] = ()
    """The folders that are put back if a test changes them."""
    entries: Mapping[str, tuple[int, int, int]] = Factory(dict)
    """The state of each file in those folders."""


def restored_tree(tests: MeasuredTests, cache: Path) -> TreeSnapshot:
    """A campaign may have been killed while a test was changing the scratch workspace."""
    entries = {path: FileState(*entry) for path, entry in tests.entries.items()}
    tree = TreeSnapshot(entries, list(map(Path, tests.watched)), cache / _BACKUP)
    if not tree.is_clean():
        tree.restore()
    return tree


class BaselineRunner:
    def __init__(
        self,
        compile_loop: CompileLoop,
        packages: Sequence[str],
        builder: Builder,
        runners: Runners,
        ledger: Ledger,
        times: SuiteTimes,
    ) -> None:
        self._compile_loop = compile_loop
        self._builder, self._runners = builder, runners
        self._scope, self._cache, self._emit = builder.scope, builder.cache, builder.emit
        self._ledger, self._times = ledger, times
        self._collector = SuiteCollector(
            runners.harnesses,
            self._scope.judging_tests,
            packages,
            builder.scratch,
            compile_loop.driver,
            self._cache / "suites",
            ledger.note,
        )

    def measure(
        self, build: InstrumentedBuild
    ) -> tuple[InstrumentedBuild, MeasuredTests, StageResults]:
        """While tests fail, tries one remedy after another. Returns the build that passed."""
        self._ledger.on_entry.append(self._times.add)
        try:
            return self._measure(build)
        finally:
            self._ledger.on_entry.remove(self._times.add)

    def _measure(
        self, build: InstrumentedBuild
    ) -> tuple[InstrumentedBuild, MeasuredTests, StageResults]:
        collector, loop, driver = self._collector, self._compile_loop, self._collector.driver
        ceiling = self._scope.settings.memory.baseline_memory_limit
        limits = Limits(wall=_MOST_SECONDS, memory=size_of(ceiling) if ceiling else None)
        remedies = Remedies(loop, collector, self._builder, self._runners)
        suspects: list[CaseId] = []
        while True:
            ignored: list[int] = []
            finished, runnables, tree, scheduler = self._set_up(build.output, ignored.append)
            if collector.options.no_baseline:
                baseline = Baseline.unmeasured(runnables)
                build = build.without(self._in_proc_macros(build))
                break
            note = f" ({sum(ignored):,} ignored)" * any(ignored)
            self._emit(Status("Testing", f"{_count(runnables)} with no mutant{note}"))
            traces = bool(build.guards.traced_functions)
            sampler = Sampler(scheduler, limits, build.site_count, traces)
            with self._times.running_in_order(runnables):
                run = run_unmutated(sampler, runnables, suspects)
            if copy_refused_files(self._runners.local, collector.scratch):
                continue
            if not run.failures:
                build, baseline = self._map(build, finished, runnables, run.suites, sampler)
                break
            suspects = run.suspects
            build = remedies.after(run, sampler, partial(self._runner_for, limits)) or build
        # No guard shows what these mutants do in a program for another target.
        packages = driver.compiled_without_guards()
        unseen = {mutant.id for mutant in loop.mutants if mutant.package in packages}
        needed = build.guards.rebuilt_if_undetected | unseen
        build = evolve(build, guards=evolve(build.guards, rebuilt_if_undetected=needed))
        build = with_constants_evaluated(build, finished.binaries, self._runners, driver)
        peak = max((case.memory for case in baseline.cases), default=0)
        statistics = Statistics(
            rounds=build.rounds,
            launches=scheduler.launches,
            peak_memory=0 if self._runners.host.memory == "off" else peak,
            ignored_tests=sum(ignored),
        )
        found = StageResults(statistics=statistics, notes=tuple(loop.compiled.notes))
        return build, self._measured(build.output, runnables, baseline, tree), found

    def _in_proc_macros(self, build: InstrumentedBuild) -> set[str]:
        """The ids of the guarded mutants that a proc macro may run."""
        packages = self._scope.project.run_by_compiler()
        mutants = (m for m in self._compile_loop.mutants if m.package in packages)
        return {mutant.id for mutant in mutants} & build.guards.activations.keys()

    def _map(
        self,
        build: InstrumentedBuild,
        finished: FinishedBuild,
        runnables: list[RunnableSuite],
        suite_runs: list[Sample],
        sampler: Sampler,
    ) -> tuple[InstrumentedBuild, Baseline]:
        """Measures coverage, and adds to `runnables` the suites that judge proc macros."""
        whole, count = self._collector.options.whole_test_binaries, len(build.guards.activations)
        coverage = CoverageRunner(sampler, self._emit)
        if not (in_proc_macros := self._in_proc_macros(build)):
            return build, coverage.baseline(suite_runs, whole, count)
        replayed, sites = measure_expansions(finished, self._collector.driver, runnables, sampler)
        runnables += [sample.runnable for sample in replayed]
        for replay in (sample.case for sample in replayed):
            # A replay runs its target's tests only under a mutant, so the baseline shows nothing.
            target = evolve(replay, suite=replay.suite.removeprefix(f"{HARNESS}/"))
            if company := self._ledger.tests.companies.get(target):
                self._ledger.tests.move(replay, company, "")
        baseline = coverage.baseline([*suite_runs, *replayed], whole, count)
        if sites is None:
            self._ledger.note(
                "a test target fails when Gamma compiles it again, so each mutant of a proc macro "
                "gets a build of its own"
            )
            return build.without(in_proc_macros), baseline
        return build.without(build.guards.at({*sites, *reached_twice(baseline)})), baseline

    def _set_up(
        self, build: BuildOutput, count_ignored: Callable[[int], None]
    ) -> tuple[FinishedBuild, list[RunnableSuite], TreeSnapshot, Scheduler]:
        collector, runners = self._collector, self._runners
        # Cargo offers this folder to integration tests, and never empties it.
        target_tmp = collector.driver.target_dir / "tmp"
        remove(target_tmp)
        target_tmp.mkdir()
        finished = collector.finished_build(build, count_ignored)
        runnables = collector.suites_of(finished)
        collector.check(runnables)
        runners.local.rules.add_read_only(collector.scratch.linked)
        runners.local.rules.protect_builds([collector.driver.target_dir, collector.folder])
        return finished, runnables, *self._watch()

    def _runner_for(
        self, limits: Limits, build: BuildOutput | None
    ) -> tuple[Sampler, Sequence[RunnableSuite]]:
        """Runs tests on the copy as it is now. With `build`, it also gives that one's suites."""
        if build:
            _, runnables, _, scheduler = self._set_up(build, lambda _: None)
        else:
            runnables, scheduler = [], self._watch()[1]
        return Sampler(scheduler, limits), runnables

    def _watch(self) -> tuple[TreeSnapshot, Scheduler]:
        collector, runners = self._collector, self._runners
        watched = [collector.scratch.root, collector.driver.target_dir / "tmp"]
        tree = TreeSnapshot.start(watched, self._cache / _BACKUP)
        self._ledger.tests.forget(Fidelity.GUARDED)
        return tree, runners.scheduler(self._ledger, tree)

    def _measured(
        self,
        build: BuildOutput,
        runnables: Sequence[RunnableSuite],
        baseline: Baseline,
        tree: TreeSnapshot,
    ) -> MeasuredTests:
        built = (path for artifact in build.artifacts for path in artifact.programs)
        kept = (str(path) for path in self._collector.folder.rglob("*") if path.is_file())
        return MeasuredTests(
            packages=tuple(sorted(self._collector.packages)),
            runnables=tuple(runnables),
            baseline=baseline,
            left_out=tuple(sorted(self._collector.left_out)),
            writes=self._runners.local.rules.known,
            builds=self._runners.local.rules.builds,
            read_only=self._runners.local.rules.read_only,
            executables={path: fingerprint(path) for path in (*built, *kept)},
            watched=tuple(map(str, tree.roots)),
            entries=tree.entries,
        )


def _count(runnables: Sequence[RunnableSuite]) -> str:
    tests = sum(len(runnable.suite.cases) or 1 for runnable in runnables)
    return f"{counted(tests, 'test')} in {counted(len(runnables), 'suite')}"
