"""What an edit can have changed, given which functions report that they run.

A function with guards reports it. Any other may have run wherever its name is written.
"""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from attrs import Factory, define

from gamma_framework.ground.model.suite import CaseId
from gamma_framework.rust.reuse.source_index import (
    DOCTESTS,
    EVERY_TEST,
    IndexedFunction,
    SourceIndex,
    other_tests_of,
    unit_tests_of,
)


class KnownFunction(NamedTuple):
    """A function as it was. A set of functions is a number, with the `bit` of each."""

    bit: int
    name: str
    scope: str
    signature: str
    body: str
    is_test: bool
    is_implicit: bool


@define
class SourceChanges:
    functions: int = 0
    """Those that differ, or that may call one that differs and does not report."""
    scopes: set[str] = Factory(set)
    """Any test of these may have changed."""
    tests: set[tuple[str, str]] = Factory(set)
    """The scope and name of each function of the tests that differs, is new or is gone."""

    def __bool__(self) -> bool:
        return bool(self.functions or self.scopes or self.tests)

    def touches(self, case: CaseId, file: str) -> bool:
        """Whether the test's own code has changed. `file` is the root of its suite."""
        if EVERY_TEST in self.scopes:
            return True
        kind, package = case.suite.partition("/")[0], case.package
        if kind in ("lib", "bin"):
            scopes = {unit_tests_of(package)}
        elif kind in ("test", "bench", "example"):
            scopes = {other_tests_of(package), other_tests_of(package, file)}
        elif kind == "doc" and "(line" in case.name:
            return not self.scopes.isdisjoint({DOCTESTS, f"{DOCTESTS} {file}"})
        else:
            return bool(self.scopes or self.tests)
        if not self.scopes.isdisjoint(scopes):
            return True
        names = case.name.replace("r#", "").split("::")
        return any(at in scopes and (not case.name or name in names) for at, name in self.tests)


def changes_since(
    known: Mapping[str, KnownFunction], scopes: Mapping[str, str], now: SourceIndex, reporting: int
) -> SourceChanges:
    """`known` and `scopes` are the source as it was, and `reporting` the functions that did."""
    present = {f.key: f for own in now.functions.values() for f in own}
    found = SourceChanges(
        scopes={s for s in {*scopes, *now.scopes} if scopes.get(s) != now.scopes.get(s)}
    )
    marked: set[str] = set()
    names: list[tuple[str, str]] = []

    def mark(key: str, declaration_differs: bool) -> None:
        marked.add(key)
        function, bit = present.get(key) or known[key], known[key].bit if key in known else None
        reports = bit is not None and bool(reporting >> bit & 1) and not declaration_differs
        if function.scope != EVERY_TEST:
            found.tests.add((function.scope, function.name))
        elif bit is not None:
            found.functions |= 1 << bit
        is_whole_test = function.is_test and not (key in present and key in known)
        if not (reports or is_whole_test):
            names.append((function.scope, function.name))
            was_implicit = key in known and known[key].is_implicit
            if function.is_implicit or was_implicit:
                found.scopes.add(function.scope)

    for key in {*known, *present}:
        old, new = known.get(key), present.get(key)
        if not (old and new) or old.signature != new.signature:
            mark(key, declaration_differs=True)
        elif old.body != new.body:
            mark(key, declaration_differs=old.is_implicit != new.is_implicit)
    while names:
        scope, name = names.pop()
        if scope == EVERY_TEST:
            found.scopes.add(DOCTESTS)
        found.scopes.update(
            at
            for at, words in now.mentions.items()
            if _may_name(words, name) and _sees(at, scope, words)
        )
        for function in _naming(name, scope, present.values()):
            if function.key not in marked:
                mark(function.key, declaration_differs=False)
    return found


def _naming(name: str, scope: str, functions: Iterable[IndexedFunction]) -> list[IndexedFunction]:
    return [f for f in functions if _may_name(f.words, name) and _sees(f.scope, scope, f.words)]


def _may_name(words: set[str], name: str) -> bool:
    """Some macros build a name from parts."""
    return name in words or not words.isdisjoint(("paste", "pastey", "concat_idents"))


def _sees(scope: str, other: str, words: set[str]) -> bool:
    """Whether code with these `words` in `scope` can name a function of `other`."""
    if scope == EVERY_TEST and other != EVERY_TEST:
        # Only under a `cfg(test)` of its own.
        return "test" in words
    return other == EVERY_TEST or scope.startswith(other)
