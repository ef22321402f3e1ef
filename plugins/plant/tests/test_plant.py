"""`gamma plant`, on real projects in several languages."""

import contextlib
import json
import os
import shlex
import signal
import sys
from pathlib import Path

import psutil
import pytest
from crates import Crate, command_context, eventually, snapshot
from host import need

from gamma_framework.api import Evidence, Stop, Usage, UsageError
from gamma_plant.files import replace_file
from gamma_plant.spec import read_spec, take_shard
from gamma_plant.verdicts import PlantOutcome, derived_limits, judge

posix = pytest.mark.skipif(os.name != "posix", reason="needs sh, links and signals")

PYTHON = f"{shlex.quote(sys.executable)} -S check.py"
CALC = "def add(a, b):\n    return a + b\ndef unused():\n    return 1\n"
CHECK = "import calc\nif calc.add(2, 3) != 5:\n    raise SystemExit('assertion failed')\n"
RUST = """
    pub fn add(a: u8, b: u8) -> u8 { a + b }
    pub fn unused() -> u8 { 1 }
    #[test]
    fn adds() { assert_eq!(add(2, 3), 5); }
"""
CARGO = "cargo test --offline --lib -q"
PARKED = "loop { std::thread::park() }"


def edit(name, old, new, file="calc.py"):
    return {"name": name, "file": str(file), "old": old, "new": new}


CONTROL = edit("control", "a + b", "a - b")


class Project(Crate):
    def __init__(self, home, files):
        super().__init__(home, files)
        if "src/lib.rs" not in files:
            (self.root / "Cargo.toml").unlink()
        self.temporary = home / "temporary"
        self.temporary.mkdir()
        self.env["TMPDIR"] = str(self.temporary)
        self.env.pop("PYTHONDONTWRITEBYTECODE", None)

    def spec(self, test, control, mutations):
        path = self.home / "spec.json"
        path.write_text(json.dumps({"test": test, "control": control, "mutations": mutations}))
        return str(path)

    def plant(self, test, control, mutations, *args, **how):
        before = snapshot(self.root)
        done = self.gamma("plant", self.spec(test, control, mutations), *args, **how)
        assert snapshot(self.root) == before
        assert not list(self.temporary.iterdir())
        return done


def verdicts(done):
    return [line.split()[0] for line in done.stdout.splitlines()[:-1]]


@pytest.fixture
def python(tmp_path):
    return Project(tmp_path, {"calc.py": CALC, "check.py": CHECK})


@pytest.fixture
def rust(tmp_path):
    return Project(tmp_path, {"src/lib.rs": RUST})


@pytest.fixture(params=["python", "rust"])
def either(request):
    """A project, its test command, and its source file."""
    details = (PYTHON, "calc.py") if request.param == "python" else (CARGO, "src/lib.rs")
    return request.getfixturevalue(request.param), *details


@posix
def test_python_gets_every_verdict_in_spec_order(python):
    mutations = [
        edit("hangs", "return a + b", "__import__('time').sleep(600)"),
        edit("same size", "a + b", "a * b", python.root / "calc.py"),
        edit("::error::\x1b[2J", "return 1", "return 2"),
        edit("absent", "a / b", "a"),
        edit("hungry", "a + b", "(b'x' * (300 << 20), __import__('time').sleep(600))"),
    ]
    done = python.plant(PYTHON, CONTROL, mutations, "-j2", "--timeout=4", "--memory-limit=100MiB")
    assert verdicts(done) == ["TIMEOUT", "CAUGHT", "NOT_CAUGHT", "COULD_NOT_MUTATE", "TIMEOUT"]
    assert "hangs (stopped at the time limit)" in done.stdout
    assert "hungry (stopped at the memory ceiling)" in done.stdout
    assert "\x1b" not in done.stdout


@posix
def test_rust_gets_every_verdict_despite_a_shared_target_folder(rust):
    rust.write({"src/lib.rs": RUST + "    pub mod other;", "src/other.rs": "pub const N: u8 = 1;"})
    mutations = [
        edit("hangs", "a + b", PARKED, "src/lib.rs"),
        edit("product", "a + b", "a * b", "src/lib.rs"),
        edit("after a catch in another file", "1", "2", "src/other.rs"),
        edit("absent", "a / b", "a", "src/lib.rs"),
    ]
    shared = rust.home / "shared"
    control = edit("control", "a + b", "b - a", "src/lib.rs")
    done = rust.plant(CARGO, control, mutations, "-j", "2", env={"CARGO_TARGET_DIR": str(shared)})
    assert verdicts(done) == ["TIMEOUT", "CAUGHT", "NOT_CAUGHT", "COULD_NOT_MUTATE"]
    assert not shared.exists()


@posix
def test_go_finds_a_replaced_module_and_gets_a_cache_for_the_run(tmp_path):
    need("go")
    files = {
        "go.mod": "module a.test/app\ngo 1.18\nrequire a.test/lib v0.0.0\nreplace a.test/lib => ../lib\n",
        # Checked by the compiler: a program would have to build Go's runtime in the empty cache.
        "app.go": 'package app\nimport "a.test/lib"\nvar _ [5]int = [lib.Two+3]int{}\nconst S = "wrong"\n',
        "../lib/go.mod": "module a.test/lib\ngo 1.18\n",
        "../lib/lib.go": "package lib\nconst Two = 2\n",
    }
    go = Project(tmp_path, files)
    env = {"GOCACHE": str(tmp_path / "lasting"), "GOPROXY": "off", "GOTOOLCHAIN": "local"}
    control, quiet = edit("control", "+3", "-3", "app.go"), edit("text", "wrong", "bad", "app.go")
    assert verdicts(go.plant("go build .", control, [quiet], env=env)) == ["NOT_CAUGHT"]
    assert not (tmp_path / "lasting").exists()


@posix
def test_a_red_baseline_discards_the_run(either):
    project, test, file = either
    project.write({file: (project.root / file).read_text().replace("a + b", "a * b")})
    control = edit("control", "a * b", "a", file)
    done = project.plant(test, control, [control], status=2)
    assert "the baseline is red" in done.stderr
    assert "assert" in done.stderr
    assert not done.stdout


@posix
def test_an_uncaught_control_discards_the_run(either):
    project, test, file = either
    control = edit("harmless", "a + b", "b + a", file)
    done = project.plant(test, control, [control], status=2)
    assert "`harmless` was NOT_CAUGHT" in done.stderr
    assert not done.stdout


@posix
def test_a_signal_leaves_no_copy_and_no_process(either):
    project, test, file = either
    note = project.home / "pid"
    hang, number = {
        "calc.py": (f"(open('{note}', 'w').write(str(__import__('os').getpid())), __import__('time').sleep(600))", signal.SIGTERM),
        "src/lib.rs": (f'std::fs::write("{note}", std::process::id().to_string()).unwrap(); {PARKED}', signal.SIGINT),
    }[file]  # fmt: skip
    before = snapshot(project.root)
    spec = project.spec(test, edit("control", "a + b", "a", file), [edit("h", "a + b", hang, file)])
    running = project.start("plant", spec, "--timeout=120")
    try:
        pid = int(eventually(lambda: note.exists() and note.read_text()))
    finally:
        running.send_signal(number)
        running.communicate(timeout=60)
    assert running.returncode == 130
    with contextlib.suppress(psutil.NoSuchProcess):
        assert psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    assert not list(project.temporary.iterdir())
    assert snapshot(project.root) == before


@posix
def test_no_path_leads_an_edit_out_of_the_copy(python):
    python.write({"../outside/calc.py": CALC})
    outside = python.home / "outside"
    (python.root / "away").symlink_to("../outside")
    (python.root / "alias.py").symlink_to(python.root / "calc.py")
    before = snapshot(outside)
    refused = [outside / "calc.py", "../outside/calc.py", "away/calc.py", "missing.py", ".", "a\0"]
    mutations = [edit("edit", "a + b", "a", file) for file in (*refused, "alias.py")]
    done = python.plant(PYTHON, CONTROL, mutations)
    assert verdicts(done) == ["COULD_NOT_MUTATE"] * len(refused) + ["CAUGHT"]
    assert snapshot(outside) == before


@posix
def test_each_mutation_gets_the_whole_tree_as_it_was(python):
    needed = ["node_modules/x.js", ".venv/pyvenv.cfg", ".venv/CACHEDIR.TAG", "../beside", "eaten"]
    python.write({**dict.fromkeys(needed, "x"), ".gitignore": "node_modules\n.venv\n"})
    test = f'cat {" ".join(needed)} && rm eaten && mkdir made "$TMPDIR/made" && {PYTHON}'
    # Bytecode that is kept outside the tree is not put back with it.
    env = {"PYTHONPYCACHEPREFIX": str(python.home / "bytecode")}
    skipped = edit("other shard", "a + b", "a")
    mutations = [skipped, edit("comment", "import calc", "import calc #", "check.py"), skipped]
    done = python.plant(test, CONTROL, mutations, "--shard", "1/2", env=env)
    assert verdicts(done) == ["NOT_CAUGHT"]


@posix
def test_make_rebuilds_output_that_was_stale_before_the_copy(tmp_path):
    need("make")
    project = Project(
        tmp_path, {"in": "good", "out": "stale", "Makefile": b"out: in\n\tcp in out\n"}
    )
    os.utime(project.root / "out", (1, 1))
    control, longer = edit("control", "good", "evil", "in"), edit("more", "good", "goods", "in")
    assert verdicts(project.plant("make && grep good out", control, [longer])) == ["NOT_CAUGHT"]


@pytest.mark.parametrize(
    "evidence", [Evidence(None, Stop.FAULT, fault="no launch"), Evidence(126), Evidence(127)]
)
def test_a_failure_to_launch_catches_nothing(evidence):
    assert judge(evidence).verdict is PlantOutcome.COULD_NOT_MUTATE


def test_a_copy_refuses_a_write_outside_itself_and_is_deleted_afterwards(tmp_path):
    (original := tmp_path / "file").write_bytes(b"old")
    with command_context().copy_folder(tmp_path.resolve(), 1, "test") as (copy,):
        replace_file(copy.root, copy.root / "file", b"new")
        with pytest.raises(ValueError, match="not part of the copy"):
            replace_file(copy.root, original, b"new")
        assert ((copy.root / "file").read_bytes(), original.read_bytes()) == (b"new", b"old")
    assert not copy.folder.parent.exists()


def test_limits_follow_the_costliest_baseline():
    baselines = [Evidence(0, wall=30, usage=Usage(memory=4 << 30)), Evidence(0, wall=1)]
    limits = derived_limits(baselines, None, None)
    assert (limits.wall, limits.memory) == (150, 8 << 30)


def written(folder: Path, **changes):
    path = folder / "spec.json"
    path.write_text(json.dumps({"test": "true", "control": CONTROL, **changes}), "utf-8-sig")
    return path


def test_a_spec_may_have_a_byte_order_mark_and_remarks(tmp_path):
    spec, notes = read_spec(written(tmp_path, mutation=[]))
    assert spec.control.old == "a + b"
    assert notes == ["ignoring the spec's key `mutation`; did you mean `mutations`?"]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"test": " "}, "`test` is empty"),
        ({"test": 1}, "expected a string"),
        ({"test": "a\0"}, "NUL"),
        ({"test": "\ud800"}, "not valid Unicode"),
        ({"test": "x" * (17 << 20)}, "larger than 16 MiB"),
        ({"control": None}, "control"),
        ({"control": edit("control", "", "x")}, "the control needs"),
        ({"mutations": [CONTROL, {"name": "x"}]}, r"mutations\[1\].*file"),
        ({"mutations": [3]}, "expected a JSON object"),
        ({"root": "no/such/folder"}, "not a project's folder"),
    ],
)
def test_a_bad_spec_says_what_is_wrong(tmp_path, changes, message):
    with pytest.raises(UsageError, match=message):
        read_spec(written(tmp_path, **changes))


@pytest.mark.parametrize("shard", ["2/2", "0/0", "-1/2", "1", ""])
def test_a_bad_shard_is_refused(tmp_path, shard):
    with pytest.raises(UsageError, match="--shard"):
        take_shard(read_spec(written(tmp_path))[0], shard)


def test_broken_json_is_a_usage_error(python):
    python.write({"spec.json": "{"})
    assert "not valid JSON" in python.gamma("plant", "spec.json", status=1).stderr


@pytest.mark.parametrize("command", [("plant", "spec.json"), ("run",)])
@pytest.mark.parametrize("size", ["0", "lots", "9000000TiB"])
def test_a_bad_ceiling_is_refused_as_in_a_campaign(crate, command, size):
    refused = crate("").gamma(*command, "--memory-limit", size, status=1)
    assert "`--memory-limit` must be" in refused.stderr
