"""The page on a screen of 390 by 720."""

import pytest
from attrs import evolve

from gamma_framework.api import (
    CaseId,
    CasePlace,
    Cost,
    Outcome,
    Report,
    Verdict,
)

from .samples import BOUNDARY, REPORT, SUM, result

LONG = "a_name_that_is_much_too_long_for_one_line_of_a_small_screen"


@pytest.fixture
def phone(page):
    metrics = {"width": 390, "height": 720, "deviceScaleFactor": 1, "mobile": False}
    page.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
    yield page
    page.driver.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})


@pytest.mark.parametrize(
    ("address", "content"),
    [("", "main"), ("#a1", "#code"), ("#/mutants", "main"), ("#/tests", "main")],
)
def test_the_content_has_the_screen(phone, address, content):
    phone.open(REPORT, address)
    assert phone.box(content)["height"] >= 620


def test_no_name_is_cut_and_nothing_scrolls_sideways(phone):
    path, case = f"src/{LONG}/{LONG}.rs", CaseId("demo", "lib", LONG)
    one = result(
        "a1",
        path,
        "a + b",
        LONG,
        f"{LONG}.x",
        Verdict(Outcome.TIMEOUT, f"`{LONG}` hung", (), (case,)),
        {path: SUM},
    )
    one = evolve(one, mutant=evolve(one.mutant, item_path=LONG))
    two = evolve(one, mutant=evolve(one.mutant, id="a2"))
    report = Report((one, two), {path: SUM}, {case: path}, costs={case: Cost(1.0)}, project=LONG)
    finding = evolve(BOUNDARY, cause=LONG.replace("_", ""), advice=f"`{LONG}`", test=case)
    phone.open(evolve(report, findings=(finding,), test_places={case: CasePlace(path, 1)}))
    overflowing = """return [...document.querySelectorAll('html, header, nav, #filters, .sheet, #code, #tree, .card, .finding, .name, .row, #project')]
        .filter(n => n.scrollWidth > n.clientWidth).map(n => n.id || n.className)"""
    for selector in (
        ".others summary",
        ".finding .id",
        "#tab-overview",
        "#tab-tests",
        "#rank-hangs",
        "a.test",
        "#tab-mutants",
        "#mutants a.mutant",
        "#files",
        "#menu",
    ):
        phone.click(selector)
        assert phone.run(overflowing) == [], selector


def test_a_dot_is_large_enough_to_tap(phone):
    phone.open(REPORT, "#/source")
    dot = phone.box(".dot")
    assert min(dot["width"], dot["height"]) >= 24


def test_the_filters_and_the_files_open_on_request(phone):
    phone.open(REPORT, "#/mutants")
    assert not phone.on_screen(".chip.killed")
    phone.click("#menu")
    phone.click(".chip.killed")
    phone.click("#menu")
    assert (phone.listed, phone.on_screen("#matches")) == (["b2"], True)
    phone.click("#tab-source")
    phone.click("#files")
    phone.click("#tree a[href*='lib.rs']")
    assert (phone.text("#path b"), phone.on_screen(".line")) == ("src/lib.rs", True)
    phone.search("literal")
    assert phone.on_screen("#search")
