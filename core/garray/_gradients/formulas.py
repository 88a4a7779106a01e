"""Differentiating a form's scalar program. Each result is a small program of its own, which fuses as any other does."""

from __future__ import annotations

import dataclasses
import functools
from dataclasses import dataclass
from typing import Any

import numpy as np

from garray._gradients import composed
from garray._gradients.engine import Builder, Form, Formula, Value
from garray._gradients.slopes import Derivation, Pullback, adjoint_dtype, pullbacks_of
from garray.backend import Apply, Fold, Gather, Index, Load, Node, Scalar, Scatter

ADJOINT = -1
"""Among a formula's arrays, the adjoint of the form's value. The others have the numbers of the form's operands."""
OFFSET = -1
"""Among a formula's scalars, an operand's offset, which comes after the form's own."""
NOWHERE = 2**62
"""The place of an element that is not touched."""

_INT64 = np.dtype(np.int64)
_CACHED = 4096

Edges = list[tuple[int, Pullback, tuple[int, ...]]]
"""For a node: each node that it moves with, the pullback to that, and the arguments that the pullback takes."""


@dataclass(frozen=True, eq=False)
class Derived(Formula):
    """A formula, with the form's operands, strides and scalars that it takes."""

    arrays: tuple[int, ...]
    counters: tuple[int, ...]
    scalars: tuple[int, ...]


def is_sampler(form: Form) -> bool:
    return any(isinstance(node, Apply) and node.op == "philox" for node in form.nodes)


def root_of(form: Form) -> int:
    """The node that is stored, folded or scattered."""
    (root, *_) = form.effects[0].args
    node = form.nodes[root]
    return node.args[0] if isinstance(node, Fold) else root


def _edges(form: Form) -> dict[int, Edges]:
    if form.name in composed.RULES and not is_sampler(form):
        operands = tuple(number for number, node in enumerate(form.nodes) if isinstance(node, Load | Scalar))
        pullbacks = zip(operands, composed.RULES[form.name], strict=True)
        return {
            root_of(form): [(arg, _in_one_dtype(one, k), operands) for k, (arg, one) in enumerate(pullbacks) if one]
        }
    return {
        number: [(arg, one, node.args) for arg, one in zip(node.args, pullbacks_of(node)) if one]
        for number, node in enumerate(_unpatched(form))
        if isinstance(node, Apply)
    }


def _unpatched(form: Form) -> list[Node]:
    nodes = list(form.nodes)
    for number, node in enumerate(nodes if form.name in composed.PATCHED else ()):
        if isinstance(node, Apply) and node.op == "where" and getattr(nodes[node.args[0]], "op", None) == "equal":
            nodes[number] = Apply(node.dtype, "cast", node.args[2:])
    return nodes


def _in_one_dtype(pullback: Pullback, place: int) -> Pullback:
    """A whole function's operands and result may each have been cast."""

    def cast(g: Value, result: Value, *operands: Value) -> Value:
        dtype = np.result_type(g.dtype, *[x.dtype for x in operands if x.dtype.kind in "fc"])
        dtype = dtype if any(x.dtype.kind == "c" for x in operands) else np.finfo(dtype).dtype
        share = pullback(*[x.astype(dtype) for x in (g, result, *operands)])
        return share.astype(adjoint_dtype(operands[place].dtype))

    return cast


@functools.lru_cache(_CACHED)
def sources_of(form: Form) -> tuple[int, ...]:
    """The nodes that read a float from memory with which the form's value moves."""
    if form.accesses[0].dtype.kind not in "fc" or form.name == composed.STOP:
        return ()
    edges, reached = _edges(form), {root_of(form)}
    for number in reversed(range(len(form.nodes))):
        if number in reached and form.nodes[number].dtype.kind in "fc":
            reached.update(arg for arg, _, _ in edges.get(number, ()))
    reads = [number for number in sorted(reached) if isinstance(form.nodes[number], Load | Gather)]
    return tuple(number for number in reads if form.nodes[number].dtype.kind in "fc")


@functools.lru_cache(_CACHED)
def share_of(form: Form, source: int, ordinary_scalars: bool) -> Derived:
    """What one of `sources_of` gets of the adjoint, at each index. Ordinary scalars are finite and not zero."""
    edges, root, program = _edges(form), root_of(form), Derivation(_unpatched(form))
    program.is_composed = form.name not in composed.KINKED
    program.ordinary = {n for n, node in enumerate(form.nodes) if ordinary_scalars and isinstance(node, Scalar)}
    moving = {source}
    for number in range(source + 1, root + 1):
        if any(arg in moving for arg, _, _ in edges.get(number, ())) and form.nodes[number].dtype.kind in "fc":
            moving.add(number)
    dtype = form.nodes[root].dtype
    adjoints = {root: program.add(Load(adjoint_dtype(dtype), ADJOINT))}
    for number in range(root, source, -1):
        if number not in adjoints:
            continue
        result = program.value(number)
        if number == root and form.is_map and _is_costly(form.nodes[root]):
            result = program.add(Load(dtype, 0))
        for arg, pullback, args in edges[number]:
            if arg in moving:
                share = pullback(adjoints[number], result, *map(program.value, args))
                adjoints[arg] = adjoints[arg] + share if arg in adjoints else share
    return _extracted(f"gradient of {form.name}", program, adjoints[source])


def _is_costly(node: Node) -> bool:
    """Whether to read the result. That of a `maximum` follows from its arguments, which its pullback reads anyway."""
    return getattr(node, "op", None) not in ("minimum", "maximum", "fmin", "fmax")


@functools.lru_cache(_CACHED)
def value_of(form: Form) -> Derived:
    """What the form folds or scatters, at each index."""
    program = Builder(form.nodes)
    value = program.value(root_of(form))
    return _extracted(f"terms of {form.name}", program, value.astype(adjoint_dtype(value.dtype)))


@functools.lru_cache(_CACHED)
def places_of(form: Form, source: int | None) -> Derived:
    """Where in its storage a node reads, or with no node where the form scatters, at each index."""
    program = Builder(form.nodes)
    step = form.effects[0] if source is None else form.nodes[source]
    assert isinstance(step, Load | Gather | Scatter)
    place = program.add(Index(_INT64, step.operand)) + program.add(Scalar(_INT64, OFFSET))
    if not isinstance(step, Load):
        jump, valid = map(program.value, step.args[-2:])
        place = valid.where(place + jump, NOWHERE)
    return _extracted(f"places of {form.name}", program, place)


def _extracted(name: str, program: Builder, result: Value) -> Derived:
    """The nodes that the result needs, with their arguments, operands and scalars numbered afresh."""
    used = {result.number}
    for number in range(result.number, -1, -1):
        if number in used:
            used.update(program.nodes[number].args)
    numbers = {old: new for new, old in enumerate(sorted(used))}
    nodes: list[Any] = [program.nodes[old] for old in numbers]
    counters = tuple(dict.fromkeys(node.operand for node in nodes if isinstance(node, Index)))
    arrays = tuple(dict.fromkeys(n.operand for n in nodes if hasattr(n, "operand") and not isinstance(n, Index)))
    scalars = tuple(dict.fromkeys(node.number for node in nodes if isinstance(node, Scalar)))

    def renumbered(node: Any) -> Node:
        changes: dict[str, Any] = {"args": tuple([numbers[arg] for arg in node.args])} if node.args else {}
        if isinstance(node, Index):
            changes["operand"] = 1 + len(arrays) + counters.index(node.operand)
        elif isinstance(node, Scalar):
            changes["number"] = scalars.index(node.number)
        elif hasattr(node, "operand"):
            changes["operand"] = 1 + arrays.index(node.operand)
        return dataclasses.replace(node, **changes)

    return Derived(name, tuple(map(renumbered, nodes)), arrays, counters, scalars)
