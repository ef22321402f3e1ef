"""Whether a report passes. Doubt fails."""

from fractions import Fraction

from gamma_framework.model.errors import CampaignError, Exit, GammaError
from gamma_framework.model.score import Score, percent
from gamma_framework.model.text import counted
from gamma_framework.model.verdict import Outcome


class GateError(GammaError):
    status = Exit.GATE


def enforce(score: Score, min_score: float | None) -> None:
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
