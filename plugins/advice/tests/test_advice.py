import re
import subprocess

import pytest
from attrs import evolve
from crates import GAMMA

from gamma_advice import AdviceSink
from gamma_advice.remedies import remedies
from gamma_framework.api import (
    CaseId,
    Cost,
    Outcome,
    Presentation,
    Report,
    Statistics,
)
from gamma_framework.testing import sample_result


def report(phases, costs=(), **statistics):
    costs = {
        CaseId("shop", "lib", f"t{n}"): Cost(0.1, seconds, 2) for n, seconds in enumerate(costs)
    }
    return Report(
        tuple(map(sample_result, Outcome)),
        {},
        statistics=Statistics(phases, **statistics),
        costs=costs,
    )


def render(report):
    return AdviceSink().render(report, Presentation())["gamma-perf-advice.md"].decode()


CAUSES = {
    "--cache-dir": report({"build": 60}),
    "--mutators": report({"build": 60}, rounds=5),
    "before any mutant": report({"baseline": 60}),
    "`shop test/slow`, ran for 58.0 s": report(
        {"lane": 60}, lane_suites={"shop lib": 1, "shop test/slow": 58}
    ),
    "`b.rs` has 9 of the 10": report({"lane": 60}, lane_files={"a.rs": 1, "b.rs": 9}),
    "--jobs": report({"sweep": 60}, jobs=1),
    "--shard-count": report({"sweep": 900}),
    "--test-timeout-multiplier": report({"sweep": 60}, spent={"timeout": 30, "killed": 30}),
    "--memory-headroom": report({"sweep": 60}, spent={"outofmem": 30, "killed": 30}),
    "--only-survivors": report({"sweep": 60}, spent={"survived": 50, "killed": 10}),
    "`shop lib t1` took 83%": report({"sweep": 60}, costs=[5, 50, 5]),
}


@pytest.mark.parametrize("remedy", CAUSES)
def test_a_remedy_follows_from_its_figure_alone(remedy):
    given = {cause for cause, report in CAUSES.items() if remedy in render(report)}
    assert given == {remedy} | ({"--mutators"} if remedy == "--cache-dir" else set())


def test_every_option_that_is_named_exists():
    usage = subprocess.run([*GAMMA, "run", "--help"], capture_output=True, check=True).stdout
    named = set(re.findall(r"`(--[a-z-]+)", "".join(map(render, CAUSES.values()))))
    assert named <= set(re.findall(r"--[a-z-]+", usage.decode(errors="replace")))


def test_a_long_baseline_names_its_slowest_suite():
    slow = report({"baseline": 60}, baseline_suites={"shop lib": 1, "shop test/slow": 58})
    assert "`shop test/slow`, ran for 58.0 s" in render(slow)


def test_a_short_or_even_campaign_gets_no_advice():
    assert not remedies(report({"build": 3, "sweep": 3}, jobs=1, spent={"timeout": 3}))
    assert not remedies(report({"build": 12, "sweep": 60}, costs=[30, 30], spent={"killed": 60}))


def test_tests_past_the_tenth_are_counted():
    assert "Not shown: 2 more tests, with 3.00 s." in render(
        report({"sweep": 1}, costs=range(1, 13))
    )


def test_names_stay_text():
    costs = {CaseId("p", "lib", "`<b>\n\x1b"): Cost(0)}
    text = render(evolve(report({"<i>|": 0}), costs=costs))
    assert r"`` p lib `<b>\n\x1b ``" in text
    assert "<i>" not in text


@pytest.mark.parametrize("results", [(), (sample_result("pending"),), (sample_result(),)])
def test_a_report_without_timings_says_so(results):
    assert "holds no timings" in render(Report(results, {}))


def test_a_test_is_not_blamed_for_the_time_of_runaways():
    slow = report({"sweep": 60}, costs=[0.1, 2, 0.1], spent={"timeout": 57.8, "killed": 2.2})
    assert "shop lib t1" not in "".join(remedies(slow))


def test_the_page_shows_unjudged_mutants_beside_the_score():
    (page,) = AdviceSink().render(report({}), Presentation()).values()
    assert b"25.0% tested; 3 unjudged, so gates use 12.5% effective (1 of 8)." in page
