"""Arithmetic on numbers, with the bits that Python and NumPy give. Python and NumPy themselves say the types.

A function here returns None for what it has no C for.
"""

from __future__ import annotations

import math
import operator
import platform
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from garray_run._loops import boxed, machine
from garray_run._loops.code import Code
from garray_run._loops.values import BOOL, COMPLEX, FLOAT, INT, MISSING, NUMBERS, Type, Unsupported, Value, literal

UFUNCS = {
    "add": np.add, "sub": np.subtract, "mul": np.multiply, "truediv": np.divide, "floordiv": np.floor_divide,
    "mod": np.remainder, "pow": np.power, "and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor,
    "lshift": np.left_shift, "rshift": np.right_shift, "neg": np.negative, "pos": np.positive, "invert": np.invert,
    "abs": np.absolute, "lt": np.less, "le": np.less_equal, "gt": np.greater, "ge": np.greater_equal, "eq": np.equal,
    "ne": np.not_equal,
}  # fmt: skip
"""By the name of the operator."""
IS_UNFUSED = platform.machine().lower() in ("x86_64", "amd64")
"""Whether Python and NumPy were built to round a product before they add to it. On Arm, compilers fuse the two."""
_MIXES_REALS = sys.version_info >= (3, 14)
"""Whether a float stays real when it meets a complex number, which decides the signs of zeros."""

_ORDERS = {"less": "<", "less_equal": "<=", "greater": ">", "greater_equal": ">=", "equal": "==", "not_equal": "!="}
_ROUNDINGS = "floor", "ceil", "trunc", "rint"
_FORMS: dict[str, dict[str, str]] = {
    "add": {"b": "{0} | {1}", "iu": "(u64){0} + {1}", "f": "{0} + {1}", "c": "{0} + {2}; {1} + {3}"},
    "subtract": {"iu": "(u64){0} - {1}", "f": "{0} - {1}", "c": "{0} - {2}; {1} - {3}"},
    "multiply": {"b": "{0} & {1}", "iu": "(u64){0} * {1}", "f": "{0} * {1}"},
    "square": {"iu": "(u64){0} * {0}", "f": "{0} * {0}"},
    "divide": {"f": "{0} / {1}"},
    "reciprocal": {"f": "1 / {0}"},
    "floor_divide": {"i": "floor_quotient({0}, {1})", "u": "{1} ? {0} / {1} : 0", "f": "quotient_{T}(m, {0}, {1})"},
    "remainder": {"i": "floor_remainder({0}, {1})", "u": "{1} ? {0} % {1} : 0", "f": "remainder_{T}(m, {0}, {1})"},
    "negative": {"iu": "-(u64){0}", "f": "-{0}", "c": "-{0}; -{1}"},
    "positive": {"iuf": "{0}", "c": "{0}; {1}"},
    "conjugate": {"iuf": "{0}", "c": "{0}; -{1}"},
    "absolute": {"bu": "{0}", "i": "{0} < 0 ? -(u64){0} : {0}", "f": "__builtin_fabs{f}({0})"},
    "fabs": {"f": "__builtin_fabs{f}({0})"},
    "sign": {"iu": "({0} > 0) - ({0} < 0)", "f": "{0} > 0 ? 1 : {0} < 0 ? -1 : {0} == 0 ? 0 : {0}"},
    "sqrt": {"f": "__builtin_sqrt{f}({0})"},
    "maximum": {"biuf": "{0} > {1} || {0} != {0} ? {0} : {1}"},
    "minimum": {"biuf": "{0} < {1} || {0} != {0} ? {0} : {1}"},
    "bitwise_and": {"biu": "{0} & {1}"},
    "bitwise_or": {"biu": "{0} | {1}"},
    "bitwise_xor": {"biu": "{0} ^ {1}"},
    "invert": {"b": "!{0}", "iu": "~{0}"},
    "left_shift": {"iu": "(u64){1} < 8 * sizeof({T}) ? (u64){0} << {1} : 0"},
    "right_shift": {"iu": "(u64){1} < 8 * sizeof({T}) ? {0} >> {1} : -({T})({0} < 0)"},
    "logical_and": {"biuf": "({0} != 0) & ({1} != 0)"},
    "logical_or": {"biuf": "({0} != 0) | ({1} != 0)"},
    "logical_xor": {"biuf": "({0} != 0) ^ ({1} != 0)"},
    "logical_not": {"biuf": "{0} == 0"},
    "isnan": {"biuf": "{0} != {0}"},
    "isinf": {"f": "__builtin_isinf({0}) != 0"},
    "isfinite": {"f": "FINITE({0})"},
    **{name: {"f": f"__builtin_{name}{{f}}({{0}})"} for name in _ROUNDINGS},
    **{name: {"biuf": f"{{0}} {sign} {{1}}"} for name, sign in _ORDERS.items()},
}
"""The C for a ufunc whose result is exact, by the kinds of its operands. A semicolon parts a complex result."""
_FORMS["equal"]["c"], _FORMS["not_equal"]["c"] = "{0} == {2} && {1} == {3}", "{0} != {2} || {1} != {3}"
_PRODUCT = "{0} * {2} - {1} * {3}; {0} * {3} + {1} * {2}"


def _written(code: Code, form: str, result: Type, operands: Sequence[Value]) -> Value:
    field = operands[0].type.fields[0]
    text = form.format(*[word for x in operands for word in x.words], T=field, f="f" * (field == "f32"))
    return code.value(result, *text.split("; "))


# Conversions


def truth(x: Value) -> str:
    return x.word if x.type.letter == "b" else f"({' || '.join(f'{word} != 0' for word in x.words)})"


def cast(code: Code, x: Value, to: Type) -> Value:
    """As `astype` does it, but an integer of Python's must fit."""
    if x.type == to:
        return x
    if to.letter == "b":
        return code.value(to, truth(x))
    if x.type.letter == "c" and to.letter != "c":
        raise Unsupported("a complex number that is made real")
    if x.type == INT and to.letter in "iu":
        _require_to_fit(code, x, to)
    first = f"(f64){x.word}" if x.type == INT and to.letter in "fc" else x.word
    return code.value(to, first, *x.words[1:], "0")


def _require_to_fit(code: Code, x: Value, to: Type) -> None:
    limits = np.iinfo(to.dtype)
    if x.type.letter == "f":
        code.fail_if(f"!((f64){x.word} > {float(limits.min - 1).hex()} && {x.word} < {float(limits.max + 1).hex()})")
    elif not np.can_cast(x.type.dtype, to.dtype) and (
        x.literal is MISSING or not limits.min <= x.literal <= limits.max
    ):
        code.fail_if(f"({to.fields[0]}){x.word} != (__int128){x.word}")


def stored(code: Code, x: Value, to: Type) -> Value:
    """As an element of an array, or as the argument of `int` or of a type of NumPy's. Where those could raise, or
    differ from one another, Python is left to decide."""
    is_wrapped = x.type.letter in "iu" and not x.type.is_python and to.letter == "u"
    if x.type.letter in "iuf" and to.letter in "iu" and x.type != INT and not is_wrapped:
        _require_to_fit(code, x, to)
    return cast(code, x, to)


def as_index(code: Code, x: Value) -> str:
    return stored(code, x, INT).word


# NumPy's


def loop_types(ufunc: Any, operands: Sequence[Type]) -> list[Type] | None:
    """Those that NumPy casts the operands to, and then that of the result."""
    is_exact = ufunc.__name__ in _ORDERS and all(of.letter in "biu" for of in operands)
    given = [of.of if of.is_python and of != BOOL and not is_exact else of.dtype for of in operands]
    try:
        found = [NUMBERS.get(dtype.type) for dtype in ufunc.resolve_dtypes((*given, None))]
    except (TypeError, ValueError):
        return None
    return None if None in found else found  # type: ignore[return-value]


def _form(name: str, letter: str) -> str | None:
    return next((form for letters, form in _FORMS.get(name, {}).items() if letter in letters), None)


def is_exact(ufunc: Any, loop: Sequence[Type]) -> bool:
    return _form(ufunc.__name__, loop[0].letter) is not None


def exactly(code: Code, ufunc: Any, operands: Sequence[Value], result: Type) -> Value:
    """The operands have the types of one of the ufunc's loops, which `is_exact`."""
    if len({x.type.letter for x in operands}) > 1:  # a signed integer is compared with an unsigned one
        operands = [Value(x.type, f"(__int128){x.word}") for x in operands]
    return _written(code, str(_form(ufunc.__name__, operands[0].type.letter)), result, operands)


def own_loop(code: Code, ufunc: Any, loop: Sequence[Type]) -> str | None:
    """The address of NumPy's own loop. One over integers may raise, so it is not offered."""
    *given, result = (of.dtype.char for of in loop)
    signature = f"{''.join(given)}->{result}"
    is_numpys = getattr(np, ufunc.__name__, None) is ufunc
    if loop[0].letter not in "fc" or signature not in ufunc.types or not is_numpys:
        return None
    addresses = machine.loop_of(ufunc, ufunc.types.index(signature))
    return f"&{code.constant(*addresses)}" if addresses[0] else None


def in_memory(x: Value) -> str:
    """The address of a copy, with room after it, since NumPy takes another path for operands that touch."""
    return f"(address)({x.type.fields[0]}[4]){{{', '.join(x.words)}}}"


def apply(code: Code, ufunc: Any, operands: Sequence[Value], result: Type) -> Value | None:
    loop = loop_types(ufunc, [x.type for x in operands])
    if loop is None or loop[-1].dtype != result.dtype:
        return None
    if is_exact(ufunc, loop):
        return exactly(code, ufunc, [cast(code, *pair) for pair in zip(operands, loop)], result)
    if not (address := own_loop(code, ufunc, loop)):
        return None
    arrays = ", ".join(in_memory(cast(code, *pair)) for pair in zip(operands, loop))
    steps = ", ".join([*"0" * len(operands), str(result.dtype.itemsize)])
    with code.block(""):
        code.line(f"{result.fields[0]} result[4];")
        code.line(f"apply({address}, (address[]){{{arrays}, (address)result}}, (isize[]){{1}}, (isize[]){{{steps}}});")
        return code.value(result, "result[0]", "result[1]")


def _of_scalars(code: Code, name: str, operands: Sequence[Value], result: Type) -> Value | None:
    """NumPy's scalars have their own `**`, `*` and `abs`, unless both operands must be cast. These are C's."""
    if name == "pow" and result.letter in "iu":
        base, exponent = (cast(code, x, result) for x in operands)
        code.fail_if(f"{exponent.word} < 0")
        return code.value(result, f"wrapped_power({base.word}, {exponent.word})")
    if name == "abs" and operands[0].type.letter == "c":
        return code.value(result, libm(code, "hypot", result, *operands[0].words))
    if name in ("pow", "mul") and result.letter in "fc" and any(x.type == result for x in operands):
        a, b = (cast(code, x, result) for x in operands)
        if result.letter == "c":
            return _written(code, _PRODUCT, result, (a, b)) if name == "mul" and IS_UNFUSED else None
        if name == "pow":
            return code.value(result, _power(code, a, b, operands[1].literal))
    if name == "truediv" and operands[1].type == INT and operands[0].type.letter in "iu":
        huge = boxed.tried(operator.truediv, [operands[0], literal(2**40)])
        return None if isinstance(huge, Exception) else apply(code, np.divide, operands, result)
    return apply(code, UFUNCS[name], operands, result)


def libm(code: Code, name: str, of: Type, *arguments: str) -> str:
    """A call of the very function that Python and NumPy call."""
    field = of.fields[0]
    address = code.constant(machine.LIBM[name + "f" * (field == "f32")])
    return f"(({field} (*)({', '.join([field] * len(arguments))})){address})({', '.join(arguments)})"


def _power(code: Code, a: Value, b: Value, exponent: Any) -> str:
    is_fixed = exponent in (0.5, *range(2, 15)) and a.type.fields[0] == "f64"
    return f"fixed_power(m, {a.word}, {float(exponent)})" if is_fixed else libm(code, "pow", a.type, a.word, b.word)


# Python's


def _of_integers(code: Code, name: str, operands: Sequence[Value], result: Type) -> Value | None:
    a, b = (cast(code, x, INT).word for x in (operands[0], operands[-1]))
    if code.burst and (line := code.burst.combined(name, a, b)):
        return Value(INT, code.burst.along(line, code.variable))
    if code.burst and name == "mod" and operands[1].literal is MISSING and code.burst.keeps_within(a, b):
        return Value(INT, a)  # as in `u[(i + 1) % n]`
    if name in ("add", "sub", "mul", "pow"):
        total = Value(INT, code.variable("i64"))
        test = f"{b} < 0 || power_overflows" if name == "pow" else f"__builtin_{name}_overflow"
        with code.block(""):
            code.line("i64 result;")
            code.fail_if(f"{test}({a}, {b}, &result)")
            code.line(f"{total.word} = result;")
        return total
    failure = {
        "truediv": f"{b} == 0 || !IS_EXACT({a}) || !IS_EXACT({b})",
        "floordiv": f"{b} == 0 || ({b} == -1 && {a} == LEAST)",
        "mod": f"{b} == 0",
        "neg": f"{a} == LEAST",
        "abs": f"{a} == LEAST",
        "lshift": f"(u64){b} > 63 || (i64)((u64){a} << {b}) >> {b} != {a}",
        "rshift": f"{b} < 0",
    }
    if name in failure:
        code.fail_if(failure[name])
    if name == "truediv":
        return code.value(FLOAT, f"(f64){a} / (f64){b}")
    return exactly(code, UFUNCS[name], [Value(INT, a), Value(INT, b)][: len(operands)], result)


def _of_floats(code: Code, name: str, operands: Sequence[Value], result: Type) -> Value | None:
    given = [cast(code, x, FLOAT) for x in operands]
    if name == "pow":
        power = code.value(FLOAT, _power(code, given[0], given[1], operands[1].literal))
        code.fail_if(f"!FINITE({power.word}) && FINITE({given[0].word}) && FINITE({given[1].word})")
        return power
    if name in ("truediv", "floordiv", "mod"):
        code.fail_if(f"{given[1].word} == 0")
    return exactly(code, UFUNCS[name], given, result)


def _of_complex(code: Code, name: str, operands: Sequence[Value], result: Type) -> Value | None:
    given = [cast(code, x, COMPLEX) for x in operands]
    reals = [x.type.letter != "c" and _MIXES_REALS for x in operands]
    if name == "abs":
        found = code.value(FLOAT, libm(code, "hypot", FLOAT, *given[0].words))
    elif name == "mul" and any(reals):
        return _written(code, "{0} * {2}; {0} * {3}" if reals[0] else "{0} * {2}; {1} * {2}", COMPLEX, given)
    elif name == "mul" and IS_UNFUSED:
        found = _written(code, _PRODUCT, COMPLEX, given)
    elif name == "pow" and operands[1].literal == 2 and IS_UNFUSED and not _MIXES_REALS:
        square = _written(code, _PRODUCT, COMPLEX, given[:1] * 2)
        found = _written(code, _PRODUCT, COMPLEX, (literal(1 + 0j), square))
    elif name in ("add", "sub") and any(reals):
        sign = "+" if name == "add" else "-"
        return _written(code, f"{{0}} {sign} {{2}}; {sign + '{3}' if reals[0] else '{1}'}", COMPLEX, given)
    else:
        return exactly(code, UFUNCS[name], given, result) if name in ("add", "sub", "neg", "pos", "eq", "ne") else None
    code.fail_if(" || ".join(f"!FINITE({word})" for word in found.words))  # versions of Python differ here
    return found


def operate(code: Code, name: str, operands: Sequence[Value]) -> Value | None:
    """An operator, or `abs`."""
    function = getattr(operator, f"__{name}__")
    is_literal = all(x.literal is not MISSING for x in operands)
    if is_literal and name in ("pow", "lshift") and abs(operands[1].literal) > 1024:
        return None
    found = boxed.tried(function, operands)
    if isinstance(found, Exception):
        code.fail()
    if is_literal:
        return literal(found)
    result = NUMBERS.get(type(found))
    if result is None or name not in UFUNCS:
        return None
    if not result.is_python:
        return _of_scalars(code, name, operands, result)
    letters = {x.type.letter for x in operands}
    if letters <= {"b", "i"} and not (name == "pow" and result == FLOAT):
        return _of_integers(code, name, operands, result)
    for x in operands if result == BOOL else ():
        if x.type == INT:  # it is compared exactly
            code.fail_if(f"!IS_EXACT({x.word})")
    if "c" in letters:
        return _of_complex(code, name, operands, result)
    return None if result == COMPLEX else _of_floats(code, name, operands, result)


def of_math(code: Code, name: str, operands: Sequence[Value]) -> Value | None:
    """A function of `math`, which raises where C gives an infinity or a NaN for finite arguments."""
    if any(x.type.letter == "c" for x in operands) or len(operands) != 1 + (name in ("atan2", "pow", "fmod")):
        return None
    if name in _ROUNDINGS:
        x = operands[0]
        if x.type.letter != "f" or (name == "trunc" and not issubclass(x.type.of, float)):
            return x if x.type == INT else None
        return stored(code, code.value(FLOAT, f"__builtin_{name}({x.word})"), INT)
    given = [cast(code, x, FLOAT) for x in operands]
    if name in ("isnan", "isinf", "isfinite", "fabs"):
        return exactly(code, getattr(np, name), given, FLOAT if name == "fabs" else BOOL)
    if name == "sqrt":
        code.fail_if(f"{given[0].word} < 0")
        return exactly(code, np.sqrt, given, FLOAT)
    if name not in machine.LIBM or name == "hypot" or not hasattr(math, name):  # Python has a `hypot` of its own
        return None
    result = code.value(FLOAT, libm(code, name, FLOAT, *[x.word for x in given]))
    code.fail_if(f"!FINITE({result.word}) && {given[0].word} == {given[0].word}")
    return result
