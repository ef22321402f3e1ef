"""The address holds the view, and the history holds the place in it."""

import pytest

from .samples import REPORT, large


@pytest.mark.parametrize(
    ("address", "lost"),
    [
        ("#gone%", "mutant gone%"),
        ("#/gone", "view gone"),
        ("#/findings/gone", "finding gone"),
        ("#f-00000000", "finding f-00000000"),
    ],
)
def test_a_dead_link_says_so(page, address, lost):
    page.open(REPORT, address)
    assert (page.view, page.text("#notice")) == ("findings", f"This report has no {lost}.")


def what_is_shown(page):
    controls = page.run("return [...document.querySelectorAll('input, select')].map(n => n.value)")
    return page.view, controls, page.texts("[aria-pressed=true], main > :not([hidden])")


@pytest.mark.parametrize(
    ("start", "clicks", "query", "address"),
    [
        (
            "#/mutants",
            [".chip.killed", "option[value=arith]", "option[value='src/math/']"],
            "a + b",
            "#/mutants?outcome=killed&family=arith&file=src/math/&q=a%20%2B%20b",
        ),
        (
            "#/mutants",
            ["#all", "#tab-source", "#tree a[href*='sum.rs']"],
            "",
            "#/source/src/math/sum.rs?outcome=all",
        ),
        ("#/mutants", [".chip.survived", "a.mutant"], "", "#a1?outcome=survived"),
        ("#/tests", ["#rank-none"], "idle", "#/tests?q=idle&rank=none"),
    ],
    ids=["mutants", "source", "one mutant", "tests"],
)
def test_the_address_holds_the_whole_view(page, start, clicks, query, address):
    page.open(REPORT, start)
    for selector in clicks:
        page.click(selector)
    if query:
        page.search(query)
    before = what_is_shown(page)
    assert page.address == address
    page.reload()
    assert what_is_shown(page) == before
    page.open(REPORT, address)
    assert what_is_shown(page) == before


@pytest.mark.parametrize(
    ("address", "lost"),
    [
        ("#/mutants?family=gone", "family gone"),
        ("#/mutants?outcome=killed,gone", "outcome killed,gone"),
        ("#/mutants?file=gone.rs", "file gone.rs"),
        ("#/source/gone.rs", "file gone.rs"),
        ("#/tests/99", "test 99"),
    ],
)
def test_an_address_from_another_report_says_what_is_missing(page, address, lost):
    page.open(REPORT, address)
    assert page.text("#notice") == f"This report has no {lost}."
    assert page.text("#matches") == "3 of 4 mutants"


@pytest.mark.parametrize(
    ("start", "more", "link"),
    [
        ("#/mutants", "#mutants .more", "#mutants a:nth-child(150)"),
        ("#/tests/2", "#tests .more", "#tests a.mutant:nth-child(45)"),
        ("#/overview", "#gaps .more", ".gap.wide:nth-child(15) .name"),
    ],
    ids=["mutants", "test", "overview"],
)
def test_back_and_reload_return_to_the_same_rows_and_scroll(page, start, more, link):
    page.open(large(20, total=1000), start)
    page.click(more)
    page.run("document.querySelector(arguments[0]).scrollIntoView({block: 'center'})", link)
    top = page.box(link)["top"]
    page.click(link)
    assert page.view == "source"
    page.back()
    assert (page.box(link)["top"], page.has_focus(link)) == (top, True)
    page.reload()
    assert page.box(link)["top"] == top


def test_back_returns_to_the_same_line_of_another_file(page):
    page.open(large(2, total=4000), "#/source")
    page.run("document.getElementById('code').scrollTop = 999 * 20")
    page.settle()
    top = page.box("[id='line:1010']")["top"]
    page.press("]")
    page.back()
    assert page.box("[id='line:1010']")["top"] == top


def test_back_undoes_one_filter_or_one_whole_search(page):
    page.open(REPORT, "#/mutants")
    page.click(".chip.survived")
    page.search("sum.rs")
    assert page.listed == ["b1"]
    page.back()
    assert page.listed == ["a1", "b1"]
    page.back()
    assert page.listed == ["a1", "a2", "b1"]
    page.driver.forward()
    page.settle()
    assert page.listed == ["a1", "b1"]
