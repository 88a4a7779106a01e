"""Functions of loaded libraries, as the native half takes them."""

import ctypes


def address_of(function: object) -> int:
    return ctypes.cast(function, ctypes.c_void_p).value  # type: ignore[arg-type, return-value]
