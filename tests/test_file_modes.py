"""The scratch copy has the checkout's modes and times, and Cargo still sees every change."""

import os
import stat
import time

import pytest
from crates import GAMMA, Run
from host import need

from gamma_framework.rust.workspace.scratch import Scratch
from gamma_framework.rust.workspace.snapshot import TreeSnapshot

OLD, OLDER = 1_500_000_000, 1_400_000_000
LIB = """
    pub fn add(a: i32, b: i32) -> i32 { a + b }
    #[test] fn adds() { assert_eq!(add(2, 3), 5); }
    #[test] fn is_built_from_this_checkout() {
        assert_eq!(include_str!("../data/word"), std::env::var("WORD").unwrap());
    }
    #[test] fn sees_the_checkouts_modes_and_times() {
        use std::{fs::metadata, os::unix::fs::MetadataExt, path::Path};
        let checkout = std::env::var("CHECKOUT").unwrap();
        for name in ["src", "src/lib.rs", "data", "data/word", "data/secret", "data/closed"] {
            let [own, real] = [name.into(), Path::new(&checkout).join(name)].map(|p| metadata(p).unwrap());
            assert_eq!(own.mode(), real.mode(), "{name}");
            assert!(name == "src/lib.rs" || own.modified().unwrap() == real.modified().unwrap(), "{name}");
        }
    }
"""


def set_time(path, seconds):
    os.utime(path, (seconds, seconds))


def test_cold_and_warm_runs_of_an_ordinary_user_see_the_checkout(crate):
    subject = crate({"src/lib.rs": LIB, "data/word": "one", "data/secret": "", "data/closed/a": ""})
    user = ["unshare", "--map-user=1000", "--map-group=1000"] * (os.geteuid() == 0)
    need("non-root", not user or subject.command("env", *user, "true").returncode == 0)

    def run(word, modes, *options):
        for name, mode in modes.items():
            set_time(subject.root / name, OLD if word == "one" else OLDER)
            (subject.root / name).chmod(mode)
        command = (*user, *GAMMA, "run", "--mutators", "arith.add_to_sub", *options)
        done = subject.command(*command, env={"WORD": word, "CHECKOUT": str(subject.root)})
        assert done.returncode == 0, done.stderr
        assert Run(done, subject.root / "target/cargo-gamma").outcomes() == ["killed"]

    closed = {"data/secret": 0o000, "data/closed": 0o000}
    run("one", {"src/lib.rs": 0o444, "src": 0o555, "data/word": 0o600, "data": 0o500, **closed})
    (subject.root / "data/word").write_text("two")
    run("two", {"src/lib.rs": 0o400, "src": 0o500, "data/word": 0o440, "data": 0o750})
    assert subject.command(*user, *GAMMA, "clean").returncode == 0


class Copy:
    """A scratch copy that has been built."""

    def __init__(self, crate):
        files = {"src/lib.rs": "lib", "tests/a.rs": "a", "data/a": "a", "data/b": "b"}
        self.checkout = crate({**files, "Cargo.lock": "lock"}).root
        (self.checkout / "link").symlink_to("data/a")
        for path in self.checkout.rglob("*"):
            set_time(path, OLD)
        self.cache = self.checkout.with_name("cache")
        self.scratch = Scratch(self.checkout, self.cache)
        self.root = self.scratch.root
        self.keeps_its_build()
        (self.cache / "target").mkdir()
        (self.cache / "target/built").touch()
        set_time(self.cache / "target/built", OLD + 100)

    def keeps_its_build(self, sources=("src/lib.rs",)):
        self.scratch.sync(sources, (), target_dir=self.cache / "target")
        return (self.cache / "target").exists()

    def change(self, name, seconds):
        (self.checkout / name).write_text("z")
        set_time(self.checkout / name, seconds)


@pytest.fixture
def copy(crate):
    return Copy(crate)


@pytest.mark.parametrize(("seconds", "kept"), [(OLD, False), (OLD + 100, False), (OLD + 101, True)])
def test_a_build_is_removed_if_it_is_as_new_as_a_changed_file(copy, seconds, kept):
    copy.change("data/a", seconds)
    assert copy.keeps_its_build() == kept
    assert (copy.root / "data/a").read_text() == "z"
    assert (copy.root / "data/a").stat().st_mtime == seconds


def test_a_build_is_kept_when_only_modes_times_or_the_copy_changed(copy):
    (copy.root / "Cargo.lock").write_text("rewritten")
    (copy.root / "data/generated").touch()
    (copy.checkout / "Cargo.lock").chmod(0o444)
    set_time(copy.checkout / "data/a", OLDER)
    assert copy.keeps_its_build()
    assert (copy.root / "Cargo.lock").read_text() == "lock"
    assert stat.S_IMODE((copy.root / "Cargo.lock").stat().st_mode) == 0o644
    assert [(copy.root / name).stat().st_mtime for name in ("data", "data/a")] == [OLD, OLDER]


def test_a_build_is_removed_when_an_old_folder_loses_a_file(copy):
    (copy.checkout / "data/b").unlink()
    set_time(copy.checkout / "data", OLD)
    assert not copy.keeps_its_build()


def test_a_build_is_removed_when_a_link_leads_to_another_old_file(copy):
    (copy.checkout / "link").unlink()
    (copy.checkout / "link").symlink_to("data/b")
    assert not copy.keeps_its_build()


def test_a_build_is_removed_when_a_deleted_file_comes_back_changed(copy):
    (copy.checkout / "data/b").unlink()
    assert copy.keeps_its_build()
    copy.change("data/b", OLD)
    assert not copy.keeps_its_build()


def test_rust_that_changes_is_new_and_never_gets_older(copy):
    paths = [copy.root / "src/lib.rs", copy.root / "tests/a.rs"]
    assert [path.stat().st_mtime for path in paths] == [OLD, OLD]
    copy.scratch.write({"src/lib.rs": b"guards"})
    assert (copy.root / "src").stat().st_mtime == OLD
    copy.change("tests/a.rs", OLD)
    for _ in range(2):
        assert copy.keeps_its_build(sources=())
        assert [path.read_text() for path in paths] == ["lib", "z"]
        assert all(OLD + 100 < path.stat().st_mtime <= time.time() for path in paths)


def test_a_hard_link_to_the_checkout_is_not_written_through(copy):
    (copy.root / "src/lib.rs").unlink()
    (copy.root / "src/lib.rs").hardlink_to(copy.checkout / "src/lib.rs")
    copy.scratch.write({"src/lib.rs": b"guards"})
    assert (copy.checkout / "src/lib.rs").read_text() == "lib"


def test_a_file_of_the_same_size_and_time_is_restored_to_its_new_content(copy):
    TreeSnapshot.start([copy.root], copy.cache / "backup")
    copy.change("data/a", OLD)
    copy.keeps_its_build()
    watch = TreeSnapshot.start([copy.root], copy.cache / "backup")
    (copy.root / "data/a").unlink()
    watch.restore()
    assert (copy.root / "data/a").read_text() == "z"
