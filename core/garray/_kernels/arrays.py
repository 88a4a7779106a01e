"""Arrays in a kernel: views of the arguments, and small local arrays, whose every operation is unrolled."""

from __future__ import annotations

import functools
import math
import operator
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from garray._array.dtypes import DType
from garray._kernels.flow import Flow
from garray._kernels.knowledge import Knowledge
from garray._kernels.numbers import Builder, Number, Refusal, literal
from garray._kernels.values import Argument, Array, Axis, Cells, Items, Known, Term, as_slice, described, is_none
from garray._plan.form import Shape
from garray._record.program import INT64, Value

MAX_ELEMENTS = 64
"""Of an array that is computed with as a whole. Each element takes a register, and its own code."""

Grid = NDArray[Any]
"""A `Number` for each element."""


def grid(items: Iterable[Any], shape: Shape) -> Grid:
    return np.array([*items], object).reshape(shape)


def require_small(shape: Shape) -> None:
    if min(shape, default=1) < 1 or math.prod(shape) > MAX_ELEMENTS:
        raise Refusal(
            f"a kernel computes with arrays of 1 to {MAX_ELEMENTS} elements, and this has the shape {shape}. "
            "Write a loop over the elements of an argument",
            ValueError,
        )


def broadcast(grids: Sequence[Grid], shape: Shape | None = None) -> list[Grid]:
    try:
        shape = np.broadcast_shapes(*(x.shape for x in grids)) if shape is None else shape
        spread = [np.broadcast_to(x, shape) for x in grids]
    except ValueError:
        shapes = " and ".join(map(str, [*(x.shape for x in grids), *([] if shape is None else [shape])]))
        raise Refusal(f"the shapes {shapes} cannot be broadcast together", ValueError) from None
    require_small(shape)
    return spread


class Arrays:
    def __init__(self, out: Builder, known: Knowledge, flow: Flow, arguments: Sequence[str]) -> None:
        self.out, self.known, self.flow, self.arguments = out, known, flow, arguments
        self.site: Hashable = None
        """The expression that is being translated, which owns the arrays that it makes."""
        self._made: Counter[Hashable] = Counter()

    # Shapes

    def lengths(self, array: Array) -> list[Number]:
        return [self._length(array.memory, axis, array.axes[axis]) for axis in array.free]

    def shape(self, array: Array) -> Shape:
        shape = tuple(self._pin(array.memory, axis, array.axes[axis]) for axis in array.free)
        require_small(shape)
        return shape

    def _length(self, memory: Argument | Cells, axis: int, taken: Axis) -> Number:
        pin = functools.partial(self._pin, memory, axis, taken)
        if isinstance(memory, Cells) or taken is not None:
            return literal(pin())
        return Number(int, self.out.define(INT64, "size", array=self.arguments.index(memory.name), value=axis), pin=pin)

    def _pin(self, memory: Argument | Cells, axis: int, taken: Axis) -> int:
        if isinstance(taken, range):
            return len(taken)
        if isinstance(memory, Argument):
            self.known.lengths[memory.name, axis] = memory.shape[axis]
        return memory.shape[axis]

    # Views

    def view(self, array: Array, key: Term) -> Array:
        """`array[key]`, which has no axis left if it is an element."""
        keys = key.items if isinstance(key, Items) and key.kind is tuple else (key,)
        memory, axes, free = array.memory, list(array.axes), array.free
        if len(keys) > len(free):
            raise Refusal(_wrong_rank(memory.name, len(free), len(keys)), IndexError)
        is_element = len(keys) == len(free) and not any(map(_is_slice, keys))
        for axis, part in zip(free, keys):
            if isinstance(part, Items) and _is_slice(part):
                axes[axis] = self._sliced(memory, axis, axes[axis], part)
            elif is_element and isinstance(memory, Argument) and axes[axis] is None:  # the access itself checks it
                axes[axis] = Number(int, self.out.subscript(self.number(part)))
            else:
                axes[axis] = self._checked(memory, axis, axes[axis], self.number(part))
        return Array(memory, tuple(axes))

    def _sliced(self, memory: Argument | Cells, axis: int, taken: Axis, key: Items) -> Axis:
        if all(map(is_none, key.items)):
            return taken
        return (taken if isinstance(taken, range) else range(self._pin(memory, axis, None)))[as_slice(key)]

    def _checked(self, memory: Argument | Cells, axis: int, taken: Axis, subscript: Number) -> Number:
        """The place along an axis of the memory, counted from its start."""
        out, length = self.out, self._length(memory, axis, taken)
        if type(subscript.literal) is int and length.literal and -length.literal <= subscript.literal < length.literal:
            return literal((taken if isinstance(taken, range) else range(length.literal))[subscript.literal])
        place, end = out.subscript(subscript), out.convert(length, int)
        place = (place < 0).where(place + end, place)
        out.require((place >= 0) & (place < end), IndexError, _out_of_bounds(memory))
        return Number(int, place * taken.step + taken.start if isinstance(taken, range) else place)

    def item(self, array: Array, key: Term) -> Term:
        view = self.view(array, key)
        return view if view.free else self._load(view)

    def unpacked(self, term: Term) -> Sequence[Term]:
        if isinstance(term, Items) and term.kind in (tuple, list):
            return term.items
        if not (isinstance(term, Array) and term.free):
            raise Refusal(f"{described(term)} cannot be unpacked")
        length = self.lengths(term)[0].pinned()
        require_small((length,))
        return [self.item(term, literal(place)) for place in range(length)]

    def _elements(self, array: Array) -> Iterator[Array]:
        for index in np.ndindex(self.shape(array)):
            axes = list(array.axes)
            for axis, place in zip(array.free, index):
                axes[axis] = literal(taken[place] if isinstance(taken := axes[axis], range) else place)
            yield Array(array.memory, tuple(axes))

    # Reading

    def simplest(self, term: Term) -> Term:
        """A number in place of what serves as one: a 0-d array, or an index with one axis."""
        if isinstance(term, Items) and term.is_index and len(term.items) == 1:
            return term.items[0]
        return self._load(term) if isinstance(term, Array) and not term.free else term

    def number(self, term: Term) -> Number:
        match term := self.simplest(term):
            case Number():
                return term
            case Array(memory=Argument() as memory):
                rank = len(memory.shape)
                raise Refusal(f"{_wrong_rank(memory.name, rank, rank - len(term.free))}, to give a number", IndexError)
            case Known(read=None):
                raise Refusal(f"`{term.name}` is not a number in the subset that kernels take", SyntaxError)
            case Known():
                raise Refusal(f"`{term.name}` is not a number; an array must be passed as an argument")
        raise Refusal(f"a number is needed here, not {described(term)}")

    def grid(self, term: Term, dtype: DType | None = None) -> Grid:
        """The elements as they are now. Those of a list or a tuple get `dtype`, or else the one that holds them all."""
        if isinstance(term := self.simplest(term), Array):
            return grid(map(self._load, self._elements(term)), self.shape(term))
        if not (isinstance(term, Items) and term.kind in (tuple, list)):
            return grid([self.number(term)], ())
        parts = [self.grid(item, dtype) for item in term.items]
        if len({part.shape for part in parts}) != 1:
            raise Refusal("the items of an array must have one shape, and there must be some", ValueError)
        numbers = np.stack(parts)
        kind = dtype or self.out.join(*(self.out.dtype_of(number.kind) for number in numbers.flat))
        return grid((Number(kind, self.out.convert(number, kind)) for number in numbers.flat), numbers.shape)

    def _load(self, element: Array) -> Number:
        memory, out = element.memory, self.out
        self.flow.read(memory)
        if isinstance(memory, Argument):
            subscripts, fields = self._access(memory, element)
            return Number(memory.dtype, out.define(memory.dtype, "load", *subscripts, **fields))
        (value, _), *others = self._candidates(memory, element)
        for variable, is_it in others:
            assert is_it
            value = is_it.where(variable, value)
        return Number(memory.dtype, value if others else out.copy(value))

    def _access(self, memory: Argument, element: Array) -> tuple[list[Value], dict[str, Any]]:
        """An element's subscripts, and the other fields of a statement that touches it."""
        code = self.out.code(IndexError, _out_of_bounds(memory))
        subscripts = [self.out.convert(place, int) for place in element.axes if isinstance(place, Number)]
        return subscripts, {"array": self.arguments.index(memory.name), "value": code}

    def _candidates(self, memory: Cells, element: Array) -> Iterator[tuple[Value, Value | None]]:
        """Each variable that an element may be, and whether it is. That is None if every subscript is a literal."""
        places = [place for place in element.axes if isinstance(place, Number)]
        variables = memory.variables[(*(slice(None) if place.value else place.literal for place in places), ...)]
        moving = [place.value for place in places if place.value]
        for index in np.ndindex(variables.shape):
            tests = [value.apply("equal", place) for value, place in zip(moving, index)]
            yield variables.item(index), functools.reduce(operator.and_, tests) if tests else None

    # Writing

    def store(self, array: Array, term: Term, op: str = "store") -> None:
        """All of `term` is read first, so it may overlap the array."""
        if not array.free:
            self._store(array, self.number(term), op)
            return
        (numbers,) = broadcast([self.grid(term, array.dtype)], self.shape(array))
        for element, number in zip(self._elements(array), numbers.flat):
            self._store(element, number, op)

    def _store(self, element: Array, number: Number, op: str) -> None:
        memory, value = element.memory, self.out.convert(number, element.dtype)
        self.flow.write(memory)
        if isinstance(memory, Argument):
            self.known.written.add(memory.name)
            subscripts, fields = self._access(memory, element)
            self.out.emit(op, value, *subscripts, **fields)
        else:
            for variable, is_it in self._candidates(memory, element):
                self.out.overwrite(variable, is_it.where(value, variable) if is_it else value)

    # New arrays

    def new(self, numbers: Grid, dtype: DType | None = None, original: Cells | None = None) -> Term:
        """A local array of these, or a number if they have no axis. It may stand for an `original`."""
        out = self.out
        if not numbers.ndim:
            number: Number = numbers.item()
            return number if dtype is None else Number(dtype, out.convert(number, dtype))
        require_small(numbers.shape)
        dtype = dtype or out.dtype_of(out.join(*(number.kind for number in numbers.flat)))
        variables = grid((out.copy(out.convert(number, dtype)) for number in numbers.flat), numbers.shape)
        self._made[self.site] += 1
        owner = self.site, "new", self._made[self.site]
        self.flow.renew(owner, original)
        return Array.whole(Cells(original.name if original else "array", dtype, variables, owner))

    def elementwise(self, compute: Callable[..., Number], *operands: Term) -> Term:
        grids = broadcast([*map(self.grid, operands)])
        return self.new(grid(map(compute, *(x.flat for x in grids)), grids[0].shape))

    def held(self, term: Term) -> Term:
        """The term as it is now, whatever is assigned to locals before it is used."""
        match term:
            case Number():
                return self.out.held(term)
            case Items(is_index=False):
                return Items(term.kind, tuple(map(self.held, term.items)))
            case Array(memory=Cells() as memory):
                return self.new(self.grid(term), original=memory)
            case Array():
                return Array(term.memory, tuple(self.out.held(x) if isinstance(x, Number) else x for x in term.axes))
        return term


def _is_slice(key: Term) -> bool:
    return isinstance(key, Items) and key.kind is slice


def _wrong_rank(name: str, rank: int, count: int) -> str:
    return f"`{name}` is {rank}-d, so it takes {rank} indices, not {count}"


def _out_of_bounds(memory: Argument | Cells) -> str:
    return f"an index is out of bounds for `{memory.name}`"
