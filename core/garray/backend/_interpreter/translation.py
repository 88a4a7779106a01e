"""A kernel as a Python function that calls NumPy once for each node.

The function takes `(buffers, offsets, scalars, numbers, folds)`, where `numbers` is the shape and then each operand's
strides. A value is a NumPy scalar, or an array of the space's rank with one element along each axis on which it does
not vary.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from garray.backend._interpreter.folds import fold_block
from garray.backend._interpreter.quiet import quiet
from garray.backend._kernel import Apply, Constant, Fold, Gather, Index, Kernel, Load, Scalar, Search, Store
from garray.backend._scalar_ops import SCALAR_OPS

Array = NDArray[Any]
Moves = tuple[tuple[bool, ...], ...]
"""For each operand and axis, whether the stride is other than 0."""
Part = Literal["whole", "along rows", "after rows"]
"""A row that spans several blocks is run in two parts: `folds` gathers each block's values, and gives the results."""
Meaning = Callable[[str, np.dtype[Any]], Callable[..., Any]]


def numpy_meaning(op: str, dtype: np.dtype[Any]) -> Callable[..., Any]:
    return SCALAR_OPS[op].meaning


def dependence(kernel: Kernel, moves: Moves, kept: int) -> tuple[list[bool], list[bool]]:
    """For each node, whether it varies along the reduced axes, and whether it follows a fold."""
    varies: list[bool] = []
    follows: list[bool] = []
    for node in kernel.nodes:
        walks = hasattr(node, "operand") and any(moves[node.operand][kept:])
        varies.append(not isinstance(node, Fold) and (walks or any(varies[arg] for arg in node.args)))
        follows.append(isinstance(node, Fold) or any(follows[arg] for arg in node.args))
    return varies, follows


def _spans(kernel: Kernel, moves: Moves) -> list[frozenset[int] | None]:
    """For each node, the axes along which its value is sure to have the space's full length, if it has no others."""
    spans: list[frozenset[int] | None] = []
    for node in kernel.nodes:
        parts = [spans[arg] for arg in node.args]
        if isinstance(node, Load):
            spans.append(frozenset(axis for axis, moving in enumerate(moves[node.operand]) if moving))
        elif isinstance(node, Apply | Scalar | Constant) and None not in parts:
            spans.append(frozenset().union(*filter(None, parts)))
        else:
            spans.append(None)
    return spans


@functools.lru_cache(maxsize=1024)
def translated(kernel: Kernel, moves: Moves, kept: int, part: Part, meaning: Meaning) -> Callable[..., None]:
    rank, nodes = len(moves[0]), kernel.nodes
    varies = dependence(kernel, moves, kept)[0]
    per_row = [e for e in kernel.effects if not any(moves[e.operand][kept:]) and not any(varies[a] for a in e.args)]
    effects = [e for e in kernel.effects if part == "whole" or (e in per_row) == (part == "after rows")]
    folds = [number for number, node in enumerate(nodes) if isinstance(node, Fold)]
    needed = {arg for effect in effects for arg in effect.args}.union(folds if part == "along rows" else ())
    for number in reversed(range(len(nodes))):
        if number in needed and not (part == "after rows" and number in folds):
            needed.update(nodes[number].args)
    last_use = {arg: number for number in sorted(needed) for arg in nodes[number].args}
    last_use |= {arg: len(nodes) for effect in effects for arg in effect.args}

    names: dict[str, Any] = {"ndarray": np.ndarray, **_HELPERS}
    axes = range(rank)
    shape = f"({''.join(f'n{axis}, ' for axis in axes)})"
    strides = [f"({''.join(f's{k}_{axis}, ' for axis in axes)})" for k in range(len(moves))]
    lines = [f"{' '.join(text[1:-1] for text in (shape, *strides))} = numbers"]

    def memory(k: int) -> str:
        names[f"x{k}"] = kernel.operands[k].dtype
        return f"b[{kernel.operands[k].buffer}].view(x{k})"

    def view(k: int, shift: int = 0) -> str:
        dtype = names[f"x{k}"] = kernel.operands[k].dtype
        sizes = "".join(f"n{axis}, " if moves[k][axis] else "1, " for axis in axes)
        steps = "".join(f"s{k}_{axis} * {dtype.itemsize}, " if moves[k][axis] else "0, " for axis in axes)
        start = f"(o[{k}] + {shift})" if shift else f"o[{k}]"
        return f"ndarray(({sizes}), x{k}, b[{kernel.operands[k].buffer}], {start} * {dtype.itemsize}, ({steps}))"

    def walk(k: int) -> str:
        return f"o[{k}], {shape}, {strides[k]}"

    spans = _spans(kernel, moves)
    owned: set[int] = set()
    """The values that are arrays of their own, which a ufunc that is the last to read one may write over."""

    for number in sorted(needed):
        node, args = nodes[number], [f"v{arg}" for arg in nodes[number].args]
        names[f"t{number}"] = node.dtype
        match node:
            case Constant():
                names[f"v{number}"] = node.dtype.type(node.value)
                continue
            case Scalar():
                value = f"t{number}.type(s[{node.number}])"
            case Load():
                value = view(node.operand, node.shift)
            case Index():
                value = f"positions({walk(node.operand)})"
            case Gather():
                value = f"gather({memory(node.operand)}, {walk(node.operand)}, {', '.join(args)})"
            case Search():
                start = f"positions({walk(node.operand)}) + {args[1]}"
                value = f"search({memory(node.operand)}, {node.side!r}, {args[0]}, {start}, {args[2]})"
            case Fold():
                owned.difference_update(node.args)
                value = {
                    "whole": f"fold_block({node.op!r}, filling({args[0]}, {shape}), {kept})",
                    "along rows": f"folds[{number}].add(filling({args[0]}, {shape}))",
                    "after rows": f"folds[{number}].result()",
                }[part]
            case Apply():
                function = names[f"f{number}"] = meaning(node.op, nodes[node.args[-1]].dtype)
                last = number == len(nodes) - 1 and isinstance(function, np.ufunc) and kernel.kind == "map"
                if last and len(effects) == 1 and isinstance(only := effects[0], Store) and only.args == (number,):
                    lines.append(f"f{number}({', '.join(args)}, out={view(only.operand)})")
                    effects = []
                    break
                if isinstance(function, np.ufunc) and spans[number]:
                    spent = [arg for arg in node.args if arg in owned and last_use[arg] == number]
                    fitting = [arg for arg in spent if (spans[arg], nodes[arg].dtype) == (spans[number], node.dtype)]
                    args += [f"out=v{arg}" for arg in fitting[:1]]
                    owned.add(number)
                else:  # it may give a view
                    owned.difference_update(node.args)
                value = f"f{number}({', '.join([*args, f't{number}'] if node.op == 'cast' else args)})"
        lines.append(f"v{number} = {value}")
        dead = {arg for arg in node.args if last_use[arg] == number and nodes[arg].args and arg in needed}
        lines += [f"del {', '.join(f'v{arg}' for arg in dead)}"] if dead else []
    if len(effects) > 1:  # a value may be a view of memory that an earlier effect is about to change
        values = {arg for effect in effects for arg in effect.args if not isinstance(nodes[arg], Constant)}
        lines += [f"v{arg} = v{arg} if v{arg}.base is None else v{arg}.copy()" for arg in values]
    for effect in effects:
        args, k = [f"v{arg}" for arg in effect.args], effect.operand
        if isinstance(effect, Store):
            lines.append(f"{view(k)}[...] = {args[0]}")
        elif hasattr(effect, "op"):
            lines.append(f"scatter({effect.op!r}, {memory(k)}, {walk(k)}, {', '.join(args)})")
        else:
            lines.append(f"if not {args[0]}.all(): {memory(k)}[o[{k}]] = {args[1]}.item()")
    exec("def run(b, o, s, numbers, folds=None):\n    " + "\n    ".join(lines), names)
    return quiet(names["run"])


def _filling(value: Array, shape: tuple[int, ...]) -> Array:
    return value if value.shape == shape else np.broadcast_to(value, shape)


def _positions(offset: int, shape: Sequence[int], strides: Sequence[int]) -> Array:
    positions = None
    for axis, (n, stride) in enumerate(zip(shape, strides)):
        if stride:
            first = 0 if positions is not None else offset
            line = np.arange(first, first + n * stride, stride).reshape(-1, *(1,) * (len(shape) - 1 - axis))
            positions = line[(None,) * axis] if positions is None else positions + line
    return np.full((1,) * len(shape), offset, np.int64) if positions is None else positions


def _gather(
    memory: Array, offset: int, shape: tuple[int, ...], strides: tuple[int, ...], jump: Array, valid: Array
) -> Array:
    if not valid.all():
        places = np.where(valid, _positions(offset, shape, strides) + jump, 0)
        return np.where(valid, memory.take(places), memory.dtype.type(0))
    if strides[-1] == 1 and jump.shape[-1:] in ((), (1,)):  # whole lines at a time
        starts = _positions(offset, shape, (*strides[:-1], 0)) + jump
        return sliding_window_view(memory, shape[-1])[starts[..., 0]].reshape(*starts.shape[:-1], -1)
    return memory.take(_positions(offset, shape, strides) + jump if offset or any(strides) else jump)


def _scatter(
    op: str, memory: Array, offset: int, shape: tuple[int, ...], strides: Any, value: Array, jump: Array, valid: Array
) -> None:
    places = _filling(_positions(offset, shape, strides) + jump if offset or any(strides) else jump, shape)
    value = _filling(value, shape)
    if not valid.all():
        chosen = np.flatnonzero(_filling(valid, shape))
        places, value = places.take(chosen), value.take(chosen)
    _SCATTERS[op](memory, places.reshape(-1), value.reshape(-1))


_SCATTERS: Mapping[str, Callable[[Array, Array, Array], None]] = {
    "write": np.ndarray.__setitem__,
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


_HELPERS = {
    "filling": _filling,
    "positions": _positions,
    "gather": _gather,
    "scatter": _scatter,
    "search": _search,
    "fold_block": fold_block,
}
