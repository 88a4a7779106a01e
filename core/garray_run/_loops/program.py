"""A finished translation: its C, and the tables that the machine needs to run it."""

from __future__ import annotations

import ast
import ctypes
import functools
import itertools
import os
import traceback
from collections.abc import Callable, Hashable, Mapping, Sequence
from types import SimpleNamespace
from typing import Any

from garray_run._conditions import can_be_interrupted, is_unwatched
from garray_run._functions import functions
from garray_run._heat import Refusal
from garray_run._loops import lowering, machine
from garray_run._loops.code import Code, Expected, Unreachable
from garray_run._loops.fallback import InPython
from garray_run._loops.frames import Frame, Point, Scope, cell_variable
from garray_run._loops.knowledge import Knowledge, Slot
from garray_run._loops.looping import Looping
from garray_run._loops.resuming import Part
from garray_run._loops.translator import BROKE, FINISHED, RETURNED, Translator
from garray_run._loops.values import ANY, Type, parts_of
from garray_run._loops.variables import builtins_of
from garray_run._values import has_inert_attribute, largest, takes_attribute_inertly

_MOST_PASSES = 24
_INERT_PACKAGES = frozenset(("numpy", "scipy", "random", "garray_run"))


class Translation:
    def __init__(
        self, scope: Scope, node: Any, inputs: Mapping[str, Any], known: Knowledge, seeds: Mapping[str, Sequence[Type]]
    ) -> None:
        """`node` is a loop or a function. `inputs` are samples of the variables that it starts with, and `seeds` more
        types that some are expected to have."""
        for _ in range(_MOST_PASSES):
            known.has_grown = False
            self.code, self.frame = Code(known), Frame(scope, (), None, None, False)
            self.translator = Translator(self.code, self.frame)
            self._pass(node, inputs, seeds)
            if not known.has_grown:
                break
        else:
            raise Refusal("its types do not settle")
        self.statements: list[InPython] = self.code.tables["statements"]
        sizes = {
            slot: max(2, slot.size, *[1 + len(of.fields) for of in slot.initial])
            for slot in known.slots.values()
            if slot.is_mirrored
        }
        self._sizes, self.offsets = sizes, dict(zip(sizes, itertools.accumulate(sizes.values(), initial=0)))
        self._inputs = [self.frame.variables[name] for name in inputs]
        self.parts: dict[Hashable, Part] = {}
        """Those that have taken over from it so far."""
        self.program = self._tables(known)
        self.source = self._source()

    def _pass(self, node: Any, inputs: Mapping[str, Any], seeds: Mapping[str, Sequence[Type]]) -> None:
        code, frame, translator, variables = self.code, self.frame, self.translator, self.translator.variables
        code.tag(ANY)
        for name, sample in inputs.items():
            if not variables.local(name).is_input:
                variables.from_python(variables.local(name), sample)
                variables.local(name).is_read = not isinstance(node, ast.For | ast.While)
        for name, types in seeds.items():
            is_global = name not in frame.scope.locals
            variables.admit(
                variables.in_module(frame.scope.namespace, name) if is_global else variables.local(name), types
            )
        given = [*frame.variables.values(), *variables.globals()]
        for slot in given:
            code.refresh(slot, slot.initial)
        try:
            if isinstance(node, ast.For | ast.While):
                self._loop(node, given)
            else:
                arguments = {name: code.copied(code.load(variables.local(name))) for name in inputs}
                self._return(translator.inliner.run(frame, node, arguments))
        except Unreachable:
            pass

    def _loop(self, node: ast.For | ast.While, given: Sequence[Slot]) -> None:
        code, frame = self.code, self.frame
        frame.result = code.known.slot("result", False)
        try:
            with code.until() as frame.end:
                with code.until() as broken:
                    Looping(self.translator, node, None, broken).write()
                    self._leave(FINISHED)
                self._leave(BROKE)
            self._return(code.load(frame.result))
        finally:
            head = code.known.heads[frame.key, node]
            for slot in given:  # it starts again after a turn that Python has finished
                self.translator.variables.admit(slot, head.get(slot, ()))

    def _leave(self, how: int) -> None:
        self.code.line(f"return {how};")
        raise Unreachable

    def _return(self, value: Any) -> None:
        self.code.cases(functools.partial(self.code.write, "values"), value)
        self._leave(RETURNED)

    def _source(self) -> str:
        code, fields = self.code, dict[str, list[str]]()
        tags = {slot.name for slot in self.offsets}  # each begins unbound, as its memory does
        for name, field in code.variables.items():
            fields.setdefault(field, []).append(name + " = 0" * (name in tags))
        numbers = dict(code.numbers)
        for slot, offset in self.offsets.items():
            numbers |= {slot.offset: offset, f"{slot.offset}_SIZE": self._sizes[slot]}
        return "\n".join([
            *[f"#define {name} {int(x)}" for name, x in (*machine.LAYOUT.items(), ("HAS_GLIBC", _has_glibc()))],
            _prelude(),
            *[f"enum {{ {name} = {max(0, min(int(value), 2**30))} }};" for name, value in numbers.items()],
            "EXPORT int run(Machine* m) {",
            "  Word *const slots = m->slots, *const values = m->values;",
            "  void** const constants = m->constants;",
            "  i64 fuel = FULL_TANK, serial = 1;",
            *[f"  {field} {', '.join(names)};" for field, names in fields.items()],
            *code.lines,
            "}\n",
        ])  # fmt: skip

    def _tables(self, known: Knowledge) -> machine.Program:
        code, variables, offsets = self.code, self.translator.variables, self.offsets
        for place in code.tables["places"]:
            code.expect(place, known.types[place])
        for slot in self.offsets:
            code.expect(slot.key, slot.initial)
        program = machine.Program([*code.tags], sum(self._sizes.values()), code.most_values + 1, _HELPERS, self)

        def guard(expected: Expected, takes_anything: bool = False) -> machine.Guard:
            layouts = [program.layouts[code.tags[of]] for of in expected.types if of != ANY]
            return machine.Guard(expected.key, layouts, takes_anything or ANY in expected.types)

        def guard_of(slot: Slot, expected: Expected | None = None) -> machine.Guard:
            return guard(expected or Expected(slot.key, slot.initial), slot.is_input and not slot.is_read)

        def variable(slot: Slot, expected: Expected | None = None, *more: Any) -> machine.Variable:
            return machine.Variable(offsets[slot], slot.key[1], guard_of(slot, expected), slot.is_assigned, *more)

        shared: list[Any] = [slot for slot in variables.globals() if slot.is_read or slot.is_assigned]
        program.inputs = [*map(variable, self._inputs)]
        program.globals = [variable(slot, None, slot.namespace, builtins_of(slot.namespace)) for slot in shared]
        program.lessons = code.tables["lessons"]
        program.calls = [(*call._replace(expected=guard(call.expected)),) for call in code.tables["calls"]]
        program.places = [
            machine.Variable(
                offsets[known.slot(place)], place.name, guard(Expected(place, known.types[place])),
                known.slot(place).is_assigned, owner=offsets[known.slot((place, "owner"))], holds=place.holds,
            )
            for place in code.tables["places"]
        ]  # fmt: skip
        program.statements = [
            (
                _function_for(one),
                len(one.given),
                [variable(*pair) for pair in one.variables],
                [guard_of(slot, one.globals[slot]) for slot in shared],
            )
            for one in self.statements
        ]
        program.writes_globals = any(slot.is_assigned for slot in shared)
        program.writes_shared = program.writes_globals or any(
            known.slot(one).is_assigned for one in code.tables["places"]
        )
        program.roots = [*offsets.values()]
        program.records = [
            (),
            *[[(offsets[slot], self._sizes[slot]) for slot in one.saved] for one in self.translator.inliner.recursions],
        ]
        program.names = frozenset([one.name for one in (*program.globals, *program.places)])
        return program

    def point_of(self, run: machine.Run) -> Point | None:
        return self.translator.points[run.exit - 1] if run.exit > 0 else None

    def load(self, library: ctypes.CDLL) -> None:
        self.program.load(library, ctypes.cast(library.run, ctypes.c_void_p).value or 0, self.code.constants)


def _function_for(statement: InPython) -> Callable[[Sequence[Any]], Any]:
    """Gives the function that runs a statement, from the values of its `variables`."""
    frame, slots = statement.frame, [slot for slot, _ in statement.variables]
    cells = [slots.index(frame.variables[cell_variable(name)]) for name in frame.scope.cells]
    part = functools.cache(lambda: Part(frame.scope, [statement.node], statement.given, True, statement.node))
    return lambda values: part().function([values[place] for place in cells])


@functools.cache
def _prelude() -> str:
    texts = []
    for name in ("machine.h", "prelude.h"):
        with open(os.path.join(os.path.dirname(__file__), name), encoding="utf-8") as file:
            texts.append(file.read())
    return "".join(texts)


def _has_glibc() -> bool:
    """From 2.28, whose `pow` has the bound that `squared` counts on."""
    version = os.confstr("CS_GNU_LIBC_VERSION") if "CS_GNU_LIBC_VERSION" in getattr(os, "confstr_names", ()) else None
    return bool(version) and [*map(int, str(version).split()[-1].split(".")[:2])] >= [2, 28]


def _will_recur(error: BaseException) -> bool:
    """Whether a call raised it, and not a signal's handler that came in the middle of the call."""
    packages = {
        str(frame.f_globals.get("__name__")).partition(".")[0] for frame, _ in traceback.walk_tb(error.__traceback__)
    }
    return isinstance(error, Exception) and packages <= _INERT_PACKAGES


def _is_inert(owner: Any, name: str, is_assigned: bool) -> bool:
    return has_inert_attribute(owner, name) and (not is_assigned or takes_attribute_inertly(owner, name))


_HELPERS = SimpleNamespace(
    can_be_interrupted=can_be_interrupted, will_recur=_will_recur, is_inert=_is_inert, is_unwatched=is_unwatched,
    largest=largest, code_of=functions.code_of, parts_of=parts_of, Outcome=lowering.Outcome, RESULT=lowering.RESULT,
)  # fmt: skip
