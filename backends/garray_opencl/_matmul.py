"""Matrix products by CLBlast."""

from __future__ import annotations

from collections.abc import Sequence
from importlib.util import find_spec
from typing import Any

from pyopencl.array import Array

from garray.backend import Buffer, Tensor
from garray_codegen import Calls, Offset

_CLBLAST_REACH = 2**30
"""Half of what its 32-bit indices reach. The other half is for an offset."""
_DEEP = 2048
"""CLBlast shares out only the result, so from this inner size a small result would leave most of the device idle."""


def suits_clblast(out: Tensor, a: Tensor, b: Tensor) -> bool:
    """Whether it is installed, and this is one product that is not too deep and that its indices can span."""
    if a.shape[2] >= max(_DEEP, 4 * max(out.shape[1:])):
        return False
    spans = (max(x.shape[1] * x.strides[1], x.shape[2] * x.strides[2]) for x in (out, a, b))
    return out.shape[0] == 1 and max(spans) < _CLBLAST_REACH and find_spec("pyclblast") is not None


def add_clblast(calls: Calls, queue: Any, out: Tensor, a: Tensor, b: Tensor) -> None:
    import pyclblast

    (a_flipped, a_leading), (b_flipped, b_leading), dtype = _as_row_major(a), _as_row_major(b), out.dtype

    def multiply(leases: Sequence[Buffer], numbers: Sequence[int]) -> None:
        m, n, k, a_leading, b_leading, *offsets = numbers
        memories = [lease.memory for lease in leases]
        for place, offset in enumerate(offsets):
            if offset >= _CLBLAST_REACH:  # a sub-buffer takes up most of it
                skipped = offset - offset % _CLBLAST_REACH
                memories[place], offsets[place] = memories[place][skipped * dtype.itemsize :], offset - skipped
        # pyclblast takes only the buffer and the dtype from an array, but insists on two axes.
        product, left, right = (Array(queue, (1, 1), dtype, data=memory) for memory in memories)
        pyclblast.gemm(
            *(queue, m, n, k, left, right, product, a_leading, b_leading, n),
            a_transp=a_flipped,
            b_transp=b_flipped,
            **dict(zip(("c_offset", "a_offset", "b_offset"), offsets)),
        )

    calls.library(multiply, range(3), (*out.shape[1:], a.shape[2], a_leading, b_leading, *map(Offset, range(3))))


def _as_row_major(matrix: Tensor) -> tuple[bool, int]:
    """Whether it is transposed, and its leading dimension."""
    _, rows, columns = matrix.strides
    return (False, rows) if columns == 1 and rows >= matrix.shape[2] else (True, columns)
