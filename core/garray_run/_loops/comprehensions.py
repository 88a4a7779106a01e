"""Comprehensions, and the builtins that run over a sequence or a generator expression. These have no effects."""

from __future__ import annotations

import ast
import sys
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from garray_run._heat import Postponement
from garray_run._loops import boxed, library, objects, sequences
from garray_run._loops.code import AnyValue
from garray_run._loops.knowledge import Slot
from garray_run._loops.values import (
    ARRAY,
    BOOL,
    MISSING,
    NUMBER,
    OBJECT,
    RECORD,
    UNBOUND,
    Unsupported,
    Value,
    literal,
)
from garray_run._loops.variables import Variables
from garray_run._loops.walker import Walker
from garray_run._syntax import stored_names

Body = Callable[[AnyValue], None]
_TURNS, _MOST_COPIES = 8, 64
_COMPENSATES = sys.version_info >= (3, 12)
"""Whether `sum` of Python's floats makes up for its roundings."""


class Consumer:
    """Of one comprehension, or of one call of a builtin."""

    def __init__(self, walker: Walker[AnyValue], variables: Variables, node: Any) -> None:
        self._walker, self._variables, self._code, self._node = walker, variables, variables.code, node
        self._key = variables.frame.key, node
        self._copies = 1
        """Of the code in hand, that unrolling makes."""

    @staticmethod
    def takes(function: Any, x: Value) -> bool:
        """Whether a builtin is to run over a sequence in C."""
        return function in (sum, min, max, any, all) and (
            x.is_a(ARRAY) or x.is_a(OBJECT, list) or (function is sum and x.is_a(RECORD, tuple, list))
        )

    @staticmethod
    def searches(items: AnyValue, x: AnyValue) -> bool:
        """Whether `x in items` is to be a loop in C."""
        if not (isinstance(items, Value) and isinstance(x, Value) and x.is_a(NUMBER)):
            return False
        return items.is_a(OBJECT, list) or (
            items.is_a(RECORD, tuple, list) and all(of.kind == NUMBER for of in items.type.parts)
        )

    def search(self, items: Any, x: AnyValue) -> AnyValue:
        def run(body: Body) -> None:
            self._each(self._key, items, lambda item: body(self._walker.operate("eq", item, x)))

        with self._pure():
            return self._consumed(any, run)

    def over(self, function: Any, sequence: Value) -> AnyValue:
        with self._pure():
            return self._consumed(function, lambda body: self._each(self._key, sequence, body))

    def comprehension(self, function: Any, node: ast.ListComp | ast.GeneratorExp) -> AnyValue:
        first, frame = self._walker.value(node.generators[0].iter), self._variables.frame
        if any(clause.is_async for clause in node.generators):
            self._walker.refuse(node)
        names = stored_names([clause.target for clause in node.generators])
        outer, own = frame.inner, {name: self._slot(name) for name in names}
        frame.inner = outer | own
        try:
            with self._pure():
                return self._code.cases(lambda x: self._generated(function, node, x), first)
        finally:
            frame.inner = outer
            for slot in own.values():
                self._code.environment.pop(slot, None)

    @contextmanager
    def _pure(self) -> Iterator[None]:
        code = self._code
        outer, code.inlined = code.inlined, code.inlined or ast.GeneratorExp(self._node, [])
        try:
            yield
        finally:
            code.inlined = outer

    def _slot(self, name: str) -> Slot:
        return self._code.known.slot((self._key, name), False)

    def _generated(self, function: Any, node: ast.ListComp | ast.GeneratorExp, first: Value) -> AnyValue:
        code, walker = self._code, self._walker

        def clauses(rest: Sequence[ast.comprehension], sequence: AnyValue, body: Body) -> None:
            def turn(item: AnyValue) -> None:
                walker.assign(rest[0].target, item)
                with code.until() as skipped:
                    for test in rest[0].ifs:
                        code.jump_if(f"!{walker.test(test).word}", skipped)  # type: ignore[union-attr]
                    clauses(rest[1:], walker.value(rest[1].iter), body) if rest[1:] else body(walker.value(node.elt))

            code.cases(lambda x: self._each((self._key, len(rest)), x, turn), sequence)

        is_fixed = not (node.generators[1:] or node.generators[0].ifs)
        if function in (tuple, list) and is_fixed and sequences.unrolled(code, sequences.sequence_of(code, first)):
            items: list[AnyValue] = []
            clauses(node.generators, first, lambda item: items.append(self._variables.held(item)))
            return walker.pack(function, items)
        return self._consumed(function, lambda body: clauses(node.generators, first, body))

    def _each(self, key: Hashable, iterable: Value, body: Body) -> None:
        code = self._code
        sequence = code.copied(sequences.sequence_of(code, iterable))
        items = sequences.unrolled(code, sequence)
        if items is not None and (not items or self._copies * len(items) <= _MOST_COPIES):
            self._copies *= (count := max(1, len(items)))
            for item in items:
                if len(code.lines) > code.known.most_lines:
                    raise Postponement
                body(item)
            self._copies //= count
            return
        position = code.variable("i64", "0")
        with code.until() as done:

            def turn() -> None:
                code.jump_if(f"{position} >= {sequences.length_of(sequence)}", done)
                body(sequences.item_at(code, key, sequence, code.variable("i64", f"{position}++")))

            code.repeat(key, turn, _TURNS)

    def _consumed(self, function: Any, run: Callable[[Body], None]) -> AnyValue:
        if function is list or (function is sum and (self._key, "compensated") in self._code.known.flags):
            items = self._listed(function, run)
            return (
                items
                if function is list
                else boxed.call(self._code, sum, [items], results=[0, *items.sample], opaque=[0])
            )
        if function is tuple:
            raise Unsupported("a tuple whose length is not known")
        code, total = self._code, self._slot(".total")
        code.store(
            total,
            literal(0) if function is sum else Value(UNBOUND) if function in (min, max) else literal(function is all),
        )
        with code.until() as decided:

            def step(item: AnyValue) -> None:
                if function in (any, all):
                    truth: Any = self._walker.truth(item)
                    code.store(total, Value(BOOL, truth.word))
                    code.jump_if(f"{'!' * (function is all)}{truth.word}", decided)
                else:
                    code.store(total, code.cases(lambda *pair: self._combined(function, *pair), code.load(total), item))

            run(step)
        result = self._variables.usable(total, ".total")
        del code.environment[total]
        return code.copied(result)

    def _combined(self, function: Any, total: Value, item: Value) -> AnyValue:
        if function is not sum:
            return item if total.type == UNBOUND else library.better(self._code, function, total, item)
        if _COMPENSATES and item.type.is_python and item.type.letter in "fc":
            self._code.known.flag((self._key, "compensated"))
        return self._walker.operate("add", total, item)

    def _listed(self, function: Any, run: Callable[[Body], None]) -> Value:
        code = self._code
        items = objects.new_list(code, [])

        def add(item: Value) -> None:
            if function is sum and not item.is_a(NUMBER):
                raise Unsupported(f"a sum of floats and {item.type}")
            objects.add_item(code, items, item)
            items.sample += [x for x in [objects.sample_of(item)] if x is not MISSING]

        run(lambda item: code.cases(add, item))
        return items
