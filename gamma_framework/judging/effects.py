"""Compares a survivor's traces with the baseline's, to see how far its change got."""

from collections.abc import Iterable, Iterator, Sequence

from attrs import frozen

from gamma_framework.ground.model.traces import (
    MOST_STEPS,
    SiteTrace,
    TracedFunction,
    Watch,
    of_trial,
    only_value,
    summed,
    unpacked,
)
from gamma_framework.ground.model.verdict import Effects
from gamma_framework.judging.cases import Case
from gamma_framework.judging.entry import Entry

_NOTHING = SiteTrace()
_Trace = dict[int, SiteTrace]


@frozen
class Tracing:
    """What to trace of one mutant."""

    number: int
    """Of its function."""
    function: TracedFunction
    watch: Watch
    returns: bool
    """Whether its own code has a `return`, whose value no probe sees."""

    @property
    def sites(self) -> range:
        return range(self.function.first, self.function.last + 1)


def effects_of(
    tracing: Tracing,
    reaching: Sequence[Case],
    needed: Sequence[Case],
    entries: Sequence[Entry],
) -> Effects:
    """A probe has shown that the mutant changes nothing in the tests that are not `needed`."""
    baseline = {c.id: unpacked(c.trace, tracing.sites) for c in reaching if c.trace is not None}
    shared = {case.id for case in reaching if case.left_state}
    recalled = {test for seen in entries if not seen.started for test in seen.tests}
    pairs: list[tuple[_Trace, _Trace]] = []
    missing = {case.id for case in needed if recalled.isdisjoint((case.id, case.runnable.id))}
    for seen in (s for s in entries if s.started and s.passed and s.evidence.activated):
        is_complete = seen.evidence.trace and seen.evidence.steps < MOST_STEPS
        if not (is_complete and baseline.keys() >= {*seen.tests}):
            missing.update(test for test in seen.tests if test.name)
            continue
        before = summed(baseline[case] for case in seen.tests)
        after = of_trial(seen.evidence.trace, tracing.sites)
        # What runs once in a process, runs less often in a batch than in its tests one by one.
        may_run_once = len(seen.tests) > 1 and not shared.isdisjoint(seen.tests)
        if not (may_run_once and _calls(before, tracing) > _calls(after, tracing)):
            pairs.append((before, after))
            missing.difference_update(seen.tests)

    def overall(answers: Iterable[bool | None]) -> bool | None:
        found = set(answers)
        return True if True in found else None if missing or None in found else False

    def value(site: int | None) -> bool | None:
        return None if site is None else overall(_value_differs(site, *pair) for pair in pairs)

    watch, function = tracing.watch, tracing.function
    around = function.sites[: watch.inside[0]] + function.sites[watch.inside[1] :]
    traces = list(baseline.values()) if len(baseline) == len(reaching) else []
    result = None if tracing.returns else function.result
    return Effects(
        value(watch.value),
        value(watch.condition),
        overall(a for pair in pairs for a in _runs_differ(around, *pair)) if around else None,
        None if result is None else overall(_result_differs(tracing, *pair) for pair in pairs),
        watch.expression,
        "" if watch.value is None else only_value([t.get(watch.value, _NOTHING) for t in traces]),
        _only_result(tracing, traces),
    )


def joined_effects(a: Effects, b: Effects) -> Effects:
    def either(x: bool | None, y: bool | None) -> bool | None:
        return x or y or (False if x is y is False else None)

    def both(x: str, y: str) -> str:
        return x if x == y else ""

    return Effects(
        either(a.value, b.value),
        either(a.condition, b.condition),
        either(a.path, b.path),
        either(a.result, b.result),
        a.expression or b.expression,
        both(a.only_value, b.only_value),
        both(a.only_result, b.only_result),
    )


def _calls(trace: _Trace, tracing: Tracing) -> int:
    return trace.get(tracing.number, _NOTHING).digest


def _value_differs(site: int, before: _Trace, after: _Trace) -> bool | None:
    old, new = before.get(site, _NOTHING), after.get(site, _NOTHING)
    if not old.is_reliable:
        return None
    return old.digest != new.digest or (False if old.is_whole and new.is_whole else None)


def _runs_differ(sites: Iterable[int], before: _Trace, after: _Trace) -> Iterator[bool | None]:
    for site in sites:
        old = before.get(site, _NOTHING)
        yield old.runs != after.get(site, _NOTHING).runs if old.is_reliable else None


def _result_differs(tracing: Tracing, before: _Trace, after: _Trace) -> bool | None:
    """With another number of calls, the sums differ even if each call gives what it did."""
    if tracing.function.result is None or _calls(before, tracing) != _calls(after, tracing):
        return None
    return _value_differs(tracing.function.result, before, after)


def _only_result(tracing: Tracing, traces: Sequence[_Trace]) -> str:
    if (site := tracing.function.result) is None:
        return ""
    # A `?` or a macro returns without passing the probe.
    saw_all = all(trace.get(site, _NOTHING).runs == _calls(trace, tracing) for trace in traces)
    return only_value([trace.get(site, _NOTHING) for trace in traces]) if saw_all else ""
