"""Every output of one real campaign, whose source, paths and tests are hostile."""

import json
import os
import re
import subprocess
from collections import Counter
from pathlib import Path
from urllib.parse import unquote

import jsonschema
import pytest
from host import need

WORKFLOW = Path(__file__).parents[1] / "contrib" / "github" / "gamma.yml"
FILE = "src/é 100%, [a](b) #1.rs"
LIB = f"""
    #[path = "{FILE.removeprefix("src/")}"]
    pub mod odd;

    pub fn double(n: u32) -> u32 {{ n + n }}

    // gamma::skip(reason = "<b>::error::reason</b>")
    pub fn skipped(n: u32) -> u32 {{ n + 1 }}

    #[test]
    fn größe() {{
        // Put together here, so that the source does not hold it.
        let said = ["CHILD", "OUTPUT"].join("-");
        println!("{{said}}");
        eprintln!("{{said}}");
        odd::weak(1);
        assert_eq!(double(3), 6, "{{said}}");
    }}
"""
ODD = """
    pub fn weak(n: usize) -> usize {
        /* é🦀🦀 */ n + "\x1b[2J ##[error]x </script><img src=x> [a](1)".len()
    }

    pub fn unreached(n: usize) -> usize {
        n + "
    ::error::forged `` {0}".len()
    }
"""


@pytest.fixture(scope="module")
def project(shared_crate):
    project = shared_crate({"src/lib.rs": LIB, FILE: ODD}, folder="repository/rust dir")
    project.commit(cwd="..")
    return project


@pytest.fixture(scope="module")
def run(project):
    page = project.home / "summary.md"
    run = project.run(env={"GITHUB_ACTIONS": "true", "GITHUB_STEP_SUMMARY": str(page)})
    paths = [*run.artifacts.glob("gamma-*"), page]
    run.texts = {path.name: path.read_text(encoding="utf-8") for path in paths}
    run.sarif = json.loads(run.texts["gamma-report.sarif"])["runs"][0]
    return run


@pytest.mark.parametrize(
    ("artifact", "schema"),
    [
        ("gamma-report.json", "mutation-testing-report-schema.json"),
        ("gamma-report.sarif", "sarif-schema-2.1.0.json"),
    ],
)
def test_reports_are_valid(run, artifact, schema):
    folder = os.environ.get("GAMMA_SCHEMAS", "")
    need("schemas", bool(folder))
    jsonschema.validate(
        json.loads(run.texts[artifact]), json.loads(Path(folder, schema).read_bytes())
    )


def test_every_surface_shows_the_same_counts(run):
    counts = Counter(mutant["outcome"] for mutant in run.mutants)
    assert {"killed", "survived", "uncovered", "ignored"} <= set(counts)
    diagnostics = json.loads(run.texts["gamma-diagnostics.json"])
    for stated in (run.report["gamma"], run.sarif["properties"], diagnostics):
        assert +Counter(stated["counts"]) == counts
    for grouping in ("byPackage", "byMutator", "byConfidence"):
        assert sum((Counter(row["counts"]) for row in diagnostics[grouping]), Counter()) == counts
    scores = set()
    for text in (run.stdout, run.texts["summary.md"], run.texts["gamma-perf-advice.md"]):
        line = re.search(rf"\b{counts.total()} mutants: (.*)", text)[1]
        assert {name: int(n) for n, name in re.findall(r"(\d+) (\w+)", line)} == counts
        scores.add(tuple(re.findall(r"([\d.]+%) (?:effective|tested)", text)))
    assert [len(pair) for pair in scores] == [2]
    assert len(run.sarif["results"]) == counts["survived"] + counts["uncovered"]
    minor = Counter(finding["minor"] for finding in run.report["gamma"]["findings"])
    assert run.stdout.count("::warning file=") == min(10, minor[False]) > 0
    assert run.stdout.count("::notice file=") == min(10, minor[True])


def test_sarif_regions_hold_the_original_text(run, project):
    originals = {mutant["id"]: mutant["original"] for mutant in project.listed()}
    for result in run.sarif["results"]:
        place = result["locations"][0]["physicalLocation"]
        path = project.root.parent / unquote(place["artifactLocation"]["uri"])
        lines = [
            line.encode("utf-16-le") for line in path.read_text(encoding="utf-8").splitlines(True)
        ]
        start, end = (
            sum(map(len, lines[: place["region"][f"{edge}Line"] - 1]))
            + 2 * (place["region"][f"{edge}Column"] - 1)
            for edge in ("start", "end")
        )
        text = b"".join(lines)[start:end].decode("utf-16-le")
        assert text == originals[result["partialFingerprints"]["gammaMutantId/v1"]]


def test_no_artifact_holds_a_tests_output_or_the_cache_path(run, project):
    assert len(run.texts) >= 5
    for name, text in run.texts.items():
        assert "CHILD-OUTPUT" not in text, name
        assert str(project.home / "cache") not in text, name
        assert "\x1b" not in text, name


def test_the_log_holds_no_command_but_the_annotations(run):
    log = run.stdout + run.stderr
    commands = [line for line in log.splitlines() if line.lstrip().startswith("::")]
    assert commands
    assert all(re.match(r"::(warning|notice) file=rust dir/src/", line) for line in commands)
    assert "\x1b" not in log
    assert "##[" not in "".join(commands)


def test_the_log_holds_no_command_of_the_older_form(run):
    assert "##[" not in run.stdout + run.stderr


def test_the_workflow_passes_actionlint():
    need("actionlint")
    done = subprocess.run(
        ["actionlint", *WORKFLOW.parent.iterdir()], capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stdout + done.stderr


def test_no_script_of_the_workflow_holds_an_expression():
    scripts = re.findall(r"^ +(?:- )?run: (.*)", WORKFLOW.read_text(), re.MULTILINE)
    assert scripts
    # A block scalar would hide its lines from this test.
    assert not [script for script in scripts if "${{" in script or script[0] in "|>"]
