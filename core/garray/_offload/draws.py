"""Random numbers for the program's own generators."""

from __future__ import annotations

import functools
import importlib
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from garray._array.array import garray
from garray._array.elementwise import Elementwise
from garray._array.views import reshaped
from garray._offload.outcomes import Result
from garray._offload.twins import DeclinedError, Twins
from garray._record.program import Value
from garray_run._callees import Callee
from garray_run._ledger import ledger

_MULTIPLIER, _MODULUS, _WORD = 0x2360ED051FC65DA44385DF649FCCF645, 2**128, 2**64
_COLUMNS = 512
_UINT64, _HALF = np.dtype(np.uint64), 2**32 - 1
_PARAMETERS = {"random": ("size",), "uniform": ("low", "high", "size")}

Drawn = tuple[garray, Result, Callable[[], None] | None]
"""The numbers, how NumPy lays them out, and what to call once they are sure to be used."""


def drawn(callee: Callee, args: tuple[Any, ...], options: dict[str, Any], twins: Twins, is_single: bool) -> Drawn:
    generator, *given = args
    name, values = callee.name.rpartition(".")[2], (*given, *options.values())
    if any(type(x) is np.ndarray for x in values):
        raise DeclinedError("a parameter is an array")
    if not ledger.draws_on_device:
        x, advance = _numpys_own(generator.bit_generator, twins, **dict(zip(_PARAMETERS[name], given)), **options)
    else:  # `--fast-random`: the engine's own stream, which the program's generator seeds
        kind = getattr(importlib.import_module("garray.random"), type(generator).__name__)
        x, advance = getattr(kind(int.from_bytes(generator.bytes(16), "little")), name)(*given, **options), None
    is_widened = is_single and x.dtype == np.float32 and not any(isinstance(v, type | np.dtype | str) for v in values)
    dtype = np.dtype(float) if is_widened else x.dtype
    return x, Result(np.ndarray, dtype, tuple(range(x.ndim)), (True,) * x.ndim, True), advance


def _numpys_own(bits: Any, twins: Twins, size: Any, low: Any = 0, high: Any = 1) -> tuple[garray, Callable[[], None]]:
    """The doubles that NumPy's PCG64 would give next.

    Its state is a linear congruential generator, so after `k` steps it is `start + sums[k] * step`, where `step` is
    what the first adds and `sums[k]` is the sum of the multiplier's first `k` powers. That gives each row its own start
    and step, and those give each element.
    """
    low, high, shape = float(low), float(high), tuple(map(int, np.atleast_1d(size)))
    if not 0 <= high - low < math.inf:
        raise DeclinedError("the range is not finite")
    state, count = bits.state, math.prod(shape)
    start = state["state"]["state"]
    step = divmod((start * (_MULTIPLIER - 1) + state["state"]["inc"]) % _MODULUS, _WORD)
    sums, powers, columns = ([twins.view(half, False) for half in table] for table in _tables(-(-count // _COLUMNS)))
    starts = _HIGH(*sums, *step, *divmod(start, _WORD)), _LOW(sums[1], step[1], start % _WORD)
    steps = _HIGH(*powers, *step, 0, 0), _LOW(powers[1], step[1], 0)
    x = _DOUBLE(*columns, *steps, *starts)
    x = reshaped(x if x.size == count else reshaped(x, (x.size,))[:count], shape)

    def advance() -> None:
        state["state"]["state"] = bits.advance(count).state["state"]["state"]
        bits.state = state  # `advance` alone would drop half a word that is waiting

    return (x if (low, high) == (0, 1) else low + (high - low) * x), advance


@functools.lru_cache(maxsize=16)
def _tables(rows: int) -> tuple[list[Any], ...]:
    """The sums and the powers at each row's start, and the sums for the columns, each as its high and low words."""
    columns, power, total = [], 1, 0
    for _ in range(_COLUMNS):
        total, power = (total + power) % _MODULUS, power * _MULTIPLIER % _MODULUS
        columns.append(total)
    sums, powers = [0], [1]
    for _ in range(rows - 1):
        sums.append((sums[-1] + powers[-1] * total) % _MODULUS)
        powers.append(powers[-1] * power % _MODULUS)
    return _halves(sums, (-1, 1)), _halves(powers, (-1, 1)), _halves(columns, (-1,))


def _halves(numbers: Sequence[int], shape: tuple[int, ...]) -> list[Any]:
    return [np.array(half, _UINT64).reshape(shape).copy() for half in zip(*[divmod(n, _WORD) for n in numbers])]


def _low(a: Value, b: Value, c: Value) -> Value:
    return a * b + c


def _high(a_high: Value, a: Value, b_high: Value, b: Value, c_high: Value, c: Value) -> Value:
    """The high word of `a * b + c` in 128 bits."""
    a0, a1, b0, b1 = a & _HALF, a.apply("right_shift", 32), b & _HALF, b.apply("right_shift", 32)
    middle = a1 * b0 + (a0 * b0).apply("right_shift", 32)
    carried = middle.apply("right_shift", 32) + (a0 * b1 + (middle & _HALF)).apply("right_shift", 32)
    return a1 * b1 + carried + a_high * b + a * b_high + c_high + (_low(a, b, c) < c).astype(_UINT64)


def _double(a_high: Value, a: Value, b_high: Value, b: Value, c_high: Value, c: Value) -> Value:
    """PCG's output, XSL RR, as 53 bits of a fraction."""
    high = _high(a_high, a, b_high, b, c_high, c)
    mixed, turn = high.apply("bitwise_xor", _low(a, b, c)), high.apply("right_shift", 58)
    word = mixed.apply("right_shift", turn) | mixed.apply("left_shift", (64 - turn) & 63)
    return word.apply("right_shift", 11).astype(np.int64).astype(np.float64) * 2.0**-53


_LOW, _HIGH, _DOUBLE = (
    Elementwise(f"PCG64{compute.__name__.replace('_', ' ')}", compute, lambda kinds, _: [_UINT64] * len(kinds))
    for compute in (_low, _high, _double)
)
