"""On a GPU, a large scatter adds integers up in each group's local memory, and then adds those sums to its target.

A kernel does not know how large the target is. So its first places have such sums, and the rest are added directly.
This module decides when; `_source.py` and `_writer.py` write the code.
"""

from __future__ import annotations

from garray.backend import Geometry, Kernel, Scatter
from garray_codegen._dialect import LOCAL_SUM_BYTES, Dialect

_WORDS = LOCAL_SUM_BYTES // 4
_GROUPS_PER_UNIT = 6


def summed_locally(kernel: Kernel, geometry: Geometry, dialect: Dialect) -> Scatter | None:
    """The first of the kernel's scatters that can be added up in local memory, if any."""
    if geometry.reduced or not dialect.scatter_bytes:
        return None
    for effect in kernel.effects:
        dtype, moves = kernel.operands[effect.operand].dtype, any(geometry.strides[effect.operand])
        if isinstance(effect, Scatter) and effect.op == "add" and dtype.char in "iIlLqQ" and not moves:
            return effect if geometry.rows >= 16 * _WORDS else None
    return None


def most_groups(elements: int, dialect: Dialect) -> int:
    """Enough to fill the device, while each has more to add up than it has sums."""
    return min(dialect.units * _GROUPS_PER_UNIT, elements // (2 * _WORDS))
