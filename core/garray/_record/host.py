"""Compute a small instruction with NumPy, as it is recorded, when the host knows all its operands.

This is the hot path, and is compiled.
"""

from __future__ import annotations

import contextvars
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from garray._plan.form import Form
from garray._plan.pattern import Pattern
from garray._record.recipes import Recipe
from garray.backend import SCALAR_OPS, Apply, Constant, Fold, Load, Scalar

MOST_KNOWN = 64
"""The most elements that the host keeps and computes for an array."""

_quiet, _strict = contextvars.Context(), contextvars.Context()
_quiet.run(np.seterr, all="ignore")
_strict.run(np.seterr, all="ignore", over="raise", under="raise")


def quietly(function: Callable[..., Any], *args: Any) -> Any:
    """Call NumPy with no warning of bad numbers, as on a device. `errstate` would cost more than most such calls."""
    return _quiet.copy().run(function, *args)


def strictly(function: Callable[..., Any], *args: Any) -> Any:
    """Call NumPy so that an overflow or an underflow raises `FloatingPointError`."""
    return _strict.copy().run(function, *args)


def can_compute(recipe: Recipe) -> bool:
    pattern = recipe.pattern
    if pattern.host_function is None:
        pattern.host_function = _function(pattern.blank)
    return bool(pattern.host_function) and recipe.size <= MOST_KNOWN


def compute(recipe: Recipe, memories: Sequence[Any], offsets: Sequence[int], scalars: Sequence[Any]) -> Any:
    """Write the result into the first of the operands' memories; if that is None, return it as a NumPy scalar."""
    pattern: Pattern = recipe.pattern
    return _quiet.copy().run(pattern.host_function, recipe.numbers, memories, offsets, scalars)


def _function(form: Form) -> Any:
    """A Python function of `(numbers, memories, offsets, scalars)`, or False if the form does more than it can."""
    plain = all(isinstance(node, Load | Scalar | Constant | Apply | Fold) for node in form.nodes)
    folds = [node for node in form.nodes if isinstance(node, Fold)]
    if not plain or form.routine or form.scatters or form.effects[1:] or any(f.op.startswith("arg") for f in folds):
        return False
    places = iter(range(10_000))

    def listed(classes: Sequence[int], scale: int) -> str:
        return "".join(f"n[{next(places)}] * {scale}, " if n == 2 else f"{n * scale}, " for n in classes)

    lines = [f"shape = ({listed(form.shape, 1)})"]
    strides = [listed(access.strides, access.dtype.itemsize) for access in form.accesses]
    names: dict[str, Any] = {"ndarray": np.ndarray}

    def view(operand: int, shape: str = "shape") -> str:
        dtype = names[f"x{operand}"] = form.accesses[operand].dtype
        return f"ndarray({shape}, x{operand}, m[{operand}], o[{operand}] * {dtype.itemsize}, ({strides[operand]}))"

    for number, node in enumerate(form.nodes):
        args = [f"v{arg}" for arg in node.args]
        names[f"t{number}"] = node.dtype
        if isinstance(node, Load):
            value = view(node.operand)
        elif isinstance(node, Scalar):
            value = f"t{number}.type(s[{node.number}])"
        elif isinstance(node, Constant):
            names[f"v{number}"] = node.dtype.type(node.value)
            continue
        elif isinstance(node, Fold):
            value = f"{args[0]}.{node.op}({form.reduced}, keepdims=True).astype(t{number})"
        else:
            assert isinstance(node, Apply)
            names[f"f{number}"] = SCALAR_OPS[node.op].meaning
            value = f"f{number}({', '.join([*args, f't{number}'] if node.op == 'cast' else args)})"
        lines.append(f"v{number} = {value}")
    result = f"v{form.effects[0].args[0]}"
    kept = "".join("1, " if axis in form.reduced else f"shape[{axis}], " for axis in range(len(form.shape)))
    lines += [f"if m[0] is None: return {result}.flat[0]", f"{view(0, f'({kept})')}[...] = {result}"]
    exec("def compute(n, m, o, s):\n    " + "\n    ".join(lines), names)
    return names["compute"]
