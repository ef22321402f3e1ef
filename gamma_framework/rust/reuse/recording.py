"""Turns the trials of one build into what their verdicts rest on, and back."""

import functools
import re
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from attrs import evolve

from gamma_framework.ground.model.suite import CaseId
from gamma_framework.ground.model.trial import Stop
from gamma_framework.ground.model.verdict import Outcome, Verdict
from gamma_framework.ground.model.writes import ReadKind
from gamma_framework.judging.cases import RunnableSuite
from gamma_framework.judging.entry import PASSED, Entry
from gamma_framework.rust.cargo.checks import Crate
from gamma_framework.rust.instrument.recording import Recording
from gamma_framework.rust.plan.run_plan import RunPlan
from gamma_framework.rust.reuse.code_digests import digest_of
from gamma_framework.rust.reuse.reads import ALL_VARIABLES, Reads
from gamma_framework.rust.reuse.source_index import (
    ALL_BUT_BODIES,
    DECLARATIONS,
    DOCTESTS,
    SIGNATURES,
    TEST_DECLARATIONS,
    SourceIndex,
)
from gamma_framework.rust.reuse.stored import PastTrial, PastVerdict

SETTLED_BY_TRIALS = (Outcome.KILLED, Outcome.TIMEOUT, Outcome.OUTOFMEM)
_RAN = re.compile(b"\x01")
_LINE = re.compile(r"\(line (\d+)\)$")
_COMPILERS = re.compile(r"rustc|rustdoc|gamma-.*|(record|keep)-\d+")


def lasting_names(tests: Iterable[CaseId]) -> dict[CaseId, CaseId]:
    """A doctest is named by its line, so it is stored by its number among those of its item."""
    names, seen = {}, Counter[CaseId]()
    lines = {case: found and int(found[1]) for case in tests for found in [_LINE.search(case.name)]}
    for case in sorted(lines, key=lambda case: lines[case] or 0):
        seen[item := evolve(case, name=_LINE.sub("", case.name))] += 1
        names[case] = evolve(case, name=f"{item.name}(line #{seen[item]})") if lines[case] else case
    return names


class BuildRecords:
    def __init__(
        self, plan: RunPlan, index: SourceIndex, reads: Reads, recording: Recording
    ) -> None:
        assert recording.driver
        self._index, self._reads, self._recording = index, reads, recording
        self._root, self._crates = recording.driver.root, recording.driver.all_crates()
        baseline, self._suites = plan.tests.baseline, {own.id: own for own in plan.tests.runnables}
        listed = (
            own.case(name) for own in self._suites.values() for name in ("", *own.suite.cases)
        )
        self._names = lasting_names((*(case.id for case in baseline.every_case()), *listed))
        self._present = {lasting: case for case, lasting in self._names.items()}
        # A test that does not run the same code each time may run whatever it once has.
        self._varying = {self._names[case.id]: set[int]() for case in baseline.unstable}
        self._compiled_into = functools.cache(self._keys_of_suite)
        self._equal: dict[frozenset[str], frozenset[str]] = {}

    def keys_of_build(self) -> set[str]:
        """What any test may depend on: the libraries and programs, and all that the build read."""
        compiled = {self._key_of(file) for crate in self._crates for file in crate.files or ()}
        keys = self._keys_of_crates((c for c in self._crates if not c.has_tests), DECLARATIONS)
        for kind, program, path in self._recording.build_reads:
            key = self._reads.key(kind, path)
            if not (key in compiled and _COMPILERS.fullmatch(program)):
                keys.add(key)
        return keys - {""}

    def keys_of_tests(self) -> set[str]:
        """The files that any test is made of, beside those that the index has."""
        return self._keys_of_crates(self._crates) - {""}

    def _key_of(self, file: str) -> str:
        return self._reads.key(ReadKind.FILE, str(self._root / file))

    def _keys_of_crates(self, crates: Iterable[Crate], *kinds: str) -> set[str]:
        files = {file for crate in crates for file in crate.files or ()}
        indexed = files & self._index.markers.keys()
        return {
            *(kind + file for file in indexed for kind in kinds),
            *map(self._key_of, files - indexed),
        }

    def _keys_of_suite(self, runnable: RunnableSuite) -> set[str]:
        suite = runnable.suite
        if suite.name.startswith("doc/") and DOCTESTS + suite.file in self._index.digests:
            return {DOCTESTS + suite.file, SIGNATURES}
        own = [crate for crate in self._crates if Path(self._root, suite.file) in crate.roots]
        keys = self._keys_of_crates(own or self._crates, DECLARATIONS, TEST_DECLARATIONS) - {""}
        return keys if own and runnable.executable else {*keys, ALL_BUT_BODIES}

    def trials(self, entries: Iterable[Entry]) -> Iterator[PastTrial | None]:
        """`None` for one of which too little is known."""
        for seen in entries:
            tests = tuple(filter(None, map(self._names.get, seen.tests)))
            keys = self._reads.of_trial(seen.evidence.usage.writes)
            is_known = len(tests) == len(seen.tests) and seen.suite in self._suites
            if keys is None or not (is_known and self._recording.is_complete):
                yield None
                continue
            ran = [found.start() for found in _RAN.finditer(seen.evidence.entered)]
            # A plain edit has no code that says which functions run.
            is_marked, listing = not seen.is_plain, self._index.listing_variables
            if listing and not (is_marked and listing.isdisjoint(ran)):
                keys |= {ALL_VARIABLES}
            for test in self._varying.keys() & tests if self._varying else ():
                self._varying[test].update(ran)
            keys |= self._compiled_into(runnable := self._suites[seen.suite])
            functions, keys = (
                array("H", ran).tobytes() if is_marked else None,
                self._equal.setdefault(keys, keys),
            )
            yield (
                trial := PastTrial(tests, functions, keys, self._listing(tests), *seen.summary())
            )
            if seen.is_full_pass and not tests[0].name and runnable.suite.cases:
                # This stays true of these tests when the suite gains another.
                parts = tuple(self._names[runnable.case(name)] for name in runnable.suite.cases)
                yield trial._replace(tests=parts, listing="")

    def of_build(self) -> PastTrial | None:
        """For a kill that the compiler or a build script has made."""
        keys = {ALL_BUT_BODIES, *self.keys_of_tests()}
        return PastTrial((), None, frozenset(keys)) if self._recording.is_complete else None

    def _listing(self, tests: Sequence[CaseId]) -> str:
        own = None if tests[0].name else self._suites[tests[0]]
        return digest_of(self._names[own.case(name)] for name in own.suite.cases) if own else ""

    def widened(self, trial: PastTrial) -> PastTrial:
        varying = self._varying.keys() & trial.tests if self._varying else ()
        if trial.functions is None or not varying:
            return trial
        ran = set(array("H", trial.functions)).union(*(self._varying[test] for test in varying))
        return trial._replace(functions=array("H", sorted(ran)).tobytes())

    def lasting(self, tests: Iterable[CaseId]) -> set[CaseId]:
        return {self._names.get(case, case) for case in tests}

    def _is_as_listed(self, trial: PastTrial) -> bool:
        return not trial.listing or (
            trial.tests[0] in self._suites and trial.listing == self._listing(trial.tests)
        )

    def repeatable(self, mutant: str, past: PastVerdict) -> list[tuple[PastTrial, Entry]]:
        """The stored trials that passed or ran away.

        While all the trials of a hang hold, each test that a limit stopped counts as having hung.
        """
        found, trials = [], () if past.verdict.outcome is Outcome.KILLED else past.trials
        usable = [t for t in trials if t.functions is not None and self._is_as_listed(t)]
        hangs = (t for t in usable if t.end not in ("", PASSED) and t.tests[0] in self._present)
        is_hang = past.intact and past.verdict.outcome in SETTLED_BY_TRIALS and any(hangs)
        for trial in sorted(usable, key=lambda trial: not trial.end):
            tests, shown = tuple(test for test in trial.tests if test in self._present), trial
            if is_hang and not trial.end and len(trial.tests) == 1 and trial.tests[0].name:
                shown = trial._replace(end=Stop.CPU, final=True)
            if shown.end and tests:
                seen = Entry.recalled(mutant, tuple(self._present[t] for t in tests), shown[4:])
                found.append((trial._replace(tests=tests), seen))
        return found

    def settled(
        self, past: PastVerdict, reaching: Sequence[CaseId], needed: Iterable[CaseId] | None
    ) -> Verdict | None:
        """A kill or a hang that still holds. A hang also needs every test to have been tried."""
        tried, verdict = {test for trial in past.trials for test in trial.tests}, past.verdict
        if verdict.outcome not in SETTLED_BY_TRIALS or not (past.intact and past.trials):
            return None
        if not tried <= self._present.keys():
            return None
        if verdict.outcome is not Outcome.KILLED:
            if needed is None or not all(
                t.functions is not None and self._is_as_listed(t) for t in past.trials
            ):
                return None
            is_whole = all(tried & {t, t.whole_suite} for t in self.lasting(needed))
            return evolve(verdict, covered_by=tuple(reaching)) if is_whole else None
        named = [self._present[test] for test in past.trials[0].tests if test.name]
        if not (killers := tuple(named) or verdict.killed_by) or {*killers} <= self._names.keys():
            return evolve(
                verdict, killed_by=killers, covered_by=tuple(dict.fromkeys((*reaching, *killers)))
            )
        return None
