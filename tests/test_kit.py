"""Every bundled plugin passes the conformance kit."""

import subprocess
import sys
import tomllib
from importlib.util import find_spec
from pathlib import Path

import pytest
from host import need

from gamma_framework import testing
from gamma_framework.ground.registry.plugins import COMMANDS, KINDS, installed

CHECKS = {
    "gamma.mutators": testing.check_mutators,
    "gamma.provers": testing.check_prover,
    "gamma.harnesses": testing.check_harness,
    "gamma.containment": testing.check_containment,
    "gamma.sinks": testing.check_sink,
    "gamma.executors": testing.check_executor,
    "gamma.analyses": testing.check_analysis,
    "gamma.commands": testing.check_command,
}


def bundled():
    for path in sorted(Path(__file__).parent.parent.glob("plugins/*/pyproject.toml")):
        manifest = tomllib.loads(path.read_text(encoding="utf-8"))
        if manifest.get("tool", {}).get("gamma", {}).get("bundled", True):
            for kind in (*KINDS, COMMANDS):
                for name in manifest["project"].get("entry-points", {}).get(kind.group, ()):
                    yield pytest.param(kind, name, id=f"{kind.noun}-{name}")


@pytest.mark.parametrize(("kind", "name"), list(bundled()))
def test_a_bundled_plugin_conforms(kind, name, monkeypatch):
    monkeypatch.delenv("GITHUB_STEP_SUMMARY", raising=False)
    if name == "nextest":
        need("cargo-nextest")
    if name == "dask":
        need("distributed", find_spec("distributed") is not None)
    support = CHECKS[kind.group](installed(kind)[name].plugin)
    if support and not support.available:
        pytest.skip(support.detail)


def test_importing_the_kit_loads_neither_pytest_nor_the_engine():
    code = "import sys, gamma_framework.testing; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"pytest", "psutil", "cattrs", "stevedore", "gamma_framework.front.pipeline"} & set(
        loaded
    )
