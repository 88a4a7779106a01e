"""The C function that one pass writes: its lines, variables, branches and loops, and the tables that go with it."""

from __future__ import annotations

import ast
import itertools
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple, NoReturn

from garray_run._loops.bursts import Burst, Irregular
from garray_run._loops.knowledge import Environment, Knowledge, Slot, Types, joined, united
from garray_run._loops.values import (
    ANONYMOUS,
    ARRAY,
    MISSING,
    RECORD,
    UNBOUND,
    Either,
    Record,
    Type,
    Unsupported,
    Value,
)

AnyValue = Value | Either
_MOST_CASES, _LONGEST_BURST = 24, 2**14
_SERIAL = "(object)(isize)(serial += 2)"
_MEMBERS = {"f32": "f", "f64": "d", "object": "p", "address": "p"}


class Unreachable(Exception):
    """The code that was just written has left by a jump, so nothing follows it."""


class NeedsStatement(Exception):
    """An effect was met in the middle of an expression. Its argument is the call that has it."""


class Expected(NamedTuple):
    """A guard on the type of an object that is about to be unboxed. What it turns away is a lesson under `key`."""

    key: Hashable
    types: Types


class Label:
    def __init__(self, name: str) -> None:
        self.name = name
        self.arrivals: list[Environment] = []


class Code:
    """A statement computes with no effect, and then has one effect at most. So wherever it cannot go on, Python can
    run it again from its start: that is `fail`."""

    def __init__(self, known: Knowledge) -> None:
        self.known = known
        self.lines: list[str] = []
        self.variables: dict[str, str] = {}
        self.numbers: dict[str, int] = {}
        """Constants whose values are known only after the code that uses them is written."""
        self.tags: dict[Type, int] = {UNBOUND: 0}
        self.constants: list[int] = []
        self.tables: dict[str, list[Any]] = {name: [] for name in ("lessons", "calls", "places", "statements")}
        self.most_values = 4
        self.environment: Environment = {}
        self.exit: Callable[[], str] = str
        """Gives the C that hands back at the start of the statement in hand."""
        self.node: ast.AST = ast.Pass()
        """The expression in hand, under which its lessons are filed."""
        self.may_act: ast.AST | None = None
        """The one call of this statement that may have an effect."""
        self.target: Hashable = None
        """The variable that its result goes to, under which the lessons of that call are filed."""
        self.fresh_arrays: set[str] = set()
        """The owners that were made by the statement that uses them by these names, and so alias no variable."""
        self.inlined: ast.AST | None = None
        """The outermost call whose callee is being inlined with no frame, and so can have no effect."""
        self.has_acted = self.holds = False
        self.gain, self.weight = 0.0, 1.0
        """The nanoseconds that compiling saves, and how often the code in hand is taken to run."""
        self.burst: Burst | None = None
        self.stored: list[Slot] = []
        self.exits = self.calls_out = 0
        """How many places hand back so far; and how many have a loop or a call, beside which a check costs little."""
        self._names: dict[tuple[Slot, Type], list[str]] = {}
        self._depth, self._count = 1, itertools.count()

    # Lines

    def line(self, text: str) -> None:
        self.lines += ["  " * self._depth + text] * bool(text)

    @contextmanager
    def block(self, head: str) -> Iterator[None]:
        self.line(f"{head} {{")
        self._depth += 1
        try:
            yield
        finally:
            self._depth -= 1
            self.line("}")

    def name(self, prefix: str) -> str:
        return f"{prefix}{next(self._count)}"

    def variable(self, field: str, expression: str | None = None) -> str:
        if self.burst and expression is not None and self.burst.is_fixed(expression):
            return self.burst.fix(field, expression)
        name = self.name("t")
        self.variables[name] = field
        if expression is not None:
            self.line(f"{name} = {expression};")
        return name

    def value(self, of: Type, *expressions: str) -> Value:
        return Value(of, *map(self.variable, of.fields, expressions))

    def tag(self, of: Type) -> int:
        return self.tags.setdefault(of, len(self.tags))

    def constant(self, *addresses: int) -> str:
        """Addresses differ from run to run, so they are not in the source. This is an lvalue for the first."""
        self.constants += addresses
        self.calls_out += 1
        return f"constants[{len(self.constants) - len(addresses)}]"

    def address_of(self, known: Value) -> str:
        self.tag(known.type)  # which keeps the object alive
        return self.constant(id(known.literal))

    def listed(self, table: str, entry: Any) -> int:
        self.tables[table].append(entry)
        return len(self.tables[table]) - 1

    def saves(self, nanoseconds: float) -> None:
        self.gain += nanoseconds * self.weight

    # Handing back

    def fail_if(self, condition: str) -> None:
        if self.has_acted:
            raise Unsupported("a step that can fail after a write")
        if self.burst and condition != "1" and self.burst.is_fixed(condition):
            return self.burst.unless(condition)
        self.exits += 1
        return self.line(f"if (RARELY({condition})) {self.exit()}")

    def fail(self) -> NoReturn:
        """Python is certain to raise here."""
        self.fail_if("1")
        raise Unreachable

    def act(self) -> None:
        """The statement has its effect here."""
        if self.inlined or (type(self.node) is ast.Call and self.node is not self.may_act):
            raise NeedsStatement(self.inlined or self.node)
        self.has_acted = True

    # Variables

    def types_of(self, slot: Slot) -> Types:
        return self.environment.get(slot, slot.initial)

    def _words(self, slot: Slot, of: Type) -> list[str]:
        names = self._names.get((slot, of))
        if names is None:
            slot.size, tag = max(slot.size, 1 + len(of.fields)), self.tag(of)
            names = self._names[slot, of] = [f"{slot.name}_{tag}_{place}" for place in range(len(of.fields))]
            self.variables |= zip((slot.name, *names), ("i64", *of.fields))
        return names

    def load(self, slot: Slot) -> AnyValue:
        if self.burst and slot in self.burst.values:
            return self.burst.values[slot]
        found = [Value(t, *self._words(slot, t), sample=slot.samples.get(t, MISSING)) for t in self.types_of(slot)]
        return found[0] if len(found) == 1 else Either(slot.name, (*found,))

    def store(self, slot: Slot, value: AnyValue, always_tags: bool = False) -> None:
        if isinstance(value, Either):
            self.cases(lambda one: self.store(slot, one, always_tags), value)
            return
        value = self.identified(value.computed(self))
        if any(word.startswith(f"{slot.name}_") for word in value.words):  # as in `a = a.T`
            value = self.copied(value)
        names, is_new = self._words(slot, value.type), always_tags or self.environment.get(slot) != (value.type,)
        pairs = [*zip(names, value.words), *[(slot.name, str(self.tag(value.type)))] * is_new]
        self.line(" ".join(f"{name} = {word};" for name, word in pairs))
        self.mirror(slot, value.type, is_new)
        self.stored.append(slot)
        if self.burst and self.burst.is_fixed(slot.name):
            raise Irregular
        if self.burst and self.burst.is_known(value):
            self.burst.values[slot] = value
        elif self.burst:
            self.burst.values.pop(slot, None)
        self.environment[slot] = (value.type,)
        if (sample := _sample_of(value)) is not MISSING:
            slot.samples[value.type] = sample

    def mirror(self, slot: Slot, of: Type, with_tag: bool = True) -> None:
        words = [*enumerate(zip((slot.name, *self._words(slot, of)), ("i64", *of.fields)))][not with_tag :]
        writes = ", ".join(f"{_at(f'slots + {slot.offset}', place, field)} = {name}" for place, (name, field) in words)
        if writes and slot.is_mirrored:
            self.line(f"if ({self.burst.mirrors}) {writes};" if self.burst else f"{writes};")

    def refresh(self, slot: Slot, types: Types) -> None:
        """The machine has written a variable's memory."""
        self.environment[slot], mirror = types, f"slots + {slot.offset}"
        if slot.is_input and not (slot.is_read or slot.is_assigned):  # its types stay the initial ones
            return
        for of in types:
            words = enumerate(zip(self._words(slot, of), of.fields), 1)
            self.line(" ".join(f"{name} = {_at(mirror, place, field)};" for place, (name, field) in words))
        self.line(f"{slot.name} = {_at(mirror, 0)};" * (len(types) > 1 or slot.namespace is None or slot.is_assigned))

    def copied(self, value: Any) -> Any:
        """Safe from later writes to the variable that it was read from."""
        if isinstance(value, Either):
            return Either(self.variable("i64", value.tag), (*map(self.copied, value.options),))
        if isinstance(value, Record):
            identity = [
                self.variable("object", word) if word[0] == "v" else word
                for word in value.words[-1:] * (value.type.of is tuple)
            ]
            return Record(value.type.of, [*map(self.copied, value.parts)], *identity)
        words = [self.variable(f, word) if word[0] == "v" else word for f, word in zip(value.type.fields, value.words)]
        return Value(value.type, *words, literal=value.literal, sample=value.sample)

    def identified(self, value: Value) -> Value:
        """With a serial number for each new view or tuple in it, so that all that hold one get the same object."""
        if isinstance(value, Record):
            value = value.with_parts([*map(self.identified, value.parts)])
        if value.is_a(RECORD, tuple) and value.words[-1] == ANONYMOUS:
            return Record(tuple, value.parts, self.variable("object", _SERIAL))
        if value.is_a(ARRAY) and value.word == ANONYMOUS:
            return Value(value.type, self.variable("object", _SERIAL), *value.words[1:])
        return value

    # Values in memory

    def write(self, memory: str, *values: Value) -> None:
        place = 0
        for value in [value.computed(self) for value in values]:
            for field, word in zip(("i64", *value.type.fields), (str(self.tag(value.type)), *value.words)):
                self.line(f"{_at(memory, place, field)} = {word};")
                place += 1
        self.most_values = max(self.most_values, place)

    def read(self, memory: str, types: dict[Type, Any]) -> AnyValue:
        options, read = (
            [],
            self.burst.fix if self.burst else self.variable,
        )  # a burst reads only places that stay as they are
        for of, sample in types.items():
            words = [read(field, _at(memory, place, field)) for place, field in enumerate(of.fields, 1)]
            options.append(Value(of, *words, sample=sample))
            self.most_values = max(self.most_values, 1 + len(words))
            self.holds |= "object" in of.fields
            self.tag(of)
        return options[0] if len(options) == 1 else Either(read("i64", _at(memory, 0)), (*options,))

    # Branches

    def branches(self, options: Sequence[tuple[str, Callable[[], Any]]], is_lenient: bool = False) -> Any:
        """What the first whose condition holds gives; the last needs none. If lenient, those that are unsupported hand
        back, unless all are."""
        before, had_acted, start = self.environment, self.has_acted, len(self.lines)
        result, has_acted, problem = Slot(self.name("r"), None, False), had_acted, None
        ends: list[Environment] = []
        burst, changed = self.burst, len(self.stored)
        known = dict(burst.values) if burst else {}
        for place, (condition, write) in enumerate(options):
            head = f"{'else ' * (place > 0)}{f'if ({condition})' * (place < len(options) - 1)}".strip()
            with self.block(head):
                self.environment, self.has_acted, start = dict(before), had_acted, len(self.lines)
                if burst:
                    burst.values = dict(known)
                try:
                    if (value := write()) is not None:
                        self.store(result, value)
                    ends.append(self.environment)
                    has_acted |= self.has_acted
                except Unreachable:
                    pass
                except Unsupported as error:
                    if not is_lenient or had_acted:
                        raise
                    problem, self.lines[start:] = error, []
                    self.exits += 1
                    self.line(self.exit())
        self._forget(changed, known)
        if not ends:
            raise problem or Unreachable
        self.environment, self.has_acted = joined(ends), has_acted
        value = self.load(result) if result in self.environment else None
        self.environment.pop(result, None)
        return value

    def _forget(self, changed: int, known: dict[Slot, Value]) -> None:
        """Where paths meet, a burst knows only what it did before they parted, and none has assigned."""
        if self.burst:
            self.burst.values = {slot: x for slot, x in known.items() if slot not in self.stored[changed:]}

    def choose(self, condition: str, then: Callable[[], Any], otherwise: Callable[[], Any]) -> Any:
        return self.branches([(condition, then), ("", otherwise)])

    def cases(self, write: Callable[..., Any], *values: AnyValue) -> Any:
        """`write(*values)` for each type that the values may have."""
        combinations = list(itertools.product(*[x.options if isinstance(x, Either) else (x,) for x in values]))
        if len(combinations) == 1:
            return write(*combinations[0])
        if len(combinations) > _MOST_CASES:
            raise Unsupported("values that take too many types")
        options, weight = [], self.weight
        for chosen in combinations:
            tests = [f"{x.tag} == {self.tag(one.type)}" for x, one in zip(values, chosen) if isinstance(x, Either)]
            options.append((" && ".join(tests), lambda chosen=chosen: write(*chosen)))
        self.weight /= len(options)
        try:
            return self.branches(options, True)
        finally:
            self.weight = weight

    # Jumps and loops

    def label(self) -> Label:
        return Label(self.name("at"))

    def jump(self, label: Label) -> NoReturn:
        label.arrivals.append(dict(self.environment))
        self.line(f"goto {label.name};")
        raise Unreachable

    def jump_if(self, condition: str, label: Label) -> None:
        label.arrivals.append(dict(self.environment))
        self.line(f"if ({condition}) goto {label.name};")

    @contextmanager
    def until(self) -> Iterator[Label]:
        """Code that ends at a label, which it may also jump to."""
        label, changed, known = self.label(), len(self.stored), dict(self.burst.values) if self.burst else {}
        try:
            yield label
            label.arrivals.append(self.environment)
        except Unreachable:
            if not label.arrivals:
                raise
        self.line(f"{label.name}:;")
        if label.arrivals[1:] or label.arrivals[0] is not self.environment:
            self._forget(changed, known)
        self.environment = joined(label.arrivals)

    def at_head(self, key: Hashable) -> None:
        """Here is a point that later code comes back to, with the types that the last pass found it to bring."""
        self.reach_head(key)
        self.environment = dict(self.known.heads[key])

    def reach_head(self, key: Hashable) -> None:
        before = self.known.heads.get(key, self.environment)
        self.known.heads[key] = after = joined([before, self.environment])
        self.known.has_grown |= any(len(types) > len(before.get(slot, slot.initial)) for slot, types in after.items())

    def repeat(self, key: Hashable, turn: Callable[[], None], turns: float = 1.0) -> None:
        """A loop that only a jump leaves. Each turn begins with a chance for other threads, and for Ctrl-C."""
        self.at_head(key)
        self.calls_out += 1
        cost, holds, held = self.name("COST"), self.name("HOLDS"), self.holds
        gain, weight = self.gain, self.weight
        self.holds, self.weight = False, weight * turns
        try:
            with self.block("for (;;)"):
                self.pause(cost, holds)
                turn()
                self.reach_head(key)
        finally:
            self.numbers |= {cost: 20 + int((self.gain - gain) / self.weight), holds: self.holds}
            self.holds, self.weight = self.holds or held, weight
        raise Unreachable

    def in_burst(
        self, key: Hashable, left: str, assigned: Sequence[Slot], turn: Callable[[Burst], bool], cost: float
    ) -> str:
        """Up to `left` turns, of which `turn` writes one and says if it can jump out. Gives how many were taken."""
        burst = self.burst = Burst(self.variable, assigned, self.name("MIRRORS"))
        self.at_head(key)
        self.line(f"{burst.count} = least({left}, {_LONGEST_BURST});")
        start, exits, gain, entered = len(self.lines), self.exits, self.gain, self.environment
        try:
            with self.block(f"for ({burst.turn} = 0; {burst.turn} < {burst.count}; {burst.turn}++)"):
                self.numbers[burst.mirrors] = 1
                self.environment = dict(entered)
                with suppress(Unreachable):
                    self.numbers[burst.mirrors] = turn(burst) or self.exits > exits
                    self.reach_head(key)
        finally:
            self.burst, self.gain, self.environment = None, gain, entered
        self.lines[start:start] = ["  " * self._depth + line for line in dict.fromkeys(burst.head)]
        self.line(f"fuel -= {burst.count} * {int(cost)};")
        for slot in [slot for slot in dict.fromkeys(assigned) if slot in entered]:
            for of in entered[slot]:
                with self.block(f"if (!{burst.mirrors} && {slot.name} == {self.tag(of)})"):
                    self.mirror(slot, of)
        return burst.count

    def pause(self, cost: str, holds: str) -> None:
        self.line(f"if (RARELY((fuel -= {cost}) < 0)) {{ if (!m->pause(m, fuel)) {self.exit()} fuel = FULL_TANK; }}")
        if self.inlined:  # what the statement has computed so far is not in memory, where a sweep would see it
            self.line(f"if ({holds} && RARELY(m->debt > 4096LL * SWEEP_AT)) {self.exit()}")
        else:
            self.sweep(holds)

    def sweep(self, condition: str = "1") -> None:
        self.line(f"if ({condition} && RARELY(m->debt > SWEEP_AT)) m->sweep(m);")

    def expect(self, key: Hashable, *types: Types | dict[Type, Any]) -> Expected:
        found = united(*types)
        for one in found:
            self.tag(one)
        return Expected(key, found)


def _at(memory: str, place: int, field: str = "i64") -> str:
    return f"({memory})[{place}].{_MEMBERS.get(field, 'i')}"


def _sample_of(value: Value) -> Any:
    """A tuple's is made of its parts', which may be missing."""
    if isinstance(value, Record) and value.type.of is not range and value.type.of is not slice:
        return tuple(map(_sample_of, value.parts))
    return value.sample
