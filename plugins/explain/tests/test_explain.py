import json

import pytest
from attrs import evolve

from gamma_explain import PLUGIN
from gamma_framework.api import Effects, Outcome, UsageError, encode_report
from gamma_framework.testing import run_command, sample_report

EFFECTS = Effects(value=True, result=False, expression="a + b", only_value="3")
PLAIN = sample_report()
(CASE,) = PLAIN.tests
FINDING = evolve(PLAIN.findings[0], cause="cause", advice="Call it.", missing="input", test=CASE)
REPORT = evolve(
    PLAIN,
    findings=(FINDING,),
    results=tuple(evolve(r, verdict=evolve(r.verdict, effects=EFFECTS)) for r in PLAIN.results),
)
SURVIVOR = next(r.mutant.id for r in REPORT.results if r.verdict.outcome is Outcome.SURVIVED)


@pytest.fixture
def explain(tmp_path, capsys):
    def run(*args, report=REPORT):
        (path := tmp_path / "report.json").write_bytes(encode_report(report))
        run_command(PLUGIN, *args, "--report", path)
        return capsys.readouterr().out

    return run


def test_a_finding_has_its_advice_test_diff_mutants_and_next_commands(explain):
    text = explain(FINDING.id.upper())
    for part in (
        f"Advice:    {FINDING.advice}",
        "shop lib tests::adds, at src/lib.rs:1",
        "2 +     a - b",
        *FINDING.mutants,
        f"gamma run --mutant {FINDING.id}",
        f"gamma accept {FINDING.id} --reason",
    ):
        assert part in text


def test_a_mutant_names_its_finding_and_what_was_measured(explain):
    text = explain(SURVIVOR)
    assert f"Finding:   {FINDING.id}, cause, 4 mutants\nAdvice:    {FINDING.advice}" in text
    assert "In at least one test, it changed the value of `a + b`." in text
    assert "It never changed what the function returned." in text
    assert "`a + b` was always `3`" in text
    assert "condition" not in text


def test_no_subject_lists_the_findings(explain):
    assert f"{FINDING.id} src/lib.rs:2:5 cause, 4 mutants\n  = {FINDING.advice}" in explain()
    assert json.loads(explain("--json")) == json.loads(explain(FINDING.id, "--json")) | {"total": 1}
    assert "no findings" in explain(report=evolve(REPORT, results=(), findings=()))


def test_a_finding_as_json(explain):
    document = json.loads(explain(FINDING.id, "--json"))
    (finding,) = document["findings"]
    assert (document["format"], finding["missing"], finding["advice"]) == (
        1,
        "input",
        FINDING.advice,
    )
    assert (finding["test"]["file"], finding["test"]["line"]) == ("src/lib.rs", 1)
    assert tuple(mutant["id"] for mutant in finding["mutants"]) == FINDING.mutants
    assert "-    a + b\n+    a - b\n" in finding["diff"]


def test_a_mutant_and_a_line_as_json(explain):
    (mutant,) = json.loads(explain(SURVIVOR, "--json"))["mutants"]
    assert (mutant["finding"]["id"], mutant["effects"]["result"]) == (FINDING.id, False)
    on_line = json.loads(explain("src/lib.rs:2", "--json"))["mutants"]
    assert {m["outcome"]: bool(m["finding"]) for m in on_line} == {o: o.undetected for o in Outcome}


def test_a_mutator_and_a_family_as_json(capsys):
    def names(subject):
        run_command(PLUGIN, subject, "--json")
        document = json.loads(capsys.readouterr().out)
        return [mutator["name"] for mutator in document["mutators"]]

    assert names("shift.shl_to_shr") == ["shift.shl_to_shr"]
    assert {"shift.shl_to_shr", "shift.shr_to_shl"} <= set(names("shift"))


@pytest.mark.parametrize("args", [(), (FINDING.id,), ("--json",), (SURVIVOR,)])
def test_advice_cannot_drive_a_terminal_or_ci(explain, args):
    finding = evolve(FINDING, advice="\n::error::x\x1b[2J ##[error]")
    text = explain(*args, report=evolve(REPORT, findings=(finding,)))
    assert "error::x" in text
    assert not any(raw in text for raw in ("\n::", "\x1b", "##["))


def test_a_file_and_a_limit_narrow_the_list(explain):
    other = evolve(FINDING, id="f-00000002", mutants=FINDING.mutants[1:])
    report = evolve(REPORT, findings=(evolve(FINDING, mutants=FINDING.mutants[:1]), other))
    assert explain("lib.rs", "--limit", "1", report=report).count("Call it.") == 1
    listed = json.loads(explain("src/lib.rs", "--limit", "1", "--json", report=report))
    assert ([own["id"] for own in listed["findings"]], listed["total"]) == ([FINDING.id], 2)
    with pytest.raises(UsageError, match=r"the report has no file b\.rs"):
        explain("b.rs")
