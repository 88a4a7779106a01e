"""Python's syntax and its order of evaluation, said once for hot loops and for `@kernel`.

A subclass says what values are, and writes the code for each operation on them. Operators go by their names in the
module `operator`. A condition is a value that `truth` has given.
"""

from __future__ import annotations

import ast
import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from typing import Any, Generic, NoReturn, TypeVar

from garray_run._syntax import OPERATORS

V = TypeVar("V")


class Walker(ABC, Generic[V]):
    # What a subclass provides

    @abstractmethod
    def refuse(self, node: ast.AST) -> NoReturn:
        """The node is not in the subset."""

    @abstractmethod
    def constant(self, value: Any) -> V: ...

    @abstractmethod
    def read(self, name: str) -> V: ...

    @abstractmethod
    def bind(self, name: str, value: V) -> None: ...

    @abstractmethod
    def operate(self, name: str, *operands: V) -> V: ...

    @abstractmethod
    def truth(self, value: V) -> V: ...

    @abstractmethod
    def choose(self, key: Hashable, condition: V, then: Callable[[], V], otherwise: Callable[[], V]) -> V:
        """`key` is the same each time that this choice is met."""

    @abstractmethod
    def pack(self, kind: type, items: Sequence[V]) -> V:
        """A tuple, a list or a slice."""

    @abstractmethod
    def unpack(self, value: V, count: int | None) -> Sequence[V]:
        """Its items, of which there must be `count` if that is given."""

    @abstractmethod
    def held(self, value: V) -> V:
        """The value as it is now, whatever is assigned before it is used, and however often it is used."""

    @abstractmethod
    def item(self, container: V, key: V) -> V: ...

    @abstractmethod
    def set_item(self, container: V, key: V, value: V) -> None: ...

    @abstractmethod
    def attribute(self, owner: V, name: str) -> V: ...

    @abstractmethod
    def set_attribute(self, owner: V, name: str, value: V) -> None: ...

    @abstractmethod
    def call(self, node: ast.Call, function: V, args: Sequence[V], keywords: Mapping[str, V]) -> V: ...

    @abstractmethod
    def branch(self, condition: V, node: ast.If) -> None: ...

    @abstractmethod
    def loop(self, node: ast.For | ast.While) -> None: ...

    @abstractmethod
    def leave(self, node: ast.Break | ast.Continue | ast.Return, value: V | None) -> None: ...

    def update(self, name: str, old: V, operand: V, put: Callable[[V], None], container: V | None) -> None:
        """`x += operand`, where `put` assigns to `x`, which may be an item of `container`."""
        put(self.operate(name, old, operand))

    # Statements

    def statement(self, node: ast.stmt) -> None:
        match node:
            case ast.Pass() | ast.Expr(value=ast.Constant()):
                pass
            case ast.Expr(value=value):
                self.value(value)
            case ast.Assign(targets=targets, value=value):
                self._assign(targets, value)
            case ast.AugAssign():
                self._update(node)
            case ast.If(test=test):
                self.branch(self.test(test), node)
            case ast.For() | ast.While():
                self.loop(node)
            case ast.Break() | ast.Continue() | ast.Return(value=None):
                self.leave(node, None)
            case ast.Return(value=ast.expr() as value):
                self.leave(node, self.value(value))
            case _:
                self.refuse(node)

    def _assign(self, targets: Sequence[ast.expr], node: ast.expr) -> None:
        first = targets[0]
        if targets[1:]:
            value = self.held(self.value(node))
            for target in targets:
                self.assign(target, value)
        elif isinstance(first, ast.Tuple) and isinstance(node, ast.Tuple) and len(first.elts) == len(node.elts):
            values = [*map(self.value, node.elts)]  # as in `a, b = b, a`, which needs no tuple
            self._assign_all([pair for part in zip(first.elts, values) for pair in self._paired(*part)])
        else:
            self.assign(first, self.value(node))

    def assign(self, target: ast.expr, value: V) -> None:
        match target:
            case ast.Name(id=name):
                self.bind(name, value)
            case ast.Subscript():
                self.set_item(self.value(target.value), self.value(target.slice), value)
            case ast.Attribute():
                self.set_attribute(self.value(target.value), target.attr, value)
            case ast.Tuple() | ast.List():
                self._assign_all([*self._paired(target, value)])
            case _:
                self.refuse(target)

    def _paired(self, target: ast.expr, value: V) -> Iterator[tuple[ast.expr, V]]:
        if isinstance(target, ast.Starred):
            self.refuse(target)
        if isinstance(target, ast.Tuple | ast.List):
            for part in zip(target.elts, self.unpack(value, len(target.elts))):
                yield from self._paired(*part)
        else:
            yield target, self.held(value)

    def _assign_all(self, pairs: Sequence[tuple[ast.expr, V]]) -> None:
        for target, value in pairs:
            self.assign(target, value)

    def _update(self, node: ast.AugAssign) -> None:
        target, container = node.target, None
        put: Callable[[V], None]
        if isinstance(target, ast.Name):
            old, put = self.read(target.id), functools.partial(self.bind, target.id)
        elif isinstance(target, ast.Attribute):
            owner = self.value(target.value)
            old, put = self.attribute(owner, target.attr), functools.partial(self.set_attribute, owner, target.attr)
        else:
            container, key = self.value(target.value), self.value(target.slice)
            old, put = self.item(container, key), functools.partial(self.set_item, container, key)
        self.update(OPERATORS[type(node.op)], old, self.value(node.value), put, container)

    # Expressions

    def value(self, node: ast.expr) -> V:
        match node:
            case ast.Constant(value=value):
                return self.constant(value)
            case ast.Name(id=name):
                return self.read(name)
            case ast.BinOp(left=left, op=op, right=right):
                return self.operate(OPERATORS[type(op)], self.value(left), self.value(right))
            case ast.UnaryOp(op=ast.Not(), operand=operand):
                return self.operate("not", self.test(operand))
            case ast.UnaryOp(op=op, operand=operand):
                return self.operate(OPERATORS[type(op)], self.value(operand))
            case ast.BoolOp(op=op, values=values):
                return self._either(node, type(op) is ast.And, self.value, values)
            case ast.Compare():
                return self._comparison(node, lambda result: result)
            case ast.IfExp(test=test, body=body, orelse=orelse):
                return self.choose(node, self.test(test), lambda: self.value(body), lambda: self.value(orelse))
            case ast.Tuple(elts=items) | ast.List(elts=items):
                return self.pack(tuple if isinstance(node, ast.Tuple) else list, self._spread(items))
            case ast.Slice():
                bounds = node.lower, node.upper, node.step
                return self.pack(slice, [self.value(bound) if bound else self.constant(None) for bound in bounds])
            case ast.Subscript(value=container, slice=key):
                return self.item(self.value(container), self.value(key))
            case ast.Attribute(value=owner, attr=name):
                return self.attribute(self.value(owner), name)
            case ast.Call(func=function, args=args, keywords=keywords) if all(k.arg for k in keywords):
                callee, given = self.value(function), self._spread(args)
                return self.call(node, callee, given, {str(k.arg): self.value(k.value) for k in keywords})
        return self.refuse(node)

    def test(self, node: ast.expr) -> V:
        """The truth of an expression. The operands of `and` and `or` then need no common type."""
        if isinstance(node, ast.BoolOp):
            return self._either(node, type(node.op) is ast.And, self.test, node.values)
        return self._comparison(node, self.truth) if isinstance(node, ast.Compare) else self.truth(self.value(node))

    def _spread(self, nodes: Sequence[ast.expr]) -> list[V]:
        values: list[V] = []
        for node in nodes:
            values += self.unpack(self.value(node.value), None) if isinstance(node, ast.Starred) else [self.value(node)]
        return values

    def _either(self, node: ast.expr, both: bool, evaluate: Callable[[Any], V], parts: Sequence[Any]) -> V:
        """`and` or `or`, which evaluates no more parts than it must."""
        first = evaluate(parts[0])
        if not parts[1:]:
            return first
        ways = [lambda: self._either(node, both, evaluate, parts[1:]), lambda: first]
        return self.choose((node, len(parts)), self.truth(first), *(ways if both else ways[::-1]))

    def _comparison(self, node: ast.Compare, finish: Callable[[V], V]) -> V:
        operands = [self.value(node.left)]

        def link(place: int) -> V:
            operands.append(self.value(node.comparators[place]))
            op, (left, right) = type(node.ops[place]), operands[-2:]
            if op in OPERATORS:
                return finish(self.operate(OPERATORS[op], left, right))
            found = (
                self.operate("is", left, right) if op in (ast.Is, ast.IsNot) else self.operate("contains", right, left)
            )
            return self.operate("not", found) if op in (ast.IsNot, ast.NotIn) else found

        return self._either(node, True, link, range(len(node.ops)))


def bound(
    parameters: ast.arguments, args: Sequence[V], keywords: Mapping[str, V], default: Callable[[int], V]
) -> dict[str, V] | None:
    """The value of each parameter, or None if the call does not fit them, or if they are not all plain ones.

    `default` gives the default that is so far from the end, counting from -1.
    """
    names = [parameter.arg for parameter in (*parameters.posonlyargs, *parameters.args)]
    by_name = names[max(len(args), len(parameters.posonlyargs)) :]
    if parameters.vararg or parameters.kwarg or parameters.kwonlyargs:
        return None
    if len(args) > len(names) or not set(keywords).issubset(by_name):
        return None
    given = {**dict(zip(names, args)), **keywords}
    if any(name not in given for name in names[: len(names) - len(parameters.defaults)]):
        return None
    return {name: given[name] if name in given else default(place - len(names)) for place, name in enumerate(names)}
