"""`gamma merge`."""

import time
from collections.abc import Iterator, Sequence, Set
from pathlib import Path
from typing import Annotated

from attrs import evolve
from cyclopts import Parameter

from gamma_framework.api import (
    CommandContext,
    GammaError,
    NotAReportError,
    Plugin,
    Report,
    Status,
    Subcommand,
    UsageError,
    check_range,
    counted,
    warn,
)
from gamma_merge.reports import merge as merge_reports

_REPORT_NAME = "gamma-report.json"
# The folder in which a run keeps the reports of the run before it.
_PREVIOUS = "previous"
_DAY = 86_400_000


def merge(
    reports: Annotated[list[Path], Parameter(help="Reports, or folders that hold them.")],
    /,
    *,
    json_report: Annotated[Path | None, Parameter(help="Write the merged report here.")] = None,
    html_report: Annotated[Path | None, Parameter(help="Write it as a page here.")] = None,
    window: Annotated[
        float, Parameter(help="Days for which a kill counts; 0 for ever. Default: 30.")
    ] = 30,
    min_score: Annotated[
        float | None, Parameter(help="Fail if the effective score is below this percentage.")
    ] = None,
    max_flaky: Annotated[
        int | None, Parameter(help="Fail if more mutants than this are flaky.")
    ] = None,
    context: CommandContext,
) -> None:
    """Join the reports of shards, or of several runs, into one."""
    check_range(100, min_score=min_score)
    check_range(max_flaky=max_flaky)
    check_range(36_500, window=window)
    files = {name: path for name, path in (("json", json_report), ("html", html_report)) if path}
    outputs = list(files.values())
    if len({path.resolve() for path in outputs}) < len(outputs):
        raise UsageError("`--json-report` and `--html-report` name the same file")
    fresh_since = time.time_ns() // 1_000_000 - int(window * _DAY) if window else 0
    try:
        inputs = dict(_read_all(reports, {path.resolve() for path in outputs}, context))
        merged = merge_reports(inputs, fresh_since)
    except GammaError:
        _set_aside(outputs, reports)
        raise
    gone = f"; {counted(merged.withdrawn, 'mutant')} withdrawn" * bool(merged.withdrawn)
    status = Status("Merged", counted(len(inputs), "report") + gone)
    context.publish(evolve(merged.report, min_score=min_score), files, status, max_flaky=max_flaky)


def _read_all(
    paths: Sequence[Path], outputs: Set[Path], context: CommandContext
) -> Iterator[tuple[str, Report]]:
    for path in paths:
        if not path.is_dir():
            yield str(path), context.read_report(path)
        elif found := list(_read_folder(path, outputs, context)):
            yield from found
        else:
            raise UsageError(f"{path} holds no report", help=f"`gamma run` writes {_REPORT_NAME}")


def _read_folder(
    folder: Path, outputs: Set[Path], context: CommandContext
) -> Iterator[tuple[str, Report]]:
    for path in sorted(folder.rglob("*.json")):
        # An earlier merge's output, or an earlier run's report, could hide a missing shard.
        parts = path.relative_to(folder).parts
        earlier = _PREVIOUS in parts or path.resolve() in outputs
        if earlier or any(part.startswith(".") for part in parts) or not path.is_file():
            continue
        if path.name == "gamma-diagnostics.json":
            continue
        try:
            yield str(path), context.read_report(path)
        except NotAReportError as error:
            if path.name == _REPORT_NAME:
                raise
            warn([f"{error.message}, so it is skipped"])


def _set_aside(outputs: Sequence[Path], inputs: Sequence[Path]) -> None:
    """Renames earlier outputs that are not inputs, so that nobody takes them for current."""
    kept = {path.resolve() for path in inputs}
    for path in outputs:
        if path.is_file() and path.resolve() not in kept:
            path.replace(aside := path.with_name(f"{path.name}.{_PREVIOUS}"))
            warn([f"the earlier {path} is now {aside}"])


PLUGIN = Plugin(
    lambda: Subcommand(merge, ("--color", "--show-mutants", "--show-killed", "--show-unviable")),
    api=1,
    summary="Joins the reports of shards or of several runs",
)
