"""How many true elements of a mask come before each, and the packing of values by that."""

from __future__ import annotations

import numpy as np

from garray._array.array import garray, host_copy, new_array
from garray._array.copies import copy_as
from garray._array.instructions import emit, emit_into, recipe_for
from garray._array.routines import scan
from garray._array.views import contiguous, reshaped
from garray._plan.form import Shape
from garray._record.layout import Layout, dense_strides, new_layout
from garray._record.program import INT64, Program, Value
from garray._record.recipes import Recipe, Sizes

_LARGE = 2**16
"""A mask so large is kept as bits, and counted by the word. That saves passes and memory, and costs a launch."""
_SHIFT, _BITS = 5, 32
_WORD, _INT32 = np.dtype(np.uint32), np.dtype(np.int32)


class Ranks:
    """Of a mask that is not empty. Making them reads the `count` of its true elements."""

    __slots__ = ("_ends", "_words", "count")

    def __init__(self, mask: garray) -> None:
        tape, size = mask._tape, mask.size
        self._words: garray | None = None
        if size < _LARGE:
            counts = reshaped(copy_as(mask, _INT32, "C"), (size,))
        else:
            words = emit(tape, recipe_for(tape, _words, Sizes((-(-size // _BITS),))), [contiguous(mask)], (size,))
            counts = emit(tape, recipe_for(tape, _counts, words._layout, _INT32 if size < 2**31 else INT64), [words])
            self._words = words
        self._ends = scan("sum", counts, 0)
        del counts  # or the read would keep it
        self.count = int(host_copy(self._ends[-1, ...]))

    def packed(self, mask: garray, values: garray) -> garray:
        """The values where the same mask is true. Its axes are the first of theirs."""
        tape, words = mask._tape, self._words
        out = new_array(tape, new_layout((self.count, *values.shape[mask.ndim :]), values.dtype))
        if out.size:
            flags = mask._layout if words is None else None
            recipe = recipe_for(tape, _packing, out._layout, values._layout, self._ends.dtype, flags)
            emit_into(out, recipe, (self._ends, mask if words is None else words, values), (out.size // self.count,))
        return out


def _words(shape: Shape) -> Recipe:
    program = Program("bits of a mask", shape)
    left = program.scalar(INT64) - program.counter((_BITS,))
    first = program.gather(np.dtype(bool), (_BITS,), program.constant(0, INT64), program.constant(True, bool))
    word, live = first.astype(_WORD), left.apply("minimum", _BITS).astype(_INT32)
    for bit in range(1, _BITS):
        flag = program.gather_again(first, program.constant(bit, INT64), live > bit)
        word |= flag.astype(_WORD).apply("left_shift", bit)
    return program.store(word, new_layout(shape, _WORD))


def _ones_in(word: Value) -> Value:
    pairs = word - (word.apply("right_shift", 1) & 0x55555555)
    nibbles = (pairs & 0x33333333) + (pairs.apply("right_shift", 2) & 0x33333333)
    return (((nibbles + nibbles.apply("right_shift", 4)) & 0x0F0F0F0F) * 0x01010101).apply("right_shift", 24)


def _counts(words: Layout, dtype: np.dtype[np.signedinteger]) -> Recipe:
    program = Program("bits that are set", words.shape)
    return program.store(_ones_in(program.load(words)), new_layout(words.shape, dtype))


def _packing(out: Layout, values: Layout, ends: np.dtype[np.signedinteger], mask: Layout | None) -> Recipe:
    """With no `mask`, its words are read."""
    program, rank = Program("packing", values.shape), len(values.shape) - len(out.shape) + 1
    still = (0,) * (len(values.shape) - rank)
    walk = dense_strides(values.shape[:rank], range(rank)) + still
    if mask is None:
        place, true = program.counter(walk), program.constant(True, bool)
        end, word = (
            program.gather(dtype, (0,) * len(walk), place.apply("right_shift", _SHIFT), true) for dtype in (ends, _WORD)
        )
        rest = word.apply("right_shift", place.astype(_WORD) & (_BITS - 1))
        before, chosen = end - _ones_in(rest).astype(ends), (rest & 1).astype(bool)
    else:
        before = program.walk(ends, walk) - 1
        chosen = program.walk(mask.dtype, mask.strides + still) & (before >= 0)  # another library may have written it
    value, jump = program.load(values), before.astype(INT64) * program.scalar(INT64)
    return program.scatter("write", out, (0,) * rank + out.strides[1:], value, jump, chosen)
