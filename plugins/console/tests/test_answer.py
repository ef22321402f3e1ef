"""What a program reads: `run --json`, and a run of named mutants."""

import json

import pytest

LIBRARY = """\
pub fn double(n: u32) -> u32 { n + n }
pub fn next(n: u32) -> u32 { n + 1 }

#[test]
fn runs() { double(3); next(1); }
"""


@pytest.fixture(scope="module")
def answered(shared_crate):
    subject = shared_crate({"src/lib.rs": LIBRARY, "gamma.toml": 'mutators = ["arith.add_to_mul"]'})
    return subject, subject.run("--json", env={"GITHUB_ACTIONS": "true"})


def test_standard_output_is_one_line_of_json(answered):
    run = answered[1]
    answer, (line,) = json.loads(run.stdout), run.stdout.splitlines()
    assert len(line) < 1000
    assert {key: answer[key] for key in ("format", "counts", "score", "total")} == {
        "format": 1,
        "counts": {"survived": 2},
        "score": 0,
        "total": 2,
    }
    assert {(own["place"], own["test"]) for own in answer["findings"]} == {
        ("src/lib.rs:1", "src/lib.rs:5"),
        ("src/lib.rs:2", "src/lib.rs:5"),
    }


def test_a_run_of_one_finding_speaks_only_of_it_and_can_fail(answered):
    subject, run = answered
    ids = {own["place"]: own["id"] for own in json.loads(run.stdout)["findings"]}
    mine, other = ids["src/lib.rs:1"], ids["src/lib.rs:2"]
    said = subject.run("--mutant", mine, "--fail-on-survivors", status=2).stdout
    assert (mine in said, other in said) == (True, False)
    answer = json.loads(subject.run("--mutant", mine, "--json").stdout)
    # Two mutants of a line can have the same `change`, so a mutant's place has its column.
    assert [(own["place"], own["outcome"]) for own in answer["remaining"]] == [
        ("src/lib.rs:1:32", "survived")
    ]

    subject.write({"src/lib.rs": LIBRARY.replace("double(3);", "assert_eq!(double(3), 6);")})
    answer = json.loads(subject.run("--mutant", mine, "--fail-on-survivors", "--json").stdout)
    assert (answer["counts"], answer["findings"], answer["remaining"]) == ({"killed": 1}, [], [])
