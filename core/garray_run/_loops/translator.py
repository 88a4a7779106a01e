"""One pass over a loop or a function, which writes its C for the types that are known so far."""

from __future__ import annotations

import ast
import functools
from collections.abc import Callable, Hashable, Mapping, Sequence
from types import MethodType, ModuleType
from typing import Any, NoReturn

from garray_run._callees import CONSUMERS
from garray_run._heat import Postponement, Refusal
from garray_run._loops import boxed, fallback, lowering, operations, sequences
from garray_run._loops.code import AnyValue, Code, NeedsStatement
from garray_run._loops.comprehensions import Consumer
from garray_run._loops.frames import Chain, Frame, Point, Rest, Turns
from garray_run._loops.inlining import Inliner
from garray_run._loops.library import Library
from garray_run._loops.looping import Looping
from garray_run._loops.lowering import BREAK, CONTINUE, EMBEDDED, RESULT, RETURN, Exhausted, state_of
from garray_run._loops.values import (
    ANONYMOUS,
    ANY,
    ARRAY,
    FUNCTION,
    KNOWN,
    MISSING,
    RECORD,
    Record,
    Unsupported,
    Value,
    literal,
)
from garray_run._loops.variables import Variables
from garray_run._loops.walker import Walker
from garray_run._syntax import escapes_of

FINISHED, BROKE, RETURNED = 0, -1, -2
"""What the C function returns, unless it is the number of a point, from 1."""
_CONSTRUCTS = {
    ast.JoinedStr: "an f-string", ast.Lambda: "a lambda", ast.Dict: "a new dict", ast.Set: "a set", ast.Try: "`try`",
    ast.With: "`with`", ast.FunctionDef: "`def`", ast.Import: "`import`", ast.ImportFrom: "`import`",
    ast.Match: "`match`",
    ast.NamedExpr: "`:=`", ast.Delete: "`del`", ast.Starred: "a starred target", ast.Call: "a call with `**`",
    ast.GeneratorExp: "a generator expression", ast.DictComp: "a new dict", ast.SetComp: "a set",
}  # fmt: skip


class Translator(Walker[AnyValue]):
    def __init__(self, code: Code, frame: Frame) -> None:
        self.code, self.known, self.lessons = code, code.known, code.known.lessons
        self.variables = Variables(code, frame)
        self.inliner = Inliner(self.variables, self.block, self.mark)
        self.points: list[Point] = []
        self._is_certain = True

    @property
    def frame(self) -> Frame:
        return self.variables.frame

    def refuse(self, node: ast.AST) -> NoReturn:
        raise Unsupported(_CONSTRUCTS.get(type(node), f"`{type(node).__name__}`"))

    # Statements

    def mark(self, statement: ast.stmt | None, place: ast.AST, chain: Chain) -> None:
        """From here on, failing hands back to this point."""
        point = self.inliner.point = Point(self.frame, chain, statement, place, [])
        number = 0

        def leave() -> str:
            nonlocal number
            self.points += [point] * (not number)
            number = number or len(self.points)
            return f"return {number};"

        self.code.exit, self.code.has_acted, self.code.node = leave, False, place

    def block(self, statements: Sequence[ast.stmt]) -> None:
        frame, then = self.frame, self.frame.chain
        try:
            for place, node in enumerate(statements, 1):
                frame.chain = Rest(statements[place:], then)
                self.statement(node)
        finally:
            frame.chain = then

    def statement(self, node: ast.stmt) -> None:
        code, lowered = self.code, self.lessons.lowered
        if len(code.lines) > self.known.most_lines:
            raise Postponement
        if node not in lowered and (simpler := lowering.simplified(node, self.variables.is_plain)):
            lowered[node] = simpler
        if node in lowered:
            return self.block(lowered[node])
        if code.inlined:
            return self._within_expression(node)
        before = len(code.lines), dict(code.environment), code.gain, len(code.tables["statements"])
        try:
            return self._compiled(node)
        except (NeedsStatement, Unsupported) as error:
            lines, code.environment, code.gain, statements = before
            del code.lines[lines:], code.tables["statements"][statements:]
            why = self._lower(node, error)
        return self._in_python(node, why) if why else self.statement(node)

    def _within_expression(self, node: ast.stmt) -> None:
        """A statement of a callee that has no frame. It needs one if Python has to run this."""
        try:
            self._written(node)
        except Unsupported as error:
            raise NeedsStatement(self.code.inlined, *error.args) from None

    def _compiled(self, node: ast.stmt) -> None:
        code = self.code
        if node in self.lessons.in_python:
            raise Unsupported("values that compiled code kept handing back")
        if (name := lowering.extended_name(node)) in self.frame.variables and any(
            of.of is str or type(of.of) is str for of in code.types_of(self.frame.variables[name])
        ):  # Python does that in place, but only while nothing else holds the string
            raise Refusal(f"line {node.lineno} adds to a string")
        self.mark(node, node, self.frame.chain)
        code.may_act, code.target, count = None, node, len(code.fresh_arrays)
        match node:
            case ast.Expr(value=value):
                code.may_act = value
            case ast.Assign(targets=[ast.Name(id=name)], value=value) if self.variables.is_plain(node.targets[0]):
                code.may_act, code.target = value, self.variables.key_of(name)
        self._written(node)
        if len(code.fresh_arrays) > count and not isinstance(node, ast.If | ast.For | ast.While):
            code.sweep()

    def _written(self, node: ast.stmt) -> None:
        if isinstance(node, ast.Raise | ast.Assert):  # an `assert` that is left after lowering has failed
            self.code.fail()
        super().statement(node)

    def _lower(self, node: ast.stmt, error: Exception) -> str | None:
        """Learn another way to compile a statement, or else say why Python is to run it."""
        lessons, why = self.lessons, str(error)
        if isinstance(error, NeedsStatement):
            call, why = error.args[0], (*error.args, "an effect inside a comprehension")[1]
            try:
                if call is self.code.may_act and call not in lessons.framed:
                    lessons.framed.add(error.args[0])
                    return None
                if type(call) is ast.Call and call is not self.code.may_act:
                    lessons.lowered[node] = lowering.hoisted(node, call)
                    return None
            except Unsupported as refusal:
                why = str(refusal)
        if apart := lowering.header_apart(node):
            lessons.lowered[node] = apart
            lessons.in_python.update(apart[:1] * (node in lessons.in_python))
            return None
        return why

    def _in_python(self, node: ast.stmt, why: str) -> None:
        code, frame = self.code, self.frame
        self.mark(None, node, frame.chain)
        fallback.run_in_python(self.variables, node, why, self._is_certain)
        for kind, outcome, label in ((ast.Continue, CONTINUE, 0), (ast.Break, BREAK, 1)):
            if kind in escapes_of(node):
                code.jump_if(f"m->outcome == {outcome.number}", frame.loops[-1][label])
        if ast.Return in escapes_of(node):
            result = self.variables.local(RESULT)
            code.choose(f"m->outcome == {RETURN}", lambda: self._return(code.load(result)), lambda: None)

    def branch(self, condition: Any, node: ast.If) -> None:
        if condition.literal is not MISSING:
            return self.block(node.body if condition.literal else node.orelse)
        code, was_certain, weight = self.code, self._is_certain, self.code.weight
        self._is_certain, code.weight = False, weight / 2
        try:
            return code.choose(condition.word, lambda: self.block(node.body), lambda: self.block(node.orelse))
        finally:
            self._is_certain, code.weight = was_certain, weight

    def loop(self, node: ast.For | ast.While) -> None:
        code, frame = self.code, self.frame
        if code.inlined:
            raise NeedsStatement(code.inlined, "a loop in a function that a comprehension calls")
        if isinstance(node, ast.For):
            sequence = code.cases(functools.partial(sequences.sequence_of, code), self.value(node.iter))
            code.store(self.variables.local(state_of(node)[0]), sequence)
        with code.until() as broken:
            Looping(self, node, Turns(node, frame.chain), broken).write()
            self.block(node.orelse)

    def leave(self, node: ast.Break | ast.Continue | ast.Return, value: AnyValue | None) -> None:
        if isinstance(node, ast.Return):
            self._return(value or literal(None))
        self.code.jump(self.frame.loops[-1][isinstance(node, ast.Break)])

    def _return(self, value: AnyValue) -> NoReturn:
        self.variables.store(self.frame.result, value)
        self.code.jump(self.frame.end)

    def update(
        self, name: str, old: AnyValue, operand: AnyValue, put: Callable[[AnyValue], None], container: Any
    ) -> None:
        code = self.code
        is_variable = put.func == self.bind  # type: ignore[attr-defined]

        def updated(old: Value, operand: Value, container: Value) -> None:
            if not operations.changes_in_place(name, old, operand, container):
                return put(operations.operate(code, name, old, operand))
            is_copy = container.is_a(ARRAY) and old.word != ANONYMOUS
            if not (is_variable or container.is_a(ARRAY)):  # putting back the same object can be done twice
                put(old)
                code.has_acted = False
            operations.in_place(code, name, old, operand)
            code.has_acted = not is_copy
            return put(old) if is_copy else None

        code.cases(updated, old, operand, container or literal(None))

    # Expressions

    def value(self, node: ast.expr) -> AnyValue:
        code = self.code
        outer, code.node = code.node, node
        try:
            match node:
                case ast.ListComp():
                    return Consumer(self, self.variables, node).comprehension(list, node)
                case ast.Call(func=ast.Name(id=name), args=[ast.GeneratorExp() as items], keywords=[]) if (
                    name in CONSUMERS
                ):
                    function = getattr(self.read(name), "literal", None)
                    if any(function is one for one in (sum, min, max, any, all, tuple, list)):
                        return Consumer(self, self.variables, node).comprehension(function, items)
                case ast.Name(id=name) if name.startswith(".") and code.types_of(self.variables.local(name)) == (ANY,):
                    return code.load(self.variables.local(name))
            return super().value(node)
        finally:
            code.node = outer

    def constant(self, value: Any) -> AnyValue:
        return literal(EMBEDDED.get(value, value) if type(value) is str else value)

    def read(self, name: str) -> AnyValue:
        return self.variables.read(name)

    def bind(self, name: str, value: AnyValue) -> None:
        self.variables.bind(name, value)

    def held(self, value: AnyValue) -> AnyValue:
        return self.variables.held(value)

    def operate(self, name: str, *operands: AnyValue) -> AnyValue:
        if name == "contains" and Consumer.searches(*operands):
            return Consumer(self, self.variables, self.code.node).search(*operands)
        return self.code.cases(functools.partial(operations.operate, self.code, name), *operands)

    def truth(self, value: AnyValue) -> AnyValue:
        return self.code.cases(functools.partial(operations.truth, self.code), value)

    def choose(
        self, key: Hashable, condition: Any, then: Callable[[], AnyValue], otherwise: Callable[[], AnyValue]
    ) -> AnyValue:
        if condition.literal is not MISSING:
            return then() if condition.literal else otherwise()
        return self.code.choose(condition.word, then, otherwise)

    def pack(self, kind: type, items: Sequence[AnyValue]) -> AnyValue:
        return self.code.cases(lambda *parts: Record(kind, [part.computed(self.code) for part in parts]), *items)

    def unpack(self, value: AnyValue, count: int | None) -> Sequence[AnyValue]:
        code = self.code
        if isinstance(value, Value):
            return operations.unpack(code, value, count)
        if count is None:
            raise Unsupported("`*` of a value that has several types")
        return [code.cases(lambda x, at=at: operations.unpack(code, x, count)[at], value) for at in range(count)]

    def item(self, container: AnyValue, key: AnyValue) -> AnyValue:
        return self.code.cases(functools.partial(operations.item, self.code), container, key)

    def set_item(self, container: AnyValue, key: AnyValue, value: AnyValue) -> None:
        self.code.cases(functools.partial(operations.set_item, self.code), container, key, value)

    def attribute(self, owner: AnyValue, name: str) -> AnyValue:
        def of_one(x: Value) -> AnyValue:
            if x.is_a(KNOWN) and type(x.literal) is ModuleType and name in vars(x.literal):
                return self.variables.usable(self.variables.in_module(vars(x.literal), name), name)
            return operations.attribute(self.code, x, name)

        return self.code.cases(of_one, owner)

    def set_attribute(self, owner: AnyValue, name: str, value: AnyValue) -> None:
        self.code.cases(lambda x, given: operations.set_attribute(self.code, x, name, given), owner, value)

    def call(
        self, node: ast.Call, function: AnyValue, args: Sequence[AnyValue], keywords: Mapping[str, AnyValue]
    ) -> AnyValue:
        code = self.code

        def builtin(callee: Value, *given: Value) -> AnyValue:
            if callee.literal is lowering.inert_next:
                return boxed.call(code, next, given, does=boxed.ADVANCES, results=[Exhausted], opaque=[0, 1])
            if len(given) == 1 == len(args) and callee.is_a(KNOWN) and Consumer.takes(callee.literal, given[0]):
                return Consumer(self, self.variables, node).over(callee.literal, given[0])
            library = Library(code, given[: len(args)], dict(zip(keywords, given[len(args) :])))
            if callee.is_a(RECORD, getattr):
                return library.method(callee.parts[0], callee.parts[1].literal)
            if not callee.is_a(KNOWN):
                raise Unsupported(f"a call of {callee.type}")
            return library.call(callee.literal)

        def of_one(callee: Value) -> AnyValue:
            plain, *first = callee.parts if callee.is_a(RECORD, MethodType) else [callee]
            if plain.is_a(FUNCTION):
                return self.inliner.call(node, plain, [*first, *args], keywords)
            return code.cases(builtin, callee, *args, *keywords.values())

        return code.cases(of_one, function)
