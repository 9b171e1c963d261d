"""Hand freed memory back to the system."""

import ctypes
import platform

GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def return_free_memory() -> None:
    """Linux's allocator keeps what dropped tensors held: half a gigabyte, for a small network."""
    if GLIBC:
        GLIBC.malloc_trim(0)
