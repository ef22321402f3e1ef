"""From a docket to a report: gives every mutant its verdict."""

import time
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path

from attrs import evolve

from gamma_framework.api import RemoteExecutor
from gamma_framework.campaign.baseline.checkpoint import Checkpoint
from gamma_framework.campaign.baseline.docket import BACKUP, Docket
from gamma_framework.campaign.equipment.laboratory import Laboratory, budgets_of
from gamma_framework.campaign.verdicts.control import check_control
from gamma_framework.campaign.verdicts.shipment import Shipment
from gamma_framework.campaign.verdicts.timesheet import Timesheet
from gamma_framework.model.events import Judged, Listener, Progress, Status
from gamma_framework.model.mutant import Mutant
from gamma_framework.model.report import Report
from gamma_framework.model.suite import CaseId
from gamma_framework.model.text import counted
from gamma_framework.model.trial import Activation
from gamma_framework.model.verdict import Outcome, Result, Verdict
from gamma_framework.schedule.baseline import Case
from gamma_framework.schedule.budgets import Budgets
from gamma_framework.schedule.dispatch import Dispatcher
from gamma_framework.schedule.leads import Leads
from gamma_framework.schedule.neighbours import Neighbours
from gamma_framework.schedule.sweep import Subject, sweep
from gamma_framework.workspace.watch import Entry, Watch

_TOLD_APART = Verdict(
    Outcome.NOTBUILT, "a test can tell its copy of the function from the original"
)
_AT_EXPANSION = Verdict(Outcome.NOTBUILT, "it runs only while a proc macro expands")


def judge_all(
    checkpoint: Checkpoint, laboratory: Laboratory, leads: Leads, home: Path, emit: Listener
) -> Report:
    docket, started = checkpoint.docket, time.monotonic()
    tree = _tree(docket, home / BACKUP)
    capacities = docket.terms.tests.capacities
    neighbours = Neighbours(emit, capacities, set(docket.solitary), set(docket.fickle))
    dispatcher = Dispatcher(laboratory.executor, laboratory.jobs, neighbours, tree)
    budgets = budgets_of(docket.terms.tests, docket.terms.memory)
    verdicts = {**docket.settled, **checkpoint.verdicts()}
    settled = len(docket.settled)
    waiting = [mutant for mutant in docket.mutants if mutant.id not in verdicts]
    leads.meet(case.id for case in docket.baseline.every_case())
    subjects = _subjects(waiting, docket, leads)
    remote = laboratory.executor if isinstance(laboratory.executor, RemoteExecutor) else None
    if subjects:
        if remote:
            emit(Status("Shipping", "the build to the workers"))
            remote.ship(Shipment.of(home, tree, docket.executables, budgets))
        check_control(subjects, docket.groups, dispatcher)
    timesheet = Timesheet(docket.baseline.every_case())
    for found in sweep(subjects, dispatcher, budgets):
        mutant, outcome = found.key, found.verdict.outcome
        unseen = mutant.in_proc_macro and outcome is Outcome.UNCOVERED
        verdicts[mutant.id] = verdict = _AT_EXPANSION if unseen else found.verdict
        timesheet.enter(outcome, found.observations)
        checkpoint.record(mutant.id, verdict)
        emit(Judged(Result(mutant, verdict)))
        emit(Progress("Judging", len(verdicts) - settled, len(docket.mutants) - settled))
    verdicts |= _unearned_kills(verdicts, docket, dispatcher, budgets)

    for note in remote.notes if remote else ():
        neighbours.note(note)

    results = tuple(Result(mutant, verdicts[mutant.id]) for mutant in docket.mutants)
    before = docket.draft.statistics
    statistics = evolve(
        before,
        phases={**before.phases, "sweep": round(time.monotonic() - started, 3)},
        launches=before.launches + dispatcher.launches,
        containment=laboratory.containment,
        sealed=laboratory.sealed,
        memory=laboratory.memory,
        jobs=(remote or laboratory).jobs,
        spent=timesheet.spent,
        spared=timesheet.spared,
    )
    return evolve(
        docket.draft,
        results=results,
        costs=timesheet.costs,
        tests={
            **docket.draft.tests,
            **{case.id: case.group.suite.file for case in docket.baseline.every_case()},
        },
        statistics=statistics,
        notes=(*docket.draft.notes, *neighbours.notes, *_hints(results, docket)),
    )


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
        patience = mutant.timeout_multiplier
        return Subject(mutant, activation, cases, unsteady, patience, sensor, leads.of(mutant))

    return list(map(subject, mutants))


def _hints(results: Sequence[Result], docket: Docket) -> Iterator[str]:
    if count := sum(result.verdict == _AT_EXPANSION for result in results):
        yield f"{counted(count, 'mutant')} left out of proc macros; `--rebuild-lane` judges them"
    doubted = {result.mutant.package for result in results if result.verdict.outcome.undetected}
    yield from (hint for package, hint in docket.hints.items() if package in doubted)


def _unearned_kills(
    verdicts: Mapping[str, Verdict], docket: Docket, dispatcher: Dispatcher, budgets: Budgets
) -> dict[str, Verdict]:
    """The mutants whose killer fails on their copy of the function even without the edit."""
    cases = {case.id: case for case in docket.baseline.every_case()}
    doubted: dict[tuple[Activation, CaseId], list[str]] = {}
    for name, control in docket.controls.items():
        for killer in verdicts[name].killed_by:
            doubted.setdefault((control, killer), []).append(name)
    subjects = [
        Subject(names, control, [cases[killer]]) for (control, killer), names in doubted.items()
    ]
    return {
        name: found.verdict if found.verdict.outcome is Outcome.PENDING else _TOLD_APART
        for found in sweep(subjects, dispatcher, budgets)
        if found.verdict.outcome is not Outcome.SURVIVED
        for name in found.key
    }
