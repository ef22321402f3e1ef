"""Plugins that were written for the first release load and work unchanged."""

import pkgutil
import re
import shutil
import tomllib
from pathlib import Path
from xml.etree import ElementTree

import pytest

FIRST = Path(__file__).parent / "stored" / "1"
CHANGELOG = Path(__file__).parent.parent / "docs" / "changelog.md"
SOURCE = """
    pub fn capped(a: u8) -> u8 { a.saturating_add(1) }
    pub fn doubled(a: u8) -> u8 { a.saturating_mul(2) }
    pub fn less(a: u8) -> u8 { a.saturating_sub(1) }
    pub fn pause() -> std::time::Duration { std::time::Duration::from_secs(5) }

    #[test]
    fn checks() {
        assert_eq!((capped(255), doubled(2), less(2)), (255, 4, 1));
        assert_eq!(pause().as_secs(), 5);
    }
"""
CONFIGURATION = '[plugins.numerics]\noperations = ["add", "mul"]\n'


def install(source, site):
    """Does what pip would: copies the package, and records its entry points."""
    project = tomllib.loads((source / "pyproject.toml").read_text())["project"]
    package = project["name"].replace("-", "_")
    shutil.copytree(source / package, site / package)
    info = site / f"{package}-{project['version']}.dist-info"
    info.mkdir()
    (info / "METADATA").write_text(f"Name: {project['name']}\nVersion: {project['version']}\n")
    with (info / "entry_points.txt").open("w") as file:
        for group, entries in project["entry-points"].items():
            file.write(f"[{group}]\n")
            file.writelines(f"{name} = {target}\n" for name, target in entries.items())


@pytest.fixture(scope="module")
def run(shared_crate):
    subject = shared_crate({"src/lib.rs": SOURCE, "gamma.toml": CONFIGURATION})
    site = subject.home / "site"
    for name in ("gamma-junit", "gamma-numerics"):
        install(FIRST / "plugins" / name, site)
    subject.env["PYTHONPATH"] = str(site)
    return subject.run("--mutators", "@magnitude", "--no-doctests")


def test_the_mutators_run_with_their_preset_and_their_option(run):
    assert sorted((m["itemPath"], m["mutatorName"], m["outcome"]) for m in run.mutants) == [
        ("capped", "overflow.saturating_to_wrapping", "killed"),
        ("doubled", "overflow.saturating_to_wrapping", "survived"),
        ("pause", "duration.finer_unit", "killed"),
    ]


def test_the_sink_writes_the_verdicts(run):
    cases = ElementTree.parse(run.artifacts / "gamma-junit.xml").iter("testcase")
    found = {case.get("name").partition(":")[0]: [child.tag for child in case] for case in cases}
    assert found == {"capped": [], "doubled": ["failure"], "pause": []}


def removed_names():
    """Those that the changelog gives in full, in a change that ends with "gone"."""
    changes = re.findall(
        r"^\| ([^|]*) gone \|", CHANGELOG.read_text(encoding="utf-8"), re.MULTILINE
    )
    return set(re.findall(r"`(gamma_framework\.[\w.]+)`", " ".join(changes)))


def test_every_public_name_still_exists_unless_the_changelog_removes_it():
    names = (FIRST / "public-names.txt").read_text().split()
    assert {"gamma_framework.api.Plugin", "gamma_framework.testing.check_sink"} <= set(names)
    removed = removed_names()
    for module, _, name in (name.rpartition(".") for name in names):
        imported = pkgutil.resolve_name(module)
        is_kept = f"{module}.{name}" not in removed
        assert (name in imported.__all__, hasattr(imported, name)) == (is_kept, is_kept), name
