"""From a docket to a report: gives every mutant its verdict."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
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
from gamma_framework.judge.verdict import NEEDS_PLAIN_STACK
from gamma_framework.model.events import Judged, Listener, Progress, Status
from gamma_framework.model.mutant import Mutant
from gamma_framework.model.report import Report
from gamma_framework.model.suite import CaseId
from gamma_framework.model.text import counted
from gamma_framework.model.trial import Need
from gamma_framework.model.verdict import Outcome, Result, Verdict
from gamma_framework.schedule.baseline import Case
from gamma_framework.schedule.dispatch import Dispatcher
from gamma_framework.schedule.leads import Leads
from gamma_framework.schedule.neighbours import Neighbours
from gamma_framework.schedule.sweep import TOLD_APART, Subject, Sweep
from gamma_framework.workspace.watch import Entry, Watch

_AT_EXPANSION = Verdict(Outcome.NOTBUILT, "it runs only while a proc macro expands")
_FOR_THE_LANE = (UNGUARDABLE.reason, TOLD_APART.reason, NEEDS_PLAIN_STACK)

OpenLane = Callable[[Sequence[Mutant], Neighbours], AbstractContextManager[Lane]]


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
        leads.meet(case.id for case in docket.baseline.every_case())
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

        wholes = [*docket.baseline.wholes, *(case for case in docket.baseline.cases if case.coarse)]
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
        if not mutants:
            return
        started, judged = time.monotonic(), set()
        try:
            with open_lane(mutants, self._neighbours) as lane:
                self._tests |= lane.tests
                for mutant, ruling in lane.judge_all(mutants):
                    killers = tuple(case for case in ruling.verdict.killed_by if case in lane.tests)
                    self._record(
                        mutant, evolve(ruling.verdict, killed_by=killers, covered_by=killers)
                    )
                    judged.add(mutant.id)
                    self._emit(Progress("Rebuilding", len(judged), len(mutants)))
        except LaneUnavailable as error:
            count = counted(len(mutants) - len(judged), "mutant")
            self._neighbours.note(f"{count} could not be judged in the rebuild lane: {error}")
        self._account("lane", started, 0)

    def report(self) -> Report:
        docket, laboratory = self._docket, self._laboratory
        results = tuple(Result(mutant, self._verdicts[mutant.id]) for mutant in docket.mutants)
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
            spent=self._timesheet.spent,
            spared=self._timesheet.spared,
            files=self._file_protection(),
        )
        notes = (*docket.draft.notes, *self._neighbours.notes, *_hints(results, docket))
        return evolve(
            docket.draft,
            results=results,
            costs={case: cost for case, cost in self._timesheet.costs.items() if case in tests},
            tests=tests,
            statistics=statistics,
            notes=tuple(dict.fromkeys(notes)),
        )

    def _record(self, mutant: Mutant, verdict: Verdict) -> None:
        self._verdicts[mutant.id] = verdict
        self._checkpoint.record(mutant.id, verdict)
        if not _is_for_the_lane(verdict):
            self._emit(Judged(Result(mutant, verdict)))

    def _account(self, phase: str, started: float, launches: int) -> None:
        before = self._statistics
        phases = {**before.phases, phase: round(time.monotonic() - started, 3)}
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
        return [case for case in cases if docket.shared_jury or case.id.package == package]

    def subject(mutant: Mutant) -> Subject[Mutant]:
        activation = docket.activations[mutant.id]
        site = docket.reached_at.get(mutant.id, activation.site)
        cases, unsteady = judges(site, mutant.package), judges(None, mutant.package)
        sensor = docket.sensors.get(mutant.id)
        patience, copy = mutant.timeout_multiplier, docket.controls.get(mutant.id)
        return Subject(
            mutant, activation, cases, unsteady, patience, sensor, leads.of(mutant), copy
        )

    return list(map(subject, mutants))


def _hints(results: Sequence[Result], docket: Docket) -> Iterator[str]:
    if count := sum(result.verdict == _AT_EXPANSION for result in results):
        yield f"{counted(count, 'mutant')} left out of proc macros; `--rebuild-lane` judges them"
    doubted = {result.mutant.package for result in results if result.verdict.outcome.undetected}
    yield from (hint for package, hint in docket.hints.items() if package in doubted)
