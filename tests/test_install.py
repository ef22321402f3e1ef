"""Gamma works when installed, away from its checkout. These tests need a package index."""

import json
import os
import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
SHIPPED = ("pyproject.toml", "README.md", ".gitignore")
SHIPPED_FOLDERS = ("contrib", "gamma_framework", "gamma_rt", "plugins")
UV = (sys.executable, "-m", "uv")


def run(*command, cwd, **variables):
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
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.fixture
def checkout(tmp_path):
    folder = tmp_path / "checkout"
    leftovers = shutil.ignore_patterns("target", "__pycache__")
    for name in SHIPPED_FOLDERS:
        shutil.copytree(ROOT / name, folder / name, ignore=leftovers)
    for name in SHIPPED:
        shutil.copy(ROOT / name, folder)
    return folder


def build(source, target, **variables):
    out = source.parent / target
    run(
        sys.executable, "-m", "hatchling", "build", "-t", target, "-d", out, cwd=source, **variables
    )
    (artifact,) = out.iterdir()
    return artifact


def bundled(wheel):
    with zipfile.ZipFile(wheel) as archive:
        names = archive.namelist()
    return {name.split("/")[1] for name in names if name.startswith("gamma_bundled/")}


def install(requirement, folder):
    environment = folder / "venv"
    run(*UV, "venv", "--python", sys.executable, environment, cwd=folder)
    run(*UV, "pip", "install", "--python", environment, requirement, cwd=folder)
    return environment / ("Scripts" if os.name == "nt" else "bin")


def demo_outcomes(folder, *program):
    demo = folder / "demo"
    shutil.copytree(ROOT / "contrib/demo", demo, ignore=shutil.ignore_patterns("target"))
    run(*program, "run", "--mutators", "relational", cwd=demo, XDG_CACHE_HOME=str(folder / "cache"))
    report = json.loads((demo / "target/cargo-gamma/gamma-report.json").read_bytes())
    return {m["gamma"]["outcome"] for file in report["files"].values() for m in file["mutants"]}


def test_a_wheel_built_from_the_sdist_runs_a_campaign_with_the_checkout_gone(checkout, tmp_path):
    run(*UV, "build", "--no-build-isolation", "--python", sys.executable, cwd=checkout)
    (wheel,) = checkout.glob("dist/*.whl")
    scripts = install(wheel, tmp_path)
    shutil.rmtree(checkout)
    assert demo_outcomes(tmp_path, scripts / "gamma") == {"killed", "survived"}


def test_an_install_from_a_git_url_runs_a_campaign_as_a_cargo_subcommand(checkout, tmp_path):
    author = ("-c", "user.name=Test", "-c", "user.email=test@example.invalid")
    run("git", "init", cwd=checkout)
    run("git", "add", ".", cwd=checkout)
    run("git", *author, "commit", "--no-gpg-sign", "-m", "Add everything", cwd=checkout)
    scripts = install(f"git+{checkout.as_uri()}", tmp_path)
    assert demo_outcomes(tmp_path, scripts / "cargo-gamma", "gamma") == {"killed", "survived"}


def test_a_wheel_has_the_runtimes_sources_but_not_its_build_output(checkout):
    (checkout / "gamma_rt/target").mkdir()
    (checkout / "gamma_rt/target/leftover").touch()
    with zipfile.ZipFile(build(checkout, "wheel")) as archive:
        names = archive.namelist()
    assert "gamma_framework/gamma_rt/runtime/src/lib.rs" in names
    assert [name for name in names if "/target/" in name] == []


@pytest.mark.parametrize(
    ("choice", "packages"),
    [("none", set()), ("operators,flow", {"gamma_operators", "gamma_flow"})],
)
def test_a_variable_picks_the_bundled_plugins(checkout, choice, packages):
    assert bundled(build(checkout, "wheel", GAMMA_PLUGINS=choice)) == packages


def test_a_plugin_can_stay_out_of_the_bundle(checkout):
    with (checkout / "plugins/flow/pyproject.toml").open("a") as pyproject:
        pyproject.write("\n[tool.gamma]\nbundled = false\n")
    packages = bundled(build(checkout, "wheel"))
    assert "gamma_operators" in packages
    assert "gamma_flow" not in packages


@pytest.mark.parametrize(
    "name", sorted(p.parent.name for p in ROOT.glob("plugins/*/pyproject.toml"))
)
def test_each_plugin_builds_alone(checkout, name):
    plugin = checkout / "plugins" / name
    project = tomllib.loads((plugin / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    with zipfile.ZipFile(build(plugin, "wheel")) as archive:
        assert f"gamma_{name}/__init__.py" in archive.namelist()
    assert any(needed.startswith("gamma-framework") for needed in project["dependencies"])
