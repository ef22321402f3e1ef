"""What only the interposer has to do: reach every child, and know which programs it cannot."""

import os
import struct
import subprocess
import sys

import pytest
from attrs import evolve
from host import need

from gamma_framework.api import Writes
from gamma_macos import MacContainment
from gamma_sandbox.programs import can_load

BACKENDS = ["interposer", "macos"]
TOUCH = "['sh', '-c', 'exec 2>&-; echo >file']"


@pytest.mark.parametrize(
    "step",
    [
        f"subprocess.run({TOUCH}, env={{}})",
        f"subprocess.run(['env', '-i', *{TOUCH}])",
        f"subprocess.run({TOUCH}, env={{'LD_PRELOAD': 'libm.so.6'}})",
        f"os.waitpid(os.posix_spawnp('sh', {TOUCH}, {{}}), 0)",
        "os.system('exec 2>&-; echo >file')",
        f"os.environ.clear(); subprocess.run({TOUCH}, start_new_session=True)",
    ],
)
def test_a_child_is_watched_whatever_its_environment(site, step):
    assert site.attempt(site.policy(), step) == (["ok"], Writes(refused=site.paths("file")))
    assert (site.user / "file").read_text() == "original"


def test_a_child_keeps_the_libraries_that_it_was_to_preload(site):
    script = "env -i LD_PRELOAD=libm.so.6 sh -c 'echo $LD_PRELOAD'"
    assert site.run(site.policy(), "sh", "-c", script)[0] == [f"libm.so.6:{site.library}"]


@pytest.mark.parametrize(
    ("call", "failure"),
    [
        ("fopen(b'file', b'r+')", 0),
        ("creat(b'file', 0)", -1),
        ("remove(b'empty')", -1),
        ("mkstemp(ctypes.create_string_buffer(b'newXXXXXX'))", -1),
        ("mkdtemp(ctypes.create_string_buffer(b'newXXXXXX'))", 0),
    ],
)
def test_a_function_that_opens_files_inside_the_c_library_is_refused(site, call, failure):
    before = site.state()
    step = f"assert (libc.{call}, ctypes.get_errno()) == ({failure}, errno.EACCES)"
    results, writes = site.attempt(site.policy(), step)
    assert (results, len(writes.refused), site.state()) == (["ok"], 1, before)


def test_a_file_with_a_unique_name_is_reported_under_that_name(site):
    step = "libc.mkstemps(ctypes.create_string_buffer(b'empty/aXXXXXX.c'), 2)"
    writes = site.attempt(site.policy(known_folders=["empty"]), step, step)[1]
    assert sorted(writes.created) == sorted(map(str, (site.user / "empty").glob("a??????.c")))
    assert len(writes.created) == 2


def test_a_static_program_runs_only_with_no_mutant_or_with_consent(site):
    program = str(site.scratch / "static")
    code = b'#include <stdio.h>\nint main() { return !fopen("empty/made", "w"); }'
    built = subprocess.run(["cc", "-xc", "-", "-static", "-o", program], input=code, check=False)
    need("static-libc", built.returncode == 0)
    policy, step = site.policy(known_folders=["empty"]), f"subprocess.run({program!r}, check=True)"
    with pytest.raises(PermissionError):
        site.run(policy, program)
    wanted = Writes(refused=(program,), unwatched=(program,))
    assert site.attempt(policy, step) == (["EACCES"], wanted)
    assert not (site.user / "empty/made").exists()
    for allowing in (evolve(policy, enforced=False), evolve(policy, allows_unwatched=True)):
        assert site.attempt(allowing, step) == (["ok"], Writes(unwatched=(program,)))
        assert site.run(allowing, program) == ([], Writes(unwatched=(program,)))


def test_a_program_with_the_environment_of_an_ended_launch_is_left_alone(site):
    lines, _ = site.run(site.policy(), "env")
    env = dict(line.split("=", 1) for line in lines)
    assert "GAMMA_CHECKER" in env
    subprocess.run(["sh", "-c", "echo >new"], cwd=site.user, env=env, check=True)


def test_landlock_limits_a_call_that_passes_no_function(site):
    if isinstance(site.backend, MacContainment):
        pytest.skip("macOS has no Landlock")
    need("landlock", "Landlock" in site.backend.probe().files)
    step = "call(437, -100, b'file', struct.pack('QQQ', os.O_WRONLY, 0, 0), 24)"
    assert site.attempt(site.policy(), step) == (["EACCES"], Writes())


def thin(machine, variant=0):
    return struct.pack("<III", 0xFEEDFACF, machine, variant)


def universal(*slices):
    table = b"".join(struct.pack(">II12x", *each) for each in slices)
    return struct.pack(">II", 0xCAFEBABE, len(slices)) + table


def test_the_header_of_a_program_for_macos_tells_whether_it_can_load_the_library(tmp_path):
    arm, intel = 0x0100000C, 0x01000007
    programs = {
        thin(arm): True,
        thin(intel, 3): False,
        thin(arm, 0x80000002): False,
        universal((intel, 3), (arm, 0)): True,
        universal((intel, 3), (arm, 0x80000002)): False,
        b"#! " + os.fsencode(tmp_path / "0") + b" -e\n": True,
        b"#!" + os.fsencode(tmp_path / "1") + b"\n": False,
        b"#!" + os.fsencode(sys.executable) + b"\n": False,
    }
    (library := tmp_path / "library").write_bytes(thin(arm))
    for number, (content, wanted) in enumerate(programs.items()):
        (tmp_path / str(number)).write_bytes(content)
        assert can_load(str(tmp_path / str(number)), str(library)) == wanted, number
