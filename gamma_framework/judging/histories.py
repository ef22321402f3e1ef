"""What the trials so far show of each test: whether it can be trusted, and in which company."""

from collections import defaultdict
from collections.abc import Callable, Sequence

from attrs import define

from gamma_framework.ground.model.suite import CaseId
from gamma_framework.ground.model.trial import Evidence, Need, Purpose
from gamma_framework.judging.cases import RunnableSuite
from gamma_framework.judging.conditions import Company, Fidelity
from gamma_framework.judging.entry import Entry
from gamma_framework.judging.needs import GrantedNeeds
from gamma_framework.judging.thresholds import ENOUGH_CONTROLS, PASSES_PER_REPEAT

_CHANGES_FILES = "changes files in the workspace, which are put back"
_WHY_FLAKY = "it both passed and failed with no mutant, so it kills nothing"
_HOW = {Company.APART: "apart from tests that share files or ports", Company.ALONE: "alone"}


@define
class PastTrials:
    """Of one test, with guards or as a plain edit."""

    passes: int = 0
    """With any mutant or none, since it last wavered."""
    controls: int = 0
    """Its passes with no mutant, since it last failed with none."""
    passes_beside_sharing: int = 0
    last_pass: int = -1
    """When that began."""
    wavers: int = 0
    """How often it both failed and passed on one mutant, or failed before it reached one."""
    unmutated: Evidence | None = None
    """Of its last pass with no mutant, in a process of its own."""
    unmutated_failure: Entry | None = None
    """If it has yet to pass with no mutant."""
    optimised: Entry | None = None
    """Its first run in the optimised build with no mutant, or one that failed there."""
    writes_outside: bool = False
    pass_seconds: float = 0.0
    """Its part of its last control."""
    failure_seconds: float = 0.0

    @property
    def is_trusted(self) -> bool:
        return self.controls >= ENOUGH_CONTROLS


class Histories:
    def __init__(self, note: Callable[[str], None], on_doubt: Callable[[CaseId], None]) -> None:
        """`on_doubt` is called with a test whose kills may no longer hold."""
        self._note, self._on_doubt = note, on_doubt
        self.flaky: set[CaseId] = set()
        """They failed alone with no mutant, and so kill nothing."""
        self.fail_in_suite: set[CaseId] = set()
        """They failed among other tests, so their suite's failure says nothing if it is theirs."""
        self.companies: dict[CaseId, Company] = {}
        self.sharing: set[CaseId] = set()
        """The tests that use a file or a port that another trial has used, and their suites."""
        self._past = [defaultdict[CaseId, PastTrials](PastTrials) for _ in range(2)]
        self._needs = GrantedNeeds(), GrantedNeeds()

    def of(self, test: CaseId, build: Fidelity) -> PastTrials:
        return self._past[build is Fidelity.PLAIN][test]

    def needs(self, build: Fidelity) -> GrantedNeeds:
        """What a test needs of a build with guards says nothing about a plain one."""
        return self._needs[build is Fidelity.PLAIN]

    def forget(self, build: Fidelity) -> None:
        """For when the build or the workspace has been changed, to mend a red baseline."""
        self._past[build is Fidelity.PLAIN].clear()

    def company(self, runnable: RunnableSuite, tests: Sequence[CaseId]) -> Company:
        solitary = runnable.suite.solitary
        if solitary and any(test.name in solitary or not test.name for test in tests):
            return Company.ALONE
        known = self.companies
        return max(known.get(test, Company.ANY) for test in tests) if known else Company.ANY

    def kills_nothing(self, test: CaseId, build: Fidelity) -> bool:
        return test in self.flaky or self.is_red(test, build)

    def is_red(self, test: CaseId, build: Fidelity) -> bool:
        """Whether it fails alone with no mutant, and has never passed."""
        failure = self.of(test, build).unmutated_failure
        return failure is not None and not failure.in_parallel

    def blamed(self, failure: Entry) -> tuple[CaseId, ...]:
        """The tests of a failure that do not fail in the same way with no mutant."""
        test = failure.tests[0]
        if self.kills_nothing(test, failure.conditions.build):
            return ()
        if test.name or not failure.failing:
            return failure.tests
        excused = self.flaky | self.fail_in_suite
        return tuple(own for own in failure.failing if own not in excused)

    def learn(self, entry: Entry) -> None:
        build, is_one, test = entry.conditions.build, len(entry.tests) == 1, entry.tests[0]
        past, writes = self.of(test, build), entry.evidence.usage.writes
        if entry.changed_workspace and is_one:
            is_no_use = entry.had_own_copy or self.companies.get(test) is Company.APART
            self.move(test, Company.ALONE if is_no_use else Company.OWN_COPY, _CHANGES_FILES)
        if entry.mutant:
            if is_one:
                self._note_writes(entry)
            if entry.failed and is_one:
                past.failure_seconds += entry.evidence.wall
                entry.earlier_passes = past.passes + self._passes_in_suite(entry)
                if not entry.evidence.activated:
                    self._waver(test, build)
        elif build is Fidelity.OPTIMISED:
            for own in entry.failing:
                self._distrust(own, build)
            past.optimised = past.optimised if past.optimised and entry.is_full_pass else entry
        elif entry.was_refused and entry.had_own_copy:
            self.move(test, Company.ALONE, _CHANGES_FILES)
        elif is_one:
            past.writes_outside |= bool(writes.created or writes.changed)
            if writes.connections:
                self.needs(build).grant(test, Need.NETWORK)
            self._learn_control(entry, past)
        else:
            # It may fail only after another test of the batch, so this proves nothing yet.
            for own in entry.failing:
                self._distrust(own, build)
        if entry.passed and (not entry.facts.cut_short or (is_one and not entry.mutant)):
            self._count_pass(entry)

    def learn_contradiction(self, test: CaseId, failure: Entry) -> None:
        """`test` has passed on the mutant that it failed on."""
        if failure.overlapped_sharing and failure.tests == (test,) and test in self.sharing:
            self._collide(test, failure)
            self._on_doubt(test)
        self._waver(test, failure.conditions.build)

    def _note_writes(self, entry: Entry) -> None:
        writes, test = entry.evidence.usage.writes, entry.tests[0]
        where = "outside the scratch space under a mutant"
        if writes.created:
            self._note(f"{test} left files {where}, and they were removed")
        if set(writes.refused) - set(writes.unwatched) and not entry.had_own_copy:
            self._note(f"{test} was kept from writing {where}; `--allow-write` allows a folder")

    def _passes_in_suite(self, failure: Entry) -> int:
        test, build = failure.tests[0], failure.conditions.build
        is_steady_part = test.name and not self.of(test, build).wavers
        return self.of(failure.suite, build).passes if is_steady_part else 0

    def _count_pass(self, entry: Entry) -> None:
        known, is_control = self._past[entry.is_plain], not entry.mutant
        for test in entry.tests:
            past = known[test]
            past.passes += 1
            past.passes_beside_sharing += entry.overlapped_sharing
            past.last_pass = max(past.last_pass, entry.started)
            if is_control:
                past.controls += 1
                past.pass_seconds = entry.evidence.wall / len(entry.tests)

    def _learn_control(self, entry: Entry, past: PastTrials) -> None:
        if entry.passed:
            past.unmutated = entry.evidence
        elif past.unmutated and entry.failing and not self.blamed(entry):
            # Only tests that kill nothing there have failed, so the rest of the suite has passed.
            self._count_pass(entry)
        else:
            past.unmutated_failure = entry
            is_first = entry.purpose is Purpose.CONTROL and past.unmutated is None
            if is_first and not entry.in_parallel:
                self._note(f"{entry.tests[0]} is red with no mutant, so it kills nothing")
        if (failure := past.unmutated_failure) is None or past.unmutated is None:
            return
        past.unmutated_failure = None
        named = () if failure.tests[0].name else failure.failing
        is_among_others = bool(named and (failure.facts.passed or named[1:]))
        for test in named or failure.tests:
            self._distrust(test, entry.conditions.build)
            if entry.conditions.retries or not (failure.in_parallel or is_among_others):
                self.flaky.add(test)
                self._note(f"{test} is flaky: {_WHY_FLAKY}")
            else:
                self._collide(test, failure)

    def _collide(self, test: CaseId, failure: Entry) -> None:
        """A test that failed beside others gets the next company."""
        self.fail_in_suite.add(test)
        is_explained = test in self.sharing and failure.conditions.company is Company.ANY
        company = Company.APART if is_explained else Company.ALONE
        self.move(test, company, "fails beside other tests", with_suite=is_explained)

    def _distrust(self, test: CaseId, build: Fidelity) -> None:
        """It has failed with no mutant. A second chance must be harder than the first."""
        self.of(test, build).controls = -PASSES_PER_REPEAT
        self._waver(test, build)

    def _waver(self, test: CaseId, build: Fidelity) -> None:
        if not (past := self.of(test, build)).is_trusted:
            past.passes, past.wavers = 0, past.wavers + 1
            self._on_doubt(test)

    def move(self, test: CaseId, company: Company, why: str, with_suite: bool = True) -> None:
        """From now on the test runs in that company. With a `why`, the user is told."""
        known = self.companies
        if company > known.get(test, Company.ANY):
            known[test] = company
            if why and company in _HOW:
                self._note(f"{test} {why}, so it runs {_HOW[company]}")
        if with_suite:
            suite = test.whole_suite
            known[suite] = max(company, known.get(suite, Company.ANY))
