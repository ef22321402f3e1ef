"""The list of tests, and the page of one."""

import pytest
from attrs import evolve

from gamma_framework.api import (
    Cost,
    Outcome,
    Verdict,
)

from .samples import ADDS, IDLE, REPORT, SMALL, with_verdicts


def test_tests_are_listed_by_what_they_kill_and_miss(page):
    page.open(REPORT, "#/tests")
    assert page.texts("a.test code, a.test b") == ["small", "3", "0", "2"]
    page.click(".choice:nth-child(3)")
    assert page.texts("a.test code") == ["small", "idle"]
    assert "Only the first killer" in page.text("#tests")
    page.click(".choice:nth-child(2)")
    page.click("a.test")
    assert page.texts("#tests h2") == ["Reaches, undetected: 0", "Was the first to kill: 1"]
    page.click("#tests .mutant")
    assert page.mutant == "#b2"


def test_tests_rank_by_time(page):
    costs = {SMALL: Cost(0.004, 12.0, 9), ADDS: Cost(2.5, 0.25, 1)}
    page.open(evolve(REPORT, costs=costs), "#/tests")
    page.click("#rank-time")
    assert page.texts("a.test code, a.test .time") == [
        "adds",
        "2.5 s",
        "250 ms",
        "small",
        "4 ms",
        "12.0 s",
    ]
    page.click("#rank-sweep")
    assert page.texts("a.test code") == ["small", "adds"]
    page.click("a.test")
    assert "One run takes 4 ms" in page.text("#tests")


def test_a_merged_report_shows_only_the_time_of_one_run(page):
    page.open(evolve(REPORT, costs={SMALL: Cost(0.004)}), "#/tests")
    assert (page.texts(".time"), page.texts("#rank-sweep")) == (["4 ms"], [])


def test_a_report_without_times_offers_no_ranking_by_time(page):
    page.open(REPORT, "#/tests")
    assert (len(page.texts(".choice")), page.texts(".time")) == (3, [])


@pytest.mark.parametrize(
    ("outcome", "reason", "heading", "label"),
    [
        (Outcome.TIMEOUT, "`small` is in an endless loop", "Hangs on", "Hangs"),
        (
            Outcome.OUTOFMEM,
            "`small` exceeded its memory ceiling",
            "Runs out of memory on",
            "Out of memory",
        ),
    ],
)
def test_a_test_that_hangs_is_not_said_to_miss_the_mutant(page, outcome, reason, heading, label):
    report = with_verdicts(a1=Verdict(outcome, reason, (), (IDLE, SMALL)))
    page.open(report, "#/tests?rank=hangs")
    assert page.texts("a.test code, a.test b") == ["small", "3", "0", "1", "1"]
    page.click("a.test")
    assert page.texts("#tests h2")[:2] == [f"{heading}: 1", "Reaches, undetected: 1"]
    assert page.listed == ["a1", "b1"]
    page.click("#tests .mutant")
    assert page.texts(".card dt")[1:3] == [label, "Reached by"]
    assert page.texts(".card dd a") == ["small", "idle", "small"]
    page.click(".card dd a[href='#/tests/1']")
    assert page.texts("#tests h2")[:2] == [
        "Reaches, undetected: 0",
        "Reaches, but another test or the build did not finish: 1",
    ]
