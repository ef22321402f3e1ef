"""The page, as a reader meets it in a browser."""

import copy
import subprocess
import sys

import pytest
from attrs import evolve

from gamma_framework.api import (
    CaseId,
    Lines,
    Mutant,
    Outcome,
    Presentation,
    Report,
    Result,
    Span,
    Statistics,
    Verdict,
    percent,
)
from gamma_html import HtmlSink

ESCAPE, ENTER = "\ue00c", "\ue007"
HOSTILE = """</script><!--<script>document.title='ran'</script><img src=x onerror="document.title='ran'">{{ 7 }}&amp;\u202e\x1b"""
AS_SHOWN = HOSTILE[:-2] + r"\u{202e}\u{1b}"

LIB = """\ufeff/* a /* nested */ fn */\r
pub fn fits(len: usize) -> bool {\r
    let _ = ("é😀", r#"if "x""#, '"'); len < 10\r
}\r
""".encode()
SUM = b"fn sum(a: u8, b: u8) -> u8 {\n    a + b\n}\n"
SOURCES = {"src/lib.rs": LIB, "src/math/sum.rs": SUM}
SMALL, ADDS, IDLE = (CaseId("demo", "lib", name) for name in ("small", "adds", "idle"))


def result(name, file, original, replacement, mutator, verdict, sources=SOURCES):
    start = sources[file].index(original.encode())
    span, lines = Span(start, start + len(original.encode())), Lines(sources[file])
    where = lines.position(span.start), lines.position(span.end)
    mutant = Mutant(name, "demo", file, "", span, *where, mutator, "item", original, replacement)
    return Result(mutant, verdict)


SURVIVED = Verdict(Outcome.SURVIVED, "no test has `len == 10` here", (), (SMALL,), infected=False)
KILLED = Verdict(Outcome.KILLED, "", (ADDS,), (ADDS, SMALL))
UNCOVERED = Verdict(Outcome.UNCOVERED, "no test reaches this code")
REPORT = Report(
    (
        result("a1", "src/lib.rs", "len < 10", "len <= 10", "relational.lt_to_le", SURVIVED),
        result("a2", "src/lib.rs", "10", "11", "literal.int_increment", UNCOVERED),
        result("b1", "src/math/sum.rs", "{\n    a + b\n}", "{ 0 }", "fn_value.zero", SURVIVED),
        result("b2", "src/math/sum.rs", "a + b", "a - b", "arith.add_to_sub", KILLED),
    ),
    SOURCES,
    dict.fromkeys((SMALL, ADDS, IDLE), "src/lib.rs"),
    Statistics({"build": 1.5}),
    notes=("one note",),
    project="demo",
)


def large(files, separator="\n", total=50_000):
    statement = f"let x = a + b;{separator}"
    source = statement.encode() * (total // files)
    lines, sources = Lines(source), {f"src/m{n // 50}/f{n}.rs": source for n in range(files)}
    results = []
    for file in sources:
        for start in range(8, len(source), len(statement)):
            place = Span(start, start + 5), lines.position(start), lines.position(start + 5)
            name = f"{len(results):012x}"
            mutant = Mutant(name, "demo", file, "", *place, "arith.add", "f", "a + b", "a - b")
            results.append(Result(mutant, SURVIVED if len(results) % 2 else KILLED))
    return evolve(REPORT, results=tuple(results), sources=sources)


def render(report):
    return HtmlSink().render(report, Presentation())["gamma-report.html"]


def test_equal_reports_give_the_same_bytes():
    apart = tuple(copy.deepcopy(result) for result in reversed(REPORT.results))
    assert render(evolve(REPORT, results=apart)) == render(REPORT)


def test_loading_the_plugin_does_not_load_the_template_engine():
    check = "import sys, gamma_html; assert 'jinja2' not in sys.modules"
    subprocess.run([sys.executable, "-c", check], check=True)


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


def test_the_content_security_policy_blocks_other_content(page):
    page.open(REPORT)
    assert page.run("return document.querySelector('[http-equiv]').content").startswith(
        "default-src 'none';"
    )
    page.run(
        "document.body.append(Object.assign(document.createElement('script'), {text: 'window.ran = 1'}))"
    )
    assert page.run("return window.ran") is None
    assert "Content Security Policy" in page.driver.get_log("browser")[0]["message"]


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
    assert page.text(".reason") == SURVIVED.reason
    assert "never differed" in page.text(".card")
    assert page.texts(".card dd a") == ["small"]
    assert page.texts(".command code") == ["gamma explain a1", "gamma run --mutant a1"]


def test_a_span_of_several_lines_is_marked_on_each(page):
    page.open(REPORT, "#b1")
    assert page.texts(".selected") == ["{", "    a + b", "}"]
    assert page.texts(".diff del") == ["{", "    a + b", "}"]


def test_a_link_opens_a_mutant_that_the_filter_hides(page):
    page.open(REPORT, "#b2")
    assert page.texts(".card dt") == ["Killed by", "Reached by", "Commands"]


def test_a_dead_link_says_so(page):
    page.open(REPORT, "#gone%")
    assert (page.view, page.text("#notice")) == ("overview", "This report has no mutant gone%.")


def test_comments_and_strings_hide_keywords(page):
    page.open(REPORT, "#/source/src/lib.rs")
    assert page.texts(".is-comment") == ["/* a /* nested */ fn */"]
    assert page.texts(".is-string") == ['"é😀"', 'r#"if "x""#', "'\"'"]
    assert page.texts(".is-keyword") == ["pub", "fn", "let"]


def test_filters_choose_by_outcome_and_family(page):
    page.open(REPORT, "#/mutants")
    assert page.texts("#mutants .badge") == ["survived", "uncovered", "survived"]
    page.click(".chip.survived")
    page.click(".chip.killed")
    assert page.texts("#mutants .badge") == ["uncovered", "killed"]
    page.click("option[value=arith]")
    assert page.texts(".change del, .change ins") == ["+", "-"]
    assert page.text("#matches") == "1 of 4 mutants"
    page.click("#tab-overview")
    page.click("#counts .survived")
    assert page.texts("#mutants .badge") == ["survived", "survived"]


def test_search_narrows_the_list_and_enter_opens_a_match(page):
    page.open(REPORT)
    page.press("/")
    page.press("SUM.rs test")
    assert (page.view, page.text("#matches")) == ("mutants", "1 of 4 mutants")
    page.press(ENTER)
    assert page.mutant == "#b1"
    page.press("/")
    page.press(ESCAPE)
    assert page.text("#matches") == "3 of 4 mutants"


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
    page.press("4")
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


def test_hostile_text_stays_text(page):
    case, path = CaseId(HOSTILE, HOSTILE, HOSTILE), f"{HOSTILE}\udcff.rs"
    sources = {path: f"// {HOSTILE}\n".encode() + b"\xff"}
    verdict = Verdict(Outcome.SURVIVED, HOSTILE, (), (case,))
    one = result(HOSTILE, path, HOSTILE, HOSTILE * 2, HOSTILE, verdict, sources)
    one = evolve(one, mutant=evolve(one.mutant, item_path=HOSTILE))
    statistics, notes = Statistics({HOSTILE: 1.0}), (HOSTILE, "\udcff")
    page.open(Report((one,), sources, {case: path}, statistics, notes, project=HOSTILE))
    assert page.texts("#notes li")[0].startswith(HOSTILE[:-2])
    page.press("34]j")
    assert page.text(".selected") == page.text(".reason") == page.text("dd a") == AS_SHOWN
    assert page.texts(".command code")[0].startswith("gamma explain '</script>")
    assert page.driver.title.startswith("</script>")
    assert page.run("return [document.scripts.length, document.images.length]") == [2, 0]
    assert not {"\u202e", "\x1b"} & set(
        page.run("return document.documentElement.outerHTML.toWellFormed()")
    )


PENDING = tuple(evolve(result, verdict=Verdict(Outcome.PENDING)) for result in REPORT.results)


def test_unjudged_mutants_stand_beside_the_score(page):
    first, *others = REPORT.results
    flaky = evolve(first, verdict=Verdict(Outcome.FLAKY))
    page.open(evolve(REPORT, results=(flaky, *others)))
    assert page.text("#unjudged") == "1 unjudged, so gates use 25.0% effective (1 of 4)."


@pytest.mark.parametrize(
    ("report", "score", "mutant"),
    [
        pytest.param(Report((), {}), "n/a", "", id="empty"),
        pytest.param(Report((), {"src/lib.rs": b""}), "n/a", "", id="no mutants"),
        pytest.param(Report(PENDING, SOURCES), "n/a", "#a1", id="listing"),
        pytest.param(evolve(REPORT, statistics=Statistics()), "25.0%", "#a1", id="merged"),
        pytest.param(Report(REPORT.results, {}), "25.0%", "#a1", id="no source"),
    ],
)
def test_every_view_works_on_a_sparse_report(page, report, score, mutant):
    page.open(report)
    page.press("234][j")
    assert (page.text("#effective"), page.mutant) == (score, mutant)


def test_a_narrow_window_needs_no_sideways_scrolling(page):
    metrics = {"width": 380, "height": 700, "deviceScaleFactor": 1, "mobile": False}
    page.open(REPORT)
    page.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
    try:
        for key in "1j34":
            page.press(key)
            assert page.run(
                "return [...document.querySelectorAll('html, .sheet, #code')].every(n => n.scrollWidth <= n.clientWidth)"
            )
    finally:
        page.driver.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})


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
    page.press("3")
    assert page.text("#mutants .more").startswith("Showing 100 of 25,000")
    assert page.run("return document.querySelectorAll('*').length") < 15_000


def test_scrolling_draws_lines_and_a_visit_elsewhere_keeps_the_place(page):
    page.open(large(1, total=2000), "#/source")
    page.run("document.getElementById('code').scrollTop = 999 * 20")
    page.settle()
    assert page.on_screen("[id='line:1010']")
    page.press("1")
    page.press("2")
    assert page.on_screen("[id='line:1010']")
