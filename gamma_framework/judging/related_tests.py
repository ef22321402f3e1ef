"""Which tests seem to be about a piece of code. A wrong guess costs only time."""

import functools
import re
from collections import defaultdict

from gamma_framework.ground.model.infection import Mark
from gamma_framework.ground.model.suite import CaseId
from gamma_framework.judging.cases import Baseline

_WORD = re.compile(r"[A-Z]?[a-z]{2,}|[A-Z]{3,}")
# What more tests than this have in common says little about any of them.
_FEW_TESTS = 12
_NEAR_SITES = 12
_SIGN = 4.0
"""As much as half a kill at the same site."""
_VALUES = [mark.value for mark in Mark if mark is not Mark.OPAQUE]


class RelatedTests:
    def __init__(self, baseline: Baseline) -> None:
        self._reach = baseline.reach
        self._by_word: defaultdict[str, list[CaseId]] = defaultdict(list)
        for case in baseline.cases:
            for word in _words(case.id.name):
                self._by_word[word].append(case.id)
        self._rare_at = functools.cache(self._find_rare)

    def of(self, site: int, code: str) -> dict[CaseId, float]:
        """Those that do something rare near `site`, or are named with a rare word of `code`."""
        signs = defaultdict[CaseId, float](float)
        for other in range(site - _NEAR_SITES, site + _NEAR_SITES + 1):
            for tests in self._rare_at(other):
                sign = _SIGN / len(tests) / (1 + abs(other - site) / 4)
                for test in tests:
                    signs[test] = max(signs[test], sign)
        for tests in (self._by_word.get(word, []) for word in _words(code)):
            for test in tests if len(tests) <= _FEW_TESTS else ():
                signs[test] += _SIGN / len(tests)
        return signs

    def _find_rare(self, site: int) -> list[list[CaseId]]:
        """Each small group of tests that reach it, or that give its probe the same value."""
        marks = [(c.id, c.marks.get(site, Mark.REACHED.value)) for c in self._reach.get(site, ())]
        groups = ([test for test, own in marks if own & value] for value in _VALUES)
        return [tests for tests in groups if 0 < len(tests) <= _FEW_TESTS]


def _words(text: str) -> set[str]:
    return {word.lower().removesuffix("s") for word in _WORD.findall(text)}
