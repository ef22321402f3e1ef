"""Annotates a GitHub Actions job, and adds to its summary."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path

from gamma_framework.api import Event, Finished, Listener, Plugin, Presentation, Report, printable

# GitHub drops a step's whole summary when it is larger.
SUMMARY_BYTES = 1 << 20


class CiSink:
    def render(self, report: Report, presentation: Presentation) -> Mapping[str, bytes]:
        return {}

    def listen(self, presentation: Presentation) -> Listener:
        detected = presentation.annotations == "auto" and os.getenv("GITHUB_ACTIONS") == "true"
        wanted = detected or presentation.annotations == "github"

        def follow(event: Event) -> None:
            if wanted and isinstance(event, Finished):
                _publish(event.report, not presentation.json)

        return follow


def _publish(report: Report, may_print: bool) -> None:
    from gamma_ci.annotations import annotations

    stream = sys.stdout if may_print else sys.stderr
    stream.writelines(f"{line}\n" for line in annotations(report))
    stream.flush()
    if (path := os.getenv("GITHUB_STEP_SUMMARY")) and (fault := _append(report, Path(path))):
        warning = f"warning: no job summary was written to {path} (GITHUB_STEP_SUMMARY): {fault}"
        print(printable(warning), file=sys.stderr)


def _append(report: Report, path: Path) -> str | None:
    """Adds the summary, or says why it could not."""
    from gamma_ci.summary import summary

    try:
        with path.open("ab") as file:
            content = summary(report, SUMMARY_BYTES - os.fstat(file.fileno()).st_size)
            if content is None:
                return "the step's 1 MiB is used up"
            file.write(content)
    except OSError as error:
        return error.strerror or str(error)
    return None


PLUGIN = Plugin(CiSink, api=1, summary="Annotations and a job summary under GitHub Actions")
