"""`garray run --profile`."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager

import garray as ga


@contextmanager
def profiled() -> Iterator[None]:
    """Report on standard error, however the program ends."""
    profile = None
    try:
        with ga.profile(quiet=True) as profile:
            yield
    finally:
        sys.stdout.flush()
        print(f"\n{profile}", file=sys.stderr)
