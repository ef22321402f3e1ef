"""Keeps a ledger in SQLite. Rows are written in batches, and each batch is whole or absent."""

import contextlib
import json
import sqlite3
import time
from collections.abc import Iterator, Sequence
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
_TABLES = """
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;
    CREATE TABLE IF NOT EXISTS tests (number INTEGER PRIMARY KEY, package, suite, name);
    CREATE TABLE IF NOT EXISTS groups (number INTEGER PRIMARY KEY, tests);
    CREATE TABLE IF NOT EXISTS trials (
        mutant, tests, build, company, patience, result, is_final, activated, left_files,
        left_state, seconds
    );
    CREATE TABLE IF NOT EXISTS verdicts (
        mutant PRIMARY KEY, outcome, reason, killed_by, covered_by, details
    );
    CREATE TABLE IF NOT EXISTS marks (number INTEGER PRIMARY KEY, content);
"""
_PASSED, _UNSETTLED = "passed", ""


class LedgerFile:
    """It follows the ledger from the start. Until `open`, its rows wait in memory."""

    def __init__(self, ledger: Ledger) -> None:
        self.ledger = ledger
        self._database: sqlite3.Connection | None = None
        self._tests: dict[CaseId, int] = {}
        self._groups: dict[tuple[CaseId, ...], int] = {}
        self._rows: dict[str, list[tuple[Any, ...]]] = {
            table: [] for table in ("tests", "groups", "trials", "verdicts", "marks")
        }
        self._marks, self._flushed, self._path = "", 0.0, Path()
        ledger.on_entry.append(self._add_entry)
        ledger.on_verdict.append(self._add_verdict)

    def open(self, path: Path) -> None:
        """Adds what the file holds to the ledger. One of the two must be empty."""
        self._path = path
        with self._errors():
            self._database = sqlite3.connect(path)
            self._database.executescript(_TABLES)
            self._load(self._database)
        self.flush()

    def flush_if_due(self) -> None:
        if time.monotonic() - self._flushed > FLUSH_SECONDS:
            self.flush()

    def flush(self) -> None:
        if self._database is None:
            return
        if (marks := self._encoded_marks()) != self._marks:
            self._marks = marks
            self._rows["marks"].append((0, marks))
        with self._errors(), self._database:
            for table, rows in self._rows.items():
                if rows:
                    places = ",".join("?" * len(rows[0]))
                    self._database.executemany(f"REPLACE INTO {table} VALUES ({places})", rows)
        for rows in self._rows.values():
            rows.clear()
        self._flushed = time.monotonic()

    def close(self) -> None:
        with contextlib.closing(self._database) if self._database else contextlib.nullcontext():
            self.flush()
        self._database = None

    @contextlib.contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:
            raise CampaignError(
                f"cannot write {self._path}: {error}",
                help="the verdicts so far are kept; go on with `gamma run --resume-testing`",
            ) from None
        except (sqlite3.Error, ValueError, LookupError, TypeError):
            raise CampaignError(
                f"{self._path} is damaged", help="start again with `gamma run`"
            ) from None

    def _group(self, tests: tuple[CaseId, ...]) -> int:
        if (number := self._groups.get(tests)) is None:
            for test in (test for test in tests if test not in self._tests):
                self._rows["tests"].append((len(self._tests), *astuple(test)))
                self._tests[test] = len(self._tests)
            number = len(self._groups)
            self._rows["groups"].append((number, json.dumps([self._tests[t] for t in tests])))
            self._groups[tests] = number
        return number

    def _add_entry(self, entry: Entry) -> None:
        evidence, conditions = entry.evidence, entry.conditions
        result = _PASSED if entry.is_full_pass else evidence.stop if entry.ran_away else _UNSETTLED
        how = map(int, (conditions.build, conditions.company, conditions.patience))
        left = evidence.left_files, bool(evidence.left_state)
        self._rows["trials"].append(
            (
                *(entry.mutant if conditions.counts else None, self._group(entry.tests), *how),
                *(str(result), entry.is_final, evidence.activated, *left, evidence.wall),
            )
        )

    def _add_verdict(self, mutant: str, verdict: Verdict | None) -> None:
        verdict = verdict or Verdict(Outcome.PENDING)
        effects = astuple(verdict.effects) if verdict.outcome is Outcome.SURVIVED else ()
        tests = map(self._group, (verdict.killed_by, verdict.covered_by))
        details = json.dumps([verdict.infected, verdict.reused_from, *effects])
        self._rows["verdicts"].append(
            (mutant, verdict.outcome.value, verdict.reason, *tests, details)
        )

    def _encoded_marks(self) -> str:
        tests, marks = self.ledger.tests, self.ledger.tests.marks
        needs = tests.needs(Fidelity.GUARDED).by_test
        sets = (self._group(tuple(sorted(own))) for own in (marks.flaky, marks.fail_in_suite))
        company = self._group(tuple(marks.company)), list(marks.company.values())
        granted = self._group(tuple(needs)), [need.value for need in needs.values()]
        return json.dumps([*sets, company, granted, self.ledger.notes])

    def _load(self, database: sqlite3.Connection) -> None:
        def rows(query: str) -> Sequence[Any]:
            return database.execute(query).fetchall()

        ledger, marks = self.ledger, self.ledger.tests.marks
        tests = [CaseId(*test) for _, *test in rows("SELECT * FROM tests ORDER BY number")]
        numbers = rows("SELECT tests FROM groups ORDER BY number")
        groups = [tuple(tests[n] for n in json.loads(own)) for (own,) in numbers]
        self._tests |= {test: number for number, test in enumerate(tests)}
        self._groups |= {group: number for number, group in enumerate(groups)}
        for (content,) in rows("SELECT content FROM marks"):
            flaky, fail_in_suite, company, needs, notes = json.loads(content)
            marks.flaky.update(groups[flaky])
            marks.fail_in_suite.update(groups[fail_in_suite])
            marks.company.update(zip(groups[company[0]], map(Company, company[1]), strict=True))
            for test, need in zip(groups[needs[0]], needs[1], strict=True):
                ledger.tests.needs(Fidelity.GUARDED).grant(test, Need(need))
            for note in notes:
                ledger.note(note)
        decided = "FROM verdicts WHERE outcome != 'pending'"
        for mutant, outcome, reason, killers, covering, details in rows(f"SELECT * {decided}"):
            infected, reused_from, *effects = json.loads(details)
            own = Outcome(outcome), reason, groups[killers], groups[covering], infected
            ledger.restore(mutant, Verdict(*own, Effects(*effects), reused_from))
        for mutant, group, result, *flags in rows(
            "SELECT mutant, tests, result, is_final, activated, left_files, left_state FROM trials"
            f" WHERE mutant != '' AND result != '' AND build != {Fidelity.PLAIN:d}"
            f" AND mutant NOT IN (SELECT mutant {decided})"
        ):
            stop = None if result == _PASSED else Stop(result)
            ledger.recall(Entry.recalled(mutant, groups[group], stop, *map(bool, flags)))
