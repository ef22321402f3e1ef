"""What the page says about reasons, outcomes and scores."""

import pytest
from attrs import evolve

from gamma_framework.api import (
    Outcome,
    Report,
    Verdict,
    percent,
)

from .samples import KILLED, REPORT, SOURCES, SURVIVED, result, with_verdicts


def test_the_overview_has_the_scores_and_counts_of_the_report(page):
    page.open(REPORT)
    assert page.text("#effective") == percent(REPORT.score.effective) == "25.0%"
    assert page.text("#tested") == percent(REPORT.score.tested) == "33.3%"
    assert page.text("#unjudged") == ""
    assert page.texts("#counts button") == [f"{n} {o}" for o, n in REPORT.score.counts.items()]
    assert page.texts("#notes li") == ["one note"]
    assert page.texts(".gap.wide > b") == ["2", "1"]
    page.click(".skyline a")
    assert page.mutant == "#a1"


def test_unjudged_mutants_stand_beside_the_score(page):
    first, *others = REPORT.results
    flaky = evolve(first, verdict=Verdict(Outcome.FLAKY))
    page.open(evolve(REPORT, results=(flaky, *others)))
    assert page.text("#unjudged") == "1 unjudged, so gates use 25.0% effective (1 of 4)."


@pytest.mark.parametrize(
    ("address", "where"),
    [("#a1", ".reason"), ("#/mutants", "#mutants"), ("#/tests/2", "#tests"), ("", "#notes")],
)
def test_code_in_a_reason_or_a_note_is_shown_without_backticks(page, address, where):
    text = "no test has `<b> == 10` here"
    report = with_verdicts(a1=evolve(SURVIVED, reason=text), b1=KILLED)
    page.open(evolve(report, notes=(text,)), address)
    assert "no test has <b> == 10 here" in page.text(where)
    assert page.texts(f"{where} code.quoted") == ["<b> == 10"]


def test_every_outcome_is_explained_where_it_is_shown(page):
    results = (result(o.value, "src/lib.rs", "10", "11", "literal.x", Verdict(o)) for o in Outcome)
    page.open(Report(tuple(results), SOURCES))
    meanings = dict(zip(page.texts("#meanings dt"), page.texts("#meanings dd"), strict=True))
    assert list(meanings) == list(Outcome)
    assert "does not compile" in meanings["unviable"]
    assert "leaves the code out" in meanings["notbuilt"]
    page.click("#counts .notbuilt")
    assert page.text("#mutants .meaning") == meanings["notbuilt"]
    page.click("a.mutant")
    assert page.text(".card .meaning") == meanings["notbuilt"]


def test_both_scores_are_explained(page):
    page.open(REPORT)
    effective, tested = page.texts(".dial .meaning")
    assert "even in code that no test runs" in effective
    assert "without the code that no test runs" in tested
