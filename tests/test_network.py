"""On Linux, a test that stays on loopback with no mutant stays there with one."""

import shutil
import socket
import struct
import subprocess
import sys
from pathlib import Path

import pytest
from crates import GAMMA
from host import need

from gamma_sandbox.addresses import beyond_loopback

HERE = Path(__file__).parent
SOURCE = """
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream, UdpSocket};
fn post(word: &str) {
    let mut stream = TcpStream::connect("192.0.2.2:7000").unwrap();
    stream.write_all(word.as_bytes()).unwrap();
    stream.read_to_end(&mut vec![]).unwrap();
}
pub fn deploy(live: bool) { if live { post("deployed"); } }
pub fn notify(live: bool) {
    if live { let _ = UdpSocket::bind("0.0.0.0:0").unwrap().send_to(b"notified", "192.0.2.2:7000"); }
}
pub fn fetch(x: u32) -> u32 { post("fetched"); if x > 5 { 1 } else { 2 } }
pub fn unchecked(x: u32) -> u32 { if x > 5 { 1 } else { 2 } }
pub fn local(x: u32) -> u32 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    if x > 5 { 1 } else { 2 }
}
#[test] fn dry_run() { deploy(false); notify(false); }
#[test] fn online() { assert_eq!(fetch(1), 2); unchecked(1); }
#[test] fn on_loopback() { assert_eq!(local(1), 2); }
"""
SCRIPT = """
import sys
from gamma_framework.api import Launch, WritePolicy
from gamma_pgroup import ProcessGroups
from gamma_framework.testing.subjects import ATTEMPT
backend = ProcessGroups()
for offline in (True, False):
    policy = WritePolicy((), offline=offline)
    argv = (sys.executable, "-ISBc", ATTEMPT, "from socket import *; far = ('192.0.2.2', 7000)", *sys.argv[1:])
    tree = backend.spawn(Launch(argv, "/", {}, policy), 1, [], None)
    tree.wait(60)
    writes = tree.close().writes
    print(*writes.connections, "refused", *writes.refused_connections, flush=True)
backend.close()
"""


@pytest.fixture
def between_hosts(tmp_path):
    """The start of a command, and the listener's log."""
    log = tmp_path / "heard"
    command = [sys.executable, HERE / "two_hosts.py", log]
    has_tools = shutil.which("unshare") and shutil.which("ip")
    works = has_tools and subprocess.run([*command, "true"], check=False).returncode == 0
    need("network-namespaces", bool(works))
    return command, log


@pytest.mark.parametrize(
    ("host", "options"),
    [((), ()), ((sys.executable, HERE / "restricted.py"), ("--no-baseline",))],
    ids=["seccomp", "the interposer, with no baseline"],
)
def test_only_a_test_that_connects_with_no_mutant_connects_with_one(
    crate, between_hosts, host, options
):
    (start, log), subject = between_hosts, crate(SOURCE)
    gamma = [*start, *host, *GAMMA]
    done = subject.command(*gamma, "run", "--no-doctests", "--mutators=cond.always_true", *options)
    assert done.returncode == 3, done.stdout + done.stderr
    run = subject.last_run()
    assert run.outcomes() == ["pending", "pending", "killed", "survived", "killed"]
    assert "kept from connecting beyond loopback" in done.stdout
    if not options:
        for item, said in (("deploy", "kept from connecting"), ("fetch", "killed")):
            edited = subject.command(*gamma, "reproduce", run.where(item)[0]["id"], "--no-doctests")
            assert said in edited.stdout, edited.stdout + edited.stderr
    assert set(log.read_text().split()) == {"fetched"}


def test_each_way_to_name_an_address_is_refused_or_reported(between_hosts):
    start, log = between_hosts
    steps = (
        "s = create_connection(far); s.send(b'connect'); s.recv(1)",
        "socket(type=SOCK_DGRAM).sendto(b'sendto', far)",
        "socket(type=SOCK_DGRAM).sendmsg([b'sendmsg'], [], 0, far)",
        "a, b = socketpair(); a.send(b'.'); a.sendmsg([b'.'])",
        "socket(type=SOCK_DGRAM).sendto(b'.', ('127.0.0.9', 7000))",
    )
    done = subprocess.run(
        [*start, sys.executable, "-c", SCRIPT, *steps], capture_output=True, text=True, check=True
    )
    assert done.stdout.splitlines() == [
        *("ok", "ENETUNREACH", "ENETUNREACH", "ENETUNREACH", "ok", "ok", "refused 192.0.2.2:7000"),
        *(*["ok"] * 6, "192.0.2.2:7000 refused"),
    ]
    assert sorted(log.read_text().split()) == ["connect", "sendmsg", "sendto"]


@pytest.mark.parametrize(
    ("host", "shown"),
    [
        ("::1", ""),
        ("::", ""),
        ("::ffff:127.0.0.1", ""),
        ("::ffff:192.0.2.2", "192.0.2.2:80"),
        ("2001:db8::1", "[2001:db8::1]:80"),
    ],
)
def test_an_address_of_version_6_is_told_from_loopback(host, shown):
    address = struct.pack("=H", 10) + b"\0P" + bytes(4) + socket.inet_pton(socket.AF_INET6, host)
    assert beyond_loopback(address + bytes(4)) == shown
