"""Runs as root inside the guest, and prints what each kind of user got from the plugin."""

import json
import os
import signal
import subprocess
import tempfile
import time
import traceback
from pathlib import Path

from attrs import evolve

from gamma_cgroup import ControlGroups
from gamma_framework.ground.model.trial import Launch, Limits, Trial
from gamma_framework.ground.model.writes import WritePolicy
from gamma_framework.judging.process import runner

ROOT = Path("/sys/fs/cgroup")
NOBODY = 65534
CEILING = 32 << 20
HOG = "dd if=/dev/zero of=/dev/null bs=200M count=1"
SCRIPTS = {
    "modest": "dd if=/dev/zero of=/dev/null bs=20M count=1; exit 3",
    "hog": f"exec {HOG}",
    "hog child": f"{HOG}; sleep 20",
    "reader": "dd if=/disk/$(id -u) of=/dev/null bs=64k",
    "after": "true",
}


def state(cgroup):
    return {
        "children": sorted(path.name for path in cgroup.iterdir() if path.is_dir()),
        "handed down": (cgroup / "cgroup.subtree_control").read_text().split(),
    }


def shell(script):
    return Launch(("/tools/sh", "-c", script), "/", {"PATH": "/tools"})


def trials(cgroup):
    before = state(cgroup), Path("/proc/self/cgroup").read_text()
    backend = ControlGroups()
    seen = {"memory": backend.probe().memory}
    folder = Path(tempfile.mkdtemp())
    running = runner.TrialRunner(backend, folder, folder)
    for name, script in SCRIPTS.items():
        evidence = running.run(Trial(shell(script), Limits(memory=CEILING, wall=60)))
        seen[name] = {
            "ending": [evidence.exit_code, evidence.stop],
            "peak": evidence.usage.memory,
            "output": evidence.output.decode(),
        }
    seen["memory meanwhile"] = ControlGroups().probe().memory
    # Nobody samples this one, so only the kernel can stop it.
    tree = backend.spawn(shell(f"{HOG}; sleep 20"), 2, [], CEILING)
    seen["unwatched"] = [tree.wait(60), tree.close().exhausted]
    running.close()
    seen["restored"] = before == (state(cgroup), Path("/proc/self/cgroup").read_text())
    return seen


def squeezed(_):
    """The limit that ends this tree is that of a cgroup above it."""
    backend = ControlGroups()
    tree = backend.spawn(shell(f"exec {HOG}"), 2, [], 10 * CEILING)
    seen = [tree.wait(60), tree.close().exhausted]
    backend.close()
    return seen


def protected(_):
    backend, folder = ControlGroups(), tempfile.mkdtemp()
    policy = WritePolicy((f"{folder}/scratch",), known_paths=(f"{folder}/known",))
    script = f"cd {folder}; mkdir scratch; touch scratch/a known refused; ls"
    seen = {"files": backend.probe().files}
    for name, private in {"plain": (), "private": (f"{folder}/refused",)}.items():
        launch = evolve(shell(script), policy=evolve(policy, private=private))
        tree = backend.spawn(launch, 2, [], CEILING)
        tree.wait(60)
        writes = tree.close().writes
        groups = writes.created, writes.changed, writes.refused
        seen[name] = [[Path(path).name for path in paths] for paths in groups]
    backend.close()
    return {**seen, "left": sorted(os.listdir(folder))}


def probe(_):
    support = ControlGroups().probe()
    return [support.available, support.memory]


def killed(cgroup):
    backend = ControlGroups()
    backend.spawn(shell("setsid sleep 600 & sleep 600"), 2, [], CEILING)
    report("before the kill", state(cgroup))
    os.kill(os.getpid(), signal.SIGKILL)


def cgroup_for(name, owner):
    cgroup = ROOT / name
    cgroup.mkdir()
    for file in (".", "cgroup.procs", "cgroup.subtree_control", "cgroup.threads"):
        os.chown(cgroup / file, owner, owner)
    return cgroup


def report(name, what):
    print(f"\nRESULT {json.dumps([name, what])}", flush=True)


def play(name, scene, cgroup, user):
    """Forks, since an emulated interpreter is slow to import."""
    if pid := os.fork():
        os.waitpid(pid, 0)
        return
    try:
        (cgroup / "cgroup.procs").write_text("0")
        os.setgid(user)
        os.setuid(user)
        report(name, scene(cgroup))
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(0)


def main():
    (ROOT / "cgroup.subtree_control").write_text("+memory")
    play("root", trials, ROOT, 0)
    play("delegated", trials, cgroup_for("delegated", NOBODY), NOBODY)
    play("undelegated", probe, cgroup_for("undelegated", 0), NOBODY)

    play("protected", protected, cgroup_for("protected", NOBODY), NOBODY)

    small = cgroup_for("small", NOBODY)
    (small / "memory.max").write_text(str(4 * CEILING))
    play("squeezed", squeezed, small, NOBODY)

    shared = cgroup_for("shared", NOBODY)
    with subprocess.Popen(["/tools/sleep", "600"]) as stranger:
        (shared / "cgroup.procs").write_text(str(stranger.pid))
        play("shared", probe, shared, NOBODY)
        stranger.kill()

    orphaned = cgroup_for("orphaned", NOBODY)
    play("killed", killed, orphaned, NOBODY)
    deadline = time.monotonic() + 30
    while not (empty := "populated 0" in (orphaned / "cgroup.events").read_text()):
        if time.monotonic() > deadline:
            break
        time.sleep(0.05)
    report("killed", {**state(orphaned), "empty": empty})


if __name__ == "__main__":
    main()
