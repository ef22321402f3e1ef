"""Gives every mutant of the population its verdict."""

from collections.abc import Mapping, Sequence

from gamma_framework.campaign.calibration import Calibrated
from gamma_framework.model.events import Judged, Listener, Progress
from gamma_framework.model.mutant import Mutant, Suppression
from gamma_framework.model.suite import CaseId
from gamma_framework.model.trial import Activation
from gamma_framework.model.verdict import Outcome, Result, Verdict
from gamma_framework.schedule.budgets import Budgets
from gamma_framework.schedule.sweep import Subject, sweep

_TOLD_APART = Verdict(
    Outcome.NOTBUILT, "a test can tell its copy of the function from the original"
)


def judge_all(
    mutants: Sequence[Mutant], calibrated: Calibrated, budgets: Budgets, emit: Listener
) -> tuple[Result, ...]:
    prepared, reach = calibrated.prepared, calibrated.baseline.reach
    verdicts = dict(prepared.settled)
    verdicts |= {m.id: _ignored(m.suppression) for m in mutants if m.suppression}
    live = [mutant for mutant in mutants if mutant.id not in verdicts]

    def subject(mutant: Mutant) -> Subject[Mutant]:
        activation = prepared.activations[mutant.id]
        cases = reach.get(activation.site, ())
        return Subject(
            mutant,
            activation,
            [c for c in cases if c.id.package == mutant.package],
            mutant.timeout_multiplier,
        )

    for done, (mutant, verdict) in enumerate(
        sweep(map(subject, live), calibrated.oracle, budgets), 1
    ):
        verdicts[mutant.id] = verdict
        emit(Judged(Result(mutant, verdict)))
        emit(Progress("Judging", done, len(live)))
    verdicts |= dict.fromkeys(_unearned_kills(verdicts, calibrated, budgets), _TOLD_APART)
    return tuple(Result(mutant, verdicts[mutant.id]) for mutant in mutants)


def _ignored(suppression: Suppression) -> Verdict:
    return Verdict(Outcome.IGNORED, suppression.reason or f"skipped on line {suppression.line}")


def _unearned_kills(
    verdicts: Mapping[str, Verdict], calibrated: Calibrated, budgets: Budgets
) -> list[str]:
    """The mutants whose killer fails on their copy of the function even without the edit."""
    cases = {case.id: case for case in calibrated.baseline.cases}
    doubted: dict[tuple[Activation, CaseId], list[str]] = {}
    for name, control in calibrated.prepared.controls.items():
        for killer in verdicts[name].killed_by:
            doubted.setdefault((control, killer), []).append(name)
    subjects = (
        Subject(names, control, [cases[killer]]) for (control, killer), names in doubted.items()
    )
    return [
        name
        for names, verdict in sweep(subjects, calibrated.oracle, budgets)
        if verdict.outcome is not Outcome.SURVIVED
        for name in names
    ]
