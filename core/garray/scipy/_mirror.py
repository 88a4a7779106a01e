"""Give every module and name of SciPy a counterpart under `garray.scipy`."""

from __future__ import annotations

import functools
import importlib
import importlib.abc
import importlib.util
import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from garray.scipy._host import OnHost, scipy_module

_PREFIX = "garray."


def of(name: str) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """The `__getattr__` and `__dir__` with which our module `name` has the rest of its namesake."""
    theirs = name.removeprefix(_PREFIX)

    def attribute(wanted: str) -> Any:
        if wanted == "__all__":
            return exported()
        if wanted.startswith("__") and wanted != "__version__":
            raise AttributeError(f"module {name!r} has no attribute {wanted!r}", name=wanted)
        if _is_ours(f"{name}.{wanted}"):
            return importlib.import_module(f"{name}.{wanted}")
        return _counterpart(theirs, wanted)

    def exported() -> list[str]:
        if not importlib.util.find_spec("scipy"):
            return sorted(on_device(sys.modules[name]))
        module = scipy_module(theirs)
        return list(getattr(module, "__all__", [each for each in vars(module) if not each.startswith("_")]))

    return attribute, exported


def on_device(module: ModuleType) -> dict[str, Any]:
    """The functions and classes that one of our modules has of its own."""
    return {name: value for name, value in vars(module).items() if not name.startswith("_") and callable(value)}


def _is_ours(name: str) -> bool:
    parent = sys.modules[name.rpartition(".")[0]]
    return importlib.machinery.PathFinder.find_spec(name, parent.__path__) is not None


@functools.cache
def _counterpart(module: str, name: str) -> Any:
    value = getattr(scipy_module(module, f"{module}.{name}"), name)
    if isinstance(value, ModuleType):
        return importlib.import_module(_PREFIX + value.__name__) if value.__name__ == f"{module}.{name}" else value
    parent = module.rpartition(".")[0]
    if parent and name in (ours := on_device(sys.modules[_PREFIX + parent])):  # as in `scipy.ndimage.filters`
        return ours[name] if value is getattr(scipy_module(parent), name) else OnHost(f"{module}.{name}", value)
    return OnHost(f"{module}.{name}", value) if callable(value) and not isinstance(value, type) else value


class _Finder(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """Asked last, so only about the modules for which we have no file."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if not name.startswith("garray.scipy."):
            return None
        scipy_module(name.removeprefix(_PREFIX).rpartition(".")[0], name.removeprefix(_PREFIX))
        return importlib.util.find_spec(name.removeprefix(_PREFIX)) and ModuleSpec(name, self, is_package=True)

    def exec_module(self, module: ModuleType) -> None:
        module.__doc__ = scipy_module(module.__name__.removeprefix(_PREFIX)).__doc__
        vars(module).update(zip(("__getattr__", "__dir__"), of(module.__name__)))


def install() -> None:
    sys.meta_path.append(_Finder())
