"""What differs between the C-like languages."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from garray.backend import DTYPES, SCALAR_OPS
from garray_codegen._expressions import MATH
from garray_codegen._library import has_helper

ORDERED_ON_A_GPU = 32
"""Up to so many floats are multiplied by one work item, in order. A CPU multiplies any number so."""
LOCAL_SUM_BYTES = 2**14
"""How much of a scatter's target a group adds up in local memory."""


@dataclass(frozen=True, kw_only=True)
class Dialect:
    """A language, and the kind of hardware that runs it. The defaults suit plain C on a CPU.

    A launch is a number of groups, each of `group_size` work items. Groups may run in any order, or at once.
    """

    prelude: str
    """Begins every source. It defines the types `i8` to `i64`, `u8` to `u64`, `f32` and `f64`, and these macros:

    - `INLINE` before a helper function;
    - `GLOBAL` before the type that a buffer's pointer points to, and `PRIVATE` before the type that a pointer to a
      work item's own variable points to;
    - `UNROLL` before a loop of few, fixed turns, and `LANE_LOOP` before a loop that is best vectorised.

    If `group_size` is above 1, it defines these too:

    - `LOCAL` before an array that a group shares, `BARRIER()`, and `INCREMENT_LOCAL(pointer)`, which atomically adds 1
      to a `u32` in such an array;
    - `UNROLL_A_LITTLE` before a long loop with a short body, and `NO_UNROLL` before one that is best left alone.

    `INFINITY` and `NAN` exist, and the functions that `docs/writing-a-backend.md` lists take `f32` and `f64` alike.
    """
    entry: Callable[[int, int, str], str]
    """`entry(buffers, group_size, body)` gives the entry point, named `run`. The body does one work item's share.

    It expects `GLOBAL char *buffer0`, `buffer1` and so on, `Args a`, and the integers `group` and `item`.
    It returns early only at a `CHECKPOINT`. If the macro `WORK` is defined, `a.WORK` is a rough count of the launch's
    instructions.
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
    warp: int = 0
    """If not 0, the prelude has `SHUFFLE(value, item)`: that value, of any type, in work item `item % warp` of the
    caller's warp. A warp is so many neighbouring items, and all of them make the call."""
    vector_math: int = 0
    """If not 0, ready-made helpers call mathematical functions on OpenCL vectors of this many elements."""
    checkpoints: bool = False
    """Whether a CPU's prelude defines the statement `CHECKPOINT`, which returns if the launch is to be abandoned."""
    functions: str = ""
    """Helper functions that add to or replace the generator's own, written as its `c/*.c` files are.

    If `group_size` is 1, an op that has one such as `exp_lanes_T(T* out, const T* x, int lanes)` is done by it, an
    array at a time. The arrays, one for each argument, do not overlap and have room for a multiple of 16 elements.
    """

    @cached_property
    def helpers(self) -> str:
        """`functions`, after those that `vector_math` stands for."""
        return "".join(_on_vectors(op, self.vector_math) for op in _ON_VECTORS if self.vector_math) + self.functions

    @property
    def ordered_products(self) -> int:
        """The value for `DeviceInfo.ordered_products`."""
        return 2**62 if self.group_size == 1 else ORDERED_ON_A_GPU

    @property
    def serial_scatters(self) -> frozenset[tuple[str, np.dtype[Any]]]:
        """The value for `DeviceInfo.serial_scatters`. It is empty for a CPU, where one thread beats a sort."""
        ops = ("add", "multiply", "minimum", "maximum") if self.group_size > 1 else ()
        return frozenset((op, dtype) for op in ops for dtype in DTYPES if not has_atomic(op, dtype, self))

    @property
    def scatter_bytes(self) -> int:
        """The value for `DeviceInfo.scatter_bytes`."""
        return LOCAL_SUM_BYTES if has_helper("add_locally", np.dtype(np.uint32), self.helpers) else 0


def has_atomic(op: str, dtype: np.dtype[Any], dialect: Dialect) -> bool:
    if dtype.kind == "c":  # the parts of a sum are independent
        return op == "add" and dtype.itemsize // 2 <= dialect.atomic_bytes
    in_halves = op == "add" and dtype.kind in "iu"
    return (4 if in_halves else max(4, dtype.itemsize)) <= dialect.atomic_bytes


_ON_VECTORS = [op for op in MATH if op not in ("sin", "cos", "tan", "power", "fmod")]
"""In the five that are left out, some drivers let a huge angle, a zero or a NaN spoil its neighbours in the vector."""


def _on_vectors(op: str, n: int) -> str:
    inputs = "xy"[: SCALAR_OPS[op].arity]
    parameters, vectors = (
        ", ".join(form.format(x) for x in inputs) for form in ("const T* {}", f"vload{n}(0, {{}} + l)")
    )
    return (
        f"//: {op}_lanes f\nINLINE void {op}_lanes_T(T* out, {parameters}, int lanes) {{\n"
        f"  for (int l = 0; l < lanes; l += {n}) vstore{n}({MATH[op]}({vectors}), 0, out + l);\n}}\n"
    )
