"""Splits a batch or a whole suite into smaller trials. It does no I/O."""

from collections.abc import Iterable, Iterator, Sequence

from gamma_framework.decide.from_tests import Observation
from gamma_framework.ground.model.trial import Stop
from gamma_framework.trials.cases import Case
from gamma_framework.trials.isolation import IsolationPolicy

BUSY = (Stop.STEPS, Stop.CPU)


def with_tests_first(
    batches: Iterable[Sequence[Case]], isolation: IsolationPolicy
) -> Iterator[Sequence[Case]]:
    """Puts its tests before each whole suite in which some test has a right that others lack."""
    for batch in batches:
        if isolation.has_unequal_rights(batch[0].runnable):
            yield from ([part] for part in batch[0].parts())
        yield batch


def split(batch: Sequence[Case], seen: Observation) -> tuple[list[Case], list[list[Case]]]:
    """The suspects in a batch that proved nothing, and the batches that are still to run.

    Only a case that fails alone kills, so each that was seen to fail here runs again.
    """
    facts = seen.facts
    if len(batch) == 1:
        # In a whole suite, one test that hangs or exits can hide another that fails.
        parts = [] if seen.evidence.stop is Stop.FAULT else batch[0].parts()
        stuck = [] if seen.passed or seen.has_other_cause else list(batch)
        again = [part for part in parts if part.id.name in facts.failed]
        unseen = [part for part in parts if part.id.name not in (*facts.failed, *facts.passed)]
        return stuck, _one_by_one(again, unseen)
    unsettled = [case for case in batch if case.id.name not in facts.passed] or list(batch)
    running = [case for case in unsettled if case.id.name == facts.running]
    failed = [case for case in unsettled if case.id.name in facts.failed and case not in running]
    if not running and not failed:
        return [], [[case] for case in unsettled]
    unseen = [case for case in unsettled if case not in running and case not in failed]
    stuck, again = (running, failed) if seen.evidence.stop else ([], running + failed)
    if seen.evidence.stop in BUSY:
        # The others are likely to hang too, and each would use up the limits of the whole batch.
        return stuck, _one_by_one(again + unseen, [])
    return stuck, _one_by_one(again, unseen)


def _one_by_one(singly: list[Case], together: list[Case]) -> list[list[Case]]:
    return [[case] for case in singly] + ([together] if together else [])
