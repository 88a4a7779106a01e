"""What varies along which axes of a kernel, and when each value can be had."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence

from garray.backend import SCALAR_OPS, Apply, Effect, Fold, Gather, Index, Kernel, Load, Node, Scatter, Search

Strides = Sequence[Sequence[int]]


def operand_of(node: Node) -> int | None:
    return node.operand if isinstance(node, Load | Index | Gather | Search) else None


def is_float_product(node: Node) -> bool:
    return isinstance(node, Fold) and node.op == "prod" and node.dtype.kind in "fc"


def updates_in_place(kernel: Kernel) -> bool:
    """Whether it reads a buffer that it writes, so that a launch which stopped half way could not be made again."""
    read = {kernel.operands[operand].buffer for operand in map(operand_of, kernel.nodes) if operand is not None}
    return any(
        kernel.operands[effect.operand].buffer in read or (isinstance(effect, Scatter) and effect.op != "write")
        for effect in kernel.effects
    )


def varying(
    kernel: Kernel, strides: Strides, axes: Sequence[int], folds_vary: bool, fixed: Collection[int] = ()
) -> frozenset[int]:
    """The nodes whose values can differ along any of these axes, given that those which are `fixed` do not."""
    found: set[int] = set()
    for number, node in enumerate(kernel.nodes):
        operand = operand_of(node)
        moves = operand is not None and any(strides[operand][axis] for axis in axes)
        varies = folds_vary if isinstance(node, Fold) else moves or not found.isdisjoint(node.args)
        if varies and number not in fixed:
            found.add(number)
    return frozenset(found)


def phases(kernel: Kernel) -> list[int]:
    """For each node, how many passes along the row must finish before it is known."""
    found: list[int] = []
    for node in kernel.nodes:
        found.append(max((found[arg] for arg in node.args), default=0) + isinstance(node, Fold))
    return found


def is_along_row(effect: Effect, strides: Strides, kept: int, inner: Collection[int]) -> bool:
    """Whether an effect happens at every element of a row, not once for the row."""
    return any(strides[effect.operand][kept:]) or any(arg in inner for arg in effect.args)


def passes(kernel: Kernel, strides: Strides, kept: int) -> int:
    """How many times a reduction goes along its row. More than once is a row program."""
    inner = varying(kernel, strides, range(kept, len(strides[0])), folds_vary=False)
    phase = phases(kernel)
    late = [phase[arg] + 1 for e in kernel.effects if is_along_row(e, strides, kept, inner) for arg in e.args]
    return max([*phase, *late])


def ancestors(kernel: Kernel, roots: Iterable[int], known: Collection[int] = ()) -> list[int]:
    """The roots and all that they are computed from, in order, stopping at what is known."""
    found = set(roots)
    for number in reversed(range(len(kernel.nodes))):
        if number in found and number not in known:
            found.update(kernel.nodes[number].args)
    return sorted(found.difference(known))


def cost(kernel: Kernel, only: Iterable[int] | None = None) -> int:
    """A rough count of instructions for one element, in all the nodes or only in some."""
    return sum(
        SCALAR_OPS[node.op].cost * (4 if node.dtype.kind == "c" else 2 if node.dtype.itemsize == 8 else 1)
        if isinstance(node, Apply)
        else 100 * isinstance(node, Search)
        for node in (kernel.nodes if only is None else (kernel.nodes[number] for number in only))
    )
