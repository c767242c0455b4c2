"""Refusing work that cannot fit in memory, and keeping one batch's buffers for the next."""

import ctypes
import mmap
import os
import platform
from contextlib import suppress
from functools import cache
from pathlib import Path

from voten.errors import VotenError

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # from glibc's malloc.h
GIGABYTE = 10**9
CONTAINER_LIMITS = [Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes")]


def check_memory(needed: int, work: str, remedy: str) -> None:
    """Refuse `work`, such as "Training this model", if the process cannot have `needed` more bytes."""
    if not _can_have(needed):
        raise VotenError(
            f"{work} would take about {needed / GIGABYTE:,.1f} GB of memory, which is more than there is. {remedy}"
        )


def _can_have(needed: int) -> bool:
    if stated := os.environ.get("VOTEN_MEMORY"):
        try:
            return needed <= float(stated) * GIGABYTE
        except ValueError:
            raise VotenError(f"VOTEN_MEMORY must be a number of gigabytes, not '{stated}'.") from None
    try:
        mmap.mmap(-1, max(1, needed)).close()  # it touches no page, but meets `ulimit -v` and Windows's limit
    except (OSError, OverflowError):
        return False
    # Linux and macOS promise more than they have.
    limits = [os.sysconf("SC_PHYS_PAGES") * mmap.PAGESIZE] if os.name == "posix" else []
    for path in CONTAINER_LIMITS:
        with suppress(OSError, ValueError):  # there is none, or it reads "max"
            limits.append(int(path.read_text()))
    return all(needed <= limit for limit in limits)


@cache
def reuse_freed_memory() -> None:
    """Let glibc keep up to 256 MB of freed memory.

    By default it hands large blocks back to the system, and each batch then pays for fresh pages.
    """
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(M_MMAP_THRESHOLD, 32 << 20)  # the most that it allows
        libc.mallopt(M_TRIM_THRESHOLD, 256 << 20)
