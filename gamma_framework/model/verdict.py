"""What became of a mutant."""

from enum import StrEnum

from attrs import frozen

from gamma_framework.model.mutant import Mutant, Suppression
from gamma_framework.model.suite import CaseId


class Outcome(StrEnum):
    """The word for what became of a mutant."""

    KILLED = "killed"
    SURVIVED = "survived"
    TIMEOUT = "timeout"
    OUTOFMEM = "outofmem"
    UNCOVERED = "uncovered"
    UNVIABLE = "unviable"
    IGNORED = "ignored"
    NOTBUILT = "notbuilt"
    FLAKY = "flaky"
    PENDING = "pending"

    @property
    def undetected(self) -> bool:
        """Whether this counts against the score. A hang is no assertion, so it does."""
        return self in (Outcome.SURVIVED, Outcome.TIMEOUT, Outcome.OUTOFMEM, Outcome.UNCOVERED)


@frozen
class Verdict:
    """An outcome, with the reason and the tests behind it."""

    outcome: Outcome
    reason: str = ""
    killed_by: tuple[CaseId, ...] = ()
    covered_by: tuple[CaseId, ...] = ()
    infected: bool | None = None
    """Whether its value ever differed from the original's, if a probe could tell."""


@frozen
class Result:
    """A mutant and its verdict."""

    mutant: Mutant
    verdict: Verdict


def ignored(suppression: Suppression) -> Verdict:
    return Verdict(Outcome.IGNORED, suppression.reason or f"skipped on line {suppression.line}")
