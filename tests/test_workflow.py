"""The shipped workflow, after a shard has failed or had nothing to judge."""

import json
import os
import shlex
from pathlib import Path

import pytest
import yaml
from crates import GAMMA
from host import need

CONTRIB = Path(__file__).parents[1] / "contrib"
WORKFLOW = yaml.safe_load((CONTRIB / "github/gamma.yml").read_bytes())
JOBS = WORKFLOW["jobs"]
GAMMA_FUNCTION = f'gamma() {{ {shlex.join(GAMMA)} "$@"; }}'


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
    assert "env.GAMMA_WORKSPACE" in step(job, "run", "gamma run")["working-directory"]
    assert step(job, "uses", "actions/checkout")["with"]["submodules"] == "recursive"


def test_an_empty_shard_passes_and_a_broken_one_fails(crate):
    need("jq")
    subject = crate("pub struct Empty;")
    script = f"{GAMMA_FUNCTION}; {step('shard', 'run', 'gamma run')['run']}"
    env = {"INDEX": "0", "COUNT": "1", "RUNNER_TEMP": os.fspath(subject.home)}
    assert subject.command("bash", "-ec", script, env=env).returncode == 0
    subject.write({"src/lib.rs": "pub fn broken(a: i32) -> i32 { a + missing }"})
    assert subject.command("bash", "-ec", script, env=env).returncode != 0


def test_a_pull_request_that_weakens_a_test_fails_on_another_machine(crate):
    source = "pub fn f(a: u32) -> u32 { a + 3 }\n#[test] fn t() { assert_eq!(f(2), 5); }"
    command = step("whole-project", "run", "gamma run")["run"]
    script = f"{GAMMA_FUNCTION}; {command}"
    paths = step("whole-project", "uses", "actions/cache/save")["with"]["path"].splitlines()
    cached = [path.partition("}}/")[2].replace("*", "") for path in paths]
    stored = {}
    for text, status in ((source, 0), (source, 0), (source.replace("f(2), 5", "f(2), f(2)"), 2)):
        subject = crate({"src/lib.rs": text, **stored})
        env = {"MIN_SCORE": "90", "BUDGET": "30m", "RUNNER_TEMP": os.fspath(subject.home)}
        done = subject.command("bash", "-ec", script, env=env)
        assert done.returncode == status, done.stderr
        assert ("Building" not in done.stderr) == (bool(stored) and text == source)
        stored = {f"../{path}": (subject.home / path).read_bytes() for path in cached}


def test_a_pull_request_needs_no_repository_variable_and_a_push_cancels_no_night():
    assert "vars." not in json.dumps(
        [WORKFLOW["env"], JOBS["changed-lines"], JOBS["whole-project"]]
    )
    assert "github.event_name" in WORKFLOW["concurrency"]["group"]


def test_the_comment_takes_the_report_of_the_changed_lines_and_checks_nothing_out():
    workflow = yaml.safe_load((CONTRIB / "github/gamma-comment.yml").read_bytes())
    # YAML reads the key `on` as true.
    assert workflow[True]["workflow_run"]["workflows"] == [WORKFLOW["name"]]
    (download,) = (own for own in workflow["jobs"]["comment"]["steps"] if "uses" in own)
    upload = step("changed-lines", "uses", "actions/upload-artifact")
    assert download["with"]["name"] == upload["with"]["name"]


def test_the_gitlab_job_fails_on_a_new_gap_and_leaves_its_report(crate):
    (job,) = yaml.safe_load((CONTRIB / "gitlab/gamma.yml").read_bytes()).values()
    subject = crate({"src/lib.rs": ""}, folder="top/rust")
    subject.commit(cwd="..")
    subject.write({"src/lib.rs": "pub fn f(a: bool) -> bool { !a }"})
    env = job["variables"] | {
        "GAMMA_WORKSPACE": "rust",
        "CI_PROJECT_DIR": os.fspath(top := subject.root.parent),
        "CI_MERGE_REQUEST_DIFF_BASE_SHA": subject.git("rev-parse", "HEAD"),
    }
    done = subject.command(
        "bash", "-ec", "; ".join((GAMMA_FUNCTION, *job["script"])), env=env, cwd=".."
    )
    assert done.returncode == 2, done.stderr
    (issue,) = json.loads((top / job["artifacts"]["reports"]["codequality"]).read_bytes())
    assert issue["location"] == {"path": "rust/src/lib.rs", "lines": {"begin": 1}}
    assert (issue["severity"], issue["check_name"]) == ("major", "gamma/function-never-called")
    assert all((top / path).is_file() for path in job["artifacts"]["paths"])
