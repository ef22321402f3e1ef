"""What a finding claims, which mutant and test it shows, and where it stands."""

import pytest

SOURCE = """
    mod hidden;
    pub fn outer(a: u32) -> bool { hidden::weight(a) > 0 }
    pub fn public(a: u32) -> u32 { a + 3 }

    /// ```
    /// assert_eq!(subject::shown(1), 2);
    /// ```
    pub fn shown(a: u32) -> u32 { a + 1 }
    pub fn first(a: u32) -> u32 { a + 2 + a + a }
    pub fn second(a: u32) -> u32 { a + 3 + a + a }
    pub fn third(a: u32) -> u32 { a + 4 + a + a }
    pub fn pair(a: u32, b: u32) -> (u32, u32) { (a + 5, b + 6) }
    pub fn long(a: u32) -> u32 {
        [a, a, a, a, a, a, a, a, a, a, a, a, a, a, a, a, a, a, a, a, a, a, a, a, a, a, a, a, a][0] + 9
    }
"""
TESTS = """
    #[test]
    fn runs() { assert!(subject::outer(2)); subject::public(2); subject::pair(2, 2); subject::long(1); }
"""
ONLY = ("--no-doctests", "--mutators", "arith.add_to_mul")


@pytest.fixture(scope="module")
def judged(shared_crate):
    hidden = "pub fn weight(a: u32) -> u32 { a + 7 }"
    subject = shared_crate({"src/lib.rs": SOURCE, "src/hidden.rs": hidden, "tests/it.rs": TESTS})
    return subject, subject.run(*ONLY, env={"GITHUB_ACTIONS": "true"})


def finding_of(run, item):
    name = run.where(item)[0]["id"]
    return next(own for own in run.report["gamma"]["findings"] if name in own["mutants"])


def test_an_assertion_is_missing_only_where_a_test_can_call_the_function(judged):
    missing = [finding_of(judged[1], item)["missing"] for item in ("public", "weight")]
    assert missing == ["assertion", ""]


def test_uncalled_functions_do_not_crowd_out_code_that_runs_unchecked(judged):
    causes = [own["cause"] for own in judged[1].report["gamma"]["findings"]]
    assert causes.count("function-never-called") == 4
    assert causes[:3].count("function-never-called") == 1


def test_a_doctest_that_was_left_out_is_named(judged):
    words = "has an example, but no doctest was run"
    assert [words in finding_of(judged[1], own)["advice"] for own in ("shown", "first")] == [
        True,
        False,
    ]


def test_an_unrelated_test_is_not_called_the_nearest(judged):
    assert finding_of(judged[1], "first")["test"] is None
    assert finding_of(judged[1], "public")["test"]["name"] == "runs"


def test_an_annotation_shows_a_change_at_the_end_of_long_code(judged):
    (line,) = (
        own for own in judged[1].stdout.splitlines() if "::warning" in own and "a][0]" in own
    )
    assert "[0] + 9" in line
    assert "[0] * 9" in line


def test_a_partly_closed_finding_keeps_its_id_and_its_cause(judged):
    subject, before = judged[0], finding_of(judged[1], "pair")
    test = "#[test]\nfn checks() { assert_eq!(subject::pair(2, 2).0, 7); }\n"
    subject.write({"tests/more.rs": test})
    subject.run(*ONLY, "--mutant", before["id"])
    said = subject.gamma("explain", before["id"]).stdout
    assert len(before["mutants"]) == 2
    assert f"{before['id']}, {before['cause']}" in said
    assert [name in said for name in before["mutants"]].count(True) == 1
