"""Which tests can leave something for the next, in a process or on the disk."""

from collections.abc import Iterator, Sequence

from attrs import evolve

from gamma_framework.ground.model.suite import CaseId
from gamma_framework.judging.cases import Baseline, Case, RunnableSuite
from gamma_framework.judging.entry import Entry


class SuiteState:
    def __init__(self, baseline: Baseline, runnables: Sequence[RunnableSuite]) -> None:
        """`runnables` are in the order in which Cargo runs them."""
        self.cases = {case.id: case for case in (*baseline.cases, *baseline.whole_suites)}
        self.wholes = {own.id: self.cases[own.id] for own in runnables if own.id in self.cases}
        self._earlier: dict[CaseId, tuple[Case, ...]] = {}
        self.with_state = {case.runnable.id for case in baseline.cases if case.left_state}
        for runnable in (whole.runnable for whole in self.wholes.values()):
            leaving: dict[tuple[str, ...], Case] = {}
            for case in filter(None, map(self.cases.get, map(runnable.case, runnable.suite.cases))):
                self._earlier[case.id] = tuple(leaving.values())
                if case.left_state:
                    leaving.setdefault(case.left_state, case)

    def earlier_tests(self, case: Case) -> tuple[Case, ...] | None:
        """The first test to leave each kind of state, of those that run before `case`.

        It is `None` if the tests of its suite were not measured one by one.
        """
        return self._earlier.get(case.id) if case.runnable.id in self.wholes else ()

    def to_run_whole(self, entries: Sequence[Entry]) -> Iterator[Case]:
        """For a mutant whose tests have all passed: the suites that might fail all the same."""
        ran = [seen for seen in entries if seen.evidence.activated]
        suites = list(self.wholes.values())
        for number, whole in enumerate(suites if ran else ()):
            own = [seen for seen in ran if seen.suite == whole.id]
            has_state = whole.id in self.with_state or any(s.evidence.left_state for s in own)
            is_new = own and not any(seen.passed and seen.tests == (whole.id,) for seen in own)
            if has_state and is_new and len(whole.runnable.suite.cases) > 1:
                yield whole
            if not (leaving := [seen for seen in own if seen.evidence.left_files]):
                continue
            are_new_files = not all(map(self._usually_leaves_files, leaving))
            later = [
                evolve(suite, after=tuple(suites[:at]), unmapped=False)
                for at, suite in enumerate(suites)
                if at > number and suite.id.package == whole.id.package
                if are_new_files or suite.after
            ]
            yield from later[-1:]

    def in_place_of(self, whole: Case, entries: Sequence[Entry]) -> list[Case]:
        """A few tests whose passing together shows that the suite passes, if there are such.

        A mutant that runs only in other programs leaves no state in the suite's own process. So if
        most tests have passed together, the rest need only the tests that always leave some.
        """
        own = [seen for seen in entries if seen.suite == whole.id and seen.evidence.activated]
        if whole.after or not all(seen.evidence.activated_only_in_children for seen in own):
            return []
        passed = [set(seen.tests) for seen in own if seen.is_full_pass]
        together = max([set[CaseId](), *passed], key=len)
        cases = [self.cases.get(part.id) for part in whole.parts()]
        rest = [case for case in cases if not case or case.id not in together]
        if not all(case and not case.left_state for case in rest):
            return []
        few = [case for case in cases if case and (case.left_state or case.id not in together)]
        return few if 2 * len(few) <= len(cases) else []

    def _usually_leaves_files(self, seen: Entry) -> bool:
        return any(self.cases[test].leaves_files for test in seen.tests if test in self.cases)
