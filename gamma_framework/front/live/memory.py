"""Keeps a long-lived process from holding all the memory that it has ever needed."""

import ctypes
import gc
import sys


def release_unused_memory() -> None:
    # Collections are rare in this program, and reports and syntax trees are large.
    gc.collect()
    # glibc keeps what each thread has freed, until it is asked for it. musl has no such function.
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(ctypes.c_size_t(0))
