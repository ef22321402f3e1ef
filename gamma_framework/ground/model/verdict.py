"""What became of a mutant."""

from collections.abc import Iterable
from enum import StrEnum

from attrs import field, frozen

from gamma_framework.ground.model.mutant import Mutant
from gamma_framework.ground.model.suite import CaseId

CFG_IS_FALSE = "its `cfg` is false in this build"
"""The only reason for `notbuilt` that is certain. Stored reports hold it, so it cannot change."""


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
class Effects:
    """How far a survivor's change got in the tests that ran it. `None` is not measured.

    `True` means that it differed from the original's in some test, and `False` in none.
    """

    value: bool | None = None
    """The value of the edited expression."""
    condition: bool | None = None
    """The value of the nearest condition of which the edit is a part."""
    path: bool | None = None
    """Which other parts of its function ran, and how often."""
    result: bool | None = None
    """What its function returned."""
    expression: str = ""
    """The original code of which `value` tells. It may hold more than the edit."""
    only_value: str = ""
    """The value of that code, such as `0`, `empty` or `Some(..)`, if no test gave it another."""
    only_result: str = ""
    """The same for what the function returned."""


@frozen
class Verdict:
    """An outcome, with the reason and the tests behind it."""

    outcome: Outcome
    reason: str = ""
    killed_by: tuple[CaseId, ...] = ()
    covered_by: tuple[CaseId, ...] = ()
    infected: bool | None = None
    """Whether its value ever differed from the original's, if a probe could tell."""
    effects: Effects = field(default=Effects(), eq=False)
    """Evidence for findings. It can vary with how the tests were batched, and decides nothing."""
    reused_from: int = field(default=0, eq=False)
    """If an earlier run gave it: that run's `Report.created`."""
    inherited: bool = field(default=False, eq=False)
    """In a run on a diff: whether the same mutant was undetected before the change too."""

    @property
    def unjudged(self) -> bool:
        """Whether it is unknown if the tests detect the mutant. A gate assumes that they do not."""
        if self.outcome is Outcome.NOTBUILT:
            return self.reason != CFG_IS_FALSE
        return self.outcome in (Outcome.FLAKY, Outcome.PENDING)


_ACROSS_BUILDS = (
    *(Outcome.KILLED, Outcome.IGNORED, Outcome.PENDING, Outcome.FLAKY, Outcome.NOTBUILT),
    *(Outcome.OUTOFMEM, Outcome.TIMEOUT, Outcome.SURVIVED, Outcome.UNCOVERED, Outcome.UNVIABLE),
)


def across_builds(verdicts: Iterable[Verdict]) -> Verdict:
    """Of one mutant's verdicts with different features, the one that counts. Any kill does."""
    return min(verdicts, key=lambda v: (v.reason == CFG_IS_FALSE, _ACROSS_BUILDS.index(v.outcome)))


@frozen
class Result:
    """A mutant and its verdict."""

    mutant: Mutant
    verdict: Verdict
