"""`gamma merge`."""

import time
from collections.abc import Iterator, Sequence, Set
from pathlib import Path
from typing import Annotated

from attrs import evolve
from cyclopts import Parameter

from gamma_framework.api import Presentation
from gamma_framework.api.arguments import check_range, check_report_path
from gamma_framework.api.printing import warn
from gamma_framework.cli.options import Flags, with_options
from gamma_framework.config.options import Output
from gamma_framework.model.errors import GammaError, UsageError
from gamma_framework.model.events import Ended, Finished, Status
from gamma_framework.model.report import Report
from gamma_framework.model.text import counted
from gamma_framework.registry.plugins import SINKS, Registry
from gamma_framework.report.encoding import REPORT_NAME, encode_report
from gamma_framework.report.publication import PREVIOUS, Publisher
from gamma_framework.report.reading import ForeignReportError, read_report
from gamma_framework.workspace.atomic import write_atomically

_DAY = 86_400_000


@with_options("color", "show_killed", "show_unviable")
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
    flags: Flags,
) -> None:
    """Join the reports of shards, or of several runs, into one."""
    from gamma_framework.report.gates import Gates, enforce
    from gamma_framework.report.merge import merge as merge_reports

    check_range(100, min_score=min_score)
    check_range(max_flaky=max_flaky)
    check_range(36_500, window=window)
    outputs = [path for path in (json_report, html_report) if path]
    if len({path.resolve() for path in outputs}) < len(outputs):
        raise UsageError("`--json-report` and `--html-report` name the same file")
    for path in outputs:
        check_report_path(path)
    registry = Registry({})
    html = registry.create(SINKS, "html") if html_report else None
    fresh_since = time.time_ns() // 1_000_000 - int(window * _DAY) if window else 0
    try:
        inputs = dict(_read_all(reports, {path.resolve() for path in outputs}))
        merged = merge_reports(inputs, fresh_since)
    except GammaError:
        _set_aside(outputs, reports)
        raise
    report = evolve(merged.report, min_score=min_score)
    if json_report:
        write_atomically(json_report, encode_report(report))
    if html and html_report:
        files = html.render(report, Presentation())
        if (page := next((files[name] for name in files if name.endswith(".html")), None)) is None:
            raise UsageError("the `html` sink wrote no page", help="see `gamma plugins`")
        write_atomically(html_report, page)

    publisher = Publisher(registry.choose(SINKS, defaults=["console"]), Output(**flags), Path())
    gone = f"; {counted(merged.withdrawn, 'mutant')} withdrawn" * bool(merged.withdrawn)
    publisher.emit(Status("Merged", counted(len(inputs), "report") + gone))
    publisher.emit(Finished(report, tuple(path.absolute() for path in outputs)))
    publisher.emit(Ended())
    enforce(report, Gates(min_score, max_flaky=max_flaky))


def _read_all(paths: Sequence[Path], outputs: Set[Path]) -> Iterator[tuple[str, Report]]:
    for path in paths:
        if not path.is_dir():
            yield str(path), read_report(path)
        elif found := list(_read_folder(path, outputs)):
            yield from found
        else:
            raise UsageError(f"{path} holds no report", help=f"`gamma run` writes {REPORT_NAME}")


def _read_folder(folder: Path, outputs: Set[Path]) -> Iterator[tuple[str, Report]]:
    for path in sorted(folder.rglob("*.json")):
        # An earlier merge, or what a failed run set aside, would stand in for a missing shard.
        parts = path.relative_to(folder).parts
        earlier = PREVIOUS in parts or path.resolve() in outputs
        if earlier or any(part.startswith(".") for part in parts) or not path.is_file():
            continue
        if path.name == "gamma-diagnostics.json":
            continue
        try:
            yield str(path), read_report(path)
        except ForeignReportError as error:
            if path.name == REPORT_NAME:
                raise
            warn([f"{error.message}, so it is skipped"])


def _set_aside(outputs: Sequence[Path], inputs: Sequence[Path]) -> None:
    """A merge that fails leaves no earlier result looking current, unless that is an input."""
    kept = {path.resolve() for path in inputs}
    for path in outputs:
        if path.is_file() and path.resolve() not in kept:
            path.replace(aside := path.with_name(f"{path.name}.{PREVIOUS}"))
            warn([f"the earlier {path} is now {aside}"])
