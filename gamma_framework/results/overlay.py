"""Puts the verdicts of a narrow run over those of the whole project."""

from collections.abc import Iterable, Sequence

from attrs import evolve

from gamma_framework.ground.model.finding import UNKNOWN
from gamma_framework.ground.model.mutant import Mutant
from gamma_framework.ground.model.report import Report
from gamma_framework.ground.model.suite import CaseId
from gamma_framework.ground.model.verdict import Effects, Outcome, Result, Verdict
from gamma_framework.ground.model.without_tests import INTERRUPTED, OUT_OF_TIME

_MOST_SELECTIONS = 5


def overlaid(whole: Report, run: Report) -> Report:
    """The two have the same text for each file that they share. The result has no findings."""
    # What an earlier diff inherited says nothing about this run.
    results = {r.mutant.id: _not_inherited(r) if r.verdict.inherited else r for r in whole.results}
    # An edit that two mutators share has another id in a run that selects only one of them.
    ids = {_edit(result.mutant): result.mutant.id for result in whole.results}
    for new in run.results:
        name = new.mutant.id if new.mutant.id in results else ids.get(_edit(new.mutant), "")
        old = results.pop(name, None)
        verdict = _later(old.verdict, new.verdict) if old else new.verdict
        results[new.mutant.id] = Result(new.mutant, verdict)
    sources, tests = {**whole.sources, **run.sources}, _tests(whole, run, results.values())
    known = whole.unselected if whole.unselected is not None else run.unselected
    undetected = {name for name, result in results.items() if result.verdict.outcome.undetected}
    return evolve(
        run,
        results=tuple(sorted(results.values(), key=_source_order)),
        sources=dict(sorted(sources.items())),
        tests=tests,
        costs={c: cost for c, cost in {**run.costs, **whole.costs}.items() if c in tests},
        test_places={
            c: p for c, p in {**whole.test_places, **run.test_places}.items() if c in tests
        },
        findings=(),
        searches={name: own for name, own in whole.searches.items() if name in undetected},
        suggestions=tuple(t for t in whole.suggestions if not undetected.isdisjoint(t.mutants)),
        min_score=None,
        estimate=None,
        created=max(whole.created, run.created),
        filtered=whole.filtered,
        diffed=whole.diffed and run.diffed,
        unselected=None if known is None else tuple(f for f in known if f not in sources),
        selection=_selection(whole.selection, run.selection),
        packages=tuple(sorted({*whole.packages, *run.packages})),
        logic_lines={**run.logic_lines, **whole.logic_lines},
        unmutated=(
            *whole.unmutated,
            *(c for c in run.unmutated if c.file not in whole.logic_lines),
        ),
        uncompiled=whole.uncompiled,
        kinds=tuple(kind for kind in whole.kinds if kind in run.kinds),
    )


def _not_inherited(result: Result) -> Result:
    return Result(result.mutant, evolve(result.verdict, inherited=False))


def _edit(mutant: Mutant) -> tuple[object, ...]:
    return mutant.file, mutant.span, mutant.replacement


def _later(old: Verdict, new: Verdict) -> Verdict:
    if new in (OUT_OF_TIME, INTERRUPTED):
        return old
    if old.outcome.undetected and new.outcome in (Outcome.PENDING, Outcome.NOTBUILT):
        return old
    # A run of a few mutants may know only which suite reaches one.
    covering: list[CaseId] = []
    for case in new.covered_by:
        suite = () if case.name else old.covered_by
        covering += [c for c in suite if c.whole_suite == case] or [case]
    if old.outcome is new.outcome and new.effects == Effects():
        infected = old.infected if new.infected is None else new.infected
        reason = old.reason if new.infected is None else new.reason
        new = evolve(new, effects=old.effects, infected=infected, reason=reason)
    return evolve(new, covered_by=tuple(covering))


def with_earlier_ids(report: Report, earlier: Report) -> Report:
    """What is left of a finding keeps its id.

    It keeps its cause too, unless another has been measured, or tests now reach more of it.
    """
    homes = {name: finding for finding in earlier.findings for name in finding.mutants}
    reached = _uncovered(earlier) - _uncovered(report)
    taken, findings = {finding.id for finding in report.findings}, []
    for finding in report.findings:
        old = homes.get(finding.mutants[0])
        if old is None or old.id in taken:
            findings.append(finding)
            continue
        taken.add(old.id)
        kept = evolve(old, mutants=finding.mutants, weight=finding.weight)
        still_holds = finding.cause == UNKNOWN and reached.isdisjoint(old.mutants)
        findings.append(kept if still_holds else evolve(finding, id=old.id))
    return evolve(report, findings=tuple(findings))


def _uncovered(report: Report) -> set[str]:
    return {r.mutant.id for r in report.results if r.verdict.outcome is Outcome.UNCOVERED}


def _tests(whole: Report, run: Report, results: Iterable[Result]) -> dict[CaseId, str]:
    """The run has the present tests of each suite that it lists by name."""
    used = {case for r in results for case in (*r.verdict.killed_by, *r.verdict.covered_by)}
    listed = {(case.package, case.suite) for case in run.tests if case.name}
    old = {c: f for c, f in whole.tests.items() if c in used or (c.package, c.suite) not in listed}
    return old | {case: file for case, file in run.tests.items() if case.name or case in used}


def _selection(first: str, later: str) -> str:
    parts: Sequence[str] = list(dict.fromkeys((*first.split("; "), later)))
    if len(parts) > _MOST_SELECTIONS:
        parts = [*parts[:_MOST_SELECTIONS], "..."]
    return "; ".join(parts) if first and later else ""


def _source_order(result: Result) -> tuple[str, int, int, str]:
    mutant = result.mutant
    return mutant.file, mutant.span.start, -mutant.span.end, mutant.mutator
