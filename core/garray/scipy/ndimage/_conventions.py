"""What `ndimage` means by `output`, `mode`, `origin` and `axes`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import garray as ga
from garray.scipy._arguments import array, held, integer, on_host
from garray.scipy._core import DType
from garray.scipy._host import accept
from garray.scipy._margins import extended
from garray.scipy._stencils import cast

Array = ga.garray
_MODES = {mode: mode for mode in ("reflect", "constant", "nearest", "mirror", "wrap")} | {"grid-mirror": "reflect"}


def image(value: Any, kinds: str = "biuf") -> Array:
    x = array(value, kinds)
    accept(x.dtype != np.float16, "dtype float16")
    accept(x.ndim, "a 0-d array")
    return x


def mode_of(mode: Any) -> str:
    accept(isinstance(mode, str) and mode in _MODES, "that mode")
    return _MODES[mode]


def one_each(value: Any, count: int) -> list[Any]:
    """An argument that is given once, or once for each axis."""
    values = value.tolist() if isinstance(value, ga.garray | np.ndarray) else value
    values = list(values) if np.iterable(values) and not isinstance(values, str) else [values] * count
    accept(len(values) == count, "a sequence of the wrong length")
    return values


def margins(size: int, origin: Any) -> tuple[int, int]:
    """How far a window reaches before and after its element."""
    before = size // 2 + integer(origin)
    accept(0 <= before < size, "that origin or size")
    return before, size - 1 - before


def placed(kernel: NDArray[Any], origin: Any, axes: Sequence[int], rank: int) -> tuple[NDArray[Any], list[Any]]:
    """A kernel over some axes as one over all, with its margins."""
    accept(kernel.ndim == len(axes) and kernel.size, "a kernel of that shape")
    accept(list(axes) == sorted(axes), "axes out of order")
    kernel = np.expand_dims(kernel, [axis for axis in range(rank) if axis not in axes])
    origins = dict(zip(axes, one_each(origin, len(axes))))
    return kernel, [margins(size, origins.get(axis, 0)) for axis, size in enumerate(kernel.shape)]


def mirrored(kernel: NDArray[Any], widths: list[Any]) -> tuple[NDArray[Any], list[Any]]:
    return np.flip(kernel), [width[::-1] for width in widths]


def fill_value(cval: Any, x: Array) -> complex:
    value = on_host(cval)
    accept(not value.ndim and (value.dtype.kind != "c" or x.dtype.kind == "c"), "that cval")
    return value.item()


def holds(dtype: DType, value: complex) -> bool:
    """Whether a value survives in a dtype, rounding aside."""
    if dtype.kind in "fc":
        return True
    low, high = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    return low <= value.real <= high and value == int(value.real)


class Output:
    """An `output` argument: nothing, a dtype, or an array to write."""

    def __init__(self, output: Any, default: DType, shape: tuple[int, ...], kinds: str = "iuf") -> None:
        self._array = output if isinstance(output, ga.garray) else None
        if self._array is None:
            accept(output is None or isinstance(output, str | type | np.dtype), "an output on the host")
            accept(not isinstance(output, str) or np.dtype(output).kind != "b", "that output")
            self.dtype = np.dtype(default if output is None else output)
        else:
            accept(output.shape == shape and output.flags.writeable, "that output")
            self.dtype = output.dtype
        is_complex = default.kind == "c"
        accept(self.dtype.kind in ("c" if is_complex else kinds) and self.dtype.char not in "egG", "that output dtype")
        held(self.dtype)

    def cast(self, x: Array) -> Array:
        """As C casts on the processors that SciPy runs on: towards zero, and then wrapping round."""
        if x.dtype.kind == "f" and self.dtype.kind in "iu" and self.dtype != np.int64:
            whole = x.astype(np.int32 if self.dtype.itemsize < 4 else np.int64).astype(self.dtype)
            return ga.where(x > 0, x.astype(self.dtype), whole) if self.dtype == np.uint64 else whole
        return cast(x, self.dtype)

    def deliver(self, result: Array, given: Array | None = None) -> Array:
        """The result, which is never the `given` array itself."""
        result = self.cast(result)
        if self._array is None:
            return result.copy() if result is given else result
        self._array[...] = result
        return self._array


class Pass(NamedTuple):
    """One axis of a separable filter."""

    axis: int
    widths: tuple[int, int]
    mode: str
    apply: Callable[[Array], Array]
    """From an array with those margins to one without."""


def in_passes(x: Array, passes: Sequence[Pass], cval: complex, out: Output, work: DType) -> Array:
    """Each pass is rounded to the output's dtype, as in SciPy."""
    if not x.size:
        return out.cast(x)
    # Margins along one axis pass unchanged through a filter along another, unless they are a constant other than 0.
    cval = cval if any(each.mode == "constant" for each in passes) else 0
    for group in [[each] for each in passes] if cval else [passes]:
        widths, modes = [(0, 0)] * x.ndim, ["nearest"] * x.ndim
        for each in group:
            widths[each.axis], modes[each.axis] = each.widths, each.mode
        x = extended(x if holds(x.dtype, cval) else cast(x, work), widths, modes, cval)
        for each in group:
            x = out.cast(each.apply(x))
    return out.cast(x)
