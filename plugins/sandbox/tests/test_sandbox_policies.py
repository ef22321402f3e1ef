"""What each part of a policy allows, over the life of a tree and from one launch to the next."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest
from host import need

from gamma_framework.api import WritePolicy, Writes
from gamma_framework.testing.rules import eventually

NOBODY = 65534


def test_a_known_path_does_not_cover_what_is_below_it(site):
    steps = ("os.utime('folder')", "write('folder/inner')", "os.rename('folder', S + '/taken')")
    assert site.attempt(site.policy(known_paths=["folder"]), *steps) == (
        ["ok", "EACCES", "EACCES"],
        Writes(changed=site.paths("folder"), refused=site.paths("folder/inner")),
    )


def test_a_known_folder_takes_new_entries_and_keeps_its_old_ones(site):
    steps = (
        "os.makedirs('new/deep'); write('new/deep/a'); os.rename('new', 'renamed')",
        "os.rename('renamed/deep/a', 'file')",
        "write('folder/new')",
        "import shutil; shutil.rmtree('renamed')",
    )
    results, writes = site.attempt(site.policy(known_folders=["."]), *steps)
    assert results == ["ok", "EACCES", "EACCES", "ok"]
    created = site.paths("new", "new/deep", "new/deep/a", "renamed")
    assert writes == Writes(created, refused=site.paths("file", "folder/new"))


def test_a_tree_that_does_not_exist_can_be_made_with_the_folders_above_it(site):
    policy = WritePolicy(site.paths("a/b/tree"))
    steps = ("os.makedirs('a/b/tree'); write('a/b/tree/file')", "os.mkdir('a/../ab')")
    wanted = Writes(site.paths("a", "a/b"), refused=site.paths("ab"))
    assert site.attempt(policy, *steps) == (["ok", "EACCES"], wanted)


def test_a_name_that_only_begins_like_a_tree_is_outside_it(site):
    results, writes = site.attempt(site.policy(), "write(S + '2')")
    assert (results, writes.refused) == (["EACCES"], (f"{site.scratch}2",))


def test_a_tree_can_be_removed_and_made_again_by_a_test_or_between_launches(site):
    step = "import shutil; shutil.rmtree(S); os.mkdir(S); write(S + '/new')"
    assert site.attempt(site.policy(), step) == (["ok"], Writes())
    shutil.rmtree(site.scratch.parent)
    site.scratch.mkdir(parents=True)
    assert site.attempt(site.policy(), step) == (["ok"], Writes())


def test_what_a_renamed_folder_held_is_not_new_when_it_is_made_again(site):
    step = "os.rename('folder', S + '/old'); os.mkdir('folder'); write('folder/inner'); write('folder/new')"
    wanted = Writes(site.paths("folder/new"), site.paths("folder", "folder/inner"))
    assert site.attempt(site.policy(enforced=False), step) == (["ok"], wanted)


def test_a_launch_inherits_neither_the_rights_nor_the_records_of_the_one_before(site):
    assert site.attempt(site.policy(known_folders=["."]), "write('new')")[0] == ["ok"]
    refused = Writes(refused=site.paths("new"))
    assert site.attempt(site.policy(), "write('new')") == (["EACCES"], refused)
    assert site.attempt(None, "write('new')") == (["ok"], Writes())
    assert site.attempt(site.policy(), "pass") == (["ok"], Writes())


def test_a_launch_with_no_policy_has_no_restriction(site):
    def restrictions(lines):
        return [line for line in lines if line.startswith(("NoNewPrivs", "Seccomp"))]

    ours = restrictions(Path("/proc/self/status").read_text().splitlines())
    assert restrictions(site.run(site.policy(), "cat", "/proc/self/status")[0]) != ours
    assert restrictions(site.run(None, "cat", "/proc/self/status")[0]) == ours


def test_many_policies_leave_the_launcher_with_few_threads_and_the_test_with_no_descriptor(site):
    for number in range(12):
        (site.user / str(number)).mkdir()
        script = f": >{number}/new; echo $PPID; ls /proc/$$/fd; :"
        lines, writes = site.run(site.policy(known_folders=[str(number)]), "sh", "-c", script)
        assert (lines[1:], writes) == (["0", "1", "2"], Writes(site.paths(f"{number}/new")))
    assert psutil.Process(int(lines[0])).num_threads() < 12


def test_trees_that_run_at_once_keep_their_own_policies_and_records(site):
    def run(number):
        mine = type(site)(site.backend, site.top / str(number))
        script = f"echo >new; echo >{site.user}/{number}"
        _, writes = mine.run(mine.policy(known_paths=["new"]), "sh", "-c", script)
        return writes == Writes(mine.paths("new"), refused=site.paths(str(number)))

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(run, range(24)))


def test_a_tree_that_is_ended_while_it_writes_is_still_reported(site):
    script = "(echo >file; while :; do echo >new; echo x >$S/busy; done) 2>/dev/null & wait"
    tree = site.start(site.policy(known_paths=["new"]), "sh", "-c", script)
    try:
        assert eventually((site.scratch / "busy").exists)
    finally:
        writes = tree.close().writes
    assert writes == Writes(site.paths("new"), refused=site.paths("file"))
    assert site.run(site.policy(), "true") == ([], Writes())


@pytest.mark.parametrize("private", [[], ["file"]])
def test_a_missing_program_is_an_error_and_the_next_launch_works(site, private):
    with pytest.raises(FileNotFoundError):
        site.run(site.policy(private=private), "./absent")
    assert site.run(site.policy(), "echo", "next") == (["next"], Writes())


def test_a_policy_with_a_relative_path_starts_nothing(site):
    with pytest.raises(OSError, match="absolute paths"):
        site.run(WritePolicy(("scratch",)), "rm", "file")
    assert (site.user / "file").exists()


def test_landlock_limits_a_call_that_the_supervisor_cannot_inspect(site):
    need("landlock", "Landlock" in site.backend.probe().files)
    deep = "for _ in range(20): os.mkdir('x' * 250); os.chdir('x' * 250)"
    subprocess.run([sys.executable, "-c", f"import os\n{deep}"], cwd=site.user, check=True)
    steps = ("for _ in range(20): os.chdir('x' * 250)", "write('new')", "os.chdir(S)", deep)
    assert site.attempt(site.policy(), *steps)[0] == ["ok", "EACCES", "ok", "ok"]


def test_gamma_inside_a_sandbox_falls_back_to_the_interposer(site):
    code = """
import json, gamma_pgroup
support = gamma_pgroup.ProcessGroups().probe()
print(json.dumps([support.interposes, support.detail]))
"""
    env = ("env", f"PYTHONPATH={os.pathsep.join(sys.path)}", f"TMPDIR={site.scratch}")
    interposes, detail = json.loads(
        site.run(site.policy(), *env, sys.executable, "-Bc", code)[0][-1]
    )
    assert interposes
    assert "the interposer protects files (another program already supervises" in detail


def test_a_user_without_privileges_gets_the_same_protection():
    need("root", sys.platform == "linux" and os.geteuid() == 0)
    with tempfile.TemporaryDirectory() as folder:
        os.chown(folder, NOBODY, NOBODY)

        def as_nobody(python, code):
            env = {"PYTHONPATH": os.pathsep.join(sys.path[1:]), "TMPDIR": folder}
            identity = {"user": NOBODY, "group": NOBODY, "extra_groups": []}
            command = ["env", python, "-Bc", code]
            options = {"cwd": folder, "capture_output": True, "text": True, "timeout": 300}
            return subprocess.run(command, env=env, **options, **identity, check=False)

        # Root's own interpreter may be in a folder that others cannot enter.
        pythons = (sys.executable, f"/usr/bin/python3.{sys.version_info.minor}")
        usable = [p for p in pythons if not as_nobody(p, "import gamma_pgroup, psutil").returncode]
        need("python-for-nobody", bool(usable))
        code = "import gamma_pgroup as g, gamma_framework.testing as t; print(t.check_containment(g.PLUGIN).files)"
        done = as_nobody(usable[0], code)
    from gamma_sandbox.backend import protection

    need("seccomp", bool(protection().files))
    assert done.stdout.strip() == protection().files, done.stderr
