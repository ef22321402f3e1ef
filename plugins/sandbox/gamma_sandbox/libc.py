"""The C library, for the system calls that Python does not wrap."""

import ctypes
import os

LIBC = ctypes.CDLL(None, use_errno=True)
LIBC.syscall.restype = ctypes.c_long


def checked(result: int) -> int:
    """Raises `OSError` if a C function has failed."""
    if result < 0:
        number = ctypes.get_errno()
        raise OSError(number, os.strerror(number))
    return result


def syscall(*arguments: object) -> int:
    # ctypes would pass an integer as 32 bits, and leave the rest of the register undefined.
    words = [ctypes.c_long(word) if isinstance(word, int) else word for word in arguments]
    return checked(LIBC.syscall(*words))
