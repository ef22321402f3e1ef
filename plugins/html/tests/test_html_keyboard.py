"""The keys, and where the focus goes."""

import pytest

from .samples import ENTER, ESCAPE, REPORT, TAB, large


def test_keys_move_between_mutants_files_and_views(page):
    page.open(REPORT)
    for keys, mutant in [
        ("j", "#a1"),
        ("jj", "#b1"),
        ("j", "#a1"),
        ("kk", "#a2"),
        (ESCAPE, ""),
        ("]j", "#b1"),
        ("[", ""),
    ]:
        page.press(keys)
        assert page.mutant == mutant
    assert page.text("#path b") == "src/lib.rs"
    page.press("5")
    assert page.view == "tests"


def test_the_theme_switches_and_is_remembered(page):
    background = "return getComputedStyle(document.body).backgroundColor"
    page.open(REPORT)
    before = page.run(background)
    page.press("t")
    page.driver.refresh()
    assert page.run(background) != before
    page.click("#theme")
    assert page.run(background) == before


@pytest.mark.parametrize(
    ("start", "control", "focused"),
    [
        ("#/mutants", "a.mutant", ".card"),
        ("#/overview", ".gap.wide .name", "#code"),
        ("#/overview", "#counts .killed", "#mutants"),
        ("#/overview", "#tab-tests", "#tab-tests"),
        ("#/source", ".dot", ".dot"),
        ("#/source", "#tree a[href$='sum.rs']", "#tree a[href$='sum.rs']"),
        ("#a1", ".sibling:last-child", ".sibling.current"),
        ("#a1", ".close", ".dot"),
        ("#a1", ".card dd a", "#tests"),
        ("#/tests", "a.test", "#tests"),
        ("#/tests", "#rank-kills", "#rank-kills"),
        ("#/mutants", ".chip.killed", ".chip.killed"),
        ("#/mutants?family=arith", "#clear", "#mutants"),
    ],
)
def test_the_focus_stays_in_the_page_after_enter(page, start, control, focused):
    page.open(REPORT, start)
    before = page.address
    page.focus(control)
    page.press(ENTER)
    assert page.address != before
    assert page.has_focus(focused)


def test_the_focus_goes_with_the_open_mutant(page):
    page.open(REPORT)
    page.press("jj")
    page.press(TAB)
    assert (page.mutant, page.has_focus(".card .id")) == ("#a2", True)
    page.press(ESCAPE)
    assert page.has_focus(".dot[href='#a2']")


def test_show_more_gives_the_focus_to_the_first_new_row(page):
    page.open(large(1, total=300), "#/mutants")
    page.focus("#mutants .more")
    page.press(ENTER)
    assert page.has_focus("#mutants a:nth-child(101)")


@pytest.mark.parametrize(("menu", "value"), [("#family", "fn_value"), ("#in-file", "src/math/")])
def test_keys_work_after_a_choice_in_a_menu(page, menu, value):
    page.open(REPORT, "#/mutants")
    page.click(f"option[value='{value}']")
    page.focus(menu)
    page.press("j")
    assert (page.mutant, page.has_focus(menu)) == ("#b1", True)
