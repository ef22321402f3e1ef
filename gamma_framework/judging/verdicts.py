"""Names the outcome that a mutant's answers add up to, and words its reason."""

from collections.abc import Sequence

from attrs import evolve

from gamma_framework.ground.model.suite import CaseId
from gamma_framework.ground.model.text import counted
from gamma_framework.ground.model.trial import Stop
from gamma_framework.ground.model.verdict import Outcome, Verdict
from gamma_framework.judging.effects import joined_effects
from gamma_framework.judging.entry import OUT_OF_MEMORY, Entry
from gamma_framework.judging.judge import Answer
from gamma_framework.judging.mutant_plan import ProbeFindings

_Answers = Sequence[tuple[Answer, Entry]]
_PRECEDENCE = (
    *(Outcome.KILLED, Outcome.IGNORED, Outcome.UNVIABLE, Outcome.PENDING, Outcome.NOTBUILT),
    *(Outcome.OUTOFMEM, Outcome.TIMEOUT, Outcome.FLAKY, Outcome.SURVIVED, Outcome.UNCOVERED),
)
_RUNAWAYS: dict[Stop | None, str] = {
    Stop.MEMORY: "exceeded its memory ceiling",
    Stop.LEAK: "did not end, and its memory kept growing",
    Stop.STALL: "stalled",
    Stop.CYCLE: "is in an endless loop",
}


def of_guard(
    answers: _Answers,
    killers: tuple[CaseId, ...],
    covered_by: tuple[CaseId, ...],
    probe: ProbeFindings,
) -> Verdict | None:
    """`None` if only a plain edit can tell."""
    if killers:
        return Verdict(Outcome.KILLED, killed_by=killers, covered_by=covered_by)
    kinds = {answer for answer, _ in answers}
    if Answer.NEEDS_PLAIN_EDIT in kinds and kinds.isdisjoint((Answer.NO_RESULT, Answer.REFUSED)):
        return None
    has_run = any(seen.evidence.activated for _, seen in answers)
    is_spared = probe.skipped_a_test and not (probe.may_differ_in and probe.always_reached)
    found = _abnormal_end(answers)
    if found or not (has_run or is_spared):
        return Verdict(*(found or _not_reached(answers, covered_by, probe)), (), covered_by)
    if probe.missing_input:
        reason, infected = f"its value never differed: {probe.missing_input}", False
    elif probe.differed_in:
        reason, infected = f"its value differed, and {some(probe.differed_in)} did not notice", True
    else:
        reason, infected = f"{some(covered_by)} ran it, and did not notice", None
    return Verdict(Outcome.SURVIVED, reason, (), covered_by, infected)


def of_plain_edit(answers: _Answers, killers: tuple[CaseId, ...]) -> Verdict:
    """A plain edit has no guard to show whether a test reached it."""
    if killers:
        return Verdict(Outcome.KILLED, killed_by=killers, covered_by=killers)
    survived = Outcome.SURVIVED, "every test passes with this edit"
    return Verdict(*_abnormal_end(answers) or survived)


def may_yet_be_killed(verdict: Verdict) -> bool:
    """Whether other tests could change it."""
    return verdict.outcome.undetected or verdict.outcome in (Outcome.FLAKY, Outcome.PENDING)


def combine(earlier: Verdict, later: Verdict) -> Verdict:
    """Of one mutant under two sets of tests: the verdict that all of them together give."""
    chosen = min(earlier, later, key=lambda v: (_PRECEDENCE.index(v.outcome), v.infected is False))
    if earlier.covered_by and later.covered_by:
        chosen = evolve(chosen, effects=joined_effects(earlier.effects, later.effects))
    return evolve(chosen, covered_by=tuple(dict.fromkeys(earlier.covered_by + later.covered_by)))


def some(cases: Sequence[CaseId]) -> str:
    tests = sorted((case for case in cases if case.name), key=lambda case: (len(case.name), case))
    if not tests:
        return f"the suite `{min(cases).suite}`" if cases else "a test"
    names = [f"`{case.name}`" for case in tests[:2]]
    if len(tests) > 2:
        return f"{', '.join(names)} and {counted(len(tests) - 2, 'other test')}"
    return " and ".join(names)


def _abnormal_end(answers: _Answers) -> tuple[Outcome, str] | None:
    """For a mutant that nothing killed, and whose tests did not simply pass."""
    unusual = [(answer, seen) for answer, seen in answers if answer < Answer.FAILED_EARLY]
    if not unusual:
        return None
    answer = min(answer for answer, _ in unusual)
    own = (seen for other, seen in unusual if other is answer)
    seen = min(own, key=lambda seen: (seen.evidence.stop not in OUT_OF_MEMORY, len(seen.tests)))
    name, stop = _name(seen), seen.evidence.stop
    if answer is Answer.NO_RESULT:
        why = f": {seen.evidence.fault}" if stop else " to confirm its kill"
        return Outcome.PENDING, f"a test could not be run{why}"
    if answer is Answer.REFUSED:
        return Outcome.PENDING, _refusal(seen)
    if answer is Answer.RAN_AWAY:
        outcome = Outcome.OUTOFMEM if stop in OUT_OF_MEMORY else Outcome.TIMEOUT
        return outcome, f"{name} {_RUNAWAYS.get(stop, 'did not end')}"
    if seen.outside_signal:
        return Outcome.FLAKY, f"{seen.outside_signal} ended {name} on every try"
    if answer is Answer.FLAKY:
        return Outcome.FLAKY, f"{name} failed, as it also does with no mutant"
    return Outcome.FLAKY, f"{name} fails on it only now and then"


def _refusal(seen: Entry) -> str:
    writes, who = seen.evidence.usage.writes, _name(seen) if len(seen.tests) == 1 else "a test"
    if not writes.refused:
        return f"{who} was kept from connecting beyond loopback, which it does only with a mutant"
    if set(writes.refused) <= set(writes.unwatched):
        return f"{who} starts a program that cannot be watched, which needs `--allow-unprotected`"
    return f"{who} was kept from writing outside the scratch space"


def _not_reached(
    answers: _Answers, covered_by: Sequence[CaseId], probe: ProbeFindings
) -> tuple[Outcome, str]:
    if not covered_by:
        return Outcome.UNCOVERED, "no test reaches this code"
    for answer, seen in answers:
        if answer is Answer.FAILED_EARLY:
            return Outcome.FLAKY, f"{_name(seen)} failed before it reached the mutant"
    if not any(seen.evidence.steps for _, seen in answers):
        return Outcome.PENDING, "the guard runtime did not start, so the mutant never ran"
    if probe.always_reached:
        why = "its guard never ran, though these tests always reached it with no mutant"
        return Outcome.PENDING, why
    return Outcome.UNCOVERED, "tests reach this code only on some runs"


def _name(seen: Entry) -> str:
    return f"`{seen.tests[0].name or seen.tests[0].suite}`"
