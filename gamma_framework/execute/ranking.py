"""The order in which a mutant meets its tests. It decides the cost, and never the verdict."""

from collections import Counter
from collections.abc import Container, Iterable, Mapping, Sequence

from gamma_framework.execute.killer_hints import LIKELY
from gamma_framework.ground.model.suite import CaseId
from gamma_framework.ground.model.trial import Activation
from gamma_framework.trials.cases import Case
from gamma_framework.trials.requests import RunnableSuite

_CHEAP_SECONDS = 0.01
# A batch saves launches, but runs on after a failure.
_BATCH_SIZES = ((_CHEAP_SECONDS, 200), (0.03, 8))


class Ranking:
    """A test that killed a mutant is likely to kill others in the same function."""

    def __init__(self, unbatched: Container[CaseId] = ()) -> None:
        self._unbatched = unbatched
        self._by_site: Counter[tuple[int, CaseId]] = Counter()
        self._by_function: Counter[tuple[int, CaseId]] = Counter()

    def learn(self, activation: Activation, killers: Iterable[CaseId]) -> None:
        for killer in killers:
            self._by_site[activation.site, killer] += 1
            self._by_function[activation.function, killer] += 1

    def batches(
        self,
        activation: Activation,
        cases: Sequence[Case],
        killer_hints: Mapping[CaseId, float],
        package: str,
    ) -> list[list[Case]]:
        """The likeliest killer alone, then the cheap cases together, then the rest one by one.

        The tests of other packages than `package` come last, unless something points to them.
        """

        def priority(case: Case) -> tuple[bool, float]:
            near = self._by_site.get((activation.site, case.id), 0)
            further = self._by_function.get((activation.function, case.id), 0)
            signs = 8 * near + further + killer_hints.get(case.id, 0)
            is_near = signs > 0 or case.id.package == package
            return is_near, (1 + signs) / (_CHEAP_SECONDS + case.wall)

        parts = (part for case in cases if case.unmapped and killer_hints for part in case.parts())
        likely = [[part] for part in parts if killer_hints.get(part.id, 0) >= LIKELY]
        first, *rest = sorted(cases, key=priority, reverse=True)
        tiers: dict[tuple[int, RunnableSuite], list[Case]] = {}
        slow = []
        for case in rest:
            sizes = (size for seconds, size in _BATCH_SIZES if case.wall < seconds)
            batched = case.id.name and not (
                case.runnable.suite.separate or case.id in self._unbatched
            )
            if batched and (size := next(sizes, 0)):
                tiers.setdefault((size, case.runnable), []).append(case)
            else:
                slow.append([case])
        together = [
            own[start : start + size]
            for (size, _), own in sorted(tiers.items(), key=lambda tier: -tier[0][0])
            for start in range(0, len(own), size)
        ]
        later = sorted((*together, *slow), key=lambda batch: not priority(batch[0])[0])
        return [*likely, [first], *later]
