"""The names of what a tree uses that another tree could use at the same time."""

import os
import socket

import pytest
from attrs import evolve

BACKENDS = ("pgroup", "interposer")
UNIX = "socket.socket(socket.AF_UNIX)"


def shared(site, *steps, enforced=True):
    """The names, with the scratch folder as `S`. `T` is the tree's own temporary folder."""
    temporary = site.top / "temporary"
    temporary.mkdir(exist_ok=True)
    trees = (str(site.scratch), str(temporary))
    policy = evolve(site.policy(enforced), trees=trees, temporary=str(temporary))
    results, writes = site.attempt(policy, f"T = {str(temporary)!r}; os.chdir(S)", *steps)
    assert writes.measures_shared
    return results[1:], [name.replace(str(site.scratch), "S") for name in writes.shared]


def test_a_tree_that_keeps_to_itself_shares_nothing(site):
    steps = (
        "open('own').read(); write(os.devnull); open('/dev/stdout', 'a')",
        "write(T + '/file'); os.system(f'mkdir -p {T}/a/b'); os.open('.', os.O_TMPFILE | os.O_RDWR)",
        "own = socket.create_server(('127.0.0.1', 0)); socket.create_connection(own.getsockname())",
        f"own = {UNIX}; own.bind(T + '/s'); own.listen(); {UNIX}.connect(T + '/s')",
    )
    assert shared(site, *steps) == (["ok"] * 4, [])


@pytest.mark.parametrize("enforced", [True, False])
def test_each_file_is_named_once_even_if_the_call_fails(site, enforced):
    for name in ("folder", "locked"):
        (site.scratch / name).mkdir()
    steps = (
        "write('new'); write('new'); os.rename('new', 'renamed')",
        "os.mkdir('folder')",
        "open('own', 'x')",
        "os.makedirs('made/below'); write('made/below/file')",
        "import fcntl; fcntl.flock(at('locked'), fcntl.LOCK_EX)",
        "os.remove('out/absent')",
    )
    results, names = shared(site, *steps, enforced=enforced)
    assert results == ["ok", "EEXIST", "EEXIST", "ok", "ok", "ENOENT"]
    inside = [f"S/{name}" for name in ("new", "renamed", "folder", "own", "made", "locked")]
    assert names == [*inside, *site.paths("absent")]


def test_the_lock_of_cargo_is_named_however_many_names_came_first(site):
    steps = (
        "os.mkdir('target')",
        "for n in range(40): write(str(n))",
        "write('target/.cargo-lock')",
    )
    _, names = shared(site, *steps)
    assert names == ["S/target", *(f"S/{n}" for n in range(31)), "S/target/.cargo-lock"]


def test_fixed_ports_and_unix_sockets_are_named(site):
    with (
        socket.create_server(("127.0.0.1", 0)) as first,
        socket.create_server(("127.0.0.1", 0)) as second,
        socket.socket(socket.AF_UNIX) as third,
    ):
        third.bind(abstract := f"\0gamma-{os.getpid()}")
        third.listen()
        steps = (
            f"socket.socket().bind({first.getsockname()})",
            f"socket.socket().connect({second.getsockname()})",
            f"{UNIX}.connect({abstract!r})",
            f"{UNIX}.bind({abstract + '-own'!r})",
            f"{UNIX}.bind('bound')",
            f"{UNIX}.connect('absent')",
        )
        results, names = shared(site, *steps)
        ports = [f"port {server.getsockname()[1]}" for server in (first, second)]
    assert results == ["EADDRINUSE", "ok", "ok", "ok", "ok", "ENOENT"]
    assert names == [*ports, f"@{abstract[1:]}", f"@{abstract[1:]}-own", "S/bound", "S/absent"]
