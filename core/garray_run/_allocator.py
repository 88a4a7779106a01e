"""glibc gives the memory of a large temporary back to the system, which must clear each page again for the next one.

That can be most of a NumPy program's time. glibc stops doing so for blocks as large as any that it has seen freed, up
to 32 MiB, and then keeps twice as much for reuse. See `M_MMAP_THRESHOLD` in mallopt(3).
"""

_LARGEST_KEPT = 2**25 - 2**16


def keep_freed_arrays() -> None:
    bytes(_LARGEST_KEPT)  # its pages are never touched
