"""Fourier transforms on the pool of threads.

Each thread calls the inner loop of NumPy's own gufunc on a share of the lines. Shares are cut by size alone, so the
bits do not depend on the number of threads.
"""

from __future__ import annotations

import ctypes
import functools
import importlib
import struct
from collections.abc import Sequence
from typing import Any

import numpy as np

from garray.backend import Buffer, Job, Routine
from garray_cpu._addresses import address_of
from garray_cpu._runtime import Runtime

_GUFUNCS = ("fft", "ifft", "rfft_n_even", "rfft_n_odd", "irfft")
_PANEL_BYTES = 2**18
"""As in `c/transforms.c`."""
_FEWEST_LINES = 8
_FEWEST_TERMS = 2**14
"""The loop works out its roots of unity at each call, so a share has at least so many lines and terms."""
_MOST_SHARES = 64
_WORK_PER_TERM = 32
_ARGUMENTS = struct.Struct("qPP10q")
"""The struct `Transform`, and then the two offsets."""


class Transforms:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime

    @functools.cached_property
    def _loops(self) -> dict[tuple[str, str], tuple[int, int]]:
        """Each loop's address and last argument, by gufunc and precision. Empty if this NumPy keeps them elsewhere."""
        try:
            module = importlib.import_module("numpy.fft._pocketfft_umath")
            return {(name, real): self._find(getattr(module, name), real) for name in _GUFUNCS for real in "fd"}
        except (ImportError, AttributeError, LookupError):
            return {}

    def _find(self, gufunc: np.ufunc, real: str) -> tuple[int, int]:
        place = {types.lower(): k for k, types in enumerate(gufunc.types)}[f"{real}{real}->{real}"]
        found, library = (ctypes.c_void_p * 2)(), self._runtime.library
        is_known = gufunc.signature in ("(n),()->(m)", "(m),()->(n)")
        if not is_known or not library.find_loop(ctypes.py_object(gufunc), 2, gufunc.ntypes, place, found):
            raise LookupError(gufunc)
        return found[0] or 0, found[1] or 0

    def job(self, routine: Routine) -> Job | None:
        """None if the routine is left to NumPy's Python functions."""
        (out,), (x,) = routine.outputs, routine.inputs
        by_columns = len(x.shape) == 3
        outer, taken, given, inner = *x.shape[:2], out.shape[1], x.shape[2] if by_columns else 1
        n = given if routine.name == "fft.c2r" else taken
        if not self._loops or n == 1:  # a lone term is copied, so it could pass for the mark of a failure
            return None
        if by_columns:
            share = max(1, _PANEL_BYTES // (n * x.dtype.itemsize * _FEWEST_LINES)) * _FEWEST_LINES
            groups = outer * -(-inner // share)
        else:
            share = -(-max(_FEWEST_TERMS // n, outer // _MOST_SHARES, 1) // _FEWEST_LINES) * _FEWEST_LINES
            groups = -(-outer // share)
        real = np.finfo(x.dtype).dtype
        fixed = *self._loops[_gufunc(routine), real.char], real.itemsize, x.dtype.itemsize, out.dtype.itemsize
        run = getattr(self._runtime.library, "transform_columns" if by_columns else "transform_rows")
        code, start = struct.pack("PPqq", address_of(run), 0, 0, 8), self._runtime.launch
        failed = np.zeros(1, np.uint8)

        def launch(buffers: Sequence[Buffer], offsets: Sequence[int], scalars: Sequence[Any], numbers: Any) -> None:
            start(code, numbers[0], (*buffers, failed), _ARGUMENTS.pack(numbers[1], *fixed, *numbers[2:], *offsets))
            if failed[0]:
                failed[0] = 0
                raise MemoryError("there is no memory for the working space of a Fourier transform")

        return Job(lambda: launch, [groups, outer * n * inner * _WORK_PER_TERM, outer, taken, given, inner, share])


def _gufunc(routine: Routine) -> str:
    if routine.name == "fft.r2c":
        return "rfft_n_even" if routine.inputs[0].shape[1] % 2 == 0 else "rfft_n_odd"
    return "irfft" if routine.name == "fft.c2r" else "ifft" if routine.options[0] else "fft"
