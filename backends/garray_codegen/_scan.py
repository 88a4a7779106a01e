"""Running folds. Long lines are cut into chunks: total each chunk, scan the totals, then scan each from its seed."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from garray_codegen._calls import Calls, Place
from garray_codegen._dialect import ORDERED_ON_A_GPU, Dialect
from garray_codegen._expressions import COMBINE, identity, literal, operation
from garray_codegen._fixed import FixedKernel, ceil_div
from garray_codegen._library import read, type_name

_PER_ITEM = {1: 15, 2: 15, 4: 15, 8: 7, 16: 3}
"""A work item's share of a tile, by itemsize. Odd, so that neighbouring items use different banks of local memory."""
_ITEMS_PER_UNIT = 2048
_SHORTEST_CHUNK = ORDERED_ON_A_GPU
_CPU_COLUMNS = 256
_CPU_STRETCH = 2**15
"""About how many elements are worth a group of their own."""


class _Form(NamedTuple):
    kernel: FixedKernel
    groups: int
    chunks: int
    numbers: dict[str, int]


def add_scan(
    calls: Calls, dialect: Dialect, op: str, dtype: np.dtype[Any], shape: Sequence[int], out: Place, x: Place
) -> None:
    outer, n, inner = shape
    in_order = op == "prod" and dtype.kind in "fc" and n <= ORDERED_ON_A_GPU
    choose = _in_tiles if inner == 1 and dialect.group_size > 1 and not in_order else _in_series
    kernel, groups, chunks, numbers = choose(dialect, _macros(op, dtype), dtype, outer, n, inner)

    def add(to: Place, seeds: int, totals_only: bool) -> None:
        places = {"to": to[1], "from": x[1], "totals_only": int(totals_only)}
        kernel.add(calls, dialect, groups, (to[0], x[0], seeds), {"n": n, "chunks": chunks, **numbers, **places})

    seeds = x[0]  # not read
    if chunks > 1:
        totals, seeds = (calls.scratch(outer * chunks * inner, dtype) for _ in range(2))
        add((totals, 0), x[0], True)
        add_scan(calls, dialect, op, dtype, (outer, chunks, inner), (seeds, 0), (totals, 0))
    add(out, seeds, False)


def _macros(op: str, dtype: np.dtype[Any]) -> dict[str, object]:
    rounds = op == "sum" and dtype.kind in "fc"
    start = identity(op, dtype)
    if rounds:  # only the negative zero leaves both zeros as they are
        start = operation("negative", dtype, [start])
    return {
        "COMBINE(p, q)": f"(({type_name(dtype)})({operation(COMBINE[op], dtype, 'pq')}))"
        if dtype.kind != "c"
        else operation(COMBINE[op], dtype, "pq"),
        "IDENTITY": f"({start})",
        "ZERO": literal(0, dtype),
        "COMPENSATED": int(rounds),
    }


def _in_tiles(
    dialect: Dialect, macros: dict[str, object], dtype: np.dtype[Any], outer: int, n: int, inner: int
) -> _Form:
    per_item = _PER_ITEM[dtype.itemsize]
    tile = per_item * dialect.group_size
    lines, chunks = max(1, tile // n), ceil_div(n, tile)
    kernel = FixedKernel(read("scan_tiles.c"), dtype, {**macros, "PER_ITEM": per_item}, 3, dialect.group_size)
    return _Form(kernel, ceil_div(outer, lines) * chunks, chunks, {"outer": outer, "lines": lines})


def _in_series(
    dialect: Dialect, macros: dict[str, object], dtype: np.dtype[Any], outer: int, n: int, inner: int
) -> _Form:
    if dialect.group_size > 1:
        columns, stretch = 1, 1
        chunk = max(_SHORTEST_CHUNK, ceil_div(n, ceil_div(dialect.units * _ITEMS_PER_UNIT, outer * inner)))
    else:
        columns, chunk = (_CPU_COLUMNS if inner > 1 else 1), n
        stretch = ceil_div(_CPU_STRETCH, n * min(inner, columns))
    chunks, bands = ceil_div(n, chunk), ceil_div(inner, columns)
    tasks = outer * chunks * bands
    kernel = FixedKernel(read("scan_series.c"), dtype, {**macros, "COLUMNS": columns}, 3, dialect.group_size)
    numbers = {"inner": inner, "chunk": chunk, "bands": bands, "tasks": tasks, "stretch": stretch}
    return _Form(kernel, ceil_div(tasks, stretch * dialect.group_size), chunks, numbers)
