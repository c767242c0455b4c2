"""Keeping one batch's buffers for the next."""

import ctypes
import platform
from functools import cache

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # from glibc's malloc.h


@cache
def reuse_freed_memory() -> None:
    """Let glibc keep up to 256 MB of freed memory.

    By default it hands large blocks back to the system, and each batch then pays for fresh pages.
    """
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(M_MMAP_THRESHOLD, 32 << 20)  # the most that it allows
        libc.mallopt(M_TRIM_THRESHOLD, 256 << 20)
