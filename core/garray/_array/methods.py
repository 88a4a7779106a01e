"""ndarray's methods and attributes. Each hands over to the function of the same name."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import garray as ga

if TYPE_CHECKING:
    from numpy.typing import DTypeLike, NDArray

    from garray._array.array import garray
    from garray._array.folds import Axes
    from garray._runtime.devices import Device


class Methods:
    __slots__ = ()

    def get(self: Any) -> NDArray[Any]:
        """A NumPy copy."""
        return ga.asnumpy(self)

    def to_device(self: Any, device: str | Device, /, *, stream: None = None) -> garray:
        """The array on another device; itself, if it is there already."""
        if stream is not None:
            raise ValueError("garray orders work itself and takes no stream")
        return ga.asarray(self, device=device)

    def item(self: Any, *args: Any) -> Any:
        return ga.asnumpy(self).item(*args)

    def tolist(self: Any) -> Any:
        return ga.asnumpy(self).tolist()

    @property
    def T(self: Any) -> garray:
        return ga.transpose(self)

    def astype(self: Any, dtype: DTypeLike) -> garray:
        return ga.astype(self, dtype)

    def copy(self: Any, order: str = "C") -> garray:
        return ga.copy(self, order)

    def reshape(self: Any, *shape: Any) -> garray:
        return ga.reshape(self, shape[0] if len(shape) == 1 else shape)

    def sum(self: Any, axis: Axes = None, keepdims: bool = False) -> garray:
        return ga.sum(self, axis, keepdims=keepdims)

    def max(self: Any, axis: Axes = None, keepdims: bool = False) -> garray:
        return ga.max(self, axis, keepdims=keepdims)

    def argmax(self: Any, axis: int | None = None) -> garray:
        return ga.argmax(self, axis)
