"""Carries the verdicts of an earlier report onto the source and the tests as they are now."""

from collections import defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence

from attrs import evolve

from gamma_framework.ground.model.digest import digest
from gamma_framework.ground.model.finding import CasePlace
from gamma_framework.ground.model.mutant import Mutant
from gamma_framework.ground.model.report import Report
from gamma_framework.ground.model.suite import CaseId
from gamma_framework.ground.model.text import Span
from gamma_framework.ground.model.verdict import Outcome, Result, Verdict
from gamma_framework.ground.model.without_tests import before_running
from gamma_framework.ground.syntax.items import SourceItem, SourceItems
from gamma_framework.ground.syntax.lines import Lines

CODE_CHANGED = Verdict(Outcome.PENDING, "its code has changed since it was judged")
NEW_CODE = Verdict(Outcome.PENDING, "its code is new, and no run has judged it")
KILLER_GONE = Verdict(Outcome.PENDING, "the test that killed it is gone")
_UNSUPPRESSED = Verdict(Outcome.PENDING, "it is no longer suppressed, and has not been judged")


def on_present_source(
    report: Report, changed: Mapping[str, bytes | None], listed: Sequence[Mutant]
) -> Report:
    """`changed` has the text of each new or edited file, and `None` for a deleted one.

    `listed` are the mutants that those files have now. Any other stays if its code only moved.
    """
    results = [result for result in report.results if result.mutant.file not in changed]
    texts = {file: text for file, text in changed.items() if text is not None}
    for file, text in texts.items():
        old = [result for result in report.results if result.mutant.file == file]
        present = [mutant for mutant in listed if mutant.file == file]
        results += _in_file(old, report.sources.get(file, b""), present, text)
    kept = {file: text for file, text in report.sources.items() if file not in changed}
    if any(result.verdict in (CODE_CHANGED, NEW_CODE) for result in results):
        # A suggested test expects what the old code gave.
        report = evolve(report, searches={}, suggestions=())
    return evolve(
        report,
        results=tuple(results),
        sources=kept | texts,
        logic_lines={f: count for f, count in report.logic_lines.items() if f not in changed},
        unmutated=tuple(code for code in report.unmutated if code.file not in changed),
        uncompiled=tuple(code for code in report.uncompiled if code.file not in changed),
    )


def _in_file(
    old: Sequence[Result], before: bytes, listed: Sequence[Mutant], now: bytes
) -> Iterator[Result]:
    old_items, new_items = SourceItems(before), SourceItems(now)
    old_code = {item.code for item in old_items.all}
    unchanged = {item for item in new_items.all if item.code in old_code}
    earlier = {result.mutant.id: result for result in old}
    for mutant in listed:
        is_unchanged = new_items.holding(mutant.span) in unchanged
        if result := earlier.pop(mutant.id, None):
            yield Result(mutant, _verdict(result, mutant, is_unchanged))
        elif not is_unchanged:
            skip = mutant.suppression
            yield Result(mutant, before_running(skip) if skip else NEW_CODE)
    # The listing may have left out the file, or have had other features or options.
    moves, lines, text_digest = _moves(old_items, new_items), Lines(now), digest(now)
    for result in earlier.values():
        mutant = result.mutant
        if (item := old_items.holding(mutant.span)) in moves:
            span = Span(mutant.span.start + moves[item], mutant.span.end + moves[item])
            start, end = lines.position(span.start), lines.position(span.end)
            mutant = evolve(mutant, span=span, start=start, end=end, digest=text_digest)
            yield Result(mutant, result.verdict)


def _verdict(old: Result, mutant: Mutant, is_unchanged: bool) -> Verdict:
    if mutant.suppression:
        return before_running(mutant.suppression)
    if old.mutant.suppression:
        return _UNSUPPRESSED
    # An undetected mutant stays so until it is judged again: to forget it would raise the score.
    return old.verdict if is_unchanged or old.verdict.outcome.undetected else CODE_CHANGED


def _moves(old: SourceItems, new: SourceItems) -> dict[SourceItem | None, int]:
    """By how many bytes each item has moved, if its text is exactly the same."""
    starts: dict[object, deque[int]] = defaultdict(deque)
    for item in new.all:
        starts[item.around, item.text].append(item.span.start)
    return {
        item: own.popleft() - item.span.start
        for item in old.all
        if (own := starts[item.around, item.text])
    }


def with_present_tests(report: Report, places: Mapping[CaseId, CasePlace], run: Report) -> Report:
    """`places` says where its tests are now.

    A test with no place is gone if it had one, or if the later `run` lists its suite without it.
    """
    listed = {case.whole_suite for case in run.tests if case.name}
    unlisted = {c for c in report.tests.keys() - run.tests if c.name and c.whole_suite in listed}
    gone = (report.test_places.keys() | unlisted) - places.keys()

    def without_gone(result: Result) -> Result:
        verdict = result.verdict
        killers = tuple(case for case in verdict.killed_by if case not in gone)
        if verdict.killed_by and not killers:
            return Result(result.mutant, KILLER_GONE)
        covering = tuple(case for case in verdict.covered_by if case not in gone)
        return Result(result.mutant, evolve(verdict, killed_by=killers, covered_by=covering))

    return evolve(
        report,
        results=tuple(map(without_gone, report.results)) if gone else report.results,
        tests={case: file for case, file in report.tests.items() if case not in gone},
        costs={case: cost for case, cost in report.costs.items() if case not in gone},
        test_places=places,
    )
