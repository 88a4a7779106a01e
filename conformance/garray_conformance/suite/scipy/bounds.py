"""The bound of each special function, and where it is tested. The manual's table is made from this."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np


class Bound(NamedTuple):
    ulp: int
    """The largest difference from SciPy in double precision, as a multiple of `eps * scale`."""
    ranges: tuple[tuple[float, float], ...]
    unit: str = "`abs(f)`"
    scale: Callable[..., Any] = lambda f, *_: f
    """`unit`, as a function of the result's magnitude and the arguments."""


def _all(names: str, *facts: Any) -> dict[str, Bound]:
    return dict.fromkeys(names.split(), Bound(*facts))


_AT_LEAST_ONE = "`max(abs(f), 1)`", lambda f, *_: np.maximum(f, 1)
_AMPLIFIED = "`abs(f) * (1 + abs(log(f)))`", lambda f, *_: f * (1 + abs(np.log(f + (f == 0))))

BOUNDS = {
    **_all("erf", 16, ((-6, 6),)),
    **_all("erfc", 16, ((-6, 26),), *_AMPLIFIED),
    **_all("erfcx", 16, ((-9, 100),), *_AMPLIFIED),
    **_all("ndtr log_ndtr", 16, ((-30, 12),), *_AMPLIFIED),
    **_all("erfinv", 16, ((-1, 1),)),
    **_all("erfcinv", 16, ((0, 2),)),
    **_all("ndtri", 16, ((0, 1),)),
    **_all("gamma rgamma", 32, ((-40, 60),)),
    **_all("gammaln loggamma", 32, ((-10, 1000),), *_AT_LEAST_ONE),
    **_all("gammasgn", 0, ((-30, 30),)),
    **_all("psi", 32, ((-20, 100),), "`1 + abs(f)`; for negative `x`, `1 + f**2`", lambda f, x: 1 + f ** (1 + (x < 0))),
    **_all("beta", 256, ((1e-3, 80), (1e-3, 80)), *_AMPLIFIED),
    **_all("betaln", 256, ((1e-3, 80), (1e-3, 80)), *_AT_LEAST_ONE),
    **_all("gammainc gammaincc", 256, ((1e-3, 300), (0, 300)), "1", lambda f, *_: 1),
    **_all("betainc betaincc", 256, ((1e-3, 300), (1e-3, 300), (0, 1)), "1", lambda f, *_: 1),
    **_all("expit log_expit expm1", 8, ((-80, 80),)),
    **_all("logit entr", 8, ((0, 1),)),
    **_all("log1p", 8, ((-1, 100),)),
    **_all("xlogy xlog1py rel_entr", 8, ((0, 10), (0, 10))),
    **_all("kl_div", 16, ((0, 10), (0, 10)), "`abs(f) + x + y`", lambda f, x, y: f + x + y),
    **_all("j0 j1", 16, ((-100, 100),), *_AT_LEAST_ONE),
    **_all("y0 y1", 16, ((0, 100),), *_AT_LEAST_ONE),
    **_all("i0 i1 i0e i1e", 32, ((-80, 80),)),
    **_all("k0 k1 k0e k1e", 32, ((0, 80),)),
}
