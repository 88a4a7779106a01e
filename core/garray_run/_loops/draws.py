"""Random numbers, one at a time, from the very functions that NumPy's generators call."""

from __future__ import annotations

import ctypes
import functools
import importlib
from collections.abc import Mapping, Sequence

import numpy as np

from garray_run._loops import arrays, numbers
from garray_run._loops.code import Code
from garray_run._loops.values import ARRAY, FLOAT, INT, NUMBER, NUMBERS, Value, literal

OF_PYTHON = frozenset(
    ("random", "uniform", "randint", "randrange", "gauss", "normalvariate", "expovariate", "choice", "getrandbits")
)
"""The methods of `random.Random` that touch only their arguments."""
_REALS: dict[str, dict[str, float]] = {
    **{name: {} for name in ("rand", "random", "random_sample", "randn", "standard_normal")},
    "uniform": {"low": 0.0, "high": 1.0},
    "normal": {"loc": 0.0, "scale": 1.0},
    "exponential": {"scale": 1.0},
}
"""With their parameters and the defaults of those."""
_A_REAL, _AN_INTEGER = 500, 2000
"""The nanoseconds that NumPy takes."""


@functools.cache
def _address(name: str) -> int:
    """NumPy exports its distributions from this library, for use through CFFI. It is 0 if that one is missing."""
    library = ctypes.CDLL(importlib.import_module("numpy.random._generator").__file__)
    return ctypes.cast(getattr(library, f"random_{name}", 0), ctypes.c_void_p).value or 0


def draw(code: Code, source: Value, name: str, args: Sequence[Value], keywords: Mapping[str, Value]) -> Value | None:
    code.calls_out += 1
    is_legacy = source.type.of is np.random.RandomState
    if not (is_legacy or source.type.of is np.random.Generator) or not _address("bounded_uint64_fill"):
        return None
    if name in ("randint", "integers", "choice") and not keywords:
        return _integer(code, source, name, args, is_legacy)
    parameters = _REALS.get(name)
    if parameters is None or len(args) > len(parameters) or not set(keywords) <= set([*parameters][len(args) :]):
        return None
    given = {key: literal(x) for key, x in parameters.items()} | dict(zip(parameters, args)) | dict(keywords)
    if not all(x.is_a(NUMBER) and x.type.letter != "c" for x in given.values()):
        return None
    words = [numbers.cast(code, x, FLOAT).word for x in given.values()]
    if "scale" in given:
        code.fail_if(f"__builtin_signbit({words[-1]})")
    if name == "uniform":
        words[1] = code.variable("f64", f"{words[1]} - {words[0]}")
        code.fail_if(f"!FINITE({words[1]})" + f" || __builtin_signbit({words[1]})" * (not is_legacy))
    if not (drawn := _real(code, source, name, words, is_legacy)):
        return None
    code.act()
    code.saves(_A_REAL)
    return code.value(FLOAT, drawn)


def _real(code: Code, source: Value, name: str, words: Sequence[str], is_legacy: bool) -> str | None:
    bits = f"((Bits*){source.words[1]})"
    unit = f"{bits}->next_double({bits}->state)"
    if name in ("rand", "random", "random_sample"):
        return unit
    if name == "uniform" or not is_legacy:
        function = f"((f64 (*)({', '.join(['Bits*', *['f64'] * len(words)])})){code.constant(_address(name))})"
        return f"{function}({', '.join([bits, *words])})"
    if name == "exponential":
        return f"{words[0]} * -{numbers.libm(code, 'log', FLOAT, f'1.0 - {unit}')}"
    if not numbers.IS_UNFUSED:
        return None
    code.fail_if(f"!m->gauss(m, {source.word}, {bits})")
    return f"{words[0]} + {words[1]} * values[0].d" if words else "values[0].d"


def _integer(code: Code, source: Value, name: str, args: Sequence[Value], is_legacy: bool) -> Value | None:
    items = args[0] if name == "choice" and len(args) == 1 and args[0].is_a(ARRAY) and args[0].type.rank == 1 else None
    bounds = [Value(INT, arrays.shape_of(items)[0])] if items else args
    if not 0 < len(args) <= 2 - (name == "choice") or not all(map(arrays.is_integer, bounds)):
        return None
    if is_legacy and np.dtype("long").itemsize < 8:  # its bounds would have to fit that
        return None
    items = items and items.computed(code)
    low, high = [literal(0).word, *[numbers.as_index(code, x) for x in bounds]][-2:]
    code.fail_if(f"{low} >= {high}")
    code.act()
    code.saves(_AN_INTEGER)
    fill = code.constant(_address("bounded_uint64_fill"))
    result = INT if is_legacy or name == "choice" else NUMBERS[np.int64]
    drawn = code.value(result, f"bounded({fill}, {source.words[1]}, {low}, (u64){high} - {low} - 1, {int(is_legacy)})")
    return arrays.row(code, items, drawn.word) if items else drawn
