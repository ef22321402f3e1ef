"""A long run shows its findings, and writes its page, before it ends."""

import re

from crates import eventually


def source(hold):
    """Each mutant of `held` waits for as long as the file `hold` exists."""
    sums = ", ".join(f"a + {n}" for n in range(1, 60))
    return f"""
        pub fn unchecked(a: i32) -> i32 {{ a + 1 }}
        pub fn held(a: i32) -> i32 {{ [{sums}].iter().sum() }}
        pub fn unreached(a: i32) -> i32 {{ a + 1 }}
        #[test] fn runs() {{ unchecked(1); }}
        #[test] fn waits() {{
            while held(0) != 1770 && std::path::Path::new("{hold}").exists() {{
                std::thread::sleep(std::time::Duration::from_millis(20));
            }}
        }}
    """


def test_settled_findings_and_the_page_come_while_other_mutants_wait(crate, tmp_path):
    (hold := tmp_path / "hold").touch()
    subject = crate({"src/lib.rs": source(hold), "gamma.toml": 'mutators = ["arith.add_to_sub"]'})
    page = subject.root / "target/cargo-gamma/gamma-report.html"
    with subject.start("run", "--no-doctests", "-j", "1") as gamma:
        try:
            findings = (line for line in gamma.stderr if re.match(r" +f-[0-9a-f]{8} ", line))
            early = [next(findings), next(findings)]
            assert "the run had not ended" in eventually(page.read_text)
            assert not page.with_suffix(".json").exists()
        finally:
            hold.unlink()
        later = gamma.stderr.read()
    assert gamma.returncode == 0
    assert "src/lib.rs:3:" in early[0]
    assert "no test calls `unreached`" in early[0]
    assert "src/lib.rs:1:" in early[1]
    assert "unreached" not in later
    assert "the run had not ended" not in page.read_text()
    ids = {finding["id"] for finding in subject.last_run().report["gamma"]["findings"]}
    assert {line.split()[0] for line in early} < ids
