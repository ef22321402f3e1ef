"""The one call that only macOS has."""

import ctypes
import functools

_RUSAGE_INFO_V0 = 0


class _Rusage(ctypes.Structure):
    """`rusage_info_v0` of <sys/resource.h>"""

    _fields_ = (
        ("uuid", ctypes.c_uint8 * 16),
        ("times_wakeups_pageins_wired_resident", ctypes.c_uint64 * 7),
        ("phys_footprint", ctypes.c_uint64),
        ("start_and_exit", ctypes.c_uint64 * 2),
    )


def footprint(pid: int) -> int:
    """Unlike the resident size, this counts compressed pages. It is 0 once a process is gone."""
    usage = _Rusage()
    failed = _library().proc_pid_rusage(pid, _RUSAGE_INFO_V0, ctypes.byref(usage))
    return 0 if failed else int(usage.phys_footprint)


@functools.cache
def _library() -> ctypes.CDLL:
    return ctypes.CDLL("/usr/lib/libproc.dylib")
