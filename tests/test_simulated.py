"""Whole campaigns against simulated tests. `GAMMA_CAMPAIGNS` raises the number of worlds."""

import itertools
import os
from types import SimpleNamespace

import pytest
from simulation import (
    ENDS_LATE,
    EXITS,
    FAILS,
    FAILS_LATE,
    FAILS_UNLESS_SET_UP,
    HANGS,
    SimulatedTest,
    World,
    campaign,
    random_world,
)

from gamma_framework.api import Outcome
from gamma_framework.judging.builds import BuildQueue
from gamma_framework.judging.conditions import Fidelity
from gamma_framework.judging.order import interleaved
from gamma_framework.judging.requests import BuildRequest
from gamma_framework.judging.thresholds import ENOUGH_CONTROLS

CAMPAIGNS = int(os.environ.get("GAMMA_CAMPAIGNS", "90"))
JOBS = (1, 2, 8)


def truth(world, mutants=None):
    return {mutant: world.truth(mutant) for mutant in mutants or range(world.mutants)}


def test_every_verdict_is_true_whatever_the_jobs_the_shard_and_the_build():
    for seed in range(CAMPAIGNS):
        world = random_world(seed)
        only = [seed % world.mutants] if seed % 4 == 0 else None
        found = campaign(world, JOBS[seed % 3], seed, only, optimised=seed % 5 < 2)
        assert found.outcomes == truth(world, only), seed


def test_a_test_that_fails_one_run_in_ten_keeps_a_kill_in_one_campaign_of_a_thousand_at_most():
    with_false_kills = with_lost_kills = 0
    for seed in range(CAMPAIGNS):
        world = random_world(seed, flaky=True)
        found = campaign(world, JOBS[seed % 3], seed, optimised=seed % 5 < 2)
        pairs = [(world.truth(m), o) for m, o in found.outcomes.items()] if found else ()
        with_false_kills += any(true is not got is Outcome.KILLED for true, got in pairs)
        with_lost_kills += any(got is not true is Outcome.KILLED for true, got in pairs)
    print(f"of {CAMPAIGNS}: {with_false_kills} had a false kill, and {with_lost_kills} lost one")
    assert with_false_kills <= CAMPAIGNS / 1000
    assert with_lost_kills <= CAMPAIGNS / 100


@pytest.mark.parametrize("seconds", [0.0001, 0.3, 20])
@pytest.mark.parametrize("jobs", JOBS)
def test_a_flaky_test_that_meets_every_mutant_kills_none(jobs, seconds):
    world = World(90, {"t": SimulatedTest(dict.fromkeys(range(90), ""), seconds, chance=0.1)})
    found = filter(None, (campaign(world, jobs, seed) for seed in range(5)))
    outcomes = {outcome for own in found for outcome in own.outcomes.values()}
    assert outcomes - {Outcome.FLAKY} == {Outcome.SURVIVED}


@pytest.mark.parametrize("quota", [4, 9, 30, 100])
@pytest.mark.parametrize("jobs", JOBS)
def test_a_test_that_turns_red_for_good_kills_nothing(jobs, quota):
    found = campaign(
        World(200, {"t": SimulatedTest(dict.fromkeys(range(200), ""), quota=quota)}), jobs
    )
    assert Outcome.KILLED not in found.outcomes.values()
    assert any("p lib t is flaky" in note for note in found.ledger.notes)


@pytest.mark.parametrize("cpu", [0.0001, 0.1])
def test_the_verdict_does_not_depend_on_which_test_comes_first(cpu):
    for kinds in itertools.product(("", FAILS, HANGS, FAILS_LATE, ENDS_LATE, EXITS), repeat=3):
        tests = {f"t{n}": SimulatedTest({0: does}, cpu) for n, does in enumerate(kinds)}
        world = World(50, tests)
        assert campaign(world, 2, only=[0, *range(1, 50 * (cpu > 0.01))]).outcomes[
            0
        ] is world.truth(0), kinds


def own_functions(tests, mutants_each, **how):
    """Each test reaches mutants of its own, and kills four in five."""

    def reach(test):
        mutants = range(test * mutants_each, (test + 1) * mutants_each)
        return {mutant: FAILS if mutant % 5 else "" for mutant in mutants}

    return World(
        tests * mutants_each, {f"t{n:03}": SimulatedTest(reach(n), **how) for n in range(tests)}
    )


@pytest.mark.parametrize("seconds", [0.02, 1.0])
def test_kills_become_final_as_the_run_goes(seconds):
    world = own_functions(100, 10, sleep=seconds)
    found = campaign(world, 2)
    early = [m for m, at in found.decided_at.items() if at < found.seconds / 2]
    assert sum(world.truth(m) is Outcome.KILLED for m in early) > 0.3 * 800


def test_quick_tests_are_confirmed_together():
    found = campaign(own_functions(50, 20), 2)
    assert len(found.trials) < 1.25 * 1000


def test_a_suite_runs_whole_if_its_tests_take_longer_one_by_one():
    tests = {f"t{n:03}": SimulatedTest(dict.fromkeys(range(20), ""), 0.0001) for n in range(600)}
    found = campaign(World(20, tests), 1)
    assert len(found.trials) <= 4 * 20


def test_more_jobs_shorten_a_sweep_of_tests_that_sleep():
    world = own_functions(32, 40, sleep=0.1)
    assert campaign(world, 4).seconds > 7 * campaign(world, 32).seconds


def test_many_jobs_run_no_more_controls_than_a_test_needs():
    mixed = interleaved(range(32 * 60), 32)
    found = campaign(own_functions(32, 60, sleep=0.1), 32, only=mixed)
    assert sum(not trial.activation for trial in found.trials) < 32 * 1.15 * ENOUGH_CONTROLS


def test_a_test_that_waits_holds_no_core():
    sleeping, busy = own_functions(8, 20, sleep=0.1), own_functions(8, 20, cpu=0.1)
    assert campaign(sleeping, 2).seconds > 3 * campaign(sleeping, 2, most_trials=8).seconds
    assert campaign(busy, 2).seconds < 1.6 * campaign(busy, 2, most_trials=8).seconds


def test_tests_that_need_a_port_do_not_stop_the_others():
    others = own_functions(16, 40, sleep=0.1)
    with_port = SimulatedTest(dict.fromkeys(range(640, 660), FAILS), sleep=0.1, port=True)
    world = World(660, {**others.tests, "port": with_port})
    found = campaign(world, 8, only=[*range(640, 660), *range(640)])
    assert found.outcomes == truth(world)
    assert found.seconds < 1.3 * campaign(others, 8).seconds


def test_a_test_that_sets_up_slowly_under_the_mutant_still_hides_a_failure():
    tests = {
        "a": SimulatedTest({0: ENDS_LATE}, sets_up=True),
        "b": SimulatedTest({0: FAILS_UNLESS_SET_UP}),
    }
    assert campaign(World(1, tests), 2).outcomes == {0: Outcome.SURVIVED}


def test_all_that_wait_for_the_optimised_build_get_it_together():
    queue = BuildQueue(SimpleNamespace(places=1, build=lambda *_: "offer"))
    assert [queue.ask(task, BuildRequest(Fidelity.OPTIMISED)) for task in "abc"] == [None] * 3
    task, build = queue.take()
    assert queue.served(task, build()) == ["a", "b", "c"]


def test_an_edit_whose_further_lane_is_no_use_waits_for_the_first():
    queue = BuildQueue(SimpleNamespace(places=4, build=lambda _, place: None if place else "offer"))
    for task in range(20):
        queue.ask(task, BuildRequest(Fidelity.PLAIN, str(task)))
    served = [queue.served(task, build()) for task, build in iter(queue.take, None)]
    assert served == [[0], []]
    queue.release(0)
    task, build = queue.take()
    assert (task, build()) == (1, "offer")
