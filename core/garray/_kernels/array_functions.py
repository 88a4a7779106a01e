"""NumPy's functions that make small arrays in a kernel, and those that fold or multiply them."""

from __future__ import annotations

import functools
from collections.abc import Iterable

import numpy as np

from garray._array.dtypes import DType
from garray._kernels.arrays import Arrays, Grid, broadcast, grid, require_small
from garray._kernels.functions import Function, apply_ufunc, kind_named, part_of
from garray._kernels.numbers import BOOL, Builder, Number, Refusal, letter, literal
from garray._kernels.values import NONE, Array, Items, Term, is_none, pinned
from garray._plan.form import Shape
from garray._record.program import INT64


def dtype_named(arrays: Arrays, dtype: Term) -> DType | None:
    return None if is_none(dtype) else arrays.out.dtype_of(kind_named(arrays, dtype))


def shape_named(shape: Term) -> Shape:
    lengths = shape.items if isinstance(shape, Items) and shape.kind in (tuple, list) else (shape,)
    found = tuple(pinned(length, "the size of a local array") for length in lengths)
    require_small(found)
    return found


def _typed_grid(arrays: Arrays, term: Term) -> Grid:
    numbers = arrays.grid(term)
    return grid(map(arrays.out.typed, numbers.flat), numbers.shape)


# Making


def _new(arrays: Arrays, numbers: Grid, dtype: DType | None) -> Term:
    if not numbers.ndim:
        raise Refusal("a local array needs at least one axis; use a number", ValueError)
    return arrays.new(numbers, dtype)


def _array(arrays: Arrays, object: Term, dtype: Term = NONE) -> Term:
    wanted = dtype_named(arrays, dtype)
    return _new(arrays, arrays.grid(object, wanted), wanted)


def _asarray(arrays: Arrays, a: Term, dtype: Term = NONE) -> Term:
    is_same = isinstance(a, Array) and a.dtype == (dtype_named(arrays, dtype) or a.dtype)
    return a if is_same else _array(arrays, a, dtype)


def _full(arrays: Arrays, shape: Term, fill_value: Term, dtype: Term = NONE) -> Term:
    (numbers,) = broadcast([arrays.grid(fill_value)], shape_named(shape))
    return _new(arrays, numbers, dtype_named(arrays, dtype))


def _filled(number: float, arrays: Arrays, shape: Term, dtype: Term = NONE) -> Term:
    return _full(arrays, shape, literal(number), dtype)


def _filled_like(number: float, arrays: Arrays, a: Term, dtype: Term = NONE) -> Term:
    model = _typed_grid(arrays, a)
    wanted = dtype_named(arrays, dtype) or model.flat[0].kind
    return _new(arrays, np.full(model.shape, literal(number), object), wanted)


# Folding


def _folded(out: Builder, name: str, numbers: Iterable[Number]) -> Number:
    return functools.reduce(functools.partial(apply_ufunc, out, name), numbers)


def _fold(name: str, arrays: Arrays, a: Term) -> Number:
    out, numbers = arrays.out, _typed_grid(arrays, a)
    dtype = numbers.flat[0].kind
    if name.startswith("logical"):
        dtype = BOOL
    elif name in ("add", "multiply") and dtype.kind in "biu":
        dtype = np.dtype(np.uint64) if dtype.kind == "u" else INT64
    return _folded(out, name, [out.cast(number, dtype) for number in numbers.flat])


def _inexact(arrays: Arrays, a: Term) -> list[Number]:
    numbers, out = _typed_grid(arrays, a).flat, arrays.out
    return [number if letter(number.kind) in "fc" else out.cast(number, out.real) for number in numbers]


def _mean(arrays: Arrays, a: Term) -> Number:
    numbers = _inexact(arrays, a)
    return arrays.out.operate("divide", _folded(arrays.out, "add", numbers), literal(len(numbers)))


def _norm(arrays: Arrays, x: Term) -> Number:
    out, parts = arrays.out, _inexact(arrays, x)
    if letter(parts[0].kind) == "c":
        parts = [part_of(out, name, number) for name in ("real", "imag") for number in parts]
    return apply_ufunc(out, "sqrt", _inner(out, parts, parts))


# Products


def _inner(out: Builder, a: Iterable[Number], b: Iterable[Number]) -> Number:
    return _folded(out, "add", map(functools.partial(out.operate, "multiply"), a, b))


def dot(arrays: Arrays, a: Term, b: Term) -> Term:
    left, right = arrays.grid(a), arrays.grid(b)
    if not {left.ndim, right.ndim} <= {1, 2} or left.shape[-1] != right.shape[0]:
        shapes = f"{left.shape} and {right.shape}"
        raise Refusal(f"a product takes vectors or matrices that are aligned, not the shapes {shapes}", ValueError)
    rows, columns = left.reshape(-1, len(right)), right.T.reshape(-1, len(right))
    sums = [_inner(arrays.out, row, column) for row in rows for column in columns]
    return arrays.new(grid(sums, left.shape[:-1] + right.shape[1:]))


def _cross(arrays: Arrays, a: Term, b: Term) -> Term:
    u, v, operate = arrays.grid(a), arrays.grid(b), arrays.out.operate
    if not u.shape == v.shape == (3,):
        raise Refusal(f"`cross` takes two vectors of 3, not the shapes {u.shape} and {v.shape}", ValueError)
    pairs = ((1, 2), (2, 0), (0, 1))
    terms = [operate("subtract", operate("multiply", u[j], v[k]), operate("multiply", u[k], v[j])) for j, k in pairs]
    return arrays.new(grid(terms, (3,)))


_FOLDS = {
    "sum": "add",
    "prod": "multiply",
    "min": "minimum",
    "max": "maximum",
    "any": "logical_or",
    "all": "logical_and",
}
_FILLS = {"zeros": 0.0, "ones": 1.0, "empty": 0.0}
METHODS: dict[str, Function] = {
    **{name: functools.partial(_fold, op) for name, op in _FOLDS.items()},
    "mean": _mean,
    "dot": dot,
    "copy": lambda arrays, a: _array(arrays, a),
    "astype": lambda arrays, a, dtype: _array(arrays, a, dtype),
}
OF_ARRAYS: dict[str, Function] = {
    **METHODS,
    **{name: functools.partial(_filled, number) for name, number in _FILLS.items()},
    **{f"{name}_like": functools.partial(_filled_like, number) for name, number in _FILLS.items()},
    "array": _array,
    "asarray": _asarray,
    "full": _full,
    "norm": _norm,
    "matmul": dot,
    "cross": _cross,
}
"""By their names in NumPy and garray, or in their `linalg`."""
