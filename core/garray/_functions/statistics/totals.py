"""How many elements, or how much weight, each bin holds. The same input always gives the same bits."""

from __future__ import annotations

import numpy as np

from garray._array.array import garray
from garray._array.copies import filled
from garray._array.dtypes import DType, promote
from garray._array.elementwise import Elementwise
from garray._array.folds import fold
from garray._array.indexed import ScatterOp, Selection, gather
from garray._array.instructions import counter
from garray._array.scattering import scatter
from garray._functions.arguments import DOUBLE, cast
from garray._functions.creation.arrays import ones_like, zeros_like
from garray._functions.differentiated import Declaration
from garray._functions.folding import accumulator
from garray._functions.logic.truth import isfinite
from garray._functions.mathematical.arithmetic import where
from garray._functions.mathematical.floating import frexp, ldexp, trunc
from garray._record.layout import new_layout
from garray._record.program import INT64, Value

_RUN_BITS = 16
_PARTIAL_TOTALS = 2**13
"""Weights are added in runs of `2**_RUN_BITS`, or in longer ones if there would be more totals than this."""
_FEW_PAIRS = 2**22
"""Up to this many pairs of a bin and an element, trying them all in one kernel is quickest on a GPU."""

_AS_TOTALS = Declaration("totals")
_JOINED = Elementwise("complex total", lambda real, imag: Value.apply(real, "complex", imag))


def totals_of(bins: garray, counted: garray | None, size: int, weights: garray | None) -> garray:
    """For a vector of each element's bin. If `counted` is given, only the elements where it is true count."""
    tape = bins._storage.tape
    if not size or not bins.size:
        return filled(tape, new_layout((size,), INT64 if weights is None else weights.dtype), 0)
    if weights is None:
        dtype = np.dtype(np.int32) if bins.size < 2**31 else INT64  # more devices can add these atomically
        return cast(_scattered("add", bins, counted, size, filled(tape, new_layout((), dtype), 1), dtype), INT64)
    if weights.dtype.kind not in "fc":
        return _scattered("add", bins, counted, size, weights, INT64)
    if tape.device.info.repeatable_scatters and DOUBLE in tape.device.info.dtypes:
        return cast(_in_runs(bins, counted, size, weights), weights.dtype)
    if counted is not None:  # past the last bin, nothing counts
        bins = where(counted, bins, size)
    if bins.size * size <= _FEW_PAIRS:
        # In double precision, as NumPy adds them: in a run of float32, a heavy weight would swallow the light ones.
        wide = cast(weights, promote(weights.dtype, DOUBLE)) if DOUBLE in tape.device.info.dtypes else weights
        return cast(fold("sum", where(bins == counter(tape, (size, 1)), wide, 0), 1), weights.dtype)
    if counted is not None:  # they are costly to find, and will be stored
        bins = cast(bins, np.min_scalar_type(size))
    if weights.dtype.kind == "c":
        return _JOINED(_in_fixed_point(bins, size, weights.real), _in_fixed_point(bins, size, weights.imag))
    return cast(_in_fixed_point(bins, size, cast(weights, accumulator(weights.dtype))), weights.dtype)


def _scattered(op: ScatterOp, bins: garray, counted: garray | None, size: int, values: garray, dtype: DType) -> garray:
    table = filled(bins._storage.tape, new_layout((size,), dtype), 0)
    scatter(op, Selection(table, (0,), [bins], 0), values, counted)
    return table


def _in_runs(bins: garray, counted: garray | None, size: int, weights: garray) -> garray:
    """In double precision, as NumPy adds them."""
    tape = bins._storage.tape
    bits = max(_RUN_BITS, (bins.size * size // _PARTIAL_TOTALS).bit_length())
    runs = ((bins.size - 1) >> bits) + 1
    if runs == 1:
        return _scattered("add", bins, counted, size, weights, promote(weights.dtype, DOUBLE))
    table = filled(tape, new_layout((runs, size), promote(weights.dtype, DOUBLE)), 0)
    scatter("add", Selection(table, (0, 1), [counter(tape, bins.shape) >> bits, bins], 0), weights, counted)
    return fold("sum", table, 0)


def _in_fixed_point(bins: garray, size: int, weights: garray) -> garray:
    """Integers add up alike in any order. So each weight, as a share of its bin's greatest, is cut into a few.

    Each piece leaves room in an int64 for the sum of them all. Together they reach so far down that all the
    weights of a bin lose no more than `8 * eps` of its greatest.
    """
    dtype, room = weights.dtype, (bins.size - 1).bit_length()
    bits = min(63 - room, 62)
    greatest = _scattered("maximum", bins, None, size, abs(weights), dtype)
    unbounded = _scattered("add", bins, ~isfinite(weights), size, weights, dtype)
    half = (frexp(greatest)[1] + 1) >> 1  # the whole power of two could overflow
    shrinks, totals = ldexp(ones_like(greatest), -half), zeros_like(greatest)
    for shift in range(0, room + np.finfo(dtype).nmant - 1, bits):
        shrink = gather(Selection(shrinks, (0,), [bins], 0))
        shifted = weights * shrink * shrink * 2.0**shift
        sums = _scattered("add", bins, None, size, (shifted - trunc(shifted)) * 2.0**bits, INT64)
        totals = totals + cast(sums, dtype) * 2.0 ** -(shift + bits)
    return _AS_TOTALS(where(isfinite(greatest), ldexp(totals, 2 * half), unbounded), bins, weights)
