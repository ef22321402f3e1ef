"""A project that limits its test threads has that limit kept across all of Gamma's jobs."""

import pytest
from crates import manifest
from host import need

from gamma_framework.api import ThreadLimit, requested_thread_limit

FILES = {
    "Cargo.toml": manifest(edition="2024", extra='[[test]]\nname = "custom"\nharness = false'),
    "src/lib.rs": """
        /// ```
        /// subject::logged(); assert_eq!(subject::add(5), 8);
        /// ```
        pub fn add(a: i32) -> i32 { a + 3 }
        pub fn logged() {
            use std::io::Write;
            let path = std::env::var("LOG").unwrap();
            let mut log = std::fs::File::options().append(true).create(true).open(path).unwrap();
            log.write_all(b"start\\n").unwrap();
            std::thread::sleep(std::time::Duration::from_millis(40));
            log.write_all(b"end\\n").unwrap();
        }
        #[test] fn one() { logged() }
        #[test] fn two() { logged() }
    """,
    "tests/custom.rs": "fn main() { subject::logged() }",
}


@pytest.mark.parametrize(
    ("file", "text", "args", "reason"),
    [
        (".cargo/config.toml", 'env.RUST_TEST_THREADS = "1"', [], "`RUST_TEST_THREADS=1`"),
        (
            ".config/nextest.toml",
            "profile.default.test-threads = 1",
            ["--nextest"],
            "`test-threads",
        ),
    ],
    ids=["cargo", "nextest"],
)
def test_no_two_tests_of_any_kind_overlap(crate, tmp_path, file, text, args, reason):
    if args:
        need("cargo-nextest")
    log = tmp_path / "log"
    subject = crate({**FILES, file: text})
    run = subject.run("--mutators", "arith.add_to_mul", "-j4", *args, env={"LOG": str(log)})
    assert run.outcomes() == ["killed"]
    assert set(log.read_text().split("end\n")) == {"start\n", ""}
    assert run.stderr.count("one at a time") == 1
    assert f"tests run one at a time, because of {reason}" in run.stderr


@pytest.mark.parametrize(
    ("args", "variables", "limit"),
    [
        ("--test-threads 4", ["1"], ThreadLimit(4, "`--test-threads=4`")),
        ("slow --test-threads=1", [], ThreadLimit(1, "`--test-threads=1`")),
        ("", ["3", "2"], ThreadLimit(2, "`RUST_TEST_THREADS=2`")),
        ("--skip slow", ["0", "many", ""], None),
    ],
)
def test_the_argument_outranks_the_variable(args, variables, limit):
    environments = [{"RUST_TEST_THREADS": value} for value in variables]
    assert requested_thread_limit(args.split(), environments) == limit
