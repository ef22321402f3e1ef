"""Each way to change a file is refused, or reported, under the right path."""

import os
import platform
import re
from pathlib import Path

import pytest
from attrs import evolve
from host import need

from gamma_framework.api import Writes

BACKENDS = ["cgroup", "pgroup", "interposer"]
TRUNCATE = "struct.pack('QQQ', os.O_WRONLY | os.O_TRUNC, 0, {})"
# A statement, what it creates, and what it changes.
CHANGES = [
    ("write('new')", ["new"], []),
    ("write('file')", [], ["file"]),
    ("open('file', 'r+')", [], ["file"]),
    ("os.open('file', os.O_RDONLY | os.O_TRUNC)", [], ["file"]),
    ("os.open('new', os.O_RDONLY | os.O_CREAT)", ["new"], []),
    ("os.open('inner', os.O_WRONLY, dir_fd=at('folder'))", [], ["folder/inner"]),
    ("os.open('folder', os.O_TMPFILE | os.O_WRONLY)", ["folder/(unnamed file)"], []),
    (f"call(437, -100, b'file', {TRUNCATE.format(0)}, 24)", [], ["file"]),
    (f"call(437, at('folder'), b'/../inner', {TRUNCATE.format(16)}, 24)", [], ["folder/inner"]),
    ("write('link')", [], ["file"]),
    ("write(S + '/out/file')", [], ["file"]),
    ("write(S + '/out/../user/folder/./../file')", [], ["file"]),
    ("os.symlink('out/new', S + '/dangling'); write(S + '/dangling')", ["new"], []),
    ("write(f'/dev/fd/{at(\"file\")}')", [], ["file"]),
    ("write('/proc/self/cwd/file')", [], ["file"]),
    ("os.chdir('folder'); write('inner')", [], ["folder/inner"]),
    ("write('\\udcff\\n')", ["\udcff\n"], []),
    ("os.truncate('link', 0)", [], ["file"]),
    ("os.mkdir('new/')", ["new"], []),
    ("os.mkdir('new', dir_fd=at('folder'))", ["folder/new"], []),
    ("os.mkfifo('new')", ["new"], []),
    ("os.symlink(S, 'new')", ["new"], []),
    ("os.symlink(S, 'new', dir_fd=at('folder'))", ["folder/new"], []),
    ("socket.socket(socket.AF_UNIX).bind('new')", ["new"], []),
    ("os.remove('link')", [], ["link"]),
    ("os.remove('inner', dir_fd=at('folder'))", [], ["folder/inner"]),
    ("os.rmdir('empty')", [], ["empty"]),
    ("os.rmdir('empty', dir_fd=at('.'))", [], ["empty"]),
    ("os.rename('file', S + '/taken')", [], ["file"]),
    ("os.rename(S + '/own', 'file')", [], ["file"]),
    ("os.rename('own', 'new', src_dir_fd=at(S), dst_dir_fd=at('folder'))", ["folder/new"], []),
    ("os.rename('folder', S + '/taken')", [], ["folder", "folder/inner"]),
    ("os.rename('file', 'file')", [], ["file"]),
    ("os.link('file', S + '/alias')", [], ["file"]),
    ("os.link('link', 'alias', dst_dir_fd=at(S), follow_symlinks=True)", [], ["file"]),
    ("os.link(S + '/own', 'new')", ["new"], []),
    ("os.chmod('link', 0o600)", [], ["file"]),
    ("os.chmod('inner', 0o600, dir_fd=at('folder'))", [], ["folder/inner"]),
    ("os.fchmod(at('file'), 0o600)", [], ["file"]),
    ("os.chown('link', -1, os.getegid())", [], ["file"]),
    ("os.lchown('link', -1, os.getegid())", [], ["link"]),
    ("os.fchown(at('file'), -1, os.getegid())", [], ["file"]),
    ("os.utime('link', (1, 1), follow_symlinks=False)", [], ["link"]),
    ("os.utime(at('file'), (1, 1))", [], ["file"]),
]
# Whether these succeed depends on the file system.
ATTRIBUTES = [
    "os.setxattr('link', 'user.a', b'b')",
    "os.setxattr(at('file'), 'user.a', b'b')",
    "os.removexattr('file', 'user.a')",
    "import fcntl; fcntl.ioctl(at('file'), 0x40086602, bytes(8))",
]
FAILURES = {
    "os.mkdir('folder')": "EEXIST",
    "os.mkdir('/')": "EEXIST",
    "os.mkdir('absent/new')": "ENOENT",
    "os.mkdir('file/new')": "ENOTDIR",
    "os.mkdir('')": "ENOENT",
    "os.mkdir('x' * 300)": "ENAMETOOLONG",
    "os.mkdir('new', dir_fd=999)": "EBADF",
    "open('file', 'x')": "EEXIST",
    "open('absent', 'r+')": "ENOENT",
    "write('folder')": "EISDIR",
    "os.open('link', os.O_WRONLY | os.O_NOFOLLOW)": "ELOOP",
    "os.symlink('loop', S + '/loop'); write(S + '/loop')": "ELOOP",
    "os.remove('absent')": "ENOENT",
    "os.remove('folder')": "EISDIR",
    "os.rmdir('file')": "ENOTDIR",
    "os.rmdir('folder')": "ENOTEMPTY",
    "os.rename('absent', 'file')": "ENOENT",
    "os.rename('empty', 'folder')": "ENOTEMPTY",
    "os.link('file', 'other')": "EEXIST",
    "os.chmod('absent', 0)": "ENOENT",
    "os.chmod('', 0)": "ENOENT",
    "socket.socket(socket.AF_UNIX).bind('file')": "EADDRINUSE",
    "call(437, -100, 1, struct.pack('QQQ', 1, 0, 0), 24)": "EFAULT",
}
HARMLESS = [
    "os.open('file', os.O_RDONLY | os.O_CREAT)",
    "call(437, -100, b'file', bytes(24), 24)",
    "write('/dev/null')",
    "open('/dev/stdout', 'a'); open('/dev/stderr', 'a')",
    "write(f'/dev/fd/{os.pipe()[1]}')",
    "os.fchmod(os.pipe()[0], 0o600)",
    "write(f'/proc/self/fd/{os.memfd_create(\"a\")}')",
    "write('/proc/self/comm'); write('/proc/thread-self/comm')",
    "name = os.ttyname(os.openpty()[1]); os.chmod(name, 0o600); os.open(name, os.O_RDWR | os.O_NOCTTY)",
    "socket.socket(socket.AF_UNIX).bind(f'\\0gamma-test-{os.getpid()}')",
    "socket.socket().bind(('127.0.0.1', 0))",
    "os.remove(S + '/out')",
    "os.makedirs(S + '/a/b'); os.rename(S + '/a/b', S + '/b'); os.link(S + '/own', S + '/b/own')",
    "os.link(f'/proc/self/fd/{os.open(S, os.O_TMPFILE | os.O_RDWR)}', 'named', dst_dir_fd=at(S))",
]


def needs_seccomp(site, step):
    """The interposer sees only the functions of the C library, and of those not `ioctl`."""
    return site.library and step.startswith(("call(", "import fcntl"))


@pytest.mark.parametrize(("step", "created", "changed"), CHANGES, ids=[row[0] for row in CHANGES])
def test_a_change_is_refused_then_reported_then_allowed_as_known(site, step, created, changed):
    if needs_seccomp(site, step):
        pytest.skip("only seccomp sees this call")
    before = site.state()
    refused = Writes(refused=site.paths(*created, *changed)[:1])
    assert site.attempt(site.policy(), step) == (["EACCES"], refused)
    assert site.state() == before

    (site.scratch / "dangling").unlink(missing_ok=True)
    wanted = ["ok"], Writes(site.paths(*created), site.paths(*changed))
    assert site.attempt(site.policy(enforced=False), step) == wanted

    again = type(site)(site.backend, site.top / "again")
    wanted = ["ok"], Writes(again.paths(*created), again.paths(*changed))
    assert again.attempt(again.policy(known_paths=created + changed), step) == wanted


@pytest.mark.parametrize("step", ATTRIBUTES)
def test_a_change_of_attributes_is_refused(site, step):
    if needs_seccomp(site, step):
        pytest.skip("only seccomp sees this call")
    assert site.attempt(site.policy(), step) == (["EACCES"], Writes(refused=site.paths("file")))


@pytest.mark.parametrize("enforced", [True, False])
def test_a_call_that_would_fail_anyway_keeps_its_error_and_is_not_reported(site, enforced):
    results, writes = site.attempt(site.policy(enforced), *FAILURES)
    assert (dict(zip(FAILURES, results, strict=True)), writes) == (FAILURES, Writes())


def test_the_expected_errors_are_those_of_a_launch_with_no_policy(site):
    assert site.attempt(None, *FAILURES)[0] == list(FAILURES.values())


def test_a_write_that_the_user_has_no_right_to_is_not_a_refusal(site):
    need("non-root", os.geteuid() != 0)
    (site.user / "file").chmod(0o444)
    (site.user / "empty").chmod(0o555)
    steps = ("write('file')", "write('empty/new')")
    assert site.attempt(site.policy(), *steps) == (["EACCES", "EACCES"], Writes())


@pytest.mark.parametrize("enforced", [True, False])
def test_devices_pipes_and_the_scratch_work_and_are_not_reported(site, enforced):
    results, writes = site.attempt(site.policy(enforced), *HARMLESS)
    assert dict(zip(HARMLESS, results, strict=True)) == dict.fromkeys(HARMLESS, "ok")
    assert writes == Writes()


@pytest.mark.parametrize("enforced", [True, False])
def test_what_is_read_only_cannot_change_even_through_a_link(site, enforced):
    policy = site.policy(enforced, read_only=["folder"], known_trees=["."])
    steps = ("write(S + '/out/folder/inner')", "os.rename('folder', 'moved')", "write('file')")
    wanted = Writes(changed=site.paths("file"), refused=site.paths("folder/inner", "folder"))
    assert site.attempt(policy, *steps) == (["EACCES", "EACCES", "ok"], wanted)


def test_shared_memory_can_be_made_and_is_reported(site):
    need("/dev/shm", os.access("/dev/shm", os.W_OK))
    name = f"gamma-test-{os.urandom(8).hex()}"
    steps = (
        f"import _posixshmem as shm; shm.shm_open('/{name}', os.O_CREAT | os.O_RDWR, 0o600)",
        f"shm.shm_unlink('/{name}')",
    )
    created = (os.path.realpath(f"/dev/shm/{name}"),)
    assert site.attempt(site.policy(), *steps) == (["ok", "ok"], Writes(created))
    assert site.attempt(site.policy(), "import multiprocessing as m; m.Semaphore()")[0] == ["ok"]


def test_io_uring_seems_to_be_missing(site):
    if site.library:
        pytest.skip("only seccomp sees this call")
    step = "call(425, 1, ctypes.create_string_buffer(120))"
    assert site.attempt(site.policy(), step) == (["ENOSYS"], Writes())


@pytest.mark.parametrize(
    ("column", "header"), [(0, "x86_64-linux-gnu/asm/unistd_64.h"), (1, "asm-generic/unistd.h")]
)
def test_the_numbers_are_those_in_the_headers_of_linux(column, header):
    header = Path("/usr/include", header)
    need("linux-headers", platform.system() == "Linux" and header.exists())
    from gamma_sandbox.calls import TABLE

    defined = dict(re.findall(r"#define __NR(?:3264)?_(\w+)\s+(\d+)", header.read_text()))
    # From 424 on, every machine has the same numbers, and older headers lack some.
    ours = {name: row[column] for name, row in TABLE.items() if row[0] < 424 or name in defined}
    assert ours == {name: int(defined[name]) if name in defined else None for name in ours}


def test_no_path_leads_out_of_the_temporary_folder_unchecked(site):
    (site.scratch / "to_file").symlink_to(site.user / "file")
    (site.scratch / "to_nothing").symlink_to(site.user / "new")
    before = site.state()
    results, writes = site.attempt(
        evolve(site.policy(), temporary=str(site.scratch)),
        "open(S + '/new', 'w'); os.mkdir(S + '/folder'); os.unlink('new', dir_fd=at(S))",
        "open(S + '/to_file', 'w')",
        "open(S + '/to_nothing', 'w')",
        "os.mkdir(S + '/out/new')",
        "os.unlink('out/other', dir_fd=at(S))",
        "os.unlink(S + '/../../home/user/other')",
    )
    assert results == ["ok", *["EACCES"] * 5]
    assert (set(writes.refused), site.state()) == ({*site.paths("file", "new", "other")}, before)
