"""Run a program with one of SciPy's modules and with ours, and require the same results with no trip to the host."""

from __future__ import annotations

import importlib
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import pytest
from numpy.typing import DTypeLike, NDArray

import garray as ga
from garray.backend import settings
from garray_conformance.oracle import require

_SINGLE: dict[Any, Any] = {np.dtype(np.float64): np.float32, np.dtype(np.complex128): np.complex64}


def sample(shape: int | tuple[int, ...], dtype: DTypeLike = np.float32, seed: int = 0) -> NDArray[Any]:
    rng, kind = np.random.default_rng(seed), np.dtype(dtype).kind
    if kind in "iu":
        return rng.integers(0 if kind == "u" else -100, 120, shape).astype(dtype)
    real, imag = rng.standard_normal((2, *np.atleast_1d(shape)))
    return real > -0.3 if kind == "b" else (real + 1j * imag if kind == "c" else real).astype(dtype)


def both(module: str, program: Callable[..., Any], *inputs: Any) -> tuple[Any, Any]:
    """Our results and SciPy's. Only FFTs and factorisations may go through the host, where a device has none."""
    require(*(x.dtype for x in inputs if isinstance(x, np.ndarray)))
    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
        copies = [x.copy("K") if isinstance(x, np.ndarray) else x for x in inputs]
        expected = program(importlib.import_module(f"scipy.{module}"), *copies)
    host = importlib.import_module("garray.scipy._host")

    def refuse(name: str, reason: str | None = None) -> None:
        if reason and reason.startswith("a need for "):
            require(reason.removeprefix("a need for "))
        raise AssertionError(f"{name} went to SciPy, with {reason}")

    with pytest.MonkeyPatch.context() as patch, ga.implicit_conversion("refuse"):
        patch.setattr(host, "scipy_function", refuse)
        patch.setattr(host, "count_trip", lambda device, name: refuse(name))
        arrays = [ga.asarray(x) if isinstance(x, np.ndarray) else x for x in inputs]
        return program(importlib.import_module(f"garray.scipy.{module}"), *arrays), expected


def same(module: str, program: Callable[..., Any], *inputs: Any, eps: float = 32) -> None:
    """Shapes and dtypes must be equal. Floats may differ by `eps` roundings of a result's largest element."""
    dtypes = [x.dtype for x in inputs if isinstance(x, np.ndarray)]
    doubles = settings().precision == 64 or any(dtype in _SINGLE for dtype in dtypes)
    coarsest = max([0.0, *(float(np.finfo(dtype).eps) for dtype in dtypes if dtype.kind in "fc")])
    _compare(*both(module, program, *inputs), doubles, eps, coarsest, "the result")


def _compare(actual: Any, expected: Any, doubles: bool, eps: float, coarsest: float, place: str) -> None:
    if isinstance(expected, tuple | list):
        assert type(actual) is type(expected), place
        assert len(actual) == len(expected), place
        for k, (one, other) in enumerate(zip(actual, expected)):
            _compare(one, other, doubles, eps, coarsest, f"{place}[{k}]")
    elif isinstance(expected, np.ndarray) or isinstance(actual, ga.garray):
        assert isinstance(actual, ga.garray), f"{place} is a {type(actual)}, and not on the device"
        wanted = np.asarray(expected)
        wanted = wanted if doubles else wanted.astype(_SINGLE.get(wanted.dtype, wanted.dtype))
        if wanted.dtype.kind in "fc":
            rounding = max(coarsest, float(np.finfo(wanted.dtype).eps))
            bound = eps * rounding * float(abs(wanted[np.isfinite(wanted)]).max(initial=0))
            np.testing.assert_allclose(ga.asnumpy(actual), wanted, rtol=0, atol=bound, strict=True, err_msg=place)
        else:
            np.testing.assert_array_equal(ga.asnumpy(actual), wanted, strict=True, err_msg=place)
    elif isinstance(expected, float):
        assert actual == pytest.approx(expected, rel=eps * max(coarsest, 2**-52), nan_ok=True), place
    else:
        assert actual == expected, place
