"""Gives every mutant of the population its verdict."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache

from gamma_framework.campaign.calibration import Calibrated
from gamma_framework.model.events import Judged, Listener, Progress
from gamma_framework.model.mutant import Mutant, Suppression
from gamma_framework.model.suite import CaseId
from gamma_framework.model.text import counted
from gamma_framework.model.trial import Activation
from gamma_framework.model.verdict import Outcome, Result, Verdict
from gamma_framework.schedule.baseline import Case
from gamma_framework.schedule.budgets import Budgets
from gamma_framework.schedule.sweep import Subject, sweep

_TOLD_APART = Verdict(
    Outcome.NOTBUILT, "a test can tell its copy of the function from the original"
)
_AT_EXPANSION = Verdict(Outcome.NOTBUILT, "it runs only while a proc macro expands")


def judge_all(
    mutants: Sequence[Mutant],
    calibrated: Calibrated,
    budgets: Budgets,
    shared_jury: bool,
    emit: Listener,
) -> tuple[Result, ...]:
    prepared, baseline = calibrated.prepared, calibrated.baseline
    verdicts = dict(prepared.settled)
    verdicts |= {m.id: _ignored(m.suppression) for m in mutants if m.suppression}
    live = [mutant for mutant in mutants if mutant.id not in verdicts]

    @cache
    def judges(site: int | None, package: str) -> list[Case]:
        cases = baseline.unsteady if site is None else baseline.reach.get(site, ())
        return [case for case in cases if shared_jury or case.id.package == package]

    def subject(mutant: Mutant) -> Subject[Mutant]:
        activation = prepared.activations[mutant.id]
        cases, unsteady = judges(activation.site, mutant.package), judges(None, mutant.package)
        return Subject(mutant, activation, cases, unsteady, mutant.timeout_multiplier)

    settled = len(verdicts)
    for mutant, verdict in sweep(list(map(subject, live)), calibrated.dispatcher, budgets):
        unseen = mutant.in_proc_macro and verdict.outcome is Outcome.UNCOVERED
        verdicts[mutant.id] = _AT_EXPANSION if unseen else verdict
        emit(Judged(Result(mutant, verdicts[mutant.id])))
        emit(Progress("Judging", len(verdicts) - settled, len(live)))
    verdicts |= dict.fromkeys(_unearned_kills(verdicts, calibrated, budgets), _TOLD_APART)
    return tuple(Result(mutant, verdicts[mutant.id]) for mutant in mutants)


def left_out(results: Sequence[Result]) -> Iterator[str]:
    if count := sum(result.verdict == _AT_EXPANSION for result in results):
        yield f"{counted(count, 'mutant')} left out: no test runs them outside a macro's expansion"


def _ignored(suppression: Suppression) -> Verdict:
    return Verdict(Outcome.IGNORED, suppression.reason or f"skipped on line {suppression.line}")


def _unearned_kills(
    verdicts: Mapping[str, Verdict], calibrated: Calibrated, budgets: Budgets
) -> list[str]:
    """The mutants whose killer fails on their copy of the function even without the edit."""
    cases = {case.id: case for case in calibrated.baseline.every_case()}
    doubted: dict[tuple[Activation, CaseId], list[str]] = {}
    for name, control in calibrated.prepared.controls.items():
        for killer in verdicts[name].killed_by:
            doubted.setdefault((control, killer), []).append(name)
    subjects = [
        Subject(names, control, [cases[killer]]) for (control, killer), names in doubted.items()
    ]
    return [
        name
        for names, verdict in sweep(subjects, calibrated.dispatcher, budgets)
        if verdict.outcome is not Outcome.SURVIVED
        for name in names
    ]
