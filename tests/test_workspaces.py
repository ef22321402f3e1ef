"""Wherever `cargo test` passes, the scratch copy builds and passes too."""

import os
import shutil
import stat

import pytest
from crates import manifest, snapshot

ADD = """
    pub fn add(a: i32) -> i32 { a + 3 }
    #[test] fn adds() { assert_eq!(add(5), 8); }
"""
ONE = ("--mutators", "arith.add_to_mul", "--no-doctests")
posix = pytest.mark.skipif(os.name != "posix", reason="needs symlinks and a shell")


def killed(run):
    return sorted(m["file"] for m in run.mutants if m["outcome"] == "killed")


def test_path_dependencies_outside_are_built_and_neither_mutated_nor_written_to(crate):
    outside = {}
    for name in ("normal", "dev", "built", "patched"):
        outside[f"../libs/{name}/Cargo.toml"] = manifest(name)
        outside[f"../libs/{name}/src/lib.rs"] = "pub fn one() -> i32 { 0 + 1 }"
    tables = """
        [dependencies]
        patched = "0.1"
        [target.'cfg(all())'.dependencies]
        normal = { path = "../libs/normal" }
        [dev-dependencies]
        dev = { path = "../libs/dev" }
        [build-dependencies]
        built = { path = "../libs/built" }
        [patch.crates-io]
        patched = { path = "../libs/patched" }
    """
    subject = crate(
        {
            "Cargo.toml": manifest(extra=tables),
            "build.rs": "fn main() { built::one(); }",
            "src/lib.rs": ADD + "#[test] fn uses() { normal::one(); dev::one(); patched::one(); }",
            **outside,
        }
    )
    before = snapshot(subject.home / "libs")
    run = subject.run(*ONE, "-C", "--offline")
    assert [(m["file"], m["outcome"]) for m in run.mutants] == [("src/lib.rs", "killed")]
    assert snapshot(subject.home / "libs") == before


ASKS_GIT = {
    "build.rs": """
        fn git(args: &[&str]) -> String {
            let done = std::process::Command::new("git").args(args).output().unwrap();
            assert!(done.status.success());
            String::from_utf8(done.stdout).unwrap()
        }
        fn main() {
            git(&["describe", "--always", "--dirty"]);
            git(&["tag", "--force", "made-by-the-build"]);
            println!("cargo:rustc-env=HEAD={}", git(&["rev-parse", "HEAD"]));
        }
    """,
    "src/lib.rs": ADD
    + """
        #[test] fn head() { assert_eq!(env!("HEAD"), std::env::var("EXPECTED").unwrap()); }
        #[test] fn above() {
            assert_eq!(include_str!("../../above.txt"), "up");
            assert_eq!(std::fs::read_to_string("../above.txt").unwrap(), "up");
        }
    """,
    "../above.txt": "up",
}


@pytest.mark.parametrize("layout", ["top", "subfolder", "worktree"])
def test_files_above_the_root_and_git_resolve_as_in_the_checkout(crate, layout):
    subject = crate(ASKS_GIT, folder="repository/checkout")
    subject.commit(".." if layout == "subfolder" else ".")
    repository = subject.home / "repository"
    if layout == "worktree":
        subject.git("worktree", "add", "-q", "-b", "other", "../other")
        subject.root = subject.root.with_name("other")
        subject.git("commit", "-q", "--allow-empty", "-m", "Move on")
    head = subject.git("rev-parse", "HEAD")
    before = snapshot(repository)
    assert killed(subject.run(*ONE, env={"EXPECTED": head})) == ["src/lib.rs"]
    after = snapshot(repository)
    del before[subject.root], after[subject.root]
    assert after == before


def test_what_git_ignores_but_the_build_needs_is_copied(crate):
    subject = crate(
        {
            "../.gitignore": "*",
            ".gitignore": "Cargo.lock\ngenerated/\n*.dat",
            "src/lib.rs": 'mod generated; pub use generated::*; pub const D: &str = include_str!("forced.dat");',
            "src/generated/mod.rs": ADD,
            "src/forced.dat": "",
        }
    )
    subject.command("cargo", "generate-lockfile")
    subject.commit()
    subject.git("add", "--force", "src/forced.dat")
    assert killed(subject.run(*ONE, "-C", "--locked")) == ["src/generated/mod.rs"]


@posix
def test_cargo_configuration_here_and_above_applies(crate):
    subject = crate(
        {
            "Cargo.toml": manifest(extra='[dependencies]\nvendored = "0.1"'),
            "../.cargo/config.toml": """
                [build]
                rustflags = ["--cfg", "above"]
                [source.crates-io]
                replace-with = "here"
                [source.here]
                directory = "vendor"
            """,
            ".cargo/config.toml": """
                [env]
                DATA = { value = "data.txt", relative = true }
                [target.'cfg(all())']
                runner = "./run.sh"
            """,
            "run.sh": '#!/bin/sh\nRAN_BY=runner exec "$@"\n',
            "data.txt": "here",
            "../vendor/vendored/Cargo.toml": manifest("vendored"),
            "../vendor/vendored/src/lib.rs": "",
            "../vendor/vendored/.cargo-checksum.json": '{"files":{}}',
            "src/lib.rs": """
                /// ```
                /// assert_eq!(std::env::var("RAN_BY").unwrap(), "runner");
                /// ```
                #[cfg(above)]
                pub fn add(a: i32) -> i32 { a + 3 }
                #[test] fn adds() {
                    assert_eq!(std::fs::read_to_string(env!("DATA")).unwrap(), "here");
                    assert_eq!(std::env::var("RAN_BY").unwrap(), "runner");
                    assert_eq!(add(5), 8);
                }
            """,
        }
    )
    (subject.root / "run.sh").chmod(0o755)
    assert killed(subject.run("--mutators", "arith.add_to_mul")) == ["src/lib.rs"]


@posix
def test_the_toolchain_file_picks_the_compiler(crate):
    subject = crate(
        ADD + '#[test] fn picked() { assert!(env!("RUSTUP_TOOLCHAIN").ends_with("own")); }'
    )
    sysroot = subject.command("rustc", "--print", "sysroot").stdout.strip()
    if not shutil.which("rustup"):
        pytest.skip("this host lacks rustup")
    (subject.home / "own").symlink_to(sysroot)
    subject.write({"rust-toolchain.toml": f'[toolchain]\npath = "{subject.home / "own"}"'})
    subject.env.pop("RUSTUP_TOOLCHAIN", None)
    assert killed(subject.run(*ONE)) == ["src/lib.rs"]


@posix
def test_links_stay_links_and_nothing_is_written_through_one(crate):
    test = """
        #[test] fn links() {
            for name in ["dangling", "cycle", "absolute", "outside"] {
                assert!(std::fs::symlink_metadata(name).unwrap().is_symlink());
            }
            assert_eq!(std::fs::read_to_string("outside").unwrap(), "out");
            std::fs::write("absolute", "changed").unwrap();
        }
    """
    files = {"real/lib.rs": ADD + test, "data.txt": "in", "../out.txt": "out"}
    subject = crate(files, folder="a b/caf\u00e9 \u00fc")
    root = subject.root
    links = {"dangling": "nowhere", "cycle": ".", "absolute": root / "data.txt", "src": "real"}
    for name, target in {**links, "outside": root.parent / "out.txt"}.items():
        (root / name).symlink_to(target)
    for path in (root / "real/lib.rs", root / "Cargo.toml", root / "real", root):
        path.chmod(stat.S_IMODE(path.stat().st_mode) & ~0o222)
    before = snapshot(root.parent)
    for _ in range(2):
        done = subject.gamma("run", *ONE, "--artifact-dir", subject.home / "reports")
        assert "1 mutant: 1 killed" in done.stdout
    assert snapshot(root.parent) == before


@pytest.mark.parametrize("how", ["XDG_CACHE_HOME", "--cache-dir"])
def test_a_cache_and_a_temporary_folder_inside_the_workspace_do_not_recurse(crate, how):
    subject = crate({"src/lib.rs": ADD, "tmp/keep": ""})
    inside = subject.root / "inner"
    env = {"TMPDIR": str(subject.root / "tmp"), how: str(inside)}
    args = [how, inside] if how.startswith("-") else []
    for _ in range(2):
        assert killed(subject.run(*ONE, "--copy-ignored", *args, env=env)) == ["src/lib.rs"]
    copies = {path.resolve() for path in inside.rglob("src/lib.rs")}
    assert len(copies) == 1
    assert os.listdir(subject.root / "tmp") == ["keep"]


def test_a_shared_target_folder_stays_fresh_and_uninstrumented(crate):
    subject = crate(ADD)
    env = {"CARGO_TARGET_DIR": str(subject.home / "shared")}
    assert "Compiling" in subject.command("cargo", "test", "--lib", env=env).stderr
    subject.gamma("run", *ONE, env=env)
    again = subject.command("cargo", "test", "--lib", env=env)
    assert again.returncode == 0
    assert "Compiling" not in again.stderr
    assert (subject.home / "shared/cargo-gamma/gamma-report.json").is_file()


def test_cargo_decides_which_members_are_selected(crate):
    members = 'members = ["one", "two", "tool"]\ndefault-members = ["one", "tool"]'
    subject = crate(
        {
            "Cargo.toml": f'[workspace]\nresolver = "2"\nexclude = ["nested"]\n{members}',
            "one/Cargo.toml": manifest("one", extra='[build-dependencies]\ntool.path = "../tool"'),
            "one/build.rs": "fn main() { assert_eq!(tool::add(5), 8); }",
            "two/Cargo.toml": manifest("two"),
            "tool/Cargo.toml": manifest("tool"),
            "nested/Cargo.toml": manifest("nested", extra="[workspace]"),
            **{f"{name}/src/lib.rs": ADD for name in ("one", "two", "tool", "nested")},
        }
    )
    assert killed(subject.run(*ONE)) == ["one/src/lib.rs", "tool/src/lib.rs"]
    assert killed(subject.run(*ONE, cwd="two/src")) == ["two/src/lib.rs"]
    assert len(killed(subject.run(*ONE, "--workspace"))) == 3
    assert "1 mutant: 1 killed" in subject.gamma("run", *ONE, cwd="nested").stdout


def test_a_mutant_is_judged_again_by_the_packages_of_its_run_that_can_reach_it(crate):
    subject = crate(
        {
            "Cargo.toml": '[workspace]\nresolver = "2"\nmembers = ["base", "user", "other"]',
            **{f"{name}/Cargo.toml": manifest(name) for name in ("base", "other")},
            "user/Cargo.toml": manifest("user", extra='[dependencies]\nbase.path = "../base"'),
            "base/src/lib.rs": "pub fn add(a: u32) -> u32 { a + 3 }\n#[test] fn t() { add(5); }",
            "user/src/lib.rs": "#[test] fn t() { assert_eq!(base::add(5), 8) }",
            "other/src/lib.rs": "#[test] fn t() {}",
        }
    )
    ((name, outcome),) = subject.run(*ONE, "-p", "base", "-p", "other").verdicts.items()
    again = subject.run(*ONE, "--mutant", name)
    assert [outcome] == again.outcomes() == ["survived"]
    assert "Adding" not in again.stderr
    widened = subject.run(*ONE, "--mutant", name, "--workspace")
    assert widened.outcomes() == ["killed"]
    assert "Adding the tests of user\n" in widened.stderr


def test_a_test_may_run_an_example(crate):
    test = """
        #[test] fn example() {
            let program = std::env::current_exe().unwrap().with_file_name("../examples/show");
            assert_eq!(std::process::Command::new(program).output().unwrap().stdout, b"8");
        }
    """
    subject = crate(
        {
            "src/lib.rs": "pub fn add(a: i32) -> i32 { a + 3 }",
            "examples/show.rs": 'fn main() { print!("{}", subject::add(5)); }',
            "tests/example.rs": test,
        }
    )
    assert subject.run(*ONE).outcomes() == ["killed"]
    subject.write(
        {"src/lib.rs": "".join(f"pub fn {n}(a: i32) -> i32 {{ a + 3 }}" for n in ("new", "add"))}
    )
    assert subject.run(*ONE).outcomes() == ["uncovered", "killed"]


@pytest.mark.parametrize("args", [["--profile", "release"], ["-C", "--release"]])
def test_the_profile_decides_what_is_compiled(crate, args):
    subject = crate("""
        #[cfg(debug_assertions)] pub fn debug(a: i32) -> i32 { a + 3 }
        #[cfg(not(debug_assertions))] pub fn release(a: i32) -> i32 { a + 3 }
        #[test] fn adds() { assert_eq!(release(5), 8); }
    """)
    run = subject.run(*ONE, *args, "--show-build")
    assert run.outcomes("release") == ["killed"]
    assert run.outcomes("debug") in ([], ["notbuilt"])
    assert "Compiling subject" in run.stderr


def test_a_build_that_does_not_end_is_stopped(crate):
    subject = crate({"src/lib.rs": ADD, "build.rs": "fn main() { loop { std::thread::park() } }"})
    assert "`--build-timeout`" in subject.gamma("run", "--build-timeout", "2", status=3).stderr
    assert not subject.processes()


@posix
def test_no_road_leads_a_test_back_into_the_checkout(crate):
    host = crate("").command("rustc", "--print", "host-tuple").stdout.strip()
    test = """
        #[path = "../gen/deep/made.rs"] mod made;
        #[test] fn writes() {
            assert_eq!(std::env::var("RAN_BY").unwrap(), "runner");
            for folder in ["target", env!("DATA"), &std::env::var("PWD").unwrap()] {
                std::fs::write(format!("{folder}/written"), "").unwrap();
            }
        }
    """
    subject = crate(
        {
            "../.cargo/config.toml": f"""
                env.DATA = {{ value = "checkout/data", relative = true }}
                target.{host}.runner = "env RAN_BY=runner"
            """,
            ".gitignore": "build\\\n/gen/",
            "gen/deep/made.rs": "",
            "data/keep": "",
            "../elsewhere/keep": "",
            "src/lib.rs": ADD,
            "tests/writes.rs": test,
        }
    )
    (subject.root / "target").symlink_to(subject.home / "elsewhere")
    assert killed(subject.run(*ONE, env={"PWD": str(subject.root)})) == ["src/lib.rs"]
    assert not list(subject.home.glob("[ce][hl]*/**/written"))


def test_a_suite_that_needs_an_earlier_one_passes_and_is_named(crate):
    path = 'std::env::temp_dir().join("handed-on")'
    subject = crate(
        {
            "src/lib.rs": ADD,
            "tests/a.rs": f'#[test] fn gives() {{ std::fs::write({path}, "").unwrap() }}',
            "tests/b.rs": f"#[test] fn takes() {{ std::fs::read({path}).unwrap(); }}",
        }
    )
    assert "subject test/b fails without the suites before it" in subject.run(*ONE).stderr


def test_a_file_added_by_force_is_copied_from_inside_a_git_hook(crate):
    source = 'pub const D: &str = include_str!("forced.dat");' + ADD
    subject = crate({".gitignore": "*.dat", "src/lib.rs": source, "src/forced.dat": ""})
    subject.git("init", "-q", cwd="..")
    subject.git("add", "--force", "src/forced.dat")
    assert killed(subject.run(*ONE, env={"GIT_DIR": str(subject.home / ".git")})) == ["src/lib.rs"]


def test_a_member_is_told_from_its_published_version_with_the_same_number(crate):
    code = "pub fn next(a: u32) -> u32 { a + 1 }\n"
    subject = crate(
        {
            ".cargo/config.toml": '[source.crates-io]\nreplace-with = "here"\n'
            '[source.here]\ndirectory = "vendor"',
            "vendor/subject/Cargo.toml": manifest(),
            "vendor/subject/src/lib.rs": code,
            "vendor/subject/.cargo-checksum.json": '{"files": {}}',
            "Cargo.toml": manifest(
                extra='[dev-dependencies]\nold = { package = "subject", version = "*" }\n'
                '[workspace]\nmembers = ["red"]\nexclude = ["vendor"]'
            ),
            "src/lib.rs": code + "#[test] fn agrees() { assert_eq!(next(3), old::next(3)); }",
            "red/Cargo.toml": manifest("red"),
            "red/src/lib.rs": "does not compile",
        }
    )
    assert subject.run("--mutators", "arith.add_to_sub").outcomes("next") == ["killed"]
