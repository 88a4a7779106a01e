"""Rewrite kernels and procedures so that they apply only the scalar ops that a device has."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Collection, Iterator, Sequence

import numpy as np

from garray.backend._compose import complexes, integers, reals  # noqa: F401  (they add the rules)
from garray.backend._compose.terms import INT64, RULES, DType, Formula, Rule, through, traced
from garray.backend._kernel import Apply, Constant, Kernel, Node
from garray.backend._procedure import Procedure, Statement
from garray.backend._scalar_ops import SCALAR_OPS
from garray_cc import CompilationError

_NEVER_ASKED = ("cast", "where", "real", "imag", "complex")
_OF_THEIR_OWN_PRECISION = ("nextafter", "floor_divide", "remainder")


class _MissingOpError(CompilationError):
    """No formula gives an op from those that the device has."""


class Composer:
    def __init__(self, has_op: Callable[[str, DType], bool], dtypes: Collection[DType]) -> None:
        self._has_op, self._dtypes = has_op, dtypes
        self._formulas: dict[tuple[str, DType], Formula] = {}

    def kernel(self, kernel: Kernel) -> Kernel:
        nodes, places = self._expanded(kernel.nodes, frozenset())
        if nodes == kernel.nodes:
            return kernel
        effects = (dataclasses.replace(e, args=tuple(places[arg] for arg in e.args)) for e in kernel.effects)
        return Kernel(kernel.operands, nodes, tuple(effects))

    def procedure(self, procedure: Procedure) -> Procedure:
        variables = list(procedure.variables)
        body = tuple(self._statements(procedure.body, variables))
        return dataclasses.replace(procedure, variables=tuple(variables), body=body)

    def formula(self, op: str, dtype: DType, needed_by: frozenset[tuple[str, DType]] = frozenset()) -> Formula | None:
        """An op in terms of those that the device has, or None if it is one of them."""
        key = op, dtype
        if op in _NEVER_ASKED or self._has_op(op, dtype):
            return None
        if key in self._formulas:
            return self._formulas[key]
        for rule in _rules_for(op, dtype) if key not in needed_by else ():
            nodes, result = traced(rule, SCALAR_OPS[op].arity, dtype)
            if all(node.dtype in self._dtypes for node in nodes):
                try:
                    nodes, places = self._expanded(nodes, needed_by | {key})
                except _MissingOpError:
                    continue
                return self._formulas.setdefault(key, Formula(nodes, places[result]))
        raise _MissingOpError(
            f"The device declines {op} for {dtype}, which cannot be composed from the ops that it has."
        )

    def _expanded(
        self, nodes: Sequence[Node], needed_by: frozenset[tuple[str, DType]]
    ) -> tuple[tuple[Node, ...], list[int]]:
        """The nodes with each declined one spelt out, and where each of the old values now is."""
        expanded: list[Node] = []

        def add(node: Node, places: Sequence[int]) -> int:
            args = tuple(places[arg] for arg in node.args)
            expanded.append(node if args == node.args else dataclasses.replace(node, args=args))  # type: ignore[arg-type]
            return len(expanded) - 1

        places: list[int] = []
        for node in nodes:
            if isinstance(node, Apply) and (formula := self.formula(node.op, nodes[node.args[-1]].dtype, needed_by)):
                inner = [places[arg] for arg in node.args]
                for step in formula.nodes[len(inner) :]:
                    inner.append(add(step, inner))
                places.append(inner[formula.result])
            else:
                places.append(add(node, places))
        return tuple(expanded), places

    def _statements(self, statements: Sequence[Statement], variables: list[DType]) -> Iterator[Statement]:
        for statement in statements:
            formula = self.formula(statement.op, variables[statement.args[-1]]) if statement.op in SCALAR_OPS else None
            if formula is None:
                body, otherwise = (tuple(self._statements(s, variables)) for s in (statement.body, statement.otherwise))
                yield dataclasses.replace(statement, body=body, otherwise=otherwise)
                continue
            places = list(statement.args)
            for step in formula.nodes[len(places) :]:
                places.append(len(variables))
                variables.append(step.dtype)
                if isinstance(step, Constant):
                    yield Statement("constant", places[-1], value=step.value, line=statement.line)
                elif isinstance(step, Apply):
                    yield Statement(step.op, places[-1], tuple(places[arg] for arg in step.args), line=statement.line)
            yield Statement("copy", statement.target, (places[formula.result],), line=statement.line)


def _rules_for(op: str, dtype: DType) -> list[Rule]:
    """A wider dtype comes first where it makes the result more accurate, or the formula short."""
    own, facts = RULES.get((op, dtype.kind), []), SCALAR_OPS[op]
    if dtype.kind in "iu" and dtype.itemsize < 8:
        return [through(op, INT64), *own]
    if dtype in (np.float32, np.complex64) and op not in _OF_THEIR_OWN_PRECISION:
        wider = through(op, np.result_type(dtype, np.float64))
        return [wider, *own] if (facts.complex_ulp if dtype.kind == "c" else facts.ulp) else [*own, wider]
    return own
