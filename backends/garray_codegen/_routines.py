"""Which routines the generator has for a dialect, and which of its kernels does each."""

from __future__ import annotations

from typing import Any

import numpy as np

from garray.backend import Routine
from garray_codegen import _fft, _small_matrices, _sort
from garray_codegen._calls import Calls, Offset
from garray_codegen._convolution import add_convolution
from garray_codegen._dialect import Dialect
from garray_codegen._large_matrices import add_large
from garray_codegen._products import add_product, suits_tiles
from garray_codegen._scan import add_scan
from garray_codegen._small_matrices import add_small, solver_for, teams_if_small


def has_routine(dialect: Dialect, name: str, dtype: np.dtype[Any]) -> bool:
    if name == "scan":
        return dtype != np.float16
    if dialect.group_size == 1:  # the others are written for groups that share local memory
        return False
    if name in _sort.ROUTINES:
        return dtype.kind != "c"
    if name == "convolve":
        return dtype.char in "fd"
    if name in _fft.ROUTINES:
        return dialect.packs and dtype.char in "fdFD"
    return name in ("matmul", *_small_matrices.ROUTINES) and dtype.char in "fdFD"


def add_routine(calls: Calls, dialect: Dialect, routine: Routine, aligned: bool, doubles: bool) -> None:
    """`doubles` says whether the device has float64."""
    if routine.name == "scan":
        (x,), (op,) = routine.inputs, routine.options
        add_scan(calls, dialect, op, x.dtype, x.shape, (0, Offset(0)), (1, Offset(1)))
    elif routine.name == "matmul":
        (out,), (a, b) = routine.outputs, routine.inputs
        add_product(calls, dialect, out, a, b, aligned)
    elif routine.name == "convolve":
        add_convolution(calls, dialect, routine, aligned)
    elif routine.name in _sort.ROUTINES:
        _sort.add_sort(calls, dialect, routine)
    elif routine.name in _fft.ROUTINES:
        _fft.add_fft(calls, dialect, routine)
    elif routine.name in _small_matrices.ROUTINES:
        solver = solver_for(calls, dialect, routine, doubles)
        if teams := teams_if_small(solver, routine):
            add_small(solver, routine, teams)
        else:
            add_large(solver, routine)
    else:
        raise NotImplementedError(routine.name)


def suits_library(dialect: Dialect, routine: Routine, doubles: bool) -> bool:
    if routine.name == "matmul":
        return suits_tiles(routine.outputs[0], *routine.inputs)
    if routine.name in _sort.ROUTINES:
        return not _sort.fits_a_group(dialect, routine.inputs[0]) and not _sort.selects(dialect, routine)
    if routine.name in _small_matrices.ROUTINES:
        return teams_if_small(solver_for(Calls(0), dialect, routine, doubles), routine) is None
    return routine.name not in ("scan", "convolve", "procedure")
