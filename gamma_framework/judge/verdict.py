"""The one function that turns what was observed of a mutant into its verdict."""

from collections.abc import Sequence

from attrs import frozen

from gamma_framework.model.suite import CaseId, Facts
from gamma_framework.model.text import counted
from gamma_framework.model.trial import Evidence, Stop
from gamma_framework.model.verdict import Outcome, Verdict

_KILLED = -9
_HANGS: dict[Stop | None, str] = {Stop.STALL: "stalled", Stop.CYCLE: "is in an endless loop"}


@frozen
class Observation:
    """One trial of a mutant."""

    cases: tuple[CaseId, ...]
    evidence: Evidence
    facts: Facts
    final: bool = False
    """Whether it had the full limits. Passing the quick ones is only a suspicion."""
    beside_copy: bool = False
    """Whether one of its tests also ran in another process at the time."""
    in_company: bool = False
    excused: bool = False
    """Whether it goes as badly with no mutant."""
    provisional: bool = False
    """Whether it ran a whole suite only to find the tests that are worth running alone."""

    @property
    def passed(self) -> bool:
        return self.evidence.stop is None and self.facts.ok

    @property
    def failed(self) -> bool:
        return self.evidence.stop is None and not self.facts.ok

    @property
    def kills(self) -> bool:
        """A failure counts only if the mutated code ran, and nothing else can explain it.

        The baseline never ran this batch as a batch, and a host that is short of memory
        sends SIGKILL to whom it likes. Both are tried again.
        """
        batched = len(self.cases) > 1 or self.provisional
        doubtful = batched or (self.evidence.exit_code == _KILLED and not self.final)
        return self.failed and self.evidence.activated and not (doubtful or self.excused)

    @property
    def runs_away(self) -> bool:
        stop = self.evidence.stop
        stopped = stop is Stop.CYCLE or (self.final and stop not in (None, Stop.FAULT))
        return stopped and self.evidence.activated and not self.excused


@frozen
class Infection:
    """What the probe at a mutant's site saw of the tests that reach it."""

    infecting: tuple[CaseId, ...] = ()
    lacking: str = ""
    """What none of them does, if none infects it and the probe saw them all."""
    spared: bool = False
    """Whether any was not run, because the mutant could not change what it does."""
    dependable: bool = False
    """Whether any that was run had reached the site on every run."""


def decide(
    covered_by: tuple[CaseId, ...],
    observations: Sequence[Observation],
    infection: Infection | None = None,
) -> Verdict:
    """`covered_by` are the tests that reached the site with no mutant."""
    infection = infection or Infection()
    singles = (s.cases[0] for s in observations if s.evidence.activated and len(s.cases) == 1)
    covered_by = tuple(dict.fromkeys((*covered_by, *singles)))
    for seen in observations:
        if seen.kills:
            return Verdict(Outcome.KILLED, killed_by=seen.cases, covered_by=covered_by)
    outcome, reason = _undetected(len(covered_by), observations, infection)
    if outcome is not Outcome.SURVIVED:
        return Verdict(outcome, reason, covered_by=covered_by)
    if infection.lacking:
        return Verdict(
            outcome, f"its value never differed: {infection.lacking}", (), covered_by, False
        )
    if infection.infecting:
        reason = f"its value differed, and {_some(infection.infecting)} did not notice"
        return Verdict(outcome, reason, (), covered_by, True)
    return Verdict(outcome, f"{_some(covered_by)} ran it, and did not notice", (), covered_by)


def _some(cases: Sequence[CaseId]) -> str:
    tests = sorted((case for case in cases if case.name), key=lambda case: (len(case.name), case))
    if not tests:
        return f"the suite `{min(cases).suite}`" if cases else "a test"
    names = [f"`{case.name}`" for case in tests[:2]]
    if len(tests) > 2:
        return f"{', '.join(names)} and {counted(len(tests) - 2, 'other test')}"
    return " and ".join(names)


def _undetected(
    tests: int, observations: Sequence[Observation], infection: Infection
) -> tuple[Outcome, str]:
    for seen in observations:
        if seen.evidence.stop is Stop.FAULT:
            return Outcome.PENDING, f"a test could not be run: {seen.evidence.fault}"
    runaways = [seen for seen in observations if seen.runs_away]
    for seen in runaways:
        if seen.evidence.stop is Stop.MEMORY:
            return Outcome.OUTOFMEM, f"{_name(seen)} passed its memory ceiling"
        if seen.evidence.stop is Stop.LEAK:
            return Outcome.OUTOFMEM, f"{_name(seen)} did not end, and its memory kept growing"
    if runaways:
        how = _HANGS.get(runaways[0].evidence.stop, "did not end")
        return Outcome.TIMEOUT, f"{_name(runaways[0])} {how}"
    if any(seen.evidence.activated for seen in observations) or (
        infection.spared and not infection.infecting
    ):
        return Outcome.SURVIVED, ""
    if not tests:
        return Outcome.UNCOVERED, "no test reaches this code"
    if not any(seen.evidence.steps for seen in observations):
        return Outcome.PENDING, "the guard runtime did not start, so the mutant never ran"
    for seen in observations:
        if seen.failed or (seen.final and seen.evidence.stop):
            return Outcome.FLAKY, f"{_name(seen)} failed before it reached the mutant"
    if infection.dependable:
        return (
            Outcome.PENDING,
            "its guard never ran, though these tests reach it on every other run",
        )
    return Outcome.UNCOVERED, "tests reach this code only on some runs"


def _name(seen: Observation) -> str:
    case = seen.cases[0]
    return f"`{case.name or case.suite}`"
