"""What this backend takes from CuPy beyond its documented API, checked before any of it is used."""

from __future__ import annotations

import operator
import re
from typing import Any

from garray.backend import BackendUnavailableError

OLDEST = (14, 1)
"""Before this, Thrust's sort went on with a null workspace when memory ran out, and left wrong results."""

PRIVATE_NAMES = (
    *("Module.load", "Module.get_function"),
    *("driver.ctxGetCurrent", "driver.ctxSetCurrent", "driver.launchKernel"),
    *("runtime.CUDARuntimeError", "runtime.memcpyHostToDevice", "runtime.memcpyDeviceToHost"),
    *("runtime.memcpyDeviceToDevice", "thrust.sort", "thrust.argsort"),
    *("cublas.create", "cublas.CUBLAS_OP_N", "cublas.CUBLAS_OP_T"),
    *(f"cublas.{prefix}gemm{batched}" for prefix in "sdcz" for batched in ("", "StridedBatched")),
)
"""Within `cupy.cuda`."""


def require(cupy: Any, cure: str) -> None:
    if tuple(map(int, re.findall(r"\d+", cupy.__version__)[:2])) < OLDEST:
        oldest = ".".join(map(str, OLDEST))
        raise BackendUnavailableError(f"CuPy {cupy.__version__} is older than {oldest}. {cure}")
    for name in PRIVATE_NAMES:
        try:
            operator.attrgetter(name)(cupy.cuda)
        except AttributeError as error:
            raise BackendUnavailableError(f"CuPy {cupy.__version__} has no cupy.cuda.{name}. {cure}") from error
