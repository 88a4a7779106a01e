"""Sparse matrices made of diagonals, or of other matrices."""

from __future__ import annotations

from typing import Any

import numpy as np

import garray as ga
from garray.scipy._arguments import DOUBLE, array, integer, on_host, result_dtype
from garray.scipy._host import accept, or_scipy
from garray.scipy._stencils import cast
from garray.scipy.sparse._base import CLASSES, checked_dtype, converted, entries_of, shape_of
from garray.scipy.sparse._classes import isspmatrix
from garray.scipy.sparse._entries import Entries, index_dtype, joined
from garray.scipy.sparse._operations import common_dtype, is_sparse

__all__ = ["diags", "diags_array", "eye", "eye_array", "identity", "kron"]


def _made(entries: Entries, source: str, format: str | None, matrix: bool) -> Any:
    accept(format in (None, source, "csr", "csc", "coo"), f"format {format}")
    return CLASSES[format or source, matrix]._of(converted(entries, source, format or source))


def _banded(diagonals: Any, offsets: Any, shape: Any, dtype: Any) -> Entries:
    places = on_host(offsets)
    accept(places.dtype.kind in "iu" and places.ndim < 2 and places.size == len(np.unique(places)) > 0, "those offsets")
    accept(np.iterable(diagonals), "those diagonals")
    given = list(diagonals) if places.ndim else [diagonals]
    lines = [
        ga.atleast_1d(array(on_host(x) if dtype is not None and not isinstance(x, ga.garray) else x)) for x in given
    ]
    accept(len(lines) == places.size and all(line.ndim == 1 for line in lines), "those diagonals")
    ks = np.atleast_1d(places).tolist()
    m, n = (len(lines[0]) + abs(ks[0]),) * 2 if shape is None else shape_of(shape)
    if dtype is None:  # integers become the default float
        dtype = result_dtype(np.result_type(*(x.dtype if x.dtype.kind in "fc" else DOUBLE for x in lines)), *lines)
    parts = []
    for line, k in zip(lines, ks):
        length = min(m + k, n - k, m, n)
        accept(length >= 0 and (len(line) >= length or len(line) == 1), "a diagonal of that length")
        steps, values = ga.arange(length, dtype=index_dtype(m, n)), ga.broadcast_to(line[:length], length)
        parts.append(Entries.of((m, n), steps + max(-k, 0), steps + max(k, 0), values))
    return joined((m, n), parts, checked_dtype(dtype))


@or_scipy
def diags_array(
    diagonals: Any, /, *, offsets: Any = 0, shape: Any = None, format: Any = None, dtype: Any = None
) -> Any:
    """A sparse array with the given diagonals."""
    return _made(_banded(diagonals, offsets, shape, dtype), "dia", format, matrix=False)


@or_scipy
def diags(diagonals: Any, offsets: Any = 0, shape: Any = None, format: Any = None, dtype: Any = None) -> Any:
    """A sparse matrix with the given diagonals."""
    return _made(_banded(diagonals, offsets, shape, dtype), "dia", format, matrix=True)


def _ones(m: int, n: int | None, k: int, dtype: Any) -> Entries:
    return _banded([1], integer(k), (m, m if n is None else n), result_dtype(DOUBLE) if dtype is None else dtype)


@or_scipy
def eye_array(m: int, n: int | None = None, *, k: int = 0, dtype: Any = None, format: Any = None) -> Any:
    """A sparse array with ones on a diagonal."""
    return _made(_ones(m, n, k, dtype), "dia", format, matrix=False)


@or_scipy
def eye(m: int, n: int | None = None, k: int = 0, dtype: Any = None, format: Any = None) -> Any:
    """A sparse matrix with ones on a diagonal."""
    return _made(_ones(m, n, k, dtype), "dia", format, matrix=True)


@or_scipy
def identity(n: int, dtype: Any = None, format: Any = None) -> Any:
    """The sparse identity matrix."""
    return _made(_ones(n, n, 0, dtype), "dia", format, matrix=True)


@or_scipy
def kron(A: Any, B: Any, format: Any = None) -> Any:
    """The Kronecker product."""
    a, b = (converted(entries_of(x), getattr(x, "format", "coo"), "coo") for x in (A, B))
    accept(format is not None or 2 * b.data.size < b.shape[0] * b.shape[1], "dense blocks, which take format bsr")
    shape = (a.shape[0] * b.shape[0], a.shape[1] * b.shape[1])
    dtype, kind = common_dtype(a.data, b.data), index_dtype(*shape)
    accept(max(shape) < 2**63, "that shape")
    if not a.data.size or not b.data.size:
        dtype = result_dtype(DOUBLE, a.data, b.data)  # as SciPy has it
    rows, columns = ((cast(a.coords[k], kind)[:, None] * b.shape[k] + b.coords[k]).ravel() for k in (0, 1))
    entries = Entries.of(shape, rows, columns, (cast(a.data, dtype)[:, None] * cast(b.data, dtype)).ravel())
    return _made(entries, "coo", format, matrix=not any(is_sparse(x) and not isspmatrix(x) for x in (A, B)))
