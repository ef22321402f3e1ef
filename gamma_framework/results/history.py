"""The latest outcome of each mutant, kept from run to run. No verdict is ever taken from it."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from attrs import Factory, astuple, frozen

from gamma_framework.ground.host.documents import check_format, read_document, write_document
from gamma_framework.ground.model.digest import digest
from gamma_framework.ground.model.errors import CampaignError
from gamma_framework.ground.model.report import Report
from gamma_framework.ground.model.shards import shard_of
from gamma_framework.ground.model.suite import CaseId
from gamma_framework.ground.model.verdict import Outcome
from gamma_framework.ground.model.without_tests import INTERRUPTED, OUT_OF_TIME
from gamma_framework.results.origins import MutantOrigin, origins_after

FORMAT_VERSION = 1

_NAME = "history.json"


class Record(NamedTuple):
    file: str
    item_path: str
    mutator: str
    outcome: Outcome
    killer: CaseId | None


class Listing(NamedTuple):
    """A run had every mutant of a file that falls in a shard. No sharding is shard 0 of 1."""

    digest: str
    shard: int
    shards: int

    def covers(self, mutant_id: str) -> bool:
        return self.shards == 1 or shard_of(mutant_id, self.shards) == self.shard


@frozen
class History:
    records: Mapping[str, Record] = Factory(dict)
    """By mutant id."""
    tests: tuple[CaseId, ...] = ()
    """Every test that a run has met."""
    flags: Mapping[str, object] = Factory(dict)
    """The last run's options that decide which mutants exist, by their field in `Settings`."""
    listings: Mapping[str, Listing] = Factory(dict)
    """The latest of each file. A mutant that it covers and `records` lacks did not exist."""
    origins: Mapping[str, MutantOrigin] = Factory(dict)
    """By mutant id, for those that tests have judged."""

    def after(self, report: Report, flags: Mapping[str, object], run: MutantOrigin) -> "History":
        """A narrowed run says nothing of the mutants that it left out."""
        whole = {} if report.filtered else report.sources
        shard = report.shard or (0, 1)
        listed = {file: Listing(digest(source), *shard) for file, source in whole.items()}
        existing = None if report.unselected is None else {*report.sources, *report.unselected}
        records = {
            name: record
            for name, record in self.records.items()
            if not (record.file in listed and listed[record.file].covers(name))
            and (existing is None or record.file in existing)
        }
        for result in report.results:
            mutant, verdict = result.mutant, result.verdict
            if verdict in (OUT_OF_TIME, INTERRUPTED) and mutant.id in self.records:
                records[mutant.id] = self.records[mutant.id]
                continue
            killer = next(iter(verdict.killed_by), None)
            records[mutant.id] = Record(
                mutant.file, mutant.item_path, mutant.mutator, verdict.outcome, killer
            )
        killers = (record.killer for record in records.values() if record.killer)
        suites = {(case.package, case.suite) for case in report.tests}
        others = (case for case in self.tests if (case.package, case.suite) not in suites)
        tests = tuple(dict.fromkeys((*report.tests, *others, *killers)))
        kept = {f: old for f, old in self.listings.items() if existing is None or f in existing}
        origins = origins_after(
            {n: o for n, o in self.origins.items() if n in records}, report, run
        )
        return History(records, tests, flags, kept | listed, origins)


def read_history(cache: Path) -> History:
    """Empty if there is none, or it is damaged. One from a later Gamma is an error."""
    check_format(cache / _NAME, FORMAT_VERSION)
    try:
        content, _ = read_document(cache / _NAME, FORMAT_VERSION)
    except (FileNotFoundError, CampaignError):
        return History()
    tests = tuple(CaseId(*case) for case in content["tests"])
    outcomes = {outcome.value: outcome for outcome in Outcome}
    records = {
        name: Record(file, item, mutator, outcomes[outcome], None if test is None else tests[test])
        for file, items in content["mutants"].items()
        for item, mutants in items.items()
        for name, mutator, outcome, test in mutants
    }
    flags = {k: tuple(v) if isinstance(v, list) else v for k, v in content["flags"].items()}
    listings = {file: Listing(*fields) for file, fields in content.get("listings", {}).items()}
    origins: dict[str, MutantOrigin] = {}
    for fields, names in content.get("origins", ()):
        origin = MutantOrigin._make(tuple(v) if isinstance(v, list) else v for v in fields)
        origins |= dict.fromkeys(names, origin)
    return History(records, tests, flags, listings, origins)


def write_history(cache: Path, history: History) -> None:
    numbers = {case: number for number, case in enumerate(history.tests)}
    mutants: dict[str, dict[str, list[object]]] = {}
    for name, (file, item, mutator, outcome, killer) in history.records.items():
        entry = name, mutator, outcome, None if killer is None else numbers[killer]
        mutants.setdefault(file, {}).setdefault(item, []).append(entry)
    tests = [astuple(case) for case in history.tests]
    content = {"flags": history.flags, "tests": tests, "mutants": mutants}
    origins: dict[MutantOrigin, list[str]] = {}
    for name, origin in history.origins.items():
        origins.setdefault(origin, []).append(name)
    later = {"listings": history.listings, "origins": list(origins.items())}
    write_document(cache / _NAME, FORMAT_VERSION, {**content, **later})


def recorded_at(cache: Path) -> float:
    """When the last run ended."""
    path = cache / _NAME
    return path.stat().st_mtime if path.exists() else 0
