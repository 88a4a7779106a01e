"""The `linalg.*` and `fft.*` routines, by NumPy's own."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def _reporting(compute: Callable[..., Sequence[Any]]) -> Callable[..., None]:
    """A routine from a function of its inputs and options. The one bool operand, `failed`, ends the outputs."""

    def routine(*arguments: Any) -> None:
        place = next(place for place, array in enumerate(arguments) if array.dtype.kind == "b")
        try:
            results = compute(*arguments[place + 1 :])
        except np.linalg.LinAlgError:
            arguments[place].fill(True)
            return
        arguments[place].fill(False)
        for out, result in zip(arguments[:place], results, strict=True):
            out[...] = result

    return routine


def _svd(a: Array, mode: str) -> Sequence[Array]:
    return [np.linalg.svdvals(a)] if mode == "values" else np.linalg.svd(a, full_matrices=mode == "full")


def _unscaled(transform: Callable[..., Array], out: Array, x: Array, n: int, inverse: bool) -> None:
    """Given nothing to scale by, NumPy takes single precision through its double loop, at a third of the speed.

    So where dividing by `n` is exact, we let it divide, and multiply back.
    """
    divides = x.dtype.char in "fF" and not n & (n - 1)
    transform(x, n, axis=1, norm="forward" if divides != inverse else "backward", out=out)
    if divides:
        parts = out.view(np.float32)
        parts *= n


def _c2c(out: Array, x: Array, inverse: bool) -> None:
    _unscaled(np.fft.ifft if inverse else np.fft.fft, out, x, x.shape[1], inverse)


def _r2c(out: Array, x: Array) -> None:
    _unscaled(np.fft.rfft, out, x, x.shape[1], inverse=False)


def _c2r(out: Array, x: Array) -> None:
    _unscaled(np.fft.irfft, out, x, out.shape[1], inverse=True)


ROUTINES: dict[str, Callable[..., None]] = {
    "linalg.solve": _reporting(lambda a, b: [np.linalg.solve(a, b)]),
    "linalg.det": _reporting(lambda a, log: np.linalg.slogdet(a) if log else [np.linalg.det(a)]),
    "linalg.cholesky": _reporting(lambda a: [np.linalg.cholesky(a)]),
    "linalg.qr": _reporting(lambda a, mode: [np.linalg.qr(a, "r")] if mode == "r" else np.linalg.qr(a, mode)),
    "linalg.eigh": _reporting(lambda a, vectors: np.linalg.eigh(a) if vectors else [np.linalg.eigvalsh(a)]),
    "linalg.eig": _reporting(lambda a, vectors: np.linalg.eig(a) if vectors else [np.linalg.eigvals(a)]),
    "linalg.svd": _reporting(_svd),
    "fft.c2c": _c2c,
    "fft.r2c": _r2c,
    "fft.c2r": _c2r,
}
