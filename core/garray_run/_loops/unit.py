"""One loop or function that is compiled: making its code, entering it, and finishing in Python what that hands back."""

from __future__ import annotations

import ast
import inspect
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from types import CellType, FrameType
from typing import Any

import garray_cc
from garray_run._dispatch import note_loop
from garray_run._heat import BROKEN, DECLINED, ENDED, Refusal, policy
from garray_run._ledger import ledger
from garray_run._loops import lowering, machine, sequences
from garray_run._loops.frames import Point, Scope, cell_variable, obstacle
from garray_run._loops.inlining import scope_of
from garray_run._loops.knowledge import Knowledge, Lessons, united
from garray_run._loops.lowering import BREAK, ITEM, Exhausted, Outcome, state_of
from garray_run._loops.program import Translation
from garray_run._loops.resuming import resumed
from garray_run._loops.translator import BROKE, FINISHED, RETURNED
from garray_run._loops.values import MISSING, NUMBER, Unsupported, type_of
from garray_run._sources import sources
from garray_run._stints import Stint
from garray_run._syntax import cells_of, copied, locals_of, names_in, stored_names
from garray_run._values import FOREIGN, walked_by

_STARTING, _A_LINE = 50e6, 0.3e6
"""The nanoseconds that the C compiler takes."""
_HANDING_BACK = 20_000
_MOST_TRANSLATIONS = 5
_MOSTLY_PYTHON = "most of its work is on Python's objects"
_LIFTED, _INERT, _FOREIGN = range(3)
"""How a `for` gets its items: from a sequence; from Python's iterator; or from that, as a statement in Python."""


class Unit:
    """`begin` and `finish` raise `Refusal` if it is not to run compiled. `begin` may raise `Postponement`."""

    def __init__(self, scope: Scope, node: Any) -> None:
        self.scope, self.namespace, self.node = scope, scope.namespace, node
        self._lessons, self._samples = Lessons(), dict[Hashable, Any]()
        self._translations, self._lost, self._is_losing = 0, 0.0, False
        self._failures: Counter[int] = Counter()
        self._translation: Any = None
        self._build: Any = None
        self.program: Any = None
        self.cost = 0.0
        """About the nanoseconds that compiling takes."""

    def _translate(self, node: Any, inputs: dict[str, Any], seeds: dict[str, Any], worth: float) -> None:
        """Begin to compile it, unless that would take much more than the nanoseconds that it is `worth`."""
        if self._translations >= _MOST_TRANSLATIONS or self._is_losing:
            raise Refusal(_MOSTLY_PYTHON if self._is_losing else "its types keep changing")
        known = Knowledge(self._lessons, self._samples, (1.5 * worth - _STARTING) / _A_LINE)
        try:
            translation = Translation(self.scope, node, inputs, known, seeds)
        except Unsupported as error:
            raise Refusal(f"it has {error}") from None
        finally:
            known.forget_samples()
        if translation.code.gain <= 0 and not policy.is_eager:
            first = min(translation.statements, key=lambda one: not one.is_certain, default=None)
            raise Refusal(f"line {first.node.lineno} has {first.why}" if first else _MOSTLY_PYTHON)
        self._translation, self._build = translation, garray_cc.Build(translation.source, policy.optimises)
        self.cost, self._lost = _STARTING + _A_LINE * len(translation.code.lines), 0.0
        self._failures.clear()
        self._translations += 1

    def finish(self) -> None:
        """Wait for the compiler."""
        try:
            self._translation.load(self._build.library())
        except garray_cc.CompilationError as error:
            raise Refusal(" ".join(str(error).split())[:200]) from None
        self.program, self._build = self._translation.program, None
        left = {(one.frame.scope.code.co_filename, one.node.lineno): one.why for one in self._translation.statements}
        for (path, line), why in left.items():
            note_loop(path, line, f"Python runs this statement of compiled code, since it has {why}")

    def _learn(self, run: machine.Run, cost: float) -> None:
        """From a run that has stopped early, and so loses about this many nanoseconds. Once that has come to matter,
        the program is dropped, and the next is made for what was learned."""
        lessons, point = self._lessons, run.translation.point_of(run)
        if self.program is not run.translation.program:  # a call that it made has replaced it
            return
        if self.program.is_losing:
            self.program, self._is_losing = None, True
            return
        if run.error is not None or (run.missed is None and not (point and point.statement)):
            return
        self._lost += cost + _HANDING_BACK
        self._failures[run.exit] += 1
        is_news = False
        if run.missed is not None and run.missed[1] is not MISSING:
            key, x = run.missed
            lessons.types[key] = united(lessons.types.get(key, ()), [type_of(x)])
            is_news = True
        if self._lost < self.cost / 2 and not policy.is_eager:
            return
        if is_news:
            self._samples[key] = x
        elif point is None or self._failures[run.exit] < max(2, self._failures.total() / 4):
            return
        elif point.inlined:
            lessons.framed.update(point.inlined)
            if not any(call is getattr(point.statement, "value", None) for call in point.inlined):
                self._hoist(point)
        else:
            lessons.in_python.add(point.statement)
        self.program = None

    def _hoist(self, point: Point) -> None:
        try:
            self._lessons.lowered[point.statement] = lowering.hoisted(point.statement, point.inlined[0])  # type: ignore[index,arg-type]
        except Unsupported:
            self._lessons.in_python.add(point.statement)  # type: ignore[arg-type]


class Function(Unit):
    def __init__(self, code: Any, namespace: dict[str, Any], node: ast.FunctionDef | ast.Lambda) -> None:
        if node.args.vararg or node.args.kwarg:
            raise Refusal("it takes `*` or `**`")
        try:
            super().__init__(scope_of(code, namespace, node), node)
        except Unsupported as error:
            raise Refusal(f"it has {error}") from None
        self._parameters = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]

    def begin(self, frame: FrameType, iterator: None, worth: float) -> None:
        seen = variables_of(frame, [*self._parameters, *self.scope.cells])
        inputs = {name: seen[name] for name in self._parameters}
        self._translate(
            self.node, inputs | {cell_variable(name): _cell(seen[name]) for name in self.scope.cells}, {}, worth
        )

    def handed_back(self, run: machine.Run, cost: float) -> tuple[Any, Any]:
        """A function that finishes the call, with its argument; or None if it has not begun."""
        try:
            call = (None, None) if run.exit == machine.REFUSED else resumed(run, None)
            self._learn(run, cost)
            return call
        finally:
            run.release()


class Loop(Unit):
    def __init__(self, code: Any, namespace: dict[str, Any], definition: Any, node: ast.For | ast.While) -> None:
        """`definition` is that of its function, if it is in one."""
        found = obstacle([copied(node, orelse=[])], definition is None)
        if found or not {"locals", "vars", "eval", "exec"}.isdisjoint(code.co_names * (definition is not None)):
            raise Refusal(f"it has {found}" if found else "its function looks at its own variables")
        cells = cells_of(code, definition.node, node) if definition else []
        own = [name for name in locals_of(definition.node) if name not in code.co_cellvars] if definition else []
        super().__init__(Scope(code, namespace, own, cells), node)
        mentioned = {*names_in(inner := [getattr(node, "target", None) or node.test, *node.body]), *stored_names(inner)}  # type: ignore[union-attr]
        self._names = [name for name in own if name in mentioned]
        self._starts = _constants_in(
            definition.node if definition else getattr(sources.get(code.co_filename), "tree", node), node
        )
        self._mode, self._loops = _LIFTED, dict[int, Any]()

    def begin(self, frame: FrameType, iterator: Iterator[Any], worth: float) -> None:
        node, scope = copied(self.node, orelse=[]), self.scope
        if not frame.f_code.co_flags & inspect.CO_OPTIMIZED and frame.f_globals is not frame.f_locals:
            raise Refusal("it runs with variables of its own")
        seen = variables_of(frame, [*self._names, *scope.cells])
        inputs = {name: seen[name] for name in self._names} | {
            cell_variable(name): _cell(seen[name]) for name in scope.cells
        }
        if isinstance(node, ast.For):
            sequence = sequences.lifted(iterator) if self._mode == _LIFTED else MISSING
            if sequence is MISSING:
                self._mode = max(self._mode, _FOREIGN if walked_by(iterator, []) == FOREIGN else _INERT)
                key = (), ITEM
                self._samples[key] = self._samples.get(key, _item_like(node.target, scope.namespace | seen))
                self._lessons.types[key] = united(self._lessons.types.get(key, ()), [type_of(Exhausted)])
            inputs[state_of(node)[0]] = iterator if sequence is MISSING else sequence
        if self._mode not in self._loops:
            if self._mode != _LIFTED:
                node = lowering.asking(node, next if self._mode == _FOREIGN else lowering.inert_next)
            is_plain = lambda target: set(scope.cells).isdisjoint(stored_names([target]))  # noqa: E731
            self._loops[self._mode] = (lowering.simplified(node, is_plain) or [node])[0]
        values = scope.namespace | seen
        seeds = {
            name: types
            for name, types in self._starts.items()
            if name not in scope.cells and type_of(values.get(name)).kind == NUMBER
        }
        self._translate(self._loops[self._mode], inputs, seeds, worth)

    def run(self, frame: FrameType, cells: Sequence[CellType], stint: Stint, variables: dict[str, Any]) -> Any:
        """Take turns until the loop ends, or Python has had to finish one. Gives a `Stint.outcome`."""
        program = self.program
        if program is None or frame.f_globals is not self.namespace:
            return DECLINED
        inputs = [*variables_of(frame, self._names).values(), *cells]
        if isinstance(self.node, ast.For):
            inputs.append(self._sequence(stint))
            if inputs[-1] is MISSING:
                self._mode, self.program = self._mode + 1, None
                stint.heat.after_handing_back()
                return DECLINED
        run = program.enter((*inputs,), variables, ledger.engines_own)
        del inputs
        try:
            stint.after_run(run.large)
            if run.exit in (FINISHED, BROKE, RETURNED):
                return ENDED if run.exit == FINISHED else self._outcome(BREAK if run.exit == BROKE else run.result)
            point = run.translation.point_of(run)
            is_between_turns = point is None or (
                point.frame.caller is None and point.chain is None and run.error is None
            )
            function, argument = (None, None) if is_between_turns else resumed(run, variables.update)
            if point and state_of(self.node)[1] in run.translation.frame.variables:
                slots = [run.translation.frame.variables[name] for name in state_of(self.node)]
                stint.iterator = sequences.rest(*[run.value(run.translation.offsets[slot]) for slot in slots])
            self._learn(run, stint.heat.turn_cost)
        finally:
            run.release()
        stint.heat.after_handing_back()
        return DECLINED if function is None else self._outcome(function(argument))

    def _sequence(self, stint: Stint) -> Any:
        if self._mode == _LIFTED:
            return MISSING if stint.is_shared() else sequences.lifted(stint.iterator)
        return MISSING if self._mode == _INERT and walked_by(stint.iterator, []) == FOREIGN else stint.iterator

    def _outcome(self, found: Any) -> Any:
        is_over = found is Exhausted or (found is BREAK and isinstance(self.node, ast.While))
        return ENDED if is_over else BROKEN if found is BREAK else None if type(found) is Outcome else (found,)


def unit_for(origin: Any, loop: ast.For | ast.While | None, frame: FrameType) -> Unit:
    if loop is None:
        return Function(origin.code, frame.f_globals, origin.definition.node)
    return Loop(origin.code or frame.f_code, frame.f_globals, origin.definition, loop)


def variables_of(frame: FrameType, names: Sequence[str]) -> dict[str, Any]:
    if not names:
        return {}
    seen = frame.f_locals
    found = {name: seen.get(name, MISSING) for name in names}
    if type(seen) is dict:  # before Python 3.13 it is a copy, which would keep the values alive
        seen.clear()
    return found


def _cell(x: Any) -> CellType:
    return CellType() if x is MISSING else CellType(x)


def _item_like(target: ast.expr, values: dict[str, Any]) -> Any:
    """The item of the last turn."""
    if isinstance(target, ast.Tuple | ast.List):
        return tuple(_item_like(part, values) for part in target.elts)
    return values.get(getattr(target, "id", ""), MISSING)


def _constants_in(around: ast.AST, loop: ast.AST) -> dict[str, list[Any]]:
    """The types of the numbers that its sums start from, as in `total = 0`, which the next entry will bring."""
    sums = {node.target.id for node in ast.walk(loop) if type(node) is ast.AugAssign and type(node.target) is ast.Name}
    found: dict[str, list[Any]] = {}
    for node in ast.walk(around):
        if type(node) is ast.Assign and type(node.value) is ast.Constant and type(node.value.value) in (int, float):
            for name in sums.intersection(stored_names(node.targets)):
                found.setdefault(name, []).append(type_of(node.value.value))
    return dict(sorted(found.items()))
