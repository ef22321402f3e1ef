"""Finding one's way through a long report."""

import pytest
from attrs import evolve

from gamma_framework.api import CaseId, Cost, Finding, Outcome, TrendPoint, Verdict

from .samples import (
    ADDS,
    ESCAPE,
    IDLE,
    PAGE_DOWN,
    REPORT,
    SMALL,
    WITH_FINDINGS,
    large,
    many_findings,
)

NAMED = CaseId("demo", "lib", "reads_a_tag_name")
ITEMS = {
    "a1": "Node::has_tag_name",
    "a2": "parse",
    "b1": "Stream<'input, F: Fn() -> Vec<u8>>::tag_name",
    "b2": "Stream<'input, F: Fn() -> Vec<u8>>::tag_name",
}
FUNCTIONS = evolve(
    REPORT,
    results=tuple(
        evolve(
            r,
            mutant=evolve(r.mutant, item_path=ITEMS[r.mutant.id]),
            verdict=evolve(r.verdict, covered_by=(NAMED,)),
        )
        for r in REPORT.results
    ),
    tests={**REPORT.tests, NAMED: "src/lib.rs"},
    findings=tuple(Finding(f"f-000000{n}", (n,), "cause", "Advice.") for n in ("a2", "a1", "b1")),
)


def drawn(page):
    return [name[-2:] for name in page.texts(".finding .id")]


def test_a_method_is_found_without_its_type_parameters(page):
    page.open(FUNCTIONS)
    page.search("Stream::tag_name")
    assert drawn(page) == ["b1"]
    page.click("#tab-mutants")
    assert page.listed == ["b1", "b2"]


def test_a_search_lists_the_function_of_that_name_first(page):
    page.open(FUNCTIONS, "#/findings?q=tag_name")
    assert drawn(page) == ["b1", "a1", "a2"]
    page.press("jj")
    assert drawn(page) == ["a1"]
    page.click("#tab-mutants")
    assert page.listed == ["b1", "b2", "a1", "a2"]


def test_the_menu_of_functions_filters_and_follows_the_file(page):
    page.open(FUNCTIONS)
    page.click("option[value='Stream%3A%3Atag_name']")
    page.reload()
    assert drawn(page) == ["b1"]
    page.click("option[value='src/lib.rs']")
    assert page.texts("#in-function option") == ["Every function", "Node::has_tag_name", "parse"]
    assert drawn(page) == ["a2", "a1"]


@pytest.mark.parametrize("steps", [10, 30, 45])
def test_escape_returns_to_the_finding_and_the_keys_go_on_from_it(page, steps):
    page.open(many_findings(80))
    page.press("j" * steps + ESCAPE)
    assert page.on_screen(f"#finding-{steps} h2")
    page.press("j")
    assert page.texts(".rank") == [str(steps + 1)]


def test_the_keys_go_on_from_a_closed_mutant(page):
    page.open(REPORT)
    page.press("j" + ESCAPE + "j")
    assert page.mutant == "#a2"


def test_next_stays_under_the_pointer(page):
    page.open(many_findings(30), "#f-00000000")
    box = page.box(".next")
    for rank in range(2, 13):
        page.run("document.elementFromPoint(...arguments).click()", box["x"] + 5, box["y"] + 5)
        page.settle()
        assert page.texts(".rank") == [str(rank)]


@pytest.mark.parametrize(
    ("control", "scrolled"),
    [
        (None, "findings"),
        ("#tab-mutants", "mutants"),
        ("#tab-source", "code"),
        ("#theme", "findings"),
    ],
)
def test_page_down_scrolls_the_view(page, control, scrolled):
    page.open(many_findings(400))
    if control:
        page.click(control)
    page.press(PAGE_DOWN)
    page.driver.execute_async_script(
        """const [id, done] = arguments;
        (function wait() { document.getElementById(id).scrollTop ? done() : requestAnimationFrame(wait) })()""",
        scrolled,
    )
    assert page.run("return document.getElementById(arguments[0]).scrollTop", scrolled) > 0


def test_filters_carry_over_between_the_views(page):
    page.open(FUNCTIONS)
    page.click("option[value='src/lib.rs']")
    page.click(".chip.uncovered")
    assert drawn(page) == ["a2"]
    page.click("#tab-tests")
    page.click("#tab-mutants")
    assert page.listed == ["a2"]
    page.click(".chip.killed")
    page.click("#tab-findings")
    assert drawn(page) == ["a2", "a1"]


def test_a_card_names_the_tests_that_ran(page):
    page.open(evolve(FUNCTIONS, results=REPORT.results))
    assert "Tests that ranNone reaches this code." in page.text("#finding-1 dl")
    assert "Tests that ransmall" in page.text("#finding-2 dl")


def test_a_click_on_a_column_sorts_and_escape_closes_a_test(page):
    costs = {SMALL: Cost(0.5), ADDS: Cost(0.1), IDLE: Cost(2.0)}
    page.open(evolve(WITH_FINDINGS, costs=costs), "#/tests?rank=time")
    for column, names in [
        ("reached", ["small", "adds", "idle"]),
        ("reached", ["idle", "adds", "small"]),
        ("name", ["adds", "idle", "small"]),
    ]:
        page.click(f"#sort-{column}")
        assert page.texts("a.test code") == names
    page.click("a.test")
    assert page.text("#tests .title b") == "adds"
    page.press(ESCAPE)
    assert (page.texts("a.test code"), page.has_focus("a.test")) == (names, True)


def test_the_smallest_screen_shows_every_tab_and_keeps_the_titles(page):
    tests = [CaseId("demo", "lib", f"test_{n}") for n in range(60)]
    report = large(1, total=2)
    results = tuple(
        evolve(r, verdict=Verdict(Outcome.SURVIVED, "", (), tuple(tests))) for r in report.results
    )
    report = evolve(report, results=results, costs=dict.fromkeys(tests, Cost(1.0, 1.0)))
    metrics = {"width": 320, "height": 568, "deviceScaleFactor": 1, "mobile": False}
    page.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
    try:
        page.open(report, "#/tests?q=test")
        assert page.box("#tab-tests")["right"] <= page.box("#tabs")["right"] + 0.5
        page.run("document.getElementById('tests').scrollTop = 1500")
        page.settle()
        assert page.on_screen("#sort-missed")
    finally:
        page.driver.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})


def test_the_overview_shows_the_trend(page):
    day = 86_400_000
    trend = (
        TrendPoint(0, 50, 9, 0, 0),
        TrendPoint(day, 75, 6, 1, 4),
        TrendPoint(2 * day, 70, 7, 1, 0),
    )
    page.open(evolve(REPORT, trend=trend), "#/overview")
    assert page.texts("#trend tbody tr:nth-child(2) td") == [
        "1970-01-02 00:00",
        "75.0%",
        "6",
        "1",
        "4",
    ]
    heights = [page.box(f"#trend circle:nth-of-type({n})")["y"] for n in (1, 2, 3)]
    assert heights[1] < heights[2] < heights[0]
    page.open(evolve(REPORT, trend=trend[:1]), "#/overview")
    assert not page.texts("#trend")
