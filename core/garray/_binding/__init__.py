"""Gives the array class what it needs from the layers above it. `garray._array` only declares those names."""

from __future__ import annotations

import functools
import numbers
from types import ModuleType

from garray import fft, linalg
from garray._array.array import FUNCTIONS, garray
from garray._array.protocols import NUMBER_CLASSES
from garray._array.subscripts import get_item, set_item
from garray._binding import attributes, dispatch, methods, operators, protocols, ruling
from garray._interop.pandas_values import teach_pandas
from garray._record.tapes import before_start
from garray.lib import stride_tricks

_OLDER_STANDARDS = ("2021.12", "2022.12", "2023.12", "2024.12")


def bind(namespace: ModuleType) -> None:
    """Complete the class, and put the rule in front of the public functions."""
    for module in (attributes, methods, protocols):
        for name in module.__all__:
            setattr(garray, name, getattr(module, name))
    for name in (*methods.__all__, "view"):
        setattr(garray, name, ruling.ruled_method(name, getattr(garray, name)))
    for name, method in (operators.methods() | {"__getitem__": get_item, "__setitem__": set_item}).items():
        setattr(garray, name, method)

    def __array_namespace__(self: garray, /, *, api_version: str | None = None) -> ModuleType:
        if api_version not in (None, *_OLDER_STANDARDS, namespace.__array_api_version__):
            raise ValueError(f"Version {api_version!r} of the Array API standard is not supported.")
        return namespace

    garray.__array_namespace__ = __array_namespace__  # type: ignore[assignment, method-assign]
    for module in (namespace, linalg, fft, stride_tricks):
        ruling.rule_functions(module)
        dispatch.COUNTERPARTS[module.__name__.replace("garray", "numpy")] = module
    FUNCTIONS.update(vars(namespace), view=garray.view)
    for kinds, number in (("iu", numbers.Integral), ("f", numbers.Real), ("c", numbers.Complex)):
        scalar: type = number.register(type("garray", (garray,), {"__slots__": (), "__module__": "garray"}))
        NUMBER_CLASSES.update(dict.fromkeys(kinds, scalar))
    NUMBER_CLASSES["b"] = garray
    before_start.append(functools.cache(teach_pandas))  # so the accelerator, which hands out no garray, changes nothing
