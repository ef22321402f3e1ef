"""From a docket to a report: gives every mutant its verdict."""

import time
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path

from attrs import evolve

from gamma_framework.api import RemoteExecutor
from gamma_framework.decide.from_tests import NEEDS_PLAIN_STACK, combine, may_yet_be_killed
from gamma_framework.discovery.skipped_changes import line_ranges
from gamma_framework.execute.killer_hints import KillerHints
from gamma_framework.execute.positive_control import check_control
from gamma_framework.execute.rebuilds import RebuildRunner, RebuildUnavailable
from gamma_framework.execute.sweep import TOLD_APART, GuardedMutant, Sweep
from gamma_framework.execute.time_spent import TimeSpent
from gamma_framework.instrument.blame import UNGUARDABLE
from gamma_framework.model.events import Judged, Listener, Progress, Status
from gamma_framework.model.mutant import Mutant, SkippedCode
from gamma_framework.model.report import Report, summed
from gamma_framework.model.suite import CaseId
from gamma_framework.model.text import counted
from gamma_framework.model.trial import Need
from gamma_framework.model.verdict import CFG_IS_FALSE, Outcome, Result, Verdict
from gamma_framework.plan.checkpoint import Checkpoint
from gamma_framework.plan.run_plan import BACKUP, RunPlan
from gamma_framework.trials.cases import Case
from gamma_framework.trials.dispatch import Dispatcher
from gamma_framework.trials.isolation import IsolationPolicy
from gamma_framework.trials.packed_build import Shipment
from gamma_framework.trials.runners import Runners, budgets_of
from gamma_framework.workspace.snapshot import FileState, TreeSnapshot

_AT_EXPANSION = Verdict(Outcome.NOTBUILT, "it runs only while a proc macro expands")
_FOR_THE_LANE = (UNGUARDABLE.reason, TOLD_APART.reason, NEEDS_PLAIN_STACK)

OpenLane = Callable[[Sequence[Mutant], Sequence[str], IsolationPolicy], RebuildRunner]


class Judging:
    def __init__(self, checkpoint: Checkpoint, runners: Runners, emit: Listener) -> None:
        self._checkpoint = checkpoint
        self._plan = plan = checkpoint.plan
        self._runners = runners
        self._emit = emit
        self._isolation = checkpoint.isolation(emit)
        self._verdicts = {**plan.settled, **checkpoint.verdicts()}
        self._time_spent = TimeSpent([*plan.baseline.every_case(), *plan.baseline.wholes])
        self._tests = {**plan.draft.tests, **_files(plan.baseline.every_case())}
        self._statistics = plan.draft.statistics
        runners.write_rules.learn(plan.writes)

    def sweep(self, killer_hints: KillerHints, home: Path) -> None:
        """Judges the mutants that have a guard."""
        plan, runners, started = self._plan, self._runners, time.monotonic()
        tree = _tree(plan, home / BACKUP)
        dispatcher = Dispatcher(runners.executor, runners.jobs, self._isolation, tree)
        budgets = budgets_of(plan.terms.tests, plan.terms.memory)
        killer_hints.meet([case.id for case in plan.baseline.every_case()])
        guarded = _subjects(
            [m for m in plan.mutants if m.id not in plan.settled], plan, killer_hints
        )
        waiting = [subject for subject in guarded if subject.key.id not in self._verdicts]
        earlier = [(s, self._verdicts[s.key.id]) for s in guarded if s.key.id in self._verdicts]
        remote = runners.executor if isinstance(runners.executor, RemoteExecutor) else None
        if remote and guarded:
            self._emit(Status("Shipping", "the build to the workers"))
            remote.ship(Shipment.of(home, tree, plan.executables, budgets))
        if waiting:
            check_control(waiting, plan.groups, dispatcher)
        examined = {subject.key.id for subject, _ in earlier}

        def count(mutant: Mutant) -> None:
            examined.add(mutant.id)
            self._emit(Progress("Judging", len(examined), len(guarded)))

        by_id = {case.id: case for case in (*plan.baseline.cases, *plan.baseline.wholes)}
        wholes = filter(None, (by_id.get(group.case("")) for group in plan.groups))
        for found in Sweep[Mutant](dispatcher, budgets, wholes).run(waiting, earlier, count):
            outcome = found.verdict.outcome
            unseen = found.key.in_proc_macro and outcome is Outcome.UNCOVERED
            self._time_spent.enter(outcome, found.observations)
            self._record(found.key, _AT_EXPANSION if unseen else found.verdict)
        for note in remote.notes if remote else ():
            self._isolation.note(note)
        self._statistics = evolve(self._statistics, jobs=(remote or runners).jobs)
        self._account("sweep", started, dispatcher.launches)

    def rebuild(self, open_lane: OpenLane) -> None:
        """Judges each mutant that no guard could by a build of its own."""
        mutants = [m for m in self._plan.mutants if _is_for_the_lane(self._verdicts[m.id])]
        # An earlier round has already tried those that it settled.
        if not mutants or not self._plan.watched:
            return
        started, judged = time.monotonic(), set()
        self._emit(Status("Judging", f"{counted(len(mutants), 'mutant')} as plain edits"))
        try:
            lane = open_lane(mutants, self._plan.packages, self._isolation)
            self._tests |= lane.tests
            for mutant, rebuilt in lane.judge_all(mutants):
                killers = tuple(case for case in rebuilt.verdict.killed_by if case in lane.tests)
                self._record(mutant, evolve(rebuilt.verdict, killed_by=killers, covered_by=killers))
                judged.add(mutant.id)
                self._emit(Progress("Rebuilding", len(judged), len(mutants)))
        except RebuildUnavailable as error:
            count = counted(len(mutants) - len(judged), "mutant")
            self._isolation.note(f"{count} could not be judged in the rebuild lane: {error}")
        self._account("lane", started, 0)

    def report(self) -> Report:
        plan, runners = self._plan, self._runners
        results = tuple(map(self._result, plan.mutants))
        suites = {(g.suite.package, g.suite.name): g.suite.file for g in plan.groups}
        named = {case for result in results for case in result.verdict.covered_by}
        tests = self._tests | {
            case: suites.get((case.package, case.suite), "") for case in named - self._tests.keys()
        }
        statistics = evolve(
            self._statistics,
            containment=runners.containment,
            sealed=runners.sealed,
            memory=runners.memory,
            spent=summed(self._statistics.spent, self._time_spent.spent),
            spared=self._statistics.spared + self._time_spent.spared,
            files=self._file_protection(),
        )
        is_last = not (plan.later_rounds and any(may_yet_be_killed(r.verdict) for r in results))
        hints = _hints(results, plan) if is_last else ()
        notes = (*plan.draft.notes, *self._isolation.notes, *hints)
        costs = {**plan.draft.costs, **self._time_spent.costs}
        return evolve(
            plan.draft,
            results=results,
            costs={case: cost for case, cost in costs.items() if case in tests},
            tests=tests,
            statistics=statistics,
            notes=tuple(dict.fromkeys(notes)),
            skipped=tuple(sorted({*plan.draft.skipped, *_not_compiled(results, plan)})),
        )

    def _record(self, mutant: Mutant, verdict: Verdict) -> None:
        self._verdicts[mutant.id] = verdict
        self._checkpoint.record(mutant.id, verdict)
        goes_on = self._plan.later_rounds and may_yet_be_killed(verdict)
        if not (goes_on or _is_for_the_lane(verdict)):
            self._emit(Judged(self._result(mutant)))

    def _result(self, mutant: Mutant) -> Result:
        verdict, earlier = self._verdicts[mutant.id], self._plan.earlier.get(mutant.id)
        return Result(mutant, combine(earlier, verdict) if earlier else verdict)

    def _account(self, phase: str, started: float, launches: int) -> None:
        before = self._statistics
        phases = summed(before.phases, {phase: time.monotonic() - started})
        self._statistics = evolve(before, phases=phases, launches=before.launches + launches)

    def _file_protection(self) -> str:
        if not self._runners.protects_files:
            return "unprotected"
        exempt = any(Need.ALL_FILES in needs for needs in self._isolation.needs.values())
        return "partly protected" if exempt else "protected"


def _is_for_the_lane(verdict: Verdict) -> bool:
    return verdict.outcome is Outcome.NOTBUILT and verdict.reason in _FOR_THE_LANE


def _files(cases: Sequence[Case]) -> dict[CaseId, str]:
    return {case.id: case.group.suite.file for case in cases}


def _tree(plan: RunPlan, backup: Path) -> TreeSnapshot:
    entries = {path: FileState(*entry) for path, entry in plan.entries.items()}
    tree = TreeSnapshot(entries, list(map(Path, plan.watched)), backup)
    # A campaign may have been killed while a test was at work on the tree.
    if not tree.is_clean():
        tree.restore()
    return tree


def _subjects(
    mutants: Sequence[Mutant], plan: RunPlan, killer_hints: KillerHints
) -> list[GuardedMutant[Mutant]]:
    @cache
    def judges(site: int | None, package: str) -> list[Case]:
        cases = plan.baseline.unsteady if site is None else plan.baseline.reach.get(site, ())
        if not plan.shared_jury:
            return [case for case in cases if case.id.package == package]
        if site is not None or package not in plan.users:
            return list(cases)
        # A test that does not link the package can reach it only through another program.
        return [c for c in cases if c.id.package in plan.users[package] or c.group.outward]

    def subject(mutant: Mutant) -> GuardedMutant[Mutant]:
        activation = plan.activations[mutant.id]
        site = plan.reached_at.get(mutant.id, activation.site)
        cases, unsteady = judges(site, mutant.package), judges(None, mutant.package)
        sensor = plan.sensors.get(mutant.id)
        patience, copy = mutant.timeout_multiplier, plan.controls.get(mutant.id)
        return GuardedMutant(
            mutant,
            activation,
            cases,
            unsteady,
            patience,
            sensor,
            killer_hints.of(mutant),
            copy,
            mutant.package,
        )

    return list(map(subject, mutants))


def _not_compiled(results: Sequence[Result], plan: RunPlan) -> Iterator[SkippedCode]:
    """Changed code whose `cfg` only the build could decide."""
    lines: dict[str, list[int]] = {}
    for result in results if plan.draft.diffed else ():
        if result.verdict.reason == CFG_IS_FALSE:
            lines.setdefault(result.mutant.file, []).append(result.mutant.start.line)
    return (SkippedCode(file, line_ranges(own), CFG_IS_FALSE) for file, own in lines.items())


def _hints(results: Sequence[Result], plan: RunPlan) -> Iterator[str]:
    if count := sum(result.verdict == _AT_EXPANSION for result in results):
        yield f"{counted(count, 'mutant')} left out of proc macros; `--rebuild-lane` judges them"
    doubted = {result.mutant.package for result in results if result.verdict.outcome.undetected}
    yield from (hint for package, hint in plan.hints.items() if package in doubted)
