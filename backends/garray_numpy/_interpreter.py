"""Run a kernel with NumPy, a block at a time, so that its temporaries stay small and in the cache.

A value is an array with the geometry's rank, of one element along each axis on which it does not vary.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from garray.backend import (
    SCALAR_OPS,
    Apply,
    Buffer,
    Check,
    Constant,
    Effect,
    Fold,
    Gather,
    Geometry,
    Index,
    Kernel,
    Load,
    Node,
    Scalar,
    Scatter,
    Search,
    Store,
)
from garray_numpy._folds import RowFold, fold_block

Array = NDArray[Any]
Block = tuple[slice, ...]

_BLOCK = 2**16
_LARGE_BLOCK = 2**21
"""For kernels of one operation, which have no temporaries to keep in the cache."""


class Interpreter:
    def __init__(self, kernel: Kernel, geometry: Geometry) -> None:
        self.kernel, self.geometry = kernel, geometry
        nodes = kernel.nodes
        self.varies = [False] * len(nodes)
        """Whether each node varies along the reduced axes."""
        self.follows_fold = [False] * len(nodes)
        for number, node in enumerate(nodes):
            moves = hasattr(node, "operand") and self.along_row(node.operand)
            self.varies[number] = not isinstance(node, Fold) and (moves or any(self.varies[a] for a in node.args))
            self.follows_fold[number] = isinstance(node, Fold) or any(self.follows_fold[a] for a in node.args)
        last_use = {arg: number for number, node in enumerate(nodes) for arg in node.args}
        needed_later = {arg for effect in kernel.effects for arg in effect.args}
        self.dies_at: list[list[int]] = [[] for _ in nodes]
        for arg, number in last_use.items():
            if arg not in needed_later and nodes[arg].args:
                self.dies_at[number].append(arg)
        self.direct = self._direct_store()
        self.block_shape = self._block_shape()
        self.splits_rows = self.block_shape[geometry.kept :] != geometry.shape[geometry.kept :]

    def along_row(self, operand: int) -> bool:
        return any(self.geometry.strides[operand][self.geometry.kept :])

    def _direct_store(self) -> Store | None:
        """The kernel's only effect, if a ufunc can write it in place of making a temporary."""
        (effect, *others), last = self.kernel.effects, self.kernel.nodes[-1]
        if others or not isinstance(effect, Store) or effect.args != (len(self.kernel.nodes) - 1,):
            return None
        is_ufunc = isinstance(last, Apply) and isinstance(SCALAR_OPS[last.op].meaning, np.ufunc)
        return effect if is_ufunc and self.kernel.kind == "map" else None

    def _block_shape(self) -> tuple[int, ...]:
        shape, kept, nodes = self.geometry.shape, self.geometry.kept, self.kernel.nodes
        order = list(range(len(shape)))
        row_program = any(
            self.follows_fold[arg] and (isinstance(node, Fold) or self.varies[number])
            for number, node in enumerate(nodes)
            for arg in node.args
        ) or any(self.follows_fold[e.args[0]] and self.along_row(e.operand) for e in self.kernel.effects)
        full = next((s for s in self.geometry.strides if all(s)), None)
        if full and not row_program and abs(full[kept - 1]) < abs(full[-1]):
            order = order[kept:] + order[:kept]  # columns: a block takes whole lines of memory
        room = _BLOCK if sum(bool(node.args) for node in nodes) > 1 else _LARGE_BLOCK
        room = max(room, self.geometry.row_length) if row_program else room
        block = list(shape)
        for axis in reversed(order):
            block[axis] = min(shape[axis], room)
            room = room // shape[axis] or 1
        return tuple(block)

    def launch(self, buffers: Sequence[Buffer], offsets: Sequence[int], scalars: Sequence[Any]) -> None:
        shape, kept = self.geometry.shape, self.geometry.kept
        cuts = [[slice(i, min(i + step, n)) for i in range(0, n, step)] for n, step in zip(shape, self.block_shape)]
        run = _Run(self, buffers, offsets, scalars)
        with np.errstate(all="ignore"):
            for rows in itertools.product(*cuts[:kept]):
                blocks = [rows + part for part in itertools.product(*cuts[kept:])]
                if self.splits_rows:
                    run.long_rows(blocks)
                else:
                    run.whole_rows(blocks[0])


class _Run:
    def __init__(
        self, plan: Interpreter, buffers: Sequence[Buffer], offsets: Sequence[int], scalars: Sequence[Any]
    ) -> None:
        self.plan, self.kernel, self.geometry, self.offsets = plan, plan.kernel, plan.geometry, offsets
        self.memory: list[Any] = [
            None if operand.buffer is None else buffers[operand.buffer].view(operand.dtype)
            for operand in self.kernel.operands
        ]
        ones = (1,) * len(self.geometry.shape)
        self.values: list[Any] = [None] * len(self.kernel.nodes)
        self.views: dict[tuple[int, int], Array] = {}
        for number, node in enumerate(self.kernel.nodes):
            if isinstance(node, Scalar | Constant):
                value = scalars[node.number] if isinstance(node, Scalar) else node.value
                self.values[number] = np.array(value, node.dtype).reshape(ones)
        self.block: Block = ()

    def whole_rows(self, block: Block) -> None:
        self.block = block
        direct, last = self.plan.direct, len(self.kernel.nodes) - 1
        for number, node in enumerate(self.kernel.nodes):
            if direct and number == last and isinstance(node, Apply):
                SCALAR_OPS[node.op].meaning(*(self.values[arg] for arg in node.args), out=self.view(direct.operand))
                return
            self.evaluate(number, node)
            for dead in self.plan.dies_at[number]:
                self.values[dead] = None
        self.perform(self.kernel.effects)

    def long_rows(self, blocks: Sequence[Block]) -> None:
        """Rows that span several blocks. Nothing that varies along them follows a fold."""
        plan, nodes = self.plan, list(enumerate(self.kernel.nodes))
        folds = {n: RowFold(node.op, self.geometry.kept) for n, node in nodes if isinstance(node, Fold)}
        per_row = [
            effect
            for effect in self.kernel.effects
            if not plan.along_row(effect.operand) and not any(plan.varies[arg] for arg in effect.args)
        ]
        for self.block in blocks:
            for number, node in nodes:
                if number in folds:
                    folds[number].add(self.filling(self.values[node.args[0]]))
                elif not plan.follows_fold[number]:
                    self.evaluate(number, node)
            self.perform([effect for effect in self.kernel.effects if effect not in per_row])
        for number, node in nodes:
            if number in folds:
                self.values[number] = folds[number].result()
            elif plan.follows_fold[number]:
                self.evaluate(number, node)
        self.perform(per_row)

    def evaluate(self, number: int, node: Node) -> None:
        values = self.values
        if isinstance(node, Apply):
            meaning = SCALAR_OPS[node.op].meaning
            args = [values[arg] for arg in node.args]
            values[number] = meaning(args[0], node.dtype) if node.op == "cast" else meaning(*args)
        elif isinstance(node, Load):
            values[number] = self.view(node.operand, node.shift)
        elif isinstance(node, Index):
            values[number] = self.positions(node.operand)
        elif isinstance(node, Fold):
            values[number] = fold_block(node.op, self.filling(values[node.args[0]]), self.geometry.kept)
        elif isinstance(node, Gather):
            values[number] = self.gather(node.operand, *(values[arg] for arg in node.args))
        elif isinstance(node, Search):
            value, jump, count = (values[arg] for arg in node.args)
            values[number] = _search(
                self.memory[node.operand], node.side, value, self.positions(node.operand) + jump, count
            )

    def perform(self, effects: Sequence[Effect]) -> None:
        # A value may be a view of memory that an earlier effect is about to change.
        args = [[self.values[arg] for arg in effect.args] for effect in effects]
        if len(effects) > 1:
            args = [[value if value.base is None else value.copy() for value in group] for group in args]
        for effect, values in zip(effects, args):
            memory = self.memory[effect.operand]
            if isinstance(effect, Store):
                self.view(effect.operand)[...] = values[0]
            elif isinstance(effect, Check) and not values[0].all():
                memory[0] = values[1].item()
            elif isinstance(effect, Scatter):
                value, jump, valid = values
                places, value = self.filling(self.positions(effect.operand) + jump), self.filling(value)
                if not valid.all():
                    places, value = places[self.filling(valid)], value[self.filling(valid)]
                _SCATTERS[effect.op](memory, places.reshape(-1), value.reshape(-1))

    def gather(self, operand: int, jump: Array, valid: Array) -> Array:
        memory, line = self.memory[operand], self.block[-1]
        if self.geometry.strides[operand][-1] == jump.shape[-1] == 1 and valid.all():  # whole lines at a time
            starts = self.positions(operand, self.block[:-1]) + jump + line.start
            return sliding_window_view(memory, line.stop - line.start)[starts[..., 0]]
        places = self.positions(operand) + jump
        if valid.all():
            return memory.take(places)
        return np.where(valid, memory.take(np.where(valid, places, 0)), memory.dtype.type(0))

    def filling(self, value: Array) -> Array:
        """A value with the block's whole shape."""
        shape = tuple(part.stop - part.start for part in self.block)
        return value if value.shape == shape else np.broadcast_to(value, shape)

    def view(self, operand: int, shift: int = 0) -> Array:
        strides = self.geometry.strides[operand]
        whole = self.views.get((operand, shift))
        if whole is None:
            memory = self.memory[operand]
            whole = self.views[operand, shift] = np.ndarray(
                [n if stride else 1 for n, stride in zip(self.geometry.shape, strides)],
                memory.dtype,
                memory,
                (self.offsets[operand] + shift) * memory.itemsize,
                [stride * memory.itemsize for stride in strides],
            )
        return whole[tuple([part if stride else _ALL for part, stride in zip(self.block, strides)])]

    def positions(self, operand: int, parts: Block | None = None) -> Array:
        rank = len(self.block)
        positions = np.full((1,) * rank, self.offsets[operand], np.int64)
        for axis, (part, stride) in enumerate(
            zip(self.block if parts is None else parts, self.geometry.strides[operand])
        ):
            if stride:
                line = np.arange(part.start * stride, part.stop * stride, stride)
                positions = positions + line.reshape(-1, *(1,) * (rank - 1 - axis))
        return positions


_ALL = slice(None)
_SCATTERS: dict[str, Callable[[Array, Array, Array], None]] = {
    "write": np.ndarray.put,
    **{op: getattr(np, op).at for op in ("add", "multiply", "minimum", "maximum")},
}


def _search(memory: Array, side: Any, value: Array, start: Array, count: Array) -> Array:
    if start.size == count.size == 1:
        return np.searchsorted(memory[start.item() : start.item() + count.item()], value, side)
    value, start, count = np.broadcast_arrays(value, start, count)
    low, high = np.zeros_like(count), count
    for _ in range(int(count.max()).bit_length()):
        middle, still_open = (low + high) // 2, low < high
        probe = memory.take(np.where(still_open, start + middle, 0))
        pair = np.stack([probe, value] if side == "right" else [value, probe])
        go_right = np.argsort(pair, axis=0, stable=True)[0] == (side == "left")
        low, high = np.where(still_open & go_right, middle + 1, low), np.where(still_open & ~go_right, middle, high)
    return low
