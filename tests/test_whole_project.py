"""After a narrow run, the findings, the page and `explain` still show the whole project."""

import json
import shutil
import signal
from pathlib import Path

import pytest
from attrs import evolve
from crates import eventually

from gamma_framework.results.reading import read_report
from gamma_framework.results.whole_project import WHOLE_PROJECT, store_whole_project

SOURCE = """#[cfg(test)]
mod tests {
    #[test] fn adds() { assert_eq!(super::add(5), 8); }
    #[test] fn calls() { super::weak(5); }
    // More.
}
pub fn add(a: i32) -> i32 { a + 3 }
pub fn weak(a: i32) -> i32 { a + 4 }
pub mod other;
"""
FILES = {"src/lib.rs": SOURCE, "src/other.rs": "pub fn far(a: i32) -> i32 { a + 9 }\n"}
CONFIG = 'mutators = ["arith.add_to_mul", "arith.add_to_sub"]\nno-doctests = true\n'
CHECKS_WEAK = SOURCE.replace(
    "// More.", "#[test]\n    fn checks() { assert_eq!(super::weak(5), 9); }"
)
STORED = Path(__file__).parent / "stored/1"


@pytest.fixture(scope="module")
def judged(shared_crate):
    subject = shared_crate({**FILES, "gamma.toml": CONFIG})
    run = subject.run()
    shutil.copytree(run.artifacts, subject.home / "first")
    return subject, run


@pytest.fixture
def first(judged):
    """The first run, with the source and the reports put back as it left them."""
    subject, run = judged
    subject.write({**FILES, "gamma.toml": CONFIG})
    shutil.rmtree(run.artifacts)
    shutil.copytree(subject.home / "first", run.artifacts)
    return run


@pytest.fixture
def subject(judged, first):
    return judged[0]


def whole(subject):
    return read_report(subject.root / "target/cargo-gamma" / WHOLE_PROJECT)


def outcomes(subject):
    found = {}
    for result in whole(subject).results:
        found.setdefault(result.mutant.item_path, set()).add(result.verdict.outcome)
    return {item: " ".join(sorted(own)) for item, own in found.items()}


def explained(subject, *args):
    return json.loads(subject.gamma("explain", "--json", *args).stdout)


def finding_in(subject, item):
    findings = explained(subject)["findings"]
    return next(f for f in findings if f["mutants"][0]["item_path"] == item)


def one(run, item):
    return run.where(item)[0]["id"]


AT_FIRST = {"add": "killed", "weak": "survived", "far": "uncovered"}


def test_two_runs_of_one_mutant_keep_the_whole_project(subject, first):
    subject.run("--mutant", one(first, "add"))
    run = subject.run("--mutant", one(first, "add"), "--min-score", "100")
    assert outcomes(subject) == AT_FIRST
    assert list(run.verdicts) == [one(first, "add")]
    assert "Change:  none; whole project 33.3%\n" in run.stdout
    assert finding_in(subject, "far")["id"] not in run.stdout
    assert one(first, "far") in (run.artifacts / "gamma-report.html").read_text(encoding="utf-8")
    assert one(first, "far") not in (run.artifacts / "gamma-report.sarif").read_text()
    assert "Summary: 1 mutant" in subject.gamma("merge", run.artifacts, "--show-mutants").stdout


def test_ci_and_other_sinks_get_the_runs_own_report(subject, first):
    code = """
        from gamma_framework.api import Plugin
        class Counts:
            def render(self, report, presentation):
                return {"count.txt": str(len(report.results)).encode()}
        PLUGIN = Plugin(Counts, api=1, summary="Counts")
    """
    env = subject.install("sinks", "counts", code)
    run = subject.run("--mutant", one(first, "add"), "--annotations", "github", env=env)
    assert (run.artifacts / "count.txt").read_text() == "1"
    assert "::warning" not in run.stdout


def test_a_new_unit_test_in_the_same_file_closes_a_finding(subject, first):
    finding = finding_in(subject, "weak")
    subject.write({"src/lib.rs": CHECKS_WEAK})
    run = subject.run("--mutant", finding["id"])
    assert run.verdicts == {mutant["id"]: "killed" for mutant in finding["mutants"]}
    assert "2 now killed, 1 finding closed; whole project 33.3% -> 66.6%" in run.stdout
    (moved,) = explained(subject, one(first, "add"))["mutants"]
    assert (moved["line"], moved["outcome"], moved["stale"]) == (8, "killed", False)
    assert subject.run("--mutant", finding["id"]).verdicts == run.verdicts
    assert "`gamma explain` lists" in subject.gamma("explain", finding["id"], status=1).stderr


def test_a_finding_that_is_reached_at_last_loses_its_old_advice(subject, first):
    finding = finding_in(subject, "far")
    subject.write(
        {"src/lib.rs": SOURCE.replace("// More.", "#[test] fn c() { crate::other::far(1); }")}
    )
    subject.run("--mutant", finding["id"], "--no-infection")
    advice = [own["advice"] for own in (finding, finding_in(subject, "far"))]
    assert ["no test calls" in text for text in advice] == [True, False]


def test_a_finding_that_was_split_is_checked_whole_until_the_next_whole_run(subject, first):
    finding, report = finding_in(subject, "weak"), whole(subject)
    (old,) = (own for own in report.findings if own.id == finding["id"])
    parts = (
        evolve(old, mutants=old.mutants[:1]),
        evolve(old, id="f-01234567", mutants=old.mutants[1:]),
    )
    split = evolve(report, findings=(*parts, *(own for own in report.findings if own is not old)))
    for is_whole_run, count in ((False, 2), (True, 1)):
        store_whole_project(first.artifacts, split, is_whole_run)
        assert len(subject.listed("--mutant", old.id)) == count


def test_a_kill_of_code_that_has_changed_is_pending_and_a_survivor_stays(subject, first):
    edited = SOURCE.replace("{ a + 3 }", "{ let a = a.abs(); a + 3 }").replace(
        "{ a + 4 }", "{ (); a + 4 }"
    )
    subject.write({"src/lib.rs": edited + "pub fn new(a: i32) -> i32 { a + 7 }\n"})
    run = subject.run("--file", "src/other.rs")
    assert outcomes(subject) == {**AT_FIRST, "add": "pending", "new": "pending"}
    assert "4 to judge again; whole project 33.3% -> 0.0%, with 4 unjudged" in run.stdout
    assert "its code has changed" in subject.gamma("explain", one(first, "add")).stdout


def test_layout_and_comments_keep_a_kill_and_deleted_code_is_dropped(subject, first):
    edited = SOURCE.replace("{ a + 3 }", "{\n    // Why.\n    a + 3\n}").replace(
        "pub mod other;", ""
    )
    subject.write({"src/lib.rs": edited})
    (subject.root / "src/other.rs").unlink()
    assert "2 gone" in subject.run("--mutant", one(first, "weak")).stdout
    assert outcomes(subject) == {"add": "killed", "weak": "survived"}


def test_code_that_moves_to_a_new_file_does_not_raise_the_score(subject, first):
    subject.write({"src/other.rs": "pub mod moved;\n", "src/other/moved.rs": FILES["src/other.rs"]})
    run = subject.run("--mutant", one(first, "add"))
    assert outcomes(subject) == {**AT_FIRST, "far": "pending"}
    assert "whole project 33.3%, with 2 unjudged" in run.stdout


def test_a_kill_by_a_deleted_test_is_pending(subject, first):
    subject.write(
        {"src/lib.rs": SOURCE.replace("fn adds() { assert_eq!(super::add(5), 8); }", "fn x() {}")}
    )
    subject.run("--mutant", one(first, "weak"))
    assert outcomes(subject) == {**AT_FIRST, "add": "pending"}


def test_a_kill_by_a_test_that_is_not_found_in_the_source_lasts_while_runs_list_it(subject):
    test = "#[test] fn adds() { assert_eq!(super::add(5), 8); }"
    source = SOURCE.replace(test, 'include!("cases.in");')
    subject.write({"src/lib.rs": source, "src/cases.in": test})
    run = subject.run()
    assert [case.name for case in whole(subject).test_places] == ["tests::calls"]
    subject.run("--mutant", one(run, "weak"))
    assert outcomes(subject) == AT_FIRST
    subject.write({"src/cases.in": ""})
    subject.run("--mutant", one(run, "weak"))
    assert outcomes(subject) == {**AT_FIRST, "add": "pending"}


def test_a_whole_run_replaces_what_was_known(subject, first):
    subject.write({"gamma.toml": CONFIG + 'exclude-files = ["other.rs"]\n'})
    assert "Change:" not in subject.run().stdout
    assert outcomes(subject) == {"add": "killed", "weak": "survived"}


def test_a_shard_is_not_folded_in(subject, first):
    before = (first.artifacts / WHOLE_PROJECT).read_bytes()
    subject.write({"src/lib.rs": CHECKS_WEAK})
    run = subject.run("--shard-count", "1", "--shard-index", "0", "--file", "src/lib.rs")
    assert "Change:" not in run.stdout
    assert (first.artifacts / WHOLE_PROJECT).read_bytes() == before
    assert explained(subject, one(first, "weak"))["mutants"][0]["outcome"] == "killed"
    assert explained(subject, one(first, "far"))["mutants"][0]["finding"]


def test_a_failed_run_loses_nothing(subject, first):
    subject.run("--mutant", one(first, "add"))
    subject.write({"src/lib.rs": SOURCE.replace("// More.", "#[test] fn bad() { panic!() }")})
    subject.gamma("run", status=3)
    assert finding_in(subject, "far")
    subject.write({"src/lib.rs": CHECKS_WEAK})
    subject.run("--only-survivors")
    assert outcomes(subject) == {**AT_FIRST, "weak": "killed"}


@pytest.mark.parametrize("content", [b"", b'{"gamma":{"format":99}}', None])
def test_a_damaged_or_missing_file_costs_only_the_earlier_results(subject, first, content):
    subject.run("--mutant", one(first, "add"))
    path = first.artifacts / WHOLE_PROJECT
    path.unlink()
    if content is not None:
        path.write_bytes(content)
    assert "killed" in subject.gamma("explain", one(first, "add")).stdout
    run = subject.run("--mutant", one(first, "weak"))
    assert ("earlier results may be lost" in run.stderr) == (content is not None)
    assert outcomes(subject) == {"add": "killed", "weak": "survived"}
    assert "all runs so far" in run.stdout


def test_a_resumed_narrow_run_is_folded_in(subject, first):
    hold, held = subject.home / "hold", subject.home / "held"
    waits = f"""#[test] fn waits() {{
        if super::weak(5) != 9 {{
            while std::path::Path::new({json.dumps(str(hold))}).exists() {{
                std::thread::sleep(std::time::Duration::from_millis(10));
            }}
            panic!();
        }}
    }}"""
    subject.write({"src/lib.rs": SOURCE.replace("// More.", waits)})
    hold.touch()
    with subject.start(
        "run", "--re", "weak", "--no-stall-detection", "--cache-dir", held
    ) as process:
        try:
            eventually((held / "campaign.json").exists)
        finally:
            process.send_signal(signal.SIGINT)
            process.communicate()
    hold.unlink()
    assert outcomes(subject) == AT_FIRST
    assert "2 now killed" in subject.run("--resume-testing", "--cache-dir", held).stdout
    assert outcomes(subject) == {**AT_FIRST, "weak": "killed"}


def test_a_diff_with_no_mutant_still_shows_the_whole_project(subject, first):
    run = subject.run("--in-diff", "-", stdin="")
    assert run.mutants == []
    assert finding_in(subject, "weak")["id"] in run.stdout


def test_it_starts_from_a_report_of_the_first_release(crate):
    subject = crate({"src/lib.rs": (STORED / "lib.rs").read_bytes()})
    subject.write(
        {"target/cargo-gamma/gamma-report.json": (STORED / "gamma-report.json").read_bytes()}
    )
    old, findings = subject.last_run(), explained(subject)["findings"]
    run = subject.run("--mutant", findings[0]["id"], "--no-doctests")
    assert "Change:  none" in run.stdout
    assert len(run.verdicts) < len(old.verdicts)
    assert {
        r.mutant.id: r.verdict.outcome for r in whole(subject).results
    } == old.verdicts | run.verdicts


def test_a_finding_works_for_the_mutants_that_an_edit_leaves(crate):
    source = "pub fn far(a: i32) -> i32 {\n    let b = a + 9;\n    b + 2\n}\n#[test] fn t() {}\n"
    subject = crate({"src/lib.rs": source, "gamma.toml": CONFIG})
    for command in (("run", "--mutant"), ("suppress", "--reason", "x"), ("explain",)):
        assert "there is no report" in subject.gamma(*command, "f-01234567", status=1).stderr
    subject.run()
    for command in (("run", "--mutant"), ("suppress", "--reason", "x"), ("explain",)):
        assert "no finding has the id" in subject.gamma(*command, "f-01234567", status=1).stderr
    name = finding_in(subject, "far")["id"]
    subject.write({"src/lib.rs": source.replace("a + 9", "a")})
    assert len(subject.gamma("run", "--dry-run", "--mutant", name).stdout.splitlines()) == 2
    done = subject.gamma("suppress", name, "--reason", "unused", "--apply", "--allow-dirty")
    assert "2 mutants left alone" in done.stderr
    assert "Suppressed 2 mutants" in done.stderr
    assert "is suppressed" in subject.gamma("run", "--mutant", name, status=1).stderr
    subject.write({"src/lib.rs": "pub fn far() {}"})
    assert "no mutant of the finding" in subject.gamma("run", "--mutant", name, status=1).stderr
    assert "has changed" in subject.gamma("suppress", name, "--reason", "x", status=1).stderr


def test_a_suppressed_finding_leaves_the_whole_project_at_the_next_run(subject, first):
    name = finding_in(subject, "far")["id"]
    subject.gamma("suppress", name, "--reason", "unused", "--apply", "--allow-dirty")
    assert "1 finding closed" in subject.run("--mutant", one(first, "add")).stdout
    assert outcomes(subject) == {**AT_FIRST, "far": "ignored"}
