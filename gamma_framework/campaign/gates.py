"""Whether a report passes. Doubt fails."""

from fractions import Fraction

from gamma_framework.model.errors import CampaignError, Exit, GammaError
from gamma_framework.model.report import Report
from gamma_framework.model.score import percent
from gamma_framework.model.text import counted
from gamma_framework.model.verdict import Outcome, Result


class GateError(GammaError):
    status = Exit.GATE


def enforce(report: Report, min_score: float | None) -> None:
    score = report.score
    if broken := [line for result in report.results if (line := _disappointment(result))]:
        raise GateError(f"{counted(len(broken), 'expectation')} failed", detail="\n".join(broken))
    failure = CampaignError if min_score is None else GateError
    if pending := score.counts[Outcome.PENDING]:
        raise failure(f"{counted(pending, 'mutant')} got no verdict, so the score is incomplete")
    if score.effective is None:
        raise failure(
            "no mutant was judged, so there is no score",
            help="`gamma list` shows what is selected",
        )
    if min_score is not None and score.effective < Fraction(str(min_score)):
        raise GateError(
            f"the effective score, {percent(score.effective)}, is below `--min-score {min_score:g}`"
        )


def _disappointment(result: Result) -> str | None:
    """A mutant that was not judged proves nothing either way."""
    expected, outcome = result.mutant.expectation, result.verdict.outcome
    failed = outcome.undetected if expected == "killed" else outcome is Outcome.KILLED
    return (
        f"{result.mutant.listing}: expected {expected}, was {outcome}"
        if expected and failed
        else None
    )
