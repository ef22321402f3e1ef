"""A quick seeded run of the benchmark's check of reused verdicts."""

from bench import reuse
from bench.corpus import Copy
from bench.limits import Limits

SOURCE = """
    const LIMIT: u32 = 100;
    pub fn clamp(a: u32) -> u32 { if a > LIMIT { LIMIT } else { a } }
    pub fn double(a: u32) -> u32 { let b = clamp(a); b + b }
    pub fn sign(a: i32) -> i32 { if a < 0 { rare(a) } else { 1 } }
    fn rare(a: i32) -> i32 { a + 2 }

    #[cfg(test)]
    mod tests {
        use super::*;
        fn check(a: u32, b: u32) { let found = double(a); assert_eq!(found, b); }
        #[test] fn doubles() { check(3, 6); check(0, 0); }
        #[test] fn clamps() { assert!(clamp(999) < 200); assert_eq!(clamp(7), 7); }
        #[test] fn signs() { assert!(sign(4) > 0); }
        #[test] fn zero() { assert_eq!(sign(0), 1); }
    }
"""


def test_no_verdict_differs_from_a_fresh_run_after_seeded_edits(crate, tmp_path):
    subject = crate(SOURCE)
    subject.run("--no-doctests")
    campaigns = reuse.Campaigns(
        Copy(subject.root, subject.env), ["--no-doctests"], Limits(300, 4 << 30), tmp_path / "log"
    )
    steps = list(reuse.after_edits(campaigns, 9, seed=0))
    assert [step.differences for step in steps] == [()] * 9
    assert sum(0 < step.reused < step.mutants for step in steps) > 4
