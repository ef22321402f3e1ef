"""What earlier runs suggest about a mutant's killer. A wrong hint costs only time."""

from collections import Counter
from collections.abc import Collection, Mapping

from gamma_framework.ground.model.mutant import Mutant
from gamma_framework.ground.model.suite import CaseId

# A new or changed test was most likely written to kill something.
_LIKELY = 1e3
_OWN_KILLER = 1e6
_MOST_NEW_TESTS = 8


class KillerHints:
    def __init__(
        self,
        killers: Mapping[str, tuple[str, str, CaseId]],
        known: Collection[CaseId] = (),
        changed: Collection[str] = (),
    ) -> None:
        """`killers` has a file, an item and a test for each id. `known` are the tests so far.

        `changed` has the names of the functions that a diff touches.
        """
        self._changed = frozenset(changed)
        self._killers = killers
        self._known = frozenset(known)
        self._new: dict[CaseId, float] = {}
        self._by_item: dict[tuple[str, str], Counter[CaseId]] = {}
        for file, item, killer in killers.values():
            self._by_item.setdefault((file, item), Counter())[killer] += 1

    def add_tests(self, tests: Collection[CaseId]) -> None:
        new = [test for test in tests if test.name and test not in self._known]
        if self._known and len(new) <= _MOST_NEW_TESTS:
            self._new = dict.fromkeys(new, _LIKELY)
        changed = (test for test in tests if not self._changed.isdisjoint(test.name.split("::")))
        self._new |= dict.fromkeys(changed, _LIKELY)

    def of(self, mutant: Mutant) -> Mapping[CaseId, float]:
        """Tests, and how much each is favoured."""
        if own := self._killers.get(mutant.id):
            return {own[2]: _OWN_KILLER}
        return {**self._by_item.get((mutant.file, mutant.item_path), {}), **self._new}
