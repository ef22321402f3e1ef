"""The decisions that need no Cargo: verdicts, the order of trials, and scores."""

import contextlib
import itertools
import pickle

import pytest

from gamma_framework.ground.model.score import Score, percent
from gamma_framework.ground.model.suite import CaseId, Facts
from gamma_framework.ground.model.trial import Activation, Evidence, Launch, Need, Stop, Trial
from gamma_framework.ground.model.verdict import Outcome
from gamma_framework.judging.budgets import Budgets
from gamma_framework.judging.cases import Case, RunnableSuite
from gamma_framework.judging.judge import MutantRun
from gamma_framework.judging.needs import IsolationPolicy
from gamma_framework.judging.verdicts import Observation, decide

CASE = CaseId("p", "lib", "t")


def seen(ok=True, stop=None, activated=True, steps=1, final=True):
    evidence = Evidence(None if stop else int(not ok), stop, activated=activated, steps=steps)
    return Observation((CASE,), evidence, Facts(ok and not stop), final)


@pytest.mark.parametrize(
    ("observations", "outcome"),
    [
        ([seen()], Outcome.SURVIVED),
        ([seen(stop=Stop.CPU), seen(stop=Stop.MEMORY), seen(ok=False)], Outcome.KILLED),
        ([seen(stop=Stop.CPU), seen(stop=Stop.MEMORY)], Outcome.OUTOFMEM),
        ([seen(stop=Stop.WALL), seen()], Outcome.TIMEOUT),
        ([seen(stop=Stop.STEPS, final=False), seen()], Outcome.SURVIVED),
        ([seen(stop=Stop.FAULT), seen()], Outcome.PENDING),
        ([seen(ok=False, activated=False)], Outcome.FLAKY),
        ([seen(ok=False, activated=False), seen()], Outcome.SURVIVED),
        ([seen(ok=False, activated=False, steps=0)], Outcome.FLAKY),
        ([seen(activated=False, steps=0)], Outcome.PENDING),
        ([seen(activated=False)], Outcome.UNCOVERED),
    ],
)
def test_the_verdict_does_not_depend_on_the_order_of_observations(observations, outcome):
    for order in itertools.permutations(observations):
        assert decide((CASE,), order).outcome is outcome


def simulate(batches, behaviour):
    """Runs one mutant against tests that pass, fail, hang, or fail after a long time."""
    cases = {
        name: Case(CaseId("p", "lib", name), RunnableSuite(None, None, ""), 1, 0.0, 0.0, 0)
        for name in behaviour
    }
    mutant_run = MutantRun(
        Activation(0, 0, 1), Budgets(5, 20), IsolationPolicy(print, {}), {}, print
    )
    sequence = mutant_run.run([[cases[name] for name in batch] for batch in batches], [])
    observation = None
    while True:
        try:
            request = sequence.send(observation)
        except StopIteration:
            covering = tuple(case.id for case in cases.values())
            return decide(covering, mutant_run.observations).outcome
        passed, failed, running, stop = [], [], None, None
        for name in sorted(request.names):
            if behaviour[name] == "hang" or (behaviour[name] == "late" and not request.final):
                running, stop = name, Stop.CPU
            if running := running or (name if behaviour[name] == "exit" else None):
                break
            (passed if behaviour[name] == "pass" else failed).append(name)
        evidence = Evidence(None, stop, activated=True, steps=1)
        ok = not stop and bool(running or not failed)
        facts = Facts(ok, tuple(passed), tuple(failed), running, cut_short=bool(running))
        ids = tuple(cases[name].id for name in request.names)
        observation = Observation(ids, evidence, facts, request.final)


KINDS = ["pass", "fail", "hang", "late", "exit"]


@pytest.mark.parametrize("kinds", [*itertools.product(KINDS, repeat=3)])
def test_the_verdict_does_not_depend_on_how_tests_are_batched(kinds):
    behaviour = dict(zip("abc", kinds, strict=True))
    batchings = [["abc"], ["c", "ab"], ["b", "ac"], ["a", "b", "c"], ["c", "b", "a"]]
    (outcome,) = {simulate(batches, behaviour) for batches in batchings}
    if "fail" in kinds or ("late" in kinds and "hang" not in kinds):
        assert outcome is Outcome.KILLED
    elif "late" not in kinds:
        assert outcome is (Outcome.TIMEOUT if "hang" in kinds else Outcome.SURVIVED)


def test_scores_count_hangs_against_and_leave_out_what_was_not_judged():
    score = Score.of(Outcome)
    assert (score.effective, score.tested) == (20, 25)
    assert Score.of([Outcome.UNVIABLE]).effective is None


def test_a_score_is_never_rounded_up():
    assert percent(Score.of([Outcome.KILLED] * 9999 + [Outcome.SURVIVED]).effective) == "99.9%"


def test_trials_and_evidence_pickle():
    trial = Trial(Launch(("a",), ".", {"K": "v"}), activation=Activation(1, 2, 3))
    for value in (trial, Evidence(None, Stop.STEPS, b"out")):
        assert pickle.loads(pickle.dumps(value)) == value


@pytest.mark.parametrize(
    ("exit_code", "outcome"),
    [(-11, Outcome.NOTBUILT), (0xC0000005 - 2**32, Outcome.NOTBUILT), (101, Outcome.KILLED)],
)
def test_a_crash_that_more_stack_cures_is_left_to_a_plain_edit(exit_code, outcome):
    case = Case(CASE, RunnableSuite(None, None, ""), 1, 0.0, 0.0, 0)
    run = MutantRun(Activation(0, 0, 1), Budgets(5, 20), IsolationPolicy(print, {}), {}, print)
    sequence = run.run([[case]], [])
    with contextlib.suppress(StopIteration):
        request = next(sequence)
        while True:
            code = 0 if Need.LARGE_STACK in request.needs else exit_code
            evidence = Evidence(code, activated=True, steps=1000)
            request = sequence.send(Observation((CASE,), evidence, Facts(not code)))
    assert decide((CASE,), run.observations).outcome is outcome
