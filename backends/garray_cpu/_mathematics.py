"""Where kernels get `exp`, `sin` and the other elementary functions.

Each is a loop with the signature of NumPy's, in a table that kernels are handed when they are loaded. A single value
goes through the same loop as an array, so a function gives the same bits wherever it is called.

Most come from glibc's libmvec, which with AVX2 is two to ten times as fast as NumPy's loops, and about twice as fast
as SLEEF. The rest are NumPy's own loops, which exist everywhere; and for what NumPy lacks, the C library's functions.
"""

from __future__ import annotations

import ctypes
import platform
import struct
from collections.abc import Callable
from typing import Any

import numpy as np

from garray.backend import SCALAR_OPS, BackendUnavailableError
from garray_cc import features
from garray_cpu._addresses import address_of

FUNCTIONS = {
    **{op: op for op in ("exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "cbrt", "erf", "erfc", "hypot")},
    **{op: op for op in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
    **{f"arc{op}": f"a{op}" for op in ("sin", "cos", "tan", "sinh", "cosh", "tanh", "tan2")},
    "power": "pow",
}
"""C's names, by op. The table has a float32 and then a float64 entry for each, in this order."""

_VARIANTS = {"x86_64": ("d", 32), "aarch64": ("n", 16)}
"""The letter in libmvec's names, and the bytes in a vector."""
_TOO_ROUGH = {
    # It misses results that programs count on, such as log10(0.1), cbrt(27) and 10.0 ** -4.
    *(("log10", 64), ("cbrt", 32), ("cbrt", 64), ("power", 64)),
    # It passes the table's bound, or comes too close to be trusted.
    *(("log1p", 64), ("expm1", 64)),
}
_MENDED = {
    **{(op, bits): ("within_one", op) for op in ("sin", "cos") for bits in (32, 64)},
    ("exp", 32): ("vanishing", "exp"),
    ("exp", 64): ("through_exp2", "exp2"),
}
"""For an op at which libmvec is weak: the loop in `c/loops.c` that corrects it, and the function that it calls."""
_SCALAR_IN_NUMPY = ("sin", "cos", "hypot", "erf", "erfc")
"""With AVX-512, NumPy has vector loops for all the others. They are wider, and give NumPy's own bits."""
_LOOP = ctypes.CFUNCTYPE(None, ctypes.c_char_p, ctypes.c_char_p, ctypes.c_char_p, ctypes.c_void_p)


def find_libmvec() -> ctypes.CDLL | None:
    try:
        return ctypes.CDLL("libmvec.so.1")
    except OSError:
        return None


def table(runtime: ctypes.CDLL, libmvec: ctypes.CDLL | None) -> ctypes.Array[ctypes.c_void_p]:
    """For each function and precision, the address of its loop and then the loop's `data` argument."""
    entries = [
        _from_libmvec(op, bits, runtime, libmvec)
        or _from_numpy(op, bits, runtime)
        or (address_of(getattr(runtime, f"{op}_f{bits}")), None)
        for op in FUNCTIONS
        for bits in (32, 64)
    ]
    return (ctypes.c_void_p * (2 * len(entries)))(*(address for entry in entries for address in entry))


def on_arrays(functions: ctypes.Array[ctypes.c_void_p], op: str, dtype: np.dtype[Any]) -> Callable[..., Any]:
    """A function of the table, for NumPy arrays."""
    place = 2 * (2 * list(FUNCTIONS).index(op) + (dtype.itemsize == 8))
    loop, data = _LOOP(functions[place] or 0), functions[place + 1]

    def call(*args: Any) -> Any:
        inputs = [np.asarray(x, order="C") for x in (np.broadcast_arrays(*args) if args[1:] else args)]
        out = np.empty(inputs[0].size + 1, dtype)[1:]  # set apart, since NumPy takes another path for arrays that touch
        pointers = struct.pack("3P", *[x.ctypes.data for x in (*inputs, out)], *[0] * (2 - len(inputs)))
        loop(pointers, struct.pack("N", out.size), struct.pack("3N", *[dtype.itemsize] * 3), data)
        return out.reshape(inputs[0].shape)

    return call


def _from_libmvec(op: str, bits: int, runtime: ctypes.CDLL, libmvec: ctypes.CDLL | None) -> tuple[int, int] | None:
    if (op, bits) in _TOO_ROUGH or ("avx512dq" in features() and op not in _SCALAR_IN_NUMPY):
        return None
    loop_name, op = _MENDED.get((op, bits), ("on_vectors", op))
    variant, size = _VARIANTS.get(platform.machine(), ("", 0))
    name = f"_ZGV{variant}N{8 * size // bits}{'v' * SCALAR_OPS[op].arity}_{FUNCTIONS[op]}{'f' * (bits == 32)}"
    loop, function = getattr(runtime, f"{loop_name}_f{bits}", None), getattr(libmvec, name, None)
    return (address_of(loop), address_of(function)) if loop and function else None


def _from_numpy(op: str, bits: int, runtime: ctypes.CDLL) -> tuple[int, int | None] | None:
    if (ufunc := getattr(np, op, None)) is None:
        return None
    code, found = "f" if bits == 32 else "d", (ctypes.c_void_p * 2)()
    place = ufunc.types.index(f"{code * ufunc.nin}->{code}")
    if not runtime.find_loop(ctypes.py_object(ufunc), ufunc.nin, ufunc.ntypes, place, found):
        raise BackendUnavailableError(
            f"the loops of numpy.{op} are not where NumPy 2's C API puts them. "
            f"Install an older NumPy than {np.__version__}, or a newer garray."
        )
    return found[0] or 0, found[1]
