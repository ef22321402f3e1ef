"""Gamma takes the target, `cfg`s, features, runner and environment from what Cargo does."""

import os

import pytest
from crates import manifest

from gamma_framework.rust.cargo.arguments import FEATURES, SETTINGS, only

posix = pytest.mark.skipif(os.name != "posix", reason="it uses a shell script")
ONE = ("--mutators", "arith.add_to_sub")


def gated(*predicates):
    return "".join(
        f"#[cfg({predicate})] pub fn f{number}(a: i32) -> i32 {{ a + 1 }}\n"
        for number, predicate in enumerate(predicates)
    )


def items(crate, *args, **how):
    return [mutant["item_path"] for mutant in crate.listed(*ONE, *args, **how)]


@pytest.mark.parametrize(
    ("cwd", "args", "env", "expected"),
    [
        (".", (), {}, ["f0"]),
        ("member", (), {}, ["f0", "f1"]),
        (".", ("-C=--config", "-C", 'build.rustflags=["--cfg=given"]'), {}, ["f0", "f2"]),
        (".", (), {"CARGO_BUILD_RUSTFLAGS": "--cfg given"}, ["f0", "f2"]),
        (".", (), {"RUSTFLAGS": "--cfg given"}, ["f2"]),
        (".", (), {"CARGO_BUILD_TARGET": "x86_64-unknown-netbsd"}, ["f0", "f3"]),
    ],
)
def test_every_source_of_configuration_decides_what_is_compiled(crate, cwd, args, env, expected):
    subject = crate(
        {
            "Cargo.toml": 'workspace = { members = ["member"], resolver = "2" }',
            ".cargo/config.toml": 'include = ["more.toml"]\nbuild.target = "wasm32-wasip1"',
            ".cargo/more.toml": 'build.rustflags = ["--cfg=included"]',
            "member/.cargo/config.toml": 'build.rustflags = ["--cfg=own"]',
            "member/Cargo.toml": manifest("member"),
            "member/src/lib.rs": gated("included", "own", "given", 'target_os = "netbsd"'),
        }
    )
    assert items(subject, *args, cwd=cwd, env=env) == expected
    assert not (subject.root / "Cargo.lock").exists()


def test_features_are_those_that_cargo_resolves(crate):
    """`outside` is no member, and turns on a feature of one."""
    features = "[features]\ndefault = ['usual']\nusual = []\nextra = []\nindirect = []\n"
    subject = crate(
        {
            "Cargo.toml": manifest(
                extra=features + "[dev-dependencies]\noutside.path = '../outside'"
            ),
            "src/lib.rs": gated(
                *(f'feature = "{name}"' for name in ("usual", "extra", "indirect"))
            ),
            "../outside/Cargo.toml": manifest(
                "outside",
                extra="[dependencies]\nsubject = { path = '../checkout', features = ['indirect'],"
                " default-features = false }",
            ),
            "../outside/src/lib.rs": "",
        }
    )
    assert items(subject) == ["f0", "f2"]
    assert items(subject, "--no-default-features", "--features=extra") == ["f1", "f2"]
    assert not (subject.root / "Cargo.lock").exists()
    run = subject.run(*ONE, "-C=--no-default-features", "-C=-F", "-C=extra")
    assert {m["itemPath"]: m["outcome"] for m in run.mutants} == {
        "f1": "uncovered",
        "f2": "uncovered",
    }


def test_code_stays_in_scope_if_cargo_cannot_resolve_the_features(crate):
    extra = "[features]\nextra = []\n[dependencies]\nabsent = '1'"
    subject = crate({"Cargo.toml": manifest(extra=extra), "src/lib.rs": gated('feature = "extra"')})
    empty_home = {"CARGO_NET_OFFLINE": "true", "CARGO_HOME": str(subject.home / "empty")}
    assert items(subject, env=empty_home) == ["f0"]


@posix
@pytest.mark.parametrize("runner", ['"./run.sh it\'s"', '["./run.sh", "it\'s"]'])
def test_a_members_runner_wrapper_and_variables_apply(crate, runner):
    subject = crate(
        {
            "Cargo.toml": 'workspace = { members = ["member"], resolver = "2" }',
            "member/Cargo.toml": manifest("member"),
            "member/run.sh": '#!/bin/sh\nword=$1; shift; WORD=$word exec "$@"',
            "member/wrap.sh": '#!/bin/sh\nWRAPPED=yes exec "$@"',
            "member/src/lib.rs": """
                /// ```
                /// assert_eq!(std::env::var("WORD").unwrap(), "it's");
                /// assert_eq!(member::next(1), 2);
                /// ```
                pub fn next(a: i32) -> i32 { a + 1 }
                #[test] fn settings() {
                    assert_eq!(std::env::var("WORD").unwrap(), "it's");
                    assert_eq!(std::env::var("MODE").unwrap(), env!("WRAPPED"));
                }
            """,
        },
        folder="a b/checkout",
    )
    host = subject.command("rustc", "--print=host-tuple").stdout.strip()
    settings = (
        f"env.MODE = 'yes'\nbuild.rustc-wrapper = './wrap.sh'\ntarget.{host}.runner = {runner}"
    )
    subject.write(
        {
            "member/.cargo/config.toml": 'include = ["more.toml"]',
            "member/.cargo/more.toml": settings,
        }
    )
    for script in subject.root.glob("member/*.sh"):
        script.chmod(0o755)
    assert subject.run(*ONE, cwd="member").outcomes() == ["killed"]


def test_several_targets_are_refused_with_the_remedy(crate):
    targets = 'build.target = ["x86_64-unknown-netbsd", "wasm32-wasip1"]'
    subject = crate({"src/lib.rs": "", ".cargo/config.toml": targets})
    assert "-C --target=" in subject.gamma("list", status=1).stderr


def test_flags_are_picked_with_their_values():
    given = "-j 2 --config a=1 --features=x -Fy --release -Z build-std --target t --locked".split()
    assert " ".join(only(SETTINGS, given)) == "--config a=1 -Z build-std --target t"
    assert list(only(FEATURES, given)) == ["--features=x", "-Fy"]
