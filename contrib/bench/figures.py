"""What was measured, and the costs and ratios that follow from it."""

from collections.abc import Iterable, Sequence
from statistics import geometric_mean

from attrs import Factory, frozen

FLOOR = "floor"
GAMMA = "gamma"
_NOT_JUDGED = ("unviable", "ignored", "notbuilt", "pending")


@frozen
class Findings:
    """What a contender says about its own run."""

    outcomes: dict[str, int] = Factory(dict)
    phases: dict[str, float] = Factory(dict)
    rounds: int | None = None
    launches: int | None = None
    uncharged: float = 0.0
    """Seconds left out of the cost: a sample would overstate its share of the set-up."""

    @property
    def judged(self) -> int:
        return sum(count for name, count in self.outcomes.items() if name not in _NOT_JUDGED)


@frozen
class Measurement:
    crate: str
    contender: str
    seconds: float
    peak_memory: int
    findings: Findings = Findings()
    stopped: bool = False
    failure: str | None = None
    first_finding: float | None = None
    """Seconds until it printed one."""


@frozen
class Figure:
    value: float
    lower_bound: bool = False


def cost(measured: Measurement, gamma: Measurement | None) -> Figure | None:
    """Seconds for each mutant judged. A stopped run is charged over Gamma's count."""
    counted = gamma if measured.stopped else measured
    if measured.failure or counted is None or not counted.findings.judged:
        return None
    seconds = measured.seconds - measured.findings.uncharged
    return Figure(seconds / counted.findings.judged, measured.stopped)


def ratio(measured: Measurement, gamma: Measurement | None) -> Figure | None:
    """A contender's cost over Gamma's."""
    theirs, ours = cost(measured, gamma), gamma and cost(gamma, gamma)
    return Figure(theirs.value / ours.value, theirs.lower_bound) if theirs and ours else None


def mean(figures: Sequence[Figure]) -> Figure:
    value = geometric_mean(figure.value for figure in figures)
    return Figure(value, any(figure.lower_bound for figure in figures))


def gamma_on(crate: str, measurements: Iterable[Measurement]) -> Measurement | None:
    return next((m for m in measurements if (m.crate, m.contender) == (crate, GAMMA)), None)


def over_floor(measurements: Sequence[Measurement]) -> list[Figure]:
    """Gamma's wall time over the floor's, for each crate on which both ended."""
    ended = [m for m in measurements if not (m.failure or m.stopped)]
    floors = (m for m in ended if m.contender == FLOOR)
    return [Figure(g.seconds / m.seconds) for m in floors if (g := gamma_on(m.crate, ended))]
