"""The rights that single tests have been found to need."""

from collections.abc import Sequence
from functools import reduce
from operator import or_

from attrs import define, field

from gamma_framework.ground.model.suite import CaseId
from gamma_framework.ground.model.trial import Need
from gamma_framework.judging.cases import RunnableSuite


@define
class GrantedNeeds:
    by_test: dict[CaseId, Need] = field(factory=dict)
    _by_suite: dict[CaseId, Need] = field(factory=dict)

    def grant(self, test: CaseId, need: Need) -> None:
        suite = test.whole_suite
        self.by_test[test] = self.by_test.get(test, Need.NOTHING) | need
        self._by_suite[suite] = self._by_suite.get(suite, Need.NOTHING) | need

    def of(self, runnable: RunnableSuite, tests: Sequence[CaseId]) -> Need:
        """Several tests together may connect only if each of them does."""
        needs = self._by_suite.get(runnable.id, Need.NOTHING)
        if needs and tests[0].name:
            needs = reduce(or_, (self.by_test.get(t, Need.NOTHING) for t in (runnable.id, *tests)))
        elif needs:
            names = runnable.suite.cases
            tests = list(map(runnable.case, names)) if len(names) > 1 else ()
        if Need.NETWORK in needs and not all(map(self.connects, tests)):
            return needs & ~Need.NETWORK
        return needs

    def connects(self, test: CaseId) -> bool:
        """Whether it was seen to connect beyond loopback with no mutant."""
        return Need.NETWORK in self.by_test.get(test, Need.NOTHING)

    def unequal(self, runnable: RunnableSuite) -> Need:
        """The rights that a run of the whole suite could give to a test that does not need them."""
        rights = self._by_suite.get(runnable.id, Need.NOTHING) & (Need.NETWORK | Need.ALL_FILES)
        return rights if len(runnable.suite.cases) > 1 else Need.NOTHING
