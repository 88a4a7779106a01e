"""What this backend takes from CuPy beyond its documented API, checked before any of it is used."""

from __future__ import annotations

import operator
import re
from collections.abc import Sequence
from typing import Any

from garray.backend import BackendUnavailableError

OLDEST = (14, 1)
"""Before this, Thrust's sort went on with a null workspace when memory ran out, and left wrong results."""

PRIVATE_NAMES = (
    *("Module.load", "Module.get_function"),
    *("driver.ctxGetCurrent", "driver.ctxSetCurrent", "driver.launchKernel"),
    *("runtime.CUDARuntimeError", "runtime.memcpyHostToDevice", "runtime.memcpyDeviceToHost"),
    "runtime.memcpyDeviceToDevice",
)
"""Within `cupy.cuda`."""
_TRANSFORMS = ("C2C", "R2C", "C2R", "Z2Z", "D2Z", "Z2D")
CUFFT_NAMES = (
    *("cufft.Plan1d", "cufft.Plan1d.handle", "cufft.Plan1d.work_area", "cufft.CuFFTError"),
    *(f"cufft.{prefix}{kind}" for prefix in ("CUFFT_", "exec") for kind in _TRANSFORMS),
)
"""The same, but checked at the first transform: to name `cufft` loads a large library."""
THRUST_NAMES = "thrust.sort", "thrust.argsort"


def require(cupy: Any, cure: str) -> None:
    if tuple(map(int, re.findall(r"\d+", cupy.__version__)[:2])) < OLDEST:
        oldest = ".".join(map(str, OLDEST))
        raise BackendUnavailableError(f"CuPy {cupy.__version__} is older than {oldest}. {cure}")
    require_names(cupy, PRIVATE_NAMES, cure)


def require_names(cupy: Any, names: Sequence[str], cure: str) -> None:
    for name in names:
        try:
            operator.attrgetter(name)(cupy.cuda)
        except AttributeError as error:
            raise BackendUnavailableError(f"CuPy {cupy.__version__} has no cupy.cuda.{name}. {cure}") from error
