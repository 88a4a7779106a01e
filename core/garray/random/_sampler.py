"""Recording a draw: from a scalar program of random bits to an instruction that fuses like any other.

Element `i` of a draw uses Philox's counter `start + i`. Its further words, and its further attempts, come from the
keys that follow the stream's, so a draw uses one counter an element whatever its distribution.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from garray._array.array import garray, unwrapped
from garray._array.coercion import from_host, tape_among
from garray._array.dtypes import DType, default_float, promote, scalar_kind
from garray._array.instructions import broadcast_shapes, emit, emit_into, launch_value, recipe_for
from garray._array.views import broadcast, reshaped
from garray._plan.form import Shape
from garray._record.layout import Layout, dense_strides, new_layout
from garray._record.program import INT64, Program, Value
from garray._record.recipes import Recipe, Sizes
from garray._record.tape import Tape
from garray.random._steps import Steps
from garray.random._stream import Stream

Size = int | Sequence[int] | None

_INT32, _SINGLE = np.dtype(np.int32), np.dtype(np.float32)
_KEYS_AN_ATTEMPT = 16
_WORTH_A_LOOP = 2**12
"""Fewer elements than this are not worth a second launch, and a procedure to compile."""
_ENOUGH_INDICES = 2**15
_LONGEST_RUN = 32


class Source:
    """The random numbers of one element. Each call gives a new one, in the draw's float dtype."""

    def __init__(self, counter: Value, key: Value, dtype: DType) -> None:
        self.dtype = dtype
        self.accepted: Value | None = None
        """A rejection sampler sets this to whether its proposal stands."""
        self._counter, self._key, self._words = counter, key, 0
        self._spare: Value | None = None

    def bits(self) -> Value:
        """A uint64."""
        key = self._key + self._words if self._words else self._key
        self._words += 1
        return self._counter.apply("philox", key)

    def uniform(self) -> Value:
        """In [0, 1), evenly spaced."""
        word, kept = self._word(), np.finfo(self.dtype).nmant + 1
        return word.apply("right_shift", 8 * word.dtype.itemsize - kept).astype(self.dtype) * 2.0**-kept

    def positive(self) -> Value:
        """In (0, 1), and finer towards 0, where a logarithm makes a tail of it."""
        word = self._word()
        unit = (word.astype(self.dtype) + 0.5) * 2.0 ** (-8 * word.dtype.itemsize)
        return unit.apply("minimum", 1 - float(np.finfo(self.dtype).epsneg))

    def exponential(self) -> Value:
        return -self.positive().apply("log")

    def normal(self) -> Value:
        """By the Box-Muller transform."""
        return (self.exponential() * 2).apply("sqrt") * ((self.uniform() - 0.5) * math.tau).apply("cos")

    def _word(self) -> Value:
        """As many bits as the float has."""
        if self.dtype != _SINGLE:
            return self.bits()
        word, self._spare = self._spare, None
        if word is None:
            bits = self.bits()
            word, self._spare = bits, bits.apply("right_shift", 32)
        return word.astype(np.uint32)


@dataclass(frozen=True)
class Rule:
    """What the parameters at `places` must satisfy. `holds` takes numbers, NumPy arrays or `Value`s alike."""

    message: str
    holds: Callable[..., Any]
    places: tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Sampler:
    """A distribution, as `compute(source, *parameters)` for one element.

    Parameters have the draw's float dtype, except the first few if `dtypes` names theirs. A rejection sampler gives
    the first of its `attempts` proposals that stands, or else the last: `attempts` must make that too rare to
    measure. A kernel makes every first proposal, and a procedure then loops where that fell. With no procedure, a
    kernel tries all the proposals side by side, and then computes the right one again. Both give the same values.
    """

    name: str
    compute: Callable[..., Value]
    rules: Sequence[Rule] = ()
    attempts: int = 1
    dtypes: Sequence[DType] = ()

    def draw(
        self, stream: Stream, size: Size, *parameters: Any, dtype: DType | None = None, tape: Tape | None = None
    ) -> garray:
        """A broken rule raises now if its parameters are on the host, and else at the next read."""
        parameters = tuple(map(unwrapped, parameters))
        tape = tape or tape_among(parameters)
        late = tuple([rule for rule in self.rules if not checked_on_host(self.name, rule, parameters)])
        dtype = dtype or float_among(parameters)
        arrays: list[garray] = []
        numbers: list[Any] = []
        layouts: list[Layout | None] = []
        for parameter, wanted in zip(parameters, self._dtypes(len(parameters), dtype)):
            if _is_number(parameter):
                numbers.append(launch_value(parameter, wanted))
                layouts.append(None)
            else:
                arrays.append(parameter if isinstance(parameter, garray) else from_host(parameter, wanted, tape))
                layouts.append(arrays[-1]._layout)
        shape = shape_of(size, *[x.shape for x in arrays])
        scalars = (*stream.take(math.prod(shape)), *numbers)
        codes = [tape.faults.code(ValueError, f"{self.name}: {rule.message}") for rule in late]
        retries = self.attempts > 1 and tape.device.runs_procedures and math.prod(shape) >= _WORTH_A_LOOP
        if self.attempts > 1 and not retries:
            choice = recipe_for(tape, _first_accepted, self, Sizes(shape), dtype, tuple(layouts))
            arrays = [emit(tape, choice, arrays, scalars), *arrays]
        recipe = recipe_for(tape, _sample, self, Sizes(shape), dtype, tuple(layouts), late, size is None, retries)
        drawn = emit(tape, recipe, arrays, (*scalars, *codes))
        if retries:
            self._retry(drawn, dtype, [x is not None for x in layouts], arrays, scalars)
        return drawn

    def _retry(
        self, drawn: garray, dtype: DType, are_arrays: list[bool], arrays: list[garray], scalars: tuple[Any, ...]
    ) -> None:
        tape, flat = drawn._tape, reshaped(drawn, (drawn.size,))
        run = min(_LONGEST_RUN, -(-drawn.size // _ENOUGH_INDICES))
        arrays = [broadcast(x, drawn.shape) for x in arrays]
        storages = [x._storage for x in (flat, *arrays)]
        layouts, buffers = tuple([x._layout for x in (flat, *arrays)]), tuple(map(storages.index, storages))
        space = Sizes((-(-drawn.size // run),))
        recipe = recipe_for(tape, _retries, self, space, dtype, tuple(are_arrays), layouts, buffers)
        code = tape.faults.code(IndexError, f"{self.name}: an index is out of bounds")
        emit_into(flat, recipe, arrays, (code, run, *scalars))

    def _dtypes(self, count: int, dtype: DType) -> list[DType]:
        return [*self.dtypes, *[dtype] * (count - len(self.dtypes))]


def checked_on_host(name: str, rule: Rule, parameters: Sequence[Any]) -> bool:
    """Raise if the rule is broken; false if only the device can tell."""
    values = [parameters[place] for place in rule.places]
    if any(isinstance(value, garray) for value in values):
        return False
    holds = rule.holds(*[value if _is_number(value) else np.asarray(value) for value in values])
    if holds is not True and not np.all(holds):
        raise ValueError(f"{name}: {rule.message}")
    return True


def float_among(parameters: Sequence[Any]) -> DType:
    """The default float, or float64 if an array among the parameters has it."""
    dtypes = [x.dtype for x in map(unwrapped, parameters) if isinstance(x, garray | np.ndarray)]
    if any(dtype.kind == "c" for dtype in dtypes):
        raise TypeError("the parameters of a distribution must be real")
    return promote(default_float(), *dtypes) if dtypes else default_float()


def shape_of(size: Size, *shapes: Shape) -> Shape:
    """The shape of a draw with parameters of these shapes."""
    if size is None:
        return broadcast_shapes(*shapes)
    shape = tuple(map(operator.index, size)) if np.iterable(size) else (operator.index(size),)
    if min(shape, default=0) < 0:
        raise ValueError("negative dimensions are not allowed")
    if shapes and broadcast_shapes(shape, *shapes) != shape:
        raise ValueError(f"size {shape} is not compatible with parameters of shape {broadcast_shapes(*shapes)}")
    return shape


def _is_number(value: Any) -> bool:
    return type(value) in (float, int) or scalar_kind(value) is not None


def _begin(
    sampler: Sampler, program: Program, shape: Shape, dtype: DType, layouts: Sequence[Layout | None], attempt: Any
) -> tuple[Source, list[Value]]:
    """The source and the parameters, in a program over `shape` and perhaps one more axis."""
    still = (0,) * (len(program.shape) - len(shape))
    place = program.counter(dense_strides(shape, range(len(shape))) + still).astype(np.uint64)
    counter, key = program.scalar(np.uint64) + place, program.scalar(np.uint64)
    if attempt is not None:
        key += attempt.astype(np.uint64) * _KEYS_AN_ATTEMPT
    parameters = [
        program.scalar(wanted) if x is None else program.walk(x.dtype, x.strides_in(shape) + still).astype(wanted)
        for x, wanted in zip(layouts, sampler._dtypes(len(layouts), dtype))
    ]
    return Source(counter, key, dtype), parameters


def _first_accepted(sampler: Sampler, shape: Shape, dtype: DType, layouts: tuple[Layout | None, ...]) -> Recipe:
    program = Program(sampler.name, (*shape, sampler.attempts))
    attempt = program.counter((0,) * len(shape) + (1,)).astype(_INT32)
    source, parameters = _begin(sampler, program, shape, dtype, layouts, attempt)
    sampler.compute(source, *parameters)
    assert source.accepted is not None
    first = program.fold("min", source.accepted.where(attempt, sampler.attempts - 1))
    layout = new_layout(shape, _INT32)
    return program.reduce(first, layout, (*layout.strides, 0), (len(shape),))


def _sample(
    sampler: Sampler,
    shape: Shape,
    dtype: DType,
    layouts: tuple[Layout | None, ...],
    rules: tuple[Rule, ...],
    scalar: bool,
    marking: bool,
) -> Recipe:
    """With `marking`, it makes each first proposal, and leaves `_mark` where that falls."""
    program = Program(sampler.name, shape)
    attempt = program.load(new_layout(shape, _INT32)) if sampler.attempts > 1 and not marking else None
    source, parameters = _begin(sampler, program, shape, dtype, layouts, attempt)
    value = sampler.compute(source, *parameters)
    if marking:
        assert source.accepted is not None
        value = source.accepted.where(value, _mark(value.dtype))
    for rule in rules:
        program.check(rule.holds(*(parameters[place] for place in rule.places)))
    return program.store(value, new_layout(shape, value.dtype, scalar=scalar))


def _mark(dtype: DType) -> float:
    """A value that no rejection sampler gives."""
    return float(np.finfo(dtype).min) if dtype.kind == "f" else -1


def _retries(
    sampler: Sampler,
    space: Shape,
    dtype: DType,
    are_arrays: tuple[bool, ...],
    layouts: tuple[Layout, ...],
    buffers: tuple[int, ...],
) -> Recipe:
    """Each index sees to the marks in a run of elements, so that on a GPU most of its neighbours have work too."""
    steps = Steps(sampler.name, space[0], layouts)
    run, start, key = steps.scalar(INT64), steps.scalar(np.uint64), steps.scalar(np.uint64)
    place = steps.variable(steps.index() * run)
    end = (place + run).apply("minimum", steps.length(0, 0))
    attempt = steps.variable(steps.constant(1, np.uint64))
    with steps.loop():
        with steps.loop():
            steps.leave_if(place >= end)
            steps.leave_if(steps.read(0, [place]).apply("equal", _mark(layouts[0].dtype)))
            steps.set(place, place + 1)
        steps.leave_if(place >= end)
        elements = (_element(steps, array, len(layouts[array].shape), place) for array in range(1, len(layouts)))
        parameters = [
            next(elements).astype(wanted) if is_array else steps.scalar(wanted)
            for is_array, wanted in zip(are_arrays, sampler._dtypes(len(are_arrays), dtype))
        ]
        source = Source(start + place.astype(np.uint64), key + attempt * _KEYS_AN_ATTEMPT, dtype)
        value = sampler.compute(source, *parameters)
        assert source.accepted is not None
        settled = source.accepted | (attempt >= sampler.attempts - 1)
        with steps.when(settled):
            steps.write(value, [place])
            steps.set(place, place + 1)
        steps.set(attempt, settled.where(1, attempt + 1))
    return steps.recipe(buffers)


def _element(steps: Steps, array: int, rank: int, place: Value) -> Value:
    """An array's element at a flat place."""
    subscripts = []
    for axis in range(rank - 1, 0, -1):
        length = steps.length(array, axis)
        subscripts.append(place.apply("remainder", length))
        place = place.apply("floor_divide", length)
    return steps.read(array, [place, *reversed(subscripts)])
