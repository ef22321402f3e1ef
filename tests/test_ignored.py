"""Each harness counts the tests that do not judge because they are marked as ignored."""

import pytest
from attrs import evolve
from crates import manifest
from host import need

from gamma_doctest import Doctests
from gamma_framework.testing.project import sample_project
from gamma_libtest import Libtest
from gamma_nextest import Nextest, NextestOptions

FILES = {
    "src/lib.rs": """
/// ```
/// kit::slow();
/// ```
/// ```ignore
/// kit::slow();
/// ```
pub fn slow() {}
/// ```ignore,should_panic
/// kit::other();
/// ```
/// ```ignore,standalone_crate
/// kit::other();
/// ```
/// ```no_run
/// kit::other();
/// ```
pub fn other() {}
#[test] fn runs() {}
#[test] #[ignore = "takes long"] fn slow_unit() {}
#[test] #[ignore] fn other_unit() {}
""",
    "tests/all_ignored.rs": "#[test] #[ignore] fn other_outer() {}",
}


@pytest.fixture(scope="module")
def build():
    with sample_project({**FILES, "Cargo.toml": manifest("kit", "2024")}) as project:
        yield project.build()


@pytest.mark.parametrize(
    "harness",
    [Libtest(), Nextest(NextestOptions()), Doctests()],
    ids=["libtest", "nextest", "doctest"],
)
@pytest.mark.parametrize(
    ("args", "ignored"), [([], 3), (["--skip", "other"], 1), (["--include-ignored"], 0)]
)
def test_only_tests_that_would_otherwise_run_are_counted(build, harness, args, ignored):
    if isinstance(harness, Nextest):
        need("cargo-nextest")
    counts = []
    harness.suites(evolve(build, test_args=args, count_ignored=counts.append))
    assert sum(counts) == ignored
