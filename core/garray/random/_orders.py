"""Random orders: the places that would sort random keys of 64 bits, which all but never tie."""

from __future__ import annotations

import numpy as np

from garray._array.array import garray
from garray._array.elementwise import Elementwise
from garray._array.instructions import counter, emit, recipe_for
from garray._array.routines import sort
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
"""Of more, too many keys would tie in the bits that their places leave."""
_WORD = np.dtype(np.uint64)


def _word(place: Value, start: Value, key: Value, low_bits: Value) -> Value:
    return Source(start + place, key, _WORD).bits() & ~low_bits | place


_WORDS = Elementwise("key above place", _word, lambda kinds, _: [_WORD] * 4)


def orders(stream: Stream, shape: Shape, axis: int, tape: Tape) -> garray:
    """A random permutation along each line.

    For one long line, each place goes into the low bits of its key. Those words are sorted in about half the time and
    memory, and then the few that tie above their places are put in the order of their whole keys.
    """
    if len(shape) > 1 or not _LONG <= shape[0] <= _LONGEST or not tape.device.runs_procedures:
        return sort("argsort", BITS.draw(stream, shape, tape=tape), axis)
    scalars = *stream.take(shape[0]), (1 << _place_bits(shape[0])) - 1
    words = sort("sort", _WORDS(counter(tape, shape), *scalars), 0)
    return emit(tape, recipe_for(tape, _untied, words._layout), [words], (bad_index(tape), *scalars))


def _place_bits(n: int) -> int:
    return (n - 1).bit_length()


def _untied(words: Layout) -> Recipe:
    out = new_layout(words.shape, INT64)
    steps = Steps("permutation", words.size, [out, words])
    start, key, low_bits = (steps.scalar(_WORD) for _ in range(3))
    word, rank = steps.read(1, [steps.index()]), steps.variable(steps.index())
    for way in (-1, 1):
        place = steps.variable(steps.index() + way)
        with steps.loop():
            steps.leave_if((place < 0) | (place >= steps.length(1, 0)))
            other = steps.read(1, [place])
            steps.leave_if(other.apply("bitwise_xor", word) > low_bits)
            ours, theirs = (Source(start + (x & low_bits), key, _WORD).bits() for x in (word, other))
            steps.set(rank, (ours < theirs if way < 0 else theirs < ours).where(rank + way, rank))
            steps.set(place, place + way)
    steps.write((word & low_bits).astype(INT64), [rank])
    return steps.recipe((0, 1), out)
