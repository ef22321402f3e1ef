"""What the tests cost and reach with no mutant."""

from collections.abc import Mapping, Sequence

from attrs import Factory, evolve, frozen

from gamma_framework.ground.model.suite import CaseId
from gamma_framework.trials.requests import RunnableSuite


@frozen(eq=False)
class Case:
    """A test, or a whole suite if it has no name, and what it cost with no mutant."""

    id: CaseId
    runnable: RunnableSuite
    steps: int
    cpu: float
    wall: float
    memory: int
    """The peak of its whole suite, since sampling can miss a short test's own."""
    passed_alone: bool = True
    """Whether it was seen to pass, in a process of its own."""
    measured: bool = True
    stable_coverage: bool = True
    """Whether it reached the same code on every run."""
    marks: dict[int, int] = Factory(dict)
    """By site, what its probe saw, where that was the same on every run."""
    unmapped: bool = False
    """Whether it is a suite that ran only once, because mapping its tests would not pay."""
    exit_code: int = 0

    leaves_files: bool = False
    after: tuple["Case", ...] = ()
    """Whole suites that run first, and whose files it finds."""
    trace: bytes | None = None
    """From `traces.packed`, if it reached the same code on two traced runs."""
    sampled: bool = False
    """Whether its reach varies and was measured many times. Other mutants then skip it."""

    @property
    def names(self) -> tuple[str, ...] | None:
        """As `Request.names`."""
        return (self.id.name,) if self.id.name else None

    def parts(self) -> list["Case"]:
        """The tests of a whole suite, none of which can cost more than it does."""
        names = () if self.id.name else self.runnable.suite.cases
        return [
            evolve(self, id=self.runnable.case(n), passed_alone=False, unmapped=False, trace=None)
            for n in names
        ]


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
            Case(
                runnable.case(name),
                runnable,
                0,
                0.0,
                0.0,
                0,
                passed_alone=False,
                measured=False,
                stable_coverage=False,
            )
            for runnable in runnables
            for name in (runnable.suite.cases if runnable.suite.separate else ("",))
        )
        return cls(cases, {})
