"""Reads the mutants of one file of a report, and holds each to the source beside it."""

import codecs
import re
from bisect import bisect_right
from collections.abc import Mapping
from enum import StrEnum
from typing import TypeVar

from gamma_framework.model.mutant import Confidence, Mutant, Suppression
from gamma_framework.model.suite import CaseId
from gamma_framework.model.text import Position, Span, brief
from gamma_framework.model.verdict import Outcome, Result, Verdict
from gamma_framework.report.encoding import STATUS
from gamma_framework.report.fields import Fields

E = TypeVar("E", bound=StrEnum)

# Ids end up in links, and in commands that people paste.
_ID = re.compile(r"\w[\w.-]{0,127}", re.ASCII)


class FileReader:
    def __init__(self, name: str, file: Fields, cases: Mapping[str, CaseId]) -> None:
        if not name or "\0" in name:
            file.refuse("this is not the name of a file")
        marked = file.has("gamma") and file.child("gamma").get("byteOrderMark", bool, False)
        self.source = codecs.BOM_UTF8 * marked + file.get("source", str).encode()
        first = len(codecs.BOM_UTF8) * self.source.startswith(codecs.BOM_UTF8)
        self._starts = [first, *(found.end() for found in re.finditer(b"\n", self.source))]
        self._ascii = self.source.isascii()
        self._name, self._cases = name, cases

    def result(self, entry: Fields) -> Result:
        ours = entry.child("gamma")
        outcome = member(Outcome, ours.get("outcome", str), ours)
        if entry.get("status", str) != STATUS[outcome]:
            entry.refuse(f"`status` contradicts the outcome `{outcome}`")
        verdict = Verdict(
            outcome,
            entry.get("statusReason", str),
            killed_by=self._tests(entry, "killedBy"),
            covered_by=self._tests(entry, "coveredBy"),
            infected=ours.maybe("infected", bool),
        )
        return Result(self._mutant(entry, ours), verdict)

    def _tests(self, entry: Fields, key: str) -> tuple[CaseId, ...]:
        try:
            return tuple(map(self._cases.__getitem__, entry.get(key, list)))
        except (KeyError, TypeError):
            entry.refuse(f"`{key}` names a test that is not in `testFiles`")

    def _mutant(self, entry: Fields, ours: Fields) -> Mutant:
        if not _ID.fullmatch(name := entry.get("id", str)):
            entry.refuse(f"`{brief(name)}` is not a mutant's id")
        if (expectation := ours.maybe("expectation", str)) not in (None, "killed", "survived"):
            ours.refuse("`expectation` is neither `killed` nor `survived`")
        bounds, location = ours.child("span"), entry.child("location")
        span = Span(bounds.get("start", int), bounds.get("end", int))
        if not self._starts[0] <= span.start <= span.end <= len(self.source):
            bounds.refuse("the mutant lies outside its file")
        if any(self._splits(offset) for offset in (span.start, span.end)):
            bounds.refuse("the span splits a character")
        return Mutant(
            id=name,
            package=ours.get("package", str),
            file=self._name,
            digest=ours.get("digest", str),
            span=span,
            start=self._position(span.start, location.child("start")),
            end=self._position(span.end, location.child("end")),
            mutator=entry.get("mutatorName", str),
            item_path=ours.get("itemPath", str),
            original=self.source[span.start : span.end].decode(),
            replacement=entry.get("replacement", str),
            confidence=member(Confidence, ours.get("confidence", str), ours),
            conditions=ours.texts("conditions") if ours.has("conditions") else (),
            suppression=_skip(ours.child("suppression")) if ours.has("suppression") else None,
            expectation=expectation,
            timeout_multiplier=ours.get("timeoutMultiplier", float, 1.0),
            in_proc_macro=ours.get("inProcMacro", bool, False),
        )

    def _splits(self, offset: int) -> bool:
        return offset < len(self.source) and self.source[offset] & 0xC0 == 0x80

    def _position(self, offset: int, stated: Fields) -> Position:
        line = bisect_right(self._starts, offset)
        start = self._starts[line - 1]
        units = offset - start
        if not self._ascii:
            units = len(self.source[start:offset].decode().encode("utf-16-le")) // 2
        if (stated.get("line", int), stated.get("column", int)) != (line, units + 1):
            stated.refuse(f"the span puts this at line {line}, column {units + 1} of the source")
        return Position(line, units + 1)


def member(kind: type[E], word: str, owner: Fields) -> E:
    try:
        return kind(word)
    except ValueError:
        owner.refuse(f"`{brief(word)}` is no {kind.__name__.lower()} that this Gamma knows")


def _skip(found: Fields) -> Suppression:
    return Suppression(
        found.get("channel", str),
        found.maybe("reason", str),
        found.maybe("tag", str),
        found.maybe("line", int),
    )
