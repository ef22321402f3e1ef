"""One campaign's use of the stored verdicts: what it may take, and what it leaves."""

import os
from collections.abc import Collection, Sequence, Set
from functools import cached_property
from itertools import chain
from pathlib import Path

from attrs import evolve

from gamma_framework.ground.model.events import Caution, Listener, Status
from gamma_framework.ground.model.mutant import Mutant, Population
from gamma_framework.ground.model.results import StageResults
from gamma_framework.ground.model.suite import CaseId
from gamma_framework.ground.model.verdict import Outcome, Verdict
from gamma_framework.ground.model.without_tests import before_running
from gamma_framework.judging.entry import Entry
from gamma_framework.rust.discovery.scope import BuildScope
from gamma_framework.rust.plan.run_plan import RunPlan
from gamma_framework.rust.reuse.changes import KnownFunction
from gamma_framework.rust.reuse.code_digests import digest_of
from gamma_framework.rust.reuse.inputs import read_inputs
from gamma_framework.rust.reuse.recording import SETTLED_BY_TRIALS, BuildRecords, function_of
from gamma_framework.rust.reuse.source_index import DOCTESTS, SourceIndex, index_sources
from gamma_framework.rust.reuse.still_valid import known_functions, still_valid
from gamma_framework.rust.reuse.stored import (
    ANY_FUNCTION,
    ANY_TEST,
    NAME,
    PastTrial,
    PastVerdict,
    StoredVerdicts,
    UnusableFileError,
    read_verdicts,
    write_verdicts,
)


class VerdictReuse:
    def __init__(
        self, scope: BuildScope, population: Population, cache: Path, created: int, emit: Listener
    ) -> None:
        self._scope, self._population, self._created, self._emit = scope, population, created, emit
        self._path, self._cache = scope.artifacts / NAME, cache
        self._inputs = read_inputs(scope, population.sources, cache)
        # A run of a few mutants may meet the tests of fewer packages.
        self._is_few = population.with_siblings is not None
        self._text = digest_of((self._is_few, *sorted(self._inputs.rust.items())))
        self._replaces_file = True
        self._stored = self._usable()
        self._judged: dict[str, tuple[list[PastTrial | None], BuildRecords | None]] = {}
        self._flaky: Set[CaseId] = frozenset()
        self._flaky_names: set[CaseId] = set()

    def _usable(self) -> StoredVerdicts:
        try:
            stored = read_verdicts(self._path)
        except UnusableFileError as error:
            self._emit(Caution(f"{self._path} {error}, so every mutant is judged"))
            return StoredVerdicts()
        differing = [k for k, own in self._inputs.others.items() if stored.inputs.get(k) != own]
        if not self._scope.resolution.result().dependencies:
            self._emit(Caution("Cargo could not list the dependencies, so no verdict is reused"))
            self._replaces_file = False
        elif not differing:
            return stored
        elif stored.verdicts:
            self._emit(Status("Reusing", f"no verdict, after a change to {differing[0]}"))
            self._replaces_file = not self._is_few
        return StoredVerdicts()

    @cached_property
    def _index(self) -> SourceIndex:
        project = self._scope.project

        def relative(path: Path) -> str:
            return Path(os.path.relpath(path, project.root)).as_posix()

        folders = {
            f"{relative(p.manifest.parent)}/".removeprefix("./"): p.name for p in project.packages
        }
        targets = [target for package in project.packages for target in package.targets]
        shipped = {*self._population.sources, *(relative(t.root) for t in targets if t.is_product)}
        index = index_sources(
            self._inputs.rust, folders, shipped, {relative(t.root) for t in targets}
        )
        if self._scope.settings.tests.no_doctests:
            scopes = {s: own for s, own in index.scopes.items() if not s.startswith(DOCTESTS)}
            return evolve(index, scopes=scopes, doctest_lines="")
        return index

    @cached_property
    def _functions(self) -> dict[str, KnownFunction]:
        return known_functions(self._index, self._stored.functions)

    @cached_property
    def _state(self) -> str:
        if self._text == self._stored.text:
            return self._stored.state
        functions = sorted((key, f.signature, f.body) for key, f in self._functions.items())
        scopes = sorted(self._index.scopes.items())
        return digest_of((self._is_few, functions, scopes, self._index.doctest_lines))

    @cached_property
    def _valid(self) -> dict[str, PastVerdict]:
        return still_valid(self._stored, self._index)

    def unchanged_results(self) -> StageResults | None:
        """Every verdict, with no build and no test, if nothing that a test can see has changed."""
        verdicts = {}
        for mutant in self._population.mutants:
            past = self._stored.verdicts.get(mutant.id)
            if mutant.suppression:
                verdicts[mutant.id] = before_running(mutant.suppression)
            elif past and (past.state, past.time_factor) == (
                self._state,
                mutant.timeout_multiplier,
            ):
                verdicts[mutant.id] = past.verdict
            else:
                return None
        # The tests are those of the last run, which may have had another source than a verdict's.
        reaching = {id(v.covered_by): v.covered_by for v in verdicts.values()}.values()
        if not (
            self._stored.verdicts and self._stored.baseline.tests.keys() >= {*chain(*reaching)}
        ):
            return None
        return evolve(self._stored.baseline, verdicts=verdicts)

    def changed_ids(self) -> set[str]:
        """The mutants in the functions that differ from the stored ones."""
        old, found = self._stored.functions, set(self._stored.changed)
        for mutant in self._population.mutants if old else ():
            if function := function_of(mutant, self._index):
                was = old.get(function.key)
                found.update([mutant.id] * (was is None or was.body != function.body))
        return found

    def for_build(self, plan: RunPlan, flaky: Set[CaseId]) -> BuildRecords:
        """`flaky` grows as the campaign finds such tests."""
        self._flaky_names |= self._flaky
        self._flaky = flaky
        return BuildRecords(plan, self._index, self._functions)

    def past(self, mutant: Mutant) -> PastVerdict | None:
        past = self._valid.get(mutant.id)
        return past if past and past.time_factor == mutant.timeout_multiplier else None

    def rebuilt_verdict(self, mutant: Mutant) -> Verdict | None:
        """A plain edit reports nothing, so its verdict holds only if no code has changed."""
        past = self.past(mutant)
        if not (past and past.rebuilt and past.intact and past.trials):
            return None
        return past.verdict if self._flaky.isdisjoint(past.verdict.killed_by) else None

    def record(
        self,
        mutant: Mutant,
        records: BuildRecords,
        reused: Sequence[PastTrial],
        entries: Sequence[Entry],
    ) -> None:
        self._judged[mutant.id] = [*reused, *records.trials(entries)], records

    def record_rebuilt(self, mutant: Mutant, verdict: Verdict) -> None:
        # A doctest's name may come to stand for another.
        killers = tuple(case for case in verdict.killed_by if "(line" not in case.name)
        self._judged[mutant.id] = [PastTrial(killers or (ANY_TEST,), ANY_FUNCTION)], None

    def save(self, results: StageResults, changed: Collection[str]) -> None:
        """`changed` has the ids of the mutants of changed code."""
        if not self._replaces_file:
            return
        if read_inputs(self._scope, {}, self._cache) != self._inputs:
            self._emit(Caution("the workspace changed during the run, so no verdict is stored"))
            return
        is_whole = not self._is_few and self._scope.settings.select.shard_count is None
        listed = {*self._population.files} if is_whole else set()
        verdicts = {} if listed >= self._population.sources.keys() else dict(self._valid)
        flaky = self._flaky_names | self._flaky
        for mutant in (m for m in self._population.mutants if not m.suppression):
            if past := self._to_store(mutant, results.verdicts[mutant.id], flaky):
                verdicts[mutant.id] = past
        waiting = (n for n in changed if n in results.verdicts and results.verdicts[n].unjudged)
        statistics = evolve(results.statistics, phases={}, spent={}, rounds=0, launches=0, spared=0)
        statistics = evolve(statistics, baseline_suites={}, lane_suites={}, lane_files={})
        tests = results.tests or self._stored.baseline.tests
        stored = StoredVerdicts(
            self._inputs.others,
            self._index.scopes,
            self._functions,
            verdicts,
            StageResults({}, statistics, results.notes, tests, results.costs),
            self._text,
            self._state,
            tuple(sorted(waiting)),
        )
        try:
            write_verdicts(self._path, stored)
        except OSError as error:
            self._emit(Caution(f"cannot write {self._path}: {error.strerror or error}"))

    def _to_store(self, mutant: Mutant, verdict: Verdict, flaky: Set[CaseId]) -> PastVerdict | None:
        past = self.past(mutant)
        if verdict.outcome is Outcome.PENDING or (
            verdict.outcome is Outcome.NOTBUILT and verdict.unjudged
        ):
            return past
        if verdict.outcome is Outcome.FLAKY:
            return None
        verdict = evolve(verdict, reused_from=verdict.reused_from or self._created)
        if mutant.id not in self._judged:
            trials = past.trials if past and past.verdict.reused_from == verdict.reused_from else ()
            kept = past if past and trials else PastVerdict(verdict, (), 0, 1.0, "")
            return evolve(
                kept, verdict=verdict, time_factor=mutant.timeout_multiplier, state=self._state
            )
        made, records = self._judged[mutant.id]
        doubted = records.lasting(flaky) if records else flaky
        known = [records.widened(trial) if records else trial for trial in made if trial]
        steady = [t._replace(tests=own) for t in known if (own := _without(t.tests, doubted))]
        by_chance = steady != known or not (records or verdict.killed_by or not flaky)
        if verdict.outcome in SETTLED_BY_TRIALS or not records:
            steady = steady if len(steady) == len(made) and not by_chance else []
        if self._is_few and verdict.outcome in (Outcome.TIMEOUT, Outcome.OUTOFMEM):
            # The hang may have come from an earlier package's tests than these trials.
            steady = []
        reporting = records.reporting if records else 0
        if past and past.trials and verdict.outcome is not Outcome.KILLED:
            reporting &= past.reporting
        return PastVerdict(
            verdict,
            tuple(steady),
            reporting,
            mutant.timeout_multiplier,
            "" if by_chance else self._state,
            rebuilt=records is None,
        )


def _without(tests: tuple[CaseId, ...], flaky: Set[CaseId]) -> tuple[CaseId, ...]:
    """A whole suite goes if it has a flaky test."""
    if not flaky:
        return tests
    suites = {case.whole_suite for case in flaky}
    return tuple(case for case in tests if case not in flaky and case not in suites)
