"""The parts of kernel32 that jobs need. A call that fails raises `OSError`."""

import _winapi
import ctypes
import sys
from collections.abc import Callable
from ctypes import POINTER, Structure, c_int64, c_size_t, c_uint64
from ctypes.wintypes import BOOL, DWORD, HANDLE, LPCWSTR, LPVOID, LPWSTR, UINT, WORD
from typing import Any

assert sys.platform == "win32"


def _fields(kind: type[Any], names: str) -> list[tuple[str, type[Any]]]:
    return [(name, kind) for name in names.split()]


class BasicLimits(Structure):
    _fields_ = (
        *_fields(c_int64, "process_time job_time"),
        ("flags", DWORD),
        *_fields(c_size_t, "least_working_set most_working_set"),
        ("processes", DWORD),
        ("affinity", c_size_t),
        *_fields(DWORD, "priority scheduling"),
    )


class ExtendedLimits(Structure):
    """JOBOBJECT_EXTENDED_LIMIT_INFORMATION"""

    KIND = 9
    _fields_ = (
        ("basic", BasicLimits),
        ("io", c_uint64 * 6),
        *_fields(c_size_t, "process_memory job_memory peak_process_memory peak_job_memory"),
    )


class NotificationLimits(Structure):
    """JOBOBJECT_NOTIFICATION_LIMIT_INFORMATION"""

    KIND = 12
    _fields_ = (
        *_fields(c_uint64, "read_bytes written_bytes job_time job_memory"),
        *_fields(DWORD, "tolerance tolerance_interval flags"),
    )


class Accounting(Structure):
    """JOBOBJECT_BASIC_ACCOUNTING_INFORMATION. Times are in units of 100 ns."""

    KIND = 1
    _fields_ = (
        *_fields(c_int64, "user kernel period_user period_kernel"),
        *_fields(DWORD, "page_faults started active terminated"),
    )


class ProcessIdList(Structure):
    """JOBOBJECT_BASIC_PROCESS_ID_LIST"""

    KIND = 3
    _fields_ = (*_fields(DWORD, "assigned listed"), ("ids", c_size_t * 4096))

    def ids_in_use(self) -> list[int]:
        return list(self.ids[: self.listed])


class Port(Structure):
    """JOBOBJECT_ASSOCIATE_COMPLETION_PORT"""

    KIND = 7
    _fields_ = (("key", LPVOID), ("port", HANDLE))


class MemoryCounters(Structure):
    """PROCESS_MEMORY_COUNTERS"""

    _fields_ = (
        *_fields(DWORD, "size page_faults"),
        *_fields(c_size_t, "peak_working_set working_set"),
        ("pools", c_size_t * 4),
        *_fields(c_size_t, "committed peak_committed"),
    )


class Startup(Structure):
    """STARTUPINFOEXW"""

    _fields_ = (
        ("size", DWORD),
        *_fields(LPWSTR, "reserved desktop title"),
        ("window", DWORD * 7),
        ("flags", DWORD),
        *_fields(WORD, "show crt_size"),
        ("crt", LPVOID),
        *_fields(HANDLE, "stdin stdout stderr"),
        ("attributes", LPVOID),
    )


class Started(Structure):
    """PROCESS_INFORMATION"""

    _fields_ = (*_fields(HANDLE, "process thread"), *_fields(DWORD, "process_id thread_id"))


_KERNEL32 = ctypes.WinDLL("kernel32", use_last_error=True)


def _plain(name: str, result: Any, *parameters: Any) -> Callable[..., int]:
    function = _KERNEL32[name]
    function.restype, function.argtypes = result, parameters
    return function


def _checked(name: str, result: Any, *parameters: Any) -> Callable[..., int]:
    function = _plain(name, result, *parameters)

    def call(*arguments: object) -> int:
        if not (value := function(*arguments)):
            raise ctypes.WinError(ctypes.get_last_error())
        return value

    return call


close = _plain("CloseHandle", BOOL, HANDLE)
wait = _plain("WaitForSingleObject", DWORD, HANDLE, DWORD)
get_error_mode = _plain("GetErrorMode", UINT)
set_error_mode = _plain("SetErrorMode", UINT, UINT)

create_job = _checked("CreateJobObjectW", HANDLE, LPVOID, LPCWSTR)
set_job = _checked("SetInformationJobObject", BOOL, HANDLE, DWORD, LPVOID, DWORD)
query_job = _checked("QueryInformationJobObject", BOOL, HANDLE, DWORD, LPVOID, DWORD, LPVOID)
end_job = _checked("TerminateJobObject", BOOL, HANDLE, UINT)
is_in_job = _checked("IsProcessInJob", BOOL, HANDLE, HANDLE, POINTER(BOOL))

create_port = _checked("CreateIoCompletionPort", HANDLE, HANDLE, HANDLE, c_size_t, DWORD)
next_message = _plain("GetQueuedCompletionStatus", BOOL, HANDLE, LPVOID, LPVOID, LPVOID, DWORD)

start_attributes = _plain("InitializeProcThreadAttributeList", BOOL, LPVOID, DWORD, DWORD, LPVOID)
set_attribute = _checked(
    "UpdateProcThreadAttribute", BOOL, LPVOID, DWORD, c_size_t, LPVOID, c_size_t, LPVOID, LPVOID
)
delete_attributes = _plain("DeleteProcThreadAttributeList", None, LPVOID)

create_process = _checked(
    "CreateProcessW",
    BOOL,
    *(LPCWSTR, LPWSTR, LPVOID, LPVOID, BOOL, DWORD, LPVOID, LPCWSTR, LPVOID, LPVOID),
)
duplicate = _checked("DuplicateHandle", BOOL, HANDLE, HANDLE, HANDLE, LPVOID, DWORD, BOOL, DWORD)
resume = _checked("ResumeThread", DWORD, HANDLE)
open_process = _checked("OpenProcess", HANDLE, DWORD, BOOL, DWORD)
end_process = _plain("TerminateProcess", BOOL, HANDLE, UINT)
exit_code = _checked("GetExitCodeProcess", BOOL, HANDLE, LPVOID)
process_memory = _checked("K32GetProcessMemoryInfo", BOOL, HANDLE, LPVOID, DWORD)

LOAD_LIBRARY = ctypes.cast(_KERNEL32.LoadLibraryW, LPVOID)
allocate_in = _checked("VirtualAllocEx", LPVOID, HANDLE, LPVOID, c_size_t, DWORD, DWORD)
write_into = _checked("WriteProcessMemory", BOOL, HANDLE, LPVOID, LPVOID, c_size_t, LPVOID)
queue_call = _checked("QueueUserAPC", DWORD, LPVOID, HANDLE, LPVOID)

create_pipe = _winapi.CreateNamedPipe
await_caller = _plain("ConnectNamedPipe", BOOL, HANDLE, LPVOID)
read = _plain("ReadFile", BOOL, HANDLE, LPVOID, DWORD, LPVOID, LPVOID)
write = _plain("WriteFile", BOOL, HANDLE, LPVOID, DWORD, LPVOID, LPVOID)
