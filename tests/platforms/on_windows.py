"""Checks that need Windows's Python. `tests/test_portability.py` runs them all in one Wine start.

Usage: on_windows.py FOLDER. It writes FOLDER/results.json: each check's traceback, or "".
"""

import _winapi
import importlib
import json
import os
import pkgutil
import shutil
import subprocess
import sys
import time
import tomllib
import traceback
from pathlib import Path

from attrs import evolve

import gamma_framework
from gamma_framework.ground.host import files, links
from gamma_framework.ground.model.errors import CampaignError
from gamma_framework.ground.model.trial import Activation, Launch, Limits, Purpose, Stop, Trial
from gamma_framework.ground.model.writes import Writes
from gamma_framework.judging.process.capture import KEPT_BYTES
from gamma_framework.judging.process.runner import TrialRunner
from gamma_framework.rust.workspace import scratch
from gamma_framework.rust.workspace.cache import claim
from gamma_framework.rust.workspace.snapshot import TreeSnapshot
from gamma_jobobject import JobObjects

PATIENCE = 60
SLEEP = f"import time; time.sleep({3 * PATIENCE})"
# Leaves a detached grandchild, whose id is in the file `pid`.
DETACH = f"""
import os, subprocess, sys
child = subprocess.Popen([sys.executable, "-c", "{SLEEP}"], creationflags=subprocess.DETACHED_PROCESS)
with open("partial", "w") as file:
    file.write(str(child.pid))
os.rename("partial", "pid")
"""


def python(folder, code, **env):
    return Launch((sys.executable, "-c", code), str(folder), {**os.environ, **env})


def new_runner(folder, *writable):
    (folder / "trials").mkdir(exist_ok=True)
    runner = TrialRunner(JobObjects(), folder / "trials", folder / "trials", writable)
    runner.rules.set_interposer(folder.parent / "gamma_interposer.dll")
    return runner


def run(folder, launch, activation=None, census=0, **limits):
    runner = new_runner(folder)
    try:
        return runner.run(Trial(launch, Limits(**{"wall": PATIENCE, **limits}), activation, census))
    finally:
        runner.close()


def grandchild(folder):
    deadline = time.monotonic() + PATIENCE
    while not (folder / "pid").exists() and time.monotonic() < deadline:
        time.sleep(0.02)
    return int((folder / "pid").read_text())


def ends(pid, seconds=PATIENCE):
    try:
        process = _winapi.OpenProcess(_winapi.SYNCHRONIZE, False, pid)
    except OSError:
        return True
    return _winapi.WaitForSingleObject(process, seconds * 1000) == 0


def check_every_kernel_module_and_plugin_imports(folder):
    for module in pkgutil.walk_packages(gamma_framework.__path__, "gamma_framework."):
        if not module.name.endswith("__main__"):
            importlib.import_module(module.name)
    available = []
    for manifest in Path(__file__).parents[2].glob("plugins/*/pyproject.toml"):
        groups = tomllib.loads(manifest.read_text("utf-8"))["project"].get("entry-points", {})
        for group, entries in groups.items():
            for name, reference in entries.items():
                plugin = pkgutil.resolve_name(reference)
                if group == "gamma.containment" and plugin.create().probe().available:
                    available.append(name)
    assert available == ["jobobject"], available


def check_the_probe_sees_that_wine_ignores_memory_limits(folder):
    support = JobObjects().probe()
    assert (support.sealed, support.memory) == (True, "sampled"), support


def check_exit_code_output_and_environment_arrive(folder):
    code = """import os, sys
os.write(1, os.environ["WORD"].encode() + sys.stdin.buffer.read())
os.write(2, " ".join(sys.argv[1:]).encode())
sys.exit(3)"""
    seen = run(folder, python(folder, code, WORD="größe ").extended('a "b"', "c\\"))
    assert (seen.exit_code, seen.output.decode()) == (3, 'größe a "b" c\\'), seen


def check_a_missing_program_is_a_fault(folder):
    assert run(folder, Launch(("absent",), str(folder), {})).stop == Stop.FAULT


def check_a_crash_has_a_negative_code(folder):
    seen = run(folder, python(folder, "import os; os._exit(-1073741819)"))
    assert seen.exit_code == 0xC0000005 - 2**32, seen


def check_output_is_appended_after_the_capture_is_emptied(folder):
    runner = new_runner(folder)
    flood = "import os; [os.write(1, b'x' * 2**20) for _ in range(20)]"
    first, second = (
        runner.run(Trial(python(folder, code))).output for code in (flood, "print(end='short')")
    )
    runner.close()
    assert (set(first), len(first), second[:9]) == ({ord("x")}, KEPT_BYTES, b"short")


def check_a_grandchild_is_a_member_and_ends_at_close(folder):
    with (folder / "out").open("wb") as output:
        tree = JobObjects().spawn(python(folder, DETACH), output.fileno(), [], None)
    assert tree.wait(PATIENCE) == 0
    assert grandchild(folder) in tree.members()
    assert not ends(grandchild(folder), 0)
    tree.close()
    assert ends(grandchild(folder))


def check_a_grandchild_ends_at_the_time_limit(folder):
    # On a busy host the limit can come before the grandchild does.
    for wall in (1, 4, 16, PATIENCE):
        assert run(folder, python(folder, DETACH + SLEEP), wall=wall).stop == Stop.WALL
        if (folder / "pid").exists():
            break
    assert ends(grandchild(folder))


def check_a_childs_memory_counts_towards_the_ceiling(folder):
    hungry = f"held = b'x' * (200 << 20); {SLEEP}"
    code = f"import subprocess, sys; subprocess.run([sys.executable, '-c', {hungry!r}])"
    seen = run(folder, python(folder, code), memory=100 << 20)
    assert (seen.stop, seen.usage.memory > 100 << 20) == (Stop.MEMORY, True), seen
    assert run(folder, python(folder, "pass"), memory=100 << 20).exit_code == 0


def check_the_tree_ends_when_gamma_is_killed(folder):
    code = "import on_windows as w; w.run(w.Path.cwd(), w.python('.', w.DETACH + w.SLEEP))"
    path = os.pathsep.join(sys.path)
    with subprocess.Popen(
        [sys.executable, "-c", code], cwd=folder, env={**os.environ, "PYTHONPATH": path}
    ) as gamma:
        try:
            assert not ends(grandchild(folder), 0)
        finally:
            gamma.kill()
    assert ends(grandchild(folder))


def check_the_runtime_maps_its_slot(folder):
    guarded = Launch((str(folder.parent / "guarded.exe"),), str(folder), dict(os.environ))
    seen = run(folder, guarded, Activation(function=1, site=2, arm=7), census=4)
    assert (seen.exit_code, seen.activated, seen.steps) == (7, True, 100), seen
    assert seen.reach == b"\0\0\1\0"
    assert run(folder, guarded, steps=10).stop == Stop.STEPS
    assert subprocess.call(guarded.argv) == 0
    (folder / "other").write_text("not a slot")
    for slot in ("absent", "x" * 2000, str(folder / "other")):
        assert subprocess.call(guarded.argv, env={**os.environ, "GAMMA_SLOT": slot}) == 87


class Protected:
    """A runner with the interposer, and a folder of the user's in which its launches start."""

    def __init__(self, folder):
        self.user, self.program = folder / "user", str(folder.parent / "files.exe")
        for name in ("user/Folder", "user/empty", "scratch"):
            (folder / name).mkdir(parents=True)
        for name in ("user/file", "user/other", "user/Folder/inner", "scratch/own"):
            (folder / name).write_text("original")
        self.runner = new_runner(folder, folder / "scratch")

    def run(self, *argv, purpose=Purpose.MUTANT, activation=None):
        launch = Launch(argv, str(self.user), dict(os.environ))
        seen = self.runner.run(Trial(launch, Limits(wall=PATIENCE), activation, purpose=purpose))
        assert seen.stop is None, seen
        return seen.output.decode().split(), evolve(seen.usage.writes, shared=())

    def paths(self, *names):
        return tuple(str(self.user / name) for name in names)

    def state(self):
        return {p: (p.stat().st_mode, p.is_dir() or p.read_text()) for p in self.user.rglob("*")}


def check_each_change_outside_the_scratch_is_refused_and_reported(folder):
    site = Protected(folder)
    before = site.state()
    refusals = {
        "write=new": "new",
        "write=FOLDER/Inner": "Folder/inner",
        "mkdir=new": "new",
        "remove=file": "file",
        "remove-all=Folder": "Folder/inner",
        "remove-all=empty": "empty",
        "rename=file=../scratch/taken": "file",
        "rename=../scratch/own=file": "file",
        "rename=Folder=../scratch/taken": "Folder",
        "copy=../scratch/own=other": "other",
        "link=file=../scratch/alias": "file",
        "lock=file": "file",
        "child=child=write=file": "file",
    }
    for step, path in refusals.items():
        said, writes = site.run(site.program, step)
        assert (said[0], writes) == ("PermissionDenied", Writes(refused=site.paths(path))), step
    code = "import os, subprocess; subprocess.run('echo >other', shell=True); os.remove('file')"
    seen = site.run(sys.executable, "-Bc", code)
    assert seen[1] == Writes(refused=site.paths("other", "file")), seen
    assert site.state() == before


def check_calls_that_change_nothing_outside_keep_their_results(folder):
    site = Protected(folder)
    steps = {
        "read=file": "ok",
        "write=../scratch/new": "ok",
        "rename=../scratch/new=../scratch/own": "ok",
        "copy=file=../scratch/copy": "ok",
        "mkdir=Folder": "AlreadyExists",
        "remove=absent": "NotFound",
        "write=absent/new": "NotFound",
    }
    seen = site.run(site.program, *steps)
    assert seen == (list(steps.values()), Writes()), seen
    unwatched = subprocess.run(
        [site.program, "write=NUL"], capture_output=True, text=True, check=True
    )
    assert site.run(site.program, "write=NUL") == (unwatched.stdout.split(), Writes())


def check_what_the_baseline_writes_is_learnt_but_for_what_is_read_only(folder):
    site = Protected(folder)
    site.runner.rules.add_read_only(site.paths("Folder"))
    steps = ("mkdir=new", "write=new/file", "remove-all=new", "write=file", "write=Folder/inner")
    results = ["ok", "ok", "ok", "ok", "PermissionDenied"]
    wanted = Writes(site.paths("new", "new/file"), site.paths("file"), site.paths("Folder/inner"))
    for purpose in (Purpose.BASELINE, Purpose.MUTANT_BUILD):
        seen = site.run(site.program, *steps, purpose=purpose)
        assert seen == (results, wanted), seen


def check_a_program_that_does_not_load_the_library_is_reported(folder):
    site = Protected(folder)
    site.runner.rules.set_interposer(
        Path(shutil.copy(folder.parent / "files.exe", folder / "no.dll"))
    )
    assert site.run(site.program, purpose=Purpose.BASELINE)[1] == Writes(unwatched=(site.program,))


def check_a_child_with_a_cleared_environment_runs_its_mutant(folder):
    site, mutant = Protected(folder), Activation(function=1, site=2, arm=7)
    seen = site.run(site.program, f"status={folder.parent / 'guarded.exe'}", activation=mutant)
    assert seen == (["7", "ok"], Writes()), seen


def check_a_changed_tree_with_read_only_files_is_restored(folder):
    (folder / "tree/src").mkdir(parents=True)
    (source := folder / "tree/src/lib.rs").write_text("right")
    with claim(folder / "tree", folder / "cache") as cache:
        watch = TreeSnapshot.start([folder / "tree"], cache / "backup")
        for path in (source, source.with_name("litter")):
            path.write_text("changed")
            path.chmod(0o444)
        assert not watch.is_clean()
        watch.restore()
        assert (watch.is_clean(), source.read_text()) == (True, "right")
    source.chmod(0o444)
    files.remove(folder / "tree")
    assert not (folder / "tree").exists()


def check_a_folder_that_cannot_be_linked_is_named(folder):
    (folder / "checkout").mkdir()
    try:
        scratch.Scratch(folder / "checkout", folder / "cache").sync([], [])
    except CampaignError as error:
        assert "Developer Mode" in error.help  # noqa: PT017
    else:
        assert links.attempt(folder / "link", folder / "checkout", folder)


if __name__ == "__main__":
    top, results = Path(sys.argv[1]).resolve(), {}
    for name in [name for name in globals() if name.startswith("check_")]:
        (top / name).mkdir()
        try:
            globals()[name](top / name)
            results[name] = ""
        except Exception:
            results[name] = traceback.format_exc()
    (top / "results.json").write_text(json.dumps(results))
