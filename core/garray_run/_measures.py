"""How much work an operation is, in elements. This is the hot path, and is compiled."""

from __future__ import annotations

from math import sqrt
from typing import Any

from garray_run._callees import BROADCAST, DRAW, INDEXED, LARGEST, OUTER, PRODUCT, SHAPE, Callee
from garray_run._native import kind_of, length_of, rank_of, size_of
from garray_run._values import is_plain_slice, kinds

VIEW, ELEMENT, GATHERED, MASKED, OTHER = 0, 1, 2, 3, 4
"""What a key picks from an array."""
_BOOL, _SIGNED, _UNSIGNED = b"biu"
_TERMS_AN_ELEMENT = 16
"""BLAS does so many multiplications in the time that a ufunc takes for one element."""
_LARGEST_MADE = 2**22
"""The system gives a larger array its zeros only where it is used, so it is no more work."""
_MOST = 2.0**60
_PARAMETERS = {"random": 0, "random_sample": 0, "standard_normal": 0, "exponential": 1}
_PARAMETERS |= dict.fromkeys(("normal", "uniform", "integers", "randint"), 2)


def elements(callee: Callee, args: tuple[Any, ...], options: dict[str, Any] | None, most: int) -> int:
    """`most` is the size of the largest array among the arguments, which are plain."""
    measure = callee.measure
    if measure == LARGEST:
        return most
    if measure == BROADCAST:
        size = _broadcast(args)
    elif measure == INDEXED:
        size = _picked(args[0], args[1])
    elif measure == SHAPE:
        size = min(_product(args[0]), _LARGEST_MADE) if args else 0
    elif measure == DRAW:
        size = _drawn(args, options, _PARAMETERS.get(callee.name.rpartition(".")[2]))
    else:
        size = 1
        for x in args:
            size *= size_of(x) if type(x) is kinds.array else _length(x) if type(x) is range else 1
        if measure == PRODUCT and len(args) == 2 and type(args[0]) is kinds.array and rank_of(args[0]):
            terms = size / max(1, length_of(args[0], rank_of(args[0]) - 1))
            size = max(most, min(terms / _TERMS_AN_ELEMENT, most * sqrt(most)))
        elif measure != OUTER or size == 1:
            size = most
    return int(min(size, _MOST))


def _length(numbers: range) -> float:
    return min(max(0, -((numbers.start - numbers.stop) // numbers.step)), _MOST)


def _broadcast(args: tuple[Any, ...]) -> float:
    """0 if there is no array."""
    rank = -1
    for x in args:
        if type(x) is kinds.array:
            rank = max(rank, rank_of(x))
    size = 0.0 if rank < 0 else 1.0
    for from_end in range(1, rank + 1):
        longest = 1
        for x in args:
            if type(x) is kinds.array and rank_of(x) >= from_end:
                longest = max(longest, length_of(x, rank_of(x) - from_end))
        size *= longest
    return size


def _product(shape: Any) -> float:
    size = 1.0
    for n in shape if type(shape) is tuple or type(shape) is list else (shape,):
        size = size * float(min(n, _MOST)) if type(n) in kinds.integers and n > 0 else 0.0
    return size


def _drawn(args: tuple[Any, ...], options: dict[str, Any] | None, place: int | None) -> float:
    """After the generator come `place` parameters and then the size; with no `place`, the sizes of the axes."""
    if options and "size" in options:
        return _product(options["size"])
    return _product(args[1:] if place is None else args[1 + place] if len(args) > 1 + place else None)


def form_of(array: Any, key: Any) -> int:
    """`OTHER` for a key that is foreign, or rare."""
    integers, form = 0, ELEMENT
    items = key if type(key) is tuple else (key,)
    for item in items:
        kind = type(item)
        if item is None or item is ... or (kind is slice and is_plain_slice(item)):
            form = VIEW if form == ELEMENT else form
        elif kind in kinds.integers:
            integers += 1
        elif kind is kinds.array and rank_of(item) and kind_of(item) in (_BOOL, _SIGNED, _UNSIGNED):
            form = MASKED if form == MASKED or kind_of(item) == _BOOL else GATHERED
        elif kind is list and item and kinds.integers.issuperset(map(type, item)):
            form = MASKED if form == MASKED else GATHERED
        else:
            return OTHER
    return VIEW if form == ELEMENT and integers < rank_of(array) else form


def _picked(array: Any, key: Any) -> float:
    """About how many elements a key names. A mask counts in full, since it is all read."""
    rank, axis, size, indices = rank_of(array), 0, 1.0, 1
    items = key if type(key) is tuple else (key,)
    for item in items:
        kind = type(item)
        if item is ...:
            for _ in range(min(rank - axis, rank - len([other for other in items if other is not None]) + 1)):
                size, axis = size * length_of(array, axis), axis + 1
        elif item is not None and axis < rank:
            if kind is slice and item.step != 0:
                start, stop, step = item.indices(length_of(array, axis))
                size *= max(0, -((start - stop) // step))
            elif kind is list:
                indices = max(indices, len(item))
            elif kind is kinds.array:
                indices = max(indices, size_of(item))
                axis += rank_of(item) - 1 if kind_of(item) == _BOOL else 0
            axis += 1
    for rest in range(axis, rank):
        size *= length_of(array, rest)
    return size * indices
