"""The names that are found only when they are asked for: ours that are slow to import, and NumPy's that we lack."""

from __future__ import annotations

import functools
import importlib.util
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

import numpy as np

from garray._functions.rule.host import call_numpy

AT_FIRST_USE = {
    "accelerate": "garray_run._decorator",
    "random": "garray.random",
    "kernel": "garray._kernels.call",
    "atomic_add": "garray._kernels.expressions",
    **dict.fromkeys(("grad", "value_and_grad", "vjp"), "garray._gradients.transforms"),
    **dict.fromkeys(("stop_gradient", "custom_vjp", "checkpoint"), "garray._gradients.controls"),
    **dict.fromkeys(("profile", "Profile"), "garray._debug.profile"),
}
"""Names whose modules are slow to import, and that many programs never use."""

_NUMPYS_MODULES = (
    "char", "core", "ctypeslib", "dtypes", "emath", "exceptions", "f2py", "ma", "polynomial", "rec", "strings",
    "typing",
)  # fmt: skip
FROM_NUMPY = {name for name in np.__all__ if name[0] != "_" and name not in (*_NUMPYS_MODULES, "testing", "test")}
"""NumPy's names that `import *` brings, whether or not we have our own."""


def names() -> list[str]:
    """The module's `__dir__`."""
    return sorted({*vars(sys.modules["garray"]), *AT_FIRST_USE, *FROM_NUMPY})


def missing_attribute(name: str) -> Any:
    """The module's `__getattr__`."""
    if name in AT_FIRST_USE:
        module = importlib.import_module(AT_FIRST_USE[name])
        return module if name == "random" else getattr(module, name)
    if name in ("load_ipython_extension", "unload_ipython_extension"):  # for %load_ext
        return getattr(importlib.import_module("garray_run._notebook"), name)
    if name == "__version__":
        return importlib.import_module("importlib.metadata").version("garray")  # slow to import
    if name == "testing":  # only on demand, since it imports unittest
        return importlib.import_module("garray.testing")
    if name in np.__all__:
        return _numpys(name)
    raise AttributeError(f"module 'garray' has no attribute {name!r}", name=name)


@functools.cache
def _numpys(name: str) -> Any:
    """NumPy's own module, class or constant; or its function, called on host copies."""
    found = getattr(np, name)
    if isinstance(found, type | np.ufunc) or not callable(found) or name == "test":
        return found

    @functools.wraps(found)
    def on_host(*args: Any, **options: Any) -> Any:
        return call_numpy(name, found, args, options, [options.get("out")])

    on_host.__module__ = "garray"
    return on_host


class NumpysModules:
    """Finds and loads NumPy's module for an import such as `from garray.typing import NDArray`."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if not name.startswith("garray.") or name == "garray.lib.stride_tricks":
            return None
        _, first, *rest = name.split(".")
        if first not in _NUMPYS_MODULES and not (first == "lib" and rest):
            return None
        found = importlib.util.find_spec(name.replace("garray", "numpy", 1)) if first != "emath" else not rest
        return ModuleSpec(name, self) if found else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        name = module.__name__.replace("garray", "numpy", 1)
        sys.modules[module.__name__] = np.emath if name == "numpy.emath" else importlib.import_module(name)
