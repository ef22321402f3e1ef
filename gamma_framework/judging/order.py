"""The order in which a mutant meets its tests. It decides the cost, and never the verdict."""

import math
from collections import Counter
from collections.abc import Collection, Container, Iterable, Sequence

from gamma_framework.ground.model.suite import CaseId
from gamma_framework.ground.model.trial import Activation
from gamma_framework.judging.cases import Case
from gamma_framework.judging.entry import BUSY, Entry
from gamma_framework.judging.mutant_plan import MutantPlan

_LAUNCH_SECONDS, _LEAST_SECONDS = 0.004, 0.0001
# A batch saves launches, but runs on after a failure. So each may take longer than the last.
_FIRST_BATCH, _BATCH_GROWTH, _LONGEST_BATCH = 0.025, 1.5, 0.2
_MOST_TESTS, _LONGEST_TEST = 200, 0.06
_LONG_SECONDS = 1.0
_SURVIVORS_TO_EXPECT_MORE = 2
# A test seldom kills if its probe saw no value that the mutant changes, and another's did.
_SAME_VALUES = 0.02
# Taken from many places in turn, the first mutants show what the rest will cost.
_PARTS, _SHORTEST_PART = 64, 16


class Ranking:
    """A test that killed a mutant is likely to kill others in the same function."""

    def __init__(self, cases: Collection[Case], *unbatched: Container[CaseId]) -> None:
        self._unbatched = unbatched
        self._by_site: Counter[tuple[int, CaseId]] = Counter()
        self._by_function: Counter[tuple[int, CaseId]] = Counter()
        self._survivors: dict[int, float] = {}
        """By function, for as long as it has no kill."""
        launch = {c.runnable.id: c.cpu for c in sorted(cases, key=lambda case: -case.cpu)}
        self._seconds = {case: _added_seconds(case, launch[case.runnable.id]) for case in cases}

    def learn(self, activation: Activation, killer: CaseId) -> None:
        self._by_site[activation.site, killer] += 1
        self._by_function[activation.function, killer] += 1
        self._survivors[activation.function] = -math.inf

    def learn_survivor(self, activation: Activation) -> None:
        self._survivors[activation.function] = self._survivors.get(activation.function, 0) + 1

    def batches(
        self, mutant: MutantPlan, cases: Sequence[Case], differed_in: Collection[CaseId] = ()
    ) -> list[list[Case]]:
        """The likeliest killer for its cost alone, and then the others in batches that grow.

        The tests of other packages than the mutant's come last, unless something points to them.
        """
        if not cases or (at := mutant.activation) is None:
            return []
        infected = set(differed_in)

        def priority(case: Case) -> tuple[bool, float]:
            near = self._by_site.get((at.site, case.id), 0)
            further = self._by_function.get((at.function, case.id), 0)
            signs = 8 * near + further + mutant.killer_hints.get(case.id, 0)
            chance = (1 + signs) * (1 if case.id in infected else _SAME_VALUES)
            is_near = signs > 0 or case.id.package == mutant.package
            return is_near, chance / (2 * _LAUNCH_SECONDS + self._seconds.get(case, case.wall))

        rest = sorted(cases, key=priority, reverse=True)
        special = [own for own in self._unbatched if own]
        batches, longest = list[list[Case]](), _LONGEST_BATCH
        if self._survivors.get(at.function, 0) < _SURVIVORS_TO_EXPECT_MORE:
            batches, longest = [[rest.pop(0)]], _FIRST_BATCH / _BATCH_GROWTH
        unfilled: dict[CaseId, list[Case]] = {}
        room: dict[CaseId, float] = {}
        for case in rest:
            seconds, suite = self._seconds.get(case, case.wall), case.runnable.id
            is_apart = case.runnable.suite.separate or any(case.id in own for own in special)
            if is_apart or not case.id.name or seconds > _LONGEST_TEST:
                batches.append([case])
                continue
            if seconds > room.get(suite, -1) or len(unfilled[suite]) == _MOST_TESTS:
                room[suite] = longest = min(_BATCH_GROWTH * longest, _LONGEST_BATCH)
                batches.append(own := list[Case]())
                unfilled[suite] = own
            unfilled[suite].append(case)
            room[suite] -= seconds
        return batches

    def whole_costs_less(
        self, whole: Case, waiting: Iterable[Sequence[Case]], spent: float, follows: bool
    ) -> bool:
        """Whether to run a suite whole in place of its remaining tests, after `spent` seconds.

        With `follows`, it has to run whole anyway if they all pass.
        """
        cost = max(whole.cpu, whole.wall, _LONGEST_BATCH)
        if whole.unmapped or whole.after or not whole.measured or spent < cost / 10:
            return False
        own = [b for b in waiting if b[0].runnable is whole.runnable and b[0].id.name]
        seconds = sum(self._seconds.get(case, case.wall) for batch in own for case in batch)
        return seconds + len(own) * _LAUNCH_SECONDS > (0.5 if follows else 1.5) * cost


def _added_seconds(case: Case, quickest: float) -> float:
    """What a test adds to a batch. The `quickest` of its suite shows what a launch costs."""
    launch = 0 if case.runs_programs else 1.5 * min(quickest, _LAUNCH_SECONDS)
    # A loaded host stretches the time of a test that works, too.
    waiting = case.wall - 3 * (case.cpu + _LAUNCH_SECONDS)
    return max(_LEAST_SECONDS, case.cpu - launch) + max(0, waiting)


def split(parts: Sequence[Case], seen: Entry) -> list[list[Case]]:
    """The trials that are still to run, after one of all these tests has ended badly."""
    facts = seen.facts
    unsettled = [case for case in parts if case.id.name not in facts.passed]
    if len(seen.tests) > 1:
        unsettled = unsettled or list(parts)
    suspects = [c for c in unsettled if c.id.name == facts.running or c.id.name in facts.failed]
    rest = [case for case in unsettled if case not in suspects]
    # Others are likely to hang too, and each would use up the limits of a whole batch.
    is_cheap = sum(case.wall for case in rest) < _LONG_SECONDS or not rest[0].passed_alone
    if suspects and rest and is_cheap and seen.evidence.stop not in BUSY:
        return [*([case] for case in sorted(suspects, key=lambda case: case.cpu)), rest]
    return [[case] for case in (*sorted(suspects, key=lambda case: case.cpu), *rest)]


def interleaved(names: Sequence[str], jobs: int) -> list[str]:
    """Adjacent mutants run one after another, so that each can try the last one's killer."""
    parts = max(2 * jobs, min(_PARTS, len(names) // _SHORTEST_PART))
    length = -(-len(names) // parts)
    return [name for start in range(length) for name in names[start::length]]
