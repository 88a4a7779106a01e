"""The names of the main namespace that are found only when they are asked for."""

from __future__ import annotations

import importlib
import sys
from typing import Any

import numpy as np

AT_FIRST_USE = {
    "random": "garray.random",
    "kernel": "garray._kernels.call",
    "atomic_add": "garray._kernels.translate",
    **dict.fromkeys(("profile", "Profile"), "garray._runtime.profile"),
}
"""Names whose modules are slow to import, and that many programs never use."""


def names() -> list[str]:
    """The module's `__dir__`."""
    return sorted({*vars(sys.modules["garray"]), *AT_FIRST_USE})


def missing_attribute(name: str) -> Any:
    """The module's `__getattr__`."""
    if name in AT_FIRST_USE:
        module = importlib.import_module(AT_FIRST_USE[name])
        return module if name == "random" else getattr(module, name)
    if name in ("load_ipython_extension", "unload_ipython_extension"):  # for %load_ext
        return getattr(importlib.import_module("garray._scripts.notebook"), name)
    if name == "__version__":
        return importlib.import_module("importlib.metadata").version("garray")  # slow to import
    if name == "testing":  # only on demand, since it imports unittest
        return importlib.import_module("garray.testing")
    message = f"module 'garray' has no attribute {name!r}"
    if name in np.__all__:
        message = (
            f"garray does not have NumPy's {name!r}. Use numpy.{name} on the host: "
            "garray.asnumpy(x) brings an array there, and garray.asarray(result) brings one back."
        )
    raise AttributeError(message, name=name)
