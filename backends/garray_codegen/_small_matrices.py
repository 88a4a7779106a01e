"""`solve`, `det`, `cholesky` and `qr` on a GPU, for stacks of matrices that fit a group's local memory."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from garray.backend import Fold, Geometry, Kernel, Load, Operand, Routine, Store
from garray_codegen._calls import Calls, Offset
from garray_codegen._dialect import Dialect
from garray_codegen._fixed import LOCAL_BYTES, FixedKernel, ceil_div
from garray_codegen._generated import add_kernel
from garray_codegen._library import read, type_name

ROUTINES = ("linalg.solve", "linalg.det", "linalg.cholesky", "linalg.qr")

_TILE_BYTES = LOCAL_BYTES - 1024
"""The local memory for matrices. The rest is for pivots."""
_TALLEST, _TALLEST_ALONE = 256, 64
"""In `qr` one work item adds up a whole column, which pays only if other matrices keep the device busy."""
_BOOL = np.dtype(bool)


class Solver(NamedTuple):
    """Where one routine's calls go, and in what dtypes."""

    calls: Calls
    dialect: Dialect
    given: np.dtype[Any]
    dtype: np.dtype[Any]
    """The dtype that it computes in, which may be wider than the `given` one."""

    def kernel(self, files: Sequence[str], buffers: int, **macros: int) -> FixedKernel:
        types = {"GIVEN": type_name(self.given), "GIVEN_PART": type_name(np.finfo(self.given).dtype)}
        numbers = {name: int(value) for name, value in {"COMPLEX": self.dtype.kind == "c", **macros}.items()}
        template = "".join(map(read, ("matrix.c", *files)))
        return FixedKernel(template, self.dtype, types | numbers, buffers, self.dialect.group_size)

    def add(
        self, kernel: FixedKernel, groups: int, buffers: Sequence[int], numbers: Mapping[str, int | Offset]
    ) -> None:
        kernel.add(self.calls, self.dialect, groups, buffers, numbers)

    @contextmanager
    def flags(self, count: int, failed: int) -> Iterator[int]:
        """A buffer of bools for the calls within to fill. The buffer `failed` then says whether any is true."""
        if count == 1:
            yield failed
            return
        yield (flags := self.calls.scratch(count, _BOOL))
        nodes = Load(_BOOL, 1), Fold(_BOOL, "max", (0,))
        kernel = Kernel((Operand(0, _BOOL), Operand(1, _BOOL)), nodes, (Store(0, (1,)),))
        geometry = Geometry((1, count), ((0, 0), (0, 1)), 1)
        add_kernel(self.calls, self.dialect, kernel, geometry, [(failed, 0), (flags, 0)], aligned=False)


def solver_for(calls: Calls, dialect: Dialect, routine: Routine, doubles: bool) -> Solver:
    """A determinant has a rounding error from every pivot, so it is found in double precision if the device has it."""
    given = routine.inputs[0].dtype
    widens = doubles and routine.name == "linalg.det"
    return Solver(calls, dialect, given, np.result_type(given, np.float64) if widens else given)


class Teams(NamedTuple):
    """How `small.c` shares out a stack."""

    groups: int
    numbers: dict[str, int]


def teams_for(solver: Solver, batch: int, rows: int, columns: int) -> Teams | None:
    """Share out a stack among teams of work items, or return None if a matrix does not fit local memory."""
    pitch = columns // 2 * 2 + 1  # odd, as `share` is, so that neighbouring rows and matrices are in different banks
    share, room, group_size = rows * pitch // 2 * 2 + 1, _room(solver), solver.dialect.group_size
    if share > room:
        return None
    # Small teams waste least on their serial steps, but a few matrices should still fill the device.
    most = min(room // share, group_size, ceil_div(batch, solver.dialect.units))
    most = max(most, min(batch, room // share, group_size // (rows * columns)))
    team_bits = (group_size // most).bit_length() - 1
    tall_bits = min(team_bits, (rows - 1).bit_length(), 5)
    numbers = {"batch": batch, "rows": rows, "pitch": pitch, "share": share, "teams": most}
    return Teams(ceil_div(batch, most), numbers | {"team_bits": team_bits, "tall_bits": tall_bits})


def small_kernel(solver: Solver, files: Sequence[str], buffers: int, **macros: int) -> FixedKernel:
    return solver.kernel(("small.c", *files), buffers, ROOM=_room(solver), **macros)


def teams_if_small(solver: Solver, routine: Routine) -> Teams | None:
    """How the routine's stack is shared out, or None if its matrices are too large for these kernels."""
    batch, m, columns = routine.inputs[0].shape
    if routine.name == "linalg.solve":
        columns += routine.inputs[1].shape[2]
    elif routine.name == "linalg.qr":
        if m > min(_TALLEST, batch * _TALLEST_ALONE):
            return None
        columns += _q_columns(routine) + 1
    return teams_for(solver, batch, m, columns)


def _q_columns(routine: Routine) -> int:
    return routine.outputs[0].shape[2] if len(routine.outputs) > 2 else 0


def add_small(solver: Solver, routine: Routine, teams: Teams) -> None:
    n, failed = routine.inputs[0].shape[2], len(routine.outputs) - 1
    x, last = failed + 1, failed - 1
    numbers: dict[str, int | Offset] = {"from": Offset(x)}
    if routine.name == "linalg.solve":
        sides = routine.inputs[1].shape[2]
        kernel = small_kernel(solver, ["small_lu.c"], 4, DETERMINANT=False)
        out, others = 0, [x, x + 1]
        numbers |= {"sides": sides, "sides_from": Offset(x + 1)}
    elif routine.name == "linalg.det":
        kernel = small_kernel(solver, ["matrix_det.c", "small_lu.c"], 4, DETERMINANT=True)
        out, others = 0, [x, last]
        numbers |= {"sides": 0, "logarithms": int(routine.options[0])}
    elif routine.name == "linalg.cholesky":
        kernel = small_kernel(solver, ["small_cholesky.c"], 3, IN_PLACE=False)
        out, others = 0, [x]
        numbers |= {"side": n, "corner": 0}
    else:
        kernel = small_kernel(solver, ["matrix_reflector.c", "small_qr.c"], 4)
        out, others = last, [0, x]
        numbers |= {"columns": n, "q_columns": _q_columns(routine), "r_rows": routine.outputs[last].shape[1]}
    with solver.flags(teams.groups, failed) as flags:
        solver.add(kernel, teams.groups, (out, flags, *others), numbers | teams.numbers)


def _room(solver: Solver) -> int:
    return _TILE_BYTES // solver.dtype.itemsize
