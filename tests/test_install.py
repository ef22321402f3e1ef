"""Gamma works when installed, away from its checkout. These tests need a package index."""

import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
import zipfile
from functools import cache
from pathlib import Path
from xml.etree import ElementTree

import pytest
from crates import Crate

ROOT = Path(__file__).parents[1]
SHIPPED = ("pyproject.toml", "README.md", ".gitignore")
SHIPPED_FOLDERS = ("contrib", "gamma_framework", "gamma_rt", "plugins")
UV = (sys.executable, "-m", "uv")
CONTAINMENT = "jobobject" if os.name == "nt" else "pgroup"
LEAST = {
    "mutator": "operators",
    "harness": "libtest",
    "containment": CONTAINMENT,
    "executor": "local",
    "sink": "console",
}
ALWAYS = {f"gamma_{name}" for name in "audit explain merge migrate plant suggest suppress".split()}
LIBRARIES = {"pgroup": ["sandbox"]}
SUBJECT = """
    use std::time::Duration;

    pub fn total(a: u8, b: u8) -> Option<u8> { a.checked_add(b) }
    pub fn left(a: u8, b: u8) -> u8 { a.saturating_sub(b) }
    pub fn hash(a: u8) -> u8 { a.wrapping_mul(31) }
    pub fn pause(a: u64) -> Duration { Duration::from_millis(a) }
    pub fn small(a: u8) -> bool { a < 9 }

    #[test]
    fn works() {
        assert_eq!((total(255, 1), left(3, 1), hash(1)), (None, 2, 31));
        assert_eq!(pause(1000).as_secs(), 1);
        assert!(small(1));
    }
"""


def run(*command, cwd, status=0, **variables):
    inherited = {k: v for k, v in os.environ.items() if k not in ("PYTHONPATH", "GAMMA_PLUGINS")}
    done = subprocess.run(
        command,
        cwd=cwd,
        env=inherited | variables,
        capture_output=True,
        encoding="utf-8",
        timeout=600,
        check=False,
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


def copy_checkout(home):
    folder = home / "checkout"
    leftovers = shutil.ignore_patterns("target", "__pycache__")
    for name in SHIPPED_FOLDERS:
        shutil.copytree(ROOT / name, folder / name, ignore=leftovers)
    for name in SHIPPED:
        shutil.copy(ROOT / name, folder)
    return folder


@pytest.fixture
def checkout(tmp_path):
    return copy_checkout(tmp_path)


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """A checkout that no test changes."""
    return copy_checkout(tmp_path_factory.mktemp("clone"))


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """Builds each wheel once, outside its source."""

    @cache
    def built(source, plugins=""):
        return build(source, tmp_path_factory.mktemp("wheel"), GAMMA_PLUGINS=plugins)

    return built


def build(source, out, **variables):
    run(
        sys.executable,
        "-m",
        "hatchling",
        "build",
        "-t",
        "wheel",
        "-d",
        out,
        cwd=source,
        **variables,
    )
    (artifact,) = out.iterdir()
    return artifact


def bundled(wheel):
    with zipfile.ZipFile(wheel) as archive:
        names = archive.namelist()
    return {name.split("/")[1] for name in names if name.startswith("gamma_bundled/")}


def install(folder, *requirements):
    environment = folder / "venv"
    run(*UV, "venv", "--python", sys.executable, environment, cwd=folder)
    run(*UV, "pip", "install", "--python", environment, *requirements, cwd=folder)
    return environment / ("Scripts" if os.name == "nt" else "bin")


def demo_outcomes(folder, *program):
    demo = folder / "demo"
    shutil.copytree(ROOT / "contrib/demo", demo, ignore=shutil.ignore_patterns("target"))
    run(*program, "run", "--mutators", "relational", cwd=demo, XDG_CACHE_HOME=str(folder / "cache"))
    report = json.loads((demo / "target/cargo-gamma/gamma-report.json").read_bytes())
    return {m["gamma"]["outcome"] for file in report["files"].values() for m in file["mutants"]}


def campaign(folder, scripts, *args, status=0):
    """What a run on `SUBJECT` prints, and the folder of its reports."""
    root = Crate(folder, SUBJECT, folder="subject").root
    cache_home = str(folder / "cache")
    output = run(
        scripts / "gamma", "run", *args, cwd=root, status=status, XDG_CACHE_HOME=cache_home
    )
    return output, root / "target/cargo-gamma"


def test_a_wheel_built_from_the_sdist_runs_a_campaign_with_the_checkout_gone(checkout, tmp_path):
    run(*UV, "build", "--no-build-isolation", "--python", sys.executable, cwd=checkout)
    (wheel,) = checkout.glob("dist/*.whl")
    scripts = install(tmp_path, wheel)
    shutil.rmtree(checkout)
    assert demo_outcomes(tmp_path, scripts / "gamma") == {"killed", "survived"}


def test_an_install_from_a_git_url_runs_a_campaign_as_a_cargo_subcommand(checkout, tmp_path):
    author = ("-c", "user.name=Test", "-c", "user.email=test@example.invalid")
    run("git", "init", cwd=checkout)
    run("git", "add", ".", cwd=checkout)
    run("git", *author, "commit", "--no-gpg-sign", "-m", "Add everything", cwd=checkout)
    scripts = install(tmp_path, f"git+{checkout.as_uri()}")
    assert demo_outcomes(tmp_path, scripts / "cargo-gamma", "gamma") == {"killed", "survived"}


def test_the_kernel_with_the_least_bundle_runs_a_campaign(clone, wheel, tmp_path):
    least = wheel(clone, ",".join(LEAST.values()))
    names = [*LEAST.values(), *LIBRARIES.get(CONTAINMENT, ())]
    assert bundled(least) == {f"gamma_{name}" for name in names} | ALWAYS
    scripts = install(tmp_path, least)
    output, _ = campaign(tmp_path, scripts, "--mutators", "relational")
    assert "2 mutants: 1 killed, 1 survived" in output
    output, _ = campaign(tmp_path, scripts, "--sink", "html", status=1)
    assert "`pip install ./plugins/html`" in output


def test_the_bare_kernel_runs_a_campaign_once_its_advice_is_followed(clone, wheel, tmp_path):
    assert bundled(wheel(clone, "none")) == ALWAYS
    scripts = install(tmp_path, wheel(clone, "none"))
    assert "Translate .cargo/mutants.toml" in run(scripts / "gamma", "--help", cwd=tmp_path)
    missing = dict(LEAST)
    while missing:
        output, _ = campaign(tmp_path, scripts, status=1)
        kind = re.search(r"no (\w+) plugin is installed", output)[1]
        folders = re.search(r"`pip install ([^`]+)` in a clone", output)[1].split()
        plugin = missing.pop(kind)
        assert folders == [f"./plugins/{name}" for name in (*LIBRARIES.get(plugin, ()), plugin)]
        wheels = [wheel(clone / folder) for folder in folders]
        run(*UV, "pip", "install", "--python", scripts.parent, *wheels, cwd=tmp_path)
    output, _ = campaign(tmp_path, scripts, "--mutators", "relational")
    assert "2 mutants: 1 killed, 1 survived" in output
    output, _ = campaign(tmp_path, scripts, "--prover", "equivalence", status=1)
    assert "no prover plugin is installed" in output
    assert "`pip install ./plugins/equivalence`" in output


def test_a_third_partys_plugins_join_the_default_set(clone, wheel, tmp_path):
    samples = map(wheel, clone.glob("contrib/gamma-*"))
    scripts = install(tmp_path, wheel(clone), *samples)
    Crate(
        tmp_path,
        {"gamma.toml": '[plugins.numerics]\noperations = ["add", "sub"]'},
        folder="subject",
    )
    _, reports = campaign(tmp_path, scripts, "--mutators", "@magnitude,relational.lt_to_gt")
    (file,) = json.loads((reports / "gamma-report.json").read_bytes())["files"].values()
    assert {m["mutatorName"]: m["gamma"]["outcome"] for m in file["mutants"]} == {
        "overflow.checked_to_wrapping": "killed",
        "overflow.saturating_to_wrapping": "survived",
        "duration.finer_unit": "killed",
        "duration.coarser_unit": "killed",
        "relational.lt_to_gt": "killed",
    }
    junit = ElementTree.parse(reports / "gamma-junit.xml").getroot()
    assert (junit.get("tests"), junit.get("failures")) == ("5", "1")
    hotspots = run(scripts / "gamma", "hotspots", cwd=tmp_path / "subject")
    assert hotspots.splitlines()[1].split() == ["1", "1", "left", "src/lib.rs"]


def test_the_wheel_says_that_it_is_typed(clone, wheel):
    with zipfile.ZipFile(wheel(clone)) as archive:
        assert "gamma_framework/py.typed" in archive.namelist()


def test_a_wheel_has_the_runtimes_sources_but_not_its_build_output(checkout):
    (checkout / "gamma_rt/target").mkdir()
    (checkout / "gamma_rt/target/leftover").touch()
    with zipfile.ZipFile(build(checkout, checkout.parent / "wheel")) as archive:
        names = archive.namelist()
    assert "gamma_framework/gamma_rt/runtime/src/lib.rs" in names
    assert [name for name in names if "/target/" in name] == []


def test_a_plugin_can_stay_out_of_the_bundle(checkout):
    with (checkout / "plugins/flow/pyproject.toml").open("a") as pyproject:
        pyproject.write("\n[tool.gamma]\nbundled = false\n")
    packages = bundled(build(checkout, checkout.parent / "wheel"))
    assert "gamma_operators" in packages
    assert "gamma_flow" not in packages


@pytest.mark.parametrize(
    "name", sorted(p.parent.name for p in ROOT.glob("plugins/*/pyproject.toml"))
)
def test_each_plugin_builds_alone(clone, wheel, name):
    plugin = clone / "plugins" / name
    project = tomllib.loads((plugin / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    with zipfile.ZipFile(wheel(plugin)) as archive:
        assert f"gamma_{name}/__init__.py" in archive.namelist()
    needs_gamma = any(needed.startswith("gamma-framework") for needed in project["dependencies"])
    assert needs_gamma == ("entry-points" in project)
