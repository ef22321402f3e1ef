"""Which mutants the chips, the menus and the search select."""

import pytest

from gamma_framework.api import (
    CaseId,
    Outcome,
    Report,
    Verdict,
)

from .samples import ENTER, ESCAPE, REPORT, SUM, SURVIVED, result, with_verdicts


def test_filters_choose_by_outcome_and_family(page):
    page.open(REPORT, "#/mutants")
    assert page.texts("#mutants .badge") == ["survived", "uncovered", "survived"]
    page.click("#all")
    assert page.texts("#mutants .badge") == ["survived", "uncovered", "survived", "killed"]
    page.click("option[value=arith]")
    assert page.texts(".change del, .change ins") == ["+", "-"]
    assert page.text("#matches") == "1 of 4 mutants"
    page.click("#tab-overview")
    page.click("#counts .survived")
    assert page.texts("#mutants .badge") == ["survived", "survived"]


def test_search_narrows_the_list_and_enter_opens_a_match(page):
    page.open(REPORT, "#/overview")
    page.press("/")
    page.press("SUM.rs test")
    assert (page.view, page.text("#matches")) == ("mutants", "1 of 4 mutants")
    page.press(ENTER)
    assert page.mutant == "#b1"
    page.press("/")
    page.press(ESCAPE)
    assert page.text("#matches") == "3 of 4 mutants"


DOCTEST = CaseId("demo", "doc", "src/lib.rs - fits (line 2)")
NAMES_A_FILE = Verdict(Outcome.SURVIVED, f"`{DOCTEST.name}` ran it", (), (DOCTEST,))


def test_a_chip_shows_its_outcome_alone(page):
    page.open(REPORT, "#/mutants")
    page.click(".chip.survived")
    assert page.listed == ["a1", "b1"]
    page.click(".chip.killed")
    assert page.listed == ["b2"]
    page.click(".chip.killed")
    assert page.listed == ["a1", "a2", "b1"]


def test_shift_and_a_chip_adds_or_removes_its_outcome(page):
    page.open(REPORT, "#/mutants")
    page.shift_click(".chip.survived")
    page.shift_click(".chip.killed")
    assert page.listed == ["a2", "b2"]
    page.click("#undetected")
    assert page.listed == ["a1", "a2", "b1"]


@pytest.mark.parametrize(
    ("query", "ids"),
    [
        ("src/lib.rs", ["a1", "a2"]),
        ("lib.rs", ["a1", "a2"]),
        ("src/li", ["a1", "a2"]),
        (".\\src\\lib.rs", ["a1", "a2"]),
        ("src/lib.rs literal", ["a2"]),
        ("src/math/", ["b1", "b2"]),
        ("src/math/sum.rs:2", ["b2"]),
        ("src/math/sum.rs:2:5", ["b2"]),
        (DOCTEST.name, ["b1"]),
    ],
)
def test_a_path_in_a_search_selects_by_file_and_not_by_reason(page, query, ids):
    page.open(with_verdicts(b1=NAMES_A_FILE), "#/overview")
    page.search(query)
    assert page.listed == ids


def test_a_whole_path_does_not_select_a_longer_one(page):
    sources = {"src/lib.rs": SUM, "cli/src/lib.rs": SUM}
    results = (
        result(f"m{n}", file, "a + b", "a", "arith.x", SURVIVED, sources)
        for n, file in enumerate(sources)
    )
    page.open(Report(tuple(results), sources), "#/overview")
    page.search("src/lib.rs")
    assert page.listed == ["m0"]


def test_the_file_menu_selects_a_file_or_a_folder(page):
    page.open(with_verdicts(b1=NAMES_A_FILE), "#/mutants")
    page.click("option[value='src/lib.rs']")
    assert page.listed == ["a1", "a2"]
    page.click("option[value='src/math/']")
    assert page.listed == ["b1"]
    page.click("#tab-source")
    assert page.text("#path b") == "src/math/sum.rs"
    page.click("option[value='src/lib.rs']")
    assert page.text("#path b") == "src/lib.rs"


@pytest.mark.parametrize(
    ("start", "query", "ids"),
    [
        ("#/overview", "small", ["a1", "b1", "b2"]),
        ("#/overview", "adds", ["b2"]),
        ("#/overview", "b2", ["b2"]),
        ("#/overview", "#b2", ["b2"]),
        ("#/overview", "#b", ["b1", "b2"]),
        ("#/mutants?outcome=survived&family=literal", "#b2", ["b2"]),
        ("#/mutants?outcome=survived", "small", ["a1", "b1"]),
    ],
)
def test_a_search_finds_every_mutant_of_a_test_or_an_id(page, start, query, ids):
    page.open(REPORT, start)
    page.search(query)
    assert page.listed == ids


def test_a_search_stays_behind_when_the_view_changes(page):
    page.open(REPORT, "#/overview")
    page.search("literal")
    page.click("#tab-tests")
    assert page.texts("a.test code") == ["small"]
    page.search("adds")
    assert page.texts("a.test code") == ["adds"]
    page.click("a.test")
    page.click("#tests .mutant")
    assert (page.mutant, page.text("#path span")) == ("#b2", "2 of 2 mutants shown")
    assert page.run("return document.getElementById('search').value") == ""


def test_a_filter_never_hides_the_open_mutant(page):
    page.open(REPORT, "#a1?q=nothing")
    assert (page.address, page.text("#path span")) == ("#a1", "2 of 2 mutants shown")
    page.click(".chip.uncovered")
    assert (page.mutant, page.text("#path span")) == ("", "1 of 2 mutants shown")


def test_an_empty_list_offers_to_clear_the_filter(page):
    page.open(REPORT, "#/mutants?outcome=killed&family=literal")
    page.click(".empty button")
    assert page.listed == ["a1", "a2", "b1"]
