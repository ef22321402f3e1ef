"""From a docket to a report: gives every mutant its verdict."""

import time
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path

from attrs import evolve

from gamma_framework.api import RemoteExecutor
from gamma_framework.build.blame import UNGUARDABLE
from gamma_framework.campaign.baseline.checkpoint import Checkpoint
from gamma_framework.campaign.baseline.docket import BACKUP, Docket
from gamma_framework.campaign.equipment.laboratory import Laboratory, budgets_of
from gamma_framework.campaign.rebuild.lane import Lane, LaneUnavailable
from gamma_framework.campaign.verdicts.control import check_control
from gamma_framework.campaign.verdicts.shipment import Shipment
from gamma_framework.campaign.verdicts.timesheet import Timesheet
from gamma_framework.discovery.skipped_changes import line_ranges
from gamma_framework.judge.verdict import NEEDS_PLAIN_STACK, combine, may_yet_be_killed
from gamma_framework.model.events import Judged, Listener, Progress, Status
from gamma_framework.model.mutant import Mutant, SkippedCode
from gamma_framework.model.report import Report, summed
from gamma_framework.model.suite import CaseId
from gamma_framework.model.text import counted
from gamma_framework.model.trial import Need
from gamma_framework.model.verdict import CFG_IS_FALSE, Outcome, Result, Verdict
from gamma_framework.schedule.baseline import Case
from gamma_framework.schedule.dispatch import Dispatcher
from gamma_framework.schedule.leads import Leads
from gamma_framework.schedule.neighbours import Neighbours
from gamma_framework.schedule.sweep import TOLD_APART, Subject, Sweep
from gamma_framework.workspace.watch import Entry, Watch

_AT_EXPANSION = Verdict(Outcome.NOTBUILT, "it runs only while a proc macro expands")
_FOR_THE_LANE = (UNGUARDABLE.reason, TOLD_APART.reason, NEEDS_PLAIN_STACK)

OpenLane = Callable[[Sequence[Mutant], Sequence[str], Neighbours], Lane]


class Judging:
    def __init__(self, checkpoint: Checkpoint, laboratory: Laboratory, emit: Listener) -> None:
        self._checkpoint = checkpoint
        self._docket = docket = checkpoint.docket
        self._laboratory = laboratory
        self._emit = emit
        self._neighbours = checkpoint.neighbours(emit)
        self._verdicts = {**docket.settled, **checkpoint.verdicts()}
        self._timesheet = Timesheet([*docket.baseline.every_case(), *docket.baseline.wholes])
        self._tests = {**docket.draft.tests, **_files(docket.baseline.every_case())}
        self._statistics = docket.draft.statistics
        laboratory.write_rules.learn(docket.writes)

    def sweep(self, leads: Leads, home: Path) -> None:
        """Judges the mutants that have a guard."""
        docket, laboratory, started = self._docket, self._laboratory, time.monotonic()
        tree = _tree(docket, home / BACKUP)
        dispatcher = Dispatcher(laboratory.executor, laboratory.jobs, self._neighbours, tree)
        budgets = budgets_of(docket.terms.tests, docket.terms.memory)
        leads.meet([case.id for case in docket.baseline.every_case()])
        guarded = _subjects(
            [m for m in docket.mutants if m.id not in docket.settled], docket, leads
        )
        waiting = [subject for subject in guarded if subject.key.id not in self._verdicts]
        earlier = [(s, self._verdicts[s.key.id]) for s in guarded if s.key.id in self._verdicts]
        remote = laboratory.executor if isinstance(laboratory.executor, RemoteExecutor) else None
        if remote and guarded:
            self._emit(Status("Shipping", "the build to the workers"))
            remote.ship(Shipment.of(home, tree, docket.executables, budgets))
        if waiting:
            check_control(waiting, docket.groups, dispatcher)
        examined = {subject.key.id for subject, _ in earlier}

        def count(mutant: Mutant) -> None:
            examined.add(mutant.id)
            self._emit(Progress("Judging", len(examined), len(guarded)))

        by_id = {case.id: case for case in (*docket.baseline.cases, *docket.baseline.wholes)}
        wholes = filter(None, (by_id.get(group.case("")) for group in docket.groups))
        for found in Sweep[Mutant](dispatcher, budgets, wholes).run(waiting, earlier, count):
            outcome = found.verdict.outcome
            unseen = found.key.in_proc_macro and outcome is Outcome.UNCOVERED
            self._timesheet.enter(outcome, found.observations)
            self._record(found.key, _AT_EXPANSION if unseen else found.verdict)
        for note in remote.notes if remote else ():
            self._neighbours.note(note)
        self._statistics = evolve(self._statistics, jobs=(remote or laboratory).jobs)
        self._account("sweep", started, dispatcher.launches)

    def rebuild(self, open_lane: OpenLane) -> None:
        """Judges each mutant that no guard could by a build of its own."""
        mutants = [m for m in self._docket.mutants if _is_for_the_lane(self._verdicts[m.id])]
        # An earlier round has already tried those that it settled.
        if not mutants or not self._docket.watched:
            return
        started, judged = time.monotonic(), set()
        self._emit(Status("Judging", f"{counted(len(mutants), 'mutant')} as plain edits"))
        try:
            lane = open_lane(mutants, self._docket.packages, self._neighbours)
            self._tests |= lane.tests
            for mutant, ruling in lane.judge_all(mutants):
                killers = tuple(case for case in ruling.verdict.killed_by if case in lane.tests)
                self._record(mutant, evolve(ruling.verdict, killed_by=killers, covered_by=killers))
                judged.add(mutant.id)
                self._emit(Progress("Rebuilding", len(judged), len(mutants)))
        except LaneUnavailable as error:
            count = counted(len(mutants) - len(judged), "mutant")
            self._neighbours.note(f"{count} could not be judged in the rebuild lane: {error}")
        self._account("lane", started, 0)

    def report(self) -> Report:
        docket, laboratory = self._docket, self._laboratory
        results = tuple(map(self._result, docket.mutants))
        suites = {(g.suite.package, g.suite.name): g.suite.file for g in docket.groups}
        named = {case for result in results for case in result.verdict.covered_by}
        tests = self._tests | {
            case: suites.get((case.package, case.suite), "") for case in named - self._tests.keys()
        }
        statistics = evolve(
            self._statistics,
            containment=laboratory.containment,
            sealed=laboratory.sealed,
            memory=laboratory.memory,
            spent=summed(self._statistics.spent, self._timesheet.spent),
            spared=self._statistics.spared + self._timesheet.spared,
            files=self._file_protection(),
        )
        is_last = not (docket.later_rounds and any(may_yet_be_killed(r.verdict) for r in results))
        hints = _hints(results, docket) if is_last else ()
        notes = (*docket.draft.notes, *self._neighbours.notes, *hints)
        costs = {**docket.draft.costs, **self._timesheet.costs}
        return evolve(
            docket.draft,
            results=results,
            costs={case: cost for case, cost in costs.items() if case in tests},
            tests=tests,
            statistics=statistics,
            notes=tuple(dict.fromkeys(notes)),
            skipped=tuple(sorted({*docket.draft.skipped, *_not_compiled(results, docket)})),
        )

    def _record(self, mutant: Mutant, verdict: Verdict) -> None:
        self._verdicts[mutant.id] = verdict
        self._checkpoint.record(mutant.id, verdict)
        goes_on = self._docket.later_rounds and may_yet_be_killed(verdict)
        if not (goes_on or _is_for_the_lane(verdict)):
            self._emit(Judged(self._result(mutant)))

    def _result(self, mutant: Mutant) -> Result:
        verdict, earlier = self._verdicts[mutant.id], self._docket.earlier.get(mutant.id)
        return Result(mutant, combine(earlier, verdict) if earlier else verdict)

    def _account(self, phase: str, started: float, launches: int) -> None:
        before = self._statistics
        phases = summed(before.phases, {phase: time.monotonic() - started})
        self._statistics = evolve(before, phases=phases, launches=before.launches + launches)

    def _file_protection(self) -> str:
        if not self._laboratory.protects_files:
            return "unprotected"
        exempt = any(Need.ALL_FILES in needs for needs in self._neighbours.needs.values())
        return "partly protected" if exempt else "protected"


def _is_for_the_lane(verdict: Verdict) -> bool:
    return verdict.outcome is Outcome.NOTBUILT and verdict.reason in _FOR_THE_LANE


def _files(cases: Sequence[Case]) -> dict[CaseId, str]:
    return {case.id: case.group.suite.file for case in cases}


def _tree(docket: Docket, backup: Path) -> Watch:
    entries = {path: Entry(*entry) for path, entry in docket.entries.items()}
    tree = Watch(entries, list(map(Path, docket.watched)), backup)
    # A campaign may have been killed while a test was at work on the tree.
    if not tree.is_clean():
        tree.restore()
    return tree


def _subjects(mutants: Sequence[Mutant], docket: Docket, leads: Leads) -> list[Subject[Mutant]]:
    @cache
    def judges(site: int | None, package: str) -> list[Case]:
        cases = docket.baseline.unsteady if site is None else docket.baseline.reach.get(site, ())
        if not docket.shared_jury:
            return [case for case in cases if case.id.package == package]
        if site is not None or package not in docket.users:
            return list(cases)
        # A test that does not link the package can reach it only through another program.
        return [c for c in cases if c.id.package in docket.users[package] or c.group.outward]

    def subject(mutant: Mutant) -> Subject[Mutant]:
        activation = docket.activations[mutant.id]
        site = docket.reached_at.get(mutant.id, activation.site)
        cases, unsteady = judges(site, mutant.package), judges(None, mutant.package)
        sensor = docket.sensors.get(mutant.id)
        patience, copy = mutant.timeout_multiplier, docket.controls.get(mutant.id)
        return Subject(
            mutant,
            activation,
            cases,
            unsteady,
            patience,
            sensor,
            leads.of(mutant),
            copy,
            mutant.package,
        )

    return list(map(subject, mutants))


def _not_compiled(results: Sequence[Result], docket: Docket) -> Iterator[SkippedCode]:
    """Changed code whose `cfg` only the build could decide."""
    lines: dict[str, list[int]] = {}
    for result in results if docket.draft.diffed else ():
        if result.verdict.reason == CFG_IS_FALSE:
            lines.setdefault(result.mutant.file, []).append(result.mutant.start.line)
    return (SkippedCode(file, line_ranges(own), CFG_IS_FALSE) for file, own in lines.items())


def _hints(results: Sequence[Result], docket: Docket) -> Iterator[str]:
    if count := sum(result.verdict == _AT_EXPANSION for result in results):
        yield f"{counted(count, 'mutant')} left out of proc macros; `--rebuild-lane` judges them"
    doubted = {result.mutant.package for result in results if result.verdict.outcome.undetected}
    yield from (hint for package, hint in docket.hints.items() if package in doubted)
