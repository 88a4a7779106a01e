"""What differs between the C-like languages."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Dialect:
    """A language, and the kind of hardware that runs it. The defaults suit plain C on a CPU.

    A launch is a number of groups, each of `group_size` work items. Groups may run in any order, or at once.
    """

    prelude: str
    """Begins every source. It defines the types `i8` to `i64`, `u8` to `u64`, `f32` and `f64`, and these macros:

    - `INLINE` before a helper function, and `GLOBAL` before the type that a buffer pointer points to;
    - `UNROLL` before a loop of few, fixed turns, and `LANE_LOOP` before a loop that is best vectorised;
    - if `group_size` is above 1: `LOCAL` before an array that a group shares, `BARRIER()`, and `UNROLL_A_LITTLE`
      before a long loop with a short body.

    `exp`, `fabs` and the rest of C's mathematics must take `f32` and `f64` alike, and `INFINITY` and `NAN` exist.
    """
    entry: Callable[[int, int, str], str]
    """`entry(buffers, group_size, body)` gives the entry point, named `run`. The body does one work item's share.

    It expects `GLOBAL char *buffer0`, `buffer1` and so on, `Args a`, and the integers `group` and `item`.
    It never returns early.
    """
    group_size: int = 1
    """A power of two. With 1, each group works through a stretch of the space in long vector loops."""
    units: int = 1
    """How many cores or multiprocessors there are to fill."""
    atomic_bytes: int = 0
    """4 if the prelude defines `CAS32(pointer, expected, desired)`, giving the old value; 8 with `CAS64` too.

    Integers are added 32 bits at a time if need be. Any other scatter that needs more runs in one work item.
    """
    packs: bool = False
    """Whether the prelude defines vector types such as `f32x4` and `i64x2`, with members `x`, `y`, `z` and `w`."""
    vector_math: int = 0
    """If not 0, mathematical functions are called on OpenCL vectors of this many elements."""
    functions: str = ""
    """Helper functions that replace the generator's own, written as its `c/*.c` files are."""
