"""Fourier transforms on a GPU, of any length.

A row whose halves fit local memory takes one launch, and a longer one a pass for each of a few large factors. A length
with a prime factor above 13 becomes a convolution of a better length, by Bluestein's method.
"""

from __future__ import annotations

import functools
import math
import textwrap
from collections.abc import Sequence
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from garray.backend import Routine
from garray_codegen._butterflies import butterfly
from garray_codegen._calls import Calls, Offset
from garray_codegen._dialect import Dialect
from garray_codegen._fixed import LOCAL_BYTES, FixedKernel, ceil_div
from garray_codegen._library import read

ROUTINES = ("fft.c2c", "fft.r2c", "fft.c2r")

_PER_ITEM = 16
"""The terms that a work item holds, and so the largest radix."""
_SMALL_PRIMES = 2 * 3 * 5 * 7 * 11 * 13
_SMALLEST_GROUP = 64
_SHORTEST_RUN = 32
"""The bytes that neighbouring work items read together, in a pass over a long row."""
_NARROW = 2**27
"""Up to this length, the kernels' arithmetic on places in a row fits 32 bits."""


class _Form(IntEnum):
    """As in `fft_pass.c`."""

    COMPLEX, REALS, REAL_PAIRS, HALF, TANGLED_HALF = range(5)


class _Rows(NamedTuple):
    """Where a transform reads or writes."""

    buffer: int
    pitch: int
    terms: int
    """How many of the complex transform's terms a row gives or takes."""
    form: _Form = _Form.COMPLEX
    sign: int = 1
    """Multiplies the imaginary parts."""
    table: int | None = None
    """A buffer of factors for the terms."""
    offset: int | Offset = 0


class _Stage(NamedTuple):
    """The constants of `fft_stage.c`."""

    radix: int
    done: int
    from_memory: bool = False
    to_memory: bool = False
    filters: bool = False


def add_fft(calls: Calls, dialect: Dialect, routine: Routine) -> None:
    (out,), (x,) = routine.outputs, routine.inputs
    rows, taken, given = x.shape[0], int(x.shape[1]), int(out.shape[1])
    n = max(taken, given)
    paired = routine.name != "fft.c2c" and n % 2 == 0
    n //= 1 + paired
    if routine.name == "fft.c2c":
        sign = -1 if routine.options[0] else 1
        source, target = _Rows(1, n, n, sign=sign), _Rows(0, n, n, sign=sign)
    elif routine.name == "fft.r2c":
        source = _Rows(1, taken, n, _Form.REAL_PAIRS if paired else _Form.REALS)
        target = _Rows(0, given, n, _Form.TANGLED_HALF) if paired else _Rows(0, given, given, _Form.HALF)
    else:
        source = _Rows(1, taken, n, _Form.TANGLED_HALF if paired else _Form.HALF)
        target = _Rows(0, n, n, _Form.COMPLEX if paired else _Form.REALS, sign=-1)
    transforms = _Transforms(calls, dialect, np.result_type(x.dtype, np.complex64))
    add = transforms.add_direct if _is_smooth(n) else transforms.add_convolved
    add(rows, n, source._replace(offset=Offset(1)), target)


class _Transforms:
    def __init__(self, calls: Calls, dialect: Dialect, dtype: np.dtype[Any]) -> None:
        self.calls, self.dialect, self.dtype = calls, dialect, dtype
        self.group_size = min(dialect.group_size, LOCAL_BYTES // (dtype.itemsize * _PER_ITEM))
        self.tile = self.group_size * _PER_ITEM

    def add_direct(self, rows: int, n: int, source: _Rows, target: _Rows) -> None:
        if self.tile < n <= 2 * self.tile and n % 2 == 0 and target.form != _Form.TANGLED_HALF:
            self._add_pass(rows, n // 2, n // 2, 1, source, target, halves=2)
            return
        stops = len(self._lengths(n)) - 1
        spares = [self.calls.scratch(rows * n, self.dtype)] if stops else []
        if stops > 1:
            has_room = target.form not in (_Form.REALS, _Form.HALF)
            spares.append(target.buffer if has_room else self.calls.scratch(rows * n, self.dtype))
        self._add_passes(rows, n, source, target, (spares * stops)[:stops][::-1])

    def add_convolved(self, rows: int, n: int, source: _Rows, target: _Rows) -> None:
        length = min(odd << (ceil_div(2 * n - 1, odd) - 1).bit_length() for odd in (1, 3))
        stops = len(self._lengths(length)) - 1
        chirp, spectrum = self.calls.scratch(n, self.dtype), self.calls.scratch(length, self.dtype)
        work = self.calls.scratch((rows if stops else 1) * length, self.dtype)
        route = ([self.calls.scratch(rows * length, self.dtype), work] * stops)[:stops] if stops else []
        between = _Rows(work, length, length)

        kernel = self._kernel(read("fft_chirp.c"), 2, self.dialect.group_size, wide=True)
        groups = ceil_div(length, kernel.group_size)
        kernel.add(self.calls, self.dialect, groups, (chirp, work), {"n": n, "length": length})
        self._add_passes(1, length, between, _Rows(spectrum, length, length), route)
        source, target = source._replace(table=chirp), target._replace(table=chirp)
        if stops:
            self._add_passes(rows, length, source, between._replace(table=spectrum), route[::-1])
            self._add_passes(rows, length, between, target, route)
        else:
            self._add_pass(rows, length, length, 1, source, target, spectrum)

    def _lengths(self, n: int) -> tuple[int, ...]:
        """The length of the transforms that each pass does. Their product is `n`."""
        longest = max(_PER_ITEM, self.tile * self.dtype.itemsize // _SHORTEST_RUN)
        return (n,) if n <= self.tile else _factors(n, longest)

    def _add_passes(self, rows: int, n: int, source: _Rows, target: _Rows, route: Sequence[int]) -> None:
        """`route` has the buffer that each pass but the last writes."""
        untangles_later = bool(route) and target.form == _Form.TANGLED_HALF
        last = target._replace(form=_Form.COMPLEX) if untangles_later else target
        places, lengths = [source, *(_Rows(buffer, n, n) for buffer in route), last], self._lengths(n)
        for turn, length in enumerate(lengths):
            self._add_pass(rows, n, length, math.prod(lengths[:turn]), places[turn], places[turn + 1])
        if untangles_later:
            kernel = self._kernel(read("fft_untangle.c"), 1, self.dialect.group_size, n > _NARROW)
            groups = ceil_div(target.terms // 2 + 1, kernel.group_size)
            kernel.add(self.calls, self.dialect, rows * groups, [target.buffer], {"n": target.terms, "groups": groups})

    def _add_pass(
        self,
        rows: int,
        n: int,
        length: int,
        done: int,
        source: _Rows,
        target: _Rows,
        spectrum: int | None = None,
        halves: int = 1,
    ) -> None:
        """With a `spectrum`, the lines are multiplied by it and transformed again."""
        spread = n // length
        if spread > 1:
            group_size = self.group_size
            lines = min(group_size, 1 << (self.tile // length).bit_length() - 1)
            if done == 1:  # its lines are written one after another
                target = target._replace(pitch=length, terms=length)
        else:
            group_size = min(self.group_size, max(_SMALLEST_GROUP, 1 << ((length - 1) // _PER_ITEM).bit_length()))
            lines = group_size * _PER_ITEM // length
        macros = {
            "LENGTH": length,
            "LINES": lines,
            "HALVES": halves,
            "SPREAD": spread > 1,
            "CONTINUES": done > 1,
            "READS": source.form,
            "WRITES": target.form,
            "PADS": source.table is not None,
            "WEIGHS": target.table is not None,
        }
        numbers = {
            "lines": rows * spread,
            "spread": spread,
            "done": done,
            "from": source.offset,
            **dict(zip(("from_pitch", "taken", "from_sign"), (source.pitch, source.terms, source.sign))),
            **dict(zip(("to_pitch", "kept", "to_sign"), (target.pitch, target.terms, target.sign))),
        }
        tables = [source.buffer if table is None else table for table in (source.table, target.table, spectrum)]
        stages = self._stages(length, spread > 1, done > 1, target.form, convolves=spectrum is not None)
        kernel = self._kernel(_pass_template(stages), 5, group_size, n > _NARROW, **macros)
        buffers = (target.buffer, source.buffer, *tables)
        kernel.add(self.calls, self.dialect, ceil_div(rows * spread, lines), buffers, numbers)

    def _stages(self, length: int, spread: bool, continues: bool, form: _Form, convolves: bool) -> tuple[_Stage, ...]:
        """The first reads memory and the last writes it, unless their items would then be too far apart."""
        # The first stage writes terms a radix apart, so it gets the one that is kindest to the banks.
        radices = sorted(_factors(length, _PER_ITEM), key=lambda radix: radix & -radix) or [1]
        stages = [_Stage(radix, math.prod(radices[:turn])) for turn, radix in enumerate(radices)]
        if convolves:
            stages += [stages[0]._replace(filters=True), *stages[1:]]
        shortest = _SHORTEST_RUN // self.dtype.itemsize
        if not spread and length // radices[0] < shortest:
            stages.insert(0, _Stage(1, 1))
        stages[0] = stages[0]._replace(from_memory=True)
        if form != _Form.TANGLED_HALF:
            if not continues and length // radices[-1] < shortest:
                stages.append(_Stage(1, length))
            stages[-1] = stages[-1]._replace(to_memory=True)
        return tuple(stages)

    def _kernel(self, template: str, buffers: int, group_size: int, wide: bool, **macros: int) -> FixedKernel:
        types = {"PAIR": f"f{4 * self.dtype.itemsize}x2", "idx": "i64" if wide else "i32"}
        numbers = {name: int(value) for name, value in macros.items()}
        return FixedKernel(read("fft_roots.c") + template, self.dtype, types | numbers, buffers, group_size)


@functools.lru_cache(maxsize=256)
def _pass_template(stages: tuple[_Stage, ...]) -> str:
    blocks = ""
    for stage in stages:
        constants = ", ".join(f"{name.upper()} = {int(value)}" for name, value in stage._asdict().items())
        body = f"enum {{ {constants} }};\n" + read("fft_stage.c").replace("BUTTERFLY", f"butterfly{stage.radix}")
        blocks += f"{{\n{textwrap.indent(body, '  ')}}}\n"
    butterflies = map(butterfly, sorted({stage.radix for stage in stages}))
    return "".join(butterflies) + read("fft_pass.c").replace("//: stages\n", textwrap.indent(blocks, "  "))


def _is_smooth(n: int) -> bool:
    return pow(_SMALL_PRIMES, n.bit_length(), n) == 0


@functools.lru_cache(maxsize=4096)
def _factors(n: int, largest: int) -> tuple[int, ...]:
    """The fewest factors up to `largest` that make a smooth number, as like in size as they can be. Ascending."""
    if n <= largest:
        return (n,) if n > 1 else ()
    ways = (sorted((*_factors(n // factor, largest), factor)) for factor in range(2, largest + 1) if n % factor == 0)
    return tuple(min(ways, key=lambda factors: (len(factors), factors[::-1])))
