"""Index-set splitting: cut a CPU's lanes into pieces, in each of which a gather is a contiguous load.

`roll` jumps by `index < shift ? span : 0`. Lane by lane that is a scalar loop. But the comparison, an *edge*, changes
only once along a row, so on either side of that place the jump is one number, and the loop is vectorised.
"""

from __future__ import annotations

from garray.backend import Apply, Gather, Index, Kernel
from garray_codegen._analysis import Strides, ancestors, varying


def edges_of(kernel: Kernel, strides: Strides, axis: int) -> list[int]:
    """The nodes `index < bound` that lead to a gather, where the index counts along the axis and the bound does not."""
    laned = varying(kernel, strides, [axis], folds_vary=False)

    def is_edge(number: int) -> bool:
        node = kernel.nodes[number]
        if not isinstance(node, Apply) or node.op != "less" or node.args[1] in laned:
            return False
        index = kernel.nodes[node.args[0]]
        return isinstance(index, Index) and strides[index.operand][axis] == 1

    places = [arg for node in kernel.nodes if isinstance(node, Gather) for arg in node.args]
    return [*filter(is_edge, ancestors(kernel, places))]
