"""A diff is judged wherever it falls, by every test that it can break."""

import json
import shutil
import signal

import pytest
from crates import eventually, manifest

RUN = ("--mutators", "arith.add_to_sub", "--no-doctests")
SINCE = (*RUN, "--since", "HEAD")
OWN = "pub fn own(a: i32) -> i32 { a + 1 }\n"
USED = "pub fn used(a: i32) -> i32 { a + 2 }\n"
IDLE = "pub fn idle(a: i32) -> i32 { a + 3 }\n"
PART = "#[test] fn old() { assert_eq!(own(1), 2) }\n"


def member(name, dependencies=""):
    return manifest(name, extra=f"[dependencies]\n{dependencies}")


@pytest.fixture
def workspace(crate):
    """The root package uses `part` through `middle`. `apart` has nothing to do with either."""
    members = "[workspace]\nmembers = ['apart']"
    made = crate(
        {
            ".gitignore": "target\nCargo.lock",
            "Cargo.toml": member("app", f"middle.path = 'middle'\n{members}"),
            "build.rs": 'fn main() { std::fs::write(env!("BUILT"), "").unwrap() }',
            "src/lib.rs": "#[test] fn through() { assert_eq!(middle::used(1), 3) }",
            "middle/Cargo.toml": member("middle", "part.path = '../part'"),
            "middle/src/lib.rs": "pub use part::*;",
            "part/Cargo.toml": member("part"),
            "part/src/lib.rs": PART,
            "apart/Cargo.toml": member("apart"),
            "apart/src/lib.rs": "#[test] fn red() { panic!() }",
        }
    )
    made.env["BUILT"] = str(made.home / "built")
    made.commit()
    return made


def killers(run):
    return {m["itemPath"]: run.tests(m) or m["outcome"] for m in run.mutants}


def test_a_dependent_is_built_only_if_mutants_remain(workspace):
    workspace.write({"part/src/lib.rs": PART + OWN})
    assert killers(workspace.run(*SINCE, "--min-score=100")) == {"own": ["old"]}
    assert not (workspace.home / "built").exists()

    workspace.write({"part/src/lib.rs": PART + OWN + USED + IDLE})
    run = workspace.run(*SINCE, "--min-score=100", status=2)
    assert killers(run) == {"own": ["old"], "used": ["through"], "idle": "uncovered"}
    assert "Adding the tests of app, middle" in run.stderr
    assert "3 of 3 verdicts agree" in workspace.gamma("audit", "--no-doctests").stdout
    gate = workspace.gamma("gate", run.artifacts / "gamma-report.json").stdout
    assert "covers only the mutants of `--mutators arith.add_to_sub --since HEAD`" in gate

    (used,) = run.where("used")
    assert killers(workspace.run(*RUN, "--mutant", used["id"])) == {"used": ["through"]}


def test_the_changes_own_test_goes_first_wherever_it_is(workspace):
    new = "#[test]\nfn new() {\n    assert_eq!(middle::own(1), 2)\n}"
    workspace.write({"part/src/lib.rs": PART + OWN + USED, "tests/new.rs": new})
    assert killers(workspace.run(*SINCE)) == {"own": ["new"], "used": ["through"]}


def test_packages_judge_each_other_unless_told_not_to(workspace):
    workspace.write({"part/src/lib.rs": PART + OWN + USED})
    both = (*RUN, "-p", "app", "-p", "part")
    assert killers(workspace.run(*both)) == {"own": ["old"], "used": ["through"]}
    workspace.write({"gamma.toml": "own-tests = true"})
    assert killers(workspace.run(*both)) == {"own": ["old"], "used": "uncovered"}
    assert killers(workspace.run(*SINCE)) == {"own": ["old"], "used": "uncovered"}
    assert killers(workspace.run(*SINCE, "--test-package=app"))["used"] == ["through"]


def test_a_dependent_whose_tests_do_not_compile_is_named_and_the_others_judge(workspace):
    workspace.write({"middle/tests/broken.rs": "#[test] fn broken() { absent() }"})
    workspace.commit()
    workspace.write({"part/src/lib.rs": PART + OWN + USED + IDLE})
    run = workspace.run(*SINCE)
    assert killers(run) == {"own": ["old"], "used": ["through"], "idle": "uncovered"}
    assert "the tests of middle did not judge" in run.stdout


def test_a_full_disk_in_a_later_round_is_an_error(workspace):
    workspace.write({"build.rs": 'fn main() { panic!("No space left on device") }'})
    workspace.commit()
    workspace.write({"part/src/lib.rs": PART + OWN + IDLE})
    assert "the disk is full" in workspace.gamma("run", *SINCE, status=3).stderr


def test_a_proc_macros_survivor_is_kept_when_its_users_do_not_reach_it(workspace):
    workspace.write(
        {
            "part/Cargo.toml": member("part", "[lib]\nproc-macro = true"),
            "part/src/lib.rs": "",
            "middle/src/lib.rs": "use part as _;\n#[test] fn any() {}",
            "src/lib.rs": "",
        }
    )
    workspace.commit()
    loose = "fn loose(a: i32) -> i32 { a + 1 }\n#[test] fn calls() { loose(1); }"
    workspace.write({"part/src/lib.rs": loose})
    run = workspace.run(*SINCE)
    assert "Adding the tests of" in run.stderr
    assert killers(run) == {"loose": "survived"}


def test_a_campaign_that_is_interrupted_between_rounds_resumes(workspace):
    waits = """fn main() {
        if std::fs::File::create_new(env!("BUILT")).is_ok() { loop { std::thread::park() } }
    }"""
    workspace.write({"build.rs": waits})
    workspace.commit()
    workspace.write({"part/src/lib.rs": PART + OWN + USED})
    with workspace.start("run", *SINCE) as process:
        try:
            eventually((workspace.home / "built").exists)
        finally:
            process.send_signal(signal.SIGTERM)
            process.communicate()
    assert killers(workspace.run("--resume-testing")) == {"own": ["old"], "used": ["through"]}


SKIPPED = """
    #[cfg(target_os = "haiku")] mod haiku;
    #[cfg(test)] mod tests;
    #[cfg(never)] pub fn gated(a: i32) -> i32 { a + 1 }
    pub const LIMIT: i32 = 1 + 1;
    macro_rules! twice { ($a:expr) => { $a + $a }; }
    // A comment.
    #[test] fn inline() { assert_eq!(twice!(LIMIT), 4) }
"""


def test_changed_code_that_is_not_judged_is_named_with_its_reason(workspace):
    body = "pub fn f(a: i32) -> i32 {\n    a + 1\n}\nfn main() {}"
    files = ("src/haiku.rs", "src/tests.rs", "examples/show.rs", "src/stray.rs", "tests/ui/case.rs")
    workspace.write({"apart/src/lib.rs": SKIPPED, "part/src/lib.rs": PART + OWN})
    workspace.write({f"apart/{name}": body for name in files})
    summary = workspace.home / "summary.md"
    in_ci = {"GITHUB_ACTIONS": "true", "GITHUB_STEP_SUMMARY": str(summary)}
    run = workspace.run(*SINCE, "-p", "apart", env=in_ci)
    found = {(s["file"], s["lines"][0][0]): s["reason"] for s in run.report["gamma"]["skipped"]}
    assert found == {
        ("apart/examples/show.rs", 1): "it is an example",
        ("apart/src/haiku.rs", 1): '`cfg(target_os = "haiku")` is false in this build',
        ("apart/src/lib.rs", 3): "`cfg(never)` is false in this build",
        ("apart/src/stray.rs", 1): "no target of this workspace seems to include it",
        ("part/src/lib.rs", 2): "its package, part, is not selected",
    }
    assert "touches no code" not in run.stdout
    assert "changed code at part/src/lib.rs:2 was not judged: its package" in run.stdout
    assert "::notice file=part/src/lib.rs,line=2," in run.stdout
    assert "its package, part, is not selected" in summary.read_text()
    report = run.artifacts / "gamma-report.json"
    assert "some changed code was not judged" in workspace.gamma("gate", report).stdout
    workspace.gamma("merge", report, "--json-report", workspace.home / "merged.json")
    merged = json.loads((workspace.home / "merged.json").read_bytes())
    assert merged["gamma"]["skipped"] == run.report["gamma"]["skipped"]


def test_a_change_to_tests_and_comments_touches_no_code(workspace):
    workspace.write({"part/src/lib.rs": f"// Why.\n{PART}#[test] fn more() {{ let _ = 1 + 1; }}"})
    assert "touches no code" in workspace.run(*SINCE, "--min-score=90").stdout


def test_no_gate_passes_a_change_that_cannot_be_read(workspace):
    workspace.write({"part/src/lib.rs": PART + "pub fn odd(a: i32) -> i32 { a + + @ 1 }"})
    assert "part/src/lib.rs:2: Gamma cannot parse it" in (
        workspace.run(*SINCE, "--mutators=arith.mul_to_div", "--min-score=1", status=2).stderr
    )


def test_code_whose_cfg_only_the_build_decides_is_named_too(workspace):
    workspace.write({"part/src/lib.rs": f"{PART}{OWN}"})
    workspace.commit()
    workspace.write({"part/src/lib.rs": f"{PART}{OWN}#[cfg(not(debug_assertions))] {IDLE}"})
    run = workspace.run(*SINCE, "--min-score=90")
    assert "part/src/lib.rs:3 was not judged: its `cfg` is false in this build" in run.stdout
    whole = workspace.run(*RUN, "--package=part").stdout
    assert "no score counts the 1 notbuilt mutant in code whose `cfg` is false" in whole


def test_only_a_changed_table_has_mutants(workspace):
    table = f"pub const T: [u8; 300] = [{'7, ' * 300}];\n"
    workspace.write({"part/src/lib.rs": PART + table + OWN})
    workspace.commit()
    workspace.write({"part/src/lib.rs": PART + table + OWN.replace("a + 1", "1 + a")})
    zeros = ("--since", "HEAD", "--mutators", "literal.int_to_zero")
    assert "T" not in {mutant["item_path"] for mutant in workspace.listed(*zeros)}
    workspace.write({"part/src/lib.rs": PART + table.replace("7", "8") + OWN})
    assert sum(mutant["item_path"] == "T" for mutant in workspace.listed(*zeros)) == 256


def test_a_change_inside_a_submodule_is_found(crate):
    subject = crate({"src/lib.rs": "pub mod inner;", "src/inner/mod.rs": OWN})
    subject.commit(cwd="src/inner")
    subject.commit()

    def changed(ref):
        listed = subject.listed("--mutators=arith.add_to_sub", "--since", ref)
        return [mutant["item_path"] for mutant in listed]

    assert changed("HEAD") == []
    subject.write({"src/inner/mod.rs": OWN + USED})
    assert changed("HEAD") == ["used"]
    subject.commit(cwd="src/inner")
    subject.commit()
    assert changed("HEAD~1") == ["used"]

    # A shallow clone of the submodule lacks the earlier commit.
    shutil.rmtree(subject.root / "src/inner/.git")
    subject.commit(cwd="src/inner")
    assert changed("HEAD~1") == ["own", "used"]


def test_a_change_outside_the_workspace_is_named(crate):
    subject = crate({"src/lib.rs": OWN, "../other/lib.rs": ""}, folder="top/inner")
    subject.commit(cwd="..")
    subject.write({"../other/lib.rs": USED})
    assert (
        "../other/lib.rs:1 is not mutated: it is outside"
        in subject.gamma("list", "--since=HEAD").stderr
    )
