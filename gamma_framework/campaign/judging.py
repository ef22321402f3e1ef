"""Gives every mutant of the population its verdict."""

from collections.abc import Iterator, Sequence

from gamma_framework.campaign.calibration import Calibrated
from gamma_framework.model.events import Judged, Listener, Progress
from gamma_framework.model.mutant import Mutant
from gamma_framework.model.verdict import Outcome, Result, Verdict
from gamma_framework.schedule.budgets import Budgets
from gamma_framework.schedule.sweep import Subject, sweep

_MOVED = Verdict(Outcome.NOTBUILT, "a test checks source positions, which its guard would move")


def judge_all(
    mutants: Sequence[Mutant], calibrated: Calibrated, budgets: Budgets, emit: Listener
) -> tuple[Result, ...]:
    prepared, reach = calibrated.prepared, calibrated.baseline.reach
    verdicts = {**prepared.settled, **dict.fromkeys(_uncontrolled(calibrated, budgets), _MOVED)}
    live = [mutant for mutant in mutants if mutant.id not in verdicts]

    def subject(mutant: Mutant) -> Subject[Mutant]:
        activation = prepared.activations[mutant.id]
        cases = reach.get(activation.site, ())
        return Subject(mutant, activation, [c for c in cases if c.id.package == mutant.package])

    for done, (mutant, verdict) in enumerate(
        sweep(map(subject, live), calibrated.oracle, budgets), 1
    ):
        verdicts[mutant.id] = verdict
        emit(Judged(Result(mutant, verdict)))
        emit(Progress("Judging", done, len(live)))
    return tuple(Result(mutant, verdicts[mutant.id]) for mutant in mutants)


def _uncontrolled(calibrated: Calibrated, budgets: Budgets) -> Iterator[str]:
    """The mutants whose body copy would fail a test even without its edit."""
    reach = calibrated.baseline.reach
    controls = (
        Subject(control.mutants, control.activation, reach.get(control.activation.site, ()))
        for control in calibrated.prepared.controls
    )
    for mutants, verdict in sweep(controls, calibrated.oracle, budgets):
        if verdict.outcome not in (Outcome.SURVIVED, Outcome.UNCOVERED):
            yield from mutants
