"""The positive control: before any verdict, a forced failure must come back as a kill."""

from collections.abc import Iterator, Sequence
from typing import Any

from attrs import evolve

from gamma_framework.model.errors import CampaignError
from gamma_framework.model.trial import FORCED, Activation, Limits
from gamma_framework.schedule.dispatch import Dispatcher
from gamma_framework.schedule.oracle import Group, Inquiry, Request
from gamma_framework.schedule.sweep import Subject

_TRIES = 8
_LIMITS = Limits(wall=600)


def check_control(
    subjects: Sequence[Subject[Any]], groups: Sequence[Group], dispatcher: Dispatcher
) -> None:
    """A test may expect a failure, or ignore its child's, so several get a try."""
    reaching = {case: subject.activation for subject in subjects for case in subject.cases}
    cheapest = sorted(reaching, key=lambda case: (case.group.suite.separate, case.wall))[:_TRIES]
    requests = [
        Request(
            c.group,
            (c.id.name,) if c.id.name else None,
            _LIMITS,
            True,
            evolve(reaching[c], arm=FORCED),
        )
        for c in cheapest
    ]
    if groups and not next(dispatcher.run([_is_noticed([*_at_start(groups), *requests])])):
        raise CampaignError(
            "the positive control failed: a forced failure did not come back as a kill, "
            "so the score is withheld",
            help="look for a Cargo runner or a plugin that hides the environment or the exit "
            "status of the tests, and check that the tests link the mutated code",
        )


def _at_start(groups: Sequence[Group]) -> Iterator[Request]:
    """These go first, since a test that is ended halfway cannot clean up after itself."""
    for group in groups:
        names = group.suite.cases[:1] or None
        yield Request(group, names, _LIMITS, True, Activation(FORCED, FORCED, FORCED))


def _is_noticed(requests: Sequence[Request]) -> Inquiry[bool]:
    faults = []
    for request in requests:
        if (seen := (yield request)).kills:
            return True
        faults.append(seen.evidence.fault)
    if all(faults):
        raise CampaignError(
            f"no test could be run: {faults[0]}", help="`--resume-testing` tries again"
        )
    return False
