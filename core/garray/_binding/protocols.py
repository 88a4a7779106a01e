"""The protocols through which Python and other libraries take a garray."""

from __future__ import annotations

import math
import sys
from typing import Any

from numpy.typing import DTypeLike, NDArray

from garray._array.array import garray
from garray._array.transfer import download, peek, read_only
from garray._binding.dispatch import call_function as __array_function__, call_ufunc as __array_ufunc__
from garray._binding.pickling import reduce as __reduce__
from garray._debug.conversion import vet_conversion
from garray._functions.io.printing import array_repr as __repr__, array_str as __str__
from garray._interop import lending
from garray._interop.in_place import is_wanted_in_place
from garray._interop.lending import dlpack_device as __dlpack_device__

__all__ = [
    "__array__", "__array_ufunc__", "__array_function__", "__dlpack__", "__dlpack_device__", "__cuda_array_interface__",
    "__reduce__", "__copy__", "__deepcopy__", "__repr__", "__str__", "__format__", "__round__", "__floor__", "__ceil__",
    "__array_interface__",
]  # fmt: skip

__cuda_array_interface__ = property(lending.cuda_array_interface)


def _interface_for_pillow(self: garray) -> dict[str, Any]:
    """Pillow reads the shape and dtype here and, seeing strides, calls `tobytes`.

    Nobody else may see it: NumPy would prefer it to `__array__`, and take a copy for shared memory.
    """
    if sys._getframe(1).f_globals.get("__name__") != "PIL.Image":
        raise AttributeError("a garray has no memory on the host; garray.asnumpy(x) makes a copy")
    return {"version": 3, "shape": self.shape, "typestr": self.dtype.str, "strides": self.strides}


__array_interface__ = property(_interface_for_pillow)


def __array__(self: garray, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
    if copy is False:
        raise ValueError("a garray cannot become a NumPy array without a copy")
    vet_conversion()
    if dtype is not None and dtype != self.dtype:
        return download(self).astype(dtype)
    if copy or self._layout.is_scalar:
        return download(self)
    # Of its own arrays NumPy would give the same memory here, so a write would be meant for the garray.
    if is_wanted_in_place(self, sys._getframe().f_back):
        return lending.shared_with_host(self)
    return read_only(download(self))


def __dlpack__(
    self: garray,
    /,
    *,
    stream: Any = None,
    max_version: tuple[int, int] | None = None,
    dl_device: tuple[int, int] | None = None,
    copy: bool | None = None,
) -> Any:
    return lending.to_dlpack(self, stream, max_version, dl_device, copy)


def __copy__(self: garray) -> garray:
    return self.copy("K")


def __deepcopy__(self: garray, memo: object) -> garray:
    return self.copy("K")


def __format__(self: garray, spec: str) -> str:
    return object.__format__(self, spec) if self.ndim else format(peek(self)[()], spec)


def __round__(self: garray, ndigits: int | None = None) -> Any:
    return round(peek(self).item()) if ndigits is None and not self.ndim else self.round(ndigits or 0)


def __floor__(self: garray) -> int:
    return math.floor(float(self) if self.ndim else peek(self).item())


def __ceil__(self: garray) -> int:
    return math.ceil(float(self) if self.ndim else peek(self).item())
