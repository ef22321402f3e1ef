"""Reads a `gamma-report.json` back. Its content is untrusted."""

import codecs
import json
import re
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from attrs import astuple, define, evolve

from gamma_framework.ground.model.errors import NotAReportError, UsageError
from gamma_framework.ground.model.finding import CasePlace
from gamma_framework.ground.model.mutant import Mutant, MutantKind
from gamma_framework.ground.model.report import Cost, Ledger, Report
from gamma_framework.ground.model.suite import CaseId
from gamma_framework.ground.model.text import Span, brief
from gamma_framework.ground.model.verdict import Effects, Outcome, Result, Verdict
from gamma_framework.ground.syntax.lines import Lines
from gamma_framework.results.analysis import fits
from gamma_framework.results.encoding import FORMAT_VERSION, STATUS
from gamma_framework.results.strict_json import DamageError, RawList, RawObject, structure

MAX_BYTES = 1 << 30

_AGAIN = "fetch it again, or write a new one with `gamma run`"
# Ids end up in links, and in commands that people paste.
_ID = re.compile(r"\w[\w.-]{0,127}", re.ASCII)


@define
class _MutantEntry:
    id: str
    mutator_name: str
    replacement: str
    location: RawObject
    status: str
    status_reason: str
    killed_by: RawList
    covered_by: RawList
    gamma: RawObject


@define
class _FileDetails:
    byte_order_mark: bool = False


@define
class _FileEntry:
    source: str
    mutants: RawList
    gamma: _FileDetails | None = None


@define
class _TestEntry:
    id: str
    gamma: RawObject


@define
class _TestFile:
    tests: tuple[_TestEntry, ...]


@define
class _Shard:
    index: int
    count: int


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


def _document(content: bytes, name: str) -> dict[str, Any]:
    try:
        document = json.loads(content, object_pairs_hook=_object)
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{name} is cut short, or is not JSON: {error}", help=_AGAIN) from None
    ours = document.get("gamma") if isinstance(document, dict) else None
    if not isinstance(ours, dict) or "format" not in ours:
        raise NotAReportError(
            f"{name} is not a report that Gamma wrote", help="`gamma run` writes gamma-report.json"
        )
    if (version := structure(ours["format"], int, "gamma.format")) != FORMAT_VERSION:
        raise UsageError(
            f"{name} has format {version}, and this Gamma reads {FORMAT_VERSION}",
            help="upgrade Gamma" if version > FORMAT_VERSION else _AGAIN,
        )
    return dict(document)


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    # The last of two equal keys would win, and could hide a file's survivors.
    if len(found := dict(pairs)) < len(pairs):
        key = Counter(key for key, _ in pairs).most_common(1)[0][0]
        raise DamageError("", f"an object has the key `{brief(key)}` twice")
    return found


def _report(document: dict[str, Any]) -> Report:
    files = structure(document.get("files"), dict[str, _FileEntry], "files")
    test_files = structure(document.get("testFiles"), dict[str, _TestFile], "testFiles")
    cases, tests, costs, places = _tests(test_files)
    sources: dict[str, bytes] = {}
    results: dict[str, Result] = {}
    for name, file in files.items():
        place = f"files.{brief(name, 200)}"
        if not name or "\0" in name:
            raise DamageError(place, "this is not the name of a file")
        mark = codecs.BOM_UTF8 if file.gamma and file.gamma.byte_order_mark else b""
        sources[name] = source = mark + file.source.encode()
        lines = Lines(source)
        for number, raw in enumerate(file.mutants):
            entry = structure(raw, _MutantEntry, at := f"{place}.mutants[{number}]")
            mutant = _mutant(entry, name, source, lines, at, "kinds" in document["gamma"])
            result = Result(mutant, _verdict(entry, cases, at))
            if results.setdefault(entry.id, result) is not result:
                raise DamageError(at, f"two mutants have the id `{entry.id}`")
    # The `gamma` object holds every field of a `Report` except these.
    elsewhere: RawObject = {"results": [], "sources": {}, "tests": {}, "costs": {}, "shard": None}
    elsewhere["testPlaces"] = {}
    if "kinds" not in document["gamma"]:
        elsewhere["kinds"] = kinds_of_generation(document["gamma"].get("generation"))
    if (shard := document["gamma"].get("shard")) is not None:
        shard = astuple(structure(shard, _Shard, "gamma.shard"))
    report = evolve(
        structure(document["gamma"] | elsewhere, Report, "gamma"),
        results=tuple(results.values()),
        sources=sources,
        tests=tests,
        costs=costs,
        shard=shard,
        test_places=places,
    )
    _check_report(report)
    return report if fits(report.findings, report) else evolve(report, findings=())


def kinds_of_generation(generation: object) -> list[str]:
    """Earlier releases stored a number in place of the kinds that they selected."""
    return [MutantKind.FUNCTION.value, *([MutantKind.MACRO.value] if generation == 2 else [])]


def _check_report(report: Report) -> None:
    ledger = report.ledger or Ledger({}, {}, {})
    ids = {result.mutant.id for result in report.results}
    if report.ledger and ({*ledger.stamps} != ids or {*ledger.read} != {*report.sources}):
        raise DamageError("gamma", "`ledger` does not match the files and their mutants")
    if (guess := report.estimate) and not (
        guess.fewest_killed <= guess.most_killed <= report.score.counts[Outcome.PENDING]
    ):
        raise DamageError("gamma", "`estimate` does not fit the pending mutants")
    if (report.min_score or 0) > 100:
        raise DamageError("gamma", "`minScore` is above 100")
    for index, count in filter(None, [report.shard, *((s.index, s.count) for s in ledger.shards)]):
        if index >= count:
            raise DamageError("gamma", f"there is no shard {index} of {count}")
    for statistics in (report.statistics, *(run.statistics for run in ledger.runs)):
        structure(list(statistics.spent), tuple[Outcome, ...], "gamma.statistics.spent")
    for key in ("skipped", "unmutated", "uncompiled"):
        if not all(code.lines for code in getattr(report, key)):
            raise DamageError(f"gamma.{key}", "`lines` is empty")


def _tests(
    files: Mapping[str, _TestFile],
) -> tuple[dict[str, CaseId], dict[CaseId, str], dict[CaseId, Cost], dict[CaseId, CasePlace]]:
    cases: dict[str, CaseId] = {}
    tests: dict[CaseId, str] = {}
    costs: dict[CaseId, Cost] = {}
    places: dict[CaseId, CasePlace] = {}
    for name, file in files.items():
        for number, test in enumerate(file.tests):
            place = f"testFiles.{brief(name, 200)}.tests[{number}]"
            case = structure(test.gamma, CaseId, f"{place}.gamma")
            if test.id in cases or case in tests:
                raise DamageError(place, "another test has the same id or name")
            cases[test.id], tests[case] = case, name
            if (cost := test.gamma.get("cost")) is not None:
                costs[case] = structure(cost, Cost, f"{place}.gamma.cost")
            if (written := test.gamma.get("place")) is not None:
                places[case] = structure(written, CasePlace, f"{place}.gamma.place")
    return cases, tests, costs, places


def _mutant(
    entry: _MutantEntry, file: str, source: bytes, lines: Lines, place: str, has_kinds: bool
) -> Mutant:
    if not _ID.fullmatch(entry.id):
        raise DamageError(place, f"`{brief(entry.id)}` is not a mutant's id")
    span = structure(entry.gamma.get("span"), Span, at := f"{place}.gamma.span")
    if not lines.start(1) <= span.start <= span.end <= len(source):
        raise DamageError(at, "the mutant lies outside its file")
    if any(n < len(source) and source[n] & 0xC0 == 0x80 for n in (span.start, span.end)):
        raise DamageError(at, "the span splits a character")
    # The `gamma` object holds every field of a `Mutant` except these.
    elsewhere: RawObject = {
        "id": entry.id,
        "file": file,
        "start": entry.location.get("start"),
        "end": entry.location.get("end"),
        "mutator": entry.mutator_name,
        "original": source[span.start : span.end].decode(),
        "replacement": entry.replacement,
        "compileTime": False,
        "macroCode": [],
    }
    if not has_kinds and ("generation" in entry.gamma or "inProcMacro" in entry.gamma):
        elsewhere["kind"] = MutantKind.MACRO.value
    mutant = structure(entry.gamma | elsewhere, Mutant, place)
    for stated, offset in ((mutant.start, span.start), (mutant.end, span.end)):
        if stated != (found := lines.position(offset)):
            fault = f"the span puts this at line {found.line}, column {found.column} of the source"
            raise DamageError(f"{place}.location", fault)
    if mutant.expectation not in (None, "killed", "survived"):
        raise DamageError(place, "`expectation` is neither `killed` nor `survived`")
    return mutant


def _verdict(entry: _MutantEntry, cases: Mapping[str, CaseId], place: str) -> Verdict:
    def tests(key: str, ids: RawList) -> tuple[CaseId, ...]:
        try:
            return tuple(map(cases.__getitem__, ids))
        except (KeyError, TypeError):
            raise DamageError(place, f"`{key}` names a test that is not in `testFiles`") from None

    outcome = structure(entry.gamma.get("outcome"), Outcome, f"{place}.gamma.outcome")
    if entry.status != STATUS[outcome]:
        raise DamageError(place, f"`status` contradicts the outcome `{outcome}`")
    if (infected := entry.gamma.get("infected")) is not None:
        structure(infected, bool, f"{place}.gamma.infected")
    killers, covering = tests("killedBy", entry.killed_by), tests("coveredBy", entry.covered_by)
    verdict = Verdict(outcome, entry.status_reason, killers, covering, infected)
    if (when := entry.gamma.get("reusedFrom")) is not None:
        verdict = evolve(verdict, reused_from=structure(when, int, f"{place}.gamma.reusedFrom"))
    if (inherited := entry.gamma.get("inherited")) is not None:
        verdict = evolve(verdict, inherited=structure(inherited, bool, f"{place}.gamma.inherited"))
    if (effects := entry.gamma.get("effects")) is None:
        return verdict
    return evolve(verdict, effects=structure(effects, Effects, f"{place}.gamma.effects"))
