"""Distinct values, and arrays as sets. Each reads a count, to give the result its shape; `isin` may read a range."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from garray._array.array import garray
from garray._array.coercion import as_arrays, asarray
from garray._array.copies import copy_as
from garray._array.dtypes import narrowed
from garray._array.elementwise import Elementwise
from garray._array.folds import fold
from garray._array.indexed import Selection, gather
from garray._array.instructions import emit, recipe_for
from garray._array.masks import packed
from garray._array.routines import scan
from garray._array.scattering import scatter
from garray._array.views import contiguous, reshaped
from garray._functions.arguments import BOOL, beside_integers
from garray._functions.conventions import flat_or_along, is_gpu, places
from garray._functions.creation.arrays import empty_like, full_like, ones, ones_like, zeros
from garray._functions.manipulation.joining import concatenate, stack
from garray._functions.manipulation.reshaping import moveaxis, ravel
from garray._functions.sorting import argsort, flatnonzero, lexsort, searchsorted, sort
from garray._record.layout import Layout, new_layout
from garray._record.program import INT64, Program, Value
from garray._record.recipes import Recipe

__all__ = [
    "unique",
    "unique_all",
    "unique_counts",
    "unique_inverse",
    "unique_values",
    "isin",
    "intersect1d",
    "union1d",
    "setdiff1d",
    "setxor1d",
]

_FEW = 32
"""Up to this many candidates, comparing with each is one fused kernel, and cheaper than sorting them."""
_WORTH_A_TABLE = 2**18
_CACHED = 2**12
"""A GPU searches fewer candidates than this in less time than it takes to read their range."""


class UniqueAllResult(NamedTuple):
    values: garray
    indices: garray
    inverse_indices: garray
    counts: garray


class UniqueCountsResult(NamedTuple):
    values: garray
    counts: garray


class UniqueInverseResult(NamedTuple):
    values: garray
    inverse_indices: garray


def _at(x: garray, indices: garray, axis: int = 0) -> garray:
    """`take`, for indices known to be in range."""
    return gather(Selection(x, (axis,), [indices], axis))


def _run_starts(ordered: garray, equal_nan: bool) -> garray:
    """Whether each element, or row, differs from the one before."""
    if ordered.ndim == 1:
        return emit(ordered._tape, recipe_for(ordered._tape, _changes, ordered._layout, equal_nan), [ordered, ordered])
    starts = ones(len(ordered), BOOL, device=ordered.device)
    starts[1:] = fold("sum", ordered[1:] != ordered[:-1], 1)
    return starts


def _changes(ordered: Layout, equal_nan: bool) -> Recipe:
    program = Program("changes", ordered.shape)
    value, later = program.load(ordered), program.counter((1,)) > 0
    before = program.gather(ordered.dtype, (1,), program.constant(-1, INT64), later)
    differs = value.apply("not_equal", before)
    if equal_nan and ordered.dtype.kind in "fc":
        differs &= ~before.apply("isnan")
    return program.store(differs | ~later, new_layout(ordered.shape, BOOL))


def unique(
    ar: Any,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    *,
    equal_nan: bool = True,
    sorted: bool = True,
) -> Any:
    """The distinct elements, or slices along an axis, in sorted order whatever `sorted` says."""
    given = asarray(ar)
    x, along = flat_or_along(given, axis)
    n = x.shape[along]
    if x.ndim > 1:
        rows = reshaped(moveaxis(x, along, 0), (n, math.prod(x.shape[:along] + x.shape[along + 1 :])))
        order = lexsort(rows.T[::-1]) if rows.size else places(x, (n,))
        ordered = _at(rows, order)
    elif return_index or return_inverse:
        order = argsort(x)
        ordered = _at(x, order)
    else:
        ordered = sort(x)
    is_start = _run_starts(contiguous(ordered), bool(equal_nan))
    results = [_at(x, packed(is_start, order), along) if x.ndim > 1 else packed(is_start, ordered)]
    if return_index:
        results.append(packed(is_start, order))
    if return_inverse:
        inverse = empty_like(order)
        scatter(
            "write", Selection(inverse, (0,), [order], 0), scan("sum", copy_as(is_start, INT64), 0) - 1, distinct=True
        )
        results.append(reshaped(inverse, given.shape) if axis is None else inverse)
    if return_counts:
        starts = flatnonzero(is_start)
        ends = full_like(starts, n)
        ends[:-1] = starts[1:]
        results.append(ends - starts)
    return tuple(results) if results[1:] else results[0]


def unique_all(x: Any) -> UniqueAllResult:
    """The distinct values, with their first indices, the inverse and their counts. Each NaN is distinct."""
    return UniqueAllResult(*unique(x, True, True, True, equal_nan=False))


def unique_counts(x: Any) -> UniqueCountsResult:
    """The distinct values and their counts. Each NaN is distinct."""
    return UniqueCountsResult(*unique(x, return_counts=True, equal_nan=False))


def unique_inverse(x: Any) -> UniqueInverseResult:
    """The distinct values, and the indices into them that rebuild `x`. Each NaN is distinct."""
    return UniqueInverseResult(*unique(x, return_inverse=True, equal_nan=False))


def unique_values(x: Any) -> garray:
    """The distinct values. Each NaN is distinct."""
    return unique(x, equal_nan=False)


def isin(
    element: Any, test_elements: Any, assume_unique: bool = False, invert: bool = False, *, kind: str | None = None
) -> garray:
    """Whether each element is among `test_elements`. `assume_unique` and `kind` are hints that change no answer."""
    if kind not in (None, "sort", "table"):
        raise ValueError(f"Invalid kind: {kind!r}. Please use None, 'sort' or 'table'.")
    x, candidates = beside_integers(element, test_elements)
    candidates = reshaped(candidates, (candidates.size,))
    if candidates.size <= _FEW:
        found = fold("sum", x[..., None] == candidates, -1)
    elif (table := _table_of(candidates, x)) is not None:
        found = _at(table[0], _SLOT(x, table[1], len(table[0])))
    else:
        candidates = sort(candidates)
        found = _at(candidates, searchsorted(candidates[:-1], x)) == x
    return asarray(~found if invert else found)


def _slot(x: Value, least: Value, size: Value) -> Value:
    """What is below the least wraps round, and so is past the end too."""
    return (x.astype(INT64) - least).astype(np.uint64).apply("minimum", size.astype(np.uint64)).astype(INT64)


_SLOT = Elementwise("slot", _slot, lambda kinds, _: [INT64] * 3)


def _table_of(candidates: garray, x: garray) -> tuple[garray, int] | None:
    """Whether each integer from the least on is among them, and that least. None if searching costs less."""
    integers = all(array.dtype.kind in "iu" and array.dtype != np.uint64 for array in (x, candidates))
    if not integers or x.size < _WORTH_A_TABLE or (is_gpu(x._tape) and candidates.size < _CACHED):
        return None
    least, most = stack([fold("min", candidates), fold("max", candidates)]).tolist()
    if most - least >= x.size + candidates.size:
        return None
    table = zeros(most - least + 1, BOOL, device=x.device)
    scatter("write", Selection(table, (0,), [_SLOT(candidates, least, len(table))], 0), ones_like(table, shape=()))
    return table, least


def _members(x: garray, assume_unique: bool) -> garray:
    return ravel(x) if assume_unique else unique(x)


def intersect1d(ar1: Any, ar2: Any, assume_unique: bool = False, return_indices: bool = False) -> Any:
    """The sorted, distinct values that are in both arrays."""
    arrays = as_arrays(ar1, ar2)
    if not (return_indices or assume_unique) and arrays[0].dtype == arrays[1].dtype:
        members = unique(arrays[0])
        return packed(isin(members, arrays[1]), members)
    if not return_indices:
        both = sort(concatenate([_members(x, assume_unique) for x in arrays]))
        return both[:-1][both[1:] == both[:-1]]
    (one, firsts), (other, seconds) = (unique(x, return_index=True) for x in arrays)
    both = concatenate([one, other])
    order = argsort(both)
    both = _at(both, order)
    pairs = flatnonzero(both[1:] == both[:-1])
    return _at(both, pairs), _at(firsts, _at(order, pairs)), _at(seconds, _at(order, pairs + 1) - one.size)


def union1d(ar1: Any, ar2: Any) -> garray:
    """The sorted, distinct values that are in either array."""
    return unique(concatenate((ar1, ar2), axis=None))


def setdiff1d(ar1: Any, ar2: Any, assume_unique: bool = False) -> garray:
    """The distinct values of the first array that are not in the second."""
    x, other = beside_integers(ar1, ar2)
    x = _members(x, assume_unique)
    return asarray(packed(isin(x, other, invert=True), x), None if hasattr(ar1, "dtype") else narrowed(x.dtype))


def setxor1d(ar1: Any, ar2: Any, assume_unique: bool = False) -> garray:
    """The sorted, distinct values that are in just one of the arrays."""
    values, counts = unique_counts(concatenate([_members(x, assume_unique) for x in as_arrays(ar1, ar2)]))
    return values[counts == 1]
