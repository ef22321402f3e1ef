"""Tells from a socket address of Linux whether a connection would leave loopback."""

import socket
import sys

_INTERNET, _INTERNET_6 = 2, 10
_MAPPED = bytes(10) + b"\xff\xff"
_LOOPBACK_6 = bytes(15) + b"\1"
LONGEST_ADDRESS = 28


def beyond_loopback(address: bytes) -> str:
    """The host and the port, or nothing for loopback and for other kinds of socket."""
    family, port = int.from_bytes(address[:2], sys.byteorder), int.from_bytes(address[2:4], "big")
    host = {_INTERNET: address[4:8], _INTERNET_6: address[8:24]}.get(family, b"")
    host = host.removeprefix(_MAPPED)
    # Linux takes an address of all zeros for loopback.
    if len(host) == 4 and any(host) and host[0] != 127:
        return f"{socket.inet_ntop(socket.AF_INET, host)}:{port}"
    if len(host) == 16 and any(host) and host != _LOOPBACK_6:
        return f"[{socket.inet_ntop(socket.AF_INET6, host)}]:{port}"
    return ""
