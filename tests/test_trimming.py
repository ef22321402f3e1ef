"""The caches of all workspaces stay within one size, and that of a deleted checkout goes."""

import contextlib
import json
import os
import shutil
import time
from pathlib import PureWindowsPath

import pytest

from gamma_framework.rust.workspace import cache, trimming
from gamma_framework.rust.workspace.trimming import Removal, trim

ADD = "pub fn add(a: i32) -> i32 { a + 3 } #[test] fn adds() { assert_eq!(add(5), 8); }"
DAY = 24 * 3600
BUILD = 100_000

pytestmark = pytest.mark.skipif(os.name != "posix", reason="moves the cache with XDG_CACHE_HOME")


class Machine:
    def __init__(self, home):
        self.home = home
        self.here = home / "here"
        self.here.mkdir()

    def used(self, name, days_ago=1, *stored):
        """Gives the cache of a checkout that was last run so long ago."""
        (root := self.home / name).mkdir(parents=True, exist_ok=True)
        with cache.claim(root) as folder:
            (folder / "build-1").mkdir(exist_ok=True)
            (folder / "build-1/program").write_bytes(bytes(BUILD))
            for file in ("history.json", *stored):
                (folder / file).write_text("{}")
        self.age(folder, days_ago)
        return folder

    def age(self, folder, days):
        os.utime(folder / cache.MARKER, (time.time() - days * DAY,) * 2)

    def trim(self, builds=100):
        with cache.claim(self.here):
            return {root.name: part for root, part in trim(self.here, int(builds * BUILD))}


@pytest.fixture
def machine(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return Machine(tmp_path.resolve())


def has_build(folder):
    return (folder / "build-1/program").exists()


@pytest.mark.parametrize("command", ["run", "clean"])
def test_a_command_in_another_workspace_removes_a_deleted_checkouts_cache(crate, machine, command):
    gone, kept = machine.used("gone", 0, cache.CAMPAIGN), machine.used("kept", 400)
    (gone / "build-1/link").symlink_to(machine.home / "kept")
    (gone / "link").symlink_to(machine.home / "kept")
    (precious := machine.home / "kept/precious").touch()
    shutil.rmtree(machine.home / "gone")
    options = ["--mutators", "arith.add_to_mul", "--no-doctests"] * (command == "run")
    said = crate(ADD).gamma(command, *options).stdout
    assert (gone.exists(), has_build(kept), precious.exists()) == (False, True, True)
    assert (f"Removed the cache of {machine.home / 'gone'}" in said) == (command == "clean")


def test_the_least_recently_used_builds_go_and_their_history_stays(machine):
    days = {"new": 1, "oldest": 9, "old": 5, "here": 20}
    folders = {name: machine.used(name, ago) for name, ago in days.items()}
    assert machine.trim(4.5) == {}
    assert machine.trim(2.5) == {"oldest": Removal.BUILDS, "old": Removal.BUILDS}
    assert [name for name in days if has_build(folders[name])] == ["new", "here"]
    assert machine.trim(0) == {"new": Removal.BUILDS}
    assert has_build(folders["here"])
    assert all((folder / "history.json").exists() for folder in folders.values())


def test_a_campaign_that_can_be_resumed_keeps_its_build_for_a_month_and_then_goes_last(machine):
    folder = machine.used("interrupted", 29, cache.CAMPAIGN)
    assert machine.trim(0) == {}
    machine.age(folder, 31)
    machine.used("new")
    assert machine.trim(1.5) == {"new": Removal.BUILDS}
    assert machine.trim(0) == {"interrupted": Removal.BUILDS}
    assert (folder / cache.CAMPAIGN).exists()


@pytest.mark.parametrize("noted", [{"device": -1}, {}], ids=["another-drive", "unknown-drive"])
def test_a_checkout_that_may_only_be_unmounted_keeps_its_history(machine, noted):
    folder, root = machine.used("drive/project"), machine.home / "drive/project"
    (folder / cache.MARKER).write_text(json.dumps({"format": 1, "workspace": str(root), **noted}))
    root.rmdir()
    assert machine.trim() == {}
    machine.age(folder, 31)
    assert machine.trim() == {"project": Removal.BUILDS}
    assert (has_build(folder), (folder / "history.json").exists()) == (False, True)


def test_a_cache_in_use_is_left_alone(machine):
    with contextlib.ExitStack() as runs:
        folders = [machine.used(name) for name in ("busy", "gone")]
        for name in ("busy", "gone"):
            runs.enter_context(cache.claim(machine.home / name))
        (machine.home / "gone").rmdir()
        assert machine.trim(0) == {}
    assert all(map(has_build, folders))


def test_only_gammas_own_folders_are_touched(machine):
    names = ("linked", "copied", "unmarked", "damaged", "newer")
    linked, copied, unmarked, damaged, newer = (machine.used(name) for name in names)
    linked.symlink_to(linked.rename(machine.home / "elsewhere"))
    copied = copied.rename(copied.with_name("backup"))
    (unmarked / cache.MARKER).unlink()
    (damaged / cache.MARKER).write_text("[]")
    marker = json.loads((newer / cache.MARKER).read_text())
    (newer / cache.MARKER).write_text(json.dumps({**marker, "format": 99}))
    for name in names:
        (machine.home / name).rmdir()
    assert machine.trim(0) == {}
    assert all(map(has_build, (linked, copied, unmarked, damaged, newer)))


def test_a_cache_is_measured_once_after_each_use_and_not_through_its_links(machine):
    folder = machine.used("other")
    (large := machine.home / "other/large").write_bytes(bytes(9 * BUILD))
    (folder / "build-1/file").symlink_to(large)
    (folder / "build-1/folder").symlink_to(large.parent)
    assert machine.trim(2) == {}
    shutil.copy(large, folder / "build-1/grown")
    assert machine.trim(2) == {}
    machine.used("other", 0)
    assert machine.trim(2) == {"other": Removal.BUILDS}


def test_what_an_interrupted_trim_set_aside_is_removed_later(machine):
    folder = machine.used("other")
    (folder / "build-1").rename(folder / "discarded-1")
    machine.trim()
    assert not [path for path in folder.iterdir() if path.is_dir()]


def test_on_windows_a_cache_has_a_short_path_and_long_ones_can_be_deleted():
    home = PureWindowsPath(r"C:\Users\Alexandra")
    usual = home / r"AppData\Local\gamma\Cache"
    (new, digits), (earlier, _) = cache.homes_on("win32", usual, lambda: home).items()
    # A build in the cache is about as deep as one in a checkout under the home folder.
    assert len(str(new / ("0" * digits))) <= len(str(home / r"source\repos\app"))
    assert earlier == usual
    paths = (r"C:\a", r"\\host\share\a", r"\\?\C:\a")
    unlimited = [r"\\?\C:\a", r"\\?\UNC\host\share\a", r"\\?\C:\a"]
    assert list(map(trimming.without_length_limit, paths)) == unlimited


def test_a_cache_stays_in_the_place_where_it_was_made(machine, monkeypatch):
    earlier = machine.used("earlier")
    homes = {machine.home / "short": 8, **cache.cache_homes()}
    monkeypatch.setattr(cache, "cache_homes", lambda: homes)
    assert machine.used("earlier") == earlier
    assert machine.used("later").parent.name == "short"
    assert machine.trim(0).keys() == {"earlier", "later"}
