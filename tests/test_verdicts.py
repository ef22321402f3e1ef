"""The decisions that need no Cargo: verdicts and scores."""

import itertools
import pickle

import pytest

from gamma_framework.ground.model.score import Score, percent
from gamma_framework.ground.model.suite import CaseId, Facts, Suite
from gamma_framework.ground.model.trial import Activation, Evidence, Launch, Need, Stop, Trial
from gamma_framework.ground.model.verdict import Outcome
from gamma_framework.judging.budgets import Budgets
from gamma_framework.judging.cases import Baseline, Case, RunnableSuite
from gamma_framework.judging.conditions import Conditions
from gamma_framework.judging.entry import Entry
from gamma_framework.judging.judge import Answer, Judge
from gamma_framework.judging.ledger import Ledger
from gamma_framework.judging.mutant_plan import MutantPlan, ProbeFindings
from gamma_framework.judging.requests import ControlRequest
from gamma_framework.judging.suite_state import SuiteState
from gamma_framework.judging.trial_source import TrialSetting, TrialSource
from gamma_framework.judging.verdicts import of_guard

CASE = CaseId("p", "lib", "t")


def seen(answer, stop=None, activated=True, steps=1):
    evidence = Evidence(None if stop else 0, stop, activated=activated, steps=steps)
    return answer, Entry("m", (CASE,), Conditions(), evidence, Facts(answer is Answer.PASSED))


PASSED = seen(Answer.PASSED)


@pytest.mark.parametrize(
    ("answers", "outcome"),
    [
        ([PASSED], Outcome.SURVIVED),
        ([seen(Answer.RAN_AWAY, Stop.CPU), seen(Answer.RAN_AWAY, Stop.MEMORY)], Outcome.OUTOFMEM),
        ([seen(Answer.RAN_AWAY, Stop.WALL), seen(Answer.FLAKY), PASSED], Outcome.TIMEOUT),
        ([seen(Answer.NOTHING, Stop.STEPS), PASSED], Outcome.SURVIVED),
        (
            [seen(Answer.NO_RESULT, Stop.FAULT), seen(Answer.NEEDS_PLAIN_EDIT), PASSED],
            Outcome.PENDING,
        ),
        ([seen(Answer.FAILED_EARLY, activated=False)], Outcome.FLAKY),
        ([seen(Answer.FAILED_EARLY, activated=False), PASSED], Outcome.SURVIVED),
        ([seen(Answer.PASSED, activated=False, steps=0)], Outcome.PENDING),
        ([seen(Answer.PASSED, activated=False)], Outcome.UNCOVERED),
    ],
)
def test_the_verdict_does_not_depend_on_the_order_of_answers(answers, outcome):
    for order in itertools.permutations(answers):
        assert of_guard(order, (), (CASE,), ProbeFindings()).outcome is outcome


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
    ("exit_code", "is_crash"), [(-11, True), (0xC0000005 - 2**32, True), (101, False)]
)
def test_a_crash_that_more_stack_cures_is_left_to_a_plain_edit(exit_code, is_crash):
    suite = RunnableSuite(Suite("p", "lib", "", Launch((), ".", {}), ("t",)), None, "")
    setting, at = TrialSetting(Ledger(print), Budgets(5, 20)), Activation(0, 0, 1)
    trials, suites = (
        TrialSource(setting, Conditions().build, "m", at),
        SuiteState(Baseline((), {}), ()),
    )
    task = Judge(MutantPlan("m", at), setting, suites, trials).settle(
        Case(CASE, suite), Conditions()
    )

    def answer(request):
        code = 0 if Need.LARGE_STACK in request.conditions.needs else exit_code
        evidence = Evidence(code, activated=True, steps=1000)
        return task.send(Entry("m", request.tests, request.conditions, evidence, Facts(not code)))

    second = answer(next(task))
    assert isinstance(second, ControlRequest) != is_crash
    if is_crash:
        with pytest.raises(StopIteration) as end:
            answer(second)
        assert end.value.value[0] is Answer.NEEDS_PLAIN_EDIT
