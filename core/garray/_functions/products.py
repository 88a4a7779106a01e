"""Products of vectors, matrices and tensors."""

from __future__ import annotations

import math
from typing import Any

from garray._array import routines
from garray._array.array import garray
from garray._array.coercion import as_arrays, asarray
from garray._array.dtypes import promote
from garray._array.instructions import broadcast_shapes
from garray._array.views import broadcast, reshaped

__all__ = ["matmul"]


def matmul(a: Any, b: Any, out: garray | None = None) -> garray:
    a, b = as_arrays(a, b)
    dtype = promote(a.dtype, b.dtype)
    a, b = asarray(a, dtype), asarray(b, dtype)
    if a.ndim == b.ndim == 2:
        return routines.batched_product(a, b)
    batch = broadcast_shapes(a.shape[:-2], b.shape[:-2])
    x, y = (reshaped(broadcast(v, batch + v.shape[-2:]), (math.prod(batch), *v.shape[-2:])) for v in (a, b))
    return reshaped(routines.batched_product(x, y), (*batch, a.shape[-2], b.shape[-1]))
