"""What `gamma suggest` does with its arguments, and what it prints."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from attrs import asdict, evolve

from gamma_framework import api
from gamma_framework.api import Finding, Report, SourceEdit, SuggestedTest, counted
from gamma_suggest.placement import additions, content_of, with_tests
from gamma_suggest.suggesting import Found, suggest_tests

FORMAT_VERSION = 1
_SECONDS_A_FINDING, _MOST_SECONDS = 5.0, 120.0
_PANICS_SHOWN, _CHANGES_SHOWN = 10, 3
_CAVEAT = "each test pins what the code does today, so check that its expected value is right"


def run(
    names: Sequence[str],
    apply: bool,
    time_budget: str | None,
    seed: int | None,
    as_json: bool,
    context: api.CommandContext,
) -> None:
    if time_budget is not None and (wanted := context.check_setting("time-budget", time_budget)):
        raise api.UsageError(f"`--time-budget` must be {wanted}, not `{time_budget}`")
    root, (report, findings) = context.project().root, _chosen(names, context)
    ids = {name for finding in findings for name in finding.mutants}
    is_current = all(content_of(root, file) == text for file, text in report.sources.items())
    found = Found()
    if findings and not (
        is_current and ids <= report.searches.keys() and (time_budget, seed) == (None, None)
    ):
        seconds = min(_MOST_SECONDS, _SECONDS_A_FINDING * len(findings))
        seconds = api.seconds_of(time_budget) if time_budget else seconds
        with (
            context.console() as shown,
            context.guarded_build(report, emit := _quiet(shown) if as_json else shown) as build,
        ):
            found = suggest_tests(
                report, findings, context.project(), build, seconds, seed or 0, emit
            )
            found.searches = dict.fromkeys(ids, api.Search(0, 0)) | found.searches
            report = context.amend_reports(lambda own: _amended(own, found))
    tests = [test for test in report.suggestions if not ids.isdisjoint(test.mutants)]
    edits = list(edits_for(root, tests))
    if apply:
        with api.edited(root, edits):
            pass
    if as_json:
        api.print_json(_document(tests, ids, report, found, None if apply else edits))
        return
    if not apply:
        api.print_patch("".join(api.unified_diff(*edit) for edit in map(_parts, edits)))
    api.print_notes(_summary(tests, findings, ids, found, edits if apply else None))


def _quiet(show: api.Listener) -> api.Listener:
    return lambda event: show(event) if isinstance(event, api.Caution) else None


def _parts(edit: SourceEdit) -> tuple[str, bytes | None, bytes]:
    return edit.file, edit.before, edit.after


def edits_for(root: Path, tests: Sequence[SuggestedTest]) -> Iterator[SourceEdit]:
    for file in sorted({test.file for test in tests}):
        if not (root / file).resolve().is_relative_to(root.resolve()):
            raise api.UsageError(f"the report puts a test in {file}, outside the workspace")
        before = content_of(root, file)
        after = with_tests(before or b"", [test for test in tests if test.file == file])
        if after != before:
            yield SourceEdit(file, before, after)


def _chosen(names: Sequence[str], context: api.CommandContext) -> tuple[Report, list[Finding]]:
    if (report := next(context.latest_reports(), None)) is None:
        raise api.UsageError("there is no report to find tests for", help="run `gamma run` first")
    named = [api.find_finding(name.strip(), [report])[0] for name in names]
    return report, list(dict.fromkeys(named)) or [own for own in report.findings if not own.minor]


def _amended(report: Report, found: Found) -> Report:
    """An earlier search's test stays while it kills something that no new one does."""
    killed, names = {n for test in found.tests for n in test.mutants}, {t.name for t in found.tests}
    kept = (
        t for t in report.suggestions if not killed.issuperset(t.mutants) and t.name not in names
    )
    searches = dict(report.searches)
    for name, new in found.searches.items():
        old = searches.get(name, new)
        searches[name] = old if old.was_seen and not new.was_seen else new
    return evolve(report, searches=searches, suggestions=(*kept, *found.tests))


def _document(
    tests: Sequence[SuggestedTest],
    ids: set[str],
    report: Report,
    found: Found,
    unwritten: Sequence[SourceEdit] | None,
) -> object:
    killed, insertions = {name for test in tests for name in test.mutants}, []
    for edit in unwritten or ():
        texts = additions(edit.before or b"", [test for test in tests if test.file == edit.file])[0]
        insertions += [{"file": edit.file, "line": at, "text": text} for at, text in texts.items()]
    return {
        "format": FORMAT_VERSION,
        "applied": unwritten is None,
        "tests": list(map(_test, tests)),
        "insertions": insertions,
        "remaining": list(_remaining(ids - killed, report)),
        "panics": [asdict(panic) for panic in found.panics[:_PANICS_SHOWN]],
    }


def _test(test: SuggestedTest) -> dict[str, object]:
    own = asdict(test) | {"mutants": len(test.mutants)}
    return {key: value for key, value in own.items() if value}


def _remaining(ids: set[str], report: Report) -> Iterator[dict[str, object]]:
    members = report.members()
    for finding in report.findings:
        if own := [r.mutant for r in members[finding.id] if r.mutant.id in ids]:
            shown = own[:_CHANGES_SHOWN]
            changes = {m.id: f"{m.place}: {m.change}" for m in shown}
            yield {"finding": finding.id, "mutants": len(own), "changes": changes}


def _summary(
    tests: Sequence[SuggestedTest],
    findings: Sequence[Finding],
    ids: set[str],
    found: Found,
    written: Sequence[SourceEdit] | None,
) -> Iterator[str]:
    if not findings:
        yield "There is no finding that needs a test."
        return
    for panic in sorted(found.panics, key=lambda own: len(own.code))[:_PANICS_SHOWN]:
        yield f"Likely bug: the code as it is panics at {panic.place}: {panic.message}"
        yield from (f"    {line}" for line in panic.code.split("\n"))
    if more := len(found.panics[_PANICS_SHOWN:]):
        yield f"Likely bug: it panics in {counted(more, 'more place')}"
    killed = ids.intersection(name for test in tests for name in test.mutants)
    closed = sum(killed.issuperset(finding.mutants) for finding in findings)
    inputs = f", after {counted(found.inputs, 'input')}" if found.inputs else ""
    yield (
        f"Found:   {counted(len(tests), 'test')} for {len(killed):,} "
        f"of {counted(len(ids), 'mutant')}"
        f"; {closed:,} of {counted(len(findings), 'finding')} would close{inputs}"
    )
    if tests:
        yield f"Note:    {_CAVEAT}"
    if written:
        yield f"Wrote:   {', '.join(edit.file for edit in written)}"
    elif tests and written is None:
        yield "Next:    the same command with `--apply` writes them"
    if len(killed) < len(ids):
        yield "Next:    `gamma explain FINDING` shows how close the search came to the rest"
