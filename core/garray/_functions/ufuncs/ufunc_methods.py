"""`reduce`, `accumulate`, `reduceat` and `at`, for any ufunc."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import Any, Protocol

import numpy as np
from numpy.lib.array_utils import normalize_axis_index
from numpy.typing import DTypeLike, NDArray

from garray._array import routines
from garray._array.array import garray
from garray._array.coercion import as_arrays, asarray, asnumpy
from garray._array.copies import assign, copy_as, stretch
from garray._array.dtypes import DType, as_dtype, narrowed, promote, scalar_kind
from garray._array.elementwise import CHOOSE
from garray._array.folds import Axes, axes_of
from garray._array.indexed import Selection
from garray._array.indexing import selection_for
from garray._array.known import unwrapped
from garray._array.scattering import scatter
from garray._array.transfer import through_host
from garray._array.views import broadcast, permuted, reshaped
from garray._functions.arguments import BOOL, as_mask, cast, deliver, operand
from garray._functions.conventions import host_indices
from garray._functions.differentiated import orders_of
from garray._functions.folding import reduction, running, total_dtype
from garray._functions.scaled_products import multiply_at, scaled
from garray._functions.ufuncs import segments

_FOLDS: dict[str, routines.ScanOp] = {
    "add": "sum",
    "multiply": "prod",
    "minimum": "min",
    "maximum": "max",
    "logical_or": "sum",
    "logical_and": "prod",
}
_REORDERABLE = {
    *_FOLDS,
    *("fmin", "fmax", "logical_xor", "bitwise_and", "bitwise_or", "bitwise_xor"),
    *("gcd", "lcm", "hypot", "logaddexp", "logaddexp2"),
}
_SCATTERS = {"add": "add", "subtract": "add", "multiply": "multiply", "minimum": "minimum", "maximum": "maximum"}
_BOOL_SCATTERS = {
    **dict.fromkeys(("add", "maximum", "fmax", "logical_or", "bitwise_or"), True),
    **dict.fromkeys(("multiply", "minimum", "fmin", "logical_and", "bitwise_and"), False),
}


class Ufunc(Protocol):
    """What these methods need of a ufunc."""

    __name__: str
    nin: int
    nout: int
    identity: Any

    def __call__(self, *args: Any, **options: Any) -> Any: ...


def _loop_dtype(name: str, x: garray, dtype: DTypeLike | None) -> DType:
    """The dtype in which NumPy combines the elements of `x`."""
    if name.startswith("logical") and (dtype is None or as_dtype(dtype) == BOOL):
        return BOOL
    if dtype is None and name in ("add", "multiply"):
        return total_dtype(x.dtype)
    asked = x.dtype if dtype is None else as_dtype(dtype)
    sample = getattr(np, name).reduce(np.ones(1, asked), dtype=None if dtype is None else asked)
    return narrowed(sample.dtype, [asked])


def _on_host(name: str, method: str, x: garray, *others: garray, **options: Any) -> garray:
    def run(*hosts: NDArray[Any]) -> Any:
        with np.errstate(all="ignore"):
            return getattr(getattr(np, name), method)(*hosts, **options)

    result = through_host(f"{name}.{method}", run, x, *others)
    return result if result.ndim else copy_as(result, scalar=True)


def reduce(
    f: Ufunc, array: Any, axis: Axes, dtype: DTypeLike | None, out: Any, keepdims: bool, initial: Any, where: Any
) -> garray:
    x, name = operand(array, out, initial, where, dtype=dtype), f.__name__
    if name in _FOLDS and not name.startswith("logical"):
        return reduction(_FOLDS[name], x, axis, dtype, out, keepdims, initial, where)
    loop = _loop_dtype(name, x, dtype)
    if name in _FOLDS:
        return reduction(_FOLDS[name], x, axis, loop, out, keepdims, initial, where)
    if name not in _REORDERABLE:
        options = {"where": asnumpy(where)} | ({} if initial is None else {"initial": asnumpy(initial)[()]})
        if where is True:
            del options["where"]
        return deliver(_on_host(name, "reduce", x, axis=axis, dtype=loop, keepdims=keepdims, **options), out)

    axes = axes_of(axis, x.ndim)
    kept = [a for a in range(x.ndim) if a not in axes]
    count, shape = math.prod(x.shape[a] for a in axes), tuple(x.shape[a] for a in kept)
    if initial is None and f.identity is not None:
        initial = np.array(f.identity).astype(loop)
    if initial is None and (where is not True or not count):
        raise ValueError(f"reduction operation {name!r} has no identity, so it needs 'initial' here")
    start = None if initial is None else asarray(initial, loop, device=x.device)
    x = cast(x, loop)
    if where is not True:
        # Those with no identity are idempotent, so that `initial` may count many times; lcm's identity is one.
        neutral = start if f.identity is None else np.array(f.identity).astype(loop)
        x = CHOOSE(broadcast(as_mask(where, x._storage.tape), x.shape), x, neutral)
    rows = reshaped(permuted(x, [*axes, *kept]), (count, *shape))
    while len(rows) > 1:
        half = len(rows) // 2
        halved = f(rows[:half], rows[half : 2 * half])
        if len(rows) % 2:
            f(halved[:1], rows[-1:], out=halved[:1])
        rows = halved
    result = rows[0, ...] if count else broadcast(start, shape)  # type: ignore[arg-type]
    result = f(start, result) if start is not None and count else copy_as(result, scalar=True)
    if keepdims and x.ndim:
        result = reshaped(result, tuple(1 if a in axes else n for a, n in enumerate(x.shape)))
    return deliver(result, out)


def _one_axis(x: garray, axis: Any, method: str) -> int:
    if not x.ndim:
        raise TypeError(f"cannot {method} on a scalar")
    axes = axes_of(axis, x.ndim)
    if len(axes) != 1:
        raise ValueError(f"{method} does not allow multiple axes")
    return normalize_axis_index(axes[0], x.ndim)


def accumulate(f: Ufunc, array: Any, axis: int, dtype: DTypeLike | None, out: Any) -> garray:
    x, name = operand(array, out, dtype=dtype), f.__name__
    axis, loop = _one_axis(x, axis, "accumulate"), _loop_dtype(name, x, dtype)
    if name in _FOLDS and not name.startswith("logical"):
        return deliver(running(_FOLDS[name], x, axis, dtype, out), out)
    if name in _FOLDS:
        return deliver(routines.scan(_FOLDS[name], cast(x, loop), axis), out)
    if name not in _REORDERABLE:
        return deliver(_on_host(name, "accumulate", x, axis=axis, dtype=loop), out)
    result = copy_as(x, loop)
    rows = permuted(result, [axis, *(a for a in range(x.ndim) if a != axis)])
    for bit in range(max(len(rows) - 1, 0).bit_length()):
        f(rows[: -(1 << bit)], rows[1 << bit :], out=rows[1 << bit :])
    return deliver(result, out)


def reduceat(f: Ufunc, array: Any, indices: Any, axis: int, dtype: DTypeLike | None, out: Any) -> garray:
    indices = indices if isinstance(indices, garray) else host_indices(indices)
    (x, starts), name = as_arrays(array, indices, beside=[out], dtype=dtype), f.__name__
    axis, loop = _one_axis(x, axis, "reduceat"), _loop_dtype(name, x, dtype)
    if starts.ndim != 1:
        raise ValueError("reduceat takes a one-dimensional array of indices")
    if starts.size and starts.dtype.kind not in "biu":
        raise TypeError(f"reduceat takes integer indices, not {starts.dtype}")
    starts, n = cast(starts, np.dtype(np.int64)), x.shape[axis]
    if not isinstance(indices, garray):
        for index in indices[(indices < 0) | (indices >= n)]:
            raise IndexError(f"index {index} out-of-bounds in {name}.reduceat [0, {n})")
    if name not in _REORDERABLE:
        return deliver(_on_host(name, "reduceat", x, starts, axis=axis, dtype=loop), out)

    x = cast(cast(x, loop), np.dtype(np.float32) if loop == np.float16 else loop)

    def over_slices(op: routines.ScanOp | None, combine: Callable[..., garray], terms: garray) -> garray:
        if op and x._tape.device.runs_procedures and x.size and starts.size and not orders_of(terms):
            return segments.by_loops(op, f"{name}.reduceat", terms, starts, axis)
        return segments.by_pairs(combine, f"{name}.reduceat", terms, starts, axis)

    if name == "multiply" and loop.kind in "fc":
        result = scaled(lambda op, part: over_slices(op, operator.add if op == "sum" else f, part(x)))
    else:
        result = over_slices(_FOLDS.get(name), f, x)
    return deliver(cast(result, loop), out)


def at(f: Ufunc, a: garray, indices: Any, b: Any) -> None:
    if not isinstance(a, garray):
        raise TypeError("first operand must be a garray")
    a._tape.atomically(_at, f, a, indices, unwrapped(b))


def _at(f: Ufunc, a: garray, indices: Any, b: Any) -> None:
    name = f.__name__
    if f.nout != 1:
        raise ValueError("Only single output ufuncs supported at this time")
    if (b is None) != (f.nin == 1):
        raise ValueError("second operand needed for ufunc" if b is None else "second operand provided for unary ufunc")
    selection = selection_for(a, indices, f"{name}.at")
    if (kind := scalar_kind(b)) is not None:
        b = asarray(b, promote(a.dtype, kind), device=a.device)
    others = [] if b is None else as_arrays(a, b)[1:]
    if isinstance(selection, garray):
        f(selection, *others, out=selection, casting="unsafe")
        return
    if others and _scattered(name, selection, others[0]):
        return
    for values in others:
        stretch(values._layout, selection.shape)

    def run(target: NDArray[Any], *rest: NDArray[Any]) -> NDArray[Any]:
        key = tuple(asnumpy(i) if isinstance(i, garray) else i for i in indices) if type(indices) is tuple else None
        with np.errstate(all="ignore"):
            getattr(np, name).at(target, key or asnumpy(indices), *rest)
        return target

    if not hasattr(np, name):
        raise TypeError(f"{name}.at takes only basic indices")
    assign(a, through_host(f"{name}.at", run, a, *others))


def _scattered(name: str, selection: Selection, values: garray) -> bool:
    """Do `at` with one scatter, if that gives NumPy's answer."""
    dtype = selection.array.dtype
    if dtype == BOOL:
        if name not in _BOOL_SCATTERS or (values.dtype != BOOL and not name.startswith("logical")):
            return False
        scatter("maximum" if _BOOL_SCATTERS[name] else "minimum", selection, cast(values, BOOL))
        return True
    if name in ("fmin", "fmax") and dtype.kind in "iu":
        name = {"fmin": "minimum", "fmax": "maximum"}[name]
    # Values are cast before they are combined, and NumPy casts after. Wrapping and rounding commute with
    # arithmetic; truncating a float does not, nor does wrapping with order.
    wider = promote(dtype, values.dtype)
    if dtype.kind in "iu":
        fits = values.dtype.kind in "biu" and (wider == dtype or name not in ("minimum", "maximum"))
    else:
        fits = wider.kind == dtype.kind
    if name not in _SCATTERS or not fits:
        return False
    if name == "multiply" and dtype.kind in "fc":
        multiply_at(selection, values)
        return True
    scatter(_SCATTERS[name], selection, -cast(values, dtype) if name == "subtract" else values)  # type: ignore[arg-type]
    return True
