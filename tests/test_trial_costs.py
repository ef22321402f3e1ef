"""Choices that spare trials, against simulated tests."""

import pytest
from attrs import evolve
from gamma_framework.execute.confirmation import Confirmation
from gamma_framework.execute.kills import Kill, KillStatus

from gamma_framework.ground.model.suite import Facts, Suite
from gamma_framework.ground.model.trial import Activation, Evidence, Launch, Limits
from gamma_framework.ground.model.verdict import Outcome
from gamma_framework.judging.budgets import Budgets
from gamma_framework.judging.cases import Case
from gamma_framework.judging.judge import MutantRun
from gamma_framework.judging.needs import IsolationPolicy
from gamma_framework.judging.requests import Concurrency, Request, RunnableSuite
from gamma_framework.judging.verdicts import Observation, decide

NAMES = tuple(f"t{n}" for n in range(20))
GROUP = RunnableSuite(Suite("p", "lib", "src/lib.rs", Launch((), ".", {}), NAMES), None, "")
MUTANT = Activation(0, 0, 1)


def case(name, seconds):
    return Case(GROUP.case(name), GROUP, 1, seconds, seconds, 0)


def observe(request, killers, seconds):
    names = request.names or NAMES
    failed = tuple(name for name in names if name in killers and request.activation)
    passed = tuple(name for name in names if name not in failed)
    evidence = Evidence(101 if failed else 0, activated=True, steps=1, wall=seconds)
    cases = tuple(map(GROUP.case, request.names or ("",)))
    facts = Facts(not failed, passed, failed)
    return Observation(
        cases, evidence, facts, request.final, failing=tuple(map(GROUP.case, failed))
    )


def answer(sequence, killers, seconds, asked=None):
    """Gives the requests that it made, after the one that it has `asked` already."""
    requests, seen = [], asked and observe(asked, killers, seconds)
    while True:
        try:
            requests.append(sequence.send(seen))
        except StopIteration:
            return requests
        seen = observe(requests[-1], killers, seconds)


@pytest.mark.parametrize(
    ("killers", "outcome", "launched"),
    [
        ((), Outcome.SURVIVED, [("t0",), None]),
        (("t0",), Outcome.KILLED, [("t0",)]),
        (("t17",), Outcome.KILLED, [("t0",), None, ("t17",)]),
    ],
)
def test_a_suite_runs_whole_if_its_tests_take_longer_one_by_one(killers, outcome, launched):
    cases, whole_suites = [case(name, 1.0) for name in NAMES], {GROUP: case("", 2.0)}
    mutant_run = MutantRun(
        MUTANT, Budgets(5, 20), IsolationPolicy(print, {}), {}, print, whole_suites
    )
    requests = answer(mutant_run.run([[each] for each in cases], cases), killers, 1.0)
    assert [request.names for request in requests] == launched
    assert decide(tuple(each.id for each in cases), mutant_run.observations).outcome is outcome


def test_a_test_that_fails_beside_others_before_it_reaches_the_mutant_runs_again_alone():
    only = case("t0", 1.0)
    mutant_run = MutantRun(MUTANT, Budgets(5, 20), IsolationPolicy(print, {}), {}, print)
    sequence = mutant_run.run([[only]], [only])
    failed = observe(next(sequence), NAMES, 1.0)
    early = evolve(failed, evidence=evolve(failed.evidence, activated=False), in_parallel=True)
    again = sequence.send(early)
    assert again.concurrency is Concurrency.NONE
    answer(sequence, NAMES, 1.0, again)
    assert decide((only.id,), mutant_run.observations).outcome is Outcome.KILLED
    assert mutant_run.failed_early == [only]


def holding(cases, kills_each):
    confirmation, kills = Confirmation(IsolationPolicy(print, {}), Budgets(5, 20)), []
    for each in cases:
        request = Request(GROUP, each.names, Limits(), activation=MUTANT)
        for _ in range(kills_each):
            kills.append(Kill(None, each, request, observe(request, NAMES, each.wall)))
            confirmation.hold(kills[-1])
    return confirmation, kills


def test_quick_tests_pass_in_one_batch_though_their_baseline_was_noisy():
    cases = [case(name, 0.015 + 0.001 * n) for n, name in enumerate(NAMES)]
    confirmation, kills = holding(cases, kills_each=3)
    (check,) = confirmation.checks(confirmation.waiting)
    requests = answer(check, NAMES, 0.017)
    assert {(request.names, request.activation) for request in requests} == {(NAMES, None)}
    assert len(requests) >= 64
    assert {kill.status for kill in kills} == {KillStatus.NOT_WITHDRAWN}


def test_the_last_passes_of_quick_tests_are_shared_among_the_jobs():
    confirmation, kills = holding(
        [case(name, 0.005 + n / 1e5) for n, name in enumerate(NAMES)], kills_each=3
    )
    shares = {share: next(share) for share in confirmation.extra_passes(jobs=2)}
    runs = [answer(share, NAMES, 0.005, first) for share, first in shares.items()]
    assert [len(requests) for requests in runs] == [32, 32]
    (check,) = confirmation.checks(confirmation.waiting)
    assert len(answer(check, NAMES, 0.005)) == 1
    assert {kill.status for kill in kills} == {KillStatus.NOT_WITHDRAWN}


def test_the_kills_of_a_slow_test_wait_only_while_it_gathers_passes():
    slow = case("t0", 1.0)
    confirmation, _ = holding([slow], kills_each=1)
    passed = observe(Request(GROUP, slow.names, Limits(), activation=MUTANT), (), 1.0)
    confirmation.count_passes([passed], [slow])
    assert list(confirmation.due()) == []
    assert list(confirmation.due()) == [slow]


def test_a_few_more_passes_spare_a_slow_test_a_repeat_of_each_kill():
    slow = case("t0", 1.0)
    confirmation, kills = holding([slow], kills_each=10)
    for _ in range(60):
        confirmation.count_passes([observe(kills[0].request, (), 1.0)], [slow])
    (passes,) = confirmation.extra_passes(jobs=2)
    assert [request.activation for request in answer(passes, NAMES, 1.0)] == [None] * 4
    repeats = [answer(repeat, NAMES, 1.0) for repeat in confirmation.repeats()]
    assert repeats == [[kill.request] for kill in kills]
    (check,) = confirmation.checks(confirmation.waiting)
    assert [request.activation for request in answer(check, NAMES, 1.0)] == [None]
    assert {kill.status for kill in kills} == {KillStatus.NOT_WITHDRAWN}


@pytest.mark.parametrize("passes", range(0, 80, 2))
def test_a_kill_by_a_test_that_fails_one_run_in_ten_stands_once_in_a_thousand_at_most(passes):
    slow = case("t0", 1.0)
    confirmation, (kill,) = holding([slow], kills_each=1)
    for _ in range(passes):
        confirmation.count_passes([observe(kill.request, (), 1.0)], [slow])
    (check,) = confirmation.checks(confirmation.waiting)
    mutated = [request.activation is not None for request in answer(check, NAMES, 1.0)]
    orders = passes + 1
    failures, unmutated = 1 + sum(mutated), mutated.count(False)
    assert orders * 0.1**failures * 0.9 ** (passes + unmutated) <= 0.001
