"""One campaign's use of the stored verdicts: what it may take, and what it leaves."""

import os
from collections.abc import Collection, Sequence, Set
from itertools import chain
from pathlib import Path

from attrs import evolve

from gamma_framework.ground.host.tools import run_tool
from gamma_framework.ground.model.events import Caution, Status
from gamma_framework.ground.model.mutant import Mutant, Population
from gamma_framework.ground.model.results import StageResults
from gamma_framework.ground.model.suite import CaseId
from gamma_framework.ground.model.verdict import Outcome, Verdict
from gamma_framework.ground.model.without_tests import before_running
from gamma_framework.ground.model.writes import Writes
from gamma_framework.judging.runners import Runners
from gamma_framework.rust.instrument.builder import Builder
from gamma_framework.rust.instrument.recording import Recording
from gamma_framework.rust.instrument.runtime import build_variables_library
from gamma_framework.rust.plan.run_plan import RunPlan
from gamma_framework.rust.reuse.code_digests import digest_of
from gamma_framework.rust.reuse.inputs import read_inputs
from gamma_framework.rust.reuse.reads import FILE, Reads
from gamma_framework.rust.reuse.recording import SETTLED_BY_TRIALS, BuildRecords
from gamma_framework.rust.reuse.source_index import ALL_BUT_BODIES, index_sources
from gamma_framework.rust.reuse.still_valid import still_valid
from gamma_framework.rust.reuse.stored import (
    NAME,
    PastTrial,
    PastVerdict,
    StoredVerdicts,
    UnusableFileError,
    read_verdicts,
    write_verdicts,
)

_NOT_FILES = (Path("/proc"), Path("/sys"), Path("/dev"))
_UNRECORDED = "it could not be recorded what the tests run and read, so no new verdict is stored"


class VerdictReuse:
    def __init__(
        self,
        builder: Builder,
        runners: Runners,
        population: Population,
        created: int,
        is_further: bool,
    ) -> None:
        """A set of features that `is_further` than the run's first has a file of its own."""
        self._builder, self._runners, self._population = builder, runners, population
        self._scope, self._emit, self._created = builder.scope, builder.emit, created
        settings, path = builder.scope.settings, builder.scope.artifacts / NAME
        own = f"{path.stem}-{digest_of([settings.features.name])[:8]}"
        self._path = path.with_stem(own) if is_further else path
        self._inputs, self._reads = (
            read_inputs(builder.scope),
            Reads(builder.scratch, created * 10**6),
        )
        self._index = index_sources(builder.scope.project, not settings.tests.no_doctests)
        self.recording = Recording(self._index.markers, self._begin, self._on_baseline)
        # A run of a few mutants may meet the tests of fewer packages.
        self._is_few = population.with_siblings is not None
        self._state = digest_of((self._is_few, self._index.state))
        self._replaces_file = True
        self._stored = self._usable()
        self._valid = self._still_valid()
        self._judged: dict[str, tuple[list[PastTrial | None], BuildRecords]] = {}
        self._of_build = set(self._stored.of_build if self._valid else ())
        self._of_baseline = set(self._stored.of_baseline if self._valid else ())
        self._flaky: list[Set[CaseId]] = []

    def _usable(self) -> StoredVerdicts:
        try:
            stored = read_verdicts(self._path)
        except UnusableFileError as error:
            self._emit(Caution(f"{self._path} {error}, so every mutant is judged"))
            return StoredVerdicts()
        differing = [name for name, own in self._inputs.items() if stored.inputs.get(name) != own]
        if not self._scope.resolution.result().dependencies:
            self._emit(Caution("Cargo could not list the dependencies, so no verdict is reused"))
            self._replaces_file = False
        elif not differing:
            return stored
        elif stored.verdicts:
            self._emit(Status("Reusing", f"no verdict, after a change to {differing[0]}"))
            self._replaces_file = not self._is_few
        return StoredVerdicts()

    def _still_valid(self) -> dict[str, PastVerdict]:
        stored = self._stored
        functions, keys = self._index.changes_since(stored.functions)
        keys |= {ALL_BUT_BODIES} if keys else set()
        keys |= {key for key, was in stored.digests.items() if self._digest(key) != was}
        if shared := sorted(keys & stored.of_build):
            self._emit(Status("Reusing", f"no verdict, after a change to the {shared[0]}".rstrip()))
        return still_valid(stored, functions, keys)

    def _digest(self, key: str) -> str:
        return self._index.digests.get(key) or self._reads.digest(key)

    def _begin(self) -> None:
        """What is in the toolchain or in a dependency is known by its version."""
        runner, folder, wrapper = (
            self._runners.local,
            self._scope.project.folder,
            self._builder.wrapper,
        )
        if not self._runners.protects_files or runner.rules.interposes or runner.rules.preloaded:
            return
        self._reads.temporary = runner.temporary
        rustc = self._scope.toolchain.result().rustc
        sysroot = Path(run_tool([rustc, "--print=sysroot"], folder).stdout.strip())
        home = Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo")
        library = build_variables_library(wrapper, rustc, folder)
        if set(" :") & set(str(library)):
            # The loader would split its path there.
            (link := runner.temporary / library.name).symlink_to(library)
            library = link
        # Gamma's target folders have links to the workspace beside them, which must be followed.
        builds = [*wrapper.parents[1].glob("*/target"), wrapper.parents[1] / "guarded" / "target"]
        own = sysroot / "lib", home / "registry", home / "git", wrapper.parent, *builds
        runner.rules.record_reads((*_NOT_FILES, *own), library)

    def _on_baseline(self, writes: Writes) -> None:
        keys = self._reads.of_trial(writes)
        self._of_baseline |= keys or set()
        if keys is None:
            self._state = ""

    def unchanged_results(self) -> StageResults | None:
        """Every verdict, with no build and no test, if nothing that a test can see has changed."""
        verdicts = {}
        for mutant in self._population.mutants:
            if mutant.suppression:
                verdicts[mutant.id] = before_running(mutant.suppression)
            elif (past := self.past(mutant)) and past.intact and past.state == self._state:
                verdicts[mutant.id] = past.verdict
            else:
                return None
        # The tests are those of the last run, which may have had another source than a verdict's.
        reaching = {id(v.covered_by): v.covered_by for v in verdicts.values()}.values()
        if not (self._valid and self._stored.baseline.tests.keys() >= {*chain(*reaching)}):
            return None
        return evolve(self._stored.baseline, verdicts=verdicts)

    def changed_ids(self) -> set[str]:
        """The mutants in the functions that differ from the stored ones."""
        old, now, found = self._stored.functions, self._index.functions, set(self._stored.changed)
        spans = self._index.spans.items() if old else ()
        changed = {file: [at for at, key in own if old.get(key) != now[key]] for file, own in spans}
        mutants = self._population.mutants
        return found | {
            m.id for m in mutants if any(at.covers(m.span) for at in changed.get(m.file, ()))
        }

    def for_build(self, plan: RunPlan, flaky: Set[CaseId]) -> BuildRecords:
        """`flaky` grows as the campaign finds such tests."""
        self._flaky.append(flaky)
        records = BuildRecords(plan, self._index, self._reads, self.recording)
        self._of_build |= records.keys_of_build()
        self._of_baseline |= records.keys_of_tests()
        return records

    def past(self, mutant: Mutant) -> PastVerdict | None:
        past = self._valid.get(mutant.id)
        return past if past and past.time_factor == mutant.timeout_multiplier else None

    def record(
        self, mutant: Mutant, records: BuildRecords, trials: Sequence[PastTrial | None]
    ) -> None:
        self._judged[mutant.id] = list(trials), records

    def save(self, results: StageResults, changed: Collection[str]) -> None:
        """`changed` has the ids of the mutants of changed code."""
        if not self.recording.is_complete:
            self._emit(Caution(_UNRECORDED))
        if not (self._replaces_file and self.recording.is_complete):
            return
        is_edited = any(self._reads.is_being_edited(FILE + file) for file in self._index.markers)
        if is_edited or read_inputs(self._scope) != self._inputs:
            self._emit(Caution("the workspace changed during the run, so no verdict is stored"))
            return
        is_whole = not self._is_few and self._scope.settings.select.shard_count is None
        listed = {*self._population.files} if is_whole else set()
        verdicts = {} if listed >= self._population.sources.keys() else dict(self._valid)
        flaky = set[CaseId]().union(*self._flaky)
        for mutant in (m for m in self._population.mutants if not m.suppression):
            if past := self._to_store(mutant, results.verdicts[mutant.id], flaky):
                verdicts[mutant.id] = past
        sets = {trial.keys for past in verdicts.values() for trial in past.trials}
        keys = sorted(self._of_build.union(self._of_baseline, *sets))
        waiting = (n for n in changed if n in results.verdicts and results.verdicts[n].unjudged)
        statistics = evolve(results.statistics, phases={}, spent={}, rounds=0, launches=0, spared=0)
        statistics = evolve(statistics, baseline_suites={}, lane_suites={}, lane_files={})
        tests = results.tests or self._stored.baseline.tests
        stored = StoredVerdicts(
            self._inputs,
            self._index.functions,
            {key: "?" if self._reads.is_being_edited(key) else self._digest(key) for key in keys},
            frozenset(self._of_build),
            frozenset(self._of_baseline),
            verdicts,
            StageResults({}, statistics, results.notes, tests, results.costs),
            tuple(sorted(waiting)),
        )
        try:
            write_verdicts(self._path, stored)
        except OSError as error:
            self._emit(Caution(f"cannot write {self._path}: {error.strerror or error}"))

    def _to_store(self, mutant: Mutant, verdict: Verdict, flaky: Set[CaseId]) -> PastVerdict | None:
        past, factor = self.past(mutant), mutant.timeout_multiplier
        if verdict.outcome is Outcome.FLAKY:
            return None
        if verdict.unjudged:
            return past
        verdict = evolve(verdict, reused_from=verdict.reused_from or self._created)
        if mutant.id not in self._judged:
            is_reused = past and past.verdict.reused_from == verdict.reused_from
            return PastVerdict(
                verdict, past.trials if past and is_reused else (), factor, self._state
            )
        made, records = self._judged[mutant.id]
        doubted = records.lasting(flaky)
        known = [records.widened(trial) for trial in made if trial]
        steady = [
            t._replace(tests=own)
            for t in known
            if (own := _without(t.tests, doubted)) or not t.tests
        ]
        is_sure = steady == known and len(known) == len(made)
        # In a run of a few mutants, a hang may have come from an earlier package's tests.
        is_partial = self._is_few and verdict.outcome in (Outcome.TIMEOUT, Outcome.OUTOFMEM)
        if verdict.outcome in SETTLED_BY_TRIALS and (is_partial or not is_sure):
            return PastVerdict(verdict, (), factor)
        return PastVerdict(verdict, tuple(steady), factor, self._state if is_sure else "")


def _without(tests: tuple[CaseId, ...], flaky: Set[CaseId]) -> tuple[CaseId, ...]:
    """A whole suite goes if it has a flaky test."""
    if not flaky:
        return tests
    suites = {case.whole_suite for case in flaky}
    return tuple(case for case in tests if case not in flaky and case not in suites)
