"""Findings as a Code Quality report, which GitLab shows in a merge request."""

import json
from collections.abc import Iterator, Mapping

from gamma_framework.api import Plugin, Presentation, Report, counted, finding_id, printable

_MOST_CHARACTERS = 1_000


class CodeQualitySink:
    def render(self, report: Report, presentation: Presentation) -> Mapping[str, bytes]:
        return {"gamma-code-quality.json": json.dumps(list(_issues(report))).encode() + b"\n"}


def _issues(report: Report) -> Iterator[dict[str, object]]:
    def issue(
        name: str, key: str, severity: str, file: str, line: int, text: str
    ) -> dict[str, object]:
        return {
            "description": printable(text[:_MOST_CHARACTERS]),
            "check_name": f"gamma/{name}",
            # GitLab shows one issue for each, and compares them with those of the target branch.
            "fingerprint": key,
            "severity": severity,
            "location": {"path": report.prefix + file, "lines": {"begin": line}},
        }

    members = report.members()
    for finding in report.findings:
        mutant, size = members[finding.id][0].mutant, counted(len(finding.mutants), "mutant")
        severity = "info" if finding.inherited else "minor" if finding.minor else "major"
        text = f"{finding.advice} Undetected: {mutant.change} ({size}, {finding.id})"
        yield issue(finding.cause, finding.id, severity, mutant.file, mutant.start.line, text)
    for number, change in enumerate(report.untested_changes):
        key = finding_id(change.file, change.item, change.old, change.new, str(number))
        yield issue("untested-change", key, "minor", change.file, change.line, change.finding)
    for code in (code for code in report.skipped if not code.file.startswith("../")):
        key, text = (
            finding_id(code.place, code.reason),
            f"Changed code was not judged: {code.reason}",
        )
        yield issue(
            "not-judged",
            key,
            "major" if code.unreadable else "info",
            code.file,
            code.lines[0][0],
            text,
        )


PLUGIN = Plugin(
    CodeQualitySink, api=1, summary="gamma-code-quality.json, for GitLab", default=False
)
