"""`gamma suppress` and `gamma unsuppress`, and the edits that they plan."""

import stat
import subprocess

import pytest
from crates import manifest, snapshot
from hypothesis import given, settings
from hypothesis import strategies as st
from population import mutants_of

from gamma_framework.api import CampaignError, SourceEdit, edited
from gamma_suppress.skips import unintended_changes, with_skips, without, written_skips

AWKWARD = """\
/// Documented.
#[inline]
pub fn walk(a: i32, v: &[i32]) -> i32 {
    let text = "one
// two"
        .len() as i32
        + 1;
    let mut n = a + 2; // trailing
    n += a + 2;
    if n < 3 {
        n -= 4;
    } else if n > 5 && a + 6 < 7 {
        n = if a > 8 { 9 } else { a + 10 };
    }
    let sum: i32 = v
        .iter()
        .filter(|x| **x + 1100000 > 1200000)
        .map(|x| {
            let y = x + 13;
            y * 14
        })
        .sum();
    let _ = Pair {
        first_of_the_two: a + 15,
        second_of_the_two: vec![a + 16, a + 17],
    };
    println!(
        "a format string that is long enough to be broken over lines {} {}",
        a + 18,
        a + 19
    );
    match n {
        0 if a > 20 => sum + 21,
        1 | 2 => text + 22,
        _ => 23,
    }
}

cfg_if! {
    if #[cfg(all())] {
        fn short(a: i32) -> i32 { a + 24 }
    }
}
"""
CRAMPED = "fn a() -> i32 { 1 + 2 } fn b() -> i32 { 3 + 4 }\n/* c */ fn c() -> bool { 5 < 6 }"
SPELLINGS = [
    AWKWARD,
    "\ufeff" + AWKWARD.replace("\n", "\r\n").replace("    ", "\t"),
    "\ufefffn f(é: i32) -> i32 { é + 1 }",
    CRAMPED,
]


def by_id(source):
    return {mutant.id: mutant for mutant in mutants_of(source.decode())}


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(st.sampled_from(SPELLINGS), st.randoms(), st.text(min_size=1), st.floats(0.02, 1))
def test_any_set_of_mutants_is_skipped_exactly_and_reversibly(text, random, reason, share):
    source = text.encode()
    before = by_id(source)
    chosen = random.sample(sorted(before), max(1, int(len(before) * share)))
    reasons = {name: random.choice([reason, '") */ \\\n\u202e']) for name in chosen}
    skipped = with_skips(source, list(before.values()), reasons)
    assert list(unintended_changes(before, by_id(skipped), reasons)) == []
    assert b"\r" not in source or skipped.count(b"\n") == skipped.count(b"\r\n")
    restored = without(skipped, [skip.span for _, skip in written_skips(skipped)])
    assert restored.split() == source.split()
    if text != CRAMPED:
        assert [*filter(None, restored.splitlines())] == [*filter(None, source.splitlines())]


def test_skips_leave_formatted_code_formatted():
    source = AWKWARD.encode()
    mutants = mutants_of(AWKWARD)
    for text in (source, with_skips(source, mutants, {m.id: "why" for m in mutants})):
        done = subprocess.run(["rustfmt"], input=text, capture_output=True, check=True)
        assert done.stdout.decode() == text.decode()


def test_collateral_and_missed_skips_are_surprises():
    source = b"fn f() { a + 1; a + 2; }"
    before = by_id(source)
    reasons = {next(iter(before)): "why"}
    assert "would not be skipped" in next(unintended_changes(before, before, reasons))
    assert list(
        unintended_changes(before, by_id(b'// gamma::skip(reason = "why")\n' + source), reasons)
    )


def test_an_interrupted_edit_is_undone_but_newer_work_is_kept(tmp_path):
    changes = [SourceEdit(name, b"old", b"new") for name in "ab"]
    for change in changes:
        (tmp_path / change.file).write_bytes(change.before)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(KeyboardInterrupt), edited(tmp_path, changes):
        raise KeyboardInterrupt
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before

    def save_then_interrupt():
        (tmp_path / "a").write_bytes(b"saved")
        raise KeyboardInterrupt

    with pytest.raises(CampaignError, match="changed since"), edited(tmp_path, changes):
        save_then_interrupt()
    assert [(tmp_path / name).read_bytes() for name in "ab"] == [b"saved", b"old"]


HANGS = """\
#[cfg(feature = "on")]
pub fn count(limit: u64) -> u64 {
    let (mut at, mut sum) = (0, 0);
    while at < limit {
        (at, sum) = (at + 1, sum + 2);
    }
    sum
}
#[test]
fn counts() { assert_eq!(count(3), 6); }
"""
RUN = ("--mutators", "arith.add_to_mul", "--features", "on", "--no-doctests")


def test_a_timeout_is_suppressed_and_its_killed_sibling_is_not(crate):
    subject = crate({"Cargo.toml": manifest(extra="[features]\non = []"), "src/lib.rs": HANGS})
    assert "no finished run" in subject.gamma("suppress", status=1).stderr
    first = subject.run(*RUN)
    assert first.outcomes() == ["timeout", "killed"]
    assert "`gamma suppress`" in first.stdout + first.stderr
    twin = "    let _ = |at: u64| at + 1;\n    while"
    for stale in (HANGS.replace("at + 1", "1 + at"), HANGS.replace("    while", twin)):
        subject.write({"src/lib.rs": stale})
        assert "is stale" in subject.gamma("suppress", "--apply").stderr
    subject.write({"src/lib.rs": "// Moved.\n" + HANGS})
    subject.commit()
    untouched = snapshot(subject.root / "src")
    diff = subject.gamma("suppress").stdout
    assert snapshot(subject.root / "src") == untouched
    assert f'(arith.add_to_mul, id = "{first.mutants[0]["id"]}", reason = "timeout")' in diff
    assert "Suppressed 1 mutant" in subject.gamma("suppress", "--apply").stderr
    assert subject.command("git", "apply", "--check", "-R", stdin=diff).returncode == 0
    assert "Nothing to suppress" in subject.gamma("suppress", "--apply").stderr
    assert "Nothing to remove" in subject.gamma("unsuppress").stderr
    second = subject.run(*RUN)
    assert second.verdicts == dict(zip(first.verdicts, ["ignored", "killed"], strict=True))


def test_a_named_mutant_needs_a_reason_and_a_committed_file(crate):
    source = b"\xef\xbb\xbfpub fn f(a: i32) -> i32 {\r\n\ta + 3\r\n}"
    subject = crate({"src/lib.rs": source})
    path = subject.root / "src/lib.rs"
    path.chmod(0o750)
    mode = stat.S_IMODE(path.stat().st_mode)
    [name] = (mutant["id"] for mutant in subject.listed("--mutators", "arith.add_to_sub"))
    assert "needs a reason" in subject.gamma("suppress", name, status=1).stderr
    assert "not `survived`" in subject.gamma("suppress", "--eligible=survived", status=1).stderr
    assert "no mutant has" in subject.gamma("suppress", "0" * 12, "--reason=x", status=1).stderr
    command = ("suppress", name, "--reason", 'a "b"\nc', "--apply")
    assert "--allow-dirty" in subject.gamma(*command, status=1).stderr
    subject.commit()
    path.write_bytes(source + b"\r\n")
    assert "--allow-dirty" in subject.gamma(*command, status=1).stderr
    subject.gamma(*command, "--allow-dirty")
    skip = b'\t// gamma::skip(arith.add_to_sub, reason = "a \\"b\\"\\u{a}c")\r\n'
    assert path.read_bytes() == source.replace(b"\ta", skip + b"\ta") + b"\r\n"
    assert stat.S_IMODE(path.stat().st_mode) == mode


def test_an_edit_that_would_free_another_mutant_is_reverted(crate):
    source = "fn a(n: i32) -> i32 { n - 1 - 2 } fn b(n: i32) -> i32 { n + 3 } // gamma::skip(arith.sub_to_add)\n"
    subject = crate(source)
    [name] = (mutant["id"] for mutant in subject.listed("--mutators", "arith.add_to_sub"))
    done = subject.gamma("suppress", name, "--reason=x", "--apply", "--allow-dirty", status=3)
    assert "would come under other directives" in done.stderr
    assert (subject.root / "src/lib.rs").read_text() == source


KEPT = """\
// gamma::skip(arith)
pub fn used(a: i32) -> i32 { a + 3 }
// gamma::skip(arith)
#[cfg(any())] pub fn absent(a: i32) -> i32 { a + 3 }
// gamma::skip(fn_value.err_with)
pub fn fallible() -> Result<u8, Fault> { g() }
// gamma::skip
pub const LIMIT: i32 = 3 + 4;
#[mutants::skip]
pub struct Foreign;
#[cfg_attr(test, derive(Debug), gamma::skip)]
pub struct Shared;
"""
IDLE = """\
// gamma::skip(arith, reason = "gone")
#[cfg_attr(test, gamma::skip(shift))] pub fn idle(a: i32) -> i32 {
    // gamma::skip(id = "000000000000")

    a // gamma::skip(relational)
}
"""


def test_unsuppress_removes_only_what_no_run_could_use(crate):
    subject = crate(KEPT + IDLE)
    subject.commit()
    assert "Nothing to remove" in subject.gamma("unsuppress", "--mutators", "literal").stderr
    preview = subject.gamma("unsuppress")
    assert "Would remove 4 idle skips" in preview.stderr
    assert "src/lib.rs:11: this `skip` governs no mutant, but shares" in preview.stderr
    subject.gamma("unsuppress", "--apply")
    left = (subject.root / "src/lib.rs").read_text()
    assert left == KEPT + "pub fn idle(a: i32) -> i32 {\n    a\n}\n"
