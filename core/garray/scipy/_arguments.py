"""Reading the arguments that all the modules share. What the device cannot take is declined."""

from __future__ import annotations

import functools
import operator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

import garray as ga
from garray.scipy._core import DType, narrowed, orders_of
from garray.scipy._host import accept

SINGLE, DOUBLE = np.dtype(np.float32), np.dtype(np.float64)
_PLAIN = (list, tuple, range, int, float, complex, np.generic)
_KEPT_BYTES = 2**16


def is_plain(value: Any) -> bool:
    """Whether a value is not of a class that SciPy might treat in its own way, as it does a masked array."""
    return type(value) in (ga.garray, np.ndarray) or isinstance(value, _PLAIN)


def array(value: Any, kinds: str = "biufc") -> ga.garray:
    """`value` on the device. Its dtype must be of one of the kinds."""
    if not isinstance(value, ga.garray):
        accept(is_plain(value), f"a {type(value).__name__}")
        if not isinstance(value, list | tuple) or not any(isinstance(item, ga.garray) for item in value):
            dtype = np.asarray(value).dtype
            accept(dtype.kind in kinds and dtype.char not in "gG", f"dtype {dtype}")
            if isinstance(value, np.ndarray):
                held(dtype.newbyteorder("="))
    x = ga.asarray(value)
    accept(x.dtype.kind in kinds, f"dtype {x.dtype}")
    return x


def require_finite(*arrays: ga.garray, headroom: float = 1) -> None:
    """Decline NaN and infinity, and numbers that would overflow if multiplied by `headroom`. This waits for the device.

    It is for functions in which the reach of such a value is an accident of SciPy's algorithm, which ours is not.
    """
    checks = [(abs(x) <= float(np.finfo(x.dtype).max) / headroom).all() for x in arrays if x.dtype.kind in "fc"]
    accept(all(checks), "NaN, infinity or numbers near overflow")


def on_host(value: Any, dtype: DTypeLike | None = None) -> NDArray[Any]:
    """The values of a small argument that decides the shape of the work, such as a filter's weights."""
    if isinstance(value, list | tuple):
        value = [on_host(item) if isinstance(item, ga.garray | list | tuple) else item for item in value]
    host = ga.asnumpy(value)
    accept(host.dtype.kind in ("biufc" if dtype is None else "biuf"), f"an argument of dtype {host.dtype}")
    return np.asarray(host, dtype)


def is_differentiated(value: Any) -> bool:
    """Whether a gradient is being taken through a small argument, which then must not go to the host."""
    return any(map(is_differentiated, value)) if isinstance(value, list | tuple) else orders_of(value) > 0


def number(value: Any) -> float:
    host = on_host(value, DOUBLE)
    accept(not host.ndim, "an array in place of a number")
    return float(host)


def integer(value: Any) -> int:
    is_array = isinstance(value, ga.garray | np.ndarray) and not value.ndim and value.dtype.kind in "iu"
    accept(is_array or isinstance(value, int | np.integer), f"a {type(value).__name__} in place of an integer")
    return operator.index(value)


def axis_of(axis: Any, rank: int) -> int:
    accept(-rank <= integer(axis) < rank, "an axis out of range")
    return integer(axis) % rank


def axes_of(axes: Any, rank: int) -> tuple[int, ...]:
    """Distinct non-negative axes, where None means all."""
    if axes is None:
        return tuple(range(rank))
    found = tuple(axis_of(axis, rank) for axis in (axes if np.iterable(axes) else [axes]))
    accept(len(set(found)) == len(found), "a repeated axis")
    return found


def along(axis: int, item: Any) -> tuple[Any, ...]:
    """The key that applies `item` to one non-negative axis."""
    return (*(slice(None),) * axis, item)


def held(dtype: DTypeLike) -> DType:
    """A dtype that the work needs, if the device has it."""
    accept(np.dtype(dtype) in ga.device().info.dtypes, f"a need for {np.dtype(dtype)}")
    return np.dtype(dtype)


def result_dtype(scipys: DTypeLike, *operands: Any) -> DType:
    """SciPy's dtype under garray's rule: at precision 32, it is double only if an array among the operands is."""
    return held(narrowed(np.dtype(scipys), [x.dtype for x in operands if isinstance(x, ga.garray | np.ndarray)]))


def floating(x: ga.garray) -> ga.garray:
    """`x` in a float of at least single precision. Integers take the default float."""
    return ga.asarray(x, np.result_type(x.dtype, SINGLE) if x.dtype.kind in "fc" else result_dtype(DOUBLE))


def constant(host: NDArray[Any], dtype: DTypeLike) -> ga.garray:
    """A table on the device, which must not be written or returned. A small one is kept, as loops ask again."""
    host = np.asarray(host, dtype)
    if host.nbytes > _KEPT_BYTES:
        return ga.asarray(host)
    return _kept(ga.device(), host.tobytes(), host.dtype, host.shape)


@functools.lru_cache(maxsize=128)
def _kept(device: ga.Device, data: bytes, dtype: DType, shape: tuple[int, ...]) -> ga.garray:
    return ga.asarray(np.frombuffer(data, dtype).reshape(shape), device=device)
