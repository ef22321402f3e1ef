"""The trials of one mutant, each chosen in the light of the last. Pure."""

from collections import deque
from collections.abc import Generator, Iterable, Sequence

from gamma_framework.judge.verdict import Observation
from gamma_framework.model.trial import Limits, Stop
from gamma_framework.schedule.baseline import Case
from gamma_framework.schedule.budgets import Budgets
from gamma_framework.schedule.oracle import Request

Examination = Generator[Request, Observation, None]


def examine(batches: Iterable[Sequence[Case]], budgets: Budgets) -> Examination:
    """Every test gets its chance to kill before any time is spent on confirming a hang."""
    waiting = deque(batches)
    suspects: list[Case] = []
    while waiting:
        batch = waiting.popleft()
        seen = yield _request(batch, budgets.quick(batch))
        if seen.kills:
            return
        if seen.failed or seen.evidence.stop:
            stuck, rest = _split(batch, seen)
            suspects += stuck
            waiting.extendleft(reversed(rest))
    # Cheapest first by count and not by time, so that the order is the same on every run.
    for case in sorted(suspects, key=lambda case: (case.steps, case.id)):
        seen = yield _request([case], budgets.final(case), final=True)
        if seen.kills or (seen.evidence.activated and seen.evidence.stop not in (None, Stop.FAULT)):
            return


def _request(batch: Sequence[Case], limits: Limits, final: bool = False) -> Request:
    names = tuple(case.id.name for case in batch)
    return Request(batch[0].group, None if names == ("",) else names, limits, final)


def _split(batch: Sequence[Case], seen: Observation) -> tuple[list[Case], list[list[Case]]]:
    """The suspects in a batch that proved nothing, and the batches that are still to run.

    Only a case that fails alone kills, so each that was seen to fail here runs again.
    """
    if len(batch) == 1:
        return list(batch), []
    facts = seen.facts
    unsettled = [case for case in batch if case.id.name not in facts.passed] or list(batch)
    stuck = [case for case in unsettled if case.id.name == facts.running]
    failed = [case for case in unsettled if case.id.name in facts.failed and case not in stuck]
    if not stuck and not failed:
        return [], [[case] for case in unsettled]
    unseen = [case for case in unsettled if case not in stuck and case not in failed]
    return stuck, [[case] for case in failed] + ([unseen] if unseen else [])
