"""Random orders: the places that would sort random keys of 64 bits, which all but never tie."""

from __future__ import annotations

import numpy as np

from garray._array.array import garray
from garray._array.elementwise import Elementwise
from garray._array.instructions import counter, emit, recipe_for
from garray._array.routines import sort
from garray._functions.conventions import is_gpu
from garray._functions.steps import Steps, bad_index
from garray._plan.form import Shape
from garray._record.layout import Layout, new_layout
from garray._record.program import INT64, Value
from garray._record.recipes import Recipe
from garray._record.tape import Tape
from garray.random._discrete import BITS
from garray.random._sampler import Source
from garray.random._stream import Stream

_LONG = 2**18
_LONGEST = 2**32
"""Of more, too many keys would tie in their high bits."""
_WORD = np.dtype(np.uint64)


def _word(place: Value, start: Value, key: Value, low_bits: Value) -> Value:
    return Source(start + place, key, _WORD).bits() & ~low_bits | place


def _top(place: Value, start: Value, key: Value, low_bits: Value) -> Value:
    return (Source(start + place, key, _WORD).bits() & ~low_bits).apply("right_shift", 32).astype(np.uint32)


_WORDS = Elementwise("key above place", _word, lambda kinds, _: [_WORD] * 4)
_TOPS = Elementwise("top of key", _top, lambda kinds, _: [_WORD] * 4)


def orders(stream: Stream, shape: Shape, axis: int, tape: Tape) -> garray:
    """A random permutation along each line.

    One long line is sorted by the high bits of its keys, in about half the time. Then the few that tie are put in the
    order of their whole keys. A CPU sorts values far faster than places, so there each place rides in the low bits.
    """
    if len(shape) > 1 or not _LONG <= shape[0] <= _LONGEST or not tape.device.runs_procedures:
        return sort("argsort", BITS.draw(stream, shape, tape=tape), axis)
    rides = not is_gpu(tape)
    scalars = *stream.take(shape[0]), (1 << _low_bits(shape[0], rides)) - 1
    words = sort("sort" if rides else "argsort", (_WORDS if rides else _TOPS)(counter(tape, shape), *scalars), 0)
    return emit(tape, recipe_for(tape, _untied, words._layout, rides), [words], (bad_index(tape), *scalars))


def _low_bits(n: int, rides: bool) -> int:
    """How many of each key's the sort does not see."""
    return (n - 1).bit_length() if rides else 32


def _untied(words: Layout, rides: bool) -> Recipe:
    out = new_layout(words.shape, INT64)
    steps = Steps("permutation", words.size, [out, words])
    start, key, low_bits = (steps.scalar(_WORD) for _ in range(3))

    def word_at(place: Value) -> Value:
        found = steps.read(1, [place])
        return found if rides else _word(found.astype(_WORD), start, key, low_bits)

    word, rank = word_at(steps.index()), steps.variable(steps.index())
    for way in (-1, 1):
        place = steps.variable(steps.index() + way)
        with steps.loop():
            steps.leave_if((place < 0) | (place >= steps.length(1, 0)))
            other = word_at(place)
            steps.leave_if(other.apply("bitwise_xor", word) > low_bits)
            ours, theirs = (Source(start + (x & low_bits), key, _WORD).bits() for x in (word, other))
            steps.set(rank, (ours < theirs if way < 0 else theirs < ours).where(rank + way, rank))
            steps.set(place, place + way)
    steps.write((word & low_bits).astype(INT64), [rank])
    return steps.recipe((0, 1), out)
