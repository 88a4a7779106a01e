"""glibc gives the memory of a large temporary back to the system, which must clear each page again for the next one.

That can be most of a NumPy program's time. glibc stops doing so for blocks as large as any that it has seen freed, up
to 32 MiB, and then keeps twice as much for reuse. See `M_MMAP_THRESHOLD` in mallopt(3).
"""

import functools

_LARGEST_KEPT = 2**25 - 2**16


@functools.cache
def keep_freed_arrays() -> None:
    """Once is enough. A second block would come from the heap, and would have to be cleared."""
    bytes(_LARGEST_KEPT)  # its pages are never touched
