"""The plugin guide's code works, and the API reference is whole and current."""

import inspect
import os
import re
import sys
import typing
from pathlib import Path

import pytest

import api_docs
from gamma_framework import api

GUIDE = Path(__file__).parents[1] / "docs/plugins.md"
SUBJECT = """
    pub fn tested(x: f64) -> f64 { x.floor() }
    pub fn missed(x: f64) -> f64 { x.floor() }
    pub fn whole() -> f64 { 2.0f64.floor() }

    #[test]
    fn rounds() {
        assert_eq!(tested(1.5), 1.0);
        assert_eq!(missed(1.0) + whole(), 3.0);
    }
"""


@pytest.fixture(scope="module")
def guide(shared_crate):
    """A crate, with the guide's files in `../acme` and their wheel on the path."""
    text = GUIDE.read_text(encoding="utf-8")
    files = dict(re.findall(r"^```\w+\n# (\S+)\n(.*?)^```", text, re.MULTILINE | re.DOTALL))
    assert 2 * len(files) == text.count("```"), "a block does not start with its file's name"
    crate = shared_crate({"src/lib.rs": SUBJECT, "gamma.toml": files.pop("gamma.toml")})
    crate.write({f"../acme/{name}": code for name, code in files.items()})
    python(crate, "hatchling", "build", "-t", "wheel")
    (wheel,) = crate.home.glob("acme/dist/*.whl")
    python(crate, "zipfile", "--extract", wheel, "../site")
    crate.env["PYTHONPATH"] = str(crate.home / "site")
    return crate


def python(crate, *args, env=None):
    done = crate.command(sys.executable, "-m", *args, cwd="../acme", env=env)
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_guides_plugins_run_a_campaign(guide):
    chosen = "--mutators rounding --prover whole-floats --harness whole --executor threads"
    run = guide.run(*chosen.split())
    assert {m["itemPath"]: m["outcome"] for m in run.mutants} == {
        "tested": "killed",
        "missed": "survived",
    }
    (line,) = (run.artifacts / "todo.txt").read_text(encoding="utf-8").splitlines()
    assert line.startswith("FIXME src/lib.rs:2:")


def test_the_guides_command_counts_the_mutants_that_its_prover_leaves(guide):
    assert guide.gamma("count", "--mutators", "rounding").stdout == "2 mutants\n"


def test_the_guides_own_tests_pass(guide):
    python(guide, "pytest", "test_acme.py")


def test_the_guides_plugins_pass_a_strict_type_check(guide):
    options = ("--strict", "--explicit-package-bases", "--cache-dir", os.devnull)
    python(guide, "mypy", *options, "gamma_acme", env={"PYTHONPATH": ""})


def test_the_reference_matches_the_source():
    written = api_docs.PAGE.read_text(encoding="utf-8")
    assert written == api_docs.page(), "run `python contrib/api_docs.py`"


def classes_in(hint):
    for part in hint if isinstance(hint, list) else typing.get_args(hint):
        yield from classes_in(part)
    if inspect.isclass(hint) and hint.__module__.startswith("gamma_framework"):
        yield hint


def mentioned_by(value):
    if inspect.isclass(value) or inspect.isfunction(value):
        yield from classes_in(list(typing.get_type_hints(value).values()))
    if inspect.isclass(value):
        yield from classes_in(list(value.__bases__))
        for name, member in vars(value).items():
            function = getattr(member, "fget", None) or getattr(member, "func", member)
            if not name.startswith("_") and inspect.isfunction(function):
                yield from mentioned_by(function)


def test_every_type_in_a_public_signature_is_public():
    public = (getattr(api, name) for name in api.__all__)
    needed = {found.__name__ for value in public for found in mentioned_by(value)}
    assert needed - set(api.__all__) == set()
