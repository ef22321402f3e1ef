import pytest
from attrs import evolve
from markdown_it import MarkdownIt

from gamma_ci import SUMMARY_BYTES, CiSink
from gamma_ci.annotations import annotations
from gamma_ci.summary import summary
from gamma_framework.api import (
    CaseId,
    CasePlace,
    Finding,
    Finished,
    Position,
    Presentation,
    Report,
)
from gamma_framework.testing import sample_report, sample_result


def report(*results, minor=(), test=None, **fields):
    """Each undetected mutant is a finding, whose advice is its reason."""
    results = [evolve(r, mutant=evolve(r.mutant, id=f"{n:012x}")) for n, r in enumerate(results)]
    findings = [
        Finding(f"f-{n:08x}", (r.mutant.id,), "a-cause", r.verdict.reason or "Write it.",
                test=test, minor=n in minor)
        for n, r in enumerate(results)
        if r.verdict.outcome.undetected
    ]  # fmt: skip
    return Report(tuple(results), {}, findings=tuple(findings), **fields)


def finish(report, when="github"):
    CiSink().listen(Presentation(annotations=when))(Finished(report, ()))


@pytest.fixture(autouse=True)
def page(monkeypatch, tmp_path):
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path / "summary"))
    return tmp_path / "summary"


@pytest.mark.parametrize(
    ("when", "actions", "active"),
    [("auto", "true", True), ("auto", "", False), ("github", "", True), ("none", "true", False)],
)
def test_it_prints_only_when_asked_or_under_actions(
    when, actions, active, monkeypatch, capsys, page
):
    monkeypatch.setenv("GITHUB_ACTIONS", actions)
    finish(report(sample_result()), when)
    assert bool(capsys.readouterr().out) == page.exists() == active


def test_an_annotation_is_one_command_whatever_the_text():
    hostile = sample_result(reason="%0A\n::error::x ##[error]\x1b", file="a,b::c.rs")
    assert list(annotations(report(hostile, prefix="rust/"))) == [
        (
            "::warning file=rust/a%2Cb%3A%3Ac.rs,line=2,endLine=2,col=5,endColumn=9,"
            "title=a-cause%2C 1 mutant (f-00000000)"
            r"::%250A\n::error::x ##\[error]\x1b%0AUndetected: replace a + b with a - b in total"
        )
    ]


def test_a_span_of_several_lines_has_no_columns():
    assert "col" not in next(annotations(report(sample_result(end=Position(4, 1)))))


def test_ten_findings_are_annotated_in_rank_order_and_minor_ones_come_last():
    lines = list(annotations(report(*[sample_result()] * 25, minor=range(13, 25))))
    assert [line.split()[0] for line in lines] == ["::warning"] * 10 + ["3"] + ["::notice"] * 10 + [
        "2"
    ]
    assert all(f"(f-{n:08x})" in lines[n] for n in range(10))


def test_a_finding_of_several_mutants_has_one_entry():
    found = sample_report()
    (line,) = annotations(found)
    assert "4 mutants" in line
    assert summary(found, 9999).count(b"\n- ") == 1


def test_an_entry_has_the_advice_and_the_nearest_test():
    case = CaseId("shop", "lib", "adds")
    places = {case: CasePlace("tests/a.rs", 3)}
    found = report(
        sample_result(reason="Make `a > b` true."), test=case, test_places=places, prefix="rust/"
    )
    assert next(annotations(found)).endswith("%0ANearest test: rust/tests/a.rs:3 adds")
    text = summary(found, 9999).decode()
    assert "<br>Make ` a > b ` true.<br>" in text
    assert "Nearest test: ` rust/tests/a.rs:3 adds `" in text


def test_the_summary_folds_minor_findings_away():
    text = summary(report(*[sample_result()] * 3, minor=(1, 2)), 9999).decode()
    shown, folded = text.split("<details><summary>2 minor findings</summary>\n\n")
    assert (shown.count("(` f-"), folded.count("(` f-")) == (1, 2)
    assert folded.endswith("\n\n</details>\n")


@pytest.mark.parametrize("advice", ["Ask @someone.", "See www.example.com", "<b>`a`", "a `b", "#1"])
def test_advice_that_github_could_link_or_render_is_all_code(advice):
    assert f"` {advice} `" in summary(report(sample_result(reason=advice)), 9999).decode()


@pytest.mark.parametrize(
    "text", ["`` ` <img src=x> [a](b) **c**", "`", "a\n\n# b\x1b", "a \\| b\\"]
)
def test_markup_in_the_summary_stays_text(text):
    def tags(text):
        hostile = sample_result(reason=text, file=text, item_path=text, original=text)
        blocks = MarkdownIt("js-default", {"html": True}).parse(
            summary(report(hostile, notes=(text,)), 9999).decode()
        )
        return [token.type for block in blocks for token in (block, *(block.children or ()))]

    assert tags(text) == tags("pl@in")


def test_the_summary_is_appended_within_the_room_that_is_left(page):
    page.write_bytes(b"x" * (SUMMARY_BYTES - 1000))
    finish(report(*[sample_result()] * 500))
    text = page.read_text()
    assert SUMMARY_BYTES - 1000 < len(text) <= SUMMARY_BYTES
    assert f"- {500 - text.count('**1 mutant**')} more not shown" in text


@pytest.mark.parametrize(
    "spoil", [lambda path: path.mkdir(), lambda path: path.write_bytes(bytes(SUMMARY_BYTES))]
)
def test_a_summary_that_cannot_be_written_is_a_warning(spoil, page, capsys):
    spoil(page)
    finish(report(sample_result()))
    assert capsys.readouterr().err.startswith("warning: no job summary")


def test_empty_and_pending_reports_have_no_score(page, capsys):
    finish(report())
    finish(report(sample_result("pending")))
    assert not capsys.readouterr().out
    assert page.read_text().count("n/a effective") == 2
    assert page.read_text().count("Incomplete") == 1


def test_the_summary_shows_unjudged_mutants_beside_the_score():
    found = report(sample_result("killed"), sample_result("notbuilt"))
    assert b"(1 of 1); **1 unjudged, so gates use 50.0% effective" in summary(found, 9999)
