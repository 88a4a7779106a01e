"""The hooked form of a piece of the user's code: the same operations, each shown to a `Region` before it is done.

A hook never does the user's operation. It looks at the operands and hands them back, through a stack if there are
several, and the user's own frame then does the operation. So errors, warnings, `super()` and callees that read their
caller's frame meet exactly what they would in the original. Where the engine has done the work, the hook hands back an
`Answer` in place of the first operand, on which any operation gives the result.

    a + b           region.binary("add", True, a, b) + region.pop()
    f(a, k=b)       region.call(True, f, a, k=b)(region.pop(), k=region.pop())
    a[i] = v        region.pop()[region.pop()] = region.store(v, a, i)

A loop can pass from its hooked form to its original or to compiled code between two turns:

    for x in region.turns(...):
        if region.skips(x):
            u, t = region.skipping
            if region.skipped():
                continue
        else:
            ...hooked...
        ...hooked `if` statements, if the body ends with any...
    else:
        for _ in region.stretches():
            if region.is_compiled():
                try:
                    region.run(lambda: (...cells...))
                finally:
                    if "u" in region.variables:
                        u = region.variables["u"]
            else:
                for x in region.rest():
                    ...original...

Whatever has no hooked form stays as it is, after a `region.unhooked()`. The given tree is shared, never changed.
"""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence
from typing import Any

from garray_run._blends import blend_of
from garray_run._callees import BLENDS, CONSUMERS
from garray_run._clocks import Turn
from garray_run._syntax import (
    OPERATORS,
    Pattern,
    blames_the_iterable,
    can_leave_early,
    copied,
    escapes_of,
    is_constant,
    pattern_of,
    stored_names,
)

_ORDERS = ast.Lt, ast.LtE, ast.Gt, ast.GtE
_LOAD, _STORE = ast.Load(), ast.Store()

NewRegion = Callable[[ast.stmt | None], ast.expr]
"""Makes a region, for a loop whose turns may be skipped or else for None, and gives an expression whose value it is."""


class Rewriter:
    """For the statements of one function, or of the top of one module."""

    def __init__(
        self,
        new_region: NewRegion,
        class_name: str | None = None,
        cells_in: Callable[[ast.AST], list[str]] | None = None,
    ) -> None:
        """`cells_in` gives the variables in a loop that its function shares. There is none for a module."""
        self._new_region, self._region, self._cells_in = new_region, new_region(None), cells_in
        self._class_name = (class_name or "").lstrip("_")
        self.operators = 0

    def block(self, statements: Sequence[ast.stmt]) -> list[ast.stmt]:
        rewritten: list[ast.stmt] = []
        for node in statements:
            result: Any = getattr(self, f"_{type(node).__name__}", self._unhooked_statement)(node)
            rewritten += result if type(result) is list else [result]
        return rewritten

    def guarded(self, statements: Sequence[ast.stmt], arguments: Sequence[str], cells: Sequence[str]) -> ast.stmt:
        """All forms, for code that anything may call: it chooses one on entry, and leaves the host's memory true."""
        first, at = statements[0], _point(statements[0])
        given = [ast.Name(name, _LOAD, **at) for name in arguments]
        called = self.hook(first, "answers", self._builtin(first, "globals"), _closure(first, cells), *given)
        compiled = self._blaming(first, ast.If(called, [ast.Return(self._pop(first), **at)], [], **at), [])
        hooked = ast.With([ast.withitem(self._member(first, "whole_call"), None)], self.block(statements), **at)
        return ast.If(self.hook(first, "enter", *given), [hooked], [compiled, *statements], **at)

    def _blaming(self, node: ast.AST, statement: ast.stmt, last: list[ast.stmt]) -> ast.stmt:
        """Python finishes what compiled code hands back in another frame, which is to stand for this in a traceback."""
        at = _point(node)
        handler = ast.ExceptHandler(None, None, [ast.Expr(self.hook(node, "blame"), **at), ast.Raise(**at)], **at)
        return ast.Try([statement], [handler], [], last, **at)

    def settled(self, statements: Sequence[ast.stmt]) -> ast.stmt:
        """The hooked form alone, which leaves the host's memory true however it ends."""
        return self._then_settled(self.block(statements), statements[-1])

    def expression(self, node: ast.expr, kept: bool = True) -> ast.expr:
        """`kept` is false if the value goes straight to another hook, so that no other code can come by it."""
        if is_constant(node) or type(node) is ast.Name:
            return node
        rewrite = getattr(self, f"_{type(node).__name__}", None)
        return self._unhooked(node) if rewrite is None else rewrite(node, kept)

    def hook(self, node: Any, name: str, *args: Any, keywords: Sequence[ast.keyword] = ()) -> ast.expr:
        """A call of the region's method, at the node's place. An argument that is no node is a constant."""
        at = _point(node)
        operands = [arg if isinstance(arg, ast.AST) else ast.Constant(arg, **at) for arg in args]
        return ast.Call(self._member(node, name), operands, list(keywords), **_span(node))  # type: ignore[arg-type]

    def _member(self, node: Any, name: str, context: ast.expr_context = _LOAD) -> ast.Attribute:
        at = _point(node)
        return ast.Attribute(copied(self._region, **at), name, context, **at)

    def _pop(self, node: Any) -> ast.expr:
        return self.hook(node, "pop")

    def _builtin(self, node: Any, name: str, *args: ast.expr) -> ast.expr:
        """A call of one of `Region.builtins`, which leaves no frame, and so fails as the node itself would."""
        functions = self._member(node, "builtins")
        return ast.Call(ast.Attribute(functions, name, _LOAD, **_point(node)), list(args), [], **_span(node))

    def _operand(self, node: ast.expr) -> ast.expr:
        return self.expression(node, False)

    def _through(self, name: str, node: ast.expr, *before: Any) -> ast.expr:
        return node if is_constant(node) else self.hook(node, name, *before, self.expression(node))

    def _unhooked(self, node: ast.expr) -> ast.expr:
        return ast.BoolOp(ast.Or(), [self.hook(node, "unhooked"), node], **_span(node))

    def _unhooked_statement(self, node: ast.stmt) -> list[ast.stmt]:
        return [ast.Expr(self.hook(node, "unhooked"), **_point(node)), node]

    def _then_settled(self, body: list[ast.stmt], node: ast.stmt) -> ast.stmt:
        """Unlike `finally`, this leaves the frame at the line that raised, which is the one that IPython shows."""
        return ast.With([ast.withitem(copied(self._region, **_point(node)), None)], body, **_point(node))

    def _mangled(self, name: str) -> str:
        private = self._class_name and name.startswith("__") and not name.endswith("__")
        return f"_{self._class_name}{name}" if private else name

    # Expressions

    def _BinOp(self, node: ast.BinOp, kept: bool) -> ast.expr:
        self.operators += 1
        operands = self._operand(node.left), self._operand(node.right)
        left = self.hook(node, "binary", OPERATORS[type(node.op)], kept, *operands)
        return copied(node, left=left, right=self._pop(node))

    def _UnaryOp(self, node: ast.UnaryOp, kept: bool) -> ast.expr:
        if type(node.op) is ast.Not:
            return self._test(node)
        operand = self.hook(node, "unary", OPERATORS[type(node.op)], kept, self._operand(node.operand))
        return copied(node, operand=operand)

    def _Compare(self, node: ast.Compare, kept: bool) -> ast.expr:
        op, operands = type(node.ops[0]), [node.left, *node.comparators]
        if len(operands) > 2:  # each comparison is done before the next operand is evaluated
            if not all(is_constant(x) or type(x) in (ast.Name, ast.Attribute) for x in operands[1:]):
                return self._unhooked(node)
            left, *others = (self._through("plain", x) for x in operands)
        elif op in OPERATORS:
            left = self.hook(node, "binary", OPERATORS[op], kept, *map(self._operand, operands))
            others = [self._pop(node)]
        elif op in (ast.In, ast.NotIn):
            left, others = self.hook(node, "member", *map(self._operand, operands)), [self._pop(node)]
        else:
            left, *others = map(self.expression, operands)
        return copied(node, left=left, comparators=others)

    def _test(self, node: ast.expr) -> ast.expr:
        """A value whose truth is taken. Python takes that of each part of `a and not b` only once, and so must this."""
        if isinstance(node, ast.BoolOp):
            return copied(node, values=[*map(self._test, node.values)])
        if isinstance(node, ast.UnaryOp) and type(node.op) is ast.Not:
            return copied(node, operand=self._test(node.operand))
        if isinstance(node, ast.IfExp):
            return copied(node, test=self._test(node.test), body=self._test(node.body), orelse=self._test(node.orelse))
        return self._through("truth", node)

    def _BoolOp(self, node: ast.BoolOp, kept: bool) -> ast.expr:
        return copied(node, values=[*map(self._test, node.values[:-1]), self.expression(node.values[-1])])

    def _IfExp(self, node: ast.IfExp, kept: bool) -> ast.expr:
        body, orelse = self.expression(node.body), self.expression(node.orelse)
        return copied(node, test=self._test(node.test), body=body, orelse=orelse)

    def _Attribute(self, node: ast.Attribute, kept: bool) -> ast.expr:
        return copied(node, value=self.hook(node, "owner", self.expression(node.value, kept), self._mangled(node.attr)))

    def _Subscript(self, node: ast.Subscript, kept: bool) -> ast.expr:
        container = self.hook(node, "item", kept, self.expression(node.value), self._operand(node.slice))
        return copied(node, value=container, slice=self._pop(node))

    def _Slice(self, node: ast.Slice, kept: bool) -> ast.expr:
        lower, upper, step = (part and self.expression(part) for part in (node.lower, node.upper, node.step))
        return copied(node, lower=lower, upper=upper, step=step)

    def _Call(self, node: ast.Call, kept: bool) -> ast.expr:
        if type(node.func) is ast.Attribute and node.func.attr == "resize":  # it counts the references to its array
            return self._unhooked(node)
        if type(node.func) is ast.Name and node.func.id in CONSUMERS and _is_lone_generator(node):
            return self._consumed(node, node.func, node.args[0])  # type: ignore[arg-type]
        function = self._Attribute(node.func, False) if type(node.func) is ast.Attribute else self.expression(node.func)
        args = [*map(self._operand, node.args)]
        keywords = [
            copied(k, value=self._operand(k.value) if k.arg else self._through("iterable", k.value))
            for k in node.keywords
        ]
        at = _span(node)
        if any(type(arg) is ast.Starred for arg in node.args) or not all(k.arg for k in node.keywords):
            callee: ast.expr = ast.Call(self.hook(node, "spread", kept, function), args, keywords, **at)
            spread = [ast.keyword(None, self._pop(node), **at)]
            return ast.Call(callee, [ast.Starred(self._pop(node), _LOAD, **at)], spread, **at)
        if type(node.func) is ast.Attribute and node.func.end_lineno != node.lineno:  # Python blames the method's line
            column = max(0, (node.func.end_col_offset or 0) - len(node.func.attr))
            at |= {"lineno": node.func.end_lineno, "col_offset": column}
        callee = self.hook(node, "call", kept, function, *args, keywords=keywords)
        keywords = [copied(k, value=self._pop(node)) for k in node.keywords]
        return ast.Call(callee, [self._pop(node) for _ in args], keywords, **at)

    def _consumed(self, node: ast.Call, name: ast.Name, items: ast.GeneratorExp) -> ast.expr:
        """`tuple(f(x) for x in xs)` is hooked as a short comprehension is."""
        loop = items.generators[0]
        item = (
            self.hook(node, "plain", self.expression(items.elt)) if CONSUMERS[name.id] else self.expression(items.elt)
        )
        unhooked = copied(loop, iter=self._pop(items))
        hooked = copied(items, elt=item, generators=[copied(unhooked, ifs=[*map(self._test, loop.ifs)])])
        is_short = self.hook(node, "is_short", pattern_of(loop.target), self._iterator(items, loop.iter))
        either = ast.IfExp(is_short, hooked, copied(items, generators=[unhooked]), **_span(items))
        consumes = self.hook(node, "consumes", name, name.id)
        return ast.IfExp(consumes, copied(node, args=[either]), self._unhooked(node), **_span(node))

    def _Starred(self, node: ast.Starred, kept: bool) -> ast.expr:
        return copied(node, value=self._through("unpacked", node.value, ()))

    def _Tuple(self, node: ast.Tuple | ast.List, kept: bool) -> ast.expr:
        return copied(node, elts=[*map(self.expression, node.elts)])

    _List = _Tuple

    def _Dict(self, node: ast.Dict, kept: bool) -> ast.expr:
        if not all(key and is_constant(key) for key in node.keys):  # keys are hashed once all values are made
            return self._unhooked(node)
        return copied(node, values=[*map(self.expression, node.values)])

    def _JoinedStr(self, node: ast.JoinedStr, kept: bool) -> ast.expr:
        return copied(node, values=[*map(self.expression, node.values)])

    def _FormattedValue(self, node: ast.FormattedValue, kept: bool) -> ast.expr:
        spec = node.format_spec and self.expression(node.format_spec)
        return copied(node, value=self._through("plain", node.value), format_spec=spec)

    def _NamedExpr(self, node: ast.NamedExpr, kept: bool) -> ast.expr:
        return copied(node, value=self.expression(node.value))

    def _Lambda(self, node: ast.Lambda, kept: bool) -> ast.expr:
        return node if _evaluates_nothing(node.args) else self._unhooked(node)

    def _Yield(self, node: ast.Yield | ast.YieldFrom, kept: bool) -> ast.expr:
        return copied(node, value=self.hook(node, "leaving", node.value and self.expression(node.value)))

    _YieldFrom = _Yield

    def _ListComp(self, node: ast.ListComp | ast.DictComp, kept: bool) -> ast.expr:
        """It cannot change its form half way, so only a short one is hooked."""
        loop = node.generators[0]
        pattern = pattern_of(loop.target)
        if len(node.generators) > 1 or loop.is_async or pattern is False:
            return self._unhooked(node)
        parts: dict[str, Any] = {}
        if isinstance(node, ast.ListComp):
            parts["elt"] = self.expression(node.elt)
        elif type(node.key) is ast.Name and node.value is not None:
            parts = {"key": node.key, "value": self.hook(node, "keyed", node.key, self.expression(node.value))}
        else:
            return self._unhooked(node)
        unhooked = copied(loop, iter=self._pop(node))
        hooked = copied(node, generators=[copied(unhooked, ifs=[*map(self._test, loop.ifs)])], **parts)
        is_short = self.hook(node, "is_short", pattern, self._iterator(node, loop.iter))
        return ast.IfExp(is_short, hooked, copied(node, generators=[unhooked]), **_span(node))

    _DictComp = _ListComp

    def _iterator(self, node: Any, iterable: ast.expr) -> ast.expr:
        blamed = iterable if blames_the_iterable(type(node) is ast.For) else node
        return self._builtin(blamed, "iter", self._through("iterable", iterable))

    # Statements

    def _Pass(self, node: ast.stmt) -> ast.stmt:
        return node

    _Break = _Continue = _Global = _Nonlocal = _Pass

    def _Expr(self, node: ast.Expr | ast.Return) -> ast.stmt:
        return copied(node, value=node.value and self.expression(node.value))

    _Return = _Expr

    def _Assign(self, node: ast.Assign) -> ast.stmt:
        first = node.targets[0]
        if len(node.targets) == 1 and type(first) is ast.Subscript:
            operands = self._operand(node.value), self.expression(first.value), self._operand(first.slice)
            stored = copied(node, targets=[self._popped(first)], value=self.hook(node, "store", *operands))
            return self._unless_blended(node, None, first, stored)
        value = self.expression(node.value)
        for target in node.targets:
            if isinstance(target, ast.Tuple | ast.List):
                value = self.hook(node, "unpacked", pattern_of(target, any_target=True), value)
        return copied(node, targets=[*map(self._target, node.targets)], value=value)

    def _popped(self, node: ast.Subscript | ast.Attribute, context: ast.expr_context = _STORE) -> ast.expr:
        if isinstance(node, ast.Attribute):
            return copied(node, value=self._pop(node), ctx=context)
        return copied(node, value=self._pop(node), slice=self._pop(node), ctx=context)

    def _target(self, node: ast.expr) -> ast.expr:
        if isinstance(node, ast.Tuple | ast.List):
            return copied(node, elts=[*map(self._target, node.elts)])
        if isinstance(node, ast.Starred):
            return copied(node, value=self._target(node.value))
        if isinstance(node, ast.Attribute):
            owner = self.hook(node, "assignee", self.expression(node.value), self._mangled(node.attr))
            return copied(node, value=owner)
        if isinstance(node, ast.Subscript):
            container = self.hook(node, "place", self.expression(node.value), self.expression(node.slice))
            return copied(node, value=container, slice=self._pop(node))
        return node

    def _AnnAssign(self, node: ast.AnnAssign) -> ast.stmt | list[ast.stmt]:
        if type(node.target) is ast.Subscript or node.value is None:
            return self._unhooked_statement(node)
        return copied(node, target=self._target(node.target), value=self.expression(node.value))

    def _AugAssign(self, node: ast.AugAssign) -> ast.stmt:
        """`a[i] += v` is a read, an update and a write. Its place passes from hook to hook on Python's own stack."""
        target, name = node.target, f"i{OPERATORS[type(node.op)]}"
        if isinstance(target, ast.Name):
            old = self.hook(node, "update", name, copied(target, ctx=_LOAD), self._operand(node.value))
            return ast.Assign([target], self._builtin(node, name, old, self._pop(node)), **_span(node))
        if isinstance(target, ast.Attribute):
            return self._updated(node, name, "attribute", self.expression(target.value), self._mangled(target.attr))
        container, key = self.expression(target.value), self.expression(target.slice)
        may_be_mask = not (is_constant(target.slice) or isinstance(target.slice, ast.Slice | ast.Tuple))
        if not (name in BLENDS and may_be_mask and (is_constant(node.value) or type(node.value) is ast.Name)):
            updated = self._updated(node, name, "item", container, key)
            return self._unless_blended(node, name, target, updated) if name in BLENDS else updated
        otherwise = self._updated(node, name, "item", self._pop(node), self._pop(node))
        blends = self.hook(node, "blends", name, container, key, node.value)
        return ast.If(blends, [ast.Pass(**_point(node))], [otherwise], **_span(node))

    def _unless_blended(self, node: Any, name: str | None, target: ast.Subscript, otherwise: ast.stmt) -> ast.stmt:
        """An unbound name is left for the statement itself to find, since that may raise something else first."""
        if not (found := blend_of(target, node.value)):
            return otherwise
        (mask, left, right, operands), at = found, _point(node)
        blends = self.hook(node, "blends_formula", name, mask, left, right, *operands)
        trial = ast.If(
            ast.BoolOp(ast.And(), [self.hook(node, "is_mask", mask), blends], **at), [ast.Break(**at)], [], **at
        )
        unbound = ast.Attribute(self._member(node, "builtins"), "NameError", _LOAD, **at)
        tried = ast.Try([trial], [ast.ExceptHandler(unbound, None, [ast.Pass(**at)], **at)], [], [], **at)
        return ast.While(ast.Constant(True, **at), [tried, otherwise, ast.Break(**at)], [], **at)

    def _updated(self, node: ast.AugAssign, name: str, kind: str, owner: ast.expr, key: ast.expr | str) -> ast.stmt:
        target: Any = node.target
        place, value = self.hook(node, f"hold_{kind}", owner, key), self._operand(node.value)
        place = self.hook(node, "update_at", name, place, self._popped(target, _LOAD), value)
        new = self.hook(node, f"store_{kind}_at", place, self._builtin(node, name, self._pop(node), self._pop(node)))
        return ast.Assign([self._popped(target)], new, **_span(node))

    def _Delete(self, node: ast.Delete) -> ast.stmt | list[ast.stmt]:
        return node if all(type(target) is ast.Name for target in node.targets) else self._unhooked_statement(node)

    def _If(self, node: ast.If) -> ast.stmt:
        return copied(node, test=self._test(node.test), body=self.block(node.body), orelse=self.block(node.orelse))

    def _Assert(self, node: ast.Assert) -> ast.stmt:
        test = self._test(node.test)
        if isinstance(node.test, ast.Compare):  # on Python 3.11 the carets point at a comparison, so it stays one
            at = _span(node.test)
            test = ast.Compare(ast.UnaryOp(ast.Not(), test, **at), [ast.Is()], [ast.Constant(False, **at)], **at)
        return copied(node, test=test, msg=node.msg and self._unhooked(node.msg))

    def _For(self, node: ast.For) -> ast.stmt | list[ast.stmt]:
        pattern = pattern_of(node.target)
        if pattern is False:
            return self._unhooked_statement(node)
        iterator, orelse = self._iterator(node, node.iter), self.block(node.orelse)
        turns, body, rest = self._loop(node, pattern, iterator, self.block)
        return copied(node, iter=turns, body=body, orelse=[copied(rest, orelse=orelse)])

    def _While(self, node: ast.While) -> ast.stmt | list[ast.stmt]:
        if node.orelse:
            return self._unhooked_statement(node)

        def hooked(statements: Sequence[ast.stmt]) -> list[ast.stmt]:
            at = _point(node)
            return [
                ast.If(self._loop_test(node.test), self.block(statements) or [ast.Pass(**at)], [ast.Break(**at)], **at)
            ]

        turns, body, rest = self._loop(node, None, self._member(node, "endless"), hooked)
        return ast.For(self._member(node, "unused", _STORE), turns, body, [rest], **_span(node))

    def _loop_test(self, node: ast.expr) -> ast.expr:
        """In `while t < end`, how fast the two sides close tells how many turns are left."""
        if not (isinstance(node, ast.Compare) and len(node.ops) == 1 and type(node.ops[0]) in _ORDERS):
            return self._test(node)
        operands = map(self._operand, (node.left, *node.comparators))
        left = self.hook(node, "closing", OPERATORS[type(node.ops[0])], *operands)
        return self.hook(node, "truth", copied(node, left=left, comparators=[self._pop(node)]))

    def _loop(
        self,
        node: ast.For | ast.While,
        pattern: Pattern,
        iterator: ast.expr,
        hooked: Callable[[Sequence[ast.stmt]], list[ast.stmt]],
    ) -> tuple[ast.expr, list[ast.stmt], ast.stmt]:
        """A loop is a region of its own: the turns that it takes hooked, their body, and the turns that are left."""
        turn = Turn(node)
        may_skip = not any(name != self._mangled(name) for name in (*turn.targets, *turn.names))
        outer, self._region = self._region, self._new_region(node if may_skip else None)
        place = node.iter if isinstance(node, ast.For) else node  # where a traceback shows an iterator's error
        turns = self.hook(place, "turns", pattern, can_leave_early(node), iterator)
        head, tail = hooked(node.body[: len(node.body) - len(turn.tail)]), self.block(turn.tail)
        parts = turns, ([self._skip(place, turn, head)] if may_skip else head) + tail, self._rest(node, place)
        self._region = outer
        return parts

    def _rest(self, node: ast.For | ast.While, place: ast.AST) -> ast.stmt:
        at, unused, items = _point(place), self._member(place, "unused", _STORE), self.hook(place, "rest")
        if isinstance(node, ast.For):
            original = copied(node, iter=items, orelse=[ast.Continue(**at)])
        else:
            turn = ast.If(node.test, node.body, [ast.Break(**at)], **_span(node))
            original = ast.For(unused, items, [turn], [ast.Continue(**at)], **_span(node))
        either = ast.If(self.hook(place, "is_compiled"), self._compiled(node, place), [original, ast.Break(**at)], **at)
        return ast.For(unused, self.hook(place, "stretches"), [either], [], **at)

    def _compiled(self, node: ast.For | ast.While, place: ast.AST) -> list[ast.stmt]:
        """No call comes between the assignments, so Ctrl-C cannot."""
        at, variables = _point(place), self._member(place, "variables")
        cells = self._cells_in(node) if self._cells_in else []
        last: list[ast.stmt] = []
        for name in stored_names([copied(node, orelse=[])]) if self._cells_in else ():
            key = ast.Constant(name, **at)
            assignment = ast.Assign([ast.Name(name, _STORE, **at)], ast.Subscript(variables, key, _LOAD, **at), **at)
            last.append(ast.If(ast.Compare(key, [ast.In()], [variables], **at), [assignment], [], **at))
        last.append(ast.Delete([self._member(place, "variables", ast.Del())], **at))
        statements = [self._blaming(place, ast.Expr(self.hook(place, "run", _closure(place, cells)), **at), last)]
        escapes = {kind for inner in node.body for kind in escapes_of(inner)}
        if ast.Return in escapes:
            statements.append(ast.If(self.hook(place, "returns"), [ast.Return(self._pop(place), **at)], [], **at))
        if ast.Break in escapes:
            statements.append(ast.If(self.hook(place, "breaks"), [ast.Break(**at)], [], **at))
        return statements

    def _skip(self, node: Any, turn: Turn, head: list[ast.stmt]) -> ast.stmt:
        """A turn's first statements, or what stands for them when it is replayed. See `_steady.py`."""
        at = _point(node)
        skips = self.hook(node, "skips", *[ast.Name(name, _LOAD, **at) for name in turn.targets])
        names = ast.Tuple([ast.Name(name, _STORE, **at) for name in turn.names], _STORE, **at)
        assignment = ast.Assign([names], self._member(node, "skipping"), **at)
        ending = ast.If(self.hook(node, "skipped"), [ast.Continue(**at)], [], **at)
        return ast.If(skips, [assignment, ending], head, **at)

    def _With(self, node: ast.With) -> ast.stmt:
        items = [copied(item, context_expr=self._through("leaving", item.context_expr)) for item in node.items]
        return copied(node, items=items, body=[self._then_settled(self.block(node.body), node)])

    def _Try(self, node: ast.Try) -> ast.stmt:
        handlers = [copied(h, type=h.type and self.expression(h.type), body=self.block(h.body)) for h in node.handlers]
        body, orelse, finalbody = map(self.block, (node.body, node.orelse, node.finalbody))
        return copied(node, body=body, handlers=handlers, orelse=orelse, finalbody=finalbody)

    def _Match(self, node: ast.Match) -> ast.stmt:
        cases = [copied(case, body=self.block(case.body)) for case in node.cases]
        return copied(node, subject=self._through("leaving", node.subject), cases=cases)

    def _FunctionDef(self, node: ast.FunctionDef) -> ast.stmt | list[ast.stmt]:
        return node if not node.decorator_list and _evaluates_nothing(node.args) else self._unhooked_statement(node)


def _closure(node: ast.AST, cells: Sequence[str]) -> ast.expr:
    """A function that is made only for its cells, or None."""
    at = _point(node)
    names = ast.Tuple([ast.Name(name, _LOAD, **at) for name in cells], _LOAD, **at)
    return ast.Lambda(ast.arguments([], [], None, [], [], None, []), names, **at) if cells else ast.Constant(None, **at)


def _is_lone_generator(call: ast.Call) -> bool:
    """Whether its one argument is a generator expression with one plain loop."""
    if call.keywords or len(call.args) != 1 or not isinstance(items := call.args[0], ast.GeneratorExp):
        return False
    loop, *others = items.generators
    return not (others or loop.is_async or pattern_of(loop.target) is False)


def _evaluates_nothing(parameters: ast.arguments) -> bool:
    defaults = (*parameters.defaults, *parameters.kw_defaults)
    return all(x is None or is_constant(x) or type(x) is ast.Name for x in defaults)


def _point(node: Any) -> dict[str, Any]:
    line, column = node.lineno, node.col_offset
    return {"lineno": line, "end_lineno": line, "col_offset": column, "end_col_offset": column}


def _span(node: Any) -> dict[str, Any]:
    return _point(node) | {"end_lineno": node.end_lineno, "end_col_offset": node.end_col_offset}
