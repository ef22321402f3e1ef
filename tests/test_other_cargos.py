"""A Cargo that a build script or a test starts, and the user's settings for Gamma's own."""

import os
from pathlib import Path

import pytest
from crates import manifest
from host import need, nightly

from gamma_framework.api import CampaignError
from gamma_framework.rust.cargo import stalls
from gamma_framework.testing.project import sample_project

ADD = "pub fn add(a: u64) -> u64 { a + 3 }\n"
ADDS = "#[test] fn adds() { assert_eq!(add(5), 8); }\n"
ONE = ("--mutators", "arith.add_to_mul", "--no-doctests")
CARGO = 'std::process::Command::new(env!("CARGO"))'
NOT_SET = """
    for (name, _) in std::env::vars() {
        let of_cargo = ["CARGO_TARGET_DIR", "CARGO_BUILD_", "CARGO_PROFILE_", "CARGO_INCREMENTAL", "CARGO_TERM_"];
        assert!(!of_cargo.iter().any(|start| name.starts_with(start)), "{name}");
    }
"""


@pytest.fixture
def clean(crate):
    def clean(files):
        subject = crate(files)
        subject.env = {
            n: v for n, v in subject.env.items() if not n.startswith("CARGO_") or n == "CARGO_HOME"
        }
        return subject

    return clean


@pytest.mark.parametrize("harness", ["libtest", "nextest"])
def test_another_cargo_builds_as_it_would_have(clean, harness):
    if harness == "nextest":
        need("cargo-nextest")
    build_helper = f"""
        {NOT_SET}
        let out = {CARGO}.args(["run", "--manifest-path=helper/Cargo.toml"]).output().unwrap();
        assert!(String::from_utf8_lossy(&out.stderr).contains("never used"));
        assert!(String::from_utf8_lossy(&out.stdout).contains("main.rs"));
        assert!(std::path::Path::new("helper/target/debug").exists());
    """
    subject = clean(
        {
            "Cargo.toml": manifest(extra='[workspace]\nexclude = ["helper"]'),
            "helper/Cargo.toml": manifest("helper"),
            "helper/src/main.rs": 'fn idle() {}\nfn main() { print!("{}", std::backtrace::Backtrace::force_capture()); }',
            "build.rs": f'fn main() {{ assert_eq!(std::env::var("DEBUG").unwrap(), "true"); {build_helper} }}',
            "src/lib.rs": f"{ADD}{ADDS}#[test] fn helper() {{ {build_helper} }}",
        }
    )
    run = subject.run(*ONE, "--harness", harness)
    assert (run.outcomes(), run.rebuilt) == (["killed"], 0)
    assert "Retrying" not in run.stderr


def test_a_script_that_passes_on_its_variables_is_not_taken_for_another_cargo(crate):
    script = """
        fn main() {
            for name in ["NUM_JOBS", "OPT_LEVEL"] {
                println!("cargo:rustc-env={name}={}", std::env::var(name).unwrap());
            }
        }"""
    source = "const EIGHT: u64 = 5 + 3;\n#[test] fn t() { assert_eq!(EIGHT, 8); }"
    run = crate({"build.rs": script, "src/lib.rs": source}).run(*ONE)
    assert (run.outcomes(), run.rebuilt) == (["killed"], 0)


def test_a_cargo_with_no_environment_builds_the_guarded_code(clean):
    test = f"""
        #[test] fn runs() {{
            let kept = ["PATH", "HOME", "RUSTUP_HOME", "RUSTUP_TOOLCHAIN", "CARGO_HOME"];
            let out = {CARGO}.args(["run", "-q", "--release"]).env_clear()
                .envs(std::env::vars().filter(|(name, _)| kept.contains(&name.as_str()))).output().unwrap();
            assert_eq!(out.stdout, b"8");
        }}"""
    main = ADD + 'fn main() { print!("{}", add(5)); }'
    subject = clean({"src/main.rs": main, "tests/runs.rs": test})
    assert subject.command("cargo", "build", "--release").returncode == 0
    program = subject.root / "target/release/subject"
    before = program.read_bytes()
    run = subject.run(*ONE)
    assert (run.outcomes(), run.rebuilt) == (["killed"], 0)
    subject.audit_all(run)
    assert program.read_bytes() == before


@pytest.mark.parametrize("key", ["target-dir", "build-dir"])
def test_another_cargo_puts_no_guards_in_a_folder_that_the_user_has_set(clean, key):
    test = f'#[test] fn runs() {{ assert_eq!({CARGO}.args(["run", "-q"]).output().unwrap().stdout, b"8"); }}'
    subject = clean(
        {"src/main.rs": ADD + 'fn main() { print!("{}", add(5)); }', "tests/t.rs": test}
    )
    own = subject.home / "own"
    subject.write({".cargo/config.toml": f'build.{key} = "{own.as_posix()}"'})
    assert "1 mutant: 1 killed" in subject.gamma("run", *ONE).stdout
    assert not (own / "debug").exists()


def test_a_member_that_the_build_compiles_for_wasm_is_judged_by_plain_edits(clean):
    cross = os.environ.get("GAMMA_PLATFORMS", "") + "/cross"
    need("cross-rust", Path(cross, "lib/rustlib/wasm32-unknown-unknown").is_dir())
    script = f"""
        fn main() {{
            println!("cargo:rerun-if-changed=guest");
            let options = ["build", "-p", "guest", "--target=wasm32-unknown-unknown", "--target-dir"];
            assert!({CARGO}.args(options).arg(std::env::var("OUT_DIR").unwrap()).status().unwrap().success());
        }}"""
    test = """
        #[test] fn guest() {
            let code = include_bytes!(concat!(env!("OUT_DIR"), "/wasm32-unknown-unknown/debug/libguest.rlib"));
            let has = |text: &[u8]| code.windows(text.len()).any(|bytes| bytes == text);
            assert!(has(b"add_overflow") && !has(b"gamma_rt"));
        }"""
    subject = clean(
        {
            "Cargo.toml": manifest(extra='[workspace]\nmembers = ["guest"]'),
            "guest/Cargo.toml": manifest("guest"),
            "guest/src/lib.rs": "#[inline(never)] " + ADD,
            "build.rs": script,
            "src/lib.rs": test,
        }
    )
    env = {"PATH": f"{cross}/bin{os.pathsep}{os.environ['PATH']}"}
    run = subject.run(*ONE, "--workspace", env=env)
    assert (run.outcomes(), run.rebuilt) == (["killed"], 1)


def test_a_build_that_waits_for_ever_is_ended_with_the_cause(monkeypatch):
    monkeypatch.setattr(stalls, "STALL_SECONDS", 2)
    script = f"""
        fn main() {{
            let out = std::path::PathBuf::from(std::env::var("OUT_DIR").unwrap());
            let target = out.ancestors().find(|p| p.ends_with("target")).unwrap();
            {CARGO}.args(["build", "--target-dir"]).arg(target).status().unwrap();
        }}"""
    files = {"build.rs": script, "src/lib.rs": ""}
    with sample_project(files) as project, pytest.raises(CampaignError) as raised:
        project.build()
    assert raised.value.message == "the build made no progress for 2 s"
    assert raised.value.detail.startswith("the build script of kit started `cargo build --target")
    assert "lock on a target folder" in raised.value.detail


@pytest.mark.skipif(os.name != "posix", reason="the wrapper is a shell script")
def test_nothing_is_stripped_and_plain_edits_build_incrementally(crate):
    subject = crate(ADD + ADDS)
    log, wrapper = subject.home / "log", subject.home / "wrapper"
    wrapper.write_text(f'#!/bin/sh\necho "$@" >>{log}\nexec "$@"\n')
    wrapper.chmod(0o755)
    subject.env |= {"RUSTC_WRAPPER": str(wrapper), "CARGO_INCREMENTAL": "0"}
    subject.audit_all(subject.run(*ONE))
    own = [line for line in log.read_text().splitlines() if "--crate-name subject" in line]
    assert [line for line in own if "strip=" in line or "debuginfo=2" in line] == []
    assert {("/lane/" in line, "incremental=" in line) for line in own} == {
        (True, True),
        (False, False),
    }


def test_arguments_that_cargo_puts_in_a_file_are_read(crate):
    subject = crate(f"#![deny(warnings)]\n{ADD}{ADDS}pub const FIVE: u64 = 2 + 3;")
    # Neither Linux nor Windows takes an argument of this length.
    subject.write({".cargo/config.toml": f'build.rustflags = ["--cfg={"x" * (129 << 10)}"]'})
    run = subject.run(*ONE)
    assert (run.outcomes("add"), run.rebuilt) == (["killed"], 0)


@pytest.mark.parametrize("has_lock_file", [True, False])
def test_a_lock_file_elsewhere_is_read_and_never_written(crate, has_lock_file):
    subject = crate(
        {
            "Cargo.toml": manifest(extra='[dependencies]\nother.path = "other"'),
            "other/Cargo.toml": manifest("other"),
            "other/src/lib.rs": "",
            "src/lib.rs": ADD + ADDS + "const USED: u8 = 1; pub fn used() -> u8 { USED }",
        }
    )
    lock = subject.home / "locks/Cargo.lock"
    subject.write({".cargo/config.toml": f'resolver.lockfile-path = "{lock.as_posix()}"'})
    env = nightly() | {"CARGO_BUILD_WARNINGS": "deny"}
    if has_lock_file:
        assert subject.command("cargo", "generate-lockfile", env=env).returncode == 0
    before = lock.exists() and lock.read_bytes()
    assert bool(before) == has_lock_file
    subject.gamma("doctor", env=env)
    run = subject.run(
        "--mutators=arith.add_to_mul,literal", *["-C--locked"] * has_lock_file, env=env
    )
    assert run.outcomes("add", "arith") == ["killed"]
    assert (lock.exists() and lock.read_bytes()) == before
