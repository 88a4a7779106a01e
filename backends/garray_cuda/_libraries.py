"""The `linalg.*` routines, by CuPy's calls to cuSOLVER.

Each is called as `routine(*outputs, *inputs, *options)`, with CuPy arrays that view garray's buffers.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import cupy
import cupyx
import numpy as np

Array = Any


def _reporting(compute: Callable[..., Sequence[Array]], on_failure: str = "raise") -> Callable[..., None]:
    """A routine from a function of its inputs and options. The one bool operand, `failed`, ends the outputs."""

    def routine(*arguments: Any) -> None:
        place = next(place for place, array in enumerate(arguments) if array.dtype.kind == "b")
        # Given a stack of one, CuPy would choose the solvers that suit many small matrices.
        inputs = [x[0] if isinstance(x, cupy.ndarray) and len(x) == 1 else x for x in arguments[place + 1 :]]
        try:
            with cupyx.errstate(linalg=on_failure):  # by default CuPy does not look at the solver's status
                results = compute(*inputs)
        except np.linalg.LinAlgError:
            arguments[place].fill(True)
            return
        arguments[place].fill(False)
        for out, result in zip(arguments[:place], results, strict=True):
            out[...] = result

    return routine


def _double(a: Array) -> Array:
    return a.astype(np.result_type(a.dtype, np.float64), copy=False)


def _det(a: Array, log: bool) -> Sequence[Array]:
    """In double precision, as NumPy's is: CuPy takes the exponential of a sum of logarithms."""
    return cupy.linalg.slogdet(_double(a)) if log else [cupy.linalg.det(_double(a))]


def _qr(a: Array, mode: str) -> Sequence[Array]:
    return [cupy.linalg.qr(a, "r")] if mode == "r" else cupy.linalg.qr(a, mode)


def _eig(a: Array, vectors: bool) -> Sequence[Array]:
    if a.ndim == 3:  # of a stack, CuPy keeps only the last matrix's status
        return [cupy.stack(parts) for parts in zip(*(_eig(matrix, vectors) for matrix in a))]
    return cupy.linalg.eig(a) if vectors else [cupy.linalg.eigvals(a)]


def _svd(a: Array, mode: str) -> Sequence[Array]:
    """In double precision, as NumPy's is, since the cutoffs of `pinv` and `lstsq` lie below float32's rounding."""
    if mode == "values":
        return [cupy.linalg.svd(_double(a), compute_uv=False)]
    return cupy.linalg.svd(_double(a), full_matrices=mode == "full")


ROUTINES: dict[str, Callable[..., None]] = {
    "linalg.solve": _reporting(lambda a, b: [cupy.linalg.solve(a, b)]),
    "linalg.det": _reporting(_det, "ignore"),
    "linalg.cholesky": _reporting(lambda a: [cupy.linalg.cholesky(a)]),
    "linalg.qr": _reporting(_qr, "ignore"),
    "linalg.eigh": _reporting(lambda a, vectors: cupy.linalg.eigh(a) if vectors else [cupy.linalg.eigvalsh(a)]),
    "linalg.eig": _reporting(_eig),
    "linalg.svd": _reporting(_svd),
}
