"""Tables of one-line programs, each run under NumPy and under garray."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import pytest
from numpy.typing import NDArray

import garray as ga
from garray_conformance.oracle import agree

Program = Callable[..., Any]

INPUTS: dict[str, NDArray[Any]] = {
    "v": np.array([3, -1.5, 0, 7, 3, 2.25], np.float32),
    "m": np.array([[5, -2, 0, 7], [1, 1, 8, -3], [4, 0, 6, 2]], np.float32),
    "t": np.arange(24, dtype=np.float32).reshape(2, 3, 4),
    "i": np.array([2, 0, 1, 2, 0, 2]),
    "nans": np.array([1, np.nan, -np.inf, 1, np.nan, 0], np.float32),
    "none": np.zeros((0, 3), np.float32),
    "zero_d": np.array(2.5, np.float32),
}
"""A program takes `xp`, and then any of these by name."""


def _names(program: Program) -> tuple[str, ...]:
    return program.__code__.co_varnames[1 : program.__code__.co_argcount]


def each(*programs: Program) -> pytest.MarkDecorator:
    """Parametrize `program`. A case is named for the functions that it calls and for its line."""
    ids = [f"{'.'.join(program.__code__.co_names[:2])}:{program.__code__.co_firstlineno}" for program in programs]
    return pytest.mark.parametrize("program", programs, ids=ids)


def _agree(program: Program, names: tuple[str, ...], rtol: float = 0) -> None:
    for _ in range(3):  # by the third time, calls are replayed from the trace cache
        agree(program, *(INPUTS[name] for name in names), rtol=rtol)


def same_result(program: Program, rtol: float = 0) -> None:
    _agree(program, _names(program), rtol)


def same_effect(program: Program) -> None:
    """The program returns nothing, and changes its inputs as NumPy does."""
    _agree(lambda xp, *inputs: (program(xp, *inputs), *inputs), _names(program))


def same_view(program: Program) -> None:
    """The result shares memory with the first input just where NumPy's does: both see the same later write."""

    def written_afterwards(xp: Any, first: Any, *others: Any) -> Any:
        result = program(xp, first, *others)
        first += 100
        return result

    _agree(written_afterwards, _names(program))


def same_error(program: Program) -> None:
    inputs = [INPUTS[name] for name in _names(program)]
    with pytest.raises((ValueError, TypeError, IndexError, ArithmeticError)) as expected:
        program(np, *(x.copy() for x in inputs))
    arrays = [ga.asarray(x) for x in inputs]
    with pytest.raises(expected.type):
        program(ga, *arrays)
