"""Reads a socket address of Linux: its port or name, and whether it is beyond loopback."""

import socket
import sys

_UNIX, _INTERNET, _INTERNET_6 = 1, 2, 10
_MAPPED = bytes(10) + b"\xff\xff"
_LOOPBACK_6 = bytes(15) + b"\1"
LONGEST_ADDRESS = 110
_SERVICES_OF_LIBC = (
    b"/var/run/nscd/",
    b"/run/nscd/",
    b"/run/systemd/",
    b"/var/lib/sss/",
    b"/dev/log",
)
"""The C library connects to these by itself, to look up users and hosts, or to log."""


def beyond_loopback(address: bytes) -> str:
    """The host and the port, or nothing for loopback and for other kinds of socket."""
    family, port = _family(address), port_of(address)
    host = {_INTERNET: address[4:8], _INTERNET_6: address[8:24]}.get(family, b"")
    host = host.removeprefix(_MAPPED)
    # Linux takes an address of all zeros for loopback.
    if len(host) == 4 and any(host) and host[0] != 127:
        return f"{socket.inet_ntop(socket.AF_INET, host)}:{port}"
    if len(host) == 16 and any(host) and host != _LOOPBACK_6:
        return f"[{socket.inet_ntop(socket.AF_INET6, host)}]:{port}"
    return ""


def port_of(address: bytes) -> int | None:
    """`None` for a kind of socket that has no ports."""
    has_port = _family(address) in (_INTERNET, _INTERNET_6)
    return int.from_bytes(address[2:4], "big") if has_port else None


def abstract_name(address: bytes) -> bytes:
    """The name of a Unix socket that has no file, with `@` for each zero as `ss` shows it."""
    is_abstract = _family(address) == _UNIX and address[2:3] == b"\0"
    return address[2:].replace(b"\0", b"@") if is_abstract else b""


def socket_path(address: bytes) -> bytes:
    """The path of a Unix socket, unless it is one that any program may connect to unasked."""
    path = address[2:].partition(b"\0")[0] if _family(address) == _UNIX else b""
    return b"" if path.startswith(_SERVICES_OF_LIBC) else path


def _family(address: bytes) -> int:
    return int.from_bytes(address[:2], sys.byteorder)
