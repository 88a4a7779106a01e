"""On a GPU, a large scatter adds integers up in each group's local memory, and then adds those sums to its target.

A kernel does not know how large the target is. So the first places have such sums, and the rest are added directly.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from garray.backend import Geometry, Kernel, Scatter
from garray_codegen._dialect import Dialect
from garray_codegen._library import has_helper, type_name

if TYPE_CHECKING:
    from garray_codegen._writer import Writer

LOCAL_BYTES = 2**14
_WORDS = LOCAL_BYTES // 4
_GROUPS_PER_UNIT = 6


def summed_locally(kernel: Kernel, geometry: Geometry, dialect: Dialect) -> Scatter | None:
    """The first effect that can be."""
    if geometry.reduced or not has_helper("add_locally", np.dtype(np.uint32), dialect.helpers):
        return None
    for effect in kernel.effects:
        dtype, moves = kernel.operands[effect.operand].dtype, any(geometry.strides[effect.operand])
        if isinstance(effect, Scatter) and effect.op == "add" and dtype.char in "iIlLqQ" and not moves:
            return effect if geometry.rows >= 16 * _WORDS else None
    return None


def most_groups(elements: int, dialect: Dialect) -> int:
    """Enough to fill the device, while each has more to add up than it has sums."""
    return min(dialect.units * _GROUPS_PER_UNIT, elements // (2 * _WORDS))


@contextlib.contextmanager
def local_sums(out: Writer, effect: Scatter) -> Iterator[None]:
    """What goes before and after a group's work. A 64-bit sum takes two words, the low one first."""
    dtype, step = out.kernel.operands[effect.operand].dtype, out.shape.group_size
    out.line(f"LOCAL u32 sums[{_WORDS}];")
    out.line(f"for (int j = item; j < {_WORDS}; j += {step}) sums[j] = 0;")
    out.line("BARRIER();")
    yield
    out.line("BARRIER();")
    with out.block(f"for (int j = item; j < {LOCAL_BYTES // dtype.itemsize}; j += {step})"):
        total = "sums[j]" if dtype.itemsize == 4 else "sums[2 * j] | (u64)sums[2 * j + 1] << 32"
        out.line(f"const {type_name(dtype)} total = ({type_name(dtype)})({total});")
        with out.when("total"):  # so there is such a place
            out.combine_atomically("add", dtype, f"x{effect.operand} + j", "total")


def add_locally(out: Writer, effect: Scatter) -> None:
    value, jump, valid = (out.names[arg] for arg in effect.args)
    dtype = out.kernel.operands[effect.operand].dtype
    with out.when(f"{valid} && (u64){jump} >= {LOCAL_BYTES // dtype.itemsize}"):
        out.combine_atomically("add", dtype, f"x{effect.operand} + {jump}", value)
    out.lines.pop()
    with out.block(f"}} else if ({valid})"):
        if dtype.itemsize == 4:
            out.line(f"add_locally_u32(sums + (int){jump}, (u32){value});")
            return
        out.line(f"const u32 low = (u32){value}, before = add_locally_u32(sums + 2 * (int){jump}, low);")
        out.line(f"const u32 high = (u32)((u64){value} >> 32) + (before + low < low);")
        out.line(f"if (high) add_locally_u32(sums + 2 * (int){jump} + 1, high);")
