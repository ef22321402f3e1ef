"""The one function that turns what was observed of a mutant into its verdict."""

from collections.abc import Sequence

from attrs import frozen

from gamma_framework.model.suite import CaseId, Facts
from gamma_framework.model.text import brief, counted
from gamma_framework.model.trial import Evidence, Stop
from gamma_framework.model.verdict import Outcome, Verdict

_KILLED = -9


@frozen
class Observation:
    """One trial of a mutant."""

    cases: tuple[CaseId, ...]
    evidence: Evidence
    facts: Facts
    final: bool = False
    """Whether it had the full limits. Passing the quick ones is only a suspicion."""

    @property
    def failed(self) -> bool:
        return self.evidence.stop is None and not self.facts.ok

    @property
    def kills(self) -> bool:
        """A failure counts only if the mutated code ran, and nothing else can explain it.

        The baseline never ran this batch as a batch, and a host that is short of memory
        sends SIGKILL to whom it likes. Both are tried again.
        """
        doubtful = len(self.cases) > 1 or (self.evidence.exit_code == _KILLED and not self.final)
        return self.failed and self.evidence.activated and not doubtful


def decide(covered_by: tuple[CaseId, ...], observations: Sequence[Observation]) -> Verdict:
    if not covered_by:
        return Verdict(Outcome.UNCOVERED, "no test reaches this code")
    for seen in observations:
        if seen.kills:
            return Verdict(Outcome.KILLED, killed_by=seen.cases, covered_by=covered_by)
    outcome, reason = _undetected(len(covered_by), observations)
    return Verdict(outcome, reason, covered_by=covered_by)


def _undetected(tests: int, observations: Sequence[Observation]) -> tuple[Outcome, str]:
    for seen in observations:
        if seen.evidence.stop is Stop.FAULT:
            cause = brief(seen.evidence.output.decode(errors="replace").partition(": '")[0], 120)
            return Outcome.PENDING, f"a test could not be run: {cause}"
    stopped = [seen for seen in observations if seen.final and seen.evidence.stop]
    for seen in stopped:
        if seen.evidence.activated and seen.evidence.stop is Stop.MEMORY:
            return Outcome.OUTOFMEM, f"{_name(seen)} passed its memory ceiling"
    for seen in stopped:
        if seen.evidence.activated:
            return Outcome.TIMEOUT, f"{_name(seen)} did not end"
    if any(seen.evidence.activated for seen in observations):
        return Outcome.SURVIVED, f"{counted(tests, 'test')} ran it, and none noticed"
    if not any(seen.evidence.steps for seen in observations):
        return Outcome.PENDING, "the guard runtime did not start, so the mutant never ran"
    for seen in observations:
        if seen.failed or (seen.final and seen.evidence.stop):
            return Outcome.FLAKY, f"{_name(seen)} failed before it reached the mutant"
    return Outcome.UNCOVERED, "tests reach this code only on some runs"


def _name(seen: Observation) -> str:
    case = seen.cases[0]
    return f"`{case.name or case.suite}`"
