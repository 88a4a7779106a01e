"""`garray run --profile`."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import garray as ga

_ROWS = 12


@contextmanager
def profiled() -> Iterator[None]:
    """Report on standard error, however the program ends."""
    folder, profile = os.getcwd(), None
    try:
        with ga.profile(quiet=True) as profile:
            yield
    finally:
        if profile:
            print(f"\n{_shortened(profile)}".replace(f" {folder}{os.sep}", " "), file=sys.stderr)


def _shortened(whole: ga.Profile) -> str:
    """The heaviest rows of each table, and the totals of all: a whole program has hundreds of rows."""
    heaviest = replace(
        whole,
        kernels=whole.kernels[:_ROWS],
        transfers=sorted(whole.transfers, key=lambda transfer: -transfer.seconds)[:_ROWS],
        forced_reads=dict(list(whole.forced_reads.items())[:_ROWS]),
    )
    return "\n\n".join([*str(heaviest).split("\n\n")[:-1], str(whole).split("\n\n")[-1]])
