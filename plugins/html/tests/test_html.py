"""The page as a whole: its bytes, its safety, and reports that lack parts."""

import copy
import subprocess
import sys

import pytest
from attrs import evolve

from gamma_framework.api import (
    CaseId,
    Outcome,
    Presentation,
    Report,
    Statistics,
    Verdict,
)
from gamma_html import HtmlSink

from .samples import (
    AS_SHOWN,
    HOSTILE,
    REPORT,
    SOURCES,
    result,
)


def render(report):
    return HtmlSink().render(report, Presentation())["gamma-report.html"]


def test_equal_reports_give_the_same_bytes():
    apart = tuple(copy.deepcopy(result) for result in reversed(REPORT.results))
    assert render(evolve(REPORT, results=apart)) == render(REPORT)


def test_loading_the_plugin_does_not_load_the_template_engine():
    check = "import sys, gamma_html; assert 'jinja2' not in sys.modules"
    subprocess.run([sys.executable, "-c", check], check=True)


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


def test_hostile_text_stays_text(page):
    case, path = CaseId(HOSTILE, HOSTILE, HOSTILE), f"{HOSTILE}\udcff.rs"
    sources = {path: f"// {HOSTILE}\n".encode() + b"\xff"}
    verdict = Verdict(Outcome.SURVIVED, HOSTILE, (), (case,))
    one = result(HOSTILE, path, HOSTILE, HOSTILE * 2, HOSTILE, verdict, sources)
    one = evolve(one, mutant=evolve(one.mutant, item_path=HOSTILE))
    statistics, notes = Statistics({HOSTILE: 1.0}), (HOSTILE, "\udcff")
    page.open(Report((one,), sources, {case: path}, statistics, notes, project=HOSTILE))
    assert page.texts("#notes li")[0].startswith(HOSTILE[:-2])
    page.press("45]j")
    assert page.text(".selected") == page.text(".reason") == page.text("dd a") == AS_SHOWN
    assert page.texts(".command code")[0].startswith("gamma explain '</script>")
    assert page.driver.title.startswith("</script>")
    assert page.run("return [document.scripts.length, document.images.length]") == [2, 0]
    assert not {"\u202e", "\x1b"} & set(
        page.run("return document.documentElement.outerHTML.toWellFormed()")
    )


PENDING = tuple(evolve(result, verdict=Verdict(Outcome.PENDING)) for result in REPORT.results)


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
    assert page.view == "findings"
    page.press("2345][j")
    assert (page.text("#effective"), page.mutant) == (score, mutant)
