import pytest
from markdown_it import MarkdownIt

from gamma_ci import SUMMARY_BYTES, CiSink
from gamma_ci.annotations import annotations
from gamma_ci.summary import summary
from gamma_framework.api import (
    Finished,
    Position,
    Presentation,
    Report,
)
from gamma_framework.testing import sample_result


def report(*results, **fields):
    return Report(results, {}, **fields)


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
            "title=Mutant 0123456789ab survived (arith.add_to_sub)"
            r"::replace a + b with a - b in total%0A%250A\n::error::x ##\[error]\x1b"
        )
    ]


def test_a_span_of_several_lines_has_no_columns():
    assert "col" not in next(annotations(report(sample_result(end=Position(4, 1)))))


def test_each_level_gets_ten_spread_over_lines_and_the_rest_are_counted():
    lines = list(
        annotations(
            report(
                *[sample_result()] * 12,
                sample_result(file="last.rs"),
                *[sample_result("uncovered")] * 10,
            )
        )
    )
    assert [line.split()[0] for line in lines] == ["::warning"] * 10 + ["3"] + ["::notice"] * 10
    assert "last.rs" in lines[1]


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

    assert tags(text) == tags("plain")


def test_the_summary_is_appended_within_the_room_that_is_left(page):
    page.write_bytes(b"x" * (SUMMARY_BYTES - 1000))
    finish(report(*[sample_result()] * 500))
    text = page.read_text()
    assert SUMMARY_BYTES - 1000 < len(text) <= SUMMARY_BYTES
    assert f"- {500 - text.count('**survived**')} more not shown" in text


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
