"""`gamma hints`, and the file that it writes."""

import codecs
import subprocess

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from gamma_framework.ground.model.errors import UsageError
from gamma_framework.ground.model.suite import CaseId
from gamma_framework.ground.model.verdict import Outcome
from gamma_framework.results.hints import NAME, read_hints, update_hints
from gamma_framework.results.hints_format import MAX_BYTES, Hint, decode, encode
from gamma_framework.results.history import History, Record

SOURCE = """
pub fn add(a: i32, b: i32) -> i32 { a + b }
pub fn mul(a: i32, b: i32) -> i32 { a * b }
#[test] fn adds() { assert_eq!(add(2, 3), 5); }
#[test] fn multiplies() { assert_eq!(mul(2, 3), 6); }
"""
OLD, NEW = CaseId("subject", "lib", "old"), CaseId("subject", "lib", "new")
HINT = Hint("lib.rs", "f", OLD)
GOOD = encode({"01": HINT})
HEAD = b"format: gamma-hints\nversion: 1\nfiles: "

quick = settings(max_examples=60, derandomize=True, database=None, deadline=None)


def hints_of(root):
    return read_hints(root, pytest.fail)


def killers(run):
    return {m["id"] for m in run.mutants if m["outcome"] == "killed"}


def history(outcome=Outcome.KILLED, killer=NEW):
    return History({"01": Record("lib.rs", "f", "arith", outcome, killer)})


@pytest.fixture
def root(tmp_path):
    (tmp_path / "lib.rs").touch()
    (tmp_path / NAME).write_bytes(GOOD)
    return tmp_path


def test_the_command_saves_each_kill_and_writes_only_what_changed(crate):
    subject = crate(SOURCE)
    path, cache = subject.root / NAME, ("--cache-dir", subject.home / "elsewhere")
    assert "holds no run" in subject.gamma("hints").stdout
    assert "holds no run" in subject.gamma("hints", "--replace", status=1).stderr
    assert "no cache at" in subject.gamma("hints", *cache, status=1).stderr
    run = subject.run(*cache)
    assert "Would write" in subject.gamma("hints", "--dry-run", *cache).stdout
    assert not path.exists()

    subject.gamma("hints", "--dir", subject.root, *cache, cwd="..")
    found, written = hints_of(subject.root), path.read_bytes()
    assert found.keys() == killers(run)
    assert {(h.item_path, h.killer.name) for h in found.values()} == {
        ("add", "adds"),
        ("mul", "multiplies"),
    }
    assert "unchanged" in subject.gamma("hints", *cache).stdout

    path.write_text("version: 3\n")
    assert "--replace" in subject.gamma("hints", *cache, status=1).stderr
    subject.gamma("hints", "--replace", *cache)
    assert path.read_bytes() == written


def test_git_merges_the_updates_of_two_branches(crate):
    subject = crate({"src/lib.rs": SOURCE, ".gitignore": "target\n"})

    def update(source):
        subject.write({"src/lib.rs": source})
        subject.run()
        subject.gamma("hints")
        subject.commit()

    update(SOURCE)
    subject.git("branch", "other")
    update(SOURCE.replace("a + b", "b + a + 0"))
    subject.git("branch", "first")
    subject.git("switch", "-q", "other")
    update(SOURCE.replace("multiplies", "times"))
    subject.git("merge", "first")
    merged = hints_of(subject.root)
    # The cache is older than the merge, and must not take the other branch's mutants for gone.
    subject.gamma("hints")
    assert hints_of(subject.root).keys() >= merged.keys()

    assert killers(subject.run()) == merged.keys()
    subject.gamma("hints")
    assert hints_of(subject.root) == merged


def test_shards_add_up_and_each_drops_only_its_own_vanished_mutants(crate):
    subject = crate(SOURCE)

    def shard(index):
        run = subject.run("--shard-count", 2, "--shard-index", index)
        subject.gamma("hints")
        return killers(run)

    first = shard(0)
    subject.gamma("clean")
    second = shard(1)
    assert hints_of(subject.root).keys() == first | second
    subject.write({"src/lib.rs": SOURCE.replace("add(", "plus(").replace("mul(", "times(")})
    renamed = shard(1)
    assert hints_of(subject.root).keys() == first | renamed


@pytest.mark.parametrize(
    ("known", "expected"),
    [
        (history(), NEW),
        (history(killer=None), OLD),
        (history(Outcome.PENDING, None), OLD),
        (history(Outcome.NOTBUILT, None), OLD),
        (History(), OLD),
        (history(Outcome.SURVIVED, None), None),
        (history(Outcome.TIMEOUT, None), None),
    ],
)
def test_a_hint_follows_the_latest_verdict(root, known, expected):
    update_hints(root, known)
    assert [hint.killer for hint in hints_of(root).values()] == [expected] * bool(expected)


def test_hints_go_with_their_source_file(root):
    (root / "lib.rs").unlink()
    assert "1 dropped" in update_hints(root, history())
    assert hints_of(root) == {}


def test_only_replace_drops_what_the_history_never_met(root):
    (root / NAME).write_bytes(encode({"02": HINT}))
    update_hints(root, history())
    assert hints_of(root).keys() == {"01", "02"}
    update_hints(root, history(), replace=True)
    assert hints_of(root).keys() == {"01"}


def test_a_file_saved_on_windows_reads_the_same_and_is_left_alone(root):
    saved = codecs.BOM_UTF8 + GOOD.replace(b"\n", b"\r\n")
    (root / NAME).write_bytes(saved)
    assert hints_of(root) == {"01": HINT}
    assert "unchanged" in update_hints(root, history(killer=OLD))
    assert (root / NAME).read_bytes() == saved


BAD = {
    "not valid YAML": b"\xff\x00{",
    "merge conflict at line 9": GOOD.replace(b"    - [", b"<<<<<<< HEAD\n    - ["),
    "another tool's": b"version: 3\nfiles:\n- path: src/lib.rs\n",
    "version 2": GOOD.replace(b"version: 1", b"version: 2"),
    "no others": GOOD + b"exclusions: []\n",
    "larger than 32 MiB": GOOD + b"#" * MAX_BYTES,
    "aliases": HEAD + b"[&a [x, x], &b [*a, *a], [*b, *b]]",
    "16 levels deep": HEAD + b"[" * 50,
    "nest": HEAD + b"[" * 100_000,
    "no mapping": HEAD + b"[a]",
    "under `f` of `lib.rs`": GOOD.replace(b'"01"', b'"xy"'),
}


@pytest.mark.parametrize("cause", BAD)
def test_a_bad_file_gets_one_warning_and_survives_an_update(root, cause):
    (root / NAME).write_bytes(BAD[cause])
    warnings = []
    assert read_hints(root, warnings.append) == {}
    assert [cause in warning for warning in warnings] == [True]
    with pytest.raises(UsageError, match=cause):
        update_hints(root, history())
    assert (root / NAME).read_bytes() == BAD[cause]
    update_hints(root, history(), replace=True)
    assert hints_of(root)["01"].killer == NEW


def test_pyyaml_without_libyaml_reads_the_same(monkeypatch):
    monkeypatch.delattr(yaml, "CBaseLoader", raising=False)
    assert decode(GOOD) == {"01": HINT}


names = st.text(st.characters(exclude_categories=())) | st.sampled_from(
    ["", "null", "1e3", "a: b # c", '"\\', " \x85\u2028\ufeff\r\n", "\udcff", "é" * 1100]
)
ids = st.binary(min_size=6, max_size=6).map(bytes.hex)


@quick
@given(st.dictionaries(ids, st.builds(Hint, names, names, st.builds(CaseId, names, names, names))))
def test_any_hints_come_back_from_bytes_that_ignore_their_order(hints):
    content = encode(hints)
    assert decode(content) == hints
    assert encode(dict(reversed(hints.items()))) == content
    assert yaml.safe_load(content)["version"] == 1


# For each of six functions in two files, which test kills each of its mutants.
functions = st.lists(
    st.dictionaries(st.integers(0, 3), st.sampled_from("abc"), min_size=1), min_size=6, max_size=6
)


def spelt(kills):
    return {
        f"{item}{mutant}": Hint(f"{item // 3}.rs", f"f{item}", CaseId("p", "lib", test))
        for item, tests in enumerate(kills)
        for mutant, test in tests.items()
    }


def merge(folder, sides):
    paths = [folder / name for name in ("ours", "base", "theirs")]
    for path, side in zip(paths, sides, strict=True):
        path.write_bytes(encode(spelt(side)))
    command = ["git", "merge-file", "-p", *paths]
    return decode(subprocess.run(command, capture_output=True, check=True).stdout)


@quick
@given(functions, functions, st.sets(st.integers(0, 5)))
def test_changes_to_different_functions_merge(tmp_path_factory, base, changed, mine):
    ours = [(changed if item in mine else base)[item] for item in range(6)]
    theirs = [(base if item in mine else changed)[item] for item in range(6)]
    assert merge(tmp_path_factory.mktemp("merge"), (ours, base, theirs)) == spelt(changed)


def test_a_conflict_resolved_by_keeping_both_sides_loses_nothing():
    other = b'    "f":\n    - ["subject", "lib", "old", "02"]\n'
    assert decode(GOOD + other) == {"01": HINT, "02": HINT}
