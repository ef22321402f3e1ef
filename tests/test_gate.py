"""Gates name what failed, and fail when the report is incomplete."""

import json

import pytest
from attrs import evolve

from gamma_framework.front.cli.program import run
from gamma_framework.ground.model.mutant import Mutant, MutantKind
from gamma_framework.ground.model.report import Report
from gamma_framework.ground.model.text import Position, Span
from gamma_framework.ground.model.verdict import CFG_IS_FALSE, Outcome, Result, Verdict
from gamma_framework.ground.settings.options import Control
from gamma_framework.results.encoding import encode_report
from gamma_framework.results.gates import GateError, enforce
from gamma_merge.reports import merge

PLACE = Span(0, 1), Position(1, 1), Position(1, 2)
MUTANT = Mutant("", "p", "src/lib.rs", "", *PLACE, "arith.swap", "f", "a", "b")


def verdict(word):
    return Verdict(Outcome.NOTBUILT, CFG_IS_FALSE) if word == "cfg" else Verdict(Outcome(word))


def report(outcomes, **fields):
    results = (
        Result(evolve(MUTANT, id=f"m{number}"), verdict(outcome))
        for number, outcome in enumerate(outcomes.split())
    )
    return Report(tuple(results), {"src/lib.rs": b"a"}, **fields)


MIXED = report("killed killed killed killed survived timeout outofmem uncovered flaky")


@pytest.fixture
def gate(tmp_path, capsys):
    def check(found, flags="", baseline=None):
        (path := tmp_path / "r.json").write_bytes(encode_report(found))
        words = ["gate", str(path), *flags.split()]
        if baseline:
            (path := tmp_path / "b.json").write_bytes(encode_report(baseline))
            words += ["--baseline", str(path)]
        return run(words), "".join(capsys.readouterr())

    return check


@pytest.mark.parametrize(
    ("flag", "met", "missed", "words"),
    [
        ("--min-score", 44.4, 44.5, "the effective score, 44.4%, is below"),
        ("--min-tested", 50, 50.01, "the tested score, 50.0%, is below"),
        ("--max-survivors", 5, 4, "m7 uncovered src/lib.rs:1:1"),
        ("--max-flaky", 1, 0, "1 flaky mutant, above"),
    ],
)
def test_each_limit_holds_at_its_edge(gate, flag, met, missed, words):
    assert gate(MIXED, f"{flag} {met}")[0] == 0
    status, said = gate(MIXED, f"{flag} {missed}")
    assert status == 2
    assert words in said


def test_every_failure_is_named(gate):
    said = gate(MIXED, "--min-score 90 --max-survivors 0")[1]
    assert all(words in said for words in ("2 checks failed", "--min-score 90", "4 survivors"))


def test_a_baseline_excuses_only_its_own_survivors(gate):
    before = report("killed killed survived killed")
    after = report("killed timeout uncovered killed survived")
    assert gate(after, "--max-new-survivors 2 --max-drop 35", before)[0] == 0
    status, said = gate(after, "--max-new-survivors 1 --max-drop 34.9", before)
    assert status == 2
    assert [name for name in ("m1", "m2", "m4") if name in said] == ["m1", "m4"]
    assert "fell from 75.0% to 40.0%" in said


@pytest.mark.parametrize(
    ("found", "words"),
    [
        (report("killed pending"), "got no verdict"),
        (report(""), "no mutant was judged"),
        (report("unviable ignored", diffed=True), "no mutant was judged"),
        (report("killed", shard=(1, 2)), "only shard 1 of 2"),
        (merge({"a": report("killed", shard=(1, 3))}).report, "shards 0, 2 of 3 are missing"),
        (merge({"a": report("", shard=(1, 2), diffed=True)}).report, "shard 0 of 2 is missing"),
    ],
)
def test_an_incomplete_report_or_baseline_fails(gate, found, words):
    for status, said in (gate(found), gate(report("killed"), "--max-drop 100", found)):
        assert status == 2
        assert words in said


@pytest.mark.parametrize("flags", ["--min-score 51", "--min-tested 51", "--max-survivors 0"])
def test_an_unjudged_mutant_counts_as_undetected_and_a_false_cfg_does_not(gate, flags):
    for outcome in ("flaky", "notbuilt"):
        status, said = gate(report(f"killed {outcome}"), flags)
        assert status == 2
        assert "1 unjudged mutant" in said
        assert f"m1 {outcome}" in said
    status, said = gate(report("killed cfg unviable ignored"), flags)
    assert status == 0
    assert "unjudged" not in said


def test_an_unjudged_mutant_fails_a_campaign_that_allows_no_survivor():
    with pytest.raises(GateError, match="1 unjudged mutant, and `--fail-on-survivors`"):
        enforce(report("killed notbuilt"), Control(fail_on_survivors=True))


@pytest.mark.parametrize(
    ("expected", "outcome", "status"),
    [
        ("killed", "flaky", 2),
        ("killed", "notbuilt", 2),
        ("killed", "cfg", 0),
        ("survived", "flaky", 0),
    ],
)
def test_an_expectation_takes_an_unjudged_mutant_as_undetected(gate, expected, outcome, status):
    found = report("killed")
    extra = Result(evolve(MUTANT, id="x", expectation=expected), verdict(outcome))
    assert gate(evolve(found, results=(*found.results, extra)))[0] == status


@pytest.mark.parametrize("flags", ["--max-new-survivors 0", "--max-drop 0"])
@pytest.mark.parametrize(
    ("before", "after", "status"),
    [
        ("flaky", "notbuilt", 0),
        ("flaky", "killed", 0),
        ("survived", "flaky", 0),
        ("killed", "flaky", 2),
        ("cfg", "notbuilt", 2),
        ("", "notbuilt", 2),
        ("flaky", "survived", 2),
    ],
)
def test_uncertainty_is_a_regression_only_if_it_is_new(gate, flags, before, after, status):
    earlier, later = report(f"killed survived {before}"), report(f"killed survived {after}")
    assert gate(later, flags, earlier)[0] == status


def test_mutants_that_are_unjudged_in_both_reports_do_not_shrink_a_drop(gate):
    before, after = (report(f"killed {word}" + " flaky" * 8) for word in ("killed", "survived"))
    assert "fell from 100.0% to 50.0%" in gate(after, "--max-drop 49", before)[1]


def test_gate_merge_and_json_show_what_is_unjudged(gate, tmp_path, capsys):
    found = report("killed killed killed notbuilt cfg")
    caveat = "1 unjudged, so gates use 75.0% effective (3 of 4)"
    assert caveat in gate(found, "--min-score 75")[1]
    assert run(["merge", str(tmp_path / "r.json"), "--window", "0", "--min-score", "76"]) == 2
    assert caveat in capsys.readouterr().out
    ours = json.loads(encode_report(found))["gamma"]
    assert (ours["effective"], ours["unjudged"], ours["leastEffective"]) == (100, 1, 75)


@pytest.mark.parametrize("other", ["cfg", "ignored", "unviable", "killed"])
def test_a_merge_keeps_an_unjudged_verdict_over_a_simultaneous_one_that_passes(other):
    assert merge({"a": report("notbuilt"), "b": report(other)}).report.score.unjudged == 1


def test_a_baseline_with_other_ids_fails(gate):
    assert "id scheme" in gate(MIXED, "--max-drop 9", evolve(MIXED, id_scheme="other-0"))[1]


def test_a_tested_score_that_does_not_exist_meets_no_limit(gate):
    assert gate(report("uncovered"), "--min-tested 0")[0] == 2


def test_an_empty_change_passes(gate):
    assert gate(report("", diffed=True), "--min-score 100 --max-drop 0", MIXED)[0] == 0


def test_flags_that_gate_nothing_or_are_out_of_range_are_refused(gate):
    for flags in ("--max-drop 1", "--min-score 101", "--min-tested nan", "--max-survivors -1"):
        assert gate(MIXED, flags)[0] == 1
    assert gate(MIXED, baseline=MIXED)[0] == 1


def test_a_campaign_is_gated_on_its_own_shard():
    shard = report("killed flaky", shard=(0, 2))
    enforce(shard, Control(min_score=50, max_flaky=1))
    with pytest.raises(GateError, match="--max-flaky 0"):
        enforce(shard, Control(max_flaky=0))


def test_run_fails_on_survivors_and_its_empty_change_passes_the_gate(crate):
    subject = crate("pub fn f(a: i32) -> i32 { a + 3 }")
    options = ["--mutators", "arith", "--no-doctests", "--fail-on-survivors"]
    assert "`--fail-on-survivors` is set" in subject.run(*options, status=2).stderr
    empty = subject.run(*options, "--in-diff", "-", stdin="")
    subject.gamma("gate", empty.artifacts / "gamma-report.json", "--min-score", "100")


def test_a_mutant_of_a_kind_that_the_baseline_did_not_select_is_no_new_survivor(gate):
    old = report("killed survived unviable")
    expanding = evolve(MUTANT, id="expanding", kind=MutantKind.MACRO)
    constant = evolve(MUTANT, id="constant", kind=MutantKind.CONSTANT)
    added = [Result(m, verdict("survived")) for m in (old.results[2].mutant, expanding, constant)]
    new, flags = (
        evolve(old, results=(*old.results[:2], *added)),
        "--max-new-survivors 0 --max-drop 0",
    )
    old = evolve(
        old, results=(*old.results, Result(expanding, Verdict(Outcome.NOTBUILT, "no build")))
    )
    assert gate(new, flags, evolve(old, kinds=(MutantKind.FUNCTION,)))[0] == 0
    status, output = gate(new, flags, evolve(old, kinds=(MutantKind.FUNCTION, MutantKind.MACRO)))
    assert (status, "1 new survivor," in output) == (2, True)
    assert "3 new survivors" in gate(new, flags, old)[1]
