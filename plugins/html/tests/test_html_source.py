"""The source view and a mutant's card."""

import pytest

from .samples import REPORT, large


def test_the_tree_has_scores_and_opens_files(page):
    page.open(REPORT)
    page.click("#tab-source")
    assert page.texts("#tree summary, #tree a") == [
        "src25.0%",
        "lib.rs0.0%",
        "math50.0%",
        "sum.rs50.0%",
    ]
    page.click("#tree a[href$='sum.rs']")
    assert page.text("#path b") == "src/math/sum.rs"
    page.click(".dot")
    assert page.mutant == "#b1"
    page.driver.back()
    page.settle()
    assert page.mutant == ""


def test_a_link_opens_a_mutant_with_its_exact_span(page):
    page.open(REPORT, "#a1")
    assert page.text(".selected") == "len < 10"
    assert page.text(".diff .ins").endswith("); len <= 10")
    assert page.text(".reason") == "no test has len == 10 here"
    assert "never changed the value" in page.text(".card")
    assert page.texts(".card dd a") == ["small"]
    assert page.texts(".command code") == ["gamma explain a1", "gamma run --mutant a1"]


def test_a_span_of_several_lines_is_marked_on_each(page):
    page.open(REPORT, "#b1")
    assert page.texts(".selected") == ["{", "    a + b", "}"]
    assert page.texts(".diff del") == ["{", "    a + b", "}"]


def test_a_link_opens_a_mutant_that_the_filter_hides(page):
    page.open(REPORT, "#b2")
    assert page.texts(".card dt") == ["Killed by", "Reached by", "Commands"]


def test_comments_and_strings_hide_keywords(page):
    page.open(REPORT, "#/source/src/lib.rs")
    assert page.texts(".is-comment") == ["/* a /* nested */ fn */"]
    assert page.texts(".is-string") == ['"é😀"', 'r#"if "x""#', "'\"'"]
    assert page.texts(".is-keyword") == ["pub", "fn", "let"]


@pytest.mark.parametrize(
    ("files", "separator"),
    [(500, "\n"), (1, "\n"), (1, " ")],
    ids=["files", "one file", "one line"],
)
def test_fifty_thousand_mutants_are_drawn_only_as_needed(page, files, separator):
    page.open(large(files, separator), f"#{49_999:012x}")
    assert page.on_screen(".card")
    assert page.text(".selected") == "a + b"
    assert ("not shown" in page.text("#code")) == (separator == " ")
    page.press("4")
    assert page.text("#mutants .more").startswith("Showing 100 of 25,000")
    assert page.run("return document.querySelectorAll('*').length") < 15_000


def test_scrolling_draws_lines_and_a_visit_elsewhere_keeps_the_place(page):
    page.open(large(1, total=2000), "#/source")
    page.run("document.getElementById('code').scrollTop = 999 * 20")
    page.settle()
    assert page.on_screen("[id='line:1010']")
    page.press("1")
    page.press("3")
    assert page.on_screen("[id='line:1010']")
