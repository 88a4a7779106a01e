"""The array's protocols, for type checkers and editors. `garray._binding` supplies them."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Self

from numpy.typing import DTypeLike, NDArray

from garray._record.layout import Layout

NUMBER_CLASSES: dict[str, type] = {}
"""What a scalar of each kind of dtype gives as its `__class__`."""


class Protocols:
    __slots__ = ()

    _raw_layout: Layout

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """`isinstance` asks this too, so a scalar is a `numbers.Real` while other arrays of its type are not."""
        layout = self._raw_layout
        return NUMBER_CLASSES[layout.dtype.kind] if layout.is_scalar else type(self)

    __array_priority__ = 100.0

    if TYPE_CHECKING:

        def _unary(self) -> Self: ...
        def _binary(self, other: Any) -> Self: ...

        __add__ = __radd__ = __iadd__ = __sub__ = __rsub__ = __isub__ = __mul__ = __rmul__ = __imul__ = _binary
        __truediv__ = __rtruediv__ = __itruediv__ = __floordiv__ = __rfloordiv__ = __ifloordiv__ = _binary
        __mod__ = __rmod__ = __imod__ = __pow__ = __rpow__ = __ipow__ = __matmul__ = __rmatmul__ = __imatmul__ = _binary
        __and__ = __rand__ = __iand__ = __or__ = __ror__ = __ior__ = __xor__ = __rxor__ = __ixor__ = _binary
        __lshift__ = __rlshift__ = __ilshift__ = __rshift__ = __rrshift__ = __irshift__ = _binary
        __lt__ = __le__ = __gt__ = __ge__ = __getitem__ = _binary
        __eq__ = __ne__ = _binary  # type: ignore[assignment]
        __neg__ = __pos__ = __abs__ = __invert__ = _unary

        def __divmod__(self, other: Any) -> tuple[Self, Self]: ...
        def __rdivmod__(self, other: Any) -> tuple[Self, Self]: ...
        def __setitem__(self, key: Any, value: Any) -> None: ...
        def __array_namespace__(self, /, *, api_version: str | None = None) -> Any: ...
        def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]: ...
        def __array_ufunc__(self, ufunc: Any, method: str, /, *inputs: Any, **options: Any) -> Any: ...
        def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any: ...
        def __dlpack__(
            self,
            /,
            *,
            stream: Any = None,
            max_version: tuple[int, int] | None = None,
            dl_device: tuple[int, int] | None = None,
            copy: bool | None = None,
        ) -> Any: ...
        def __dlpack_device__(self) -> tuple[int, int]: ...
        @property
        def __cuda_array_interface__(self) -> dict[str, Any]: ...
        @property
        def __array_interface__(self) -> dict[str, Any]: ...
        def __floor__(self) -> int: ...
        def __ceil__(self) -> int: ...
        def __copy__(self) -> Self: ...
        def __deepcopy__(self, memo: object) -> Self: ...
        def __round__(self, ndigits: int | None = None) -> Any: ...
