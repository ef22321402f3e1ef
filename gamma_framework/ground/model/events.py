"""What a campaign tells listening sinks while it runs. Listeners ignore kinds new to them."""

from collections.abc import Callable
from pathlib import Path

from attrs import frozen

from gamma_framework.ground.model.finding import Finding
from gamma_framework.ground.model.report import Report
from gamma_framework.ground.model.verdict import Result


@frozen
class Event:
    """The base of every event."""


@frozen
class Status(Event):
    """A step in Cargo's manner, such as `Building` and `round 2`."""

    verb: str
    detail: str


@frozen
class Caution(Event):
    """A warning for the user."""

    message: str


@frozen
class Relayed(Event):
    """A line that a tool printed, which the user asked to see."""

    line: str


@frozen
class Progress(Event):
    """How far a step has come."""

    verb: str
    done: int
    total: int
    most_seconds: float | None = None
    """What is left of the time budget, if there is one."""


@frozen
class Judged(Event):
    """A mutant has its verdict."""

    result: Result


@frozen
class Settled(Event):
    """New findings of a long run that has not ended. `report` has the verdicts so far.

    The final report may group their mutants in another way.
    """

    report: Report
    findings: tuple[Finding, ...]


@frozen
class Finished(Event):
    """The report, and the files that the sinks wrote."""

    report: Report
    written: tuple[Path, ...]
    whole: Report | None = None
    """After a narrow run, the whole project: earlier verdicts, with those of `report` folded in."""
    before: Report | None = None
    """With `whole`, what it was before this run."""


@frozen
class Ended(Event):
    """Always the last event, whether the campaign finished, failed or was interrupted."""


Listener = Callable[[Event], None]
