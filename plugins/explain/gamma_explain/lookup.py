"""Finds the mutants and the reports that `gamma explain` is asked about."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePath
from typing import Any

from attrs import frozen

from gamma_framework.api import (
    CommandContext,
    Finding,
    Mutant,
    Outcome,
    PastOutcome,
    Report,
    Result,
    UsageError,
    Verdict,
)

_PLACE = re.compile(r"(.+?):(\d{1,9})(?::\d+)?")


@frozen
class FoundMutant:
    result: Result
    report: Report
    """It holds the mutant's source, and its finding if it has one."""

    @property
    def source(self) -> bytes:
        return self.report.sources[self.result.mutant.file]

    @property
    def finding(self) -> Finding | None:
        return next((f for f in self.report.findings if self.result.mutant.id in f.mutants), None)

    def is_stale(self, root: Path | None) -> bool:
        """Whether its file has changed since. With no `root`, that is not known."""
        now = root and root / self.result.mutant.file
        return now is not None and not (now.is_file() and now.read_bytes() == self.source)


def reports(path: Path | None, context: CommandContext) -> Iterator[Report]:
    """The one at `path`, or else the project's."""
    if path is not None:
        return iter([context.read_report(path)])
    if not _in_project(context.settings(given_only=True)):
        raise UsageError("there is no Cargo project here", help="name a report with `--report`")
    return context.latest_reports()


def find_mutants(name: str, path: Path | None, context: CommandContext) -> list[FoundMutant]:
    """Looks in the report at `path`, or else in the latest reports and then in the source."""
    found: dict[str, FoundMutant] = {}
    partial = True
    for report in reports(path, context):
        for result in (result for result in report.results if _matches(result.mutant, name)):
            found.setdefault(result.mutant.id, FoundMutant(result, report))
        if not (partial := bool(report.filtered or report.shard)) and found:
            break
    if path is None and (not found or (partial and name not in found)):
        population = context.discover()
        with context.history(context.settings()["cache-dir"], lock=False) as history:
            records = history.records
        listing = Report((), population.sources)
        for mutant in (mutant for mutant in population.mutants if _matches(mutant, name)):
            result = Result(mutant, _past_verdict(records.get(mutant.id)))
            found.setdefault(mutant.id, FoundMutant(result, listing))
    if not found:
        what = f"starts at {name}" if _PLACE.fullmatch(name) else f"has the id `{name}`"
        raise UsageError(
            f"no mutant {what} in {path or 'the last report or the selected code'}",
            help="`gamma list --json` shows the present ids and places",
        )
    return sorted(found.values(), key=lambda f: (f.result.mutant.file, f.result.mutant.span.start))


def findings_in(name: str, report: Report, root: Path | None) -> list[Finding]:
    """`name` is a file's path, or the end of one."""
    ending, path = f"/{PurePath(name).as_posix()}", Path(name).resolve()
    files = {file for file in report.sources if root and root / file == path}
    if not (files := files or {file for file in report.sources if f"/{file}".endswith(ending)}):
        raise UsageError(f"the report has no file {name}", help="`gamma list files` names them")
    members = report.members()
    return [f for f in report.findings if any(r.mutant.file in files for r in members[f.id])]


def _in_project(given: Mapping[str, Any]) -> bool:
    folder = given.get("dir", Path()).resolve()
    manifests = (above / "Cargo.toml" for above in (folder, *folder.parents))
    return "manifest-path" in given or any(path.is_file() for path in manifests)


def _matches(mutant: Mutant, name: str) -> bool:
    """`name` is the start of an id, or a place. Its column is ignored."""
    if (place := _PLACE.fullmatch(name)) is None:
        return mutant.id.startswith(name.lower())
    if mutant.start.line != int(place[2]):
        return False
    return f"/{mutant.file}".endswith(f"/{PurePath(place[1]).as_posix()}")


def _past_verdict(record: PastOutcome | None) -> Verdict:
    if record is None:
        return Verdict(Outcome.PENDING, "no report holds it")
    return Verdict(record.outcome, "in an earlier run", (record.killer,) if record.killer else ())
