"""The order in which a mutant meets its tests. It decides the cost, and never the verdict."""

from collections import Counter
from collections.abc import Container, Iterable, Sequence

from gamma_framework.ground.model.suite import CaseId
from gamma_framework.ground.model.trial import Activation
from gamma_framework.judging.cases import Case
from gamma_framework.judging.entry import BUSY, Entry
from gamma_framework.judging.mutant_plan import MutantPlan

_CHEAP_SECONDS = 0.01
# A batch saves launches, but runs on after a failure.
_BATCH_SIZES = ((_CHEAP_SECONDS, 200), (0.03, 8))
# A suite runs whole in place of its tests only if they take this long, and once a few have run.
_LONG_SECONDS, _SHARE_FOR_SINGLES = 1.0, 0.05
# Taken from many places in turn, the first mutants show what the rest will cost.
_PARTS, _SHORTEST_PART = 64, 16


class Ranking:
    """A test that killed a mutant is likely to kill others in the same function."""

    def __init__(self, *unbatched: Container[CaseId]) -> None:
        self._unbatched = unbatched
        self._by_site: Counter[tuple[int, CaseId]] = Counter()
        self._by_function: Counter[tuple[int, CaseId]] = Counter()

    def learn(self, activation: Activation, killer: CaseId) -> None:
        self._by_site[activation.site, killer] += 1
        self._by_function[activation.function, killer] += 1

    def batches(self, mutant: MutantPlan, cases: Sequence[Case]) -> list[list[Case]]:
        """The likeliest killer alone, then the cheap cases together, then the rest one by one.

        The tests of other packages than the mutant's come last, unless something points to them.
        """
        if not cases or (at := mutant.activation) is None:
            return []

        def priority(case: Case) -> tuple[bool, float]:
            near = self._by_site.get((at.site, case.id), 0)
            further = self._by_function.get((at.function, case.id), 0)
            signs = 8 * near + further + mutant.killer_hints.get(case.id, 0)
            is_near = signs > 0 or case.id.package == mutant.package
            return is_near, (1 + signs) / (_CHEAP_SECONDS + case.wall)

        first, *rest = sorted(cases, key=priority, reverse=True)
        special = [own for own in self._unbatched if own]
        tiers: dict[tuple[int, CaseId], list[Case]] = {}
        slow = []
        for case in rest:
            sizes = (size for seconds, size in _BATCH_SIZES if case.wall < seconds)
            is_apart = case.runnable.suite.separate or any(case.id in own for own in special)
            if case.id.name and not is_apart and (size := next(sizes, 0)):
                tiers.setdefault((size, case.runnable.id), []).append(case)
            else:
                slow.append([case])
        together = [
            own[start : start + size]
            for (size, _), own in sorted(tiers.items(), key=lambda tier: -tier[0][0])
            for start in range(0, len(own), size)
        ]
        later = sorted((*together, *slow), key=lambda batch: not priority(batch[0])[0])
        return [[first], *later]


def whole_costs_less(whole: Case, waiting: Iterable[Sequence[Case]], spent: float) -> bool:
    """Whether to run a suite whole in place of its remaining tests, after `spent` seconds."""
    cost = max(whole.cpu, whole.wall, _LONG_SECONDS)
    if whole.unmapped or whole.after or not whole.measured or spent < _SHARE_FOR_SINGLES * cost:
        return False
    own = (case for batch in waiting for case in batch if case.runnable is whole.runnable)
    return sum(case.wall for case in own if case.id.name) > cost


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
        return [*([case] for case in suspects), rest]
    return [[case] for case in (*suspects, *rest)]


def interleaved(names: Sequence[str], jobs: int) -> list[str]:
    """Adjacent mutants run one after another, so that each can try the last one's killer."""
    parts = max(2 * jobs, min(_PARTS, len(names) // _SHORTEST_PART))
    length = -(-len(names) // parts)
    return [name for start in range(length) for name in names[start::length]]
