"""Turns what the tests did under a mutant into its verdict. Start at `decide`."""

from collections.abc import Sequence

from attrs import evolve, frozen

from gamma_framework.ground.model.suite import CaseId, Facts
from gamma_framework.ground.model.text import counted
from gamma_framework.ground.model.trial import Evidence, Stop
from gamma_framework.ground.model.verdict import Effects, Outcome, Verdict
from gamma_framework.ground.model.without_tests import UNGUARDABLE

UNCONFIRMED = Verdict(Outcome.PENDING, "a test could not be run to confirm its kill")
ONLY_AT_EXPANSION = Verdict(Outcome.NOTBUILT, "it runs only while a proc macro expands")
COPY_IS_VISIBLE = Verdict(
    Outcome.NOTBUILT, "a test can tell its copy of the function from the original"
)
_NEEDS_PLAIN_STACK = "the guards change how much stack it uses"

# A user, a supervisor or a host that is short of memory sends these. A shell adds 128.
_OUTSIDE_SIGNALS = {1: "SIGHUP", 2: "SIGINT", 9: "SIGKILL", 15: "SIGTERM"}
_PRECEDENCE = (
    *(Outcome.KILLED, Outcome.IGNORED, Outcome.UNVIABLE, Outcome.PENDING, Outcome.NOTBUILT),
    *(Outcome.OUTOFMEM, Outcome.TIMEOUT, Outcome.FLAKY, Outcome.SURVIVED, Outcome.UNCOVERED),
)
_HANGS: dict[Stop | None, str] = {Stop.STALL: "stalled", Stop.CYCLE: "is in an endless loop"}


@frozen
class Observation:
    """One trial of a mutant."""

    cases: tuple[CaseId, ...]
    evidence: Evidence
    facts: Facts
    final: bool = False
    """Whether it had the full limits. Exceeding the quick ones proves no hang."""
    beside_same_test: bool = False
    """Whether one of its tests also ran in another process at the time."""
    in_parallel: bool = False
    not_due_to_mutant: bool = False
    """Whether it fails or hangs with no mutant too."""
    provisional: bool = False
    """Whether it ran a whole suite only to find the tests that are worth running alone."""
    failing: tuple[CaseId, ...] = ()
    """The tests that it reported as failed."""
    for_shared_state: bool = False
    """Whether it ran a whole suite to see what one test leaves for another."""
    flaky: bool = False
    """Whether the tests that failed also fail, at times, with no mutant."""
    stack_matters: bool = False
    """Whether it might have ended otherwise with the stack frames of the plain edit."""
    fails_optimised: bool = False
    """Whether the same trial has also failed in the optimised build."""

    @property
    def outside_signal(self) -> str:
        """The name of the signal that ended it, if that usually comes from outside."""
        code = self.evidence.exit_code or 0
        return _OUTSIDE_SIGNALS.get(self.facts.signal or (-code if code < 0 else code - 128), "")

    @property
    def passed(self) -> bool:
        return self.evidence.stop is None and self.facts.ok and not self.outside_signal

    @property
    def failed(self) -> bool:
        return self.evidence.stop is None and not self.passed

    @property
    def overflowed(self) -> bool:
        return b"has overflowed its stack" in self.evidence.output

    @property
    def no_result(self) -> bool:
        """Whether Gamma, the host or somebody else kept the tests from giving a result."""
        return self.evidence.stop is Stop.FAULT or bool(self.outside_signal)

    @property
    def was_refused(self) -> bool:
        """Whether it was kept from changing a file or from connecting.

        It might then have ended otherwise by hand, however it ended here.
        """
        writes = self.evidence.usage.writes
        return bool(writes.refused or writes.refused_connections)

    @property
    def has_other_cause(self) -> bool:
        """Whether something other than the mutant can account for a bad end."""
        doubts = (
            self.not_due_to_mutant,
            self.flaky,
            self.stack_matters,
            self.was_refused,
            self.outside_signal,
        )
        return any(doubts)

    @property
    def killers(self) -> tuple[CaseId, ...]:
        return self.failing if self.for_shared_state and self.failing else self.cases

    @property
    def kills(self) -> bool:
        """A failure counts only if the mutated code ran, and nothing else can explain it.

        A failure among several tests in one process proves nothing, since the baseline never ran
        that set together. They run again one by one.
        """
        batched = len(self.cases) > 1 or self.provisional
        return self.failed and self.evidence.activated and not (batched or self.has_other_cause)

    @property
    def exceeds_a_limit(self) -> bool:
        stop = self.evidence.stop
        stopped = stop is Stop.CYCLE or (self.final and stop not in (None, Stop.FAULT))
        return stopped and self.evidence.activated and not self.has_other_cause


@frozen
class ProbeFindings:
    """What the probe at a mutant's site saw of the tests that reach it."""

    differed_in: tuple[CaseId, ...] = ()
    missing_input: str = ""
    """The input that no test supplies, if the probe saw every test and the value never differed."""
    skipped_a_test: bool = False
    """Whether any was not run, because the mutant could not change what it does."""
    always_reached: bool = False
    """Whether any that was run had reached the site on every run."""


def decide(
    covered_by: tuple[CaseId, ...],
    observations: Sequence[Observation],
    probe: ProbeFindings | None = None,
) -> Verdict:
    """`killed` if any trial kills. `covered_by` are the tests that reach it in the baseline."""
    probe = probe or ProbeFindings()
    singles = (s for s in observations if s.evidence.activated and len(s.cases) == 1)
    reaching = (case for s in singles if s.kills or not s.for_shared_state for case in s.killers)
    covered_by = tuple(dict.fromkeys((*covered_by, *reaching)))
    for seen in observations:
        if seen.kills:
            return Verdict(Outcome.KILLED, killed_by=seen.killers, covered_by=covered_by)
    outcome, reason = _outcome_if_not_killed(len(covered_by), observations, probe)
    if outcome is not Outcome.SURVIVED:
        return Verdict(outcome, reason, covered_by=covered_by)
    if probe.missing_input:
        return Verdict(
            outcome, f"its value never differed: {probe.missing_input}", (), covered_by, False
        )
    if probe.differed_in:
        reason = f"its value differed, and {_some(probe.differed_in)} did not notice"
        return Verdict(outcome, reason, (), covered_by, True)
    return Verdict(outcome, f"{_some(covered_by)} ran it, and did not notice", (), covered_by)


def decide_rebuilt(observations: Sequence[Observation]) -> Verdict:
    """For a plain edit, which has no guard to show whether a test reached it."""
    if all(seen.passed and not seen.was_refused for seen in observations):
        return Verdict(Outcome.SURVIVED, "every test passes with this edit")
    return evolve(decide((), observations), covered_by=())


def stops_compiling(test: CaseId) -> Verdict:
    """For an edit under which a doctest no longer compiles, which `cargo test` calls a failure."""
    return Verdict(Outcome.KILLED, killed_by=(test,))


def fails_now_and_then(test: CaseId) -> Verdict:
    return Verdict(Outcome.FLAKY, f"`{test.name or test.suite}` fails on it only now and then")


def for_proc_macro(verdict: Verdict) -> Verdict:
    """Code of a proc macro that no test reaches may still run in the compiler."""
    return ONLY_AT_EXPANSION if verdict.outcome is Outcome.UNCOVERED else verdict


def needs_rebuild(verdict: Verdict) -> bool:
    """Whether only a build of the plain edit can judge the mutant."""
    reasons = (UNGUARDABLE.reason, COPY_IS_VISIBLE.reason, _NEEDS_PLAIN_STACK)
    return verdict.outcome is Outcome.NOTBUILT and verdict.reason in reasons


def may_yet_be_killed(verdict: Verdict) -> bool:
    """Whether other tests could change it."""
    return verdict.outcome.undetected or verdict.outcome in (Outcome.FLAKY, Outcome.PENDING)


def combine(earlier: Verdict, later: Verdict) -> Verdict:
    """Of one mutant under two sets of tests: the verdict that all of them together give."""
    if later == ONLY_AT_EXPANSION:
        # It says only that the later tests do not reach the mutant.
        return earlier
    ranks = {outcome: rank for rank, outcome in enumerate(_PRECEDENCE)}
    chosen = min(earlier, later, key=lambda v: (ranks[v.outcome], v.infected is False))
    if earlier.covered_by and later.covered_by:
        chosen = evolve(chosen, effects=joined_effects(earlier.effects, later.effects))
    return evolve(chosen, covered_by=tuple(dict.fromkeys(earlier.covered_by + later.covered_by)))


def joined_effects(a: Effects, b: Effects) -> Effects:
    def either(x: bool | None, y: bool | None) -> bool | None:
        return x or y or (False if x is y is False else None)

    def both(x: str, y: str) -> str:
        return x if x == y else ""

    return Effects(
        either(a.value, b.value),
        either(a.condition, b.condition),
        either(a.path, b.path),
        either(a.result, b.result),
        a.expression or b.expression,
        both(a.only_value, b.only_value),
        both(a.only_result, b.only_result),
    )


def _some(cases: Sequence[CaseId]) -> str:
    tests = sorted((case for case in cases if case.name), key=lambda case: (len(case.name), case))
    if not tests:
        return f"the suite `{min(cases).suite}`" if cases else "a test"
    names = [f"`{case.name}`" for case in tests[:2]]
    if len(tests) > 2:
        return f"{', '.join(names)} and {counted(len(tests) - 2, 'other test')}"
    return " and ".join(names)


def _abnormal_end(observations: Sequence[Observation]) -> tuple[Outcome, str] | None:
    """For a mutant that nothing killed, and whose tests did not simply pass."""
    for seen in observations:
        if seen.evidence.stop is Stop.FAULT:
            return Outcome.PENDING, f"a test could not be run: {seen.evidence.fault}"
    if refused := [seen for seen in observations if seen.was_refused]:
        return Outcome.PENDING, _refusal(min(refused, key=lambda seen: len(seen.cases)))
    if any(seen.stack_matters for seen in observations):
        return Outcome.NOTBUILT, _NEEDS_PLAIN_STACK
    runaways = [seen for seen in observations if seen.exceeds_a_limit]
    for seen in runaways:
        if seen.evidence.stop is Stop.MEMORY:
            return Outcome.OUTOFMEM, f"{_name(seen)} exceeded its memory ceiling"
        if seen.evidence.stop is Stop.LEAK:
            return Outcome.OUTOFMEM, f"{_name(seen)} did not end, and its memory kept growing"
    if runaways:
        how = _HANGS.get(runaways[0].evidence.stop, "did not end")
        return Outcome.TIMEOUT, f"{_name(runaways[0])} {how}"
    for seen in observations:
        if seen.flaky:
            return Outcome.FLAKY, f"{_name(seen)} failed, as it also does with no mutant"
        if seen.outside_signal and len(seen.cases) == 1:
            return Outcome.FLAKY, f"{seen.outside_signal} ended {_name(seen)} on every try"
    return None


def _refusal(seen: Observation) -> str:
    writes, who = seen.evidence.usage.writes, _name(seen) if len(seen.cases) == 1 else "a test"
    if not writes.refused:
        return f"{who} was kept from connecting beyond loopback, which it does only with a mutant"
    if set(writes.refused) <= set(writes.unwatched):
        return f"{who} starts a program that cannot be watched, which needs `--allow-unprotected`"
    return f"{who} was kept from writing outside the scratch space"


def _outcome_if_not_killed(
    tests: int, observations: Sequence[Observation], probe: ProbeFindings
) -> tuple[Outcome, str]:
    if found := _abnormal_end(observations):
        return found
    if any(seen.evidence.activated for seen in observations) or (
        probe.skipped_a_test and not probe.differed_in
    ):
        return Outcome.SURVIVED, ""
    if not tests:
        return Outcome.UNCOVERED, "no test reaches this code"
    for seen in observations:
        if seen.failed or (seen.final and seen.evidence.stop):
            return Outcome.FLAKY, f"{_name(seen)} failed before it reached the mutant"
    if not any(seen.evidence.steps for seen in observations):
        return Outcome.PENDING, "the guard runtime did not start, so the mutant never ran"
    if probe.always_reached:
        return (
            Outcome.PENDING,
            "its guard never ran, though these tests always reached it with no mutant",
        )
    return Outcome.UNCOVERED, "tests reach this code only on some runs"


def _name(seen: Observation) -> str:
    case = seen.cases[0]
    return f"`{case.name or case.suite}`"
