"""Random numbers in a kernel, by the samplers of `garray.random`.

A call takes one of the generator's counters for each index, as a draw of an array does for each element. An index gets
its first word of bits from the generator's key, and each further word from the next key.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from garray._array.dtypes import DType, Kind
from garray._kernels.array_functions import dtype_named, shape_named
from garray._kernels.arrays import Arrays, broadcast, grid
from garray._kernels.functions import Function
from garray._kernels.numbers import Builder, Number, Refusal, letter, literal
from garray._kernels.values import NONE, Term, is_none
from garray._plan.form import Shape
from garray._record.program import INT64, Value
from garray.random import _continuous as continuous, _discrete as discrete
from garray.random._generator import Generator
from garray.random._sampler import Sampler, Source

_ZERO, _ONE, _FALSE = literal(0.0), literal(1.0), literal(False)


def reserve(generators: Sequence[Generator], space: Shape) -> list[int]:
    """Advance the generators past one call, and give the scalars that `begin` asks for."""
    if any(generator._numpys is not None for generator in generators):
        raise TypeError(
            "A kernel cannot draw from a generator that was made from one of NumPy's bit generators. "
            "Pass garray.random.default_rng(seed)."
        )
    return [*space[1:], *(word for generator in generators for word in generator._stream.take(math.prod(space)))]


def begin(out: Builder, names: Sequence[str], index: Sequence[Value]) -> dict[str, Draws]:
    if not names:
        return {}
    place = index[0] if index else out.constant(0, INT64)
    for along in index[1:]:
        place = place * out.scalar(INT64) + along
    return {name: Draws(out.scalar(np.uint64) + place.astype(np.uint64), out.scalar(np.uint64), out) for name in names}


class _Words(Source):
    """Its key is a variable, which moves on at each word."""

    def __init__(self, counter: Value, key: Value, dtype: DType, out: Builder) -> None:
        super().__init__(counter, key, dtype)
        self._out = out

    def bits(self) -> Value:
        word = self._counter.apply("philox", self._key)
        self._out.overwrite(self._key, self._key + 1)
        return word


class Draws:
    """One generator, at one index."""

    def __init__(self, counter: Value, key: Value, out: Builder) -> None:
        self._counter, self._key, self._out = counter, out.copy(key), out
        self.methods: dict[str, Function] = {
            "random": functools.partial(self._standard, continuous.RANDOM),
            "standard_normal": functools.partial(self._standard, continuous.STANDARD_NORMAL),
            "standard_exponential": functools.partial(self._standard, continuous.STANDARD_EXPONENTIAL),
            "uniform": self._uniform,
            "normal": self._normal,
            "exponential": self._exponential,
            "integers": self._integers,
        }

    def _standard(self, sampler: Sampler, arrays: Arrays, size: Term = NONE, dtype: Term = NONE) -> Term:
        wanted = dtype_named(arrays, dtype)
        if wanted is not None and wanted.char not in "fd":
            raise Refusal(f"`{sampler.name}` draws float32 or float64, not {wanted}")
        return self._draw(sampler, arrays, size, (), wanted or float)

    def _uniform(self, arrays: Arrays, low: Term = _ZERO, high: Term = _ONE, size: Term = NONE) -> Term:
        return self._draw(continuous.ORDERED_UNIFORM, arrays, size, (low, high))

    def _normal(self, arrays: Arrays, loc: Term = _ZERO, scale: Term = _ONE, size: Term = NONE) -> Term:
        return self._draw(continuous.NORMAL, arrays, size, (loc, scale))

    def _exponential(self, arrays: Arrays, scale: Term = _ONE, size: Term = NONE) -> Term:
        return self._draw(continuous.EXPONENTIAL, arrays, size, (scale,))

    def _integers(
        self,
        arrays: Arrays,
        low: Term,
        high: Term = NONE,
        size: Term = NONE,
        dtype: Term = NONE,
        endpoint: Term = _FALSE,
    ) -> Term:
        wanted, closed = dtype_named(arrays, dtype) or INT64, arrays.number(endpoint).literal
        if wanted.kind not in "biu" or closed is None:
            raise Refusal("`integers` takes an integer dtype, and True or False for `endpoint`")
        bounds = (literal(0), low) if is_none(high) else (low, high)
        least, most = (x.literal if isinstance(x, Number) else None for x in bounds)
        narrow = wanted.itemsize <= 4 or (type(least) is type(most) is int and most - least < 2**32)
        return self._draw(discrete.integers(wanted, bool(closed), not narrow), arrays, size, bounds, wanted)

    def _draw(
        self, sampler: Sampler, arrays: Arrays, size: Term, parameters: Sequence[Term], kind: Kind = float
    ) -> Term:
        shape = None if is_none(size) else shape_named(size)
        grids = broadcast([*map(arrays.grid, parameters)], shape)
        shape = grids[0].shape if grids else shape or ()
        drawn = [self._one(sampler, [x.item(index) for x in grids], kind) for index in np.ndindex(shape)]
        return arrays.new(grid(drawn, shape))

    def _one(self, sampler: Sampler, parameters: Sequence[Number], kind: Kind) -> Number:
        out, dtype = self._out, self._out.dtype_of(kind)
        if sampler.dtypes and any(letter(number.kind) not in "biu" for number in parameters):
            raise Refusal(f"the bounds of `{sampler.name}` must be integers")
        values = [*map(out.convert, parameters, sampler.dtypes or [dtype] * len(parameters))]
        for rule in sampler.rules:
            literals: list[Any] = [parameters[place].literal for place in rule.places]
            if None in literals:
                holds = rule.holds(*(values[place] for place in rule.places))
                out.require(holds, ValueError, f"in `{sampler.name}`, {rule.message}")
            elif not rule.holds(*literals):
                raise Refusal(f"in `{sampler.name}`, {rule.message}", ValueError)
        return Number(kind, sampler.compute(_Words(self._counter, self._key, dtype, out), *values))
