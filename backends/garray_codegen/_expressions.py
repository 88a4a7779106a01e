"""Scalar operations as C expressions. Arguments are names, so they may appear twice."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from garray_codegen._library import type_name

DType = np.dtype[Any]

MATH = {
    **{name: name for name in "exp exp2 expm1 log log2 log10 log1p sin cos tan sinh cosh tanh".split()},  # noqa: SIM905
    **{name: name for name in "cbrt erf erfc lgamma floor ceil trunc rint fmod nextafter".split()},  # noqa: SIM905
    **{f"arc{name}": f"a{name}" for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh", "tan2")},
    "power": "pow",
}
"""The operations on real floats that are a call to the mathematical library."""

# Signed overflow is undefined in C, so integers wrap by way of W, an unsigned type that is not promoted.
_TEMPLATES = {
    "add": {"b": "{0} | {1}", "iu": "{wrap}(({W}){0} + ({W}){1})", "f": "{0} + {1}"},
    "subtract": {"iu": "{wrap}(({W}){0} - ({W}){1})", "f": "{0} - {1}"},
    "multiply": {"b": "{0} & {1}", "iu": "{wrap}(({W}){0} * ({W}){1})", "f": "{0} * {1}"},
    "negative": {"iu": "{wrap}(0 - ({W}){0})", "f": "-{0}"},
    "divide": {"f": "{0} / {1}"},
    "floor_divide": {"u": "{1} ? {0} / {1} : 0"},
    "remainder": {"u": "{1} ? {0} % {1} : 0"},
    "fmod": {"u": "{1} ? {0} % {1} : 0", "i": "{1} == 0 || {1} == -1 ? 0 : {0} % {1}"},
    "sqrt": {"f": "sqrt({0})"},
    "absolute": {"u": "{0}", "i": "{0} < 0 ? {wrap}(0 - ({W}){0}) : {0}", "f": "fabs({0})"},
    "sign": {"u": "{0} != 0", "i": "({0} > 0) - ({0} < 0)", "f": "{0} != {0} ? {0} : ({T})(({0} > 0) - ({0} < 0))"},
    "minimum": {"biu": "{0} < {1} ? {0} : {1}", "f": "({0} < {1}) | ({0} != {0}) ? {0} : {1}"},
    "maximum": {"biu": "{0} > {1} ? {0} : {1}", "f": "({0} > {1}) | ({0} != {0}) ? {0} : {1}"},
    "fmin": {"biu": "{0} < {1} ? {0} : {1}", "f": "({0} < {1}) | ({1} != {1}) ? {0} : {1}"},
    "fmax": {"biu": "{0} > {1} ? {0} : {1}", "f": "({0} > {1}) | ({1} != {1}) ? {0} : {1}"},
    "copysign": {"f": "copysign({0}, {1})"},
    "equal": {"biuf": "{0} == {1}"},
    "not_equal": {"biuf": "{0} != {1}"},
    "less": {"biuf": "{0} < {1}"},
    "less_equal": {"biuf": "{0} <= {1}"},
    "isnan": {"biu": "0", "f": "{0} != {0}"},
    "isinf": {"f": "fabs({0}) == INFINITY"},
    "isfinite": {"f": "fabs({0}) < INFINITY"},
    "signbit": {"f": "bits_{T}({0}) >> {top}"},
    "bitwise_and": {"biu": "{0} & {1}"},
    "bitwise_or": {"biu": "{0} | {1}"},
    "bitwise_xor": {"biu": "{0} ^ {1}"},
    "invert": {"b": "{0} ^ 1", "iu": "({T})~{0}"},
    "left_shift": {"iu": "({W}){1} <= {top} ? {wrap}(({W}){0} << {1}) : 0"},
    # LLVM 19 never finishes compiling a vector of int8 shifted by a clamped count.
    "right_shift": {"u": "{1} <= {top} ? {0} >> {1} : 0", "i": "({W}){1} <= {top} ? {0} >> {1} : -({0} < 0)"},
    "real": {"c": "{0}.re"},
    "imag": {"c": "{0}.im"},
    "complex": {"f": "make_c{double}({0}, {1})"},
}


def operation(op: str, dtype: DType, args: Sequence[str]) -> str:
    """An op of the scalar table on arguments of `dtype`: an expression, or a call to the helper of its name."""
    if op == "where":
        return "{} ? {} : {}".format(*args)
    bits = 8 * dtype.itemsize
    for kinds, template in _TEMPLATES.get(op, {}).items():
        if dtype.kind in kinds:
            names = {"T": type_name(dtype), "W": f"u{max(32, bits)}", "wrap": _wrap(dtype)}
            return template.format(*args, **names, top=bits - 1, double=2 * bits)
    function = MATH[op] if dtype.kind == "f" and op in MATH else f"{op}_{type_name(dtype)}"
    return f"{function}({', '.join(args)})"


def cast(value: str, source: DType, target: DType) -> str:
    name = type_name(target)
    if source == target:
        return value
    if source == np.float16:
        return cast(f"widen_f16({value})", np.dtype(np.float32), target)
    if target.kind == "b":
        return f"{value}.re != 0 || {value}.im != 0" if source.kind == "c" else f"{value} != 0"
    if target.kind == "c":
        if source.kind == "b":
            return f"make_{name}({cast(value, source, np.finfo(target).dtype)}, 0)"
        real = type_name(np.finfo(target).dtype)
        parts = (f"{value}.re", f"{value}.im") if source.kind == "c" else (value, "0")
        return f"make_{name}(({real}){parts[0]}, ({real}){parts[1]})"
    if source.kind == "c":
        return cast(f"{value}.re", np.finfo(source).dtype, target)
    if target == np.float16:
        return f"to_half_f64({value})" if source == np.float64 else f"to_half_f32((f32){value})"
    if source.kind == "b" and target.kind == "f":  # gcc vectorises a choice, but not a cast of a comparison
        return f"({value} ? {literal(1, target)} : {literal(0, target)})"
    if source.kind == "f" and target.kind in "iu":
        # C leaves a negative or too large float undefined here; by way of a signed type it wraps, as in NumPy.
        if target == np.uint64:
            return f"{value} < 0 ? (u64)(i64){value} : (u64){value}"
        return f"({name})({'i32' if target.itemsize < 4 or target == np.int32 else 'i64'}){value}"
    if source.kind in "iu" and source.itemsize == 8 and target == np.float64:
        return f"to_double_{type_name(source)}({value})"
    return f"{_wrap(target)}({value})" if target.kind in "iu" else f"({name}){value}"


def _wrap(dtype: DType) -> str:
    """What cuts a wider integer down to `dtype`. For 16 bits it is a helper, which CUDA has cause to replace."""
    return f"wrap_{type_name(dtype)}" if dtype.itemsize == 2 else f"({type_name(dtype)})"


def literal(value: float, dtype: DType) -> str:
    name = type_name(dtype)
    if dtype.kind == "c":
        real = np.finfo(dtype).dtype
        return f"make_{name}({literal(value, real)}, 0)"
    if dtype == np.float16:
        return f"(f16){int(np.float16(value).view(np.uint16))}"
    if dtype.kind == "f":
        if math.isinf(value):
            return f"({name}){'-' * (value < 0)}INFINITY"
        return f"({float(value)!r}{'f' if dtype == np.float32 else ''})"
    if abs(value) < 2**31:
        return f"({name}){int(value)}"
    return f"({name}){int(value) % 2**64:#x}UL"


COMBINE = {"sum": "add", "prod": "multiply", "min": "minimum", "max": "maximum"}
"""The scalar op of each fold that has one."""


def identity(fold: str, dtype: DType) -> str:
    """The value that a fold starts from."""
    if fold in ("sum", "prod"):
        return literal(fold == "prod", dtype)
    if dtype.kind in "fc":
        low, high = -math.inf, math.inf
    else:
        low, high = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    extreme = high if fold.endswith("min") else low
    if dtype.kind == "c":
        part = literal(extreme, np.finfo(dtype).dtype)
        return f"make_{type_name(dtype)}({part}, {part})"
    return literal(extreme, dtype)


def beats(fold: str, dtype: DType, challenger: str, holder: str) -> str:
    """Whether a value is strictly more extreme than another, for `argmin` or `argmax`. NaN is the most extreme."""
    low, high = (challenger, holder) if fold == "argmin" else (holder, challenger)
    if dtype.kind == "f":
        return f"(!({high} <= {low}) & ({holder} == {holder}))"
    less = operation("less", dtype, (low, high))
    if dtype.kind == "c":
        return f"(!{operation('isnan', dtype, [holder])} && ({operation('isnan', dtype, [challenger])} || {less}))"
    return f"({less})"
