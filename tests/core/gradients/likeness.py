"""Have the simulation record what a GPU would, for arrays that are large enough to take their own paths."""

import contextlib
import dataclasses
import functools
from unittest import mock

import garray as ga
from garray._array import scattering
from garray._functions import sorting
from garray._functions.mathematical import signals
from garray._functions.statistics import totals
from garray.backend import DTYPES
from garray.linalg import _tall

GPUS = ("cuda", "opencl")
_SORTS = ("sort", "argsort", "partition", "argpartition")
_LEFT_TO_THE_HOST = ("linalg.eigh", "linalg.eig", "linalg.svd")
_THRESHOLDS = {
    scattering: {"_SMALL": 0, "_SPARSE": 1, "_PAIRWISE": 3},
    sorting: {"_SHORT": 1, "_SMALL": 1},
    signals: {"_FEW_TAPS": 1, "_FEW_RESULTS": 1},
    totals: {"_FEW_PAIRS": 0},
    _tall: {"MANY_ROWS": 4},
}


def _has_routine(gpu, usual, name, dtype):
    if gpu == "opencl" and name in _LEFT_TO_THE_HOST:
        return False
    return usual(name, dtype) and not (dtype.kind == "c" and name in (*_SORTS, "convolve"))


def _copies_for(op, selection):
    return 1 if op in ("write", "multiply") else 4


@contextlib.contextmanager
def of(gpu):
    """`cuda` spreads a scatter over copies of its target. `opencl` stands for a GPU with no atomics, which sorts."""
    with ga.device("numpy") as device, contextlib.ExitStack() as stack:
        simulation, tape = device._implementation, ga.empty(1)._tape
        ops = ("add", "multiply", "minimum", "maximum") if gpu == "opencl" else ()
        info = dataclasses.replace(
            simulation.info,
            priority=200,
            repeatable_scatters=False,
            ordered_products=2,
            serial_scatters=frozenset((op, dtype) for op in ops for dtype in DTYPES),
            folded_products=0,
        )
        has_routine = functools.partial(_has_routine, gpu, simulation.has_routine)
        stack.enter_context(mock.patch.multiple(simulation, info=info, has_routine=has_routine))
        stack.enter_context(mock.patch.multiple(scattering, _WORTH_SORTING=2, _copies_for=_copies_for))
        for module, values in _THRESHOLDS.items():
            stack.enter_context(mock.patch.multiple(module, **values))
        tape.recipes.clear()
        stack.callback(tape.recipes.clear)
        yield
