"""Whose a cache is, `gamma clean`, and `gamma doctor`."""

import os
import re
from pathlib import Path

import pytest

ADD = "pub fn add(a: i32) -> i32 { a + 3 } #[test] fn adds() { assert_eq!(add(5), 8); }"
ONE = ("--mutators", "arith.add_to_mul", "--no-doctests")


def test_clean_deletes_the_cache_and_keeps_the_report(crate):
    subject = crate(ADD)
    assert "Nothing is cached" in subject.gamma("clean").stdout
    own = subject.home / "own"
    scratch = Path(re.search("Keeping (.*)", subject.run(*ONE, "--leak-dirs").stderr)[1])
    assert "__gamma" in (scratch / "src/lib.rs").read_text()
    run = subject.run(*ONE, "--cache-dir", own)
    assert subject.gamma("clean", "--cache-dir", own).stdout.count("Cleaned") == 2
    assert not scratch.exists()
    assert not [path for path in own.iterdir() if path.is_dir()]
    assert (run.artifacts / "gamma-report.json").is_file()
    assert (subject.root / "src/lib.rs").read_text() == ADD


@pytest.mark.skipif(os.name != "posix", reason="needs links and Unix permissions")
@pytest.mark.parametrize("command", ["run", "clean"])
def test_a_folder_that_is_not_ours_is_refused_and_left_alone(crate, command):
    subject = crate(ADD)
    subject.write(
        {
            "../full/precious": "keep",
            "../foreign/gamma-cache.json": '{"format": 1, "workspace": "/elsewhere"}',
            "../newer/gamma-cache.json": '{"format": 99, "workspace": ""}',
        }
    )
    home = subject.home
    (home / "link").symlink_to(home / "full")
    (home / "open/inner").mkdir(parents=True)
    (home / "open").chmod(0o777)
    for name, message in {
        "full": "is not empty",
        "full/precious": "must be a real folder",
        "link": "must be a real folder",
        "foreign": "is the cache of /elsewhere",
        "newer": "has format 99",
        "open/inner": "other users can write",
        "checkout": "must not hold the workspace",
    }.items():
        assert message in subject.gamma(command, "--cache-dir", home / name, status=1).stderr
    assert os.listdir(home / "full") == ["precious"]


def test_doctor_passes_a_healthy_workspace(crate):
    rows = [line.split() for line in crate(ADD).gamma("doctor").stdout.splitlines()]
    areas = {"toolchain", "plugins", "containment", "workspace", "configuration"}
    assert {row[1] for row in rows if row[0] in ("ok", "warning")} == areas
    # No host has the containment of both Windows and macOS.
    assert {row[1] for row in rows if row[0] == "n/a"} == {"containment"}


def test_doctor_goes_on_after_a_fault_and_gives_each_its_remedy(crate):
    subject = crate({"src/lib.rs": ADD, "gamma.toml": "min_score = 3"})
    stdout = subject.gamma("doctor", env={"RUSTC": "absent-rustc"}, status=3).stdout
    assert re.search(
        r"error +toolchain +Cargo cannot run.*\n.*`absent-rustc(.*\n)+ +help: check that", stdout
    )
    assert re.search(r"error +configuration .*min_score.*\n +help: did you mean", stdout)
    assert re.search(r"ok +plugins", stdout)
