"""The order of a mutant's trials, which decides what it costs."""

import pytest
from simulation import FAILS, HANGS, SimulatedTest, World, campaign

from gamma_framework.api import Activation, Launch, Outcome, Suite
from gamma_framework.ground.model.infection import Mark
from gamma_framework.judging.cases import Baseline, Case, RunnableSuite
from gamma_framework.judging.mutant_plan import MutantPlan
from gamma_framework.judging.order import Ranking
from gamma_framework.judging.related_tests import RelatedTests

SUITE = RunnableSuite(Suite("p", "lib", "src/lib.rs", Launch((), ".", {}), ("t",)), None, "")
AT = Activation(0, 50, 1)


def case(name, seconds=0.03, **how):
    return Case(SUITE.case(name), SUITE, cpu=seconds, wall=seconds, **how)


def names(batches):
    return [[own.id.name for own in batch] for batch in batches]


def test_batches_grow_and_hold_each_test_once():
    cases = [case(f"t{n}") for n in range(100)]
    batches = Ranking(cases).batches(MutantPlan("m", AT), cases)
    sizes = list(map(len, batches))
    assert (sizes[:2], max(sizes), sizes[:-1]) == ([1, 1], 6, sorted(sizes[:-1]))
    assert [own for batch in batches for own in batch] == cases


def test_a_test_in_which_the_value_differs_comes_before_a_quicker_one():
    cases = [case("quick", 0.001), case("differs", 0.05)]
    ranking, mutant = Ranking(cases), MutantPlan("m", AT)
    assert names(ranking.batches(mutant, cases))[0] == ["quick"]
    assert names(ranking.batches(mutant, cases, [cases[1].id]))[0] == ["differs"]


def test_where_mutants_only_survive_no_test_runs_alone():
    cases = [case(f"t{n}", 0.01) for n in range(9)]
    ranking, mutant = Ranking(cases), MutantPlan("m", AT)
    for _ in range(3):
        ranking.learn_survivor(AT)
    assert len(ranking.batches(mutant, cases)) == 1
    ranking.learn(AT, cases[4].id)
    assert names(ranking.batches(mutant, cases))[0] == ["t4"]


def test_a_test_is_related_by_its_name_by_a_rare_branch_or_by_a_rare_value():
    usual = [case(f"test_usual_{n}", marks={49: Mark.FALSE}) for n in range(30)]
    named, branch = case("test_max_results"), case("test_a")
    value = case("test_b", marks={49: Mark.TRUE})
    cases = (*usual, named, branch, value)
    related = RelatedTests(Baseline(cases, {49: cases, 50: cases, 52: [branch], 90: usual[:1]}))
    signs = related.of(50, "fn test() { self.numResult += usual; }")
    assert signs.keys() == {named.id, branch.id, value.id}


@pytest.mark.parametrize("postpones", [True, False])
def test_hangs_come_after_every_other_mutant_unless_time_may_run_out(postpones):
    reach = {m: HANGS if m < 5 else FAILS if m % 2 else "" for m in range(200)}
    found = campaign(World(200, {"t": SimulatedTest(reach)}), 2, postpones=postpones)
    hangs = [m for m, outcome in found.outcomes.items() if outcome is Outcome.TIMEOUT]
    assert hangs == [0, 1, 2, 3, 4]
    survivors = (at for m, at in found.decided_at.items() if found.outcomes[m] is Outcome.SURVIVED)
    assert (max(survivors) < min(found.decided_at[m] for m in hangs)) is postpones
