"""How the score and the findings have changed from one whole run to the next."""

import time
from fractions import Fraction

from attrs import frozen

from gamma_framework.ground.model.score import percent


@frozen
class TrendPoint:
    """One run of the whole project."""

    created: int
    """As `Report.created`."""
    score: float
    """The effective score in percent, with each unjudged mutant counted as undetected."""
    findings: int
    """This and the next two leave out minor ones."""
    opened: int
    closed: int

    @property
    def when(self) -> str:
        """To the minute, in UTC."""
        return time.strftime("%Y-%m-%d %H:%M", time.gmtime(self.created // 1000))

    @property
    def percent(self) -> str:
        """The score, as a report shows one."""
        return percent(Fraction(self.score).limit_denominator())
