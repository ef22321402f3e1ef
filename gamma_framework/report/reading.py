"""Reads a `gamma-report.json` back. Its content is untrusted."""

import json
from collections import Counter
from pathlib import Path
from typing import Any

import attrs

from gamma_framework.model.errors import UsageError
from gamma_framework.model.mutant import ID_SCHEME, SkippedCode
from gamma_framework.model.report import Cost, Ledger, Report, Run, Slice, Stamp, Statistics
from gamma_framework.model.suite import CaseId
from gamma_framework.model.text import brief
from gamma_framework.model.verdict import Outcome, Result
from gamma_framework.report.encoding import FORMAT_VERSION
from gamma_framework.report.fields import DamageError, Fields
from gamma_framework.report.mutants import FileReader, member

MAX_BYTES = 1 << 30

_AGAIN = "fetch it again, or write a new one with `gamma run`"


class ForeignReportError(UsageError):
    """Sound JSON that some other program wrote."""


def read_report(path: Path) -> Report:
    try:
        return decode_report(_content(path), str(path))
    except OSError as error:
        raise UsageError(
            f"cannot read {path}: {error.strerror}", help="`gamma run` writes a report"
        ) from None
    except MemoryError:
        raise UsageError(f"{path} does not fit in the memory that Gamma may use") from None


def _content(path: Path) -> bytes:
    size = path.stat().st_size
    chunks: list[bytes] = []
    with path.open("rb") as file:
        # A pipe states no size, so what arrives is counted too.
        while max(size, len(chunks) << 20) <= MAX_BYTES:
            if not (chunk := file.read(1 << 20)):
                return b"".join(chunks)
            chunks.append(chunk)
    raise UsageError(
        f"{path} is larger than {MAX_BYTES >> 30} GiB", help="report on fewer packages at a time"
    )


def decode_report(content: bytes, name: str = "the report") -> Report:
    """`name` says in errors where `content` came from."""
    try:
        return _report(_document(content, name))
    except DamageError as error:
        raise UsageError(f"{name} is damaged: {error}", help=_AGAIN) from None


def _document(content: bytes, name: str) -> Fields:
    try:
        document = json.loads(content, object_pairs_hook=_object)
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{name} is cut short, or is not JSON: {error}", help=_AGAIN) from None
    ours = document.get("gamma") if isinstance(document, dict) else None
    if not isinstance(ours, dict) or "format" not in ours:
        raise ForeignReportError(
            f"{name} is not a report that Gamma wrote", help="`gamma run` writes gamma-report.json"
        )
    top = Fields(document)
    if (version := top.child("gamma").get("format", int)) != FORMAT_VERSION:
        raise UsageError(
            f"{name} has format {version}, and this Gamma reads {FORMAT_VERSION}",
            help="upgrade Gamma" if version > FORMAT_VERSION else _AGAIN,
        )
    return top


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    # The last of two equal keys would win, and could hide a file's survivors.
    if len(found := dict(pairs)) < len(pairs):
        key = Counter(key for key, _ in pairs).most_common(1)[0][0]
        raise DamageError(f"an object has the key `{brief(key)}` twice")
    return found


def _report(top: Fields) -> Report:
    ours, files = top.child("gamma"), top.child("files")
    cases, tests, costs = _tests(top.child("testFiles"))
    sources: dict[str, bytes] = {}
    results: dict[str, Result] = {}
    for name in files.names():
        reader = FileReader(name, file := files.child(name), cases)
        sources[name] = reader.source
        for entry in file.children("mutants"):
            result = reader.result(entry)
            if results.setdefault(result.mutant.id, result) is not result:
                entry.refuse(f"two mutants have the id `{result.mutant.id}`")
    if ((min_score := ours.maybe("minScore", float)) or 0) > 100:
        ours.refuse("`minScore` is above 100")
    report = Report(
        tuple(results.values()),
        sources,
        tests,
        _statistics(ours.child("statistics")),
        ours.texts("notes"),
        min_score,
        costs,
        project=ours.get("project", str),
        prefix=ours.get("prefix", str),
        created=ours.get("created", int),
        shard=_shard(ours.child("shard")) if ours.has("shard") else None,
        filtered=ours.get("filtered", bool),
        diffed=ours.get("diffed", bool),
        unselected=ours.texts("unselected") if ours.has("unselected") else None,
        id_scheme=ours.get("idScheme", str, ID_SCHEME),
        ledger=_ledger(ours.child("ledger")) if ours.has("ledger") else None,
        selection=ours.get("selection", str, ""),
        packages=ours.texts("packages") if ours.has("packages") else (),
        skipped=tuple(map(_skipped, ours.children("skipped"))) if ours.has("skipped") else (),
    )
    ledger = report.ledger
    if ledger and (ledger.stamps.keys() != results.keys() or ledger.read.keys() != sources.keys()):
        ours.refuse("`ledger` does not match the files and their mutants")
    return report


def _tests(files: Fields) -> tuple[dict[str, CaseId], dict[CaseId, str], dict[CaseId, Cost]]:
    cases: dict[str, CaseId] = {}
    tests: dict[CaseId, str] = {}
    costs: dict[CaseId, Cost] = {}
    for name in files.names():
        for test in files.child(name).children("tests"):
            ours, test_id = test.child("gamma"), test.get("id", str)
            case = CaseId(ours.get("package", str), ours.get("suite", str), ours.get("name", str))
            if test_id in cases or case in tests:
                test.refuse("another test has the same id or name")
            cases[test_id], tests[case] = case, name
            if ours.has("cost"):
                cost = ours.child("cost")
                seconds = cost.get("baseline", float), cost.get("sweep", float)
                costs[case] = Cost(*seconds, cost.get("trials", int))
    return cases, tests, costs


def _statistics(found: Fields) -> Statistics:
    values: dict[str, Any] = {
        name: found.mapping(name, float) if kind is dict else found.get(name, kind)
        for name, default in attrs.asdict(Statistics()).items()
        for kind in [type(default)]
        if name in found.content
    }
    for outcome in values.get("spent", ()):
        member(Outcome, outcome, found)
    return Statistics(**values)


def _skipped(found: Fields) -> SkippedCode:
    pairs = found.get("lines", list)
    if not pairs or any(type(p) is not list or list(map(type, p)) != [int, int] for p in pairs):
        found.refuse("`lines` is not a list of ranges")
    file, reason = found.get("file", str), found.get("reason", str)
    return SkippedCode(file, tuple(map(tuple, pairs)), reason, found.get("unreadable", bool))


def _shard(found: Fields) -> tuple[int, int]:
    index, count = found.get("index", int), found.get("count", int)
    if index >= count:
        found.refuse(f"there is no shard {index} of {count}")
    return index, count


def _ledger(found: Fields) -> Ledger:
    stamps = found.child("stamps")
    return Ledger(
        {name: _stamp(stamps.child(name)) for name in stamps.names()},
        found.mapping("read", int),
        found.mapping("listed", int),
        found.get("swept", int),
        tuple(Slice(*_shard(s), s.get("filtered", bool)) for s in found.children("shards")),
        found.texts("excluded"),
        tuple(
            Run(run.get("created", int), _statistics(run.child("statistics")), run.texts("notes"))
            for run in found.children("runs")
        ),
    )


def _stamp(found: Fields) -> Stamp:
    return Stamp(found.get("seen", int), found.maybe("judged", int))
