"""Reads a `gamma-report.json` back. Its content is untrusted."""

import codecs
import json
from pathlib import Path
from typing import Any

from gamma_framework.formats.report import FORMAT_VERSION
from gamma_framework.model.errors import UsageError
from gamma_framework.model.mutant import Confidence, Mutant, Suppression
from gamma_framework.model.report import Report, Statistics
from gamma_framework.model.suite import CaseId
from gamma_framework.model.text import Position, Span
from gamma_framework.model.verdict import Outcome, Result, Verdict

MAX_BYTES = 1 << 30


def read_report(path: Path) -> Report:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise UsageError(f"{path} is larger than {MAX_BYTES >> 30} GiB")
        document = json.loads(path.read_bytes())
    except OSError as error:
        raise UsageError(
            f"cannot read {path}: {error.strerror}", help="`gamma run` writes a report"
        ) from None
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path} is cut short, or is not JSON: {error}") from None
    ours = document.get("gamma") if isinstance(document, dict) else None
    if not isinstance(ours, dict) or "format" not in ours:
        raise UsageError(f"{path} is not a report that Gamma wrote")
    if ours["format"] != FORMAT_VERSION:
        raise UsageError(
            f"{path} has format {ours['format']}, and this Gamma reads {FORMAT_VERSION}",
            help="upgrade Gamma",
        )
    try:
        return _report(document)
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise UsageError(f"{path} is damaged: {type(error).__name__}: {error}") from None


def _report(document: dict[str, Any]) -> Report:
    from gamma_framework.formats.strict import structure

    cases: dict[str, CaseId] = {}
    tests: dict[CaseId, str] = {}
    for name, file in document["testFiles"].items():
        for test in file["tests"]:
            cases[test["id"]] = case = CaseId(**{k: _text(v) for k, v in test["gamma"].items()})
            tests[case] = name
    sources: dict[str, bytes] = {}
    results: list[Result] = []
    for name, file in document["files"].items():
        mark = codecs.BOM_UTF8 if file.get("gamma", {}).get("byteOrderMark") else b""
        sources[name] = source = mark + file["source"].encode()
        results += [_result(entry, name, source, cases) for entry in file["mutants"]]
    ours = document["gamma"]
    return Report(
        tuple(results),
        sources,
        tests,
        structure(ours["statistics"], Statistics, "the report's statistics"),
        tuple(map(_text, ours["notes"])),
        None if ours["minScore"] is None else float(ours["minScore"]),
    )


def _text(value: object) -> str:
    if not isinstance(value, str):
        raise TypeError(f"expected a string, found {type(value).__name__}")
    return value


def _result(entry: dict[str, Any], file: str, source: bytes, cases: dict[str, CaseId]) -> Result:
    ours = entry["gamma"]
    span = Span(int(ours["span"]["start"]), int(ours["span"]["end"]))
    if not 0 <= span.start <= span.end <= len(source):
        raise ValueError("a mutant lies outside its file")
    start, end = (entry["location"][side] for side in ("start", "end"))
    mutant = Mutant(
        id=_text(entry["id"]),
        package=_text(ours["package"]),
        file=file,
        digest=_text(ours["digest"]),
        span=span,
        start=Position(int(start["line"]), int(start["column"])),
        end=Position(int(end["line"]), int(end["column"])),
        mutator=_text(entry["mutatorName"]),
        item_path=_text(ours["itemPath"]),
        original=source[span.start : span.end].decode(),
        replacement=_text(entry["replacement"]),
        confidence=Confidence(ours["confidence"]),
        suppression=Suppression(**ours["suppression"]) if "suppression" in ours else None,
        expectation=ours.get("expectation"),
    )
    verdict = Verdict(
        Outcome(ours["outcome"]),
        _text(entry["statusReason"]),
        killed_by=tuple(cases[name] for name in entry["killedBy"]),
        covered_by=tuple(cases[name] for name in entry["coveredBy"]),
    )
    return Result(mutant, verdict)
