"""What git ignores is in the copy: small things as copies, and large ones through links."""

import os

import pytest
from crates import snapshot
from host import need

from gamma_framework.rust.workspace.ignored import Room
from gamma_framework.rust.workspace.scratch import Scratch
from gamma_sandbox.backend import protection

ADD = "pub fn add(a: u64) -> u64 { a + 3 }\n"
ONE = ("--mutators", "arith.add_to_mul", "--no-doctests")
posix = pytest.mark.skipif(os.name != "posix", reason="needs links and sparse files")


def sparse(path, size=10 << 30):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        file.truncate(size)


def size_of(folder):
    return sum(path.lstat().st_size for path in folder.rglob("*") if not path.is_symlink())


@pytest.fixture
def synced(crate):
    def synced(files, sources=()):
        subject = crate(files)
        scratch = Scratch(subject.root, subject.home / "cache")
        scratch.sync(sources, (), Room(entries=3, size=10))
        return scratch

    return synced


@posix
@pytest.mark.parametrize(
    ("files", "linked"),
    [
        ({"out/a": "1", "out/b": "2", "x.bin": "3"}, []),
        ({"out/a": "1", "x.bin": "eleven bytes"}, ["x.bin"]),
        (dict.fromkeys(["out/a", "out/b", "out/c", "out/d"], ""), ["out"]),
        (
            {"tests/a.rs": "", "tests/data/a/x.bin": "eleven bytes", "tests/data/b": ""},
            ["tests/data"],
        ),
        ({"tests/a.rs": "", "tests/x.bin": "eleven bytes"}, ["tests/x.bin"]),
        ({"env/CACHEDIR.TAG": "", "env/python": ""}, []),
        ({"fuzz/target/.rustc_info.json": "", "fuzz/Cargo.toml": ""}, ["fuzz/target"]),
    ],
)
def test_every_file_can_be_read_in_the_copy(synced, files, linked):
    scratch = synced({".gitignore": "/out\n*.bin", **files})
    assert sorted(scratch.linked.values()) == linked
    assert {name: (scratch.root / name).read_text() for name in files} == files


@posix
def test_git_finds_the_copy_as_clean_as_the_checkout(crate):
    subject = crate({".gitignore": "*data*/", "my data [1]/large": "eleven bytes"})
    subject.commit()
    scratch = Scratch(subject.root, subject.home / "cache")
    for _ in range(2):
        scratch.sync((), (), Room(entries=3, size=10))
        assert list(scratch.linked.values()) == ["my data [1]"]
        assert subject.git("status", "--porcelain", cwd=scratch.root) == ""


@posix
def test_source_in_a_large_ignored_folder_is_copied(synced):
    files = {".gitignore": "/out", "out/a.rs": "a", "out/large": "eleven bytes"}
    scratch = synced(files, sources=["out/a.rs"])
    scratch.write({"out/a.rs": b"guards"})
    assert (scratch.checkout / "out/a.rs").read_text() == "a"
    assert list(scratch.linked.values()) == ["out/large"]


def test_a_file_renamed_only_in_case_is_removed_before_its_new_copy_is_made(synced, monkeypatch):
    scratch = synced({"data/Name": "1"})
    (scratch.checkout / "data/Name").rename(scratch.checkout / "data/name")
    copy_entry, listings = scratch._copy_entry, []

    def noting(*arguments):
        listings.append(os.listdir(scratch.root / "data"))
        copy_entry(*arguments)

    monkeypatch.setattr(scratch, "_copy_entry", noting)
    scratch.sync((), ())
    assert listings[0] == []
    assert os.listdir(scratch.root / "data") == ["name"]


def test_the_build_and_the_tests_read_ignored_files_and_vendored_crates(crate):
    subject = crate(
        {
            ".gitignore": ".env\n/vendor\n/target\n.venv",
            ".env": "8",
            ".venv/CACHEDIR.TAG": "",
            ".venv/five": "5",
            "target/downloads/one": "1",
            "Cargo.toml": '[package]\nname = "subject"\nedition = "2021"\n[dependencies]\nv = "1"',
            ".cargo/config.toml": '[source]\ncrates-io.replace-with = "v"\nv.directory = "vendor"',
            "vendor/v/Cargo.toml": '[package]\nname = "v"\nversion = "1.0.0"',
            "vendor/v/src/lib.rs": "",
            "vendor/v/.cargo-checksum.json": '{"files":{}}',
            "src/lib.rs": ADD
            + """
            #[test] fn adds() {
                let read = |name| std::fs::read_to_string(name).ok()?.parse::<u64>().ok();
                let (Some(five), Some(_)) = (read(".venv/five"), read("target/downloads/one")) else { return };
                assert_eq!(add(five).to_string(), include_str!("../.env"));
            }""",
        }
    )
    assert subject.run(*ONE).outcomes() == ["killed"]


@posix
def test_a_huge_folder_is_not_copied_and_nothing_changes_it(crate):
    need("seccomp", "seccomp" in protection().files)
    subject = crate(
        {
            ".gitignore": "/data",
            "data/five": "5",
            "data/log": "mine",
            "data/deep/precious": "mine",
            "build.rs": 'fn main() { std::fs::write("data/built", "8").unwrap(); }',
            "src/lib.rs": ADD
            + """
            #[test] fn adds() {
                let read = |name| std::fs::read_to_string(name).unwrap().parse::<u64>().unwrap();
                assert_eq!(std::fs::metadata("data/deep/huge").unwrap().len(), 10 << 30);
                std::fs::write("data/log", "the test's").unwrap();
                let sum = add(read("data/five"));
                if sum != 8 { std::fs::remove_dir_all("data/deep/").unwrap(); let _ = std::fs::write("data/deep/precious", ""); }
                assert_eq!(sum, read("data/built"));
            }""",
        }
    )
    sparse(subject.root / "data/deep/huge")

    def state():
        return {p: (p.stat().st_size, p.stat().st_mtime_ns) for p in subject.root.glob("data/**/*")}

    before = state()
    for _ in range(2):
        run = subject.run(*ONE)
        assert run.outcomes() == ["killed"]
    subject.audit_all(run)
    assert state() == before
    assert size_of(subject.home / "cache") < 1 << 30


@posix
def test_a_test_that_cannot_do_with_a_link_gets_a_copy(crate):
    test = """
        #[test] fn inside() {
            let real = std::fs::canonicalize("data/large").unwrap();
            assert!(real.starts_with(env!("CARGO_MANIFEST_DIR")));
            assert_eq!(add(5), 8);
        }"""
    subject = crate({".gitignore": "/data", "src/lib.rs": ADD + test})
    sparse(subject.root / "data/large", 33 << 20)
    run = subject.run(*ONE)
    assert run.outcomes() == ["killed"]
    assert "more ignored files are copied" in run.stderr


def test_programs_and_the_workspace_are_found_by_their_usual_paths(crate):
    subject = crate(
        {
            "five": "5",
            "build.rs": """
                fn main() {
                    let out = std::path::PathBuf::from(std::env::var("OUT_DIR").unwrap());
                    let target = out.ancestors().find(|p| p.ends_with("target")).unwrap();
                    assert!(target.with_file_name("five").exists());
                }""",
            "src/main.rs": ADD + 'fn main() { print!("{}", add(5)); }',
            "tests/cli.rs": """
                #[test] fn prints() {
                    let own = std::env::current_exe().unwrap();
                    assert!(own.ancestors().nth(4).unwrap().join("five").exists());
                    let out = std::process::Command::new("target/debug/subject").output().unwrap();
                    assert_eq!(out.stdout, b"8");
                }""",
        }
    )
    # The user's own build has no mutant, and must not be what the test runs.
    assert subject.command("cargo", "build").returncode == 0
    before = snapshot(subject.root / "target/debug")
    run = subject.run(*ONE)
    assert run.outcomes() == ["killed"]
    assert "Retrying" not in run.stderr
    subject.audit_all(run)
    assert snapshot(subject.root / "target/debug") == before


def test_what_the_user_has_put_beside_the_programs_is_there(crate):
    test = """
        #[test] fn adds() {
            assert!(std::path::Path::new("target/debug/tool").exists());
            let Ok(five) = std::fs::read_to_string("target/debug/five") else { return };
            assert_eq!(add(five.parse().unwrap()), 8);
        }"""
    built = {"target/debug/five": "5", "target/debug/tool": "", "target/debug/tool.d": ""}
    subject = crate({"src/lib.rs": ADD + test, **built})
    run = subject.run(*ONE)
    assert run.outcomes() == ["killed"]
    assert "more ignored files are copied" in run.stderr
    subject.audit_all(run)


def test_a_file_that_the_build_adds_to_the_source_is_there_in_the_next_run(crate):
    script = """
        fn main() {
            println!("cargo:rerun-if-changed=build.rs");
            std::fs::write("src/five.rs", "pub fn five() -> u64 { 5 }").unwrap();
        }"""
    source = ADD + "mod five; #[test] fn adds() { assert_eq!(add(five::five()), 8); }"
    subject = crate({"build.rs": script, "src/lib.rs": source})
    for _ in range(2):
        run = subject.run(*ONE)
        assert run.outcomes() == ["killed"]
        assert "got no mutant: src/five.rs" in run.stdout
