import pytest

from bench import findings, tables
from bench.figures import Figure, Findings, Measurement, cost, over_floor, ratio


def measured(contender, seconds, crate="a", **outcomes):
    return Measurement(crate, contender, seconds, 0, Findings(outcomes))


def test_cost_counts_only_judged_mutants():
    run = measured("gamma", 10, killed=3, uncovered=1, timeout=1, unviable=7, ignored=2, notbuilt=1)
    assert cost(run, run) == Figure(2)


def test_a_stopped_peer_is_charged_over_gammas_count_as_a_lower_bound():
    gamma = measured("gamma", 6, killed=100)
    peer = Measurement("a", "peer", 600, 0, stopped=True)
    assert cost(peer, gamma) == Figure(6, lower_bound=True)
    assert ratio(peer, gamma) == Figure(100, lower_bound=True)


@pytest.mark.parametrize("ending", [{"failure": "exit status 3"}, {"stopped": True}])
def test_there_is_no_ratio_unless_gamma_finished(ending):
    gamma = Measurement("a", "gamma", 1, 0, **ending)
    assert ratio(measured("peer", 5, killed=5), gamma) is None


def test_the_mean_is_geometric_and_says_how_many_crates_it_covers():
    runs = [
        *(measured("gamma", 1, crate, killed=1) for crate in "abc"),
        measured("peer", 2, "a", killed=1),
        Measurement("b", "peer", 8, 0, stopped=True),
        Measurement("c", "peer", 1, 0, failure="exit status 1"),
    ]
    assert tables.summary(runs).endswith(
        "peer costs >4.0 times as much as Gamma (geometric mean over 2 of 3 crates)"
    )


def test_cargo_mutants_is_not_charged_for_its_baseline():
    steps = [{"phase": "Build", "duration": 3}, {"phase": "Test", "duration": 1}]
    document = {
        "caught": 2,
        "missed": 1,
        "timeout": 0,
        "unviable": 5,
        "outcomes": [
            {"scenario": "Baseline", "phase_results": steps},
            {"scenario": {"Mutant": {}}, "phase_results": steps},
        ],
    }
    run = Measurement("a", "cargo-mutants", 10, 0, findings.of_cargo_mutants(document))
    assert cost(run, None) == Figure(2)


def test_cargo_gammas_outcomes_get_our_names():
    diagnostics = {
        "outcomes": {"killed": 2, "outOfMemory": 1, "notBuilt": 4, "flaky": 0},
        "build": {"elapsedMs": 1500, "baselineMs": 50, "rounds": [{}, {}]},
        "run": {"testingMs": 700},
        "phases": {"sweep": {"launches": 15}},
    }
    found = findings.of_cargo_gamma(diagnostics)
    assert found.outcomes == {"killed": 2, "outofmem": 1, "notbuilt": 4}
    assert (found.judged, found.rounds, found.launches) == (3, 2, 15)


def test_gamma_is_set_against_the_floor_only_where_both_ended():
    runs = [Measurement("a", "floor", 2, 0), Measurement("a", "gamma", 9, 0)]
    runs += [Measurement("b", "floor", 1, 0), Measurement("b", "gamma", 600, 0, stopped=True)]
    assert over_floor(runs) == [Figure(4.5)]
