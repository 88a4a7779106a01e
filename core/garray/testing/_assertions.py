"""Each of NumPy's assertions, wrapped to download its arguments."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from garray._array.array import garray


def _on_host(value: Any) -> Any:
    if isinstance(value, garray):
        return value.get()[()]
    if isinstance(value, dict):
        return {key: _on_host(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return (list if isinstance(value, list) else tuple)(map(_on_host, value))
    return value


def _downloading(assertion: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(assertion)
    def on_copies(*args: Any, **options: Any) -> None:
        __tracebackhide__ = True
        assertion(*_on_host(args), **_on_host(options))

    return on_copies


assert_allclose = _downloading(np.testing.assert_allclose)
assert_almost_equal = _downloading(np.testing.assert_almost_equal)
assert_array_almost_equal = _downloading(np.testing.assert_array_almost_equal)
assert_array_equal = _downloading(np.testing.assert_array_equal)
assert_array_less = _downloading(np.testing.assert_array_less)
assert_equal = _downloading(np.testing.assert_equal)
