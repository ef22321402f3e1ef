import io
import re
from pathlib import Path

import pytest
from attrs import evolve

from gamma_console import Console
from gamma_framework.api import (
    CaseId,
    CasePlace,
    Caution,
    Ended,
    Finding,
    Finished,
    Judged,
    Mutant,
    Outcome,
    Position,
    Presentation,
    Progress,
    Report,
    Result,
    SkippedCode,
    Span,
    Statistics,
    Status,
    Verdict,
    finding_id,
)
from gamma_framework.testing import sample_report

LINE = f"let {'long_name_' * 12} = first < second && {'more_' * 30};"
AT = LINE.index("<")
MUTANT = Mutant(
    "0123456789ab", "p", "src/lib.rs", "", Span(AT, AT + 1), Position(1, AT + 1), Position(1, AT + 2),
    "relational.lt_to_le", "<Wrapper<T> as fmt::Display>::fmt", "<", "<=",
)  # fmt: skip
SURVIVOR = Result(MUTANT, Verdict(Outcome.SURVIVED, "a reason of many words " * 6))
REPORT = sample_report(SURVIVOR, sources={"src/lib.rs": LINE.encode()})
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
@pytest.mark.parametrize("listed", [False, True])
def test_every_line_fits_the_terminal_and_keeps_the_edit(shown, columns, listed):
    events = [Judged(SURVIVOR), Progress("Judging", 1, 2), Finished(REPORT, ())]
    text = ESCAPE.sub(
        "", shown(events, env={"COLUMNS": str(columns)}, dashboard=True, show_mutants=listed)
    )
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


@pytest.mark.parametrize("listed", [False, True])
def test_the_users_text_stays_text(shown, listed):
    evil = "::error::x\n::error::y\x1b[2J##[error]z"
    result = Result(evolve(MUTANT, file=evil, item_path=evil), Verdict(Outcome.SURVIVED, evil))
    finding = Finding(finding_id(), (MUTANT.id,), evil, evil, test=CaseId(evil, evil, evil))
    report = Report((result,), {evil: LINE.encode()}, notes=(evil,), findings=(finding,))
    text = shown([Finished(report, ())], stream=io.StringIO, show_mutants=listed)
    assert not re.search(r"^\s*::|\x1b|##\[", text, re.MULTILINE)


def test_the_files_take_one_line_that_keeps_the_pages_path_whole(shown):
    folder = Path("deep" * 30)
    text = shown([Finished(REPORT, (folder / "a.json", folder / "a.html", folder / "a.md"))])
    assert text.count("Wrote") == 1
    assert f"{folder / 'a.html'} and 2 files beside it" in text


CASE = CaseId("p", "lib", "tests::parses")


def many(count, advice="Write a test.", minor=0, file="src/lib.rs", replacement="<=", **fields):
    """Each finding has two mutants. The last `minor` findings are minor."""
    mutant = evolve(MUTANT, file=file, replacement=replacement)
    results = [evolve(SURVIVOR, mutant=evolve(mutant, id=f"{n:012x}")) for n in range(2 * count)]
    findings = [
        Finding(f"f-{n:08x}", (f"{2 * n:012x}", f"{2 * n + 1:012x}"), "boundary-never-met", advice,
                test=CASE, minor=n >= count - minor)
        for n in range(count)
    ]  # fmt: skip
    places = {CASE: CasePlace("tests/all.rs", 7)}
    sources = {file: LINE.encode()}
    return Report(tuple(results), sources, findings=tuple(findings), test_places=places, **fields)


def with_outcomes(report, **outcomes):
    """Adds that many mutants of each outcome."""
    extra = [
        Result(evolve(report.results[0].mutant, id=f"{outcome}{n}"), Verdict(Outcome(outcome), "why " * 99))
        for outcome, count in outcomes.items()
        for n in range(count)
    ]  # fmt: skip
    return evolve(report, results=(*report.results, *extra))


def heads(text):
    return re.findall(r"^f-0*(\w+) ", text, re.MULTILINE)


def test_ten_findings_are_shown_and_the_others_are_counted(shown):
    text = shown([Finished(many(15, minor=3), ())], stream=io.StringIO)
    assert heads(text) == list("0123456789")
    assert f"f-00000000 src/lib.rs:1:{AT + 1} boundary-never-met, 2 mutants\n" in text
    assert text.count("= Write a test.\n  = nearest test: tests/all.rs:7 `tests::parses`") == 10
    assert "2 more findings (4 mutants), 3 minor findings (6 mutants)" in text


def test_a_minor_finding_is_only_counted(shown):
    text = shown([Finished(many(2, minor=2), ())], stream=io.StringIO)
    assert heads(text) == []
    assert "Hidden:  2 minor findings" in text


@pytest.mark.parametrize("stream", [Screen, io.StringIO])
@pytest.mark.parametrize("file", ["src/lib.rs", "long/" * 40, "幅" * 90])
def test_a_run_prints_at_most_100_rows_whatever_the_report_holds(shown, stream, file):
    report = many(
        40, "advice " * 200, 5, file, "<=\n" * 50,
        notes=tuple(f"note {n} " * 200 for n in range(200)),
        skipped=tuple(SkippedCode(file, ((n, n),), "reason " * 50) for n in range(200)),
        statistics=Statistics({"build": 1.0, "sweep": 2.0}, containment="cgroup", ignored_tests=1),
    )  # fmt: skip
    report = with_outcomes(report, flaky=300, pending=300, timeout=1)
    events = [Status("Found", "80 mutants"), *[Caution("a warning")] * 99]
    text = shown([*events, Finished(report, (Path("a.html"),), report, report)], stream=stream)
    lines = ESCAPE.sub("", text).splitlines()
    cells = (len(line) + line.count("幅") for line in lines)
    assert (sum(max(1, -(-n // 80)) for n in cells) if stream is Screen else len(lines)) <= 100
    assert len(heads("\n".join(lines))) >= (10 if file == "src/lib.rs" else 5)
    for said in ("more warnings", "more skips and", "more notes", "more lines", "FLAKY", "PENDING"):
        assert said in text


def test_ten_findings_of_usual_length_keep_all_their_advice_in_a_terminal(shown):
    report = many(30, "a word of advice " * 16 + "THE-END", statistics=Statistics({"build": 1.0}))
    text = shown([Status("Found", "60 mutants")] * 4 + [Finished(report, (Path("a.html"),))])
    assert text.count("THE-END") == 10
    assert len(text.splitlines()) <= 100


def test_flaky_and_pending_mutants_take_a_line_each(shown):
    text = shown([Finished(with_outcomes(many(1), flaky=3, pending=1), ())], stream=io.StringIO)
    assert re.search(
        r"^FLAKY src/lib.rs\S+ flaky0 and 2 more.*\nPENDING \S+ pending0: why", text, re.MULTILINE
    )


def test_show_mutants_lists_every_mutant_and_note_in_place_of_the_findings(shown):
    report = many(60, notes=tuple(f"note {n}" for n in range(150)))
    text = shown([Finished(report, ())], stream=io.StringIO, show_mutants=True)
    assert (text.count("SURVIVED"), text.count("Note:"), heads(text)) == (120, 150, [])


def test_show_killed_adds_only_the_killed_mutants_to_the_findings(shown):
    report = with_outcomes(many(1), killed=2, unviable=1)
    text = shown([Finished(report, ())], stream=io.StringIO, show_killed=True)
    assert [text.count(word) for word in ("KILLED", "SURVIVED", "UNVIABLE")] == [2, 0, 0]
    assert heads(text) == ["0"]


def test_a_narrow_run_shows_its_own_findings_first_and_says_what_changed(shown):
    before = many(4)
    killed = [evolve(result, verdict=Verdict(Outcome.KILLED)) for result in before.results[:2]]
    whole = evolve(before, results=(*killed, *before.results[2:]), findings=before.findings[1:])
    run = evolve(before, results=(*killed, before.results[-1]), findings=())
    text = shown([Finished(run, (), whole, before)], stream=io.StringIO)
    assert heads(text) == ["3", "1", "2"]
    assert "From earlier runs:\nf-00000001" in text
    assert "Summary: 3 mutants" in text
    assert "2 now killed, 1 finding closed; whole project 0.0% -> 25.0%\n" in text
