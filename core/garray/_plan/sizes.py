"""Sizes as values: run a function of sizes once, and learn for which other sizes its answer holds.

The function is given `Size` objects in place of integers. Their arithmetic is noted, and each comparison leaves a
*guard*. What comes out becomes a `Formula`, which checks the guards for other sizes and works out the answer's numbers.
So recipes, plans and jobs are written for plain integers, and are made again only where they would differ.

Unequal sizes that are only hashed, never compared, leave no guard. So a function may take equality for a chance to do
better, but must stay right if sizes that it found unequal in a set or a dictionary come to be equal.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

_REACH = 2**61
"""Formulas work in 64 bits, and refuse sizes that lead beyond this."""

_GIVEN, _ADD, _SUBTRACT, _MULTIPLY, _DIVIDE, _REMAINDER, _AND, _LEFT, _RIGHT, _BITS, _LESS, _EQUAL = range(12)
_MEANINGS: dict[int, Callable[[int, int], int]] = {
    _ADD: operator.add,
    _SUBTRACT: operator.sub,
    _MULTIPLY: operator.mul,
    _DIVIDE: operator.floordiv,
    _REMAINDER: operator.mod,
    _AND: operator.and_,
    _LEFT: operator.lshift,
    _RIGHT: operator.rshift,
    _BITS: lambda n, _: n.bit_length(),
    _LESS: operator.lt,
    _EQUAL: operator.eq,
}


def _arithmetic(op: int, reflected: bool = False) -> Callable[[Size, Any], Any]:
    def method(self: Size, other: Any) -> Any:
        if not isinstance(other, int | Size):
            return NotImplemented
        return _computed(op, other, self) if reflected else _computed(op, self, other)

    return method


class Size:
    """An integer that is being traced. The guards so far hold it between `low` and `high`."""

    __slots__ = ("a", "b", "high", "low", "op", "trace", "value")

    def __init__(self, trace: dict[Any, Size], value: int, op: int = _GIVEN, a: Any = 0, b: Any = 0) -> None:
        self.trace, self.value, self.op, self.a, self.b = trace, value, op, a, b
        self.low, self.high = -_REACH, _REACH

    __add__ = __radd__ = _arithmetic(_ADD)
    __mul__ = __rmul__ = _arithmetic(_MULTIPLY)
    __and__ = __rand__ = _arithmetic(_AND)
    __sub__, __rsub__ = _arithmetic(_SUBTRACT), _arithmetic(_SUBTRACT, True)
    __floordiv__, __rfloordiv__ = _arithmetic(_DIVIDE), _arithmetic(_DIVIDE, True)
    __mod__, __rmod__ = _arithmetic(_REMAINDER), _arithmetic(_REMAINDER, True)
    __lshift__, __rlshift__ = _arithmetic(_LEFT), _arithmetic(_LEFT, True)
    __rshift__, __rrshift__ = _arithmetic(_RIGHT), _arithmetic(_RIGHT, True)

    def __divmod__(self, other: Any) -> tuple[Any, Any]:
        return self // other, self % other

    def __rdivmod__(self, other: Any) -> tuple[Any, Any]:
        return other // self, other % self

    def __neg__(self) -> Any:
        return _computed(_SUBTRACT, 0, self)

    def __abs__(self) -> Any:
        return -self if _less(self, 0) else self

    def bit_length(self) -> Any:
        return _computed(_BITS, self, 0)

    def __lt__(self, other: Any) -> bool:
        return _less(self, other)

    def __gt__(self, other: Any) -> bool:
        return _less(other, self)

    def __le__(self, other: Any) -> bool:
        return not _less(other, self)

    def __ge__(self, other: Any) -> bool:
        return not _less(self, other)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, int | Size) and _equal(self, other)

    def __bool__(self) -> bool:
        return not _equal(self, 0)

    def __hash__(self) -> int:
        return hash(self.value)

    def __index__(self) -> int:
        """Whatever needs the integer itself holds only for that integer."""
        self.low = self.high = self.value
        return self.value

    def __repr__(self) -> str:
        return repr(int(self))


def _computed(op: int, a: Any, b: Any) -> Any:
    x, y = a, b
    if type(a) is Size:
        x = a.value
        a = x if a.low == a.high else a
    if type(b) is Size:
        y = b.value
        b = y if b.low == b.high else b
    value = int(_MEANINGS[op](x, y))
    if type(a) is not Size:
        if type(b) is not Size:
            return value
        if op in (_ADD, _MULTIPLY, _AND):
            a, b, x, y = b, a, y, x
    if type(b) is not Size:
        if (y == 0 and op in (_ADD, _SUBTRACT, _LEFT, _RIGHT)) or (y == 1 and op in (_MULTIPLY, _DIVIDE)):
            return a
        if (y == 0 and op in (_MULTIPLY, _AND)) or (y == 1 and op == _REMAINDER):
            return 0
    elif a is b and op in (_SUBTRACT, _LESS, _EQUAL):
        return value
    if max(abs(x), abs(y), abs(value)) >= _REACH:
        return _MEANINGS[op](int(a), int(b))
    trace = a.trace if type(a) is Size else b.trace
    key = op, (id(a),) if type(a) is Size else a, (id(b),) if type(b) is Size else b
    if (size := trace.get(key)) is None:
        size = trace[key] = Size(trace, value, op, a, b)
    return size


def _less(a: Any, b: Any) -> bool:
    if type(a) is Size and type(b) is Size:
        return bool(int(_computed(_LESS, a, b)))
    size, bound = (a, operator.index(b)) if type(a) is Size else (b, operator.index(a) + 1)
    below = size.value < bound
    if below:
        size.high = min(size.high, bound - 1)
    else:
        size.low = max(size.low, bound)
    return below == (size is a)


def _equal(a: Size, b: int | Size) -> bool:
    if isinstance(b, int):
        if a.value == b:
            return int(a) == b
        if not a.low < b < a.high:
            a.low, a.high = a.low + (a.low == b), a.high - (a.high == b)
            return False
    return bool(int(_computed(_EQUAL, a, b)))


class Listing(NamedTuple):
    """A trace as a program over numbered cells."""

    code: list[int]
    """For each of the first cells: an op, the cells of its two arguments, and the least and most that it may give."""
    given: list[int]
    """For each given number, the cell that it fills; or, inverted, a cell that it has to agree with."""
    cells: list[int]
    """What the cells hold to begin with."""
    results: list[int]
    """As they were when traced."""
    varying: list[int]
    """The place of each result that is no constant, and then its cell."""


def traced(
    make: Callable[[list[Any]], tuple[Any, Iterable[Any]]], numbers: Sequence[int], classes: Sequence[Any]
) -> tuple[Any, Listing]:
    """Call `make` on the numbers. Those whose class is a tuple are traced, as one `Size` for each class."""
    trace: dict[Any, Size] = {}
    given = [
        trace.setdefault(label, Size(trace, n)) if type(label) is tuple and abs(n) < _REACH else n
        for label, n in zip(classes, numbers)
    ]
    try:
        thing, results = make(given)
        return thing, _listed(list(trace.values()), given, list(results))
    finally:
        for size in trace.values():
            int(size)  # from now on it is its value, should anything have kept it
            size.a = size.b = 0
        trace.clear()


def _listed(sizes: list[Size], given: Sequence[Any], results: Sequence[Any]) -> Listing:
    needed = {id(n) for n in (*given, *results)}
    for size in reversed(sizes):
        if id(size) in needed or (size.low, size.high) != (-_REACH, _REACH):
            needed.update((id(size), id(size.a), id(size.b)))
    sizes = [size for size in sizes if id(size) in needed]
    places = {id(size): place for place, size in enumerate(sizes)}
    constants: dict[int, int] = {}

    def cell(n: Any) -> int:
        return places[id(n)] if type(n) is Size else constants.setdefault(n, len(places) + len(constants))

    code = [n for size in sizes for n in (size.op, cell(size.a), cell(size.b), size.low, size.high)]
    first = {id(n): place for place, n in reversed(list(enumerate(given))) if type(n) is Size}
    return Listing(
        code,
        [cell(n) if first.get(id(n)) == place else ~cell(n) for place, n in enumerate(given)],
        [*[0] * len(places), *constants],
        [n.value if type(n) is Size else n for n in results],
        [k for place, n in enumerate(results) if id(n) in places for k in (place, places[id(n)])],
    )
