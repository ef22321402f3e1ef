"""A suite that can be run, and a request to run some of its tests."""

from collections.abc import Generator
from enum import IntEnum
from typing import TypeVar

from attrs import evolve, frozen

from gamma_framework.api import Harness, RetryingHarness
from gamma_framework.decide.from_tests import Observation
from gamma_framework.ground.model.suite import CaseId, Suite
from gamma_framework.ground.model.trial import (
    Activation,
    Evidence,
    Expected,
    Limits,
    Need,
    Purpose,
    Stop,
    Trial,
)
from gamma_framework.judging.process.environment import with_smaller_stack

T = TypeVar("T")


@frozen(eq=False)
class RunnableSuite:
    """A suite with the harness that runs it."""

    suite: Suite
    harness: Harness
    harness_name: str
    uses_io: bool = False
    """Whether its tests seem to use files, ports or programs, as any other test may too."""
    shares_state: bool = False
    """Whether its tests seem to share statics or the environment when they run in one process."""
    shrinks: bool = False
    """Whether it seems to have property tests, which go on for long after they have failed."""
    executable: str = ""
    """The test executable, if it has just one."""
    has_dependencies: bool = False
    """Whether its package has any, which may keep state that its own source does not show."""
    statics: tuple[tuple[int, int], ...] | None = None
    """As `Trial.statics`."""

    def case(self, name: str) -> CaseId:
        return CaseId(self.suite.package, self.suite.name, name)


class Concurrency(IntEnum):
    """What may run beside a trial."""

    ANY = 0
    OTHERS = 1
    """Anything but a copy of one of its own tests."""
    NONE = 2


@frozen
class Request:
    runnable: RunnableSuite
    names: tuple[str, ...] | None
    """`None` runs the suite whole."""
    limits: Limits
    final: bool = False
    activation: Activation | None = None
    coverage_sites: int = 0
    concurrency: Concurrency = Concurrency.ANY
    paired: bool = False
    """Whether it waits until the next request can start with it."""
    carries_on: bool = False
    expected: Expected | None = None
    needs: Need = Need.NOTHING
    """Beside what its tests are known to need."""
    purpose: Purpose = Purpose.BASELINE
    follows: bool = False
    """Whether it runs straight after its sequence's last request. Both must run alone."""
    after: tuple["Request", ...] = ()
    """These run first, alone, and it finds the files that they leave."""
    prepares: bool = False
    retries: bool = False
    """Whether the harness may retry a failed test, as the project asks."""
    doubted_kill: Observation | None = None
    """The kill that it repeats. If the test is trusted by then, this is returned with no run."""
    traced: range = range(0)
    function_count: int = 0
    optimised: str = ""
    """An optimised executable to run in place of the suite's own."""

    def trial(self, serial: bool, needs: Need) -> Trial:
        harness, launch = self.runnable.harness, self.runnable.harness.launch
        if self.retries and isinstance(harness, RetryingHarness):
            launch = harness.launch_with_retries
        command = launch(self.runnable.suite, self.names, serial)
        if self.optimised:
            own = self.runnable.executable
            argv = tuple(self.optimised if word == own else word for word in command.argv)
            command = with_smaller_stack(evolve(command, argv=argv))
        return Trial(
            command,
            self.limits,
            self.activation,
            self.coverage_sites,
            self.carries_on,
            self.expected,
            self.needs | needs,
            self.purpose,
            self.prepares,
            self.traced,
            # What the trials before it ran is not recorded.
            0 if self.after else self.function_count,
        )

    def observe(
        self, evidence: Evidence, beside_same_test: bool = False, in_parallel: bool = False
    ) -> Observation:
        runnable, output = self.runnable, evidence.output.decode(errors="replace")
        facts = runnable.harness.read(runnable.suite, self.names, evidence.exit_code, output)
        if evidence.stop is None and facts.fault:
            evidence = evolve(evidence, stop=Stop.FAULT, fault=facts.fault)
        elif evidence.stop is None and facts.timed_out:
            evidence = evolve(evidence, stop=Stop.WALL)
        cases = tuple(map(runnable.case, self.names or ("",)))
        failing = tuple(
            runnable.case(name) for name in facts.failed if name in runnable.suite.cases
        )
        seen = Observation(cases, evidence, facts, self.final, beside_same_test, in_parallel)
        if self.activation is None and self.purpose is Purpose.MUTANT:
            # A plain edit has no guard to say that it ran.
            seen = evolve(seen, evidence=evolve(evidence, activated=True))
        return evolve(seen, failing=failing) if failing else seen


TrialSequence = Generator[Request, Observation, T]
"""A generator that yields one request at a time, and is sent the result of each."""
