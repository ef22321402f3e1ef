"""`gamma suppress` and `gamma unsuppress` on a workspace with several packages."""

import pytest
from crates import manifest

LOOP = """\
pub fn count(limit: u64) -> u64 {
    let (mut at, mut left) = (0, limit);
    while at < limit {
        (at, left) = (at + 1, left / 2);
    }
    at
}
#[test]
fn counts() { assert_eq!(count(3), 3); }
"""
SKIP = '        // gamma::skip(arith.add_to_mul, reason = "timeout")\n'
SKIPPED = LOOP.replace("        (at,", SKIP + "        (at,")
IDLE = "// gamma::skip(shift)\n"
RUN = ("--mutators", "arith.add_to_mul", "--no-doctests")
APPLY = ("--apply", "--allow-dirty")


@pytest.fixture
def workspace(crate):
    """`app` turns on a feature of `base`, so `slow.rs` is compiled only when `app` is left out."""
    return crate(
        {
            "Cargo.toml": '[workspace]\nmembers = ["app", "base"]\nresolver = "2"\n',
            "app/Cargo.toml": manifest(
                "app",
                extra='[features]\nown = []\n[dependencies]\nbase = { path = "../base", features = ["fast"] }',
            ),
            "app/src/lib.rs": LOOP,
            "base/Cargo.toml": manifest("base", extra="[features]\nfast = []"),
            "base/src/lib.rs": LOOP + '#[cfg(not(feature = "fast"))]\npub mod slow;\n',
            "base/src/slow.rs": LOOP,
        }
    )


def with_text(subject, text):
    files = subject.root.glob("*/src/*.rs")
    return {path.relative_to(subject.root).as_posix() for path in files if text in path.read_text()}


def test_the_timeouts_of_every_package_are_suppressed_from_any_folder(workspace):
    assert workspace.run(*RUN).outcomes() == ["timeout", "timeout"]
    workspace.commit()
    diff = workspace.gamma("suppress", cwd="app").stdout
    assert "2 mutants in 2 files" in workspace.gamma("suppress", "--apply", cwd="app").stderr
    assert with_text(workspace, SKIPPED) == {"app/src/lib.rs", "base/src/lib.rs"}
    assert workspace.command("git", "apply", "--check", "-R", stdin=diff).returncode == 0
    assert "Nothing to remove" in workspace.gamma("unsuppress", "--workspace").stderr


def test_code_that_only_a_run_of_one_package_compiles_is_suppressed(workspace):
    assert workspace.run(*RUN, "-p", "base", "--file", "slow.rs").outcomes() == ["timeout"]
    workspace.gamma("suppress", *APPLY)
    assert with_text(workspace, SKIPPED) == {"base/src/slow.rs"}
    assert "Nothing to remove" in workspace.gamma("unsuppress", "--workspace").stderr


@pytest.mark.parametrize("features", [(), ("--features", "app/own")], ids=["plain", "foreign"])
def test_an_id_that_one_package_lists_can_be_named(workspace, features):
    (mutant,) = workspace.listed(*RUN[:2], "-p", "base", "--file", "slow.rs")
    workspace.gamma("suppress", mutant["id"], "--reason=timeout", *features, *APPLY)
    assert with_text(workspace, SKIPPED) == {"base/src/slow.rs"}


def test_a_trait_that_is_excluded_in_another_package_is_no_obstacle(workspace):
    shown = "pub struct S;\nimpl Default for S { fn default() -> S { let _ = 1 + 2; S } }\n"
    workspace.write(
        {"gamma.toml": 'exclude-trait-impls = ["Default"]', "app/src/lib.rs": LOOP + shown}
    )
    assert workspace.run(*RUN, "--file", "base/src/lib.rs").outcomes() == ["timeout"]
    workspace.gamma("suppress", *APPLY)
    assert with_text(workspace, SKIPPED) == {"base/src/lib.rs"}


def test_unsuppress_edits_only_the_selected_packages(workspace):
    workspace.write({"app/src/lib.rs": IDLE + SKIPPED, "base/src/lib.rs": IDLE + SKIPPED})
    workspace.gamma("unsuppress", *APPLY, cwd="base")
    assert with_text(workspace, IDLE) == {"app/src/lib.rs"}
    workspace.gamma("unsuppress", "-p", "app", *APPLY, cwd="base")
    assert with_text(workspace, IDLE) == set()
    assert with_text(workspace, SKIPPED) == {"app/src/lib.rs", "base/src/lib.rs"}
