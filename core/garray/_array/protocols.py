"""The protocols through which Python and other libraries take a garray."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import garray as ga
from garray._debug.conversion import vet_conversion

if TYPE_CHECKING:
    from numpy.typing import DTypeLike, NDArray


class Protocols:
    __slots__ = ()

    __array_priority__ = 100.0

    def __array_namespace__(self, /, *, api_version: str | None = None) -> Any:
        if api_version not in (None, "2021.12", "2022.12", "2023.12", "2024.12", ga.__array_api_version__):
            raise ValueError(f"Version {api_version!r} of the Array API standard is not supported.")
        return ga

    def __array__(self: Any, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("a garray cannot become a NumPy array without a copy")
        vet_conversion()
        host = ga.asnumpy(self)
        return host if dtype is None else host.astype(dtype, copy=False)

    def __array_ufunc__(self, ufunc: Any, method: str, /, *inputs: Any, **options: Any) -> Any:
        return ga._interop.dispatch.call_ufunc(ufunc, method, inputs, options)

    def __array_function__(self: Any, func: Any, types: Any, args: Any, kwargs: Any) -> Any:
        return ga._interop.dispatch.call_function(self, func, types, args, kwargs)

    def __dlpack__(
        self: Any,
        /,
        *,
        stream: Any = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        return ga._interop.lending.to_dlpack(self, stream, max_version, dl_device, copy)

    def __dlpack_device__(self: Any, /) -> tuple[int, int]:
        return ga._interop.lending.dlpack_device(self)

    @property
    def __cuda_array_interface__(self: Any) -> dict[str, Any]:
        return ga._interop.lending.cuda_array_interface(self)

    def __reduce__(self: Any) -> tuple[Any, ...]:
        return ga._array.pickling.reduce(self)

    def __copy__(self: Any) -> Any:
        return self.copy("K")

    def __deepcopy__(self: Any, memo: object) -> Any:
        return self.copy("K")
