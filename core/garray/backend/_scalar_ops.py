"""The scalar operations: one table for the ufuncs, the backends, the reference page and the conformance suite."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class ScalarOp:
    """One operation that a kernel can apply. All arguments have one dtype, unless `result` says otherwise."""

    name: str
    arity: int
    kinds: str
    """The `dtype.kind`s that it takes. float16 is not among the floats, except for `cast` and `where`."""
    meaning: Callable[..., Any]
    """What it computes, as a function of NumPy arrays. For `cast`, the target dtype is a second argument."""
    result: Literal["same", "bool", "real", "complex", "select", "any"] = "same"
    """`real` and `complex` keep the precision; `select` takes a bool first; `any` is the node's own dtype."""
    ulp: float = 0
    """The largest error on real floats, in units in the last place. 0 means the bits of `meaning`."""
    complex_ulp: float = 0
    """The same on complex numbers, in units in the last place of the result's magnitude.

    `power` and `exp2` are `exp` of a rounded product, in NumPy too, so their bound holds while its size is at most 8.
    """
    cost: int = 1
    """A rough count of instructions, by which the planner weighs computing again against storing."""

    def result_dtype(self, dtype: np.dtype[Any]) -> np.dtype[Any]:
        """The dtype that arguments of `dtype` give."""
        if self.result == "bool":
            return np.dtype(bool)
        if self.result == "real" and dtype.kind == "c":
            return np.finfo(dtype).dtype
        return np.result_type(dtype, np.complex64) if self.result == "complex" else dtype


def _philox(counter: NDArray[np.uint64], key: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """Words 0 (low) and 1 (high) of Philox4x32-10, with `counter` in words 0 and 1 and zeros in the others."""
    low, half = np.uint64(0xFFFFFFFF), np.uint64(32)
    c0, c1, c2, c3, spare = (np.zeros(np.broadcast_shapes(counter.shape, key.shape), np.uint64) for _ in range(5))
    np.bitwise_and(counter, low, out=c0)
    np.right_shift(counter, half, out=c1)
    k0, k1 = key, key >> half
    for _ in range(10):  # in place, for speed; a word's upper half is cleared only before it is multiplied
        c0 *= np.uint64(0xD2511F53)
        c2 *= np.uint64(0xCD9E8D57)
        for word, product, k in ((c1, c2, k0), (c3, c0, k1)):
            word ^= np.right_shift(product, half, out=spare)
            word ^= k
            word &= low
        c0, c1, c2, c3 = c1, c2, c3, c0
        k0, k1 = k0 + np.uint64(0x9E3779B9), k1 + np.uint64(0xBB67AE85)
    return c0 | (c1 << half)


def _from_math(function: Callable[[float], float]) -> Callable[[NDArray[Any]], NDArray[Any]]:
    return lambda x: np.asarray(np.frompyfunc(function, 1, 1)(x), x.dtype)


def _lgamma(x: float) -> float:
    try:
        return math.lgamma(x)
    except (ValueError, OverflowError):  # a pole, or too large
        return math.inf


def _complex(real: NDArray[Any], imag: NDArray[Any]) -> NDArray[Any]:
    result = np.empty(np.broadcast_shapes(real.shape, imag.shape), np.result_type(real.dtype, np.complex64))
    result.real, result.imag = real, imag
    return result


def _cast(x: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    """`astype`. A float outside the target integer's range gives any value, as in NumPy."""
    return (x.real if x.dtype.kind == "c" and dtype.kind not in "bc" else x).astype(dtype)


def _power(x: NDArray[Any], y: NDArray[Any]) -> NDArray[Any]:
    """A negative integer exponent counts as zero; the front-end raises for it."""
    if y.dtype.kind == "i":
        return np.power(x, np.maximum(y, 0))
    # NumPy turns a broadcast exponent of 0.5 into sqrt, which differs at -0 and -inf.
    x, y = np.broadcast_arrays(np.atleast_1d(x), y)
    return np.power(x, y.copy())


def _ufuncs(names: str, kinds: str, **facts: Any) -> list[ScalarOp]:
    return [ScalarOp(name, getattr(np, name).nin, kinds, getattr(np, name), **facts) for name in names.split()]


_ALL = "biufc"

# The bounds are the OpenCL 1.2 specification's, which CUDA's functions and NumPy's also keep.
_TABLE = [
    ScalarOp("cast", 1, _ALL, _cast, "any"),
    ScalarOp("where", 3, _ALL, np.where, "select"),
    *_ufuncs("add", _ALL),
    *_ufuncs("multiply", _ALL, complex_ulp=2),
    *_ufuncs("subtract negative", "iufc"),
    *_ufuncs("divide", "fc", complex_ulp=4, cost=8),
    *_ufuncs("floor_divide remainder fmod", "iuf", cost=20),
    ScalarOp("power", 2, "iufc", _power, ulp=16, complex_ulp=64, cost=40),
    *_ufuncs("sqrt", "fc", complex_ulp=4, cost=8),
    *_ufuncs("absolute", "iufc", result="real", complex_ulp=4),
    *_ufuncs("sign", "iufc", complex_ulp=8),
    *_ufuncs("minimum maximum fmin fmax", _ALL),
    *_ufuncs("floor ceil trunc rint", "f"),
    *_ufuncs("copysign nextafter", "f"),
    *_ufuncs("equal not_equal less less_equal", _ALL, result="bool"),
    *_ufuncs("isnan isinf isfinite", "fc", result="bool"),
    *_ufuncs("signbit", "f", result="bool"),
    *_ufuncs("bitwise_and bitwise_or bitwise_xor invert", "biu"),
    *_ufuncs("left_shift right_shift", "iu"),
    *_ufuncs("gcd", "iu", cost=100),
    *_ufuncs("exp exp2 expm1", "fc", ulp=3, complex_ulp=16, cost=10),
    *_ufuncs("log log2 log10", "fc", ulp=4, complex_ulp=16, cost=20),
    *_ufuncs("log1p", "fc", ulp=2, complex_ulp=16, cost=20),
    *_ufuncs("sin cos sinh cosh arcsin arccos arcsinh arccosh", "fc", ulp=4, complex_ulp=16, cost=25),
    *_ufuncs("tan tanh arctan arctanh", "fc", ulp=5, complex_ulp=16, cost=25),
    *_ufuncs("arctan2", "f", ulp=6, cost=30),
    *_ufuncs("hypot", "f", ulp=4, cost=20),
    *_ufuncs("cbrt", "f", ulp=4, cost=20),  # OpenCL says 2, which glibc, and so NumPy, does not keep
    ScalarOp("erf", 1, "f", _from_math(math.erf), ulp=16, cost=25),
    ScalarOp("erfc", 1, "f", _from_math(math.erfc), ulp=16, cost=40),
    # Near its zeros the bound is in units in the last place of 1.
    ScalarOp("lgamma", 1, "f", _from_math(_lgamma), ulp=32, cost=60),
    ScalarOp("real", 1, "c", np.real, "real"),
    ScalarOp("imag", 1, "c", np.imag, "real"),
    ScalarOp("complex", 2, "f", _complex, "complex"),
    ScalarOp("philox", 2, "u", _philox, cost=60),  # uint64 only
]

SCALAR_OPS: Mapping[str, ScalarOp] = MappingProxyType({op.name: op for op in _TABLE})
"""Every operation that `Apply` can name. `minimum` and its kin may give either zero for 0.0 and -0.0."""
