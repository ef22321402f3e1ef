"""What a change has made worse: new gaps, lost kills, and code that no test needs."""

import random
import subprocess

import pytest
from crates import Crate, manifest

from gamma_framework.rust.workspace.changes import changed_by_diff, changed_since

SINCE = ("--since", "HEAD", "--no-doctests")
ARITH = (*SINCE, "--mutators", "arith.add_to_sub")
LIB = """\
pub fn loose(a: u32) -> u32 { a + 1 }
pub fn tight(a: u32) -> u32 { a + 2 }
pub fn twice(a: u32) -> u32 { a + 3 }
pub fn has(first: &u8, rest: &[u8]) -> bool {
    std::iter::once(first)
        .any(|n| *n == 0)
}
#[cfg(test)]
mod tests {
    use super::*;
    fn same(a: u32, b: u32) { assert_eq!(a, b); }
    #[test] fn calls() { loose(1); }
    #[test] fn checks() { same(tight(5), 7); same(twice(5), 8); }
    #[test] fn finds() { assert!(has(&0, &[]) && !has(&1, &[])); }
}
"""
FILES = {
    ".gitignore": "target\nCargo.lock",
    "src/lib.rs": LIB,
    "tests/more.rs": "#[test] fn again() { assert_eq!(subject::twice(5), 8); }",
}


@pytest.fixture(scope="module")
def committed(shared_crate):
    subject = shared_crate(FILES)
    subject.commit()
    return subject


@pytest.fixture
def subject(committed):
    committed.git("checkout", "--", ".")
    committed.git("clean", "-fdq")
    return committed


def edit(subject, old, new):
    assert old in LIB
    subject.write({"src/lib.rs": LIB.replace(old, new)})


def gaps(run):
    missed = (m for m in run.mutants if m["outcome"] in ("survived", "uncovered"))
    return {m["itemPath"]: "inherited" if m.get("inherited") else "new" for m in missed}


def test_an_untested_fix_is_a_new_gap_and_no_test_needs_it(subject):
    edit(subject, "        .any(", "        .chain(rest)\n        .any(")
    run = subject.run(*SINCE, "--max-new-survivors=0", status=2)
    assert run.outcomes("has", "chain.drop_call") == ["survived"]
    (undone,) = run.report["gamma"]["undone"]
    assert (undone["line"], undone["new"].strip(), undone["old"]) == (6, ".chain(rest)", "")
    assert "src/lib.rs:6 in `has`: no test tells the old code from the new" in run.stdout
    assert not run.where(mutator="change")

    test = "#[test] fn rest() { assert!(subject::has(&1, &[0])); }"
    subject.write({"tests/new.rs": test})
    run = subject.run(*SINCE, "--max-new-survivors=0", "--fail-on-untested-changes")
    assert [(c["outcome"], c["killer"]) for c in run.report["gamma"]["undone"]] == [
        ("killed", "rest")
    ]
    assert "before the change" not in run.stderr


def test_a_refactor_fails_only_the_gate_that_asks_for_it(subject):
    edit(subject, "{ a + 2 }", "{ 2 + a }")
    run = subject.run(*SINCE, "--max-new-survivors=0", "--min-score=100")
    report = run.artifacts / "gamma-report.json"
    assert (
        "1 untested change"
        in subject.gamma("gate", report, "--fail-on-untested-changes", status=2).stderr
    )


def test_a_change_that_only_deletes_is_undone_too(subject):
    subject.write(
        {
            "src/lib.rs": LIB.replace(
                "    std::iter", "    if rest.len() > 9 { return false; }\n    std::iter"
            )
        }
    )
    diff = subject.git("diff", "-R") + "\n"
    subject.write({"src/lib.rs": LIB})
    run = subject.run(
        "--in-diff", "-", "--no-doctests", "--fail-on-untested-changes", stdin=diff, status=2
    )
    assert [c["old"].strip() for c in run.report["gamma"]["undone"]] == [
        "if rest.len() > 9 { return false; }"
    ]


def test_a_survivor_that_was_moved_and_renamed_is_inherited_and_a_further_one_is_new(subject):
    moved = "pub fn loose(count: u32) -> u32 { count + 1 }\n"
    edit(subject, "pub fn loose(a: u32) -> u32 { a + 1 }\n", "mod other;\npub use other::*;\n")
    subject.write({"src/other.rs": moved})
    run = subject.run(*ARITH, "--max-new-survivors=0")
    assert gaps(run) == {"loose": "inherited"}
    report = run.artifacts / "gamma-report.json"
    subject.gamma("gate", report, "--max-new-survivors=0")
    subject.gamma("gate", report, "--max-survivors=0", status=2)

    subject.write({"src/other.rs": moved + moved.replace("loose", "added")})
    run = subject.run(*ARITH, "--max-new-survivors=0", status=2)
    assert gaps(run) == {"loose": "inherited", "added": "new"}
    assert [finding["inherited"] for finding in run.report["gamma"]["findings"]] == [False, True]
    assert "1 new survivor, 1 inherited" in run.stdout


@pytest.mark.parametrize(
    ("before", "now", "mutators"),
    [
        (
            "let n = a.len() + 0;\nif n > 5 && a.is_ascii() && n < 99 { return 0; } n",
            "let n = a.len();\nif n > 5 && a.is_ascii() && n < 99 { return 0 } n",
            "literal.int_increment",
        ),
        ('a.find("x").unwrap_or(0)', "a.find('x').unwrap_or(0)", "literal"),
    ],
)
def test_a_survivor_is_inherited_though_its_id_or_its_mutator_changes(crate, before, now, mutators):
    lib = 'pub fn f(a: &str) -> usize {{\n{}\n}}\n#[test] fn t() {{ assert_eq!(f(""), 0); }}'
    subject = crate({".gitignore": FILES[".gitignore"], "src/lib.rs": lib.format(before)})
    subject.commit()
    subject.write({"src/lib.rs": lib.format(now)})
    run = subject.run(*SINCE, "--mutators", mutators, "--max-new-survivors=0")
    assert gaps(run) == {"f": "inherited"}


def test_a_survivor_that_was_killed_before_is_new(subject):
    edit(subject, "{ a + 2 }", "{ (a + 2).max(7) }")
    assert gaps(subject.run(*ARITH, "--max-new-survivors=0", status=2)) == {"tight": "new"}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("same(tight(5), 7); ", "tight(5); "),
        ("assert_eq!(a, b);", "let _ = (a, b);"),
        ("#[test] fn checks", "#[test] #[ignore] fn checks"),
        ("    use super::*;", "    #![cfg(any())] use super::*;"),
    ],
)
def test_what_a_changed_test_no_longer_kills_counts(subject, old, new):
    subject.write({"src/lib.rs": "// This moves each line.\n" + LIB.replace(old, new)})
    run = subject.run(*ARITH, "--min-score=1", status=2)
    # Another test still kills the mutant of `twice`, which must not raise the score.
    assert ([m["itemPath"] for m in run.mutants], gaps(run)) == (["tight"], {"tight": "new"})


def test_a_deleted_test_whose_kills_another_makes_passes(subject):
    (subject.root / "tests/more.rs").unlink()
    run = subject.run(*ARITH, "--min-score=100")
    assert "killed 1 mutant in other code; now undetected: 0" in run.stdout


def test_a_weakened_fixture_or_doctest_counts(crate):
    source = """
        /// ```
        /// assert_eq!(subject::shown(5), 6);
        /// ```
        pub fn shown(a: u32) -> u32 { a + 1 }
        pub fn read(a: u32) -> u32 { a + 2 }
        #[test] fn each() {
            for line in std::fs::read_to_string("data/cases.txt").unwrap().lines() {
                assert_eq!(read(5).to_string(), line);
            }
        }
    """
    subject = crate({"src/lib.rs": source, "data/cases.txt": "7\n", ".gitignore": "target"})
    subject.commit()
    subject.write(
        {
            "src/lib.rs": source.replace("assert_eq!(subject::shown(5), 6)", "1"),
            "data/cases.txt": "",
        }
    )
    run = subject.run(
        "--since=HEAD", "--mutators=arith.add_to_sub", "--fail-on-survivors", status=2
    )
    assert gaps(run) == {"shown": "new", "read": "new"}


def test_a_change_may_mend_a_red_test_and_then_inherits_nothing(crate):
    source = "pub fn f(a: u32) -> u32 { a + 1 }\n#[test] fn t() { f(1); panic!() }"
    subject = crate({"src/lib.rs": source, ".gitignore": "target"})
    subject.commit()
    subject.write({"src/lib.rs": source.replace("panic!()", "").replace("a + 1", "1 + a")})
    run = subject.run(*ARITH)
    assert gaps(run) == {"f": "new"}
    assert "no survivor is marked as inherited: before the change," in run.stdout


def test_a_changed_build_script_is_judged_and_a_line_with_no_mutant_is_named(crate):
    test = '#[test] fn t() { assert_eq!(env!("N"), "5"); }'
    subject = crate({"src/lib.rs": test, "build.rs": "", ".gitignore": "target"})
    subject.commit()
    script = """
        fn used() -> u32 { 3 + 2 }
        fn idle() -> u32 { 3 + 1 }
        fn main() {
            println!("cargo:rustc-env=N={}", used());
        }
    """
    subject.write({"build.rs": script})
    run = subject.run(*ARITH)
    assert (run.outcomes("used"), run.outcomes("idle")) == (["killed"], ["uncovered"])
    assert "build.rs:4 was not judged: no selected mutator changes it" in run.stdout


def test_a_changed_attribute_is_undone_as_a_plain_edit(crate):
    source = "#[repr(align(8))]\npub struct A(u8);\n#[test] fn t() { assert!(std::mem::align_of::<A>() >= 8); }"
    subject = crate({"src/lib.rs": source, ".gitignore": "target"})
    subject.commit()
    subject.write({"src/lib.rs": source.replace("align(8)", "align(16)")})
    (undone,) = subject.run(*SINCE).report["gamma"]["undone"]
    assert (undone["old"], undone["outcome"]) == ("#[repr(align(8))]", "survived")


FEATURES = {
    "Cargo.toml": manifest(extra='[features]\ndefault = ["a"]\na = []\nb = []\nbroken = []'),
    ".gitignore": "target",
    "src/lib.rs": """
        #[cfg(feature = "a")] pub fn own(n: u32) -> u32 { n + 1 }
        #[cfg(not(feature = "a"))] pub fn own(n: u32) -> u32 { n + 1 }
        pub fn shared(n: u32) -> u32 { n + 2 }
        #[cfg(feature = "b")] mod more;
        #[cfg(feature = "a")] #[test] fn with_a() { assert_eq!(own(5), 6); }
        #[cfg(feature = "b")] #[test] fn with_b() { assert_eq!(shared(5), 7); }
    """,
    "src/more.rs": "// A comment.\npub fn extra(n: u32) -> u32 { n + 3 }\n",
}


def outcomes(run):
    return sorted((m["file"], m["location"]["start"]["line"], m["outcome"]) for m in run.mutants)


def test_any_feature_sets_kill_counts_in_a_run_and_in_a_merge(crate):
    subject, only = crate(FEATURES), ARITH[2:]
    first = subject.run(*only)
    assert "Unbuilt: 3 lines in 2 files" in first.stdout
    subject.gamma("run", *only, "--no-default-features", "--features=b", "--artifact-dir=../b")
    report = first.artifacts / "gamma-report.json"
    subject.gamma("merge", "../b", report, "--json-report", report)
    merged = subject.last_run()
    both = subject.run(*only, "--feature-set=default", "--feature-set=b")
    expected = [
        ("src/lib.rs", 1, "killed"),
        ("src/lib.rs", 2, "uncovered"),
        ("src/lib.rs", 3, "killed"),
    ]
    assert outcomes(both) == outcomes(merged) == [*expected, ("src/more.rs", 2, "uncovered")]
    assert both.report["gamma"]["uncompiled"] == merged.report["gamma"]["uncompiled"] == []


def test_changed_code_is_judged_with_the_features_that_it_needs(crate):
    subject = crate(FEATURES)
    subject.commit()
    added = """
        #[cfg(not(feature = "a"))] pub fn without(n: u32) -> u32 { n + 4 }
        #[cfg(all(feature = "b", windows, unix))] pub fn never(n: u32) -> u32 { n + 5 }
    """
    subject.write(
        {
            "src/lib.rs": FEATURES["src/lib.rs"].rstrip() + added,
            "src/more.rs": FEATURES["src/more.rs"] + "pub fn new(n: u32) -> u32 { n + 6 }",
        }
    )
    run = subject.run(*ARITH)
    assert gaps(run) == {"without": "new", "new": "new"}
    assert [code["lines"] for code in run.report["gamma"]["skipped"]] == [[[8, 8]]]

    broken = '\n        #[cfg(feature = "broken")] pub fn bad(n: u32) -> u32 { n + absent }'
    subject.write({**FEATURES, "src/lib.rs": FEATURES["src/lib.rs"].rstrip() + broken})
    assert "it needs `--features=broken`" in subject.run(*ARITH, "--min-score=1", status=2).stderr


@pytest.mark.parametrize("seed", range(4))
def test_the_old_text_comes_back_from_any_diff(tmp_path, seed):
    chance, subject = random.Random(seed), Crate(tmp_path, {})

    def version():
        return {
            f"src/f{n}.rs": "".join(
                f"l{chance.randrange(6)}\n" for _ in range(chance.randrange(12))
            )
            for n in range(12)
        }

    subject.write(old := version())
    subject.commit()
    subject.write(version())
    (subject.root / "src/f0.rs").unlink()
    diff = subprocess.check_output(["git", "diff", f"-U{seed}"], cwd=subject.root)
    for change in (
        changed_by_diff(diff, "diff", subject.root),
        changed_since("HEAD", subject.root),
    ):
        assert len(change.files) > 8
        for file in change.files:
            assert file.before.decode() == old[file.old_path]
            before, now = file.before.split(b"\n"), file.now.split(b"\n")
            assert all(before[a - 1] == now[b - 1] for a, b in file.kept.items())
            assert {n for _, new in file.hunks() for n in new} == file.added
