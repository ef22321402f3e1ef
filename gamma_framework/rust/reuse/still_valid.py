"""Brings stored verdicts up to date with the source, by dropping what an edit may have changed."""

import functools
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Mapping

from attrs import evolve

from gamma_framework.ground.model.suite import CaseId
from gamma_framework.rust.reuse.changes import KnownFunction, SourceChanges, changes_since
from gamma_framework.rust.reuse.source_index import EVERY_TEST, SourceIndex
from gamma_framework.rust.reuse.stored import ANY_TEST, PastTrial, PastVerdict, StoredVerdicts

_LINE = re.compile(r"\(line (\d+)\)$")


def lasting_names(tests: Iterable[CaseId]) -> dict[CaseId, CaseId]:
    """A doctest is named by its line, so it is stored by its number among those of its item."""
    names, seen = {}, Counter[CaseId]()
    lines = {case: found and int(found[1]) for case in tests for found in [_LINE.search(case.name)]}
    for case in sorted(lines, key=lambda case: lines[case] or 0):
        seen[item := evolve(case, name=_LINE.sub("", case.name))] += 1
        names[case] = evolve(case, name=f"{item.name}(line #{seen[item]})") if lines[case] else case
    return names


def known_functions(
    index: SourceIndex, old: Mapping[str, KnownFunction]
) -> dict[str, KnownFunction]:
    """Each keeps its bit. That of a function which is gone is in no trial that is still valid."""
    present = [function for own in index.functions.values() for function in own]
    taken = {old[f.key].bit for f in present if f.key in old}
    retired = {function.bit for function in old.values()}
    free = itertools.filterfalse((taken | retired).__contains__, itertools.count())
    return {
        f.key: KnownFunction(
            old[f.key].bit if f.key in old else next(free),
            *(f.name, f.scope, f.signature, f.body, f.is_test, f.is_implicit),
        )
        for f in present
    }


def still_valid(stored: StoredVerdicts, index: SourceIndex) -> dict[str, PastVerdict]:
    files = {(case.package, case.suite): file for case, file in stored.baseline.tests.items()}
    present = {f.key for own in index.functions.values() for f in own}
    remaining = sum(1 << f.bit for key, f in stored.functions.items() if key in present)
    has_new = not present <= stored.functions.keys()

    @functools.cache
    def changes(reporting: int) -> SourceChanges:
        return changes_since(stored.functions, stored.scopes, index, reporting)

    @functools.cache
    def unchanged(reporting: int, tests: tuple[CaseId, ...]) -> tuple[CaseId, ...]:
        found = changes(reporting)
        if tests == (ANY_TEST,):
            return () if found or has_new else tests
        known = (case for case in tests if (case.package, case.suite) in files)
        return tuple(c for c in known if not found.touches(c, files[c.package, c.suite]))

    def valid(past: PastVerdict) -> PastVerdict:
        found = changes(past.reporting)
        trials: list[PastTrial] = [
            trial._replace(tests=tests)
            for trial in past.trials
            if EVERY_TEST not in found.scopes and not trial.functions & found.functions
            if (tests := unchanged(past.reporting, trial.tests))
        ]
        intact = past.intact and tuple(trials) == past.trials
        # A bit that is free may go to a new function, which did not report.
        return evolve(
            past, trials=tuple(trials), intact=intact, reporting=past.reporting & remaining
        )

    return {name: valid(past) if past.trials else past for name, past in stored.verdicts.items()}
