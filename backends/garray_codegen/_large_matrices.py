"""`solve`, `det`, `cholesky` and `qr` on a GPU, a block of columns at a time, for matrices of any size.

The kernels, `c/blocked_*.c`, work in place on a stack of column-major matrices.
"""

from __future__ import annotations

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from garray.backend import Routine
from garray_codegen._calls import Offset
from garray_codegen._fixed import ceil_div
from garray_codegen._small_matrices import Solver, small_kernel, teams_for

_BLOCK = {4: 32, 8: 32, 16: 16}
"""How many columns, by itemsize. A work item holds as many elements in registers."""
_MOST_ROWS = 8
_ROW_BYTES = 32
"""How much of a tall column a work item takes at a time."""
_SUBSTITUTING = 64
"""The size of a group that substitutes. Its items are far apart in memory, so they are spread over many units."""
_SIDE = 16
_DEPTH_BYTES = 128
"""What the update has in local memory of each row and column of a tile: about 16 KiB in all."""


class _Triangle(IntEnum):
    """As in `blocked_substitute.c`."""

    LOWER, UPPER, ADJOINT = range(3)


class _Stack(NamedTuple):
    buffer: int
    batch: int
    rows: int
    columns: int

    @property
    def share(self) -> int:
        return self.rows * self.columns


def add_large(solver: Solver, routine: Routine) -> None:
    add = {"linalg.solve": _solve, "linalg.det": _det, "linalg.cholesky": _cholesky, "linalg.qr": _qr}[routine.name]
    add(solver, routine, *routine.inputs[0].shape)


def _solve(solver: Solver, routine: Routine, batch: int, _: int, n: int) -> None:
    """The right-hand sides stand beside the matrix and are eliminated with it, so its lower factor is never needed."""
    sides = routine.inputs[1].shape[2]
    work = _new_stack(solver, batch, n, n + sides)
    _copy_in(solver, work, 2, 0, n)
    _copy_in(solver, work, 3, n, sides)
    pivots = _eliminate(solver, work, failed=1, reports=True)
    for corner, width in reversed(_blocks(solver, n)):
        _substitute(solver, work, _Triangle.UPPER, corner, width, n, pivots)
        _update(solver, work, corner, width, (0, corner), n)
    _copy_out(solver, 0, work, n, n, sides)


def _det(solver: Solver, routine: Routine, batch: int, _: int, n: int) -> None:
    work, failed = _new_stack(solver, batch, n, n), len(routine.outputs) - 1
    _copy_in(solver, work, failed + 1, 0, n)
    pivots = _eliminate(solver, work, failed, reports=False)
    kernel = solver.kernel(["matrix_det.c", "blocked_det.c"], 4)
    numbers = {"batch": batch, "n": n, "logarithms": int(routine.options[0])}
    solver.add(kernel, ceil_div(batch, kernel.group_size), (0, failed - 1, work.buffer, pivots), numbers)


def _cholesky(solver: Solver, routine: Routine, batch: int, _: int, n: int) -> None:
    """Read as column-major, the result is the upper factor of the conjugate matrix. So it is worked out where it is."""
    work, blocks = _Stack(0, batch, n, n), _blocks(solver, n)
    _copy(solver, (0, 0, n * n), (2, Offset(2), n * n, n, 1), (batch, n, n), keep=1)
    kernel = small_kernel(solver, ["small_cholesky.c"], 3, IN_PLACE=True)
    teams = teams_for(solver, batch, blocks[0][1], blocks[0][1])
    assert teams
    with solver.flags(teams.groups, failed=1) as flags:
        for corner, width in blocks:
            numbers = {"from": 0, "side": n, "corner": corner, **teams.numbers, "rows": width}
            solver.add(kernel, teams.groups, (0, flags, 2), numbers)
            _substitute(solver, work, _Triangle.ADJOINT, corner, width, corner + width, flags)
            _update(solver, work, corner, width, (corner + width, n), corner + width, hermitian=True)


def _qr(solver: Solver, routine: Routine, batch: int, m: int, n: int) -> None:
    steps, failed = min(m, n), len(routine.outputs) - 1
    work, taus = _new_stack(solver, batch, m, n), solver.calls.scratch(batch * steps, solver.dtype)

    def reflect(target: _Stack, columns: tuple[int, int], start: int, count: int) -> None:
        if groups := columns[1] - columns[0]:
            kernel = solver.kernel(["matrix_reflector.c", "blocked_reflect.c"], 4, FACTORING=target is work)
            sizes = {"rows": m, "columns": target.columns, "share": work.share, "steps": steps, "groups": groups}
            buffers = target.buffer, work.buffer, taus, failed
            solver.add(kernel, batch * groups, buffers, {**sizes, "first": columns[0], "start": start, "count": count})

    _copy_in(solver, work, failed + 1, 0, n)
    reflect(work, (0, 1), 0, 0)
    for corner, width in _blocks(solver, steps):
        for k in range(corner, corner + width - 1):
            reflect(work, (k + 1, corner + width), k, 1)
        reflect(work, (corner + width, n), corner, width)
    _copy_out(solver, failed - 1, work, 0, routine.outputs[-2].shape[1], n, keep=-1)
    if routine.options[0] != "r":
        q = _new_stack(solver, *routine.outputs[0].shape)
        _copy(solver, (q.buffer, 0, q.share), (work.buffer, 0, 0, 0, 0), (batch, q.columns, m), identity=True)
        for corner, width in reversed(_blocks(solver, steps)):
            reflect(q, (corner, q.columns), corner, width)
        _copy_out(solver, 0, q, 0, m, q.columns)


def _eliminate(solver: Solver, work: _Stack, failed: int, reports: bool) -> int:
    """Returns the buffer that says which row each row was swapped with."""
    n = work.rows
    pivots = solver.calls.scratch(work.batch * n, np.dtype(np.int32))
    rows = min(_MOST_ROWS, _ROW_BYTES // solver.dtype.itemsize) if n > 2 * solver.dialect.group_size else 1
    kernel = solver.kernel(["blocked_panel.c"], 3, BLOCK=_BLOCK[solver.dtype.itemsize], ROWS=rows)
    with solver.flags(work.batch, failed) as flags:
        for corner, width in _blocks(solver, n):
            numbers = {"n": n, "share": work.share, "corner": corner, "width": width, "reports": int(reports)}
            solver.add(kernel, work.batch, (work.buffer, flags, pivots), numbers)
            _substitute(solver, work, _Triangle.LOWER, corner, width, corner + width, pivots)
            _update(solver, work, corner, width, (corner + width, n), corner + width)
    return pivots


def _substitute(
    solver: Solver, work: _Stack, triangle: _Triangle, corner: int, width: int, first: int, pivots: int
) -> None:
    """Only the lower triangle reads `pivots`."""
    if first < work.columns:
        kernel = solver.kernel(["blocked_substitute.c"], 2, BLOCK=_BLOCK[solver.dtype.itemsize])
        kernel = kernel._replace(group_size=min(kernel.group_size, _SUBSTITUTING))
        groups = ceil_div(work.columns - first, kernel.group_size)
        numbers = {**_where(work, corner, width, first), "triangle": int(triangle), "groups": groups}
        solver.add(kernel, work.batch * groups, (work.buffer, pivots), numbers)


def _update(
    solver: Solver, work: _Stack, corner: int, width: int, rows: tuple[int, int], first: int, hermitian: bool = False
) -> None:
    top, bottom = rows
    if top < bottom:
        side = min(_SIDE, 1 << (solver.dialect.group_size.bit_length() - 1) // 2)
        depth = _DEPTH_BYTES // solver.dtype.itemsize
        kernel = solver.kernel(["blocked_update.c"], 1, SIDE=side, DEPTH=depth, HERMITIAN=hermitian)
        down, across = ceil_div(bottom - top, 4 * side), ceil_div(work.columns - first, 4 * side)
        tiles = {"top": top, "bottom": bottom, "tiles_down": down, "tiles_across": across}
        numbers = _where(work, corner, width, first) | tiles
        solver.add(kernel._replace(group_size=side * side), work.batch * down * across, [work.buffer], numbers)


def _where(work: _Stack, corner: int, width: int, first: int) -> dict[str, int]:
    sizes = {"n": work.rows, "columns": work.columns, "share": work.share}
    return {**sizes, "corner": corner, "width": width, "first": first}


def _blocks(solver: Solver, n: int) -> list[tuple[int, int]]:
    """Where each starts, and how wide it is."""
    n, block = int(n), _BLOCK[solver.dtype.itemsize]
    return [(corner, min(block, n - corner)) for corner in range(0, n, block)]


def _new_stack(solver: Solver, batch: int, rows: int, columns: int) -> _Stack:
    return _Stack(solver.calls.scratch(batch * rows * columns, solver.dtype), batch, rows, columns)


def _copy_in(solver: Solver, work: _Stack, operand: int, first: int, columns: int) -> None:
    """From an input to the columns from `first` on."""
    source = operand, Offset(operand), work.rows * columns, 1, columns
    _copy(solver, (work.buffer, first * work.rows, work.share), source, (work.batch, columns, work.rows))


def _copy_out(solver: Solver, out: int, work: _Stack, first: int, rows: int, columns: int, keep: int = 0) -> None:
    source = work.buffer, first * work.rows, work.share, 1, work.rows
    _copy(solver, (out, 0, rows * columns), source, (work.batch, rows, columns), keep)


def _copy(
    solver: Solver,
    target: tuple[int, int, int],
    source: tuple[int, int | Offset, int, int, int],
    shape: tuple[int, int, int],
    keep: int = 0,
    identity: bool = False,
) -> None:
    """Each side is a buffer, an offset and strides. The target's matrices are dense, so it has only the batch's."""
    kernel = solver.kernel(["blocked_copy.c"], 2)
    numbers = {
        **dict(zip(("to", "to_batch"), target[1:])),
        **dict(zip(("from", "from_batch", "from_line", "from_step"), source[1:])),
        **dict(zip(("batch", "lines", "length"), shape)),
        "keep": keep,
        "identity": int(identity),
    }
    solver.add(kernel, ceil_div(shape[0] * shape[1] * shape[2], kernel.group_size), (target[0], source[0]), numbers)
