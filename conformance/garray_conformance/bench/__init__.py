"""`garray bench`: race garray against NumPy, CuPy, PyTorch and JAX on ordinary NumPy programs.

Every use of garray loads this module, so it imports the rest only when the command runs.
"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from garray.backend import Command, hookimpl

if TYPE_CHECKING:
    from argparse import ArgumentParser, Namespace

GROUPS = (
    "idioms", "fused", "small", "single", "variants", "host", "growth", "libraries", "scipy", "gradients", "sweep",
)  # fmt: skip
PEERS = ("numpy", "cupy", "torch", "torch.compile", "jax.jit")


@hookimpl
def garray_command() -> Command:
    return Command(name="bench", help="time garray against NumPy and its peers", run=_run, add_arguments=_add_arguments)


def _add_arguments(parser: ArgumentParser) -> None:
    from argparse import BooleanOptionalAction

    add = parser.add_argument
    add(
        "workloads",
        nargs="*",
        metavar="WORKLOAD",
        help="names, or patterns like 'sum_*' (default: all but sweep)",
    )
    add("--group", action="extend", nargs="+", choices=GROUPS, help="these groups of workloads")
    add("--device", action="append", help="a device to time; repeat it for more columns (default: the current one)")
    add(
        "--peers",
        nargs="*",
        choices=PEERS,
        help="libraries to race; give no names for none (default: all that are installed, NumPy on a CPU only)",
    )
    add("--scale", type=_scale, help="size of the data, such as 0.25 or 1/64 (default: 1 on a GPU, 1/16 on a CPU)")
    add("--fast-math", action=BooleanOptionalAction, default=True, help="add columns with GARRAY_FAST_MATH=1")
    add("--accelerate", action="store_true", help="add columns for the idioms on NumPy's arrays, under the decorator")
    add("--timeout", type=float, default=60, metavar="SECONDS", help="give up on a cell after this long (default: 60)")
    add("--json", type=Path, metavar="FILE", help="also write the results to this file")


def _scale(text: str) -> float:
    from argparse import ArgumentTypeError
    from fractions import Fraction

    try:
        scale = float(Fraction(text))
    except (ValueError, ZeroDivisionError, OverflowError):
        scale = 0
    if scale < 1 / 512:  # below this, some workloads have no elements
        raise ArgumentTypeError(f"{text!r} is not a number of at least 1/512")
    return scale


def _run(arguments: Namespace) -> int:
    from garray_conformance.bench.race import main

    return main(arguments)
