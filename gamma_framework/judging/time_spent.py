"""Where the sweep's time went."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from gamma_framework.ground.model.report import Cost
from gamma_framework.ground.model.suite import CaseId
from gamma_framework.ground.model.verdict import Outcome
from gamma_framework.judging.cases import Baseline
from gamma_framework.judging.entry import Entry


class TimeSpent:
    def __init__(self, baseline: Baseline) -> None:
        cases = (*baseline.every_case(), *baseline.whole_suites)
        self._baseline = {case.id: max(case.wall, 1e-4) for case in cases}
        self._seconds: defaultdict[CaseId, float] = defaultdict(float)
        self._trials: Counter[CaseId] = Counter()
        self._spent: defaultdict[str, float] = defaultdict(float)
        self.spared = 0

    def add(self, outcome: Outcome, entries: Sequence[Entry]) -> None:
        self.spared += outcome is Outcome.SURVIVED and not entries
        for seen in (seen for seen in entries if not seen.is_plain):
            self._spent[outcome.value] += seen.evidence.wall
            # A runaway lasts until its limit, however fast the test is.
            if seen.ran_away or outcome in (Outcome.TIMEOUT, Outcome.OUTOFMEM):
                continue
            share = seen.evidence.wall / sum(self._baseline[case] for case in seen.tests)
            self._trials.update(seen.tests)
            for case in seen.tests:
                self._seconds[case] += share * self._baseline[case]

    @property
    def by_outcome(self) -> dict[str, float]:
        return {outcome: round(seconds, 3) for outcome, seconds in sorted(self._spent.items())}

    @property
    def costs(self) -> dict[CaseId, Cost]:
        return {
            case: Cost(round(wall, 4), round(self._seconds[case], 3), self._trials[case])
            for case, wall in self._baseline.items()
        }
