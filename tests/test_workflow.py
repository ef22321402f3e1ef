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


@pytest.mark.parametrize("job", ["changed-lines", "shard"])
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
