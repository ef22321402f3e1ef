"""What a task may ask of the scheduler: a trial, a build, a control, or a later turn."""

from collections.abc import Generator
from typing import Any, TypeVar

from attrs import evolve, frozen

from gamma_framework.api import RetryingHarness
from gamma_framework.ground.model.suite import CaseId
from gamma_framework.ground.model.trial import Activation, Expected, Limits, Need, Purpose, Trial
from gamma_framework.judging.cases import Case, RunnableSuite
from gamma_framework.judging.conditions import Conditions, Fidelity
from gamma_framework.judging.process.environment import with_smaller_stack

T = TypeVar("T")

EVERY_HARNESS = "*"


@frozen
class Request:
    """One trial. The answer is its `Entry`."""

    runnable: RunnableSuite
    tests: tuple[CaseId, ...]
    """One with no name runs the suite whole."""
    limits: Limits
    conditions: Conditions = Conditions()
    purpose: Purpose = Purpose.BASELINE
    mutant: str = ""
    activation: Activation | None = None
    expected: Expected | None = None
    leads: bool = False
    """Whether the task's next trial follows at once. It then finds this one's files."""
    paired: bool = False
    """Whether it waits until the next request can start with it."""
    coverage_sites: int = 0
    traced: range = range(0)
    function_count: int = 0

    @property
    def names(self) -> tuple[str, ...] | None:
        return tuple(test.name for test in self.tests) if self.tests[0].name else None

    def trial(self, serial: bool, needs: Need, carries_on: bool) -> Trial:
        runnable, harness = self.runnable, self.runnable.harness
        launch = harness.launch
        if self.conditions.retries and isinstance(harness, RetryingHarness):
            launch = harness.launch_with_retries
        command = launch(runnable.suite, self.names, serial)
        if runnable.optimised:
            own = runnable.executable
            argv = tuple(runnable.optimised if word == own else word for word in command.argv)
            command = with_smaller_stack(evolve(command, argv=argv))
        return Trial(
            command,
            self.limits,
            self.activation,
            self.coverage_sites,
            carries_on,
            self.expected,
            self.conditions.needs | needs,
            self.purpose,
            self.leads and not self.conditions.is_reset,
            self.traced,
            self.function_count,
            statics=runnable.statics,
        )


@frozen
class BuildRequest:
    """The answer is an `Offer`, or a `Verdict` if the build has settled one."""

    fidelity: Fidelity
    mutant: str = ""
    """Empty for the unedited code, and for a build that holds every mutant."""
    harness: str = ""
    """Whose suites are wanted now. `EVERY_HARNESS` is a mutant's last request."""


@frozen
class ControlRequest:
    """Waits for a test to pass. Many mutants share these runs. The answer says if they ran."""

    case: Case
    """What to run, which is `test` unless earlier suites are a part of it."""
    test: CaseId
    build: Fidelity
    since: int
    """One pass must have begun after this tick of the ledger's clock."""
    total: int = 0
    """How many passes with no mutant the test must have in all."""


class Postponement:
    """Lets every task that has not begun go first."""


Task = Generator[Request | BuildRequest | ControlRequest | Postponement, Any, T]
"""A generator that asks for one thing at a time, and is sent each answer."""
