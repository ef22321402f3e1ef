"""The view on which the page opens."""

import pytest
from attrs import evolve

from gamma_framework.api import CaseId, CasePlace, Finding, Outcome, Report, Verdict

from .samples import (
    AS_SHOWN,
    BOUNDARY,
    ENTER,
    ESCAPE,
    HOSTILE,
    KILLED,
    MINOR,
    REPORT,
    WITH_FINDINGS,
    many_findings,
    with_verdicts,
)

AA, BB = BOUNDARY.id, MINOR.id
BOTH_MAJOR = evolve(WITH_FINDINGS, findings=(BOUNDARY, evolve(MINOR, minor=False)))
PENDING = Verdict(Outcome.PENDING)


def drawn(page):
    return page.texts(".finding .id")


def test_the_page_opens_on_the_scores_and_the_findings(page):
    page.open(WITH_FINDINGS)
    assert (page.view, page.texts("#brief strong")) == ("findings", ["25.0%", "33.3%"])
    head = ["1", "Boundary never met", "needs an input", "2 mutants", AA]
    assert page.texts(".finding .head > *") == head
    assert page.text(".where a") == "src/lib.rs:3:40"
    assert (page.text(".advice"), page.text(".advice code")) == ("Try len == 10.", "len == 10")
    assert page.texts(".finding :is(del, ins)") == ["len < 10", "len <= 10"]
    assert page.texts(".command code") == [
        f"gamma run --mutant {AA}",
        f"gamma explain {AA}",
        f'gamma accept {AA} --reason "..."',
    ]


def test_the_nearest_test_has_its_place_and_leads_to_its_page(page):
    page.open(WITH_FINDINGS)
    assert page.texts(".nearest > *") == ["small", "tests/fits.rs:7"]
    page.click(".nearest a")
    assert (page.text("#tests .title b"), page.view) == ("small", "tests")
    assert "tests/fits.rs:7" in page.text("#tests")


def test_a_test_with_no_known_place_is_shown_with_its_suite(page):
    finding = evolve(BOUNDARY, test=CaseId("demo", "doc", "unlisted"))
    page.open(evolve(REPORT, findings=(finding,)))
    assert page.texts(".nearest > *") == ["unlisted", "demo doc"]


def test_other_mutants_are_folded_and_back_finds_them_open(page):
    page.open(WITH_FINDINGS)
    assert (page.text(".others summary"), page.listed) == ("1 other mutant", [])
    page.focus(".others summary")
    page.press(ENTER)
    page.click(".others a")
    assert page.mutant == "#a2"
    page.back()
    assert (page.listed, page.has_focus(".others a")) == (["a2"], True)


def test_minor_findings_come_last_and_are_folded(page):
    page.open(WITH_FINDINGS)
    assert drawn(page) == [AA]
    page.click(".minors > summary")
    assert (drawn(page), page.text(".minors h2")) == ([AA, BB], "Acme rule")


@pytest.mark.parametrize("address", [f"#/findings/{BB}", f"#{BB}"])
def test_a_finding_has_an_address(page, address):
    page.open(WITH_FINDINGS, address)
    assert (drawn(page), page.address) == ([BB], f"#/findings/{BB}")
    page.click(".previous")
    assert drawn(page) == [AA]
    page.click("#tab-findings")
    assert page.address == "#/findings"


@pytest.mark.parametrize(
    ("query", "ids"),
    [
        (BB, [BB]),
        (f"#{AA}", [AA]),
        ("f-0000", [AA]),
        ("a2", [AA]),
        ("sum.rs", [BB]),
        ("int_increment", [AA]),
        ("boundary-never-met", [AA]),
        ("seldom src/math/", [BB]),
        ("seldom src/lib.rs", []),
    ],
)
def test_a_search_selects_by_id_by_words_and_by_mutants(page, query, ids):
    page.open(WITH_FINDINGS)
    page.search(query)
    assert (page.view, drawn(page)) == ("findings", ids)


def test_a_search_for_a_killed_mutant_offers_the_mutants(page):
    page.open(WITH_FINDINGS)
    page.search("b2")
    page.click(".empty a")
    assert page.listed == ["b2"]


def test_the_id_of_a_finding_selects_its_mutants(page):
    page.open(WITH_FINDINGS, f"#/mutants?q={AA}")
    assert page.listed == ["a1", "a2"]


def test_the_file_filter_keeps_the_ranks(page):
    page.open(BOTH_MAJOR, f"#{AA}")
    page.click("option[value='src/math/']")
    assert (drawn(page), page.text(".rank")) == ([BB], "2")
    assert page.text("#matches") == "1 of 2 findings"


def test_keys_go_through_the_findings_and_back_to_the_list(page):
    page.open(BOTH_MAJOR)
    for key, finding in [("j", AA), ("j", BB), ("j", AA), ("k", BB)]:
        page.press(key)
        assert (drawn(page), page.has_focus(".finding")) == ([finding], True)
    page.press(ESCAPE)
    assert (drawn(page), page.has_focus("#finding-2")) == ([AA, BB], True)
    page.press("/")
    page.press(f"sum.rs{ENTER}")
    page.press("j")
    assert page.address == f"#/findings/{BB}?q=sum.rs"


def test_a_card_has_the_advice_of_its_finding_and_leads_to_it(page):
    page.open(WITH_FINDINGS, "#a2")
    assert page.text(".card .advice") == "Try len == 10."
    page.click(".its-finding a")
    assert (page.view, drawn(page)) == ("findings", [AA])


def test_thousands_of_findings_are_drawn_only_as_needed(page):
    page.open(many_findings(5000))
    assert len(drawn(page)) == 25
    assert page.run("return document.querySelectorAll('*').length") < 3000
    page.click(".finding + .more")
    assert (len(drawn(page)), page.has_focus("#finding-26")) == (50, True)
    page.open(many_findings(5000), f"#f-{4999:08x}")
    assert page.texts(".rank") == ["5,000"]


@pytest.mark.parametrize(
    ("report", "words"),
    [
        (Report((), {}), "this report has no mutants"),
        (with_verdicts(a1=KILLED, a2=KILLED, b1=KILLED), "every judged mutant was killed"),
        (with_verdicts(a1=PENDING, a2=PENDING, b1=PENDING, b2=PENDING), "no mutant was judged"),
        (REPORT, "Show 3 undetected mutants"),
    ],
)
def test_a_report_with_no_findings_says_why(page, report, words):
    page.open(report)
    assert words in page.text("#findings .empty")


def test_hostile_text_in_a_finding_stays_text(page):
    case = CaseId(HOSTILE, HOSTILE, HOSTILE)
    finding = Finding(HOSTILE, ("a1", "gone"), HOSTILE, f"{HOSTILE}`{HOSTILE}`", HOSTILE, case)
    page.open(evolve(REPORT, findings=(finding,), test_places={case: CasePlace(HOSTILE, 1)}))
    page.click(".finding .id")
    assert (page.text("#notice"), drawn(page)) == ("", [AS_SHOWN])
    assert page.texts(".nearest > *") == [AS_SHOWN, f"{AS_SHOWN}:1"]
    assert page.texts(".command code")[1].startswith("gamma explain '</script>")
    page.click(".where a")
    assert page.texts(".advice") == [AS_SHOWN * 2] * 2
    assert page.run("return [document.scripts.length, document.images.length]") == [2, 0]
    assert not {"\u202e", "\x1b"} & set(page.run("return document.documentElement.outerHTML"))
