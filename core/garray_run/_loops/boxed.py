"""Calls from compiled code to Python's and NumPy's own functions, on boxed operands.

Whatever has no form in C goes this way, if it touches only its arguments. It is as slow as in Python, and as right.
The type of a result is found by trying the function on examples.
"""

from __future__ import annotations

import copy
import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from garray_run._conditions import filtered
from garray_run._loops.code import AnyValue, Code, Expected
from garray_run._loops.values import ANY, ARRAY, KNOWN, MISSING, NUMBER, OBJECT, RECORD, SOURCE, Unsupported, Value
from garray_run._values import FOREIGN, kinds, largest

_EXAMPLES = (2, 1, 0), (3, 1, 1), (2, 2, 0), (3, 3, 0), (1, 0, 0), (1, 1, 0), (4, 2, 0)
"""The side of arrays, the first integer, and by how much each is more than the last."""
_CALL, _OPERAND = 40, 35
"""The nanoseconds that boxing costs. The machine counts the same."""
_LONGEST_SAMPLE = 16
READS, ACTS, ADVANCES = range(3)
"""What a call does. One that advances an iterator cannot be made again, even if it has raised."""


class Call(NamedTuple):
    function: Any
    operands: int
    keywords: tuple[str, ...]
    unproven: tuple[int, ...]
    """The places of the operands that may hold foreign objects, which the machine checks."""
    expected: Expected
    does: int


def example(x: Value, side: int = 2, integers: Iterator[int] | None = None) -> Any:
    """An object that the value could be, and that is safe to change."""
    of, integers = x.type, integers or itertools.repeat(1)
    if x.literal is not MISSING:
        return x.literal
    if of.kind == NUMBER:
        return of.of(next(integers) if of.letter in "biu" else 0.75)
    if of.kind == ARRAY:
        return np.eye(side, dtype=of.of) if of.rank == 2 else np.ones((side,) * of.rank, of.of)
    if of.kind == SOURCE:
        return np.random.default_rng(0) if of.of.__name__ == "Generator" else of.of(0)
    if of.kind == RECORD:
        parts = [example(part, side, integers) for part in x.parts]
        return of.of(parts) if of.of in (tuple, list) else of.of(*parts)
    if of.of is str and x.sample is MISSING:
        return "1"
    if x.sample is MISSING or (type(x.sample) is not dict and largest(x.sample) == FOREIGN):
        raise Unsupported(f"a {of} whose contents are not known")
    return copy.copy(x.sample)


def tried(function: Callable[..., Any], operands: Sequence[Value], keywords: Sequence[str] = ()) -> Any:
    """What it gives for examples, or else the exception that it raises."""
    result = None
    for side, first, step in _EXAMPLES:
        integers = itertools.count(first, step)
        given = [example(x, side, integers) for x in operands]
        count = len(given) - len(keywords)
        try:
            with np.errstate(all="ignore"), filtered("ignore"):
                return function(*given[:count], **dict(zip(keywords, given[count:])))
        except Exception as error:
            result = error.with_traceback(None)
    return result


def _is_proven(x: Value) -> bool:
    """Whether it holds nothing foreign. Raises if it is foreign itself."""
    if x.is_a(RECORD, tuple, list, slice, range):
        return all([*map(_is_proven, x.parts)])
    if x.is_a(OBJECT, list, tuple, np.ndarray):
        return False
    is_scalar = x.is_a(OBJECT) and x.type.of in kinds.scalars
    if is_scalar or x.type.kind in (NUMBER, ARRAY, SOURCE) or (x.is_a(KNOWN) and largest(x.literal) == 0):
        return True
    raise Unsupported(f"an operation on {x.type}")


def call(
    code: Code,
    function: Any,
    args: Sequence[Value],
    keywords: Mapping[str, Value] | None = None,
    *,
    does: int = READS,
    results: Iterable[Any] | None = None,
    opaque: Iterable[int] = (),
) -> AnyValue:
    """`results` are samples of what it gives. It does not look inside the operands at the `opaque` places."""
    operands, names = [*args, *(keywords or {}).values()], (*(keywords or ()),)
    unproven = [place for place, x in enumerate(operands) if place not in opaque and not _is_proven(x)]
    if results is None:
        results = [found := tried(function, operands, names)]
        if isinstance(found, TypeError) and all(x.type.kind in (NUMBER, KNOWN) for x in operands):
            code.fail()
        if isinstance(found, Exception):
            raise Unsupported(f"{getattr(function, '__name__', 'a call')}, whose result's type is not known")
    key = code.node if does == READS else code.target
    types = code.known.expected(key, results) | ({} if does == READS else {ANY: MISSING})
    if not types:
        raise Unsupported("an item of an empty container")
    site = Call(function, len(operands), names, (*unproven,), code.expect(key, types), does)
    boxing = _CALL + _OPERAND * sum(max(1, len(x.type.parts)) for x in operands)
    code.write("values", *operands)
    code.fail_if(f"!m->call(m, {code.listed('calls', site)})")
    code.line(f"fuel -= {boxing} + m->outcome;")
    code.holds = True
    code.calls_out += 1
    code.saves(-boxing)
    if does != READS:
        code.act()
    return code.read("values", types)


def some_of(items: Any) -> list[Any]:
    """A few of the items of a list, a tuple or a dict, from all over it."""
    if type(items) is dict:
        return [*itertools.islice(items.values(), _LONGEST_SAMPLE)]
    return [] if items is MISSING else [*items[:: len(items) // _LONGEST_SAMPLE + 1], *items[-1:]]
