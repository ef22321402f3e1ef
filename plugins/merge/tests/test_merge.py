"""Merging: by identity, in any order, and never to the score's advantage."""

import random
import subprocess
import time

import pytest
from attrs import evolve
from crates import GAMMA, command_context

from gamma_framework.api import (
    CampaignError,
    Mutant,
    Outcome,
    Position,
    Report,
    Result,
    Span,
    Statistics,
    Verdict,
    encode_report,
)
from gamma_merge.reports import merge

read_report = command_context().read_report


def run(args):
    return subprocess.run([*GAMMA, *args], timeout=60, check=False).returncode


def report(created, text="abcd", file="src/lib.rs", *, shard=None, more=None, **outcomes):
    """Each letter of `text` is a mutant, and has that letter as its id."""
    results = []
    for name, outcome in outcomes.items():
        at = text.index(name)
        place = Span(at, at + 1), Position(1, at + 1), Position(1, at + 2)
        mutant = Mutant(name, "p", file, text, *place, "arith.swap", "f", name, "0")
        results.append(Result(mutant, Verdict(Outcome(outcome))))
    sources = {file: text.encode()} if results or not shard else {}
    made = Report(tuple(results), sources, statistics=Statistics(launches=1))
    return evolve(made, created=created, shard=shard, **(more or {}))


def merged(*reports, since=0):
    return merge({f"{n}.json": one for n, one in enumerate(reports)}, since).report


def outcomes(found):
    return {result.mutant.id: result.verdict.outcome for result in found.results}


def history(rng):
    """Runs over a file that loses mutants, and then a listing of what is left."""
    text, reports = "abcdefgh", []
    changes = rng.random() < 0.5
    for created in range(1, rng.randint(3, 7)):
        text = text[changes and rng.random() < 0.4 :]
        kind = rng.choice(["whole", "shard", "filtered"])
        names = [name for name in text if kind == "whole" or rng.random() < 0.5]
        found = {name: rng.choice(list(Outcome)) for name in names}
        shard = (rng.randrange(3), 3) if kind == "shard" else None
        more = {"filtered": kind == "filtered", "unselected": rng.choice([None, ()])}
        reports.append(report(created, text, shard=shard, more=more, **found))
    return reports, report(9, text, **dict.fromkeys(text, "pending"))


def test_order_repetition_and_staging_do_not_change_a_merge(tmp_path):
    saved = tmp_path / "staged.json"
    for rng in map(random.Random, range(400)):
        reports, listing = history(rng)
        since = rng.randrange(5)
        whole = merged(*reports, listing, since=since)
        rng.shuffle(reports)
        assert encode_report(merged(listing, *reports, since=since)) == encode_report(whole)
        assert merged(whole, since=since) == whole
        assert merged(whole, *reports, since=since) == whole
        cut = rng.randint(0, len(reports))
        saved.write_bytes(encode_report(merged(listing, *reports[:cut], since=since)))
        staged = read_report(saved)
        assert merged(*reports[cut:], staged, since=since) == whole


def test_age_never_raises_the_score():
    for rng in map(random.Random, range(400)):
        reports, listing = history(rng)
        scores = [merged(*reports, listing, since=n).score.effective or 0 for n in range(9)]
        assert scores == sorted(scores, reverse=True)


def test_the_latest_verdict_wins_and_a_pending_one_replaces_none():
    old = report(1, a="killed", b="survived", c="survived", d="ignored")
    new = report(2, a="survived", b="killed", c="pending", d="pending")
    expected = {"a": "survived", "b": "killed", "c": "survived", "d": "pending"}
    assert outcomes(merged(old, new)) == expected


def test_of_simultaneous_verdicts_the_worse_wins():
    pair = [("x", report(1, a="killed")), ("y", report(1, a="survived"))]
    for inputs in (pair, pair[::-1]):
        assert outcomes(merge(dict(inputs)).report) == {"a": "survived"}


def test_a_stale_kill_is_pending_and_a_stale_survivor_counts():
    found = merged(report(1, a="killed", b="survived"), since=2)
    assert outcomes(found) == {"a": "pending", "b": "survived"}
    assert "2 stale verdicts" in found.notes[0]


def test_only_a_later_complete_report_withdraws():
    old = report(5, a="killed", b="survived")
    assert "b" not in outcomes(merged(old, report(6, a="pending")))
    for weak in (
        report(4, a="killed"),
        report(6, shard=(0, 2), a="killed"),
        report(6, more={"filtered": True}, a="killed"),
        report(6, file="src/other.rs", c="killed"),
        report(6, file="src/other.rs", more={"unselected": ("src/lib.rs",)}, c="killed"),
    ):
        assert outcomes(merged(old, weak))["b"] == "survived"
    moved = merged(old, report(6, file="src/other.rs", more={"unselected": ()}, c="killed"))
    assert list(moved.sources) == ["src/other.rs"]


def test_a_pending_sighting_outlives_an_earlier_listing():
    staged = merged(report(1, b="survived"), report(5, more={"filtered": True}, b="pending"))
    assert staged.created == 5
    assert outcomes(merged(staged, report(3, a="killed")))["b"] == "survived"


def test_a_changed_file_needs_a_text_that_has_every_mutant():
    old = report(1, "ab", a="survived", b="survived")
    assert merged(old, report(2, " ab", shard=(0, 2), a="killed")).sources == old.sources
    new = report(2, "cab", more={"filtered": True}, c="killed")
    with pytest.raises(CampaignError, match="2 versions of src"):
        merged(old, new)
    found = merged(old, new, report(3, "cab", c="pending", a="pending", b="pending"))
    assert [(r.mutant.id, r.mutant.span.start) for r in found.results] == [
        ("c", 0),
        ("a", 1),
        ("b", 2),
    ]


def test_a_merge_remembers_what_it_lacks():
    first = merged(report(1, shard=(0, 3), a="killed"), report(2, shard=(2, 3)))
    assert merged(first).ledger.missing_inputs == ["shard 1 of 3 is missing"]
    assert not merged(first, report(3, shard=(1, 3))).ledger.missing_inputs
    assert "disagree" in merged(first, report(3, shard=(1, 2))).notes[0]
    assert "filtered" in merged(first, report(3, shard=(1, 3), more={"filtered": True})).notes[0]
    assert "999,999,999,989 more" in merged(report(1, shard=(0, 10**12))).notes[0]


def test_only_the_newest_id_scheme_is_merged():
    old = report(7, more={"id_scheme": "gamma-blake3-9"}, a="killed")
    found = merged(merged(old, report(1, more={"id_scheme": "gamma-blake3-10"}, b="survived")))
    assert outcomes(found) == {"b": "survived"}
    assert "0.json (id scheme `gamma-blake3-9`) was left out" in found.notes[0]


@pytest.fixture
def shards(tmp_path, monkeypatch):
    """Two artifact folders, in no Cargo project."""
    monkeypatch.chdir(tmp_path)
    now = int(time.time() * 1000)
    for index, found in enumerate([{"a": "killed"}, {"b": "survived", "c": "flaky"}]):
        (folder := tmp_path / "in" / str(index)).mkdir(parents=True)
        made = report(now - 2 * 86_400_000, shard=(index, 2), **found)
        (folder / "gamma-report.json").write_bytes(encode_report(made))
        (folder / "gamma-diagnostics.json").write_text("{}")
    return tmp_path / "in"


def test_merge_prints_writes_and_gates(shards, capfd):
    (shards / "other.json").write_text("{}")
    assert run(["merge", "in", "--json-report", "o/m.json", "--min-score", "33"]) == 0
    printed = capfd.readouterr()
    assert "50.0% effective" in printed.out
    assert "other.json is not a report" in printed.err
    assert run(["merge", "o/m.json", "--min-score", "51"]) == 2
    assert run(["merge", "in", "--max-flaky", "0"]) == 2
    assert run(["merge", "in", "--window", "1"]) == 3
    assert run(["merge", "in", "--window", "0"]) == 0
    for bad in (["--window", "-1"], ["--min-score", "nan"], ["--json-report", "in"], ["nowhere"]):
        assert run(["merge", "in", *bad]) == 1


def test_merge_writes_a_page(shards):
    assert run(["merge", "in", "--html-report", "page.html"]) == 0
    assert b"<html" in (shards.parent / "page.html").read_bytes()


def test_no_earlier_report_stands_in_for_a_missing_shard(shards, capfd):
    command = ["merge", "in", "--json-report", "in/merged.json"]
    assert run(command) == 0
    (shards / "1/previous").mkdir()
    (shards / "1/gamma-report.json").rename(shards / "1/previous/gamma-report.json")
    assert run(command) == 3
    assert "shard 1 of 2 is missing" in capfd.readouterr().err
    assert run([*command, "--min-score", "0"]) == 2
    assert run(["gate", "in/merged.json"]) == 2
    (shards / "0/gamma-report.json").write_text("{")
    assert run(command) == 1
    assert not (shards / "merged.json").exists()


def test_four_merged_shards_equal_one_whole_run(crate):
    subject = crate(
        {
            "src/lib.rs": """
                pub mod spare;
                pub fn area(a: i32, b: i32) -> i32 { a * b + a }
                pub fn weak(a: i32) -> i32 { a - 3 }
                // gamma::skip
                pub fn skipped(a: i32) -> i32 { a + 3 }
                #[test] fn checks() { assert_eq!(area(3, 4), 15); weak(7); }
            """,
            "src/spare.rs": "pub fn spare(a: i32) -> i32 { a + 3 }",
        }
    )
    options = ["--mutators", "arith", "--no-doctests"]
    whole = read_report(subject.run(*options).artifacts / "gamma-report.json")
    for index in range(4):
        shard = ["--shard-count", "4", "--shard-index", index, "--artifact-dir", f"../in/{index}"]
        # A shard can be empty, and then has no score.
        done = subject.command(*GAMMA, "run", *options, *shard)
        assert done.returncode in (0, 3), done.stderr
    subject.gamma("list", "mutants", "--mutators", "arith", "--json-report", "../listing.json")
    listing = read_report(subject.home / "listing.json")
    assert [r.mutant for r in listing.results] == [r.mutant for r in whole.results]
    assert set(outcomes(listing).values()) == {"pending", "ignored"}
    for inputs in (["in"], ["in", "listing.json"]):
        subject.gamma("merge", *inputs, "--json-report", "merged.json", cwd="..")
        found = read_report(subject.home / "merged.json")
        assert (found.results, found.sources) == (whole.results, whole.sources)
        assert found.tests == whole.tests
