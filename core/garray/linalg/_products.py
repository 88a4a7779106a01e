"""Products and diagonals, with the Array API's conventions: matrices are in the last two axes."""

from __future__ import annotations

import itertools
import operator
from collections.abc import Sequence
from typing import Any

from numpy.linalg import LinAlgError
from numpy.typing import DTypeLike

from garray._array.array import garray
from garray._array.coercion import as_arrays, asarray
from garray._array.copies import copy_as
from garray._functions.creation import matrices
from garray._functions.linear_algebra import products
from garray._functions.manipulation import reshaping
from garray.linalg._routines import identities, require_matrices
from garray.linalg._solving import inv


def matmul(x1: Any, x2: Any, /) -> garray:
    """The matrix product."""
    return products.matmul(x1, x2)


def tensordot(x1: Any, x2: Any, /, *, axes: int | Sequence[int | Sequence[int]] = 2) -> garray:
    """The sum of products over pairs of axes."""
    return products.tensordot(x1, x2, axes)


def vecdot(x1: Any, x2: Any, /, *, axis: int = -1) -> garray:
    """The dot products of the vectors along an axis, the first conjugated."""
    return products.vecdot(x1, x2, axis=axis)


def cross(x1: Any, x2: Any, /, *, axis: int = -1) -> garray:
    """The cross products of vectors of three elements."""
    return products.cross(x1, x2, axis=axis)


def outer(x1: Any, x2: Any, /) -> garray:
    """The outer product of two vectors."""
    a, b = as_arrays(x1, x2)
    if a.ndim != 1 or b.ndim != 1:
        raise ValueError(f"Input arrays must be one-dimensional, but their shapes are {a.shape} and {b.shape}")
    return products.outer(a, b)


def diagonal(x: Any, /, *, offset: int = 0) -> garray:
    """A view of a diagonal of each matrix."""
    return matrices.diagonal(x, offset, -2, -1)


def trace(x: Any, /, *, offset: int = 0, dtype: DTypeLike | None = None) -> garray:
    """The sum along a diagonal of each matrix."""
    return products.trace(x, offset, -2, -1, dtype)


def matrix_transpose(x: Any, /) -> garray:
    """A view with each matrix transposed."""
    return reshaping.matrix_transpose(x)


def matrix_power(a: Any, n: int) -> garray:
    """Each matrix to an integer power, by repeated squaring."""
    square = asarray(a)
    require_matrices(square, square=True)
    n = operator.index(n)
    if n == 0:
        return copy_as(identities(square, square.shape[-1]), order="C")
    if n < 0:
        square, n = inv(square), -n
    while n % 2 == 0:
        square, n = square @ square, n // 2
    result = square
    while n := n // 2:
        square = square @ square
        if n % 2:
            result = result @ square
    return result


def multi_dot(arrays: Sequence[Any], *, out: garray | None = None) -> garray:
    """The product of a chain of matrices, in the order that takes fewest multiplications."""
    chain = as_arrays(*arrays)
    if len(chain) < 2:
        raise ValueError("Expecting at least two arrays.")
    if len(chain) > 2 and (any(x.ndim != 2 for x in chain[1:-1]) or {chain[0].ndim, chain[-1].ndim} - {1, 2}):
        raise LinAlgError("multi_dot takes matrices; only the first and the last may be vectors")
    sizes = [
        len(chain[0]) if chain[0].ndim == 2 else 1,
        *(x.shape[0] if x.ndim else 1 for x in chain[1:]),
        chain[-1].shape[1] if chain[-1].ndim == 2 else 1,
    ]
    cost = dict.fromkeys(itertools.pairwise(range(len(sizes))), 0)
    split: dict[tuple[int, int], int] = {}
    for length in range(2, len(sizes)):
        for i, j in zip(range(len(sizes)), range(length, len(sizes))):
            cost[i, j], split[i, j] = min(
                (cost[i, k] + cost[k, j] + sizes[i] * sizes[k] * sizes[j], k) for k in range(i + 1, j)
            )
    spans = [(0, len(chain))]
    for i, j in spans:  # grows as it goes, each span before its parts
        if j - i > 1:
            spans += [(i, split[i, j]), (split[i, j], j)]
    done = {(i, i + 1): x for i, x in enumerate(chain)}
    for i, j in reversed(spans):
        if j - i > 1:
            left, right = done.pop((i, split[i, j])), done.pop((split[i, j], j))
            done[i, j] = products.dot(left, right, out if j - i == len(chain) else None)
    return done[spans[0]]
