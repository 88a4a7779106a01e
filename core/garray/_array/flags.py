"""An array's `flags`."""

from __future__ import annotations

from typing import Any, Protocol

from garray._plan.axes import may_repeat
from garray._record.layout import Layout, layout_of

_FLAGS = ("c_contiguous", "f_contiguous", "owndata", "writeable", "aligned", "writebackifcopy")
_FLAG_KEYS = {
    **{name.upper(): name for name in (*_FLAGS, "contiguous", "fortran", "forc", "fnc")},
    **dict(zip("CFOWAX", _FLAGS)),
}


class _Laid(Protocol):
    _offset: int

    @property
    def _storage(self) -> Any: ...

    @property
    def _layout(self) -> Layout: ...

    def _move_to(self, storage: Any, layout: Layout, offset: int) -> None: ...

    @property
    def base(self) -> _Laid | None: ...


class Flags:
    """How an array lies in memory, as `numpy.ndarray.flags` tells it."""

    __slots__ = ("_array",)

    aligned = True
    writebackifcopy = False

    def __init__(self, array: _Laid) -> None:
        self._array = array

    @property
    def c_contiguous(self) -> bool:
        return self._array._layout.c_contiguous

    @property
    def f_contiguous(self) -> bool:
        return self._array._layout.f_contiguous

    contiguous, fortran = c_contiguous, f_contiguous

    @property
    def forc(self) -> bool:
        return self.f_contiguous or self.c_contiguous

    @property
    def fnc(self) -> bool:
        return self.f_contiguous and not self.c_contiguous

    @property
    def owndata(self) -> bool:
        return self._array.base is None

    @property
    def writeable(self) -> bool:
        return self._array._layout.writeable and not self._array._layout.is_scalar

    @writeable.setter
    def writeable(self, wanted: bool) -> None:
        layout, base = self._array._layout, self._array.base
        if wanted and (
            layout.is_scalar or may_repeat(layout.shape, layout.strides) or not (base is None or base._layout.writeable)
        ):
            raise ValueError("cannot set WRITEABLE flag to True of this array")
        layout = layout_of(layout.shape, layout.strides, layout.dtype, bool(wanted), layout.is_scalar)
        self._array._move_to(self._array._storage, layout, self._array._offset)

    def __getitem__(self, key: str) -> bool:
        return getattr(self, _FLAG_KEYS[key])

    def __setitem__(self, key: str, value: bool) -> None:
        setattr(self, _FLAG_KEYS[key], value)

    def __repr__(self) -> str:
        return "".join(f"  {name.upper()} : {getattr(self, name)}\n" for name in _FLAGS)
