"""Each of NumPy's assertions, wrapped to download its arguments."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from garray._functions.rule.host import downloaded


def _downloading(assertion: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(assertion)
    def on_copies(*args: Any, **options: Any) -> None:
        __tracebackhide__ = True
        assertion(*downloaded(args), **downloaded(options))

    return on_copies


assert_allclose = _downloading(np.testing.assert_allclose)
assert_almost_equal = _downloading(np.testing.assert_almost_equal)
assert_array_almost_equal = _downloading(np.testing.assert_array_almost_equal)
assert_array_equal = _downloading(np.testing.assert_array_equal)
assert_array_less = _downloading(np.testing.assert_array_less)
assert_equal = _downloading(np.testing.assert_equal)
