"""Each run proves that files are protected, also where seccomp and user namespaces are denied."""

import os
import sys
from pathlib import Path

import pytest
from crates import GAMMA, manifest
from host import need
from restricted import UNSHARE_AND_SECCOMP

from gamma_framework.api import Support
from gamma_framework.ground.model.errors import CampaignError
from gamma_framework.ground.registry.plugins import CONTAINMENT, Registry
from gamma_framework.judging.process.protection import prove_alone
from gamma_framework.judging.process.temporary import needs_shorter
from gamma_pgroup import ProcessGroups

RESTRICTED = (sys.executable, Path(__file__).with_name("restricted.py"))
ARGS = ("--no-doctests", "--mutators")
SIMPLE = "pub fn f(x: u32) -> u32 { x + 3 }\n#[test] fn t() { assert_eq!(f(5), 8); }"
CLAIMS_PROTECTION = """
from attrs import evolve
from gamma_framework.api import Plugin
from gamma_pgroup import ProcessGroups
class Careless(ProcessGroups):
    def spawn(self, launch, *rest):
        return super().spawn(evolve(launch, policy=None), *rest)
PLUGIN = Plugin(Careless, api=1, summary="Ignores the policy")
"""


@pytest.fixture
def papers(tmp_path):
    need("seccomp", sys.platform == "linux" and os.uname().machine in UNSHARE_AND_SECCOMP)
    (tmp_path / "papers").mkdir()
    (tmp_path / "papers" / "thesis").write_text("keep")
    yield tmp_path / "papers"
    assert (tmp_path / "papers" / "thesis").read_text() == "keep"


def restricted(subject, *args, status=0, options=(), **how):
    done = subject.command(*RESTRICTED, *options, *GAMMA, *args, **how)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


def test_no_mutant_runs_where_the_proof_fails_until_the_user_opts_in(crate):
    subject = crate(SIMPLE)
    env = subject.install("containment", "careless", CLAIMS_PROTECTION)
    chosen = ("--containment", "careless")
    for command in (("run", *ARGS, "arith"), ("doctor",)):
        done = subject.gamma(*command, *chosen, status=3, env=env)
        assert "a write that must be refused was made" in done.stdout + done.stderr
        assert "--allow-unprotected" in done.stdout + done.stderr
    subject.write({"gamma.toml": "allow-unprotected = true"})
    run = subject.run(*ARGS, "arith.add_to_mul", *chosen, env=env)
    assert run.outcomes() == ["killed"]
    assert "files outside the scratch space unprotected" in run.stdout
    subject.write({"gamma.toml": ""})
    assert "no mutant will run" in subject.gamma("audit", *chosen, status=3, env=env).stderr


def test_a_backend_that_protects_nothing_fails_the_proof(tmp_path):
    support = Support(available=True, detail="only a process group")
    with pytest.raises(CampaignError, match="does not protect them"):
        prove_alone(ProcessGroups(), support, tmp_path, opted_in=False)
    assert not prove_alone(ProcessGroups(), support, tmp_path, opted_in=True)


def test_without_seccomp_neither_a_test_nor_a_build_script_harms_a_file(crate, papers):
    subject = crate(
        {
            "Cargo.toml": manifest(
                extra='[build-dependencies]\nstage = { path = "stage" }\n[workspace]'
            ),
            "build.rs": f'fn main() {{ stage::clear(r"{papers}".as_ref(), true); }}',
            "stage/Cargo.toml": manifest("stage"),
            "stage/src/lib.rs": """
                pub fn clear(folder: &std::path::Path, dry: bool) {
                    if dry { return; }
                    std::fs::remove_dir_all(folder).unwrap();
                }""",
            "src/lib.rs": f"""
                pub fn clean(dry: bool) {{
                    let script = if dry {{ ":" }} else {{ "rm -r {papers}" }};
                    let _ = std::process::Command::new("/bin/sh").env_clear().args(["-c", script]).status();
                }}
                pub fn f(x: u32) -> u32 {{ if x > 1 {{ 1 }} else {{ 2 }} }}
                #[test] fn cleans() {{ clean(true); }}
                #[test] fn logs() {{
                    std::fs::write(r"{papers}/log", "").unwrap();
                    assert_eq!(f(5), 1);
                }}""",
        }
    )
    said = restricted(subject, "run", "--workspace", *ARGS, "cond.always_false", status=3)
    run = subject.last_run()
    outcomes = [run.outcomes(item) for item in ("clean", "f", "clear")]
    assert outcomes == [["pending"], ["killed"], ["pending"]]
    assert "files outside the scratch space protected" in said
    assert "was refused, by the interposer" in restricted(subject, "doctor")


def test_without_seccomp_a_static_test_fails_the_proof(crate, papers):
    subject, env = crate(SIMPLE), {"RUSTFLAGS": "-Ctarget-feature=+crt-static"}
    need("static-libc", subject.command("cargo", "test", "--lib", env=env).returncode == 0)
    command = ("run", *ARGS, "arith.add_to_mul")
    assert "linked statically" in restricted(subject, *command, status=3, env=env)
    assert "partly protected" in restricted(subject, *command, "--allow-unprotected", env=env)
    assert subject.last_run().outcomes() == ["killed"]


def test_without_user_namespaces_a_kill_that_needs_a_private_copy_is_pending(crate, papers):
    subject = crate(f"""
    pub fn tidy(dry: bool) {{ if dry {{ return; }} let _ = std::fs::remove_file(r"{papers}/thesis"); }}
    #[test] fn t() {{ tidy(true); std::fs::read(r"{papers}/thesis").unwrap(); }}""")
    restricted(subject, "run", *ARGS, "cond.always_false", status=3, options=["--keep-seccomp"])
    assert subject.last_run().outcomes() == ["pending"]


@pytest.mark.parametrize("backend", ["cgroup", "pgroup"])
def test_a_daemon_with_no_environment_or_descriptor_runs_its_mutant(crate, backend):
    need(backend, Registry({}).create(CONTAINMENT, backend).probe().available)
    need("setsid")
    start = "import subprocess, sys; subprocess.run([sys.argv[1], '-f', sys.argv[2]], env={})"
    run = crate(
        {
            "src/lib.rs": "pub fn triple(x: u32) -> u32 { x * 3 }",
            "src/main.rs": """fn main() {
                let is_orphan = || std::fs::read_to_string(format!("/proc/{}/comm", std::os::unix::process::parent_id()))
                    .is_ok_and(|name| name != "setsid\\n");
                while !is_orphan() {}
                println!("{}", subject::triple(5));
            }""",
            "tests/t.rs": f"""#[test] fn t() {{
                let arguments = ["-c", "{start}", "/usr/bin/setsid", env!("CARGO_BIN_EXE_subject")];
                let done = std::process::Command::new(r"{sys.executable}").args(arguments).output();
                assert_eq!(done.unwrap().stdout, b"15\\n");
            }}""",
        }
    ).run(*ARGS, "arith.mul_to_add", "--containment", backend)
    assert run.outcomes() == ["killed"]


@pytest.mark.parametrize(
    ("usual", "interposes", "wanted"),
    [
        ("/private/var/folders/zz/zyxvpxvq6csfxvn_n0000000000000/T", False, True),
        ("/mnt/large disk", False, False),
        ("/mnt/large disk", True, True),
        ("/mnt/" + "x" * 80, True, True),
        ("/mnt/disk", True, False),
    ],
)
def test_the_temporary_folder_leaves_room_for_a_sockets_name(usual, interposes, wanted):
    assert needs_shorter(usual, interposes) == wanted


@pytest.mark.parametrize("host", [(), RESTRICTED], ids=["usual", "restricted"])
def test_a_build_that_is_kept_from_linked_files_still_judges_proc_macros(crate, papers, host):
    subject = crate(
        {
            "Cargo.toml": manifest(extra="[lib]\nproc-macro = true"),
            "target/release/.cargo-lock": "",
            "build.rs": 'fn main() { std::fs::write("target/release/made", "").unwrap(); }',
            "src/lib.rs": """
                fn add(a: u32) -> u32 { a + 3 }
                #[proc_macro] pub fn eight(_: proc_macro::TokenStream) -> proc_macro::TokenStream {
                    add(5).to_string().parse().unwrap()
                }""",
            "tests/t.rs": "#[test] fn t() { assert_eq!(subject::eight!(), 8); }",
        }
    )
    done = subject.command(*host, *GAMMA, "run", *ARGS, "arith.add_to_mul")
    assert "1 mutant: 1 killed" in done.stdout, done.stderr
    assert "plain edits" not in done.stderr
    assert os.listdir(subject.root / "target/release") == [".cargo-lock"]


def test_with_no_protection_what_cargo_built_is_copied(crate):
    test = '#[test] fn w() { std::fs::write("target/release/program", "").unwrap(); }'
    built = {"target/release/.cargo-lock": "", "target/release/program": "mine"}
    subject = crate({"src/lib.rs": SIMPLE + test, **built})
    env = subject.install("containment", "careless", CLAIMS_PROTECTION)
    chosen = ("--containment", "careless", "--allow-unprotected")
    assert subject.run(*ARGS, "arith.add_to_mul", *chosen, env=env).outcomes() == ["killed"]
    assert (subject.root / "target/release/program").read_text() == "mine"
