"""Running a `linalg.*` routine on stacks of matrices: the device's own, or NumPy's on the host."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.linalg import LinAlgError

from garray._array.array import garray
from garray._array.coercion import as_arrays, asarray
from garray._array.copies import copy_as
from garray._array.dtypes import DType, inexact, promote
from garray._array.routines import call_routine, has_routine
from garray._array.transfer import through_host
from garray._array.views import broadcast, contiguous, reshaped
from garray._functions.creation.arrays import empty
from garray._functions.creation.matrices import eye
from garray._functions.linear_algebra.products import conjugated, transposed
from garray._plan.form import Shape

_STATUS = ((1,), np.dtype(bool))

_ON_HOST: dict[str, Callable[..., Sequence[Any]]] = {
    "solve": lambda a, b: [np.linalg.solve(a, b)],
    "det": lambda a, log: np.linalg.slogdet(a) if log else [np.linalg.det(a)],
    "cholesky": lambda a: [np.linalg.cholesky(a)],
    "qr": lambda a, mode: [np.linalg.qr(a, "r")] if mode == "r" else np.linalg.qr(a, mode),
    "eigh": lambda a, vectors: np.linalg.eigh(a) if vectors else [np.linalg.eigvalsh(a)],
    "eig": lambda a, vectors: np.linalg.eig(a) if vectors else [np.linalg.eigvals(a)],
    "svd": lambda a, mode: [np.linalg.svdvals(a)] if mode == "values" else np.linalg.svd(a, mode == "full"),
}
_FAILURES = {
    "solve": "Singular matrix",
    "cholesky": "Matrix is not positive definite",
    "eigh": "Eigenvalues did not converge",
    "eig": "Eigenvalues did not converge",
    "svd": "SVD did not converge",
}


def run(name: str, inputs: Sequence[garray], outputs: Sequence[tuple[Shape, DType]], *options: Any) -> list[garray]:
    """`outputs` describes the results for one matrix. The inputs share their leading axes, and so do the results.

    If an input is empty nothing runs, and results that are not empty are left for the caller to fill.
    """
    batch, routine = inputs[0].shape[:-2], f"linalg.{name}"
    if not all(x.size for x in inputs):
        return [empty(batch + shape, dtype, device=inputs[0].device) for shape, dtype in outputs]
    count = math.prod(batch)
    stacks = [reshaped(x, (count, *x.shape[-2:])) for x in inputs]
    if has_routine(routine, stacks[0]):
        stacked = tuple(((count, *shape), dtype) for shape, dtype in outputs)
        *results, failed = call_routine(routine, [contiguous(x) for x in stacks], (*stacked, _STATUS), *options)
        if name in _FAILURES and failed.item():
            raise LinAlgError(_FAILURES[name])
    else:

        def on_host(*arrays: Any) -> tuple[Any, ...]:
            with np.errstate(all="ignore"):
                parts = _ON_HOST[name](*arrays, *options)
            return tuple(np.ascontiguousarray(part, dtype) for part, (_, dtype) in zip(parts, outputs, strict=True))

        results = through_host(routine, on_host, *stacks, options=options)
    shaped = [reshaped(x, batch + shape) for x, (shape, _) in zip(results, outputs)]
    return [x if x.ndim else copy_as(x, scalar=True) for x in shaped]


def floats(*values: Any) -> list[garray]:
    """The values as arrays of the one dtype that the routines will work in."""
    arrays = as_arrays(*values)
    if arrays[0].dtype.char in "fdFD" and all(x.dtype == arrays[0].dtype for x in arrays):
        return list(arrays)
    if any(x.dtype == np.float16 for x in arrays):
        raise TypeError("array type float16 is unsupported in linalg")
    dtype = promote(*(inexact(x.dtype) for x in arrays))
    return [asarray(x, dtype) for x in arrays]


def matrices(a: Any, square: bool = False) -> garray:
    (x,) = floats(a)
    require_matrices(x, square)
    return x


def require_matrices(a: garray, square: bool = False) -> None:
    if a.ndim < 2:
        raise LinAlgError(f"{a.ndim}-dimensional array given. Array must be at least two-dimensional")
    if square and a.shape[-1] != a.shape[-2]:
        raise LinAlgError("Last 2 dimensions of the array must be square")


def real_dtype(a: garray) -> DType:
    return np.finfo(a.dtype).dtype


def adjoint(a: garray) -> garray:
    return conjugated(transposed(a))


def identities(like: garray, n: int) -> garray:
    """A read-only view with an identity matrix for each matrix of `like`."""
    return broadcast(eye(n, dtype=like.dtype, device=like.device), (*like.shape[:-2], n, n))
