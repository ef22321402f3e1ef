"""Joins reports by mutant id. Every choice takes a maximum, so input order does not matter."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence

from attrs import evolve, frozen

from gamma_framework.api import (
    CampaignError,
    CaseId,
    CasePlace,
    Cost,
    Ledger,
    Mutant,
    Outcome,
    Report,
    Result,
    SkippedCode,
    Stamp,
    UndoneChange,
    Verdict,
    across_builds,
    counted,
    id_in_other_build,
    skipped_by_all,
)
from gamma_merge.ledger import joined, last_listed, ledger_of, total

STALE = Verdict(Outcome.PENDING, "it was last killed too long ago")
_UNSUPPRESSED = Verdict(Outcome.PENDING, "it is no longer suppressed, and has not been judged")

# Of verdicts that are equally recent, the last in this list wins: it gives the lowest score.
_TIE_ORDER = [
    Outcome.KILLED,
    Outcome.PENDING,
    Outcome.UNVIABLE,
    Outcome.NOTBUILT,
    Outcome.IGNORED,
    Outcome.FLAKY,
    Outcome.OUTOFMEM,
    Outcome.TIMEOUT,
    Outcome.SURVIVED,
    Outcome.UNCOVERED,
]


@frozen
class Merged:
    report: Report
    withdrawn: int
    """Mutants that were dropped, because a later listing of their file lacks them."""


@frozen
class _Occurrence:
    """One mutant in one input."""

    result: Result
    stamp: Stamp
    source: bytes
    """The text that the mutant's span refers to."""


def merge(inputs: Mapping[str, Report], fresh_since: int = 0) -> Merged:
    """`inputs` is by name, and not empty. A verdict from before `fresh_since` (in ms) is stale."""
    scheme = max((report.id_scheme for report in inputs.values()), key=_scheme_order)
    reports = [report for report in inputs.values() if report.id_scheme == scheme]
    excluded = [
        f"{name} (id scheme `{report.id_scheme}`)"
        for name, report in inputs.items()
        if report.id_scheme != scheme
    ]
    excluded += [name for r in inputs.values() if r.ledger for name in r.ledger.excluded]
    ledgers = list(map(ledger_of, reports))
    occurrences, texts = _by_file(reports, ledgers)

    results: list[Result] = []
    stamps: dict[str, Stamp] = {}
    sources: dict[str, bytes] = {}
    read: dict[str, int] = {}
    withdrawn = 0
    for file in sorted(texts):
        live = [
            own for own in occurrences[file].values() if not _is_withdrawn(own, reports, ledgers)
        ]
        withdrawn += len(occurrences[file]) - len(live)
        deleted = max(texts[file].values()) < max(last_listed(one, file) for one in ledgers)
        if deleted and not live:
            continue
        sources[file] = source = _source_to_show(file, texts[file], live)
        read[file] = texts[file][source]
        for seen in (own for same_id in live for own in _by_place(same_id, source)):
            mutant = _mutant_to_show(seen, source)
            verdict, stamps[mutant.id] = _verdict(seen, source, fresh_since)
            results.append(Result(mutant, verdict))
    if len(stamps) < len(results):
        raise CampaignError(
            "the inputs give one id to mutants of different files",
            help="merge only the reports of one workspace",
        )

    ledger = joined(ledgers, dict(sorted(stamps.items())), read, excluded)
    created, project, prefix = max((r.created, r.project, r.prefix) for r in reports)
    diffed = all(report.diffed for report in reports)
    selections = {part for report in reports for part in report.selection.split("; ")}
    described = dict(_describing(sources, reports))
    report = Report(
        tuple(sorted(results, key=_source_order)),
        sources,
        dict(sorted(pair for report in reports for pair in report.tests.items())),
        total(ledger.runs),
        tuple(dict.fromkeys(_notes(ledger, fresh_since))),
        costs=_costs(reports),
        project=project,
        prefix=prefix,
        created=created,
        filtered=any(report.filtered for report in reports),
        diffed=diffed,
        id_scheme=scheme,
        ledger=ledger,
        selection="; ".join(sorted(selections)) if all(selections) else "",
        packages=tuple(sorted({name for report in reports for name in report.packages})),
        skipped=_in_all_builds(reports, lambda report: report.skipped) if diffed else (),
        features=tuple(sorted({own for report in reports for own in report.features})),
        uncompiled=_in_all_builds(
            reports, lambda r: r.uncompiled if _is_current(r, sources) else None
        ),
        undone=_undone(reports) if diffed else (),
        logic_lines={file: report.logic_lines[file] for file, report in described.items()},
        unmutated=tuple(
            c for f, report in described.items() for c in report.unmutated if c.file == f
        ),
        kinds=tuple(k for k in reports[0].kinds if all(k in report.kinds for report in reports)),
        test_places=_test_places(reports),
    )
    return Merged(report, withdrawn)


def _is_current(report: Report, sources: Mapping[str, bytes]) -> bool:
    return bool(report.logic_lines) and all(sources.get(f) == t for f, t in report.sources.items())


def _in_all_builds(
    reports: Sequence[Report], listed: Callable[[Report], Sequence[SkippedCode] | None]
) -> tuple[SkippedCode, ...]:
    """The code that some report lists for each set of features."""
    builds: dict[tuple[str, ...], set[SkippedCode]] = {}
    for report in sorted(reports, key=lambda report: report.features):
        if (own := listed(report)) is not None:
            builds.setdefault(report.features, set()).update(own)
    failed = {code for own in builds.values() for code in own if code.unreadable}
    common = skipped_by_all([own - failed for own in builds.values()]) if builds else ()
    return tuple(sorted({*failed, *common}))


def _undone(reports: Sequence[Report]) -> tuple[UndoneChange, ...]:
    """Of each change, the latest result with each set of features, and of those a kill."""
    every = ((r.created, c.is_untested, repr(c), r.features, c) for r in reports for c in r.undone)
    latest = {(c.file, c.line, c.old, own): c for *_, own, c in sorted(every, key=lambda x: x[:4])}
    best = sorted(latest.values(), key=lambda change: (not change.is_untested, repr(change)))
    return tuple(c for _, c in sorted({(c.file, c.line, c.old): c for c in best}.items()))


def _describing(
    sources: Mapping[str, bytes], reports: Sequence[Report]
) -> Iterator[tuple[str, Report]]:
    """For each file, the newest report that lists the unmutated lines of this same text."""
    for file, source in sources.items():
        own = [r for r in reports if file in r.logic_lines and r.sources.get(file) == source]
        if own:
            yield file, max(own, key=lambda report: (report.created, report.unmutated))


def _scheme_order(scheme: str) -> tuple[int, str]:
    number = re.search(r"[0-9]{1,9}$", scheme)
    return int(number[0]) if number else 0, scheme


def _by_file(
    reports: Sequence[Report], ledgers: Sequence[Ledger]
) -> tuple[dict[str, dict[str, list[_Occurrence]]], dict[str, dict[bytes, int]]]:
    """By file: each mutant's occurrences, and when each version of the text was last read."""
    occurrences: dict[str, dict[str, list[_Occurrence]]] = defaultdict(lambda: defaultdict(list))
    texts: dict[str, dict[bytes, int]] = defaultdict(dict)
    for report, ledger in zip(reports, ledgers, strict=True):
        for file, source in report.sources.items():
            texts[file][source] = max(texts[file].get(source, 0), ledger.read[file])
        for result in report.results:
            name, file = result.mutant.id, result.mutant.file
            seen = _Occurrence(result, ledger.stamps[name], report.sources[file])
            occurrences[file][name].append(seen)
    return occurrences, texts


def _is_withdrawn(
    seen: Sequence[_Occurrence], reports: Sequence[Report], ledgers: Sequence[Ledger]
) -> bool:
    mutant, latest = seen[0].result.mutant, max(one.stamp.seen for one in seen)

    def would_list(report: Report) -> bool:
        """With other features, the same text has other mutants."""
        text = report.sources.get(mutant.file)
        is_alike = not report.features or all(
            {*one.stamp.features} <= {*report.features} for one in seen
        )
        return is_alike or (text is not None and all(one.source != text for one in seen))

    return any(
        mutant.id not in ledger.stamps
        and last_listed(ledger, mutant.file) >= max(latest, 1)
        and would_list(report)
        for report, ledger in zip(reports, ledgers, strict=True)
    )


def _by_place(seen: Sequence[_Occurrence], source: bytes) -> Iterator[Sequence[_Occurrence]]:
    """Two functions of one name under different features give their mutants the same ids."""
    _, *others = sorted({one.result.mutant.span for one in seen if one.source == source})
    apart = [[o for o in seen if (o.source, o.result.mutant.span) == (source, at)] for at in others]
    yield [one for one in seen if not any(one in own for own in apart)]
    for own in apart:
        mutant = evolve(own[0].result.mutant, id=id_in_other_build(own[0].result.mutant))
        yield [evolve(one, result=Result(mutant, one.result.verdict)) for one in own]


def _source_to_show(
    file: str, texts: Mapping[bytes, int], live: Sequence[Sequence[_Occurrence]]
) -> bytes:
    """The newest version of the file for which every mutant has a span."""
    for source in sorted(texts, key=lambda text: (texts[text], text), reverse=True):
        if all(any(one.source == source for one in seen) for seen in live):
            return source
    raise CampaignError(
        f"the inputs hold {len(texts)} versions of {file}, and none has all its mutants",
        help="also merge an unfiltered listing of the present source, "
        "from `gamma list mutants --json-report PATH`",
    )


def _mutant_to_show(seen: Sequence[_Occurrence], source: bytes) -> Mutant:
    placed = [one for one in seen if one.source == source]
    latest = max(one.stamp.seen for one in placed)
    mutants = [one.result.mutant for one in placed if one.stamp.seen == latest]
    return mutants[0] if len(mutants) == 1 else max(mutants, key=repr)


def _verdict(seen: Sequence[_Occurrence], source: bytes, fresh_since: int) -> tuple[Verdict, Stamp]:
    """The latest, unless the same text was also judged with other features."""
    latest, stamp = _latest_verdict(seen, fresh_since)
    builds: dict[tuple[str, ...], list[_Occurrence]] = {}
    for one in (one for one in seen if one.source == source):
        builds.setdefault(one.stamp.features, []).append(one)
    # An early report does not name its features, so it may have had the same as any other.
    if len(builds) < 2 or () in builds:
        return latest, stamp
    each = (_latest_verdict(own, fresh_since) for _, own in sorted(builds.items()))
    judged = {verdict: own for verdict, own in each if verdict.outcome is not Outcome.PENDING}
    best = across_builds(judged) if judged else latest
    return best, evolve(judged.get(best, stamp), seen=stamp.seen)


def _latest_verdict(seen: Sequence[_Occurrence], fresh_since: int) -> tuple[Verdict, Stamp]:
    def rank(one: _Occurrence) -> tuple[int, bool, int, bool]:
        verdict, judged = one.result.verdict, one.stamp.judged
        when, outcome = -1 if judged is None else judged, verdict.outcome
        fails_gates = outcome.undetected or verdict.unjudged
        return when, fails_gates, _TIE_ORDER.index(outcome), bool(verdict.reason)

    best = max(map(rank, seen))
    tied = [one for one in seen if rank(one) == best]
    chosen = tied[0] if len(tied) == 1 else max(tied, key=lambda one: repr(one.result.verdict))
    verdict, judged = chosen.result.verdict, chosen.stamp.judged
    stamp = Stamp(max(one.stamp.seen for one in seen), judged, chosen.stamp.features)
    if verdict.outcome is Outcome.IGNORED and (judged or 0) < stamp.seen:
        return _UNSUPPRESSED, stamp
    # Only a kill expires: to forget an old survivor would raise the score.
    if verdict.outcome is Outcome.KILLED and (judged or 0) < fresh_since:
        return STALE, stamp
    return verdict, stamp


def _source_order(result: Result) -> tuple[str, int, int, str, str]:
    mutant = result.mutant
    return mutant.file, mutant.span.start, -mutant.span.end, mutant.mutator, mutant.id


def _costs(reports: Sequence[Report]) -> dict[CaseId, Cost]:
    """Each test's slowest baseline. Summed trial times would count a repeated input twice."""
    pairs = ((case, cost.baseline) for report in reports for case, cost in report.costs.items())
    return {case: Cost(seconds) for case, seconds in sorted(pairs)}


def _test_places(reports: Sequence[Report]) -> dict[CaseId, CasePlace]:
    """From the newest report that has each."""
    dated = [(r.created, p.file, p.line, c) for r in reports for c, p in r.test_places.items()]
    return {case: CasePlace(file, line) for _, file, line, case in sorted(dated)}


def _notes(ledger: Ledger, fresh_since: int) -> Iterator[str]:
    yield from (f"incomplete: {gap}" for gap in ledger.missing_inputs)
    times = (stamp.judged for stamp in ledger.stamps.values() if stamp.judged is not None)
    if stale := sum(when < fresh_since for when in times):
        yield f"{counted(stale, 'stale verdict')}: old kills are pending, old survivors count"
    yield from (note for run in ledger.runs for note in run.notes)
