"""What the page says about reasons, outcomes and scores."""

import pytest
from attrs import evolve

from gamma_framework.api import (
    Effects,
    Estimate,
    Outcome,
    Report,
    SkippedCode,
    UndoneChange,
    Verdict,
    percent,
)
from gamma_html.words import cause_in_words, measured

from .samples import KILLED, REPORT, SOURCES, SURVIVED, result, with_verdicts


def test_the_overview_has_the_scores_and_counts_of_the_report(page):
    page.open(REPORT, "#/overview")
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


def test_untested_and_unjudged_changes_are_listed_as_text(page):
    change = UndoneChange("src/lib.rs", 6, "has", "a <b> c", "", Outcome.SURVIVED)
    skipped = SkippedCode("src/lib.rs", ((9, 9),), "it is for another platform")
    undone = (change, evolve(change, line=7, outcome=Outcome.KILLED))
    page.open(evolve(with_verdicts(b1=KILLED), undone=undone, skipped=(skipped,)), "#/overview")
    assert [" ".join(text.split()) for text in page.texts("#changes li")] == [
        "src/lib.rs:6 in has: no test tells the old code from the new Now: a <b> c",
        "src/lib.rs:9 was not judged: it is for another platform",
    ]


def test_every_outcome_is_explained_where_it_is_shown(page):
    results = (result(o.value, "src/lib.rs", "10", "11", "literal.x", Verdict(o)) for o in Outcome)
    page.open(Report(tuple(results), SOURCES), "#/overview")
    meanings = dict(zip(page.texts("#meanings dt"), page.texts("#meanings dd"), strict=True))
    assert list(meanings) == list(Outcome)
    assert "does not compile" in meanings["unviable"]
    assert "leaves the code out" in meanings["notbuilt"]
    page.click("#counts .notbuilt")
    assert page.text("#mutants .meaning") == meanings["notbuilt"]
    page.click("a.mutant")
    assert page.text(".card .meaning") == meanings["notbuilt"]


def test_both_scores_are_explained(page):
    page.open(REPORT, "#/overview")
    effective, tested = page.texts(".dial .meaning")
    assert "even in code that no test runs" in effective
    assert "without the code that no test runs" in tested


@pytest.mark.parametrize(
    ("cause", "words"),
    [
        ("branch-never-taken", "Branch never taken"),
        ("unchecked_SQL", "Unchecked SQL"),
        ("unknown", "Cause unknown"),
        ("-", "Cause unknown"),
    ],
)
def test_any_cause_is_put_in_words(cause, words):
    assert cause_in_words(cause) == words


@pytest.mark.parametrize(
    ("infected", "effects", "lines"),
    [
        (None, Effects(), []),
        (False, Effects(), ["The edit never changed the value of the edited code."]),
        (
            True,
            Effects(value=False, expression="a\n  + b", only_value="0"),
            [
                "The edit never changed the value of `a + b`.",
                "Without the edit, `a + b` was always `0`.",
            ],
        ),
        (
            None,
            Effects(value=True, condition=False, expression="c == '`'"),
            [
                "In some test, the edit changed the value of the edited expression.",
                "The edit never changed the value of the condition that holds the edit.",
            ],
        ),
        (
            None,
            Effects(path=True, result=False, only_result="empty"),
            [
                "In some test, the edit changed which other parts of the function ran, or how often.",
                "The edit never changed what the function returned.",
                "Without the edit, the function's result was always empty.",
            ],
        ),
    ],
)
def test_only_what_was_measured_is_put_in_words(infected, effects, lines):
    verdict = Verdict(Outcome.SURVIVED, infected=infected, effects=effects)
    assert measured(verdict).splitlines() == lines


def test_a_card_says_what_was_measured(page):
    effects = Effects(value=True, expression="len < 10")
    page.open(with_verdicts(a1=evolve(SURVIVED, effects=effects)), "#a1")
    assert page.text(".measured") == "In some test, the edit changed the value of len < 10."
    assert page.texts(".card dt") == ["Why", "Measured", "Reached by", "Commands"]


def test_a_run_that_ran_out_of_time_shows_its_interval(page):
    pending = evolve(REPORT.results[0], verdict=Verdict(Outcome.PENDING))
    page.open(evolve(REPORT, results=(pending, *REPORT.results[1:]), estimate=Estimate(0, 1, True)))
    assert page.text("#unjudged").endswith("is between 25.0% and 50.0%.")
