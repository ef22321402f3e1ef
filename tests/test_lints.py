"""An edit that trips a denied lint is unviable exactly where rustc makes that an error."""

from crates import manifest

SOURCE = """
    #![deny(warnings)]
    // A comment that says allow(arithmetic_overflow) allows nothing.
    pub fn denied(a: u8) -> u8 { a << 7 }
    #[allow(arithmetic_overflow)] pub fn allowed(a: u8) -> u8 { a << 7 }
    #[cfg_attr(any(), allow(arithmetic_overflow))] pub fn not_allowed(a: u8) -> u8 { a << 7 }
    pub fn by_manifest(a: [u8; 2]) -> u8 { a[1] }
    #[deny(unconditional_panic)] pub fn denied_again(a: [u8; 2]) -> u8 { a[1] }
    #[test] fn t() {
        assert_eq!([denied(1), allowed(1), not_allowed(1)], [128; 3]);
        assert_eq!([by_manifest([0, 7]), denied_again([0, 7])], [7; 2]);
    }
"""


def test_the_level_of_a_lint_is_the_one_that_rustc_finds_at_the_edit(crate):
    lints = '[lints.rust]\nunconditional_panic = "allow"'
    subject = crate({"Cargo.toml": manifest(extra=lints), "src/lib.rs": SOURCE})
    run = subject.run("--no-doctests", "--mutators=literal.int_increment")
    assert {mutant["itemPath"]: mutant["outcome"] for mutant in run.mutants} == {
        "denied": "unviable",
        "allowed": "killed",
        "not_allowed": "unviable",
        "by_manifest": "killed",
        "denied_again": "unviable",
    }
