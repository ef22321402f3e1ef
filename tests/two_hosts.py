"""Runs a command in one new network namespace, with a listener at 192.0.2.2:7000 in another.

Usage: python two_hosts.py LOG COMMAND...
LOG gets a line for each message that the listener receives, by TCP or UDP.
"""

import os
import select
import socket
import subprocess
import sys

ADDRESS = ("192.0.2.2", 7000)


def ip(*commands):
    for command in commands:
        subprocess.run(["ip", *command.split()], check=True)


def listen(log):
    print(flush=True)
    sys.stdin.readline()
    ip(f"address add {ADDRESS[0]}/24 dev far", "link set far up")
    stream, datagrams = socket.create_server(ADDRESS), socket.socket(type=socket.SOCK_DGRAM)
    datagrams.bind(ADDRESS)
    print(flush=True)
    with open(log, "ab", buffering=0) as file:  # noqa: PTH123
        while (ready := select.select([stream, datagrams, sys.stdin], [], [])[0]) != [sys.stdin]:
            if datagrams in ready:
                file.write(datagrams.recv(99) + b"\n")
            if stream in ready:
                with stream.accept()[0] as caller:
                    file.write(caller.recv(99) + b"\n")


def run_near(log, *command):
    far = ["unshare", "-n", sys.executable, __file__, "--far", log]
    with subprocess.Popen(far, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as other:
        other.stdout.readline()
        ip(f"link add near type veth peer name far netns {other.pid}", "link set lo up")
        ip("address add 192.0.2.1/24 dev near", "link set near up")
        other.stdin.write(b"\n")
        assert other.stdout.readline()
        return subprocess.run(command, check=False).returncode


if __name__ == "__main__":
    if role := {"--near": run_near, "--far": listen}.get(sys.argv[1]):
        sys.exit(role(*sys.argv[2:]))
    os.execvp("unshare", ["unshare", "-rn", sys.executable, __file__, "--near", *sys.argv[1:]])
