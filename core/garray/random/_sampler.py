"""Recording a draw: from a scalar program of random bits to an instruction that fuses like any other.

Element `i` of a draw uses Philox's counter `start + i`. Its further words, and its further attempts, come from the
keys that follow the stream's, so a draw uses one counter an element whatever its distribution.
"""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from garray._array.array import garray
from garray._array.coercion import TYPED, from_host, tape_among
from garray._array.dtypes import DType, default_float, promote, scalar_kind
from garray._array.instructions import common_tape, emit, emit_into, recipe_for
from garray._array.known import unwrapped
from garray._array.scalars import launch_value
from garray._functions.conventions import is_gpu
from garray._functions.steps import Steps, bad_index
from garray._plan.form import Shape
from garray._record.layout import Layout, broadcast_shapes, dense_strides, layout_of, new_layout
from garray._record.program import INT64, Program, Value
from garray._record.recipes import Recipe, Sizes
from garray._record.tape import Tape
from garray._record.tapes import tape_of
from garray._runtime.site import user_line
from garray.random._stream import Stream

Size = int | Sequence[int] | None

_INT32, _SINGLE = np.dtype(np.int32), np.dtype(np.float32)
PLAIN = int, float
_ANY_SIZE = frozenset([(), (1,)])
_KEYS_AN_ATTEMPT = 16
_WORTH_A_LOOP = 2**12
"""On a CPU, fewer elements than this are not worth a second launch, and a procedure to compile."""
_ENOUGH_INDICES = 2**17
_LONGEST_RUN = 16
"""On a GPU an index takes so many elements in turn, so that a rejection seldom keeps its neighbours waiting."""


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

    @property
    def skips(self) -> bool:
        """Whether `only_if` saves any work."""
        return isinstance(self._counter.program, Steps)

    def only_if(self, needed: Value, compute: Callable[[], Value], otherwise: Value) -> Value:
        """A procedure skips it where it is not needed. So it may make only an element's last draw."""
        steps = needed.program
        if not isinstance(steps, Steps):
            return needed.where(compute(), otherwise)
        value = steps.variable(otherwise)
        with steps.when(needed):
            steps.set(value, compute())
        return value

    def number(self, value: float) -> Value:
        return self._counter.program.constant(value, self.dtype)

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
    measure. A procedure loops until then; on a CPU it comes after a kernel, which makes the first proposals in vectors.
    With no procedure, a kernel tries all the proposals side by side, and then computes the right one again. All give
    the same values.
    """

    name: str
    compute: Callable[..., Value]
    rules: Sequence[Rule] = ()
    attempts: int = 1
    dtypes: Sequence[DType] = ()
    earlier: Sampler | None = None
    """Draws first, from the first parameter, for which its variate then stands. The first rule is its own."""

    def draw(
        self, stream: Stream, size: Size, *parameters: Any, dtype: DType | None = None, tape: Tape | None = None
    ) -> garray:
        """A broken rule raises now if its parameters are on the host, and else at the next read.

        Loops draw a few numbers at a time, so this trades elegance for microseconds.
        """
        given, arrays, layouts, on_host = list(parameters), list[garray](), list[Layout | None](), False
        for place, x in enumerate(parameters):
            if type(x) not in PLAIN:
                x = given[place] = unwrapped(x)
                if isinstance(x, garray):
                    arrays.append(x)
                    layouts.append(x._layout)
                    continue
                on_host = on_host or not is_number(x)
                if type(x) is np.float64:  # which decides the dtype, and so must be in the key
                    dtype = dtype or x.dtype
            layouts.append(None)
        if size is not None and type(size) is not int:
            size = shape_of(size)
        if on_host:
            return self._draw_from_host(stream, size, given, dtype or float_among(given), tape or tape_among(given))
        tape = tape or (common_tape(arrays) if arrays else tape_of(None))
        key = self, size, dtype, *layouts, _sharing(arrays)
        way = tape.recipes.calls.get(key)
        if way is None:
            way = tape.recipes.calls.put(key, _Way(self, tape, size, dtype or float_among(given), given, given))
        for rule in way.early:
            checked_on_host(self.name, rule, given)
        return way.record(stream, tape, given, arrays)

    def _draw_from_host(self, stream: Stream, size: Size, given: list[Any], dtype: DType, tape: Tape) -> garray:
        for rule in self.rules:
            checked_on_host(self.name, rule, given)
        uploaded = [
            x if isinstance(x, garray) or is_number(x) else from_host(x, wanted, tape)
            for x, wanted in zip(given, self._dtypes(len(given), dtype))
        ]
        way = _Way(self, tape, size, dtype, given, uploaded)
        return way.record(stream, tape, uploaded, [x for x in uploaded if isinstance(x, garray)])

    @functools.cached_property
    def later(self) -> Sampler:
        """What is left once `earlier` has drawn."""
        return replace(self, rules=self.rules[1:], earlier=None)

    def _dtypes(self, count: int, dtype: DType) -> list[DType]:
        return [*self.dtypes, *[dtype] * (count - len(self.dtypes))]


class _Way:
    """What draws with one size, and parameters of the same layouts, have in common."""

    def __init__(
        self, sampler: Sampler, tape: Tape, size: Size, dtype: DType, given: list[Any], uploaded: list[Any]
    ) -> None:
        arrays = [x for x in uploaded if isinstance(x, garray)]
        layouts = tuple([x._layout if isinstance(x, garray) else None for x in uploaded])
        late = tuple([rule for rule in sampler.rules if any(isinstance(given[k], garray) for k in rule.places)])
        shape = shape_of(size, *[x.shape for x in arrays])
        self.sampler, self.dtype, self.size = sampler, dtype, shape if shape or size is not None else None
        self.early = [rule for rule in sampler.rules if rule not in late]
        self.messages = [f"{sampler.name}: {rule.message}" for rule in late]
        self.numbers = [(k, kind) for k, kind in enumerate(sampler._dtypes(len(given), dtype)) if layouts[k] is None]
        self.count = count = math.prod(shape)
        self.choice: Recipe | None = None
        self.kernel: Recipe | None = None
        self.loop: Recipe | None = None
        key = sampler, Sizes(shape), dtype, layouts
        loops = bool(sampler.attempts > 1 and shape and count and tape.device.runs_procedures)
        alone = loops and is_gpu(tape)
        if sampler.earlier and not alone:
            return
        if alone or (loops and count >= _WORTH_A_LOOP):
            indices = -(-count // min(_LONGEST_RUN, -(-count // _ENOUGH_INDICES))) if alone else count
            space, buffers = Sizes((indices,)), (0, *[1 + first for first in _sharing(arrays)])
            self.loop = recipe_for(tape, _until_accepted, *key, late if alone else (), not alone, space, buffers)
            self.leading = bad_index(tape), indices
        elif sampler.attempts > 1:
            self.choice = recipe_for(tape, _first_accepted, *key)
        if not alone:
            self.kernel = recipe_for(tape, _sample, *key, late, size is None, self.loop is not None)

    def record(self, stream: Stream, tape: Tape, parameters: list[Any], arrays: list[garray]) -> garray:
        sampler = self.sampler
        if sampler.earlier and self.loop is None:
            first = sampler.earlier.draw(stream, self.size, parameters[0], dtype=self.dtype, tape=tape)
            return sampler.later.draw(stream, self.size, first, *parameters[1:], dtype=self.dtype, tape=tape)
        numbers = [launch_value(parameters[place], kind) for place, kind in self.numbers] if self.numbers else ()
        scalars = checked = (*stream.take(2 * self.count if sampler.earlier else self.count), *numbers)
        if self.messages:
            line = user_line()
            for message in self.messages:
                checked += (tape.faults.code(ValueError, message, line),)
        if self.kernel is None:
            assert self.loop
            return emit(tape, self.loop, arrays, self.leading + checked)
        chosen = [] if self.choice is None else [emit(tape, self.choice, arrays, scalars)]
        drawn = emit(tape, self.kernel, chosen + arrays, checked)
        if self.loop is not None:
            emit_into(drawn, self.loop, arrays, self.leading + scalars)
        return drawn


def _sharing(arrays: list[garray]) -> tuple[int, ...]:
    """For each array, the first with the same storage."""
    if len(arrays) < 2:
        return (0,) * len(arrays)
    storages = [x._storage for x in arrays]
    return tuple(map(storages.index, storages))


def checked_on_host(name: str, rule: Rule, parameters: Sequence[Any]) -> bool:
    """Raise if the rule is broken; false if only the device can tell."""
    values = []
    for place in rule.places:
        if isinstance(value := parameters[place], garray):
            return False
        values.append(value if is_number(value) else np.asarray(value))
    holds = rule.holds(*values)
    if holds is not True and not np.all(holds):
        raise ValueError(f"{name}: {rule.message}")
    return True


def float_among(parameters: Sequence[Any]) -> DType:
    """The default float, or float64 if an array or a NumPy scalar among the parameters has it."""
    found = default_float()
    for x in parameters:
        if isinstance(x := unwrapped(x), TYPED) and x.dtype is not found:
            if x.dtype.kind == "c":
                raise TypeError("the parameters of a distribution must be real")
            found = promote(found, x.dtype)
    return found


def tape_of_parameters(parameters: Sequence[Any]) -> Tape:
    others = [x for x in parameters if type(x) not in PLAIN]
    return tape_among(others) if others else tape_of(None)


def shape_of(size: Size, *shapes: Shape) -> Shape:
    """The shape of a draw with parameters of these shapes."""
    if type(size) is int and size >= 0 and _ANY_SIZE.issuperset(shapes):
        return (size,)
    if size is None:
        return broadcast_shapes(*shapes)
    shape = tuple(map(operator.index, size)) if type(size) is tuple or np.iterable(size) else (operator.index(size),)
    if shape and min(shape) < 0:
        raise ValueError("negative dimensions are not allowed")
    if shapes and broadcast_shapes(shape, *shapes) != shape:
        raise ValueError(f"size {shape} is not compatible with parameters of shape {broadcast_shapes(*shapes)}")
    return shape


def is_number(value: Any) -> bool:
    return type(value) in PLAIN or scalar_kind(value) is not None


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


def _until_accepted(
    sampler: Sampler,
    shape: Shape,
    dtype: DType,
    layouts: tuple[Layout | None, ...],
    rules: tuple[Rule, ...],
    marked: bool,
    space: Shape,
    buffers: tuple[int, ...],
) -> Recipe:
    """If the first proposals are there already, only the elements that are `marked` go on."""
    result = _sample(sampler, shape, dtype, layouts, (), False, True).layout
    arrays = [new_layout((result.size,), result.dtype), *(_fewest_axes(x, shape) for x in layouts if x is not None)]
    steps = Steps(sampler.name, space[0], arrays)
    indices = steps.scalar(INT64)
    start, key, numbers = steps.scalar(np.uint64), steps.scalar(np.uint64), iter(range(1, len(arrays)))
    wanted = sampler._dtypes(len(layouts), dtype)
    given = [steps.scalar(kind) if x is None else next(numbers) for x, kind in zip(layouts, wanted)]
    given = [steps.read(x, []) if isinstance(x, int) and not arrays[x].shape else x for x in given]

    def draw_all(part: Sampler, start: Value, rules: tuple[Rule, ...]) -> None:
        place, attempt = steps.variable(steps.index()), steps.variable(steps.constant(int(marked), np.uint64))
        with steps.loop():
            steps.leave_if(place >= steps.length(0, 0))
            if marked:
                steps.leave_if(steps.read(0, [place]).apply("not_equal", _mark(result.dtype)))
            elements = [steps.element(x, place) if isinstance(x, int) else x for x in given]
            parameters = [x.astype(kind) for x, kind in zip(elements, wanted)]
            for rule in rules:
                steps.check(rule.holds(*(parameters[number] for number in rule.places)))
            if part.earlier:
                parameters[0] = steps.read(0, [place])
            source = Source(start + place.astype(np.uint64), key + attempt * _KEYS_AN_ATTEMPT, dtype)
            value = part.compute(source, *(parameters if part is sampler else parameters[:1]))
            assert source.accepted is not None
            settled = source.accepted | (attempt >= part.attempts - 1)
            with steps.when(settled):
                steps.write(value, [place])
                steps.set(place, place + indices)
            steps.set(attempt, settled.where(0, attempt + 1))

    if sampler.earlier:
        draw_all(sampler.earlier, start, rules)
        start, rules = start + steps.length(0, 0).astype(np.uint64), ()
    draw_all(sampler, start, rules)
    return steps.recipe(buffers, result)


def _fewest_axes(x: Layout, shape: Shape) -> Layout:
    """A parameter, broadcast, in which an element is found with as little division as can be."""
    if x.size == 1:
        return new_layout((), x.dtype)
    if x.shape == shape and x.c_contiguous:
        return new_layout((x.size,), x.dtype)
    return layout_of(shape, x.strides_in(shape), x.dtype, False, False)
