"""The shipped workflow, after a shard has failed or had nothing to judge."""

import os
import shlex
from pathlib import Path

import pytest
import yaml
from crates import GAMMA
from host import need

JOBS = yaml.safe_load((Path(__file__).parents[1] / "contrib/github/gamma.yml").read_bytes())["jobs"]


def step(job, key, start):
    (found,) = (step for step in JOBS[job]["steps"] if step.get(key, "").startswith(start))
    return found


def test_reports_go_up_after_a_failure():
    uploads = [step(job, "uses", "actions/upload-artifact") for job in ("shard", "merge")]
    for each in (*uploads, JOBS["merge"], JOBS["code-scanning"]):
        assert "!cancelled()" in each["if"]
    assert not any(JOBS[job]["strategy"]["fail-fast"] for job in ("shard", "code-scanning"))


@pytest.mark.parametrize("job", ["changed-lines", "whole-project", "shard"])
def test_campaigns_run_in_the_workspaces_folder_with_submodules(job):
    assert "vars.GAMMA_WORKSPACE" in step(job, "run", "gamma run")["working-directory"]
    assert step(job, "uses", "actions/checkout")["with"]["submodules"] == "recursive"


def test_an_empty_shard_passes_and_a_broken_one_fails(crate):
    need("jq")
    subject = crate("pub struct Empty;")
    script = f'gamma() {{ {shlex.join(GAMMA)} "$@"; }}; {step("shard", "run", "gamma run")["run"]}'
    env = {"INDEX": "0", "COUNT": "1", "RUNNER_TEMP": os.fspath(subject.home)}
    assert subject.command("bash", "-ec", script, env=env).returncode == 0
    subject.write({"src/lib.rs": "pub fn broken(a: i32) -> i32 { a + missing }"})
    assert subject.command("bash", "-ec", script, env=env).returncode != 0


def test_a_pull_request_that_weakens_a_test_fails_on_another_machine(crate):
    source = "pub fn f(a: u32) -> u32 { a + 3 }\n#[test] fn t() { assert_eq!(f(2), 5); }"
    command = step("whole-project", "run", "gamma run")["run"]
    script = f'gamma() {{ {shlex.join(GAMMA)} "$@"; }}; {command}'
    cached = step("whole-project", "uses", "actions/cache/save")["with"]["path"].partition("}}/")[2]
    stored = {}
    for text, status in ((source, 0), (source, 0), (source.replace("f(2), 5", "f(2), f(2)"), 2)):
        subject = crate({"src/lib.rs": text, **stored})
        env = {"MIN_SCORE": "90", "BUDGET": "30m", "RUNNER_TEMP": os.fspath(subject.home)}
        done = subject.command("bash", "-ec", script, env=env)
        assert done.returncode == status, done.stderr
        assert ("Building" not in done.stderr) == (bool(stored) and text == source)
        stored = {f"../{cached}": (subject.home / cached).read_bytes()}
