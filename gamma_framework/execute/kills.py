"""A kill that waits to be confirmed, and what becomes of one that is not."""

from enum import Enum, auto
from typing import Generic, TypeVar

from attrs import define, evolve

from gamma_framework.decide.from_tests import UNCONFIRMED, Observation, fails_now_and_then
from gamma_framework.ground.model.verdict import Verdict
from gamma_framework.trials.cases import Case
from gamma_framework.trials.isolation import IsolationPolicy
from gamma_framework.trials.requests import Request, TrialSequence

T = TypeVar("T")

_MOST_WITHDRAWALS = 4
_FLAKY_TRIES = 3


class KillStatus(Enum):
    NOT_WITHDRAWN = auto()
    WITHDRAWN = auto()
    UNCHECKED = auto()
    """A trial that would have checked it could not be run."""


@define(eq=False)
class Kill(Generic[T]):
    key: T
    case: Case
    request: Request
    seen: Observation
    repeatable: bool = True
    """Whether the mutant is still built."""
    repeats: int = 0
    overflows_optimised: bool = False
    """The optimised build has a smaller stack, so such a kill is repeated in the other."""
    status: KillStatus = KillStatus.NOT_WITHDRAWN


def without_flakiness(
    isolation: IsolationPolicy, request: Request, seen: Observation
) -> TrialSequence[Observation]:
    """A flaky test kills nothing, but if it passes once it has not noticed the mutant."""
    tries = 0
    while seen.kills and isolation.is_flaky(seen):
        if (tries := tries + 1) > _FLAKY_TRIES:
            return evolve(seen, flaky=True)
        seen = yield request
    return seen


def verdict_if_unconfirmed(kill: Kill[T], withdrawals: int) -> Verdict | None:
    """The verdict for a kill that was not confirmed, or `None` to try the mutant again."""
    if kill.status is KillStatus.UNCHECKED:
        return UNCONFIRMED
    if withdrawals < _MOST_WITHDRAWALS:
        return None
    return fails_now_and_then(kill.case.id)
