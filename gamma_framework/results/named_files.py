"""Writes a report to paths that the user named."""

from collections.abc import Mapping
from pathlib import Path

from gamma_framework.api import Presentation
from gamma_framework.ground.host.atomic import write_atomically
from gamma_framework.ground.model.errors import UsageError
from gamma_framework.ground.model.report import Report
from gamma_framework.ground.registry.plugins import SINKS, Registry
from gamma_framework.results.encoding import encode_report


def write_report(report: Report, files: Mapping[str, Path]) -> None:
    """`files` has a path for each format: `json`, or a sink named after its file's extension."""
    for path in files.values():
        # The new file is renamed over the path, so that must not be a device or a pipe.
        if path.exists() and not path.is_file():
            raise UsageError(f"cannot write a report to {path}", help="name an ordinary file")
    for path, content in [(path, _render(report, name)) for name, path in files.items()]:
        write_atomically(path, content)


def _render(report: Report, name: str) -> bytes:
    if name == "json":
        return encode_report(report)
    for file, content in Registry({}).create(SINKS, name).render(report, Presentation()).items():
        if file.endswith(f".{name}"):
            return content
    raise UsageError(f"the `{name}` sink wrote no page", help="see `gamma plugins`")
