"""Where kernels get `exp`, `sin` and the other elementary functions.

Each is a loop with the signature of NumPy's, in a table that kernels are handed when they are loaded. A single value
goes through the same loop as an array, so a function gives the same bits wherever it is called.

The first choice is glibc's libmvec: two to ten times as fast as NumPy's loops, and about twice as fast as SLEEF. Next
come NumPy's own loops, which exist everywhere; and for what NumPy lacks, the C library.
"""

from __future__ import annotations

import ctypes
import platform
from collections.abc import Iterator
from typing import Any

import numpy as np

from garray.backend import SCALAR_OPS
from garray_cpu._loader import address_of

FUNCTIONS = {
    **{op: op for op in ("exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "cbrt", "erf", "erfc", "hypot")},
    **{op: op for op in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
    **{f"arc{op}": f"a{op}" for op in ("sin", "cos", "tan", "sinh", "cosh", "tanh", "tan2")},
    "power": "pow",
}
"""C's names, by op. The table has a float32 and then a float64 entry for each, in this order."""

_VARIANTS = {"x86_64": {64: "e", 32: "d", 16: "b"}, "aarch64": {16: "n"}}
"""The letters in libmvec's names, by bytes in a vector."""
_LIBMVEC_ULP = 4
"""What glibc promises. A function with a tighter bound is taken only in the variant that the tests have measured."""
_MEASURED_VARIANT = "d"


class _Ufunc(ctypes.Structure):
    """The start of `PyUFuncObject`, in NumPy's C interface."""

    _fields_ = (
        ("head", ctypes.c_byte * object.__basicsize__),
        *((name, ctypes.c_int) for name in ("nin", "nout", "nargs", "identity")),
        ("functions", ctypes.POINTER(ctypes.c_void_p)),
        ("data", ctypes.POINTER(ctypes.c_void_p)),
    )


def find_libmvec() -> ctypes.CDLL | None:
    try:
        return ctypes.CDLL("libmvec.so.1")
    except OSError:
        return None


def table(runtime: ctypes.CDLL, libmvec: ctypes.CDLL | None) -> ctypes.Array[ctypes.c_void_p]:
    """The address of each loop, and then that of its last argument."""
    entries = [next(_sources(op, np.dtype(code), runtime, libmvec)) for op in FUNCTIONS for code in "fd"]
    return (ctypes.c_void_p * (2 * len(entries)))(*(address for entry in entries for address in entry))


def _sources(
    op: str, dtype: np.dtype[Any], runtime: ctypes.CDLL, libmvec: ctypes.CDLL | None
) -> Iterator[tuple[int, int | None]]:
    """Best first."""
    arity, bits = SCALAR_OPS[op].arity, 8 * dtype.itemsize
    name = FUNCTIONS[op] + "f" * (bits == 32)
    for size, variant in _VARIANTS.get(platform.machine(), {}).items():
        loop = getattr(runtime, f"on_{size}_bytes_f{bits}", None)
        function = getattr(libmvec, f"_ZGV{variant}N{size // dtype.itemsize}{'v' * arity}_{name}", None)
        if loop and function and (SCALAR_OPS[op].ulp >= _LIBMVEC_ULP or variant == _MEASURED_VARIANT):
            yield address_of(loop), address_of(function)
    if ufunc := getattr(np, op, None):
        place, fields = ufunc.types.index(f"{dtype.char * arity}->{dtype.char}"), _Ufunc.from_address(id(ufunc))
        yield fields.functions[place], fields.data[place] if fields.data else None
    yield address_of(getattr(runtime, f"each_{name}")), None
