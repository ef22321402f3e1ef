"""The order in which a mutant meets its tests. It decides the cost, and never the verdict."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from gamma_framework.model.suite import CaseId
from gamma_framework.model.trial import Activation
from gamma_framework.schedule.baseline import Case
from gamma_framework.schedule.leads import LIKELY
from gamma_framework.schedule.oracle import Group

_CHEAP_SECONDS = 0.01
_BATCH_CASES = 200


class Ranking:
    """Learns as the sweep goes: a test that killed a mutant is likely to kill its neighbours."""

    def __init__(self) -> None:
        self._by_site: Counter[tuple[int, CaseId]] = Counter()
        self._by_function: Counter[tuple[int, CaseId]] = Counter()

    def learn(self, activation: Activation, killers: Iterable[CaseId]) -> None:
        for killer in killers:
            self._by_site[activation.site, killer] += 1
            self._by_function[activation.function, killer] += 1

    def batches(
        self, activation: Activation, cases: Sequence[Case], leads: Mapping[CaseId, float]
    ) -> list[list[Case]]:
        """The likeliest killer alone, then the cheap cases together, then the rest one by one."""

        def promise(case: Case) -> float:
            near = self._by_site.get((activation.site, case.id), 0)
            further = self._by_function.get((activation.function, case.id), 0)
            return (1 + 8 * near + further + leads.get(case.id, 0)) / (_CHEAP_SECONDS + case.wall)

        parts = (part for case in cases if case.coarse and leads for part in case.parts())
        likely = [[part] for part in parts if leads.get(part.id, 0) >= LIKELY]
        first, *rest = sorted(cases, key=promise, reverse=True)
        cheap: dict[Group, list[Case]] = {}
        dear = []
        for case in rest:
            if case.id.name and case.wall < _CHEAP_SECONDS and not case.group.suite.separate:
                cheap.setdefault(case.group, []).append(case)
            else:
                dear.append([case])
        together = [
            own[start : start + _BATCH_CASES]
            for own in cheap.values()
            for start in range(0, len(own), _BATCH_CASES)
        ]
        return [*likely, [first], *together, *dear]
