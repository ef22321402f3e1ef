"""The tests that judge, and what can be asked of them."""

from collections.abc import Generator
from enum import IntEnum
from typing import TypeVar

from attrs import evolve, frozen

from gamma_framework.api import Harness
from gamma_framework.judge.verdict import Observation
from gamma_framework.model.suite import CaseId, Suite
from gamma_framework.model.trial import Activation, Evidence, Expected, Limits, Stop, Trial

T = TypeVar("T")


@frozen(eq=False)
class Group:
    """A suite with the harness that runs it."""

    suite: Suite
    harness: Harness
    harness_name: str
    outward: bool = False
    """Whether its tests seem to use files, ports or programs, as any other test may too."""

    def case(self, name: str) -> CaseId:
        return CaseId(self.suite.package, self.suite.name, name)


class Company(IntEnum):
    """What may run beside a trial."""

    ANY = 0
    OTHERS = 1
    """Anything but a copy of one of its own tests."""
    NONE = 2


@frozen
class Request:
    group: Group
    names: tuple[str, ...] | None
    """`None` runs the suite whole."""
    limits: Limits
    final: bool = False
    activation: Activation | None = None
    census: int = 0
    company: Company = Company.ANY
    paired: bool = False
    """Whether it waits until the next request can start with it."""
    carries_on: bool = False
    expected: Expected | None = None

    def trial(self, serial: bool) -> Trial:
        launch = self.group.harness.launch(self.group.suite, self.names, serial)
        return Trial(
            launch, self.limits, self.activation, self.census, self.carries_on, self.expected
        )

    def observe(
        self, evidence: Evidence, beside_copy: bool = False, in_company: bool = False
    ) -> Observation:
        group, output = self.group, evidence.output.decode(errors="replace")
        facts = group.harness.read(group.suite, self.names, evidence.exit_code, output)
        if evidence.stop is None and facts.fault:
            evidence = evolve(evidence, stop=Stop.FAULT, fault=facts.fault)
        elif evidence.stop is None and facts.timed_out:
            evidence = evolve(evidence, stop=Stop.WALL)
        cases = tuple(map(group.case, self.names or ("",)))
        return Observation(cases, evidence, facts, self.final, beside_copy, in_company)


Inquiry = Generator[Request, Observation, T]
"""Asks for one trial after another, each in the light of the last, and returns what it learnt."""
