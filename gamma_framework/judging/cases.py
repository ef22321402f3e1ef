"""The suites of a build, and what their tests cost, reach and leave behind with no mutant."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Protocol

from attrs import Factory, evolve, field, frozen

from gamma_framework.api import Harness
from gamma_framework.ground.model.suite import CaseId, Suite
from gamma_framework.ground.model.trial import UNKNOWN_STATE


class WatchedTree(Protocol):
    @property
    def roots(self) -> Sequence[Path]:
        """The first is the copy of the workspace."""

    def is_clean(self) -> bool: ...
    def restore(self) -> bool: ...


@frozen(eq=False)
class RunnableSuite:
    """A suite with the harness that runs it."""

    suite: Suite
    harness: Harness
    harness_name: str
    executable: str = ""
    """The test executable, if it has just one."""
    shrinks: bool = False
    """Whether its package depends on a crate whose tests go on for long after they have failed."""
    statics: tuple[tuple[int, int], ...] | None = None
    """As `Trial.statics`."""
    optimised: str = ""
    """An optimised executable that runs in place of `executable`."""
    tree: WatchedTree | None = None
    """The workspace in which it runs, if that is not the scheduler's usual one."""
    id: CaseId = field(init=False, default=Factory(lambda own: own.case(""), takes_self=True))

    def case(self, name: str) -> CaseId:
        return CaseId(self.suite.package, self.suite.name, name)


@frozen(eq=False)
class Case:
    """A test, or a whole suite if it has no name, and what it cost with no mutant."""

    id: CaseId
    runnable: RunnableSuite
    steps: int = 0
    cpu: float = 0.0
    wall: float = 0.0
    memory: int = 0
    """The peak of its whole suite, since sampling can miss a short test's own."""
    passed_alone: bool = True
    """Whether it was seen to pass, in a process of its own."""
    measured: bool = True
    stable_coverage: bool = True
    """Whether it reached the same code on every run."""
    marks: dict[int, int] = Factory(dict)
    """By site, what its probe saw. Empty if that varies, unless the test is `sampled`."""
    unmapped: bool = False
    """Whether it is a suite that ran only whole, because mapping its tests would not pay."""
    exit_code: int = 0
    runs_programs: bool = True
    """False if no code with guards ran in a child of its process."""
    leaves_files: bool = False
    left_state: tuple[str, ...] = (UNKNOWN_STATE,)
    """What `Evidence.left_state` had on every run. No other test can know a name that varies."""
    after: tuple["Case", ...] = ()
    """Whole suites that run first, and whose files it finds."""
    trace: bytes | None = None
    """From `traces.packed`, if it reached the same code on two traced runs."""
    sampled: bool = False
    """Whether it does not do the same on each run, and was measured many times. Mutants that
    it never reached, or never gave another value, then skip it."""

    @property
    def is_one_test(self) -> bool:
        """A suite that lists no tests counts as one."""
        return bool(self.id.name) or not self.runnable.suite.cases

    def parts(self) -> list["Case"]:
        """The tests of a whole suite, none of which can cost more than it does."""
        names = () if self.id.name else self.runnable.suite.cases
        part = evolve(self, passed_alone=False, unmapped=False, trace=None)
        return [evolve(part, id=self.runnable.case(name)) for name in names]


@frozen
class Baseline:
    cases: tuple[Case, ...]
    reach: Mapping[int, Sequence[Case]]
    """For each site, the cases that were seen to run it."""
    whole_suites: tuple[Case, ...] = ()
    """The suites that are not in `cases` whole."""

    @property
    def unstable(self) -> list[Case]:
        """The cases that did not reach the same sites on every run."""
        return [case for case in self.cases if not case.stable_coverage]

    def every_case(self) -> list[Case]:
        """With the parts of whole suites, each of which can come to be named as a killer."""
        known = {case.id for case in self.cases}
        parts = (part for case in self.cases for part in case.parts() if part.id not in known)
        return [*self.cases, *parts]

    @classmethod
    def unmeasured(cls, runnables: Sequence[RunnableSuite]) -> "Baseline":
        cases = tuple(
            Case(own.case(name), own, passed_alone=False, measured=False, stable_coverage=False)
            for own in runnables
            for name in (own.suite.cases if own.suite.separate else ("",))
        )
        return cls(cases, {})
