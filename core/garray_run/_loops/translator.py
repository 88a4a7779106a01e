"""One pass over a loop or a function, which writes its C for the types that are known so far."""

from __future__ import annotations

import ast
import functools
from collections.abc import Callable, Hashable, Mapping, Sequence
from types import FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple, NoReturn

from garray_run._callees import CONSUMERS
from garray_run._heat import Postponement, Refusal, policy
from garray_run._loops import boxed, lowering, operations, sequences
from garray_run._loops.bursts import Burst, Irregular, Line
from garray_run._loops.code import ANONYMOUS, AnyValue, Code, Expected, Label, NeedsStatement
from garray_run._loops.comprehensions import Consumer
from garray_run._loops.frames import Chain, Frame, Point, Rest, Turns
from garray_run._loops.inlining import Inliner
from garray_run._loops.knowledge import Slot, united
from garray_run._loops.library import Library
from garray_run._loops.lowering import BREAK, CONTINUE, EMBEDDED, RESULT, RETURN, TEST, Exhausted, state_of
from garray_run._loops.values import (
    ANY,
    ARRAY,
    BOOL,
    FUNCTION,
    INT,
    KNOWN,
    MISSING,
    OBJECT,
    RECORD,
    UNBOUND,
    Record,
    Unsupported,
    Value,
    literal,
)
from garray_run._loops.variables import Variables
from garray_run._loops.walker import Walker
from garray_run._ownership import is_users
from garray_run._syntax import escapes_of, names_in, stored_names

FINISHED, BROKE, RETURNED = 0, -1, -2
"""What the C function returns, unless it is the number of a point, from 1."""
STATEMENT = 1500
"""The nanoseconds that it costs to have Python run one."""
_TURNS, _SELDOM = 8, 0.03
_TURN, _BURST_TRIES, _SHORTEST_BURST = 30, 3, 6
_CONSTRUCTS = {
    ast.JoinedStr: "an f-string", ast.Lambda: "a lambda", ast.Dict: "a new dict", ast.Set: "a set", ast.Try: "`try`",
    ast.With: "`with`", ast.FunctionDef: "`def`", ast.Import: "`import`", ast.ImportFrom: "`import`", ast.Match: "`match`",
    ast.NamedExpr: "`:=`", ast.Delete: "`del`", ast.Starred: "a starred target", ast.Call: "a call with `**`",
    ast.GeneratorExp: "a generator expression", ast.DictComp: "a new dict", ast.SetComp: "a set",
}  # fmt: skip


class InPython(NamedTuple):
    """A statement that Python runs, and what the machine has to do around it."""

    frame: Frame
    node: ast.stmt
    why: str
    is_certain: bool
    """Whether it runs at each turn."""
    given: Sequence[str]
    """The variables that it mentions, and in a function all others, for a debugger. They come first in `variables`."""
    variables: Sequence[tuple[Slot, Expected]]
    """These are boxed before it, and unboxed after: it may change any array's shape."""
    globals: Mapping[Slot, Expected]


class Translator(Walker[AnyValue]):
    def __init__(self, code: Code, frame: Frame) -> None:
        self.code, self.known, self.lessons = code, code.known, code.known.lessons
        self.variables = Variables(code, frame)
        self.inliner = Inliner(self.variables, self.block, self._mark)
        self.points: list[Point] = []
        self._is_certain = True

    @property
    def frame(self) -> Frame:
        return self.variables.frame

    def refuse(self, node: ast.AST) -> NoReturn:
        raise Unsupported(_CONSTRUCTS.get(type(node), f"`{type(node).__name__}`"))

    # Statements

    def _mark(self, statement: ast.stmt | None, place: ast.AST, chain: Chain) -> None:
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
        before = (
            len(code.lines),
            dict(code.environment),
            code.gain,
            len(code.tables["statements"]),
        )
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
        self._mark(node, node, self.frame.chain)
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
                    return lessons.framed.add(call)  # type: ignore[func-returns-value]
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
        code, frame, variables = self.code, self.frame, self.variables
        if self._is_certain and not policy.is_eager and _may_hide_loops(node, frame.scope.namespace):
            raise Refusal(f"line {node.lineno} has {why}")
        escapes = escapes_of(node)
        code.calls_out += 1
        if code.burst:
            raise Irregular
        stored = [*stored_names([node]), *[RESULT] * (ast.Return in escapes)]
        given = [
            name
            for name in united(names_in([node]), stored, frame.scope.locals if frame.start else ())
            if name.startswith(".") or name in frame.scope.locals
        ]  # type: ignore[arg-type]
        types = {variables.local(name): code.types_of(variables.local(name)) for name in given}
        for name in set(given).intersection(stored):
            slot = variables.local(name)
            slot.samples |= self.known.expected(slot.key, [*slot.samples.values(), *[True] * name.startswith(TEST)])
            self.known.note(slot, "is_assigned")
            kept = () if type(node) is ast.Assign else types[slot]
            types[slot] = (BOOL,) if name.startswith(TEST) else united(slot.samples, kept, [ANY])
        for name, slot in [pair for one in variables.frames for pair in one.variables.items()]:
            found = code.types_of(slot)
            if any("object" in of.fields for of in found) and not (name.startswith(".") and UNBOUND in found):
                types.setdefault(slot, found)
        types |= (shared := {slot: united(code.types_of(slot), slot.initial) for slot in variables.globals()})
        expected = {slot: code.expect(slot.key, found) for slot, found in types.items()}
        own = [pair for pair in expected.items() if pair[0] not in shared]
        entry = InPython(frame, node, why, self._is_certain, given, own, {slot: expected[slot] for slot in shared})

        self._mark(None, node, frame.chain)
        code.saves(-STATEMENT * (1 if self._is_certain else _SELDOM))
        code.fail_if(f"!m->python(m, {code.listed('statements', entry)}, fuel)")
        for slot, found in types.items():
            code.refresh(slot, found)
        for kind, outcome, label in ((ast.Continue, CONTINUE, 0), (ast.Break, BREAK, 1)):
            if kind in escapes:
                code.jump_if(f"m->outcome == {outcome.number}", frame.loops[-1][label])
        if ast.Return in escapes:
            code.choose(
                f"m->outcome == {RETURN}", lambda: self._return(code.load(variables.local(RESULT))), lambda: None
            )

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
            self.turns(node, Turns(node, frame.chain), broken)
            self.block(node.orelse)

    def turns(self, node: ast.For | ast.While, chain: Chain, broken: Label) -> None:
        """`chain` is what follows a turn. It is None for the loop that is compiled, whose own form goes on with it."""
        code, key = self.code, (self.frame.key, node)
        if isinstance(node, ast.For):
            code.store(self.variables.local(state_of(node)[1]), literal(0))
        tries = code.variable("i64", str(_BURST_TRIES))

        def turn() -> None:
            before = code.calls_out, len(code.stored), code.gain
            if isinstance(node, ast.For):
                code.jump_if(f"{self._turns_left(node)} <= 0", done)
            self._turn(node, chain, broken)
            if isinstance(node, ast.For) and code.calls_out == before[0] and (key, "irregular") not in self.known.flags:
                assigned, cost = code.stored[before[1] :], (code.gain - before[2]) / code.weight
                left = code.variable("i64", self._turns_left(node))
                burst = functools.partial(self._burst, node, chain, broken, left, assigned, cost)
                code.choose(
                    f"{tries} && {left} >= {_SHORTEST_BURST}",
                    lambda: code.line(f"{tries} -= !{burst()};"),
                    lambda: None,
                )

        self._mark(None, node, chain)
        with code.until() as done:
            code.repeat(key, turn, _TURNS)

    def _turns_left(self, node: ast.For) -> str:
        sequence, position = map(self.read, state_of(node))
        return f"{self.code.cases(lambda x: Value(INT, sequences.length_of(x)), sequence).word} - {position.word}"  # type: ignore[union-attr]

    def _turn(self, node: ast.For | ast.While, chain: Chain, broken: Label) -> None:
        code, frame, then = self.code, self.frame, self.frame.chain
        code.saves(_TURN)
        if isinstance(node, ast.For):
            self._mark(None, node, chain)
            sequence, position = state_of(node)
            at: Any = self.read(position)
            self.assign(
                node.target, code.cases(lambda x: sequences.item_at(code, node, x, at.word), self.read(sequence))
            )
            code.store(self.variables.local(position), code.value(INT, f"{at.word} + 1"))
        with code.until() as again:
            frame.loops.append((again, broken))
            try:
                frame.chain = chain
                self.block(node.body)
            finally:
                frame.chain = then
                frame.loops.pop()

    def _burst(
        self, node: ast.For, chain: Chain, broken: Label, left: str, assigned: Sequence[Slot], cost: float
    ) -> str:
        """It follows a turn that has been taken with all its checks, which has also settled the types."""
        code, key, position = self.code, (self.frame.key, node), self.variables.local(state_of(node)[1])
        first, ways_out = code.copied(code.load(position)), (broken, self.frame.end)

        def turn(burst: Burst) -> bool:
            jumps = [len(label.arrivals) for label in ways_out]
            burst.values[position] = Value(INT, burst.along(Line(first.word, "1"), code.variable))
            self._turn(node, chain, broken)
            return jumps != [len(label.arrivals) for label in ways_out]

        try:
            return code.in_burst((key, "burst"), left, assigned, turn, cost)
        except Irregular:
            self.known.flag((key, "irregular"))
            return "0"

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
            if not (old.is_a(ARRAY) or old.is_a(OBJECT, list)):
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


def _may_hide_loops(node: ast.stmt, namespace: dict[str, Any]) -> bool:
    """Whether Python would run loops of the user's there, which could be compiled if what is around them were not."""
    named = [namespace.get(name) for name in names_in([node])]
    has_loop = any(isinstance(inner, ast.For | ast.While) for inner in ast.walk(node))
    return has_loop or any(is_users(x.__globals__) for x in named if type(x) is FunctionType)
