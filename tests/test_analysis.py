"""How the kernel joins the findings of analyses, stores them, and finds the tests that they name."""

import json
import random
from pathlib import Path
from types import SimpleNamespace

import pytest
from attrs import evolve
from crates import command_context

from gamma_framework.api import CaseId, CasePlace, Finding, Plugin, encode_report, finding_id
from gamma_framework.results.analysis import fits, with_findings
from gamma_framework.results.case_places import case_places
from gamma_framework.results.reading import decode_report
from gamma_framework.testing import check_analysis, sample_report, sample_result

NAMES = [f"{n:012x}" for n in range(8)]
REPORT = sample_report(
    *(sample_result("survived", id=name) for name in NAMES[:-1]),
    sample_result("killed", id=NAMES[-1]),
)


def analysis(*findings):
    return SimpleNamespace(findings=lambda _: findings)


def finding(key, *numbers, **more):
    return Finding(finding_id(key), tuple(NAMES[n] for n in numbers), key, "Write it.", **more)


def test_a_minor_finding_takes_its_mutants_and_comes_last():
    analyses = {
        "a": analysis(finding("gap", 0, 1, 2, 7, weight=4), finding("small", 2, 3)),
        "b": analysis(finding("logging", 1, minor=True)),
    }
    found = [(f.cause, f.mutants) for f in with_findings(REPORT, analyses).findings]
    assert found == [
        ("gap", (NAMES[0], NAMES[2])),
        ("small", (NAMES[3],)),
        ("unknown", tuple(NAMES[4:7])),
        ("logging", (NAMES[1],)),
    ]


@pytest.mark.parametrize("seed", range(20))
def test_any_claims_give_each_undetected_mutant_one_finding_and_change_no_verdict(seed):
    rng = random.Random(seed)
    claims = [
        finding(rng.choice("abc"), *rng.choices(range(8), k=4), minor=rng.random() < 0.3)
        for _ in range(5)
    ]
    report = with_findings(REPORT, {"a": analysis(*claims)})
    assert fits(report.findings, report)
    assert report.results == REPORT.results


def test_an_analysis_that_fails_costs_only_its_own_findings():
    bad = analysis(evolve(finding("bad", 0), id="mine"))
    report = with_findings(REPORT, {"bad": bad, "good": analysis(finding("gap", 1))})
    assert [f.cause for f in report.findings] == ["gap", "unknown"]
    assert "the bad analysis failed" in report.notes[0]


@pytest.mark.parametrize(
    ("findings", "fault"),
    [
        (lambda r: [Finding("x", ("a",), "c", "a")], "does not come from `finding_id`"),
        (lambda r: [finding("gap", 0)], "not undetected"),
        (lambda r: [finding(str(random.random()))], "differ each time"),
        (lambda r: [*with_findings(r, {}).findings] * 2, "in two findings"),
    ],
)
def test_the_kit_rejects_a_wrong_analysis(findings, fault):
    with pytest.raises(AssertionError, match=fault):
        check_analysis(Plugin(lambda: SimpleNamespace(findings=findings), api=1, summary="A test"))


def test_findings_are_read_back_unless_a_script_has_changed_the_mutants():
    report = sample_report()
    assert decode_report(encode_report(report)).findings == report.findings
    assert decode_report(encode_report(report)).test_places == report.test_places
    document = json.loads(encode_report(report))
    mutants = document["files"]["src/lib.rs"]["mutants"]
    mutants[:] = [m for m in mutants if m["status"] != "NoCoverage"]
    assert decode_report(json.dumps(document).encode()).findings == ()


@pytest.mark.parametrize("name", ["gamma-report.json", "merged.json"])
def test_a_report_of_the_first_release_gets_findings(name):
    report = command_context().read_report(Path(__file__).parent / "stored/1" / name)
    assert report.findings
    assert fits(report.findings, report)
    assert {f.cause for f in report.findings} != {"unknown"}


FILES = {
    "a/src/lib.rs": b"fn same() {}\nmod deep;\nmod tests {\n  fn same() {}\n  case!(made, 1);\n"
    b"  #[rstest]\n  fn table() {}\n}",
    "a/src/tests.rs": b"fn same() {}",
    "a/src/deep/mod.rs": b"mod inner;",
    "a/src/rows.rs": b"""colons! { one: called(1), // \xff commented: 1,
    #[ignore] two: S { field: 2 },
}
arrows! { three => 3;
    four => 4; }
calls! { five(5);
    six(argument); }
mod inner { tuples![(seven, 7),
    (eight, value)]; }
fn body() { table! { first: 1, local: 2 } }""",
    "a/src/deep/inner.rs": b"\nasync fn r#loop() {}",
}


@pytest.mark.parametrize(
    ("name", "place"),
    [
        ("same", ("a/src/lib.rs", 1)),
        ("tests::same", ("a/src/lib.rs", 4)),
        ("tests::made", ("a/src/lib.rs", 5)),
        ("tests::table::case_1", ("a/src/lib.rs", 7)),
        ("deep::inner::r#loop", ("a/src/deep/inner.rs", 2)),
        ("a/src/deep/mod.rs - deep::f (line 12)", ("a/src/deep/mod.rs", 12)),
        ("tests::absent", None),
        ("rows::two", ("a/src/rows.rs", 2)),
        ("rows::four", ("a/src/rows.rs", 5)),
        ("rows::six", ("a/src/rows.rs", 7)),
        ("rows::inner::eight", ("a/src/rows.rs", 9)),
        *(
            (f"rows::{other}", None)
            for other in ("called", "commented", "ignore", "field", "argument", "value", "local")
        ),
    ],
)
def test_a_test_is_found_by_its_name(name, place):
    case = CaseId("a", "lib", name)
    found = case_places({case: "a/src/lib.rs"}, FILES.get)
    assert found == ({case: CasePlace(*place)} if place else {})
