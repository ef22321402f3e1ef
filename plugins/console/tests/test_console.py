import io
import re
from pathlib import Path

import pytest
from attrs import evolve

from gamma_console import Console
from gamma_framework.api import (
    Ended,
    Finished,
    Judged,
    Mutant,
    Outcome,
    Position,
    Presentation,
    Progress,
    Report,
    Result,
    Span,
    Verdict,
)

LINE = f"let {'long_name_' * 12} = first < second && {'more_' * 30};"
AT = LINE.index("<")
MUTANT = Mutant(
    "0123456789ab", "p", "src/lib.rs", "", Span(AT, AT + 1), Position(1, AT + 1), Position(1, AT + 2),
    "relational.lt_to_le", "<Wrapper<T> as fmt::Display>::fmt", "<", "<=",
)  # fmt: skip
SURVIVOR = Result(MUTANT, Verdict(Outcome.SURVIVED, "a reason of many words " * 6))
REPORT = Report((SURVIVOR,), {"src/lib.rs": LINE.encode()})
ESCAPE = re.compile(r"\x1b\[[\d;]*[mAJ]")


class Screen(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture
def shown(monkeypatch):
    def show(events, stream=Screen, env=(), **options):
        screen = stream()
        monkeypatch.delenv("NO_COLOR", raising=False)
        for name, value in {"TERM": "xterm", "COLUMNS": "80", **dict(env)}.items():
            monkeypatch.setenv(name, value)
        with monkeypatch.context() as patch:
            patch.setattr("sys.stdout", screen)
            patch.setattr("sys.stderr", screen)
            patch.setattr("gamma_console.progress._REDRAW_SECONDS", 1e-9)
            listener = Console().listen(Presentation(**options))
            for event in events:
                listener(event)
        return screen.getvalue()

    return show


@pytest.mark.parametrize("columns", [60, 200])
def test_every_line_fits_the_terminal_and_keeps_the_edit(shown, columns):
    events = [Judged(SURVIVOR), Progress("Judging", 1, 2), Finished(REPORT, ())]
    text = ESCAPE.sub("", shown(events, env={"COLUMNS": str(columns)}, dashboard=True))
    assert max(map(len, text.splitlines())) <= columns
    assert "first < second" in text
    assert "first <= second" in text
    assert "so far" in text


def test_the_dashboard_is_erased_line_for_line(shown):
    drawn, erased = shown(
        [Judged(SURVIVOR), Progress("Judging", 1, 2), Ended()], dashboard=True
    ).split("\r")[1:]
    assert erased == f"\x1b[{drawn.count(chr(10))}A\x1b[J"


def test_a_pipe_and_no_color_get_no_escapes(shown):
    events = [Judged(SURVIVOR), Progress("Judging", 1, 2), Finished(REPORT, ())]
    assert "\x1b" not in shown(events, stream=io.StringIO, dashboard=True)
    assert "\x1b" not in shown(events[2:], env={"NO_COLOR": "1"})
    assert "\x1b[1;31m" in shown(events[2:], stream=io.StringIO, color="always")


def test_the_users_text_stays_text(shown):
    evil = "::error::x\n::error::y\x1b[2J##[error]z"
    result = Result(evolve(MUTANT, file=evil, item_path=evil), Verdict(Outcome.SURVIVED, evil))
    text = shown(
        [Finished(Report((result,), {evil: LINE.encode()}, notes=(evil,)), ())], stream=io.StringIO
    )
    assert not re.search(r"^\s*::|\x1b|##\[", text, re.MULTILINE)


def test_the_files_take_one_line_that_keeps_the_pages_path_whole(shown):
    folder = Path("deep" * 30)
    text = shown([Finished(REPORT, (folder / "a.json", folder / "a.html", folder / "a.md"))])
    assert text.count("Wrote") == 1
    assert f"{folder / 'a.html'} and 2 files beside it" in text
