"""`gamma accept`, and gamma-accepted.toml."""

import pytest

from gamma_framework.ground.model.errors import UsageError
from gamma_framework.rust.discovery.accepted import NAME, Acceptance, encoded, read_accepted

LIBRARY = """\
pub fn double(n: u32) -> u32 { n + n }
pub fn next(n: u32) -> u32 { n + 1 }
pub fn later(n: u32) -> u32 { n + 5 }

#[test]
fn runs() { double(2); next(1); assert_eq!(later(1), 6); }
"""
ONLY = ("--mutators", "arith.add_to_mul")
ENTRY = Acceptance("src/lib.rs", "double", ("abc",), "123", 'it says "no" \\ é\x7f')


@pytest.fixture
def judged(crate):
    subject = crate(LIBRARY)
    run = subject.run(*ONLY)
    findings = {f["mutants"][0]: f["id"] for f in run.report["gamma"]["findings"]}
    return subject, {m["itemPath"]: findings.get(m["id"]) for m in run.mutants}


def test_one_check_can_be_repeated_as_its_findings_are_closed_and_accepted(judged):
    subject, findings = judged
    check = (*ONLY, "--mutant", findings["double"], "--mutant", findings["next"])
    subject.write({"src/lib.rs": LIBRARY + "#[test] fn doubles() { assert_eq!(double(3), 6) }"})
    assert subject.run(*check).outcomes() == ["killed", "survived"]
    subject.gamma("accept", findings["next"], "--reason", "not yet")
    for _ in range(2):
        assert subject.run(*check, "--fail-on-survivors").outcomes() == ["killed", "ignored"]
    assert "is suppressed" in subject.gamma("run", *ONLY, *check[-2:], status=1).stderr
    subject.write({"src/lib.rs": LIBRARY})
    assert subject.run(*check, "--fail-on-survivors", status=2).outcomes("double") == ["survived"]
    subject.write({"target/cargo-gamma/.gamma-past-findings": '{"format": 1, "findings": 3}'})
    assert ".gamma-past-findings: it is damaged" in subject.gamma("run", *check, status=1).stderr
    subject.run(*ONLY)
    assert subject.run(*ONLY, *check[-4:-2]).outcomes() == ["survived"]


def test_an_accepted_finding_counts_as_a_skip_until_its_code_changes(judged):
    subject, findings = judged
    said = subject.gamma("accept", findings["double"], findings["next"], "--reason", "not yet")
    assert said.stdout.startswith(f"Accepted 2 mutants in {NAME}.\n")
    assert (subject.root / "src/lib.rs").read_text() == LIBRARY

    subject.write({"src/lib.rs": "// Moved.\n" + LIBRARY.replace("{ n + n }", "{\n    n + n\n}")})
    run = subject.run(*ONLY, "--min-score", "100")
    assert run.outcomes() == ["ignored", "ignored", "killed"]
    assert "not yet" in run.where("double")[0]["statusReason"]

    subject.write({"src/lib.rs": LIBRARY.replace("{ n + n }", "{ let n = n / 1; n + n }")})
    run = subject.run(*ONLY, "--min-score", "100", status=2)
    assert run.outcomes() == ["survived", "ignored", "killed"]
    assert f"what {NAME} accepts has lapsed, since the code changed: `double`" in run.stdout

    said = subject.gamma("accept", run.where("double")[0]["id"], "--reason", "still not")
    assert "dropped 1 lapsed line" in said.stdout
    assert [own.reason for own in read_accepted(subject.root)] == ["still not", "not yet"]


def test_a_narrow_run_follows_the_file_for_the_mutants_that_it_does_not_judge(judged):
    subject, findings = judged
    narrow = (*ONLY, "--mutant", findings["next"])
    subject.gamma("accept", findings["double"], "--reason", "not yet")
    assert "33.3% -> 50.0%" in subject.run(*narrow).stdout
    (subject.root / NAME).unlink()
    assert "50.0% -> 33.3%" in subject.run(*narrow).stdout


def test_only_what_was_judged_and_is_undetected_can_be_accepted(judged):
    subject, findings = judged
    killed = subject.last_run().where("later")[0]["id"]
    subject.write({"src/lib.rs": LIBRARY.replace("n + 1", "n + 2")})
    for words, error in [
        ((findings["next"], "--reason", "x"), "`next` has changed since it was judged"),
        ((killed, "--reason", "x"), "no undetected mutant has the id"),
        ((findings["double"], "--reason", " "), "give a reason"),
    ]:
        assert error in subject.gamma("accept", *words, status=1).stderr
    assert not (subject.root / NAME).exists()


def test_two_branches_that_accept_different_functions_merge(crate):
    first, middle, last = (Acceptance("a.rs", item, ("1",), "2", "why") for item in "amz")
    subject = crate({"src/lib.rs": "", NAME: encoded([middle])})
    subject.commit()
    for branch, entry in (("one", first), ("two", last)):
        subject.git("checkout", "-qb", branch, "HEAD" if branch == "one" else "HEAD~")
        subject.write({NAME: encoded([middle, entry])})
        subject.git("commit", "-qam", branch)
    subject.git("merge", "-q", "--no-edit", "one")
    assert read_accepted(subject.root) == [first, middle, last]


@pytest.mark.parametrize(
    "saved", [bytes, lambda text: b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n"), bytes.rstrip]
)
def test_the_file_reads_back_however_an_editor_saves_it(tmp_path, saved):
    (tmp_path / NAME).write_bytes(saved(encoded([ENTRY])))
    assert read_accepted(tmp_path) == [ENTRY]


@pytest.mark.parametrize(
    ("content", "error"),
    [
        (encoded([ENTRY]).decode().encode("utf-16"), "is not UTF-8"),
        (encoded([ENTRY]).replace(b"  {", b"<<<<<<< HEAD\n  {"), "is not valid TOML"),
        (encoded([ENTRY]).replace(b"format = 1", b"format = 2"), "must have the line `format = 1`"),
        (encoded([ENTRY]).replace(b"reason", b"why"), "entry 1 of .* must have `file`"),
        (encoded([ENTRY]).replace(b'"123"', b"123"), "must hold only texts"),
        (b"format = 1\naccept = []", "may hold only"),
    ],
)
def test_a_bad_file_gets_an_error_that_names_the_cause(tmp_path, content, error):
    (tmp_path / NAME).write_bytes(content)
    with pytest.raises(UsageError, match=error):
        read_accepted(tmp_path)
