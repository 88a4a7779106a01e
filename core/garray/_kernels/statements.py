"""A kernel's statements: assignment, branches and loops, and the inlining of helpers."""

from __future__ import annotations

import ast
import functools
from collections.abc import Callable, Mapping, Sequence
from types import FunctionType
from typing import Any

import numpy as np

from garray._kernels.debugging import Debugging
from garray._kernels.expressions import OVER_A_RANGE, Expressions, Frame, Loop
from garray._kernels.flow import UNREACHED
from garray._kernels.functions import kind_named
from garray._kernels.numbers import BOOL, Number, Refusal, literal
from garray._kernels.source import Source, is_debugging
from garray._kernels.values import NONE, Array, Items, Known, Stream, Term, is_none
from garray._record.program import INT64, Value
from garray.backend import Statement
from garray_run._loops.walker import bound


class Translator(Expressions):
    def run(self, parameters: Mapping[str, Term], debugging: Debugging | None) -> list[tuple[Source, int]]:
        """Write the kernel. Without `debugging`, `print` and its kin are left out, and this returns where they were."""
        self._debugging, self._left_out = debugging, dict[tuple[Source, int], None]()
        with self.at(self.frame.source.tree):
            self._enter(parameters)
        self._block(self.frame.source.tree.body)
        return [*self._left_out]

    def _block(self, nodes: Sequence[ast.stmt]) -> None:
        for node in nodes:
            if self.flow.now.is_reached:
                self.statement(node)

    def statement(self, node: ast.stmt) -> None:
        with self.at(node):
            self._show_locals()
            match node:
                case ast.Expr() if is_debugging(node):
                    self._debug(node)
                case ast.AnnAssign(target=ast.Name(id=name)):
                    kind = kind_named(self.arrays, self.value(node.annotation))
                    self.variables.annotate((self.frame.calls, name), name, kind)
                    if node.value:
                        self.bind(name, self.value(node.value))
                case _:
                    super().statement(node)

    def bind(self, name: str, value: Term) -> None:
        frame = self.frame
        if name in frame.given:
            # A helper may replace a function or None, as in `if scale is None: scale = 1`, where no path goes round.
            if not frame.caller or self.out.statements is not frame.top:
                raise Refusal(f"`{name}` cannot be rebound here; give the new value another name", SyntaxError)
            del frame.given[name]
        if isinstance(value, Known) and (value.value is None or isinstance(value.value, str | bytes)):
            self.arrays.number(value)
        once = frame.source.assigned[name] == 1 and name not in frame.source.names
        self.variables.bind((frame.calls, name), name, value, once)

    # Branches and loops

    def branch(self, condition: Term, node: ast.If) -> None:
        assert isinstance(condition, Number)
        if condition.value is None:
            self._block(node.body if condition.literal else node.orelse)
        else:
            self.fork(condition.value, lambda: self._block(node.body), lambda: self._block(node.orelse))

    def loop(self, node: ast.For | ast.While) -> None:
        if node.orelse:
            raise Refusal("a loop in a kernel cannot have an `else`", SyntaxError)
        frame, flow, carried, loop = self.frame, self.flow, self.known.carried, Loop()
        key = frame.calls, node
        begin_turn = self._counting(node) if isinstance(node, ast.For) else functools.partial(self._testing, node)
        flow.now |= carried.get(key, UNREACHED)
        frame.loops.append(loop)
        with self.out.block() as body:
            begin_turn()
            self._block(node.body)
        frame.loops.pop()
        carried[key] = carried.get(key, UNREACHED) | flow.now | loop.continues
        flow.now = loop.breaks
        self.out.emit("loop", body=tuple(body))
        if loop.has_return:
            assert frame.returned
            self.out.emit("if", frame.returned, body=(Statement("break", line=self.out.line),))

    def _break_unless(self, condition: Value) -> None:
        self.out.unless(condition, "break")
        self.frame.loops[-1].breaks |= self.flow.now

    def _testing(self, node: ast.While) -> None:
        condition = self.arrays.number(self.test(node.test))
        if not condition.literal:
            self._break_unless(self.out.truth(condition))

    def _counting(self, node: ast.For) -> Callable[[], None]:
        """Write what comes before the loop, and give what writes the start of a turn."""
        out, over = self.out, self.value(node.iter)
        if not (isinstance(over, Items) and over.kind is range):
            raise Refusal(OVER_A_RANGE, SyntaxError)
        bounds = [*map(self.arrays.number, over.items)]
        start, stop, step = [literal(0), *bounds, literal(1)] if len(bounds) == 1 else [*bounds, literal(1)][:3]
        # A GPU takes two instructions for each on 64 bits.
        narrow = step.literal in (1, -1) and _fits_int32(start) and _fits_int32(stop)
        dtype: Any = np.dtype(np.int32) if narrow else INT64
        counter, end, stride = (out.copy(out.subscript(n).astype(dtype)) for n in (start, stop, step))
        if not step.literal:
            out.require(stride.apply("not_equal", 0), ValueError, "the step of a range must not be zero")

        def begin_turn() -> None:
            if step.literal:
                self._break_unless(counter < end if step.literal > 0 else counter > end)
            else:
                self._break_unless((stride > 0).where(counter < end, counter > end))
            self.assign(node.target, Number(int, counter.astype(INT64)))
            out.overwrite(counter, counter + stride)

        return begin_turn

    def leave(self, node: ast.Break | ast.Continue | ast.Return, value: Term | None) -> None:
        if isinstance(node, ast.Break):
            self.frame.loops[-1].breaks |= self.flow.jump()
        elif isinstance(node, ast.Continue):
            self.frame.loops[-1].continues |= self.flow.jump()
        elif self.frame.caller:
            self._return(value or NONE)
            return
        elif not is_none(value or NONE):
            raise Refusal("a kernel returns nothing; write the result to an array", SyntaxError)
        else:
            self.flow.jump()
        self.out.emit(type(node).__name__.lower())

    # Helpers

    def inline(
        self, node: ast.Call, function: FunctionType, args: Sequence[Term], keywords: Mapping[str, Term]
    ) -> Term:
        caller, source = self.frame, self._source_of(function)
        parameters = bound(source.tree.args, args, keywords, functools.partial(self.outside.default, source))
        if parameters is None:
            raise Refusal(
                f"the call does not fit `{source.name}({ast.unparse(source.tree.args)})`, "
                "or that has a parameter which is starred or only for keywords"
            )
        frame = self.frame = Frame(source, (*caller.calls, node), caller)
        with self.at(source.tree):
            self._enter(parameters)
            if source.returns_early:
                self._run_until_return()
            else:
                self._block(source.tree.body)
        self.frame = caller
        return frame.result

    def _source_of(self, function: FunctionType) -> Source:
        frame: Frame | None = self.frame
        while frame:
            if frame.source.function is function:
                problem = f"`{function.__name__}` calls itself, and a kernel has no stack for recursion. Write a loop"
                raise Refusal(problem, SyntaxError)
            frame = frame.caller
        helpers = self.known.helpers
        if function not in helpers:
            try:
                helpers[function] = Source(function, f"kernel {self.out.name}, in {function.__name__}")
            except OSError:
                problem = f"the source of `{function.__name__}` cannot be found. Define it in a file or a notebook"
                raise Refusal(problem, OSError) from None
            except TypeError:
                problem = f"a kernel cannot call `{function.__name__}`, since it is not made with a plain `def`"
                raise Refusal(problem, SyntaxError) from None
        return helpers[function]

    def _enter(self, parameters: Mapping[str, Term]) -> None:
        frame, source = self.frame, self.frame.source
        frame.top = self.out.statements
        self.variables.declare([(frame.calls, name) for name in source.assigned])
        for name, term in parameters.items():
            stays = name not in source.assigned or isinstance(term, Known | Stream)
            if isinstance(term, Array) and term.free and name not in source.rebound:
                stays = True
            if stays or not (frame.caller or isinstance(term, Number)):
                frame.given[name] = term
            else:
                self.bind(name, term)

    def _run_until_return(self) -> None:
        """The body becomes a loop of one turn, so that a `return` is a `break`, from each loop in turn."""
        out, frame = self.out, self.frame
        frame.returned = out.copy(out.constant(False, BOOL))
        with out.block() as frame.top:
            self._block(frame.source.tree.body)
            if self.flow.now.is_reached:
                self._return(NONE)
        out.emit("loop", body=tuple(frame.top))
        if not frame.returns.is_reached:
            raise Refusal("this function never returns", SyntaxError)
        self.flow.now = frame.returns
        frame.result = self.variables.get(frame.calls, f"{frame.source.name}(...)")

    def _return(self, value: Term) -> None:
        out, frame = self.out, self.frame
        if frame.returned is None:
            frame.result = value
            return
        self.variables.set(frame.calls, f"the result of `{frame.source.name}`", value)
        if frame.loops:
            out.overwrite(frame.returned, out.constant(True, BOOL))
        for loop in frame.loops:
            loop.has_return = True
        out.emit("break")
        frame.returns |= self.flow.jump()

    # Debugging

    def _locals(self) -> dict[str, Term]:
        """Those that are certainly set, and true."""
        frame, now = self.frame, self.flow.now
        keys = {name: (frame.calls, name) for name in frame.source.assigned if name not in frame.given}
        return {name: self.variables.get(key, name) for name, key in keys.items() if key not in now.unset | now.stale}

    def _show_locals(self) -> None:
        if self._debugging and self.frame.source.has_debugging and not self.frame.caller:
            for name, term in self._locals().items():
                if not isinstance(term, Number):
                    self._debugging.show(name, term)

    def _debug(self, node: ast.stmt) -> None:
        frame = self.frame
        if not self._debugging:
            self._left_out[frame.source, node.lineno] = None
        elif frame.caller:
            self._debugging.run_in_helper(node, frame.source, frame.given | self._locals())
        else:
            self._debugging.run(node)


def _fits_int32(number: Number) -> bool:
    return abs(number.literal) < 2**31 if number.value is None else np.can_cast(number.value.dtype, np.int32)
