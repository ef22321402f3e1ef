"""Runs a command on a host that denies user namespaces and, unless told not to, seccomp filters.

Usage: restricted.py [--keep-seccomp] COMMAND...
"""

import ctypes
import errno
import os
import struct
import sys

UNSHARE_AND_SECCOMP = {"x86_64": (272, 317), "aarch64": (97, 277)}


def deny(numbers):
    code = [(0x20, 0, 0, 0)]
    for number in numbers:
        code += [(0x15, 0, 1, number), (0x06, 0, 0, 0x50000 | errno.EPERM)]
    code.append((0x06, 0, 0, 0x7FFF0000))
    held = ctypes.create_string_buffer(b"".join(struct.pack("=HBBI", *each) for each in code))
    header = struct.pack("HP", len(code), ctypes.addressof(held))
    prctl, word = ctypes.CDLL(None).prctl, ctypes.c_ulong
    assert prctl(38, word(1), word(0), word(0), word(0)) == prctl(22, word(2), header) == 0


if __name__ == "__main__":
    keeps = sys.argv[1] == "--keep-seccomp"
    deny(UNSHARE_AND_SECCOMP[os.uname().machine][: 1 if keeps else 2])
    os.execvp(sys.argv[1 + keeps], sys.argv[1 + keeps :])
