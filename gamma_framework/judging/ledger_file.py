"""Keeps a ledger in SQLite. Rows are written in batches, and each batch is whole or absent.

SQLite does not notice a changed byte or a lost row, either of which could change a verdict. So rows
are only ever added, and each batch stores a checksum of every table.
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
from gamma_framework.ground.model.trial import Need, Stop
from gamma_framework.ground.model.verdict import Effects, Outcome, Verdict
from gamma_framework.judging.conditions import Company, Fidelity
from gamma_framework.judging.entry import Entry
from gamma_framework.judging.ledger import Ledger

FLUSH_SECONDS = 0.1
_SCHEMA = """
    PRAGMA journal_mode = WAL;
    CREATE TABLE tests (package, suite, name);
    CREATE TABLE groups (tests);
    CREATE TABLE trials (
        mutant, tests, build, company, patience, result, is_final, activated, left_files,
        left_state, seconds
    );
    CREATE TABLE verdicts (mutant, outcome, killed_by, covered_by, details);
    CREATE TABLE marks (content);
    CREATE TABLE checksums (number INTEGER PRIMARY KEY, content);
"""
_TABLES = ("tests", "groups", "trials", "verdicts", "marks")
_PASSED, _UNSETTLED = "passed", ""
_DAMAGE_CODES = (sqlite3.SQLITE_ERROR, sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


class LedgerFile:
    """It follows the ledger from the start. Until `create`, its rows wait in memory."""

    def __init__(self, ledger: Ledger) -> None:
        self.ledger = ledger
        self._database: sqlite3.Connection | None = None
        self._tests: dict[CaseId, int] = {}
        self._groups: dict[tuple[CaseId, ...], int] = {}
        self._rows: dict[str, list[tuple[Any, ...]]] = {table: [] for table in _TABLES}
        self._checksums = dict.fromkeys(_TABLES, 0)
        self._marks, self._flushed, self._path = "", 0.0, Path()
        ledger.on_entry.append(self._add_entry)
        ledger.on_verdict.append(self._add_verdict)

    def create(self, path: Path) -> None:
        """Stores what the ledger holds so far in a new file."""
        with self._connecting(path) as database:
            database.executescript(_SCHEMA)
        self.flush()

    def load(self, path: Path) -> None:
        """Fills an empty ledger from a file, and goes on writing there."""
        with self._connecting(path) as database:
            self._check(database)
            self._restore(database)

    def flush_if_due(self) -> None:
        if time.monotonic() - self._flushed > FLUSH_SECONDS:
            self.flush()

    def flush(self) -> None:
        if self._database is None:
            return
        if (marks := self._encoded_marks()) != self._marks:
            self._marks = marks
            self._rows["marks"].append((marks,))
        if any(self._rows.values()):
            self._write_batch(self._database)
        self._flushed = time.monotonic()

    def close(self) -> None:
        try:
            self.flush()
        finally:
            if self._database:
                self._database.close()
            self._database = None

    def _write_batch(self, database: sqlite3.Connection) -> None:
        sums = {name: _checksum(rows, self._checksums[name]) for name, rows in self._rows.items()}
        with self._errors(), database:
            for table, rows in self._rows.items():
                if rows:
                    places = ",".join("?" * len(rows[0]))
                    database.executemany(f"INSERT INTO {table} VALUES ({places})", rows)
            database.execute("REPLACE INTO checksums VALUES (0, ?)", [json.dumps(sums)])
        self._checksums = sums
        for rows in self._rows.values():
            rows.clear()

    @contextlib.contextmanager
    def _connecting(self, path: Path) -> Iterator[sqlite3.Connection]:
        self._path = path
        with self._errors(), contextlib.ExitStack() as on_failure:
            database = on_failure.enter_context(contextlib.closing(sqlite3.connect(path)))
            database.execute("PRAGMA synchronous = NORMAL")
            yield database
            on_failure.pop_all()
        self._database = database

    @contextlib.contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, ValueError, LookupError, TypeError) as error:
            # An error that Python raised, as for text that is not UTF-8, has no code.
            code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR) & 0xFF
            if code in _DAMAGE_CODES:
                raise CampaignError(
                    f"{self._path} is damaged", help="start again with `gamma run`"
                ) from None
            raise CampaignError(
                f"cannot write {self._path}: {error}",
                help="the verdicts so far are kept; go on with `gamma run --resume-testing`",
            ) from None

    def _group(self, tests: tuple[CaseId, ...]) -> int:
        if (number := self._groups.get(tests)) is None:
            for test in (test for test in tests if test not in self._tests):
                self._rows["tests"].append(astuple(test))
                self._tests[test] = len(self._tests)
            number = len(self._groups)
            self._rows["groups"].append((json.dumps([self._tests[t] for t in tests]),))
            self._groups[tests] = number
        return number

    def _add_entry(self, entry: Entry) -> None:
        evidence, conditions = entry.evidence, entry.conditions
        result = _PASSED if entry.is_full_pass else evidence.stop if entry.ran_away else _UNSETTLED
        how = map(int, (conditions.build, conditions.company, conditions.patience))
        flags = entry.is_final, evidence.activated, evidence.left_files, bool(evidence.left_state)
        mutant, tests = entry.mutant if conditions.counts else None, self._group(entry.tests)
        self._rows["trials"].append(
            (mutant, tests, *how, str(result), *map(int, flags), float(evidence.wall))
        )

    def _add_verdict(self, mutant: str, verdict: Verdict | None) -> None:
        verdict = verdict or Verdict(Outcome.PENDING)
        effects = astuple(verdict.effects) if verdict.outcome is Outcome.SURVIVED else ()
        tests = map(self._group, (verdict.killed_by, verdict.covered_by))
        details = json.dumps([verdict.reason, verdict.infected, verdict.reused_from, *effects])
        self._rows["verdicts"].append((mutant, verdict.outcome.value, *tests, details))

    def _encoded_marks(self) -> str:
        tests, marks = self.ledger.tests, self.ledger.tests.marks
        needs = tests.needs(Fidelity.GUARDED).by_test
        sets = (self._group(tuple(sorted(own))) for own in (marks.flaky, marks.fail_in_suite))
        company = self._group(tuple(marks.company)), list(marks.company.values())
        granted = self._group(tuple(needs)), [need.value for need in needs.values()]
        return json.dumps([*sets, company, granted, self.ledger.notes])

    def _check(self, database: sqlite3.Connection) -> None:
        ((stored,),) = _rows(database, "checksums", "content")
        self._checksums = {table: _checksum(_rows(database, table), 0) for table in _TABLES}
        if self._checksums != json.loads(stored):
            raise ValueError("a table is not as it was written")

    def _restore(self, database: sqlite3.Connection) -> None:
        """The last row of a mutant's verdicts stands, and so does the last row of the marks."""
        tests = [CaseId(*test) for test in _rows(database, "tests")]
        groups = [tuple(tests[n] for n in json.loads(own)) for (own,) in _rows(database, "groups")]
        self._tests |= {test: number for number, test in enumerate(tests)}
        self._groups |= {group: number for number, group in enumerate(groups)}
        *_, (self._marks,) = _rows(database, "marks")
        flaky, fail_in_suite, company, needs, notes = json.loads(self._marks)
        ledger, marks = self.ledger, self.ledger.tests.marks
        marks.flaky.update(groups[flaky])
        marks.fail_in_suite.update(groups[fail_in_suite])
        marks.company.update(zip(groups[company[0]], map(Company, company[1]), strict=True))
        for test, need in zip(groups[needs[0]], needs[1], strict=True):
            ledger.tests.needs(Fidelity.GUARDED).grant(test, Need(need))
        for note in notes:
            ledger.note(note)
        last = {mutant: row for mutant, *row in _rows(database, "verdicts")}
        for mutant, (outcome, killers, covering, details) in last.items():
            if outcome != Outcome.PENDING:
                reason, infected, reused_from, *effects = json.loads(details)
                own = Outcome(outcome), reason, groups[killers], groups[covering], infected
                ledger.restore(mutant, Verdict(*own, Effects(*effects), reused_from))
        for mutant, group, build, _, _, result, *flags, _ in _rows(database, "trials"):
            if mutant and result and build != Fidelity.PLAIN and mutant not in ledger.verdicts:
                stop = None if result == _PASSED else Stop(result)
                ledger.recall(Entry.recalled(mutant, groups[group], stop, *map(bool, flags)))


def _rows(database: sqlite3.Connection, table: str, columns: str = "*") -> Iterable[Any]:
    return database.execute(f"SELECT {columns} FROM {table} ORDER BY rowid")


def _checksum(rows: Iterable[tuple[Any, ...]], checksum: int) -> int:
    """The rows must hold only what SQLite gives back unchanged, so no `bool` and no enum."""
    for row in rows:
        checksum = zlib.crc32(ascii(row).encode(), checksum)
    return checksum
