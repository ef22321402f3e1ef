"""Each selection option takes what it says, and a mistake in one is an error."""

import json
from collections import Counter

import blake3
import pytest
from crates import manifest

from gamma_framework.ground.model.shards import shard_of

FILES = {
    "Cargo.toml": '[workspace]\nmembers = ["a", "b"]\ndefault-members = ["a"]\nresolver = "2"',
    "gamma.toml": 'mutators = ["arith.add_to_sub"]',
    "a/Cargo.toml": manifest("a"),
    "a/src/lib.rs": """
        pub mod more;
        pub fn one(a: i32) -> i32 { a + 1 }
        pub fn two(a: i32) -> Result<i32, u8> { Ok(a + 2) }
        #[test] fn t() { assert_eq!(one(1), 2); let _ = two(1); }
    """,
    "a/src/more.rs": "pub fn three(a: i32) -> i32 { a + 3 }",
    "b/Cargo.toml": manifest("b"),
    "b/src/lib.rs": "pub fn four(a: i32) -> i32 { a + 4 }",
}


@pytest.fixture(scope="module")
def workspace(shared_crate):
    return shared_crate(FILES)


@pytest.mark.parametrize(
    ("args", "items"),
    [
        ("", "one two three"),
        ("--workspace", "one two three four"),
        ("-p b", "four"),
        ("-d b", "four"),
        ("--manifest-path b/Cargo.toml", "four"),
        ("--file more.rs", "three"),
        ("--file ./a/src/l*.rs", "one two"),
        ("--exclude-file a/**/lib.rs --exclude-file b/src/lib.rs", "three"),
        ("--re one: --re three:", "one three"),
        (r"--exclude-re :\d+:\st", "one"),
        ("--mutators fn_value.err_with --error 9", "two"),
    ],
)
def test_selects(workspace, args, items):
    assert [mutant["item_path"] for mutant in workspace.listed(*args.split())] == items.split()


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ("--file a/src/mroe.rs", "did you mean `a/src/more.rs`?"),
        ("--exclude-file nothing/**", "no source file matches"),
        ("--re (", "not a regular expression"),
        ("--re nothing", "no mutant matches"),
        ("--mutant 000000000000", "no selected mutant has the id"),
        ("--shard-count 2", "go together"),
        ("--shard-count 2 --shard-index 2", "count from 0"),
        ("--error )", "takes a Rust expression"),
        ("--manifest-path b", "must name a Cargo.toml"),
        ("--only-survivors --artifact-dir nowhere", "`gamma run` writes a report"),
    ],
)
def test_refuses(workspace, args, message):
    assert message in workspace.gamma("list", *args.split(), status=1).stderr


def test_shards_partition_the_population(workspace):
    def ids(*args):
        return [mutant["id"] for mutant in workspace.listed("--mutators", "all", *args)]

    shards = [ids("--shard-count", "2", "--shard-index", index) for index in "01"]
    assert all(shards)
    assert sorted(shards[0] + shards[1]) == sorted(ids())
    workspace.write({"shard.toml": "[shard]\ncount = 2\nindex = 1"})
    assert ids("--config", "shard.toml") == shards[1]


def test_one_more_shard_moves_only_the_mutants_that_it_takes():
    ids = [blake3.blake3(str(n).encode()).hexdigest(6) for n in range(4000)]
    moves = [(shard_of(name, 7), shard_of(name, 8)) for name in ids]
    assert all(after in (before, 7) for before, after in moves)
    assert all(400 < size < 600 for size in Counter(after for _, after in moves).values())


def test_survivors_and_single_mutants_can_be_judged_again(crate):
    subject = crate(FILES)
    (survivor,) = subject.run().where("two")
    assert subject.run("--only-survivors").verdicts == {survivor["id"]: "survived"}
    assert subject.run("--mutant", survivor["id"]).verdicts == {survivor["id"]: "survived"}
    assert "two: replace" in subject.gamma("run", "--dry-run", "--only-survivors").stdout


def test_a_run_that_fails_leaves_no_report_looking_current(crate):
    subject = crate(FILES)
    report = subject.run().artifacts / "gamma-report.json"
    subject.gamma("run", "--file", "nothing.rs", status=1)
    assert not report.exists()
    assert len(subject.listed("--only-survivors")) == 1


def test_an_empty_change_passes_even_under_a_gate(workspace):
    run = workspace.run("--in-diff", "-", "--min-score", "100", stdin="")
    assert run.mutants == []


def test_proved_mutants_are_listed_with_their_reason(crate):
    subject = crate("pub fn f(a: i32) -> i32 { a * 1 }")
    (proved,) = subject.listed("--mutators", "arith.mul_to_div", "--proved")
    assert (proved["prover"], proved["replacement"]) == ("equivalence", "a / 1")
    assert subject.listed("--mutators", "arith.mul_to_div") == []
    kept = subject.listed("--mutators", "arith.mul_to_div", "--prover", "!equivalence")
    assert [mutant["id"] for mutant in kept] == [proved["id"]]


def test_explain_and_the_catalogue_work_outside_a_project(workspace):
    def out(*args):
        return workspace.gamma(*args, cwd="..").stdout

    assert "+ fn f(a: i32, b: i32) -> bool { a <= b }" in out("explain", "relational.lt_to_le")
    assert "shift.shl_to_shr" in out("explain", "shift")
    assert "range.exclusive_to_inclusive" in out("explain", "@boundary")
    assert {"name", "description", "enabled", "members"} == set(
        json.loads(out("list", "presets", "--json"))[0]
    )
