"""Keeps a long-lived process from holding all the memory that it has ever needed."""

import ctypes
import gc
import sys


def release_unused_memory() -> None:
    # Gamma seldom collects garbage otherwise, and old reports and syntax trees are large.
    gc.collect()
    # glibc keeps freed memory until `malloc_trim` returns it to the system. musl lacks that call.
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(ctypes.c_size_t(0))
