"""Keeps a ledger in SQLite, as numbered batches of records. Each batch is whole or absent.

A batch is compressed, so a changed byte fails zlib's checksum and cannot change a verdict.
"""

import contextlib
import json
import sqlite3
import time
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from attrs import astuple

from gamma_framework.ground.model.errors import CampaignError
from gamma_framework.ground.model.suite import CaseId
from gamma_framework.ground.model.trial import Need
from gamma_framework.ground.model.verdict import Effects, Outcome, Verdict
from gamma_framework.judging.conditions import Company, Fidelity
from gamma_framework.judging.entry import Entry
from gamma_framework.judging.ledger import Ledger

_FLUSH_SECONDS = 0.1
_DAMAGE_CODES = (sqlite3.SQLITE_ERROR, sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


class LedgerFile:
    """It follows the ledger from the start. Until `open`, its records wait in memory."""

    def __init__(self, ledger: Ledger) -> None:
        self.ledger = ledger
        self._database: sqlite3.Connection | None = None
        self._numbers: dict[CaseId | tuple[CaseId, ...], int] = {}
        self._records: list[Any] = []
        self._marks: list[Any] = []
        self._batches, self._flushed, self._path = 0, 0.0, Path()
        ledger.on_entry.append(self._add_entry)
        ledger.on_verdict.append(self._add_verdict)

    def open(self, path: Path, is_new: bool) -> None:
        """Stores the ledger in a new file, or else fills it from the file."""
        self._path = path
        with self._errors():
            self._database = database = sqlite3.connect(path)
            database.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")
            if is_new:
                database.execute("CREATE TABLE batches (records)")
            else:
                self._restore(database.execute("SELECT records FROM batches ORDER BY rowid"))
        self.flush()

    def flush(self, if_due: bool = False) -> None:
        if not self._database or (if_due and time.monotonic() < self._flushed + _FLUSH_SECONDS):
            return
        marks, needs = self.ledger.tests, self.ledger.tests.needs(Fidelity.GUARDED).by_test
        sets = map(self._number, (tuple(sorted(marks.flaky)), tuple(sorted(marks.fail_in_suite))))
        company = [[self._number(test), own] for test, own in marks.companies.items()]
        granted = [[self._number(test), need.value] for test, need in needs.items()]
        if (record := ["marks", *sets, company, granted, [*self.ledger.notes]]) != self._marks:
            self._records.append(record)
        if self._records:
            batch = zlib.compress(json.dumps([self._batches, *self._records]).encode(), 1)
            with self._errors(), self._database:
                self._database.execute("INSERT INTO batches VALUES (?)", [batch])
            self._batches, self._records = self._batches + 1, []
        self._marks, self._flushed = record, time.monotonic()

    def close(self) -> None:
        self.flush()
        self._disconnect()

    def _disconnect(self) -> None:
        if self._database:
            self._database.close()
        self._database = None

    @contextlib.contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, zlib.error, ValueError, LookupError, TypeError) as error:
            self._disconnect()
            if getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR) & 0xFF in _DAMAGE_CODES:
                raise CampaignError(
                    f"{self._path} is damaged", help="start again with `gamma run`"
                ) from None
            advice = "the verdicts so far are kept; go on with `gamma run --resume-testing`"
            raise CampaignError(f"cannot write {self._path}: {error}", help=advice) from None

    def _number(self, tests: CaseId | tuple[CaseId, ...]) -> int:
        """A test, or a group of tests, is written out only the first time."""
        if tests not in self._numbers:
            is_test = isinstance(tests, CaseId)
            own = astuple(tests) if isinstance(tests, CaseId) else list(map(self._number, tests))
            self._records.append(["test" if is_test else "group", *own])
            self._numbers[tests] = len(self._numbers)
        return self._numbers[tests]

    def _add_entry(self, entry: Entry) -> None:
        how, tests = entry.conditions, self._number(entry.tests)
        mutant, cost = entry.mutant if how.counts else "", round(entry.evidence.wall, 4)
        self._records.append(["trial", mutant, tests, how[:3], cost, *entry.summary()])

    def _add_verdict(self, mutant: str, verdict: Verdict | None) -> None:
        v = verdict or Verdict(Outcome.PENDING)
        tests = map(self._number, (v.killed_by, v.covered_by))
        effects = astuple(v.effects) if v.outcome is Outcome.SURVIVED else ()
        details = v.infected, effects, v.reused_from
        self._records.append(["verdict", mutant, v.outcome, v.reason, *tests, *details])

    def _restore(self, batches: Iterable[tuple[bytes]]) -> None:
        """The last verdict of a mutant stands, and so do the last marks."""
        by_kind: dict[str, list[Any]] = {"trial": [], "verdict": [], "marks": []}
        named: list[Any] = []
        for (batch,) in batches:
            number, *records = json.loads(zlib.decompress(batch))
            if number != self._batches:
                raise ValueError("a batch is missing")
            self._batches += 1
            for kind, *own in records:
                if kind in by_kind:
                    by_kind[kind].append(own)
                else:
                    named.append(CaseId(*own) if kind == "test" else tuple(named[n] for n in own))
        self._numbers = {tests: number for number, tests in enumerate(named)}
        ledger, marks = self.ledger, self.ledger.tests
        flaky, fail_in_suite, company, needs, notes = by_kind["marks"][-1]
        marks.flaky.update(named[flaky])
        marks.fail_in_suite.update(named[fail_in_suite])
        marks.companies.update((named[test], Company(own)) for test, own in company)
        for test, need in needs:
            ledger.tests.needs(Fidelity.GUARDED).grant(named[test], Need(need))
        for note in notes:
            ledger.note(note)
        last = {mutant: own for mutant, *own in by_kind["verdict"]}
        for mutant, (outcome, reason, killers, covering, infected, effects, when) in last.items():
            if outcome != Outcome.PENDING:
                own = Outcome(outcome), reason, named[killers], named[covering], infected
                ledger.decide(mutant, Verdict(*own, Effects(*effects), when))
        # The file has those verdicts already.
        self._records.clear()
        for mutant, tests, (build, _, _), _, *summary in by_kind["trial"]:
            if mutant and build != Fidelity.PLAIN and mutant not in ledger.verdicts:
                ledger.recall(Entry.recalled(mutant, named[tests], tuple(summary)))
