"""The right answer for each scalar op, from the table and the device's traits."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

import garray as ga
from garray.backend import SCALAR_OPS, DeviceInfo, ScalarOp
from garray_conformance.suite.ops.expected import (
    Array,
    DType,
    Exactly,
    Expected,
    Repeating,
    Within,
    last_place,
    subnormal,
    widened,
)
from garray_conformance.suite.ops.memory import CONTIGUOUS, STRIDED
from garray_conformance.suite.ops.samples import LONG, STRIDED_IF_QUICK, WIDEST, join

FORMS = {"contiguous": (CONTIGUOUS, None), "strided": (STRIDED, None), "large": (CONTIGUOUS, LONG)}
"""A layout and a size. A backend may have one form of an op for vectors and another for single elements."""
_INEXACT_DIVISION = {"divide": 2.5, "sqrt": 3, "floor_divide": 3}
"""OpenCL's bounds, for a device that declares no `exact_division`."""
_WORST_CONDITION = 8


def is_quick(name: str, form: str) -> bool:
    """Each layout of a dtype costs compilations, and a size does not."""
    if form == "contiguous":
        return name not in STRIDED_IF_QUICK or name in ("bool", "float32")
    return name in (WIDEST if form == "large" else STRIDED_IF_QUICK)


def ops_of(dtype: DType) -> tuple[str, ...]:
    """Every op but `cast` that takes this dtype."""
    if dtype == np.float16:
        return ("where",)
    names = (name for name, op in SCALAR_OPS.items() if dtype.kind in op.kinds and name != "cast")
    return tuple(name for name in names if name != "philox" or dtype == np.uint64)


def expected_of(op: ScalarOp, args: Sequence[Array], info: DeviceInfo) -> Expected:
    dtype = args[-1].dtype
    own = np.asarray(op.meaning(*args))
    bound = {"f": op.ulp, "c": op.complex_ulp}.get(dtype.kind, 0)
    if dtype == np.float32 and not info.exact_division:
        bound = _INEXACT_DIVISION.get(op.name, bound)
    flushes = dtype in (np.float32, np.complex64) and not info.subnormals
    undefined = np.any([subnormal(x) for x in (*args, own)], axis=0) & flushes
    if not bound:
        return Exactly(own, op.name in ("minimum", "maximum", "fmin", "fmax"), undefined)
    wide = [widened(x) for x in args]
    truth = widened(own) if op.name == "floor_divide" else np.asarray(op.meaning(*wide))
    if dtype.kind == "c":
        truth = _complex_log1p(*wide) if op.name == "log1p" else truth
        undefined |= _ill_conditioned(op.name, wide)
    unit = last_place(np.fmax(np.abs(truth), 1) if op.name == "lgamma" else truth, own.dtype)
    if flushes:
        unit = np.fmax(unit, np.finfo(dtype).smallest_normal)
    return Within(truth, bound, unit, own if own.dtype.kind == "c" else None, undefined)


def _complex_log1p(z: Array) -> Array:
    """NumPy's adds 1 first, and so loses a small `z` in any precision."""
    small = join(np.log1p(z.real * (2 + z.real) + z.imag**2) / 2, np.arctan2(z.imag, 1 + z.real), z.dtype)
    return np.where(np.abs(z) < 0.5, small, np.log1p(z))


def _ill_conditioned(op: str, args: Sequence[Array]) -> Array | bool:
    """Complex powers are `exp` of a rounded product, whose error grows with its size."""
    if op == "exp2":
        return np.isfinite(args[0]) & (np.abs(args[0]) > _WORST_CONDITION)
    if op == "power":
        base, exponent = args
        return ~(np.abs(exponent * np.log(np.where(base == 0, 1, base))) <= _WORST_CONDITION)
    return False


def expected_of_cast(x: Array, dtype: DType, info: DeviceInfo) -> Exactly:
    values = SCALAR_OPS["cast"].meaning(x, dtype)
    undefined = np.zeros(x.shape, bool)
    if x.dtype.kind in "fc" and dtype.kind in "iu":
        cut, limits = np.trunc(x.real.astype(np.float64)), np.iinfo(dtype)
        undefined = ~((cut >= float(limits.min)) & (cut < float(limits.max + 1)))
    if not info.subnormals:
        undefined |= subnormal(x) | subnormal(values)
    return Exactly(values, undefined=undefined)


def command_for(op: str, args: Sequence[Array], place: tuple[int, ...]) -> str:
    """The command that computes one element alone. A cast's op is `to_` and the target."""
    words = " ".join([op, args[-1].dtype.name, *(_literal(x[place].item()) for x in args)])
    return f"garray conformance --device {ga.device()} --evaluate '{words}'"


def _literal(value: Any) -> str:
    """As `float` and `complex` read it, with the signs of zeros and NaNs."""
    if isinstance(value, complex):
        return f"{_literal(value.real)}{'' if np.signbit(value.imag) else '+'}{_literal(value.imag)}j"
    return f"{'-' if np.signbit(value) else ''}{abs(value)!r}" if isinstance(value, float) else repr(value)


def repeated(expected: Expected, size: int) -> Expected:
    """What is expected of 1-d arguments that `numpy.resize` has lengthened."""
    return Repeating(expected, np.resize(expected.values, size))
