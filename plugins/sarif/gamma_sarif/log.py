"""A report as a SARIF 2.1.0 log that GitHub's code scanning accepts."""

import json
import re
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any
from urllib.parse import quote

import attrs
import sarif_om as om  # type: ignore[import-untyped]

from gamma_framework.api import Finding, Outcome, Report, Result, counted, printable

MOST_RESULTS = 5_000
MOST_BYTES = 10_000_000
_MOST_CHARACTERS = 1_000
_SCHEMA = "https://json.schemastore.org/sarif-2.1.0.json"
# The most important come first, because results past the limit are dropped from the end.
_ORDER = (Outcome.SURVIVED, Outcome.TIMEOUT, Outcome.OUTOFMEM, Outcome.UNCOVERED)


def encode_log(report: Report, level: str) -> bytes:
    undetected = [result for result in report.results if result.verdict.outcome.undetected]
    undetected.sort(key=lambda r: (r.verdict.inherited, _ORDER.index(r.verdict.outcome)))
    kept = undetected[:MOST_RESULTS]
    while True:
        log = _log(report, kept, len(undetected) - len(kept), level)
        content = json.dumps(log, default=_properties, separators=(",", ":")).encode() + b"\n"
        if len(content) <= MOST_BYTES or not kept:
            return content
        kept = kept[: len(kept) * MOST_BYTES // len(content)]


def _log(report: Report, kept: Sequence[Result], omitted: int, level: str) -> Any:
    mutators = sorted({result.mutant.mutator for result in kept})
    score = report.score
    findings = {name: finding for finding in report.findings for name in finding.mutants}
    run = om.Run(
        tool=om.Tool(
            driver=om.ToolComponent(
                name="Gamma",
                version=version("gamma-framework"),
                rules=[_rule(mutator, level) for mutator in mutators],
            )
        ),
        column_kind="utf16CodeUnits",
        invocations=[
            om.Invocation(
                execution_successful=True,
                tool_execution_notifications=[
                    om.Notification(message=om.Message(text=text), level="warning")
                    for text in _caveats(omitted, score.unjudged)
                ],
            )
        ],
        results=[_result(r, findings.get(r.mutant.id), report.prefix, level) for r in kept],
        properties={"counts": score.counts, "omittedResults": omitted},
    )
    return om.SarifLog(runs=[run], version="2.1.0", schema_uri=_SCHEMA)


def _caveats(omitted: int, unjudged: int) -> list[str]:
    caveats = []
    if omitted:
        caveats.append(
            f"{counted(omitted, 'undetected mutant')} left out, to stay within {MOST_RESULTS:,} "
            f"results and {MOST_BYTES:,} bytes. gamma-report.json has them all."
        )
    if unjudged:
        caveats.append(f"{counted(unjudged, 'mutant')} not judged, so results may be missing.")
    return caveats


def _rule(mutator: str, level: str) -> Any:
    name = _literal(mutator)
    return om.ReportingDescriptor(
        id=mutator,
        short_description=om.MultiformatMessageString(text=f"Undetected {name} mutant"),
        full_description=om.MultiformatMessageString(
            text=f"The {name} mutator changed this code, and no test failed."
        ),
        help=om.MultiformatMessageString(
            text="Add a test that fails with this change, or suppress the mutant with a "
            "gamma::skip directive if the change makes no difference."
        ),
        default_configuration=om.ReportingConfiguration(level=level),
    )


def _result(result: Result, finding: Finding | None, prefix: str, level: str) -> Any:
    mutant, verdict = result.mutant, result.verdict
    what = _literal(f"{mutant.change} in {mutant.item_path}")
    why = f": {_literal(verdict.reason)}" if verdict.reason else ""
    uri = quote(prefix + mutant.file, errors="surrogateescape")
    place = om.PhysicalLocation(
        artifact_location=om.ArtifactLocation(uri=uri, uri_base_id="%SRCROOT%"),
        region=om.Region(
            start_line=mutant.start.line,
            start_column=mutant.start.column,
            end_line=mutant.end.line,
            end_column=mutant.end.column,
        ),
    )
    text = f"Mutant {_literal(mutant.id)}: {what} ({verdict.outcome}{why})"
    properties: dict[str, object] = {"outcome": verdict.outcome}
    if finding:
        text += f". Finding {finding.id}: {_literal(finding.advice)}"
        properties |= {"finding": finding.id, "cause": finding.cause, "advice": finding.advice}
    if verdict.inherited:
        properties["inherited"] = True
    return om.Result(
        rule_id=mutant.mutator,
        level=level,
        message=om.Message(text=text),
        locations=[om.Location(physical_location=place)],
        # GitHub reads only the second key. Without it, GitHub would hash the hundred characters
        # from this line on.
        partial_fingerprints={
            "gammaMutantId/v1": mutant.id,
            "primaryLocationLineHash": f"{mutant.id}:1",
        },
        properties=properties,
    )


def _literal(text: str) -> str:
    """In a SARIF message, brackets make links and braces make placeholders."""
    text = printable(text)
    if len(text) > _MOST_CHARACTERS:
        text = text[:_MOST_CHARACTERS] + "..."
    return re.sub(r"[\\\[\]]", r"\\\g<0>", text).replace("{", "{{").replace("}", "}}")


def _properties(node: Any) -> dict[str, Any]:
    """Serialises a sarif-om object. Defaults are left out, except the level that the user chose."""
    found = {}
    for field in attrs.fields(type(node)):
        value, default = getattr(node, field.name), field.default
        if value is None:
            continue
        if hasattr(default, "factory"):
            default = default.factory()
        if value != default or field.name == "level":
            found[field.metadata["schema_property_name"]] = value
    return found
