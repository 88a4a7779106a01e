"""The part of the translator that finds variables: locals, cells and globals.

Globals are held as locals are. The machine writes them back before any other code can run, and reads them again after.
"""

from __future__ import annotations

import ast
import builtins
from collections.abc import Iterable
from types import ModuleType
from typing import Any, NamedTuple

from garray_run._loops import objects
from garray_run._loops.code import AnyValue, Code, NeedsStatement
from garray_run._loops.frames import Frame, cell_variable
from garray_run._loops.knowledge import Slot
from garray_run._loops.objects import Place
from garray_run._loops.values import ANY, MISSING, UNBOUND, Either, Type, Unsupported, Value


class Global(NamedTuple):
    namespace: int
    name: str


def builtins_of(namespace: dict[str, Any]) -> dict[str, Any]:
    found = namespace.get("__builtins__", builtins)
    return vars(found) if type(found) is ModuleType else found


class Variables:
    def __init__(self, code: Code, frame: Frame) -> None:
        self.code, self.frames = code, [frame]

    @property
    def frame(self) -> Frame:
        return self.frames[-1]

    def globals(self) -> list[Slot]:
        return [slot for key, slot in self.code.known.slots.items() if type(key) is Global]

    def local(self, name: str, frame: Frame | None = None) -> Slot:
        frame = frame or self.frame
        if name not in frame.variables:
            frame.variables[name] = self.code.known.slot((frame.key, name), not frame.is_pure)
        return frame.variables[name]

    def in_module(self, namespace: dict[str, Any], name: str) -> Slot:
        key = Global(id(namespace), name)
        if key not in self.code.known.slots:
            slot = self.code.known.slot(key)
            slot.namespace = namespace
            self.from_python(slot, namespace.get(name, builtins_of(namespace).get(name, MISSING)))
        return self.code.known.slots[key]

    def from_python(self, slot: Slot, sample: Any) -> None:
        """The variable has a value when compiled code starts."""
        slot.samples |= self.code.known.expected(slot.key, [sample])
        slot.is_input = True
        self.admit(slot, slot.samples or [ANY])

    def admit(self, slot: Slot, types: Iterable[Type]) -> None:
        slot.initial = self.code.known.widen(slot, types)

    def _slot(self, name: str) -> Slot:
        frame = self.frame
        if name in frame.inner:
            return frame.inner[name]
        is_local = name.startswith(".") or name in frame.scope.locals
        return self.local(name) if is_local else self.in_module(frame.scope.namespace, name)

    def _is_cell(self, name: str) -> bool:
        return name in self.frame.scope.cells and name not in self.frame.inner

    def is_plain(self, target: ast.expr) -> bool:
        if isinstance(target, ast.Tuple | ast.List):
            return all(map(self.is_plain, target.elts))
        return type(target) is ast.Name and not self._is_cell(target.id)

    def key_of(self, name: str) -> Any:
        return Place(name, objects.CELL) if self._is_cell(name) else self._slot(name).key

    def read(self, name: str) -> AnyValue:
        if name in self.frame.fixed and name not in self.frame.inner:
            return self.frame.fixed[name]
        if self._is_cell(name):
            cell: Any = self.read(cell_variable(name))
            return objects.read(self.code, Place(name, objects.CELL), cell)
        return self.usable(self._slot(name), name)

    def usable(self, slot: Slot, name: str) -> AnyValue:
        """Python takes over if it is unbound, or has a type that was not expected."""
        code = self.code
        types = code.types_of(slot)
        good = (*[of for of in types if of not in (ANY, UNBOUND)],)
        if not good and ANY in types:
            raise Unsupported(f"{'a value' if name.startswith('.') else f'`{name}`'}, whose type is not known")
        if not good:
            code.fail()
        if slot.is_input:
            code.known.note(slot, "is_read")
        for option in code.load(slot).options if good != types else ():  # type: ignore[union-attr]
            if option.type in (ANY, UNBOUND):
                lesson = code.listed("lessons", slot.key)
                miss = f" && (m->miss(m, {lesson}, {option.word}), 1)" if option.words else ""
                code.fail_if(f"{slot.name} == {code.tag(option.type)}{miss}")
        code.environment[slot] = good
        return code.load(slot)

    def bind(self, name: str, value: AnyValue) -> None:
        if self._is_cell(name):
            cell: Any = self.read(cell_variable(name))
            self.code.cases(lambda x: objects.write(self.code, Place(name, objects.CELL), cell, x), value)
        else:
            self.store(self._slot(name), value)

    def store(self, slot: Slot, value: AnyValue) -> None:
        code = self.code
        if type(slot.key) is Global and code.inlined:
            raise NeedsStatement(code.inlined)
        if slot.is_input:  # whatever it holds at the start may never be read
            code.known.note(slot, "is_assigned")
            self.admit(slot, [ANY])
        code.cases(lambda x: code.store(slot, objects.kept(code, x)), value)

    def held(self, value: AnyValue) -> AnyValue:
        code = self.code
        if isinstance(value, Either):
            return code.cases(lambda x: objects.kept(code, x), value)
        return code.copied(code.identified(objects.kept(code, value)))

    def unbind(self, slot: Slot) -> None:
        self.code.store(slot, Value(UNBOUND), always_tags=True)
