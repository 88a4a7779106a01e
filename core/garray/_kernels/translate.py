"""Translate a kernel, for arguments of given types, to a `Procedure`."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from garray._array.dtypes import Kind, default_float
from garray._kernels import draws
from garray._kernels.arrays import Arrays
from garray._kernels.debugging import Debugging
from garray._kernels.flow import Flow
from garray._kernels.knowledge import Knowledge
from garray._kernels.numbers import DOUBLE, Builder, Fault, Number
from garray._kernels.outside import Outside
from garray._kernels.source import KernelSource, Source
from garray._kernels.statements import Translator
from garray._kernels.values import Argument, Array, Items, Stream, Term
from garray._record.program import INT64
from garray.backend import Procedure

Parameter = Argument | Stream | Kind


@dataclass(frozen=True, eq=False, kw_only=True)
class Translation:
    """A procedure, and what the names in the source have become.

    Its scalars are the `numbers`, then the `captured` ones, then those of the `streams`, and the codes of `faults`.
    """

    source: KernelSource
    procedure: Procedure
    arrays: tuple[str, ...]
    outputs: int
    """How many of the arrays, from the first, are written."""
    numbers: tuple[str, ...]
    captured: tuple[Callable[[], Any], ...]
    streams: tuple[str, ...]
    faults: tuple[Fault, ...]
    guards: tuple[Callable[[], bool], ...]
    lengths: Mapping[tuple[str, int], int]
    """The lengths that it is tied to, by argument and axis."""
    names: Mapping[int, str]
    """Of the variables that are the kernel's own locals."""
    objects: Mapping[str, Any]
    """The globals that its debugging statements need."""
    left_out: tuple[tuple[Source, int], ...]
    """The lines of the debugging statements that it lacks."""

    def is_current(self) -> bool:
        """Whether what it takes from outside is still what it was made for."""
        try:
            for guard in self.guards:  # a generator would cost each call more than the guards do
                if not guard():
                    return False
        except (KeyError, AttributeError):
            return False
        return True


def translate(source: KernelSource, rank: int, parameters: Mapping[str, Parameter], debugging: bool) -> Translation:
    """With `debugging`, `print` and its kin become statements with the op `python`, which no device is given."""
    dtypes = [found.dtype if isinstance(found, Argument) else found for found in parameters.values()]
    doubles = any(isinstance(dtype, np.dtype) and dtype in (np.float64, np.complex128) for dtype in dtypes)
    known = Knowledge(DOUBLE if doubles else default_float())
    while True:
        before = known.summary()
        translation = _one_pass(source, rank, parameters, known, debugging)
        if known.summary() == before:
            return translation


def _one_pass(
    source: KernelSource, rank: int, parameters: Mapping[str, Parameter], known: Knowledge, debugging: bool
) -> Translation:
    out = Builder(source, known.real)
    index = [out.define(INT64, "index", value=axis) for axis in range(rank)]
    terms: dict[str, Term] = {source.index: Items(tuple, tuple(Number(int, x) for x in index), is_index=True)}
    for name, found in parameters.items():
        if isinstance(found, Argument | Stream):
            terms[name] = Array.whole(found) if isinstance(found, Argument) else found
        else:
            terms[name] = Number(found, out.scalar(out.dtype_of(found)))
    numbers, arrays, streams = ([n for n, x in terms.items() if type(x) is kind] for kind in (Number, Array, Stream))
    arrays.sort(key=lambda name: name not in known.written)

    outside, lines = Outside(out, known), Debugging(out)
    translator = Translator(source, Arrays(out, known, Flow(), arrays), outside, draws.begin(out, streams, index))
    left_out = translator.run(terms, lines if debugging else None)
    slots = {name: translator.variables.slots.get(((), name)) for name in source.assigned}
    given = {name: x.value for name, x in translator.frame.given.items() if isinstance(x, Number)}
    return Translation(
        source=source,
        procedure=Procedure(tuple(out.variables), tuple(out.scalars), tuple(out.statements)),
        arrays=tuple(arrays),
        outputs=len(known.written),
        numbers=tuple(numbers),
        captured=tuple(read for _, read in known.captured.values()),
        streams=tuple(streams),
        faults=tuple(out.faults),
        guards=tuple(known.guards.values()),
        lengths=known.lengths,
        names={value.number: name for name, value in (slots | given).items() if value},
        objects=lines.objects,
        left_out=tuple(left_out),
    )
