"""Turns the trials of one build into what their verdicts rest on, and back."""

import functools
import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence

from attrs import evolve

from gamma_framework.ground.model.mutant import Mutant
from gamma_framework.ground.model.suite import CaseId
from gamma_framework.ground.model.verdict import Outcome, Verdict
from gamma_framework.judging.entry import Entry
from gamma_framework.rust.baseline.expansions import HARNESS
from gamma_framework.rust.plan.run_plan import RunPlan
from gamma_framework.rust.reuse.changes import KnownFunction
from gamma_framework.rust.reuse.source_index import IndexedFunction, SourceIndex
from gamma_framework.rust.reuse.still_valid import lasting_names
from gamma_framework.rust.reuse.stored import ANY_FUNCTION, PastTrial, PastVerdict

_RAN = re.compile(b"[^\0]")
SETTLED_BY_TRIALS = (Outcome.KILLED, Outcome.TIMEOUT, Outcome.OUTOFMEM)


def function_of(mutant: Mutant, index: SourceIndex) -> IndexedFunction | None:
    own = index.functions.get(mutant.file, [])
    at = bisect_right(own, mutant.span.start, key=lambda function: function.node.start)
    return own[at - 1] if at and own[at - 1].node.span.covers(mutant.span) else None


class BuildRecords:
    def __init__(
        self, plan: RunPlan, index: SourceIndex, known: Mapping[str, KnownFunction]
    ) -> None:
        baseline, activations = plan.tests.baseline, plan.guards.activations
        self._names = lasting_names(c.id for c in (*baseline.every_case(), *baseline.whole_suites))
        self._present = {lasting: case for case, lasting in self._names.items()}
        self._bits: dict[int, int] = {}
        self.reporting = rebuilt = 0
        sites: dict[int, int] = {}
        for mutant in plan.mutants:
            if (function := function_of(mutant, index)) is None:
                continue
            bit = 1 << known[function.key].bit
            if at := activations.get(mutant.id):
                self._bits[at.function] = sites[at.site] = bit
                is_own = not any(span.covers(mutant.span) for span in function.nested)
                self.reporting |= bit * (is_own and not mutant.in_proc_macro)
            # It may run during the build, where nothing is recorded.
            is_in_constants = at is not None and at.function in plan.guards.run_by_compiler
            rebuilt |= bit * bool(is_in_constants or not (at or mutant.id in plan.known.verdicts))
        self.reporting &= ~rebuilt
        self.function_count = max(self._bits, default=0) + 1
        # A test that does not run the same code each time may run whatever it once has.
        self._varying = dict.fromkeys((self._names[case.id] for case in baseline.unstable), 0)
        for site, cases in baseline.reach.items() if self._varying else ():
            for case in (case for case in cases if not case.stable_coverage):
                self._varying[self._names[case.id]] |= sites.get(site, 0)
        self._functions = functools.lru_cache(maxsize=64)(self._as_set)

    def _as_set(self, entered: bytes) -> int:
        return sum({self._bits.get(found.start(), 0) for found in _RAN.finditer(entered)})

    def trials(self, entries: Iterable[Entry]) -> Iterator[PastTrial | None]:
        """`None` for one of which too little is known."""
        for seen in entries:
            evidence, tests = seen.evidence, tuple(map(self._names.get, seen.tests))
            if not evidence.entered or None in tests:
                yield None
                continue
            in_compiler = seen.tests[0].suite.startswith(f"{HARNESS}/")
            ran = ANY_FUNCTION if in_compiler else self._functions(evidence.entered)
            known = tuple(filter(None, tests))
            for test in self._varying.keys() & known if self._varying else ():
                self._varying[test] |= ran
            yield PastTrial(known, ran, *seen.summary())

    def widened(self, trial: PastTrial) -> PastTrial:
        functions = trial.functions
        for test in self._varying.keys() & trial.tests if self._varying else ():
            functions |= self._varying[test]
        return trial._replace(functions=functions)

    def lasting(self, tests: Iterable[CaseId]) -> set[CaseId]:
        return {self._names.get(case, case) for case in tests}

    def repeatable(self, mutant: str, past: PastVerdict) -> list[tuple[PastTrial, Entry]]:
        """The stored trials that passed or ran away."""
        found = []
        for trial in () if past.verdict.outcome is Outcome.KILLED or past.rebuilt else past.trials:
            if trial.end and (tests := tuple(t for t in trial.tests if t in self._present)):
                seen = Entry.recalled(mutant, tuple(self._present[t] for t in tests), trial[2:])
                found.append((trial._replace(tests=tests), seen))
        return found

    def settled(
        self, past: PastVerdict, reaching: Sequence[CaseId], needed: Iterable[CaseId]
    ) -> Verdict | None:
        """A kill or a hang that still holds. A hang also needs every test to have been tried."""
        tried = {test for trial in past.trials for test in trial.tests}
        if past.rebuilt or past.verdict.outcome not in SETTLED_BY_TRIALS:
            return None
        if not (past.intact and tried and tried <= self._present.keys()):
            return None
        if past.verdict.outcome is not Outcome.KILLED:
            is_whole = all(tried & {t, t.whole_suite} for t in self.lasting(needed))
            return evolve(past.verdict, covered_by=tuple(reaching)) if is_whole else None
        first = past.trials[0].tests
        killers = (
            tuple(self._present[t] for t in first) if first[0].name else past.verdict.killed_by
        )
        covered_by = tuple(dict.fromkeys((*reaching, *killers)))
        return evolve(past.verdict, killed_by=killers, covered_by=covered_by)
